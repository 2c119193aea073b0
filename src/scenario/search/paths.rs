//! The paths that a sandboxed tool is given, and the ways to spell them.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use url::Url;

use crate::caller::Session;
use crate::guess::path::{self, FOLDER, PathArgument};
use crate::sandbox::SAMPLES;
use crate::text;

/// The folder with which a path begins. A relative path has none.
pub(super) type Spelling = Option<PathBuf>;

pub(super) struct Paths {
    folders: Vec<PathBuf>,
    own_files: Vec<(PathBuf, String)>,
    /// The kinds of file that many of the server's tools speak of.
    usual_kinds: Vec<&'static str>,
    /// The spelling that has worked last.
    pub proven: Option<Spelling>,
}

impl Paths {
    /// `None` outside a sandbox, where a path would lead to the user's real files.
    pub(super) fn new(session: &Session<'_>) -> Option<Self> {
        let sandbox = session.sandbox().filter(|_| session.calls.is_sandboxed)?;
        let watch = session.watch()?;
        let (mut counts, mut tools) = (indexmap::IndexMap::<_, usize>::new(), 0);
        for tool in session.tools().take(200) {
            let said = format!(
                "{} {}",
                tool["name"],
                text::clip(tool["description"].as_str().unwrap_or_default(), 200)
            );
            path::kinds(&said).into_iter().for_each(|kind| *counts.entry(kind).or_default() += 1);
            tools += 1;
        }
        counts.sort_by(|_, a, _, b| b.cmp(a));
        let usual_kinds = counts
            .into_iter()
            .filter(|(_, count)| 4 * count >= tools)
            .map(|it| it.0)
            .take(2)
            .collect();
        Some(Self {
            folders: watch.folders(),
            own_files: sandbox.ordinary_files(),
            usual_kinds,
            proven: None,
        })
    }

    /// The relative one first.
    pub(super) fn spellings(&self) -> impl Iterator<Item = Spelling> {
        [None].into_iter().chain(self.folders.iter().cloned().map(Some))
    }

    /// The relative paths to try. Only a tool that `reads` gets the user's files, since a changed
    /// one could be the server's own.
    pub(super) fn candidates(&self, wanted: &PathArgument, tool: &str, reads: bool) -> Vec<String> {
        let is_folder = wanted.kinds == [FOLDER];
        let usual = self.usual_kinds.iter().chain(&["txt", FOLDER]).filter(|_| !is_folder);
        let kinds = IndexSet::<_>::from_iter(wanted.kinds.iter().chain(usual).copied());
        let new = kinds
            .iter()
            .take(if wanted.is_output { 2 } else { 0 })
            .map(|kind| new_path(tool, kind));
        new.chain(kinds.iter().flat_map(|kind| self.of_kind(kind, reads))).collect()
    }

    /// A file of the user's with this extension, if there is one, and then the sample.
    pub(super) fn of_kind(&self, kind: &str, reads: bool) -> Vec<String> {
        if kind == FOLDER {
            return vec![SAMPLES.into()];
        }
        let has_kind = |path: &&String| {
            Path::new(path).extension().is_some_and(|it| it.eq_ignore_ascii_case(kind))
        };
        let own = self.own_files.iter().map(|(_, path)| path).find(has_kind).filter(|_| reads);
        own.cloned().into_iter().chain([format!("{SAMPLES}/sample.{kind}")]).collect()
    }

    pub(super) fn spell(&self, path: &str, spelling: &Spelling, is_uri: bool) -> String {
        if spelling.is_none() && !is_uri {
            return path.into();
        }
        let own = self.own_files.iter().find(|(_, it)| it == path).map(|(folder, _)| folder);
        let absolute = own.or(spelling.as_ref()).unwrap_or(&self.folders[0]).join(path);
        match Url::from_file_path(&absolute) {
            Ok(uri) if is_uri => uri.into(),
            _ => absolute.to_string_lossy().into_owned(),
        }
    }
}

/// A path at which there is nothing yet. Each tool has its own.
pub(super) fn new_path(tool: &str, kind: &str) -> String {
    let name = text::words(&text::clip(tool, 60)).join("-");
    format!("{SAMPLES}/new-{name}{}{kind}", if kind == FOLDER { "" } else { "." })
}
