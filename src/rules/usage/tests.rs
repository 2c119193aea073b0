use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::{Revision, meta};
use crate::record::ProbeSet::{
    CancelInFlight, HeaderSpellings, LargeRequests, Overlap, RealText, SecondClient, Spellings,
};
use crate::record::inputs::{MARK, TEXT};
use crate::record::probes::{
    AFTERWARDS, ALONE, CALL, CONTROL, CONTROL_CALL, IN_FLIGHT, RACED, TOGETHER, VARIED, VARIED_CALL,
};
use crate::record::variations::{ACCEPT_ANY, ESCAPED, LARGE_ID, LEFT_OUT, RAW, SPLIT, Variation};
use crate::record::{Failure, NoMessage, Probe, Request};
use crate::rules::testing::Case;

const LEGACY: Revision = Revision::NEWEST_LEGACY;

fn silence() -> Failure {
    Failure::Silent(Duration::from_secs(3))
}

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn failed(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": true})
}

fn find(probe: Probe, query: &str) -> Request {
    Request::tool_call(probe, &json!({"name": "find"}), json!({"query": query}))
}

fn ping(probe: Probe, case: &'static str) -> Request {
    Request::bare(probe, "ping").case(case)
}

/// `find` alone, twice together, and alone again, with these results.
fn overlapped(results: [Value; 4]) -> String {
    let calls = [ALONE, TOGETHER, TOGETHER, ALONE].into_iter().zip(results);
    let send = |case: Case, (probe, result)| {
        case.send_in(Overlap.id(), find(probe, &format!("{MARK}0")).case("beside others"))
            .result(result)
    };
    calls.fold(Case::stdio(LEGACY), send).judge("rpc/overlap")
}

#[test]
fn a_call_is_blamed_only_if_it_fails_twice_together_and_never_alone() {
    let (ok, locked) = (|| said("None."), || failed("database is locked"));
    assert_snapshot!(overlapped([ok(), locked(), locked(), ok()]), @"(warning) failed: `find` beside others got a tool error (database is locked), which it does not get alone");
    assert_eq!(overlapped([ok(), locked(), ok(), ok()]), "pass");
    assert_eq!(overlapped([ok(), locked(), locked(), locked()]), "pass");
    assert_eq!(overlapped([ok(), failed("Busy"), failed("Busy"), ok()]), "pass");
    let limited = || failed("Too many calls");
    assert_eq!(
        overlapped([ok(), limited(), limited(), ok()]),
        "skip: the server reported a rate limit"
    );
}

#[test]
fn a_result_that_names_another_calls_text_is_crossed() {
    let (own, other) = (|| said(&format!("No {MARK}0")), || said(&format!("No {MARK}1")));
    assert_snapshot!(overlapped([own(), other(), own(), own()]), @"crossed: `find` got the result of another call that was open at the same time");
    assert_eq!(overlapped([other(), other(), other(), other()]), "pass");
}

#[test]
fn a_ping_is_blocked_only_if_it_waited_long() {
    let during = |ping_waited| {
        let call = Case::stdio(LEGACY).call(CALL, "report").fail(silence());
        call.ask(Probe::MEANWHILE, "ping").fail(Failure::Silent(Duration::from_millis(ping_waited)))
    };
    assert_snapshot!(during(2_700).judge("rpc/blocked"), @"blocked: While `report` ran, ping got no answer for 2,700 ms");
    assert_snapshot!(during(600).judge("rpc/blocked"), @"skip: no call was slow enough; name a slow one with --call");
}

#[test]
fn a_ping_that_waits_while_other_copies_start_shows_no_block() {
    let waits = |case: Case| {
        let case = case.open(LEGACY, json!({})).call(CALL, "a").silence();
        case.ask(Probe::MEANWHILE, "ping").silence().judge("rpc/blocked")
    };
    let starting = Case::stdio(LEGACY).connect(LEGACY).ask(Probe::OPENING, "initialize").silence();
    assert_snapshot!(waits(starting), @"skip: other copies of the server were starting, and may have slowed it");
    assert_snapshot!(waits(Case::stdio(LEGACY)), @"blocked: While `a` ran, ping got no answer for 30,000 ms");
}

#[test]
fn a_cancellation_that_raced_a_quick_call_can_fail_but_not_pass() {
    let after = |probe| {
        let id = CancelInFlight.id();
        let cancelled = Case::stdio(LEGACY).send_in(id, find(probe, "a")).fail(silence());
        cancelled.send_in(id, ping(AFTERWARDS, "afterwards"))
    };
    let rule = "rpc/after-cancellation";
    assert_eq!(after(IN_FLIGHT).result(json!({})).judge(rule), "pass");
    assert!(after(RACED).result(json!({})).judge(rule).starts_with("skip"));
    assert_snapshot!(after(RACED).fail(silence()).judge(rule), @"lost: `ping` afterwards got no reply");
}

fn echoing(forms: &[(Variation, &str)]) -> String {
    let send = |case: Case, (variation, text): &(Variation, &str)| {
        let call = find(VARIED_CALL, TEXT).case(variation.words);
        case.send_in(RealText.id(), call).result(said(&format!("No test1 {text} test2.")))
    };
    forms.iter().fold(Case::stdio(LEGACY), send).judge("rpc/non-ascii")
}

