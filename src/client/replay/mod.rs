//! Rebuilds transcripts from a saved trace, by giving its lines to the inbox that a live
//! connection uses.
//!
//! The notes of a trace say what the client did. Where there are none, as in a trace of an earlier
//! release or of another client, `unlabelled` infers that from the wire.

mod conversations;
mod intent;
mod observations;
mod unlabelled;

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, StatusCode};
use serde_json::Value;
use url::Url;

pub(crate) use self::conversations::conversations;
pub(crate) use self::intent::Offered;
use super::inbox::{Inbox, Note};
use super::reader::Source;
use crate::limits::{Limit, MESSAGE_BYTES};
use crate::protocol::{Revision, Transport};
use crate::record::{Envelope, Event, Head, Log, Purpose, Redirect, Transcript};
use crate::transport::trace::{Direction, Line};
use crate::transport::{Part, events, framing};

struct Replay {
    inbox: Inbox,
    transport: Transport,
    /// The moment that the trace's times count from.
    start: Instant,
}

/// The transport that the lines of one connection show.
pub(crate) fn transport_of(lines: &[&Line]) -> Transport {
    let mut wire = lines.iter().copied().filter(|line| line.direction != Direction::Note);
    if wire.next().and_then(envelope).is_none() {
        Transport::Stdio
    } else if wire.any(|line| line.data.starts_with("event: endpoint\n")) {
        Transport::Sse
    } else {
        Transport::StreamableHttp
    }
}

/// The conversations of one connection. `offered` gathers what the server has listed.
pub(crate) fn transcripts(
    lines: &[&Line],
    start: Instant,
    offered: &mut Offered,
) -> Vec<Transcript> {
    let inbox = Inbox::new(Revision::NEWEST_LEGACY, Default::default());
    let replay = Replay { inbox, transport: transport_of(lines), start };
    let notes = Vec::from_iter(lines.iter().map(|line| line.note::<Note>()));
    let can_read = |(line, note): (&&Line, &Option<Note>)| line.note.is_some() == note.is_some();
    let is_whole = notes.iter().any(|note| matches!(note, Some(Note::Transcript { .. })));
    if is_whole && lines.iter().zip(&notes).all(can_read) {
        replay.labelled(lines.iter().copied().zip(notes))
    } else {
        replay.unlabelled(lines, offered)
    }
}

impl Replay {
    fn labelled<'a>(
        mut self,
        lines: impl Iterator<Item = (&'a Line, Option<Note>)>,
    ) -> Vec<Transcript> {
        let mut transcripts = Vec::new();
        for (line, note) in lines {
            self.set_clock(line);
            let index = line.exchange.unwrap_or_default();
            let is_start = matches!(note, Some(Note::Event(Event::Sent(_))));
            match note {
                // Rules take it for granted that a frame's exchange exists.
                _ if index > 0 && !is_start && self.inbox.exchange(index).is_none() => {}
                None => self.take(line, line.exchange.zip(line.purpose)),
                Some(Note::Event(Event::Sent(sent))) => {
                    self.inbox.revision = sent.revision;
                    self.inbox.begin_with(sent);
                }
                Some(Note::Event(Event::Adopted(_))) => _ = self.inbox.adopt_misaddressed(index),
                Some(Note::Event(event)) => self.inbox.record(index, event),
                Some(Note::WaitEnded) => self.end_wait(index),
                Some(Note::Transcript { number, revision, established, capabilities }) => {
                    (self.inbox.revision, self.inbox.established) = (revision, established);
                    transcripts.push(self.take_transcript(number, capabilities));
                }
            }
        }
        transcripts
    }

    fn take_transcript(&mut self, number: usize, capabilities: Value) -> Transcript {
        let log = Log { number, ..self.inbox.take_log(capabilities) };
        let time = self.inbox.replayed_time;
        self.inbox = Inbox::new(log.revision, Default::default());
        self.inbox.replayed_time = time;
        log.into()
    }

