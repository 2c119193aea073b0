//! Starts a host in a scratch home, and waits until its talk with the scripted model is over.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::PoisonError;
use std::time::Duration;
use std::{fs, io};

use tokio::net::TcpListener;

use super::model::{Model, Stage};
use super::{Job, Route, Seen};
use crate::record::Exit;
use crate::sandbox::Ports;
use crate::transport::process::Process;
use crate::transport::{Command, Placeholders, scratch};
use crate::{deadline, text};

/// What a host may take for itself at each step, beside the time-out for the server.
const HOSTS_OWN_TIME: Duration = Duration::from_secs(60);

/// A run in which the host did all that was expected of it.
pub(crate) struct Ran {
    pub(super) seen: Seen,
    /// The end of what the host printed. It is not yet redacted.
    pub output: String,
}

pub(crate) struct Failed {
    /// It completes the sentence "the host could not be measured: …".
    pub cause: String,
    pub output: String,
}

impl From<io::Error> for Failed {
    fn from(error: io::Error) -> Self {
        Self { cause: format!("it could not be set up: {error}"), output: String::new() }
    }
}

/// `key` is a random text that only this run knows.
pub(crate) async fn run(
    job: &Job,
    program: &Path,
    route: &Route,
    key: &str,
    timeout: Duration,
) -> Result<Ran, Failed> {
    let (listener, home) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, scratch::Folder::create()?);
    let origin = format!("http://{}", listener.local_addr()?);
    let command = prepare(job, program, home.path(), &origin, key, route)?;
    let spawned = Process::spawn(&command, &Placeholders::default(), &Ports::default()).await;
    let mut process = spawned.map_err(io::Error::other)?;
    process.stdin = None;
    process.drain_stdout();

    let (model, patience) = (Model::new(job.clone(), key), timeout + HOSTS_OWN_TIME);
    let falls_silent =
        async { while tokio::time::timeout(patience, model.was_asked.notified()).await.is_ok() {} };
    let ending = deadline::limit(async {
        tokio::select! {
            exit = process.exited() => Some(exit),
            () = falls_silent => None,
            () = model.clone().serve(listener) => None,
        }
    });
    let ending = ending.await;
    process.stop(Duration::from_secs(1)).await;
    let output = process.stderr().await;

    let mut script = model.script.lock().unwrap_or_else(PoisonError::into_inner);
    let cause = match (script.surprise.take(), ending, script.stage) {
        (Some(surprise), ..) => Some(surprise),
        (_, Err(limit), _) => Some(limit.to_string()),
        (_, Ok(None), _) => {
            Some(format!("it did nothing for {}", text::millis(text::to_ms(patience))))
        }
        (_, Ok(Some(Exit::Status(0))), Stage::Done) => None,
        (.., Stage::ReadingTools(0)) if job.kind.driver().has_refused_server(&output) => None,
        (_, Ok(Some(exit)), Stage::ReadingTools(0)) => {
            Some(format!("it {exit} before it had asked the model"))
        }
        (_, Ok(Some(exit)), Stage::Done) => Some(format!("it {exit}")),
        (_, Ok(Some(exit)), _) => Some(format!("it {exit} in the middle of the conversation")),
    };
    match cause {
        None => Ok(Ran { seen: std::mem::take(&mut script.seen), output }),
        Some(cause) => Err(Failed { cause, output }),
    }
}

/// Writes the host's settings. The command has none of the user's variables but those of any server.
fn prepare(
    job: &Job,
    program: &Path,
    home: &Path,
    origin: &str,
    key: &str,
    route: &Route,
) -> io::Result<Command> {
    let setup = job.kind.driver().setup(job, home, &format!("{origin}/{key}"), route);
    let (work, temporary) = (home.join("work"), home.join("tmp"));
    [&work, &temporary].into_iter().try_for_each(fs::create_dir)?;
    for (path, text) in &setup.files {
        let path = home.join(path);
        fs::create_dir_all(path.parent().unwrap_or(home))?;
        fs::write(path, text)?;
    }
    let spelled = |path: &Path| path.to_string_lossy().into_owned();
    let mut variables = setup.variables;
    variables
        .extend(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|it| (it, spelled(home))));
    variables.extend(["TMPDIR", "TEMP", "TMP"].map(|it| (it, spelled(&temporary))));
    // The scripted model refuses to be a proxy, so what the host would send elsewhere goes nowhere.
    variables.extend([("HTTPS_PROXY", origin.into()), ("NO_PROXY", "127.0.0.1".into())]);
    variables.push(("NO_COLOR", "1".into()));
    Ok(Command {
        env: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        cwd: Some(work),
        clean_env: true,
        ..Command::new([vec![spelled(program)], setup.arguments].concat())
    })
}
