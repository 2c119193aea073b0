//! The same request as other clients write it.

use std::time::Duration;

use serde_json::{Value, json};

use super::overlap::CALLS_OF_A_TOOL;
use super::variation::{OWN_KEY, Usual, free_text};
use crate::caller::{Action, AnsweredCall, Session};
use crate::protocol::{Transport, json, meta, schema};
use crate::record::probes::{TOLERATED, VARIED_CALL};
use crate::record::variations::{
    ACCEPT_ANY, ACCEPT_ORDER, ACCEPT_WEIGHTS, CAPITALS, CARRIAGE_RETURN, CHARSET, CHUNKED,
    DEFAULTS, DIGITS_ID, EMPTY_PARAMS, LARGE_ID, LEFT_OUT, META, REARRANGED, SLASHES,
    UNKNOWN_MEMBER,
};
use crate::record::{Disposition, Request, Spelling};

/// Below and above the usual limits: 64 KiB for a line or a pipe, and 100 kB for a body.
const PADDINGS: [(usize, &str); 3] =
    [(10_000, "of 10 kB"), (80_000, "of 80 kB"), (250_000, "of 250 kB")];
const ARGUMENT: (usize, &str) = (150_000, "with an argument of 150 kB");
const TIME_TO_SEND: Duration = Duration::from_millis(500);

pub(super) async fn of_messages(session: &mut Session<'_>) -> Option<()> {
    let (light, list) = (Usual::light(session), Usual::list(session));
    let mut variations = vec![
        (&light, REARRANGED, light.copy().spelled(Spelling::Rearranged)),
        // Milliseconds since 1970, which do not fit in 32 bits.
        (&light, LARGE_ID, light.copy().id(1_767_225_600_000_u64)),
        (&list, SLASHES, list.copy().spelled(Spelling::EscapedSlashes)),
    ];
    if session.has_served_a_string_id() {
        variations.push((&light, DIGITS_ID, light.copy().id("900001")));
    }
    if session.transport() == Transport::Stdio {
        variations.push((&light, CARRIAGE_RETURN, light.copy().spelled(Spelling::CarriageReturn)));
    }
    if !session.revision.is_modern() {
        variations.push((&list, EMPTY_PARAMS, list.copy().spelled(Spelling::EmptyParams)));
    }
    for (usual, variation, varied) in variations {
        usual.vary(session, variation, varied).await?;
    }
    let mut answered = session.quick_repeatable(1);
    // A tool that takes free text needs its budget for the checks of text and size.
    answered.sort_by_key(|it| {
        (!it.is_tool(), it.disposition, session.calls.max_calls().and(free_text(it, 0)).is_some())
    });
    let can_spare = answered.first().is_some_and(|it| {
        let other_checks = if free_text(it, 0).is_some() { 6 } else { 2 };
        session.room_to_repeat(it) > CALLS_OF_A_TOOL + other_checks
    });
    let mut call = answered.first().map(Usual::call);
    // The first call had a `_meta` too, which may be why it was refused.
    call.iter_mut().for_each(|it| it.disposition = Disposition::Served);
    for (usual, token) in [&list].into_iter().chain(&call).zip(0..) {
        let with_meta =
            usual.copy().meta(meta::PROGRESS_TOKEN, token).meta(OWN_KEY, json!({"turn": 1}));
        // A server that refuses `_meta` refuses any other member for the same reason.
        if usual.vary(session, META, with_meta).await?.result().is_some()
            && (token == 0 || can_spare)
        {
            usual.vary(session, UNKNOWN_MEMBER, with_unknown_member(usual.copy())).await?;
        }
    }
    Some(())
}

fn with_unknown_member(mut request: Request) -> Request {
    request.params["laterAddition"] = true.into();
    request
}

/// Sends the same POST with the headers that other clients and proxies send.
pub(super) async fn of_headers(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let mut variations = vec![
        (CAPITALS, light.copy().spelled(Spelling::Capitalised)),
        (CHARSET, light.copy().header("content-type", "application/json; charset=utf-8")),
    ];
    if session.transport() == Transport::StreamableHttp {
        // A server that does not read chunks would take them for the socket's next request.
        let chunked = light
            .copy_as(TOLERATED)
            .header("transfer-encoding", "chunked")
            .header("connection", "close");
        variations.extend([
            (ACCEPT_ORDER, light.copy().header("accept", "text/event-stream,application/json")),
            (
                ACCEPT_WEIGHTS,
                light.copy().header("accept", "application/json;q=0.9, text/event-stream;q=0.8"),
            ),
            (ACCEPT_ANY, light.copy_as(TOLERATED).header("accept", "*/*")),
            (CHUNKED, chunked),
        ]);
    }
    for (variation, varied) in variations {
        light.vary(session, variation, varied).await?;
    }
    Some(())
}

/// Calls without an `arguments` that would be empty, and with each default spelled out.
pub(super) async fn optional_arguments(session: &mut Session<'_>) -> Option<()> {
    let is_bare =
        |it: &AnsweredCall| it.call.action != Action::Read && it.call.arguments == json!({});
    let answered = session.quick_repeatable_if(1, |it| {
        it.disposition == Disposition::Served && (is_bare(it) || !unsent_defaults(it).is_empty())
    });
    let most = session.most_repeats();
    for usual in answered.iter().filter(|it| is_bare(it)).take(most).map(Usual::call) {
        let mut varied = usual.copy();
        varied.params.as_object_mut()?.shift_remove("arguments");
        usual.vary(session, LEFT_OUT, varied).await?;
    }
    let with_defaults = answered.iter().filter_map(|answered| {
        let defaults = unsent_defaults(answered);
        (!defaults.is_empty())
            .then(|| (Usual::call(answered), answered.call.changed(defaults).request(VARIED_CALL)))
    });
    for (usual, varied) in with_defaults.take(most) {
        usual.vary(session, DEFAULTS, varied).await?;
    }
    Some(())
}

fn unsent_defaults(answered: &AnsweredCall) -> Vec<(&str, Value)> {
    let properties = json::entries(&answered.schema["properties"]);
    let unsent = properties.filter(|(name, _)| answered.call.arguments.get(name).is_none());
    unsent.filter_map(|(name, it)| Some((&**name, default(it)?.clone()))).collect()
}

/// Generators write `"default": null` for "there is none" too, where null is not allowed.
fn default(property: &Value) -> Option<&Value> {
    let is_null = |node: &Value| schema::types(node).contains(&"null");
    let takes_null = is_null(property) || json::items(&property["anyOf"]).iter().any(is_null);
    property.get("default").filter(|value| takes_null || !value.is_null())
}

/// Sends requests as large as those that carry a file or a document.
pub(super) async fn large_requests(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session).max(session.patience_for(TIME_TO_SEND));
    for (bytes, case) in PADDINGS {
        let request = light.copy().meta(OWN_KEY, words(bytes)).case(case);
        session.ask(request.within(patience)).await?.result()?;
    }
    let ((bytes, case), answered) = (ARGUMENT, session.quick_repeatable(1 + CALLS_OF_A_TOOL));
    let mut readers = answered.iter().filter(|it| it.is_read_only_tool());
    let (reader, name) = readers.find_map(|it| Some((it, free_text(it, bytes)?)))?;
    let call = reader.call.changed([(name, words(bytes).into())]);
    session.call(call.request(VARIED_CALL).case(case)).await.ok().map(drop)
}

fn words(bytes: usize) -> String {
    "test ".repeat(bytes / 5)
}
