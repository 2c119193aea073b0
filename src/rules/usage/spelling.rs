//! Requests that are refused for how they are written.

use super::trials;
use crate::model::Level::{Error, Note, Warning};
use crate::record::ProbeSet::{
    HeaderSpellings, OddIds, OptionalArguments, OtherEraCalls, Ping, Prompts, Spellings, TestSteps,
    ToolCalls,
};
use crate::record::variations::*;
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

pub(crate) static OF_MESSAGES: &[Rule] = &[Rule {
    id: "rpc/spelling",
    needs: Probes(&[Ping, ToolCalls, TestSteps, OtherEraCalls, OddIds, Spellings]),
    spec: "basic#messages",
    summary: "a request is refused or lost when it is written in another legal way",
    why: "Clients differ in their JSON libraries, their ids and what they add to `_meta`. Such a server works with one host and not with the next. mcpbench changes the order of members, spaces, escapes, line ends, the form of ids and progress tokens, and adds empty `params` and unknown keys.",
    fix: "Parse each message with a JSON library, and ignore the members that you do not know.",
    check: spelling,
    ..Rule::ERROR
}];

pub(crate) static OF_ARGUMENTS: &[Rule] = &[Rule {
    id: "result/optional-arguments",
    needs: Probes(&[Prompts, ToolCalls, TestSteps, OtherEraCalls, OptionalArguments]),
    spec: "server/tools#calling-tools",
    summary: "a call fails when an empty `arguments` is left out, or when its defaults are spelled out",
    why: "`arguments` is optional, and some clients leave it out. Models often copy a default from the schema.",
    fix: "Treat both as the plain call.",
    idle: "no call succeeded that has no arguments, or has defaults",
    check: optional,
    ..Rule::WARNING
}];

pub(crate) static OF_HEADERS: &[Rule] = &[Rule {
    id: "http/request-headers",
    needs: Probes(&[Ping, HeaderSpellings]),
    spec: "basic/transports/streamable-http#sending-messages",
    summary: "a POST is refused for the way in which its headers are written",
    why: "HTTP libraries and proxies write the same headers in different ways. mcpbench changes capitals, `charset` and `Accept`. `Accept: */*` and a chunked body may be refused, so they are notes.",
    fix: "Match header names in any case, and parse `Accept` and `Content-Type`. Do not compare them as text.",
    check: request_headers,
    ..Rule::ERROR
}];

fn spelling(j: &mut Judge) {
    const PARSE: &str = "Parse each message with a JSON library. Do not match its text.";
    const IDS: &str = "Accept any string or integer as an id, and send it back unchanged.";
    let variations = [
        (REARRANGED, Error, PARSE),
        (SLASHES, Error, PARSE),
        (
            CARRIAGE_RETURN,
            Warning,
            "Allow white space, which a carriage return is, after a message.",
        ),
        (LARGE_ID, Error, IDS),
        (DIGITS_ID, Error, IDS),
        (EMPTY_PARAMS, Error, "Accept an empty `params` wherever it may be left out."),
        (
            META,
            Error,
            "Accept any key in `_meta`, and a string or an integer as a progress token. Do not pass `_meta` to the handler as an argument.",
        ),
        (
            UNKNOWN_MEMBER,
            Warning,
            "Ignore the members that you do not know. Later revisions and extensions add some.",
        ),
    ];
    trials::judge(j, Spellings, &variations);
}

fn optional(j: &mut Judge) {
    let variations = [
        (
            LEFT_OUT,
            Warning,
            "Treat a missing `arguments` as an empty object. If an SDK checks it, update the SDK.",
        ),
        (
            DEFAULTS,
            Warning,
            "Make each `default` in the schema a value that the handler accepts, or remove it.",
        ),
    ];
    trials::judge(j, OptionalArguments, &variations);
}

fn request_headers(j: &mut Judge) {
    const ACCEPT: &str =
        "Parse `Accept` as a list of media types, in any order and with parameters.";
    let variations = [
        (CAPITALS, Error, "Match header names in any case."),
        (CHARSET, Error, "Compare the media type without its parameters."),
        (ACCEPT_ORDER, Error, ACCEPT),
        (ACCEPT_WEIGHTS, Warning, ACCEPT),
        (
            ACCEPT_ANY,
            Note,
            "Take `*/*` to include JSON and event streams. curl and some gateways send it.",
        ),
        (
            CHUNKED,
            Note,
            "Read a body that has no `Content-Length`. Some .NET and Java clients and proxies send chunks.",
        ),
    ];
    trials::judge(j, HeaderSpellings, &variations);
}
