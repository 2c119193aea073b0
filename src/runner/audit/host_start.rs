//! Starts a stdio server as hosts do. The launch for the oldest revision is made in that way, so
//! that a healthy server costs no launch more. Others follow only to confirm a suspicion.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use tokio_util::sync::CancellationToken;

use super::alone::copies_coexist;
use super::{Audit, Opening, Role};
use crate::caller::{Call, Caller, LEAST_GRACE, Session, giving_up_at};
use crate::client::Profile;
use crate::guess::start;
use crate::protocol::{ListKind, Revision, Transport, json};
use crate::record::probes::FROM_HOST;
use crate::record::{Difference, Failure, HostStart, Listing, ProbeSet};
use crate::transport::{Command, Dialer, scratch};
use crate::{deadline, secrets, text};

const MOST_CALLS: usize = 8;

#[derive(Default)]
pub(super) struct HostStarts {
    /// What the measured conversation has found, once `is_known`, if it could list the tools.
    usual: RefCell<Option<Usual>>,
    is_known: CancellationToken,
    /// The only launch beside the measured one has gone wrong.
    may_be_shut_out: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Choice {
    revision: Revision,
    /// Whether the audit had no launch to spare, so that no other rule judges this one.
    is_extra: bool,
}

struct Usual {
    tools: usize,
    /// Calls of read-only tools that have worked, and that the budget has room for.
    calls: Vec<Call>,
}

/// A launch with some differences. Its folder lasts as long as it does.
struct Launch {
    dialer: Dialer,
    folder: scratch::Folder,
}

/// How far a launch got: the number of its tools, or else what went wrong.
struct Trial {
    tools: Result<usize, String>,
    stderr: String,
    wrote: Vec<String>,
}

impl HostStarts {
    pub(super) fn learn_from(&self, measured: &mut Session<'_>) {
        measured.scenario = ProbeSet::AsHost.id();
        let calls = measured.spare_calls();
        let mut seen = HashSet::new();
        let calls = calls.into_iter().map(|it| it.call).filter(|it| seen.insert(it.name.clone()));
        self.usual.replace(listed(measured).map(|tools| Usual { tools, calls: calls.collect() }));
        self.is_known.cancel();
    }
}

impl Launch {
    fn files(&self, command: &Command) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        let names = entries.take(100).map(|it| it.file_name().to_string_lossy().into_owned());
        let is_named = |name: &String| command.names_file(name);
        let mut names = Vec::from_iter(names.filter(|it| !is_named(it)));
        names.sort();
        names
    }
}

