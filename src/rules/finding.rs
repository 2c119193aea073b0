//! A finding while a check gathers its evidence. Each piece is redacted as it is added.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Rule, UnconfirmedFinding};
use crate::model::{Finding, Level};
use crate::protocol::{ListKind, Message, Revision};
use crate::record::{Exchange, Sent};
use crate::{secrets, text};

const EXCERPT_BYTES: usize = 300;

/// An unfinished finding. If a piece of evidence is given twice, the first one is kept.
#[derive(Clone, Default)]
pub struct Draft {
    pub(crate) message: String,
    revisions: BTreeSet<Revision>,
    subjects: IndexSet<String>,
    request: Option<String>,
    reply: Option<String>,
    fix: Option<String>,
    spec: Option<String>,
    pub(crate) reproduce: Option<Vec<String>>,
    pub(crate) reproduce_with_variables: Option<Vec<String>>,
    level: Option<Level>,
    sdk: Option<&'static str>,
    /// The first request that shows it.
    pub(super) origin: Option<Arc<Sent>>,
    /// Whether it was seen where only the server itself can be the cause.
    is_certain: bool,
    /// Whether some request that shows it was not stopped by a rate limit.
    is_beyond_rate_limit: bool,
    /// A revision at which the server did better, and which is needed to see the fault again.
    contrast: Option<Revision>,
}

impl Draft {
    pub(super) fn new(message: &str) -> Self {
        Self { message: secrets::excerpt(message, 0, 2 * EXCERPT_BYTES), ..Self::default() }
    }

    /// Takes the revision, the subject, the request and the reply from `exchange`.
    pub fn on(&mut self, exchange: &Exchange) -> &mut Self {
        self.about(exchange.subject()).during(exchange)
    }

    /// Like [`Self::on`], for a finding whose subject is not the request's.
    pub fn during(&mut self, exchange: &Exchange) -> &mut Self {
        self.exhibit(exchange).at(exchange.revision)
    }

    /// Takes only the request and the reply.
    pub fn exhibit(&mut self, exchange: &Exchange) -> &mut Self {
        if self.request.is_none() {
            self.reproduced_by(exchange);
        }
        self.origin.get_or_insert_with(|| exchange.sent.clone());
        self.is_certain |= !exchange.is_doubtful();
        self.is_beyond_rate_limit |= !exchange.is_rate_limited();
        self.request.get_or_insert_with(|| request_of(exchange));
        self.reply.get_or_insert_with(|| reply_of(exchange));
        self
    }

    /// Takes only the command that makes the same request, if there is one.
    pub fn reproduced_by(&mut self, exchange: &Exchange) -> &mut Self {
        self.reproduce = super::reproduce::command(exchange);
        self
    }

    /// Shows one of the messages that came during `exchange`, in place of the reply.
    pub fn on_message(&mut self, exchange: &Exchange, message: &Message) -> &mut Self {
        self.showing(&message.text, 0).during(exchange)
    }

    /// Shows one item of a list, and not the start of its page.
    pub fn on_item(&mut self, page: &Exchange, kind: ListKind, item: &Value) -> &mut Self {
        self.showing_part(page, item, "").about(kind.identity(item)).during(page)
    }

    /// Shows `part` of the reply as it was sent, around the place that `pointer` names within it.
    pub fn showing_part(&mut self, exchange: &Exchange, part: &Value, pointer: &str) -> &mut Self {
        if let (None, Some(reply)) = (&self.reply, &exchange.reply) {
            self.reply = super::evidence::excerpt(reply, part, pointer, EXCERPT_BYTES);
        }
        self.showing_value(part)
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

    /// Shows the line of `stderr` that names the error, if there is one.
    pub fn showing_stderr(&mut self, stderr: &str) -> &mut Self {
        match text::error_lines(&secrets::redact(stderr), 1).first() {
            Some(line) => self.showing(&format!("(stderr) {line}"), 0),
            None => self,
        }
    }

    pub fn showing_value(&mut self, value: &Value) -> &mut Self {
        if self.reply.is_none() { self.showing(&value.to_string(), 0) } else { self }
    }

    /// Takes evidence that is already redacted and short. It may have several lines.
    pub fn evidence(&mut self, request: Option<String>, reply: String) -> &mut Self {
        self.request = self.request.take().or(request);
        self.reply.get_or_insert(reply);
        self
    }

    /// Marks a case that is less serious than its rule. Give it a key of its own. A rule's level is
    /// that of its most serious finding.
    pub fn at_most(&mut self, level: Level) -> &mut Self {
        self.level = Some(level);
        self
    }

    /// Makes the finding a note on what this official SDK does for every server.
    pub fn default_of(&mut self, sdk: &'static str) -> &mut Self {
        self.sdk = Some(sdk);
        self.fix = Some(
            "Nothing in the server's own code causes it. A later release of the SDK may change it."
                .into(),
        );
        self.at_most(Level::Note)
    }

    /// Replaces the rule's own fix.
    pub fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.fix.get_or_insert(fix.into());
        self
    }

