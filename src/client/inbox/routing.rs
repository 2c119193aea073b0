//! Decides which exchange each incoming message belongs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Inbox;
use crate::client::reader::Source;
use crate::limits::{Limit, UNREQUESTED_PER_REQUEST};
use crate::protocol::{Message, Revision, codes, json, meta};
use crate::record::{Await, Event, Exchange, Stray, StrayKind};
use crate::transport::framing::Incoming;

/// How long the real reply has to turn up after a response with nobody's id.
const MISADDRESSED_GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Router {
    /// Each request's place in the transcript.
    by_id: HashMap<LooseId, usize>,
    /// Lines and messages since the latest request that were no reply.
    unrequested: usize,
    misaddressed: Option<Misaddressed>,
    /// The server has been seen to answer under a wrong id, so there is no need to wait again.
    misaddresses: bool,
}

/// A response with nobody's id that came while one request was waiting.
struct Misaddressed {
    exchange: usize,
    /// Its place among that exchange's other messages.
    place: usize,
    arrived: Instant,
}

/// An id without regard to its type, so that `"1"` and `1.0` still find request 1.
#[derive(PartialEq, Eq, Hash)]
enum LooseId {
    Number(u64),
    Text(String),
}

impl LooseId {
    fn of(id: &Value) -> Self {
        let number = id.as_f64().or_else(|| id.as_str()?.parse().ok());
        match number.filter(|number| *number == (*number as u64) as f64) {
            Some(whole) => Self::Number(whole as u64),
            None => Self::Text(id.as_str().map_or_else(|| id.to_string(), Into::into)),
        }
    }
}

impl Router {
    pub(crate) fn expect(&mut self, id: Option<&Value>, index: usize) {
        self.by_id.extend(id.map(|id| (LooseId::of(id), index)));
        (self.unrequested, self.misaddressed) = (0, None);
    }

    pub(crate) fn forget(&mut self, id: Option<&Value>) {
        id.and_then(|id| self.by_id.remove(&LooseId::of(id)));
    }

    pub(crate) fn misaddressed_deadline(&self, index: usize) -> Option<Instant> {
        let grace = if self.misaddresses { Duration::ZERO } else { MISADDRESSED_GRACE };
        self.misaddressed.as_ref().filter(|it| it.exchange == index).map(|it| it.arrived + grace)
    }

    fn count_unrequested(&mut self) -> Result<(), Limit> {
        self.unrequested += 1;
        if self.unrequested > UNREQUESTED_PER_REQUEST { Err(Limit::Flood) } else { Ok(()) }
    }
}

impl Inbox {
    /// Takes in one line, body or event. Gives the notifications and requests in it, each with
    /// the place of the exchange that it went to.
    pub(crate) fn receive(
        &mut self,
        source: Source,
        incoming: Incoming,
        arrived: Instant,
    ) -> Result<Vec<(usize, Arc<Message>)>, Limit> {
        let mut unrequested = Vec::new();
        let mut file = |inbox: &mut Self, message: Arc<Message>| {
            let index = inbox.file(source, &message, arrived)?;
            unrequested.extend((!message.is_response()).then_some((index, message)));
            Ok::<_, Limit>(())
        };
        match incoming {
            Incoming::Stray(stray, glued) => self.file_stray(source, stray, glued, arrived)?,
            Incoming::Message(batch)
                if batch.is_batch() && !self.answers_a_batch(source, &batch) =>
            {
                // Only one revision allows batches, but reading them lets the measuring go on in any.
                if self.revision != Revision::V2025_03_26 {
                    let stray = Stray::new(StrayKind::Batch, batch.text.as_bytes());
                    self.file_stray(source, stray, None, arrived)?;
                }
                for member in json::elements(&batch.text) {
                    Message::parse(member.get())?.map_or(Ok(()), |it| file(self, it))?;
                }
            }
            Incoming::Message(message) => file(self, message)?,
        }
        Ok(unrequested)
    }

    /// The place of the latest request with this id.
    pub(crate) fn place_of(&self, id: &Value) -> Option<usize> {
        self.router.by_id.get(&LooseId::of(id)).copied()
    }

