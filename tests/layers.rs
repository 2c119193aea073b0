//! A module imports only from rows below its own, so that `src` has no cycle.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

/// The top row first, as docs/architecture.md shows them.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["config"],
    &["runner"],
    &["render", "gate", "census", "host"],
    &["rules"],
    &["scenario", "measure"],
    &["caller", "proxy", "package"],
    &["client", "auth"],
    &["transport"],
    &["backend"],
    &["sandbox"],
    &["record", "model"],
    &["guess"],
    &["secrets"],
    &["protocol"],
    &["deadline"],
    &["limits", "progress", "setting"],
    &["text"],
];

fn row(module: &str) -> usize {
    let found = ROWS.iter().position(|row| row.contains(&module));
    found.unwrap_or_else(|| panic!("`{module}` needs a row"))
}

/// The top-level modules that `source` names. `depth` is how many `super`s lead to the crate's root.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let path = Regex::new(&format!(r"(?:\bcrate::|(?:super::){{{depth}}})(\w+|\{{[^;]*)")).unwrap();
    let (inner, name) =
        (Regex::new(r"::(?:\{[^{}]*\}|\w+|\*)").unwrap(), Regex::new(r"\w+").unwrap());
    let mut found = BTreeSet::new();
    for rest in path.captures_iter(source) {
        let heads = inner.replace_all(&rest[1], "");
        found.extend(name.find_iter(&heads).map(|it| it.as_str().to_owned()));
    }
    // In an inline module, one more `super` is needed, and the name is then an item's.
    found.retain(|name| ROWS.concat().contains(&name.as_str()));
    found
}

fn violations(path: &Path, module: &str, depth: usize, found: &mut Vec<String>) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
            violations(&entry, module, depth + usize::from(!entry.ends_with("mod.rs")), found);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let source = fs::read_to_string(path).unwrap();
        let is_rule = module == "rules" && !path.ends_with("testing.rs");
        let is_wrong = |other: &String| {
            (other != module && row(other) <= row(module))
                || (is_rule && NOT_FOR_RULES.contains(&&**other))
        };
        let wrong = imports(&source, depth).into_iter().filter(is_wrong);
        found.extend(wrong.map(|other| format!("{} imports {other}", path.display())));
        if is_rule && source.contains("::now()") {
            found.push(format!("{} reads a clock", path.display()));
        }
    }
}

/// Rules are pure functions of the record, so they neither talk to a server nor read a clock.
const NOT_FOR_RULES: [&str; 7] =
    ["scenario", "caller", "client", "auth", "transport", "sandbox", "deadline"];

#[test]
fn every_import_points_down() {
    let mut found = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main", "internals"].contains(&module) {
            row(module);
            violations(&path, module, 1, &mut found);
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let source = "use crate::{text, rules::{self, auth}}; use super::super::cli::X; crate::gate::f(super::model::Y);";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["cli", "gate", "rules", "text"]);
}

/// The caller keeps its own dialer and connection private. This holds that neither a
/// scenario nor a load makes others.
#[test]
fn scenarios_and_loads_reach_a_server_only_through_the_caller() {
    fn check(path: &Path, way_past: &Regex) -> usize {
        if path.is_dir() {
            return fs::read_dir(path)
                .unwrap()
                .map(|it| check(&it.unwrap().path(), way_past))
                .sum();
        }
        let source = fs::read_to_string(path).unwrap_or_default();
        assert_eq!(way_past.find(&source).map(|it| it.as_str()), None, "{}", path.display());
        1
    }
    let way_past = Regex::new(r"\b(?:Connection|Dialer|Ledger|HttpLink|reqwest)\b").unwrap();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert!(check(&src.join("scenario"), &way_past) > 20);
    assert!(check(&src.join("measure/load"), &way_past) > 2);
}
