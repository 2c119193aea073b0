//! Requests as large as those that carry a file or a document.

use std::time::Duration;

use super::variation::{OWN_KEY, Usual};
use super::{Run, Scenario, Session, precedent};
use crate::record::ProbeSet;
use crate::record::probes::VARIED_CALL;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::LargeRequests,
    run: Run::InEachEra(|session| Box::pin(async { _ = run(session).await })),
    ..Scenario::HARMLESS
};

/// Below and above the usual limits: 64 KiB for a line or a pipe, and 100 kB for a body.
const PADDINGS: [(usize, &str); 3] =
    [(10_000, "of 10 kB"), (80_000, "of 80 kB"), (250_000, "of 250 kB")];
const ARGUMENT: (usize, &str) = (150_000, "with an argument of 150 kB");
const TIME_TO_SEND: Duration = Duration::from_millis(500);

async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session).max(session.patience_for(TIME_TO_SEND));
    for (bytes, case) in PADDINGS {
        let request = light.copy().meta(OWN_KEY, words(bytes)).case(case);
        session.ask(request.within(patience)).await?.result()?;
    }
    let ((bytes, case), precedents) = (ARGUMENT, precedent::quick(session));
    let mut readers = precedents.iter().filter(|it| it.is_tool() && !it.writes());
    let (reader, name) = readers.find_map(|it| Some((it, it.free_text(bytes)?)))?;
    session.call(reader.with(VARIED_CALL, [(name, words(bytes).into())]).case(case)).await.map(drop)
}

fn words(bytes: usize) -> String {
    "test ".repeat(bytes / 5)
}
