//! Headers that contradict the body or are missing, and a name in base64.

use super::{Run, STREAMABLE, Scenario, Session, consent, prompts, resource_reads};
use crate::model::CallPolicy;
use crate::protocol::{ListKind, MODERN, Revision, headers, meta};
use crate::record::probes::{ENCODED_NAME, MISMATCH, PLAIN_NAME, PLAIN_REQUEST};
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::MirroredHeaders,
    revisions: MODERN,
    transports: STREAMABLE,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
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
    if let Some(named) = harmless_named_request(session) {
        let name = headers::subject(&named.method, &named.params).unwrap_or_default();
        let encoded = named.clone().header(headers::NAME, &headers::in_base64(name));
        let encoded = Request { probe: ENCODED_NAME, ..encoded };
        let control = Request { probe: PLAIN_NAME, ..named.clone() };
        if session.call(encoded.clone()).await.is_some_and(|it| it.has_failed())
            && session.call(control).await.is_some_and(|it| !it.has_failed())
        {
            // The first may have failed only for being the first.
            session.call(encoded).await;
        }
        cases.push(
            named
                .clone()
                .header(headers::NAME, "mcpbench-other-name")
                .case("Mcp-Name contradicts the body"),
        );
        cases.push(named.without_header(headers::NAME).case("Mcp-Name is missing"));
    }
    if let Some(call) = read_only_calls(session).into_iter().find(|it| !it.http.headers.is_empty())
    {
        let name = call.http.headers[0].0.clone();
        cases.push(
            call.clone()
                .header(&name, "mcpbench-other-value")
                .case("an Mcp-Param header contradicts the body"),
        );
        cases.extend(unencoded(&call));
        cases.push(call.without_header(&name).case("an Mcp-Param header is missing"));
    }
    for case in cases {
        if case.method == "tools/call" {
            session.call(case).await
        } else {
            session.ask(case).await
        };
    }
}

/// The call with text that is not ASCII in a mirrored argument, and the same bytes in its header.
fn unencoded(call: &Request) -> Option<Request> {
    const TEXT: &str = "café";
    let (name, value) = call.http.headers.first()?;
    let mut request = call.clone().header(name, TEXT).case("an Mcp-Param header is not ASCII");
    let mut arguments = request.params["arguments"].as_object_mut()?.values_mut();
    *arguments.find(|it| it.is_string() && it.as_str() == value.as_deref())? = TEXT.into();
    Some(request)
}

/// A request that carries `Mcp-Name` and that the call policy allows.
fn harmless_named_request(session: &Session<'_>) -> Option<Request> {
    let first =
        |kind| session.listing(kind).filter(|_| session.may_call())?.items().next().cloned();
    let read =
        first(ListKind::Resources).and_then(|it| resource_reads::request(MISMATCH, &it).ok());
    read.or_else(|| read_only_calls(session).into_iter().next())
        .or_else(|| prompts::request(MISMATCH, &first(ListKind::Prompts)?).ok())
}

fn read_only_calls(session: &Session<'_>) -> Vec<Request> {
    let Some(listing) = session.listing(ListKind::Tools).filter(|_| session.may_call()) else {
        return Vec::new();
    };
    let tools = consent::tools(session, &listing, CallPolicy::ReadOnly).into_iter();
    tools
        .filter_map(|(tool, plain)| Some(Request::tool_call(MISMATCH, tool, plain.ok()?)))
        .collect()
}
