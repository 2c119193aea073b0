//! The flags that say how a server is reached, for every command that talks to one.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};

use super::error::{Result, UsageError};
use super::progress::Bar;
use crate::auth::AuthSettings;
use crate::config::check::TargetError;
use crate::config::{self, expand_noting, release};
use crate::progress::Progress;
use crate::runner::{ConnectSettings, References, Target};
use crate::sandbox::SandboxError;
use crate::setting::Merge;

/// `--env`, `--header` and `--token-env` stand apart, since the file writes them as tables.
#[derive(Args)]
pub(crate) struct ConnectArgs {
    // It comes first, since clap removes each value as it fills in a field.
    #[command(flatten)]
    typed: TypedFlags,

    #[command(flatten)]
    settings: ConnectSettings,
    /// Write every byte exchanged to this file, as JSON Lines, with secrets redacted
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Set a variable for the server; repeatable
    #[arg(short, long, value_name = "K=V", help_heading = ConnectSettings::SERVER)]
    env: Vec<String>,
    /// Send a header; ${VAR} in the value is read from the environment; repeatable
    #[arg(short = 'H', long, value_name = "K: V", help_heading = ConnectSettings::SERVER)]
    header: Vec<String>,
    #[command(flatten)]
    auth: AuthSettings,
    /// The variable that holds the good token, or a rung's; repeatable
    #[arg(long, value_name = "[RUNG=]VAR")]
    token_env: Vec<String>,
}

/// The flags of [`ConnectArgs`] as the user typed them, each with its value unless it is a switch.
struct TypedFlags(Vec<(String, Option<String>)>);

impl FromArgMatches for TypedFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Vec::new();
        for arg in ConnectArgs::augment_args(clap::Command::default()).get_arguments() {
            let (id, name) = (arg.get_id().as_str(), arg.get_long().unwrap_or_default());
            if matches.value_source(id) == Some(ValueSource::CommandLine)
                && !["trace", "max-time"].contains(&name)
            {
                let takes_values = arg.get_num_args().is_none_or(|it| it.takes_values());
                let values = matches.get_raw(id).into_iter().flatten();
                let values = values.map(|it| takes_values.then(|| it.to_string_lossy().into()));
                flags.extend(values.map(|value| (name.to_owned(), value)));
            }
        }
        Ok(Self(flags))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Args for TypedFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

impl TypedFlags {
    /// Leaves out `--revision`, since a command that reproduces a finding names its own.
    fn words(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|(name, _)| name != "revision").flat_map(|(name, value)| match value {
            Some(value) if value.starts_with('-') => vec![format!("--{name}={value}")],
            value => [format!("--{name}")].into_iter().chain(value.clone()).collect(),
        })
    }
}

impl ConnectArgs {
    /// Applies the flags, then refuses whatever is wrong with the target.
    pub(crate) fn complete(&self, target: &mut Target) -> Result<()> {
        target.route.splice(..0, self.typed.words());
        // Either flag replaces both of the file's keys.
        if self.settings.backend.is_some() || self.settings.record_backend.is_some() {
            (target.connect.backend, target.connect.record_backend) = (None, None);
        }
        target.connect.merge(self.settings.clone());
        target.auth.merge(self.auth.clone());
        if self.auth.token_command.is_some() {
            target.auth.token_command_cwd = None;
        }
        // `-e` needs a command to add to, before the package or its file has given one.
        if release::is_launched_as_released(target) && target.unusable.is_none() {
            target.endpoint.command.get_or_insert_default();
        }
        self.add_pairs(target)?;
        if release::needs_preparing(target) {
            let bar = Bar::new();
            bar.begin("Preparing the package", None);
            super::runtime::block_on_beforehand(release::prepare(target))??;
        }
        let Target { endpoint, unusable, .. } = &target;
        if endpoint.command.is_none() && endpoint.url.is_none() && unusable.is_none() {
            return Err(UsageError::NoTarget);
        }
        config::complete(target)?;
        if !target.connect.is_sandboxed() && !self.settings.sandbox_paths.is_empty() {
            return Err(TargetError::from(SandboxError::PathWithoutSandbox).into());
        }
        Ok(())
    }

    fn add_pairs(&self, target: &mut Target) -> Result<()> {
        for header in &self.header {
            let (name, value) = split_header(header, &mut target.references)?;
            target.endpoint.set_header(name, value);
        }
        for variable in &self.env {
            let pair = variable.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = pair.ok_or(UsageError::EnvSyntax)?;
            if let Some(command) = &mut target.endpoint.command {
                command.env.push((name.into(), value.into()));
            }
        }
        for entry in &self.token_env {
            let (rung, variable) = entry.split_once('=').unwrap_or(("valid", entry));
            let rung = rung.parse().or(Err(UsageError::UnknownRung))?;
            target.auth.token_env.insert(rung, variable.into());
        }
        Ok(())
    }
}

pub(crate) fn split_header<'a>(
    line: &'a str,
    references: &mut References,
) -> Result<(&'a str, String)> {
    let (name, value) = line.split_once(':').ok_or(UsageError::HeaderSyntax)?;
    let value = expand_noting(name.trim(), value.trim(), references)
        .map_err(|cause| UsageError::HeaderVariable(name.into(), cause))?;
    Ok((name.trim(), value))
}
