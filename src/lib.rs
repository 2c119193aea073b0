//! The insides of the `mcpbench` command.
//!
//! This library exists for the project's tests and benches and may change in any release.
//! The stable interface is the command line and the report.

#![warn(unreachable_pub)]

pub mod internals;

mod auth;
mod backend;
mod caller;
mod census;
mod cli;
mod client;
mod config;
mod deadline;
mod gate;
mod guess;
mod host;
mod limits;
mod measure;
mod model;
mod package;
mod progress;
mod protocol;
mod proxy;
mod record;
mod render;
mod rules;
mod runner;
mod sandbox;
mod scenario;
mod secrets;
mod setting;
mod text;
mod transport;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cli::main;

/// Locks `mutex` even if an earlier holder has panicked, so that a run can still clean up and report.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
