//! Remembers the calls, reads and prompts that the server has answered, for scenarios that make
//! them again in other circumstances.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::{Action, Call, Session};
use crate::guess::cause;
use crate::protocol::codes;
use crate::protocol::schema::has_properties;
use crate::record::probes::{ADAPTED_CALL, CALL, FROM_TEST, OTHER_ERA_CALL, SCRIPTED};
use crate::record::{Disposition, Exchange};

/// How many calls are remembered for each method. As many more are remembered if they were slow.
const REMEMBERED: usize = 32;
/// Below this, which of two calls took longer is chance.
const INSTANT: Duration = Duration::from_millis(25);
const SLOW: Duration = Duration::from_millis(100);
/// A call that takes longer is too costly to make many times.
const QUICK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct AnsweredCall {
    pub call: Call,
    /// Absent if the call was cancelled for being slow.
    pub took: Option<Duration>,
    pub disposition: Disposition,
    pub reported_progress: bool,
    /// The tool's input schema; null for a read or a prompt.
    pub schema: Value,
    /// Whether only `--calls all` allows the call.
    pub writes: bool,
    /// Whether the user wrote the arguments.
    is_given: bool,
}

impl AnsweredCall {
    pub fn is_tool(&self) -> bool {
        self.call.action == Action::Call
    }

    pub fn is_read_only_tool(&self) -> bool {
        self.is_tool() && !self.writes
    }

    pub fn is_quick(&self) -> bool {
        self.took.is_some_and(|took| took <= QUICK)
    }

    /// The time to rank calls by. Instant calls tie, since chance would otherwise decide whose
    /// budget is spent, and so which later checks get their calls.
    pub fn slowness(&self) -> Duration {
        self.took.map_or(Duration::MAX, |took| if took < INSTANT { Duration::ZERO } else { took })
    }

    /// Of equally slow calls it prefers one without arguments, which the later checks cannot use.
    pub fn slowest(calls: impl Iterator<Item = Self>) -> Option<Self> {
        calls.min_by_key(|it| (Reverse(it.slowness()), it.disposition, has_properties(&it.schema)))
    }
}

