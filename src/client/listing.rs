//! Follows a list through its pages.

use std::collections::HashSet;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Connection, Exchange, Probe, Request};
use crate::limits::{CURSOR_BYTES, ITEMS, Limit, PAGES};
use crate::protocol::{ListKind, json};

#[derive(Clone, Debug)]
pub struct Listing {
    pub kind: ListKind,
    /// Never empty. The last is the one that failed, if one did.
    pub pages: Vec<Exchange>,
    pub unfinished: Option<Unfinished>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unfinished {
    #[error("{0}")]
    FirstPage(String),
    #[error("a later page failed: {0}")]
    LaterPage(String),
    #[error("a page holds no list")]
    NoList,
    #[error("the server gave a cursor that it had given before, so the pages loop for ever")]
    CursorLoop,
    #[error(transparent)]
    Limit(Limit),
}

impl Listing {
    /// A list of one page, or the first of more.
    pub fn of(kind: ListKind, page: Exchange) -> Self {
        Self { kind, pages: vec![page], unfinished: None }
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished.is_none()
    }

    pub fn items(&self) -> impl Iterator<Item = &Value> {
        self.pages.iter().flat_map(|page| self.items_on(page))
    }

    pub fn items_on<'a>(&self, page: &'a Exchange) -> &'a [Value] {
        page.result().map_or(&[], |result| json::items(&result[self.kind.key()]))
    }

    /// The items as they were sent.
    pub fn raw_items(&self) -> impl Iterator<Item = &RawValue> {
        self.pages.iter().filter_map(|page| page.reply.as_ref()).flat_map(|reply| {
            let result = json::members(&reply.text).swap_remove("result");
            let list =
                result.and_then(|result| json::members(result.get()).swap_remove(self.kind.key()));
            list.map(|list| json::elements(list.get())).unwrap_or_default()
        })
    }

    pub fn identities(&self) -> Vec<&str> {
        self.items().map(|item| self.kind.identity(item)).collect()
    }
}

impl Connection {
    /// Lists `kind`, adds the listing to the transcript and gives it.
    pub async fn list(&mut self, probe: Probe, kind: ListKind) -> &Listing {
        let first = self.send(Request::bare(probe, kind.method())).await.clone();
        self.list_on(Listing::of(kind, first)).await
    }

    /// Goes on from a first page that has already been asked for.
    pub async fn list_on(&mut self, mut listing: Listing) -> &Listing {
        let (mut cursors, mut count) = (HashSet::new(), 0);
        listing.unfinished = loop {
            let page = &listing.pages[listing.pages.len() - 1];
            let Some(result) = page.result() else {
                let failed = if listing.pages.len() == 1 {
                    Unfinished::FirstPage
                } else {
                    Unfinished::LaterPage
                };
                break Some(failed(page.trouble()));
            };
            count += listing.items_on(page).len();
            // The empty string is a cursor too, but legacy clients commonly take it for the end.
            let cursor = result["nextCursor"]
                .as_str()
                .filter(|cursor| !cursor.is_empty() || page.revision.is_modern());
            match cursor {
                _ if !result[listing.kind.key()].is_array() => break Some(Unfinished::NoList),
                _ if count > ITEMS => break Some(Unfinished::Limit(Limit::Items)),
                None => break None,
                Some(cursor) if !cursors.insert(cursor.to_owned()) => {
                    break Some(Unfinished::CursorLoop);
                }
                Some(_) if listing.pages.len() == PAGES => {
                    break Some(Unfinished::Limit(Limit::Pages));
                }
                Some(cursor) if cursor.len() > CURSOR_BYTES => {
                    break Some(Unfinished::Limit(Limit::Cursor));
                }
                Some(cursor) => {
                    let request = Request::new(
                        page.probe(),
                        listing.kind.method(),
                        json!({"cursor": cursor}),
                    );
                    let page = self.send(request).await.clone();
                    listing.pages.push(page);
                }
            }
        };
        self.transcript.listings.push(listing);
        &self.transcript.listings[self.transcript.listings.len() - 1]
    }
}
