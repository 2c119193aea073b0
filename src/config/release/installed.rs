//! The command of an installed package, in place of the one that runs the author's checkout.

use std::path::{Path, PathBuf};

use super::{ReleaseError, Unusable};
use crate::package::{Flaw, Package, PackageCommand};
use crate::runner::Target;
use crate::transport::Command;
use crate::{pattern, text};

/// `declared` are the arguments of a `server.json`, and `hints` are words of it that may name the command.
pub(super) fn launch(
    target: &mut Target,
    declared: Vec<String>,
    hints: &[&str],
) -> Result<(), ReleaseError> {
    let (Some(package), Some(folder)) = (&target.release.package, &target.release.folder) else {
        return Err(Unusable("no package was installed".into()));
    };
    let command = target.endpoint.command.get_or_insert_default();
    let (named, arguments) = split(command, package);
    let hinted = || package.commands.iter().find(|it| hints.contains(&&*it.name));
    let chosen = match (named.or_else(hinted).or(package.default_command()), &package.commands[..])
    {
        (Some(chosen), _) | (None, [chosen]) => chosen,
        (None, []) => return Err(Unusable("the package has no command".into())),
        (None, all) => {
            return Err(ReleaseError::SeveralCommands(
                all.iter().map(|it| it.name.clone()).collect(),
            ));
        }
    };
    // Without the file there is no command, and one of the same name on PATH must not be run.
    if chosen.flaw == Some(Flaw::NotPacked) || locate_in(&package.programs, chosen).is_none() {
        return Err(Unusable(format!("the command `{}` was not installed", chosen.name)));
    }
    command.words = [vec![chosen.name.clone()], declared, arguments].concat();
    put_first_on_path(command, &package.programs);
    // Each would let the package import from the author's checkout.
    command.withheld.extend(["NODE_PATH".into(), "PYTHONPATH".into()]);
    if target.connect.cwd.is_none() {
        match relative_path_in(command) {
            Some(path) => target.cautions.push(format!(
                "The package runs in the project's folder, since its settings name `{path}` there."
            )),
            None => command.cwd = Some(empty_folder_in(folder.path())?),
        }
    }
    if !package.skipped_scripts.is_empty() {
        target.cautions.push(format!(
            "The install scripts of {} were not run; --install-scripts runs them.",
            text::some_of(&package.skipped_scripts, 3)
        ));
    }
    Ok(())
}

fn locate_in(programs: &Path, command: &PackageCommand) -> Option<PathBuf> {
    which::which_in(&command.name, Some(programs), programs).ok()
}

/// The package's command that the user's words name, if any, and the words that are meant for the server.
fn split<'a>(given: &Command, package: &'a Package) -> (Option<&'a PackageCommand>, Vec<String>) {
    let words = &given.words;
    let command_called = |word: &str| {
        let file = word.rsplit(['/', '\\']).next().unwrap_or_default();
        package.commands.iter().find(|it| file.split('@').next() == Some(&*it.name))
    };
    let rest = |at: usize| words.get(at + 1..).unwrap_or_default().to_vec();
    let is_runtime = pattern!(r"^(?:node|tsx|ts-node|deno|bun|yarn|poetry|python\d*|py)$");
    if let Some(command) = command_called(given.program()) {
        return (Some(command), rest(0));
    } else if !given.may_install() && !is_runtime.is_match(given.program_name()) {
        let is_program = given.locate().is_ok() || is_script(given.program());
        return (None, if is_program { rest(0) } else { words.clone() });
    }
    let takes_a_value =
        pattern!("^(?:--(?:from|with|package|directory|project|import|require)|-[pr])$");
    for (at, pair) in words.windows(2).enumerate() {
        let command = command_called(&pair[1]);
        let is_subject = command.is_some() || pair[0] == "-m" || is_script(&pair[1]);
        if is_subject && !takes_a_value.is_match(&pair[0]) {
            return (command, rest(at + 1));
        }
    }
    // `npm start -- --flag` passes on what follows the dashes, and `node . --flag` what follows the folder.
    let end = words.iter().position(|word| word == "--" || word == ".");
    (None, end.map(rest).unwrap_or_default())
}

fn is_script(word: &str) -> bool {
    pattern!(r"^[^-].*\.(?:[cm]?[jt]s|py)$").is_match(word)
}

fn put_first_on_path(command: &mut Command, programs: &Path) {
    let given = command.env.iter().rfind(|(name, _)| name == "PATH").map(|it| it.1.clone().into());
    let before = given.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let folders = [programs.to_owned()].into_iter().chain(std::env::split_paths(&before));
    let path = std::env::join_paths(folders).unwrap_or_else(|_| programs.into());
    command.env.push(("PATH".into(), path.to_string_lossy().into()));
}

/// An argument or a value that names a file of the folder in which the checkout would have run.
fn relative_path_in(command: &Command) -> Option<String> {
    let folder = command.cwd.as_deref().unwrap_or(Path::new("."));
    let texts = command.words.iter().skip(1).chain(command.env.iter().map(|(_, value)| value));
    let mut paths = texts.filter_map(|text| text.rsplit('=').next()).filter(|it| !it.is_empty());
    paths.find(|it| Path::new(it).is_relative() && folder.join(it).exists()).map(Into::into)
}

/// A user has no checkout, so a file that the server finds only in its working folder is missing.
fn empty_folder_in(installation: &Path) -> Result<PathBuf, ReleaseError> {
    let folder = installation.join("cwd");
    std::fs::create_dir_all(&folder).map_err(|cause| ReleaseError::Io(folder.clone(), cause))?;
    Ok(folder)
}
