//! Bounds what is kept of all that a server sends on one connection.

use std::sync::Arc;
use std::time::Instant;

use super::Inbox;
use crate::client::reader::Source;
use crate::limits::{CALL_RESULT_BYTES, MIB, SET_ASIDE_BYTES};
use crate::protocol::Message;
use crate::record::{Event, Exchange, Frame, Kind, ReplyFile, Stray};

const OTHER_BYTES: usize = 16 * MIB;
const STRAY_BYTES: usize = 2 * MIB;
/// The room for large results of probes that only vary a request. Most repeat a list.
const SPARE_RESULT_BYTES: usize = 32 * MIB;
const LARGE: usize = 64 * 1024;
const EVENT_IDS: usize = 100;
/// What an answer takes beside its text, with its HTTP heads.
const ANSWER_OVERHEAD: usize = 2048;

#[derive(Default)]
pub(super) struct Storage {
    other_bytes: usize,
    stray_bytes: usize,
    pub strays_dropped: usize,
    spare_result_bytes: usize,
    call_result_bytes: usize,
    set_aside_bytes: usize,
    reply_file: Option<ReplyFile>,

    /// The large first pages of lists, which later replies may repeat.
    first_pages: Vec<Arc<Message>>,
}

/// Counts `bytes` against a budget, if they fit.
fn fits(used: &mut usize, bytes: usize, most: usize) -> bool {
    let total = *used + bytes + size_of::<Frame>();
    (total <= most).then(|| *used = total).is_some()
}

impl Inbox {
    /// Whether frames that no rule depends on are still kept.
    pub(crate) fn has_room(&self) -> bool {
        self.is_recording() && self.storage.other_bytes + ANSWER_OVERHEAD < OTHER_BYTES
    }

    pub(super) fn keep_reply(&mut self, index: usize, reply: &Arc<Message>, arrived: Instant) {
        let is_large = reply.text.len() > LARGE && self.is_recording();
        let kept = match self.exchange(index).filter(|_| is_large) {
            Some(page) if page.is_page() && page.is_first_page() => {
                self.storage.first_pages.push(reply.clone());
                None
            }
            Some(exchange) if matches!(exchange.probe().kind, Kind::Other | Kind::Provocation) => {
                self.abridge(index, reply)
            }
            _ => None,
        };
        self.record_at(arrived, index, Event::Reply(kept.unwrap_or_else(|| reply.clone())));
    }

    /// Moves the large reply to a call into a file, once earlier ones have taken their share of
    /// memory. Where that cannot be done, it stays.
    pub(super) fn set_aside_if_full(&mut self, call: &Exchange) {
        let is_large = |reply: &&Arc<Message>| call.is_call() && reply.text.len() > LARGE;
        let Some(reply) = call.reply.as_ref().filter(is_large) else { return };
        let storage = &mut self.storage;
        let is_first = storage.call_result_bytes == 0;
        if fits(
            &mut storage.call_result_bytes,
            reply.held_bytes(),
            if is_first { usize::MAX } else { CALL_RESULT_BYTES },
        ) || !fits(&mut storage.set_aside_bytes, reply.text.len(), SET_ASIDE_BYTES)
        {
            return;
        }
        storage.reply_file = storage.reply_file.take().or_else(|| ReplyFile::new().ok());
        let is_its =
            |it: &&mut Frame| it.exchange == call.index && matches!(it.event, Event::Reply(_));
        if let Some(frame) = self.frames.iter_mut().flatten().rev().find(is_its)
            && let Some(Ok(set_aside)) = storage.reply_file.as_ref().map(|file| file.add(reply))
        {
            frame.event = Event::SetAside(set_aside);
            self.exchanges.get_mut(&call.index).into_iter().for_each(|it| it.apply(frame));
        }
    }

    /// Cuts a list that is already kept, which loses nothing, and any other once there is no room.
    fn abridge(&mut self, index: usize, reply: &Message) -> Option<Arc<Message>> {
        let (result, Storage { first_pages, spare_result_bytes, .. }) =
            (reply.result()?, &mut self.storage);
        let known = || first_pages.iter().filter_map(|page| page.result());
        let shorter = reply.abridged(|key| known().any(|page| page[key] == result[key]));
        let bytes = shorter.as_deref().unwrap_or(reply).held_bytes();
        if fits(spare_result_bytes, bytes, SPARE_RESULT_BYTES) {
            return shorter;
        }
        reply.abridged(|_| true).inspect(|_| self.record(index, Event::Dropped))
    }

    /// Records a message that is no reply, and tells whether there was room for it.
    pub(super) fn keep_message(
        &mut self,
        index: usize,
        message: &Arc<Message>,
        arrived: Instant,
    ) -> bool {
        if !self.is_recording() {
            return false;
        }
        let is_kept = fits(&mut self.storage.other_bytes, message.held_bytes(), OTHER_BYTES);
        if is_kept {
            self.record_at(arrived, index, Event::Message(message.clone()));
        } else if self.exchange(index).is_some_and(|exchange| !exchange.is_incomplete()) {
            self.record_at(arrived, index, Event::Dropped);
        }
        is_kept
    }

    pub(super) fn keep_stray(
        &mut self,
        index: usize,
        source: Source,
        stray: Stray,
        arrived: Instant,
    ) {
        let is_line = source == Source::Stdout;
        let is_first_body = !is_line && self.exchange(index).is_some_and(|it| it.stray.is_none());
        if is_first_body || fits(&mut self.storage.stray_bytes, stray.text.len(), STRAY_BYTES) {
            let event = if is_line { Event::StrayLine } else { Event::StrayBody };
            self.record_at(arrived, index, event(stray));
        } else if is_line {
            self.storage.strays_dropped += 1;
        }
    }

    pub(crate) fn record_event_id(&mut self, index: usize, id: &str) {
        let reply = self.exchange(index).and_then(|exchange| exchange.http.as_ref());
        if self.is_recording() && reply.is_some_and(|http| http.event_ids.len() < EVENT_IDS) {
            self.record(index, Event::StreamId(id.into()));
        }
    }

    pub(crate) fn record_answer(&mut self, index: usize, answer: &str) {
        let used = &mut self.storage.other_bytes;
        *used += answer.len() + ANSWER_OVERHEAD;
        if self.has_room() {
            self.record(index, Event::Answered(answer.into()));
        }
    }
}
