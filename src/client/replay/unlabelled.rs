//! Replays a connection of which only the wire is known.

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::intent::{Offered, REUSED_ID};
use super::{Replay, envelope, head};
use crate::protocol::{Revision, Transport, headers, json, meta};
use crate::record::{Await, Envelope, Event, Exchange, Head, Purpose, Role, Sent, Transcript};
use crate::transport::trace::{Direction, Line};

/// An HTTP request, as the place of its exchange and its purpose there.
type Trip = (usize, Purpose);

/// It keeps the work linear for a trace whose requests are never answered.
const MOST_OVERLAPPING: usize = 64;

pub(super) struct Unlabelled<'a> {
    pub replay: Replay,
    /// The HTTP requests that a trace of the proxy numbers.
    pub trips: HashMap<u64, Trip>,
    pub has_host_left: bool,
    offered: &'a mut Offered,
    capabilities: Option<Value>,
    /// The head of a POST whose body is the next line.
    posting: Option<Envelope>,
    /// The HTTP requests that no reply head has been matched to. The flag says that a head has
    /// come which may have been this request's.
    headless: Vec<(Trip, bool)>,
    latest_answered: Option<Trip>,
    listening: Option<usize>,
    transcripts: Vec<Transcript>,
}

impl Replay {
    pub(super) fn unlabelled(self, lines: &[&Line], offered: &mut Offered) -> Vec<Transcript> {
        let mut state = Unlabelled {
            replay: self,
            trips: HashMap::new(),
            has_host_left: false,
            offered,
            capabilities: None,
            posting: None,
            headless: Vec::new(),
            latest_answered: None,
            listening: None,
            transcripts: Vec::new(),
        };
        for line in lines {
            state.replay.set_clock(line);
            match line.direction {
                Direction::Sent => state.take_sent(line),
                Direction::Received => state.take_received(line),
                Direction::Note => state.take_observation(line),
                _ => state.replay.take(line, None),
            }
        }
        state.end_conversation();
        state.transcripts
    }
}

