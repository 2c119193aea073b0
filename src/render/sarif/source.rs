//! Finds where a server's source names a tool, a prompt or a resource.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::repository::Repository;
use crate::model::TargetReport;
use crate::pattern;

/// Files that stand for a whole project, best first.
const MANIFESTS: [&str; 7] = [
    "mcpbench.toml",
    "server.json",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "go.mod",
    "README.md",
];
/// How much source is searched for one server.
const MOST_BYTES: usize = 64 << 20;
/// A longer line is the work of a bundler.
const LONGEST_LINE: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
}

/// How likely a file is to be the server's own. The greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Relevance {
    is_handwritten: bool,
    /// It is the script, or is not a test or an example.
    is_product: bool,
    /// How many folders it shares with the script, or else with the current folder.
    nearness: usize,
}

pub(crate) struct Source<'a> {
    repository: &'a Repository,
    /// The path of the script as the command spells it.
    named_script: Option<String>,
    script: Option<&'a str>,
    places: HashMap<&'a str, Place<'a>>,
}

impl<'a> Source<'a> {
    /// Searches for those of `subjects` that the server offers.
    pub(crate) fn of(
        target: &'a TargetReport,
        subjects: impl Iterator<Item = &'a str>,
        repository: &'a Repository,
    ) -> Self {
        let words = target.command.iter().flat_map(|it| shell_words::split(it).unwrap_or_default());
        let named_script = words.into_iter().find(|word| is_source(word));
        let script = named_script.as_deref().and_then(|script| find_script(script, repository));
        let tools = target.tools().iter().map(|tool| &tool.name);
        let offered: HashSet<_> = tools
            .chain(target.prompts.iter().map(|prompt| &prompt.name))
            .chain(target.resources.iter().map(|resource| &resource.uri))
            .chain(&target.templates)
            .map(String::as_str)
            .collect();
        let wanted: HashSet<_> = subjects.filter(|subject| offered.contains(subject)).collect();
        let mut source = Self { repository, named_script, script, places: HashMap::new() };
        if !wanted.is_empty() {
            source.search(&wanted);
        }
        source
    }

    /// Where the first of `subjects` is named, or else the top of a file that stands for the server.
    pub(crate) fn place_of(&self, subjects: &[impl AsRef<str>]) -> Option<Place<'_>> {
        let named = subjects.iter().find_map(|subject| self.places.get(subject.as_ref()));
        named.copied().or_else(|| Some(Place { file: self.main_file()?, line: 1 }))
    }

    fn main_file(&self) -> Option<&str> {
        let repository = self.repository;
        // A saved report may be rendered far from the source, where its own word is the best guess.
        let unseen = || {
            let script = self.named_script.as_deref()?.trim_start_matches("./");
            let is_inside = pattern!(r"^\w[\w./-]*$").is_match(script) && !script.contains("..");
            (is_inside && !repository.is_checkout()).then_some(script)
        };
        let any = || repository.files().min_by_key(|it| (!is_source(it), it.matches('/').count()));
        self.script.or_else(|| repository.nearest(&MANIFESTS)).or_else(unseen).or_else(any)
    }

    fn search(&mut self, wanted: &HashSet<&'a str>) {
        let current = self.repository.current();
        let files = self.repository.files().filter(|file| is_source(file));
        let mut files: Vec<_> = files.map(|file| (self.relevance(file, &current), file)).collect();
        files.sort_by_key(|(relevance, _)| std::cmp::Reverse(*relevance));
        let (mut best, mut searched) = (HashMap::new(), 0);
        for (relevance, file) in files {
            let Some(text) = self.repository.read(file) else { continue };
            for (name, line, is_declared) in mentions(&text, wanted) {
                let rank = Some((relevance, is_declared, Some(file) == self.script));
                if rank > best.get(name).copied().flatten() {
                    best.insert(name, rank);
                    self.places.insert(name, Place { file, line });
                }
            }
            searched += text.len();
            if searched > MOST_BYTES {
                break;
            }
        }
    }

    fn relevance(&self, file: &str, current: &str) -> Relevance {
        let built =
            pattern!(r"(?:^|/)(?:dist|build|out|vendor|node_modules)/|\.(?:min\.js|d\.ts)$");
        let aside = pattern!(r"(?i)(?:^|[/._-])(?:tests?|specs?|examples?|fixtures?|mocks?)[/._-]");
        let anchor = self.script.unwrap_or(current).split('/');
        let folders = file.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
        Relevance {
            is_handwritten: !built.is_match(file),
            is_product: Some(file) == self.script || !aside.is_match(file),
            nearness: folders.zip(anchor).take_while(|(a, b)| a == b && !a.is_empty()).count(),
        }
    }
}