    fn set_clock(&mut self, line: &Line) {
        let since_start = Duration::from_micros((line.ms.min(1e12) * 1000.0) as u64);
        self.inbox.replayed_time = Some(self.start + since_start);
    }

    fn end_wait(&mut self, index: usize) {
        if self.inbox.exchange(index).is_some() {
            self.inbox.finish(index, None, self.transport);
        }
    }

    /// Takes in a line from the wire. `trip` is the HTTP request that it belongs to.
    fn take(&mut self, line: &Line, trip: Option<(usize, Purpose)>) {
        match (line.direction, trip) {
            (Direction::Stderr, _) => self.inbox.note(Event::Stderr(line.data.clone())),
            (Direction::Sent, Some((index, purpose))) => {
                if let Some(envelope) = envelope(line) {
                    self.inbox.record(index, Event::HttpRequest(purpose, envelope.into()));
                }
            }
            (Direction::Received, None) if self.transport == Transport::Stdio => {
                self.receive(Source::Stdout, &line.bytes());
            }
            (Direction::Received, None) if line.data.starts_with('{') => {
                self.receive(Source::SharedStream, &line.bytes());
            }
            (Direction::Received, None) => self.take_event(Source::SharedStream, line),
            (Direction::Received, Some((index, purpose))) => {
                let known = self.inbox.exchange(index).and_then(|exchange| exchange.head());
                let is_stream = known.is_some_and(Head::is_event_stream);
                match head(line) {
                    Some(head) => self.inbox.record(index, Event::HttpHead(purpose, head)),
                    None if is_stream => self.take_event(Source::ReplyTo(index), line),
                    None => self.receive(Source::ReplyTo(index), &line.bytes()),
                }
            }
            _ => {}
        }
    }

    fn take_event(&mut self, source: Source, line: &Line) {
        let part = Part::of_event(events::read(&String::from_utf8_lossy(&line.bytes())));
        if let (Source::ReplyTo(index), Some(id)) = (source, &part.event_id) {
            self.inbox.record_event_id(index, id);
        }
        part.data.iter().for_each(|data| self.receive(source, data));
    }

    fn receive(&mut self, source: Source, bytes: &[u8]) {
        let arrived = self.inbox.now();
        let incoming = if bytes.len() > MESSAGE_BYTES {
            Err(Limit::Message)
        } else {
            framing::classify(bytes)
        };
        if let Err(limit) = incoming.and_then(|it| self.inbox.receive(source, it, arrived)) {
            let index =
                if let Source::ReplyTo(index) = source { index } else { self.inbox.current() };
            if self.inbox.exchange(index).is_some_and(|it| it.is_open()) {
                self.inbox.record(index, Event::Failed(Box::new(limit.into())));
            }
        }
    }
}

fn envelope(line: &Line) -> Option<Envelope> {
    let first =
        crate::pattern!(r"^([A-Z]+) ((?:https?://|\[redacted\])\S*)").captures(&line.data)?;
    // Redaction may have taken the host, or the whole URL.
    let url = first[2].parse().or_else(|_| "http://redacted.invalid".parse()).ok()?;
    Some(Envelope { method: first[1].parse().ok()?, url, headers: headers(line) })
}

fn head(line: &Line) -> Option<Arc<Head>> {
    let status: StatusCode =
        crate::pattern!(r"^HTTP (\d{3})\b").captures(&line.data)?[1].parse().ok()?;
    let mut head = Head { status, headers: headers(line), redirects: Vec::new() };
    // The proxy passes a redirect on. The rules read only the path that it leads to.
    let location = head.header("location").filter(|_| head.status.is_redirection());
    let to = location.and_then(|it| Url::parse("http://redacted.invalid").ok()?.join(&it).ok());
    head.redirects.extend(to.map(|to| Redirect { status: status.as_u16(), to }));
    Some(Arc::new(head))
}

fn headers(line: &Line) -> HeaderMap {
    const MOST: usize = 1000;
    let fields = line.data.lines().skip(1).take(MOST).filter_map(|field| field.split_once(": "));
    fields.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
}
