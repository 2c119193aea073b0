//! All that a server lists.

use serde_json::Value;

use super::lines::{BOLD, DIM, Lines};
use crate::measure::tokens;
use crate::protocol::{ListKind, json, schema};
use crate::record::Listing;
use crate::{secrets, text};

const WIDTH: usize = 100;

/// The four lists, each item as the server defines it.
pub(crate) fn as_json(listings: &[Listing]) -> String {
    let lists = ListKind::ALL.map(|kind| {
        let items = listings.iter().filter(|it| it.kind == kind).flat_map(Listing::raw_items);
        format!(r#""{}":[{}]"#, kind.key(), Vec::from_iter(items.map(|it| it.get())).join(","))
    });
    definition_as_json(&format!("{{{}}}", lists.join(",")))
}

pub(crate) fn definition_as_json(sent: &str) -> String {
    super::result::faithful_json(&json::map_strings(sent, secrets::redact_identifier))
}

/// One tool in words, and then all of it as it was `sent`.
pub(crate) fn tool_as_text(tool: &Value, sent: &str) -> String {
    let mut page = Page { lines: Lines::default(), verbose: true };
    page.add_item(ListKind::Tools, tool, weight(sent));
    page.lines.gap();
    page.lines.styled(DIM, "Its definition");
    page.lines.push(definition_as_json(sent).trim_end());
    page.lines.0
}

fn weight(sent: &str) -> Option<u64> {
    tokens::count(&json::compact(sent)).ok()
}

fn in_tokens(weight: u64) -> String {
    text::count(weight as usize, "token")
}

/// `verbose` shows descriptions whole, and not only their start.
pub(crate) fn as_text(title: &str, listings: &[Listing], verbose: bool) -> String {
    let mut page = Page { lines: Lines::default(), verbose };
    page.lines.styled(BOLD.underline(), &text::printable(title));
    for listing in listings.iter().filter(|it| it.kind == ListKind::Tools || it.items().count() > 0)
    {
        page.add_list(listing);
    }
    page.lines.0
}

struct Page {
    lines: Lines,
    verbose: bool,
}

impl Page {
    fn add_list(&mut self, listing: &Listing) {
        let kind = listing.kind;
        let weights = Vec::from_iter(listing.raw_items().map(|raw| weight(raw.get())));
        let total = weights.iter().copied().sum::<Option<u64>>().filter(|_| listing.is_complete());
        let total = total.map(|it| format!(", {}", in_tokens(it))).unwrap_or_default();
        self.lines.gap();
        self.lines.styled(DIM, &format!("{}{total}", text::count(weights.len(), kind.noun())));
        for (item, weight) in listing.items().zip(weights) {
            self.lines.gap();
            self.add_item(kind, item, weight);
        }
    }

    fn add_item(&mut self, kind: ListKind, item: &Value, weight: Option<u64>) {
        let facts = weight.map(in_tokens).into_iter().chain(traits(item).map(Into::into));
        let (name, facts) = (kind.identity(item), Vec::from_iter(facts).join(", "));
        self.lines.styled(BOLD, &text::printable(&format!("{name}  ({facts})")));
        self.add_line("  ", &item["description"]);
        self.add_arguments(item);
    }

    fn add_arguments(&mut self, item: &Value) {
        let mark = |is_required| if is_required { ", required" } else { "" };
        let input = &item["inputSchema"];
        let required: std::collections::HashSet<_> = schema::required(input).collect();
        for (name, property) in json::entries(&input["properties"]) {
            let (kind, mark) = (type_in_words(property, input), mark(required.contains(&**name)));
            self.add_line(&format!("  - {name}: {kind}{mark}  "), &property["description"]);
        }
        for argument in json::items(&item["arguments"]) {
            let (name, mark) = (argument["name"].as_str(), mark(argument["required"] == true));
            let start = format!("  - {}: string{mark}  ", name.unwrap_or_default());
            self.add_line(&start, &argument["description"]);
        }
    }

    fn add_line(&mut self, start: &str, description: &Value) {
        let description = secrets::redact(description.as_str().unwrap_or_default().trim());
        let start = text::printable(start);
        if self.verbose {
            let indented = description.lines().collect::<Vec<_>>().join("\n    ");
            return self.lines.push(format!("{start}{indented}").trim_end());
        }
        let words = description.split_whitespace().take(WIDTH).collect::<Vec<_>>().join(" ");
        let room = WIDTH.saturating_sub(start.chars().count()).max(WIDTH / 4);
        self.lines.push(format!("{start}{}", text::clip(&words, room)).trim_end());
    }
}

fn traits(item: &Value) -> impl Iterator<Item = &str> {
    let hints = &item["annotations"];
    let effect = match (hints["readOnlyHint"] == true, hints["destructiveHint"] == true) {
        (true, _) => Some("read-only"),
        (false, is_destructive) => is_destructive.then_some("destructive"),
    };
    effect.into_iter().chain(item["mimeType"].as_str())
}

/// "integer or null", "array of string", or the values of an enum.
fn type_in_words(property: &Value, root: &Value) -> String {
    let target = property["$ref"].as_str().and_then(|reference| schema::resolve(root, reference));
    let property = target.unwrap_or(property);
    let values = Vec::from_iter(json::items(&property["enum"]).iter().map(Value::to_string));
    let types = schema::possible_types(property, root).join(" or ");
    match (&*types, schema::possible_types(&property["items"], root).join(" or ")) {
        _ if !values.is_empty() => format!("one of {}", text::some_of(&values, 8)),
        ("array", items) if !items.is_empty() => format!("array of {items}"),
        ("", _) => "any".into(),
        _ => types,
    }
}
