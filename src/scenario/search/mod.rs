//! Calls each tool with plain arguments, and then looks for arguments with which it works.
//!
//! ```text
//! results, resources, completions ─┐
//! descriptions, usual values ──────┼→ proposals → tries ⇄ the tool's refusals
//! the sandbox's files ─────────────┘
//! ```
//!
//! Outside a sandbox only read-only tools get further tries, since a refusal may be all that keeps
//! another tool from changing real data.

mod library;
mod paths;
mod progress;
mod proposals;
mod tries;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use self::paths::{Paths, Spelling};
use self::progress::{Outcome, Progress, Refusal};
use self::proposals::Knowledge;
use self::tries::Tries;
use super::generate::Input;
use super::generate::memory::Memory;
use super::{arguments, selection, tool_calls};
use crate::caller::{Action, Call, Session};
use crate::guess::{effect, parameter};
use crate::protocol::{ListKind, json, schema};
use crate::record::probes::{ADAPTED_CALL, CALL, PREPARING};
use crate::record::{Exchange, Omission, Probe, Request, Source};
use crate::{deadline, text};

/// One tool's result may be what the next one lacks, so the tools that fail get further rounds.
const ROUNDS: usize = 3;
/// Outside a sandbox a call may cost money. This limit holds for all rounds together.
const MOST_TRIES: usize = 3;
const MOST_TRIES_OF_A_ROUND: usize = 14;
/// A tool that gives the same refusal this often in a row is not moved by its arguments.
const MOST_REPEATS: usize = 5;
/// A refusal is a dead end once it has stopped the search for this many tools.
pub(super) const DEAD_END_AFTER: usize = 2;
const REPEATS_AT_A_DEAD_END: usize = 3;
const MOST_UNANSWERED: usize = 2;
const MOST_MAKERS: usize = 10;

enum Round {
    Worked(Box<Exchange>, Spelling),
    /// Every try got a refusal with this gist.
    Stuck(String),
}

#[derive(Default)]
struct Finder {
    memory: Memory,
    completions: Vec<(String, Value)>,
    paths: Option<Paths>,
    names: HashSet<String>,
    /// How many tools each refusal has stopped, by its gist.
    dead_ends: HashMap<String, usize>,
    successes: usize,
    sent: Cell<usize>,
    unanswered: Cell<usize>,
}

/// Gives each tool's best call that worked, or else its plain call.
pub(crate) async fn run(session: &mut Session<'_>) -> Vec<Arc<Request>> {
    let names = session.tools().map(|it| ListKind::Tools.identity(it).to_owned()).collect();
    let mut finder = Finder { names, paths: Paths::new(session), ..Finder::default() };
    let calls = plain_calls(session);
    let is_remover =
        |it: &Call| effect::removes(&it.name).is_some() && !session.only_reads(&it.name);
    let (removers, others): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_remover);
    finder.learn_listed_resources(session);
    let mut all = Vec::new();
    for call in others {
        all.extend(finder.call_plainly(session, &call).await);
    }
    all.sort_by_cached_key(|it| turn(session.tool(&it.name)));
    finder.search_all(session, &mut all).await;
    for progress in &all {
        finder.follow_cursor(session, progress).await;
    }
    let is_maker = |it: &&Progress| it.has_worked && effect::creates(&it.name).is_some();
    let makers =
        Vec::from_iter(all.iter().filter(is_maker).take(MOST_MAKERS).map(|it| it.best.clone()));
    let mut has_removed = false;
    for call in removers {
        let Some(mut progress) = finder.call_plainly(session, &call).await else { continue };
        if has_removed && !progress.has_worked && finder.paths.is_some() {
            for maker in makers.iter().filter_map(|it| Call::repeat_of(it)) {
                if let Ok(exchange) = finder.send(session, &maker, PREPARING).await {
                    finder.learn_from_call(&exchange);
                }
            }
        }
        finder.search(session, &mut progress).await;
        has_removed |= progress.has_worked;
        all.push(progress);
    }
    all.into_iter().map(|it| it.best).collect()
}

