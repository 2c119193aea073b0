//! Finds the waste in tool definitions, as edits. Of what tools repeat, the first copy stays.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Kind::*;
use super::definitions::{self, CONTAINERS, Definition};
use super::rewrite::Edit;
use crate::pattern;
use crate::protocol::{ListKind, json, schema};

/// Shorter sentences, such as "The project's id.", are cheaper said again than looked up.
const SHORTEST_SENTENCE: usize = 30;
const SHORTEST_GENERATED_PATTERN: usize = 60;
/// A stub names no tool with a longer name, which keeps the size of a copy linear.
const LONGEST_NAME: usize = 128;

#[derive(Default)]
pub(crate) struct Finder<'a> {
    /// The first tool to use each definition, by its name and body.
    definitions: HashMap<(&'a str, &'a Value), &'a str>,
    /// The sentences of the tools before this one.
    sentences: HashSet<&'a str>,
}

impl<'a> Finder<'a> {
    pub(crate) fn edits(&mut self, tool: &'a Value) -> Vec<Edit<'a>> {
        let name = ListKind::Tools.identity(tool);
        let mut edits = Vec::new();
        for key in ["inputSchema", "outputSchema"] {
            let root = &tool[key];
            let definitions = definitions::of(root);
            if key == "inputSchema" {
                self.repeated_text(tool, &mut edits);
                self.shared_definitions(name, &definitions, &mut edits);
            } else if wraps_text(root) {
                edits.push(Edit::remove(DerivedOutput, root));
            }
            unused_definitions(root, &definitions, &mut edits);
            twin_definitions(&definitions, &mut edits);
            stamps_and_titles(name, root, &mut edits);
            format_patterns(root, &mut edits);
        }
        edits
    }

    /// Tools cannot refer to each other's schemas, so a later copy becomes a pointer in words.
    fn shared_definitions(
        &mut self,
        tool: &'a str,
        definitions: &[Definition<'a>],
        edits: &mut Vec<Edit<'a>>,
    ) {
        for it in definitions.iter().filter(|it| it.is_used && !it.is_pinned) {
            let first = *self.definitions.entry((it.name, it.body)).or_insert(tool);
            if first.len() > LONGEST_NAME || first == tool {
                continue;
            }
            let mut stub = json!({"description": format!("As in {first}.")});
            if let Some(kind) = it.body.get("type") {
                stub["type"] = kind.clone();
            }
            edits.extend(if_shorter(Edit::replace(SharedDefinitions, it.body, stub.to_string())));
        }
    }

    fn repeated_text(&mut self, tool: &'a Value, edits: &mut Vec<Edit<'a>>) {
        let mut descriptions = vec![&tool["description"]];
        definitions::walk(&tool["inputSchema"], |_, node, is_unused| {
            descriptions.extend(node.get("description").filter(|_| !is_unused));
        });
        let mut own = Vec::new();
        for (position, node) in descriptions.into_iter().enumerate() {
            let text = node.as_str().unwrap_or_default();
            let mut kept = String::new();
            for sentence in sentences(text).filter(|it| !self.sentences.contains(it.trim())) {
                kept += sentence;
                own.extend(Some(sentence.trim()).filter(|it| it.len() >= SHORTEST_SENTENCE));
            }
            match kept.trim_end() {
                _ if kept.len() == text.len() => {}
                // A tool needs a description more than it needs the tokens.
                "" if position == 0 => {}
                "" => edits.push(Edit::remove(RepeatedText, node)),
                rest => edits.push(Edit::replace(RepeatedText, node, json::quote(rest))),
            }
        }
        self.sentences.extend(own);
    }
}

/// Sentences and lines, each with the space that follows it.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = pattern!(r"[.!?]\s+|[。！？\n]\s*").find_iter(text).map(|found| found.end());
    let mut start = 0;
    ends.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

fn if_shorter(edit: Edit<'_>) -> Option<Edit<'_>> {
    (edit.replacement.as_ref()?.len() < edit.node.to_string().len()).then_some(edit)
}

fn unused_definitions<'a>(
    root: &'a Value,
    definitions: &[Definition<'a>],
    edits: &mut Vec<Edit<'a>>,
) {
    let unused = definitions.iter().filter(|it| !it.is_used);
    edits.extend(unused.map(|it| Edit::remove(UnusedDefinitions, it.body)));
    for container in CONTAINERS.into_iter().filter(|container| root[container].is_object()) {
        if !definitions.iter().any(|it| it.container == container && it.is_used) {
            edits.push(Edit::remove(UnusedDefinitions, &root[container]));
        }
    }
}

/// Definitions of one schema that differ only in their names.
fn twin_definitions<'a>(definitions: &[Definition<'a>], edits: &mut Vec<Edit<'a>>) {
    let mut firsts: HashMap<&Value, &Definition> = HashMap::new();
    for it in definitions.iter().filter(|it| it.is_used && !it.is_pinned) {
        if let Some(first) = firsts.get(it.body) {
            let reference = json!({"$ref": format!("#/{}/{}", first.container, first.name)});
            edits.extend(if_shorter(Edit::replace(
                TwinDefinitions,
                it.body,
                reference.to_string(),
            )));
        } else if pattern!("^[A-Za-z0-9_.-]{1,128}$").is_match(it.name) {
            firsts.insert(it.body, it);
        }
    }
}

fn stamps_and_titles<'a>(tool: &str, root: &'a Value, edits: &mut Vec<Edit<'a>>) {
    let mut stamps = Vec::new();
    schema::walk(root, &mut |path, node| {
        stamps.extend(node.get("$schema").filter(|stamp| stamp.is_string()));
        let Some(title) = node["title"].as_str() else { return };
        let is_generated = match path {
            [] => is_generated_root_title(title, tool),
            [.., keyword, name] if schema::NAMED_SUBSCHEMAS.contains(&&**keyword) => {
                letters(title).eq(letters(name))
            }
            _ => false,
        };
        edits.extend(is_generated.then(|| Edit::remove(GeneratedTitles, &node["title"])));
    });
    let default = pattern!(r"^https?://json-schema\.org/draft/2020-12/schema#?$");
    let is_default = stamps.iter().filter_map(|it| it.as_str()).all(|it| default.is_match(it));
    let kind = if is_default { DefaultDialect } else { OtherDialect };
    edits.extend(stamps.into_iter().map(|stamp| Edit::remove(kind, stamp)));
}

