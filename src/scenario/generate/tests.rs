use insta::assert_snapshot;
use serde_json::{Value, json};

use super::memory::{Giver, Memory};
use super::{Cases, Input, smaller};
use crate::caller::Calls;
use crate::protocol::Revision;
use crate::record::Omission;

fn generate(schema: &Value, calls: &Calls, wanted: usize) -> Result<Cases, Omission> {
    Input::of(&json!({"inputSchema": schema}), Revision::NEWEST).cases(calls, wanted)
}

fn arguments(schema: &Value, seed: u64) -> Vec<Value> {
    let mut calls = Calls::default();
    calls.settings.seed = Some(seed);
    let cases = generate(schema, &calls, 25).unwrap();
    cases.list.into_iter().map(|case| case.arguments).collect()
}

fn requiring(property: Value) -> Value {
    json!({"type": "object", "properties": {"it": property}, "required": ["it"]})
}

#[test]
fn examples_come_first_then_each_boundary_alone() {
    let schema = json!({"type": "object", "required": ["kind"], "properties": {
        "kind": {"enum": ["a", "b"]},
        "limit": {"type": "integer", "minimum": 1, "maximum": 9, "default": 5},
        "tags": {"type": "array", "items": {"anyOf": [{"type": "boolean"}, {"const": 7}]}},
    }});
    let lines = arguments(&schema, 0).iter().take(9).map(Value::to_string).collect::<Vec<_>>();
    assert_snapshot!(lines.join("\n"), @r#"
    {"kind":"a"}
    {"kind":"a","limit":5}
    {"kind":"a","tags":[false]}
    {"kind":"b"}
    {"kind":"a","limit":9}
    {"kind":"a","tags":[]}
    {"kind":"a","limit":1}
    {"kind":"a","tags":[7]}
    {"kind":"a","tags":[true]}
    "#);
}

#[test]
fn each_case_is_as_valid_as_it_says_and_both_kinds_are_made() {
    for property in [
        json!({"type": "string", "minLength": 6, "maxLength": 8}),
        json!({"type": "string", "pattern": r"^[A-Z]{2,5}-\d+$"}),
        json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
        json!({"type": "integer", "minimum": 11, "multipleOf": 5}),
        json!({"type": ["integer", "null"], "maximum": -3}),
        json!({"type": "array", "minItems": 2, "uniqueItems": true, "items": {"type": "string"}}),
        json!({"type": "array", "prefixItems": [{"enum": ["x"]}, {"type": "integer"}], "items": false}),
        json!({"allOf": [requiring(json!({"type": "integer"})), {"properties": {"it": {"minimum": 4}}}]}),
        json!({"properties": {"a": {"enum": ["x"]}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
        json!({"properties": {"next": {"$ref": "#/properties/it"}, "n": {"enum": ["x"]}}}),
    ] {
        let schema = requiring(property);
        let cases = generate(&schema, &Calls::default(), 25).unwrap().list;
        for case in &cases {
            assert_eq!(jsonschema::is_valid(&schema, &case.arguments), case.is_valid, "{case:?}");
        }
        assert!(cases.len() <= 25 && cases[0].is_valid, "{schema}");
        assert!(cases.iter().any(|case| !case.is_valid), "{schema}");
    }
}

#[test]
fn the_seed_decides_the_random_values() {
    let schema = requiring(json!({"type": "integer"}));
    assert_eq!(arguments(&schema, 1), arguments(&schema, 1));
    assert_ne!(arguments(&schema, 1), arguments(&schema, 2));
}

#[test]
fn a_schema_that_is_unsatisfiable_or_huge_gives_its_reason() {
    let mut doubling = json!({"$ref": "#/$defs/0", "$defs": {"40": {}}});
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        doubling["$defs"][level.to_string()] = json!({"allOf": [next, next]});
    }
    let cube = (0..3)
        .fold(json!({}), |items, _| json!({"type": "array", "minItems": 400, "items": items}));
    for (schema, reason) in [
        (
            requiring(json!({"type": "integer", "minimum": 5, "maximum": 1})),
            Omission::Unsatisfiable,
        ),
        (requiring(json!({"not": {}})), Omission::Unsatisfiable),
        (requiring(json!({"enum": []})), Omission::Unsatisfiable),
        (
            requiring(json!({"type": "string", "pattern": "^((a{900}){900}){900}$"})),
            Omission::CannotValidate,
        ),
        (requiring(json!({"type": "string", "minLength": u64::MAX})), Omission::ArgumentsTooLarge),
        (requiring(json!({"$ref": "#"})), Omission::ArgumentsTooLarge),
        (requiring(cube), Omission::ArgumentsTooLarge),
        (doubling, Omission::ArgumentsTooLarge),
    ] {
        assert_eq!(generate(&schema, &Calls::default(), 25).err(), Some(reason), "{schema}");
    }
}

#[test]
fn an_address_is_the_schemas_own_or_reserved_and_is_sent_only_in_a_sandbox() {
    let own = "https://example.com/a";
    let schema = json!({"properties": {
        "url": {"type": "string", "default": own},
        "hosts": {"type": "array", "items": {"type": "string"}},
        "pid": {"type": "integer"},
    }});
    let sent = |is_sandboxed| {
        let cases = generate(&schema, &Calls { is_sandboxed, ..Calls::default() }, 25).unwrap();
        let valid = cases.list.into_iter().filter(|case| case.is_valid);
        let members = valid.flat_map(|case| case.arguments.as_object().unwrap().clone());
        let members = members.map(|(name, value)| format!("{name}={value}"));
        Vec::from_iter(members.collect::<std::collections::BTreeSet<_>>())
    };
    assert_eq!(sent(false), ["pid=1"]);
    let mut in_sandbox = sent(true);
    let lists = Vec::from_iter(in_sandbox.extract_if(.., |it| it.starts_with("hosts=")));
    assert_eq!(in_sandbox, ["pid=1".into(), format!("url={own:?}")]);
    assert!(lists.contains(&r#"hosts=["example.com"]"#.into()), "{lists:?}");
}

#[test]
fn a_value_is_recalled_by_its_name_and_what_it_belongs_to() {
    let mut memory = Memory::default();
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    for (call, (tool, result)) in [
        (
            "create_ticket",
            json!({"structuredContent": {"id": "T-1", "author": {"id": 7}, "page": "http://a/b"}}),
        ),
        ("list_boards", text(r#"{"items": [{"id": "B-1"}, {"id": "B-2"}]}"#)),
        ("add", text("Created note N-3.")),
    ]
    .into_iter()
    .enumerate()
    {
        memory.learn(
            &result,
            &Giver { method: "tools/call", name: tool.into(), call, is_read_only: false },
            &[],
        );
    }
    let recall = |tool, name| memory.recall(tool, name).first().map(|it| it.0.value.clone());
    assert_eq!(recall("get_ticket", "id"), Some(json!("T-1")));
    assert_eq!(recall("comment", "ticketIds"), Some(json!("T-1")));
    assert_eq!(recall("move", "board_id"), Some(json!("B-1")));
    assert_eq!(recall("assign", "author_id"), Some(json!(7)));
    assert_eq!(recall("assign", "author"), Some(json!(7)));
    assert_eq!(recall("read_note", "id"), Some(json!("N-3")));
    assert_eq!((recall("pay", "invoice_id"), recall("open", "page")), (None, None));
}

#[test]
fn shrinking_ends_at_the_smallest_that_fails() {
    let fails = |it: &Value| {
        it["n"].as_i64() >= Some(73) && it["list"].as_array().is_some_and(|it| it.len() > 2)
    };
    let mut value =
        json!({"text": "weekly report", "n": 1000, "list": ["disk note", 9, 9, 9, 9, 9]});
    while let Some(next) = smaller::than(&value).into_iter().find(fails) {
        value = next;
    }
    assert_eq!(value, json!({"n": 73, "list": ["test", 1, 1]}));
}
