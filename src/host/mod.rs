//! Runs an installed host against a scripted model, and reads what the host gives that model.
//!
//! ```text
//! scripted model ←── the host, in a scratch home ──→ proxy ──→ the server
//! ```

mod codex;
mod compare;
mod gemini;
mod launch;
mod model;
mod opencode;
pub(crate) mod view;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

pub(crate) use self::launch::{Failed, Ran, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Kind {
    Codex,
    Gemini,
    Opencode,
}

/// The work that a host is given.
#[derive(Clone)]
pub(crate) struct Job {
    pub kind: Kind,
    /// The model's name, if the user has chosen one.
    pub model: Option<String>,
    /// The server's name in the host's settings.
    pub server: String,
    /// The names of the tools that the server lists.
    pub tools: Vec<String>,
    /// The only tools that the model calls, with their arguments.
    pub calls: Vec<(String, Value)>,
}

/// How the host reaches the proxy. Each way has one variable or header that holds a key.
pub(crate) enum Route {
    Stdio { command: Vec<String>, variable: (&'static str, String) },
    Http { url: String, header: (&'static str, String), is_sse: bool },
}

/// What a host is started with.
struct Setup {
    /// The paths are below the scratch home.
    files: Vec<(&'static str, String)>,
    arguments: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

/// What the model has been given.
#[derive(Default)]
struct Seen {
    mode: Option<&'static str>,
    /// The definitions by their full names, with some of the host's own.
    tools: IndexMap<String, Value>,
    /// Whether the model had to look for them.
    are_deferred: bool,
    instructions: Option<String>,
    /// Each result is under the place of its call in the job.
    results: HashMap<usize, ShownResult>,
    /// The pieces so far of a list that takes several turns to read.
    pages: String,
}

#[derive(Default)]
struct ShownResult {
    text: String,
    /// How many images and other media came beside it.
    media: usize,
}

/// The events of one reply of the model.
type Reply = Vec<Value>;

/// The reply with which the model must ask for its tools, or `None` once it has them all.
type NextQuestion = Result<Option<Reply>, String>;

const NO_TOOLS: &str = "its request to the model has no tools that mcpbench can read";

/// How one host is set up, and how it talks to its model. An `Err` says what was not as expected.
trait Driver: Sync {
    fn setup(&self, job: &Job, home: &Path, model_url: &str, route: &Route) -> Setup;

    /// The full name under which the model would get each of the server's tools.
    fn names(&self, server: &str, tools: &[&str]) -> Vec<String>;

    /// Reads the tools in a request.
    fn read_tools(&self, job: &Job, request: &Value, seen: &mut Seen) -> NextQuestion;

    fn call(&self, job: &Job, seen: &Seen, id: &str, name: &str, arguments: &Value) -> Reply;

    fn read_result(&self, request: &Value, id: &str) -> Option<ShownResult>;

    fn goodbye(&self) -> Reply;

    /// Why the host has lost a tool, if its output or its habits tell. The tool goes by the name that it would have had.
    fn reason(&self, job: &Job, output: &str, name: &str) -> Option<String>;

    /// Whether the host has given up before its first request, because of the server.
    fn has_refused_server(&self, _output: &str) -> bool {
        false
    }
}

impl Kind {
    /// The name of its program, which is also its name on the command line.
    pub(crate) fn id(self) -> &'static str {
        ["codex", "gemini", "opencode"][self as usize]
    }

    pub(crate) fn package(self) -> &'static str {
        ["@openai/codex", "@google/gemini-cli", "opencode-ai"][self as usize]
    }

    fn driver(self) -> &'static dyn Driver {
        match self {
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::OpenCode,
        }
    }
}

/// A name that every host takes for a server, as long as `name`.
pub(crate) fn server_name(name: &str) -> String {
    let name = crate::pattern!("[^A-Za-z0-9_-]").replace_all(name.trim(), "-");
    if name.contains(char::is_alphanumeric) { name.into() } else { "server".into() }
}

/// The text between `start` and the next `end`, in any string of `request`.
fn text_between(request: &Value, start: &str, end: &str) -> Option<String> {
    let mut found = None;
    crate::protocol::json::each_string(request, &mut |text| {
        if let Some((inner, _)) = text.split_once(start).and_then(|(_, rest)| rest.split_once(end))
        {
            found.get_or_insert_with(|| inner.trim().to_owned());
        }
    });
    found
}

fn quoting_host(said: &str) -> String {
    format!("the host said: {}", crate::secrets::excerpt(said, 0, 400))
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(Into::into).collect()
}

impl Seen {
    /// Takes the definitions of a host that gives them all in its first request.
    fn add_all<'a>(&mut self, tools: impl Iterator<Item = &'a Value>) -> NextQuestion {
        self.tools.extend(tools.filter_map(|it| Some((it["name"].as_str()?.into(), it.clone()))));
        if self.tools.is_empty() { Err(NO_TOOLS.into()) } else { Ok(None) }
    }
}

impl ShownResult {
    fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text += text;
    }

    /// Adds a string, or a list of parts as OpenAI's APIs write them.
    fn add_content(&mut self, content: &Value) {
        content.as_str().into_iter().for_each(|text| self.add_text(text));
        for part in crate::protocol::json::items(content) {
            match part["text"].as_str() {
                Some(text) => self.add_text(text),
                None => self.add_medium(part["type"].as_str().unwrap_or("media")),
            }
        }
    }

    fn add_medium(&mut self, kind: &str) {
        self.media += 1;
        self.add_text(&format!("[{kind}]"));
    }
}
