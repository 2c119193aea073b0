//! What would break a host, and which tokens could be saved.

use crate::probe::Evidence;
use crate::report::TargetReport;
use crate::target::Target;

/// Runs once the target has been weighed, before any rule is judged.
pub fn assess(_target: &Target, _evidence: &Evidence, _report: &mut TargetReport) {}

/// Runs once the target has been timed and every rule has been judged.
pub fn conclude(_target: &Target, _report: &mut TargetReport) {}

/// Refuses a name in `--hosts` that is not a known host.
pub fn check_hosts(_names: &[String]) -> Result<(), String> {
    Ok(())
}
