//! From `--package`, a `server.json` or a bundle to the server that a user would get.
//!
//! [`read`] only reads the file. [`prepare`] installs, and works out the command once the flags
//! are known, since they may give the values that the file asks for.

mod bundle;
mod entry;
mod installed;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::hosts::{self, HostFileError};
use crate::package::bundle::UnpackError;
use crate::package::install::{InstallError, Installation, Source};
use crate::package::{self, Document, Icon, Kind, LaunchedBy, Package, Release};
use crate::protocol::server_entry;
use crate::rules::publish::Directory;
use crate::runner::Target;
use crate::transport::scratch::Folder;
use crate::{secrets, text};

const INSTALL_TIMEOUT: Duration = Duration::from_secs(600);
const MOST_DOCUMENT_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReleaseError {
    #[error(transparent)]
    Read(#[from] text::ReadError),
    #[error("{0}: {1}")]
    Json(PathBuf, HostFileError),
    #[error("{0}: {1}")]
    Io(PathBuf, std::io::Error),
    #[error(
        "{0}: --package takes a .tgz from `npm pack`, a .whl from `uv build`, or an .mcpb from `mcpb pack`"
    )]
    NotAPackage(PathBuf),
    #[error("{0}: {1}")]
    Unpack(PathBuf, UnpackError),
    #[error("{0}: the archive has no manifest.json at its top")]
    NoManifest(PathBuf),
    #[error("{0} is not a plain file within the limit of 4 MiB")]
    NoDocument(PathBuf),
    #[error("{0} describes one server, so it takes no --target")]
    NoWays(PathBuf),
    #[error("{0}: {1}")]
    Install(PathBuf, InstallError),
    #[error("the package has several commands; choose one after `--`: {}", text::some_of(.0, 10))]
    SeveralCommands(Vec<String>),
    #[error("--package launches a server, but this target is one that is already running")]
    AlreadyRunning,
    #[error(
        "a bundle's manifest says how it is launched, so it takes no other command, URL or package"
    )]
    BundleWithCommand,
    #[error("{path} has no target called `{name}`, only: {}", text::some_of(.known, 10))]
    UnknownWay { path: PathBuf, name: String, known: Vec<String> },
    /// The server cannot be launched. [`prepare`] notes this in the target, whose files are
    /// still judged.
    #[error("{0}")]
    Unusable(String),
}

use ReleaseError::Unusable;

/// The target of a bundle, a manifest or a `server.json`, or `None` for any other file.
pub fn read(path: &Path) -> Option<Target> {
    let mut target = Target::default();
    if Kind::of(path) == Some(Kind::Bundle) {
        target.connect.package = Some(path.into());
        return Some(target);
    }
    let document = document(path).ok()?;
    let release = &mut target.release;
    if is_manifest(&document.root) {
        (release.manifest, release.launched_by) = (Some(document), LaunchedBy::Manifest);
    } else if is_entry(&document.root, path) {
        (release.entry, release.launched_by) = (Some(document), LaunchedBy::Entry);
    } else {
        return None;
    }
    Some(target)
}

/// A browser's extension has a `manifest_version` too, but there it is a number.
fn is_manifest(root: &Value) -> bool {
    let has_version = root["manifest_version"].is_string() || root["dxt_version"].is_string();
    has_version || ["entry_point", "mcp_config"].iter().any(|key| !root["server"][key].is_null())
}

fn is_entry(root: &Value, path: &Path) -> bool {
    let has_ways = root["packages"].is_array() || root["remotes"].is_array();
    let is_called_so = path.ends_with("server.json") && root["mcpServers"].is_null();
    server_entry::version(root).is_some()
        || (root["name"].is_string() && (has_ways || is_called_so))
}

fn document(path: &Path) -> Result<Document, ReleaseError> {
    // A pipe can be read only once, and that is left to the reader of other configurations.
    if !path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_DOCUMENT_BYTES) {
        return Err(ReleaseError::NoDocument(path.file_name().unwrap_or_default().into()));
    }
    let root = hosts::parse_json(&text::read_file(path)?);
    let root = root.map_err(|cause| ReleaseError::Json(path.into(), cause))?;
    let bytes = std::fs::read(path).map_err(|cause| ReleaseError::Io(path.into(), cause))?;
    let syntax_error = match serde_json::from_slice::<serde::de::IgnoredAny>(&bytes) {
        Ok(_) => None,
        Err(_) if encoding_rs::Encoding::for_bom(&bytes).is_some() => {
            Some("it starts with a byte-order mark".into())
        }
        Err(error) => Some(format!("line {} has a comment or a trailing comma", error.line())),
    };
    let icon = root["icon"].as_str().map(|icon| Icon::at(&path.with_file_name("").join(icon)));
    Ok(Document { path: path.into(), root, syntax_error, icon })
}

