//! What an author is about to publish: a package, and the files that describe it to a directory.

pub(crate) mod bundle;
pub(crate) mod code;
pub(crate) mod install;
mod npm;
mod wheel;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pattern;
use crate::transport::scratch::Folder;

/// All that the `publish/` rules know beside the record. A trace keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Release {
    /// The `server.json` for the registry.
    pub entry: Option<Document>,
    /// The `manifest.json` of a bundle.
    pub manifest: Option<Document>,
    pub package: Option<Package>,
    pub launched_by: LaunchedBy,
    /// The JSON Pointer of the entry's package or remote that is measured.
    pub way: Option<String>,
    /// The variables that the user gave the server, and not its files.
    pub given_variables: Vec<String>,
    /// Whether the user gave a key in a header or in the URL.
    pub has_given_key: bool,
    /// Holds what was installed or unpacked. It is removed with the last copy of the target.
    #[serde(skip)]
    pub(crate) folder: Option<Arc<Folder>>,
}

/// Which file decides the variables that the server gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchedBy {
    #[default]
    User,
    Entry,
    Manifest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub path: PathBuf,
    pub root: Value,
    /// Why a strict reader of JSON refuses the file, although mcpbench could read it.
    pub syntax_error: Option<String>,
    /// The state of the file that `icon` names, if it names one beside the document.
    pub icon: Option<Icon>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Icon {
    Png,
    OtherType,
    Missing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Npm,
    Wheel,
    Bundle,
}

/// A package as it lies on the disk after an installation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Package {
    pub kind: Kind,
    pub name: String,
    pub version: String,
    /// The digest of the file, if the package came from one.
    pub sha256: Option<String>,
    /// The names in the registry that the package says are its own.
    pub ownership_marks: Vec<String>,
    pub commands: Vec<PackageCommand>,
    /// The dependencies that users do not get.
    pub development_dependencies: Vec<String>,
    /// The packages whose install scripts were not run.
    pub skipped_scripts: Vec<String>,
    /// The files and folders of the package itself, without its dependencies.
    pub own_paths: Vec<PathBuf>,
    /// The folder that holds those.
    pub root: PathBuf,
    /// The folder in which the installer has put the commands.
    pub programs: PathBuf,
    /// It is absent if the code could not be searched.
    pub variables: Option<code::VariableUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackageCommand {
    pub name: String,
    /// The file that it runs, relative to the package.
    pub file: String,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    NotPacked,
    /// Its `#!` line is missing or wrong. The words continue a sentence that starts with the file.
    FirstLine(String),
}

impl Kind {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_string_lossy().to_lowercase() {
            "tgz" => Some(Self::Npm),
            "whl" => Some(Self::Wheel),
            "mcpb" | "dxt" => Some(Self::Bundle),
            _ => None,
        }
    }

    /// Its `registryType` in a `server.json`.
    pub(crate) fn registry_type(self) -> &'static str {
        ["npm", "pypi", "mcpb"][self as usize]
    }
}

impl Package {
    pub(crate) fn is_named(&self, name: &str) -> bool {
        match self.kind {
            Kind::Wheel => python_name(name) == python_name(&self.name),
            _ => name == self.name,
        }
    }

    /// The command that `npx NAME` or `uvx NAME` runs.
    pub(crate) fn default_command(&self) -> Option<&PackageCommand> {
        let unscoped = self.name.rsplit('/').next().unwrap_or_default();
        let mut commands = self.commands.iter();
        let named = commands.find(|it| it.name == unscoped || self.is_named(&it.name));
        let is_only_file = |first: &&PackageCommand| {
            self.kind == Kind::Npm && self.commands.iter().all(|it| it.file == first.file)
        };
        named.or_else(|| self.commands.first().filter(is_only_file))
    }
}

impl Icon {
    pub(crate) fn at(path: &Path) -> Self {
        match path.is_file().then(|| start_of(path)) {
            Some(Ok(start)) if infer::image::is_png(&start) => Self::Png,
            Some(Ok(_)) => Self::OtherType,
            _ => Self::Missing,
        }
    }
}

/// The form in which Python's tools compare the names of packages.
pub(crate) fn python_name(name: &str) -> String {
    pattern!("[-_.]+").replace_all(name, "-").to_lowercase()
}

/// Enough of a file to tell its type.
pub(crate) fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(512).read_to_end(&mut start)?;
    Ok(start)
}

pub(crate) fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut file, mut context) = (File::open(path)?, digest::Context::new(&digest::SHA256));
    let mut chunk = vec![0; 1 << 16];
    while let read @ 1.. = file.read(&mut chunk)? {
        context.update(&chunk[..read]);
    }
    Ok(context.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
