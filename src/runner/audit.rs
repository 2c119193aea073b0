//! Finds the revisions that a server speaks, each on a connection of its own, and runs the
//! scenarios on them.
//!
//! Launches are the audit's whole cost, so stdio servers run side by side. Over HTTP the
//! conversations take turns, because there they share one process that any of them may kill.

mod alone;
mod capable;
mod eras;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::time::Duration;

use futures::future::{join, join_all};
use tokio_util::sync::CancellationToken;

use self::alone::Retry;
pub(crate) use self::alone::{Repetition, repeat};
use self::capable::Spare;
use super::{Plan, connect};
use crate::client::{Connection, Profile, Shutdown};
use crate::deadline;
use crate::protocol::{Revision, Transport, json};
use crate::record::{Exchange, Failure, Record};
use crate::scenario::{Context, Run, Scenario, Session, lists};

/// How long an opening may still take once that of the other era has been answered.
const LEAST_GRACE: Duration = Duration::from_secs(3);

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
    context: &'a Context<'a>,
    plan: &'a Plan,
    record: RefCell<Record>,
    dial_failure: RefCell<Option<Failure>>,
    is_measured: Cell<bool>,
    tried: RefCell<Vec<Opening>>,
    /// Connections that went wrong, perhaps only because another copy of the server was running.
    /// Absent once connections take turns.
    retries: RefCell<Option<Vec<Retry>>>,
    repetition: Option<&'a Repetition>,
    spare: RefCell<Option<Spare>>,
}

