//! Calls each tool with arguments made from its schema. It has launches of its own, so that what
//! these calls change or break reaches no other check, and the same seed gives the same calls.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::generate::Input;
use super::replay::{Caller, Planned};
use super::{Context, Run, Scenario, consent};
use crate::deadline;
use crate::guess::{effect, parameter};
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, schema};
use crate::record::probes::{CALL, GENERATED, GENERATED_INVALID};
use crate::record::{Listing, Omission, ProbeSet, Record};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::GeneratedCalls,
    run: Run::Last(|context, record| Box::pin(run(context, record))),
    ..Scenario::HARMLESS
};

const MOST_LAUNCHES: usize = 20;
const MOST_UNANSWERED: usize = 8;
/// How many calls are made again after a launch, to have ids once more.
const MOST_MAKERS: usize = 10;

struct Explorer<'a> {
    context: &'a Context<'a>,
    record: &'a mut Record,
    revision: Revision,
    caller: Option<Caller<'a>>,
    launches: usize,
    unanswered: usize,
    /// The first call that worked of each tool that makes things.
    makers: Vec<Planned<'a>>,
}

async fn run(context: &Context<'_>, record: &mut Record) {
    let calls = context.calls;
    let is_wanted = calls.examples() > 0 && calls.policy != CallPolicy::None;
    let listing = record.listing(ListKind::Tools).filter(|it| it.items().next().is_some());
    let (Some(revision), Some(listing)) = (record.revision, listing.filter(|_| is_wanted).cloned())
    else {
        return;
    };
    if record.idle_exit().is_some() {
        return;
    }
    let (caller, launches, unanswered, makers) = Default::default();
    let mut explorer = Explorer { context, record, revision, caller, launches, unanswered, makers };
    explorer.call_all(&listing).await;
    explorer.close().await;
}

/// What makes things comes before what needs their ids, and what removes them last.
fn turn(tool: &Value) -> impl Ord + use<> {
    let name = ListKind::Tools.identity(tool);
    let needs_id = schema::required(&tool["inputSchema"]).any(|it| parameter::id(it).is_some());
    (effect::removes(name), needs_id, effect::creates(name).is_none())
}

impl<'a> Explorer<'a> {
    async fn call_all(&mut self, listing: &'a Listing) {
        let unanswered = self.record.exchanges().filter(|x| x.probe() == CALL);
        let unanswered = unanswered.filter(|x| !x.has_reply() || x.late);
        let unanswered: HashSet<_> = unanswered.map(|x| x.subject().to_owned()).collect();
        let policy = self.context.calls.policy;
        let mut tools = match self.caller().await {
            Ok(caller) => consent::tools(&caller.session, listing, policy),
            Err(_) => {
                return self
                    .record
                    .unfinished
                    .extend(deadline::has_passed().then(|| SCENARIO.id().into()));
            }
        };
        tools.retain(|(_, plain)| plain.as_ref().err().is_none_or(|it| it.is_about_arguments()));
        tools.sort_by_cached_key(|(tool, _)| turn(tool));
        for (tool, _) in tools {
            let name = ListKind::Tools.identity(tool);
            let done = match () {
                () if unanswered.contains(name) => Err(Omission::Unanswered),
                () if deadline::has_passed() => Err(Omission::OutOfTime),
                () => self.call_tool(tool).await,
            };
            self.record.generated.cut_short.extend(done.err().map(|reason| (name.into(), reason)));
        }
    }

    async fn call_tool(&mut self, tool: &'a Value) -> Result<(), Omission> {
        let calls = self.context.calls;
        let cases = Input::of(tool, self.revision).cases(calls, calls.examples())?;
        let mut is_new_maker = effect::creates(ListKind::Tools.identity(tool)).is_some();
        let (mut spent, mut losses) = (Duration::ZERO, 0);
        for case in cases.list {
            match () {
                () if losses == 2 => return Err(Omission::LostTwice),
                () if spent / 3 > calls.timeout => return Err(Omission::TooSlow),
                () => {}
            }
            let probe = if case.is_valid { GENERATED } else { GENERATED_INVALID };
            let planned =
                Planned { tool, probe, arguments: case.arguments, stand_ins: case.stand_ins };
            let caller = self.caller().await?;
            let Some((exchange, call)) = caller.call(&planned).await else {
                return Err(caller.session.reason_for_no_call("tools/call"));
            };
            losses += usize::from(caller.is_lost());
            spent += exchange.elapsed().unwrap_or_default();
            if is_new_maker && call.succeeded && self.makers.len() < MOST_MAKERS {
                self.makers.push(planned);
                is_new_maker = false;
            }
            self.record.generated.calls.push(call);
            if exchange.has_timed_out() {
                self.unanswered += 1;
                // The call may still be at work, and must not be taken for another's doing.
                self.close().await;
                return Err(Omission::Unanswered);
            }
        }
        if cases.has_more { Err(Omission::MoreBoundaries) } else { Ok(()) }
    }

    /// The one that there is, or that of a new launch.
    async fn caller(&mut self) -> Result<&mut Caller<'a>, Omission> {
        if self.unanswered >= MOST_UNANSWERED {
            return Err(Omission::TooManyUnanswered);
        }
        if self.caller.as_ref().is_none_or(Caller::is_lost) {
            self.close().await;
            self.launch().await;
        }
        let lost = if deadline::has_passed() { Omission::OutOfTime } else { Omission::ServerLost };
        self.caller.as_mut().ok_or(lost)
    }

    async fn launch(&mut self) -> Option<()> {
        self.launches = Some(self.launches + 1).filter(|it| *it <= MOST_LAUNCHES)?;
        let made = &mut self.record.generated.calls;
        let caller =
            self.caller.insert(Caller::open(self.context, self.revision, made.len()).await?);
        for maker in &self.makers {
            made.push(caller.call(maker).await?.1);
        }
        Some(())
    }

    async fn close(&mut self) {
        if let Some(caller) = self.caller.take() {
            self.record.append(caller.finish().await);
        }
    }
}
