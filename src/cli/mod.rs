//! Arguments, exit codes and progress: the only module that prints.

mod args;
mod census;
mod compare;
mod connect;
mod error;
mod gate;
mod host;
mod init;
mod inspect;
mod load;
mod measure;
mod output;
mod progress;
mod proxy;
mod recording;
mod rules;
mod runtime;
mod targets;
mod test;
mod user;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use args::{Cli, Command};
use error::Result;

/// The exit codes. If several apply, the one that is listed first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Usage = 2,
    Unmeasured = 3,
    Failed = 1,
    Passed = 0,
}

type Outcome = Result<Exit>;

pub fn main() -> ExitCode {
    if let Some(exit) = crate::sandbox::run_stage() {
        return exit;
    }
    // The message of a panic may quote a server's text.
    std::panic::set_hook(Box::new(|panic| output::say(&format!("mcpbench {panic}"))));
    let outcome = match Cli::try_parse() {
        Ok(cli) => dispatch(cli.command),
        Err(error) if error.use_stderr() => {
            refuse(error.render().to_string().trim_end());
            Ok(Exit::Usage)
        }
        Err(help) => output::print_styled(&help.render().ansi().to_string()).map(|()| Exit::Passed),
    };
    let exit = outcome.unwrap_or_else(|mistake| {
        refuse(&format!("error: {mistake}"));
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}

/// A usage error may quote an argument whose secrets no target has registered yet.
fn refuse(message: &str) {
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    crate::secrets::add_arguments(&words.collect::<Vec<_>>());
    output::say(message);
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Run(args) => measure::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Test(args) => test::run(&args),
        Command::List(args) => inspect::list(&args),
        Command::Call(args) => inspect::call(&args),
        Command::Read(args) => inspect::read(&args),
        Command::Prompt(args) => inspect::prompt(&args),
        Command::Host(args) => host::run(&args),
        Command::Proxy(args) => proxy::run(&args),
        Command::Attach => host::attach(),
        Command::Compare(args) => compare::compare(&args),
        Command::Report(args) => compare::merge(&args),
        Command::Load(args) => load::run(&args),
        Command::Diff(args) => gate::diff(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Census(args) => census::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcpbench", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Passed)
        }
    }
}
