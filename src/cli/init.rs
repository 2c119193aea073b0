//! `mcpbench init`.

use std::path::Path;

use super::connect::ConnectArgs;
use super::error::UsageError;
use super::output::{self, OutputArgs};
use super::targets::{DEFAULT_CONFIG, TargetArgs};
use super::{Exit, Outcome, inspect};
use crate::config::file::starter;
use crate::runner::{self, sample};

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
    let taken = inspect::talk(target, &outputs, async |access, it| sample::take(access, it).await)?;
    let Some(sample) = taken else { return Ok(Exit::Unmeasured) };
    let own_name = || runner::server_info(&sample.greeting).map(|server| server.name);
    let name = args.name.clone().or(target.name.clone()).or_else(own_name);
    let name = name.unwrap_or_else(|| target.label());
    let file = starter::write(target, &name, &args.connect.typed_headers(), &sample);
    output::write_new(path, &file.text)?;
    inspect::say_findings(&sample.rules);
    let unset = match Vec::from_iter(file.unset).join(", ") {
        names if names.is_empty() => names,
        names => format!("It holds no secret. Set {names} in the environment first.\n"),
    };
    output::print(&format!(
        "Wrote {DEFAULT_CONFIG}, with one test.
{unset}
Next:
  mcpbench test    runs the tests
  mcpbench run     runs them and audits the server
"
    ))?;
    Ok(Exit::Passed)
}
