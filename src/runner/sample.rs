//! The conversation of `init`: what the first tests of this server could be.

use serde_json::{Value, json};

use super::{Access, Cause, Target, Verdicts};
use crate::caller::Action;
use crate::client::Profile;
use crate::model::{CallPolicy, RuleResult};
use crate::protocol::{ListKind, json};
use crate::record::{Link, Source};
use crate::render::test_text::{BLANK, StepText, TestText};
use crate::scenario::search::{self, Progress};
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
    let is_sound = |it: &&Progress| {
        it.has_worked()
            && it.best.messages().all(|message| secrets::find(&message.text).is_empty())
            && breaches
                .iter()
                .all(|breach| breach.finding.subjects.iter().all(|name| name != it.name()))
    };
    let sound = Vec::from_iter(called.iter().filter(is_sound));
    let mut tests = Vec::from_iter(sound.iter().map(|it| test_of(it, &sound)));
    let first = tests.iter_mut().zip(&sound).find(|(test, _)| test.is_whole());
    if let Some((step, tool)) = first.and_then(|(test, tool)| Some((test.steps.last_mut()?, tool)))
    {
        step.hints = hints(tool.best.result().unwrap_or_default());
    }
    let failing = called.iter().filter(|it| it.best.has_failed());
    tests.extend(failing.take(MOST_TO_FILL_IN).map(to_fill_in));
    Ok(Sample { greeting, lists_tools, listed, tests, rules: verdicts.results() })
}

fn test_of(tool: &Progress, sound: &[&Progress]) -> TestText {
    let mut test = TestText { name: format!("{} succeeds", tool.name()), steps: Vec::new() };
    let last = add_call(&mut test, tool, sound, LONGEST_CHAIN);
    test.steps[last].expect.insert("error", false.into());
    test
}

/// Adds the call after the steps that give it its values, and tells its place. The file is
/// committed, so a value from the server's data is captured or left blank, and never written.
fn add_call(test: &mut TestText, tool: &Progress, sound: &[&Progress], depth: usize) -> usize {
    let request = &tool.best.request;
    let mut step = StepText::new(Action::Call, tool.name(), request.params["arguments"].clone());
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

fn add_giver(test: &mut TestText, link: &Link, sound: &[&Progress], depth: usize) -> Option<usize> {
    let action = Action::of(&link.method).unwrap_or(Action::List(ListKind::Resources));
    match test.steps.iter().position(|it| it.action == action && it.name == link.name) {
        Some(place) => Some(place),
        None if action == Action::Call => {
            let tool = sound.iter().find(|it| it.name() == link.name)?;
            Some(add_call(test, tool, sound, depth.checked_sub(1)?))
        }
        None => {
            test.steps.push(StepText::new(action, &link.name, json!({})));
            Some(test.steps.len() - 1)
        }
    }
}

fn to_fill_in(tool: &Progress) -> TestText {
    let mut test = TestText::to_fill_in(&tool.tool);
    test.steps[0].remark =
        Some(format!("It failed, saying: {}", secrets::brief(&tool.best.words())));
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
