//! A list, page by page.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;
use serde_json::value::RawValue;

use super::Exchange;
use crate::limits::{CURSOR_BYTES, ITEMS, Limit, PAGES};
use crate::protocol::{ListKind, json};

#[derive(Clone, Debug)]
pub struct Listing {
    pub kind: ListKind,
    /// There is at least one page. If a page failed, it is the last.
    pub pages: Vec<Exchange>,
    pub unfinished: Option<Unfinished>,
    /// Each cursor, hashed with the items of the page that gave it.
    cursors: HashSet<u64>,
    count: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Unfinished {
    /// The last page has this cursor, which has not been followed.
    Open(String),
    FirstPage,
    LaterPage,
    NoList,
    CursorLoop,
    Limit(Limit),
}

impl Listing {
    pub fn new(kind: ListKind, first: Exchange) -> Self {
        let (pages, unfinished, cursors, count) = Default::default();
        let mut listing = Self { kind, pages, unfinished, cursors, count };
        listing.push(first);
        listing
    }

    pub fn push(&mut self, page: Exchange) {
        self.count += self.items_on(&page).len();
        self.unfinished = self.after(&page);
        self.pages.push(page);
    }

    fn after(&mut self, page: &Exchange) -> Option<Unfinished> {
        let Some(result) = page.result() else {
            let is_first = self.pages.is_empty();
            return Some(if is_first { Unfinished::FirstPage } else { Unfinished::LaterPage });
        };
        // The empty string is a cursor too, but legacy clients commonly take it for the end.
        let cursor =
            result["nextCursor"].as_str().filter(|it| !it.is_empty() || page.revision.is_modern());
        // A cursor may be a handle that stays the same while the pages move on.
        let names = Vec::from_iter(self.items_on(page).iter().map(|it| self.kind.identity(it)));
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((cursor, names));
        Some(match cursor {
            _ if !result[self.kind.key()].is_array() => Unfinished::NoList,
            _ if self.count > ITEMS => Unfinished::Limit(Limit::Items),
            None => return None,
            Some(_) if self.cursors.contains(&digest) => Unfinished::CursorLoop,
            Some(_) if self.pages.len() + 1 == PAGES => Unfinished::Limit(Limit::Pages),
            Some(cursor) if cursor.len() > CURSOR_BYTES => Unfinished::Limit(Limit::Cursor),
            Some(cursor) => {
                self.cursors.insert(digest);
                Unfinished::Open(cursor.to_owned())
            }
        })
    }

    pub fn last_page(&self) -> &Exchange {
        &self.pages[self.pages.len() - 1]
    }

    /// Why it is not complete, in words.
    pub fn trouble(&self) -> Option<String> {
        Some(match self.unfinished.as_ref()? {
            Unfinished::Open(_) => {
                "the first page came too late for the next to be asked for".into()
            }
            Unfinished::FirstPage => self.last_page().trouble(),
            Unfinished::LaterPage => format!("a later page failed: {}", self.last_page().trouble()),
            Unfinished::NoList => "a page holds no list".into(),
            Unfinished::CursorLoop => {
                "the server gave a page and a cursor that it had given before, so the pages loop for ever"
                    .into()
            }
            Unfinished::Limit(limit) => limit.to_string(),
        })
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished.is_none()
    }

    pub fn items(&self) -> impl Iterator<Item = &Value> {
        self.pages.iter().flat_map(|page| self.items_on(page))
    }

    /// Each item with the page that it came on.
    pub fn items_with_pages(&self) -> impl Iterator<Item = (&Exchange, &Value)> {
        self.pages.iter().flat_map(|page| self.items_on(page).iter().map(move |item| (page, item)))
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