fn format_patterns<'a>(root: &'a Value, edits: &mut Vec<Edit<'a>>) {
    let standard = pattern!("^(?:date-time|date|time|duration|email|hostname|ipv4|ipv6|uuid)$");
    schema::walk(root, &mut |_, node| {
        if node["format"].as_str().is_some_and(|format| standard.is_match(format))
            && node["pattern"].as_str().is_some_and(is_general)
        {
            edits.push(Edit::remove(FormatPatterns, &node["pattern"]));
        }
    });
}

/// A generator's pattern is long and anchored. One with a word in it, such as a company's domain,
/// says more than the format does.
fn is_general(pattern: &str) -> bool {
    let literals = pattern!(r"\\.|\[(?:\\.|[^\]\\])*\]|f{4,}").replace_all(pattern, " ");
    pattern.len() >= SHORTEST_GENERATED_PATTERN
        && pattern.starts_with('^')
        && pattern.ends_with('$')
        && !pattern!("[A-Za-z]{2}").is_match(&literals)
}

/// The tool's own name, or what the Python SDK makes of a function's.
fn is_generated_root_title(title: &str, tool: &str) -> bool {
    let suffix = pattern!("(?:Arguments|Args|Parameters|Params|Request|Input|Output|Result)$");
    pattern!("^[a-z_][A-Za-z0-9_]*(?:Arguments|Output)$").is_match(title)
        || letters(title).eq(letters(tool))
        || letters(&suffix.replace(title, "")).eq(letters(tool))
}

/// A name without its casing and separators: `user_id` and "User Id" are alike.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
}

/// Whether an output schema says only that `result` is a string, as an SDK writes it for a function
/// that returns text. One that says anything more has a use.
fn wraps_text(output: &Value) -> bool {
    let result = &output["properties"]["result"];
    result["type"] == "string"
        && json::entries(result).all(|(key, _)| key == "type" || key == "title")
        && json::entries(&output["properties"]).count() == 1
        && ["allOf", "anyOf", "oneOf", "$ref"].iter().all(|it| output.get(it).is_none())
}
