//! `mcpbench compare` and `mcpbench report`: several servers, one table.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Outcome;
use super::error::{Result, UsageError};
use super::gate::GateArgs;
use super::measure::{self, MeasureArgs};
use super::output::{self, OutputArgs, Outputs};
use super::targets::{self, DEFAULT_CONFIG, Targets};
use crate::config::hosts;
use crate::model::{HostSet, Report, read};
use crate::runner::{Target, from_trace};
use crate::text;
use crate::transport::trace::{SavedTrace, UnreadableTrace};
use crate::transport::{Command, Endpoint};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcpbench compare old='node v1/server.js' new='node v2/server.js' --against old
  mcpbench compare local=./server staging=https://staging.example.com/mcp
  mcpbench compare --config mcpbench.toml -o report.md
  mcpbench compare --config .vscode/mcp.json")]
pub(crate) struct CompareArgs {
    /// A server: NAME=<command>, NAME=<url>, or NAME='<url> -- <command>'
    #[arg(value_name = "NAME=SERVER")]
    servers: Vec<String>,
    /// mcpbench.toml, or a host's own MCP configuration [default: mcpbench.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Measure only these targets of the configuration
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "servers")]
    target: Vec<String>,
    /// Gate the other targets against this one
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    #[command(flatten)]
    measure: MeasureArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcpbench report report.json --format markdown\n  mcpbench report node.json python.json -o all.html\n  mcpbench report trace.jsonl"
)]
pub(crate) struct ReportArgs {
    /// Reports saved with -o FILE.json, or traces saved with --trace
    #[arg(required = true, value_name = "FILE")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn compare(args: &CompareArgs) -> Outcome {
    let default = Path::new(DEFAULT_CONFIG);
    let path = args.config.as_deref().or(args.servers.is_empty().then_some(default));
    if args.config.is_none() && args.servers.is_empty() && !default.exists() {
        return Err(UsageError::NoConfig);
    }
    let given = args.servers.iter().map(|server| named(server)).collect::<Result<Vec<_>>>()?;
    let mut targets = match file_of_builds(args, &given)? {
        Some(file) => Targets::of_builds(file, given)?,
        None => {
            let targets = path.map(|path| Targets::of_file(path, &args.target));
            let mut targets = targets.transpose()?.unwrap_or_default();
            targets.list.extend(given);
            targets
        }
    };
    let mut names = HashSet::new();
    for target in &mut targets.list {
        let name = target.label();
        args.measure.complete(target).map_err(|error| error.in_target(&name))?;
        if !names.insert(name.clone()) {
            return Err(UsageError::DuplicateName(name));
        }
    }
    args.measure.measure_and_gate(targets, args.against.as_deref())
}

/// The file with the tests, if the given servers are builds of one server.
fn file_of_builds<'a>(args: &'a CompareArgs, given: &[Target]) -> Result<Option<&'a Path>> {
    let default = Path::new(DEFAULT_CONFIG);
    if given.len() < 2 || given.iter().all(|it| it.name != args.against) {
        return Ok(None);
    }
    if let Some(path) = &args.config {
        let is_of_a_host = hosts::read(path, &text::read_file(path)?).is_some();
        return Ok((!is_of_a_host).then_some(path));
    }
    // Tests may write, and a server that is already running may hold real data.
    let are_launched = given.iter().all(|it| it.endpoint.command.is_some());
    if default.exists() && !are_launched {
        output::say(&format!(
            "{DEFAULT_CONFIG} is not read, since a server is already running; --config {DEFAULT_CONFIG} runs its tests"
        ));
    }
    Ok((default.exists() && are_launched).then_some(default))
}

pub(crate) fn merge(args: &ReportArgs) -> Outcome {
    let outputs = args.output.prepare(None)?;
    let gate = args.gate.prepare(&mut [], None, &outputs)?;
    let mut reports =
        args.reports.iter().map(|path| open(path, &outputs)).collect::<Result<Vec<_>>>()?;
    if reports.len() == 1 {
        return gate.conclude(reports.remove(0), &outputs);
    }
    let is_host_config = reports.iter().all(|report| report.host_config);
    let mut merged = Report::new(Vec::new());
    for report in reports {
        if let Some(diff) = report.diff {
            merged.diff.get_or_insert_default().append(diff, merged.targets.len());
        }
        merged.targets.extend(report.targets);
    }
    // A matrix measures one server under one name on several machines.
    let mut names = HashSet::new();
    for target in &mut merged.targets {
        let given = target.name.clone();
        for number in 2.. {
            if names.insert(target.name.clone()) {
                break;
            }
            target.name = format!("{given} ({number})");
        }
    }
    mark_host_config(&mut merged, is_host_config);
    gate.conclude(merged, &outputs)
}

/// A saved report, or the report of a saved trace.
fn open(path: &Path, outputs: &Outputs) -> Result<Report> {
    // A pipe cannot be read twice. A trace in a file may be too long to be read whole.
    let piped = (!path.is_file()).then(|| text::read_file(path)).transpose()?;
    let trace = match &piped {
        Some(text) => SavedTrace::read(text.as_bytes()),
        None => SavedTrace::open(path),
    };
    if let Err(UnreadableTrace::NoTrace) = trace {
        return Ok(read::from_text(path, &piped.map_or_else(|| text::read_file(path), Ok)?)?);
    } else if outputs.writes(path) {
        return Err(UsageError::OverwritesTrace(path.into()));
    }
    let trace = trace.map_err(|it| UsageError::Trace(path.into(), it))?;
    let report = from_trace::judge(&trace);
    measure::say_causes(&report);
    Ok(report)
}

pub(crate) fn mark_host_config(report: &mut Report, is_host_config: bool) {
    report.host_config = is_host_config;
    report.host_set = is_host_config.then(|| HostSet::of(&report.targets));
}

fn named(argument: &str) -> Result<Target> {
    // In `node server.js --token=…` the name was forgotten, and what follows `=` is no command.
    let is_name = |name: &str| {
        !name.is_empty()
            && !Endpoint::is_url(name)
            && !name.split_whitespace().any(|word| word.starts_with('-') && word.len() > 1)
    };
    let pair = argument.split_once('=').filter(|(name, _)| is_name(name.trim()));
    let (name, server) = pair.ok_or(UsageError::ServerSyntax)?;
    let (url, command) = match server.trim() {
        server if Endpoint::is_url(server) => server
            .split_once(" -- ")
            .map_or((Some(server), None), |(url, command)| (Some(url), Some(command))),
        command => (None, Some(command)),
    };
    let command = command
        .map(Command::parse)
        .transpose()
        .map_err(|it| UsageError::from(it).in_target(name))?;
    let url = url.map(|url| url.trim().into());
    let target = targets::given(Endpoint { url, command, ..Endpoint::default() }, None)?;
    Ok(Target { name: Some(name.trim().into()), ..target })
}
