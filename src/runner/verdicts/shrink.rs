//! Replays the generated call that showed a finding. The call is made on a new launch, with as few
//! earlier calls as will do, and then with the smallest arguments that show the finding.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::ValueEnum;

use super::confirm::{Confirmer, Repeated};
use crate::caller::{Call, Caller, Calls};
use crate::protocol::{ListKind, Revision};
use crate::record::probes::GENERATED;
use crate::record::{Exchange, GeneratedCall, Listing, Omission, Record, Sent, Transcript};
use crate::rules::{Judgement, Rule};
use crate::scenario::generate::{Input, smaller};
use crate::scenario::replay::{self, Replay};
use crate::{deadline, secrets, text};

/// These limits hold for each finding.
const MOST_TRIALS: usize = 100;
const MOST_LAUNCHES: usize = 12;
const MOST_TIME_OUTS: usize = 2;
const MOST_EARLIER_CALLS: usize = 500;
/// How much longer than `--call-timeout` the last call is waited for.
const PATIENCE: u32 = 4;

/// One finding, and what is needed to ask whether a call shows it.
struct GeneratedFinding<'a> {
    confirmer: &'a Confirmer<'a>,
    rule: &'static Rule,
    key: &'a str,
    revision: Revision,
    tools: &'a Listing,
    main: &'a Transcript,
    /// Calls of the same tool that the rule may compare a failure with.
    sound: Vec<&'a Exchange>,
}

impl Confirmer<'_> {
    /// The place of `sent` among the generated calls.
    pub(super) fn generated_call(&self, sent: &Arc<Sent>) -> Option<usize> {
        self.record.generated.calls.iter().position(|call| Arc::ptr_eq(&call.sent, sent))
    }

    /// Gives the finding the smallest call that shows it. `room` says how many more may be tried.
    pub(super) async fn replay_call(
        &self,
        judgement: &mut Judgement,
        key: &str,
        place: usize,
        room: &mut usize,
    ) -> Repeated {
        let call = &self.record.generated.calls[place];
        let whole_run = Some(self.whole_run(judgement.rule, call.sent.revision));
        // A finding with a command of its own is not repeated with its scenario.
        judgement.draft(key).certain().reproduce = whole_run.clone();
        let has_calls = || self.caller.calls_left(call.tool()) > 0;
        let is_tried = judgement.is_serious(key) && *room > 0 && has_calls();
        *room -= usize::from(is_tried);
        if is_tried
            && let Some((mut smallest, remark, is_alone)) =
                self.shrink(judgement.rule, key, place).await
        {
            judgement.draft(key).adopt(std::mem::take(smallest.draft(key)), &remark);
            if !is_alone {
                judgement.draft(key).reproduce = whole_run;
            }
            return Repeated::Stands;
        }
        let obstacle = match () {
            () if !has_calls() => Some(Omission::OverBudget),
            () if deadline::has_passed() => Some(Omission::OutOfTime),
            () => (!is_tried).then_some(Omission::Unanswered),
        };
        // A reply is evidence by itself. Silence and an exit may have other causes.
        match self.record.exchanges().find(|x| Arc::ptr_eq(&x.sent, &call.sent)) {
            Some(first) if first.has_timed_out() => {
                obstacle.map_or(Repeated::NotAgain, Repeated::Prevented)
            }
            Some(first) if first.has_exited() && obstacle.is_none() => Repeated::NotAgain,
            _ => Repeated::Stands,
        }
    }

    /// The judgement of the smallest call, a remark on it, and whether it needs no earlier call.
    async fn shrink(
        &self,
        rule: &'static Rule,
        key: &str,
        place: usize,
    ) -> Option<(Judgement, String, bool)> {
        let (record, calls) = (self.record, &self.record.generated.calls);
        let revision = calls[place].sent.revision;
        let mut conversations = record.plain_transcripts().filter(|it| it.revision == revision);
        let (main, tools) =
            conversations.find_map(|it| Some((it, it.listing(ListKind::Tools)?)))?;
        let mut finding = GeneratedFinding {
            confirmer: self,
            rule,
            key,
            revision,
            tools,
            main,
            sound: Vec::new(),
        };
        let siblings = record.exchanges().filter(|x| x.probe() == GENERATED);
        let mut siblings = Vec::from_iter(siblings.filter(|x| x.subject() == calls[place].tool()));
        siblings.sort_by_key(|x| (x.has_failed(), x.result().is_none()));
        let sound = siblings.into_iter().find(|x| x.result().is_some() && !finding.is_shown_by(x));
        finding.sound.extend(sound);

        let failing = replay::again(&calls[place]);
        for places in histories(calls, place) {
            let earlier = places.iter().map(|it| replay::again(&calls[*it]));
            let earlier = Vec::from_iter(earlier);
            let Some(first) = finding.confirm(&earlier, &failing).await else { continue };
            let smallest = finding.reduce(&earlier, failing.clone()).await;
            let is_smaller = smallest.arguments != failing.arguments;
            let again = if is_smaller { finding.confirm(&earlier, &smallest).await } else { None };
            let (judgement, last) = again.unwrap_or(first);
            let names: indexmap::IndexSet<_> =
                places.iter().map(|it| format!("`{}`", calls[*it].tool())).collect();
            return Some((judgement, remark(&last, &Vec::from_iter(names)), places.is_empty()));
        }
        None
    }

    /// The same seed gives the same calls, each with the ids that this time's results give.
    fn whole_run(&self, rule: &Rule, revision: Revision) -> Vec<String> {
        let calls = self.caller.calls;
        let policy = calls.policy.to_possible_value().unwrap_or_default();
        let (policy, examples, seed) = (policy.get_name(), calls.examples(), calls.seed());
        let budget =
            calls.settings.max_calls.map(|most| format!(" --max-calls {most}")).unwrap_or_default();
        let line = format!(
            "mcpbench run --only {} --launches 0 --calls {policy} --examples {examples} --seed {seed}{budget} --revision {revision}",
            rule.id
        );
        line.split(' ').map(Into::into).collect()
    }
}

