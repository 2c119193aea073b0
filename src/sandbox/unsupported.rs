//! On a system other than Linux there is no instance, so none of this is ever reached.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use super::{Ports, Program, Sandbox, SandboxError, Started, Write};

pub(crate) enum Instance {}

#[derive(Debug)]
pub(crate) enum Layer {}

impl Instance {
    pub(crate) async fn set_up(_: &Sandbox, _: &Ports) -> Result<Self, SandboxError> {
        Err(SandboxError::NotLinux)
    }

    pub(crate) async fn start(&mut self, _: Program) -> io::Result<Started> {
        match *self {}
    }

    pub(crate) async fn exited(&mut self) -> Option<ExitStatus> {
        match *self {}
    }

    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        match *self {}
    }

    pub(crate) fn terminate(&self) {}

    pub(crate) async fn end(&mut self) {}
}

impl Layer {
    pub(crate) fn new_writes(&mut self) -> Vec<Write> {
        match *self {}
    }

    pub(crate) fn make_folder(&self, _: &Path) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn make_file(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn is_too_large(&self) -> bool {
        match *self {}
    }
}

pub(crate) fn run_stage() -> Option<ExitCode> {
    None
}

pub(crate) fn own_pid(_: u32) -> Option<u32> {
    None
}

pub(crate) fn open_as_seen_by(_: u32, _: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
