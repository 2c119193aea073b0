//! `mcpbench init`.

use std::path::{Path, PathBuf};

use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::output::{self, OutputArgs};
use super::targets::{self, DEFAULT_CONFIG, TargetArgs, Targets};
use super::{Exit, Outcome, inspect};
use crate::config::file::starter;
use crate::model::CallPolicy;
use crate::render::test_text::TestText;
use crate::runner::sample::{self, Sample};
use crate::runner::{self, from_session};
use crate::secrets::REDACTED;
use crate::text;
use crate::transport::trace::{SavedTrace, Watched};
use crate::transport::{Command, Endpoint};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcpbench init -- uv run server.py
  mcpbench init -e 'DATABASE={scratch}/notes.db' -- node server.js
  mcpbench init https://mcp.example.com/mcp -H 'Authorization: Bearer ${TOKEN}'
  mcpbench init --config .vscode/mcp.json --target notes
  mcpbench init --from session.jsonl")]
pub(crate) struct InitArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// The target's name [default: the name that the server gives itself]
    #[arg(long)]
    name: Option<String>,
    /// Write a test from the calls in this trace, and call nothing; it goes to stdout if the file exists
    #[arg(long, value_name = "TRACE", conflicts_with = "trace")]
    from: Option<PathBuf>,
    #[command(flatten)]
    connect: ConnectArgs,
}

pub(crate) fn run(args: &InitArgs) -> Outcome {
    let path = Path::new(DEFAULT_CONFIG);
    let recorded = args.from.as_deref().map(read_session).transpose()?;
    if path.symlink_metadata().is_ok() {
        let (sample, _) = recorded.ok_or(UsageError::ConfigExists)?;
        output::say(&format!(
            "{DEFAULT_CONFIG} exists already, and is not changed. Add this test to it:"
        ));
        output::print(&String::from_iter(sample.tests.iter().map(TestText::text)))?;
        return Ok(Exit::Passed);
    }
    let (recorded, watched) = recorded.unzip();
    let targets = match (args.target.read_to_talk(&args.connect), &args.from) {
        (Err(UsageError::NoTarget), Some(trace)) => {
            args.target_of_session(trace, watched.flatten())?
        }
        (Err(UsageError::NoTarget), None) => return Err(UsageError::NoServer),
        (targets, _) => targets?,
    };
    let (target, outputs) =
        (targets.only_one()?, targets.outputs(&OutputArgs::default(), &args.connect)?);
    if crate::config::release::is_launched_as_released(target) {
        return Err(UsageError::InitOfRelease);
    }
    let taken = match recorded {
        None => inspect::talk(target, &outputs, async |access, it| sample::take(access, it).await)?,
        recorded => recorded,
    };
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

fn read_session(path: &Path) -> Result<(Sample, Option<Watched>)> {
    let trace = SavedTrace::open(path).map_err(|error| UsageError::Trace(path.into(), error))?;
    let (sample, left_out) =
        from_session::sample(&trace).ok_or_else(|| UsageError::NoCallsInTrace(path.into()))?;
    if left_out > 0 || trace.unfinished.is_some() {
        output::say(&format!(
            "The test has only the first {} of the trace.",
            text::count(sample.tests[0].steps.len(), "call")
        ));
    }
    Ok((sample, trace.watched))
}

impl InitArgs {
    /// The server that the proxy stood before, unless the trace has lost a part of it to redaction.
    fn target_of_session(&self, trace: &Path, watched: Option<Watched>) -> Result<Targets> {
        let Watched { name, command, url } = watched.unwrap_or_default();
        let words = Vec::from_iter(command.iter().flatten().chain(&url));
        if words.is_empty() || words.iter().any(|word| word.contains(REDACTED)) {
            return Err(UsageError::NoServerInTrace(trace.into()));
        }
        let endpoint = Endpoint { url, command: command.map(Command::new), ..Endpoint::default() };
        let mut target = targets::given(endpoint, None)?;
        (target.name, target.audit.directories) = (name, Some(Vec::new()));
        self.connect.complete(&mut target)?;
        Ok(Targets::new(vec![target], None))
    }
}
