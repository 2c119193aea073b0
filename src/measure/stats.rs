//! Medians and their intervals, which assume nothing about the distribution.

use statrs::distribution::{Binomial, DiscreteCDF};

pub(crate) const CONFIDENCE: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// This can exceed [`CONFIDENCE`], because the interval's ends are samples.
    pub confidence: f64,
}

pub(crate) fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

pub fn median(samples: &[f64]) -> Option<f64> {
    let sorted = sorted(samples);
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

/// The narrowest pair of order statistics that bounds the median. Under six samples, none does.
pub fn median_interval(samples: &[f64]) -> Option<Interval> {
    let (sorted, count) = (sorted(samples), samples.len());
    let below = Binomial::new(0.5, count as u64).ok()?;
    let interval = |outside: usize| Interval {
        low: sorted[outside],
        high: sorted[count - 1 - outside],
        confidence: 1.0 - 2.0 * below.cdf(outside as u64),
    };
    (0..count / 2).map(interval).take_while(|interval| interval.confidence >= CONFIDENCE).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_25_samples_the_8th_and_18th_bound_the_median() {
        let samples: Vec<f64> = (1..=25).rev().map(f64::from).collect();
        let interval = median_interval(&samples).unwrap();
        assert_eq!((median(&samples), interval.low, interval.high), (Some(13.0), 8.0, 18.0));
        assert!((interval.confidence - 0.957).abs() < 0.001);
    }

    #[test]
    fn few_samples_give_a_median_but_no_interval() {
        assert_eq!(median(&[4.0, 1.0]), Some(2.5));
        assert_eq!(median_interval(&[1.0, 2.0, 3.0, 4.0, 5.0]), None);
        assert_eq!(median(&[]), None);
    }
}
