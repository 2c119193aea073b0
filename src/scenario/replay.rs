//! Calls on one new launch that pass values from results to later arguments.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::generate::Input;
use super::generate::memory::{self, Giver, Memory};
use crate::caller::{Call, Caller, Session};
use crate::protocol::{Revision, json, meta};
use crate::record::probes::{GENERATED, GENERATED_INVALID};
use crate::record::{Exchange, GeneratedCall, Omission, Origin, ProbeSet};
use crate::transport::scratch;

pub(crate) struct Replay<'a> {
    pub session: Session<'a>,
    memory: Memory,
    /// Each tool, place and reused value that the validator has let pass.
    fitting: HashSet<String>,
    /// The place of its first call among all that are generated, and that of the next.
    first: usize,
    next: usize,
}

/// The same call, to be made with values from the results of a new launch.
pub(crate) fn again(made: &GeneratedCall) -> Call {
    let request = &made.sent.request;
    Call {
        origin: Origin::Generated,
        is_valid: request.probe == GENERATED,
        stand_ins: made.reused.iter().map(|(pointer, _)| pointer.clone()).collect(),
        ..Call::tool(made.tool(), request.params["arguments"].clone())
    }
}

impl<'a> Replay<'a> {
    pub(crate) async fn open(caller: Caller<'a>, revision: Revision, first: usize) -> Option<Self> {
        let session = caller.fresh(ProbeSet::GeneratedCalls, revision).await?;
        let (memory, fitting) = Default::default();
        Some(Self { session, memory, fitting, first, next: first })
    }

    pub(crate) async fn call(
        &mut self,
        call: &Call,
    ) -> Result<(Exchange, GeneratedCall), Omission> {
        let is_read_only = self.session.tool(&call.name)["annotations"]["readOnlyHint"] == true;
        let source = Giver {
            method: call.action.method(),
            name: call.name.clone(),
            call: self.next,
            is_read_only,
        };
        let (mut arguments, reused) = self.fill(call, &source);
        self.move_to_own_scratch(&mut arguments);
        let probe = if call.is_valid { GENERATED } else { GENERATED_INVALID };
        let request = call
            .with(arguments)
            .request(probe)
            .meta(meta::PROGRESS_TOKEN, format!("mcpbench-generated-{}", self.next));
        let exchange = self.session.call(request).await?;
        self.next += 1;
        let result = exchange.success().filter(|_| !exchange.hides_failure());
        if let Some(result) = result {
            let sent = &exchange.request.params["arguments"];
            let echoes = Vec::from_iter(reused.iter().filter_map(|(it, _)| sent.pointer(it)));
            self.memory.learn(result, &source, &echoes);
        }
        let (sent, succeeded) = (exchange.sent.clone(), result.is_some() && exchange.has_worked());
        Ok((exchange, GeneratedCall { sent, first: self.first, reused, succeeded }))
    }

    /// A path that worked on another launch may lead into that launch's `{scratch}`.
    fn move_to_own_scratch(&self, arguments: &mut Value) {
        let folders = self.session.watch().map(|it| it.folders()).unwrap_or_default();
        let mut folders = folders.iter().map(|it| it.to_string_lossy());
        if let Some(own) = folders.find(|it| scratch::mask(it) == scratch::PLACEHOLDER) {
            json::change_strings(arguments, &mut |it| {
                scratch::mask(it).replace(scratch::PLACEHOLDER, &own)
            });
        }
    }

    fn fill(&mut self, call: &Call, own: &Giver) -> (Value, Vec<(String, usize)>) {
        // Outside a sandbox, what a read-only tool has listed is the user's real data.
        let is_safe = self.session.calls.is_sandboxed || own.is_read_only;
        let (mut filled, mut reused) = (call.arguments.clone(), Vec::new());
        for pointer in &call.stand_ins {
            let mut recalled = self.memory.recall(&own.name, memory::name_at(pointer)).into_iter();
            if let Some((known, _)) = recalled.find(|(it, _)| is_safe || it.giver.makes_things())
                && let Some(place) = filled.pointer_mut(pointer)
                && let Some(value) = known.like(place)
            {
                *place = value;
                reused.push((pointer.clone(), known.giver.call));
            }
        }
        let is_valid = call.is_valid;
        let input = Input::of(self.session.tool(&call.name), self.session.revision);
        let key = |(pointer, _): &(String, usize)| {
            json!([own.name, pointer, filled.pointer(pointer)]).to_string()
        };
        let keys = Vec::from_iter(reused.iter().map(key));
        let is_known = is_valid && keys.iter().all(|key| self.fitting.contains(key));
        if is_known
            || filled == call.arguments
            || input.admits(vec![filled.clone()]) == Ok(vec![is_valid])
        {
            self.fitting.extend(keys.into_iter().filter(|_| is_valid));
            (filled, reused)
        } else {
            (call.arguments.clone(), Vec::new())
        }
    }
}