impl Unlabelled<'_> {
    fn end_conversation(&mut self) {
        if self.offered.is_watched {
            self.give_up_all();
        }
        let capabilities = self.capabilities.take().unwrap_or(json!({}));
        self.transcripts.push(self.replay.take_transcript(0, capabilities));
        (self.headless, self.latest_answered, self.trips) = Default::default();
    }

    fn take_sent(&mut self, line: &Line) {
        let is_http = self.replay.transport != Transport::Stdio;
        let (envelope, text) = match envelope(line).filter(|_| is_http) {
            Some(envelope) if envelope.method == Method::POST => {
                return self.posting = Some(envelope);
            }
            // The one stream of HTTP+SSE belongs to no exchange.
            Some(_) if self.replay.transport == Transport::Sse => return,
            Some(envelope) => (Some(envelope), String::new()),
            None => (self.posting.take(), String::from_utf8_lossy(&line.bytes()).into_owned()),
        };
        let trip = self.continued(&text, envelope.as_ref());
        let (index, purpose) =
            trip.unwrap_or_else(|| (self.begin(text, envelope.as_ref()), Purpose::Request));
        if let Some(envelope) = envelope {
            self.replay.inbox.record(index, Event::HttpRequest(purpose, envelope.into()));
            match line.trip {
                Some(number) => _ = self.trips.insert(number, (index, purpose)),
                None => self.headless.push(((index, purpose), false)),
            }
        }
    }

    /// The exchange that goes on with this message: an answer, another try or a resumed stream.
    fn continued(&mut self, text: &str, envelope: Option<&Envelope>) -> Option<Trip> {
        let inbox = &mut self.replay.inbox;
        let members = json::members(text);
        if members.contains_key("result") || members.contains_key("error") {
            let index = inbox.current();
            inbox.record_answer(index, text);
            return Some((index, Purpose::Answer));
        }
        let latest = inbox.exchanges().next_back()?;
        if let Some(id) = envelope?.headers.get("last-event-id") {
            let has_it =
                |it: &&Exchange| it.http.iter().flat_map(|it| &it.event_ids).any(|it| it == id);
            let named = inbox.exchanges().rev().take(MOST_OVERLAPPING).find(has_it);
            let resumed = Some(named.unwrap_or(latest)).filter(|it| it.is_waiting())?;
            return Some((resumed.index, Purpose::Resume));
        }
        let was_put_off = latest.head().is_some_and(|head| head.is_busy() || head.is_denied());
        (was_put_off && latest.sent.text == text).then_some((latest.index, Purpose::Request))
    }

    fn begin(&mut self, text: String, envelope: Option<&Envelope>) -> usize {
        let message = json::reparse(&text);
        let (params, is_handshake) = (&message["params"], message["method"] == "initialize");
        if is_handshake && self.starts_again() {
            self.end_conversation();
        } else if self.offered.is_watched {
            self.give_up_on_what_ends_with(&message);
        }
        let inbox = &mut self.replay.inbox;
        if !inbox.established {
            let (revision, capabilities) = match is_handshake {
                true => (&params["protocolVersion"], &params["capabilities"]),
                false => {
                    let meta = &params["_meta"];
                    (&meta[meta::PROTOCOL_VERSION], &meta[meta::CLIENT_CAPABILITIES])
                }
            };
            let revision = revision.as_str().and_then(|it| it.parse().ok());
            inbox.revision = revision.unwrap_or(Revision::NEWEST_LEGACY);
            self.capabilities = Some(capabilities.clone()).filter(Value::is_object);
        }
        let request = self.offered.request(&message, &text, envelope, inbox);
        let id = message.get("id").filter(|id| !id.is_null()).cloned();
        // Where two open requests share an id, the replies go to the later one, which is not judged.
        let twin =
            id.as_ref().and_then(|id| inbox.place_of(id)).filter(|_| request.case == REUSED_ID);
        twin.into_iter().for_each(|index| inbox.stop_waiting(index));
        let (is_owed, revision) = (request.awaits != Await::Nothing, inbox.revision);
        let (request, _held) = (request.into(), Default::default());
        let sent = Sent { request, id, text, revision, scenario: "", _held };
        let index = inbox.begin_with(Arc::new(sent));
        if !is_owed {
            self.replay.end_wait(index);
        }
        index
    }

    /// Whether an `initialize` now follows a first try, such as `server/discover`, in the same process.
    fn starts_again(&self) -> bool {
        let inbox = &self.replay.inbox;
        inbox.exchange(0).is_some_and(|first| match self.offered.is_watched {
            true => first.has_reply() && (!inbox.established || inbox.revision.is_modern()),
            false => first.error().is_some() && !inbox.established,
        })
    }

    /// A host stops waiting for a request that it cancels, and for a first try that met silence.
    fn give_up_on_what_ends_with(&mut self, message: &Value) {
        let inbox = &self.replay.inbox;
        let ended = match message["method"].as_str() {
            Some("notifications/cancelled") => inbox.place_of(&message["params"]["requestId"]),
            Some("initialize") => inbox.exchange(0).filter(|it| it.is_waiting()).map(|it| it.index),
            _ => None,
        };
        ended.into_iter().for_each(|index| self.give_up(index));
    }

    fn take_received(&mut self, line: &Line) {
        let head = head(line).filter(|_| self.replay.transport != Transport::Stdio);
        let numbered = line.trip.map(|number| self.trips.get(&number).copied());
        let trip = match &head {
            // The one stream of HTTP+SSE belongs to no exchange, and its head to none either.
            Some(_) if numbered == Some(None) => return,
            None if matches!(numbered, Some(Some((_, Purpose::Answer)))) => return,
            _ if numbered.is_some() => numbered.flatten(),
            Some(head) => self.request_of(head),
            None => self.stream_of(line),
        };
        self.replay.take(line, trip);
        let inbox = &mut self.replay.inbox;
        if let Some(exchange) = head.and(trip).and_then(|it| inbox.exchange(it.0)) {
            self.latest_answered =
                trip.filter(|it| it.1 != Purpose::Answer).or(self.latest_answered);
            self.listening = exchange.is_listening().then_some(exchange.index).or(self.listening);
            if exchange.method() == "initialize" {
                inbox.session = exchange.session_id();
            } else if exchange.method() == "DELETE" && exchange.status() < Some(300) {
                inbox.session = Some(format!("a new {}", headers::SESSION));
            }
        }
        for exchange in self.replay.inbox.come_to_an_end() {
            self.learn_from(&exchange);
            self.headless.retain(|((index, _), _)| *index > exchange.index);
            self.replay.end_wait(exchange.index);
        }
    }

    /// The request that `head` answers. Where several overlap, the wire does not tell, and none
    /// of them gets a head: a wrong one would be blamed on the server.
    fn request_of(&mut self, head: &Head) -> Option<Trip> {
        let inbox = &self.replay.inbox;
        let is_owed_a_body = |(index, purpose): Trip| {
            let awaits = inbox.exchange(index).map(|it| it.request.awaits);
            purpose != Purpose::Answer && awaits != Some(Await::Nothing)
        };
        let is_alone = self.headless.len() == 1;
        let fits =
            |(trip, _): &(Trip, bool)| is_alone || is_owed_a_body(*trip) != (head.status == 202);
        let candidates = Vec::from_iter(self.headless.extract_if(.., |it| fits(it)));
        if let [(trip, false)] = candidates[..] {
            return Some(trip);
        }
        let latest = candidates.iter().rev().take(MOST_OVERLAPPING);
        self.headless.extend(latest.map(|(trip, _)| (*trip, true)));
        None
    }

    /// The HTTP reply that a body or an event is part of. A response says so by its id.
    fn stream_of(&self, line: &Line) -> Option<Trip> {
        let inbox = &self.replay.inbox;
        let is_shared = self.replay.transport == Transport::Sse && line.data.ends_with('\n');
        let latest = self.latest_answered.filter(|_| !is_shared)?;
        let members = json::members(line.data.find('{').map_or("", |start| &line.data[start..]));
        let id = members.get("id").filter(|_| !members.contains_key("method"));
        let addressed = id.and_then(|id| inbox.place_of(&json::reparse(id.get())));
        let is_open = |index: &usize| inbox.exchange(*index).is_some_and(|it| !it.has_reply());
        let unaddressed = || {
            let is_certain = self.headless.iter().all(|(_, may_have_head)| !may_have_head);
            Some(latest.0).filter(is_open).or(self.listening).filter(|_| is_certain)
        };
        let exchange = inbox.exchange(addressed.filter(is_open).or_else(unaddressed)?)?;
        exchange.head().map(|_| (exchange.index, Purpose::Request))
    }

    fn learn_from(&mut self, exchange: &Exchange) {
        let inbox = &mut self.replay.inbox;
        let Some(result) = exchange.result() else { return };
        let claimed = json::items(&result["supportedVersions"]);
        // Some legacy servers answer every method with a result, so a result alone proves nothing.
        let is_modern = claimed.iter().any(|it| it == inbox.revision.as_str())
            || (exchange.role() != Role::Opening && result["resultType"].is_string());
        inbox.established |= is_modern && inbox.revision.is_modern();
        if let Some(agreed) = exchange.agreed_revision() {
            (inbox.revision, inbox.established) = (agreed, true);
        }
        self.offered.learn_from(exchange);
    }
}
