//! Headers that contradict the body or are missing, and a name in base64.

use super::{fetches, selection};
use crate::caller::{Call, Session};
use crate::protocol::{ListKind, Revision, headers, meta};
use crate::record::Request;
use crate::record::probes::{ENCODED_NAME, MISMATCH, PLAIN_NAME, PLAIN_REQUEST};

pub(super) async fn run(session: &mut Session<'_>) {
    if !session.has_served(PLAIN_REQUEST) {
        return;
    }
    let plain = session.plain(MISMATCH);
    let other_method = if plain.method == "prompts/list" { "tools/list" } else { "prompts/list" };
    let mut cases = vec![
        plain
            .clone()
            .meta(meta::PROTOCOL_VERSION, Revision::NEWEST_LEGACY.as_str())
            .header(headers::PROTOCOL_VERSION, session.revision.as_str())
            .case("MCP-Protocol-Version contradicts the body"),
        plain.clone().header(headers::METHOD, other_method).case("Mcp-Method contradicts the body"),
        plain.without_header(headers::METHOD).case("Mcp-Method is missing"),
    ];
    if let Some(call) = harmless_call(session) {
        let encoded =
            call.request(ENCODED_NAME).header(headers::NAME, &headers::in_base64(&call.name));
        if session.call(encoded.clone()).await.is_ok_and(|it| it.has_failed())
            && session.call(call.request(PLAIN_NAME)).await.is_ok_and(|it| !it.has_failed())
        {
            // The first may have failed only for being the first.
            _ = session.call(encoded).await;
        }
        let named = call.request(MISMATCH);
        cases.push(
            named
                .clone()
                .header(headers::NAME, "mcpbench-other-name")
                .case("Mcp-Name contradicts the body"),
        );
        cases.push(named.without_header(headers::NAME).case("Mcp-Name is missing"));
    }
    let mirrored = selection::read_only_calls(session).find_map(|call| {
        let schema = &session.tool(&call.name)["inputSchema"];
        Some((
            call.request(MISMATCH),
            headers::parameters(schema, &call.arguments).into_iter().next()?,
        ))
    });
    if let Some((call, (name, value))) = mirrored {
        cases.push(
            call.clone()
                .header(&name, "mcpbench-other-value")
                .case("an Mcp-Param header contradicts the body"),
        );
        cases.extend(unencoded(&call, &name, &value));
        cases.push(call.without_header(&name).case("an Mcp-Param header is missing"));
    }
    for case in cases {
        if case.method == "tools/call" {
            session.call(case).await.ok()
        } else {
            session.ask(case).await
        };
    }
}

/// The call with text that is not ASCII in a mirrored argument, and the same bytes in its header.
fn unencoded(call: &Request, name: &str, value: &str) -> Option<Request> {
    const TEXT: &str = "café";

    let mut request = call.clone().header(name, TEXT).case("an Mcp-Param header is not ASCII");
    let mut arguments = request.params["arguments"].as_object_mut()?.values_mut();
    *arguments.find(|it| *it == value)? = TEXT.into();
    Some(request)
}

/// A call that carries `Mcp-Name` and changes nothing.
fn harmless_call(session: &Session<'_>) -> Option<Call> {
    let first = |kind| session.items(kind).next().filter(|_| session.may_call());
    let read = first(ListKind::Resources).and_then(|it| fetches::read(it).ok());
    read.or_else(|| selection::read_only_calls(session).next())
        .or_else(|| fetches::prompt(first(ListKind::Prompts)?).ok())
}
