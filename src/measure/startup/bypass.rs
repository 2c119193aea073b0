//! A launcher's share: the same server, started by the command that the launcher finally starts.

use std::time::Duration;

use regex::Regex;

use super::{Route, Server};
use crate::measure::cold_start::Launcher;
use crate::measure::{NotMeasured, stats};
use crate::transport::{Dialer, scratch};

/// The launch with the launcher must be the slower one in this share of all pairs of launches.
const CLEARLY_SLOWER: f64 = 0.75;

pub(crate) struct Bypass {
    pub launcher: String,
    pub samples: Vec<Duration>,
    dialer: Dialer,
}

impl Bypass {
    /// `port` is the one that `{port}` stood for when `server` was found.
    pub(crate) fn new(
        server: &Server,
        dialer: &Dialer,
        port: Option<u16>,
    ) -> Result<Self, NotMeasured> {
        let launcher = match &server.route {
            Route::Direct => return Err(NotMeasured::NoLauncher),
            _ if !server.words_are_intact => return Err(NotMeasured::ProcessTitle),
            Route::Launcher(name) => name.clone(),
            Route::Wrapper(name) => return Err(NotMeasured::Wrapped(name.clone())),
        };
        let mut command = server.command.clone();
        let port = port.and_then(|port| Regex::new(&format!(r"\b{port}\b")).ok());
        let values = command.env.iter_mut().map(|(_, value)| value);
        for text in command.words.iter_mut().skip(1).chain(values) {
            *text = scratch::mask(text).into_owned();
            if let Some(port) = &port {
                *text = port.replace_all(text, "{port}").into_owned();
            }
        }
        Ok(Self { launcher, samples: Vec::new(), dialer: dialer.with_command(command) })
    }

    pub(crate) async fn sample(&mut self, usual: &Launcher<'_>) -> Result<(), NotMeasured> {
        let mut launcher = usual.with_dialer(&self.dialer);
        let launched = launcher.launch().await.map_err(|cause| NotMeasured::DirectLaunch {
            launcher: self.launcher.clone(),
            cause,
        })?;
        self.samples.push(launched.took);
        launcher.stop(launched).await;
        Ok(())
    }
}

/// The difference of the medians, unless it is lost in the noise.
pub(crate) fn share_ms(with: &[f64], without: &[f64]) -> Option<f64> {
    let slower: usize = with.iter().map(|a| without.iter().filter(|b| a > b).count()).sum();
    let is_clear = slower as f64 >= CLEARLY_SLOWER * (with.len() * without.len()) as f64;
    Some(stats::median(with)? - stats::median(without)?).filter(|share| is_clear && *share > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_within_the_noise_is_not_given() {
        assert_eq!(share_ms(&[30.0, 31.0, 35.0], &[10.0, 11.0, 32.0]), Some(20.0));
        assert_eq!(share_ms(&[10.0, 21.0, 30.0], &[11.0, 20.0, 29.0]), None);
        assert_eq!(share_ms(&[10.0], &[12.0]), None);
        assert_eq!(share_ms(&[10.0], &[]), None);
    }
}
