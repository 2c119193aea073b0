//! Keeps the audit's calls within `--max-calls`, and stops at a rate limit.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::consent::subject;
use super::{Action, Caller, Session};
use crate::record::probes::MEANT_TO_FAIL;
use crate::record::{Await, Exchange, Kind, Omission, Origin, Probe, ProbeSet, Request};

/// A modern conversation calls each tool twice before it repeats any: once plainly, once for logs.
const FIRST_CALLS_IF_MODERN: usize = 2;
const FIRST_CALLS_IF_LEGACY: usize = 1;

/// The token checks come late. They need a call for each of two good tokens, and one to show a fault.
const CALLS_FOR_TOKEN_CHECKS: usize = 3;

/// What the audit has used up, on all connections and launches.
#[derive(Default)]
pub(super) struct Spending {
    by_tool: HashMap<String, usize>,
    /// The tools, resources and prompts that have reported a rate limit.
    limited: HashSet<String>,
    /// Whether a request that is no call has met a rate limit.
    is_server_limited: bool,
    /// The scenarios that were refused a request, and those that have made a call.
    refused: IndexMap<&'static str, Omission>,
    have_called: HashSet<&'static str>,
}

/// How much of each tool's budget one conversation may use. The two eras run side by side, so
/// without fixed shares it would be chance which checks get their calls.
#[derive(Default)]
pub enum Share {
    #[default]
    Whole,
    Plain {
        /// How many calls of each tool are kept for the conversations that follow.
        reserve: usize,
        /// Absent unless the server speaks both eras. They then take turns in repeating the tools.
        is_measured_era: Option<bool>,
    },
    /// The capable clients of the two eras divide what the plain ones have left.
    HalfOfRest { spent_before: HashMap<String, usize>, is_measured_era: bool },
}

/// Whether `request` is a tool call with valid arguments that no test makes.
fn is_charged(request: &Request) -> bool {
    Action::of(&request.method) == Some(Action::Call)
        && !matches!(request.probe.kind, Kind::BadCall | Kind::Absent | Kind::Illegal)
        && request.origin != Origin::Test
}

fn calls_in(spent: &HashMap<String, usize>, tool: &str) -> usize {
    spent.get(tool).copied().unwrap_or(0)
}

impl Caller<'_> {
    /// How many more calls with valid arguments the audit may make to `tool`, apart from its token checks.
    pub fn calls_left(&self, tool: &str) -> usize {
        self.all_calls_left(tool).saturating_sub(self.kept_for_token_checks())
    }

    fn all_calls_left(&self, tool: &str) -> usize {
        let spent = calls_in(&self.ledger.spending.borrow().by_tool, tool);
        self.calls.max_calls().map_or(usize::MAX, |most| most.saturating_sub(spent))
    }

    /// It leaves at least one call for the rest of the audit.
    fn kept_for_token_checks(&self) -> usize {
        let has_token =
            self.authority.header_token.is_some() || self.authority.settings.has_source();
        let most = self.calls.max_calls().filter(|_| has_token);
        most.map_or(0, |most| CALLS_FOR_TOKEN_CHECKS.min(most.saturating_sub(1)))
    }

    /// Both halves must be taken before either conversation makes a call.
    pub(crate) fn half_of_rest(&self, is_measured_era: bool) -> Share {
        let spent_before = self.ledger.spending.borrow().by_tool.clone();
        Share::HalfOfRest { spent_before, is_measured_era }
    }

    /// Gives the scenarios that a limit has kept from their work since the last time, with the reason.
    pub(crate) fn take_left_out(&self) -> Vec<(String, Omission)> {
        let spending = &mut *self.ledger.spending.borrow_mut();
        let have_called = std::mem::take(&mut spending.have_called);
        // A scenario that could call some tools has done its work, though it had to pass over others.
        let is_left_out = |(id, reason): &(&str, Omission)| {
            !have_called.contains(id)
                || (*reason == Omission::RateLimited && spending.is_server_limited)
        };
        // The ladder notes for each token whether it could be tried.
        spending.refused.shift_remove(ProbeSet::Ladder.id());
        let left_out = spending.refused.drain(..).filter(is_left_out);
        left_out.map(|(id, reason)| (id.into(), reason)).collect()
    }
}

