//! Which servers a command is about: the one on the command line, or those of a file.

use std::path::{Path, PathBuf};

use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::output::{OutputArgs, Outputs};
use crate::config::hosts::HostFileError;
use crate::config::{check, file, hosts, release};
use crate::rules::Budgets;
use crate::runner::Target;
use crate::transport::{Command, Endpoint};
use crate::{package, pattern, text};

pub(crate) const DEFAULT_CONFIG: &str = "mcpbench.toml";

#[derive(clap::Args)]
pub(crate) struct ServerArgs {
    /// The URL of an HTTP server; with a command, where the command will listen
    pub url: Option<String>,
    /// The command that starts the server; it is never given to a shell
    #[arg(last = true)]
    pub command: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct TargetArgs {
    #[command(flatten)]
    pub server: ServerArgs,
    /// mcpbench.toml, a host's own file, server.json, or a bundle's .mcpb or manifest.json [default: mcpbench.toml, unless a server is given]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Which of the file's targets to use
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with_all = ["url", "command"])]
    target: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Targets {
    pub list: Vec<Target>,
    /// The file that was read.
    pub path: Option<PathBuf>,
    pub is_host_config: bool,
}

impl ServerArgs {
    pub(crate) fn endpoint(&self) -> Option<Endpoint> {
        let command = (!self.command.is_empty()).then(|| Command::new(self.command.clone()));
        let is_given = command.is_some() || self.url.is_some();
        is_given.then(|| Endpoint { url: self.url.clone(), command, ..Endpoint::default() })
    }
}

/// A server from the command line, with the keys at the top of `config`.
pub(crate) fn given(endpoint: Endpoint, config: Option<&Path>) -> Result<Target> {
    let mut route = Vec::from_iter(config.into_iter().flat_map(config_flag));
    route.extend(endpoint.url.clone());
    if let Some(command) = &endpoint.command {
        route.push("--".into());
        route.extend_from_slice(&command.words);
    }
    let target = match config {
        Some(path) if let Some(target) = release::read(path) => Target { endpoint, ..target },
        Some(path) => file::read_for(path, &read_config(path)?, endpoint)?,
        None => Target { endpoint, ..Target::default() },
    };
    Ok(Target { route, ..target })
}

/// The text of a file that may be a configuration.
fn read_config(path: &Path) -> Result<String> {
    text::read_file(path).map_err(|error| {
        let is_binary = package::start_of(path).is_ok_and(|start| start.contains(&0));
        if path.is_dir() || is_binary { unknown_config(path) } else { error.into() }
    })
}

fn unknown_config(path: &Path) -> UsageError {
    UsageError::UnknownConfig(path.into(), "mcpbench does not know this kind of file".into())
}

/// Whether a file looks enough like an `mcpbench.toml` to report its mistakes as such.
fn may_be_own_config(path: &Path, text: &str) -> bool {
    let has_other_tables = pattern!(r"(?m)^\s*\[").is_match(text);
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("mcpbench"))
        || pattern!(r"(?m)^\s*(?:\[+\s*(?:target|test\.step|call|policy)\s*\]|target\s*=)")
            .is_match(text)
        || (path.extension().is_some_and(|it| it == "toml") && !has_other_tables)
}

fn config_flag(path: &Path) -> [String; 2] {
    ["--config".into(), path.to_string_lossy().into()]
}

impl TargetArgs {
    /// Whether there is a file here that is not read, since the command line names a server.
    pub(crate) fn ignores_the_file(&self) -> bool {
        self.config.is_none()
            && self.server.endpoint().is_some()
            && Path::new(DEFAULT_CONFIG).exists()
    }

    /// `complete` applies the flags to each target.
    pub(crate) fn read(&self, complete: impl Fn(&mut Target) -> Result<()>) -> Result<Targets> {
        let (default, config) = (Path::new(DEFAULT_CONFIG), self.config.as_deref());
        let mut targets = match self.server.endpoint() {
            Some(endpoint) => Targets::new(vec![given(endpoint, config)?], config),
            // `--package` may still give it a server.
            None if config.is_none() && !default.exists() => {
                Targets::new(vec![Target::default()], None)
            }
            None => Targets::of_file(config.unwrap_or(default), &self.target)?,
        };
        let names = Vec::from_iter(targets.list.iter().map(Target::label));
        for target in &mut targets.list {
            let name = target.name.clone();
            complete(target)
                .map_err(|error| name.iter().fold(error, |it, name| it.in_target(name)))?;
            // A host's servers are different programs, and a package stands for only one.
            if targets.is_host_config && names.len() > 1 && target.connect.package.is_some() {
                return Err(UsageError::SeveralTargets(names));
            }
        }
        if let [target] = &targets.list[..] {
            check::check_program(target)?;
        }
        Ok(targets)
    }

    /// Reads the targets of a command that measures nothing, and so has no budgets to check.
    pub(crate) fn read_to_talk(&self, connect: &ConnectArgs) -> Result<Targets> {
        self.read(|target| {
            (target.audit.launches, target.budgets) = (Some(0), Budgets::default());
            target.audit.directories = Some(Vec::new());
            connect.complete(target)
        })
    }
}

