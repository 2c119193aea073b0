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

use conflate::bool::overwrite_false;
use conflate::{Merge, option, vec};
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
#[derive(Debug, Default, Serialize, Deserialize, Merge)]
#[serde(default)]
#[merge(strategy = vec::append)]
pub struct Record {
    #[merge(skip)]
    pub transport: Transport,
    /// They are sorted by revision, newest first, so that findings are the same from run to run.
    #[serde(skip)]
    pub transcripts: Vec<Transcript>,
    /// The conversations that went wrong, and that a second try has replaced. No rule judges them.
    #[serde(skip)]
    pub first_tries: Vec<Transcript>,
    /// The revisions that were shown to work, oldest first.
    #[merge(skip)]
    pub revisions: Vec<Revision>,
    /// The revision at which to weigh and time.
    #[merge(skip)]
    pub revision: Option<Revision>,
    pub not_called: Vec<NotCalled>,
    pub script: Vec<StepOutcome>,
    pub crashes: Vec<Crash>,
    pub host_starts: Vec<HostStart>,
    /// Absent unless `--idle` was given.
    #[merge(strategy = option::overwrite_none)]
    pub idling: Option<Idling>,
    #[merge(strategy = Generated::append)]
    pub generated: Generated,
    pub read_only_calls: Vec<ReadOnlyCall>,
    /// Whether every file that the server wrote was seen. Absent unless they were looked for.
    #[merge(strategy = true_in_every_part)]
    pub saw_all_writes: Option<bool>,
    /// The ids of the scenarios that `--max-time` cut short or left out.
    pub unfinished: Vec<String>,
    /// The ids of the scenarios that a limit or a failed launch kept from their work, with the reason.
    pub left_out: Vec<(String, Omission)>,
    /// Absent unless the server asked for a token or the user said that it would.
    #[merge(strategy = option::overwrite_none)]
    pub auth: Option<auth::AuthRecord>,
    #[merge(strategy = backend::BackendRecord::append)]
    pub backend: backend::BackendRecord,
    /// The hosts that the user gave the server, and that its failures repeat.
    pub configured: Vec<String>,
    /// Whether a launched server ran without ever listening at its URL.
    #[merge(strategy = overwrite_false)]
    pub never_listened: bool,
    /// The findings that did not happen a second time.
    pub rulings: Vec<Ruling>,
    /// Whether it was read from a trace that does not say which requests were probes.
    #[merge(strategy = overwrite_false)]
    pub is_unlabelled: bool,
    /// Whether that trace is the proxy's. The client was then a real host, and exits are known.
    #[merge(strategy = overwrite_false)]
    pub is_watched: bool,
}

/// A part that says nothing does not count.
fn true_in_every_part(whole: &mut Option<bool>, part: Option<bool>) {
    *whole = whole.iter().copied().chain(part).min();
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
        self.merge(part);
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
