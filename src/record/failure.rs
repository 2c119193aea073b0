//! Why a request got no reply.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use http::StatusCode;
use humantime::format_duration;
use serde::{Deserialize, Serialize};

use super::{Head, Stray};
use crate::limits::Limit;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error("the server {0}")]
    Exited(Exit),
    #[error("timed out with no reply after {}", crate::text::millis(crate::text::to_ms(*.0)))]
    Silent(Duration),
    #[error("the server uses another framing: {0}; MCP puts each message on one line of its own")]
    Framing(Framing),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error(transparent)]
    NoMessage(#[from] NoMessage),
    #[error(
        "the server is busy: it still answered HTTP {0} after the retries that the time-out allows"
    )]
    Busy(u16),
}

impl Failure {
    /// Another client that stops waiting sooner than this may only have been closed.
    pub const FAIR_WAIT: Duration = Duration::from_secs(10);
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum LaunchError {
    #[error("command not found: `{0}`{hint}", hint = if .0.contains(' ') { " (give each word as its own argument)" } else { "" })]
    NotFound(String),
    #[error("`{0}` is not executable{hint}", hint = if cfg!(unix) { ": it lacks the run bit, which `chmod +x` sets" } else { "" })]
    NotExecutable(String),
    #[error("`{program}` could not be started: {cause}")]
    Spawn { program: String, cause: String },
    #[error("{}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    /// The sandbox could be set up before the run, but not for this launch.
    #[error("{0}")]
    Sandbox(String),
    #[error("not a URL: {0}")]
    NotAUrl(String),
    #[error("no free port: {0}")]
    NoFreePort(String),
    #[error("no temporary folder could be made for {{scratch}}: {0}")]
    NoScratch(String),
    #[error("the stand-in for its backend could not be started: {0}")]
    NoStandIn(String),
    #[error("something already listens at {0}; stop it, or use {{port}}")]
    AddressTaken(String),
    #[error("timed out: the server was not listening at {url} after {}", format_duration(*.waited))]
    NotListening { url: String, waited: Duration },
}

/// How a process ended. Continues a sentence that starts with its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Exit {
    #[error("exited with status {0}")]
    Status(i32),
    #[error("was ended by {0}")]
    Signal(String),
    #[error("exited")]
    Unknown,
    #[error("closed its stdout")]
    ClosedStdout,
}

impl From<Option<ExitStatus>> for Exit {
    fn from(status: Option<ExitStatus>) -> Self {
        status.map_or(Self::Unknown, |it| {
            it.code().map_or_else(|| Self::Signal(it.to_string()), Self::Status)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Framing {
    #[error("Content-Length headers")]
    ContentLength,
    #[error("JSON spread over several lines")]
    SeveralLines,
    #[error("no newline after a message")]
    NoNewline,
}

/// Each text is the root cause, in the words of the system or of the HTTP library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum NetworkError {
    #[error("could not connect: {0}")]
    Connect(String),
    #[error("the connection failed: {0}")]
    Lost(String),
    #[error(
        "the server's TLS certificate is not accepted ({0}); --ca-cert adds a private authority"
    )]
    Certificate(String),
    #[error(
        "a redirect to another origin, {0}, is not followed; if the server has moved, give that URL"
    )]
    ForeignRedirect(String),
    #[error("a redirect loop: more than {0} redirects")]
    RedirectLoop(usize),
    #[error("the endpoint event names another origin, which is not followed")]
    ForeignEndpoint,
}

/// An HTTP reply that held no JSON-RPC response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum NoMessage {
    #[error("HTTP {0}: the server wants credentials; pass them with -H")]
    Denied(#[serde(with = "http_serde::status_code")] StatusCode),
    #[error(
        "HTTP {0} with an HTML page (text/html), such as a login page, where JSON-RPC was expected"
    )]
    Page(#[serde(with = "http_serde::status_code")] StatusCode),
    #[error("HTTP {0} with no JSON-RPC reply: {1}")]
    Text(#[serde(with = "http_serde::status_code")] StatusCode, String),
    #[error("HTTP {0} with no JSON-RPC reply")]
    Empty(#[serde(with = "http_serde::status_code")] StatusCode),
    #[error("GET got HTTP {0} and no event stream")]
    NoStream(#[serde(with = "http_serde::status_code")] StatusCode),
    #[error("the event stream is malformed: {0}")]
    MalformedStream(String),
    #[error("the event stream ended without an endpoint event")]
    NoEndpoint,
    #[error("the event stream ended")]
    StreamEnded,
}

impl NoMessage {
    /// `stray` is the first body or event of the reply that was no message.
    pub fn of(head: &Head, stray: Option<&Stray>) -> Self {
        let (status, is_html) = (head.status, head.media_type() == "text/html");
        match stray {
            _ if head.is_denied() => Self::Denied(status),
            Some(_) if is_html && status.is_success() => Self::Page(status),
            Some(stray) if !is_html => Self::Text(status, stray.brief()),
            _ => Self::Empty(status),
        }
    }
}
