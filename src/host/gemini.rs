//! Gemini CLI, over the Gemini API.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Driver, Job, NextQuestion, Reply, Route, Seen, Setup, ShownResult, quoting_host, text_between,
    words,
};
use crate::protocol::{exact, json};
use crate::rules::host::names;

/// Without a model's name, Gemini CLI would first ask another model to choose one.
const MODEL: &str = "gemini-2.5-pro";

pub(super) struct Gemini;

impl Driver for Gemini {
    fn setup(&self, job: &Job, home: &Path, model_url: &str, route: &Route) -> Setup {
        let mut server = match route {
            Route::Stdio { command, variable: (name, value) } => {
                json!({"command": command[0], "args": command[1..], "env": {*name: value}})
            }
            Route::Http { url, header: (name, value), is_sse } => {
                json!({"url": url, "type": if *is_sse { "sse" } else { "http" }, "headers": {*name: value}})
            }
        };
        // Without a user to ask, it leaves out the tools of a server that it does not trust.
        server["trust"] = true.into();
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
            "general": {"enableAutoUpdate": false},
            "model": {"disableLoopDetection": true},
            "tools": {"useRipgrep": false},
            "mcpServers": {&job.server: server},
        });
        let model = format!("--model={}", job.model.as_deref().unwrap_or(MODEL));
        let absent = || home.join("absent.json").to_string_lossy().into_owned();
        Setup {
            // It looks for `.env` in each folder above its own, until it finds one.
            files: vec![(".gemini/settings.json", settings.to_string()), (".env", String::new())],
            arguments: [vec![model], words("--debug -p go")].concat(),
            variables: vec![
                ("GEMINI_API_KEY", "none".into()),
                ("GOOGLE_GEMINI_BASE_URL", model_url.into()),
                ("GEMINI_CLI_NO_RELAUNCH", "true".into()),
                ("GEMINI_FORCE_FILE_STORAGE", "true".into()),
                ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", absent()),
                ("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", absent()),
            ],
        }
    }

    fn names(&self, server: &str, tools: &[&str]) -> Vec<String> {
        tools.iter().map(|tool| names::in_gemini(server, tool)).collect()
    }

    fn read_tools(&self, _: &Job, request: &Value, seen: &mut Seen) -> NextQuestion {
        let lists = json::items(&request["tools"]).iter();
        let tools = lists.flat_map(|it| json::items(&it["functionDeclarations"]));
        seen.instructions = text_between(
            request,
            "---[start of server instructions]---",
            "---[end of server instructions]---",
        );
        seen.add_all(tools)
    }

    fn call(&self, _: &Job, _: &Seen, id: &str, name: &str, arguments: &Value) -> Reply {
        reply(json!({"functionCall": {"id": id, "name": name, "args": exact::rounded(arguments)}}))
    }

    fn read_result(&self, request: &Value, id: &str) -> Option<ShownResult> {
        let parts = json::items(&json::items(&request["contents"]).last()?["parts"]);
        let is_its = |part: &&Value| {
            part["functionResponse"]["id"].as_str().is_some_and(|it| it.ends_with(id))
        };
        let response = &parts.iter().find(is_its)?["functionResponse"];
        let mut result = ShownResult::default();
        json::entries(&response["response"])
            .for_each(|(_, it)| result.add_text(&exact::to_text(it)));
        for part in parts.iter().chain(json::items(&response["parts"])) {
            if let Some(kind) = part["inlineData"]["mimeType"].as_str() {
                result.add_medium(kind);
            }
        }
        Some(result)
    }

    fn goodbye(&self) -> Reply {
        reply(json!({"text": "done"}))
    }

    fn reason(&self, job: &Job, output: &str, name: &str) -> Option<String> {
        let is_denied = |own: &&str| names::in_gemini(&job.server, own) == name;
        if names::DENIED_IN_GEMINI.iter().any(is_denied) && !output.contains("[MCP error]") {
            return Some(
                "under `-p`, the host turns off its own tool of that name, and this one with it"
                    .into(),
            );
        }
        // A validator's message goes on over indented lines.
        let said = crate::pattern!(r"\[MCP error\] (.*(?:\n  .*)*)").captures(output)?;
        Some(quoting_host(&Vec::from_iter(said[1].split_whitespace()).join(" ")))
    }
}

fn reply(part: Value) -> Reply {
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    vec![
        json!({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 1}}),
    ]
}
