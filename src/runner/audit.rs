//! Finds the revisions that a server speaks, each on a connection of its own, and runs the
//! scenarios on them.
//!
//! Launches are the audit's whole cost, so stdio servers run side by side. Over HTTP the
//! conversations take turns, because there they share one process that any of them may kill.

mod alone;
mod capable;
mod host_start;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::time::{Duration, Instant};

use futures::future::{Either, OptionFuture, join};
use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use self::alone::Retry;
pub(crate) use self::alone::{Repetition, repeat};
use self::capable::Spare;
use self::host_start::HostStarts;
use super::Plan;
use crate::caller::{Caller, FailedOpenings, Session, Share};
use crate::client::Profile;
use crate::deadline;
use crate::measure::tokens;
use crate::protocol::{Revision, json};
use crate::record::{Exchange, Failure, ProbeSet, Record};
use crate::scenario::{Run, Scenario, idling};

/// How long conversations have, after `--max-time`, to close and hand in their transcripts.
const TIME_TO_CLOSE: Duration = Duration::from_millis(500);

/// A connection to make: the usual one in a revision, or a scenario's own.
#[derive(Clone, Copy)]
struct Opening {
    revision: Revision,
    scenario: Option<&'static Scenario>,
}

/// Which scenarios a connection gets, beside those for every connection.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Other,
    FirstOfEra,
    Measured,
}

struct Audit<'a> {
    caller: Caller<'a>,
    plan: &'a Plan,
    record: RefCell<Record>,
    dial_failure: RefCell<Option<Failure>>,
    is_measured: Cell<bool>,
    tried: RefCell<Vec<Opening>>,
    /// How many of the further connections still wait for their first reply.
    starting: Cell<usize>,
    /// Connections that went wrong, perhaps only because another copy of the server was running.
    /// Absent once connections take turns.
    retries: RefCell<Option<Vec<Retry>>>,
    repetition: Option<&'a Repetition>,
    spare: RefCell<Option<Spare<'a>>>,
    host_starts: HostStarts,
    started: Instant,
}

/// Gives the record, and the first failure to connect. Leaves a launched HTTP server running.
pub async fn audit(caller: Caller<'_>, plan: &Plan) -> (Record, Option<Failure>) {
    let audit = Audit::new(caller, plan);
    audit.retries.replace(Some(Vec::new()));
    if deadline::limit_after(TIME_TO_CLOSE, Box::pin(audit.run())).await.is_err() {
        audit.note_unfinished(None);
    }
    let (mut record, dial_failure) = audit.conclude();
    if let Some(span) = plan.idle
        && deadline::limit(Box::pin(idling::run(caller, span, &mut record))).await.is_err()
    {
        record.unfinished.push(ProbeSet::Idling.id().into());
    }
    for scenario in plan.scenarios.iter().filter(|it| it.transports.contains(&caller.transport())) {
        if let Run::Last(run) = scenario.run
            && (deadline::has_passed()
                || deadline::limit_after(TIME_TO_CLOSE, run(caller, &plan.rungs, &mut record))
                    .await
                    .is_err()
                || deadline::has_passed())
        {
            record.unfinished.push(scenario.id().into());
        }
    }
    record.left_out.extend(caller.take_left_out());
    (record, dial_failure)
}

async fn run_all(conversations: impl Iterator<Item: Future<Output = ()>>, side_by_side: bool) {
    stream::iter(conversations).for_each_concurrent((!side_by_side).then_some(1), |it| it).await;
}

impl Opening {
    fn usual(revision: Revision) -> Self {
        Self { revision, scenario: None }
    }

    /// The id of the scenario whose own connection it is, else nothing.
    fn owner(self) -> &'static str {
        self.scenario.map_or("", |scenario| scenario.id())
    }
}

