//! OpenCode, over OpenAI's Chat Completions API.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Driver, Job, NextQuestion, Reply, Route, Seen, Setup, ShownResult, quoting_host, text_between,
    words,
};
use crate::protocol::{exact, json};
use crate::rules::host::names;

const SETTINGS: &str = "opencode.json";
const SWITCHES: [&str; 6] = [
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
];

pub(super) struct OpenCode;

impl Driver for OpenCode {
    fn setup(&self, job: &Job, home: &Path, model_url: &str, route: &Route) -> Setup {
        let server = match route {
            Route::Stdio { command, variable: (name, value) } => {
                json!({"type": "local", "command": command, "environment": {*name: value}})
            }
            Route::Http { url, header: (name, value), .. } => {
                json!({"type": "remote", "url": url, "oauth": false, "headers": {*name: value}})
            }
        };
        let model = job.model.as_deref().unwrap_or("scripted");
        let abilities = json!({"tool_call": true, "modalities": {"input": ["text", "image"], "output": ["text"]}});
        let settings = json!({
            "autoupdate": false,
            "snapshot": false,
            "share": "disabled",
            // It would ask the user about a call that is made three times.
            "permission": {"doom_loop": "allow"},
            "enabled_providers": ["scripted"],
            "provider": {"scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{model_url}/v1"), "apiKey": "none"},
                "models": {model: abilities},
            }},
            "mcp": {&job.server: server},
        });
        let mut variables = Vec::from(SWITCHES.map(|name| (name, "1".into())));
        variables.push(("OPENCODE_CONFIG", home.join(SETTINGS).to_string_lossy().into()));
        variables.push(("npm_config_offline", "true".into()));
        let run = words("run --pure --print-logs --log-level WARN --title t");
        Setup {
            files: vec![(SETTINGS, settings.to_string())],
            arguments: [run, vec![format!("--model=scripted/{model}"), "go".into()]].concat(),
            variables,
        }
    }

    fn names(&self, server: &str, tools: &[&str]) -> Vec<String> {
        tools.iter().map(|tool| names::in_opencode(server, tool)).collect()
    }

    fn read_tools(&self, job: &Job, request: &Value, seen: &mut Seen) -> NextQuestion {
        let tools = json::items(&request["tools"]).iter().map(|it| &it["function"]);
        seen.instructions =
            text_between(request, &format!("<server name=\"{}\">", job.server), "</server>");
        seen.add_all(tools)
    }

    fn call(&self, _: &Job, _: &Seen, id: &str, name: &str, arguments: &Value) -> Reply {
        let function = json!({"name": name, "arguments": exact::to_string(arguments)});
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        reply(json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
    }

    /// Media follow the result, in a message of the user's.
    fn read_result(&self, request: &Value, id: &str) -> Option<ShownResult> {
        let messages = json::items(&request["messages"]);
        let place = messages.iter().rposition(|it| it["tool_call_id"] == id)?;
        let mut result = ShownResult::default();
        messages[place..].iter().for_each(|message| result.add_content(&message["content"]));
        Some(result)
    }

    fn goodbye(&self) -> Reply {
        reply(json!({"role": "assistant", "content": "done"}), "stop")
    }

    fn reason(&self, _: &Job, output: &str, _: &str) -> Option<String> {
        let said = crate::pattern!(r#"message="(server unavailable|failed to get tools)"(.*)"#);
        said.captures(output).map(|it| quoting_host(&format!("{}{}", &it[1], &it[2])))
    }
}

fn reply(delta: Value, finish_reason: &str) -> Reply {
    vec![json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})]
}
