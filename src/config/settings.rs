//! From the merged settings to a target that can be launched.

use std::path::Path;

use schemars::JsonSchema;

use super::check::{TargetError, check_target};
use crate::caller::CallSettings;
use crate::model::CallPolicy;
use crate::rules::{Budgets, Selection};
use crate::runner::{AuditSettings, Target, TestSettings};
use crate::sandbox::{Sandbox, SandboxError, ServerCommand};
use crate::setting::Merge;

/// The settings that only the measuring commands take. Each module declares its own.
#[derive(Clone, clap::Args, JsonSchema)]
pub(crate) struct MeasureSettings {
    #[command(flatten)]
    #[schemars(flatten)]
    pub calls: CallSettings,
    #[command(flatten)]
    #[schemars(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    #[schemars(flatten)]
    pub audit: AuditSettings,
    #[command(flatten)]
    #[schemars(flatten)]
    pub testing: TestSettings,
    #[command(flatten)]
    #[schemars(flatten)]
    pub budgets: Budgets,
}

impl MeasureSettings {
    pub(crate) fn apply(self, target: &mut Target) {
        target.calls.settings.merge(self.calls);
        target.selection.merge(self.selection);
        target.audit.merge(self.audit);
        target.testing.merge(self.testing);
        target.budgets.merge(self.budgets);
    }
}

/// Puts the settings into force, once all are merged. `Err` means that nothing may be launched.
pub(crate) fn complete(target: &mut Target) -> Result<(), TargetError> {
    let Target { connect, endpoint, calls, unusable, .. } = target;
    endpoint.timeout = connect.timeout.map_or(endpoint.timeout, |it| it.0);
    endpoint.ca_certs.clone_from(&connect.ca_certs);
    if let Some(command) = &mut endpoint.command {
        command.cwd = connect.cwd.clone().or(command.cwd.take());
        command.clean_env |= connect.clean_env == Some(true);
    }
    let (is_usable, is_confined) = (unusable.is_none(), connect.is_sandboxed());
    calls.is_sandboxed = is_usable && is_confined && connect.record_backend.is_none();
    calls.timeout = calls.settings.call_timeout.map_or(calls.timeout, |it| it.0);
    let usual = if calls.is_sandboxed { CallPolicy::All } else { calls.policy };
    calls.policy = calls.settings.calls.unwrap_or(usual);
    super::register_secrets(target);
    check_target(target)?;
    if is_usable && is_confined {
        confine(target)?;
    }
    if is_usable {
        target.endpoint.backend = super::backend::stand_in_for(target)?;
    }
    Ok(())
}

fn confine(Target { connect, endpoint, tests, .. }: &mut Target) -> Result<(), SandboxError> {
    let command = endpoint.command.as_mut().ok_or(SandboxError::NotLaunched)?;
    if super::is_beyond_loopback(endpoint.url.as_deref()) {
        return Err(SandboxError::NotLoopback);
    }
    // A test's variables may name files too, which the server must then see.
    let of_tests = tests.iter().flat_map(|test| &test.env).filter(|(name, _)| name != "PATH");
    let variables = Vec::from_iter(of_tests.chain(&command.env).cloned());
    let server = ServerCommand {
        name: command.program_name(),
        words: &command.words,
        variables: &variables,
        cwd: command.cwd.as_deref().unwrap_or(Path::new(".")),
    };
    command.sandbox = Some(Sandbox::new(&server, &connect.sandbox_paths)?);
    command.clean_env = true;
    Ok(())
}
