//! What a rule is: its id, level, revisions, link, explanation and check, all in one place.

use std::ops::RangeInclusive;

use super::Criteria;
use super::Judge;
use crate::model::Level;
use crate::protocol::{Revision, since};
use crate::record::ProbeSet;
use crate::record::ProbeSet::*;
use crate::record::auth::Rung;

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub revisions: RangeInclusive<Revision>,
    pub needs: Needs,
    /// The kinds of token that the server must be sent for it.
    pub rungs: &'static [Rung],
    pub measurement: Option<Measurement>,
    /// A page of the specification as the rule's newest revision names it, a whole URL, or nothing.
    pub spec: &'static str,
    /// Says in one line when the rule fails.
    pub summary: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
    /// Why it is skipped when the check finds nothing to judge.
    pub idle: &'static str,
    /// Tells whether the user has asked for it, if it judges only what they ask for, as a budget does.
    pub asked: Option<fn(&Rule, Criteria) -> bool>,
    /// Whether it needs exits, time-outs or redirects, which a trace without labels does not show.
    pub needs_whole_trace: bool,
    /// Whether it may find fault with what the report of a rate limit holds.
    pub reads_rate_limits: bool,
    /// Whether a finding can be why the tools could not be listed. A run that weighs them then
    /// reports it, even if the rule is not selected.
    pub explains_missing_list: bool,
    /// Whether an error that does not happen a second time stays, as a warning.
    pub is_never_withdrawn: bool,
    /// Whether its notes are on what an official SDK does for every server that is built on it.
    pub is_sdk_default: bool,
    pub check: fn(&mut Judge),
}

/// What a rule needs in the record. The lists are always asked for.
#[derive(Clone, Copy)]
pub enum Needs {
    /// The rule judges any client's traffic. An audit sends these probes to give it some.
    Passive(&'static [ProbeSet]),
    /// The rule judges only what comes of these probes.
    Probes(&'static [ProbeSet]),
}

impl Needs {
    pub fn sets(self) -> &'static [ProbeSet] {
        let (Self::Passive(sets) | Self::Probes(sets)) = self;
        sets
    }
}

/// A figure that a rule judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measurement {
    Tokens,
    ColdStart,
}

/// Everything that draws a result of a tool, a resource or a prompt.
pub(crate) const CALLS: &[ProbeSet] =
    &[ToolCalls, OtherEraCalls, CapableCalls, BadArguments, GeneratedCalls, ResourceReads, Prompts];

/// Everything that draws a message of any kind.
pub(crate) const TRAFFIC: &[ProbeSet] = &[
    Ping,
    OddIds,
    SetLogLevel,
    Subscription,
    ResourceSubscription,
    Completion,
    ToolCalls,
    OtherEraCalls,
    LoggedCalls,
    CapableCalls,
    BadArguments,
    GeneratedCalls,
    ResourceReads,
    Prompts,
    PromptArguments,
    AbsentNames,
    Spellings,
    OptionalArguments,
    RealText,
    LargeRequests,
    Overlap,
    SecondClient,
    CancelInFlight,
    Pages,
    HostArguments,
    NewSockets,
    BogusCursor,
    UnknownVersion,
    Stateless,
    ClaimedRevision,
    RequestMeta,
    UnknownMethod,
    BadInput,
    TemplateReads,
    AppResources,
    Tasks,
    Exit,
    Ladder,
    Idle,
];

impl Rule {
    /// The defaults of a declaration, which ends in `..Rule::ERROR`.
    pub const ERROR: Self = Self {
        id: "",
        level: Level::Error,
        revisions: since(Revision::V2024_11_05),
        needs: Needs::Passive(&[]),
        rungs: &[],
        measurement: None,
        spec: "",
        summary: "",
        why: "",
        fix: "",
        idle: "the server gave no occasion for it",
        asked: None,
        needs_whole_trace: false,
        reads_rate_limits: false,
        explains_missing_list: false,
        is_never_withdrawn: false,
        is_sdk_default: false,
        check: |_| {},
    };
    pub const WARNING: Self = Self { level: Level::Warning, ..Self::ERROR };
    pub const NOTE: Self = Self { level: Level::Note, ..Self::ERROR };

    pub fn group(&self) -> &'static str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn is_passive(&self) -> bool {
        matches!(self.needs, Needs::Passive(_))
    }

    /// Gives false only for a rule that the user must ask for, such as a budget, and has not.
    pub fn is_asked_for(&self, criteria: Criteria) -> bool {
        self.asked.is_none_or(|asked| asked(self, criteria))
    }

    /// Whether it is judged after the timed launches, once the record is gone.
    pub fn awaits_timing(&self) -> bool {
        self.measurement == Some(Measurement::ColdStart)
    }

    /// The page that states the requirement in `revision`.
    pub fn link(&self, revision: Revision) -> Option<String> {
        /// Where the legacy revisions keep what the modern one has moved.
        const MOVED: [(&str, &str); 8] = [
            ("basic/transports/stdio", "basic/transports#stdio"),
            ("basic/transports/streamable-http", "basic/transports#streamable-http"),
            ("basic/patterns/progress", "basic/utilities/progress"),
            ("basic/patterns/cancellation", "basic/utilities/cancellation"),
            ("basic/patterns", "basic"),
            ("basic/versioning", "basic/lifecycle"),
            ("basic/authorization", "basic/authorization"),
            ("server/discover", "basic/lifecycle"),
        ];
        if self.spec.is_empty() || self.spec.starts_with("https://") {
            return Some(self.spec.to_owned()).filter(|url| !url.is_empty());
        }
        let revision = revision.clamp(*self.revisions.start(), *self.revisions.end());
        let moved =
            MOVED.iter().find(|(modern, _)| self.spec.starts_with(modern) && !revision.is_modern());
        let page = match moved.map_or(self.spec, |(_, legacy)| legacy) {
            page if revision > Revision::V2024_11_05 => page,
            "basic/transports#streamable-http" => "basic/transports#http-with-sse",
            page if page.starts_with("basic#") => "basic/messages",
            page => page,
        };
        Some(url_of(revision, page))
    }
}

pub(super) fn url_of(revision: Revision, page: &str) -> String {
    format!("https://modelcontextprotocol.io/specification/{revision}/{page}")
}
