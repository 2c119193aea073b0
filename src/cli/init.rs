//! `mcpbench init`.

use std::path::Path;

use super::connect::ConnectArgs;
use super::error::UsageError;
use super::output::{self, OutputArgs};
use super::targets::{DEFAULT_CONFIG, TargetArgs};
use super::{Exit, Outcome, inspect};
use crate::config::file::starter;
use crate::model::CallPolicy;
use crate::runner::{self, sample};
use crate::text;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcpbench init -- uv run server.py
  mcpbench init -e 'DATABASE={scratch}/notes.db' -- node server.js
  mcpbench init https://mcp.example.com/mcp -H 'Authorization: Bearer ${TOKEN}'
  mcpbench init --config .vscode/mcp.json --target notes")]
pub(crate) struct InitArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// The target's name [default: the name that the server gives itself]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub(crate) fn run(args: &InitArgs) -> Outcome {
    let path = Path::new(DEFAULT_CONFIG);
    if path.symlink_metadata().is_ok() {
        return Err(UsageError::ConfigExists);
    }
    let targets = args.target.read_to_talk(&args.connect).map_err(|error| match error {
        UsageError::NoTarget => UsageError::NoServer,
        other => other,
    })?;
    let (target, outputs) =
        (targets.only_one()?, targets.outputs(&OutputArgs::default(), &args.connect)?);
    if crate::config::release::is_launched_as_released(target) {
        return Err(UsageError::InitOfRelease);
    }
    let taken = inspect::talk(target, &outputs, async |access, it| sample::take(access, it).await)?;
    let Some(sample) = taken else { return Ok(Exit::Unmeasured) };
    let own_name = runner::server_info(&sample.greeting).map(|server| server.name);
    let names = [args.name.clone(), target.name.clone(), own_name].into_iter().flatten();
    let name = names.chain([target.label()]).find(|name| !name.trim().is_empty());
    // The servers of a host's file use real accounts, so the audit must not begin to call them.
    let calls = targets.is_host_config.then_some(CallPolicy::None).or(target.calls.settings.calls);
    let file = starter::write(target, name.as_deref().unwrap_or("server"), calls, &sample)
        .map_err(|error| UsageError::Write(path.into(), error.into()))?;
    output::write_new(path, &file.text)?;
    inspect::say_findings(&sample.rules);
    let unset = match file.unset.join(", ") {
        names if names.is_empty() => names,
        names => format!("It holds no secret. Set {names} in the environment first.\n"),
    };
    let tests = text::count(sample.tests.iter().filter(|it| it.is_whole()).count().max(1), "test");
    output::print(&format!(
        "Wrote {DEFAULT_CONFIG}, with {tests}.
{unset}
Next:
  mcpbench test    runs the tests
  mcpbench run     runs them and audits the server
"
    ))?;
    Ok(Exit::Passed)
}
