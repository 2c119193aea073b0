//! Log levels, what logs hold, and trace context.

use serde_json::Value;

use crate::guess::{Guess, disclosure};
use crate::pattern;
use crate::protocol::{MODERN, json};
use crate::record::ProbeSet::LogLevels;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::EACH_LEVEL;
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/every-log-level",
        needs: Probes(&[LogLevels]),
        spec: "server/utilities/logging#log-levels",
        summary: "one of the eight log levels is refused",
        why: "Hosts offer all eight. Logging libraries often lack `notice`, `alert` and `emergency`.",
        fix: "Map each level to the nearest one that your logger has.",
        idle: "the server takes no log level",
        check: every_level,
        ..Rule::WARNING
    },
    Rule {
        id: "rpc/log-personal-data",
        needs: Passive(TRAFFIC),
        spec: "server/utilities/logging#security",
        summary: "a log message holds an e-mail address that the client did not send",
        why: "Hosts keep log messages in files, and they must hold no personal data. An address may also be that of a team.",
        fix: "Log the user's id instead.",
        idle: "the server sent no log message",
        check: personal_data,
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/trace-context",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: "basic#_meta",
        summary: "traceparent, tracestate or baggage in _meta is not in its W3C format",
        why: "Tracing libraries drop such a value, and the trace breaks there.",
        fix: "Write these keys with an OpenTelemetry propagator.",
        idle: "the server sent no trace context",
        check: trace_context,
        ..Rule::WARNING
    },
];

fn every_level(j: &mut Judge) {
    for transcript in j.transcripts() {
        let asked = || blame::probed(transcript, EACH_LEVEL);
        if !asked().any(|x| x.request.case == CHOSEN_LOG_LEVEL && x.result().is_some()) {
            continue;
        }
        j.pass();
        for refused in asked().filter(|x| x.error().is_some() && !x.was_turned_away()) {
            let level = refused.request.case;
            j.fail("refused", format!("The log level `{level}` got {}", refused.outcome()))
                .about(level)
                .during(refused);
        }
    }
}

fn personal_data(j: &mut Judge) {
    for (exchange, log) in
        j.messages().filter(|(_, it)| it.method() == Some("notifications/message"))
    {
        let mut holds_one = false;
        json::each_string(&log.params()["data"], &mut |text| {
            let mut addresses = disclosure::email_addresses(text).filter_map(Guess::sure);
            holds_one |= addresses.any(|it| !exchange.sent.text.contains(&it));
        });
        j.pass();
        if holds_one {
            j.fail("e-mail", "A log message holds an e-mail address")
                .showing("(the message is left out, since it holds personal data)", 0)
                .on(exchange);
        }
    }
}

fn is_well_formed(key: &str, value: &Value) -> bool {
    let Some(text) = value.as_str() else { return false };
    let mut members = text.split(',').map(str::trim).filter(|it| !it.is_empty());
    match key {
        "traceparent" => {
            pattern!(r"^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?$").is_match(text)
        }
        _ => members.all(|it| pattern!(r"^[!-<>-~]+[ \t]*=[ -~]*$").is_match(it)),
    }
}

fn trace_context(j: &mut Judge) {
    for (exchange, message) in j.messages() {
        let meta = &message.result().unwrap_or(message.params())["_meta"];
        for key in ["traceparent", "tracestate", "baggage"] {
            let Some(value) = meta.get(key) else { continue };
            j.pass();
            if !is_well_formed(key, value) {
                j.fail(key, format!("`{key}` is not in its W3C format"))
                    .showing_value(value)
                    .during(exchange);
            }
        }
    }
}
