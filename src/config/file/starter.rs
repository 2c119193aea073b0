//! The `mcpbench.toml` that `init` writes.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::caller::Action;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, json};
use crate::render::test_text::{StepText, TestText, bare_or_quoted, in_toml};
use crate::runner::sample::Sample;
use crate::runner::template::Templates;
use crate::runner::{ConnectSettings, Target};
use crate::secrets;
use crate::setting::TimeSpan;
use crate::transport::Endpoint;

const HEAD: &str = "\
# `mcpbench test` runs the tests in this file. `mcpbench run` runs them and audits the server.
# `mcpbench list` and `mcpbench call TOOL` use its target too.
format = 1
";

pub(crate) struct Starter {
    pub text: String,
    /// The variables that the file refers to, and that the user has yet to set.
    pub unset: Vec<String>,
}

/// `Err` means that a path is not UTF-8, which TOML cannot hold.
pub(crate) fn write(
    target: &Target,
    name: &str,
    calls: Option<CallPolicy>,
    sample: &Sample,
) -> serde_json::Result<Starter> {
    let mut file = Starter { text: HEAD.into(), unset: Vec::new() };
    let mut templates = Templates::new(&target.references);
    file.text += "\n[[target]]\n";
    file.key("name", secrets::redact(name).into());
    file.add_endpoint(&target.endpoint, &mut templates);
    // A host's file gives these to the endpoint directly, and not as settings.
    let command = target.endpoint.command.as_ref();
    let timeout = Some(target.endpoint.timeout).filter(|it| *it != Endpoint::default().timeout);
    let connect = ConnectSettings {
        cwd: command.and_then(|it| it.cwd.clone()),
        clean_env: command.is_some_and(|it| it.clean_env).then_some(true),
        timeout: timeout.map(TimeSpan),
        // The file replays what this run has recorded, or else every run would reach the backend.
        backend: target.connect.backend.clone().or(target.connect.record_backend.clone()),
        record_backend: None,
        ..target.connect.clone()
    };
    let mut connect = serde_json::to_value(connect)?;
    json::change_strings(&mut connect, &mut |path| templates.of_text("", path, "MCP_PATH"));
    file.add_settings("", &connect);
    file.add_settings("", &json!({"calls": calls}));
    // `${VAR}` is not read in these keys, so a secret is left for the user to see to.
    let auth = secrets::redact_json(&serde_json::to_string(&target.auth)?);
    file.add_settings("auth.", &json::reparse(&auth));
    if !sample.tests.iter().any(TestText::is_whole) {
        file.text += &test_of_a_list(sample).text();
    }
    file.text.extend(sample.tests.iter().map(TestText::text));
    Ok(Starter { unset: templates.into_unset(), ..file })
}

impl Starter {
    fn key(&mut self, key: &str, value: Value) {
        self.text += &format!("{key} = {}\n", in_toml(&value));
    }

    fn add_settings(&mut self, prefix: &str, settings: &Value) {
        for (key, value) in json::entries(settings) {
            if !(value.is_null() || *value == json!([]) || *value == json!({})) {
                self.key(&format!("{prefix}{key}"), value.clone());
            }
        }
    }

    fn add_endpoint(&mut self, endpoint: &Endpoint, templates: &mut Templates) {
        if let Some(url) = &endpoint.url {
            self.key("url", templates.of_text("", url, "MCP_URL_SECRET").into());
        }
        if let Some(command) = &endpoint.command {
            let mut words = Vec::new();
            for (place, word) in command.words.iter().enumerate() {
                let before = &command.words[place.saturating_sub(1)];
                let flag = word.split_once('=').map_or(&**before, |(flag, _)| flag);
                // The word before may itself be a secret, which must not become part of a name.
                let is_flag = secrets::is_secret_name(flag) && secrets::find(flag).is_empty();
                let name = if is_flag { flag } else { "secret" };
                words.push(templates.of_text("", word, &format!("MCP_{name}")));
            }
            self.key("command", words.into());
            for (name, value) in last_of_each(&command.env) {
                let value = templates.of_variable(name, value);
                self.key(&format!("env.{}", bare_or_quoted(name)), value.into());
            }
            if !endpoint.mentions("{scratch}") {
                self.text +=
                    "# env.DATA_DIR = \"{scratch}\"  # a new, empty folder for each launch\n";
            }
        }
        for (name, value) in last_of_each(&endpoint.headers) {
            let value = templates.of_text(name, value, &format!("MCP_{name}"));
            self.key(&format!("headers.{}", bare_or_quoted(name)), value.into());
        }
    }
}

fn test_of_a_list(sample: &Sample) -> TestText {
    let is_plain = |name: &str| {
        name.len() <= 500
            && secrets::find(name).is_empty()
            && crate::text::printable(name) == name
            && !name.contains("${")
    };
    let Some((kind, name)) = sample.listed.as_ref().filter(|(_, name)| is_plain(name)) else {
        let mut step = StepText::new(Action::List(ListKind::Tools), "", json!({}));
        step.expect.insert("error", (!sample.lists_tools).into());
        return TestText { name: "the server answers".into(), steps: vec![step] };
    };
    let (field, quoted) = (kind.identity_key(), name.replace('\\', r"\\").replace('\'', r"\'"));
    let query = format!("$.{}[?@.{field} == '{quoted}'].{field}", kind.key());
    let mut steps = vec![StepText::new(Action::List(*kind), "", json!({}))];
    steps[0].expect.insert("json", json!({query: name}));
    if *kind == ListKind::Tools && sample.tests.is_empty() {
        let mut step = StepText::to_fill_in(&json!({"name": name}));
        step.remark =
            Some("No tool was seen to give a sound result. A test may call any tool:".into());
        step.is_commented_out = true;
        steps.push(step);
    }
    TestText { name: format!("{name} is listed"), steps }
}

/// TOML refuses a key that is given twice. The later value is the one that the server gets.
fn last_of_each(pairs: &[(String, String)]) -> IndexMap<&String, &String> {
    pairs.iter().map(|(name, value)| (name, value)).collect()
}