impl Targets {
    pub(crate) fn new(list: Vec<Target>, path: Option<&Path>) -> Self {
        Self { list, path: path.map(Into::into), is_host_config: false }
    }

    /// Reads the targets that `wanted` names, or all of them if it is empty.
    pub(crate) fn of_file(path: &Path, wanted: &[String]) -> Result<Self> {
        if let Some(target) = release::read(path) {
            return Self::of_release(path, target, wanted);
        }
        let text = read_config(path)?;
        let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
        let of_host = hosts::read(path, &text);
        let is_host_config = of_host.is_some();
        let mut list = match of_host {
            Some(Err(error @ HostFileError::NoServers)) => {
                return Err(UsageError::UnknownConfig(path.into(), error.to_string()));
            }
            Some(read) => read.map_err(|error| UsageError::HostFile(path.into(), error))?,
            None if !may_be_own_config(path, &text) => return Err(unknown_config(path)),
            None => file::read(path, &text, is_wanted)?,
        };
        list.retain(|target| is_wanted(&target.label()));
        if let Some(name) = wanted.iter().find(|name| list.iter().all(|it| it.label() != **name)) {
            return Err(UsageError::UnknownTarget(path.into(), name.clone()));
        }
        for target in &mut list {
            if is_host_config {
                target.connect.cwd = target.endpoint.command.as_ref().and_then(|it| it.cwd.clone());
            }
            target.route =
                [&config_flag(path)[..], &[format!("--target={}", target.label())]].concat();
        }
        Ok(Self { list, path: Some(path.into()), is_host_config })
    }

    /// A bundle, or a `server.json` with the packages and remotes that `wanted` names.
    fn of_release(path: &Path, target: Target, wanted: &[String]) -> Result<Self> {
        let target = Target { route: config_flag(path).into(), ..target };
        let choose = |name: &String| {
            let mut chosen = release::choose(&target, path, name)?;
            chosen.route.push(format!("--target={name}"));
            Ok(chosen)
        };
        let list = match wanted {
            [] => vec![target.clone()],
            names => names.iter().map(choose).collect::<Result<_>>()?,
        };
        Ok(Self::new(list, Some(path)))
    }

    /// The given servers, each with the tests and settings of the file.
    pub(crate) fn of_builds(path: &Path, builds: Vec<Target>) -> Result<Self> {
        let text = text::read_file(path)?;
        let with_file = |Target { name, endpoint, route, .. }| {
            let route = [config_flag(path).into(), route].concat();
            Ok(Target { name, route, ..file::read_for_build(path, &text, endpoint)? })
        };
        let list = builds.into_iter().map(with_file).collect::<Result<_>>()?;
        Ok(Self::new(list, Some(path)))
    }

    pub(crate) fn only_one(&self) -> Result<&Target> {
        match &self.list[..] {
            [target] => Ok(target),
            several => Err(UsageError::SeveralTargets(several.iter().map(Target::label).collect())),
        }
    }

    /// Prepares the destinations of a run on these targets, and refuses one that the run reads.
    pub(crate) fn outputs(&self, flags: &OutputArgs, connect: &ConnectArgs) -> Result<Outputs> {
        let mut outputs = flags.prepare(connect.trace.as_deref())?;
        outputs.verbose |= self.list.iter().any(|target| target.verbose);
        self.refuse_inputs(outputs)
    }

    pub(crate) fn refuse_inputs(&self, outputs: Outputs) -> Result<Outputs> {
        if let Some(path) = self.list.iter().flat_map(files_named).find(|it| outputs.writes(it)) {
            return Err(UsageError::OverwritesServerFile(path));
        }
        match self.path.as_ref().filter(|path| outputs.writes(path)) {
            Some(path) => Err(UsageError::OverwritesConfig(path.clone())),
            None => Ok(outputs),
        }
    }
}

/// Every path that the target's command, its variables and its settings may name.
fn files_named(target: &Target) -> Vec<PathBuf> {
    let mut paths = target.connect.ca_certs.clone();
    paths.extend(target.auth.issuer_key.clone());
    paths.extend(target.connect.package.clone());
    paths.extend(target.connect.backend.iter().chain(&target.connect.record_backend).cloned());
    let documents = target.release.entry.iter().chain(&target.release.manifest);
    paths.extend(documents.map(|document| document.path.clone()));
    let for_tokens = target.auth.token_command.iter();
    let for_tokens = for_tokens.filter_map(|line| target.auth.parse_token_command(line).ok());
    for command in for_tokens.chain(target.endpoint.command.clone()) {
        paths.extend(command.locate());
        let folder = command.cwd.unwrap_or_default();
        for text in command.words.iter().chain(command.env.iter().map(|(_, value)| value)) {
            // A path may follow `--flag=` or `sqlite:///`, or stand in a line for a shell.
            let after_flag = text.split_once('=').map(|(_, value)| value);
            let after_scheme = text.split_once(":///").map(|(_, path)| path);
            let parts = text.split(|c: char| c.is_whitespace() || "=:,;<>|&'\"".contains(c));
            let names = parts.chain([&**text]).chain(after_flag).chain(after_scheme);
            paths.extend(names.filter(|name| !name.is_empty()).map(|name| folder.join(name)));
        }
    }
    paths
}
