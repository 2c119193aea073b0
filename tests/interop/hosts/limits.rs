//! Holds each measured limit of `limits.toml` against its host.

use std::collections::BTreeSet;
use std::sync::Mutex;

use mcpbench::internals::rules::host::limits::{self, Holds};
use serde_json::{Value, json};

use super::{Scratch, tool_in};
use crate::support::*;

fn tool(name: &str, properties: Value) -> Value {
    let input = json!({"type": "object", "properties": properties});
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": input, "annotations": {"readOnlyHint": true}})
}

fn changed(name: &str, pointer: &[&str], value: Value) -> Value {
    let mut tool = tool(name, json!({"word": {"type": "string"}}));
    *pointer.iter().fold(&mut tool, |it, key| &mut it[key]) = value;
    tool
}

fn over(host: &str, rule: &str) -> u64 {
    let limit = limits::all()
        .iter()
        .find(|it| it.host == host && it.rule == rule && it.holds == Holds::Now);
    limit.unwrap().over.unwrap()
}

/// A tool whose schema has this many bytes.
fn sized(name: &str, bytes: u64) -> Value {
    let with = |text: String| tool(name, json!({"x": {"type": "string", "description": text}}));
    with("a".repeat(bytes as usize - with(String::new())["inputSchema"].to_string().len()))
}

const RESULT_CHARS: u64 = 100_000;

/// All that costs no host every tool. The server's name is `s`.
fn awkward_tools() -> Value {
    let ranged = json!({"type": "integer", "description": "How many.", "minimum": 1, "default": 2});
    let tuple = json!({"type": "array", "items": [{}, {}]});
    let (schema_bytes, name_chars) = (
        over("codex", "host/schema-size"),
        over("gemini", "host/name-length") as usize - "mcp_s_".len(),
    );
    let long =
        |middle: &str| tool(&format!("{}{middle}{}", "a".repeat(30), "z".repeat(30)), json!({}));
    json!([
        tool("plain", json!({"word": {"type": "string", "description": "A word."}})),
        tool("ranged", json!({"count": ranged})),
        tool("pair", json!({"pair": tuple})),
        tool("unread_pair", json!({"x": {"type": "string", "not": tuple}})),
        tool("fraction", json!({"x": {"type": "array", "items": {}, "minItems": 1.0}})),
        tool("write_file", json!({})),
        tool("web_fetch", json!({})),
        tool("read_file", json!({})),
        tool("a.b", json!({})),
        tool("a_b", json!({})),
        tool(&"f".repeat(name_chars), json!({})),
        tool(&"c".repeat(name_chars + 1), json!({})),
        long("1"),
        long("2"),
        sized("at_the_limit", schema_bytes),
        sized("large", schema_bytes + 1),
        changed("open", &["inputSchema", "additionalProperties"], true.into()),
        changed("either", &["inputSchema", "anyOf"], json!([{"required": ["word"]}, {}])),
        changed("for_app", &["_meta"], json!({"ui": {"visibility": ["app"]}})),
    ])
}

