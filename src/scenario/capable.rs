//! What the capable client's scenarios share: which calls it makes, given the plain client's.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::answers::{Answers, Asked};
use super::{Session, arguments, consent, test_steps};
use crate::guess::cause;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, codes};
use crate::record::probes::{FROM_TEST, SCRIPTED};
use crate::record::{Exchange, Kind, Omission, Probe, Record, Request};

const MOST_CANDIDATES: usize = 40;

pub struct Capable {
    pub answers: Arc<Answers>,
    /// Tools that write are called in the measured era only.
    policy: CallPolicy,
    /// The plain client's exchanges at the same revision, but for its many calls with bad arguments.
    plain: Vec<Exchange>,
    plain_tools: HashSet<String>,
    /// The plain client stopped calling tools, since too many gave no answer.
    has_given_up: bool,
    /// What each tool asked for at its first call.
    asked: RefCell<HashMap<String, Asked>>,
}

/// A call that the capable client may make.
pub struct Candidate {
    pub tool: Value,
    arguments: Value,
    /// If not, the user has consented to one call of a tool that may write.
    pub may_repeat: bool,
}

impl Candidate {
    fn name(&self) -> &str {
        ListKind::Tools.identity(&self.tool)
    }

    pub fn request(&self, probe: Probe) -> Request {
        Request::tool_call(probe, &self.tool, self.arguments.clone())
    }

    /// "required", "optional" or "forbidden".
    pub fn task_support(&self) -> &str {
        self.tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden")
    }
}

impl Capable {
    pub fn new(
        answers: Arc<Answers>,
        policy: CallPolicy,
        revision: Revision,
        record: &Record,
    ) -> Self {
        let transcripts = || record.plain_transcripts().filter(|it| it.revision == revision);
        let listings = transcripts().filter_map(|it| it.listing(ListKind::Tools));
        let plain_tools = listings.flat_map(|it| it.identities()).map(Into::into).collect();
        let exchanges = transcripts().flat_map(|it| &it.exchanges);
        let plain = exchanges.filter(|x| x.probe().kind != Kind::BadCall).cloned().collect();
        let mut omissions = record.not_called.iter().filter(|it| it.method == "tools/call");
        let has_given_up = omissions.any(|it| matches!(it.reason, Omission::TooManyUnanswered));
        Self { answers, policy, plain, plain_tools, has_given_up, asked: RefCell::default() }
    }

    pub fn note_asked(&self, candidate: &Candidate, asked: Asked) {
        self.asked.borrow_mut().entry(candidate.name().into()).or_insert(asked);
    }

    pub fn asked_by(&self, candidate: &Candidate) -> Asked {
        self.asked.borrow().get(candidate.name()).copied().unwrap_or_default()
    }

    /// The arguments of tests, by tool: first of the steps that ask, then of those that have worked.
    fn tested<'a>(&self, session: &Session<'a>) -> Vec<(&'a str, Value)> {
        let mut steps: Vec<_> = test_steps::allowed(session).into_iter().map(|it| it.1).collect();
        steps.retain(|it| {
            let mut worked = self.plain(FROM_TEST).filter(|x| x.success().is_some());
            it.is_asked()
                || worked.any(|x| {
                    x.subject() == it.step.name && x.request.params["arguments"] == it.arguments()
                })
        });
        steps.sort_by_key(|it| !it.is_asked());
        steps.into_iter().map(|it| (&*it.step.name, it.arguments())).collect()
    }

    pub fn plain(&self, probe: Probe) -> impl Iterator<Item = &Exchange> {
        self.plain.iter().filter(move |x| x.probe() == probe)
    }

    /// Those come first that the user named, and those that a plain client cannot use.
    pub fn candidates(
        &self,
        session: &Session<'_>,
        is_wanted: impl Fn(&Candidate) -> bool,
    ) -> Vec<Candidate> {
        let Some(listing) = session.listing(ListKind::Tools) else { return Vec::new() };
        let calls = || {
            self.plain.iter().filter(|x| x.method() == "tools/call" && x.probe().kind == Kind::Call)
        };
        let names = |is_meant: fn(&Exchange) -> bool| -> HashSet<_> {
            calls().filter(|x| is_meant(x)).map(Exchange::subject).collect()
        };
        let (wanting, slow) = (names(wanted_a_capability), names(Exchange::is_waiting));
        let answered = names(|call| call.reply.is_some());
        let scripted: Vec<_> =
            self.plain(SCRIPTED).filter(|x| x.method() == "tools/call").collect();
        let (mut candidates, tested) = (Vec::new(), self.tested(session));
        for (tool, plain) in consent::tools(session, &listing, self.policy) {
            let name = ListKind::Tools.identity(tool);
            let is_unique = || listing.identities().iter().filter(|it| **it == name).count() == 1;
            let plain = match plain {
                Err(Omission::TaskOnly) if is_unique() => arguments::plain(&tool["inputSchema"]),
                plain => plain,
            };
            let may_repeat = plain.as_ref().err().is_none_or(|it| it.is_about_arguments());
            let is_out_of_reach = !self.plain_tools.contains(name)
                || wanting.contains(name)
                || tool["execution"]["taskSupport"] == "required";
            // A call that the user named is made again only if it came to nothing.
            let named = scripted.iter().filter(|x| x.subject() == name).find(|x| {
                may_repeat || (is_out_of_reach && x.reply.is_some() && x.success().is_none())
            });
            let given = named.map(|x| x.request.params["arguments"].clone());
            let given = given.or_else(|| Some(tested.iter().find(|it| it.0 == name)?.1.clone()));
            let rank = (given.is_none(), !is_out_of_reach);
            let is_untried = given.is_none() && !answered.contains(name);
            let may_stall = slow.contains(name) || (self.has_given_up && is_untried);
            if let Some(arguments) = given.or(plain.ok())
                && (is_out_of_reach || !may_stall)
            {
                candidates.push((rank, tool, arguments, may_repeat));
            }
        }
        candidates.sort_by_key(|(rank, ..)| *rank);
        let owned = candidates.into_iter().map(|(_, tool, arguments, may_repeat)| Candidate {
            tool: tool.clone(),
            arguments,
            may_repeat,
        });
        owned.filter(is_wanted).take(MOST_CANDIDATES).collect()
    }
}

fn wanted_a_capability(call: &Exchange) -> bool {
    call.needs_input()
        || matches!(call.error_code(), Some(codes::MISSING_CAPABILITY | codes::URL_ELICITATION))
        || (call.has_failed() && cause::missing_capability(&call.words()).is_some())
}
