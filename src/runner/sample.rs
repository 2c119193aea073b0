//! The conversation of `init`: what the first tests of this server could be.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Access, Cause, Target, Verdicts};
use crate::caller::Action;
use crate::client::Profile;
use crate::model::{CallPolicy, RuleResult};
use crate::protocol::{ListKind, json};
use crate::record::{Exchange, Link, Source};
use crate::render::test_text::{BLANK, StepText, TestText};
use crate::scenario::search;
use crate::{pattern, secrets};

const MOST_TO_FILL_IN: usize = 20;
/// How many results may lie between a test's first step and its tool.
const LONGEST_CHAIN: usize = 4;

pub(crate) struct Sample {
    pub greeting: Value,
    pub lists_tools: bool,
    /// The first list that has an item, with the name of that item.
    pub listed: Option<(ListKind, String)>,
    /// One for each read-only tool that worked and broke no rule, and then comments for the others.
    pub tests: Vec<TestText>,
    pub rules: Vec<RuleResult>,
}

pub(crate) async fn take(access: &Access, target: &Target) -> Result<Sample, Cause> {
    let mut session = access.connect(target, &Profile::default(), target.connect.revision).await?;
    let (mut listed, mut lists_tools) = (None, false);
    for kind in ListKind::ALL {
        let listing = session.list_if_offered(kind).await.filter(|it| it.is_complete());
        lists_tools |= kind == ListKind::Tools && listing.is_some();
        listed = listed.or_else(|| Some((kind, kind.identity(listing?.items().next()?).into())));
    }
    (session.caller, session.reconnects) = (session.caller.at_most(CallPolicy::ReadOnly), true);
    let called = if lists_tools { search::run(&mut session).await } else { Vec::new() };
    let greeting = session.greeting().clone();
    let mut record = session.finish_alone().await;
    access.stop().await;
    let verdicts = Verdicts::of_conversation(target, &mut record);
    let breaches = verdicts.breaches(target);
    let exchanges: HashMap<_, _> =
        record.exchanges().map(|x| (Arc::as_ptr(&x.request), x)).collect();
    let called =
        Vec::from_iter(called.iter().filter_map(|it| exchanges.get(&Arc::as_ptr(it)).copied()));
    let at_fault: HashSet<_> =
        breaches.iter().flat_map(|it| &it.finding.subjects).map(String::as_str).collect();
    let is_sound = |x: &&Exchange| {
        x.has_worked()
            && x.messages().all(|message| secrets::find(&message.text).is_empty())
            && !at_fault.contains(x.subject())
    };
    let sound = Vec::from_iter(called.iter().copied().filter(is_sound));
    let mut tests = Vec::from_iter(sound.iter().map(|it| test_of(it, &sound)));
    let first = tests.iter_mut().zip(&sound).find(|(test, _)| test.is_whole());
    if let Some((step, call)) = first.and_then(|(test, call)| Some((test.steps.last_mut()?, call)))
    {
        step.hints = hints(call.result().unwrap_or_default());
    }
    let listing = record.listing(ListKind::Tools);
    let definition = |x: &Exchange| listing?.items().find(|tool| tool["name"] == x.subject());
    let failing = called.iter().filter(|x| x.has_failed()).take(MOST_TO_FILL_IN);
    tests.extend(failing.filter_map(|x| Some(to_fill_in(definition(x)?, x))));
    Ok(Sample { greeting, lists_tools, listed, tests, rules: verdicts.results() })
}

fn test_of(call: &Exchange, sound: &[&Exchange]) -> TestText {
    let mut test = TestText { name: format!("{} succeeds", call.subject()), steps: Vec::new() };
    let last = add_call(&mut test, call, sound, LONGEST_CHAIN);
    test.steps[last].expect.insert("error", false.into());
    test
}

/// Adds the call after the steps that give it its values, and tells its place. The file is
/// committed, so a value from the server's data is captured or left blank, and never written.
fn add_call(test: &mut TestText, call: &Exchange, sound: &[&Exchange], depth: usize) -> usize {
    let request = &call.request;
    let mut step = StepText::new(Action::Call, call.subject(), request.params["arguments"].clone());
    let mut links = Vec::new();
    for (pointer, source) in request.sources.iter().filter(|(_, source)| source.is_live()) {
        step.arguments.pointer_mut(pointer).into_iter().for_each(|it| *it = BLANK.into());
        match source {
            Source::Result(link)
                if !link.is_converted
                    && let Some(giver) = add_giver(test, link, sound, depth) =>
            {
                links.push((giver, &link.place, pointer));
            }
            _ => {
                step.remark = Some(format!("It worked with a value from {source}. Fill one in:"));
                step.is_commented_out = true;
            }
        }
    }
    test.steps.push(step);
    let taker = test.steps.len() - 1;
    links.into_iter().for_each(|(giver, place, pointer)| test.link(giver, place, taker, pointer));
    taker
}

fn add_giver(test: &mut TestText, link: &Link, sound: &[&Exchange], depth: usize) -> Option<usize> {
    let action = Action::of(&link.method).unwrap_or(Action::List(ListKind::Resources));
    match test.steps.iter().position(|it| it.action == action && it.name == link.name) {
        Some(place) => Some(place),
        None if action == Action::Call => {
            let call = sound.iter().find(|it| it.subject() == link.name)?;
            Some(add_call(test, call, sound, depth.checked_sub(1)?))
        }
        None => {
            test.steps.push(StepText::new(action, &link.name, json!({})));
            Some(test.steps.len() - 1)
        }
    }
}

fn to_fill_in(tool: &Value, failure: &Exchange) -> TestText {
    let mut test = TestText::to_fill_in(tool);
    test.steps[0].remark = Some(format!("It failed, saying: {}", secrets::brief(&failure.words())));
    test.steps[0].is_commented_out = true;
    test
}

fn hints(result: &Value) -> Vec<String> {
    let is_word = |key: &&String| pattern!("^[A-Za-z_][A-Za-z0-9_]{0,40}$").is_match(key);
    let field = json::entries(&result["structuredContent"]).map(|it| it.0).find(is_word);
    let query = field.map_or("$.content[0].text".into(), |it| format!("$.structuredContent.{it}"));
    vec![
        r#"expect.contains = "some text""#.into(),
        format!(r#"expect.json = {{ "{query}" = "a value" }}"#),
        "expect.snapshot = true  # `mcpbench test --update` writes it".into(),
        format!(r#"capture.id = {{ path = "{query}" }}  # "{{id}}" in a later step"#),
    ]
}
