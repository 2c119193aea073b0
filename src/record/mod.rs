//! The serialisable log of a run: all that passed between mcpbench and a server, not yet redacted.

pub(crate) mod auth;
pub(crate) mod backend;
mod calls;
mod crash;
mod disposition;
mod exchange;
mod failure;
mod final_result;
mod finished_tasks;
mod frame;
mod generated;
mod http;
pub(crate) mod inputs;
mod life;
mod listing;
mod outcome;
mod probe_set;
pub(crate) mod probes;
mod request;
mod role;
mod ruling;
mod set_aside;
mod source;
mod spelling;
mod stdout;
mod transcript;
pub(crate) mod variations;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(crate) use self::http::{
    Envelope, Head, HttpOptions, HttpReply, Purpose, Redirect, without_secrets,
};
use crate::protocol::{ListKind, Revision, Transport};
pub(crate) use calls::{NotCalled, Omission, ReadOnlyCall, StepOutcome, Unmet};
pub(crate) use crash::{Crash, Occasion};
pub(crate) use disposition::Disposition;
pub(crate) use exchange::Exchange;
pub(crate) use failure::{Exit, Failure, Framing, LaunchError, NetworkError, NoMessage};
pub(crate) use final_result::FinalResult;
pub(crate) use finished_tasks::FinishedTasks;
pub(crate) use frame::{Event, Frame, Sent};
pub(crate) use generated::{Generated, GeneratedCall};
pub(crate) use life::{Difference, HostStart, Idling};
pub(crate) use listing::{Listing, Unfinished};
pub(crate) use probe_set::ProbeSet;
pub use request::Probe;
pub use request::Request;
pub(crate) use request::{Await, Kind, Origin};
pub(crate) use role::Role;
pub(crate) use ruling::{Decision, Ruling};
pub(crate) use set_aside::{ReplyFile, SetAside};
pub(crate) use source::{Link, Place, Source};
pub use spelling::Spelling;
pub(crate) use stdout::{Ending, Moment, Stray, StrayKind, StrayOutput};
pub(crate) use transcript::{Log, Transcript};

/// Everything that was recorded of one target.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub transport: Transport,
    /// They are sorted by revision, newest first, so that findings are the same from run to run.
    #[serde(skip)]
    pub transcripts: Vec<Transcript>,
    /// The conversations that went wrong, and that a second try has replaced. No rule judges them.
    #[serde(skip)]
    pub first_tries: Vec<Transcript>,
    /// The revisions that were shown to work, oldest first.
    pub revisions: Vec<Revision>,
    /// The revision at which to weigh and time.
    pub revision: Option<Revision>,
    pub not_called: Vec<NotCalled>,
    pub script: Vec<StepOutcome>,
    pub crashes: Vec<Crash>,
    pub host_starts: Vec<HostStart>,
    /// Absent unless `--idle` was given.
    pub idling: Option<Idling>,
    pub generated: Generated,
    pub read_only_calls: Vec<ReadOnlyCall>,
    /// Whether every file that the server wrote was seen. Absent unless they were looked for.
    pub saw_all_writes: Option<bool>,
    /// The ids of the scenarios that `--max-time` cut short or left out.
    pub unfinished: Vec<String>,
    /// The ids of the scenarios that a limit or a failed launch kept from their work, with the reason.
    pub left_out: Vec<(String, Omission)>,
    /// Absent unless the server asked for a token or the user said that it would.
    pub auth: Option<auth::AuthRecord>,
    pub backend: backend::BackendRecord,
    /// The hosts that the user gave the server, and that its failures repeat.
    #[serde(default)]
    pub configured: Vec<String>,
    /// Whether a launched server ran without ever listening at its URL.
    pub never_listened: bool,
    /// The findings that did not happen a second time.
    pub rulings: Vec<Ruling>,
    /// Whether it was read from a trace that does not say which requests were probes.
    pub is_unlabelled: bool,
    /// Whether that trace is the proxy's. The client was then a real host, and exits are known.
    pub is_watched: bool,
}

impl Record {
    /// The record of conversations that were not planned together, as those of a trace.
    pub fn of(transport: Transport, mut transcripts: Vec<Transcript>) -> Self {
        transcripts.sort_by_key(|it| Reverse((it.revision, it.established, it.exchanges.len())));
        let established = transcripts.iter().filter(|it| it.established);
        let revisions = Vec::from_iter(BTreeSet::from_iter(established.map(|it| it.revision)));
        let revision = revisions.last().copied();
        Self { transport, transcripts, revisions, revision, ..Self::default() }
    }

    /// Takes in what one conversation has recorded. The transport and the revisions stay, since
    /// only the whole run can decide them.
    pub fn append(&mut self, part: Self) {
        // Each field is named, so that a new one cannot be forgotten here.
        let Self {
            transport: _,
            revisions: _,
            revision: _,
            transcripts,
            first_tries,
            not_called,
            script,
            crashes,
            host_starts,
            idling,
            generated,
            read_only_calls,
            saw_all_writes,
            unfinished,
            left_out,
            auth,
            backend,
            configured,
            never_listened,
            rulings,
            is_unlabelled,
            is_watched,
        } = part;
        self.transcripts.extend(transcripts);
        self.first_tries.extend(first_tries);
        self.not_called.extend(not_called);
        self.script.extend(script);
        self.crashes.extend(crashes);
        self.host_starts.extend(host_starts);
        self.idling = self.idling.take().or(idling);
        self.generated.append(generated);
        self.read_only_calls.extend(read_only_calls);
        self.saw_all_writes = self.saw_all_writes.into_iter().chain(saw_all_writes).min();
        self.unfinished.extend(unfinished);
        self.left_out.extend(left_out);
        self.auth = self.auth.take().or(auth);
        self.backend.append(backend);
        self.configured.extend(configured);
        self.never_listened |= never_listened;
        self.rulings.extend(rulings);
        self.is_unlabelled |= is_unlabelled;
        self.is_watched |= is_watched;
    }

    /// The first conversation at the revision that is weighed.
    pub fn main(&self) -> Option<&Transcript> {
        self.at_main_revision().find(|transcript| transcript.opening().is_some())
    }

    /// The list that is weighed.
    pub fn listing(&self, kind: ListKind) -> Option<&Listing> {
        self.at_main_revision().find_map(|transcript| transcript.listing(kind))
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.transcripts.iter().flat_map(|transcript| &transcript.exchanges)
    }

    /// The newest revision of one era that was shown to work.
    pub fn newest_of_era(&self, is_modern: bool) -> Option<Revision> {
        self.revisions.iter().copied().rfind(|it| it.is_modern() == is_modern)
    }

    /// The exit of a server that exits whatever it is sent.
    pub fn idle_exit(&self) -> Option<&Crash> {
        self.crashes.iter().find(|crash| matches!(crash.occasion, Occasion::Idle(_)))
    }

    /// The conversations in which the server served the audit's first client. It has no
    /// capabilities, unless it takes forms for a call that the user has named.
    pub fn plain_transcripts(&self) -> impl Iterator<Item = &Transcript> {
        self.transcripts
            .iter()
            .filter(|it| it.established && (it.is_plain() || it.only_takes_forms()))
    }

    /// A trace of a real host may have no conversation of a plain client, and then any will do.
    fn at_main_revision(&self) -> impl Iterator<Item = &Transcript> {
        let all = self.transcripts.iter();
        let all = all.filter(|it| it.established && Some(it.revision) == self.revision);
        let takes_any = self.is_unlabelled && !all.clone().any(Transcript::is_plain);
        all.filter(move |it| takes_any || it.is_plain())
    }
}