fn is_source(file: &str) -> bool {
    pattern!(r"\.(?:[cm]?[jt]s|[jt]sx|py|rs|go|java|kt|cs|rb|php|swift|exs?|dart|scala|sh)$")
        .is_match(file)
}

/// The report does not say where the server was started, so a path from elsewhere may match too.
fn find_script<'a>(script: &str, repository: &'a Repository) -> Option<&'a str> {
    repository.resolve(Path::new(script)).or_else(|| {
        let script = Path::new(script.trim_start_matches("./"));
        let mut alike = repository.files().filter(|file| Path::new(file).ends_with(script));
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// Each wanted name that `text` has as a whole string or as a function's name, with its line, and
/// whether it is declared there as a tool, a prompt or a resource.
fn mentions<'a>(text: &str, wanted: &HashSet<&'a str>) -> Vec<(&'a str, usize, bool)> {
    let candidate = pattern!(
        r#""([^"]*)"|'([^'"]*)'|`([^`'"]*)`|(?:def|fn|func|function|fun) +([A-Za-z0-9_]+)"#
    );
    let declares = pattern!(r"(?i)tool|prompt|resource|\bname\W{0,3}[:=]");
    let is_comment = |line: &str| pattern!(r"^\s*(?://|/?\*|# )").is_match(line);
    let lines: Vec<_> = text.lines().collect();
    let mut found = Vec::new();
    let code =
        lines.iter().enumerate().filter(|(_, it)| it.len() <= LONGEST_LINE && !is_comment(it));
    for (index, line) in code {
        for (_, [word]) in candidate.captures_iter(line).map(|it| it.extract()) {
            let Some(&name) = wanted.get(word) else { continue };
            let is_declared =
                lines[index.saturating_sub(1)..=index].iter().any(|it| declares.is_match(it));
            // A plain word such as "search" occurs by chance.
            if is_declared || !name.bytes().all(|byte| byte.is_ascii_lowercase()) {
                found.push((name, index + 1, is_declared));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Where a finding on the tool `name` points, among `files`.
    fn place(command: &str, name: &str, files: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let catalogue = json!({"tools": [{"name": name, "definition": {}}]});
        let target =
            json!({"name": "a", "status": "measured", "command": command, "catalogue": catalogue});
        let target = serde_json::from_str(&target.to_string()).unwrap();
        let repository = Repository::around(folder.path());
        let source = Source::of(&target, [name].into_iter(), &repository);
        source.place_of(&[name]).map_or("nowhere".into(), |it| format!("{}:{}", it.file, it.line))
    }

    #[test]
    fn a_declaration_is_found_in_each_style() {
        for (file, text) in [
            ("a.ts", "// \"get_note\" reads\r\nserver.registerTool(\r\n  'get_note',"),
            ("a.py", "HELP = ['get_note']\n@mcp.tool()\nasync def get_note(id):"),
            ("a.rs", "fn get_notes() {}\n#[tool]\nfn get_note(&self) {}"),
            ("a.go", "\n\nx := T{Title: \"it's\", Name: \"get_note\"}"),
        ] {
            assert_eq!(place("./server", "get_note", &[(file, text)]), format!("{file}:3"));
        }
    }

    #[test]
    fn the_servers_own_source_wins_over_its_build_its_tests_and_its_neighbours() {
        let files = ["a/src/x.ts", "b/dist/main.js", "b/src/a.test.ts", "b/src/x.ts"];
        let files = files.map(|file| (file, "tool('get_note')"));
        assert_eq!(place("node b/dist/main.js", "get_note", &files), "b/src/x.ts:1");
    }

    #[test]
    fn without_a_match_a_file_stands_for_the_server() {
        let files = [("app/main.py", "\nmode = 'search'"), ("package.json", "{}")];
        assert_eq!(place("python main.py", "search", &files), "app/main.py:1");
        assert_eq!(place("npx other", "search", &files), "package.json:1");
        assert_eq!(place("npx other", "search", &files[..1]), "app/main.py:1");
        assert_eq!(place("node ./gone.js", "search", &[]), "gone.js:1");
        assert_eq!(place("npx other", "search", &[]), "nowhere");
    }
}
