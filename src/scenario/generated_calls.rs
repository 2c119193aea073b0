//! Calls each tool with arguments made from its schema. It has launches of its own, so that what
//! these calls change or break reaches no other check, and the same seed gives the same calls.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::generate::Input;
use super::replay::Replay;
use super::search::{self, DEAD_END_AFTER};
use super::selection;
use crate::caller::{Action, Call, Caller};
use crate::deadline;
use crate::guess::{cause, effect, parameter, refusal};
use crate::protocol::{ListKind, Revision};
use crate::record::auth::Rung;
use crate::record::probes::{ADAPTED_CALL, CALL, OTHER_ERA_CALL};
use crate::record::{Exchange, Omission, Origin, ProbeSet, Record, Request};

const MOST_LAUNCHES: usize = 20;
const MOST_UNANSWERED: usize = 8;
/// How many calls are made again after a launch, to have ids once more.
const MOST_MAKERS: usize = 10;
/// A tool gets no more calls once this many, and all so far, have failed in the same way.
const MOST_FAILURES: usize = 8;
const FAILURES_AT_A_DEAD_END: usize = 3;

struct Explorer<'a> {
    caller: Caller<'a>,
    record: &'a mut Record,
    revision: Revision,
    replay: Option<Replay<'a>>,
    launches: usize,
    unanswered: usize,
    /// The first call that worked of each tool that makes things.
    makers: Vec<Call>,
    /// How many tools each refusal has stopped, by its gist.
    dead_ends: HashMap<Option<String>, usize>,
}

pub(super) async fn run(caller: Caller<'_>, _: &[Rung], record: &mut Record) {
    let has_tools = record.listing(ListKind::Tools).is_some_and(|it| it.items().next().is_some());
    let is_wanted = caller.calls.examples() > 0 && caller.may_call() && has_tools;
    let Some(revision) =
        revision_that_takes_calls(record).filter(|_| is_wanted && record.idle_exit().is_none())
    else {
        return;
    };
    let (replay, launches, unanswered, makers, dead_ends) = Default::default();
    let mut explorer =
        Explorer { caller, record, revision, replay, launches, unanswered, makers, dead_ends };
    explorer.call_all().await;
    explorer.close().await;
}

/// The measured revision, unless it has refused every call and the other era has not.
fn revision_that_takes_calls(record: &Record) -> Option<Revision> {
    let refuses_all = |revision| {
        let calls = record.exchanges().filter(|x| matches!(x.probe(), CALL | OTHER_ERA_CALL));
        let mut calls = calls.filter(|x| x.revision == revision).peekable();
        calls.peek().is_some() && calls.all(Exchange::is_refused)
    };
    let measured = record.revision?;
    let other = record.newest_of_era(!measured.is_modern());
    Some(other.filter(|it| refuses_all(measured) && !refuses_all(*it)).unwrap_or(measured))
}

/// The call from which a tool's generated calls start, if that is not its plain call: the first that
/// worked, or else the one that has got furthest.
fn start(calls: &[&Exchange]) -> Option<Arc<Request>> {
    let rank = |x: &&Exchange| {
        let sources = &x.request.sources;
        let has_cursor = sources.iter().any(|(at, _)| parameter::cursor(at).is_some());
        let has_worked = x.has_worked() || x.set_aside.is_some();
        let has_broken =
            !has_worked && cause::programming_error(&x.words(), &x.request.params).is_some();
        Reverse((has_worked, has_broken, !has_cursor, sources.len()))
    };
    let best = calls.iter().copied().filter(|x| x.has_reply()).min_by_key(rank)?;
    (best.probe() == ADAPTED_CALL).then(|| best.request.clone())
}

impl<'a> Explorer<'a> {
    async fn call_all(&mut self) {
        let unanswered = self.record.exchanges().filter(|x| x.probe() == CALL);
        let unanswered = unanswered.filter(|x| !x.has_reply() || x.late);
        let unanswered: HashSet<_> = unanswered.map(|x| x.subject().to_owned()).collect();
        let replay = match self.replay().await {
            Ok(replay) => replay,
            Err(reason) => return self.note_no_launch(reason),
        };
        let allowed = selection::tools(&replay.session).filter(|(_, verdict)| verdict.is_ok());
        let tools = Vec::from_iter(allowed.map(|(tool, _)| tool.clone()));
        let mut made = HashMap::<_, Vec<_>>::new();
        for call in self.record.exchanges().filter(|x| matches!(x.probe(), CALL | ADAPTED_CALL)) {
            made.entry(call.subject()).or_default().push(call);
        }
        let with_start = |tool: Value| {
            let start = made.get(ListKind::Tools.identity(&tool)).and_then(|it| start(it));
            (tool, start)
        };
        let mut tools = Vec::from_iter(tools.into_iter().map(with_start));
        tools.sort_by_cached_key(|(tool, start)| {
            let needs_a_result =
                start.iter().flat_map(|it| &it.sources).any(|(_, it)| it.is_live());
            (effect::removes(ListKind::Tools.identity(tool)), needs_a_result, search::turn(tool))
        });
        for (tool, start) in &tools {
            let name = ListKind::Tools.identity(tool);
            let done = match () {
                () if unanswered.contains(name) => Err(Omission::Unanswered),
                () if deadline::has_passed() => Err(Omission::OutOfTime),
                () => self.call_tool(tool, start.as_deref()).await,
            };
            self.record.generated.cut_short.extend(done.err().map(|reason| (name.into(), reason)));
        }
    }

