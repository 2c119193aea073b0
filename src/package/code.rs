//! Searches the code of an installed package for the names of variables.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::Package;
use crate::limits::MIB;

/// A larger package is not searched.
const MOST_BYTES: u64 = 1024 * MIB as u64;
const MOST_BYTES_OF_A_FILE: u64 = 128 * MIB as u64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VariableUse {
    /// The variables that the package's own code reads by name.
    pub read: BTreeSet<String>,
    /// The declared variables whose names are in none of its code, nor in a dependency's.
    pub absent: Vec<String>,
}

/// `installation` holds the package and its dependencies.
pub(crate) fn search(
    package: &Package,
    installation: &Path,
    declared: Vec<String>,
) -> Option<VariableUse> {
    let reads = regex::bytes::Regex::new(
        r#"(?-u)(?:process\.env\.|(?:process\.env|environ)\[\s*["']|(?:environ\.get|getenv|env\.get)\(\s*["'])([A-Z][A-Z0-9_]+)"#,
    );
    let (reads, mut budget) = (reads.ok()?, MOST_BYTES);
    let mut found = VariableUse { absent: declared, ..VariableUse::default() };
    let own = package.own_paths.iter().flat_map(|path| code_in(path, false)).map(|it| (it, true));
    for (file, is_own) in own.chain(code_in(installation, true).map(|it| (it, false))) {
        if !is_own && found.absent.is_empty() {
            break;
        }
        let size = file.metadata().ok()?.len();
        budget = budget.checked_sub(size).filter(|_| size <= MOST_BYTES_OF_A_FILE)?;
        let code = std::fs::read(file.path()).ok()?;
        found.absent.retain(|name| memchr::memmem::find(&code, name.as_bytes()).is_none());
        if is_own {
            let names = reads.captures_iter(&code);
            found.read.extend(names.map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
        }
    }
    Some(found)
}

/// Scripts and native programs. A manual or a manifest may name a variable that nothing reads.
fn code_in(top: &Path, with_dependencies: bool) -> impl Iterator<Item = DirEntry> + use<> {
    const CODE: [&str; 12] =
        ["js", "mjs", "cjs", "ts", "py", "sh", "exe", "dll", "so", "dylib", "node", "wasm"];
    let is_entered = move |it: &DirEntry| match it.file_name().to_str() {
        Some(".git") => false,
        Some(name) if name.ends_with("-info") => false,
        Some("node_modules" | "site-packages") => with_dependencies,
        _ => true,
    };
    let is_code = |it: &DirEntry| match it.path().extension() {
        Some(extension) => CODE.iter().any(|known| extension == *known),
        None => !it.file_name().as_encoded_bytes().starts_with(b"."),
    };
    let entries = WalkDir::new(top).into_iter().filter_entry(is_entered).flatten();
    entries.filter(move |it| it.file_type().is_file() && is_code(it))
}
