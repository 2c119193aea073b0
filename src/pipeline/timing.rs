//! Times all targets together: they take turns, launch by launch, and nothing else runs meanwhile.

use std::time::Duration;

use super::{Progress, Subject};
use crate::client::{Connection, Probe, Shutdown};
use crate::measure::cold_start::{self, Launcher};
use crate::measure::latency;
use crate::report::TargetReport;
use crate::text;

struct Entrant<'a> {
    launcher: Launcher<'a>,
    report: &'a mut TargetReport,
    launches: usize,
    samples: Vec<Duration>,
}

pub async fn measure(subjects: &mut [Subject], progress: &dyn Progress) {
    let mut entrants = Vec::new();
    for subject in subjects {
        let (Some(revision), launches) =
            (subject.revision, subject.dialer.target.settings.launches)
        else {
            continue;
        };
        if launches == 0 || !subject.plan.wants(Probe::ColdStart) {
            continue;
        }
        if subject.dialer.target.command.is_none() {
            time_running_server(subject).await;
            continue;
        }
        let launcher = Launcher::new(&subject.dialer, revision, subject.has_tools);
        entrants.push(Entrant {
            launcher,
            report: &mut subject.report,
            launches,
            samples: Vec::new(),
        });
    }
    progress.begin(
        "Timing launches",
        Some(entrants.iter().map(|entrant| entrant.launches as u64 + 1).sum()),
    );
    let rounds = entrants.iter().map(|entrant| entrant.launches).max().unwrap_or(0);
    for round in 0..=rounds {
        for entrant in entrants.iter_mut().filter(|entrant| round <= entrant.launches) {
            entrant.take_turn(round == 0).await;
            progress.step();
        }
    }
    for entrant in entrants {
        entrant.report.cold_start = cold_start::summarise(&entrant.samples);
    }
}

impl Entrant<'_> {
    async fn take_turn(&mut self, is_warm_up: bool) {
        match self.launcher.launch().await {
            Ok(mut launched) => {
                if is_warm_up {
                    self.report.latency =
                        latency::warm(&mut launched.connection, self.launcher.has_tools).await;
                } else {
                    self.samples.push(launched.took);
                }
                self.launcher.stop(launched).await;
            }
            // A median of the launches that happened to work would flatter the server.
            Err(cause) => {
                self.report.leave_blank(
                    "cold_start",
                    format!("launch {} failed: {cause}", self.samples.len() + 1),
                );
                (self.launches, self.samples) = (0, Vec::new());
            }
        }
    }
}

async fn time_running_server(subject: &mut Subject) {
    subject.report.leave_blank("cold_start", "the server was already running");
    let Some(revision) = subject.revision else { return };
    let dialer = subject.dialer.with_new_sockets();
    let Ok(mut connection) = Connection::dial(&dialer, revision).await else { return };
    if connection.open().await {
        let first_ms = connection.transcript.exchanges[0].elapsed().map(text::to_ms);
        subject.report.latency = latency::warm(&mut connection, subject.has_tools).await;
        subject.report.latency.iter_mut().for_each(|latency| latency.first_ms = first_ms);
    }
    connection.close(Shutdown::PROMPT).await;
}
