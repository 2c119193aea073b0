//! What came of starting a server as hosts do, and of leaving it idle.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Exchange, Exit};

/// A way in which a host's launch differs from one in the developer's shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Difference {
    /// Another working folder, which is empty.
    Folder,
    /// The server gets none of the variables that a login shell or a desktop sets.
    Environment,
    /// `PATH` has only the system's folders and the runtime's.
    Path,
    /// Another copy is running.
    SecondCopy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HostStart {
    Worked,
    /// The start left these files in its working folder.
    Wrote(Vec<String>),
    /// The same launch works without `difference`.
    Failed {
        difference: Difference,
        /// Continues a sentence that starts with "the server".
        trouble: String,
        stderr: String,
        /// The working folder may be the user's project or hold their keys, and not be the server's own.
        may_be_by_design: bool,
    },
}

/// One conversation with a pause in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Idling {
    /// How long the pause was, up to the exit if there was one.
    pub span: Duration,
    pub exit: Option<Exit>,
    pub stderr: String,
    /// The requests that had worked before the pause, as they fared after it.
    pub afterwards: Vec<Exchange>,
}
