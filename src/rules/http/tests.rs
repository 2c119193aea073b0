use http::Method;
use insta::assert_snapshot;
use serde_json::json;

use crate::protocol::{Revision, Transport};
use crate::record::probes::{
    BAD_VERSION, CALL, ENCODED_NAME, ENDED_SESSION, FOREIGN_HOST, FOREIGN_ORIGIN, GET_STREAM,
    MALFORMED, MISMATCH, NO_CAPABILITIES, NO_SESSION, PLAIN_NAME, PLAIN_REQUEST, STALE_SESSION,
    UNKNOWN_METHOD, UNKNOWN_VERSION,
};
use crate::record::{Event, NoMessage, Probe, Request, Stray, StrayKind};
use crate::rules::testing::Case;

const URL: &str = "http://127.0.0.1/mcp";
const STREAM: (&str, &str) = ("content-type", "text/event-stream");

fn legacy() -> Case {
    Case::http(Revision::NEWEST_LEGACY)
}

fn modern() -> Case {
    Case::http(Revision::NEWEST)
}

impl Case {
    fn in_session(self, id: &str) -> Self {
        self.envelope(URL, &[("mcp-session-id", id)])
    }

    fn refused(self, status: u16, code: i64) -> Self {
        self.head(status, &[]).error(code)
    }

    fn served(self) -> Self {
        self.result(json!({}))
    }

    fn get(self) -> Self {
        self.send(Request::http(GET_STREAM, Method::GET))
    }

    fn stray_body(self, kind: StrayKind, text: &str) -> Self {
        self.event(Event::StrayBody(Stray::new(kind, text.as_bytes())))
    }

    fn event_id(self, id: &str) -> Self {
        self.head(200, &[STREAM]).event(Event::StreamId(id.into()))
    }

    fn opens_session(self, id: &str) -> Self {
        let opening = self.connect(Revision::NEWEST_LEGACY).ask(Probe::OPENING, "initialize");
        opening.head(200, &[("mcp-session-id", id)]).served().established()
    }
}

#[test]
fn a_foreign_origin() {
    let at = |url| legacy().ask(FOREIGN_ORIGIN, "ping").envelope(url, &[]);
    assert_snapshot!(at("https://localhost/mcp").served().judge("http/origin"), @"served: A request from a foreign `Origin` was served");
    assert_snapshot!(at("https://example.com/mcp").served().judge("http/origin"), @"(warning) served: A request from a foreign `Origin` was served");
    assert_snapshot!(at(URL).head(403, &[]).judge("http/origin"), @"pass");
    assert_snapshot!(at(URL).head(502, &[]).judge("http/origin"), @"skip: the server does not serve the same request with sound headers");
    assert_snapshot!(at(URL).error(-32600).judge("http/origin-status"), @"status: A foreign `Origin` got HTTP 200 and error -32600, not HTTP 403");
    assert_snapshot!(legacy().ask(FOREIGN_HOST, "ping").head(421, &[]).judge("http/host"), @"pass");
}

#[test]
fn a_404_is_judged_only_if_the_session_outlives_it() {
    for (probe, id) in [
        (FOREIGN_ORIGIN, "http/origin-status"),
        (GET_STREAM, "http/get-stream"),
        (Probe::DELETE, "http/session-delete"),
        (BAD_VERSION, "http/version-header"),
    ] {
        let then = |session| {
            let method = if probe == Probe::DELETE { "DELETE" } else { "ping" };
            let refused = legacy().ask(probe, method).in_session("a").head(404, &[]);
            refused.ask(PLAIN_REQUEST, "ping").in_session(session).served().judge(id)
        };
        assert!(then("b").starts_with("skip"), "{id}");
        assert!(then("a").contains("got HTTP 404"), "{id}");
    }
    let malformed = legacy().ask(MALFORMED, "ping").in_session("a").head(404, &[]);
    assert_snapshot!(malformed.judge("http/malformed-body"), @"skip: the server gave no occasion for it over Streamable HTTP");
}

