//! Times all targets together: they take turns, launch by launch, and nothing else runs meanwhile.

use std::time::Duration;

use super::Subject;
use crate::client::{Connection, Shutdown};
use crate::limits::Limit;
use crate::measure::cold_start::{self, LaunchFailed, Launched, Launcher};
use crate::measure::footprint::{self, ProcessSamples, Survey};
use crate::measure::startup::{Server, Split};
use crate::measure::{NotMeasured, latency, or_blank};
use crate::model::TargetReport;
use crate::progress::Progress;
use crate::record::{Crash, Occasion};
use crate::transport::Command;
use crate::{deadline, text};

const TIMED_WITH_STAND_IN: &str =
    "The server calls its backend as it starts, so its cold start was timed with the stand-in.";

#[derive(Clone, Copy)]
struct Wanted {
    cold_start: bool,
    /// A budget needs the median alone.
    split: bool,
    footprint: bool,
}

struct TimedTarget<'a> {
    launcher: Launcher<'a>,
    command: &'a Command,
    report: &'a mut TargetReport,
    crash: &'a mut Option<Crash>,
    wanted: Wanted,
    /// The number of launches after the warm-up. It is zero once a launch has failed.
    launches: usize,
    samples: Vec<Duration>,
    server: Result<Server, NotMeasured>,
    split: Option<Split>,
    process: ProcessSamples,
    is_hurried: bool,
}

pub(crate) async fn measure(subjects: &mut [Subject], progress: &dyn Progress) {
    let was_dropped = deadline::limit(Box::pin(time_all(subjects, progress))).await.is_err();
    if !was_dropped && !deadline::has_passed() {
        return;
    }
    for subject in
        subjects.iter_mut().filter(|it| it.revision.is_some() && it.target.launches() > 0)
    {
        subject.dialer.stop(Duration::ZERO).await;
        let (mut wanted, report) = (Wanted::by(subject), &mut subject.report);
        wanted.cold_start &= report.cold_start.is_none();
        wanted.footprint &= report.footprint.is_none();
        wanted.leave_blank(report, &Limit::Time.to_string());
        report.cut_short |= wanted.cold_start || wanted.footprint;
    }
}

async fn time_all(subjects: &mut [Subject], progress: &dyn Progress) {
    let mut targets = Vec::new();
    for subject in subjects {
        let (wanted, launches) = (Wanted::by(subject), subject.target.launches());
        let Some(revision) = subject.revision.filter(|_| launches > 0) else { continue };
        if subject.dialer.endpoint.command.is_none() {
            wanted.leave_blank(&mut subject.report, "the server was already running");
            if wanted.cold_start {
                time_running_server(subject).await;
            }
            continue;
        }
        if let Some(backend) = &mut subject.dialer.endpoint.backend {
            // Its certificate authority alone adds 40 ms or more to each start of Node.
            backend.intercepts &= backend.is_needed_to_start();
            let is_told = backend.intercepts && wanted.cold_start;
            subject.report.warnings.extend(is_told.then(|| TIMED_WITH_STAND_IN.into()));
        }
        let command = subject.dialer.endpoint.command.as_ref();
        let Some(command) = command.filter(|_| wanted.cold_start || wanted.footprint) else {
            continue;
        };
        targets.push(TimedTarget {
            launcher: Launcher::new(&subject.dialer, revision, subject.has_tools),
            command,
            report: &mut subject.report,
            crash: &mut subject.crash,
            wanted,
            launches: if wanted.cold_start { launches } else { launches.min(footprint::SAMPLES) },
            samples: Vec::new(),
            server: Err(NotMeasured::NotSearched),
            split: None,
            process: ProcessSamples::default(),
            is_hurried: false,
        });
    }
    if targets.is_empty() {
        return;
    }
    progress.begin(
        "Timing launches",
        Some(targets.iter().map(|timed| timed.launches as u64 + 1).sum()),
    );
    let rounds = targets.iter().map(|timed| timed.launches).max().unwrap_or(0);
    for round in 0..=rounds {
        for timed in targets.iter_mut().filter(|timed| round <= timed.launches) {
            let turn = if round == 0 { timed.warm_up().await } else { timed.time().await };
            // A median of the launches that happened to work would flatter the server.
            if let Err(cause) = turn {
                let reason = format!("launch {} failed: {cause}", round + 1);
                timed.wanted.leave_blank(timed.report, &reason);
                timed.launches = 0;
                if let LaunchFailed::Exited(how, stderr) = cause {
                    *timed.crash =
                        Some(Crash { occasion: Occasion::TimedLaunch(round + 1), how, stderr });
                }
            }
            progress.step();
        }
    }
    for timed in targets.into_iter().filter(|timed| timed.launches > 0) {
        timed.conclude().await;
    }
}

