//! The conversations of the capable client, one in each era. They follow all others, so that
//! they disturb nothing that is measured, and can go by what the plain client has found.

use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;

use super::{Audit, Opening};
use crate::client::{Connection, Profile, Shutdown};
use crate::deadline;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, codes};
use crate::record::probes::{CAPABLE_OPENING, CONTROL_OPENING};
use crate::record::{Exchange, Record};
use crate::scenario::answers::Answers;
use crate::scenario::capable::Capable;
use crate::scenario::{Run, Scenario, Session, capable_client};

/// A legacy server that has refused `server/discover`. Hosts that speak both eras go on with
/// `initialize` in that process, and so does the capable client, or else the plain one.
pub(super) struct Spare {
    pub connection: Connection,
    answers: Arc<Answers>,
}

impl Audit<'_> {
    fn capable_scenarios(&self) -> impl Iterator<Item = &'static Scenario> {
        self.plan.scenarios.iter().copied().filter(|it| matches!(it.run, Run::Capable(_)))
    }

    /// Takes the connection of `session`, if its process can serve another conversation.
    pub(super) async fn keep_spare(&self, opening: Opening, session: &mut Session<'_>) {
        let is_refused = matches!(
            session.opening.as_ref().and_then(Exchange::error_code),
            Some(codes::METHOD_NOT_FOUND | codes::INVALID_PARAMS | codes::INVALID_REQUEST)
        );
        let is_for_capable = self.has_copies() && self.capable_scenarios().next().is_some();
        let is_wanted = is_for_capable || self.seeks_newest_only();
        if !(is_wanted && is_refused && opening.revision.is_modern()) {
            return;
        }
        let Some(mut connection) = session.take_idle_connection() else { return };
        let (answers, revision) = (Arc::<Answers>::default(), Revision::NEWEST_LEGACY);
        let profile = if is_for_capable { answers.profile(revision) } else { Profile::default() };
        let transcript = match connection.start_over(profile, revision).await {
            Some(transcript) => {
                self.spare.replace(Some(Spare { connection, answers }));
                transcript
            }
            None => connection.close(Shutdown::PROMPT).await,
        };
        session.record.transcripts.push(transcript);
    }

    pub(super) async fn close_spare(&self) {
        if let Some(spare) = self.spare.take() {
            spare.connection.close(Shutdown::PROMPT).await;
        }
    }

    pub(super) async fn converse_as_capable(&self, side_by_side: bool) {
        let spoken = self.record.borrow().revisions.clone();
        let measured = self.plan.revision.or(spoken.iter().max().copied());
        let leads = [true, false].into_iter().filter_map(|is_modern| {
            let era = spoken.iter().copied().filter(|it| it.is_modern() == is_modern);
            era.max_by_key(|it| (Some(*it) == measured, *it))
        });
        let is_needed = |revision: &Revision| {
            self.capable_scenarios().any(|scenario| {
                scenario.applies_to(*revision, self.context.dialer.transport())
                    && self.repetition.is_none_or(|it| it.includes(scenario, *revision))
            })
        };
        let converse = async |revision| {
            let part = self.capable_conversation(revision, Some(revision) == measured).await;
            self.record.borrow_mut().append(part);
        };
        let conversations = leads.filter(is_needed).map(converse);
        if side_by_side {
            join_all(conversations).await;
        } else {
            for conversation in conversations {
                conversation.await;
            }
        }
        self.close_spare().await;
    }

    async fn capable_conversation(&self, revision: Revision, is_measured: bool) -> Record {
        let policy = match self.context.calls.policy {
            CallPolicy::All if !is_measured => CallPolicy::ReadOnly,
            policy => policy,
        };
        let capable = |answers| Capable::new(answers, policy, revision, &self.record.borrow());
        let spare = if revision.is_modern() { None } else { self.spare.take() };
        if let Some(Spare { connection, answers }) = spare {
            // What goes wrong here may be the doing of the earlier request, so it is not kept.
            let mut session = self.open_as(capable(answers), connection, revision).await;
            let listing = session.listing(ListKind::Tools);
            if !session.has_ended() && listing.is_none_or(|it| it.pages[0].result().is_some()) {
                self.run_capable_scenarios(&mut session).await;
                return session.finish().await;
            }
            session.finish().await;
        }
        let answers = Arc::<Answers>::default();
        let profile = answers.profile(revision);
        let Ok(connection) = Connection::dial_as(profile, self.context.dialer, revision).await
        else {
            self.note_capable_unfinished();
            return Record::default();
        };
        let mut session = self.open_as(capable(answers), connection, revision).await;
        self.run_capable_scenarios(&mut session).await;
        let mut part = session.finish().await;
        if part.transcripts.iter().all(|it| !it.established) {
            self.note_capable_unfinished();
            self.add_control(revision, &mut part).await;
        }
        part
    }

    /// The session has ended if the opening failed.
    async fn open_as(
        &self,
        capable: Capable,
        connection: Connection,
        revision: Revision,
    ) -> Session<'_> {
        let is_open = capable_client::open(&connection, CAPABLE_OPENING, revision).await;
        let mut session = Session::new(self.context, connection, false);
        session.confirming = self.repetition.map(|it| it.provoker);
        session.capable = Some(Rc::new(capable));
        if !is_open {
            session.end();
        }
        session.run(&capable_client::SCENARIO, |it| Box::pin(capable_client::connect(it))).await;
        session
    }

    async fn run_capable_scenarios(&self, session: &mut Session<'_>) {
        for scenario in self.capable_scenarios() {
            if let Run::Capable(body) = scenario.run {
                session.run(scenario, body).await;
            }
        }
    }

    /// The same opening without capabilities, since a server may refuse any further client.
    async fn add_control(&self, revision: Revision, part: &mut Record) {
        let dialed = Connection::dial_as(Profile::default(), self.context.dialer, revision).await;
        if let Ok(connection) = dialed {
            capable_client::open(&connection, CONTROL_OPENING, revision).await;
            part.transcripts.push(connection.close(Shutdown::PROMPT).await);
        }
    }

    fn note_capable_unfinished(&self) {
        if deadline::has_passed() {
            self.capable_scenarios().for_each(|scenario| self.note_unfinished(Some(scenario)));
        }
    }
}
