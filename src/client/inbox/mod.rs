//! The state of a connection: its frames, its exchanges, and who is waiting for which.

mod routing;
mod storage;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::routing::Router;
use self::storage::Storage;
use super::Prepared;
use crate::limits::{BYTES_FOR_A_REQUEST, Held};
use crate::protocol::{Revision, Transport};
use crate::record::{Await, Event, Exchange, Failure, Frame, Log, NoMessage, Probe, Sent};
use crate::transport::framing::{self, Parser};
use crate::transport::trace::Trace;

pub(super) struct Inbox {
    pub revision: Revision,
    pub established: bool,
    pub session: Option<String>,
    pub scenario: &'static str,
    pub is_broken: bool,
    pub next_id: u64,
    /// It is absent once recording has stopped.
    frames: Option<Vec<Frame>>,
    /// While nothing is recorded, it holds only the open exchanges.
    exchanges: BTreeMap<usize, Exchange>,
    begun: usize,
    /// The exchanges that are being waited for.
    open: BTreeMap<usize, Option<Waker>>,
    /// What ends each stream that is read in the background.
    streams: HashMap<usize, CancellationToken>,
    /// Why nothing more will come.
    pub closed: Option<Failure>,
    router: Router,
    storage: Storage,
    trace: Trace,
    /// Takes the place of the clock while a trace is replayed.
    pub replayed_time: Option<Instant>,
}

/// What a trace says beside the wire, so that a replay can do all that the inbox did.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Note {
    Event(Event),
    WaitEnded,
    /// Ends a conversation. The same process may then begin another.
    Transcript {
        number: usize,
        revision: Revision,
        established: bool,
        capabilities: Value,
    },
}

pub(super) enum Wait {
    Over(Result<(), Failure>),
    /// A response with nobody's id has come, and the real reply has until then.
    Misaddressed(Instant),
}

impl Inbox {
    pub(crate) fn new(revision: Revision, trace: Trace) -> Self {
        Self {
            revision,
            established: false,
            session: None,
            scenario: "",
            is_broken: false,
            next_id: 1,
            frames: Some(Vec::new()),
            exchanges: BTreeMap::new(),
            begun: 0,
            open: BTreeMap::new(),
            streams: HashMap::new(),
            closed: None,
            router: Router::default(),
            storage: Storage::default(),
            trace,
            replayed_time: None,
        }
    }

    pub(crate) fn now(&self) -> Instant {
        self.replayed_time.unwrap_or_else(Instant::now)
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.frames.is_some()
    }

    pub(crate) fn stop_recording(&mut self) {
        self.frames = None;
    }

    pub(crate) fn resume_recording(&mut self) {
        self.frames.get_or_insert_default();
    }

    pub(crate) fn parser(&self) -> Parser {
        if self.is_recording() { framing::classify } else { framing::skim }
    }

    pub(crate) fn exchange(&self, index: usize) -> Option<&Exchange> {
        self.exchanges.get(&index)
    }

