//! `mcpbench load`.

use super::error::{Result, UsageError};
use super::measure::MeasureArgs;
use super::targets::{self, ServerArgs, Targets};
use super::{Exit, Outcome, measure, output};
use crate::caller::{Caller, Ledger};
use crate::config::check;
use crate::deadline;
use crate::measure::load::{self, Workload};
use crate::model::{FailOn, Report, Status};
use crate::protocol::LEGACY;
use crate::rules::Selection;
use crate::runner;
use crate::setting::TimeSpan;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcpbench load -- ./server
  mcpbench load --concurrency 16 --call 'search={\"query\":\"disk\"}' http://127.0.0.1:3000/mcp
  mcpbench load --rate 200 --concurrency 8 --duration 30s -- node server.js
  mcpbench load --session-per-call 'http://127.0.0.1:{port}/mcp' -e 'PORT={port}' -- node server.js")]
pub(crate) struct LoadArgs {
    /// How long to keep sending
    #[arg(long, value_name = "D", default_value = "10s")]
    duration: TimeSpan,
    /// How many requests may be open at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    concurrency: u16,
    /// Send this many requests a second, however the server keeps up [default: unpaced]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    rate: Option<f64>,
    /// Open a new session for each request and end it, to find what sessions leave behind (HTTP)
    #[arg(long)]
    session_per_call: bool,
    #[command(flatten)]
    server: ServerArgs,
    /// The target's name in reports [default: the name that the server gives itself]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    measure: MeasureArgs,
}

fn parse_rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| (0.01..=1e7).contains(rate)).ok_or(UsageError::Rate)
}

pub(crate) fn run(args: &LoadArgs) -> Outcome {
    let mut target = targets::given(args.server.endpoint().ok_or(UsageError::NoServer)?, None)?;
    target.name.clone_from(&args.name);
    args.measure.complete(&mut target)?;
    check::check_program(&target)?;
    let call = target.calls.script.pop();
    if !target.calls.script.is_empty() {
        return Err(UsageError::SeveralCalls);
    }
    if args.session_per_call && target.endpoint.url.is_none() {
        return Err(UsageError::SessionsOnStdio);
    }
    target.selection = Selection::nothing();
    let workload = Workload {
        call: call.map(|step| step.call),
        duration: args.duration.0,
        concurrency: args.concurrency.into(),
        rate: args.rate,
        session_per_call: args.session_per_call,
    };
    let targets = Targets { list: vec![target.clone()], ..Targets::default() };
    let outputs = targets.outputs(&args.measure.output, &args.measure.connect)?;
    let gate = args.measure.gate.prepare(std::slice::from_mut(&mut target), None, &outputs)?;
    let report = measure::traced(&outputs, async |trace| {
        let mut subject = runner::examine(&target, trace, output::say).await?;
        if let Some(mut revision) = subject.revision {
            // The newest revision has no sessions.
            if args.session_per_call && target.connect.revision.is_none() {
                let spoken = subject.report.revisions.iter().filter_map(|it| it.parse().ok());
                revision = spoken.filter(|it| LEGACY.contains(it)).max().unwrap_or(revision);
                subject.report.revision = Some(revision.to_string());
            }
            let ledger = Ledger::default();
            workload.call.iter().for_each(|call| ledger.allow(call));
            let caller = Caller::new(&subject.dialer, &subject.authority, &target.calls, &ledger);
            match deadline::limit(load::run(caller, revision, &workload)).await {
                _ if deadline::has_passed() => subject.report.cut_short = true,
                Err(_) => {}
                Ok(Ok(load)) => subject.report.load = Some(load),
                Ok(Err(cause)) => {
                    (subject.report.status, subject.report.cause) =
                        (Status::Unreachable, Some(cause.to_string()))
                }
            }
        }
        Ok(runner::finish(subject))
    })?;
    let (has_errors, ended_early) = report
        .load
        .as_ref()
        .map_or((false, false), |load| (!load.errors.is_empty(), load.ended_early.is_some()));
    let may_fail = args.measure.gate.policy.fail_on != Some(FailOn::Never);
    Ok(match gate.conclude(Report::new(vec![report]), &outputs)? {
        _ if ended_early => Exit::Unmeasured,
        Exit::Passed if has_errors && may_fail => Exit::Failed,
        exit => exit,
    })
}
