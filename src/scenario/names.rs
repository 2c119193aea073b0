//! Checks the names that a user has typed against those that the server lists.

use serde_json::Value;

use crate::protocol::{ListKind, json, schema};
use crate::record::Listing;
use crate::{secrets, text};

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnknownName {
    #[error("the server lists no {noun} `{name}`{}", nearest(.name, .listed))]
    Item { noun: &'static str, name: String, listed: Vec<String> },
    #[error("`{of}` has no argument `{name}`{}", nearest(.name, .listed))]
    Argument { of: String, name: String, listed: Vec<String> },
}

/// The tool or prompt `name`. `None` if the list is too incomplete to tell.
pub(crate) fn find<'a>(listing: &'a Listing, name: &str) -> Result<Option<&'a Value>, UnknownName> {
    match listing.items().find(|item| listing.kind.identity(item) == name) {
        None if listing.is_complete() => Err(UnknownName::Item {
            noun: listing.kind.noun(),
            name: name.into(),
            listed: listing.identities().into_iter().map(Into::into).collect(),
        }),
        found => Ok(found),
    }
}

/// Refuses a tool or prompt that is not listed, and an argument that it does not take.
pub(crate) fn check(listing: &Listing, name: &str, arguments: &Value) -> Result<(), UnknownName> {
    let Some(listed) = find(listing, name)?.and_then(|item| argument_names(listing.kind, item))
    else {
        return Ok(());
    };
    match json::entries(arguments).map(|(name, _)| name).find(|given| !listed.contains(given)) {
        Some(given) => Err(UnknownName::Argument { of: name.into(), name: given.clone(), listed }),
        None => Ok(()),
    }
}

/// `None` where a tool's schema leaves room for names that it does not spell out.
fn argument_names(kind: ListKind, item: &Value) -> Option<Vec<String>> {
    if kind == ListKind::Prompts {
        let arguments = json::items(&item["arguments"]).iter();
        return Some(arguments.filter_map(|it| Some(it["name"].as_str()?.into())).collect());
    }
    let input = &item["inputSchema"];
    let declared = json::entries(&input["properties"]).map(|(name, _)| name.as_str());
    let names: indexmap::IndexSet<_> = declared.chain(schema::required(input)).collect();
    let may_add =
        ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"];
    let is_open = match input.get("additionalProperties") {
        Some(others) => *others != false,
        None => names.is_empty(),
    };
    let is_closed = !is_open && may_add.iter().all(|keyword| input.get(keyword).is_none());
    is_closed.then(|| names.into_iter().map(Into::into).collect())
}

/// Ends the message with the listed names that are most like the typed one.
fn nearest(typed: &str, listed: &[String]) -> String {
    const MOST: usize = 5;
    let likeness = |name: &str| strsim::jaro_winkler(typed, &text::clip(name, 200));
    let mut scored: Vec<_> = listed.iter().map(|name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown = scored.iter().take(MOST).map(|(_, name)| secrets::excerpt_of_identifier(name, 200));
    let shown = Vec::from_iter(shown.map(|name| format!("`{name}`"))).join(", ");
    match listed.len() {
        0 => ", and no other".into(),
        1..=MOST => format!("; it has {shown}"),
        _ => format!("; the nearest are {shown}"),
    }
}