/// The plain call of each tool that the call policy allows. It notes the others as left out.
fn plain_calls(session: &mut Session<'_>) -> Vec<Call> {
    let first_call = |(tool, verdict): (&Value, Result<(), Omission>)| {
        let plain = verdict.and_then(|()| arguments::plain(&tool["inputSchema"]));
        let arguments = Input::of(tool, session.revision).first(session.calls, plain);
        (ListKind::Tools.identity(tool).to_owned(), arguments)
    };
    let mut calls = Vec::new();
    for (name, arguments) in Vec::from_iter(selection::tools(session).map(first_call)) {
        match arguments {
            Ok(arguments) => calls.push(Call::tool(&name, arguments)),
            Err(reason) => omit(session, &name, reason),
        }
    }
    calls
}

fn omit(session: &mut Session<'_>, tool: &str, reason: Omission) {
    if session.calls.script.iter().all(|step| step.call.name != tool) {
        session.omit(Action::Call, tool, reason);
    }
}

/// What opens or makes things comes before what needs their ids, and what removes them last.
pub(super) fn turn(tool: &Value) -> impl Ord + use<> {
    let name = ListKind::Tools.identity(tool);
    let ids = schema::required(&tool["inputSchema"]).filter(|it| parameter::id(it).is_some());
    (effect::removes(name), ids.count(), effect::creates(name).is_none())
}

impl Finder {
    async fn send(
        &self,
        session: &mut Session<'_>,
        call: &Call,
        probe: Probe,
    ) -> Result<Exchange, Omission> {
        let number = self.sent.replace(self.sent.get() + 1);
        let exchange = session.call(tool_calls::with_progress(call, probe, number)).await?;
        self.unanswered.update(|it| it + usize::from(probe != CALL && exchange.reply.is_none()));
        Ok(exchange)
    }

    fn learn_from_call(&mut self, exchange: &Exchange) {
        if let (Some(result), Outcome::Worked) = (exchange.success(), Outcome::of(exchange)) {
            let (sources, arguments) =
                (&exchange.request.sources, &exchange.request.params["arguments"]);
            let live = sources.iter().filter(|(_, source)| source.is_live());
            let mut echoes = Vec::from_iter(live.filter_map(|(at, _)| arguments.pointer(at)));
            // Only a tool that makes something turns a made-up name into a real one.
            let made_up = json::entries(arguments).map(|(_, it)| it).filter(|it| it.is_string());
            echoes.extend(made_up.filter(|_| effect::creates(exchange.subject()).is_none()));
            self.learn(result, Action::Call.method(), exchange.subject(), &echoes);
        }
    }

    async fn call_plainly(&mut self, session: &mut Session<'_>, call: &Call) -> Option<Progress> {
        let made = self.send(session, call, CALL).await;
        let plain = made.inspect_err(|reason| omit(session, &call.name, *reason)).ok()?;
        self.learn_from_call(&plain);
        let may_search = self.paths.is_some() || session.only_reads(&call.name);
        Some(Progress::after_plain_call(&plain, may_search))
    }

    async fn search_all(&mut self, session: &mut Session<'_>, all: &mut [Progress]) {
        for round in 0..ROUNDS {
            for progress in all.iter_mut() {
                if progress.tried_at.is_none_or(|then| then < self.successes) {
                    self.search(session, progress).await;
                }
            }
            let failing =
                all.iter().filter(|it| !it.is_finished && matches!(it.plain, Outcome::Refused(_)));
            let arguments = failing
                .flat_map(|it| json::entries(&session.tool(&it.name)["inputSchema"]["properties"]));
            let names: HashSet<_> = arguments.map(|(name, _)| text::words(name)).collect();
            if round == 0 && !names.is_empty() {
                self.consult_library(session, &names).await;
            }
        }
    }

    fn may_try(&self, session: &Session<'_>, progress: &Progress) -> bool {
        let is_free = self.paths.is_some();
        !progress.is_finished
            && (is_free || progress.tries < MOST_TRIES)
            && progress.spent / 3 <= session.calls.timeout
            && self.unanswered.get() < MOST_UNANSWERED
            && session.room_for(&progress.name) > 0
            && !deadline::has_passed()
    }

