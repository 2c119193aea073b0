//! What a check sees, and how it gives its verdict.
//!
//! A rule passes only if its check has called [`Judge::pass`] or [`Judge::expect`]. Failures that
//! share a key are one finding, whatever the number of revisions and subjects.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::Rule;
use crate::client::{Exchange, Listing, Probe, Transcript};
use crate::probe::Evidence;
use crate::protocol::{ListKind, Revision};
use crate::report::{CallPolicy, Finding, Outcome, RuleResult, TargetReport, Transport};
use crate::target::Target;
use crate::{secrets, text};

const MOST_FINDINGS: usize = 50;
const EXCERPT_BYTES: usize = 300;

pub struct Judge<'a> {
    pub target: &'a Target,
    /// Empty for a rule that needs the cold start, which is judged once the transcripts are gone.
    pub evidence: &'a Evidence,
    pub report: &'a TargetReport,
    rule: &'a Rule,
    exercised: bool,
    skipped: Option<String>,
    drafts: IndexMap<String, Draft>,
}

/// A finding in the making. Of each piece of evidence, the first that is given stands.
#[derive(Default)]
pub struct Draft {
    message: String,
    revisions: BTreeSet<Revision>,
    subjects: IndexSet<String>,
    request: Option<String>,
    reply: Option<String>,
    fix: Option<String>,
    spec: Option<String>,
}

pub fn judge(
    rule: &Rule,
    target: &Target,
    evidence: &Evidence,
    report: &TargetReport,
) -> RuleResult {
    let mut judge = Judge {
        target,
        evidence,
        report,
        rule,
        exercised: false,
        skipped: None,
        drafts: IndexMap::new(),
    };
    match rule.group() {
        "stdio" if report.transport != Transport::Stdio => judge.skip("the server is not on stdio"),
        "http" | "auth" if report.transport == Transport::Stdio => {
            judge.skip("the server is not on HTTP")
        }
        _ if rule.asked.is_some_and(|asked| !asked(target)) => judge.skip(rule.idle),
        _ => (rule.check)(&mut judge),
    }
    let outcome = match (judge.drafts.is_empty(), judge.exercised && judge.skipped.is_none()) {
        (false, _) => Outcome::Fail,
        (true, true) => Outcome::Pass,
        (true, false) => Outcome::Skip,
    };
    RuleResult {
        id: rule.id.into(),
        level: rule.level,
        level_reason: None,
        outcome,
        reason: (outcome == Outcome::Skip).then(|| judge.reason_to_skip()),
        findings: judge.drafts.into_iter().map(|(key, draft)| draft.finish(key, rule)).collect(),
    }
}

impl<'a> Judge<'a> {
    /// The conversations in which the server spoke one of the rule's revisions.
    pub fn transcripts(&self) -> impl Iterator<Item = &'a Transcript> + use<'a> {
        let revisions = &self.rule.revisions;
        self.evidence
            .transcripts
            .iter()
            .filter(|transcript| transcript.established && revisions.contains(&transcript.revision))
    }

    /// Their exchanges, apart from those that say nothing about the server's protocol.
    pub fn exchanges(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        let exchanges = self.transcripts().flat_map(|transcript| &transcript.exchanges);
        exchanges.filter(|exchange| {
            !exchange.was_turned_away() && !exchange.abridged && exchange.probe() != Probe::Fence
        })
    }

    pub fn probed(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.exchanges().filter(move |exchange| exchange.probe() == probe)
    }

    /// The exchanges of `probe` that got a reply. A missing one is for `rpc/unanswered` alone.
    pub fn answered(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.probed(probe).filter(|exchange| exchange.reply.is_some())
    }

    pub fn listings(&self, kind: ListKind) -> impl Iterator<Item = &'a Listing> + use<'a> {
        self.transcripts().filter_map(move |transcript| transcript.listing(kind))
    }

    /// Each listed item in each revision, with the page that it came on.
    pub fn items(
        &self,
        kind: ListKind,
    ) -> impl Iterator<Item = (&'a Exchange, &'a Value)> + use<'a> {
        self.listings(kind).flat_map(|listing| {
            listing
                .pages
                .iter()
                .flat_map(|page| listing.items_on(page).iter().map(move |item| (page, item)))
        })
    }

    /// Notes that the rule has been exercised.
    pub fn pass(&mut self) {
        self.exercised = true;
    }

    /// Unless there is a finding, the rule is skipped, whatever else has passed.
    pub fn skip(&mut self, reason: impl Into<String>) {
        self.skipped.get_or_insert(reason.into());
    }

    /// `key` names the cause, and never holds what can differ from run to run.
    pub fn fail(&mut self, key: &str, message: impl AsRef<str>) -> &mut Draft {
        let is_room = self.drafts.len() < MOST_FINDINGS || self.drafts.contains_key(key);
        let key = if is_room { secrets::redact_identifier(key) } else { "more".into() };
        let draft = || Draft {
            message: secrets::excerpt(message.as_ref(), 0, 2 * EXCERPT_BYTES),
            ..Draft::default()
        };
        self.drafts.entry(text::clip(&key, 200).into_owned()).or_insert_with(draft)
    }

    /// Passes if `holds`, and otherwise fails with `exchange` as the evidence.
    pub fn expect(
        &mut self,
        holds: bool,
        exchange: &Exchange,
        key: &str,
        message: impl FnOnce() -> String,
    ) {
        self.pass();
        if !holds {
            self.fail(key, message()).on(exchange);
        }
    }

    fn reason_to_skip(&self) -> String {
        let (rule, spoken) = (self.rule, &self.report.revisions);
        let is_spoken =
            spoken.iter().filter_map(|it| it.parse().ok()).any(|it| rule.revisions.contains(&it));
        let needs_calls = !rule.needs.is_empty() && rule.needs.iter().all(|probe| probe.is_call());
        match &self.skipped {
            Some(reason) => reason.clone(),
            None if !self.report.is_measured() => "the target could not be measured".into(),
            None if !is_spoken => "it concerns revisions that the server does not speak".into(),
            None if needs_calls && self.target.settings.calls == CallPolicy::None => {
                "--calls is none".into()
            }
            None => rule.idle.into(),
        }
    }
}

