//! The official clients, through the proxy.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const ERAS: [(&str, &str); 2] = [("legacy", "2025-11-25"), ("modern", "2026-07-28")];

fn client(sdk: &str, era: &str) -> Command {
    let (program, arguments): (_, &[_]) = match sdk {
        "typescript" => {
            ("node/bin/node", &["--input-type=module", "-e", include_str!("client.mjs"), "--"])
        }
        _ => ("servers/python-current/bin/python", &["-c", include_str!("client.py")]),
    };
    let mut command = Command::new(interop(program));
    command.args(arguments).arg(era).current_dir(interop("peers"));
    command
}

/// The report of a session in which neither side did wrong.
fn judged(trace: &Path, revision: &str) -> Value {
    let target = run(&["report", trace.to_str().unwrap(), "--format", "json"]).target();
    assert_eq!((serious(&target), &target["session"]["host_faults"]), (vec![], &json!([])));
    assert_eq!(target["revision"], revision, "{target}");
    target
}

#[test]
fn both_sdks_ask_follow_and_cancel_through_it_in_both_eras() {
    let cases =
        ["typescript", "python"].map(|sdk| ERAS.map(|era| [(sdk, era, false), (sdk, era, true)]));
    check_each(cases.as_flattened().as_flattened(), |&(sdk, (era, revision), over_http)| {
        let folder = tempfile::tempdir().unwrap();
        let (trace, fixture) = (folder.path().join("trace.jsonl"), fixture());
        let proxy = ["proxy", "--trace", trace.to_str().unwrap()];
        let server = ["--", &fixture, "--slow-tool"];
        let ran = if over_http {
            let words =
                [&proxy[..], &["--listen", "0", URL_ON_A_PORT], &server, &["--http", "{port}"]];
            let mut proxy = mcpbench(words.concat()).stderr(Stdio::piped()).spawn().unwrap();
            let line =
                BufReader::new(proxy.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
            let ran = finish(client(sdk, era).arg(line.rsplit(' ').next().unwrap()));
            Command::new("kill").arg(proxy.id().to_string()).status().unwrap();
            proxy.wait().unwrap();
            ran
        } else {
            finish(client(sdk, era).arg(MCPBENCH).args(proxy).args(server))
        };
        let case = format!("{sdk}, {era}, over HTTP: {over_http}");
        assert_eq!(ran.stdout, "The notes are shown in red.\ncancelled\n", "{case}: {ran:?}");
        let target = judged(&trace, revision);
        let calls =
            target["calls"].as_array().unwrap().iter().map(|it| json!([it["tool"], it["outcome"]]));
        let expected =
            json!([["choose_colour", "ok"], ["wait", "unanswered"], ["check_index", "ok"]]);
        assert_eq!(Value::from_iter(calls), expected, "{case}");
        assert_eq!(rule(&target, "rpc/progress-increases")["outcome"], "pass", "{case}");
    });
}

#[test]
fn the_inspector_calls_a_tool_through_it_in_both_eras() {
    check_each(&ERAS, |(era, revision)| {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join("trace.jsonl");
        let entry = json!({"command": MCPBENCH, "args": ["proxy", "--trace", trace, "--", fixture()], "protocolEra": era});
        std::fs::write(
            folder.path().join("mcp.json"),
            json!({"mcpServers": {"notes": entry}}).to_string(),
        )
        .unwrap();
        let mut inspector = Command::new(root().join("scripts/offline"));
        inspector.arg(interop("peers/node_modules/.bin/mcp-inspector"));
        inspector.args(
            "--cli --config mcp.json --server notes --method tools/call --tool-name check_index"
                .split(' '),
        );
        let path = format!("{}:{}", interop("node/bin").display(), std::env::var("PATH").unwrap());
        let ran = finish(
            inspector.current_dir(&folder).env_clear().env("HOME", folder.path()).env("PATH", path),
        );
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_eq!(judged(&trace, revision)["exercised"]["succeeded"], 1);
    });
}
