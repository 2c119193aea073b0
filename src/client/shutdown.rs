//! Ending a conversation, and watching how a stdio server leaves.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessStatus};
use tokio::time::{sleep, timeout};

use super::Connection;
use super::connection::Outlet;
use crate::deadline;
use crate::record::{Ending, Event, Probe, Request, Transcript};
use crate::transport::Stdout;
use crate::transport::trace::Direction;
use crate::transport::tree::{self, Table};

#[derive(Clone, Copy, Debug)]
pub struct Shutdown {
    /// How long the server has to exit once its stdin is closed.
    pub eof_grace: Duration,
    /// How long it then has to obey SIGTERM.
    pub term_grace: Duration,
    pub look_for_orphans: bool,
}

impl Shutdown {
    /// An exit can take over 3 s on a busy machine, and a false alarm is worse than a wait.
    pub const JUDGED: Self = Self {
        eof_grace: Duration::from_secs(5),
        term_grace: Duration::from_secs(1),
        look_for_orphans: true,
    };
    pub const POLITE: Self =
        Self { eof_grace: Duration::from_secs(2), look_for_orphans: false, ..Self::JUDGED };
    pub const PROMPT: Self = Self { eof_grace: Duration::ZERO, ..Self::POLITE };
}

/// A helper process may fairly outlive its parent by a moment.
const ORPHAN_GRACE: Duration = Duration::from_secs(3);
/// A server that buffers its stdout shows the reply to its opening only as it exits.
const TIME_TO_FLUSH: Duration = Duration::from_millis(500);

impl Connection {
    pub async fn close(mut self, shutdown: Shutdown) -> Transcript {
        self.set_scenario("");
        if let Some(reader) = self.stdout.take()
            && let Some(mut stdout) = reader.stop().await
        {
            self.close_stdio(&mut stdout, shutdown).await;
        } else if self.session().is_some() && !self.is_deleted() {
            let delete = Request::http(Probe::DELETE, http::Method::DELETE);
            self.send_once(delete.within(Duration::from_secs(2))).await;
        }
        let capabilities = self.shared.profile.capabilities.clone().into();
        self.inbox().take_log(capabilities).into()
    }

    async fn close_stdio(&self, stdout: &mut Stdout, shutdown: Shutdown) {
        let was_busy = self.owes_a_reply();
        let is_sound = !self.is_broken() && self.inbox().established;
        let is_unheard = self
            .inbox()
            .exchanges()
            .next_back()
            .is_some_and(|it| it.method() == "initialize" && it.is_silent());
        let eof_grace = match shutdown.eof_grace {
            _ if !is_sound => Duration::ZERO,
            grace if was_busy => grace.min(Shutdown::POLITE.eof_grace),
            grace => grace,
        };
        let family = if shutdown.look_for_orphans {
            Table::read().family(stdout.process.pid)
        } else {
            Vec::new()
        };
        let _helpers = tree::Helpers::of(Some(stdout.process.pid).filter(|_| !self.is_broken()));
        if let Outlet::Stdin(stdin) = &self.shared.outlet {
            stdin.close();
        }
        self.inbox().note(Event::StdinClosed);
        let closed = Instant::now();
        let mut ending = Ending { waited: eof_grace, was_busy, ..Ending::default() };
        if !eof_grace.is_zero() {
            let exit = timeout(deadline::clamp(eof_grace), self.read_until_exit(stdout));
            let mut has_exited = exit.await.is_ok();
            if !has_exited && !was_busy {
                has_exited =
                    deadline::limit(self.exits_given_the_cpu(stdout, &family)).await == Ok(true);
            }
            ending.exit_after = has_exited.then(|| closed.elapsed());
            if has_exited {
                ending.exit = Some(stdout.process.exited().await);
            }
        } else if is_unheard {
            _ = timeout(deadline::clamp(TIME_TO_FLUSH), self.read_until_exit(stdout)).await;
        }
        if ending.exit_after.is_some() && family.len() > 1 {
            ending.orphans = deadline::limit(survivors(&family)).await.unwrap_or_default();
        }
        stdout.process.stop(shutdown.term_grace).await;
        tree::kill(ending.orphans.iter().flat_map(|_| family.iter().skip(1).copied()));
        let stderr = stdout.process.stderr().await;
        if !stderr.is_empty() {
            stdout.trace.record(Direction::Stderr, stderr.as_bytes());
            self.inbox().note(Event::Stderr(stderr));
        }
        if is_sound && !eof_grace.is_zero() && !deadline::has_passed() {
            let rest = timeout(Duration::from_secs(2), self.read_until_exit(stdout));
            ending.read_to_end = rest.await.is_ok();
            self.inbox().note(Event::Ended(ending.into()));
        }
    }

    /// Waits on while the server is at work on its exit, and short of processor time for it.
    async fn exits_given_the_cpu(&self, stdout: &mut Stdout, family: &[u32]) -> bool {
        const SLICE: Duration = Duration::from_millis(500);
        const MOST_SLICES: usize = 120;
        const ENOUGH_CPU_MS: u64 = 2_000;
        let (_, first) = activity(family);
        let mut latest = first;
        for _ in 0..if family.is_empty() { 0 } else { MOST_SLICES } {
            if timeout(SLICE, self.read_until_exit(stdout)).await.is_ok() {
                return true;
            }
            let (wants_cpu, used) = activity(family);
            if used > first + ENOUGH_CPU_MS || !(wants_cpu || used > latest + 10) {
                break;
            }
            latest = used;
        }
        false
    }

    /// Reads to the end of stdout, since buffered output may come only now.
    async fn read_until_exit(&self, stdout: &mut Stdout) {
        self.shared.read_stdout(stdout).await;
        stdout.process.exited().await;
    }
}

/// Whether any of these is running or waiting to run, and the milliseconds that they have had.
fn activity(family: &[u32]) -> (bool, u64) {
    let table = Table::read_some(family, ProcessRefreshKind::nothing().with_cpu());
    let processes = || family.iter().filter_map(|pid| table.get(*pid));
    let is_active =
        |status| matches!(status, ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep);
    (
        // On Windows, sysinfo says of every process that it is running.
        !cfg!(windows) && processes().any(|it| is_active(it.status())),
        processes().map(|it| it.accumulated_cpu_time()).sum(),
    )
}

async fn survivors(family: &[u32]) -> Vec<String> {
    let started = Instant::now();
    loop {
        let table = Table::read_some(family, ProcessRefreshKind::nothing());
        let running = family.iter().filter(|pid| table.is_running(**pid));
        let names: Vec<_> = running
            .filter_map(|pid| Some(table.get(*pid)?.name().to_string_lossy().into_owned()))
            .collect();
        if names.is_empty() || started.elapsed() > ORPHAN_GRACE {
            return names;
        }
        sleep(Duration::from_millis(50)).await;
    }
}
