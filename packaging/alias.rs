//! `uvx NAME` runs the program that is called as the package is. This one hands over to `mcpbench`.

use std::env::{self, consts::EXE_SUFFIX};
use std::io;
use std::process::Command;

fn main() -> io::Result<()> {
    let program = env::current_exe()?.with_file_name(format!("mcpbench{EXE_SUFFIX}"));
    hand_over(Command::new(program).args(env::args_os().skip(1)))
}

#[cfg(unix)]
fn hand_over(command: &mut Command) -> io::Result<()> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> io::Result<()> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
