use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Kind::{self, *};
use super::rewrite::Original;
use super::waste::Finder;
use super::{Tally, catalogue};
use crate::measure::tokens::count;
use crate::model::{CallPolicy, Savings, SavingsTotal, Tool};
use crate::protocol::Revision;
use crate::protocol::json::reparse;
use crate::rules::testing::Case;

/// The last of `tools` after the edits of `kinds`.
fn rewritten(tools: &[&str], kinds: &[Kind]) -> String {
    let values: Vec<_> = tools.iter().map(|text| reparse(text)).collect();
    let mut finder = Finder::default();
    let edits = values.iter().map(|value| finder.edits(value)).collect::<Vec<_>>().pop().unwrap();
    let chosen: Vec<_> = edits.iter().filter(|edit| kinds.contains(&edit.kind)).collect();
    Original::new(values.last().unwrap(), tools.last().unwrap(), 0).unwrap().with(&chosen)
}

fn schema_after(kind: Kind, schema: Value) -> Value {
    let tool = json!({"name": "find_note", "inputSchema": schema}).to_string();
    reparse(&rewritten(&[&tool], &[kind]))["inputSchema"].take()
}

#[test]
fn a_copy_keeps_key_order_and_the_spelling_of_numbers() {
    let sent = r#"{"inputSchema":{"$defs":{"a":{"maximum":1E3}},"z":[1.50,-0,1e999],"a":"7,"}}"#;
    assert_eq!(
        rewritten(&[sent], &[UnusedDefinitions]),
        r#"{"inputSchema":{"z":[1.50,-0,1e999],"a":"7,"}}"#
    );
}

#[test]
fn a_definition_that_cannot_be_copied_exactly_is_left_alone() {
    let sent = r#"{"name":"a","name":"b"}"#;
    assert!(Original::new(&reparse(sent), sent, 0).is_none());
}

#[test]
fn definitions_are_reached_through_others_and_by_any_spelling() {
    let schema = json!({
        "properties": {
            "a": {"$ref": "#/$defs/direct"},
            "b": {"$ref": "#/%24defs/a~1b%20c/properties/x"},
            "c": {"discriminator": {"mapping": {"cat": "#/$defs/mapped"}}},
        },
        "$defs": {
            "direct": {"items": {"$ref": "#/$defs/indirect"}},
            "indirect": {"items": {"$ref": "#/$defs/direct"}},
            "a/b c": {}, "mapped": {}, "anchored": {"$anchor": "here"},
            "dead": {"$ref": "#/$defs/only_from_dead"},
            "only_from_dead": {"$ref": "#/$defs/dead"},
        },
    });
    let after = schema_after(UnusedDefinitions, schema);
    let kept: Vec<_> = after["$defs"].as_object().unwrap().keys().collect();
    assert_eq!(kept, ["direct", "indirect", "a/b c", "mapped", "anchored"]);
}

#[test]
fn properties_and_data_named_like_keywords_stay() {
    let schema = json!({
        "properties": {"title": {"type": "string"}, "$schema": {}, "$defs": {"type": "object"}},
        "default": {"title": "Default", "$schema": "https://json-schema.org/draft/2020-12/schema"},
    });
    for kind in catalogue::KINDS {
        assert_eq!(schema_after(kind, schema.clone()), schema);
    }
}

#[test]
fn only_titles_that_repeat_a_name_are_generated() {
    let schema = json!({"title": "find_noteArguments", "properties": {
        "note_id": {"title": "Note Id"}, "title": {"title": "Title"}, "q": {"title": "Query"}}});
    assert_eq!(
        schema_after(GeneratedTitles, schema),
        json!({"properties": {"note_id": {}, "title": {}, "q": {"title": "Query"}}})
    );
}

#[test]
fn only_the_default_dialect_goes_without_loss() {
    let old = json!({"$schema": "http://json-schema.org/draft-07/schema#"});
    assert_eq!(schema_after(DefaultDialect, old.clone()), old);
    assert_eq!(schema_after(OtherDialect, old), json!({}));
    let default = json!({"$schema": "https://json-schema.org/draft/2020-12/schema"});
    assert_eq!(schema_after(DefaultDialect, default), json!({}));
}

#[test]
fn a_twin_is_merged_unless_a_reference_points_into_it() {
    let body = json!({"type": "object", "properties": {"street": {"type": "string"}}});
    let schema = json!({"$defs": {"a": body, "b": body, "c": body}, "anyOf": [
        {"$ref": "#/$defs/a"}, {"$ref": "#/$defs/b"}, {"$ref": "#/$defs/c/properties/street"}]});
    assert_eq!(
        schema_after(TwinDefinitions, schema)["$defs"],
        json!({"a": body, "b": {"$ref": "#/$defs/a"}, "c": body})
    );
}

