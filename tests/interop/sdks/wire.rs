//! Revisions, errors, stray output, weights and tokens.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::*;

const MODERN: &str = "2026-07-28";

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

fn named<'a>(items: &'a Value, key: &str, name: &str) -> &'a Value {
    list(items)
        .iter()
        .find(|item| item[key] == name)
        .unwrap_or_else(|| panic!("no {name} in {items}"))
}

#[test]
fn sdk_1_30_refuses_the_stateless_revision_and_mcp_2_1_1_speaks_it() {
    let options = ["--only", "budget/revision", "--require-revision", MODERN];
    let refusing = Sdk::TypeScriptV1.report(&options, &[]);
    assert!(!list(&refusing["revisions"]).contains(&MODERN.into()));
    assert_eq!(refusing["revision"], "2025-11-25");
    assert_eq!(serious(&refusing), ["budget/revision"]);

    let speaking = Sdk::PythonOld.report(&options, &[]);
    assert_eq!(speaking["revision"], MODERN);
    assert_eq!(rule(&speaking, "budget/revision")["outcome"], "pass");
}

#[test]
fn mcp_2_1_1_answers_a_header_mismatch_with_32020() {
    let target = Sdk::PythonOld.report_over_http(&["--only", "http/header-mismatch"], &[]);
    let probe = "MCP-Protocol-Version contradicts the body (stateless)";
    let answer = named(&target["http"], "probe", probe);
    assert_eq!((&answer["status"], &answer["code"]), (&json!(400), &json!(-32020)));
    assert_eq!(rule(&target, "http/header-mismatch")["outcome"], "pass");
}

/// One audit shows both faults, since its launches are what takes the time.
#[test]
fn the_sdks_differ_in_what_a_failing_tool_tells_and_in_when_a_stray_line_arrives() {
    for sdk in [TYPESCRIPTS, PYTHONS].concat() {
        let only = ["--only", "leak/internals,stdio/dirty-stdout"];
        let target = sdk.report(&only, &["--failing-tool", "--stray-line"]);
        let is_typescript = TYPESCRIPTS.contains(&sdk);

        let call = named(&target["calls"], "tool", "check_database");
        assert_eq!(call["outcome"], "tool-error");
        let leak = rule(&target, "leak/internals");
        assert_eq!(leak["outcome"], if is_typescript { "fail" } else { "pass" }, "{sdk:?}");
        assert_eq!(leak.to_string().contains("10.20.3.7"), is_typescript, "{sdk:?}");
        // Python logs the exception, which no model reads.
        let is_logged = call["stderr"].to_string().contains("10.20.3.7");
        assert!(is_typescript || is_logged, "{sdk:?}: {call}");

        let when = if is_typescript { "before the first reply" } else { "at exit" };
        let finding = &rule(&target, "stdio/dirty-stdout")["findings"][0];
        assert!(finding["message"].as_str().unwrap().contains(when), "{sdk:?}: {finding}");
        assert!(finding["reply"].as_str().unwrap().contains("incident server starting"));
    }
}

/// Every line of stdout, from a conversation that only initializes.
fn stdout_lines(server: &[String]) -> Vec<String> {
    let mut child = Command::new(&server[0])
        .args(&server[1..])
        .env_remove("PYTHONUNBUFFERED")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let client = json!({"name": "plain", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let mut stdin = child.stdin.take();
    writeln!(stdin.as_mut().unwrap(), "{request}").unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let lines = lines.inspect(|line| drop(stdin.take_if(|_| line.starts_with('{')))).collect();
    child.wait().unwrap();
    lines
}

#[test]
fn the_official_client_lists_a_dirty_server_where_a_plain_parser_fails() {
    for sdk in [Sdk::TypeScriptV1, Sdk::PythonOld] {
        let server = sdk.command(&["--stray-line"]);
        let client = ["--input-type=module", "-e", include_str!("official-client.mjs"), "--"];
        let ran =
            finish(Command::new(node()).args(client).args(&server).current_dir(interop("peers")));
        assert_eq!((ran.code, ran.stdout.trim(), &*ran.stderr), (0, "3", ""), "{sdk:?}");

        let parses = |line: &String| serde_json::from_str::<Value>(line).is_ok();
        let parsed: Vec<_> = stdout_lines(&server).iter().map(parses).collect();
        assert_eq!(parsed, if sdk == Sdk::PythonOld { [true, false] } else { [false, true] });
    }
    let explanation = run(&["rules", "stdio/dirty-stdout"]).stdout;
    let explanation = explanation.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(explanation.contains("official SDK client") && explanation.contains("line-by-line"));
}

#[test]
fn mcp_2_1_1_indents_the_resource_and_derives_output_schemas() {
    let [compact, indented, current] = [Sdk::TypeScriptV1, Sdk::PythonOld, Sdk::Python]
        .map(|sdk| sdk.report(&["--only", "tokens"], &[]));
    let tokens = |target: &Value| {
        named(&target["resources"], "uri", "incidents://open")["tokens"].as_f64().unwrap()
    };
    assert!(tokens(&indented) > 1.5 * tokens(&compact));
    assert_eq!(tokens(&current), tokens(&compact));

    let by_key = |target: &Value, key: &str| target["catalogue"]["tokens"]["by_key"][key].as_u64();
    assert!(by_key(&indented, "outputSchema") > by_key(&indented, "inputSchema"));
    assert_eq!(by_key(&compact, "outputSchema"), None);
}

#[test]
fn mcp_2_1_1_accepts_a_token_without_exp_and_names_no_scope_and_typescript_does_neither() {
    for sdk in [Sdk::PythonOld, Sdk::TypeScript, Sdk::TypeScriptV1] {
        let options = ["--only", "auth", "--issuer", "builtin"];
        let target = sdk.report_over_http(&options, &["--issuer", "{issuer}"]);
        let is_lax = sdk == Sdk::PythonOld;
        let rung = |name| named(&target["ladder"], "rung", name);
        assert_eq!(rung("no-expiry")["status"], if is_lax { 200 } else { 401 }, "{sdk:?}");
        assert_eq!(rung("missing-scope")["status"], 403, "{sdk:?}");
        let challenge = rung("missing-scope")["www_authenticate"].as_str().unwrap();
        assert_eq!(challenge.contains(" scope="), !is_lax, "{sdk:?}: {challenge}");
        for id in ["auth/missing-expiry", "auth/challenge-scope"] {
            assert_eq!(
                rule(&target, id)["outcome"],
                if is_lax { "fail" } else { "pass" },
                "{sdk:?}"
            );
        }
    }
}

#[test]
fn an_incident_is_opened_and_resolved_by_its_handle_on_every_server() {
    let names = ["rust", "typescript", "typescript-v1", "python", "python-2.1.1"];
    let config = source("reports/compare.toml");
    let mut command = mcpbench(["compare", "--config", &config, "--format", "json"]);
    command.args(["--only", "result/expectation"]);
    for name in names {
        command.args(["--target", name, "--target", &format!("{name}-http")]);
    }
    let folders = [Path::new(INCIDENTS).parent().unwrap().into(), interop("node/bin")];
    command
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("MCPBENCH_INTEROP", interop(""));
    let ran = finish(&mut command);
    assert_eq!(ran.code, 0, "{ran:?}");
    let report = ran.json();
    assert_eq!(list(&report["targets"]).len(), 2 * names.len());
    for target in list(&report["targets"]) {
        assert_eq!(rule(target, "result/expectation")["outcome"], "pass", "{}", target["name"]);
        assert_eq!(named(&target["calls"], "tool", "resolve_incident")["outcome"], "ok");
    }
}