/// The rules that a host has been seen to meet.
struct Met(&'static str, Mutex<BTreeSet<String>>);

impl Met {
    /// Runs the audit and the host on the fixture, and holds the tools that each says are lost
    /// against each other. Gives the host's view, and the audit's verdict.
    fn compare(&self, tools: Option<&Value>, options: &[&str], flags: &[&str]) -> (Value, Value) {
        let (host, scratch, fixture) = (self.0, Scratch::new(), fixture());
        let text = String::from_iter((0..RESULT_CHARS / 100).map(|line| format!("{line:099}\n")));
        scratch.write(
            "result.json",
            &json!({"content": [{"type": "text", "text": text}], "resultType": "complete"}),
        );
        tools.iter().for_each(|tools| scratch.write("tools.json", tools));
        let files: &[_] = if tools.is_some() {
            &["--catalogue", "tools.json", "--result", "result.json"]
        } else {
            &[]
        };
        let server = [&["--name", "s", "--format", "json", "--", &fixture], files, flags].concat();
        let audit = scratch.run(
            &[&["run", "--launches", "0", "--only", "host,tokens", "--hosts", host], &server[..]]
                .concat(),
        );
        let ran = scratch.run(&[&["host", host], options, &server].concat());
        let (view, fit) = (ran.json(), audit.target()["hosts"][0].take());
        let gone = view["tools"].as_array().unwrap().iter().filter(|it| it["shown_as"].is_null());
        let gone = BTreeSet::from_iter(
            gone.filter(|it| it["is_for_app_only"] == false).map(|it| it["name"].to_string()),
        );
        let predicted = BTreeSet::from_iter(
            fit["lost_tools"].as_array().into_iter().flatten().map(Value::to_string),
        );
        assert_eq!((&gone, ran.code), (&predicted, i32::from(!gone.is_empty())), "{host}: {fit}");
        assert_eq!(view["version"], fit["measured_on"]);
        let mut met = self.1.lock().unwrap();
        for [rule, _, key] in findings(&audit.target()) {
            met.extend([format!("{rule} {key}"), rule]);
        }
        (view, fit)
    }

    /// Gives the host's view of [`awkward_tools`], and the audit's verdict.
    fn awkward(&self, options: &[&str]) -> (Value, Value) {
        let (view, fit) =
            self.compare(Some(&awkward_tools()), &[&["--call", "plain"], options].concat(), &[]);
        assert_eq!(tool_in(&view, "plain")["lost"], json!([]));
        assert_eq!(view["calls"][0]["lost"], json!(["/content/0"]));
        if options.is_empty() {
            let (kept, most) = (
                RESULT_CHARS - view["calls"][0]["cut_chars"].as_u64().unwrap(),
                over(self.0, "host/result-size"),
            );
            // A host's notice may begin with a line break, which looks like one more kept character.
            assert!((most * 97 / 100..=most + 1).contains(&kept), "{} keeps {kept}", self.0);
        }
        (view, fit)
    }

    fn loses_all_for(&self, odd: Value) {
        let (_, fit) = self.compare(Some(&json!([tool("plain", json!({})), odd])), &[], &[]);
        assert_eq!(fit["verdict"], "rejected");
    }

    /// Holds a limit on the start against a server that is well within it, and one that is past it.
    fn gives_up_after(&self, seconds: u64, flags: &str) {
        check_each(&[(seconds * 2 / 5, 0), (seconds + 2, 1)], |(wait, code)| {
            // The first launch is mcpbench's own.
            let script =
                format!("[ -e launched ] && sleep {wait}; touch launched; exec \"$0\" {flags}");
            let ran = Scratch::new().run(&[
                "host",
                self.0,
                "--timeout",
                "2m",
                "--",
                "sh",
                "-c",
                &script,
                &fixture(),
            ]);
            assert_eq!(ran.code, *code, "{wait} s: {ran:?}");
        });
        self.1.lock().unwrap().insert(format!("host/slow-start over-{seconds}s"));
    }
}

/// Runs the cases, and fails if they leave a limit of the host untried.
fn hold(host: &'static str, cases: &[fn(&Met)]) {
    let met = Met(host, Mutex::default());
    check_each(cases, |case| case(&met));
    let met = met.1.into_inner().unwrap();
    for limit in limits::all().iter().filter(|it| it.host == host) {
        let name =
            limit.case.iter().fold(limit.rule.clone(), |rule, case| format!("{rule} {case}"));
        assert!(met.contains(&name), "no case tries {name} in {host}");
    }
}

fn needs_a_handshake(met: &Met) {
    assert_eq!(met.compare(None, &[], &["--revisions", "2026-07-28"]).1["verdict"], "rejected");
}

fn assert_weight(view: &Value, fit: &Value, mode: &str) {
    let weight = fit["weights"].as_array().unwrap().iter().find(|it| it["mode"] == mode).unwrap();
    assert_eq!((&view["mode"], &view["tokens_at_start"]), (&json!(mode), &weight["tokens"]));
}

#[test]
fn codex_is_as_its_limits_say() {
    hold(
        "codex",
        &[
            |met| met.gives_up_after(15, "--tools 1"),
            |met| {
                // A start of 12 s is in time, so the limit of 10 s is a past one.
                met.gives_up_after(30, "--tools 1 --revisions 2025-11-25");
                met.1.lock().unwrap().insert("host/slow-start over-10s".into());
            },
            |met| {
                let (view, fit) = met.awkward(&[]);
                assert_weight(&view, &fit, "code");
                let lost = |name| tool_in(&view, name)["lost"].take();
                assert_eq!(
                    lost("ranged"),
                    json!([
                        "/inputSchema/properties/count/minimum",
                        "/inputSchema/properties/count/default"
                    ])
                );
                assert_eq!(
                    [lost("at_the_limit"), lost("large")],
                    [json!([]), json!(["/inputSchema/properties/x/description"])]
                );
                assert_eq!(lost("either"), json!(["/inputSchema/properties/word"]));
                assert!(
                    tool_in(&view, "pair")["reason"]
                        .as_str()
                        .unwrap()
                        .starts_with("the host said: ")
                );
                assert!(tool_in(&view, "for_app")["shown_as"].is_null());
            },
            |met| {
                let (view, fit) = met.awkward(&["--model", "gpt-5.5"]);
                assert_weight(&view, &fit, "search");
            },
            |met| {
                let (view, fit) = met.awkward(&["--model", "unknown"]);
                assert_weight(&view, &fit, "definitions");
            },
            |met| {
                let tools = json!([
                    tool("any", json!({"x": true})),
                    changed("bare", &["description"], Value::Null)
                ]);
                let (view, _) = met.compare(Some(&tools), &["--model", "unknown"], &[]);
                assert_eq!(
                    tool_in(&view, "any")["definition"]["parameters"]["properties"]["x"],
                    json!({"type": "string"})
                );
            },
            |met| met.loses_all_for(changed("odd", &["annotations", "readOnlyHint"], "yes".into())),
        ],
    );
}

#[test]
fn gemini_is_as_its_limits_say() {
    hold(
        "gemini",
        &[
            |met| {
                let (view, _) = met.awkward(&[]);
                let names = view["tools"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter_map(|it| it["shown_as"].as_str());
                let cut = Vec::from_iter(names.filter(|it| it.contains("...")).map(|it| &it[..7]));
                assert_eq!(cut, ["mcp_s_c", "mcp_s_a"]);
                assert_eq!(tool_in(&view, "ranged")["lost"], json!([]));
                assert!(tool_in(&view, "for_app")["shown_as"].is_string());
            },
            |met| met.loses_all_for(tool("any", json!({"x": true}))),
            |met| met.loses_all_for(changed("odd", &["description"], Value::Null)),
            |met| assert!(met.compare(None, &[], &[]).1["lost_tools"].is_array()),
            needs_a_handshake,
        ],
    );
}

#[test]
fn opencode_is_as_its_limits_say() {
    hold(
        "opencode",
        &[
            |met| met.gives_up_after(30, "--tools 1"),
            |met| {
                let (view, _) = met.awkward(&[]);
                assert_eq!(
                    tool_in(&view, "open")["lost"],
                    json!(["/inputSchema/additionalProperties"])
                );
                assert!(tool_in(&view, "for_app")["shown_as"].is_string());
            },
            |met| met.loses_all_for(tool("any", json!({"x": true}))),
            |met| met.loses_all_for(changed("odd", &["description"], Value::Null)),
            |met| {
                let output = json!({"type": "object", "properties": {"id": {"type": "string", "pattern": r"[\w-.]"}}});
                met.loses_all_for(changed("odd", &["outputSchema"], output));
            },
            needs_a_handshake,
        ],
    );
}
