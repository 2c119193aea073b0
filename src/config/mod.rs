//! Flags, `mcpbench.toml` and hosts' files, turned into targets.

mod backend;
pub(crate) mod check;
pub(crate) mod file;
pub(crate) mod hosts;
pub(crate) mod release;
mod settings;
mod variables;

pub(crate) use settings::{MeasureSettings, complete};
pub(crate) use variables::{VariableError, expand_noting, expand_variables};

use serde_json::Value;

use crate::caller::Call;
use crate::caller::expect::Captured;
use crate::protocol::json;
use crate::runner::Target;
use crate::secrets;
use crate::transport::Placeholders;
use crate::transport::http::is_loopback;

/// Makes the secrets that the server will be given known to redaction and to `leak/secret`.
pub(crate) fn register_secrets(target: &Target) {
    target.endpoint.url.iter().for_each(|url| secrets::add_url(url));
    target.endpoint.headers.iter().for_each(|(name, value)| secrets::add_header(name, value));
    if let Some(command) = &target.endpoint.command {
        secrets::add_arguments(&command.words);
        for (name, value) in command.environment(&Placeholders::default()) {
            secrets::add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
    }
    for (name, value) in target.tests.iter().flat_map(|test| &test.env) {
        secrets::add_variable(name, value);
    }
    for step in target.tests.iter().flat_map(|test| &test.steps).chain(&target.calls.script) {
        register_arguments(&step.call);
        let forms = step.answers.elicitation.iter();
        forms.flat_map(|it| json::entries(&it["content"])).for_each(register_field);
    }
}

pub(crate) fn register_arguments(call: &Call) {
    json::entries(&call.arguments).for_each(register_field);
}

fn is_beyond_loopback(url: Option<&str>) -> bool {
    let url = url.and_then(|url| url.replace("{port}", "1").parse().ok());
    url.is_some_and(|url| !is_loopback(&url))
}

/// The number of the line that holds the byte at `offset`, counted from 1.
fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn register_field((name, value): (&String, &Value)) {
    let text = value.as_str().filter(|text| Captured::whole_reference(text).is_none());
    secrets::add_argument(name, text.unwrap_or_default());
}
