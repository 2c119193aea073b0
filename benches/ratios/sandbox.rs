//! What the sandbox adds to a launch, and what a generated call costs.

use std::fs;

use serde_json::{Value, json};

use crate::support::{INCIDENTS, fixture};
use crate::{Table, middle, run};

const LAUNCHES: usize = 100;
const TOOLS: usize = 100;
const ROUNDS: usize = 7;

pub fn part(table: &mut Table) {
    let count = LAUNCHES.to_string();
    let launches = |more: &[&str]| {
        run(&[&["--only", "cold-start", "--launches", &count], more].concat(), &[INCIDENTS]).ms
    };
    // The whole run's time, so that tearing down counts too.
    let added =
        middle((0..ROUNDS).map(|_| (launches(&["--sandbox"]) - launches(&[])) / LAUNCHES as f64));
    table.row("`--sandbox`: added to each launch", "ms", (added, 30.0), "at most 30 ms", |it| {
        it <= 1.0
    });

    for (what, options) in [
        ("A generated call: made, sent, answered and judged", &[][..]),
        ("The same under `--sandbox`, which looks for written files", &["--sandbox"]),
    ] {
        table.row(what, "ms", (per_call(options), 1.0), "at most 1 ms", |it| it <= 1.0);
    }
}

/// Each tool has six arguments, one of them an id that a result gives, and an output schema.
fn per_call(options: &[&str]) -> f64 {
    let text = json!({"type": "string"});
    let input = json!({"type": "object", "required": ["id", "query"], "properties": {
        "id": text, "query": text, "open": {"type": "boolean"},
        "labels": {"type": "array", "items": text},
        "order": {"type": "string", "enum": ["newest", "oldest", "votes"]},
        "limit": {"type": "integer", "minimum": 1, "maximum": 500},
    }});
    let output = json!({"type": "object", "required": ["id"], "properties": {"id": text}});
    let tool = |n| json!({"name": format!("find_{n}"), "inputSchema": input, "outputSchema": output, "annotations": {"readOnlyHint": true}});
    let result = json!({"resultType": "complete", "content": [{"type": "text", "text": r#"{"id":"T-1"}"#}], "structuredContent": {"id": "T-1"}});
    let folder = tempfile::tempdir().unwrap();
    let [tools, result] = [("tools", (0..TOOLS).map(tool).collect::<Value>()), ("result", result)]
        .map(|(name, value)| {
            let path = folder.path().join(name);
            fs::write(&path, value.to_string()).unwrap();
            path.to_str().unwrap().to_owned()
        });
    let server = [&*fixture(), "--catalogue", &tools, "--result", &result];
    let with = |examples| {
        let fixed = ["--launches", "0", "--fail-on", "never", "--examples", examples];
        run(&[&fixed[..], &["--max-calls", "100"], options].concat(), &server)
    };
    middle((0..ROUNDS).map(|_| {
        let (generating, plain) = (with("25"), with("0"));
        let tools = generating.json()["targets"][0]["generated"]["tools"].take();
        let calls: f64 =
            tools.as_array().unwrap().iter().filter_map(|it| it["calls"].as_f64()).sum();
        assert_eq!(calls, 25.0 * TOOLS as f64);
        (generating.ms - plain.ms) / calls
    }))
}
