//! Pagination.

use crate::limits::Limit;
use crate::protocol::{ListKind, MODERN, codes, headers};
use crate::record::ProbeSet::BogusCursor;
use crate::record::probes::BOGUS_CURSOR;
use crate::record::{Failure, Listing, Unfinished};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

const SPEC: &str = "server/utilities/pagination";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/pagination",
        explains_missing_list: true,
        spec: SPEC,
        summary: "a list cannot be followed to its end",
        why: "A client loops for ever, or gives up and shows part of the list. mcpbench gives such a list no weight.",
        fix: "Give a new `nextCursor` with each page, accept it back, and leave it out on the last page.",
        idle: "the server lists nothing",
        check: pagination,
        ..Rule::ERROR
    },
    Rule {
        id: "catalogue/page-cache-scope",
        revisions: MODERN,
        spec: "server/utilities/caching",
        summary: "the pages of one list have different cache scopes",
        why: "A shared cache could keep part of a private list.",
        fix: "Give every page the `cacheScope` of the first.",
        idle: "no list has a second page",
        check: page_cache_scope,
        ..Rule::ERROR
    },
    Rule {
        id: "catalogue/invalid-cursor",
        is_sdk_default: true,
        needs: Probes(&[BogusCursor]),
        spec: SPEC,
        summary: "a cursor that the server never gave is not refused with -32602",
        why: "A client with a stale cursor gets the first page again. The official SDKs do not check it, without harm.",
        fix: "Refuse an unknown cursor with error -32602.",
        idle: "the server lists nothing",
        check: |j| {
            j.expect_code(j.answered(BOGUS_CURSOR), codes::INVALID_PARAMS, "A made-up cursor")
        },
        ..Rule::NOTE
    },
];

fn listings<'a>(j: &Judge<'a>) -> Vec<&'a Listing> {
    ListKind::ALL.into_iter().flat_map(|kind| j.listings(kind)).collect()
}

fn pagination(j: &mut Judge) {
    for listing in listings(j) {
        let Some(unfinished) = &listing.unfinished else {
            j.pass();
            continue;
        };
        let (method, last) = (listing.kind.method(), listing.last_page());
        let cause = listing.trouble().unwrap_or_default();
        let limit = match (unfinished, &last.failure) {
            (Unfinished::Limit(limit), _) | (_, Some(Failure::Limit(limit))) => Some(*limit),
            _ => None,
        };
        let is_in_new_session =
            last.sent_header(headers::SESSION) != listing.pages[0].sent_header(headers::SESSION);
        let is_no_fault = match (limit, unfinished) {
            (Some(Limit::Memory | Limit::Time), _) => true,
            // A server may well have that many resources. No model takes that many tools.
            (Some(_), _) => listing.kind != ListKind::Tools,
            (None, Unfinished::CursorLoop) => false,
            // A first page that fails, a page that cannot be read and an exit have rules of their own.
            (None, Unfinished::FirstPage) => continue,
            (None, Unfinished::LaterPage) => {
                last.has_exited()
                    || last.has_unreadable_reply()
                    || last.was_turned_away()
                    || last.was_cut_off()
                    || is_in_new_session
                    || (last.status() == Some(404) && last.sent_header(headers::SESSION).is_some())
            }
            (None, _) => true,
        };
        if is_no_fault {
            j.skip(format!("{method}: {cause}"));
            continue;
        }
        let draft = j.fail(method, format!("{method} cannot be finished: {cause}")).on(last);
        if last.request.params["cursor"] == "" {
            draft.fix("Leave `nextCursor` out on the last page. An empty string is a cursor too.");
        } else if matches!(limit, Some(Limit::Message | Limit::Nesting)) {
            draft.fix("Send smaller definitions, and fewer on each page.");
        }
    }
}

fn page_cache_scope(j: &mut Judge) {
    for listing in listings(j) {
        let mut scopes = listing
            .pages
            .iter()
            .filter_map(|page| Some((page, page.result()?["cacheScope"].as_str()?)));
        let Some((_, first)) = scopes.next() else { continue };
        for (page, scope) in scopes {
            j.expect(scope == first, page, page.method(), || {
                format!(
                    "The first page of {} is `{first}`, and a later one `{scope}`",
                    page.method()
                )
            });
        }
    }
}
