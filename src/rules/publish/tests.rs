use insta::assert_snapshot;
use serde_json::{Value, json};

use super::agreement::is_same_version;
use super::{Directory, GROUP, requirements};
use crate::guess::variable::said_to_be_unset;
use crate::protocol::{ListKind, Revision};
use crate::record::Request;
use crate::record::probes::READ_APP;
use crate::rules::testing::Case;

fn for_openai() -> Case {
    Case::http(Revision::NEWEST).with(|it| {
        (it.directories, it.report.catalogue) = (vec![Directory::Openai], Some(Default::default()));
    })
}

fn app(meta: Value, html: &str) -> Case {
    let tools = json!([{"name": "a", "_meta": {"ui": {"resourceUri": "ui://a"}}}]);
    let read = Request::new(READ_APP, "resources/read", json!({"uri": "ui://a"}));
    let contents = json!([{"text": html, "_meta": meta}]);
    for_openai().list(ListKind::Tools, tools).send(read).result(json!({"contents": contents}))
}

#[test]
fn each_rule_checks_a_requirement_and_each_requirement_names_a_rule_that_exists() {
    for rule in GROUP.rules.iter().copied().flatten() {
        assert!(requirements::checked_by(rule.id, &Directory::ALL).next().is_some(), "{}", rule.id);
    }
    for id in requirements::all().iter().flat_map(|it| &it.rules) {
        assert!(crate::rules::find(id).is_some(), "{id}");
    }
}

#[test]
fn an_app_needs_a_domain_under_either_key() {
    let judge = |meta| app(meta, "<p>").judge("publish/app-domain");
    assert_snapshot!(judge(json!({"ui": {"domain": "https://a.example"}})), @"pass");
    assert_snapshot!(judge(json!({"openai/widgetDomain": "https://a.example"})), @"pass");
    assert_snapshot!(judge(json!({})), @"domain: The app `ui://a` declares no domain");
}

#[test]
fn an_apps_policy_covers_what_its_tags_load() {
    let html = r#"<script src="https://cdn.a.example/b.js"></script><!-- <img src="https://old.example/c"> -->
                  <link rel="canonical" href="https://c.example"><a href="https://d.example">"#;
    let judge = |policy| app(json!({"ui": {"csp": policy}}), html).judge("publish/app-csp");
    assert_snapshot!(judge(json!({"resourceDomains": ["https://*.a.example"]})), @"pass");
    assert_snapshot!(judge(Value::Null), @"absent: The app `ui://a` declares no CSP");
    assert_snapshot!(judge(json!({"resourceDomains": ["https://*"]})), @"wildcard: The app `ui://a` allows every domain with `https://*`");
    assert_snapshot!(judge(json!({"connectDomains": ["https://cdn.a.example"]})), @"undeclared: The app `ui://a` loads from https://cdn.a.example, which `resourceDomains` lacks");
}

#[test]
fn an_address_is_public_and_a_local_copy_is_not_judged() {
    let judge = |url: &str| {
        for_openai().with(|it| it.report.url = Some(url.into())).judge("publish/address")
    };
    assert_snapshot!(judge("https://mcp.example.com/mcp"), @"pass");
    assert_snapshot!(judge("http://localhost:80/mcp"), @"skip: the server is on this machine");
    assert_snapshot!(judge("https://notes.internal/mcp"), @"local: https://notes.internal/mcp cannot be reached from the internet");
    assert_snapshot!(judge("http://mcp.example.com/mcp"), @"(note) plain: http://mcp.example.com/mcp is plain HTTP");
}

#[test]
fn versions_are_equal_in_the_spellings_of_npm_and_python() {
    for (a, b) in [("1.0.0-beta.1", "1.0.0b1"), ("v1.2", "1.2.0"), ("2025.06.1", "2025.6.1+abc")] {
        assert!(is_same_version(a, b), "{a}");
    }
    for (a, b) in [("1.10", "1.1"), ("1.0.0", "1.0.0rc1"), ("0.1", "1")] {
        assert!(!is_same_version(a, b), "{a}");
    }
}

#[test]
fn a_variable_is_named_only_beside_a_complaint() {
    for log in ["KeyError: 'NOTES_KEY'", "Error: NOTES_KEY environment variable is required"] {
        assert_eq!(said_to_be_unset(log, |name| name == "KNOWN_KEY"), ["NOTES_KEY"]);
    }
    for log in [
        "Using NOTES_KEY",
        "Set KNOWN_KEY or NOTES_URL",
        "ERR_MODULE_NOT_FOUND: a is missing",
        "  if (!A_B) throw 'missing'",
    ] {
        assert_eq!(said_to_be_unset(log, |name| name == "KNOWN_KEY"), [""; 0]);
    }
}
