//! Tests of the real binaries that need only Rust.

mod advice;
mod auth;
mod census;
mod coverage;
mod gate;
mod html;
mod bad_input;
mod compare;
mod http;
mod load;
#[cfg(unix)]
mod processes;
mod rules;
mod run;
mod secrets;
mod startup;
#[path = "../support/mod.rs"]
mod support;
