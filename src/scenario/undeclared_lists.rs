//! Lists the resources and prompts of a server that declares none.

use super::{Run, Scenario, Session};
use crate::protocol::ListKind;
use crate::record::ProbeSet;
use crate::record::probes::UNDECLARED_LIST;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::UndeclaredLists,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::DISRUPTIVE
};

async fn run(session: &mut Session<'_>) {
    for kind in [ListKind::Resources, ListKind::Prompts] {
        if !session.declares(kind.capability()) {
            session.list(UNDECLARED_LIST, kind, true).await;
        }
    }
}
