//! What a browser or a proxy meets: CORS and redirects.

use super::replies::STREAMABLE;
use crate::model::Level;
use crate::protocol::headers;
use crate::record::ProbeSet::{Cors, StreamEnd};
use crate::record::inputs::{ALLOWED_ORIGIN, PAGE_ORIGIN, REQUESTED_HEADERS};
use crate::record::probes::{FROM_PAGE, PREFLIGHT, WITHOUT_TOKEN};
use crate::record::{Exchange, Head, Probe, Transcript};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/cors",
        level: Level::Warning,
        needs: Probes(&[StreamEnd, Cors]),
        spec: "https://fetch.spec.whatwg.org/#http-cors-protocol",
        summary: "CORS is offered, but not for the headers that MCP needs",
        why: "A client in a browser, such as the MCP Inspector in direct mode, then cannot send its requests or read its session id. mcpbench sends a preflight and a request from `http://localhost:6274`. A server that offers no CORS is not judged.",
        fix: "Answer OPTIONS before any check of credentials, and name MCP's headers in `Access-Control-Allow-Headers`.",
        idle: "the server offers no CORS to a page on localhost",
        check: |j| j.transcripts().for_each(|transcript| _ = judge_cors(j, transcript)),
        ..STREAMABLE
    },
    Rule {
        id: "http/redirect",
        needs_whole_trace: true,
        level: Level::Warning,
        summary: "the endpoint answers with a redirect",
        why: "Each message then takes two round trips. Some clients do not follow a redirect, or drop their token on it, and behind a proxy that ends TLS it often leads to plain HTTP.",
        fix: "Serve the endpoint at this URL too, with and without a final slash, or publish the URL that it leads to.",
        check: redirect,
        ..STREAMABLE
    },
];

const EXPOSED: &str = "access-control-expose-headers";

/// Whether the list in `header` has `name`, or the wildcard.
fn lists(head: &Head, header: &str, name: &str) -> bool {
    let values = head.headers.get_all(header).iter().filter_map(|value| value.to_str().ok());
    let mut listed = values.flat_map(|value| value.split(',')).map(str::trim);
    listed.any(|it| it == "*" || it.eq_ignore_ascii_case(name))
}

fn judge_cors(j: &mut Judge, transcript: &Transcript) -> Option<()> {
    let find = |probe: Probe| {
        let exchange = blame::probed(transcript, probe).next()?;
        Some((exchange, exchange.head().filter(|head| !head.is_busy())?))
    };
    let is_open = |head: &Head| head.status.is_success() && head.header(ALLOWED_ORIGIN).is_some();
    let ((preflight, allowed), (post, served)) = (find(PREFLIGHT)?, find(FROM_PAGE)?);
    if !is_open(served) {
        // A server that allows every preflight, but refuses the page's request, does not offer
        // CORS.
        if is_open(allowed) && served.status.is_success() {
            j.fail("origin", "The preflight allows a page, but the reply to its request does not")
                .fix("Send `Access-Control-Allow-Origin` with every reply, event streams included.")
                .during(post);
        }
        return None;
    }
    j.pass();
    let opening = transcript.opening()?;
    let has_session = opening.session_id().is_some();
    if is_open(allowed) {
        judge_preflight(j, preflight, allowed, has_session);
    } else if lists(served, ALLOWED_ORIGIN, PAGE_ORIGIN) {
        let outcome = preflight.outcome();
        j.fail(
            "preflight",
            format!("Replies allow a page, but its preflight got {outcome} and no permission"),
        )
        .during(preflight);
    }
    let is_exposed = |head| lists(head, EXPOSED, headers::SESSION);
    if has_session && !is_exposed(served) && !opening.head().is_some_and(is_exposed) {
        j.fail(
            "expose",
            "CORS does not expose `Mcp-Session-Id`, so a page cannot read its session",
        )
        .fix("Add `Mcp-Session-Id` to `Access-Control-Expose-Headers`.")
        .during(post);
    }
    let (refusal, challenge) = find(WITHOUT_TOKEN).filter(|(x, _)| x.status() == Some(401))?;
    challenge.www_authenticate()?;
    if challenge.header(ALLOWED_ORIGIN).is_none() {
        j.fail(
            "refusal",
            "The 401 has no CORS headers, so a page never learns that it must log in",
        )
        .fix("Add the CORS headers before the check of credentials.")
        .during(refusal);
    } else if !lists(challenge, EXPOSED, "www-authenticate") {
        j.fail(
            "challenge",
            "CORS does not expose `WWW-Authenticate`, so a page cannot read the challenge",
        )
        .at_most(Level::Note)
        .fix("Add `WWW-Authenticate` to `Access-Control-Expose-Headers`.")
        .during(refusal);
    }
    Some(())
}

