//! The ladder with tokens from oidc-provider, an authorization server that we did not write.

mod suite;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const SECRET: &str = "pipeline-secret-4be07a61";
const OTHER: &str = "https://other.invalid/mcp";
const REFERENCE: &[&str] = &[INCIDENTS, "--http", "127.0.0.1:{port}", "--issuer", "{issuer}"];
const CLIENT_CREDENTIALS: &[&str] = &[
    "--grant",
    "client-credentials",
    "--client-id",
    "pipeline",
    "--client-secret-env",
    "CLIENT_SECRET",
];

fn node() -> PathBuf {
    interop("node/bin/node")
}

fn script(path: &str) -> String {
    root().join("fixtures").join(path).to_str().unwrap().into()
}

struct Provider {
    running: Running,
    folder: TempDir,
}

impl Provider {
    fn start(variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(node());
        command.arg(script("oidc/provider.mjs")).env("CLIENT_SECRET", SECRET);
        command.stderr(Stdio::null());
        command.env("GRANT_LOG", folder.path().join("grants")).envs(variables.iter().copied());
        Self { running: Running::start(&mut command), folder }
    }

    /// Audits `server`, and checks that nothing which the provider granted is in any output.
    fn audit(&self, options: &[&str], server: &[&str]) -> Ran {
        let trace = self.folder.path().join("trace");
        let own =
            ["--issuer", &self.running.url, "--trace", trace.to_str().unwrap(), URL_ON_A_PORT];
        let browser = shell_words::join([node().to_str().unwrap(), &script("oidc/browser.mjs")]);
        let mut command = audit_command(&[options, &own].concat(), server);
        let ran = finish(command.env("CLIENT_SECRET", SECRET).env("BROWSER", browser));
        let outputs = [&ran.stdout, &ran.stderr, &std::fs::read_to_string(trace).unwrap()]
            .map(Clone::clone)
            .concat();
        let grants = self.grants();
        let tokens = grants.iter().flat_map(|it| [&it["access_token"], &it["refresh_token"]]);
        assert!(!tokens.filter_map(Value::as_str).chain([SECRET]).any(|it| outputs.contains(it)));
        ran
    }

    fn grants(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.path().join("grants")).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn granted(&self, field: &str) -> Vec<Value> {
        self.grants().iter().map(|grant| grant[field].clone()).collect()
    }
}

fn assert_passes(ran: &Ran, ids: &[&str]) {
    assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");
    for id in ids {
        assert_eq!(ran.rule(id)["outcome"], "pass", "{}", ran.rule(id));
    }
}

#[test]
fn client_credentials_climb_the_ladder_and_time_launches() {
    let options = [CLIENT_CREDENTIALS, &["--other-audience", OTHER, "--launches", "2"]].concat();
    let ran = Provider::start(&[]).audit(&options, REFERENCE);
    let by_token =
        ["auth/valid-token", "auth/audience", "auth/scope", "auth/signature", "auth/session"];
    assert_passes(&ran, &by_token);
    assert_passes(
        &ran,
        &["auth/issuer-match", "auth/pkce", "auth/response-issuer", "auth/registration"],
    );
    assert_eq!(ran.rule("auth/expiry")["outcome"], "skip");
    assert_eq!(ran.target()["cold_start"]["samples_ms"].as_array().unwrap().len(), 2);
}

#[test]
fn a_real_issuers_tokens_find_a_faulty_verifier() {
    let provider = Provider::start(&[]);
    let options = [CLIENT_CREDENTIALS, &["--other-audience", OTHER, "--only", "auth"]].concat();
    for fault in ["auth/audience", "auth/scope", "auth/signature"] {
        let server =
            [&*example("protected"), "--port", "{port}", "--issuer", "{issuer}", "--fault", fault];
        assert_eq!(provider.audit(&options, &server).serious(), [fault]);
    }
}

#[test]
fn a_client_that_the_issuer_refuses_is_the_cause() {
    let provider = Provider::start(&[("CLIENT_SECRET", "another-secret")]);
    let ran = provider.audit(&[CLIENT_CREDENTIALS, &["--only", "auth"]].concat(), REFERENCE);
    assert_eq!((ran.code, ran.serious()), (3, vec![]), "{ran:?}");
    assert!(ran.target()["cause"].as_str().unwrap().contains("invalid_client"), "{ran:?}");
}

#[test]
fn a_login_registers_steps_up_once_and_climbs_the_ladder() {
    let provider = Provider::start(&[]);
    let options = ["--grant", "authorization-code", "--calls", "all", "--other-audience", OTHER];
    let ran = provider.audit(&options, REFERENCE);
    assert_passes(
        &ran,
        &["auth/valid-token", "auth/audience", "auth/signature", "auth/query-token"],
    );
    let (target, both) = (ran.target(), "incidents:read incidents:write");
    let own = &target["auth"]["resource"];
    assert_eq!(json!(provider.granted("resource")), json!([own, own, OTHER, own]));
    assert_eq!(provider.granted("scope"), ["incidents:read", both, both, both]);
    assert_eq!(provider.granted("grant")[3], "refresh_token");
    let mut calls = target["calls"].as_array().unwrap().iter();
    assert!(calls.any(|call| call["tool"] == "open_incident" && call["outcome"] == "ok"));
}

#[test]
fn a_registered_client_logs_in_once_and_then_refreshes() {
    let provider = Provider::start(&[("UNDERSTATE_LIFETIME", "1")]);
    let options = ["--grant", "authorization-code", "--client-id", "desktop", "--only", "auth"];
    assert_passes(&provider.audit(&options, REFERENCE), &["auth/valid-token", "auth/signature"]);
    let mut grants = provider.granted("grant");
    grants.dedup();
    assert_eq!(grants, ["authorization_code", "refresh_token"]);
}

#[test]
fn the_ladder_runs_over_http_and_sse() {
    let (node, script) = (node(), script("oidc/sse-server.mjs"));
    let server = [node.to_str().unwrap(), &script];
    let options = ["--only", "auth", "-e", "PORT={port}", "http://127.0.0.1:{port}/sse"];
    let ran =
        audit(&[&options[..], &["--issuer", "builtin", "-e", "ISSUER={issuer}"]].concat(), &server);
    assert_eq!(ran.target()["transport"], "sse");
    assert_passes(&ran, &["auth/no-token", "auth/valid-token", "auth/audience", "auth/expiry"]);

    let provider = Provider::start(&[]);
    let issuer = format!("ISSUER={}", provider.running.url);
    let ran = audit(&[&options[..], &["-e", &issuer]].concat(), &server);
    assert_passes(&ran, &["auth/resource-match", "auth/issuer-match"]);
}
