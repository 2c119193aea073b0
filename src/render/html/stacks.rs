//! Stacked bars, one a target: where cold start goes, and where tokens go.

use askama::Template;

use super::dots::percent;
use crate::model::TargetReport;
use crate::render::sections::label;
use crate::render::sections::weights::{heaviest_first, key_totals};
use crate::text::{count, millis, thousands};

const HUES: [&str; 5] = ["hue1", "hue2", "hue3", "hue4", "hue5"];
const SHADES: [&str; 3] = ["shade1", "shade2", "shade3"];
const OTHER: &str = "other";
/// Lighter tools are drawn as one segment, since each would be thinner than the gap beside it.
const THINNEST_SHARE: f64 = 0.01;

#[derive(Template)]
#[template(path = "stacks.html")]
pub(crate) struct Stacks {
    caption: &'static str,
    bars: Vec<Bar>,
}

struct Bar {
    name: String,
    total: String,
    segments: Vec<Segment>,
    /// The figures in words, so that nothing rests on colour or on a pointer.
    legend: Vec<Slice>,
}

struct Segment {
    x: String,
    width: String,
    slice: Slice,
}

#[derive(Clone)]
struct Slice {
    name: String,
    amount: f64,
    figure: String,
    colour: &'static str,
}

impl Slice {
    fn tokens(name: impl Into<String>, tokens: u64, colour: &'static str) -> Self {
        Self { name: name.into(), amount: tokens as f64, figure: thousands(tokens), colour }
    }
}

impl Bar {
    /// `length` is the share of the full width that the bar takes.
    fn new(target: &TargetReport, total: String, length: f64, mut slices: Vec<Slice>) -> Self {
        slices.retain(|slice| slice.amount > 0.0);
        let whole: f64 = slices.iter().map(|slice| slice.amount).sum();
        let segments = slices.iter().scan(0.0, |end, slice| {
            let (x, width) = (*end, 100.0 * length * (slice.amount / whole));
            *end += width;
            Some(Segment { x: percent(x), width: percent(width), slice: slice.clone() })
        });
        Self { name: label(&target.name), total, segments: segments.collect(), legend: slices }
    }
}

fn stacks(caption: &'static str, bars: impl Iterator<Item = Bar>) -> Option<Stacks> {
    let bars: Vec<_> = bars.filter(|bar| !bar.segments.is_empty()).collect();
    (!bars.is_empty()).then_some(Stacks { caption, bars })
}

pub(crate) fn cold_start(targets: &[TargetReport]) -> Option<Stacks> {
    let bar = |target: &TargetReport| {
        let timing = target.cold_start.as_ref()?;
        let rest = timing.rest_ms()?;
        let [launcher, runtime] =
            [timing.launcher_ms, timing.runtime_ms].map(|ms| ms.unwrap_or(0.0));
        let slices = [
            ("launcher", launcher, HUES[1]),
            ("runtime on an empty program", runtime, HUES[2]),
            ("the rest", rest, HUES[0]),
        ];
        let slices = slices.map(|(name, amount, colour)| Slice {
            name: name.into(),
            amount,
            figure: millis(amount),
            colour,
        });
        Some(Bar::new(target, millis(timing.median_ms), 1.0, slices.into()))
    };
    stacks("Where cold start goes, as shares of the median", targets.iter().filter_map(bar))
}

/// A key has the same colour on every target, and bars are as long as catalogues are heavy.
pub(crate) fn by_key(targets: &[TargetReport]) -> Option<Stacks> {
    let weighed = || targets.iter().filter_map(|target| Some((target, target.tokens()?)));
    let heaviest = weighed().map(|(_, tokens)| tokens.tools).max().filter(|most| *most > 0)?;
    let keys = key_totals(targets);
    let bars = weighed().map(|(target, tokens)| {
        let named = keys.keys().zip(HUES).filter_map(|(key, colour)| {
            Some(Slice::tokens(label(key), *tokens.by_key.get(*key)?, colour))
        });
        let mut slices: Vec<_> = named.collect();
        let rest = tokens.tools as f64 - slices.iter().map(|slice| slice.amount).sum::<f64>();
        slices.push(Slice::tokens("all else", rest as u64, OTHER));
        let length = tokens.tools as f64 / heaviest as f64;
        Bar::new(target, format!("{} tokens", thousands(tokens.tools)), length, slices)
    });
    stacks("The catalogue by key", bars)
}

pub(crate) fn by_tool(targets: &[TargetReport]) -> Option<Stacks> {
    let bar = |target: &TargetReport| {
        let total = target.tokens()?.tools;
        let tools = heaviest_first(target);
        let lump = |from: usize| {
            let rest = &tools[from.min(tools.len())..];
            let weight = rest.iter().fold(0, |sum, (_, weight)| weight.saturating_add(sum));
            Slice::tokens(format!("{} more", thousands(rest.len() as u64)), weight, OTHER)
        };
        let visible = tools.partition_point(|(_, it)| *it as f64 >= THINNEST_SHARE * total as f64);
        let drawn = visible.max(SHADES.len());
        let colours = SHADES.into_iter().chain(std::iter::repeat(OTHER));
        let slices = tools.iter().take(drawn).zip(colours);
        let slices =
            slices.map(|((name, weight), colour)| Slice::tokens(label(name), *weight, colour));
        let slices = slices.chain([lump(drawn)]).collect();
        let mut bar = Bar::new(target, count(tools.len(), "tool"), 1.0, slices);
        bar.legend.truncate(SHADES.len());
        bar.legend.extend((tools.len() > SHADES.len()).then(|| lump(SHADES.len())));
        Some(bar)
    };
    stacks("The catalogue by tool, as shares of its tokens", targets.iter().filter_map(bar))
}
