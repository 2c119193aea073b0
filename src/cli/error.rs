//! What ends a command with exit code 2: wrong usage or configuration.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::targets::DEFAULT_CONFIG;
use crate::auth::SetupError;
use crate::census::CensusError;
use crate::config::VariableError;
use crate::config::check::TargetError;
use crate::config::file::FileError;
use crate::config::hosts::HostFileError;
use crate::config::release::ReleaseError;
use crate::host;
use crate::model::read::OpenError;
use crate::record::auth::Rung;
use crate::rules;
use crate::runner::inspect::NotSent;
use crate::scenario::names::UnknownName;
use crate::text::{ReadError, some_of, suggestion};
use crate::transport::CommandLineError;
use crate::transport::trace::UnreadableTrace;

pub(crate) type Result<T, E = UsageError> = std::result::Result<T, E>;

const CONFIG_TAKES: &str = "--config takes mcpbench.toml, a host's own file of servers, a registry's server.json, \
                            or a bundle's .mcpb or manifest.json, and --package takes a .tgz or .whl";

/// A malformed argument is never quoted, since it may hold a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UsageError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}: {1}")]
    HostFile(PathBuf, HostFileError),
    #[error("{0}: {1}; {CONFIG_TAKES}")]
    UnknownConfig(PathBuf, String),
    #[error(transparent)]
    Release(#[from] ReleaseError),
    #[error(transparent)]
    Report(#[from] OpenError),
    #[error("{0}: {1}")]
    Trace(PathBuf, UnreadableTrace),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    CommandLine(#[from] CommandLineError),
    #[error(transparent)]
    Auth(#[from] SetupError),
    #[error(transparent)]
    Census(#[from] CensusError),
    #[error("{0}: {1}")]
    InTarget(String, Box<Self>),

    #[error(transparent)]
    NotSent(#[from] NotSent),
    #[error(transparent)]
    Unlisted(#[from] UnknownName),

    #[error("a server is required: give its URL, or `--` and its command")]
    NoServer,
    #[error(
        "a server is required: give its URL, or `--` and its command; there is no {DEFAULT_CONFIG} here, which `mcpbench init` writes"
    )]
    NoTarget,
    #[error(
        "--calls none calls nothing, but the file's tests call tools. To call nothing, add `--skip tests`. To run the tests and make no other call, write `calls = \"none\"` in the file instead"
    )]
    TestsWouldCall,
    #[error(
        "--calls none calls nothing, but the file has a [[call]]. To call nothing, remove it. To make only the file's calls, write `calls = \"none\"` in the file instead"
    )]
    FileWouldCall,
    #[error("choose one target with --target: {}", some_of(.0, 10))]
    SeveralTargets(Vec<String>),
    #[error("{DEFAULT_CONFIG} exists already, and `init` never overwrites it")]
    ConfigExists,
    #[error(
        "`init` needs the command of your checkout; --package then runs its tests on a package"
    )]
    InitOfRelease,
    #[error(
        "no test to run: with a server on the command line, tests are read only from --config FILE"
    )]
    TestsNotRead,
    #[error("no test to run: {0} has no [[test]] for this server")]
    NoTests(PathBuf),
    #[error("no test to run: --filter matches none of {}", some_of(.0, 10))]
    NoTestMatches(Vec<String>),
    #[error("no test to run: {0}")]
    AllTestsSkipped(&'static str),
    #[error("--arg takes NAME=value")]
    ArgSyntax,
    #[error("--env takes NAME=value")]
    EnvSyntax,
    #[error("a header is written `Name: value`")]
    HeaderSyntax,
    #[error("the header {0}: {1}")]
    HeaderVariable(String, VariableError),
    #[error("--token-env takes VAR or RUNG=VAR, where RUNG is one of {}", rungs_with_tokens())]
    UnknownRung,
    #[error("a rate is a number of requests a second, above 0")]
    Rate,
    #[error("load repeats one call: give --call once")]
    SeveralCalls,
    #[error("--session-per-call is for HTTP: on stdio a session is a process")]
    SessionsOnStdio,
    #[error(
        "there is no rule `{0}`{hint}",
        hint = suggestion(.0, rules::all().iter().map(|rule| rule.id))
    )]
    UnknownRule(String),

    #[error("each server is written NAME=<command or url>, with the command in quotes")]
    ServerSyntax,
    #[error("there is no {DEFAULT_CONFIG} here: give NAME=<command or url> arguments, or --config")]
    NoConfig,
    #[error("{0} has no target called `{1}`")]
    UnknownTarget(PathBuf, String),
    #[error("duplicate name: two targets are called `{0}`")]
    DuplicateName(String),

    #[error("give --baseline or --against, not both")]
    TwoReferences,
    #[error(
        "--max-token-growth, --max-result-growth, --max-slowdown and --gate-timings need --baseline or --against"
    )]
    NoReference,
    #[error("--against needs a second target to gate")]
    AgainstOnlyTarget,
    #[error("--against names `{name}`, but the targets are {}", some_of(.targets, 10))]
    AgainstUnknown { name: String, targets: Vec<String> },
    #[error(
        "{path} cannot be a baseline: `{target}` was unreachable in it ({})",
        .cause.as_deref().unwrap_or("no cause was recorded")
    )]
    BaselineUnreachable { path: PathBuf, target: String, cause: Option<String> },
    #[error(
        "{path} holds {}, but not {}; several targets are matched by name, which --name sets",
        some_of(.held, 5),
        some_of(.wanted, 5)
    )]
    BaselineUnmatched { path: PathBuf, held: Vec<String>, wanted: Vec<String> },

    #[error("a proxy before an HTTP server needs an address of its own: give --listen PORT")]
    ProxyNeedsListen,
    #[error("--listen is for an HTTP server: give its URL. For stdio, the host starts the proxy")]
    ListenNeedsUrl,
    #[error("{0} holds no call that got a result")]
    NoCallsInTrace(PathBuf),
    #[error(
        "{0} does not say in full how to reach its server: also give the URL, or `--` and the command"
    )]
    NoServerInTrace(PathBuf),
    #[error("cannot listen at {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("`{}` is not on the PATH; `npm install --global {}` installs it", .0.id(), .0.package())]
    HostNotInstalled(host::Kind),
    #[error("--call names `{0}`, which the server does not list{1}")]
    NoSuchTool(String, String),
    #[error("what a host shows its model comes as text, markdown or json")]
    HostFormat,

    #[error("a census comes as text, markdown or json")]
    CensusFormat,
    #[error("the rules come as text, markdown or json")]
    RulesFormat,
    #[error("{0}: the extension names the format, and is .md, .json, .html, .xml or .sarif")]
    UnknownExtension(PathBuf),
    #[error("{0} is both the trace and an -o file")]
    OverwritesTrace(PathBuf),
    #[error("{0} is the configuration, and would be overwritten")]
    OverwritesConfig(PathBuf),
    #[error("{0} is named in the server's command or settings, and would be overwritten")]
    OverwritesServerFile(PathBuf),
    #[error("{0} is both the baseline and an output, so a regression would become the baseline")]
    OverwritesBaseline(PathBuf),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("cannot write to stdout: {0}")]
    Stdout(io::Error),
    #[error("the trace needs a temporary file: {0}")]
    TraceFile(io::Error),
    #[error("cannot watch for changes: {0}")]
    Watch(#[from] notify::Error),
    #[error("cannot start: {0}")]
    Runtime(io::Error),
}

impl UsageError {
    pub(crate) fn in_target(self, name: &str) -> Self {
        Self::InTarget(name.into(), self.into())
    }
}

fn rungs_with_tokens() -> String {
    let rungs = Rung::ALL.iter().filter(|rung| rung.has_own_token());
    Vec::from_iter(rungs.map(Rung::to_string)).join(", ")
}
