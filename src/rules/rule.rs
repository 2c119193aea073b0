//! What a rule is: its id, level, revisions, link, explanation and check, all in one place.

use std::ops::RangeInclusive;

use super::Criteria;
use super::Judge;
use crate::model::Level;
use crate::protocol::{Revision, since};
use crate::record::ProbeSet;
use crate::record::ProbeSet::{
    AbsentNames, AppResources, BadArguments, BadInput, BogusCursor, CancelInFlight, CapableCalls,
    ClaimedRevision, Completion, Exit, GeneratedCalls, Idle, Ladder, LargeRequests, LoggedCalls,
    OddIds, OptionalArguments, OtherEraCalls, Overlap, Ping, PromptArguments, Prompts, RealText,
    RequestMeta, ResourceReads, ResourceSubscription, SecondClient, SetLogLevel, Spellings,
    Stateless, Subscription, Tasks, TemplateReads, ToolCalls, UnknownMethod, UnknownVersion,
};

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub revisions: RangeInclusive<Revision>,
    /// The scenarios without which it cannot be judged. Lists are always made.
    pub needs: &'static [ProbeSet],
    pub measurement: Option<Measurement>,
    /// A page of the specification as the rule's newest revision names it, a whole URL, or nothing.
    pub spec: &'static str,
    /// When it fails, in one line.
    pub summary: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
    /// Why it is skipped when the check finds nothing to judge.
    pub idle: &'static str,
    /// For a rule that judges only what the user asks for, such as a budget: whether they have.
    pub asked: Option<fn(Criteria) -> bool>,
    pub check: fn(&mut Judge),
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

/// For a rule that judges every message: everything that draws one.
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
    /// What a rule need not spell out: `..Rule::ERROR`.
    pub const ERROR: Self = Self {
        id: "",
        level: Level::Error,
        revisions: since(Revision::V2024_11_05),
        needs: &[],
        measurement: None,
        spec: "",
        summary: "",
        why: "",
        fix: "",
        idle: "the server gave no occasion for it",
        asked: None,
        check: |_| {},
    };
    pub const WARNING: Self = Self { level: Level::Warning, ..Self::ERROR };
    pub const NOTE: Self = Self { level: Level::Note, ..Self::ERROR };

    pub fn group(&self) -> &'static str {
        self.id.split('/').next().unwrap_or_default()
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
        Some(format!("https://modelcontextprotocol.io/specification/{revision}/{page}"))
    }
}