impl<'a> Audit<'a> {
    fn new(caller: Caller<'a>, plan: &'a Plan) -> Self {
        let (record, dial_failure, is_measured, tried, retries, spare) = Default::default();
        Self {
            caller,
            plan,
            record,
            dial_failure,
            is_measured,
            tried,
            starting: Cell::new(0),
            retries,
            repetition: None,
            spare,
            host_starts: HostStarts::default(),
            started: Instant::now(),
        }
    }

    fn conclude(self) -> (Record, Option<Failure>) {
        let mut record = self.record.into_inner();
        record.transport = self.caller.transport();
        record.transcripts.sort_by_key(|transcript| {
            let asked =
                transcript.opening().map(|x| x.request.params["protocolVersion"].to_string());
            let is_usual = transcript.exchanges.first().is_some_and(|x| x.sent.scenario.is_empty());
            Reverse((transcript.revision, transcript.established, is_usual, asked))
        });
        record.left_out.extend(self.caller.take_left_out());
        record.revisions.sort();
        record.revision = match self.plan.revision {
            Some(wanted) => record.revisions.contains(&wanted).then_some(wanted),
            None => record.revisions.last().copied(),
        };
        (record, self.dial_failure.into_inner())
    }

    /// `--max-time` has kept a scenario from its own connection, or else a revision from its lists.
    fn note_unfinished(&self, scenario: Option<&Scenario>) {
        let set = scenario.map_or(ProbeSet::Lists, |it| it.sends);
        self.record.borrow_mut().unfinished.push(set.id().into());
    }

    /// Launches that run side by side need both cores, and their exits hardly any. So the
    /// tokenizer is loaded once the last of them has answered.
    fn load_tokenizer_unless_starting(&self) {
        if self.plan.weighs && self.starting.get() == 0 {
            tokens::preload();
        }
    }

