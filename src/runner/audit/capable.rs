//! The conversations of the capable client, one in each era. They follow all others, so that
//! they disturb nothing that is measured, and can go by what the plain client has found.

use std::sync::Arc;

use super::{Audit, Opening, run_all};
use crate::caller::{Session, Share};
use crate::client::Profile;
use crate::deadline;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, codes};
use crate::record::probes::{CAPABLE_OPENING, CONTROL_OPENING};
use crate::record::{Exchange, ProbeSet, Record};
use crate::scenario::answers::Answers;
use crate::scenario::capable::Capable;
use crate::scenario::{Run, Scenario, capable_client};

/// The process of a legacy server that has refused `server/discover`. Hosts that speak both eras
/// go on with `initialize` in it, and so does the capable client.
pub(super) struct Spare<'a> {
    session: Session<'a>,
    answers: Arc<Answers>,
}

impl<'a> Audit<'a> {
    fn capable_scenarios(&self) -> impl Iterator<Item = &'static Scenario> {
        self.plan.scenarios.iter().copied().filter(|it| matches!(it.run, Run::Capable(_)))
    }

    /// Takes the process of `refused`, if it can serve the capable client.
    pub(super) async fn keep_spare(&self, opening: Opening, refused: &mut Session<'a>) {
        let is_refused = matches!(
            refused.opening.as_ref().and_then(Exchange::error_code),
            Some(codes::METHOD_NOT_FOUND | codes::INVALID_PARAMS | codes::INVALID_REQUEST)
        );
        let is_wanted = self.has_copies() && self.capable_scenarios().next().is_some();
        if is_wanted && is_refused && opening.revision.is_modern() {
            let (answers, revision) = (Arc::<Answers>::default(), Revision::NEWEST_LEGACY);
            let session = refused.start_over(answers.profile(revision), revision).await;
            self.spare.replace(session.map(|session| Spare { session, answers }));
        }
    }

    pub(super) async fn close_spare(&self) {
        if let Some(spare) = self.spare.take() {
            spare.session.finish().await;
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
                scenario.applies_to(*revision, self.caller.transport())
                    && self.repetition.is_none_or(|it| it.includes(scenario, *revision))
            })
        };
        let leads = Vec::from_iter(leads.filter(is_needed));
        let is_divided = leads.len() > 1 && self.repetition.is_none();
        let conversations = Vec::from_iter(leads.into_iter().map(|revision| {
            let is_measured = Some(revision) == measured;
            let share =
                if is_divided { self.caller.half_of_rest(is_measured) } else { Share::Whole };
            async move {
                let part = self.capable_conversation(revision, is_measured, share).await;
                self.record.borrow_mut().append(part);
            }
        }));
        run_all(conversations.into_iter(), side_by_side).await;
        self.close_spare().await;
    }

    async fn capable_conversation(
        &self,
        revision: Revision,
        is_measured: bool,
        share: Share,
    ) -> Record {
        // Tools that write are called in the measured era only.
        let caller =
            if is_measured { self.caller } else { self.caller.at_most(CallPolicy::ReadOnly) };
        let spare = if revision.is_modern() { None } else { self.spare.take() };
        if let Some(Spare { mut session, answers }) = spare {
            (session.caller, session.revision) = (caller, revision);
            let capable = self.open_as_capable(&mut session, answers).await;
            let listing = session.listing(ListKind::Tools);
            if !session.has_ended && listing.is_none_or(|it| it.pages[0].result().is_some()) {
                return self.run_capable_scenarios(session, &capable, share).await;
            }
            // What went wrong may be the doing of the earlier request, so it is not kept.
            session.finish().await;
        }
        let answers = Arc::<Answers>::default();
        let Ok(mut session) = caller.dial(answers.profile(revision), revision).await else {
            self.note_capable_unfinished();
            return Record::default();
        };
        let capable = self.open_as_capable(&mut session, answers).await;
        let mut part = self.run_capable_scenarios(session, &capable, share).await;
        if part.transcripts.iter().all(|it| !it.established) {
            self.note_capable_unfinished();
            // The same opening without capabilities shows whether the server refuses any further client.
            if let Ok(mut control) = caller.dial(Profile::default(), revision).await {
                capable_client::open(&mut control, CONTROL_OPENING).await;
                part.append(control.finish().await);
            }
        }
        part
    }

    /// Ends the session if the opening fails.
    async fn open_as_capable(&self, session: &mut Session<'_>, answers: Arc<Answers>) -> Capable {
        let capable = Capable::new(answers, session.revision, &self.record.borrow());
        session.has_ended = !capable_client::open(session, CAPABLE_OPENING).await;
        (session.confirming, session.reconnects) = (self.repetition.map(|it| it.provoker), true);
        if !session.has_ended {
            capable_client::connect(session, &capable).await;
            if deadline::has_passed() {
                session.record.unfinished.push(ProbeSet::CapableClient.id().into());
            }
        }
        capable
    }

    async fn run_capable_scenarios(
        &self,
        mut session: Session<'_>,
        capable: &Capable,
        share: Share,
    ) -> Record {
        session.share = share;
        for scenario in self.capable_scenarios() {
            if let Run::Capable(body) = scenario.run {
                scenario.run_in(&mut session, async |it| body(it, capable).await).await;
            }
        }
        session.finish().await
    }

    fn note_capable_unfinished(&self) {
        if deadline::has_passed() {
            self.capable_scenarios().for_each(|scenario| self.note_unfinished(Some(scenario)));
        }
    }
}
