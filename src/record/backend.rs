//! The requests that a server sent to its backend, and the calls that were made while that failed.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Exchange, Record};

/// One request of the server's, as the stand-in saw it. It holds no credential.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BackendRequest {
    pub method: String,
    /// With its port, unless that is the usual one.
    pub host: String,
    /// The path and the query.
    pub target: String,
    /// The tool whose call was open, if only one tool's was.
    pub tool: Option<String>,
    /// Within one run, it is equal for requests of the same method, URL and body.
    pub digest: u32,
    /// The time since the launch.
    pub at: Duration,
    pub answered_by: AnsweredBy,
    /// Absent after a reset, and while there is no answer.
    pub status: Option<u16>,
    /// Whether the server hung up before it had an answer.
    pub was_given_up: bool,
    pub has_idempotency_key: bool,
    /// The labels of the secrets that it carried, of those that the server was given.
    pub keys: Vec<String>,
    /// For an unmatched request, the answer that is most like it.
    pub nearest: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AnsweredBy {
    /// The real backend, during a recording.
    Backend,
    Recording,
    /// An answer of a test's step.
    Test,
    Fault,
    /// The `{}` of `{upstream}`.
    Default,
    /// It got a reset, since no recording and no step has an answer for it.
    Unmatched,
    /// It got a reset, since the backend is down.
    #[default]
    Nobody,
}

/// What the stand-in does to a call's requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Unauthorized,
    RateLimited,
    ServerError,
    Page,
    CutJson,
    Reset,
    Silence,
    /// It only draws the later requests of a call. What the tool makes of it is not judged.
    EmptyObject,
}

/// What the audit has learned of the backend beside its conversations.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BackendRecord {
    /// The requests at a start and between calls.
    pub outside_calls: Vec<BackendRequest>,
    /// Absent unless the run could inject faults.
    pub trials: Option<Vec<Trial>>,
}

/// A call that had reached the backend, made again with something changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub change: Change,
    /// Its `backend` holds the requests that were this call's own.
    pub exchange: Exchange,
    /// The time since the launch at which the reply came, or at which the wait for it ended.
    pub ended: Duration,
    /// Whether other tools send the same request, as they do for a token or for telemetry.
    pub is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// The first `spared` requests were answered from the recording, and all later ones failed.
    Fault { fault: Fault, spared: usize },
    /// This argument was [`Change::SEPARATORS`].
    Argument(String),
}

impl Change {
    /// Four words that no URL holds by chance, and between them what has a meaning in a URL.
    pub const SEPARATORS: &str = "tulip/maple?cedar#birch";
}

impl Fault {
    /// What a 429 asks for. It is longer than the first pause of most clients that ignore it.
    pub const RETRY_AFTER: Duration = Duration::from_secs(2);
    /// Stands in the body of each answer.
    pub const MARK: &str = "simulated by mcpbench";

    /// Continues a sentence about a call.
    pub fn circumstance(self) -> &'static str {
        match self {
            Self::Unauthorized => "when its backend answers 401",
            Self::RateLimited => "when its backend answers 429",
            Self::ServerError => "when its backend answers 500",
            Self::Page => "when its backend answers with an HTML page",
            Self::CutJson => "when its backend's JSON is cut off",
            Self::Reset => "when its backend resets the connection",
            Self::Silence => "when its backend is silent",
            Self::EmptyObject => "when its backend answers `{}`",
        }
    }
}

impl BackendRequest {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The method, the host and the path.
    pub fn endpoint(&self) -> String {
        format!("{} {}{}", self.method, self.host, self.path())
    }

    /// Whether its method says that it changes something. Searches and logins use POST too.
    pub fn is_a_write(&self) -> bool {
        matches!(&*self.method, "PUT" | "PATCH" | "DELETE")
    }

    /// Whether the answer is the real backend's, now or earlier, or the user's.
    pub fn has_real_answer(&self) -> bool {
        matches!(self.answered_by, AnsweredBy::Backend | AnsweredBy::Recording | AnsweredBy::Test)
    }
}

impl fmt::Display for BackendRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.method, self.host, self.target)
    }
}

impl Exchange {
    /// Whether a success says nothing of the tool, since the stand-in made up its backend's
    /// answer or had none.
    pub fn rests_on_made_up_answers(&self) -> bool {
        let is_made_up = |it: &BackendRequest| {
            matches!(
                it.answered_by,
                AnsweredBy::Fault | AnsweredBy::Default | AnsweredBy::Unmatched
            )
        };
        self.backend.iter().any(is_made_up)
            || (!self.backend.is_empty()
                && !self.backend.iter().any(BackendRequest::has_real_answer))
    }
}

impl Record {
    /// Adds the calls that were made while the backend failed, which belong to no transcript.
    pub fn exchanges_and_trials(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges().chain(self.backend.trials().iter().map(|trial| &trial.exchange))
    }
}

impl BackendRecord {
    pub fn trials(&self) -> &[Trial] {
        self.trials.as_deref().unwrap_or_default()
    }

    pub(super) fn append(&mut self, other: Self) {
        self.outside_calls.extend(other.outside_calls);
        if let Some(trials) = other.trials {
            self.trials.get_or_insert_default().extend(trials);
        }
    }
}

impl Trial {
    /// Absent for a trial that fails nothing.
    pub fn fault(&self) -> Option<Fault> {
        match self.change {
            Change::Fault { fault, .. } if fault != Fault::EmptyObject => Some(fault),
            _ => None,
        }
    }

    pub fn failed_requests(&self) -> impl Iterator<Item = &BackendRequest> {
        self.exchange.backend.iter().filter(|it| it.answered_by == AnsweredBy::Fault)
    }
}