impl Session<'_> {
    /// How many more calls with valid arguments this conversation may make to `tool`.
    pub fn room_for(&self, tool: &str) -> usize {
        let Some(most) = self.calls.max_calls() else { return usize::MAX };
        let most = most - self.kept_for_token_checks();
        let share = match &self.share {
            Share::Plain { reserve, is_measured_era } => {
                let usable = most.saturating_sub(*reserve).max(1);
                is_measured_era.map_or(usable, |it| self.eras_part(tool, usable, it))
            }
            // Only the measured era calls a tool that writes, so nothing is kept for the other.
            Share::HalfOfRest { spent_before, is_measured_era } if self.only_reads(tool) => {
                let rest = most.saturating_sub(calls_in(spent_before, tool));
                if *is_measured_era { rest.div_ceil(2) } else { rest / 2 }
            }
            Share::HalfOfRest { .. } | Share::Whole => most,
        };
        share.saturating_sub(calls_in(&self.spent, tool)).min(self.calls_left(tool))
    }

    fn eras_part(&self, tool: &str, usable: usize, is_measured: bool) -> usize {
        let (own, other) = match self.revision.is_modern() {
            true => (FIRST_CALLS_IF_MODERN, FIRST_CALLS_IF_LEGACY),
            false => (FIRST_CALLS_IF_LEGACY, FIRST_CALLS_IF_MODERN),
        };
        let repeats = usable.saturating_sub(own + other);
        let first = own.min(if is_measured { usable } else { usable.saturating_sub(other) });
        first + if self.is_measured_eras_turn(tool) == is_measured { repeats } else { 0 }
    }

    /// Whether `count` calls of `name` may follow. If not, it notes why the scenario has to do without.
    pub(super) fn can_afford(&self, name: &str, count: usize, room: usize) -> Result<(), Omission> {
        let spending = &mut *self.ledger.spending.borrow_mut();
        let reason = match () {
            () if spending.is_server_limited || spending.limited.contains(name) => {
                Omission::RateLimited
            }
            () if count > room => Omission::OverBudget,
            () => return Ok(()),
        };
        spending.refused.insert(self.scenario, reason);
        Err(reason)
    }

    /// A tool that reports a rate limit at its first call leaves nothing to repeat, and that is why.
    pub(super) fn note_limited_tools(&self) {
        let spending = &mut *self.ledger.spending.borrow_mut();
        if self.answered_calls.is_empty() && !spending.limited.is_empty() {
            spending.refused.insert(self.scenario, Omission::RateLimited);
        }
    }

    /// Refuses `requests` if they do not all fit. The user's own calls are always made.
    pub(super) fn check_budget(&self, requests: &[Request]) -> Result<(), Omission> {
        // The lists are what is weighed, so they are asked for even after a rate limit.
        let is_optional = |it: &&Request| !self.is_named(it) && it.probe != Probe::LIST;
        for request in requests.iter().filter(is_optional) {
            let name = subject(request);
            let count = requests.iter().filter(|it| is_charged(it) && subject(it) == name).count();
            // A probe of headers or tokens is refunded when it is refused, so it needs no share.
            let has_share = matches!(request.probe.kind, Kind::Ordinary | Kind::Repeat);
            let room = match has_share {
                _ if self.scenario == ProbeSet::Ladder.id() => self.all_calls_left(name),
                true => self.room_for(name),
                false => self.calls_left(name),
            };
            self.can_afford(name, count, room)?;
        }
        Ok(())
    }

    pub(super) fn charge(&mut self, request: &Request) {
        if is_charged(request) {
            let by_tool = &mut self.ledger.spending.borrow_mut().by_tool;
            for spent in [by_tool, &mut self.spent] {
                *spent.entry(subject(request).into()).or_default() += 1;
            }
        }
    }

    /// Notes a rate limit, and refunds a call that was refused before any handler could run.
    pub(super) fn settle(&mut self, exchange: &Exchange) {
        let (request, spending) = (&exchange.request, &mut *self.ledger.spending.borrow_mut());
        let is_call = Action::of(&request.method).is_some();
        if exchange.is_rate_limited() && request.probe != MEANT_TO_FAIL {
            spending.refused.insert(self.scenario, Omission::RateLimited);
            spending.limited.extend(is_call.then(|| subject(request).into()));
            spending.is_server_limited |= !is_call && request.awaits == Await::Reply;
        } else if is_call && !request.probe.is_absent() {
            spending.have_called.insert(self.scenario);
        }
        let is_refused = matches!(exchange.status(), Some(401 | 403))
            || (exchange.status() == Some(400) && request.probe.provokes());
        if is_charged(request) && is_refused {
            for spent in [&mut spending.by_tool, &mut self.spent] {
                spent.entry(subject(request).into()).and_modify(|it| *it -= 1);
            }
        }
    }
}
