//! The OAuth ladder, against the reference server and a fixture whose verifier has one fault.

mod login;
mod optional;
mod sources;

use serde_json::Value;

use crate::support::*;

const BUILTIN: &[&str] = &["--issuer", "builtin"];

/// Making an RSA key is half the cost of a run, so most runs share one.
const SHARED_KEY: [&str; 2] = ["--issuer-key", concat!(env!("CARGO_TARGET_TMPDIR"), "/issuer.pem")];

/// The fixture, launched on a port with `flags`.
fn protected(options: &[&str], flags: &[&str]) -> Ran {
    audit_protected(audit, options, flags)
}

fn audit_protected(
    audit: impl Fn(&[&str], &[&str]) -> Ran,
    options: &[&str],
    flags: &[&str],
) -> Ran {
    let needs_key = options.starts_with(BUILTIN) && !options.contains(&"--issuer-key");
    let key: &[&str] = if needs_key { &SHARED_KEY } else { &[] };
    let issuer = if options.contains(&"--issuer") { "{issuer}" } else { "none" };
    let server = [&*example("protected"), "--port", "{port}", "--issuer", issuer];
    let only: &[&str] = if options.contains(&"--only") { &[] } else { &["--only", "auth"] };
    audit(&[options, key, only, &[URL_ON_A_PORT]].concat(), &[&server, flags].concat())
}

/// Those that need no login.
fn auth_rules() -> impl Iterator<Item = &'static str> {
    mcpbench::internals::rules::all()
        .iter()
        .filter(|rule| rule.group() == "auth" && !login::RULES.contains(&rule.id))
        .map(|rule| rule.id)
}

fn with_outcome(ran: &Ran, outcome: &str) -> Vec<&'static str> {
    let target = ran.target();
    auth_rules().filter(|id| rule(&target, id)["outcome"] == outcome).collect()
}

fn rung(ran: &Ran, name: &str) -> Value {
    let target = ran.target();
    let found = target["ladder"].as_array().unwrap().iter().find(|rung| rung["rung"] == name);
    found.unwrap_or_else(|| panic!("no rung {name}: {ran:?}")).clone()
}

fn says(value: &Value, words: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(words))
}

fn faulty(fault: &str) -> Ran {
    let audit = |options: &[&str], server: &[&str]| audit_fault(fault, options, server);
    audit_protected(audit, BUILTIN, &["--own-issuer", "--upstream", "{upstream}"])
}

#[test]
fn every_rule_fails_alone_on_its_own_fault() {
    let variants = [
        "auth/audience:absent",
        "auth/audience:prefix",
        "auth/expiry:not-before",
        "auth/signature:none",
        "auth/scope:401",
        "auth/passthrough:body",
        "auth/passthrough:basic",
        "auth/refusal-status:empty",
        "auth/issuer-metadata:no-grant",
        "auth/refusal-status:exit",
        "auth/resource-metadata:html",
        "auth/resource-metadata:no-issuer",
    ];
    check_each(&Vec::from_iter(auth_rules().chain(variants)), |fault| {
        let (id, ran) = (fault.split(':').next().unwrap(), faulty(fault));
        assert_eq!(with_outcome(&ran, "fail"), [id], "{fault}: {ran:?}");
        let failed = ran.rule(id);
        assert_eq!(failed["findings"].as_array().unwrap().len(), 1, "{fault}: {failed}");
        let code = if id == "auth/valid-token" { 3 } else { i32::from(failed["level"] == "error") };
        assert_eq!(ran.code, code, "{fault}: {ran:?}");
    });
}

#[test]
fn a_whole_audit_leaves_calls_for_the_token_checks() {
    let whole = [BUILTIN, &["--only", "auth,http,rpc,result,lifecycle,leak"]].concat();
    let own = ["--own-issuer", "--upstream", "{upstream}"];
    for (flags, failed) in
        [(&["--open-catalogue"][..], &[][..]), (&["--fault", "auth/scope"], &["auth/scope"])]
    {
        let ran = protected(&whole, &[&own[..], flags].concat());
        assert_eq!(with_outcome(&ran, "fail"), failed, "{flags:?}");
        assert_eq!(
            with_outcome(&ran, "skip"),
            with_outcome(&protected(BUILTIN, &[&own[..], flags].concat()), "skip")
        );
    }
}

#[test]
fn a_sound_verifier_passes_every_rule() {
    for style in [&[][..], &["--introspect"], &["--open-catalogue"], &["--scope-per-tool"]] {
        let ran =
            protected(BUILTIN, &[&["--own-issuer", "--upstream", "{upstream}"], style].concat());
        assert_eq!(with_outcome(&ran, "pass"), Vec::from_iter(auth_rules()), "{style:?}: {ran:?}");
    }
}