#[test]
fn garbled_text_is_told_from_text_that_was_changed_on_purpose() {
    for changed in [TEXT, "CAFÉ ĐÓNG", "cafe-dong", "caf%C3%A9", r"caf\u00e9"] {
        assert_eq!(echoing(&[(RAW, changed), (ESCAPED, changed)]), "pass", "{changed}");
    }
    assert_snapshot!(echoing(&[(RAW, "cafÃ©"), (ESCAPED, TEXT), (SPLIT, "cafÃ©")]), @r#"raw: For `find` with non-ASCII text, "café Đóng 关闭 あ 😀" came back as "cafÃ©""#);
    assert!(echoing(&[(RAW, "caf?"), (ESCAPED, "caf?")]).starts_with("(warning) raw:"));
    assert!(echoing(&[(RAW, TEXT), (SPLIT, "café \u{FFFD}")]).starts_with("split:"));
}

#[test]
fn a_limit_on_requests_is_a_note_with_its_size() {
    let large = || {
        let id = LargeRequests.id();
        let small = Case::http(LEGACY).send_in(id, ping(VARIED, "of 80 kB")).result(json!({}));
        small.send_in(id, ping(VARIED, "of 250 kB"))
    };
    let too_large = NoMessage::Empty(http::StatusCode::PAYLOAD_TOO_LARGE);
    assert_snapshot!(large().head(413, &[]).fail(too_large).judge("rpc/large-request"), @"(note) limit: `ping` of 250 kB got HTTP 413; a request of 80 kB was served");
    assert_snapshot!(large().fail(silence()).judge("rpc/large-request"), @"lost: `ping` of 250 kB got no reply; a request of 80 kB was served");
}

#[test]
fn a_spelling_is_blamed_only_if_the_usual_one_works_between_two_refusals() {
    let (id, words) = (Spellings.id(), LARGE_ID.words);
    let control = || {
        Case::stdio(LEGACY)
            .send_in(id, ping(VARIED, words))
            .error(-32600)
            .send_in(id, ping(CONTROL, words))
    };
    let again = || control().result(json!({})).send_in(id, ping(VARIED, words));
    assert_snapshot!(again().error(-32600).judge("rpc/spelling"), @"large-id: `ping` with an id of 13 digits got error -32600 (Refused)");
    assert_eq!(again().result(json!({})).judge("rpc/spelling"), "pass");
    assert!(control().error(-32600).judge("rpc/spelling").starts_with("skip"));
}

#[test]
fn refusing_any_type_in_accept_is_a_note() {
    let (id, words) = (HeaderSpellings.id(), ACCEPT_ANY.words);
    let control = Case::http(LEGACY).send_in(id, ping(CONTROL, words)).result(json!({}));
    let refused = control.send_in(id, ping(VARIED, words)).head(406, &[]).error(-32600);
    assert_snapshot!(refused.judge("http/request-headers"), @"(note) accept-any: `ping` with `Accept: */*` got HTTP 406 and error -32600 (Refused)");
}

#[test]
fn a_second_client_must_be_let_in_and_kept_apart() {
    let (id, rule) = (SecondClient.id(), "http/second-client");
    let second =
        Case::http(LEGACY).connect(LEGACY).send_in(id, Request::bare(Probe::OPENING, "initialize"));
    assert_snapshot!(second.head(400, &[]).error(-32600).judge(rule), @"(warning) refused: While one client was connected, another's initialize got HTTP 400 and error -32600: Refused");
    let call = find(TOGETHER, "a").meta(meta::PROGRESS_TOKEN, format!("{MARK}-1"));
    let progress = |n: u8| json!({"method": "notifications/progress", "params": {"progressToken": format!("{MARK}-{n}")}});
    let told = |n| {
        Case::http(LEGACY)
            .send_in(id, call.clone())
            .message(progress(n))
            .result(said(""))
            .judge(rule)
    };
    assert_eq!(told(1), "pass");
    assert_snapshot!(told(2), @"progress: One client was sent the progress of another's call");
}

#[test]
fn a_refusal_in_the_words_of_an_sdk_is_a_note_that_names_it() {
    let judge = |said: &str| {
        let (id, words) = (crate::record::ProbeSet::OptionalArguments.id(), LEFT_OUT.words);
        let call = |probe| Request::tool_call(probe, &json!({"name": "a"}), json!({})).case(words);
        let control =
            Case::stdio(LEGACY).send_in(id, call(CONTROL_CALL)).result(json!({"content": []}));
        let error = json!({"error": {"code": -32602, "message": said}});
        control.send_in(id, call(VARIED_CALL)).reply(error).outcome("result/optional-arguments")
    };
    let of_sdk = judge("MCP error -32602: Invalid arguments for tool a: Required");
    assert_eq!(of_sdk.level, crate::model::Level::Note);
    assert!(of_sdk.findings[0].message.ends_with("a default of the TypeScript SDK"), "{of_sdk:?}");
    assert_eq!(judge("Arguments are required").level, crate::model::Level::Warning);
}
