//! Calls the read-only tools in the era that is not measured, which an SDK serves with other code.

use super::{Run, Scenario, Session, consent, tool_calls};
use crate::model::CallPolicy;
use crate::protocol::ListKind;
use crate::record::ProbeSet;
use crate::record::probes::OTHER_ERA_CALL;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::OtherEraCalls,
    run: Run::InOtherEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Tools).filter(|_| session.may_call()) else {
        return;
    };
    let tools = consent::tools(session, &listing, CallPolicy::ReadOnly).into_iter();
    let callable = tools.filter_map(|(tool, plain)| Some((tool, plain.ok()?)));
    for (index, (tool, plain)) in callable.take(consent::FIRST).enumerate() {
        let call = session.call(tool_calls::request(OTHER_ERA_CALL, index, tool, plain)).await;
        // The measured era already pays for each slow tool.
        if call.is_none_or(|call| call.reply.is_none()) {
            return;
        }
    }
}
