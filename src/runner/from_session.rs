//! `init --from`: turns the calls of a saved session into a test. It calls nothing.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::from_trace;
use super::sample::Sample;
use crate::caller::{Action, veto};
use crate::guess::parameter;
use crate::protocol::{ListKind, exact, json};
use crate::record::{Exchange, Place, Transcript};
use crate::render::test_text::{StepText, TestText};
use crate::scenario::generate::found::{self, Found};
use crate::secrets::REDACTED;
use crate::transport::trace::SavedTrace;

const MOST_STEPS: usize = 100;
/// How many items of each list in a result may have given a later call its value.
const ITEMS_SEARCHED: usize = 200;

/// Gives the sample and how many calls were past [`MOST_STEPS`], or `None` if no call was answered.
pub(crate) fn sample(trace: &SavedTrace) -> Option<(Sample, usize)> {
    let conversations = from_trace::conversations(trace);
    let listings =
        conversations.iter().flat_map(|it| &it.listings).filter(|it| it.kind == ListKind::Tools);
    let tools: HashMap<_, _> =
        listings.flat_map(|it| it.items()).map(|it| (ListKind::Tools.identity(it), it)).collect();
    let calls = Vec::from_iter(conversations.iter().flat_map(answered_calls));
    calls.first()?;

    let mut test = TestText { name: "a recorded session".into(), steps: Vec::new() };
    let mut values = Values::default();
    for (action, call) in calls.iter().take(MOST_STEPS) {
        let (place, tool) =
            (test.steps.len(), tools.get(call.subject()).copied().unwrap_or_default());
        test.steps.push(step(*action, call, tool));
        let arguments = test.steps[place].arguments.clone();
        for (pointer, name, value) in scalars(&arguments, String::new(), "") {
            match values.giver(name, value, &tool["inputSchema"]["properties"][name]) {
                Some((giver, at)) => test.link(giver, at, place, &pointer),
                None => _ = values.chosen.insert(value.to_string()),
            }
        }
        call.success().into_iter().for_each(|result| values.learn(place, result));
    }
    let greeting = conversations.iter().find(|it| it.established).map(|it| it.greeting().clone());
    let listed = calls.iter().map(|(_, call)| call.subject()).find(|name| tools.contains_key(name));
    let sample = Sample {
        greeting: greeting.unwrap_or_default(),
        lists_tools: !tools.is_empty(),
        listed: listed.map(|name| (ListKind::Tools, name.into())),
        tests: vec![test],
        rules: Vec::new(),
    };
    Some((sample, calls.len().saturating_sub(MOST_STEPS)))
}

/// The last round of each call, read and prompt that was meant to work, and got a result.
fn answered_calls(conversation: &Transcript) -> impl Iterator<Item = (Action, &Exchange)> {
    let is_meant =
        |it: &&Exchange| it.is_ordinary_call() || (it.is_call() && it.success().is_some());
    let calls = conversation.exchanges.iter().filter(is_meant);
    let calls = calls.filter(|it| it.result().is_some() && !it.needs_input() && !it.late);
    calls.filter_map(|call| Some((Action::of(call.method())?, call)))
}

fn step(action: Action, call: &Exchange, tool: &Value) -> StepText {
    let sent = json::reparse(&exact::marked(&call.sent.text));
    let arguments = sent["params"].get("arguments").cloned().unwrap_or(json!({}));
    let was_asked = call.others.iter().any(|it| it.is_request() && it.method() != Some("ping"))
        || !call.request.params["inputResponses"].is_null();
    let obstacle = if action == Action::Call && veto(tool).is_some() {
        Some("This tool may write. Uncomment the step where that is safe.")
    } else if format!("{} {arguments}", call.subject()).contains(REDACTED) {
        Some("It held a secret. Write ${VARIABLE} in its place.")
    } else if was_asked {
        Some("The server asked the host for input. Give the step an answer.")
    } else {
        None
    };
    let mut step = StepText::new(action, call.subject(), arguments);
    step.expect.insert("error", call.is_tool_error().into());
    (step.remark, step.is_commented_out) = (obstacle.map(Into::into), obstacle.is_some());
    step
}

/// Each string and number in `value`, with its pointer and the key that it is under.
fn scalars<'a>(
    value: &'a Value,
    pointer: String,
    name: &'a str,
) -> Vec<(String, &'a str, &'a Value)> {
    if value.is_string() || value.is_number() {
        return vec![(pointer, name, value)];
    }
    let members = json::entries(value).map(|(key, it)| (json::pointer_step(key), key.as_str(), it));
    let items =
        json::items(value).iter().enumerate().map(|(place, it)| (format!("/{place}"), name, it));
    members
        .chain(items)
        .flat_map(|(step, name, it)| scalars(it, format!("{pointer}{step}"), name))
        .collect()
}

/// The values of the session so far, each by its JSON text.
#[derive(Default)]
struct Values {
    /// What results held, with the place of their step.
    given: HashMap<String, Vec<(usize, Found)>>,
    /// What the host came up with by itself. A result that repeats it has not given it.
    chosen: HashSet<String>,
}

impl Values {
    fn learn(&mut self, step: usize, result: &Value) {
        for found in found::values_in(result, ITEMS_SEARCHED) {
            let text = found.value.to_string();
            if !self.chosen.contains(&text) || parameter::id(&found.name).is_some() {
                self.given.entry(text).or_default().push((step, found));
            }
        }
    }

    /// The first result that held `value`, unless the two may be equal by chance.
    fn giver(&self, name: &str, value: &Value, schema: &Value) -> Option<(usize, &Place)> {
        let is_a_handle =
            |name: &str| parameter::identifier(name).or(parameter::cursor(name)).is_some();
        let is_telling = value
            .as_str()
            .is_some_and(|it| it.len() >= 4 && it.contains(|it: char| it.is_ascii_digit()));
        let is_offered =
            json::items(&schema["enum"]).contains(value) || schema["default"] == *value;
        let mut givers = self.given.get(&value.to_string()).filter(|_| !is_offered)?.iter();
        let (step, found) =
            givers.find(|(_, it)| is_telling || (is_a_handle(name) && is_a_handle(&it.name)))?;
        Some((*step, &found.place))
    }
}
