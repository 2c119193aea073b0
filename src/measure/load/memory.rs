//! A launched server's resident memory during a load, and how much it grows for each request.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use statrs::statistics::{Data, Median};

use super::SharedTally;
use super::resources::{self, Counts};
use crate::measure::startup::resident_bytes;
use crate::model::{MemoryGrowth, MemorySample};
use crate::text;
use crate::transport::Command;

const SAMPLES: u32 = 20;
/// Reading the table of processes takes some milliseconds of a core.
const LEAST_INTERVAL: Duration = Duration::from_millis(50);
/// Less than this can be the allocator's or the runtime's own doing.
const LEAST_GROWTH_BYTES: f64 = 500_000.0;

pub(super) struct Sampler<'a> {
    pub command: &'a Command,
    pub pid: u32,
    pub tally: &'a SharedTally,
    pub samples: RefCell<Vec<MemorySample>>,
    pub counts: RefCell<Vec<(u64, Counts)>>,
}

impl Sampler<'_> {
    /// Reads on another thread, so that no request waits for it.
    pub(crate) async fn sample(&self, since_start: Duration) {
        let (command, pid) = (self.command.clone(), self.pid);
        let requests = self.tally.lock().requests();
        let read = move || Some((resident_bytes(&command, pid).ok()?, resources::count(pid)));
        if let Ok(Some((resident_bytes, counts))) = tokio::task::spawn_blocking(read).await {
            self.counts.borrow_mut().push((requests, counts));
            let ms = text::to_ms(since_start);
            self.samples.borrow_mut().push(MemorySample { ms, requests, resident_bytes });
        }
    }

    /// Samples until it is dropped, but not past `duration`.
    pub(crate) async fn keep_sampling(&self, started: Instant, duration: Duration) -> ! {
        let interval = (duration / SAMPLES).max(LEAST_INTERVAL);
        for due in (1..).map(|count| interval * count).take_while(|due| *due < duration) {
            tokio::time::sleep_until((started + due).into()).await;
            self.sample(started.elapsed()).await;
        }
        std::future::pending().await
    }
}

/// Leaves out the first quarter, in which caches fill and a runtime sizes its heap.
pub(crate) fn growth(samples: &[MemorySample]) -> Option<MemoryGrowth> {
    let warm = samples[samples.len() / 4..].iter().map(|it| (it.requests, it.resident_bytes));
    let warm = &Vec::from_iter(warm);
    let (earlier, later) = warm.split_at(warm.len() / 2);
    let (whole, earlier, later) = (slope(warm)?, slope(earlier)?, slope(later)?);
    let requests = warm.last()?.0 - warm[0].0;
    Some(MemoryGrowth {
        bytes_per_request: (whole * 10.0).round() / 10.0,
        steady: whole * requests as f64 >= LEAST_GROWTH_BYTES && is_steady(earlier, later),
    })
}

pub(super) fn is_steady(earlier_slope: f64, later_slope: f64) -> bool {
    earlier_slope.min(later_slope) > earlier_slope.max(later_slope) / 2.0
}

/// The median slope between pairs of samples (Theil-Sen), which one collection does not move.
/// A sample is a count of requests and an amount.
pub(super) fn slope(samples: &[(u64, u64)]) -> Option<f64> {
    let pairs = samples.iter().flat_map(|from| samples.iter().map(move |to| (from, to)));
    let slopes: Vec<_> = pairs
        .filter(|(from, to)| to.0 > from.0)
        .map(|(from, to)| (to.1 as f64 - from.1 as f64) / (to.0 - from.0) as f64)
        .collect();
    (slopes.len() >= 3).then(|| Data::new(slopes).median())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn growth_of(count: u64, bytes: fn(u64) -> u64) -> Option<(f64, bool)> {
        let sample = |n| MemorySample { ms: 0.0, requests: 100 * n, resident_bytes: bytes(n) };
        let samples: Vec<_> = (0..count).map(sample).collect();
        growth(&samples).map(|it| (it.bytes_per_request, it.steady))
    }

    #[test]
    fn only_growth_that_goes_on_is_steady() {
        assert_eq!(growth_of(21, |n| n * 1_000_000), Some((10_000.0, true)));
        assert_eq!(growth_of(21, |n| n.min(4) * 1_000_000), Some((0.0, false)));
        assert_eq!(growth_of(21, |n| n * 4_096), Some((41.0, false)));
        assert!(growth_of(21, |n| n.min(14) * 1_000_000).is_some_and(|(_, steady)| !steady));
        assert_eq!(growth_of(4, |n| n * 1_000_000), None);
    }
}
