//! Gets a prompt without the arguments that it requires.

use serde_json::json;

use super::{Run, Scenario, Session, consent, prompts};
use crate::protocol::ListKind;
use crate::record::probes::NO_ARGUMENTS;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::PromptArguments,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Prompts).filter(|_| session.may_call()) else {
        return;
    };
    let mut first = listing.items().take(consent::FIRST);
    if let Some(prompt) = first.find(|it| prompts::required_arguments(it).next().is_some()) {
        let params = json!({"name": prompt["name"], "arguments": {}});
        session.call(Request::new(NO_ARGUMENTS, "prompts/get", params)).await;
    }
}
