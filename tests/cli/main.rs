//! Tests of the real binaries that need only Rust.

mod advice;
mod auth;
mod backend;
mod bad_input;
mod blame;
mod calls;
mod capable;
mod census;
mod checks;
mod compare;
mod confirmation;
mod coverage;
mod endings;
mod gate;
mod generated;
mod host;
mod html;
mod http;
mod inspect;
mod lifetime;
mod load;
mod own_tests;
#[cfg(unix)]
mod processes;
mod proxy;
mod publish;
mod reports;
mod rules;
mod run;
mod secrets;
mod startup;
#[path = "../support/mod.rs"]
mod support;
mod trace;
#[cfg(unix)]
mod tutorial;
mod usage;
mod working;