impl Wanted {
    fn by(subject: &Subject) -> Self {
        let selection = &subject.target.selection;
        Self {
            cold_start: subject.plan.times,
            split: selection.includes("cold-start"),
            footprint: selection.includes("footprint"),
        }
    }

    fn leave_blank(self, report: &mut TargetReport, reason: &str) {
        let fields = [("cold_start", self.cold_start), ("footprint", self.footprint)];
        for (field, _) in fields.into_iter().filter(|(_, is_wanted)| *is_wanted) {
            report.leave_blank(field, reason);
        }
    }
}

impl TimedTarget<'_> {
    async fn warm_up(&mut self) -> Result<(), LaunchFailed> {
        let launched = self.launcher.launch().await?;
        if self.wanted.split || self.wanted.footprint {
            self.server = Server::find(self.command, launched.pid);
        }
        let port = self.free_port().await;
        if self.wanted.cold_start {
            self.report.latency =
                latency::warm(&launched.connection, self.launcher.has_tools).await;
        }
        self.stop(launched).await;
        if self.wanted.split {
            self.split = Some(Split::new(&self.server, &self.launcher, port).await);
        }
        Ok(())
    }

    /// What `{port}` stands for in the URL of the server that is running.
    async fn free_port(&self) -> Option<u16> {
        let dialer = self.launcher.dialer;
        dialer.endpoint.url.as_ref().filter(|url| url.contains("{port}"))?;
        dialer.url().await.ok()?.port()
    }

    async fn time(&mut self) -> Result<(), LaunchFailed> {
        let launched = self.launcher.launch().await?;
        self.samples.push(launched.took);
        if self.wanted.footprint {
            self.process.note_memory(self.command, launched.pid);
        }
        self.stop(launched).await;
        if let Some(split) = &mut self.split {
            split.catch_up(&self.launcher, self.samples.len(), self.launches).await;
        }
        Ok(())
    }

    /// A slow exit can take as long as the start, so it is sat out only until it is measured.
    async fn stop(&mut self, launched: Launched) {
        let brief = (launched.took / 10).max(Duration::from_millis(10));
        let exit_after = self.launcher.stop(launched).await.exit_after;
        if self.is_hurried {
            return;
        }
        self.process.note_exit(exit_after);
        let is_measured = !self.wanted.footprint || self.process.has_enough_exits();
        if is_measured && exit_after.is_some_and(|exit| exit > brief) {
            self.launcher.hurry();
            self.is_hurried = true;
        }
    }

    async fn conclude(self) {
        let Self { launcher, command, report, wanted, server, .. } = self;
        let times_imports = footprint::times_imports(&server);
        let mut survey = None;
        if wanted.footprint || (wanted.split && times_imports.is_ok()) {
            survey = Some(Survey::take(&server, &launcher, command).await);
        }
        let mut timing = cold_start::summarise(&self.samples).filter(|_| wanted.cold_start);
        if let (Some(timing), Some(split)) = (&mut timing, self.split) {
            split.conclude(timing, report);
            let imports = times_imports
                .and_then(|()| survey.as_ref().map(Survey::slowest_imports).transpose());
            timing.slowest_imports = or_blank(report, "slowest_imports", imports).flatten();
        }
        report.cold_start = timing;
        if let Some(survey) = survey.filter(|_| wanted.footprint) {
            footprint::conclude(&server, &survey, &self.process, report);
        }
    }
}

async fn time_running_server(subject: &mut Subject) {
    let Some(revision) = subject.revision else { return };
    let dialer = subject.dialer.with_new_sockets();
    let Ok(connection) = Connection::dial(&dialer, revision).await else { return };
    if let Ok(opening) = connection.open().await {
        let first_ms = opening.elapsed().map(text::to_ms);
        subject.report.latency = latency::warm(&connection, subject.has_tools).await;
        subject.report.latency.iter_mut().for_each(|latency| latency.first_ms = first_ms);
    }
    connection.close(Shutdown::PROMPT).await;
}
