//! Gets the first prompts.

use serde_json::{Map, Value, json};

use super::{Run, Scenario, Session, arguments, consent};
use crate::protocol::{ListKind, json};
use crate::record::probes::GET_PROMPT;
use crate::record::{Omission, Probe, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Prompts,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    consent::ask_for_first(session, ListKind::Prompts, "prompts/get", |it| request(GET_PROMPT, it))
        .await;
}

pub(crate) fn request(probe: Probe, prompt: &Value) -> Result<Request, Omission> {
    let name = prompt["name"].as_str().ok_or(Omission::NoName)?;
    let filled = required_arguments(prompt).map(|argument| {
        let name = argument["name"].as_str().unwrap_or_default();
        Ok((name.to_owned(), arguments::text(name, argument)?.into()))
    });
    Ok(Request::new(
        probe,
        "prompts/get",
        json!({"name": name, "arguments": filled.collect::<Result<Map<_, _>, Omission>>()?}),
    ))
}

pub(crate) fn required_arguments(prompt: &Value) -> impl Iterator<Item = &Value> {
    json::items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true)
}