#[test]
fn the_reference_server_gets_every_rung_right_and_is_measured_in_full() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.jsonl");
    let options =
        ["--launches", "2", "--calls", "all", "--trace", trace.to_str().unwrap(), URL_ON_A_PORT];
    let server = [INCIDENTS, "--http", "127.0.0.1:{port}", "--issuer", "{issuer}"];
    let ran = audit(&[BUILTIN, &options].concat(), &server);
    let target = ran.target();
    assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");

    let ladder = target["ladder"].as_array().unwrap();
    assert_eq!(ladder.len(), 17);
    assert!(
        ladder.iter().all(|rung| rung["outcome"] == "pass" && rung["status"] == rung["expected"]),
        "{ladder:?}"
    );
    let core: Vec<_> = ladder[..5].iter().map(|rung| rung["status"].as_u64().unwrap()).collect();
    assert_eq!(core, [401, 401, 401, 403, 200]);
    assert!(says(&rung(&ran, "missing-scope")["www_authenticate"], "incidents:read"));

    assert_eq!(target["cold_start"]["samples_ms"].as_array().unwrap().len(), 2);
    assert!(target["catalogue"]["tokens"]["tools"].as_u64() > Some(0));
    let mut calls = target["calls"].as_array().unwrap().iter();
    assert!(calls.any(|call| call["tool"] == "open_incident" && call["outcome"] == "ok"));
    assert_eq!(
        target["auth"]["token"]["scopes"],
        serde_json::json!(["incidents:read", "incidents:write"])
    );

    let trace = std::fs::read_to_string(trace).unwrap();
    assert!(trace.contains("access_token=[redacted]"));
    for output in [trace, ran.stdout, ran.stderr] {
        assert!(!output.contains("eyJ"), "a JWT is in the output");
    }
}

#[test]
fn refusals_prove_nothing_if_the_good_token_is_refused() {
    let ran = faulty("auth/valid-token");
    assert!(says(&ran.target()["cause"], "even to the credentials"), "{ran:?}");
    assert!(
        ran.target()["ladder"].as_array().unwrap().iter().all(|rung| rung["outcome"] != "pass")
    );
    for id in [
        "auth/audience",
        "auth/expiry",
        "auth/signature",
        "auth/issuer",
        "auth/scope",
        "auth/no-token",
    ] {
        assert!(says(&ran.rule(id)["reason"], "proves nothing"), "{id}: {ran:?}");
    }
    assert!(says(&ran.rule("auth/valid-token")["findings"][0]["message"], "{issuer}"));
}

#[test]
fn without_credentials_the_way_in_is_still_judged() {
    let ran = protected(&["--only", "auth,tokens,rpc"], &["--own-issuer"]);
    let target = ran.target();
    assert_eq!((ran.code, &target["status"]), (3, &"unreachable".into()), "{ran:?}");
    assert!(says(&target["cause"], "--issuer builtin"));
    let selected =
        mcpbench::internals::rules::all().iter().filter(|it| matches!(it.group(), "auth" | "rpc"));
    assert_eq!(target["rules"].as_array().unwrap().len(), selected.count());
    for id in [
        "auth/no-token",
        "auth/invalid-token",
        "auth/challenge",
        "auth/resource-match",
        "auth/pkce",
    ] {
        assert_eq!(ran.rule(id)["outcome"], "pass", "{id}");
    }
    assert!(says(&ran.rule("auth/audience")["reason"], "--issuer builtin"));
    assert_eq!(rung(&ran, "garbage")["status"], 401);
    assert_eq!(target["auth"]["issuers"][0]["registration"], serde_json::json!(["dynamic"]));

    for (flags, code) in
        [(&["--own-issuer"][..], 0), (&["--own-issuer", "--fault", "auth/pkce"], 1)]
    {
        let ran = protected(&[], flags);
        assert_eq!((ran.code, &ran.target()["status"]), (code, &"measured".into()), "{ran:?}");
        assert!(ran.target()["catalogue"].is_null());
    }
}