    pub(crate) fn exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges.values()
    }

    pub(crate) fn begin(&mut self, prepared: &Prepared) -> (usize, Arc<Sent>) {
        let request = prepared.request.clone();
        let mut id = request.id.clone();
        if id.is_none() && matches!(request.awaits, Await::Reply | Await::Acknowledgement) {
            id = Some(self.next_id.into());
            self.next_id += 1;
        }
        let (text, revision) = (prepared.text(id.as_ref()), prepared.revision);
        let _held = Held::of(BYTES_FOR_A_REQUEST + text.len());
        let sent = Arc::new(Sent { request, id, text, revision, scenario: self.scenario, _held });
        (self.begin_with(sent.clone()), sent)
    }

    pub(crate) fn begin_with(&mut self, sent: Arc<Sent>) -> usize {
        let (index, now) = (self.begun, self.now());
        self.begun += 1;
        self.router.expect(sent.id.as_ref(), index);
        self.exchanges.insert(index, Exchange::new(index, sent.clone(), now));
        self.open.insert(index, None);
        self.record_at(now, index, Event::Sent(sent));
        index
    }

    /// Ends the wait for the exchange at `index`.
    pub(crate) fn finish(
        &mut self,
        index: usize,
        failure: Option<Failure>,
        transport: Transport,
    ) -> Exchange {
        let was_silent = matches!(failure, Some(Failure::Silent(_)));
        if let Some(failure) = failure.filter(|_| !(was_silent && self.adopt_misaddressed(index))) {
            self.is_broken |= match failure {
                Failure::NoMessage(NoMessage::StreamEnded) => true,
                Failure::Silent(_) | Failure::Busy(_) | Failure::NoMessage(_) => false,
                Failure::Limit(_) => transport != Transport::StreamableHttp,
                _ => true,
            };
            self.record(index, Event::Failed(failure.into()));
        }
        self.stop_waiting(index);
        let exchange = if self.is_recording() {
            self.exchanges.get(&index).cloned().inspect(|it| self.set_aside_if_full(it))
        } else {
            self.exchanges.remove(&index).inspect(|it| self.router.forget(it.id()))
        };
        exchange.expect("only its own request removes an exchange")
    }

    pub(crate) fn stop_waiting(&mut self, index: usize) {
        self.open.remove(&index);
        self.trace_note(index, || Note::WaitEnded);
    }

    /// The exchanges that are still waited for, though all that they are owed has come.
    pub(crate) fn come_to_an_end(&self) -> Vec<Exchange> {
        let is_over = |it: &&Exchange| {
            self.has_come(it.index)
                || it.head().is_some_and(|head| it.id().is_none() || !head.status.is_success())
        };
        self.open
            .keys()
            .filter_map(|index| self.exchange(*index))
            .filter(is_over)
            .cloned()
            .collect()
    }

    /// Whether the reply or the acknowledgement that ends the wait is there.
    pub(crate) fn has_come(&self, index: usize) -> bool {
        self.exchange(index).is_some_and(|exchange| {
            let is_acknowledged = || exchange.others.iter().any(|it| it.is_acknowledgement());
            exchange.reply.is_some()
                || (exchange.request.awaits == Await::Acknowledgement && is_acknowledged())
        })
    }

    pub(crate) fn poll(
        &mut self,
        index: usize,
        is_warned: bool,
        context: &Context<'_>,
    ) -> Poll<Wait> {
        let awaits = self.exchange(index).map(|exchange| exchange.request.awaits);
        if self.has_come(index) || matches!(awaits, Some(Await::Nothing | Await::Head)) {
            return Poll::Ready(Wait::Over(Ok(())));
        }
        if let Some(failure) = &self.closed {
            return Poll::Ready(Wait::Over(Err(failure.clone())));
        }
        if let Some(deadline) = self.router.misaddressed_deadline(index).filter(|_| !is_warned) {
            return Poll::Ready(Wait::Misaddressed(deadline));
        }
        self.open.insert(index, Some(context.waker().clone()));
        Poll::Pending
    }

    pub(crate) fn record(&mut self, index: usize, event: Event) {
        self.record_at(self.now(), index, event);
    }

    pub(crate) fn record_at(&mut self, at: Instant, index: usize, event: Event) {
        if event.is_off_the_wire() {
            self.trace_note(index, || Note::Event(event.clone()));
        }
        let frame = Frame { at, exchange: index, event };
        self.exchanges.get_mut(&index).into_iter().for_each(|exchange| exchange.apply(&frame));
        self.open.get_mut(&index).and_then(Option::take).into_iter().for_each(Waker::wake);
        if let Some(frames) = &mut self.frames {
            frames.push(frame);
        }
    }

    fn trace_note(&self, index: usize, note: impl FnOnce() -> Note) {
        if self.trace.is_on() && self.is_recording() {
            self.trace.for_exchange(index, None).note(&note());
        }
    }

    /// Records an event of the connection as a whole.
    pub(crate) fn note(&mut self, event: Event) {
        self.record(self.current(), event);
    }

    /// The latest exchange that is still open, or else the latest of all.
    pub(crate) fn current(&self) -> usize {
        // What comes while a ping waits beside a slow call is the call's doing.
        let is_beside =
            |index: &usize| self.exchange(*index).is_some_and(|it| it.probe() == Probe::MEANWHILE);
        let latest = self.open.keys().copied().rfind(|index| !is_beside(index));
        latest.unwrap_or(self.begun.saturating_sub(1))
    }

    /// Nothing more can be read, so every wait ends.
    pub(crate) fn close(&mut self, failure: Failure) {
        if self.closed.is_none() {
            self.note(Event::Closed(failure.clone().into()));
            self.closed = Some(failure);
            self.open.values_mut().filter_map(Option::take).for_each(Waker::wake);
        }
    }

    pub(crate) fn keep_stream(&mut self, index: usize, stop: CancellationToken) {
        self.streams.insert(index, stop);
    }

    pub(crate) fn close_stream(&mut self, index: usize) {
        self.streams.remove(&index).iter().for_each(CancellationToken::cancel);
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.streams.keys().any(|index| self.exchange(*index).is_some_and(|it| it.id().is_none()))
    }

    pub(crate) fn close_listening_streams(&mut self) {
        let is_get = |index: &usize| self.exchanges.get(index).is_some_and(|it| it.id().is_none());
        self.streams.extract_if(|index, _| is_get(index)).for_each(|(_, stop)| stop.cancel());
    }

    pub(crate) fn take_log(&mut self, capabilities: Value) -> Log {
        if self.storage.strays_dropped > 0 {
            self.note(Event::StrayLinesDropped(self.storage.strays_dropped));
        }
        static TRANSCRIPTS: AtomicUsize = AtomicUsize::new(1);
        let number = TRANSCRIPTS.fetch_add(1, Ordering::Relaxed);
        let (revision, established) = (self.revision, self.established);
        let note =
            Note::Transcript { number, revision, established, capabilities: capabilities.clone() };
        self.trace.note(&note);
        self.exchanges.clear();
        let frames = self.frames.take().unwrap_or_default();
        Log { number, revision, established, capabilities, frames }
    }
}
