//! Gets a prompt without the arguments that it requires.

use serde_json::{Value, json};

use super::{prompts, selection};
use crate::caller::{Call, Session};
use crate::protocol::ListKind;
use crate::record::Exchange;
use crate::record::probes::NO_ARGUMENTS;

pub(super) async fn run(session: &mut Session<'_>) -> Option<Exchange> {
    let has_required = |it: &&Value| prompts::required_arguments(it).next().is_some();
    let prompt = session.items(ListKind::Prompts).take(selection::FIRST).find(has_required)?;
    session.call(Call::prompt(prompt["name"].as_str()?, json!({})).request(NO_ARGUMENTS)).await.ok()
}
