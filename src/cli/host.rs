//! `mcpbench host`.

use super::connect::ConnectArgs;
use super::error::UsageError;
use super::output::{self, OutputArgs};
use super::targets::TargetArgs;
use super::{Exit, Outcome, inspect, runtime};
use crate::caller::Call;
use crate::host::{Job, Kind};
use crate::measure::tokens;
use crate::runner::in_host::{self, NoView};
use crate::runner::{Access, Cause};
use crate::transport::Command;
use crate::transport::trace::{SessionFile, Trace};
use crate::{config, render, secrets, text};

const AFTER_HELP: &str = r#"The host gets a scratch home and a dummy key. It reads none of your settings, and reaches no real model.

Examples:
  mcpbench host gemini -- node server.js
  mcpbench host codex --model gpt-5.5 --call 'search={"query":"disk"}' -- node server.js

Exit codes:
  0  the model gets every tool that is meant for it
  1  it does not
  2  wrong usage, or the host is not installed
  3  the server could not be reached, or the host behaved unexpectedly"#;

#[derive(clap::Args)]
#[command(
    after_help = AFTER_HELP,
    mut_arg("format", |arg| arg.hide_possible_values(true).help("text, markdown or json")),
    mut_arg("output", |arg| arg.help("Also write this .md or .json file; repeatable")),
    mut_arg("verbose", |arg| arg.help("In text and Markdown, show each definition and whole results")),
    mut_arg("revision", |arg| arg.hide(true)),
)]
pub(crate) struct HostArgs {
    /// The host, whose program must be on the PATH
    host: Kind,
    #[command(flatten)]
    target: TargetArgs,
    /// The model's name that the host is given; in Codex it decides how the model gets its tools
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Let the model make this call, and show the result as it gets it; repeatable
    #[arg(long, value_name = "TOOL={\"arg\":1}")]
    call: Vec<Call>,
    /// The server's name in the host's settings [default: the name that it gives itself]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    connect: ConnectArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: &HostArgs) -> Outcome {
    let program = Command::new(vec![args.host.id().into()]).locate();
    let program = program.map_err(|_| UsageError::HostNotInstalled(args.host))?;
    let targets = args.target.read_to_talk(&args.connect)?;
    let outputs = targets.outputs(&args.output, &args.connect)?;
    if !outputs.are_plain() {
        return Err(UsageError::HostFormat);
    }
    let mut target = targets.only_one()?.clone();
    (target.name, target.connect.revision) = (args.name.clone().or(target.name), None);
    args.call.iter().for_each(config::register_arguments);
    let calls = args.call.iter().map(|it| (it.name.clone(), it.arguments.clone())).collect();
    let (server, tools) = Default::default();
    let job = Job { kind: args.host, model: args.model.clone(), server, tools, calls };
    let trace_error = |error| UsageError::Write(outputs.trace.clone().unwrap_or_default(), error);
    let trace =
        outputs.trace.as_deref().map(SessionFile::replace).transpose().map_err(trace_error)?;
    tokens::preload();

    let viewed = runtime::block_on(async {
        let access = Access::start(&target, &Trace::default(), output::say).await?;
        Ok::<_, UsageError>(match &target.unusable {
            Some(cause) => Err(NoView::Server(Cause::plain(cause.clone()))),
            None => in_host::view(&access, &target, job, &program, trace).await,
        })
    })??;
    super::recording::save()?;
    let view = match viewed {
        Ok(view) => view,
        Err(NoView::Trace(error)) => return Err(UsageError::TraceFile(error)),
        Err(NoView::Server(cause)) => {
            inspect::say_unreachable(&target, &cause);
            return Ok(Exit::Unmeasured);
        }
        Err(NoView::Host(failed)) => {
            let line = format!("error: {} could not be measured: {}", args.host.id(), failed.cause);
            output::say(&text::printable(&line));
            output::say_log("Its output", secrets::excerpt_of_log(&failed.output, 30).as_deref());
            return Ok(Exit::Unmeasured);
        }
    };
    let names = || view.tools.iter().map(|tool| &*tool.name);
    if let Some(call) = view.calls.iter().find(|call| names().all(|name| name != call.tool)) {
        return Err(UsageError::NoSuchTool(
            call.tool.clone(),
            text::suggestion(&call.tool, names()),
        ));
    }
    outputs.publish_plain(&view, &render::host_view::document(&view, outputs.verbose))?;
    Ok(if view.lost_tools().next().is_some() { Exit::Failed } else { Exit::Passed })
}

pub(crate) fn attach() -> Outcome {
    crate::proxy::attach::attach().map(|()| Exit::Passed).map_err(UsageError::Runtime)
}