#[test]
fn a_header_that_contradicts_the_body() {
    const ID: &str = "http/header-mismatch";
    let call =
        || Request::new(MISMATCH, "tools/call", json!({"name": "a"})).case("Mcp-Name is missing");
    assert_snapshot!(modern().send(call()).refused(400, -32600).judge(ID), @"refusal: A request in which Mcp-Name is missing got HTTP 400 and error -32600, not HTTP 400 and error -32020");
    assert_snapshot!(modern().send(call()).refused(200, -32020).judge(ID), @"refusal: A request in which Mcp-Name is missing got HTTP 200 and error -32020, not HTTP 400 and error -32020");
    assert_snapshot!(modern().send(call()).head(400, &[]).judge(ID), @"skip: it was refused with HTTP 400 alone, as a gateway may do");
    assert_snapshot!(modern().send(call()).refused(400, -32022).judge(ID), @"pass");
    let refused_anyway = modern().call(CALL, "a").refused(400, -32021);
    assert_snapshot!(refused_anyway.send(call()).refused(400, -32021).judge(ID), @"skip: the server does not serve the same request with sound headers");
}

#[test]
fn a_name_in_base64_is_compared_with_the_plain_one() {
    const ID: &str = "http/header-encoding";
    let encoded = || modern().call(ENCODED_NAME, "a");
    assert_snapshot!(encoded().head(400, &[]).call(PLAIN_NAME, "a").served().judge(ID), @"undecoded: A correct `Mcp-Name` in base64 got HTTP 400, and the same name in plain text got HTTP 200 and a result");
    let unknown = json!({"isError": true, "content": [{"text": "No tool =?base64?YQ==?="}]});
    assert_snapshot!(encoded().result(unknown).call(PLAIN_NAME, "a").served().judge(ID), @"undecoded: A correct `Mcp-Name` in base64 got HTTP 200 and a tool error, and the same name in plain text got HTTP 200 and a result");
    let again = || encoded().error(-32603).call(PLAIN_NAME, "a").served().call(ENCODED_NAME, "a");
    assert_snapshot!(again().served().judge(ID), @"pass");
    assert_snapshot!(again().error(-32603).judge(ID), @"undecoded: A correct `Mcp-Name` in base64 got HTTP 200 and error -32603, and the same name in plain text got HTTP 200 and a result");
    let both = encoded().refused(400, -32021).call(PLAIN_NAME, "a").refused(400, -32021);
    assert_snapshot!(both.judge(ID), @"skip: the request got HTTP 400 and error -32021, and nothing shows that base64 was the cause");
}

