//! Lists the tools again, after the calls.

use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::probes::RELIST;

const AFFORDABLE_BYTES: usize = 32 * crate::limits::MIB;

pub(super) async fn run(session: &mut Session<'_>) {
    let Some(tools) = session.listing(ListKind::Tools).filter(|it| it.is_complete()) else {
        return;
    };
    let replies = tools.pages.iter().flat_map(|page| &page.reply);
    if replies.map(|reply| reply.held_bytes()).sum::<usize>() < AFFORDABLE_BYTES {
        session.list(RELIST, ListKind::Tools, false).await;
    }
}
