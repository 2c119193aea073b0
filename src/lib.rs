//! The insides of the `mcpbench` command.
//!
//! This library exists for the project's tests and benches and may change in any release.
//! The stable interface is the command line and the report.

pub mod advice;
pub mod auth;
pub mod census;
pub mod cli;
pub mod client;
pub mod gate;
pub mod limits;
pub mod measure;
pub mod pipeline;
pub mod probe;
pub mod protocol;
pub mod report;
pub mod rules;
pub mod secrets;
pub mod target;
pub mod text;
pub mod transport;
