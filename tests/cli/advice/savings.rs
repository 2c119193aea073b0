use serde_json::{Value, json};

use super::{audit_catalogue, catalogue_file};
use crate::support::*;

fn weight(tools: &Value) -> u64 {
    let ran = audit_catalogue(&["--only", "tokens", "--calls", "none"], tools);
    ran.target()["catalogue"]["tokens"]["tools"].as_u64().unwrap()
}

#[test]
fn a_saving_is_what_the_mended_server_then_weighs_less() {
    let mended = json!([{"name": "find", "description": "Finds.",
        "inputSchema": {"type": "object", "properties": {"title": {"type": "string"}}},
        "outputSchema": {"type": "object", "properties": {"result": {"type": "string"}}}}]);
    let mut wasteful = mended.clone();
    let input = &mut wasteful[0]["inputSchema"];
    input["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    input["properties"]["title"]["title"] = json!("Title");
    input["$defs"] = json!({"Page": {"title": "Page", "type": "integer"}});
    wasteful[0]["outputSchema"]["title"] = json!("findOutput");
    let mut bare = mended.clone();
    bare[0].as_object_mut().unwrap().shift_remove("outputSchema");

    let target = audit_catalogue(&["--only", "savings"], &wasteful).target();
    let before = weight(&wasteful);
    assert_eq!(
        target["savings"]["catalogue"],
        json!({"before": before, "lossless": before - weight(&mended), "combined": before - weight(&bare)})
    );
    let left = audit_catalogue(&["--only", "savings"], &mended).target();
    assert_eq!(left["savings"]["catalogue"]["lossless"], 0);
}

#[test]
fn results_are_weighed_again_and_their_text_stays_out_of_the_report() {
    let audit_result = |text: &str| {
        let result =
            catalogue_file(&json!({"content": [{"type": "text", "text": text}]}).to_string());
        let options = ["--only", "savings", "--calls", "none", "--call", "get_record_1"];
        audit_fixture(&options, &["--tools", "1", "--result", result.to_str().unwrap()])
    };
    let padding = "word ".repeat(30);
    let ran = audit_result(&format!(
        "{{\n  \"a b\": \"\\u7dd1\\u8336 \\\\u0041\",\n  \"n\": 1.50,\n  \"c\": \"{padding}private\"\n}}"
    ));
    let mended =
        audit_result(&format!(r#"{{"a b":"緑茶 \\u0041","n":1.50,"c":"{padding}private"}}"#));
    let results = |ran: &Ran, key| ran.target()["savings"]["results"][key].as_u64().unwrap();
    assert_eq!(results(&ran, "before") - results(&ran, "combined"), results(&mended, "before"));
    assert_eq!(ran.target()["savings"]["kinds"].as_array().unwrap().len(), 2);
    assert!(!ran.stdout.contains("private"));
    assert_eq!(results(&mended, "combined"), 0);
    assert_eq!(results(&audit_result("[ 1 of 2 ]  plain \\u0041 text"), "combined"), 0);
}

#[test]
fn what_is_not_weighed_or_not_selected_is_not_measured() {
    let unweighed = audit_fixture(&["--only", "savings", "--skip", "tokens"], &[]).target();
    assert!(unweighed["savings"].is_null());
    for rule in unweighed["rules"].as_array().unwrap() {
        assert_eq!(rule["reason"], "tokens are not weighed");
    }
    assert!(audit_fixture(&["--only", "tokens"], &[]).target()["savings"].is_null());
    let options = ["--only", "savings", "--skip", "savings/schema-stamp", "--calls", "none"];
    let ran = audit_fixture(&options, &[]);
    assert_eq!(ran.target()["savings"]["catalogue"]["combined"], 0);
    assert_eq!(ran.rule("savings/indented-json")["reason"], "--calls is none");
}
