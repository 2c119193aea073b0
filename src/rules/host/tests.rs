//! The branches that the fault fixtures do not reach.

use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::verdicts;
use crate::model::{Catalogue, ColdStart, TargetReport, Verdict};
use crate::protocol::{ListKind, Revision, Transport};
use crate::record::{Failure, Probe, Request};
use crate::rules::testing::Case;

fn listing(tools: Value) -> Case {
    Case::stdio(Revision::NEWEST).list(ListKind::Tools, tools)
}

fn with_schema(schema: Value) -> Case {
    listing(json!([{"name": "a", "inputSchema": schema}]))
}

fn taking(argument: Value) -> Case {
    with_schema(json!({"type": "object", "properties": {"x": argument}}))
}

fn named(name: &str) -> Case {
    let case = listing(json!([{"name": name, "inputSchema": {"type": "object"}}]));
    case.with(|it| it.report.name = "notes".into())
}

fn only(host: &str) -> impl FnOnce(&mut Case) {
    move |case| case.hosts = vec![host.into()]
}

#[test]
fn a_root_combinator_is_a_warning_only_for_a_host_that_still_refuses_it() {
    let case = || with_schema(json!({"type": "object", "oneOf": [{}]}));
    assert_snapshot!(case().judge("host/root-combinator"), @"root: `a` has `oneOf` at the root of its input schema: Anthropic API will fail every request; Claude Code will flatten the schema, and leave the tool out if it cannot; Claude Desktop failed every request (June 2026; it may no longer); Codex will hide the root's own arguments in code mode");
    assert_snapshot!(case().with(only("claude-code")).judge("host/root-combinator"), @"(note) root: `a` has `oneOf` at the root of its input schema: Claude Code will flatten the schema, and leave the tool out if it cannot");
    assert_snapshot!(case().with(only("cursor")).judge("host/root-combinator"), @"skip: it concerns no host that --hosts names");
    assert_snapshot!(taking(json!({"oneOf": [{}]})).judge("host/root-combinator"), @"pass");
}

#[test]
fn an_unfinished_list_and_a_filtered_tool_are_not_judged() {
    let page = json!({"tools": [{"name": "a.b"}], "nextCursor": "2"});
    let unfinished = Case::stdio(Revision::NEWEST).ask(Probe::LIST, "tools/list").result(page);
    assert_snapshot!(unfinished.judge("host/tool-name"), @"skip: there is no finished list of tools");
    let filtered = listing(json!([{"name": "a.b"}, {"name": "c"}]));
    let catalogue = Catalogue { hidden: ["a.b".into()].into(), ..Catalogue::default() };
    let filtered = filtered.with(|it| it.report.catalogue = Some(catalogue));
    assert_snapshot!(filtered.judge("host/tool-name"), @"pass");
}

#[test]
fn names_are_judged_by_length_too() {
    let long = "k".repeat(65);
    let key = with_schema(json!({"type": "object", "properties": {&long: {}}}));
    assert_snapshot!(key.with(only("claude-code")).judge("host/property-key"), @"(note) key: `a` has an argument named `kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk`: Claude Code will leave that tool out, and keep the others");
    assert_snapshot!(named(&long).judge("host/tool-name"), @"name: `kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk` is not a name of `[a-zA-Z0-9_-]{1,64}`: OpenAI API will fail every request; Claude Desktop failed every request (March 2026; it may no longer)");
    assert_snapshot!(named("a b").judge("host/tool-name"), @"skip: already reported by catalogue/tool-name");
}

#[test]
fn an_invalid_schema_is_left_to_its_catalogue_rule_if_that_is_selected() {
    let tuple = || taking(json!({"type": "array", "items": [{}]}));
    assert_snapshot!(tuple().judge("host/tuple-items"), @"skip: already reported by catalogue/input-schema");
    let alone = tuple().with(|it| it.selection.only = Some(vec!["host".into()]));
    assert_snapshot!(alone.judge("host/tuple-items"), @"tuple: `a` has a list under `items` at `properties.x`: Anthropic API will fail every request; Claude Code will leave the tool out, or hide its arguments from the model; Codex will leave the tool out");
    assert_snapshot!(taking(json!(false)).judge("host/boolean-schema"), @"boolean: `a` has `false` as the schema of `x`: Gemini CLI, OpenCode will lose all of the server's tools; Claude Code dropped all of the server's tools (September 2026; it may no longer); Codex will give the model a string argument");
}

