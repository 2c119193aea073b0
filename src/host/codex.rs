//! Codex, over OpenAI's Responses API. The model's name decides how it gets the tools:
//!
//! - `definitions`: all of them, in the first request;
//! - `search`: those that its call of `tool_search` finds;
//! - `code`: as TypeScript declarations, which it reads and calls in JavaScript given to `exec`.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Driver, Job, NO_TOOLS, NextQuestion, Reply, Route, Seen, Setup, ShownResult, quoting_host,
    text_between, words,
};
use crate::protocol::{exact, json};
use crate::rules::host::names;

/// Codex cuts the output of a script at 40,000 bytes.
const PAGE_CHARS: usize = 30_000;
const SEARCH_ID: &str = "search";

pub(super) struct Codex;

impl Driver for Codex {
    fn setup(&self, job: &Job, home: &Path, model_url: &str, route: &Route) -> Setup {
        let mut server = match route {
            Route::Stdio { command, variable: (name, value) } => {
                json!({"command": command[0], "args": command[1..], "env": {*name: value}})
            }
            Route::Http { url, header: (name, value), .. } => {
                json!({"url": url, "http_headers": {*name: value}})
            }
        };
        // Otherwise Codex does not wait for the server, and refuses a tool that is not read-only.
        server["required"] = true.into();
        server["default_tools_approval_mode"] = "approve".into();
        let mut settings = json!({
            "model_provider": "scripted",
            "approval_policy": "never",
            "check_for_update_on_startup": false,
            "cli_auth_credentials_store": "file",
            "mcp_oauth_credentials_store": "file",
            "project_root_markers": [],
            "web_search": "disabled",
            "analytics": {"enabled": false},
            "features": {"plugins": false, "apps": false},
            "model_providers": {"scripted": {
                "name": "scripted",
                "base_url": format!("{model_url}/v1"),
                "env_key": "SCRIPTED_KEY",
                "wire_api": "responses",
                "request_max_retries": 0,
                "stream_max_retries": 0,
            }},
            "mcp_servers": {&job.server: server},
        });
        job.model.iter().for_each(|model| settings["model"] = json!(model));
        Setup {
            files: vec![(".codex/config.toml", toml::to_string(&settings).unwrap_or_default())],
            arguments: words("exec --skip-git-repo-check go"),
            variables: vec![
                ("CODEX_HOME", home.join(".codex").to_string_lossy().into()),
                ("SCRIPTED_KEY", "none".into()),
                ("RUST_LOG", "warn".into()),
            ],
        }
    }

    fn names(&self, server: &str, tools: &[&str]) -> Vec<String> {
        let namespace = names::codex_namespace(server);
        names::in_codex(server, tools).iter().map(|name| full_name(&namespace, name)).collect()
    }

    fn read_tools(&self, job: &Job, request: &Value, seen: &mut Seen) -> NextQuestion {
        match seen.mode {
            None => begin(job, request, seen),
            Some("code") => read_page(request, seen),
            Some(_) => {
                let found =
                    item(request, SEARCH_ID).ok_or("it gave the model no result for a search")?;
                add_functions(json::items(&found["tools"]), seen);
                Ok(None)
            }
        }
    }

    fn call(&self, job: &Job, seen: &Seen, id: &str, name: &str, arguments: &Value) -> Reply {
        let arguments = exact::to_string(arguments);
        if seen.mode == Some("code") {
            let (name, arguments) = (json::quote(name), json::quote(&arguments));
            return script(id, &format!("text(await tools[{name}](JSON.parse({arguments})))"));
        }
        let (namespace, name) = (names::codex_namespace(&job.server), &seen.tools[name]["name"]);
        reply(
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments}),
        )
    }

    fn read_result(&self, request: &Value, id: &str) -> Option<ShownResult> {
        let mut result = ShownResult::default();
        result.add_content(item(request, id)?.get("output")?);
        Some(result)
    }

    fn goodbye(&self) -> Reply {
        reply(
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}),
        )
    }

    fn reason(&self, job: &Job, output: &str, name: &str) -> Option<String> {
        let namespace = names::codex_namespace(&job.server);
        let own_name =
            name.strip_prefix(&namespace).map(|it| it.strip_prefix("__").unwrap_or(it))?;
        let skipped = format!("Skipping MCP tool `{namespace}{own_name}`: ");
        let after = |mark: &str| output.split_once(mark)?.1.lines().next().map(quoting_host);
        after(&skipped).or_else(|| after(REFUSAL))
    }

    fn has_refused_server(&self, output: &str) -> bool {
        output.contains(REFUSAL)
    }
}

