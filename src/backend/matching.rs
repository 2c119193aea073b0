//! What makes two requests the same: their parts, each under the name of its place.
//!
//! A recorded part from which a credential was taken matches any value, so a dummy key works.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::message::{self, Request};
use crate::limits::Held;
use crate::protocol::{exact, json};
use crate::secrets::REDACTED;
use crate::text;

const BODY: &str = "body";
/// JSON is taken apart only so far. What lies beyond is compared as a whole.
const DEEPEST: usize = 6;
const WIDEST: usize = 100;
const MOST_PARTS: usize = 1_000;

/// The places are `method`, `host`, `/0` for the first part of the path, `?name`, and `body`,
/// which a JSON Pointer may follow.
#[derive(Debug)]
pub(super) struct Parts(BTreeMap<String, String>);

/// The places in which a recorded request matches any value.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Wildcards {
    any_body: bool,
    places: BTreeSet<String>,
}

impl Parts {
    pub(super) fn of(request: &Request) -> Self {
        let mut parts = Self(BTreeMap::new());
        let url = &request.url;
        let port = url.port().map(|it| format!(":{it}")).unwrap_or_default();
        parts.add("method".into(), request.method.as_str());
        parts.add(
            "host".into(),
            &(url.host().map_or_else(String::new, |it| message::name_of(&it)) + &port),
        );
        for (place, segment) in url.path().split('/').skip(1).enumerate() {
            parts.add(format!("/{place}"), &percent_decode_str(segment).decode_utf8_lossy());
        }
        url.query_pairs().for_each(|(name, value)| parts.add(format!("?{name}"), &value));
        parts.add_body(request);
        parts
    }

    /// The method and the host, which no wildcard covers.
    pub(super) fn route(&self) -> (String, String) {
        (self.0["method"].clone(), self.host().into())
    }

    pub(super) fn host(&self) -> &str {
        &self.0["host"]
    }

    pub(super) fn wildcards(&self, any_body: bool) -> Wildcards {
        let places = self.0.iter().filter(|(_, value)| value.contains(REDACTED));
        Wildcards { any_body, places: places.map(|(place, _)| place.clone()).collect() }
    }

    /// It is equal for two requests that differ only where `wildcards` allow.
    pub(super) fn key(&self, wildcards: &Wildcards) -> u64 {
        let mut hasher = DefaultHasher::new();
        wildcards.hash(&mut hasher);
        for (place, value) in self.0.iter().filter(|(place, _)| !wildcards.ignore(place)) {
            (place, (!wildcards.places.contains(place)).then_some(value)).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// The places in which `live` differs from this recorded request.
    pub(super) fn differences<'a>(&'a self, live: &'a Self, any_body: bool) -> Vec<&'a str> {
        let differs = |(place, recorded): &(&String, &String)| {
            live.0.get(*place).is_none_or(|it| it != *recorded && !recorded.contains(REDACTED))
        };
        let changed = self.0.iter().filter(differs).map(|(place, _)| place);
        let added = live.0.keys().filter(|place| !self.0.contains_key(*place));
        let all = changed.chain(added).map(String::as_str);
        all.filter(|place| !(any_body && place.starts_with(BODY))).collect()
    }

    /// The values of a name that comes twice keep their order.
    fn add(&mut self, place: String, value: &str) {
        self.0.entry(place).and_modify(|it| it.push('\0')).or_default().push_str(value);
    }

    fn add_body(&mut self, request: &Request) {
        let content = request.content();
        let text = str::from_utf8(&content).unwrap_or_default();
        // Clients often send JSON under the type of a form, or under none.
        if text.trim_start().starts_with(['{', '['])
            && let Ok(Some(mut value)) = json::parse(&exact::marked(text), &mut Held::default())
        {
            value.sort_all_objects();
            self.add_json(BODY.into(), &value, DEEPEST);
        } else if message::content_type(&request.headers).contains("x-www-form-urlencoded") {
            let mut fields = url::form_urlencoded::parse(&content);
            for (name, value) in fields.by_ref().take(MOST_PARTS) {
                self.add(format!("{BODY}/{name}"), &value);
            }
            fields.for_each(|(name, value)| self.add(BODY.into(), &format!("{name}={value}")));
        } else if !content.is_empty() {
            // A multipart body has a new boundary each time.
            let text = text::from_bytes(&content);
            match message::content_parameter(&request.headers, "boundary") {
                Some(boundary) if !boundary.is_empty() => {
                    self.add(BODY.into(), &text.replace(boundary, ""));
                }
                _ => self.add(BODY.into(), &text),
            }
        }
    }

    fn add_json(&mut self, place: String, value: &Value, depth: usize) {
        let has_room = depth > 0 && self.0.len() < MOST_PARTS && place.len() < WIDEST * DEEPEST;
        match value {
            Value::Object(members) if has_room && (1..=WIDEST).contains(&members.len()) => {
                for (name, member) in members {
                    self.add_json(
                        format!("{place}/{}", json::pointer_step(name)),
                        member,
                        depth - 1,
                    );
                }
            }
            Value::Array(items) if has_room && (1..=WIDEST).contains(&items.len()) => {
                for (index, item) in items.iter().enumerate() {
                    self.add_json(format!("{place}/{index}"), item, depth - 1);
                }
            }
            whole => self.add(place, &whole.to_string()),
        }
    }
}

impl Wildcards {
    fn ignore(&self, place: &str) -> bool {
        self.any_body && place.starts_with(BODY)
    }
}

/// A place as a person would name it.
pub(super) fn in_words(place: &str) -> String {
    match (place.split_at_checked(1), place.strip_prefix("body/")) {
        (Some(("/", _)), _) => "the path".into(),
        (Some(("?", name)), _) => format!("the parameter `{}`", text::clip(name, 40)),
        (_, Some(pointer)) => format!("`{}` in the body", text::clip(pointer, 60)),
        _ => format!("the {place}"),
    }
}
