//! Answers from a recording, in the order in which it was made.
//!
//! The writes to a host (all methods but GET, HEAD and OPTIONS) divide its entries into stages. A
//! read is answered from the stage that the launch has reached, so a list changes after a write and
//! not before. Equal requests within a stage get their answers in turn, and then the last again.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use url::Url;

use super::har::{Entry, Har, HarError};
use super::matching::{self, Parts, Wildcards};
use super::message::{Reply, Request, host_of};
use crate::{secrets, text};

pub struct Recording {
    entries: Vec<Recorded>,
    /// The tests that entries were recorded in. The first stands for those outside any test.
    tests: IndexSet<Option<String>>,
    /// The wildcards that entries have for each method and host. The most exact come first.
    wildcards: HashMap<(String, String), BTreeSet<Wildcards>>,
    /// For each key and test, the places of its entries.
    by_key: HashMap<u64, IndexMap<usize, Vec<usize>>>,
    pub(super) backend_url: Option<Url>,
}

struct Recorded {
    entry: Entry,
    parts: Parts,
    /// How many writes its test had sent to its host, this one included.
    stage: usize,
}

/// How far one launch has come in a recording.
#[derive(Default)]
pub(super) struct Position {
    /// The stage that has been reached, for each test and host.
    stages: HashMap<(usize, String), usize>,
    /// How often each run of equal requests was asked for, by the place of its first entry.
    turns: HashMap<usize, usize>,
    /// The test whose entry has answered the latest write.
    written_in: Option<usize>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self, HarError> {
        let har = Har::read(path)?;
        let (entries, wildcards, by_key) = Default::default();
        let tests = IndexSet::from([None]);
        let mut recording = Self { entries, tests, wildcards, by_key, backend_url: None };
        let mut stages = HashMap::new();
        har.entries(path)?.into_iter().flatten().for_each(|it| recording.add(it, &mut stages));
        recording.backend_url = har.backend_url().or_else(|| recording.only_origin());
        Ok(recording)
    }

    fn add(&mut self, entry: Entry, stages: &mut HashMap<(usize, String), usize>) {
        let parts = Parts::of(&entry.request);
        let (test, _) = self.tests.insert_full(entry.test.clone());
        let stage = stages.entry((test, parts.host().into())).or_default();
        *stage += usize::from(!entry.request.method.is_safe());
        if entry.reply.is_some() {
            let wildcards = parts.wildcards(entry.lacks_request_body);
            let of_key = self.by_key.entry(parts.key(&wildcards)).or_default();
            of_key.entry(test).or_default().push(self.entries.len());
            self.wildcards.entry(parts.route()).or_default().insert(wildcards);
        }
        self.entries.push(Recorded { entry, parts, stage: *stage });
    }

    pub(super) fn urls(&self) -> impl Iterator<Item = &Url> {
        self.entries.iter().map(|it| &it.entry.request.url)
    }

    fn only_origin(&self) -> Option<Url> {
        let first = self.urls().next()?;
        self.urls().all(|it| it.origin() == first.origin()).then(|| first.join("/").ok())?
    }

    /// The entries of `test` come first, and those of any other will do.
    pub(super) fn answer(
        &self,
        request: &Request,
        test: Option<&str>,
        position: &mut Position,
    ) -> Option<&Reply> {
        let parts = Parts::of(request);
        let mut wildcards = self.wildcards.get(&parts.route())?.iter();
        let by_test = wildcards.find_map(|it| self.by_key.get(&parts.key(it)))?;
        let own = test.and_then(|name| self.tests.get_index_of(&Some(name.to_owned())));
        let mut preferred = own.into_iter().chain(position.written_in).chain([0]);
        let (test, places) =
            preferred.find_map(|it| by_test.get_key_value(&it)).or(by_test.first())?;

        let reached = position.stages.entry((*test, parts.host().into())).or_default();
        let stage_of = |place: &usize| self.entries[*place].stage;
        let mut next_of = |run: &[usize]| {
            let turn = position.turns.entry(run[0]).or_default();
            *turn += 1;
            run[(*turn).min(run.len()) - 1]
        };
        let place = if request.method.is_safe() {
            // A read that was recorded only after a later write is answered from its first stage.
            let stage = (*reached).max(stage_of(&places[0]));
            let so_far = &places[..places.partition_point(|it| stage_of(it) <= stage)];
            match &so_far[so_far.partition_point(|it| stage_of(it) < stage)..] {
                [] => *so_far.last()?,
                run => next_of(run),
            }
        } else {
            let place = next_of(places);
            (*reached, position.written_in) = ((*reached).max(stage_of(&place)), Some(*test));
            place
        };
        self.entries[place].entry.reply.as_ref()
    }

    /// The entry that is most like `request`, and how it differs. It looks at every entry.
    pub(super) fn nearest(&self, request: &Request) -> Option<String> {
        let live = Parts::of(request);
        let path = text::clip(request.url.path(), 200);
        let distance = |it: &&Recorded| {
            let places = it.parts.differences(&live, it.entry.lacks_request_body);
            let recorded = text::clip(it.entry.request.url.path(), 200);
            let is_elsewhere = places.iter().any(|it| it.starts_with('/'));
            let of_path = if is_elsewhere { strsim::levenshtein(&recorded, &path) } else { 0 };
            let of_route = places.iter().filter(|it| matches!(**it, "method" | "host")).count();
            (of_path + 4 * of_route, places.len())
        };
        let nearest = self.entries.iter().min_by_key(distance)?;
        let places = nearest.parts.differences(&live, nearest.entry.lacks_request_body);
        let places = IndexSet::<String>::from_iter(places.into_iter().map(matching::in_words));
        let how = match &Vec::from_iter(places)[..] {
            [] => "which was saved without the body of its reply".into(),
            places => format!("which differs in {}", text::some_of(places, 3)),
        };
        let Request { method, url, .. } = &nearest.entry.request;
        let rest = secrets::brief(nearest.entry.request.path_and_query());
        Some(format!("`{method} {}{rest}`, {how}", host_of(url)))
    }
}
