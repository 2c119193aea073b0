//! A Python package: installing it, and reading what it says of itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::install::{InstallError, Installation, Source, command};
use super::{Kind, Package, PackageCommand, python_name};
use crate::{pattern, text};

const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

pub(super) async fn install(installation: &Installation<'_>) -> Result<Package, InstallError> {
    let name = match installation.source {
        Source::File(path) => name_before_version(path),
        Source::Published { name, .. } => python_name(name),
    };
    let environment = installation.folder.join("tools").join(&name);
    match which::which("uv") {
        Ok(_) => with_uv(installation).await?,
        Err(_) => with_pip(installation, &environment).await?,
    }
    let folders = WalkDir::new(&environment).max_depth(4).into_iter().flatten();
    let mut folders = folders.map(walkdir::DirEntry::into_path);
    let is_own = |it: &PathBuf| {
        it.extension().is_some_and(|it| it == "dist-info") && name_before_version(it) == name
    };
    let info = folders.find(is_own).ok_or(InstallError::Nothing)?;
    Ok(Package { programs: environment.join(PROGRAMS), ..describe(&info) })
}

/// Wheels and their folders of metadata are both named `name-version…`.
fn name_before_version(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    python_name(file.split('-').next().unwrap_or_default())
}

/// `uv tool` chooses a Python that fits the package, as `uvx` does.
async fn with_uv(installation: &Installation<'_>) -> Result<(), InstallError> {
    let requirement = installation.requirement("==");
    let mut install = command(
        &["uv", "tool", "install", &requirement, "--compile-bytecode", "--no-python-downloads"],
        &[(!installation.runs_scripts, "--no-build"), (installation.is_offline, "--offline")],
    );
    for (variable, folder) in [("UV_TOOL_DIR", "tools"), ("UV_TOOL_BIN_DIR", "bin")] {
        let folder = installation.folder.join(folder);
        install.env.push((variable.into(), folder.to_string_lossy().into()));
    }
    installation.run(install).await
}

async fn with_pip(installation: &Installation<'_>, environment: &Path) -> Result<(), InstallError> {
    if installation.is_offline {
        return Err(InstallError::NoInstaller("uv"));
    }
    let python = ["python3", "python"].into_iter().find(|it| which::which(it).is_ok());
    let python = python.ok_or(InstallError::NoInstaller("uv or Python"))?;
    installation.run(command(&[python, "-m", "venv", &environment.to_string_lossy()], &[])).await?;
    let (pip, requirement) =
        (environment.join(PROGRAMS).join("pip"), installation.requirement("=="));
    let mut install = command(
        &[&pip.to_string_lossy(), "install", &requirement, "--disable-pip-version-check"],
        &[(!installation.runs_scripts, "--only-binary=:all:")],
    );
    // pip would take a package that it finds there for installed.
    install.withheld.push("PYTHONPATH".into());
    installation.run(install).await
}

/// `info` is the package's `.dist-info` folder.
fn describe(info: &Path) -> Package {
    let read = |name| text::read_file(&info.join(name)).unwrap_or_default();
    let (metadata, record) = (read("METADATA"), read("RECORD"));
    let (headers, readme) = metadata.split_once("\n\n").unwrap_or((&metadata, ""));
    let header = |name: &str| {
        let value = headers.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap_or_default().trim().to_owned()
    };
    let for_development = pattern!(
        r#"(?mi)^Requires-Dist: *([\w.-]+).*extra *== *["'](?:dev|develop|development|tests?|testing|lint|docs)["']"#
    );
    let marks = pattern!(r"mcp-name: ([A-Za-z0-9._/-]+)").captures_iter(readme);
    let scripts = pattern!(r"(?m)^(?:\.\.[/\\])+(?:bin|Scripts)[/\\]([^,/\\]+?)(?:\.exe)?,");
    let commands = scripts.captures_iter(&record).map(|found| PackageCommand {
        name: found[1].into(),
        file: found[1].into(),
        flaw: None,
    });
    let root = info.parent().unwrap_or(info);
    let tops = record.lines().filter_map(|line| line.split(['/', '\\', ',']).next());
    let tops = BTreeSet::from_iter(tops.filter(|it| !["", "..", "__pycache__"].contains(it)));
    Package {
        kind: Kind::Wheel,
        name: header("Name:"),
        version: header("Version:"),
        ownership_marks: marks.map(|it| it[1].trim_end_matches("--").into()).collect(),
        commands: commands.collect(),
        development_dependencies: (for_development.captures_iter(headers))
            .map(|found| found[1].into())
            .collect(),
        own_paths: tops.into_iter().map(|top| root.join(top)).collect(),
        root: root.into(),
        ..Package::default()
    }
}
