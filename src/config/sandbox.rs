//! `--sandbox`: from the settings to a sandbox around the target's command.

use std::path::Path;

use crate::model::CallPolicy;
use crate::runner::Target;
use crate::sandbox::{Sandbox, SandboxError, ServerCommand};
use crate::transport::http::is_loopback;

/// Call it once every other setting is in place. `Err` means that nothing may be launched.
pub(crate) fn confine(target: &mut Target) -> Result<(), SandboxError> {
    let Target { sandbox: settings, endpoint, calls, unusable, .. } = target;
    if !settings.is_on || unusable.is_some() {
        return Ok(());
    }
    let command = endpoint.command.as_mut().ok_or(SandboxError::NotLaunched)?;
    let url = endpoint.url.as_ref().and_then(|url| url.replace("{port}", "1").parse().ok());
    if url.is_some_and(|url| !is_loopback(&url)) {
        return Err(SandboxError::NotLoopback);
    }
    let server = ServerCommand {
        name: command.program_name(),
        words: &command.words,
        variables: &command.env,
        cwd: command.cwd.as_deref().unwrap_or(Path::new(".")),
    };
    command.sandbox = Some(Sandbox::new(&server, &settings.paths)?);
    command.clean_env = true;
    calls.is_sandboxed = true;
    if !calls.is_policy_chosen {
        calls.policy = CallPolicy::All;
    }
    Ok(())
}
