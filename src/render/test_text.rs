//! Writes a `[[test]]` of `mcpbench.toml`, for `init` and for the report's steps to fill in.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::caller::Action;
use crate::protocol::json;
use crate::record::Place;
use crate::scenario::arguments;
use crate::{pattern, secrets, text};

/// Stands for a value that the author has to supply.
pub(crate) const BLANK: &str = "…";
const LONGEST_LINE: usize = 2_000;

pub(crate) struct TestText {
    pub name: String,
    pub steps: Vec<StepText>,
}

pub(crate) struct StepText {
    pub action: Action,
    /// The tool, the resource's URI or the prompt.
    pub name: String,
    pub arguments: Value,
    /// The keys below `expect`, such as `error`.
    pub expect: IndexMap<&'static str, Value>,
    /// A comment above the step.
    pub remark: Option<String>,
    /// Comments below the step, such as keys that the author may want.
    pub hints: Vec<String>,
    pub is_commented_out: bool,
    captures: IndexMap<String, Place>,
    /// The earlier steps whose captures it uses.
    needs: Vec<usize>,
}

impl StepText {
    pub(crate) fn new(action: Action, name: &str, arguments: Value) -> Self {
        let (expect, remark, hints, captures, needs) = Default::default();
        let (name, is_commented_out) = (name.into(), false);
        Self { action, name, arguments, expect, remark, hints, is_commented_out, captures, needs }
    }

    /// A call of `tool` whose required arguments have plain values, and blanks for texts.
    pub(crate) fn to_fill_in(tool: &Value) -> Self {
        let schema = &tool["inputSchema"];
        let plain = arguments::plain(schema).unwrap_or_default();
        let required = crate::protocol::schema::required(schema).take(20);
        let mut arguments = Value::from_iter(
            required.map(|name| (name, plain.get(name).cloned().unwrap_or(BLANK.into()))),
        );
        json::change_strings(&mut arguments, &mut |it| {
            if it == arguments::WORD { BLANK } else { it }.into()
        });
        Self::new(Action::Call, tool["name"].as_str().unwrap_or_default(), arguments)
    }

    /// Why the file could not hold the step as it was made, if it could not.
    fn obstacle(&self) -> Option<&'static str> {
        let all = format!("{} {}", self.name, self.arguments);
        match () {
            () if !secrets::find(&all).is_empty() => Some("It holds a secret."),
            () if all.len() > LONGEST_LINE => Some("Its arguments are too long to write here."),
            () if has_null(&self.arguments) => Some("TOML has no null."),
            () => None,
        }
    }

    fn lines(&self) -> Vec<String> {
        let (key, name) = match self.action {
            Action::Call => ("tool", self.name.clone()),
            Action::Prompt => ("prompt", self.name.clone()),
            Action::Read => ("resource", escape_variables(&self.name)),
            Action::List(kind) => ("list", format!("{}s", kind.noun())),
        };
        let literal = |value: &Value| {
            let mut value = value.clone();
            json::change_strings(&mut value, &mut escape_variables);
            value
        };
        let mut pairs = vec![(key.to_owned(), name.into())];
        if json::entries(&self.arguments).next().is_some() {
            pairs.push(("arguments".into(), literal(&self.arguments)));
        }
        pairs.extend(self.captures.iter().map(|(name, place)| {
            let how = match place {
                Place::Json(query) => json!({"path": query}),
                Place::Text(pattern) => json!(pattern),
            };
            (format!("capture.{name}"), how)
        }));
        pairs.extend(self.expect.iter().map(|(key, value)| {
            (format!("expect.{key}"), if *key == "json" { literal(value) } else { value.clone() })
        }));
        let pairs = pairs.iter().map(|(key, value)| format!("{key} = {}", in_toml(value)));
        ["[[test.step]]".to_owned()].into_iter().chain(pairs).collect()
    }
}

impl TestText {
    pub(crate) fn to_fill_in(tool: &Value) -> Self {
        let step = StepText::to_fill_in(tool);
        Self { name: format!("{} succeeds", step.name), steps: vec![step] }
    }