/// The target for the package or remote of its `server.json` that `--target` names.
pub(crate) fn choose(target: &Target, path: &Path, name: &str) -> Result<Target, ReleaseError> {
    let root = target.release.entry.as_ref().map_or(&Value::Null, |it| &it.root);
    let root = server_entry::with_current_keys(root);
    let ways = server_entry::ways(&root);
    if ways.is_empty() {
        return Err(ReleaseError::NoWays(path.into()));
    }
    let Some(way) = ways.iter().find(|way| way.name == name) else {
        let known = ways.into_iter().map(|way| way.name).collect();
        return Err(ReleaseError::UnknownWay { path: path.into(), name: name.into(), known });
    };
    let release = Release { way: Some(way.pointer.clone()), ..target.release.clone() };
    Ok(Target { name: Some(name.into()), release, ..target.clone() })
}

/// Whether a package or its files say how the server is launched.
pub(crate) fn is_launched_as_released(target: &Target) -> bool {
    target.connect.package.is_some() || target.release.launched_by != LaunchedBy::User
}

pub(crate) fn needs_preparing(target: &Target) -> bool {
    is_launched_as_released(target) || !target.directories().is_empty()
}

/// Installs or unpacks the package, and gives the target its command or URL.
pub(crate) async fn prepare(target: &mut Target) -> Result<(), ReleaseError> {
    note_what_the_user_gave(target);
    let file = target.connect.package.clone();
    let is_bundle = file.as_deref().and_then(Kind::of) == Some(Kind::Bundle);
    if target.audit.directories.is_none() {
        let kinds = [
            (Directory::Registry, target.release.entry.is_some()),
            (Directory::Mcpb, target.release.manifest.is_some() || is_bundle),
        ];
        target.audit.directories = Some(kinds.iter().filter(|it| it.1).map(|it| it.0).collect());
    }
    add_files_beside(target, is_bundle)?;
    if target.unusable.is_some() || !is_launched_as_released(target) {
        return Ok(());
    }
    let unusable = match launch(target, file.as_deref()).await {
        Ok(()) => None,
        Err(Unusable(cause)) => Some(cause),
        Err(mistake) => return Err(mistake),
    };
    let Release { entry, manifest, package, .. } = &target.release;
    let named = entry.iter().chain(manifest).find_map(|it| it.root["name"].as_str());
    let name = named.or(package.as_ref().map(|it| &*it.name)).map(Into::into);
    let name = name.or_else(|| Some(file?.file_name()?.to_string_lossy().into()));
    target.name = target.name.take().or(name);
    target.unusable = match target.checks_only_files() {
        true => Some("only the files are checked".into()),
        false => unusable,
    };
    target.endpoint.command.take_if(|it| it.words.is_empty());
    if target.unusable.is_some() {
        (target.endpoint.command, target.endpoint.url) = (None, None);
    }
    Ok(())
}

async fn launch(target: &mut Target, file: Option<&Path>) -> Result<(), ReleaseError> {
    let is_by_manifest = target.release.launched_by == LaunchedBy::Manifest;
    if let Some(file) = file {
        if super::is_beyond_loopback(target.endpoint.url.as_deref()) {
            return Err(ReleaseError::AlreadyRunning);
        } else if is_by_manifest {
            return Err(ReleaseError::BundleWithCommand);
        }
        add_package(target, file).await?;
    }
    let kind = target.release.package.as_ref().map(|it| it.kind);
    if is_by_manifest || kind == Some(Kind::Bundle) {
        if (is_by_manifest && has_command(target)) || target.endpoint.url.is_some() {
            return Err(ReleaseError::BundleWithCommand);
        }
        entry::note_way(target);
        bundle::launch(target)
    } else if target.release.launched_by == LaunchedBy::Entry {
        entry::launch(target).await
    } else {
        entry::note_way(target);
        installed::launch(target, Vec::new(), &[])
    }
}

/// A command without words only holds the variables of `-e`.
fn has_command(target: &Target) -> bool {
    target.endpoint.command.as_ref().is_some_and(|it| !it.words.is_empty())
}