    async fn run(&self) {
        if self.needs_one_connection() || !self.has_copies() {
            self.load_tokenizer_unless_starting();
        }
        if self.needs_one_connection() {
            return self.run_on_one_connection().await;
        }
        let legacy =
            self.plan.revision.filter(|it| !it.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
        let open = async |it, give_up: &_| self.open(Opening::usual(it), Some(give_up)).await;
        let mut leads = self.caller.open_both_eras(legacy, open).await;
        if leads.is_empty() {
            self.close_spare().await;
            let falls_back = self.caller.falls_back_on_sse(&self.record.borrow());
            if falls_back.await {
                self.record.borrow_mut().transcripts.clear();
                leads.extend(self.open(Opening::usual(legacy), None).await);
            }
        }
        let mut further = self.further_openings(&leads);
        let roles: Vec<_> = leads.iter().map(|lead| self.assign_role(lead.revision)).collect();
        let as_host = self.choose_host_launch(&leads, &mut further);
        let as_host = OptionFuture::from(as_host.map(|it| Box::pin(self.converse_as_host(it))));
        self.starting.set(further.len());
        self.load_tokenizer_unless_starting();
        let further = further.into_iter().map(|opening| self.open_and_converse(opening));
        let leads =
            leads.into_iter().zip(roles).map(|(lead, role)| self.converse(lead, role, None));
        let conversations = leads.map(Either::Left).chain(further.map(Either::Right));
        join(run_all(conversations, self.has_copies()), as_host).await;
        let is_undisturbed = self.retries.borrow().as_ref().is_some_and(Vec::is_empty);
        if !is_undisturbed {
            self.close_spare().await;
        }
        let side_by_side = is_undisturbed && self.has_copies();
        self.retry_alone().await;
        self.converse_as_capable(side_by_side).await;
        Box::pin(self.confirm_host_start()).await;
    }

    /// Whether no selected rule judges another revision or another client.
    fn needs_one_connection(&self) -> bool {
        let connects_anew = |it: &&Scenario| matches!(it.run, Run::Alone(_) | Run::Capable(_));
        let seeks_newest = self.has_copies() && !self.plan.scenarios.iter().any(connects_anew);
        !self.plan.every_revision && (self.plan.revision.is_some() || seeks_newest)
    }

    async fn run_on_one_connection(&self) {
        self.retries.borrow_mut().take_if(|_| self.plan.revision.is_some());
        let mut failed = FailedOpenings::default();
        let found = self.caller.find(&Profile::default(), self.plan.revision, &mut failed).await;
        self.record.replace(failed.record);
        self.dial_failure.replace(failed.dial_failure);
        if let Some(session) = found {
            self.take_up(Opening::usual(session.revision), session).await;
            self.retry_alone().await;
        } else if deadline::has_passed() {
            self.note_unfinished(None);
        }
    }

    fn further_openings(&self, leads: &[Session<'_>]) -> Vec<Opening> {
        let modern = leads.iter().find(|it| it.revision.is_modern());
        let greeting = modern.map(Session::greeting).unwrap_or_default();
        let has_handshake = leads.iter().any(|lead| !lead.revision.is_modern());
        let is_refusal =
            |x: &Exchange| x.method() == "initialize" && x.reply.is_some() && !x.was_turned_away();
        let was_refused = self.record.borrow().exchanges().any(is_refusal);
        let is_worth_asking = |revision: &Revision| {
            let is_claimed = json::items(&greeting["supportedVersions"])
                .iter()
                .any(|it| it == revision.as_str());
            !revision.is_modern()
                && (has_handshake || was_refused || is_claimed)
                && (self.plan.every_revision || leads.is_empty())
        };
        let mut openings: Vec<_> =
            Revision::ALL.into_iter().rev().filter(is_worth_asking).map(Opening::usual).collect();
        openings.extend(leads.iter().flat_map(|lead| self.own_openings(lead.revision)));
        let is_same = |a: &Opening, b: &Opening| (a.revision, a.owner()) == (b.revision, b.owner());
        openings.retain(|opening| !self.tried.borrow().iter().any(|it| is_same(it, opening)));
        openings
    }

    /// The connections that scenarios open themselves at `revision`.
    fn own_openings(&self, revision: Revision) -> impl Iterator<Item = Opening> {
        let is_due = move |it: &&Scenario| {
            matches!(it.run, Run::Alone(_)) && it.applies_to(revision, self.caller.transport())
        };
        let scenarios = self.plan.scenarios.iter().copied().filter(is_due);
        scenarios.map(move |it| Opening { revision, scenario: Some(it) })
    }

    async fn open_and_converse(&self, opening: Opening) {
        let opened = self.open(opening, None).await;
        self.starting.update(|it| it.saturating_sub(1));
        self.load_tokenizer_unless_starting();
        if let Some(session) = opened {
            self.take_up(opening, session).await;
        }
    }

    async fn take_up(&self, opening: Opening, session: Session<'a>) {
        let agreed = session.revision;
        let is_known =
            agreed != opening.revision && self.record.borrow().revisions.contains(&agreed);
        match opening.scenario {
            Some(_) => self.converse(session, Role::Other, opening.scenario).await,
            // The revision that was offered instead has a connection of its own.
            None if is_known && self.plan.every_revision => {
                let part = session.finish().await;
                self.record.borrow_mut().append(part);
            }
            None => self.converse(session, self.assign_role(agreed), None).await,
        }
    }

    /// Gives the session if its opening worked, and otherwise keeps its transcript.
    async fn open(
        &self,
        opening: Opening,
        give_up: Option<&CancellationToken>,
    ) -> Option<Session<'a>> {
        self.tried.borrow_mut().push(opening);
        let dialed = self.caller.dial(Profile::default(), opening.revision).await;
        if dialed.is_err() && deadline::has_passed() {
            self.note_unfinished(opening.scenario);
        }
        let mut session =
            dialed.map_err(|it| _ = self.dial_failure.borrow_mut().get_or_insert(it)).ok()?;
        session.scenario = opening.owner();
        if let Some(Scenario { run: Run::Alone(open), .. }) = opening.scenario {
            open(&mut session).await;
            if !session.has_ended {
                return Some(session);
            }
        } else if session.open(give_up).await.is_ok() {
            return Some(session);
        }
        for scenario in &self.plan.scenarios {
            if let Run::IfRefused(body) = scenario.run {
                scenario.run_in(&mut session, body).await;
            }
        }
        self.keep_spare(opening, &mut session).await;
        let part = session.finish().await;
        if deadline::has_passed() {
            self.note_unfinished(opening.scenario);
        }
        self.doubt_opening(opening, &part);
        self.record.borrow_mut().append(part);
        None
    }

    fn assign_role(&self, revision: Revision) -> Role {
        let revisions = &mut self.record.borrow_mut().revisions;
        let leads_era = is_new_era(revisions, revision);
        if !revisions.contains(&revision) {
            revisions.push(revision);
        }
        let is_wanted = self.plan.revision.is_none_or(|wanted| wanted == revision);
        match is_wanted && !self.is_measured.replace(true) {
            true => Role::Measured,
            false if leads_era && self.plan.every_revision => Role::FirstOfEra,
            false => Role::Other,
        }
    }

    /// Keeps some of each tool's budget for the capable client and for generated calls.
    fn share_of(&self, session: &Session<'_>, role: Role) -> Share {
        let calls = self.caller.calls;
        let is_planned = |set| self.plan.scenarios.iter().any(|it| it.sends == set);
        let spoken = &self.record.borrow().revisions;
        let has_both_eras = spoken.iter().any(|it| it.is_modern() != session.revision.is_modern());
        let mut reserve = 0;
        if is_planned(ProbeSet::CapableCalls) {
            reserve += 1 + usize::from(has_both_eras);
        }
        if is_planned(ProbeSet::GeneratedCalls) {
            reserve += calls.examples().min(calls.max_calls().unwrap_or(0) * 2 / 3);
        }
        reserve += self.plan.idle.map_or(0, |_| idling::CALLS);
        let takes_turns = has_both_eras && self.plan.every_revision;
        Share::Plain { reserve, is_measured_era: takes_turns.then_some(role == Role::Measured) }
    }

    async fn converse(&self, mut session: Session<'a>, role: Role, own: Option<&'static Scenario>) {
        self.run_scenarios(&mut session, role).await;
        if role == Role::Measured && self.command_for_host().is_some() {
            self.host_starts.learn_from(&mut session);
        }
        self.end_conversation(session, role, own).await;
    }

    async fn run_scenarios(&self, session: &mut Session<'_>, role: Role) {
        let revision = session.revision;
        (session.is_lead, session.reconnects) = (role > Role::Other, true);
        session.confirming = self.repetition.map(|it| it.provoker);
        if self.repetition.is_none() {
            session.share = self.share_of(session, role);
        }
        for scenario in &self.plan.scenarios {
            let body = match scenario.run {
                Run::OnEvery(body) if role > Role::Other || self.plan.every_revision => body,
                Run::InEachEra(body) if role > Role::Other => body,
                Run::Once(body) if role == Role::Measured => body,
                Run::InOtherEra(body) if role == Role::FirstOfEra => body,
                _ => continue,
            };
            if self.repetition.is_none_or(|it| it.includes(scenario, revision)) {
                scenario.run_in(session, body).await;
            }
            // Its calls are left to the next try, so that none is made twice.
            if role == Role::Measured && self.may_be_locked_out(session) {
                break;
            }
        }
    }

    async fn end_conversation(
        &self,
        session: Session<'_>,
        role: Role,
        own: Option<&'static Scenario>,
    ) {
        let opening = Opening { revision: session.revision, scenario: own };
        let is_doubted = self.may_be_locked_out(&session);
        let part = session.finish().await;
        if is_doubted {
            self.plan_retry(opening, Some(role), &part);
        }
        self.record.borrow_mut().append(part);
    }
}

fn is_new_era(spoken: &[Revision], revision: Revision) -> bool {
    spoken.iter().all(|known| known.is_modern() != revision.is_modern())
}
