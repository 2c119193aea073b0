//! Whether the tools are the same from one launch or connection to the next.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use crate::model::Level;
use crate::protocol::{ListKind, MODERN, json};
use crate::record::ProbeSet::{Negotiation, Relist, Stateless};
use crate::record::{Listing, Transcript};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};
use crate::text;

const STABLE: Rule = Rule {
    needs: Passive(&[Stateless, Negotiation, Relist]),
    spec: "https://modelcontextprotocol.io/specification/2026-07-28/server/tools#capabilities",
    idle: "the tools could not be listed twice",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/stable-order",
        level: Level::Warning,
        summary: "the same tools come in another order on another launch or request",
        why: "The tools open the model's prompt, so a new order throws away the provider's prompt cache.",
        fix: "Sort the tools, or keep them in an ordered collection instead of a hash map.",
        idle: "the same two or more tools could not be listed twice",
        check: stable_order,
        ..STABLE
    },
    Rule {
        id: "catalogue/stable-set",
        revisions: MODERN,
        summary: "the set of tools differs from one connection to another",
        why: "Clients cache the list and use it across connections, so it may depend on nothing but the credentials.",
        fix: "Offer the same tools on every connection.",
        idle: "no two connections listed the tools with the same credentials",
        check: stable_set,
        ..STABLE
    },
    Rule {
        id: "catalogue/stable-definitions",
        level: Level::Note,
        summary: "a tool's definition differs from one launch or request to the next",
        why: "Each change throws away the provider's prompt cache, and hosts that pin definitions ask the user again.",
        fix: "Keep times, random values and process ids out of descriptions and defaults.",
        check: stable_definitions,
        ..STABLE
    },
];

type Audience<'a> = (&'a Value, Option<&'a http::HeaderValue>);

/// Each listing of the tools that was finished.
fn complete(transcript: &Transcript) -> impl Iterator<Item = &Listing> {
    transcript.listings.iter().filter(|it| it.kind == ListKind::Tools && it.is_complete())
}

pub(super) fn names(listing: &Listing) -> BTreeSet<&str> {
    listing.identities().into_iter().collect()
}

/// What a list may rightly depend on: the client's capabilities and its credentials.
fn audience<'a>(transcript: &'a Transcript, listing: &'a Listing) -> Audience<'a> {
    (&transcript.capabilities, listing.pages[0].sent_header("authorization"))
}

fn stable_order(j: &mut Judge) {
    let mut orders: HashMap<_, Vec<&str>> = HashMap::new();
    for listing in j.transcripts().flat_map(complete).filter(|it| it.items().nth(1).is_some()) {
        let order = listing.identities();
        let mut set = order.clone();
        set.sort_unstable();
        // Each era may have a handler of its own.
        let set = (listing.pages[0].revision.is_modern(), set);
        let Some(first) = orders.get(&set) else {
            orders.insert(set, order);
            continue;
        };
        j.pass();
        if let Some(place) = first.iter().zip(&order).position(|(a, b)| a != b) {
            let (before, now) = (first[place], order[place]);
            let message = format!(
                "The same tools were listed in different orders: number {} was `{before}`, and then `{now}`",
                place + 1
            );
            j.fail("order", message).during(&listing.pages[0]);
        }
    }
}

fn stable_set(j: &mut Judge) {
    // A set may change over time, and then two connections prove nothing.
    let mut changes =
        j.messages().any(|(_, it)| it.method() == Some("notifications/tools/list_changed"));
    let mut fresh: IndexMap<_, Vec<&Listing>> = IndexMap::new();
    for transcript in j.transcripts() {
        let mut firsts = IndexMap::new();
        for listing in complete(transcript) {
            let first = *firsts.entry(audience(transcript, listing)).or_insert(listing);
            changes |= names(first) != names(listing);
        }
        firsts.into_iter().for_each(|(audience, it)| fresh.entry(audience).or_default().push(it));
    }
    if changes {
        return j.skip("the tools change over time");
    }
    for listings in fresh.values() {
        for other in &listings[1..] {
            let (first, later) = (names(listings[0]), names(other));
            let differing: Vec<_> = first.symmetric_difference(&later).copied().collect();

            j.pass();
            if differing.is_empty() {
                continue;
            }
            let names = text::some_of(&differing, 4);
            j.fail("set", format!("Two connections were offered different tools: {names}"))
                .during(&other.pages[0]);
        }
    }
}

fn stable_definitions(j: &mut Judge) {
    let mut firsts = HashMap::new();
    for (transcript, listing) in
        j.transcripts().flat_map(|it| complete(it).map(move |list| (it, list)))
    {
        let key = (listing.pages[0].revision, audience(transcript, listing));
        let Some(first) = firsts.get(&key) else {
            // Two tools with one name cannot be told apart.
            let by_name: HashMap<_, _> =
                listing.items().map(|tool| (ListKind::Tools.identity(tool), tool)).collect();
            firsts.extend((by_name.len() == listing.items().count()).then_some((key, by_name)));
            continue;
        };
        for (page, tool) in listing.items_with_pages() {
            let name = ListKind::Tools.identity(tool);
            let Some(before) = first.get(name) else { continue };
            j.pass();
            if *before != tool {
                let pointer = first_difference(before, tool);
                let message = format!(
                    "The definition of `{name}` differed between two listings, at `{pointer}`"
                );
                j.fail("definition", message).showing_part(page, tool, &pointer).on_item(
                    page,
                    ListKind::Tools,
                    tool,
                );
            }
        }
    }
}

/// The pointer of the first member in which two values differ.
fn first_difference(a: &Value, b: &Value) -> String {
    let mut keys = json::entries(b).chain(json::entries(a)).map(|(key, _)| key);
    match keys.find(|key| a.get(key) != b.get(key)).filter(|_| a.is_object() && b.is_object()) {
        Some(key) => json::pointer_step(key) + &first_difference(&a[key], &b[key]),
        None => String::new(),
    }
}
