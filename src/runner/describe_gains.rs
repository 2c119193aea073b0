//! What a server offers a capable client beyond what it offers a plain one.

use std::collections::HashSet;

use crate::measure::tokens;
use crate::model::{CapableClient, TargetReport};
use crate::protocol::{ListKind, json};
use crate::record::probes::{ACCEPTING, FROM_TEST};
use crate::record::{Exchange, Listing, Record, Role};

pub(crate) fn capable_client(
    record: &Record,
    report: &TargetReport,
    weigh: bool,
) -> Option<CapableClient> {
    let is_capable = |it: &&crate::record::Transcript| {
        it.established
            && !it.is_plain()
            && !it.only_takes_forms()
            && Some(it.revision) == record.revision
    };
    let both = |kind| {
        let capable = record.transcripts.iter().filter(is_capable).find_map(|it| it.listing(kind));
        record.listing(kind).zip(capable).filter(|(a, b)| a.is_complete() && b.is_complete())
    };
    let gained =
        |kind| both(kind).map(|(plain, capable)| beyond(capable, plain)).unwrap_or_default();
    let (plain, capable) = both(ListKind::Tools)?;
    let tools = gained(ListKind::Tools);
    let is_gained: HashSet<_> = tools.iter().map(String::as_str).collect();
    let definitions = capable.identities().into_iter().zip(capable.raw_items());
    let weights = definitions
        .filter(|(name, _)| is_gained.contains(name))
        .map(|(_, raw)| tokens::count(&json::compact(raw.get())).ok());
    let called: HashSet<_> = report.calls.iter().map(|call| &*call.tool).collect();
    let mut failing = &called - &report.names_that_succeeded();
    let of_plain =
        record.transcripts.iter().filter(|it| it.is_plain()).flat_map(|it| &it.exchanges);
    let tested = of_plain.filter(|x| x.probe() == FROM_TEST && x.has_worked());
    tested.for_each(|x| _ = failing.remove(x.subject()));
    let calls = record.transcripts.iter().filter(|it| !it.is_plain()).flat_map(|it| &it.exchanges);
    // A declined question is often answered politely, which shows no work.
    let has_worked = |x: &&Exchange| {
        let is_sound = x.is_ordinary_call() && x.has_worked();
        is_sound && x.role() == Role::ToolCall && (x.probe() == ACCEPTING || !x.was_asked())
    };
    let working_tools = calls.filter(has_worked).map(Exchange::subject);
    Some(CapableClient {
        working_tools: working_tools.filter(|name| failing.remove(name)).map(Into::into).collect(),
        tokens: weigh.then(|| weights.sum()).flatten(),
        tools,
        lost_tools: beyond(plain, capable),
        resources: gained(ListKind::Resources),
        prompts: gained(ListKind::Prompts),
    })
}

/// The names in `listing` that `other` lacks.
fn beyond(listing: &Listing, other: &Listing) -> Vec<String> {
    let known: HashSet<_> = other.identities().into_iter().collect();
    listing.identities().into_iter().filter(|it| !known.contains(it)).map(Into::into).collect()
}
