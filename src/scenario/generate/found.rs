//! The ids, names and cursors in a result, each with the place at which a test could capture it.

use std::collections::HashSet;

use serde_json::Value;

use crate::guess::parameter;
use crate::protocol::{content, json};
use crate::record::Place;
use crate::{pattern, secrets};

const MOST_TEXTS: usize = 4;
const MOST_TEXT_BYTES: usize = 256 * 1024;
const MOST_VALUE_BYTES: usize = 500;
/// How many values are read for each item of a list that is looked at.
const VALUES_OF_AN_ITEM: usize = 70;

pub(crate) struct Found {
    /// The key or the label that it has.
    pub name: String,
    /// The key around that. It is empty if there is none.
    pub owner: String,
    pub value: Value,
    pub place: Place,
}

struct Reader {
    found: Vec<Found>,
    most_items: usize,
}

/// Looks at the first `most_items` of each list. It leaves out secrets and addresses.
pub(crate) fn values_in(result: &Value, most_items: usize) -> Vec<Found> {
    let mut reader = Reader { found: Vec::new(), most_items };
    // Some SDKs wrap a tool's text in one member, and the text itself is then easier to search.
    let is_wrapped_text =
        |it: &Value| json::entries(it).all(|(key, it)| is_wrapper(key) && it.is_string());
    match result.get("structuredContent").filter(|it| !is_wrapped_text(it)) {
        Some(structured) => reader.json(structured, "$.structuredContent", "", ""),
        None if result["resources"].is_array() => reader.resources(&result["resources"]),
        None => {
            for (pointer, block) in content::located_blocks(result).take(MOST_TEXTS.max(most_items))
            {
                let query = pattern!(r"/(\d+)").replace_all(&pointer, "[$1]").replace('/', ".");
                reader.text(block["text"].as_str().unwrap_or_default(), &format!("${query}.text"));
            }
        }
    }
    reader.found
}

/// Whether the key says nothing about what it holds.
pub(super) fn is_wrapper(key: &str) -> bool {
    pattern!("(?i-u)^(?:|results?|data|items?|content|values?|rows?|records?|entries|nodes?|hits)$")
        .is_match(key)
}

impl Reader {
    fn add(&mut self, name: &str, owner: &str, value: Value, place: Place) {
        // An address that a server gave is no safer to send than one that is made up.
        let is_ordinary = |text: &str| {
            (1..=MOST_VALUE_BYTES).contains(&text.len())
                && !text.contains("://")
                && !text.contains(char::is_control)
                && secrets::find(text).is_empty()
        };
        if value.as_str().map_or(value.is_i64(), is_ordinary)
            && parameter::credential(name).is_none()
            && !pattern!("(?i-u)secret").is_match(name)
        {
            self.found.push(Found { name: name.into(), owner: owner.into(), value, place });
        }
    }

    fn is_full(&self) -> bool {
        self.found.len() >= VALUES_OF_AN_ITEM.saturating_mul(self.most_items)
    }

    fn json(&mut self, value: &Value, query: &str, name: &str, owner: &str) {
        if self.is_full() || query.len() > MOST_VALUE_BYTES {
            return;
        }
        for (key, member) in json::entries(value) {
            let step = match pattern!("^[A-Za-z_][A-Za-z0-9_]*$").is_match(key) {
                true => format!(".{key}"),
                false => format!("['{}']", key.replace('\\', r"\\").replace('\'', r"\'")),
            };
            self.json(
                member,
                &format!("{query}{step}"),
                key,
                if is_wrapper(name) { owner } else { name },
            );
        }
        for (place, item) in json::items(value).iter().take(self.most_items).enumerate() {
            // A bare list of strings is one of names.
            let name = if item.is_string() && is_wrapper(name) { "name" } else { name };
            self.json(item, &format!("{query}[{place}]"), name, owner);
        }
        if value.is_string() || value.is_number() {
            self.add(name, owner, value.clone(), Place::Json(query.into()));
        }
    }

