//! `mcpbench census`.

use std::path::PathBuf;

use http::{HeaderMap, HeaderName, HeaderValue};

use super::connect::split_header;
use super::error::{Result, UsageError};
use super::output::{self, OutputArgs};
use super::progress::Bar;
use super::{Exit, Outcome, runtime};
use crate::census::{self, Registry};
use crate::config::check::check_header;
use crate::setting::TimeSpan;
use crate::{render, secrets};

const AFTER_HELP: &str = "\
No listed server is launched or contacted.

Examples:
  mcpbench census -o census.md -o census.json
  mcpbench census --registry https://registry.example.com -H 'Authorization: Bearer ${TOKEN}'

Exit codes:
  0  the whole list was counted
  2  wrong usage
  3  the census is incomplete";

#[derive(clap::Args)]
#[command(
    after_help = AFTER_HELP,
    mut_arg("format", |arg| arg.hide_possible_values(true).help("text, markdown or json")),
    mut_arg("output", |arg| arg.help("Also write this .md or .json file; repeatable")),
)]
pub(crate) struct CensusArgs {
    /// The base URL of a registry that serves the MCP registry API
    #[arg(long, value_name = "URL", default_value = census::OFFICIAL)]
    registry: String,
    /// The time limit for each page
    #[arg(long, value_name = "D", default_value = "30s")]
    timeout: TimeSpan,
    /// Send a header; ${VAR} in the value is read from the environment; repeatable
    #[arg(short = 'H', long, value_name = "K: V")]
    header: Vec<String>,
    /// Also trust the certificate authorities in this PEM file; repeatable
    #[arg(long, value_name = "FILE")]
    ca_cert: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: &CensusArgs) -> Outcome {
    secrets::add_url(&args.registry);
    let outputs = args.output.prepare(None)?;
    if !outputs.are_plain() {
        return Err(UsageError::CensusFormat);
    }
    let headers = args.header.iter().map(|line| header(line)).collect::<Result<HeaderMap, _>>()?;
    let mut registry = Registry::new(&args.registry, headers, &args.ca_cert, args.timeout.0)?;
    let census = runtime::block_on(async { census::take(&mut registry, &Bar::new()).await })?;
    outputs.publish_plain(&census, &render::census::document(&census))?;
    let Some(cause) = &census.cause else { return Ok(Exit::Passed) };
    output::say(&format!("error: the census is incomplete: {cause}"));
    Ok(Exit::Unmeasured)
}

fn header(line: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = split_header(line, &mut Default::default())?;
    secrets::add_header(name, &value);
    Ok(check_header(name, &value)?)
}
