//! Makes connections again, one at a time, where mcpbench itself may have been the trouble. A
//! server that holds a lock or a port can run only once at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{Audit, Opening, Role, is_new_era};
use crate::caller::{Caller, LEAST_GRACE, Session, giving_up_at};
use crate::protocol::{ListKind, Revision, Transport, codes};
use crate::record::probes::UNKNOWN_METHOD;
use crate::record::{Crash, Exchange, Failure, Occasion, ProbeSet, Record, Sent, Transcript};
use crate::runner::Plan;
use crate::scenario::Scenario;

pub(super) struct Retry {
    opening: Opening,
    /// Absent if it was the opening that went wrong.
    role: Option<Role>,
    /// The first request of each transcript of the first try.
    first_try: Vec<Arc<Sent>>,
}

/// The part of the audit that shows some errors, for confirming them.
pub(crate) struct Repetition {
    /// The revisions to connect at, newest first.
    pub revisions: Vec<Revision>,
    /// The revisions at which the errors were seen. At the others, only the lists are asked for.
    pub seen_at: Vec<Revision>,
    /// The id of the one scenario that may provoke the server, or nothing.
    pub provoker: &'static str,
}

impl Repetition {
    pub(super) fn includes(&self, scenario: &Scenario, revision: Revision) -> bool {
        scenario.sends == ProbeSet::Lists || self.seen_at.contains(&revision)
    }
}

pub(crate) async fn repeat(caller: Caller<'_>, plan: &Plan, repetition: &Repetition) -> Record {
    let audit = Audit { repetition: Some(repetition), ..Audit::new(caller, plan) };
    for revision in &repetition.revisions {
        let Some(session) = audit.open(Opening::usual(*revision), None).await else { continue };
        audit.converse(session, audit.assign_role(*revision), None).await;
    }
    let spoken = audit.record.borrow().revisions.clone();
    let leads = spoken.chunk_by(|a, b| a.is_modern() == b.is_modern()).map(|era| era[0]);
    for opening in leads.flat_map(|revision| audit.own_openings(revision)) {
        audit.open_and_converse(opening).await;
    }
    audit.converse_as_capable(false).await;
    audit.conclude().0
}

