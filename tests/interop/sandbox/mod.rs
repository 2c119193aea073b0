//! `--sandbox`, which needs bubblewrap.

mod fixtures;
mod public;
mod working;