#[test]
fn a_body_that_is_not_a_message() {
    let call = |kind, text| {
        let case = legacy().call(CALL, "a").head(200, &[]).stray_body(kind, text);
        case.fail(NoMessage::Empty(http::StatusCode::OK)).judge("http/body")
    };
    assert_snapshot!(call(StrayKind::Text, "{\n\"é\": -Infinity}"), @"number: The reply to tools/call held `NaN` or `Infinity`, which JSON does not have");
    assert_snapshot!(call(StrayKind::Text, r#"{"NaN": 1,"#), @"stray: The reply to tools/call held malformed JSON");
    assert_snapshot!(call(StrayKind::NotUtf8, "{}"), @"encoding: The reply to tools/call held bytes that are not UTF-8");
    assert_snapshot!(call(StrayKind::ByteOrderMark, "{}"), @"encoding: The reply to tools/call held a byte-order mark");
    let ended = |headers| {
        let case = legacy().call(CALL, "a").head(200, headers);
        case.fail(NoMessage::Empty(http::StatusCode::OK)).judge("http/body")
    };
    assert_snapshot!(ended(&[]), @"empty: The reply to tools/call has no body");
    assert_snapshot!(ended(&[STREAM]), @"pass");
    let accepted = legacy().call(CALL, "a").head(202, &[]);
    assert_snapshot!(accepted.fail(NoMessage::Empty(http::StatusCode::ACCEPTED)).judge("http/body"), @"empty: The reply to tools/call has no body");
    let other = legacy().call(CALL, "a").head(200, &[]).message(json!({"method": "a/b"}));
    assert_snapshot!(other.fail(NoMessage::Empty(http::StatusCode::OK)).judge("http/body"), @"pass");
    let still_open = legacy().call(CALL, "a").head(200, &[STREAM]);
    assert_snapshot!(still_open.stray_body(StrayKind::Batch, "[]").judge("http/body"), @"batch: The reply to tools/call held a batch, which only 2025-03-26 allows");
    let hello = |case: Case| case.stray_body(StrayKind::Text, "hello").judge("http/body");
    assert_snapshot!(hello(legacy().get().head(200, &[STREAM])), @"stray: The reply to GET held something that is not a message");
    assert_snapshot!(hello(legacy().get().head(405, &[])), @"pass");
}

#[test]
fn the_status_of_a_notification() {
    const ID: &str = "http/notification-status";
    let sent = || {
        legacy().send(Request::notification(
            Probe::INITIALIZED,
            "notifications/initialized",
            json!({}),
        ))
    };
    assert_snapshot!(sent().head(202, &[]).stray_body(StrayKind::Text, "OK").judge(ID), @"status: A notification got HTTP 202 with a body, not an empty 202");
    assert_snapshot!(sent().head(400, &[]).judge(ID), @"skip: no notification was accepted over Streamable HTTP");
}

#[test]
fn the_status_of_an_error() {
    const ID: &str = "http/error-status";
    let sent = |probe| modern().ask(probe, "a/b");
    assert_snapshot!(sent(UNKNOWN_VERSION).error(-32022).judge(ID), @"status: An unknown revision got HTTP 200 and error -32022, where the status must be 400");
    assert_snapshot!(sent(NO_CAPABILITIES).error(-32602).judge(ID), @"status: A request without the client's capabilities got HTTP 200 and error -32602, where the status must be 400");
    assert_snapshot!(sent(CALL).error(-32021).judge(ID), @"status: A request that needs a capability got HTTP 200 and error -32021, where the status must be 400");
    assert_snapshot!(sent(CALL).message(json!({"method": "a/c"})).error(-32021).judge(ID), @"skip: the server gave no occasion for it over Streamable HTTP");
    assert_snapshot!(sent(UNKNOWN_METHOD).head(500, &[]).judge(ID), @"skip: the server gave no occasion for it over Streamable HTTP");
}

#[test]
fn a_stream_behind_nginx_may_have_had_the_header() {
    let case = modern().call(CALL, "a").head(200, &[STREAM, ("server", "nginx")]).served();
    assert_snapshot!(case.judge("http/proxy-buffering"), @"skip: the server is behind nginx, which hides the header");
}

#[test]
fn a_second_get_stream_may_be_refused() {
    assert_snapshot!(legacy().get().head(200, &[STREAM]).get().head(409, &[]).judge("http/get-stream"), @"pass");
    assert_snapshot!(legacy().get().head(409, &[]).judge("http/get-stream"), @"get: GET got HTTP 409, not an event stream or 405");
    assert_snapshot!(legacy().get().judge("http/get-stream"), @"skip: GET got no answer in a live session of Streamable HTTP");
}

#[test]
fn a_server_is_modern_alone_only_if_it_was_asked_to_be_otherwise() {
    let minds = || modern().ask(STALE_SESSION, "tools/list").refused(400, -32600);
    assert_snapshot!(minds().judge("http/modern-session"), @"skip: the server was not shown to speak 2026-07-28 alone");
    let asked = minds().connect(Revision::NEWEST_LEGACY).ask(Probe::OPENING, "initialize");
    assert_snapshot!(asked.refused(400, -32022).judge("http/modern-session"), @"minded: A request with an `Mcp-Session-Id` got HTTP 400 and error -32600");
}

#[test]
fn sessions() {
    assert_snapshot!(legacy().ask(NO_SESSION, "ping").served().judge("http/session-required"), @"skip: the server does not require its session id");
    assert_snapshot!(legacy().ask(ENDED_SESSION, "ping").served().judge("http/session-ended"), @"(warning) served: DELETE was accepted, but the session is still served");
    let first = || Case::on(Transport::StreamableHttp).opens_session("session-1700000001");
    assert_snapshot!(first().judge("http/session-guessable"), @"skip: only one session was opened");
    assert_snapshot!(first().opens_session("session-1700000052").judge("http/session-guessable"), @"guessable: Session ids are short, or nearly the same from one session to the next");
    assert_snapshot!(first().opens_session("").judge("http/session-id"), @"characters: The session id is empty, or has characters outside visible ASCII");
}

#[test]
fn event_ids_are_unique_within_a_session() {
    const ID: &str = "http/event-id";
    const TOO_FEW: &str = "skip: no two streams of one session had event ids";
    let first =
        || Case::on(Transport::StreamableHttp).opens_session("a").call(CALL, "a").event_id("1");
    assert_snapshot!(first().get().event_id("1").judge(ID), @"repeated: The streams of tools/call and GET used the same event id in one session");
    assert_snapshot!(first().get().event_id("2").judge(ID), @"pass");
    assert_eq!(first().event(Event::StreamId("1".into())).judge(ID), TOO_FEW);
    assert_eq!(first().ask(Probe::REOPENING, "initialize").event_id("1").judge(ID), TOO_FEW);
    let resumed = first().get().envelope(URL, &[("last-event-id", "0")]);
    assert_eq!(resumed.event_id("1").judge(ID), TOO_FEW);
}
