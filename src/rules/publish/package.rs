//! What a package lacks that the author's checkout has.

use std::path::Path;

use super::{ERROR, NO_PACKAGE, NOT_MEASURED};
use crate::guess::start::{self, Missing};
use crate::model::Level;
use crate::package::{Flaw, Kind, Package, PackageCommand, python_name};
use crate::protocol::json;
use crate::record::ProbeSet::{Prompts, ResourceReads, ToolCalls};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "publish/package",
    needs: Passive(&[ToolCalls, ResourceReads, Prompts]),
    summary: "the installed package lacks a file, a dependency or a `#!` line",
    why: "The checkout works, and every user's copy fails.",
    fix: "Add the file to what is packed, and build before you pack.",
    idle: NO_PACKAGE,
    asked: Some(|_, it| it.release.package.is_some()),
    check,
    ..ERROR
}];

fn check(j: &mut Judge) {
    let Some(package) = j.or_skip(j.criteria.release.package.as_ref(), NO_PACKAGE) else { return };
    package.commands.iter().for_each(|command| check_command(j, package, command));
    let is_launched_by_name = package.kind != Kind::Bundle && j.criteria.release.entry.is_some();
    if package.commands.is_empty() {
        j.fail("no-command", "The package has no command").fix(match package.kind {
            Kind::Wheel => "Name the server's function under `[project.scripts]`.",
            _ => "Name the server's script under `bin` in package.json.",
        });
    } else if is_launched_by_name && package.default_command().is_none() && !names_a_command(j) {
        let launcher = if package.kind == Kind::Wheel { "uvx" } else { "npx" };
        let name = &package.name;
        j.fail(
            "default-command",
            format!("`{launcher} {name}` fails, since no command has the package's name"),
        )
        .at_most(Level::Warning)
        .fix("Add a command of that name, since clients know only the package's.");
    }
    if j.measured.is_measured {
        j.pass();
    } else {
        j.skip(NOT_MEASURED);
        let log = j.measured.stderr.unwrap_or_default();
        // A missing script has been reported above.
        let lacks_script = package.commands.iter().any(|it| it.flaw == Some(Flaw::NotPacked));
        if let Some(lack) = lack_in(log, package).filter(|_| !lacks_script) {
            j.fail(&lack.key, lack.message).fix(lack.fix).showing_stderr(log);
        }
    }
    for call in j.exchanges().filter(|x| x.is_ordinary_call() && x.has_failed()) {
        let log = format!("{}\n{}", call.logged.as_deref().unwrap_or_default(), call.words());
        let Some(lack) = lack_in(&log, package) else { continue };
        let mut is_asked_for = false;
        json::each_string(&call.request.params["arguments"], &mut |argument| {
            is_asked_for |= argument.len() > 1 && lack.key.contains(argument);
        });
        if !is_asked_for {
            // The server may create the file itself, and a dependency may be optional on purpose.
            let level = if lack.is_certain { Level::Error } else { Level::Warning };
            j.fail(&lack.key, lack.message).fix(lack.fix).at_most(level).on(call);
        }
    }
}

fn names_a_command(j: &Judge) -> bool {
    super::agreement::measured_way(j).is_some_and(|way| !way["runtimeArguments"].is_null())
}

fn check_command(j: &mut Judge, package: &Package, command: &PackageCommand) {
    let PackageCommand { name, file, flaw } = command;
    let key = format!("command:{name}");
    match flaw {
        None => {}
        Some(Flaw::FirstLine(defect)) => {
            j.fail(&key, format!("The command `{name}` runs `{file}`, which {defect}")).fix(
                "Put the line at the top of the source file, and check that the build keeps it.",
            );
        }
        Some(Flaw::NotPacked) if package.kind == Kind::Bundle => {
            // `mcp_config` may launch something else.
            let level = if j.measured.is_measured { Level::Warning } else { Level::Error };
            j.fail("entry-point", format!("The entry point `{file}` is not in the bundle"))
                .at_most(level)
                .fix(how_to_pack(package));
        }
        Some(Flaw::NotPacked) => {
            j.fail(&key, format!("The command `{name}` runs `{file}`, which was not packed"))
                .fix(how_to_pack(package));
        }
    }
}

fn how_to_pack(package: &Package) -> &'static str {
    match package.kind {
        Kind::Npm => "Build before you pack, and have `files` in package.json cover it.",
        Kind::Wheel => "Have the build settings in pyproject.toml include it.",
        Kind::Bundle => "Build before you pack, and check .mcpbignore.",
    }
}

struct Lack {
    key: String,
    message: String,
    fix: &'static str,
    is_certain: bool,
}

/// Reads from a failure's words what the package lacks. A file outside the package does not count.
fn lack_in(log: &str, package: &Package) -> Option<Lack> {
    let (key, message, fix, is_certain) = match start::missing(log)? {
        missing @ (Missing::Script(path) | Missing::Data(path)) => {
            let is_script = matches!(missing, Missing::Script(_));
            let inside = Path::new(path).strip_prefix(&package.root).ok();
            let file = inside.or((is_script && path.starts_with('.')).then(|| Path::new(path)))?;
            let file = file.to_string_lossy().replace('\\', "/");
            let message = format!("The server needs `{file}`, which was not packed");
            (format!("file:{file}"), message, how_to_pack(package), is_script)
        }
        Missing::Module(module) => {
            let mut development = package.development_dependencies.iter();
            let (message, fix, is_certain) = match development.find(|it| provides(it, module)) {
                Some(name) => (
                    format!("The server needs `{name}`, which is only a development dependency"),
                    "Move it to the package's `dependencies`.",
                    true,
                ),
                None => (
                    format!(
                        "The server needs `{module}`, which is neither packed nor a dependency that users get"
                    ),
                    "Pack it if it is your own, and otherwise declare it under `dependencies`.",
                    false,
                ),
            };
            (format!("module:{module}"), message, fix, is_certain)
        }
    };
    Some(Lack { key, message, fix, is_certain })
}

/// Whether `module` is the dependency, or a part of it such as `zod/v4` or `yaml.parser`.
fn provides(dependency: &str, module: &str) -> bool {
    let top = module.split('.').next().unwrap_or_default();
    module.strip_prefix(dependency).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        || python_name(dependency) == python_name(top)
}