const REFUSAL: &str = "required MCP servers failed to initialize: ";

fn full_name(namespace: &str, name: &str) -> String {
    let is_joined = namespace.ends_with('_') || name.starts_with('_');
    [namespace, name].join(if is_joined { "" } else { "__" })
}

/// Reads the first request, which shows the mode.
fn begin(job: &Job, request: &Value, seen: &mut Seen) -> NextQuestion {
    let additional =
        json::items(&request["input"]).iter().filter(|it| it["type"] == "additional_tools");
    let lists = [request].into_iter().chain(additional);
    let tools = Vec::from_iter(lists.flat_map(|it| json::items(&it["tools"])).cloned());
    let with_members = || tools.iter().flat_map(|it| json::items(&it["tools"]).iter().chain([it]));
    let namespace = names::codex_namespace(&job.server);
    let (mode, question) = if tools.is_empty() {
        return Err(NO_TOOLS.into());
    } else if with_members().any(|it| it["type"] == "custom" && it["name"] == "exec") {
        ("code", Some(ask_for_page(0)))
    } else if with_members().any(|it| it["type"] == "tool_search") {
        // The index has the server's name with each tool, but leaves out common words.
        let query = format!("{} {}", job.server, job.tools.join(" "));
        let arguments = json!({"query": query, "limit": crate::limits::ITEMS});
        let search = json!({"type": "tool_search_call", "call_id": SEARCH_ID, "execution": "client", "arguments": arguments});
        ("search", Some(reply(search)))
    } else {
        ("definitions", None)
    };
    add_functions(&tools, seen);
    let summary = text_between(request, &format!("\n- {namespace}:"), "\n");
    let whole =
        tools.iter().find(|it| it["name"] == namespace).and_then(|it| it["description"].as_str());
    seen.instructions =
        whole.map(Into::into).or(summary.map(|it| format!("- {namespace}: {it}").trim().into()));
    (seen.mode, seen.are_deferred) = (Some(mode), question.is_some());
    Ok(question)
}

fn add_functions(tools: &[Value], seen: &mut Seen) {
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        for member in json::items(&tool["tools"]) {
            seen.tools.insert(
                full_name(name, member["name"].as_str().unwrap_or_default()),
                member.clone(),
            );
        }
        if tool["type"] == "function" {
            seen.tools.insert(name.into(), tool.clone());
        }
    }
}

/// Prints the length of the list of declarations as JSON in ASCII, and a piece of it.
fn ask_for_page(start: usize) -> Reply {
    let code = format!(
        r#"const all = JSON.stringify(ALL_TOOLS).replace(/[^ -~]/g, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
text("length " + all.length + ":" + all.slice({start}, {start} + {PAGE_CHARS}) + ".")"#
    );
    script(&format!("page_{start}"), &code)
}

fn read_page(request: &Value, seen: &mut Seen) -> NextQuestion {
    let output =
        Codex.read_result(request, &format!("page_{}", seen.pages.len())).unwrap_or_default();
    let unread =
        || format!("its list of tools could not be read: {}", crate::secrets::brief(&output.text));
    let page =
        crate::pattern!(r"(?m)^length (\d+):(.+)\.$").captures(&output.text).ok_or_else(unread)?;
    seen.pages += &page[2];
    if seen.pages.len() < page[1].parse().unwrap_or_default() {
        return Ok(Some(ask_for_page(seen.pages.len())));
    }
    let all = json::reparse(&seen.pages);
    for tool in all.as_array().ok_or_else(unread)? {
        seen.tools.insert(tool["name"].as_str().unwrap_or_default().into(), tool.clone());
    }
    Ok(None)
}

/// The host's answer to the model's call with this id.
fn item<'a>(request: &'a Value, id: &str) -> Option<&'a Value> {
    let is_output = |it: &Value| it["type"].as_str().is_some_and(|it| it.ends_with("_output"));
    json::items(&request["input"]).iter().rfind(|it| it["call_id"] == id && is_output(it))
}

/// Without the first line, Codex would come back to the model while a slow call is still open.
fn script(id: &str, code: &str) -> Reply {
    let input = format!("// @exec: {{\"yield_time_ms\": 3600000}}\n{code}");
    reply(json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": input}))
}

/// It claims to have used one token, so that Codex never shortens the conversation.
fn reply(item: Value) -> Reply {
    let usage = json!({"input_tokens": 1, "output_tokens": 0, "total_tokens": 1});
    vec![
        json!({"type": "response.created", "response": {"id": "scripted"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "scripted", "usage": usage}}),
    ]
}
