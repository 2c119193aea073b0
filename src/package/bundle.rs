//! Unpacks an `.mcpb` file, which is a ZIP archive that anyone may have made.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path};

use serde_json::Value;
use zip::ZipArchive;

use super::{Flaw, Kind, Package, PackageCommand};
use crate::text;

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 2 << 30;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnpackError {
    #[error("it is no ZIP archive that can be read: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("it has more than the limit of 100,000 files")]
    Files,
    #[error("it unpacks to more than the limit of 2 GiB")]
    Bytes,
    #[error("`{}` would be written outside the bundle's folder", shown(.0))]
    Outside(String),
    #[error("`{}` is larger than the archive says", shown(.0))]
    Size(String),
    #[error("`{}` cannot be unpacked: {cause}", shown(.name))]
    Write { name: String, cause: io::Error },
}

fn shown(name: &str) -> String {
    text::printable(&text::clip(name, 120)).into_owned()
}

/// A link becomes a plain file, as it does with `mcpb unpack`. So no later path leads through one.
pub(crate) fn unpack(file: &Path, folder: &Path) -> Result<(), UnpackError> {
    let file = File::open(file).map_err(zip::result::ZipError::Io)?;
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    if archive.len() > MOST_FILES {
        return Err(UnpackError::Files);
    }
    // The stated sizes allow a refusal before anything is written. Each is then held to its word.
    let mut total = 0u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index)?.size());
    }
    if total > MOST_BYTES {
        return Err(UnpackError::Bytes);
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name()?.into_owned();
        let is_plain = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(&name).components().all(is_plain) {
            return Err(UnpackError::Outside(name));
        }
        let (path, size) = (folder.join(&name), entry.size());
        let is_program = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
        let written = match entry.is_dir() {
            true => fs::create_dir_all(&path).map(|()| 0),
            false => write(&path, &mut entry.by_ref().take(size + 1), is_program),
        };
        match written {
            Ok(bytes) if bytes > size => return Err(UnpackError::Size(name)),
            Ok(_) => {}
            Err(cause) => return Err(UnpackError::Write { name, cause }),
        }
    }
    Ok(())
}

fn write(path: &Path, content: &mut impl Read, is_program: bool) -> io::Result<u64> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_program { 0o755 } else { 0o644 });
    #[cfg(not(unix))]
    let _ = is_program;
    io::copy(content, &mut options.write(true).create(true).truncate(true).open(path)?)
}

/// The bundle that lies unpacked in `folder`.
pub(crate) fn describe(folder: &Path, manifest: &Value) -> Package {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (name, file) = (text(&manifest["name"]), text(&manifest["server"]["entry_point"]));
    let is_packed = [file.clone(), format!("{file}.exe")].iter().any(|it| folder.join(it).exists());
    let flaw = (!is_packed).then_some(Flaw::NotPacked);
    Package {
        kind: Kind::Bundle,
        version: text(&manifest["version"]),
        commands: vec![PackageCommand { name: name.clone(), file, flaw }],
        name,
        development_dependencies: super::npm::development_only(&super::npm::read_json(
            &folder.join("package.json"),
        )),
        own_paths: vec![folder.into()],
        root: folder.into(),
        ..Package::default()
    }
}