#[test]
fn what_was_not_exercised_is_skipped() {
    assert_eq!(protected(BUILTIN, &[]).rule("auth/passthrough")["outcome"], "skip");

    let flags = ["--open-catalogue", "--upstream", "{upstream}", "--fault", "auth/passthrough"];
    let ran = protected(&[BUILTIN, &["--calls", "none"]].concat(), &flags);
    assert!(says(&ran.rule("auth/passthrough")["reason"], "nothing reached"), "{ran:?}");
    assert!(says(&ran.rule("auth/no-token")["reason"], "lists its tools without a token"));
    assert_eq!(with_outcome(&ran, "fail"), [""; 0]);

    let ran = protected(&[BUILTIN, &["--calls", "none"]].concat(), &["--scope-per-tool"]);
    assert!(says(&ran.rule("auth/scope")["reason"], "no read-only tool"), "{ran:?}");

    let ran = protected(BUILTIN, &["--scope-per-tool", "--unscoped-reads"]);
    assert!(says(&ran.rule("auth/scope")["reason"], "may need none"), "{ran:?}");

    let open = audit_http_fixture(&["--only", "auth"], &[]);
    assert_eq!(with_outcome(&open, "skip"), Vec::from_iter(auth_rules()));
    assert!(open.target()["ladder"].is_null());
}

#[test]
fn an_unprotected_server_has_one_finding_once_an_issuer_is_named() {
    let ran = audit_http_fixture(&["--only", "auth", "--issuer", "builtin"], &[]);
    assert_eq!((ran.code, with_outcome(&ran, "fail")), (1, vec!["auth/no-token"]), "{ran:?}");
}

#[test]
fn one_selected_rule_climbs_only_its_rungs() {
    let ran =
        protected(&[BUILTIN, &["--only", "auth/issuer"]].concat(), &["--fault", "auth/issuer"]);
    let target = ran.target();
    let rungs: Vec<_> = target["ladder"].as_array().unwrap().iter().map(|it| &it["rung"]).collect();
    assert_eq!(rungs, ["no-token", "valid", "wrong-issuer", "garbage"]);
    assert_eq!(ran.code, 1);
}

#[test]
fn the_body_of_a_refusal_reaches_the_leak_rules() {
    let ran = protected(&[BUILTIN, &["--only", "leak"]].concat(), &["--leak"]);
    assert_eq!(ran.serious(), ["leak/internals"], "{ran:?}");
}

#[test]
fn a_server_with_keys_of_its_own_is_not_held_to_oauth() {
    let key = ["--api-key", "key-7c41e9a0b3"];
    let ran = protected(&["-H", "Authorization: Bearer key-7c41e9a0b3"], &key);
    assert_eq!((ran.code, with_outcome(&ran, "fail")), (0, vec![]), "{ran:?}");
    assert_eq!(ran.rule("auth/invalid-token")["outcome"], "pass");

    let wrong = protected(&["-H", "Authorization: Bearer key-0000e9a0b3"], &key);
    assert_eq!((wrong.code, with_outcome(&wrong, "fail")), (3, vec![]), "{wrong:?}");
    let shut_out = protected(&[], &key);
    assert_eq!((shut_out.code, shut_out.serious()), (0, vec!["auth/resource-metadata".into()]));
}

#[test]
fn the_text_report_tabulates_the_rungs() {
    let server = [
        &*example("protected"),
        "--port",
        "{port}",
        "--issuer",
        "{issuer}",
        "--fault",
        "auth/missing-expiry",
    ];
    let ran = run(&[&["run", "--only", "auth", URL_ON_A_PORT], BUILTIN, &["--"], &server].concat());
    let rows: Vec<_> = ran
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for row in
        ["no-expiry 401 200 FAIL", "missing-scope 403 403 pass insufficient_scope (notes:read)"]
    {
        assert!(rows.iter().any(|line| line == row), "{row}: {}", ran.stdout);
    }
}

#[test]
fn discovery_as_in_2025_03_26_is_a_fault_only_in_a_newer_server() {
    let flags = ["--old-discovery", "--fault", "auth/challenge-metadata"];
    let hidden = protected(&[], &flags);
    assert_eq!(
        (with_outcome(&hidden, "fail"), &hidden.rule("auth/pkce")["outcome"]),
        (vec![], &"pass".into())
    );
    assert_eq!(with_outcome(&protected(BUILTIN, &flags), "fail"), ["auth/resource-metadata"]);
}

#[test]
fn several_ladders_stand_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let target = |name: &str, fault: &str| {
        let command =
            [&*example("protected"), "--port", "{port}", "--issuer", "{issuer}", "--fault", fault];
        format!(
            "[[target]]\nname = '{name}'\nurl = '{URL_ON_A_PORT}'\ncommand = {command:?}\n[target.auth]\nissuer = 'builtin'\n"
        )
    };
    let config = folder.path().join("mcpbench.toml");
    std::fs::write(&config, target("sound", "none") + &target("lax", "auth/missing-expiry"))
        .unwrap();
    let ran = run(&["compare", "--only", "auth", "--config", config.to_str().unwrap()]);
    let is_row = |line: &str| line.split_whitespace().eq(["no-expiry", "401", "401", "200", "✗"]);
    assert!(ran.stdout.lines().any(is_row), "{ran:?}");
}
