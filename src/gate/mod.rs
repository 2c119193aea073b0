//! Decides whether a report fails a pipeline: the user's policy, and what changed since a baseline.

mod calls;
mod diff;
mod exceptions;
mod findings;
mod hosts;
mod offerings;
mod own_tests;
mod policy;
mod results;
mod schema;
mod shapes;
pub(crate) mod timing;
mod tools;
mod wording;

use crate::setting::{Allowance, Percent};
pub use diff::against_baseline;
pub(crate) use diff::{against_target, counterparts};
pub(crate) use exceptions::{apply_exceptions, apply_policies};
pub(crate) use findings::forget_baseline;
pub use policy::Policy;
pub(crate) use policy::{Acceptance, LevelChange};

use crate::model::Report;

/// A regression or a failed test counts as an error.
pub fn fails(report: &Report) -> bool {
    (0..report.targets.len()).any(|position| !report.failures(position).is_empty())
}
