//! What went wrong in an exchange, and whether the server or something else caused it.

use super::{Exchange, Failure, Kind, NoMessage};
use crate::guess::{Confidence, failure};
use crate::protocol::{codes, content};

impl Exchange {
    /// What became of the server, if it exited on this exchange or answered nothing after it.
    pub fn death(&self) -> Option<&Failure> {
        self.failure
            .as_ref()
            .filter(|failure| matches!(failure, Failure::Exited(_)))
            .or(self.aftermath.as_ref())
    }

    /// Whether the wait ended with no reply and no other cause.
    pub fn is_silent(&self) -> bool {
        matches!(self.failure, Some(Failure::Silent(_)))
    }

    pub fn has_timed_out(&self) -> bool {
        self.late || self.is_silent()
    }

    pub fn has_exited(&self) -> bool {
        matches!(self.death(), Some(Failure::Exited(_)))
    }

    /// A limit, the network or a busy server ended it, so that it shows nothing either way.
    pub fn was_cut_off(&self) -> bool {
        let is_outside = |failure: &Failure| {
            !matches!(failure, Failure::Exited(_) | Failure::Silent(_) | Failure::NoMessage(_))
        };
        self.failure.iter().chain(&self.aftermath).any(is_outside)
    }

    /// Whether the server itself answered with a JSON-RPC error or an HTTP status from 400 to 499.
    pub fn is_refused(&self) -> bool {
        (self.error().is_some() || matches!(self.status(), Some(400..500)))
            && !self.was_turned_away()
    }

    /// An error that faults the request itself, unlike one of a handler or its backend.
    pub fn is_protocol_refusal(&self) -> bool {
        matches!(
            self.error_code(),
            Some(
                codes::PARSE_ERROR
                    | codes::INVALID_REQUEST
                    | codes::METHOD_NOT_FOUND
                    | codes::INVALID_PARAMS
                    | codes::HEADER_MISMATCH
                    | codes::UNSUPPORTED_VERSION
            )
        )
    }

    /// Whether a response came, though it may be waiting in a file for its turn to be judged.
    pub fn has_reply(&self) -> bool {
        self.reply.is_some() || self.set_aside.is_some()
    }

    pub fn has_malformed_stream(&self) -> bool {
        matches!(self.failure, Some(Failure::NoMessage(NoMessage::MalformedStream(_))))
            && self.head().is_some_and(super::Head::is_event_stream)
    }

    /// A call or a list got HTTP's success, and a body that no client can read as its response.
    pub fn has_unreadable_reply(&self) -> bool {
        let has_body = |head: &super::Head| {
            self.stray.is_some()
                || self.has_malformed_stream()
                || (!head.is_event_stream() && self.others.is_empty())
        };
        (self.is_call() || self.is_page())
            && matches!(
                self.failure,
                Some(Failure::NoMessage(
                    NoMessage::Empty(_)
                        | NoMessage::Text(..)
                        | NoMessage::Page(_)
                        | NoMessage::MalformedStream(_)
                ))
            )
            && self.head().is_some_and(|head| head.status.is_success() && has_body(head))
    }

    /// Whether a second copy of the server, mcpbench's impatience or an earlier provocation could
    /// explain what came of it.
    pub fn is_doubtful(&self) -> bool {
        let went_wrong = self.failure.is_some()
            || self.aftermath.is_some()
            || self.late
            || self.status() >= Some(500)
            || self.error_code() == Some(codes::INTERNAL_ERROR);
        let is_refused_on_stdio = self.error().is_some() && self.http.is_none();
        went_wrong
            || (!self.probe().provokes() && (is_refused_on_stdio || self.follows_provocation))
    }

    /// Whether the server said, in any way, that the request had failed.
    pub fn has_failed(&self) -> bool {
        self.error().is_some()
            || self.is_tool_error()
            || self.status() >= Some(400)
            || self.hides_failure()
    }

    /// Whether it got a result that is no failure, on real answers of its backend if it asked any.
    pub fn has_worked(&self) -> bool {
        self.success().is_some() && !self.hides_failure() && !self.rests_on_made_up_answers()
    }

    /// Whether a result that is not marked as an error reads like one.
    pub fn hides_failure(&self) -> bool {
        self.hidden_failure().is_some()
    }

    /// How sure it is that a result which is not marked as an error reports one.
    pub fn hidden_failure(&self) -> Option<Confidence> {
        let result = self.success().filter(|_| self.method() == "tools/call")?;
        let was_bound_to_fail = matches!(self.probe().kind, Kind::BadCall | Kind::Absent);
        failure::in_result(
            content::readable(result).first()?,
            &self.request.params,
            was_bound_to_fail,
        )
    }
}
