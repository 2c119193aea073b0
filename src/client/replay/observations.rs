//! Turns what the proxy saw beside the bytes into the events that a client of our own would record.

use std::time::Duration;

use super::unlabelled::Unlabelled;
use crate::protocol::Transport;
use crate::record::{Event, Exchange, Exit, Failure, NetworkError, NoMessage, Purpose};
use crate::transport::trace::{Line, Observation};

/// An exit within this time of a message is taken for its consequence.
const PROMPTLY: Duration = Duration::from_secs(1);

impl Unlabelled<'_> {
    pub(super) fn take_observation(&mut self, line: &Line) {
        let trip = line.trip.map(|number| self.trips.get(&number).copied());
        let request = trip.flatten().filter(|it| it.1 != Purpose::Answer).map(|it| it.0);
        match (line.note(), request) {
            (Some(Observation::HostLeft), Some(index)) if !self.may_be_resumed(index) => {
                self.give_up(index);
            }
            (Some(Observation::HostLeft), _) if trip.is_none() && !self.has_host_left => {
                self.has_host_left = true;
                self.replay.inbox.note(Event::StdinClosed);
            }
            (Some(Observation::BodyEnded), Some(index)) => self.end_body(index),
            (Some(Observation::Failed(failure)), _) if trip.is_none() || request.is_some() => {
                let inbox = &mut self.replay.inbox;
                let index = request.unwrap_or(inbox.current());
                if inbox.exchange(index).is_some_and(Exchange::is_open) {
                    inbox.record(index, Event::Failed(failure.into()));
                }
            }
            (Some(Observation::ServerExited(exit)), _) if !self.has_host_left => {
                self.blame_exit(exit)
            }
            _ => {}
        }
    }

    /// The host no longer waits for the exchange at `index`.
    pub(super) fn give_up(&mut self, index: usize) {
        let inbox = &mut self.replay.inbox;
        if let Some(exchange) = inbox.exchange(index).filter(|it| it.is_open()) {
            let waited = inbox.now() - exchange.sent_at;
            // No rule blames a server for a slow call, but several do for silence on another request.
            let failure = match exchange.is_call() || waited >= Failure::FAIR_WAIT {
                true => Failure::Silent(waited),
                false => {
                    NetworkError::Lost("the host stopped waiting, or the trace ends here".into())
                        .into()
                }
            };
            inbox.record(index, Event::Failed(failure.into()));
        }
        self.replay.end_wait(index);
    }

    /// Ends the wait for all that is open at the end of a conversation.
    pub(super) fn give_up_all(&mut self) {
        let open = self.replay.inbox.exchanges().filter(|it| it.is_open()).map(|it| it.index);
        Vec::from_iter(open).into_iter().for_each(|index| self.give_up(index));
    }

    fn may_be_resumed(&self, index: usize) -> bool {
        let reply = self.replay.inbox.exchange(index).and_then(|it| it.http.as_ref());
        reply.is_some_and(|it| it.ended && !it.event_ids.is_empty())
    }

    fn end_body(&mut self, index: usize) {
        self.replay.inbox.record(index, Event::BodyEnded);
        let is_elsewhere = self.replay.transport == Transport::Sse || self.may_be_resumed(index);
        let exchange = self.replay.inbox.exchange(index).filter(|it| it.is_open() && !is_elsewhere);
        if let Some(lack) =
            exchange.and_then(|it| Some(NoMessage::of(it.head()?, it.stray.as_ref())))
        {
            self.replay.inbox.record(index, Event::Failed(Failure::from(lack).into()));
            self.replay.end_wait(index);
        }
    }

    fn blame_exit(&mut self, exit: Exit) {
        let inbox = &mut self.replay.inbox;
        let Some(latest) = inbox.exchange(inbox.current()) else { return };
        let (index, failure) = (latest.index, Box::new(Failure::Exited(exit.clone())));
        let last_sign = latest.replied_at().unwrap_or(latest.sent_at);
        if latest.is_waiting() && !latest.is_silent() {
            inbox.record(index, Event::Failed(failure));
        } else if exit != Exit::Status(0) && inbox.now() - last_sign < PROMPTLY {
            inbox.record(index, Event::Aftermath(failure));
        }
    }
}
