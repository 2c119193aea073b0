//! Tests of the real binaries that need only Rust.

mod advice;
mod auth;
mod census;
mod coverage;
mod gate;
mod html;
mod rules;
mod startup;
#[path = "../support/mod.rs"]
mod support;
