//! What the capable client's scenarios share: which calls it makes, given the plain client's.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::answers::{Answers, Asked};
use super::{selection, tool_calls};
use crate::caller::{Action, Call, Session, wanted_a_capability};
use crate::protocol::{ListKind, Revision};
use crate::record::probes::{FROM_TEST, SCRIPTED};
use crate::record::{Exchange, Kind, Omission, Origin, Probe, Record};

const MOST_CALLS: usize = 40;

pub struct Capable {
    pub answers: Arc<Answers>,

    /// The plain client's exchanges at the same revision, but for its many calls with bad arguments.
    plain: Vec<Exchange>,
    plain_tools: HashSet<String>,
    /// The plain client stopped calling tools, since too many gave no answer.
    has_given_up: bool,
    /// The named tools whose questions the first client has declined.
    asked_scripts: HashSet<String>,
    /// What each tool asked for at its first call.
    asked: RefCell<HashMap<String, Asked>>,
}

impl Capable {
    pub fn new(answers: Arc<Answers>, revision: Revision, record: &Record) -> Self {
        let transcripts = || record.plain_transcripts().filter(|it| it.revision == revision);
        let listings = transcripts().filter_map(|it| it.listing(ListKind::Tools));
        let plain_tools = listings.flat_map(|it| it.identities()).map(Into::into).collect();
        let exchanges = transcripts().flat_map(|it| &it.exchanges);
        let plain = exchanges.filter(|x| x.probe().kind != Kind::BadCall).cloned().collect();
        let mut omissions = record.not_called.iter().filter(|it| it.method == "tools/call");
        let has_given_up = omissions.any(|it| matches!(it.reason, Omission::TooManyUnanswered));
        let askable = transcripts().filter(|it| it.only_takes_forms()).flat_map(|it| &it.exchanges);
        let was_asked = |x: &&Exchange| x.probe() == SCRIPTED && x.was_asked();
        let asked_scripts = askable.filter(was_asked).map(|x| x.subject().into()).collect();
        Self { answers, plain, plain_tools, has_given_up, asked_scripts, asked: RefCell::default() }
    }

    pub fn note_asked(&self, call: &Call, asked: Asked) {
        self.asked.borrow_mut().entry(call.name.clone()).or_insert(asked);
    }

    pub fn asked_by(&self, call: &Call) -> Asked {
        self.asked.borrow().get(&call.name).copied().unwrap_or_default()
    }

    pub fn plain(&self, probe: Probe) -> impl Iterator<Item = &Exchange> {
        self.plain.iter().filter(move |x| x.probe() == probe)
    }

    /// The calls of tests: first those that ask for input, then those that have worked.
    fn tested<'a>(&self, session: &Session<'a>) -> Vec<&'a Call> {
        let has_worked = |call: &Call| {
            let mut worked = self.plain(FROM_TEST).filter(|x| x.success().is_some());
            worked.any(|x| {
                x.subject() == call.name && x.request.params["arguments"] == call.arguments
            })
        };
        let mut steps = tool_calls::read_only_steps(session);
        steps.retain(|it| it.is_asked() || has_worked(&it.call));
        steps.sort_by_key(|it| !it.is_asked());
        steps.into_iter().map(|it| &it.call).collect()
    }

    /// The calls that the capable client may make. Those with the user's arguments come first, and
    /// those that a plain client cannot make. `is_wanted` sees each call and its tool.
    pub fn calls(
        &self,
        session: &Session<'_>,
        is_wanted: impl Fn(&Call, &Value) -> bool,
    ) -> Vec<Call> {
        let names = |is_meant: fn(&Exchange) -> bool| -> HashSet<_> {
            let calls =
                self.plain.iter().filter(|x| x.method() == "tools/call" && x.is_ordinary_call());
            calls.filter(|x| is_meant(x)).map(Exchange::subject).collect()
        };
        let (wanting, slow) = (names(wanted_a_capability), names(Exchange::is_waiting));
        let answered = names(|call| call.reply.is_some());
        let scripted: Vec<_> = self.plain(SCRIPTED).collect();
        let (mut ranked, tested) = (Vec::new(), self.tested(session));
        let has_listed = session.listing(ListKind::Tools).is_some();
        for (tool, verdict) in selection::tools(session).filter(|_| has_listed) {
            let name = ListKind::Tools.identity(tool);
            let is_allowed = matches!(verdict, Ok(()) | Err(Omission::TaskOnly));
            let is_out_of_reach = !self.plain_tools.contains(name)
                || wanting.contains(name)
                || task_support(tool) == "required";
            // A call that only its name allows is made again only if it came to nothing.
            let named = scripted.iter().filter(|x| x.subject() == name).find(|x| {
                is_allowed
                    || (is_out_of_reach
                        && x.reply.is_some()
                        && !self.asked_scripts.contains(name)
                        && x.success().or(x.started_task()).is_none())
            });
            let given = named.map(|x| &x.request.params["arguments"]);
            let given =
                given.or_else(|| Some(&tested.iter().find(|it| it.name == name)?.arguments));
            let is_untried = given.is_none() && !answered.contains(name);
            let may_stall = slow.contains(name) || (self.has_given_up && is_untried);
            let origin = if is_allowed { Origin::Derived } else { Origin::User };
            let call = match given {
                Some(arguments) => Some(Call::new(origin, Action::Call, name, arguments.clone())),
                None => is_allowed.then(|| selection::plain_call(tool).ok()).flatten(),
            };
            let call = call.filter(|it| (is_out_of_reach || !may_stall) && is_wanted(it, tool));
            ranked.extend(call.map(|call| ((given.is_none(), !is_out_of_reach), call)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, call)| call).take(MOST_CALLS).collect()
    }
}

/// Where only its name allows a tool, the user has consented to one call.
pub(super) fn may_repeat(call: &Call) -> bool {
    call.origin != Origin::User
}

/// "required", "optional" or "forbidden".
pub(super) fn task_support(tool: &Value) -> &str {
    tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden")
}
