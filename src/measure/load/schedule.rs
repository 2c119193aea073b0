//! When each request is due.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(crate) struct Schedule {
    pub started: Instant,
    duration: Duration,
    rate: Option<f64>,
    taken: AtomicU64,
}

impl Schedule {
    pub(crate) fn new(started: Instant, duration: Duration, rate: Option<f64>) -> Self {
        Self { started, duration, rate, taken: 0.into() }
    }

    /// When the next request is due, or `None` once the time is up. At a fixed rate that is in the
    /// past for a server that has fallen behind, and the wait counts as latency.
    pub(crate) fn take(&self, now: Instant) -> Option<Instant> {
        if now >= self.started + self.duration {
            return None;
        }
        let Some(rate) = self.rate else { return Some(now) };
        let offset = Duration::from_secs_f64(self.taken.fetch_add(1, Relaxed) as f64 / rate);
        (offset < self.duration).then(|| self.started + offset)
    }

    /// How many requests of a fixed rate were still waiting when the time was up.
    pub(crate) fn never_sent(&self) -> Option<u64> {
        self.rate.map(|rate| {
            ((rate * self.duration.as_secs_f64()).ceil() as u64)
                .saturating_sub(self.taken.load(Relaxed))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_does_not_move_the_times_at_which_requests_were_due() {
        let (started, ms) = (Instant::now(), Duration::from_millis);
        let schedule = Schedule::new(started, ms(1000), Some(4.0));
        assert_eq!(schedule.take(started), Some(started));
        assert_eq!(schedule.take(started + ms(900)), Some(started + ms(250)));
        assert_eq!(schedule.take(started + ms(1000)), None);
        assert_eq!(schedule.never_sent(), Some(2));
    }
}