#[test]
fn an_array_needs_items_only_where_vs_code_looks() {
    let bare = json!({"type": "array"});
    let judged = |argument| taking(argument).judge("host/array-items");
    assert_snapshot!(judged(json!({"anyOf": [{"additionalProperties": bare}]})), @"items: `a` has an array without `items` at `properties.x.anyOf.0.additionalProperties`: VS Code will fail every request");
    assert_snapshot!(judged(json!({"type": "array", "prefixItems": [{}], "items": false})), @"items: `a` has an array without `items` at `properties.x`: VS Code will fail every request");
    assert_snapshot!(judged(json!({"properties": {"$defs": {"items": [bare]}}})), @"items: `a` has an array without `items` at `properties.x.properties.$defs.items.0`: VS Code will fail every request");
    for unseen in [
        json!({"$defs": {"list": bare}}),
        json!({"prefixItems": [bare]}),
        json!({"type": ["array", "null"]}),
    ] {
        assert_eq!(judged(unseen), "pass");
    }
}

#[test]
fn each_keyword_beyond_geminis_subset_is_one_finding() {
    let properties = json!({
        "a": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 9, "format": "float"},
        "b": {"type": "string", "format": "uri"},
    });
    let case = with_schema(json!({"type": "object", "properties": properties, "definitions": {}}));
    assert_snapshot!(case.judge("host/schema-subset"), @"
    $defs: `a` has `$defs` at the root of its input schema: Gemini API refused it (November 2025; it may no longer)
    exclusive-bound: `a` has an exclusive bound at `properties.a`: Gemini API refused it (April 2025; it may no longer)
    format: `a` has a string format other than `date-time` at `properties.b`: Gemini API refused it (June 2025; it may no longer)
    ");
}

#[test]
fn texts_are_counted_in_utf16_units() {
    let described = |text: String| listing(json!([{"name": "a", "description": text}]));
    assert_snapshot!(described("é".repeat(4_096)).judge("host/description-length"), @"pass");
    assert_snapshot!(described("🙂".repeat(2_049)).judge("host/description-length"), @"description: `a` has a description of 4,098 characters, over 4,096: Claude Code will search no further, and cut the rest unless the tool is deferred");
    let opened = Case::on(Transport::Stdio).connect(Revision::NEWEST);
    let instructed = opened
        .ask(Probe::OPENING, "server/discover")
        .result(json!({"instructions": "a".repeat(4_097)}));
    assert_snapshot!(instructed.established().judge("host/description-length"), @"instructions: The instructions have 4,097 characters, over 4,096: Claude Code will cut the rest");
}

#[test]
fn each_host_joins_the_names_in_its_own_way() {
    let keys = |length| {
        let judged = named(&"a".repeat(length)).judge("host/name-length");
        Vec::from_iter(judged.lines().map(|it| it.split(':').next().unwrap())).join(" ")
    };
    assert_eq!(
        [53, 54, 55, 116, 117].map(keys),
        ["pass", "gemini", "name gemini", "name gemini", "name gemini claude-code"]
    );
}

#[test]
fn a_result_is_held_to_tokens_and_characters_or_to_its_tools_own_limit() {
    let called = |own_limit: Option<u64>, size: Value| {
        let mut call = json!({"tool": "a", "arguments": "plain", "outcome": "ok"});
        call.as_object_mut().unwrap().extend(size.as_object().unwrap().clone());
        listing(json!([{"name": "a", "_meta": {"anthropic/maxResultSizeChars": own_limit}}]))
            .with(|it| it.report.calls = vec![serde_json::from_value(call).unwrap()])
    };
    let in_every_host = called(Some(200_000), json!({"chars": 45_000, "tokens": 9_000}));
    let hosts = in_every_host.outcome("host/result-size").host_effects;
    assert_eq!(Vec::from_iter(hosts.iter().map(|it| it.host)), ["codex", "gemini"]);
    let judged = |own_limit, size| {
        called(own_limit, size).with(only("claude-code")).judge("host/result-size")
    };
    assert_snapshot!(judged(None, json!({"chars": 50_000, "tokens": 25_000})), @"pass");
    assert_snapshot!(judged(None, json!({"chars": 50_001, "tokens": 9_000})), @"(note) characters: The result of `a` has 50,001 characters, over 50,000: Claude Code will save it to a file, and give the model the path");
    assert_snapshot!(judged(None, json!({"chars": 60_000, "tokens": 9_000, "binary_bytes": 1})), @"pass");
    assert_snapshot!(judged(None, json!({"chars": 60_000, "tokens": 30_000, "outcome": "tool-error"})), @"skip: no tool call gave text to weigh");
    assert_snapshot!(judged(Some(200_000), json!({"chars": 200_000, "tokens": 60_000})), @"pass");
    assert_snapshot!(judged(Some(900_000), json!({"chars": 500_001, "tokens": 60_000})), @"(note) characters: The result of `a` has 500,001 characters, over 500,000: Claude Code will save it to a file, and give the model the path");
    let unweighed =
        called(None, json!({"chars": 1})).with(|it| it.selection.skip = vec!["tokens".into()]);
    assert_snapshot!(unweighed.judge("host/result-size"), @"skip: tokens are not weighed");
}

