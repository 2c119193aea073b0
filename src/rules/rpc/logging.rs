//! Log messages and their levels.

use serde_json::Value;

use crate::protocol::{LEGACY, MODERN, Transport, codes, meta};
use crate::record::ProbeSet::{BadLogLevel, LoggedCalls, OtherEraCalls, SetLogLevel, ToolCalls};
use crate::record::probes::{BAD_LEVEL, EACH_LEVEL};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame};

const LOG: &str = "notifications/message";
const SET_LEVEL: &str = "logging/setLevel";
const SPEC: &str = "server/utilities/logging";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/log-unrequested",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: SPEC,
        summary: "a log message is sent for a request that named no log level",
        why: "From 2026-07-28 a client asks for logs request by request.",
        fix: "Send `notifications/message` only where the request's `_meta` has a log level; log the rest to stderr.",
        idle: super::NO_CALL,
        check: log_unrequested,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/log-level",
        needs: Passive(&[SetLogLevel, ToolCalls, OtherEraCalls, LoggedCalls]),
        spec: SPEC,
        summary: "a debug message is sent to a client that asked for info and above",
        why: "The level is how a client keeps the noise down.",
        fix: "Leave out messages below the level that the client has set.",
        idle: "the server sent no log message at a level that was set",
        check: log_level,
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/set-level",
        revisions: LEGACY,
        needs: Passive(&[SetLogLevel]),
        spec: SPEC,
        summary: "the server declares logging and refuses logging/setLevel",
        why: "Clients set the level as soon as they see the capability, and some take a failure for a failed connection.",
        fix: "Handle `logging/setLevel`, or do not declare `logging`.",
        idle: "the server does not declare logging",
        check: |j| {
            for exchange in
                j.sent(SET_LEVEL).filter(|x| x.reply.is_some() && x.probe() != EACH_LEVEL)
            {
                j.expect(exchange.result().is_some(), exchange, "refused", || exchange.trouble());
            }
        },
        ..Rule::WARNING
    },
    Rule {
        id: "rpc/invalid-log-level",
        is_sdk_default: true,
        needs: Probes(&[BadLogLevel]),
        spec: SPEC,
        summary: "a log level that does not exist is not refused with -32602",
        why: "The client would believe that it had set a level.",
        fix: "Refuse an unknown level with error -32602.",
        idle: "the server takes no log level",
        check: |j| {
            j.expect_code(j.understood(BAD_LEVEL), codes::INVALID_PARAMS, "An unknown log level");
        },
        ..Rule::NOTE
    },
];

fn log_unrequested(j: &mut Judge) {
    for transcript in j.transcripts() {
        let mut was_asked = false;
        for exchange in &transcript.exchanges {
            // On stdio nothing says which request a message is for, so after one has asked, any may be.
            was_asked = blame::asks_for_logs(exchange)
                || (was_asked && j.record.transport == Transport::Stdio);
            if was_asked || exchange.provoked {
                continue;
            }
            j.pass_if(exchange.is_ordinary_call() && exchange.result().is_some());
            for log in exchange.others.iter().filter(|message| message.method() == Some(LOG)) {
                let text =
                    "The server sent a log message although no request had named a log level";
                super::fail_as_legacy(j, "log", text, (exchange, log));
            }
        }
    }
}

fn log_level(j: &mut Judge) {
    for transcript in j.transcripts() {
        let mut level_of_session = None;
        for exchange in transcript.exchanges.iter().take_while(|x| x.probe() != BAD_LEVEL) {
            let level = exchange.request.params["_meta"].get(meta::LOG_LEVEL).or(level_of_session);
            let level =
                level.and_then(Value::as_str).filter(|it| *it != "debug" && !exchange.provoked);
            let applies = level.is_some();
            for message in
                exchange.others.iter().filter(|message| applies && message.method() == Some(LOG))
            {
                j.pass();
                if message.params()["level"] == "debug" {
                    j.fail(
                        "level",
                        format!(
                            "A debug message came although the level was {}",
                            level.unwrap_or_default()
                        ),
                    )
                    .on_message(exchange, message);
                }
            }
            if exchange.method() == SET_LEVEL && exchange.result().is_some() {
                level_of_session = exchange.request.params.get("level");
            }
        }
    }
}
