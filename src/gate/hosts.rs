//! The hosts that a server contacts now, and did not before.

use std::collections::HashSet;

use crate::model::{TargetDiff, TargetReport, without_port};

/// Ports do not count, since those on loopback differ from run to run.
pub(crate) fn compare(old: &TargetReport, new: &TargetReport, diff: &mut TargetDiff) {
    match (old.backend.as_ref().map(|it| it.hosts()), new.backend.as_ref().map(|it| it.hosts())) {
        (Some(before), Some(now)) => {
            let known = HashSet::<&str>::from_iter(before.into_iter().map(without_port));
            let added = now.into_iter().filter(|host| !known.contains(without_port(host)));
            diff.new_hosts = added.map(Into::into).collect();
        }
        (Some(hosts), None) | (None, Some(hosts)) if !hosts.is_empty() => {
            let what = "The hosts that the server contacts, which only one side watched.";
            diff.not_compared.push(what.into());
        }
        _ => {}
    }
}
