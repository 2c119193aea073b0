//! What a launched server holds beside memory, and whether that grows with each request.

use sysinfo::ProcessRefreshKind;

use super::memory::{is_steady, slope};
use crate::model::{ResourceKind, ResourceUse};
use crate::transport::tree::Table;

const KINDS: [ResourceKind; 3] =
    [ResourceKind::Descriptors, ResourceKind::Threads, ResourceKind::Processes];
/// Pools and timers come and go by this much, and by two for each request that is open.
const LEAST_GROWTH: usize = 20;

/// One count for each of [`KINDS`], where the system tells it.
pub(super) type Counts = [Option<usize>; 3];

/// Counts for the server and its descendants, with those that have ended and were not waited for.
pub(super) fn count(server: u32) -> Counts {
    let (table, family) = Table::read_family(server, ProcessRefreshKind::nothing());
    let sum = |of: &dyn Fn(u32) -> Option<usize>| {
        family.iter().filter_map(|it| of(*it)).reduce(|a, b| a + b)
    };
    let running = |pid: u32| table.get(pid).filter(|_| table.is_running(pid));
    let threads = |pid| running(pid).and(std::fs::read_dir(format!("/proc/{pid}/task")).ok());
    [
        sum(&|pid| running(pid)?.open_files()),
        sum(&|pid| Some(threads(pid)?.count())),
        Some(family.len()),
    ]
}

/// Each sample has the number of requests that had ended by then.
pub(super) fn describe(samples: &[(u64, Counts)], concurrency: usize) -> Vec<ResourceUse> {
    let of_kind = |(place, resource): (usize, ResourceKind)| {
        let counts =
            samples.iter().filter_map(|(requests, it)| Some((*requests, it[place]? as u64)));
        let counts = Vec::from_iter(counts);
        let (before, after) = (counts.first()?.1, counts[1..].last()?.1);
        let leak = leak(&counts[1..], LEAST_GROWTH + 2 * concurrency);
        Some(ResourceUse { resource, before, after, leaked_per_request: leak })
    };
    KINDS.into_iter().enumerate().filter_map(of_kind).collect()
}

/// It looks only as far as the highest count, since the system's limit ends any leak.
fn leak(counts: &[(u64, u64)], least: usize) -> Option<f64> {
    let most = counts.iter().map(|it| it.1).max()?;
    let rising = &counts[..=counts.iter().position(|it| it.1 == most)?];
    let (earlier, later) = (&rising[..rising.len().div_ceil(2)], &rising[(rising.len() - 1) / 2..]);
    let has_stayed = counts[rising.len() - 1..].iter().all(|it| it.1 + least as u64 / 2 >= most);
    let is_leak = most - counts[0].1 >= least as u64
        && has_stayed
        && is_steady(slope(earlier)?, slope(later)?);
    is_leak.then_some((slope(rising)? * 1000.0).round() / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_that_fills_and_a_sawtooth_are_no_leaks() {
        let of = |count: fn(u64) -> u64| {
            leak(&Vec::from_iter((1..=20).map(|n| (100 * n, count(n)))), 22)
        };
        assert_eq!(of(|n| 100 * n), Some(1.0));
        assert_eq!(of(|n| (100 * n).min(1024)), Some(1.0));
        assert_eq!(of(|n| (50 * n).min(100)), None);
        assert_eq!(of(|n| 100 * (n % 7)), None);
    }
}
