//! Exits that no request explains.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Exit;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub occasion: Occasion,
    pub how: Exit,
    /// The end of what the server logged.
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occasion {
    /// It exited this long after its start, when it had been sent only the opening.
    Idle(Duration),
    /// It exited at its start while other copies ran, and it started well when it ran alone.
    BesideCopies,
    /// It exited at the timed launch with this number.
    TimedLaunch(usize),
}
