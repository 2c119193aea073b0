//! `mcpbench census`.

use super::Outcome;

#[derive(clap::Args)]
pub struct CensusArgs {}

pub fn run(_args: &CensusArgs) -> Outcome {
    Err("not yet".into())
}
