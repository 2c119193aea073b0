//! The commands.

use clap::{Args, Parser, Subcommand};

use super::census::CensusArgs;
use super::compare::{CompareArgs, ReportArgs};
use super::gate::DiffArgs;
use super::host::HostArgs;
use super::init::InitArgs;
use super::inspect::{CallArgs, LIST_EXAMPLES, ListArgs, PromptArgs, ReadArgs};
use super::load::LoadArgs;
use super::measure::MeasureArgs;
use super::proxy::ProxyArgs;
use super::rules::RulesArgs;
use super::targets::TargetArgs;
use super::test::TestArgs;

const EXITS: &str = "\
Exit codes:
  0  measured, with nothing at or above --fail-on
  1  findings, a failed test, a budget exceeded, or a regression
  2  wrong usage or configuration
  3  a target could not be measured";

const RUN_EXAMPLES: &str = "\
Examples:
  mcpbench run -- npx -y @modelcontextprotocol/server-memory
  mcpbench run https://mcp.example.com/mcp -H 'Authorization: Bearer ${TOKEN}'
  mcpbench run 'http://127.0.0.1:{port}/mcp' -e 'PORT={port}' -- node server.js
  mcpbench run --max-tokens 2000 -o report.md -o report.json -- ./server";

/// Measures what an MCP server costs, where it breaks the protocol, what it leaks and whether its OAuth holds
#[derive(Parser)]
#[command(name = "mcpbench", version, max_term_width = 100, after_help = format!("{RUN_EXAMPLES}\n\n{EXITS}"))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Measure one server
    #[command(after_help = format!("{RUN_EXAMPLES}\n\n{EXITS}"))]
    Run(Box<RunArgs>),
    /// Write mcpbench.toml for a server, with a first test
    Init(Box<InitArgs>),
    /// Run the tests in mcpbench.toml
    Test(Box<TestArgs>),
    /// Show a server's tools, resources, templates and prompts
    #[command(after_help = LIST_EXAMPLES)]
    List(Box<ListArgs>),
    /// Call one tool, and show its result
    Call(Box<CallArgs>),
    /// Read one resource
    Read(Box<ReadArgs>),
    /// Get one prompt
    Prompt(Box<PromptArgs>),
    /// Run Codex, Gemini CLI or OpenCode with a scripted model, and show what the model gets
    Host(Box<HostArgs>),
    /// Stand between a host and a server, and judge their session
    Proxy(Box<ProxyArgs>),
    /// The server's command in a host that `mcpbench host` has started
    #[command(hide = true)]
    Attach,
    /// Measure several servers, and show them side by side
    Compare(Box<CompareArgs>),
    /// Merge saved reports and render them again, or judge a saved trace
    Report(Box<ReportArgs>),
    /// Show what changed between two saved reports, and fail on a regression
    Diff(Box<DiffArgs>),
    /// List the rules, or explain one
    Rules(RulesArgs),
    /// Measure the latency and throughput of one call
    Load(Box<LoadArgs>),
    /// Count the servers of an MCP registry
    Census(Box<CensusArgs>),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// The target's name in reports [default: the name that the server gives itself]
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub measure: MeasureArgs,
}
