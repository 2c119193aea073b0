//! Repeats, alone and on a new layer, each call of a read-only tool during which data changed.
//! The first time, the writer may have been an earlier tool, a timer, or the server's start.

use std::time::Duration;

use crate::caller::{Caller, Session};
use crate::protocol::ListKind;
use crate::record::auth::Rung;
use crate::record::probes::READ_ONLY_ALONE;
use crate::record::{Exchange, ProbeSet, ReadOnlyCall, Record, Request};
use crate::sandbox::Write;

/// How long the server has to finish starting, and then to show what it writes unasked.
const QUIET: Duration = Duration::from_millis(200);
const MOST_TOOLS: usize = 10;

pub(super) async fn run(caller: Caller<'_>, _: &[Rung], record: &mut Record) {
    let Some(sandbox) = caller.sandbox() else { return };
    let (Some(revision), Some(tools)) = (record.revision, record.listing(ListKind::Tools)) else {
        return;
    };
    let mut writers = sandbox.journal.harmful_calls();
    writers.retain(|call| {
        let tool = tools.items().find(|tool| tool["name"] == call.params["name"]);
        tool.is_some_and(|tool| tool["annotations"]["readOnlyHint"] == true)
    });
    for (index, writer) in writers.into_iter().enumerate() {
        let tool = ListKind::Tools.identity(&writer.params).to_owned();
        let mut harm = None;
        if index < MOST_TOOLS
            && let Some(mut session) = caller.fresh(ProbeSet::ReadOnlyWrites, revision).await
        {
            harm = repeat(&mut session, Request { probe: READ_ONLY_ALONE, ..writer }).await;
            session.finish().await;
        }
        let (exchange, writes) = harm.unzip();
        let files = writes.into_iter().flatten().map(|it| (it.path, it.change.as_str().into()));
        record.read_only_calls.push(ReadOnlyCall { tool, exchange, files: files.collect() });
    }
    record.saw_all_writes = Some(!sandbox.journal.is_incomplete());
}

async fn repeat(session: &mut Session<'_>, request: Request) -> Option<(Exchange, Vec<Write>)> {
    let watch = session.watch()?;
    tokio::time::sleep(QUIET).await;
    watch.catch_up();
    tokio::time::sleep(QUIET).await;
    let unasked = watch.catch_up();
    let exchange = session.call(request).await.ok()?;
    let mut writes = watch.latest();
    writes.retain(|write| write.harms_data() && unasked.iter().all(|it| it.path != write.path));
    Some((exchange, writes))
}