fn judge_preflight(j: &mut Judge, preflight: &Exchange, allowed: &Head, has_session: bool) {
    let asked = preflight.request.http.headers.iter().filter(|(name, _)| name == REQUESTED_HEADERS);
    let asked = asked.filter_map(|(_, value)| value.as_deref()).flat_map(|it| it.split(','));
    let missing: Vec<_> =
        asked.filter(|name| !lists(allowed, "access-control-allow-headers", name)).collect();
    if !missing.is_empty() {
        let names = missing.join("`, `");
        j.fail("allow", format!("CORS does not allow a page to send `{names}`")).during(preflight);
    }
    if has_session && !lists(allowed, "access-control-allow-methods", "DELETE") {
        // Some servers name only the method that was asked about.
        let names_others = lists(allowed, "access-control-allow-methods", "GET");
        if names_others {
            j.fail("delete", "CORS does not allow DELETE, so a page cannot end its session")
                .at_most(Level::Note)
                .fix("Add DELETE to `Access-Control-Allow-Methods`.")
                .during(preflight);
        }
    }
}

fn redirect(j: &mut Judge) {
    // A redirect may be why the server could not be measured, so every opening counts.
    for opening in j.record.transcripts.iter().filter_map(Transcript::opening) {
        let Some(head) = opening.head() else { continue };
        j.pass();
        let Some(first) = head.redirects.first() else { continue };
        let harm = if first.status < 307 { ", which turns a POST into a GET" } else { "" };
        let (status, path) = (first.status, first.to.path());
        j.fail("redirect", format!("The endpoint redirects to `{path}` with HTTP {status}{harm}"))
            .exhibit(opening);
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use super::*;
    use crate::protocol::{Revision, Transport};
    use crate::record::{Event, Purpose, Redirect, Request};
    use crate::rules::testing::Case;

    type Headers<'a> = &'a [(&'static str, &'a str)];
    const ANY: (&str, &str) = (ALLOWED_ORIGIN, "*");

    fn browsed(status: u16, preflight: Headers, reply: Headers) -> String {
        let asking = Request::http(PREFLIGHT, http::Method::OPTIONS)
            .header(REQUESTED_HEADERS, "content-type,mcp-session-id");
        Case::on(Transport::StreamableHttp)
            .connect(Revision::NEWEST_LEGACY)
            .ask(Probe::OPENING, "initialize")
            .head(200, &[(headers::SESSION, "a")])
            .established()
            .send(asking)
            .head(status, preflight)
            .ask(FROM_PAGE, "ping")
            .head(200, reply)
            .result(json!({}))
            .judge("http/cors")
    }

    #[test]
    fn cors_is_judged_only_where_it_is_offered() {
        let allowing = |names| [ANY, ("access-control-allow-headers", names)];
        let exposing = [ANY, (EXPOSED, "Mcp-Session-Id")];
        assert_snapshot!(browsed(405, &[], &[]), @"skip: the server offers no CORS to a page on localhost");
        assert_snapshot!(browsed(204, &allowing("*"), &exposing), @"pass");
        assert_snapshot!(browsed(401, &[], &exposing), @"preflight: Replies allow a page, but its preflight got HTTP 401 and no permission");
        assert_snapshot!(browsed(204, &allowing("Content-Type"), &[ANY]), @r"
        allow: CORS does not allow a page to send `mcp-session-id`
        expose: CORS does not expose `Mcp-Session-Id`, so a page cannot read its session
        ");
    }

    #[test]
    fn a_redirect_is_named_with_its_path() {
        let to = "http://localhost/mcp/?key=1".parse().unwrap();
        let head = Head { redirects: vec![Redirect { status: 307, to }], ..Head::default() };
        let case =
            Case::http(Revision::NEWEST).event(Event::HttpHead(Purpose::Request, head.into()));
        assert_snapshot!(case.judge("http/redirect"), @"redirect: The endpoint redirects to `/mcp/` with HTTP 307");
    }
}
