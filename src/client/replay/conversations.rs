//! Sorts the HTTP requests that passed through one proxy into the conversations of its clients.

use std::collections::HashMap;

use super::{envelope, head};
use crate::protocol::{Revision, headers, json, meta};
use crate::transport::events;
use crate::transport::trace::Line;

#[derive(Default)]
struct Sorter<'a> {
    conversations: Vec<Vec<&'a Line>>,
    /// By a session's id, an HTTP+SSE endpoint's query, or what a client without a session declares.
    by_mark: HashMap<String, usize>,
    /// The latest conversation that began with `initialize`, unless it has been given a session.
    sessionless: Option<usize>,
    latest_modern: Option<usize>,
}

/// Lines that name no HTTP request, as all do on stdio, stay with the latest conversation.
pub(crate) fn conversations(lines: &[Line]) -> Vec<Vec<&Line>> {
    let (mut sorter, mut of_trip, mut latest) = (Sorter::default(), HashMap::new(), 0);
    sorter.begin();
    for (place, line) in lines.iter().enumerate() {
        let conversation = match line.trip {
            None => latest,
            Some(trip) => *of_trip.entry(trip).or_insert_with(|| {
                latest =
                    sorter.place_of(line, lines.get(place + 1).filter(|it| it.trip == line.trip));
                latest
            }),
        };
        if let Some(mark) = line.trip.and_then(|_| mark_given_by(line)) {
            sorter.by_mark.entry(mark).or_insert(conversation);
            sorter.sessionless.take_if(|it| *it == conversation);
        }
        sorter.conversations[conversation].push(line);
    }
    sorter.conversations
}

fn mark_given_by(line: &Line) -> Option<String> {
    if !line.data.starts_with("event: endpoint\n") {
        return head(line)?.header(headers::SESSION);
    }
    Some(events::read(&line.data).data?.trim().split_once('?')?.1.into())
}

impl Sorter<'_> {
    fn begin(&mut self) -> usize {
        self.conversations.push(Vec::new());
        self.conversations.len() - 1
    }

    fn marked(&mut self, mark: String) -> usize {
        let place = self.by_mark.get(&mark).copied().unwrap_or_else(|| self.begin());
        *self.by_mark.entry(mark).or_insert(place)
    }

    fn place_of(&mut self, request: &Line, body: Option<&Line>) -> usize {
        let Some(envelope) = envelope(request) else { return 0 };
        let header = |name| envelope.headers.get(name).and_then(|value| value.to_str().ok());
        if let Some(place) = envelope.url.query().and_then(|query| self.by_mark.get(query)) {
            return *place;
        }
        let message = body.map(|it| json::reparse(&it.data)).unwrap_or_default();
        if message["method"] == "initialize" {
            let place = self.begin();
            return *self.sessionless.insert(place);
        }
        if let Some(session) = header(headers::SESSION) {
            return self.marked(session.into());
        }
        if let Some(declared) = message["params"]["_meta"].get(meta::CLIENT_CAPABILITIES) {
            let place = self.marked(declared.to_string());
            return *self.latest_modern.insert(place);
        }
        let version = header(headers::PROTOCOL_VERSION).and_then(|it| it.parse::<Revision>().ok());
        let is_modern = version.is_some_and(|it| it.is_modern());
        let known = if is_modern { self.latest_modern } else { self.sessionless };
        known.unwrap_or_else(|| self.begin())
    }
}