impl Draft {
    /// Takes the revision, the subject, the request and the reply from `exchange`.
    pub fn on(&mut self, exchange: &Exchange) -> &mut Self {
        self.about(exchange.subject()).during(exchange)
    }

    /// Like [`Self::on`], for a finding whose subject is not the request's.
    pub fn during(&mut self, exchange: &Exchange) -> &mut Self {
        self.request.get_or_insert_with(|| request_of(exchange));
        self.reply.get_or_insert_with(|| reply_of(exchange));
        self.at(exchange.revision)
    }

    /// For a finding on one item of a list: shows the item, not the start of its page.
    pub fn on_item(&mut self, page: &Exchange, kind: ListKind, item: &Value) -> &mut Self {
        self.showing_value(item).about(kind.identity(item)).during(page)
    }

    pub fn at(&mut self, revision: Revision) -> &mut Self {
        self.revisions.insert(revision);
        self
    }

    pub fn about(&mut self, subject: &str) -> &mut Self {
        self.subjects.insert(secrets::excerpt_of_identifier(subject, 200));
        self
    }

    /// Shows the part of `text` around `offset` as the reply.
    pub fn showing(&mut self, text: &str, offset: usize) -> &mut Self {
        self.reply.get_or_insert_with(|| secrets::excerpt(text, offset, EXCERPT_BYTES));
        self
    }

    pub fn showing_value(&mut self, value: &Value) -> &mut Self {
        if self.reply.is_none() { self.showing(&value.to_string(), 0) } else { self }
    }

    /// Evidence that is already redacted and short, on as many lines as it needs.
    pub fn evidence(&mut self, request: Option<String>, reply: String) -> &mut Self {
        self.request = self.request.take().or(request);
        self.reply.get_or_insert(reply);
        self
    }

    /// In place of the rule's own fix.
    pub fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.fix.get_or_insert(fix.into());
        self
    }

    /// In place of the rule's own link.
    pub fn link(&mut self, url: impl Into<String>) -> &mut Self {
        self.spec.get_or_insert(url.into());
        self
    }

    fn finish(self, key: String, rule: &Rule) -> Finding {
        let newest = self.revisions.last().copied().unwrap_or(Revision::NEWEST);
        Finding {
            key,
            revisions: self.revisions.iter().map(Revision::to_string).collect(),
            message: self.message,
            subjects: self.subjects.into_iter().collect(),
            request: self.request.filter(|text| !text.is_empty()),
            reply: self.reply,
            fix: self.fix.or(Some(rule.fix.into())),
            spec: self.spec.or_else(|| rule.link(newest)),
            accepted: None,
        }
    }
}

/// The headers that the probe changed, and the body.
fn request_of(exchange: &Exchange) -> String {
    let changed = exchange.request.http.headers.iter().filter(|_| exchange.http.is_some());
    let headers = changed.map(|(name, value)| match value {
        Some(_) if secrets::is_secret_name(name) => format!("{name}: {}", secrets::REDACTED),
        Some(value) => format!("{name}: {}", secrets::brief(value)),
        None => format!("(no {name} header)"),
    });
    // Every modern request carries the same long `_meta`, which is evidence only where it was changed.
    let usual_meta = crate::pattern!(
        r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":\{[^}]*\},"io.modelcontextprotocol/clientCapabilities":\{\}"#
    );
    let body = if exchange.sent.is_empty() {
        exchange.method().into()
    } else {
        usual_meta.replace(&exchange.sent, "…")
    };
    headers.chain([secrets::excerpt(&body, 0, EXCERPT_BYTES)]).collect::<Vec<_>>().join("\n")
}

fn reply_of(exchange: &Exchange) -> String {
    let status = exchange.http.as_ref().map(|http| format!("HTTP {}", http.head.status));
    let stray =
        exchange.http.as_ref().and_then(|http| http.stray.as_ref()).map(|stray| &*stray.text);
    let body = exchange.reply.as_ref().map(|reply| &*reply.text).or(stray);
    let body = body.map(|text| {
        text::printable(&secrets::excerpt(text.trim_end(), 0, EXCERPT_BYTES)).into_owned()
    });
    let lines = [status, body].into_iter().flatten().reduce(|head, body| format!("{head}\n{body}"));
    lines.unwrap_or_else(|| "(no reply)".into())
}
