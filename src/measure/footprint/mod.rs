//! The resources that a server uses, measured from outside: disk, memory, and time to exit.

mod disk;
mod loads;
mod node;
mod python;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use super::cold_start::Launcher;
use super::startup::{self, Kind, Runtime, Server};
use super::{NotMeasured, or_blank, round_ms, stats};
use crate::model::{Footprint, Import, TargetReport};
use crate::text;
use crate::transport::Command;

/// A few samples are enough: memory and exits take time to observe, and vary little.
pub(crate) const SAMPLES: usize = 3;
const SLOWEST_IMPORTS: usize = 8;

struct Installed {
    names: BTreeSet<String>,
    bytes: u64,
}

/// What is on disk for a server, and what it loads of that. The server's own package is in neither
/// set of names.
pub(crate) struct Survey {
    installed: Result<Installed, NotMeasured>,
    loaded: Result<BTreeSet<String>, NotMeasured>,
    /// Microseconds by package, where the runtime tells.
    imports: Vec<(String, u64)>,
}

impl Survey {
    /// For a Node or Python server this makes one launch, which is not timed.
    pub(crate) async fn take(
        server: &Result<Server, NotMeasured>,
        launcher: &Launcher<'_>,
        given: &Command,
    ) -> Self {
        let (server, runtime) = match with_runtime(server) {
            Ok(found) => found,
            Err(reason) => {
                return Self {
                    installed: Err(reason.clone()),
                    loaded: Err(reason),
                    imports: Vec::new(),
                };
            }
        };
        let loads = loads::watch(launcher, given, runtime).await;
        let survey = match runtime {
            Runtime::Node => node::survey(server, loads.as_ref().ok()),
            Runtime::Python => python::survey(server, loads.as_ref().ok()),
        };
        Self { loaded: loads.and(survey.loaded), ..survey }
    }

    pub(crate) fn slowest_imports(&self) -> Result<Vec<Import>, NotMeasured> {
        self.loaded.as_ref().map_err(Clone::clone)?;
        let mut imports: Vec<_> = self.imports.iter().filter(|(_, micros)| *micros > 0).collect();
        imports.sort_by_key(|(_, micros)| Reverse(*micros));
        let slowest = imports.into_iter().take(SLOWEST_IMPORTS);
        Ok(slowest
            .map(|(name, micros)| Import { name: name.clone(), ms: *micros as f64 / 1e3 })
            .collect())
    }
}

/// Whether a [`Survey`] of this server can name its slowest imports.
pub(crate) fn times_imports(server: &Result<Server, NotMeasured>) -> Result<(), NotMeasured> {
    match with_runtime(server)?.1 {
        Runtime::Python => Ok(()),
        Runtime::Node => Err(NotMeasured::RunsOn(Runtime::Node)),
    }
}

fn with_runtime(server: &Result<Server, NotMeasured>) -> Result<(&Server, Runtime), NotMeasured> {
    let server = server.as_ref().map_err(Clone::clone)?;
    Ok((server, server.runtime()?))
}

/// Memory and exits, sampled on the timed launches, after the timed span.
#[derive(Default)]
pub(crate) struct ProcessSamples {
    resident: Vec<Result<u64, NotMeasured>>,
    exits: Vec<Option<Duration>>,
}

impl ProcessSamples {
    pub(crate) fn note_memory(&mut self, given: &Command, root: u32) {
        if self.resident.len() < SAMPLES {
            self.resident.push(startup::resident_bytes(given, root));
        }
    }

    pub(crate) fn note_exit(&mut self, exit_after: Option<Duration>) {
        self.exits.push(exit_after);
    }

    pub(crate) fn has_enough_exits(&self) -> bool {
        self.exits.len() >= SAMPLES
    }

    fn resident_bytes(&self) -> Result<u64, NotMeasured> {
        let mut samples = self.resident.iter().cloned().collect::<Result<Vec<_>, _>>()?;
        samples.sort_unstable();
        samples.get(samples.len() / 2).copied().ok_or(NotMeasured::NoLaunch)
    }

    fn exit_ms(&self, is_http: bool) -> Result<f64, NotMeasured> {
        let samples: Option<Vec<_>> = self.exits.iter().map(|exit| exit.map(text::to_ms)).collect();
        let late = if is_http { NotMeasured::NoExitOnSigterm } else { NotMeasured::NoExitOnEof };
        let median = samples.and_then(|samples| stats::median(&samples));
        median.map(round_ms).ok_or(late)
    }
}

pub(crate) fn conclude(
    server: &Result<Server, NotMeasured>,
    survey: &Survey,
    samples: &ProcessSamples,
    report: &mut TargetReport,
) {
    let installed = survey.installed.as_ref();
    let exit_ms = samples.exit_ms(report.url.is_some());
    let footprint = Footprint {
        packages_installed: or_blank(report, "packages_installed", installed)
            .map(|it| it.names.len() as u64),
        bytes_installed: or_blank(report, "bytes_installed", installed).map(|it| it.bytes),
        packages_loaded: or_blank(report, "packages_loaded", survey.loaded.clone())
            .map(Vec::from_iter),
        executable_bytes: or_blank(report, "executable_bytes", executable_bytes(server)),
        resident_bytes: or_blank(report, "resident_bytes", samples.resident_bytes()),
        exit_ms: or_blank(report, "exit_ms", exit_ms),
    };
    report.footprint = Some(footprint);
}

fn executable_bytes(server: &Result<Server, NotMeasured>) -> Result<u64, NotMeasured> {
    let server = server.as_ref().map_err(Clone::clone)?;
    if server.kind != Kind::Native {
        return Err(NotMeasured::RunsOn(server.runtime()?));
    }
    server.executable_bytes.ok_or(NotMeasured::NoExecutable)
}