#[test]
fn one_answer_to_discover_outweighs_a_silence() {
    let asked = |case: Case| {
        case.connect(Revision::NEWEST).send(Request::bare(Probe::OPENING, "server/discover"))
    };
    let legacy = || Case::stdio(Revision::NEWEST_LEGACY);
    let silent = || asked(legacy()).fail(Failure::Silent(Duration::from_secs(1)));
    assert_snapshot!(silent().judge("host/discover-probe"), @"silence: The server does not answer `server/discover`: Copilot CLI could fail to connect (1.0.83; it may no longer)");
    assert_snapshot!(asked(silent()).error(-32601).judge("host/discover-probe"), @"pass");
    assert_snapshot!(asked(legacy()).fail(crate::limits::Limit::Memory).judge("host/discover-probe"), @"skip: server/discover could not be delivered");
    assert_snapshot!(legacy().judge("host/discover-probe"), @"skip: server/discover was not sent");
}

#[test]
fn line_ends_matter_only_on_stdio() {
    assert_snapshot!(Case::http(Revision::NEWEST).judge("host/crlf"), @"skip: the server is not on stdio");
}

fn started_in(median_ms: f64) -> Case {
    let cold_start = Some(ColdStart { median_ms, ..ColdStart::default() });
    Case::stdio(Revision::NEWEST).with(|it| it.report.cold_start = cold_start)
}

#[test]
fn a_slow_start_is_a_warning_only_past_the_current_limit() {
    assert_snapshot!(started_in(10_000.0).judge("host/slow-start"), @"pass");
    assert_snapshot!(started_in(10_001.0).judge("host/slow-start"), @"(note) over-10s: The median cold start is 10,001 ms, over 10 s: Codex gave up on the server (March 2026, but not 0.177.3; since fixed)");
    assert_snapshot!(started_in(10_001.0).with(only("claude-code")).judge("host/slow-start"), @"pass");
    assert_snapshot!(started_in(30_001.0).judge("host/slow-start"), @"over-30s: The median cold start is 30,001 ms, over 30 s: Claude Code, Codex, OpenCode will give up on the server");
}

#[test]
fn a_server_that_codex_starts_twice_has_half_the_time() {
    let judge = |revision| {
        let cold_start = Some(ColdStart { median_ms: 15_001.0, ..ColdStart::default() });
        let case = Case::stdio(revision).with(|it| it.report.cold_start = cold_start);
        case.outcome("host/slow-start").findings.remove(0).key
    };
    assert_eq!([Revision::NEWEST_LEGACY, Revision::NEWEST].map(judge), ["over-10s", "over-15s"]);
}

#[test]
fn only_a_limit_that_holds_now_rejects() {
    let verdicts = |median_ms| {
        let rules = vec![started_in(median_ms).outcome("host/slow-start")];
        let mut report = TargetReport { rules, ..TargetReport::default() };
        verdicts::conclude(&[], &mut report);
        ["claude-code", "codex", "cursor"].map(|host| verdict_of(&report, host))
    };
    assert_eq!(verdicts(10_000.0), [Verdict::Fits, Verdict::Fits, Verdict::Unchecked]);
    assert_eq!(verdicts(10_001.0), [Verdict::Fits, Verdict::Caveat, Verdict::Unchecked]);
    assert_eq!(verdicts(30_001.0), [Verdict::Rejected, Verdict::Rejected, Verdict::Unchecked]);
}

fn verdict_of(report: &TargetReport, host: &str) -> Verdict {
    report.hosts.iter().find(|fit| fit.host == host).unwrap().verdict
}