fn note_what_the_user_gave(Target { endpoint, release, .. }: &mut Target) {
    let variables = endpoint.command.iter().flat_map(|command| &command.env);
    release.given_variables = variables.map(|(name, _)| name.clone()).collect();
    endpoint.url.iter().for_each(|url| secrets::add_url(url));
    release.has_given_key = endpoint.headers.iter().any(|(name, _)| secrets::is_secret_name(name))
        || endpoint.url.iter().any(|url| !secrets::find(url).is_empty());
}

/// Reads the files that `--for` needs from the project's folder, unless `--config` has named them.
fn add_files_beside(target: &mut Target, has_own_manifest: bool) -> Result<(), ReleaseError> {
    let folder = target.endpoint.command.as_ref().and_then(|it| it.cwd.clone());
    let directories = target.directories().to_vec();
    let Release { entry, manifest, .. } = &mut target.release;
    for (directory, name, place) in
        [(Directory::Registry, "server.json", entry), (Directory::Mcpb, "manifest.json", manifest)]
    {
        let comes_later = directory == Directory::Mcpb && has_own_manifest;
        if place.is_some() || comes_later || !directories.contains(&directory) {
            continue;
        }
        let path = folder.clone().unwrap_or_default().join(name);
        match path.exists() {
            true => *place = Some(document(&path)?),
            false => target.cautions.push(format!("There is no {name} here for --for to check.")),
        }
    }
    Ok(())
}

async fn add_package(target: &mut Target, file: &Path) -> Result<(), ReleaseError> {
    let unreadable = |cause| ReleaseError::Io(file.into(), cause);
    let start = package::start_of(file).map_err(unreadable)?;
    let kind = Kind::of(file).filter(|kind| match kind {
        Kind::Npm => infer::archive::is_gz(&start),
        Kind::Wheel | Kind::Bundle => infer::archive::is_zip(&start),
    });
    let kind = kind.ok_or_else(|| ReleaseError::NotAPackage(file.into()))?;
    let sha256 = Some(package::sha256_of(file).map_err(unreadable)?);
    let package = if kind == Kind::Bundle {
        unpack(target, file)?
    } else {
        let absolute = std::path::absolute(file).map_err(unreadable)?;
        match install(target, kind, Source::File(&absolute)).await {
            Ok(package) => package,
            Err(cause @ (InstallError::Failed { .. } | InstallError::TimedOut(_))) => {
                return Err(Unusable(format!("the package could not be installed: {cause}")));
            }
            Err(cause) => return Err(ReleaseError::Install(file.into(), cause)),
        }
    };
    target.release.package = Some(Package { sha256, ..package });
    Ok(())
}

fn unpack(target: &mut Target, file: &Path) -> Result<Package, ReleaseError> {
    let folder = new_folder(target).map_err(|cause| ReleaseError::Io(file.into(), cause))?;
    package::bundle::unpack(file, &folder).map_err(|it| ReleaseError::Unpack(file.into(), it))?;
    let path = folder.join("manifest.json");
    if !path.is_file() {
        return Err(ReleaseError::NoManifest(file.into()));
    }
    let manifest = document(&path).map_err(|error| match error {
        ReleaseError::Json(_, cause) => ReleaseError::Json(file.join("manifest.json"), cause),
        other => other,
    })?;
    let package = package::bundle::describe(&folder, &manifest.root);
    target.release.manifest = Some(manifest);
    Ok(package)
}

async fn install(
    target: &mut Target,
    kind: Kind,
    source: Source<'_>,
) -> Result<Package, InstallError> {
    let is_published = matches!(source, Source::Published { .. });
    let installation = Installation {
        source,
        folder: &new_folder(target)?,
        runs_scripts: target.connect.install_scripts == Some(true),
        is_offline: is_published && target.connect.download != Some(true),
        timeout: target.max_time().unwrap_or(INSTALL_TIMEOUT),
    };
    installation.install(kind).await
}

fn new_folder(target: &mut Target) -> std::io::Result<PathBuf> {
    let folder = Arc::new(Folder::with_prefix("mcpbench-package-")?);
    Ok(target.release.folder.insert(folder).path().into())
}

/// Looks for the declared variables in the package's code.
fn search_code(release: &mut Release, declared: Vec<String>) {
    let Some(package) = &mut release.package else { return };
    let installation = release.folder.as_ref().map_or(&*package.root, |it| it.path());
    package.variables = package::code::search(package, installation, declared);
}

/// Says which values the user must still give.
fn without_values(variables: &[String]) -> Result<(), ReleaseError> {
    match variables {
        [] => Ok(()),
        _ => Err(Unusable(format!(
            "a required value is missing: set {}",
            text::some_of(variables, 10)
        ))),
    }
}
