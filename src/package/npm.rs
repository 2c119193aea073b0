//! An npm package: installing it, and reading what it says of itself.

use std::path::Path;

use serde_json::Value;

use super::install::{InstallError, Installation, command};
use super::{Flaw, Kind, Package, PackageCommand};
use crate::protocol::json;
use crate::text;
use crate::transport::script;

pub(super) async fn install(installation: &Installation<'_>) -> Result<Package, InstallError> {
    which::which("npm").map_err(|_| InstallError::NoInstaller("npm"))?;
    let (folder, requirement) = (installation.folder, installation.requirement("@"));
    // With a project of its own here, npm looks for none in the folders above.
    std::fs::write(folder.join("package.json"), "{}")?;
    let scripts = format!("--ignore-scripts={}", !installation.runs_scripts);
    let quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
    let words = [&["npm", "install", &requirement, "--save-prod", "--save", &scripts], &quiet[..]];
    installation.run(command(&words.concat(), &[(installation.is_offline, "--offline")])).await?;

    let project = read_json(&folder.join("package.json"));
    let (name, _) = json::entries(&project["dependencies"]).next().ok_or(InstallError::Nothing)?;
    let modules = folder.join("node_modules");
    let (root, lock) = (modules.join(name), read_json(&modules.join(".package-lock.json")));
    let about = read_json(&root.join("package.json"));
    let with_scripts = json::entries(&lock["packages"])
        .filter(|(_, it)| it["hasInstallScript"] == true && !installation.runs_scripts)
        .filter_map(|(path, _)| path.rsplit("node_modules/").next());
    // The lock has the commands in one form, whichever of npm's three the package uses.
    let commands = json::entries(&lock["packages"][format!("node_modules/{name}")]["bin"]);
    let commands = commands.map(|(name, file)| {
        let file = file.as_str().unwrap_or_default();
        PackageCommand { name: name.clone(), file: file.into(), flaw: flaw_of(&root.join(file)) }
    });
    Ok(Package {
        kind: Kind::Npm,
        name: name.clone(),
        version: about["version"].as_str().unwrap_or_default().into(),
        ownership_marks: Vec::from_iter(about["mcpName"].as_str().map(Into::into)),
        commands: commands.collect(),
        development_dependencies: development_only(&about),
        skipped_scripts: with_scripts.map(Into::into).collect(),
        own_paths: vec![root.clone()],
        programs: modules.join(".bin"),
        root,
        ..Package::default()
    })
}

/// Null for a file that is missing or is no JSON.
pub(super) fn read_json(path: &Path) -> Value {
    text::read_file(path).ok().and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default()
}

pub(super) fn development_only(about: &Value) -> Vec<String> {
    let names = json::entries(&about["devDependencies"]).map(|(name, _)| name);
    names.filter(|name| about["dependencies"][name].is_null()).cloned().collect()
}

fn flaw_of(program: &Path) -> Option<Flaw> {
    if program.is_file() {
        script::defect(program).map(Flaw::FirstLine)
    } else {
        Some(Flaw::NotPacked)
    }
}
