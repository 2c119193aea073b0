//! Numbers: tokens, cold start, footprint, latency and their statistics.

pub(crate) mod cold_start;
pub(crate) mod footprint;
pub(crate) mod latency;
pub(crate) mod load;
pub(crate) mod machine;
mod not_measured;
pub(crate) mod shape;
pub(crate) mod startup;
pub(crate) mod stats;
pub(crate) mod tokens;
pub(crate) mod weights;

pub(crate) use not_measured::NotMeasured;

use crate::model::TargetReport;

/// Returns the measurement, or records in the report why there is none.
pub(crate) fn or_blank<T>(
    report: &mut TargetReport,
    field: &str,
    found: Result<T, impl ToString>,
) -> Option<T> {
    found.map_err(|reason| report.leave_blank(field, reason.to_string())).ok()
}

/// Drops the digits that arithmetic on samples leaves behind.
fn round_ms(ms: f64) -> f64 {
    (ms * 1e4).round() / 1e4
}
