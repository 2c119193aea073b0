//! What has come of one tool's calls. It keeps no result, since those of all tools may be large.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::caller::wanted_a_capability;
use crate::guess::{cause, refusal, value};
use crate::record::{Exchange, Request};

/// A tool that works on a made-up id may still break on a real one, so it gets this many tries.
const TRIES_IF_IT_WORKS: usize = 2;

pub(super) struct Progress {
    pub name: String,
    /// Its best call that worked, or else its plain call.
    pub best: Arc<Request>,
    pub has_worked: bool,
    pub plain: Outcome,
    /// The refusals so far, by the arguments that got them.
    pub refusals: HashMap<String, Refusal>,
    pub tries: usize,
    pub spent: Duration,
    pub is_finished: bool,
    /// How many requests had succeeded when it last had a round.
    pub tried_at: Option<usize>,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Worked,
    Refused(Refusal),
    /// The failure is about a backend or credentials, and names no value that would help.
    Hopeless,
    /// It is neither a result nor a refusal, so another try could only do harm.
    Final,
}

#[derive(Clone, Default)]
pub(super) struct Refusal {
    pub said: String,
    pub gist: String,
}

impl Outcome {
    /// A result that reads as "not found" counts as a refusal here, though no finding rests on that.
    pub(super) fn of(exchange: &Exchange) -> Self {
        let is_answered = exchange.disposition().is_some() && exchange.reply.is_some();
        if !is_answered || wanted_a_capability(exchange) || exchange.started_task().is_some() {
            return Self::Final;
        }
        let words = exchange.words();
        if exchange.has_worked() && refusal::in_success(&words).is_none() {
            return Self::Worked;
        }
        let said = refusal::in_prose(&words);
        match cause::surroundings(&said).is_some() && value::named(&said).is_empty() {
            true => Self::Hopeless,
            false => Self::Refused(Refusal {
                gist: refusal::gist(&words, &exchange.request.params),
                said,
            }),
        }
    }
}

impl Progress {
    pub(super) fn after_plain_call(exchange: &Exchange, may_search: bool) -> Self {
        let plain = Outcome::of(exchange);
        let mut progress = Self {
            name: exchange.subject().into(),
            best: exchange.request.clone(),
            has_worked: exchange.has_worked(),
            refusals: HashMap::new(),
            tries: 0,
            spent: Duration::ZERO,
            is_finished: !may_search || matches!(plain, Outcome::Final),
            tried_at: None,
            plain: plain.clone(),
        };
        progress.keep_refusal(exchange, &plain);
        progress
    }

    pub(super) fn note_try(&mut self, exchange: &Exchange) -> Outcome {
        let outcome = Outcome::of(exchange);
        self.tries += 1;
        self.spent += exchange.elapsed().unwrap_or_default();
        self.is_finished |= !matches!(outcome, Outcome::Refused(_))
            || (matches!(self.plain, Outcome::Worked) && self.tries == TRIES_IF_IT_WORKS);
        if matches!(outcome, Outcome::Worked) || (exchange.has_worked() && !self.has_worked) {
            (self.best, self.has_worked) = (exchange.request.clone(), true);
        }
        self.keep_refusal(exchange, &outcome);
        outcome
    }

    fn keep_refusal(&mut self, exchange: &Exchange, outcome: &Outcome) {
        if let Outcome::Refused(refusal) = outcome {
            self.refusals.insert(exchange.request.params["arguments"].to_string(), refusal.clone());
        }
    }
}
