//! `mcpbench list`, `call`, `read` and `prompt`.

use std::sync::Arc;

use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::output::{self, OutputArgs};
use super::targets::TargetArgs;
use super::user::User;
use super::{Exit, Outcome, measure};
use crate::caller::{Action, Call};
use crate::client::Profile;
use crate::measure::tokens;
use crate::model::{Level, RuleResult};
use crate::protocol::ListKind;
use crate::record::{Listing, Origin};
use crate::render::sections::{backend, findings};
use crate::render::{offers, result};
use crate::runner::inspect::{self, CallOptions, Reply};
use crate::runner::{self, Access, Cause, Target};
use crate::scenario::names::{self, UnknownName};
use crate::{secrets, text};

pub(crate) const LIST_EXAMPLES: &str = "\
Examples:
  mcpbench list -- node server.js
  mcpbench list --tool search -- node server.js
  mcpbench list https://mcp.example.com/mcp --format json";

const CALL_EXAMPLES: &str = r#"Examples:
  mcpbench call search --arg query=disk --arg limit=5 -- node server.js
  mcpbench call 'search={"query":"disk"}' https://mcp.example.com/mcp --format json"#;

const EXITS: &str = "\
Exit codes:
  0  a result
  1  a result marked isError, or a JSON-RPC error
  2  wrong usage or configuration
  3  the server could not be reached, or gave no reply";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Show only this tool, with its whole definition
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[command(flatten)]
    common: InspectArgs,
}

#[derive(clap::Args)]
struct InspectArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// The format for stdout
    #[arg(long, value_name = "F", default_value = "text")]
    format: Format,
    /// Show descriptions in full, and the server's debug logs
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    connect: ConnectArgs,
}

#[derive(clap::Args)]
#[command(after_help = format!("{CALL_EXAMPLES}\n\n{EXITS}"))]
pub(crate) struct CallArgs {
    /// The tool, with its arguments as JSON
    #[arg(value_name = "TOOL[={\"arg\":1}]")]
    call: Call,
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Args)]
#[command(after_help = format!("Examples:\n  mcpbench read notes://today -- node server.js\n\n{EXITS}"))]
pub(crate) struct ReadArgs {
    /// The resource
    uri: String,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Args)]
#[command(after_help = format!("Examples:\n  mcpbench prompt review --arg file=a.py -- node server.js\n\n{EXITS}"))]
pub(crate) struct PromptArgs {
    /// The prompt, with its arguments as JSON
    #[arg(value_name = "NAME[={\"arg\":\"a\"}]")]
    call: Call,
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Args, Default)]
struct Arguments {
    /// An argument, of the type that the schema gives it; repeatable
    #[arg(long, value_name = "K=V")]
    arg: Vec<String>,
    /// Send a name or an argument that the server does not list
    #[arg(long)]
    unchecked: bool,
}

#[derive(clap::Args)]
struct RequestArgs {
    /// Be the client that `run` is: offer no elicitation, and ask for no logs
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    common: InspectArgs,
}

pub(crate) fn list(ListArgs { tool, common }: &ListArgs) -> Outcome {
    let listed = common.talk(async |access, target| inspect::list(access, target).await)?;
    let Some(offers) = listed else { return Ok(Exit::Unmeasured) };
    if let Some(name) = tool {
        return show_tool(&offers.listings, name, common.format);
    }
    let server = runner::server_info(&offers.greeting).unwrap_or_default();
    let named = [Some(server.name), server.version].into_iter().flatten();
    let title = format!("{} (revision {})", Vec::from_iter(named).join(" "), offers.revision);
    match common.format {
        Format::Json => output::print(&offers::as_json(&offers.listings))?,
        Format::Text => {
            output::print_styled(&offers::as_text(title.trim(), &offers.listings, common.verbose))?
        }
    }
    let mut exit = Exit::Passed;
    for listing in &offers.listings {
        if let Some(trouble) = listing.trouble() {
            let noun = listing.kind.noun();
            output::say(&format!("error: the list of {noun}s is incomplete: {trouble}"));
            exit = Exit::Unmeasured;
        }
    }
    Ok(exit)
}

fn show_tool(listings: &[Listing], name: &str, format: Format) -> Outcome {
    let Some(tools) = listings.iter().find(|listing| listing.kind == ListKind::Tools) else {
        let (noun, name, listed) = (ListKind::Tools.noun(), name.into(), Vec::new());
        return Err(UnknownName::Item { noun, name, listed }.into());
    };
    names::find(tools, name)?;
    let mut both = tools.items().zip(tools.raw_items());
    let Some((tool, sent)) = both.find(|(tool, _)| ListKind::Tools.identity(tool) == name) else {
        let trouble = tools.trouble().map(|it| it.to_string()).unwrap_or_default();
        output::say(&format!("error: the list of tools is incomplete: {trouble}"));
        return Ok(Exit::Unmeasured);
    };
    match format {
        Format::Json => output::print(&offers::definition_as_json(sent.get()))?,
        Format::Text => output::print_styled(&offers::tool_as_text(tool, sent.get()))?,
    }
    Ok(Exit::Passed)
}