    /// Records a message, and gives the place of the exchange that it went to.
    fn file(
        &mut self,
        source: Source,
        message: &Arc<Message>,
        arrived: Instant,
    ) -> Result<usize, Limit> {
        let owner = message.is_response().then(|| self.owner(source, message)).flatten();
        // What was glued to other text may have been only a log of the reply.
        let lacks_reply = |it: &&Exchange| !it.has_reply() || it.salvaged;
        if let Some(index) = owner.filter(lacks_reply).map(|it| it.index) {
            self.router.misaddressed.take_if(|it| it.exchange == index);
            self.keep_reply(index, message, arrived);
            return Ok(index);
        }
        let is_nobodys = message.is_response() && owner.is_none();
        let index = self.context(source, Some(message));
        let sole_waiter = self.exchange(index).filter(|it| it.is_waiting() && self.open.len() == 1);
        let place = sole_waiter.filter(|_| is_nobodys).map(|exchange| exchange.others.len());
        if self.keep_message(index, message, arrived)
            && let Some(place) = place
        {
            self.router.misaddressed.get_or_insert(Misaddressed {
                exchange: index,
                place,
                arrived,
            });
        }
        self.router.count_unrequested().map(|()| index)
    }

    fn file_stray(
        &mut self,
        source: Source,
        stray: Stray,
        glued: Option<Arc<Message>>,
        arrived: Instant,
    ) -> Result<(), Limit> {
        let index = self.context(source, None);
        self.keep_stray(index, source, stray, arrived);
        // Using the message that was awaited lets the measuring go on.
        match glued {
            Some(message) if message.is_acknowledgement() => {
                self.keep_message(index, &message, arrived);
            }
            Some(message) if message.is_response() => {
                let is_awaited = |it: &&Exchange| it.is_waiting() && it.id() == message.id();
                let owner = self.owner(source, &message).filter(is_awaited).map(|it| it.index);
                if let Some(index) = owner.filter(|index| self.open.contains_key(index)) {
                    self.record_at(arrived, index, Event::Salvaged(message));
                }
            }
            _ => {}
        }
        self.router.count_unrequested()
    }

    /// Whether `batch` is the reply to a batch that the client sent.
    fn answers_a_batch(&self, source: Source, batch: &Message) -> bool {
        let is_batch = |it: &Exchange| it.sent.text.starts_with('[');
        batch.value[0].get("method").is_none() && self.owner(source, batch).is_some_and(is_batch)
    }

    /// Takes a response with nobody's id as the reply to the exchange at `index`, if one came.
    pub(crate) fn adopt_misaddressed(&mut self, index: usize) -> bool {
        let Some(response) = self.router.misaddressed.take_if(|it| it.exchange == index) else {
            return false;
        };
        self.router.misaddresses = true;
        self.record_at(response.arrived, index, Event::Adopted(response.place));
        true
    }

    /// The exchange that a response answers.
    fn owner(&self, source: Source, response: &Message) -> Option<&Exchange> {
        if let Source::ReplyTo(index) = source {
            // A stream that only listens has no request to answer.
            let listens = |it: &Exchange| {
                it.request.awaits == Await::Head && it.head().is_some_and(|it| it.is_event_stream())
            };
            return self.exchange(index).filter(|it| !listens(it));
        }
        let illegal =
            || self.exchanges().rev().filter(|it| it.probe().is_illegal() && it.reply.is_none());
        if response.is_batch() {
            return illegal().find(|it| it.sent.text.starts_with('['));
        }
        if let Some(id) = response.id() {
            return self.exchange(self.place_of(id)?);
        }
        let is_parse_error = response.error_code() == Some(codes::PARSE_ERROR);
        let malformed = is_parse_error.then(|| illegal().find(|it| it.id().is_none())).flatten();
        // A response without an id answers what was just sent without one.
        let mut recent = self.exchanges().rev().take(2).filter(|_| !self.router.misaddresses);
        malformed
            .or_else(|| recent.find(|it| it.request.awaits == Await::Nothing && it.reply.is_none()))
    }

    /// The exchange that something other than a reply belongs to: that of its stream, the open
    /// one that it names, or else the one that is under way.
    fn context(&self, source: Source, message: Option<&Message>) -> usize {
        if let Source::ReplyTo(index) = source {
            return index;
        }
        let params = message.map_or(&Value::Null, Message::params);
        let by_token = params.get(meta::PROGRESS_TOKEN).and_then(|token| {
            let mut open = self.open.keys().filter_map(|index| self.exchange(*index));
            open.find(|it| it.request.params["_meta"].get(meta::PROGRESS_TOKEN) == Some(token))
        });
        let subscription = params["_meta"].get(meta::SUBSCRIPTION_ID);
        let by_subscription = subscription.and_then(|id| self.place_of(id));
        let named = by_token.map(|it| it.index).or(by_subscription);
        named.filter(|index| self.open.contains_key(index)).unwrap_or_else(|| self.current())
    }
}
