//! Requests with non-ASCII text, and large requests.

use encoding_rs::{
    BIG5, EUC_KR, GBK, MACINTOSH, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252,
};

use super::trials::{self, sentence};
use crate::guess::cause;
use crate::model::Level;
use crate::pattern;
use crate::protocol::codes;
use crate::record::ProbeSet::{
    LargeRequests, OddIds, OtherEraCalls, Ping, Prompts, RealText, TestSteps, ToolCalls,
};
use crate::record::inputs::{TEXT, echo};
use crate::record::probes::{VARIED, VARIED_CALL};
use crate::record::variations::{ESCAPED, RAW, SEPARATOR, SPLIT, Variation};
use crate::record::{Disposition, Exchange, Failure, NetworkError};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/non-ascii",
        needs: Probes(&[Ping, OddIds, Prompts, ToolCalls, TestSteps, OtherEraCalls, RealText]),
        spec: "basic/transports",
        summary: "a request with non-ASCII text is lost or refused, or the text comes back garbled",
        why: "Messages are UTF-8, and most people's names and languages need it. mcpbench sends such text in `_meta`, an id and arguments: raw, escaped, and split inside a character. A tool that refuses such a value in its own words is not meant.",
        fix: "Read and write UTF-8, whatever the system's locale.",
        idle: "no text came back",
        check: non_ascii,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/large-request",
        needs: Probes(&[Ping, ToolCalls, TestSteps, LargeRequests]),
        spec: "basic#responses",
        summary: "a request of up to 250 kB is lost or refused",
        why: "A call that carries a file or a document is that large. mcpbench sends requests of 10, 80 and 250 kB, and one argument of 150 kB. A limit is legal, so a refusal is a note.",
        fix: "Raise the limit on a line or a body: 64 KiB in Go's `bufio.Scanner` and Python's `asyncio`, 100 kB in `express.json()`. Answer what is over it with an error.",
        idle: "not even a small request with a client's own `_meta` was served",
        check: large_request,
        ..Rule::ERROR
    },
];

const FIXES: [(Variation, &str); 4] = [
    (
        RAW,
        "Read and write UTF-8, whatever the system's locale. On Windows, Python and Java need to be told.",
    ),
    (ESCAPED, "Use a JSON library. An emoji is a pair of escapes."),
    (
        SPLIT,
        "Gather bytes until the message is whole, and only then decode them. In Node, call `setEncoding('utf8')` on the stream.",
    ),
    (
        SEPARATOR,
        "End a message at `\\n` only. Python's `splitlines` and Node's `readline` know other line ends.",
    ),
];

fn non_ascii(j: &mut Judge) {
    let exchanges = trials::exchanges(j, RealText);
    // The later forms hold the raw form's characters too, so they would repeat its finding.
    for (variation, fix) in FIXES {
        let mut problems = Vec::new();
        for exchange in
            trials::failures(j, &exchanges, variation).into_iter().filter(|x| is_unread(x))
        {
            problems.push((Level::Error, sentence(exchange), exchange));
        }
        for exchange in exchanges.iter().copied().filter(|x| x.request.case == variation.words) {
            problems
                .extend(harm(j, exchange, &exchanges).map(|(level, said)| (level, said, exchange)));
        }
        problems.sort_by_key(|(level, ..)| *level);
        for (_, message, exchange) in &problems {
            j.fail(variation.key, message).at_most(problems[0].0).fix(fix).on(exchange);
        }
        if !problems.is_empty() {
            return;
        }
    }
}

/// Whether the request failed before any handler could have refused its value.
fn is_unread(exchange: &Exchange) -> bool {
    exchange.probe() == VARIED
        || exchange.reply.is_none()
        || exchange.error_code() == Some(codes::PARSE_ERROR)
}

/// What came back in place of the text: in the id, or else in the words of a call.
fn returned(exchange: &Exchange) -> Option<String> {
    match exchange.probe() {
        VARIED => echo(exchange.reply.as_ref()?.id()?.as_str()?).map(Into::into),
        VARIED_CALL => echo(&exchange.words()).map(Into::into),
        _ => None,
    }
}

fn harm(j: &mut Judge, exchange: &Exchange, all: &[&Exchange]) -> Option<(Level, String)> {
    let (name, case) = (exchange.subject(), exchange.request.case);
    let is_twin = |x: &&Exchange| {
        (x.revision, x.probe(), x.subject()) == (exchange.revision, exchange.probe(), name)
    };
    if let Some(text) = returned(exchange) {
        j.pass();
        let is_intact_otherwise =
            all.iter().copied().filter(is_twin).any(|x| returned(x).is_some_and(|it| it == TEXT));
        // A handler may change text on purpose, but not an id, and not in one form only.
        let level = match exchange.probe() {
            VARIED if text != TEXT => Level::Error,
            _ if !is_garbled(&text) => return None,
            _ if is_intact_otherwise => Level::Error,
            _ => Level::Warning,
        };
        return Some((level, format!("For `{name}` {case}, \"{TEXT}\" came back as \"{text}\"")));
    }
    let mut plain =
        j.exchanges().filter(|x| x.subject() == name && x.sent.scenario != RealText.id());
    (exchange.probe() == VARIED_CALL && blames_encoding(exchange) && !plain.any(blames_encoding))
        .then(|| (Level::Warning, sentence(exchange)))
}

/// Whether it shows the marks of a wrong encoding, which no slug, escape or change of case leaves.
fn is_garbled(text: &str) -> bool {
    let encodings =
        [WINDOWS_1252, WINDOWS_1250, WINDOWS_1251, MACINTOSH, GBK, BIG5, SHIFT_JIS, EUC_KR];
    let misread = encodings.map(|it| it.decode_without_bom_handling("é".as_bytes()).0);
    misread.iter().any(|it| text.contains(&**it))
        || pattern!(r"\x{FFFD}|├⌐|├®|caf\?|\\udcc3|\\u00c3\\u00a9").is_match(text)
}

fn blames_encoding(exchange: &Exchange) -> bool {
    exchange.has_failed() && cause::encoding(&exchange.words()).is_some()
}

fn large_request(j: &mut Judge) {
    let mut served = None::<&Exchange>;
    for exchange in trials::exchanges(j, LargeRequests) {
        let is_padded = exchange.probe() == VARIED;
        let smaller = served.filter(|it| it.revision == exchange.revision);
        if is_padded && exchange.result().is_some() {
            j.pass();
            served = Some(exchange);
            continue;
        }
        let (key, level) = match (exchange.disposition(), exchange.status()) {
            (_, Some(413)) => ("limit", Level::Note),
            _ if smaller.is_none() || !matches!(exchange.probe(), VARIED | VARIED_CALL) => continue,
            (Some(Disposition::Refused), Some(500..)) if exchange.reply.is_none() => {
                ("failed", Level::Warning)
            }
            // A handler may be slow with so much text, or refuse it.
            _ if !is_padded => continue,
            (Some(Disposition::Lost), _) if trials::is_lost(j, exchange) => ("lost", Level::Error),
            (Some(Disposition::Refused), _) => ("limit", Level::Note),
            _ if matches!(exchange.failure, Some(Failure::Network(NetworkError::Lost(_)))) => {
                ("limit", Level::Note)
            }
            _ => continue,
        };
        let beside = smaller
            .filter(|_| is_padded)
            .map(|it| format!("; a request {} was served", it.request.case));
        j.fail(key, sentence(exchange) + &beside.unwrap_or_default())
            .at_most(level)
            .during(exchange);
    }
}
