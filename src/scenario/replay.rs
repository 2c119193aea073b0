//! Calls on one new launch that pass values from results to later arguments.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::generate::Input;
use super::generate::memory::{self, Memory, Source};
use super::{Context, Session, fresh, generated_calls};
use crate::protocol::{ListKind, Revision, meta};
use crate::record::probes::GENERATED;
use crate::record::{Exchange, GeneratedCall, Listing, Probe, Record, Request};

/// A call that is still to be made.
#[derive(Clone)]
pub(crate) struct Planned<'a> {
    pub tool: &'a Value,
    pub probe: Probe,
    pub arguments: Value,
    /// The JSON pointers of the arguments that an earlier result may replace.
    pub stand_ins: Vec<String>,
}

pub(crate) struct Caller<'a> {
    pub(super) session: Session<'a>,
    memory: Memory,
    /// Each tool, place and reused value that the validator has let pass.
    fitting: HashSet<String>,
    /// The place of its first call among all that are generated, and that of the next.
    first: usize,
    next: usize,
}

impl<'a> Planned<'a> {
    /// The same call, with values from the results of the new launch.
    pub(crate) fn again(call: &GeneratedCall, tools: &'a Listing) -> Option<Self> {
        let request = &call.sent.request;
        Some(Self {
            tool: tools.items().find(|tool| tool["name"] == call.tool())?,
            probe: request.probe,
            arguments: request.params["arguments"].clone(),
            stand_ins: call.reused.iter().map(|(pointer, _)| pointer.clone()).collect(),
        })
    }

    /// With other arguments. A value that has changed is no longer one to replace.
    pub(crate) fn with(&self, arguments: Value) -> Self {
        let mut stand_ins = self.stand_ins.clone();
        stand_ins.retain(|it| arguments.pointer(it) == self.arguments.pointer(it));
        Self { arguments, stand_ins, ..*self }
    }
}

impl<'a> Caller<'a> {
    pub(crate) async fn open(
        context: &Context<'a>,
        revision: Revision,
        first: usize,
    ) -> Option<Self> {
        let session = fresh::session(context, &generated_calls::SCENARIO, revision).await?;
        Some(Self {
            session,
            memory: Memory::default(),
            fitting: HashSet::new(),
            first,
            next: first,
        })
    }

    pub(crate) async fn call(
        &mut self,
        planned: &Planned<'_>,
    ) -> Option<(Exchange, GeneratedCall)> {
        let source = Source {
            tool: ListKind::Tools.identity(planned.tool).into(),
            call: self.next,
            is_read_only: planned.tool["annotations"]["readOnlyHint"] == true,
        };
        let (arguments, reused) = self.fill(planned, &source);
        let request = Request::tool_call(planned.probe, planned.tool, arguments)
            .meta(meta::PROGRESS_TOKEN, format!("mcpbench-generated-{}", self.next));
        let exchange = self.session.call(request).await?;
        self.next += 1;
        let result = exchange.success().filter(|_| !exchange.hides_failure());
        if let Some(result) = result {
            let sent = &exchange.request.params["arguments"];
            let echoes = Vec::from_iter(reused.iter().filter_map(|(it, _)| sent.pointer(it)));
            self.memory.learn(result, &source, &echoes);
        }
        let (sent, succeeded) = (exchange.sent.clone(), result.is_some());
        Some((exchange, GeneratedCall { sent, first: self.first, reused, succeeded }))
    }

    fn fill(&mut self, planned: &Planned, own: &Source) -> (Value, Vec<(String, usize)>) {
        // Outside a sandbox, what a read-only tool has listed is the user's real data.
        let is_safe = self.session.calls.is_sandboxed || own.is_read_only;
        let (mut filled, mut reused) = (planned.arguments.clone(), Vec::new());
        for pointer in &planned.stand_ins {
            let may_use = |source: &Source| is_safe || source.makes_things();
            if let Some(known) = self.memory.recall(&own.tool, memory::name_at(pointer), may_use)
                && let Some(place) = filled.pointer_mut(pointer)
                && let Some(value) = known.like(place)
            {
                *place = value;
                reused.push((pointer.clone(), known.source.call));
            }
        }
        let is_valid = planned.probe == GENERATED;
        let input = Input::of(planned.tool, self.session.revision);
        let key = |(pointer, _): &(String, usize)| {
            json!([own.tool, pointer, filled.pointer(pointer)]).to_string()
        };
        let keys = Vec::from_iter(reused.iter().map(key));
        let is_known = is_valid && keys.iter().all(|key| self.fitting.contains(key));
        if is_known
            || filled == planned.arguments
            || input.admits(vec![filled.clone()]) == Ok(vec![is_valid])
        {
            self.fitting.extend(keys.into_iter().filter(|_| is_valid));
            (filled, reused)
        } else {
            (planned.arguments.clone(), Vec::new())
        }
    }

    /// Whether the server has exited or is stuck.
    pub(crate) fn is_lost(&self) -> bool {
        self.session.is_broken()
    }

    pub(crate) async fn finish(self) -> Record {
        self.session.finish().await
    }
}
