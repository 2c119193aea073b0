//! A Node server's packages: the `node_modules` of its project, and of whatever it loads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::disk::{self, entries, name};
use super::loads::Loads;
use super::{Installed, Survey};
use crate::measure::NotMeasured;
use crate::measure::startup::Server;

const MODULES: &str = "node_modules";
/// Packages whose script runs somebody else's server.
const RUNNERS: [&str; 4] = ["ts-node", "tsx", "vite-node", "jiti"];

pub(crate) fn survey(server: &Server, loads: Option<&Loads>) -> Survey {
    let entry = loads.and_then(|loads| loads.entry.clone()).or_else(|| server.script());
    let own = entry.as_deref().and_then(package_of).filter(|own| !RUNNERS.contains(&&**own));
    let files = loads.iter().flat_map(|loads| &loads.modules).map(|module| &*module.file);
    let foreign: Vec<_> = files
        .filter_map(|file| Some((file, package_of(file)?)))
        .filter(|(_, package)| Some(package) != own.as_ref())
        .collect();
    let folders = folders(entry.as_deref(), foreign.iter().map(|(file, _)| *file));
    Survey {
        installed: folders.map(|folders| {
            let mut names = names_in(folders.iter().cloned().collect());
            names.retain(|name| Some(name) != own.as_ref());
            Installed { names, bytes: disk::bytes(folders) }
        }),
        loaded: Ok(foreign.into_iter().map(|(_, package)| package).collect()),
        imports: Vec::new(),
    }
}

fn folders<'a>(
    entry: Option<&Path>,
    loaded: impl Iterator<Item = &'a Path>,
) -> Result<BTreeSet<PathBuf>, NotMeasured> {
    let entry = entry.ok_or(NotMeasured::NoScript)?;
    let project = entry.ancestors().find(|folder| is_project(folder));
    let project = project.ok_or(NotMeasured::NoPackageJson)?;
    let mut folders =
        BTreeSet::from([project_modules(entry).unwrap_or_else(|| project.join(MODULES))]);
    for folder in loaded.filter_map(Path::parent).collect::<BTreeSet<_>>() {
        folders.insert(project_modules(folder).ok_or(NotMeasured::GlobalPackages)?);
    }
    let real = folders.iter().filter_map(|folder| folder.canonicalize().ok());
    Some(real.collect::<BTreeSet<_>>())
        .filter(|folders| !folders.is_empty())
        .ok_or(NotMeasured::NoNodeModules)
}

fn is_project(folder: &Path) -> bool {
    folder.join("package.json").is_file()
}

/// The outermost `node_modules` around `path` that is a project's, which a global one is not.
fn project_modules(path: &Path) -> Option<PathBuf> {
    let is_in_project =
        |folder: &&Path| folder.ends_with(MODULES) && folder.parent().is_some_and(is_project);
    path.ancestors().filter(is_in_project).last().map(Into::into)
}

fn package_of(file: &Path) -> Option<String> {
    let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
    match &parts[parts.iter().rposition(|part| part == MODULES)? + 1..] {
        [scope, name, _, ..] if scope.starts_with('@') => Some(format!("{scope}/{name}")),
        [name, _, ..] if !name.starts_with(['.', '@']) => Some(name.to_string()),
        _ => None,
    }
}

/// A link is either pnpm's, to a folder that is counted, or a workspace's, to the project's own code.
fn names_in(mut folders: Vec<PathBuf>) -> BTreeSet<String> {
    let subfolders = |folder: &Path| entries(folder).filter(|it| !it.is_symlink() && it.is_dir());
    let mut names = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        for child in subfolders(&folder) {
            let packages: Vec<_> = match name(&child) {
                group if group.starts_with('@') || group == ".pnpm" => subfolders(&child).collect(),
                _ => vec![child],
            };
            for package in packages {
                let manifest = package.join("package.json");
                names.extend(package_of(&manifest).filter(|_| manifest.is_file()));
                folders.extend(Some(package.join(MODULES)).filter(|nested| !nested.is_symlink()));
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in files {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), "{}").unwrap();
        }
        (folder, root)
    }

    #[test]
    fn packages_are_counted_by_name_wherever_they_are_nested() {
        let (_folder, root) = tree(&[
            "node_modules/a/package.json",
            "node_modules/a/test/node_modules/sample/package.json",
            "node_modules/@s/b/package.json",
            "node_modules/@s/b/node_modules/a/package.json",
            "node_modules/.pnpm/c@1.0.0/node_modules/c/package.json",
            "node_modules/.cache/package.json",
        ]);
        assert_eq!(Vec::from_iter(names_in(vec![root.join(MODULES)])), ["@s/b", "a", "c"]);
    }

    #[test]
    fn the_neighbours_of_a_global_install_are_not_the_servers() {
        let (_folder, root) = tree(&[
            "node_modules/server/package.json",
            "node_modules/server/node_modules/a/package.json",
            "node_modules/other/package.json",
        ]);
        let entry = root.join("node_modules/server/main.js");
        let loading = |file: &str| folders(Some(&entry), [&*root.join(file)].into_iter());
        let own = root.join("node_modules/server/node_modules");
        assert_eq!(loading("node_modules/server/node_modules/a/x.js").unwrap(), [own].into());
        assert!(matches!(loading("node_modules/other/x.js"), Err(NotMeasured::GlobalPackages)));
    }
}