impl Session<'_> {
    /// `is_responsive` says that the server answered another request while this one was open.
    pub(super) fn remember(&mut self, exchange: &Exchange, is_responsive: bool) -> Option<()> {
        let is_from_test = exchange.probe() == FROM_TEST;
        // A step that fails here needs something that only its test gives it.
        let is_answered = match is_from_test {
            true => exchange.success().is_some(),
            false => exchange.reply.is_some() && !wanted_a_capability(exchange),
        };
        let (call, took) = (Call::repeat_of(&exchange.request)?, exchange.elapsed());
        let takes_arguments = has_properties(&self.tool(&call.name)["inputSchema"]);
        match exchange.probe() {
            CALL | OTHER_ERA_CALL if takes_arguments && exchange.has_failed() => {
                self.refused_plainly.insert(call.name.clone());
            }
            ADAPTED_CALL if !exchange.has_worked() => return None,
            // A call that works shows more than one that fails, so it takes that one's place.
            ADAPTED_CALL => self.answered_calls.retain(|it| {
                it.call.name != call.name || it.is_given || it.disposition == Disposition::Served
            }),
            _ => {}
        }
        let room = if took.is_some_and(|it| it < SLOW) { REMEMBERED } else { 2 * REMEMBERED };
        let known = || self.answered_calls.iter().filter(|it| it.call.action == call.action);
        let is_new = known().count() < room && known().all(|it| it.call.name != call.name);
        // A test's arguments may make a tool slow that is quick with others.
        if (is_answered || (is_responsive && exchange.is_silent())) && (is_new || is_from_test) {
            let (is_tool, mut others) = (call.action == Action::Call, exchange.others.iter());
            let schema = is_tool.then(|| self.tool(&call.name)["inputSchema"].clone());
            self.answered_calls.push(AnsweredCall {
                took,
                disposition: exchange.disposition()?,
                reported_progress: others.any(|it| it.method() == Some("notifications/progress")),
                schema: schema.unwrap_or_default(),
                writes: is_tool && !self.only_reads(&call.name),
                is_given: is_from_test || exchange.probe() == SCRIPTED,
                call,
            });
        }
        Some(())
    }

    /// The answered calls that may be made `count` more times, the most telling first. Leaves out
    /// tools that were called only because `--call` named them.
    pub fn repeatable(&self, count: usize) -> Vec<AnsweredCall> {
        let mut all = self.allowed_repeats();
        all.retain(|it| self.can_repeat(it, count, 0));
        all
    }

    fn allowed_repeats(&self) -> Vec<AnsweredCall> {
        self.note_limited_tools();
        let is_callable = |name| {
            let tool = self.tool(name);
            self.allows(name).is_ok()
                && !tool.is_null()
                && tool["execution"]["taskSupport"] != "required"
        };
        let allowed =
            self.answered_calls.iter().filter(|it| !it.is_tool() || is_callable(&it.call.name));
        let mut all = Vec::from_iter(allowed.cloned());
        all.sort_by_key(|it| (it.writes, !it.is_tool(), !it.is_given, it.disposition));
        all
    }

    /// The quick ones among them. Leaves out tools that write, unless there is no other tool.
    pub fn quick_repeatable(&self, count: usize) -> Vec<AnsweredCall> {
        self.quick_repeatable_if(count, |_| true)
    }

    /// A call that is not wanted is never noted as one that the budget has left out.
    pub fn quick_repeatable_if(
        &self,
        count: usize,
        is_wanted: impl Fn(&AnsweredCall) -> bool,
    ) -> Vec<AnsweredCall> {
        let mut all = self.allowed_repeats();
        // The check of cancellation needs one call of the slowest tool, and no other tool will do.
        let slow =
            all.iter().filter(|it| it.is_read_only_tool() && it.took.is_none_or(|it| it >= SLOW));
        let slowest = slow.max_by_key(|it| it.slowness()).map(|it| it.call.name.clone());
        all.retain(AnsweredCall::is_quick);
        let has_reader = all.iter().any(AnsweredCall::is_read_only_tool);
        all.retain(|it| !(has_reader && it.writes));
        all.retain(is_wanted);
        // Two calls of one tool would draw on one budget.
        let (mut seen, is_limited) = (HashSet::new(), self.calls.max_calls().is_some());
        all.retain(|it| !is_limited || seen.insert((it.call.action, it.call.name.clone())));
        all.retain(|it| {
            self.can_repeat(it, count, usize::from(slowest.as_ref() == Some(&it.call.name)))
        });
        all.sort_by_key(|it| !it.is_tool());
        all
    }

    fn can_repeat(&self, answered: &AnsweredCall, count: usize, kept: usize) -> bool {
        self.can_afford(&answered.call.name, count + kept, self.room_to_repeat(answered)).is_ok()
    }

    /// How many more times the call may be made. Reads and prompts have no budget.
    pub fn room_to_repeat(&self, answered: &AnsweredCall) -> usize {
        if answered.is_tool() { self.room_for(&answered.call.name) } else { usize::MAX }
    }

    /// How many answered calls one scenario may repeat. A server that others use too is spared.
    pub fn most_repeats(&self) -> usize {
        if self.launches_server() { 8 } else { 2 }
    }
}

/// Whether the call came to nothing because the client lacks a capability.
pub(crate) fn wanted_a_capability(call: &Exchange) -> bool {
    call.needs_input()
        || matches!(call.error_code(), Some(codes::MISSING_CAPABILITY | codes::URL_ELICITATION))
        || (call.has_failed() && cause::missing_capability(&call.words()).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn slowest_of(search_ms: u64, count_ms: u64) -> String {
        let tools = [("search", search_ms, json!({"limit": {}})), ("count", count_ms, json!({}))];
        let calls = tools.into_iter().map(|(name, ms, properties)| AnsweredCall {
            call: Call::tool(name, json!({})),
            took: Some(Duration::from_millis(ms)),
            disposition: Disposition::Served,
            reported_progress: false,
            schema: json!({"properties": properties}),
            writes: false,
            is_given: false,
        });
        AnsweredCall::slowest(calls).unwrap().call.name
    }

    #[test]
    fn chance_does_not_choose_among_instant_calls() {
        assert_eq!([slowest_of(1, 9), slowest_of(9, 1)], ["count", "count"]);
        assert_eq!([slowest_of(30, 9), slowest_of(30, 40)], ["search", "count"]);
    }
}