impl Audit<'_> {
    /// A sandbox has its own rules for folders, variables and ports.
    pub(super) fn command_for_host(&self) -> Option<&Command> {
        let applies = self.caller.transport() == Transport::Stdio && self.plan.starts_as_host;
        self.caller.command().filter(|it| applies && it.sandbox.is_none())
    }

    fn differences(&self) -> &'static [Difference] {
        let all = &[Difference::Folder, Difference::Environment, Difference::Path];
        &all[usize::from(self.plan.keeps_folder)..]
    }

    fn prepare(&self, differences: &[Difference]) -> Option<Launch> {
        let folder = scratch::Folder::create().ok()?;
        let command = self.command_for_host()?.as_host(differences, folder.path())?;
        Some(Launch { dialer: self.caller.dialer_for(command), folder })
    }

    fn note(&self, start: HostStart) {
        self.record.borrow_mut().host_starts.push(start);
    }

    fn note_success(&self, wrote: Vec<String>) {
        self.note(if wrote.is_empty() { HostStart::Worked } else { HostStart::Wrote(wrote) });
    }

    fn note_failure(&self, difference: Difference, trouble: String, stderr: String) {
        let is_own = self.command_for_host().is_some_and(Command::runs_in_its_own_folder);
        let may_be_by_design = difference == Difference::Folder && !is_own;
        self.note(HostStart::Failed { difference, trouble, stderr, may_be_by_design });
    }

    /// Takes the oldest revision's launch out of `further`, if the server is likely to speak it.
    pub(super) fn choose_host_launch(
        &self,
        leads: &[Session<'_>],
        further: &mut Vec<Opening>,
    ) -> Option<Choice> {
        self.command_for_host().filter(|_| self.is_measured.get())?;
        let has_handshake = leads.iter().any(|it| !it.revision.is_modern());
        let oldest = further.iter().rposition(|it| has_handshake && it.scenario.is_none());
        Some(match oldest {
            Some(place) => Choice { revision: further.remove(place).revision, is_extra: false },
            None => Choice { revision: leads.first()?.revision, is_extra: true },
        })
    }

    /// Runs beside the measured conversation. If anything is amiss, a usual launch takes its place.
    pub(super) async fn converse_as_host(&self, choice: Choice) {
        if self.try_as_host(choice).await.is_none() {
            match choice.is_extra {
                true => self.host_starts.may_be_shut_out.set(true),
                false => self.open_and_converse(Opening::usual(choice.revision)).await,
            }
        }
    }

    async fn try_as_host(&self, Choice { revision, is_extra }: Choice) -> Option<()> {
        let (command, launch) = self.command_for_host().zip(self.prepare(self.differences()))?;
        let mut session = self.start(self.caller.through(&launch.dialer), revision).await.ok()?;
        match is_extra {
            true => _ = session.list_if_offered(ListKind::Tools).await,
            false => self.run_scenarios(&mut session, Role::Other).await,
        }
        let wrote = launch.files(command);
        self.host_starts.is_known.cancelled().await;
        let mut is_kept = true;
        if let Some(usual) = self.host_starts.usual.take() {
            is_kept = !session.is_broken() && listed(&session) >= Some(usual.tools);
            if is_kept {
                (session.scenario, session.reconnects) = (ProbeSet::AsHost.id(), false);
                self.call_again(&mut session, command, usual.calls).await;
                self.note_success(wrote);
                is_kept = !session.is_broken();
            }
        }
        if is_kept && !is_extra {
            self.tried.borrow_mut().push(Opening::usual(revision));
            self.assign_role(session.revision);
            self.end_conversation(session, Role::Other, None).await;
        } else {
            session.finish().await;
        }
        is_kept.then_some(())
    }

    /// Only a failure that speaks of a missing file or program is the launch's doing.
    async fn call_again(&self, session: &mut Session<'_>, command: &Command, calls: Vec<Call>) {
        // What the calls have found in another launch's scratch folder is not in this one's.
        if command.mentions(scratch::PLACEHOLDER) {
            return;
        }
        let names_a_file = |call: &Call| {
            let mut found = false;
            json::each_string(&call.arguments, &mut |it| found |= command.can_see(it));
            found
        };
        for call in calls.iter().filter(|it| !names_a_file(it)).take(MOST_CALLS) {
            let request = call.request(FROM_HOST).within(session.calls.timeout);
            let Some(again) = session.ask(request).await.filter(|it| it.reply.is_some()) else {
                return;
            };
            let said = again.words();
            let Some(missing) = start::lack(&said).filter(|_| again.has_failed()) else {
                continue;
            };
            let difference = match missing {
                start::Lack::Program => Difference::Path,
                start::Lack::File => Difference::Folder,
            };
            let trouble = format!("failed a call of `{}`: {}", call.name, secrets::brief(&said));
            self.note_failure(difference, trouble, String::new());
        }
    }

    /// A start may take several times as long as the usual ones have.
    async fn start<'b>(
        &self,
        caller: Caller<'b>,
        revision: Revision,
    ) -> Result<Session<'b>, Trial> {
        let failed = |trouble, stderr| Trial { tools: Err(trouble), stderr, wrote: Vec::new() };
        let dialed = caller.dial(Profile::default(), revision).await;
        let mut session =
            dialed.map_err(|it| failed(format!("did not start: {it}"), String::new()))?;
        let patience = tokio::time::sleep(3 * LEAST_GRACE + 5 * self.started.elapsed());
        let Err(opening) = giving_up_at(patience, async |it| session.open(Some(it)).await).await
        else {
            return Ok(session);
        };
        let trouble = match opening.death() {
            Some(Failure::Exited(how)) => format!("{how} before its first reply"),
            _ => format!("did not start: {}", opening.trouble()),
        };
        Err(failed(trouble, session.finish_for_stderr().await))
    }

    async fn trial(&self, differences: &[Difference], revision: Revision) -> Option<Trial> {
        let (command, launch) = self.command_for_host().zip(self.prepare(differences))?;
        let trial = match self.start(self.caller.through(&launch.dialer), revision).await {
            Ok(mut session) => {
                let (tools, wrote) = (count_tools(&mut session).await, launch.files(command));
                Trial { tools, wrote, stderr: session.finish_for_stderr().await }
            }
            Err(failed) => failed,
        };
        (!deadline::has_passed()).then_some(trial)
    }

    /// This runs after all other conversations, so that each launch here runs alone.
    pub(super) async fn confirm_host_start(&self) -> Option<()> {
        self.command_for_host()?;
        let revision =
            self.plan.revision.or(self.record.borrow().revisions.iter().max().copied())?;
        let usual = {
            let record = self.record.borrow();
            let mut there = record.plain_transcripts().filter(|it| it.revision == revision);
            there.find_map(|it| size_of_list(it.listing(ListKind::Tools), it.declares("tools")))?
        };
        if self.record.borrow().host_starts.is_empty() {
            self.find_the_difference(revision, usual).await;
        }
        let is_suspected = {
            let record = self.record.borrow();
            record.first_tries.iter().any(|it| it.established || !copies_coexist(&record))
        };
        if is_suspected || self.host_starts.may_be_shut_out.get() {
            self.start_twice(revision).await;
        }
        Some(())
    }

    async fn find_the_difference(&self, revision: Revision, usual: usize) -> Option<()> {
        let trouble_of = |trial: &Trial| match &trial.tools {
            Ok(listed) if *listed >= usual => None,
            Ok(listed) => Some(format!("listed {listed} of its {}", text::count(usual, "tool"))),
            Err(trouble) => Some(trouble.clone()),
        };
        let with_all = self.trial(self.differences(), revision).await?;
        if trouble_of(&with_all).is_none() {
            self.note_success(with_all.wrote);
            return Some(());
        }
        trouble_of(&self.trial(&[], revision).await?).is_none().then_some(())?;
        for difference in self.differences() {
            let trial = self.trial(&[*difference], revision).await?;
            if let Some(trouble) = trouble_of(&trial) {
                self.note_failure(*difference, trouble, trial.stderr);
            }
        }
        Some(())
    }

    async fn start_twice(&self, revision: Revision) -> Option<()> {
        let mut first = self.start(self.caller, revision).await.ok()?;
        let has_listed = count_tools(&mut first).await.is_ok();
        let second = if has_listed { self.trial(&[], revision).await } else { None };
        first.finish().await;
        let Trial { tools, stderr, .. } = second?;
        self.note_failure(Difference::SecondCopy, tools.err()?, stderr);
        Some(())
    }
}

/// How many declared tools there are, unless they could not all be listed.
fn size_of_list(listing: Option<&Listing>, is_declared: bool) -> Option<usize> {
    let whole = listing.filter(|it| it.is_complete()).map(|it| it.identities().len());
    if is_declared { whole } else { Some(0) }
}

fn listed(session: &Session<'_>) -> Option<usize> {
    size_of_list(session.listing(ListKind::Tools).as_deref(), session.declares("tools"))
}

async fn count_tools(session: &mut Session<'_>) -> Result<usize, String> {
    match session.list_if_offered(ListKind::Tools).await {
        Some(listing) if listing.pages[0].result().is_none() => {
            Err(format!("could not list its tools: {}", listing.pages[0].trouble()))
        }
        listing => Ok(listing.map_or(0, |it| it.identities().len())),
    }
}
