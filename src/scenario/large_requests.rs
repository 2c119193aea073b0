//! Requests as large as those that carry a file or a document.

use std::time::Duration;

use super::variation::{OWN_KEY, Usual, free_text};
use crate::caller::Session;
use crate::record::probes::VARIED_CALL;

/// Below and above the usual limits: 64 KiB for a line or a pipe, and 100 kB for a body.
const PADDINGS: [(usize, &str); 3] =
    [(10_000, "of 10 kB"), (80_000, "of 80 kB"), (250_000, "of 250 kB")];
const ARGUMENT: (usize, &str) = (150_000, "with an argument of 150 kB");
const TIME_TO_SEND: Duration = Duration::from_millis(500);

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session).max(session.patience_for(TIME_TO_SEND));
    for (bytes, case) in PADDINGS {
        let request = light.copy().meta(OWN_KEY, words(bytes)).case(case);
        session.ask(request.within(patience)).await?.result()?;
    }
    let ((bytes, case), answered) = (ARGUMENT, session.quick_repeatable());
    let mut readers = answered.iter().filter(|it| it.is_read_only_tool());
    let (reader, name) = readers.find_map(|it| Some((it, free_text(it, bytes)?)))?;
    let call = reader.call.changed([(name, words(bytes).into())]);
    session.call(call.request(VARIED_CALL).case(case)).await.ok().map(drop)
}

fn words(bytes: usize) -> String {
    "test ".repeat(bytes / 5)
}
