//! Cold start: every launch as a dot, with the median and its interval.
//!
//! Horizontal positions are percentages, so the chart fits any width and its text keeps its size.
//! It carries its own style and background, so that scripts/chart can cut it out as a file.

use askama::Template;

use crate::model::{ColdStart, TargetReport};
use crate::render::sections::label;
use crate::text::{millis, thousands};

pub(crate) const STYLE: &str = include_str!("dots.css");

const TOP: usize = 44;
const ROW: usize = 64;
const BOTTOM: usize = 54;
/// The percentage of the width that is kept free at either side.
const MARGIN: f64 = 8.0;
/// A spread of more than this factor is drawn on a logarithmic scale.
const WIDEST_LINEAR: f64 = 12.0;
/// Times are recorded to the microsecond. The bounds keep an edited report from breaking the scale.
const DRAWABLE_MS: (f64, f64) = (0.001, 1e9);

#[derive(Template)]
#[template(path = "dots.html")]
pub(crate) struct Dots {
    rows: Vec<Row>,
    ticks: Vec<(String, String)>,
    is_logarithmic: bool,
    /// The least confidence of any interval, in per cent.
    confidence: Option<f64>,
    floor: usize,
}

struct Row {
    name: String,
    top: usize,
    median: String,
    median_x: String,
    interval: Option<Band>,
    launches: Vec<Dot>,
}

struct Band {
    x: String,
    end: String,
    range: String,
}

struct Dot {
    x: String,
    y: usize,
    time: String,
}

impl Dots {
    pub(crate) fn of(targets: &[TargetReport]) -> Option<Self> {
        let timed: Vec<_> =
            targets.iter().filter_map(|it| Some((it, it.cold_start.as_ref()?))).collect();
        let times = || {
            let all = timed.iter().flat_map(|(_, it)| it.samples_ms.iter().chain([&it.median_ms]));
            all.map(|ms| ms.clamp(DRAWABLE_MS.0, DRAWABLE_MS.1))
        };
        let (least, most) = (times().reduce(f64::min)?, times().reduce(f64::max)?);
        let scale = match timed.len() {
            _ if most / least > WIDEST_LINEAR => Scale::logarithmic(least, most),
            1 => Scale::linear(least * 0.98, most * 1.02),
            // The scale starts at zero, so that a small difference between targets looks small.
            _ => Scale::linear(0.0, most),
        };
        let intervals = timed.iter().filter_map(|(_, timing)| timing.interval);
        let rows = timed.iter().zip((TOP..).step_by(ROW));
        Some(Self {
            rows: rows.map(|((it, timing), top)| Row::new(&it.name, timing, top, &scale)).collect(),
            ticks: scale.ticks.iter().map(|ms| (percent(scale.x(*ms)), tick_label(*ms))).collect(),
            is_logarithmic: scale.is_logarithmic,
            confidence: intervals.map(|it| (it.confidence * 100.0).floor()).reduce(f64::min),
            floor: TOP + timed.len() * ROW,
        })
    }
}

impl Row {
    fn new(name: &str, timing: &ColdStart, top: usize, scale: &Scale) -> Self {
        // Steps of 13 in 21 spread any run of launches evenly over the row's height.
        let dot = |(index, ms): (usize, &f64)| Dot {
            x: percent(scale.x(*ms)),
            y: top + 27 + (10 + index * 13) % 21,
            time: millis(*ms),
        };
        Self {
            name: label(name),
            top,
            median: millis(timing.median_ms),
            median_x: percent(scale.x(timing.median_ms)),
            interval: timing.interval.map(|interval| Band {
                x: percent(scale.x(interval.low_ms)),
                end: percent(scale.x(interval.high_ms)),
                range: format!("{} to {}", millis(interval.low_ms), millis(interval.high_ms)),
            }),
            launches: timing.samples_ms.iter().enumerate().map(dot).collect(),
        }
    }
}

/// Few enough ticks for a phone.
struct Scale {
    low: f64,
    high: f64,
    ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl Scale {
    fn linear(least: f64, most: f64) -> Self {
        let rough = (most - least) / 4.0;
        let decade = 10f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * decade);
        let step = steps.into_iter().find(|step| *step >= rough).unwrap_or(10.0 * decade);
        let (first, last) = ((least / step).floor(), (most / step).ceil());
        let ticks = (first as u64..=last as u64).map(|index| index as f64 * step).collect();
        Self { low: first * step, high: last * step, ticks, is_logarithmic: false }
    }

    fn logarithmic(least: f64, most: f64) -> Self {
        // Starts at a power of ten where one is near, so that the fastest has a tick to its left.
        let power_below = 10f64.powf(least.log10().floor());
        let (low, high) = (power_below.max(least / 4.0), most * 1.1);
        let decades = (high / low).log10();
        let multiples: &[f64] = if decades > 2.5 { &[1.0] } else { &[1.0, 3.0] };
        let powers = (-3..=9).step_by((decades / 5.0).ceil() as usize);
        let ticks = powers.flat_map(|power| multiples.iter().map(move |it| it * 10f64.powi(power)));
        let ticks = ticks.filter(|tick| (low..=high).contains(tick)).collect();
        Self { low, high, ticks, is_logarithmic: true }
    }

    fn x(&self, ms: f64) -> f64 {
        let place = |ms: f64| if self.is_logarithmic { ms.ln() } else { ms };
        let from_low = |ms| place(ms) - place(self.low);
        let share = from_low(ms.clamp(self.low, self.high)) / from_low(self.high);
        MARGIN + share * (100.0 - 2.0 * MARGIN)
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

fn tick_label(ms: f64) -> String {
    match (ms * 1e6).round() / 1e6 {
        whole if whole.fract() == 0.0 => thousands(whole as u64),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: &Scale) -> Vec<String> {
        scale.ticks.iter().copied().map(tick_label).collect()
    }

    #[test]
    fn ticks_are_round_and_few() {
        assert_eq!(labels(&Scale::linear(1.91, 2.33)), ["1.8", "2", "2.2", "2.4"]);
        assert_eq!(labels(&Scale::linear(0.0, 1386.0)), ["0", "500", "1,000", "1,500"]);
        assert_eq!(labels(&Scale::logarithmic(2.0, 1000.0)), ["1", "10", "100", "1,000"]);
        assert_eq!(labels(&Scale::logarithmic(20.0, 400.0)), ["10", "30", "100", "300"]);
    }

    #[test]
    fn equal_factors_are_equal_distances_on_a_logarithmic_scale() {
        let scale = Scale::logarithmic(2.0, 1000.0);
        let [a, b, c] = [2.0, 20.0, 200.0].map(|ms| scale.x(ms));
        assert!(a > MARGIN && ((b - a) - (c - b)).abs() < 1e-9);
    }
}
