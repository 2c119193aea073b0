//! Gets the first prompts.

use serde_json::{Map, Value};

use super::{arguments, selection};
use crate::caller::{Action, Call, Session};
use crate::protocol::json;
use crate::record::Omission;
use crate::record::probes::GET_PROMPT;

pub(super) async fn run(session: &mut Session<'_>) {
    selection::ask_for_first(session, Action::Prompt, GET_PROMPT, call).await;
}

pub(crate) fn call(prompt: &Value) -> Result<Call, Omission> {
    let name = prompt["name"].as_str().ok_or(Omission::NoName)?;
    let filled = required_arguments(prompt).map(|argument| {
        let name = argument["name"].as_str().unwrap_or_default();
        Ok((name.to_owned(), arguments::text(name, argument)?.into()))
    });
    Ok(Call::prompt(name, filled.collect::<Result<Map<_, _>, Omission>>()?.into()))
}

pub(crate) fn required_arguments(prompt: &Value) -> impl Iterator<Item = &Value> {
    json::items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true)
}