/// Gives the record, and the first failure to connect. Leaves a launched HTTP server running.
pub async fn audit(context: &Context<'_>, plan: &Plan) -> (Record, Option<Failure>) {
    let audit = Audit::new(context, plan);
    audit.retries.replace(Some(Vec::new()));
    if deadline::limit_after(TIME_TO_CLOSE, Box::pin(audit.run())).await.is_err() {
        audit.note_unfinished(None);
    }
    let (mut record, dial_failure) = audit.conclude();
    for scenario in
        plan.scenarios.iter().filter(|it| it.transports.contains(&context.dialer.transport()))
    {
        if let Run::Last(run) = scenario.run
            && (deadline::has_passed()
                || deadline::limit_after(TIME_TO_CLOSE, run(context, &mut record)).await.is_err()
                || deadline::has_passed())
        {
            record.unfinished.push(scenario.id().into());
        }
    }
    (record, dial_failure)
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
    fn new(context: &'a Context<'a>, plan: &'a Plan) -> Self {
        let (record, dial_failure, is_measured, tried, retries, spare) = Default::default();
        Self {
            context,
            plan,
            record,
            dial_failure,
            is_measured,
            tried,
            retries,
            repetition: None,
            spare,
        }
    }

    fn conclude(self) -> (Record, Option<Failure>) {
        let mut record = self.record.into_inner();
        record.transport = self.context.dialer.transport();
        record.transcripts.sort_by_key(|transcript| {
            let asked =
                transcript.opening().map(|x| x.request.params["protocolVersion"].to_string());
            let is_usual = transcript.exchanges.first().is_some_and(|x| x.sent.scenario.is_empty());
            Reverse((transcript.revision, transcript.established, is_usual, asked))
        });
        record.revisions.sort();
        record.revision = match self.plan.revision {
            Some(wanted) => record.revisions.contains(&wanted).then_some(wanted),
            None => record.revisions.last().copied(),
        };
        (record, self.dial_failure.into_inner())
    }

    /// `--max-time` has kept a scenario from its own connection, or else a revision from its lists.
    fn note_unfinished(&self, scenario: Option<&Scenario>) {
        self.record.borrow_mut().unfinished.push(scenario.unwrap_or(&lists::SCENARIO).id().into());
    }

    async fn run(&self) {
        let wanted = self.plan.revision;
        if let (Some(wanted), false) = (wanted, self.plan.every_revision) {
            self.retries.take();
            self.open_and_converse(Opening::usual(wanted)).await;
            if self.try_sse(wanted).await {
                self.open_and_converse(Opening::usual(wanted)).await;
            }
            return;
        }
        let legacy = wanted.filter(|it| !it.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
        let mut leads = self.open_both_eras(legacy).await;
        if leads.is_empty() && self.try_sse(legacy).await {
            leads.extend(self.open(Opening::usual(legacy), None).await);
        }
        if leads.is_empty() {
            self.close_spare().await;
        }
        let further = self.further_openings(&leads);
        let further = further.into_iter().map(|opening| self.open_and_converse(opening));
        let roles: Vec<_> = leads.iter().map(|lead| self.assign_role(lead.revision())).collect();
        let leads =
            leads.into_iter().zip(roles).map(|(lead, role)| self.converse(lead, role, None));
        if self.context.dialer.transport() == Transport::Stdio {
            join(join_all(leads), join_all(further)).await;
        } else {
            for conversation in leads {
                conversation.await;
            }
            for conversation in further {
                conversation.await;
            }
        }
        let is_undisturbed = self.retries.borrow().as_ref().is_some_and(Vec::is_empty);
        if !is_undisturbed {
            self.close_spare().await;
        }
        let side_by_side = is_undisturbed && self.has_copies();
        self.retry_alone().await;
        self.converse_as_capable(side_by_side).await;
    }

    /// Falls back on HTTP+SSE where Streamable HTTP was refused as that transport's servers do.
    async fn try_sse(&self, revision: Revision) -> bool {
        let was_refused =
            !revision.is_modern() && connect::was_refused_as_by_sse(&self.record.borrow());
        let is_sse = connect::falls_back_on_sse(self.context.dialer, was_refused).await;
        if is_sse {
            self.record.borrow_mut().transcripts.clear();
        }
        is_sse
    }

    fn further_openings(&self, leads: &[Connection]) -> Vec<Opening> {
        let discovered =
            leads.iter().filter(|it| it.revision().is_modern()).find_map(Connection::opening);
        let greeting = discovered.as_ref().and_then(Exchange::result).unwrap_or_default();
        let has_handshake = leads.iter().any(|lead| !lead.revision().is_modern());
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
        for scenario in self.plan.scenarios.iter().filter(|it| matches!(it.run, Run::Alone { .. }))
        {
            let revisions = leads.iter().map(Connection::revision);
            let revisions =
                revisions.filter(|it| scenario.applies_to(*it, self.context.dialer.transport()));
            openings
                .extend(revisions.map(|revision| Opening { revision, scenario: Some(scenario) }));
        }
        let is_same = |a: &Opening, b: &Opening| (a.revision, a.owner()) == (b.revision, b.owner());
        openings.retain(|opening| !self.tried.borrow().iter().any(|it| is_same(it, opening)));
        openings
    }

    async fn open_and_converse(&self, opening: Opening) {
        if let Some(connection) = self.open(opening, None).await {
            self.take_up(opening, connection).await;
        }
    }

    async fn take_up(&self, opening: Opening, connection: Connection) {
        let agreed = connection.revision();
        let is_known =
            agreed != opening.revision && self.record.borrow().revisions.contains(&agreed);
        match opening.scenario {
            Some(_) => self.converse(connection, Role::Other, opening.scenario).await,
            // The revision that was offered instead has a connection of its own.
            None if is_known && self.plan.every_revision => {
                let transcript = connection.close(Shutdown::PROMPT).await;
                self.record.borrow_mut().transcripts.push(transcript);
            }
            None => self.converse(connection, self.assign_role(agreed), None).await,
        }
    }

    /// The connection if its first request worked; otherwise its transcript is kept.
    async fn open(
        &self,
        opening: Opening,
        give_up: Option<&CancellationToken>,
    ) -> Option<Connection> {
        let own = opening.scenario.and_then(|scenario| match scenario.run {
            Run::Alone { profile, open, .. } => Some((scenario.id(), profile, open)),
            _ => None,
        });
        let profile = own.map_or_else(Profile::default, |(_, profile, _)| profile());
        self.tried.borrow_mut().push(opening);
        let dialed = Connection::dial_as(profile, self.context.dialer, opening.revision).await;
        if dialed.is_err() && deadline::has_passed() {
            self.note_unfinished(opening.scenario);
        }

        let connection =
            dialed.map_err(|it| _ = self.dial_failure.borrow_mut().get_or_insert(it)).ok()?;
        let is_open = match own {
            Some((id, _, open)) => {
                connection.set_scenario(id);
                open(&connection).await
            }
            None => connection.open_unless(give_up).await.is_ok(),
        };
        if is_open {
            return Some(connection);
        }
        let mut session = Session::new(self.context, connection, false);
        for scenario in &self.plan.scenarios {
            if let (Run::IfRefused(body), None) = (scenario.run, own) {
                session.run(scenario, body).await;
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
        let leads_era = !revisions.iter().any(|known| known.is_modern() == revision.is_modern());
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

    async fn converse(&self, connection: Connection, role: Role, own: Option<&'static Scenario>) {
        let opening = Opening { revision: connection.revision(), scenario: own };
        let mut session = Session::new(self.context, connection, role > Role::Other);
        session.confirming = self.repetition.map(|it| it.provoker);
        if let Some(scenario @ Scenario { run: Run::Alone { body: Some(body), .. }, .. }) = own {
            session.run(scenario, *body).await;
        }
        for scenario in &self.plan.scenarios {
            let body = match scenario.run {
                Run::OnEvery(body) if role > Role::Other || self.plan.every_revision => body,
                Run::InEachEra(body) if role > Role::Other => body,
                Run::Once(body) if role == Role::Measured => body,
                Run::InOtherEra(body) if role == Role::FirstOfEra => body,
                _ => continue,
            };
            if self.repetition.is_none_or(|it| it.includes(scenario, opening.revision)) {
                session.run(scenario, body).await;
            }
            // Its calls are left to the next try, so that none is made twice.
            if role == Role::Measured && self.may_be_locked_out(&session) {
                break;
            }
        }
        let is_doubted = self.may_be_locked_out(&session);
        let part = session.finish().await;
        if is_doubted {
            self.plan_retry(opening, Some(role), &part);
        }
        self.record.borrow_mut().append(part);
    }
}