fn remark(last: &Exchange, earlier: &[String]) -> String {
    let arguments = secrets::excerpt(&last.request.params["arguments"].to_string(), 0, 200);
    let after = match earlier {
        [] => String::new(),
        names => format!(", after calling {}", text::some_of(names, 3)),
    };
    format!("The smallest arguments for `{}` that show it are `{arguments}`{after}", last.subject())
}

/// The earlier calls to try, fewest first: none, those that gave its values, those and the one
/// just before it, and all of its launch.
fn histories(calls: &[GeneratedCall], place: usize) -> Vec<BTreeSet<usize>> {
    let with_sources = |mut wanted: Vec<usize>| {
        let mut found = BTreeSet::new();
        while let Some(next) = wanted.pop() {
            if found.insert(next) {
                wanted.extend(calls[next].reused.iter().map(|(_, source)| source));
            }
        }
        found.remove(&place);
        found
    };
    let all = calls[place].first.max(place.saturating_sub(MOST_EARLIER_CALLS))..place;
    let mut histories = vec![
        BTreeSet::new(),
        with_sources(vec![place]),
        with_sources(all.clone().last().into_iter().chain([place]).collect()),
        with_sources(all.chain([place]).collect()),
    ];
    histories.dedup();
    histories
}

impl GeneratedFinding<'_> {
    fn judge(&self, mut record: Record, calls: Option<&Exchange>) -> Option<Judgement> {
        record.transcripts.push(self.main.with_only(self.sound.iter().copied().chain(calls)));
        (record.transport, record.revision) =
            (self.confirmer.record.transport, Some(self.revision));
        record.revisions = vec![self.revision];
        Some(self.confirmer.judge_again(self.rule, &mut record))
            .filter(|it| it.is_serious(self.key))
    }

    fn is_shown_by(&self, call: &Exchange) -> bool {
        self.judge(Record::default(), Some(call)).is_some()
    }

    async fn launch<'c>(&self, caller: Caller<'c>, earlier: &[Call]) -> Option<Replay<'c>> {
        let mut replay = Replay::open(caller, self.revision, 0).await?;
        for call in earlier {
            if replay.session.is_broken() || replay.call(call).await.is_err() {
                replay.session.finish().await;
                return None;
            }
        }
        Some(replay)
    }

    /// Makes these calls and no others on a new launch.
    async fn confirm(&self, earlier: &[Call], last: &Call) -> Option<(Judgement, Exchange)> {
        let usual = self.confirmer.caller;
        let calls =
            Calls { timeout: usual.calls.timeout.saturating_mul(PATIENCE), ..usual.calls.clone() };
        let mut caller = self.launch(usual.with(&calls), earlier).await?;
        let made = caller.call(last).await;
        Some((self.judge(caller.session.finish().await, None)?, made.ok()?.0))
    }

    /// Trials share a launch for as long as the server lasts.
    async fn reduce(&self, earlier: &[Call], mut smallest: Call) -> Call {
        let tool =
            self.tools.items().find(|tool| tool["name"] == smallest.name).unwrap_or_default();
        let (input, is_valid) = (Input::of(tool, self.revision), smallest.is_valid);
        let (mut trials, mut launches, mut time_outs) = (0, 0, 0);
        let (mut caller, mut tried) = (None::<Replay>, std::collections::HashSet::new());
        'rounds: loop {
            let candidates = smaller::than(&smallest.arguments);
            let verdicts = input.admits(candidates.clone()).unwrap_or_default();
            for (arguments, _) in candidates.into_iter().zip(verdicts).filter(|it| it.1 == is_valid)
            {
                if !tried.insert(arguments.to_string()) {
                    continue;
                }
                trials += 1;
                launches += usize::from(caller.is_none());
                if trials > MOST_TRIALS || launches > MOST_LAUNCHES || time_outs == MOST_TIME_OUTS {
                    break 'rounds;
                }
                if caller.is_none() {
                    caller = self.launch(self.confirmer.caller, earlier).await;
                }
                let (Some(open), planned) = (&mut caller, smallest.with(arguments)) else {
                    break 'rounds;
                };
                let Ok((exchange, _)) = open.call(&planned).await else { break 'rounds };
                time_outs += usize::from(exchange.has_timed_out());
                if let Some(lost) = caller.take_if(|it| it.session.is_broken()) {
                    lost.session.finish().await;
                }
                if self.is_shown_by(&exchange) {
                    smallest = planned;
                    continue 'rounds;
                }
            }
            break;
        }
        if let Some(caller) = caller {
            caller.session.finish().await;
        }
        smallest
    }
}
