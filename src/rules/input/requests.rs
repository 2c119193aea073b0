//! The form of a server's requests.

use std::collections::HashSet;

use serde_json::Value;

use super::{INPUT, METHODS, Question, questions};
use crate::model::Level;
use crate::protocol::shape::{Part, check_part};
use crate::protocol::{LEGACY, Revision, json, meta, since};
use crate::rules::{Judge, Rule, blame, shape};

const SAMPLING: &str = "sampling/createMessage";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "input/request-shape",
        revisions: LEGACY,
        spec: "schema",
        summary: "a request for elicitation, sampling or roots does not have the shape that its revision defines",
        why: "Clients validate it and refuse it, so the user is never asked. A form holds only strings, numbers, booleans and enums, with no nesting.",
        fix: "Give each field the type that the specification's schema defines. For an optional field of a form, leave its name out of `required`; do not use `anyOf` with null.",
        idle: "the server asked for no input",
        check: request_shape,
        ..INPUT
    },
    Rule {
        id: "input/undeclared-feature",
        revisions: since(Revision::V2025_11_25),
        spec: "client/elicitation#capabilities",
        summary: "the server uses URL mode, or tools in sampling, with a client that has not declared them",
        why: "A client declares these apart from elicitation and sampling themselves, and refuses the request without them.",
        fix: "Check `elicitation.url` or `sampling.tools` in the client's capabilities first.",
        idle: "the server asked for no elicitation or sampling",
        check: undeclared_feature,
        ..INPUT
    },
    Rule {
        id: "input/sampling-messages",
        revisions: since(Revision::V2025_11_25),
        spec: "client/sampling#message-content-constraints",
        summary: "in a sampling request, a tool use is not followed by a message of its results alone",
        why: "The providers of models refuse such a conversation.",
        fix: "After each message with `tool_use`, put one user message with a `tool_result` for each use, and nothing else.",
        idle: "the server asked for no sampling",
        check: sampling_messages,
        ..INPUT
    },
    Rule {
        id: "input/cancellation",
        level: Level::Warning,
        revisions: LEGACY,
        spec: "basic/patterns/cancellation",
        summary: "the server cancels a request that it has not sent",
        why: "A cancellation names a request of its sender. A client ignores any other, and goes on waiting for its own.",
        fix: "End a client's request with an error response.",
        idle: "the server sent no request and no cancellation",
        check: cancellation,
        ..INPUT
    },
];

fn request_shape(j: &mut Judge) {
    for question in questions(j) {
        let Some(request) = question.request else { continue };
        if !METHODS.contains(&question.method) || question.declared().is_null() {
            continue;
        }
        j.pass();
        let whole = format!("The request {}", question.method);
        for violation in check_part(question.carrier.revision, Part::InputRequest, &request.value) {
            question.fail(j, &shape::key(&violation), shape::describe(&violation, &whole));
        }
        let token = question.params["_meta"].get(meta::PROGRESS_TOKEN);
        if token.is_some_and(|it| !it.is_string() && !it.is_number()) {
            let message = format!("{whole} has a progress token that is no string or number");
            question.fail(j, "token", message);
        }
    }
}

fn undeclared_feature(j: &mut Judge) {
    for question in questions(j) {
        let Question { params, method, carrier, .. } = question;
        let declared = question.declared();
        // Any client may get error -32042, which is no request.
        let is_request = question.request.is_some() || carrier.revision.is_modern();
        if declared.is_null() || !is_request || !question.is_for_a_call() {
            continue;
        }
        j.pass();
        let lacks = |feature: &str| declared[feature].is_null();

        if question.is_url() && lacks("url") {
            let message =
                "The server asked a client to open a URL, though it had declared forms only";
            question.fail(j, "url", message.into());
        }
        let offers_tools = !json::items(&params["tools"]).is_empty();
        if method == SAMPLING && offers_tools && lacks("tools") {
            let message =
                "The server offered tools in sampling to a client without `sampling.tools`";
            question.fail(j, "tools", message.into()).page(carrier.revision, "client/sampling");
        }
        let wants_context = params["includeContext"].as_str().is_some_and(|it| it != "none");
        if method == SAMPLING && wants_context && lacks("context") {
            let message = "The server set `includeContext` for a client without `sampling.context`";
            question
                .fail(j, "context", message.into())
                .at_most(Level::Note)
                .fix("Leave `includeContext` out. It is deprecated, and clients may ignore it.")
                .page(carrier.revision, "client/sampling");
        }
    }
}

fn blocks(message: &Value) -> &[Value] {
    match &message["content"] {
        Value::Array(blocks) => blocks,
        block => std::slice::from_ref(block),
    }
}

fn ids<'a>(message: &'a Value, kind: &str, key: &str) -> HashSet<&'a Value> {
    blocks(message).iter().filter(|it| it["type"] == kind).map(|it| &it[key]).collect()
}

fn sampling_messages(j: &mut Judge) {
    for question in questions(j).into_iter().filter(|it| it.method == SAMPLING) {
        j.pass();
        let messages = json::items(&question.params["messages"]);
        for (place, message) in messages.iter().enumerate() {
            let results = blocks(message).iter().filter(|it| it["type"] == "tool_result").count();
            if results > 0 && results < blocks(message).len() {
                let text = "A sampling message mixes tool results with other content";
                question.fail(j, "mixed", text.into());
            }
            let next = messages.get(place + 1).unwrap_or_default();
            if !ids(message, "tool_use", "id").is_subset(&ids(next, "tool_result", "toolUseId")) {
                let text = "A tool use in a sampling request has no result in the next message";
                question.fail(j, "unanswered", text.into());
            }
        }
    }
}

fn cancellation(j: &mut Judge) {
    for transcript in j.transcripts() {
        let requests = blame::side_messages(transcript).filter(|(_, it)| it.is_request());
        let sent: HashSet<_> = requests.filter_map(|(_, it)| it.id()).collect();
        j.pass_if(!sent.is_empty());
        // Over HTTP a request may have gone to a stream that the client was not reading.
        for (exchange, message) in blame::side_messages(transcript) {
            let id = &message.params()["requestId"];
            if message.method() == Some("notifications/cancelled")
                && !sent.contains(id)
                && (exchange.http.is_none() || exchange.id() == Some(id))
            {
                j.fail("unsent", "The server cancelled a request that it had not sent")
                    .on_message(exchange, message);
            }
        }
    }
}
