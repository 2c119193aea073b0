//! The internals of the `mcpbench` command.
//!
//! This library exists for the project's tests and benchmarks and may change in any release.
//! The product's interface is the command line and the JSON report.

pub mod protocol;
