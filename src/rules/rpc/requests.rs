//! Requests and metadata that come from the server.

use std::collections::HashSet;

use super::NO_CALL;
use crate::model::Level;
use crate::protocol::{LEGACY, MODERN, Message, Revision, Transport, json, meta, since};
use crate::record::probes::{GET_STREAM, REOPENED_STREAM, RESUME};
use crate::record::{Exchange, Transcript};
use crate::rules::Needs::Passive;
use crate::rules::input::{METHODS, capability_for};
use crate::rules::{Judge, Rule, TRAFFIC, blame};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/server-request",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: "basic/patterns",
        summary: "the server sends a request of its own",
        why: "From 2026-07-28 a client never answers requests, so the server would wait for ever.",
        fix: "Ask for input with an `input_required` result. Send no `ping`.",
        idle: NO_CALL,
        check: server_request,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/request-id",
        revisions: LEGACY,
        needs: Passive(TRAFFIC),
        spec: "basic#requests",
        summary: "a request from the server has an id that is null, fractional or used before",
        why: "The client's response can then not be told from another.",
        fix: "Give each request a new string or integer id.",
        idle: "the server sent no request",
        check: request_id,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/client-capability",
        revisions: LEGACY,
        needs: Passive(TRAFFIC),
        spec: "basic/lifecycle#operation",
        summary: "the server asks for roots, sampling or elicitation of a client that declared none",
        why: "Only negotiated capabilities may be used. Many hosts declare none. Before 2025-06-18 this is a SHOULD, and so a warning.",
        fix: "Check the client's capabilities before asking, and do without where it has none.",
        idle: NO_CALL,
        check: client_capability,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/meta-key",
        revisions: since(Revision::V2025_06_18),
        needs: Passive(TRAFFIC),
        spec: "basic#_meta",
        summary: "a key in _meta is not a well-formed name",
        why: "Keys have an optional prefix of dotted labels and a slash, then a name that begins and ends with a letter or digit. Clients tolerate others.",
        fix: "Name the key like `com.example/my-key`.",
        idle: "the server sent no _meta",
        check: meta_key,
        ..Rule::NOTE
    },
];

fn server_request(j: &mut Judge) {
    j.pass_if_called();
    for (exchange, message) in j.messages() {
        if let Some(method) = message.method().filter(|_| message.is_request()) {
            let text = format!("The server sent the request {method}");
            super::fail_as_legacy(j, "request", &text, (exchange, message));
        }
    }
}

fn request_id(j: &mut Judge) {
    for session in j.transcripts().flat_map(Transcript::sessions) {
        let has_session = session.iter().any(|x| x.session_id().is_some());
        let mut used = HashSet::new();
        // A stream that is resumed or opened again may repeat the requests of the lost one.
        let is_new = |x: &&Exchange| !x.provoked && !matches!(x.probe(), RESUME | REOPENED_STREAM);
        for exchange in session.iter().filter(is_new) {
            // Ids are unique within a session. Without one, each HTTP request stands alone.
            if j.record.transport == Transport::StreamableHttp && !has_session {
                used.clear();
            }
            for message in exchange.others.iter().filter(|message| message.is_request()) {
                let id = &message.value["id"];
                j.pass();
                if !id.is_string() && id.as_f64().is_none_or(|number| number.fract() != 0.0) {
                    j.fail("type", format!("A request from the server has the id `{id}`"))
                        .on_message(exchange, message);
                } else if !used.insert(id) && !is_copy(session, message) {
                    j.fail("reused", format!("The server used the request id `{id}` twice"))
                        .on_message(exchange, message);
                }
            }
        }
    }
}

/// Whether the same request came on a GET stream too, which `http/one-stream` reports.
fn is_copy(session: &[Exchange], request: &Message) -> bool {
    let gets = session.iter().filter(|x| blame::is_own_stream(x) && x.probe() != GET_STREAM);
    gets.flat_map(|x| &x.others).any(|it| it.text == request.text)
}

fn client_capability(j: &mut Judge) {
    // The newest revision comes first, and sets the level.
    let mut is_required = HashSet::new();
    for transcript in j.transcripts() {
        let mut lacking = METHODS.to_vec();
        lacking.retain(|method| transcript.capabilities[capability_for(method)].is_null());
        let mut exchanges = transcript.exchanges.iter().filter(|x| !x.provoked);
        let has_run = exchanges.any(|x| x.is_ordinary_call() && x.result().is_some());
        j.pass_if(has_run && !lacking.is_empty());
        for (exchange, message) in blame::side_messages(transcript) {
            let Some(method) = message.method().filter(|it| lacking.contains(it)) else { continue };
            if transcript.revision >= Revision::V2025_06_18 {
                is_required.insert(method);
            }
            let level = if is_required.contains(method) { Level::Error } else { Level::Warning };
            let capability = capability_for(method);
            let text = format!(
                "The server sent {method} to a client that had not declared `{capability}`"
            );
            j.fail(method, text).at_most(level).on_message(exchange, message);
        }
    }
}

fn meta_key(j: &mut Judge) {
    for (exchange, holder) in j.results().chain(j.all_items()) {
        for (key, _) in json::entries(&holder["_meta"]) {
            j.pass();
            if !meta::is_valid_key(key) {
                j.fail(key, format!("`{key}` is not a well-formed key for `_meta`"))
                    .showing_value(&holder["_meta"])
                    .during(exchange);
            }
        }
    }
}
