//! Reads the first resources.

use serde_json::Value;

use super::selection;
use crate::caller::{Action, Call, Session};
use crate::record::Omission;
use crate::record::probes::READ;

pub(super) async fn run(session: &mut Session<'_>) {
    selection::ask_for_first(session, Action::Read, READ, call).await;
}

pub(super) fn call(resource: &Value) -> Result<Call, Omission> {
    resource["uri"].as_str().map(Call::read).ok_or(Omission::NoUri)
}
