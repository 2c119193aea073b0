//! Responses that no open request was waiting for, and what drew each of them.

use std::collections::HashMap;

use crate::protocol::Message;
use crate::record::probes::ODD_ID;
use crate::record::{Await, Exchange, Transcript};

pub(crate) struct Unmatched<'a> {
    pub response: &'a Message,
    /// The exchange that was under way.
    pub during: &'a Exchange,
    pub cause: Cause<'a>,
}

pub(crate) enum Cause<'a> {
    /// It has the id of this request, which had been answered.
    Repeat(&'a Exchange),
    /// It follows this notification or malformed line, with an id that the server made up.
    AnswerTo(&'a Exchange),
    Unknown,
}

pub(crate) fn responses(transcript: &Transcript) -> Vec<Unmatched<'_>> {
    let (mut sent, mut found, mut previous) = (HashMap::new(), Vec::new(), None);
    for during in &transcript.exchanges {
        sent.extend(during.id().map(|id| (id, during)));
        // Where all share one channel, the answer to a notification comes during the next request.
        let without_id = [Some(during), previous.filter(|_| during.http.is_none())]
            .into_iter()
            .flatten()
            .find(|x| x.request.awaits == Await::Nothing);
        // `http/get-response` and `http/resumption` judge the responses on a GET stream.
        for response in during.others.iter().filter(|it| it.is_response() && !during.is_listening())
        {
            let Some(id) = response.id() else { continue };
            let is_cancelled = |x: &&Exchange| x.request.params.get("requestId") == Some(id);
            let cause = match (sent.get(id), without_id) {
                // A server with typed ids writes 0 where it has none.
                (Some(request), Some(line)) if request.probe() == ODD_ID && *id == 0 => {
                    Cause::AnswerTo(line)
                }
                (Some(request), _) => Cause::Repeat(request),
                (None, Some(line))
                    if line.method() != "notifications/cancelled"
                        || line.provoked
                        || is_cancelled(&line) =>
                {
                    Cause::AnswerTo(line)
                }
                // The ids within a batch or a cancellation were sent too, and have rules of their own.
                _ if id.as_str().is_some_and(|id| id.starts_with("mcpbench-")) => continue,
                _ => Cause::Unknown,
            };
            found.push(Unmatched { response, during, cause });
        }
        previous = Some(during);
    }
    found
}