    /// One round for one tool.
    async fn search(&mut self, session: &mut Session<'_>, progress: &mut Progress) {
        match self.try_in_turn(session, progress).await {
            Some(Round::Worked(exchange, spelling)) => {
                let has_path =
                    exchange.request.sources.iter().any(|(_, it)| matches!(it, Source::File(_)));
                if let Some(paths) = self.paths.as_mut().filter(|_| has_path) {
                    paths.proven = Some(spelling);
                }
                self.learn_from_call(&exchange);
            }
            Some(Round::Stuck(gist)) if progress.tried_at.is_none() => {
                *self.dead_ends.entry(gist).or_default() += 1;
            }
            _ => {}
        }
        progress.tried_at = Some(self.successes);
    }

    /// A tool that has worked, or whose backend is down, gets only a try that names something real.
    async fn try_in_turn(
        &self,
        session: &mut Session<'_>,
        progress: &mut Progress,
    ) -> Option<Round> {
        let (mut last, wants_real) = match &progress.plain {
            Outcome::Refused(refusal) => (refusal.clone(), false),
            _ => (Refusal::default(), true),
        };
        let takes_nothing = json::entries(&progress.best.params["arguments"]).next().is_none();
        if !self.may_try(session, progress) || (wants_real && takes_nothing) {
            return None;
        }
        let (name, is_sandboxed) = (progress.name.clone(), self.paths.is_some());
        let tool = session.tool(&name).clone();
        let purpose = text::clip(tool["description"].as_str().unwrap_or_default(), 300);
        let knowledge = Knowledge {
            tool: &name,
            wants_real,
            purpose: &purpose,
            tools: &self.names,
            memory: &self.memory,
            completions: &self.completions,
            paths: self.paths.as_ref(),
        };
        let mut tries = Tries::new(knowledge, &tool, session.revision, session.calls)?;
        let (mut repeats, mut as_before) = (0, 0);
        for _ in 0..MOST_TRIES_OF_A_ROUND {
            let Some(call) = tries.call() else {
                tries.react(&last.said, true).then_some(())?;
                continue;
            };
            let before = progress.refusals.get(&call.arguments.to_string()).cloned();
            // In a sandbox another tool may since have opened or made what was missing.
            let refusal = match before.clone().filter(|_| !is_sandboxed) {
                Some(known) => known,
                None => {
                    self.may_try(session, progress).then_some(())?;
                    let exchange = self.send(session, &call, ADAPTED_CALL).await.ok()?;
                    match progress.note_try(&exchange) {
                        Outcome::Worked => {
                            return Some(Round::Worked(exchange.into(), tries.spelling));
                        }
                        Outcome::Refused(refusal) => refusal,
                        Outcome::Hopeless | Outcome::Final => return None,
                    }
                }
            };
            let is_repeat = refusal.gist == last.gist;
            repeats = if is_repeat { repeats + 1 } else { 0 };
            as_before =
                if before.is_some_and(|it| it.gist == refusal.gist) { as_before + 1 } else { 0 };
            let is_dead_end = self.dead_ends.get(&refusal.gist) >= Some(&DEAD_END_AFTER);
            if repeats >= if is_dead_end { REPEATS_AT_A_DEAD_END } else { MOST_REPEATS } {
                return Some(Round::Stuck(refusal.gist));
            }
            if (is_sandboxed && as_before == REPEATS_AT_A_DEAD_END)
                || !tries.react(&refusal.said, is_repeat)
            {
                return None;
            }
            last = refusal;
        }
        None
    }

    /// Asks for the second page, with the cursor that the first has given.
    async fn follow_cursor(&self, session: &mut Session<'_>, progress: &Progress) -> Option<()> {
        let tool = session.tool(&progress.name);
        let (name, _) = json::entries(&tool["inputSchema"]["properties"])
            .find(|(name, _)| progress.has_worked && parameter::cursor(name).is_some())?;
        let (known, input) =
            (self.memory.cursor(&progress.name)?, Input::of(tool, session.revision));
        let value = known.like(input.slots(session.calls).ok()?.optional.get(name)?)?;
        let source = (json::pointer_step(name), Source::Result(known.link(&value)));
        let mut call = Call::repeat_of(&progress.best)?.changed([(&**name, value)]);
        call.sources = progress.best.sources.iter().cloned().chain([source]).collect();
        let may_call = (self.paths.is_some() || session.only_reads(&call.name))
            && session.room_for(&call.name) > 0
            && input.admits(vec![call.arguments.clone()]) == Ok(vec![true]);
        may_call.then_some(())?;
        self.send(session, &call, ADAPTED_CALL).await.ok().map(drop)
    }
}