    fn note_no_launch(&mut self, reason: Omission) {
        let id = ProbeSet::GeneratedCalls.id().to_owned();
        match reason {
            Omission::OutOfTime => self.record.unfinished.push(id),
            _ => self.record.left_out.push((id, Omission::NotRelaunched)),
        }
    }

    async fn call_tool(&mut self, tool: &Value, start: Option<&Request>) -> Result<(), Omission> {
        let calls = self.caller.calls;
        let cases = Input::of(tool, self.revision).cases_from(start, calls, calls.examples())?;
        let name = ListKind::Tools.identity(tool);
        let mut is_new_maker = effect::creates(name).is_some();
        let (mut spent, mut losses) = (Duration::ZERO, 0);
        let (mut gists, mut failures) = (HashSet::new(), 0);
        for case in cases.list {
            let is_known = gists.iter().any(|it| self.dead_ends.get(it) >= Some(&DEAD_END_AFTER));
            match () {
                () if gists.len() == 1
                    && failures
                        >= if is_known { FAILURES_AT_A_DEAD_END } else { MOST_FAILURES } =>
                {
                    gists.into_iter().for_each(|it| *self.dead_ends.entry(it).or_default() += 1);
                    return Err(Omission::AlwaysFails);
                }
                () if losses == 2 => return Err(Omission::LostTwice),
                () if spent / 3 > calls.timeout => return Err(Omission::TooSlow),
                () => {}
            }
            let call = Call::new(Origin::Generated, Action::Call, name, case.arguments);
            let call = Call { is_valid: case.is_valid, stand_ins: case.stand_ins, ..call };
            let replay = self.replay().await?;
            let (exchange, made) = replay.call(&call).await?;
            losses += usize::from(replay.session.is_broken());
            spent += exchange.elapsed().unwrap_or_default();
            failures += usize::from(exchange.has_failed());
            gists.insert(
                exchange
                    .has_failed()
                    .then(|| refusal::gist(&exchange.words(), &exchange.request.params)),
            );
            if is_new_maker && made.succeeded && self.makers.len() < MOST_MAKERS {
                self.makers.push(call);
                is_new_maker = false;
            }
            self.record.generated.calls.push(made);
            if exchange.has_timed_out() {
                self.unanswered += 1;
                // The call may still be at work, and must not be taken for another's doing.
                self.close().await;
                return Err(Omission::Unanswered);
            }
        }
        if cases.has_more { Err(Omission::MoreBoundaries) } else { Ok(()) }
    }

    /// Gives the current launch, or a new one if the server was lost.
    async fn replay(&mut self) -> Result<&mut Replay<'a>, Omission> {
        if self.unanswered >= MOST_UNANSWERED {
            return Err(Omission::TooManyUnanswered);
        }
        if self.replay.as_ref().is_none_or(|it| it.session.is_broken()) {
            self.close().await;
            // One launch may fail by chance, as when another process takes its port.
            if self.launch().await.is_none() && self.replay.is_none() {
                self.launch().await;
            }
        }
        let lost = if deadline::has_passed() { Omission::OutOfTime } else { Omission::ServerLost };
        self.replay.as_mut().ok_or(lost)
    }

    async fn launch(&mut self) -> Option<()> {
        self.launches = Some(self.launches + 1).filter(|it| *it <= MOST_LAUNCHES)?;
        let made = &mut self.record.generated.calls;
        let replay =
            self.replay.insert(Replay::open(self.caller, self.revision, made.len()).await?);
        for maker in &self.makers {
            made.extend(replay.call(maker).await.ok().map(|(_, call)| call));
        }
        Some(())
    }

    async fn close(&mut self) {
        if let Some(replay) = self.replay.take() {
            self.record.append(replay.session.finish().await);
        }
    }
}
