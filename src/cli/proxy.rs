//! `mcpbench proxy`.

use std::io::{self, Write};
use std::net::{AddrParseError, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use futures::StreamExt;
use tokio::net::TcpListener;

use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::output::{self, OutputArgs, Outputs};
use super::targets::{TargetArgs, Targets};
use super::{Exit, Outcome, inspect, runtime};
use crate::model::Report;
use crate::proxy::{self, http::Relay};
use crate::record::Failure;
use crate::render::{self, Format};
use crate::runner::{Access, Cause, Target, from_trace};
use crate::transport::trace::{
    Direction, Observation, SessionFile, SessionTrace, SessionWriter, Trace,
};
use crate::transport::tree;
use crate::{gate, secrets};

const AFTER_HELP: &str = "\
It exits as the server does. Without -o and --trace, the report goes to stderr.

Examples:
  mcpbench proxy --trace /tmp/notes.jsonl -o /tmp/notes.md -- node server.js
  mcpbench proxy --listen 8080 --trace notes.jsonl https://mcp.example.com/mcp";

#[derive(clap::Args)]
#[command(
    after_help = AFTER_HELP,
    mut_arg("trace", |arg| arg.help("Add the session to this file as it goes, with secrets redacted")),
    mut_arg("revision", |arg| arg.hide(true)),
    mut_arg("max_time", |arg| arg.hide(true)),
)]
pub(crate) struct ProxyArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Stand before an HTTP server at this address; a port alone is on 127.0.0.1
    #[arg(long, value_name = "[IP:]PORT", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Write the report to this file when the session ends (.md .json .html .xml .sarif); repeatable
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    connect: ConnectArgs,
}

/// How the server ended, or why there was none to relay to.
type Ending = Result<Option<ExitStatus>, Failure>;

fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse())
}

pub(crate) fn run(args: &ProxyArgs) -> Outcome {
    let targets = args.target.read_to_talk(&args.connect)?;
    let mut target = targets.only_one()?.clone();
    match (&target.endpoint.url, args.listen) {
        (Some(_), None) => return Err(UsageError::ProxyNeedsListen),
        (None, Some(_)) => return Err(UsageError::ListenNeedsUrl),
        _ => target.connect.max_time = None,
    }
    target.endpoint.command.iter_mut().for_each(|it| it.is_relayed = args.listen.is_none());
    let (outputs, file) = args.destinations(&targets);
    let is_silent = !args.output.is_empty() || args.connect.trace.is_some();
    let is_judged = !is_silent || !outputs.files.is_empty();
    let writer = SessionWriter::start(&target.label(), target.watched(), file, is_judged);
    let runtime = runtime::new()?;
    let ending = runtime.block_on(relay(&target, args.listen, writer.trace()));
    runtime.shutdown_background();
    let ending =
        ending?.inspect_err(|it| inspect::say_unreachable(&target, &Cause::plain(it.to_string())));

    super::recording::save().unwrap_or_else(|error| warn(&error));
    let (judged, written) = writer.finish(from_trace::judge_with_secrets);
    if let (Err(error), Some(path)) = (written, &args.connect.trace) {
        warn(&UsageError::Write(path.clone(), error));
    }
    match judged {
        Ok(Some(report)) if ending.is_ok() => publish(report, &target, &outputs, is_silent),
        Ok(_) => {}
        Err(error) => warn(&UsageError::TraceFile(error)),
    }
    match ending {
        Ok(Some(status)) => exit_as(status),
        Ok(None) if args.listen.is_some() => Ok(Exit::Passed),
        _ => Ok(Exit::Unmeasured),
    }
}

impl ProxyArgs {
    /// Leaves out each file that cannot be written, since the host needs its server all the same.
    fn destinations(&self, targets: &Targets) -> (Outputs, Option<SessionFile>) {
        let check = |files: &[PathBuf], trace: Option<&Path>| {
            targets.refuse_inputs(OutputArgs::to_files(files).prepare(trace)?)
        };
        let open = |path: &Path| {
            check(&[], Some(path))?;
            SessionFile::open(path).map_err(|error| UsageError::Write(path.into(), error))
        };
        let trace = self.connect.trace.as_deref();
        let file = trace.and_then(|path| open(path).inspect_err(warn).ok());
        let (trace, mut outputs) = (trace.filter(|_| file.is_some()), Outputs::default());
        for path in &self.output {
            let checked = check(std::slice::from_ref(path), trace).inspect_err(warn);
            outputs.files.extend(checked.into_iter().flat_map(|it| it.files));
        }
        (outputs, file)
    }
}

fn warn(error: &UsageError) {
    output::say(&format!("mcpbench proxy: {error}"));
}

async fn relay(
    target: &Target,
    listen: Option<SocketAddr>,
    trace: &SessionTrace,
) -> Result<Ending> {
    let mut signals = runtime::signals(listen.is_none()).map_err(UsageError::Runtime)?;
    let access = Access::start(target, &Trace::default(), output::say).await?;
    let Some(address) = listen else {
        let mut process = match access.dialer.launch().await {
            Ok(process) => process,
            Err(failure) => return Ok(Err(failure)),
        };
        let relayed =
            proxy::stdio::relay(&mut process, io::stdin(), OwnStdout, trace, signals).await;
        return relayed.map(Ok).map_err(UsageError::Runtime);
    };
    let cannot_listen = |error| UsageError::Listen(address, error);
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    tree::adopt_orphans();
    let serve = async {
        let relay = Relay::to(&access.dialer, target.auth.has_source(), trace).await?;
        output::say(&format!("Listening at http://{address}{}", relay.url.path()));
        tokio::select! {
            _ = relay.serve(listener) => Ok(None),
            status = access.dialer.wait() => {
                proxy::note_exit(trace, status);
                Ok(status)
            }
        }
    };
    let ending = tokio::select! {
        biased;
        _ = signals.next() => Ok(None),
        ending = serve => ending,
    };
    trace.note(&Observation::HostLeft);
    if let Some((_, log)) = access.dialer.stop(Duration::from_secs(2)).await {
        trace.record(Direction::Stderr, log.as_bytes());
        if !matches!(ending, Ok(None)) {
            inspect::say_stderr(secrets::excerpt_of_log(&log, 15).as_deref());
        }
    }
    tree::sweep();
    Ok(ending)
}

fn publish(mut report: Report, target: &Target, outputs: &Outputs, is_silent: bool) {
    gate::apply_policies(&mut report.targets, std::slice::from_ref(&target.policy));
    if let Err(error) = outputs.write_files(|format| render::render(&report, format)) {
        warn(&error);
    }
    if !is_silent {
        let _ = anstream::stderr().write_all(render::render(&report, Format::Text).as_bytes());
    }
}

/// The host's end of the session. It closes when the server's does, and not only after the report.
struct OwnStdout;

impl Write for OwnStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(unix)]
impl Drop for OwnStdout {
    fn drop(&mut self) {
        if let Ok(null) = std::fs::File::options().write(true).open("/dev/null") {
            // SAFETY: both descriptors are open, and stdout stays a valid one.
            unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&null), libc::STDOUT_FILENO) };
        }
    }
}

fn exit_as(status: ExitStatus) -> ! {
    crate::transport::scratch::remove_all();
    let signal = proxy::signal_of(status);
    #[cfg(unix)]
    if let Some(signal) = signal {
        use rustix::process::{Resource, Rlimit, setrlimit};
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        // SAFETY: the calls take only integers, and nothing is left to do in this process.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(128 + signal.unwrap_or_default()))
}