#[test]
fn a_repeated_sentence_stays_in_the_first_tool_only() {
    let shared = "Dates are given in the ISO 8601 format.";
    let tool = |own: &str| json!({"description": format!("{own} {shared}")}).to_string();
    assert_eq!(rewritten(&[&tool("Adds.")], &[RepeatedText]), tool("Adds."));
    assert_eq!(
        rewritten(&[&tool("Adds."), &tool("Finds.")], &[RepeatedText]),
        r#"{"description":"Finds."}"#
    );
}

#[test]
fn only_an_output_schema_around_plain_text_is_dropped() {
    let is_dropped = |properties: Value| {
        let output = json!({"title": "FindOutput", "type": "object", "properties": properties});
        rewritten(&[&json!({"outputSchema": output}).to_string()], &[DerivedOutput]) == "{}"
    };
    assert!(is_dropped(json!({"result": {"title": "Result", "type": "string"}})));
    for properties in [
        json!({}),
        json!({"id": {"type": "string"}}),
        json!({"result": {"type": "array", "items": {"type": "string"}}}),
        json!({"result": {"type": "string", "enum": ["open", "closed"]}}),
        json!({"result": {"type": "string"}, "total": {"type": "integer"}}),
    ] {
        assert!(!is_dropped(properties.clone()), "{properties}");
    }
}

#[test]
fn the_totals_count_nothing_twice() {
    let value = json!({"name": "a", "inputSchema": {"$defs": {"Unused": {"title": "Unused"}}},
        "outputSchema": {"title": "aOutput", "properties": {"result": {"type": "string"}}}});
    let before = count(&value.to_string()).unwrap();
    let definition = RawValue::from_string(value.to_string()).unwrap();
    let tools = [Tool { name: "a".into(), tokens: Some(before), definition }];
    let mut tally = Tally::default();
    let total =
        catalogue::measure([&value].into_iter(), &tools, &catalogue::KINDS, &mut tally).unwrap();
    let lossless = r#"{"name":"a","inputSchema":{},"outputSchema":{"properties":{"result":{"type":"string"}}}}"#;
    assert_eq!(before - total.lossless, count(lossless).unwrap());
    assert_eq!(before - total.combined, count(r#"{"name":"a","inputSchema":{}}"#).unwrap());
    assert!(tally.kinds.values().map(|saving| saving.tokens).sum::<u64>() > total.combined);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn weighing_only_the_difference_is_exact(
        members in proptest::collection::vec(("[a-cS]{1,6}", r#"[a-cS "',:{}é关1]{0,12}"#), 1..12),
        gone in any::<proptest::sample::Index>(),
    ) {
        let value = Value::from_iter(members);
        let mut lighter = value.as_object().unwrap().clone();
        let key = lighter.keys().nth(gone.index(lighter.len())).unwrap().clone();
        lighter.shift_remove(&key);
        let (text, copy) = (value.to_string(), Value::from(lighter).to_string());
        let before = count(&text).unwrap();
        prop_assert_eq!(
            Original::new(&value, &text, before).unwrap().saved_by(&copy),
            before.saturating_sub(count(&copy).unwrap())
        );
    }
}

#[test]
fn a_rule_does_not_pass_on_what_was_not_weighed_or_rewritten() {
    let case = || Case::stdio(Revision::NEWEST);
    assert_snapshot!(case().judge("savings/unused-defs"), @"skip: there is no weighed tool");
    let no_calls = case().with(|it| it.calls = Some(CallPolicy::None));
    assert_snapshot!(no_calls.judge("savings/indented-json"), @"skip: --calls is none");
    let (catalogue, not_rewritten) = (Some(SavingsTotal::default()), vec!["a".into()]);
    let savings = Savings { catalogue, results: None, kinds: Vec::new(), not_rewritten };
    let in_part = case().with(|it| it.report.savings = Some(savings));
    assert_snapshot!(in_part.judge("savings/unused-defs"), @"skip: `a` could not be rewritten");
}

#[test]
fn only_a_pattern_that_adds_nothing_to_its_format_goes() {
    let local = r"^[A-Za-z0-9_'+\-]+(?:\.[A-Za-z0-9_'+\-]+)*@";
    let any = format!(r"{local}(?:[A-Za-z0-9\-]+\.)+[A-Za-z]{{2,}}$");
    let own_domain = format!(r"{local}(?:[A-Za-z0-9\-]+\.)*example\.com$");
    let is_dropped = |(format, pattern): (&str, &str)| {
        let after = schema_after(FormatPatterns, json!({"format": format, "pattern": pattern}));
        after == json!({"format": format})
    };
    let cases = [("email", &*any), ("email", &own_domain), ("email", "^a.*$"), ("login", &any)];
    assert_eq!(cases.map(is_dropped), [true, false, false, false]);
}
