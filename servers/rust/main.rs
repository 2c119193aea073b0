//! The reference server: a small incident log over stdio or Streamable HTTP, in every protocol revision.

mod auth;
mod http;
mod issuer;
mod log;
mod server;
mod token;
mod tools;

use std::{error::Error, net::SocketAddr, process::ExitCode};

use clap::Parser;
use rmcp::{ServiceExt, service::ServerInitializeError, transport::io::stdio_pipes};
use tokio::runtime;

use crate::{issuer::Issuer, server::IncidentServer};

/// An MCP server that keeps an incident log in memory. It uses stdio unless --http is given.
#[derive(Parser)]
#[command(name = server::NAME, version)]
struct Options {
    /// Serve Streamable HTTP at http://IP:PORT/mcp
    #[arg(long, value_name = "IP:PORT")]
    http: Option<SocketAddr>,
    /// Require access tokens from this OAuth issuer
    #[arg(long, value_name = "URL", requires = "http")]
    issuer: Option<Issuer>,
    /// A deliberate fault: add a tool whose error discloses made-up internals
    #[arg(long)]
    failing_tool: bool,
    /// A deliberate fault: print one line of plain text on stdout
    #[arg(long)]
    stray_line: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", server::NAME);
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<(), Box<dyn Error>> {
    if options.stray_line {
        println!("incident server starting");
    }
    let server = IncidentServer::new(options.failing_tool);
    match options.http {
        Some(address) => {
            runtime::Runtime::new()?.block_on(http::serve(server, address, options.issuer))
        }
        // One client needs one thread, and hosts wait for every start.
        None => runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(serve_stdio(server)),
    }
}

async fn serve_stdio(server: IncidentServer) -> Result<(), Box<dyn Error>> {
    match server.serve(stdio_pipes()).await {
        Ok(running) => {
            running.waiting().await?;
            Ok(())
        }
        // A client may leave after `server/discover`, or without a word.
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