    /// Lets the argument at the JSON `pointer` of step `taker` use what step `giver` has at `place`.
    pub(crate) fn link(&mut self, giver: usize, place: &Place, taker: usize, pointer: &str) {
        let known = self.steps[giver].captures.iter().find(|(_, it)| *it == place);
        let name = known.map(|(name, _)| name.clone()).unwrap_or_else(|| self.free_name(pointer));
        if let Some(argument) = self.steps[taker].arguments.pointer_mut(pointer) {
            *argument = format!("{{{name}}}").into();
            self.steps[taker].needs.push(giver);
            self.steps[giver].captures.insert(name, place.clone());
        }
    }

    fn free_name(&self, pointer: &str) -> String {
        let words = pattern!("[A-Za-z][A-Za-z0-9_]{0,40}").find_iter(pointer);
        let word = words.last().map_or("value", |it| it.as_str());
        let is_free = |name: &String| {
            name != "scratch" && self.steps.iter().all(|it| !it.captures.contains_key(name))
        };
        let numbered = (2..).map(|number| format!("{word}_{number}"));
        [word.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    /// The steps that are written as comments: those that say so, those that the file cannot hold,
    /// and those that need one of them.
    fn commented_out(&self) -> HashSet<usize> {
        let mut places = HashSet::new();
        for (place, step) in self.steps.iter().enumerate() {
            let lacks_a_value = step.needs.iter().any(|it| places.contains(it));
            if step.is_commented_out || lacks_a_value || step.obstacle().is_some() {
                places.insert(place);
            }
        }
        places
    }

    /// Whether `mcpbench test` would make every step.
    pub(crate) fn is_whole(&self) -> bool {
        self.commented_out().is_empty()
    }

    /// It begins with an empty line. A test without a step to make is a comment as a whole.
    pub(crate) fn text(&self) -> String {
        let commented_out = self.commented_out();
        let comment = |line: &str| {
            format!("# {}\n", text::printable(&text::clip(&secrets::redact(line), LONGEST_LINE)))
        };
        let write = |lines: &[String], is_comment: bool| -> String {
            lines
                .iter()
                .map(|it| if is_comment { comment(it) } else { format!("{it}\n") })
                .collect()
        };
        let head = ["[[test]]".into(), format!("name = {}", quoted(&secrets::redact(&self.name)))];
        let mut text = format!("\n{}", write(&head, commented_out.len() == self.steps.len()));
        for (place, step) in self.steps.iter().enumerate() {
            text += "\n";
            text.extend(step.remark.as_deref().into_iter().chain(step.obstacle()).map(comment));
            text += &write(&step.lines(), commented_out.contains(&place));
            text += &write(&step.hints, true);
        }
        text
    }
}

fn has_null(value: &Value) -> bool {
    let mut inner = json::items(value).iter().chain(json::entries(value).map(|(_, it)| it));
    value.is_null() || inner.any(has_null)
}

/// Writes `text` so that the file's reader finds no variable in it.
pub(crate) fn escape_variables(text: &str) -> String {
    text.replace("${", "${$}{")
}

/// The `toml` crate would write line breaks, tabs and bidirectional controls as they are.
pub(crate) fn in_toml(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(in_toml)).join(", "))
        }
        Value::Object(members) => {
            let pairs = members
                .iter()
                .map(|(key, it)| format!("{} = {}", bare_or_quoted(key), in_toml(it)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// TOML takes JSON's escapes, but JSON leaves most invisible characters as they are.
fn quoted(text: &str) -> String {
    let spell = |character: char| match text::printable(character.encode_utf8(&mut [0; 4])) {
        Cow::Borrowed(visible) => visible.to_owned(),
        Cow::Owned(_) => format!("\\U{:08X}", u32::from(character)),
    };
    json::quote(text).chars().map(spell).collect()
}

pub(crate) fn bare_or_quoted(key: &str) -> String {
    if pattern!("^[A-Za-z0-9_-]+$").is_match(key) { key.into() } else { quoted(key) }
}