impl Audit<'_> {
    pub(super) fn has_copies(&self) -> bool {
        self.caller.transport() == Transport::Stdio && self.retries.borrow().is_some()
    }

    /// Plans another try of a failed opening, unless it was refused as any server may refuse it.
    pub(super) fn doubt_opening(&self, opening: Opening, part: &Record) {
        let is_unusual = |x: &Exchange| match x.error_code() {
            Some(code) if x.method() == "initialize" => !matches!(
                code,
                codes::UNSUPPORTED_VERSION
                    | codes::INVALID_PARAMS
                    | codes::METHOD_NOT_FOUND
                    | codes::INVALID_REQUEST
            ),
            Some(code) => code == codes::INTERNAL_ERROR,
            None => x.is_silent(),
        };
        let mut own = part.exchanges().filter(|x| x.sent.scenario == opening.owner());
        if own.any(|x| x.has_exited() || (self.has_copies() && is_unusual(x))) {
            self.plan_retry(opening, None, part);
        }
    }

    /// Whether the server has declared tools and cannot list them, while other copies run.
    pub(super) fn may_be_locked_out(&self, session: &Session<'_>) -> bool {
        let has_failed = |x: &Exchange| x.error().is_some() || x.has_exited() || x.is_silent();
        let listing = session.listing(ListKind::Tools).filter(|_| session.declares("tools"));
        self.has_copies() && listing.is_some_and(|it| has_failed(&it.pages[0]))
    }

    pub(super) fn plan_retry(&self, opening: Opening, role: Option<Role>, part: &Record) {
        let first_try = part.transcripts.iter().filter_map(first_request).cloned().collect();
        if let Some(retries) = &mut *self.retries.borrow_mut() {
            retries.push(Retry { opening, role, first_try });
        }
    }

    /// What comes of each try replaces the first.
    pub(super) async fn retry_alone(&self) {
        let mut retries = self.retries.take().unwrap_or_default();
        retries.sort_by_key(|retry| retry.role != Some(Role::Measured));
        let is_stdio = self.caller.transport() == Transport::Stdio;
        let copies_coexist = is_stdio && copies_coexist(&self.record.borrow());
        let mut cannot_list = false;
        for retry in retries {
            match retry.role {
                // It failed alone too, so the other copies were not the cause.
                Some(_) if cannot_list => {}
                Some(role) => cannot_list = !self.retry_conversation(&retry, role).await,
                None => self.retry_opening(&retry, copies_coexist).await,
            }
        }
    }

    /// Tells whether the tools were listed.
    async fn retry_conversation(&self, retry: &Retry, role: Role) -> bool {
        let Some(session) = self.open(retry.opening, None).await else { return false };
        self.take_first_try(retry);
        let before = self.record.borrow().transcripts.len();
        self.converse(session, role, retry.opening.scenario).await;
        let record = self.record.borrow();
        let mut listings =
            record.transcripts[before..].iter().filter_map(|it| it.listing(ListKind::Tools));
        listings.any(|listing| listing.pages[0].result().is_some())
    }

    async fn retry_opening(&self, retry: &Retry, copies_coexist: bool) {
        let is_first_try =
            |x: &&Exchange| retry.first_try.iter().any(|it| Arc::ptr_eq(it, &x.sent));
        let was_silent =
            self.record.borrow().exchanges().filter(is_first_try).any(Exchange::is_silent);
        let patience = self.patience_for_silent(retry.opening);
        if was_silent && patience.is_none() {
            return;
        }
        let crashes = self.take_first_try(retry);
        let end = sleep(patience.filter(|_| was_silent).unwrap_or(Duration::MAX));
        let opened = giving_up_at(end, async |it| self.open(retry.opening, Some(it)).await).await;
        let Some(session) = opened else { return };
        if copies_coexist {
            self.record.borrow_mut().crashes.extend(crashes);
        }
        let is_lead = retry.opening.scenario.is_none()
            && is_new_era(&self.record.borrow().revisions, session.revision);
        let further = if is_lead {
            self.further_openings(std::slice::from_ref(&session))
        } else {
            Vec::new()
        };
        self.take_up(retry.opening, session).await;
        for opening in further {
            self.open_and_converse(opening).await;
        }
    }

    /// How long to wait for an opening that got no answer, if it is worth another try. A server
    /// that ignores every unknown method has not been kept from answering `server/discover`.
    fn patience_for_silent(&self, opening: Opening) -> Option<Duration> {
        let record = self.record.borrow();
        let answers_unknown = |x: &Exchange| x.probe() == UNKNOWN_METHOD && x.reply.is_some();
        let is_owed = !opening.revision.is_modern() || record.exchanges().any(answers_unknown);
        let established = record.transcripts.iter().filter(|it| it.established);
        let quickest = established.filter_map(|it| it.opening()?.elapsed()).min()?;
        is_owed.then(|| LEAST_GRACE.max(3 * quickest))
    }

    /// Sets the first try apart, and gives its exits at the start.
    fn take_first_try(&self, retry: &Retry) -> Vec<Crash> {
        let is_first_try = |it: &mut Transcript| {
            first_request(it)
                .is_some_and(|first| retry.first_try.iter().any(|it| Arc::ptr_eq(it, first)))
        };
        let mut record = self.record.borrow_mut();
        let first_try = Vec::from_iter(record.transcripts.extract_if(.., is_first_try));
        let crashes = first_try.iter().filter_map(crash_at_start).collect();
        record.first_tries.extend(first_try);
        crashes
    }
}

fn first_request(transcript: &Transcript) -> Option<&Arc<Sent>> {
    Some(&transcript.exchanges.first()?.sent)
}

/// Whether two processes were seen to serve at the same time.
pub(super) fn copies_coexist(record: &Record) -> bool {
    let serving = |transcript: &Transcript| {
        let served = transcript.exchanges.iter().filter(|x| x.result().is_some());
        let mut times = served.filter_map(Exchange::replied_at);
        Some((times.next()?, times.next_back()?))
    };
    let mut spans: Vec<_> = record.transcripts.iter().filter_map(serving).collect();
    spans.sort();
    spans.windows(2).any(|pair| pair[1].0 < pair[0].1)
}

fn crash_at_start(transcript: &Transcript) -> Option<Crash> {
    let Failure::Exited(how) = transcript.exchanges.first()?.death()?.clone() else { return None };
    Some(Crash { occasion: Occasion::BesideCopies, how, stderr: transcript.stderr.clone() })
}
