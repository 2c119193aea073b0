//! What the directories require of each tool's definition.

use serde_json::Value;

use super::{ERROR, WARNING, is_listed, text_of, unmet};
use crate::guess::{Confidence, Guess, steering};
use crate::model::Level;
use crate::pattern;
use crate::protocol::ListKind::Tools;
use crate::protocol::{json, schema};
use crate::record::Exchange;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/title",
        summary: "a tool has no title",
        why: "Claude's directory rejects it. The title is what a user sees when asked to allow a call.",
        fix: "Set `title`, or `annotations.title`, to a few words for people.",
        check: |j| {
            each_tool(j, "title", |tool| {
                let titles = [&tool["title"], &tool["annotations"]["title"]];
                titles.iter().all(|it| text_of(it).trim().is_empty()).then(|| "has no title".into())
            });
        },
        ..ERROR
    },
    Rule {
        id: "publish/hints",
        summary: "a tool lacks a hint that a directory requires",
        why: "Claude's directory wants each tool marked read-only, or else as destructive or not. OpenAI's wants \
              `readOnlyHint`, `destructiveHint` and `openWorldHint` on every tool, whatever the protocol's defaults are.",
        fix: "Set the hints in `annotations` to true or false.",
        check: hints,
        ..ERROR
    },
    Rule {
        id: "publish/name-length",
        summary: "a tool's name has more than 64 characters",
        why: "The directories reject it.",
        fix: "Shorten the name, and put the words for people in `title`.",
        check: |j| {
            each_tool(j, "length", |tool| {
                let length = text_of(&tool["name"]).chars().count();
                (length > 64).then(|| format!("has {length} characters, and 64 are allowed"))
            });
        },
        ..ERROR
    },
    Rule {
        id: "publish/mixed-methods",
        summary: "one tool lets its caller choose between safe and unsafe HTTP methods",
        why: "Claude's directory rejects it, since no hint can be true for both.",
        fix: "Split it into a tool that reads, and one or more that write.",
        check: |j| each_tool(j, "methods", mixed_methods),
        ..ERROR
    },
    Rule {
        id: "publish/steering",
        summary: "a description tells the model how to behave, and not what the tool does",
        why: "The directories treat that as prompt injection. It is a guess from English words, and a phrase that may only \
              give the order of the server's own tools is a note.",
        fix: "Say what the tool does and when it helps, and give no orders.",
        check: steers,
        ..WARNING
    },
];

/// The tools at the revision that is weighed, since older revisions have no titles or hints.
fn tools<'a>(j: &mut Judge<'a>) -> Vec<(&'a Exchange, &'a Value)> {
    if !is_listed(j) {
        return Vec::new();
    }
    j.require_whole(Tools);
    let found = j.items(Tools).filter(|(page, _)| Some(page.revision) == j.record.revision);
    let found = Vec::from_iter(found);
    if found.is_empty() {
        j.skip("the server lists no tools")
    } else {
        j.pass()
    }
    found
}

/// `problem` finishes a sentence that starts with the tool's name.
fn each_tool(j: &mut Judge, key: &str, problem: impl Fn(&Value) -> Option<String>) {
    for (page, tool) in tools(j) {
        if let Some(problem) = problem(tool) {
            let message = format!("`{}` {problem}", Tools.identity(tool));
            unmet(j, key, message).map(|draft| draft.on_item(page, Tools, tool));
        }
    }
}

fn hints(j: &mut Judge) {
    each_tool(j, "applicable", |tool| {
        let hints = &tool["annotations"];
        (hints["readOnlyHint"] != true && !hints["destructiveHint"].is_boolean())
            .then(|| "is not marked read-only, and has no `destructiveHint`".into())
    });
    each_tool(j, "explicit", |tool| {
        let hints = ["readOnlyHint", "destructiveHint", "openWorldHint"].into_iter();
        let absent = Vec::from_iter(hints.filter(|hint| !tool["annotations"][hint].is_boolean()));
        (!absent.is_empty()).then(|| format!("does not state `{}`", absent.join("` and `")))
    });
}

fn mixed_methods(tool: &Value) -> Option<String> {
    let mut found = None;
    schema::walk(&tool["inputSchema"], &mut |path, node| {
        let choices = Vec::from_iter(json::items(&node["enum"]).iter().map(text_of));
        let is_method =
            pattern!("(?i-u)^(?:GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE|TRACE|CONNECT)$");
        let is_called_method = path
            .last()
            .is_some_and(|it| pattern!("(?i-u)^(?:http_?)?(?:method|verb)$").is_match(it));
        // `get` and `delete` are also ordinary actions, so the choices must show that HTTP is meant.
        let methods = match &choices[..] {
            [] if is_called_method => text_of(&node["description"]).to_owned(),
            [] => return,
            all if all.iter().all(|it| is_method.is_match(it)) => all.join(" ").to_uppercase(),
            _ => return,
        };
        let safe = pattern!(r"\b(?:GET|HEAD|OPTIONS)\b").find(&methods);
        let risky = pattern!(r"\b(?:POST|PUT|PATCH|DELETE)\b").find(&methods);
        let is_http = is_called_method || pattern!("POST|PUT|PATCH").is_match(&methods);
        if let Some((safe, risky)) = safe.zip(risky).filter(|_| is_http) {
            found =
                Some(format!("takes both {} and {} as its method", safe.as_str(), risky.as_str()));
        }
    });
    found
}

fn steers(j: &mut Judge) {
    let mut doubtful = Vec::new();
    for (page, tool) in tools(j) {
        let mut guesses = Vec::new();
        json::each_string(tool, &mut |text| guesses.extend(steering::steers_the_model(text)));
        let name = Tools.identity(tool);
        match guesses.into_iter().max_by_key(|it| it.confidence) {
            Some(Guess { words, confidence: Confidence::High }) => {
                let message = format!("`{name}` tells the model how to behave: \"{words}\"");
                unmet(j, "steers", message).map(|draft| draft.on_item(page, Tools, tool));
            }
            Some(Guess { words, .. }) => doubtful.push((page, tool, words)),
            None => {}
        }
    }
    // A rule has one level, so these would be shown as warnings beside a sure case.
    if j.seen.drafts.contains_key("steers") {
        return;
    }
    for (page, tool, words) in doubtful {
        let name = Tools.identity(tool);
        j.fail("may-steer", format!("`{name}` seems to give the model an order: \"{words}\""))
            .at_most(Level::Note)
            .on_item(page, Tools, tool);
    }
}