    /// In `shop://orders/7`, 7 is the id of an order.
    fn resources(&mut self, resources: &Value) {
        let mut seen = HashSet::new();
        for (place, resource) in json::items(resources).iter().enumerate().take(VALUES_OF_AN_ITEM) {
            let parts = pattern!(r"^(.*?(\w+):?/+)([\w.-]+)$")
                .captures(resource["uri"].as_str().unwrap_or_default());
            let Some((_, [start, owner, id])) = parts.map(|it| it.extract()) else { continue };
            if seen.insert(start) {
                let pattern = format!(r#""{}([\w.-]+)""#, regex::escape(start));
                self.add("id", owner, id.into(), Place::Text(pattern));
                let query = format!("$.resources[{place}].name");
                self.add("name", owner, resource["name"].clone(), Place::Json(query));
            }
        }
    }

    fn text(&mut self, text: &str, query: &str) {
        let text = &text[..text.floor_char_boundary(MOST_TEXT_BYTES)];
        match text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text)) {
            Some(Ok(parsed)) => self.json(&parsed, query, "", ""),
            _ => self.prose(text),
        }
    }

    /// Reads "ticket_id: 7", "Name: Ann", "Created ticket T-1", a UUID, and the first item of a list.
    /// Each label counts once, since a capture finds only its first match.
    fn prose(&mut self, text: &str) {
        const WITH_DIGIT: &str = r"([\w-]*\d[\w-]*)";
        const WORDS: &str = r"([\w./-]+(?: [\w./-]+){0,5})";
        const WORD: &str = r"([\w./-]*\w)";
        let mut seen = HashSet::new();
        let labelled =
            pattern!(r#"(?-u)\b(?:([A-Za-z]{2,40}),? \(?)?([A-Za-z_]{2,40})["'*]* ?[:=][ "'`*#]*"#);
        for label in labelled.captures_iter(text).take(500) {
            let (start, name, rest) = (&label[0], &label[2], &text[label.get_match().end()..]);
            let (class, value) = match parameter::identifier(name) {
                None => continue,
                Some(_) if parameter::id(name).is_some() => {
                    (WORD, pattern!(r"^[\w./-]*\w").find(rest))
                }
                Some(_) => (WORDS, pattern!(r"^[\w./-]+(?: [\w./-]+){0,5}").find(rest)),
            };
            if let Some(value) = value.filter(|_| seen.insert(start.to_owned())) {
                let place = Place::Text(format!(r"\b{}{class}", regex::escape(start)));
                self.add(name, "", value.as_str().into(), place.clone());
                // In "Search ID: 7", the word before the label says whose id it is.
                if let Some(owner) = label.get(1) {
                    self.add(name, owner.as_str(), value.as_str().into(), place);
                }
            }
        }
        let unlabelled = [
            ("id", pattern!(r"\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")),
            ("id", pattern!(r"(?m)^[-*• ]*(?:#|\[#?)([\w-]*\d[\w-]*)")),
            (
                "name",
                pattern!(r"(?m)^ *(?:[-*•]|\d+[.)]) +[*`]*([\w./-]*\w)[*`]*(?:\r?$|[:,]| [-(])"),
            ),
            ("name", pattern!(r"\A([\w./-]+)(?:\r?\n|, )[\w./-]+(?:\r?\n|, |\z)")),
        ];
        for (name, pattern) in unlabelled {
            if let Some(found) = pattern.captures(text) {
                self.add(name, "", found[1].into(), Place::Text(pattern.as_str().into()));
            }
        }
        let after_noun = pattern!(r#"(?-u)\b(([A-Za-z_]{2,40})[:=]? ["'`*#]*)([\w-]*\d[\w-]*)"#);
        for (_, [start, noun, value]) in
            after_noun.captures_iter(text).take(20).map(|it| it.extract())
        {
            let (name, owner) =
                if parameter::id(noun).is_some() { (noun, "") } else { ("id", noun) };
            if seen.insert(start.to_owned()) {
                self.add(
                    name,
                    owner,
                    value.into(),
                    Place::Text(format!(r"\b{}{WITH_DIGIT}", regex::escape(start))),
                );
            }
        }
    }
}
