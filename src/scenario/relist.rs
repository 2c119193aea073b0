//! Lists the tools again, after the calls.

use super::{Run, Scenario, Session};
use crate::protocol::ListKind;
use crate::record::ProbeSet;
use crate::record::probes::RELIST;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Relist,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

const AFFORDABLE_BYTES: usize = 32 * crate::limits::MIB;

async fn run(session: &mut Session<'_>) {
    let Some(tools) = session.listing(ListKind::Tools).filter(|it| it.is_complete()) else {
        return;
    };
    let replies = tools.pages.iter().flat_map(|page| &page.reply);
    if replies.map(|reply| reply.held_bytes()).sum::<usize>() < AFFORDABLE_BYTES {
        session.list(RELIST, ListKind::Tools, false).await;
    }
}