pub(crate) fn call(args: &CallArgs) -> Outcome {
    args.request.send(args.call.clone(), &args.arguments)
}

pub(crate) fn read(args: &ReadArgs) -> Outcome {
    let call = Call::new(Origin::User, Action::Read, &args.uri, serde_json::json!({}));
    args.request.send(call, &Arguments::default())
}

pub(crate) fn prompt(args: &PromptArgs) -> Outcome {
    args.request.send(Call { action: Action::Prompt, ..args.call.clone() }, &args.arguments)
}

impl InspectArgs {
    fn talk<T>(
        &self,
        work: impl AsyncFnOnce(&Access, &Target) -> Result<T, Cause>,
    ) -> Result<Option<T>> {
        if self.format == Format::Text {
            tokens::preload();
        }
        let targets = self.target.read_to_talk(&self.connect)?;
        let outputs = targets.outputs(&OutputArgs::default(), &self.connect)?;
        talk(targets.only_one()?, &outputs, work)
    }
}

/// If the server cannot be reached, this prints why and gives `None`.
pub(crate) fn talk<T>(
    target: &Target,
    outputs: &output::Outputs,
    work: impl AsyncFnOnce(&Access, &Target) -> Result<T, Cause>,
) -> Result<Option<T>> {
    let done = measure::traced(outputs, async |trace| match &target.unusable {
        Some(cause) => Ok(Err(Cause::plain(cause.clone()))),
        None => Ok(work(&Access::start(target, trace, output::say).await?, target).await),
    })?;
    for line in target.endpoint.backend.iter().flat_map(|it| backend::troubles(&it.describe())) {
        output::say(&line);
    }
    runner::nothing_arrived(&target.endpoint).iter().for_each(|line| output::say(line));
    Ok(done.map_err(|cause| say_unreachable(target, &cause)).ok())
}

pub(super) fn say_unreachable(target: &Target, cause: &Cause) {
    let line = format!("error: {} could not be reached: {}", target.label(), cause.text);
    output::say(&text::printable(&line));
    say_stderr(secrets::excerpt_of_log(&cause.stderr, 15).as_deref());
}

impl RequestArgs {
    fn send(&self, call: Call, arguments: &Arguments) -> Outcome {
        let pair = |text: &String| {
            let (name, value) = text.split_once('=').ok_or(UsageError::ArgSyntax)?;
            secrets::add_argument(name, value);
            Ok((name.to_owned(), value.to_owned()))
        };
        let pairs = arguments.arg.iter().map(pair).collect::<Result<_>>()?;
        crate::config::register_arguments(&call);
        let user = Arc::new(User::new(!self.plain));
        let level = if self.common.verbose { "debug" } else { "info" };
        let options = CallOptions {
            pairs,
            is_unchecked: arguments.unchecked,
            profile: Profile { capabilities: user.capabilities(), responder: Some(user.clone()) },
            log_level: (!self.plain).then_some(level),
        };
        let asked = self.common.talk(async |access, target| {
            inspect::ask(access, target, call, &options, user.waited_for(target.endpoint.timeout))
                .await
        })?;
        if user.was_cut_off() {
            // What a quick server replies to the cancelled question is not the call's result.
            output::say("error: --max-time ran out before the question was answered");
            return Ok(Exit::Unmeasured);
        }
        asked.map_or(Ok(Exit::Unmeasured), |reply| self.show(&reply?))
    }

    fn show(&self, reply: &Reply) -> Outcome {
        let exchange = &reply.exchange;
        match self.common.format {
            _ if exchange.reply.is_none() => output::say(&format!("error: {}", exchange.trouble())),
            Format::Json => output::print(&result::as_json(exchange))?,
            Format::Text => output::print_styled(&result::as_text(exchange))?,
        }
        if exchange.needs_input() {
            output::say("error: the server asks for input that only a [[test]] can give");
        }
        reply.unlisted.iter().for_each(|it| output::say(&text::printable(&it.to_string())));
        say_stderr(exchange.logged.as_deref());
        say_findings(&reply.rules);
        Ok(match exchange.success() {
            Some(_) => Exit::Passed,
            None if exchange.reply.is_some() => Exit::Failed,
            None => Exit::Unmeasured,
        })
    }
}

pub(crate) fn say_findings(rules: &[RuleResult]) {
    for rule in rules.iter().filter(|rule| rule.level != Level::Note) {
        for finding in &rule.findings {
            output::say(&text::printable(&findings::in_one_line(rule, finding)));
        }
    }
}

pub(super) fn say_stderr(log: Option<&str>) {
    output::say_log("The server's stderr", log);
}
