//! What the workers of a load have seen so far.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hdrhistogram::Histogram;

pub(super) struct Tally {
    pub microseconds: Histogram<u64>,
    pub succeeded: u64,
    pub errors: BTreeMap<String, u64>,
}

#[derive(Clone)]
pub(super) struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub(super) fn new() -> Self {
        let microseconds = Histogram::new(3).expect("three digits are within its range");
        Self(Mutex::new(Tally { microseconds, succeeded: 0, errors: BTreeMap::new() }).into())
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tally {
    pub(super) fn requests(&self) -> u64 {
        self.succeeded + self.errors.values().sum::<u64>()
    }

    /// `took` is absent for a request that was lost with its connection.
    pub(super) fn record(&mut self, took: Option<Duration>, error: Option<String>) {
        /// A server could otherwise make up a new error code for each reply.
        const MOST_KINDS: usize = 20;
        if let Some(took) = took {
            let _ = self.microseconds.record(took.as_micros() as u64);
        }
        match error {
            None => self.succeeded += 1,
            Some(kind) if self.errors.len() < MOST_KINDS || self.errors.contains_key(&kind) => {
                *self.errors.entry(kind).or_default() += 1
            }
            Some(_) => *self.errors.entry("other".into()).or_default() += 1,
        }
    }
}