    /// Links to this page of the specification, in place of the rule's own.
    pub fn page(&mut self, revision: Revision, page: &str) -> &mut Self {
        self.link(super::rule::url_of(revision, page))
    }

    /// Replaces the rule's own link.
    pub fn link(&mut self, url: impl Into<String>) -> &mut Self {
        self.spec.get_or_insert(url.into());
        self
    }

    /// Says that mcpbench cannot have caused the finding, so that it needs no confirming.
    pub fn certain(&mut self) -> &mut Self {
        self.is_certain = true;
        self
    }

    /// Says that the finding rests on what the server does at another revision too.
    pub fn in_contrast_to(&mut self, revision: Revision) -> &mut Self {
        self.contrast = Some(revision);
        self
    }

    /// Takes the evidence of `better`, which has confirmed this finding.
    pub(crate) fn adopt(&mut self, better: Self, remark: &str) {
        let (subjects, revisions) = (std::mem::take(&mut self.subjects), self.revisions.clone());
        let message = format!("{}. {remark}", better.message.trim_end_matches('.'));
        *self = Self { message, subjects, revisions, is_certain: true, ..better };
    }

    /// Adds where else the same cause was seen.
    pub(super) fn absorb(&mut self, other: Self) {
        self.subjects.extend(other.subjects);
        self.revisions.extend(other.revisions);
        self.level = self.level.min(other.level);
    }

    pub(super) fn rests_on_a_rate_limit(&self) -> bool {
        self.origin.is_some() && !self.is_beyond_rate_limit
    }

    pub(crate) fn has_request(&self) -> bool {
        self.request.as_ref().is_some_and(|text| !text.is_empty())
    }

    pub(super) fn level_under(&self, rule: &Rule) -> Level {
        self.level.unwrap_or(rule.level).max(rule.level)
    }

    pub(super) fn unconfirmed(&self, key: &str) -> Option<UnconfirmedFinding> {
        let (origin, revisions) = (self.origin.clone(), self.revisions.iter().copied().collect());
        (!self.is_certain).then(|| UnconfirmedFinding {
            key: key.into(),
            origin,
            revisions,
            contrast: self.contrast,
        })
    }

    pub(super) fn finish(self, key: &str, rule: &Rule) -> Finding {
        let newest = self.revisions.last().copied().unwrap_or(Revision::NEWEST);
        Finding {
            key: key.into(),
            revisions: self.revisions.iter().map(Revision::to_string).collect(),
            message: match self.sdk {
                Some(sdk) => {
                    format!("{}. This is a default of {sdk}", self.message.trim_end_matches('.'))
                }
                None => self.message,
            },
            subjects: self.subjects.into_iter().collect(),
            request: self.request.filter(|text| !text.is_empty()),
            reply: self.reply,
            fix: self.fix.or(Some(rule.fix.into())),
            spec: self.spec.or_else(|| rule.link(newest)),
            reproduce: self.reproduce,
            reproduce_with_variables: self.reproduce_with_variables,
            sdk: self.sdk.map(Into::into),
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
    let body = if exchange.sent.text.is_empty() {
        exchange.method().into()
    } else {
        usual_meta.replace(&exchange.sent.text, "…")
    };
    headers.chain([secrets::excerpt(&body, 0, EXCERPT_BYTES)]).collect::<Vec<_>>().join("\n")
}

fn reply_of(exchange: &Exchange) -> String {
    let status = exchange.http.as_ref().map(|http| format!("HTTP {}", http.head.status));
    let stray = exchange.stray.as_ref().map(|stray| &*stray.text);
    let body = exchange.reply.as_ref().map(|reply| &*reply.text).or(stray);
    let body = body.map(|text| {
        text::printable(&secrets::excerpt(text.trim_end(), 0, EXCERPT_BYTES)).into_owned()
    });
    let lines = [status, body].into_iter().flatten().reduce(|head, body| format!("{head}\n{body}"));
    lines.unwrap_or_else(|| "(no reply)".into())
}
