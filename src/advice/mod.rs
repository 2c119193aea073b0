//! What would break a host, and which tokens could be saved.

pub mod hosts;
pub mod savings;

pub use hosts::check_hosts;

use crate::probe::Evidence;
use crate::report::TargetReport;
use crate::target::Target;

/// Runs once the target has been weighed, before any rule is judged.
pub fn assess(target: &Target, evidence: &Evidence, report: &mut TargetReport) {
    report.savings = savings::measure(&target.settings.selection, evidence, report);
}

/// Runs once the target has been timed and every rule has been judged.
pub fn conclude(target: &Target, report: &mut TargetReport) {
    hosts::conclude(&target.settings.hosts, report);
}
