//! How a server starts and frames its messages.

use super::{Judge, Rule, for_hosts};
use crate::protocol::Revision;
use crate::record::Failure;
use crate::rules::{Measurement, group};
use crate::text;

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "host/discover-probe",
        spec: "https://github.com/github/copilot-cli/issues/4809",
        summary: "the server exits or falls silent on `server/discover`",
        why: "A client of both eras sends it first, and falls back on `initialize` over the same connection. An exit \
              ends that; silence leaves the client to its time-out.",
        fix: "Answer a request that comes before `initialize` with an error, such as -32601, and go on reading. A newer SDK does.",
        idle: "server/discover was not sent",
        check: |j| for_hosts(j, discover_probe),
        ..Rule::NOTE
    },
    Rule {
        id: "host/handshake",
        spec: "https://github.com/google-gemini/gemini-cli",
        summary: "the server refuses `initialize`, which is the only opening that some hosts know",
        why: "Gemini CLI and OpenCode cannot connect. It is a note because the author has chosen the revisions.",
        fix: "Serve 2025-11-25 beside the newer revision. The official SDKs can do both.",
        idle: "initialize was not answered",
        check: |j| for_hosts(j, handshake),
        ..Rule::NOTE
    },
    Rule {
        id: "host/slow-start",
        measurement: Some(Measurement::ColdStart),
        spec: "https://code.claude.com/docs/en/env-vars",
        summary: "the median cold start is over a host's time-out",
        why: "Claude Code, Codex and OpenCode wait 30 s unless told otherwise. If `server/discover` is answered after 10 s, Codex starts the server again within those 30 s. Older versions of Codex wait 10 s, which is a note.",
        fix: "Answer first and load afterwards, and install the server rather than fetch it at each start.",
        idle: "the cold start was not timed",
        check: |j| for_hosts(j, slow_start),
        ..Rule::WARNING
    },
    Rule {
        id: "host/crlf",
        spec: "https://github.com/modelcontextprotocol/go-sdk/pull/665",
        summary: "messages on stdout end in CRLF",
        why: "Clients built on the Go SDK before 1.2.0 take the carriage return for trailing data. Text mode on Windows adds it.",
        fix: "Write stdout in binary mode, or with `newline=\"\\n\"` in Python.",
        check: |j| for_hosts(j, crlf),
        ..Rule::NOTE
    },
];

fn discover_probe(j: &mut Judge) {
    let openings = j.record.exchanges().filter(|it| it.is_opening());
    let probes: Vec<_> = openings.filter(|it| it.method() == "server/discover").collect();
    // One answer is enough: a process may have died only because its twin held a lock.
    if probes.iter().any(|probe| probe.reply.is_some() || probe.status().is_some()) {
        return j.pass();
    }
    let Some(probe) = probes.last() else { return };
    let (key, fact) = match &probe.failure {
        Some(Failure::Exited(_)) => ("exit", "The server exits on `server/discover`"),
        Some(Failure::Silent(_)) => ("silence", "The server does not answer `server/discover`"),
        _ => return j.skip("server/discover could not be delivered"),
    };
    if let Some(draft) = j.hit(key, fact) {
        draft.evidence(Some(probe.method().into()), probe.trouble());
    }
}

fn handshake(j: &mut Judge) {
    if j.record.revisions.iter().any(|revision| !revision.is_modern()) {
        return j.pass();
    }
    let mut openings = j.record.exchanges().filter(|it| it.is_opening());
    if let Some(refused) = openings.find(|it| it.method() == "initialize" && it.is_refused())
        && let Some(draft) = j.hit("refused", "The server refuses `initialize`")
    {
        draft.evidence(Some(refused.method().into()), refused.trouble());
    }
}

fn slow_start(j: &mut Judge) {
    let Some(median) = j.measured.median_start_ms else { return };
    j.pass();
    let is_modern = |it: &String| it.parse().is_ok_and(|it: Revision| it.is_modern());
    let is_modern_stdio = j.measured.url.is_none() && j.measured.revisions.iter().any(is_modern);
    let limits = j.host_limits().filter(|it| is_modern_stdio || !it.only_modern_stdio);
    let allowed = limits.filter_map(|it| Some((it.over?, it.case.as_ref()?)));
    if let Some((seconds, key)) = allowed.filter(|(most, _)| median > (most * 1000) as f64).max() {
        j.hit(key, &format!("The median cold start is {}, over {seconds} s", text::millis(median)));
    }
}

fn crlf(j: &mut Judge) {
    if let Some(reason) = group::all_but_stdio(j.record.transport) {
        return j.skip(reason);
    }
    j.pass();
    let mut exchanges = j.exchanges();
    let found = exchanges.find(|it| it.messages().any(|message| message.text.ends_with('\r')));
    if let Some(exchange) = found
        && let Some(draft) = j.hit("crlf", "Messages end in CRLF")
    {
        draft.during(exchange);
    }
}
