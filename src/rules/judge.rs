//! What a check sees, and how it gives its verdict.
//!
//! A rule passes only if its check has called one of the `pass` or `expect` methods. Failures that
//! share a key are one finding, whatever the number of revisions and subjects.

use std::collections::HashMap;
use std::fmt::Display;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Criteria, Draft, Measurements, Rule, blame, shape};
use crate::model::HostEffect;
use crate::protocol::shape::Violation;
use crate::protocol::{ListKind, Message, Revision, codes};
use crate::record::{Exchange, Listing, Probe, Record, Transcript, Unfinished};
use crate::{secrets, text};

const MOST_FINDINGS: usize = 50;

pub struct Judge<'a> {
    pub criteria: Criteria<'a>,
    /// It is empty for a rule that needs the cold start, which is judged once the transcripts are gone.
    pub record: &'a Record,
    pub measured: Measurements<'a>,
    pub rule: &'a Rule,
    pub(super) seen: &'a mut Seen,
}

/// What a check has found so far.
#[derive(Default)]
pub(super) struct Seen {
    pub exercised: bool,
    pub skipped: Option<String>,
    pub left_to: Option<&'static str>,
    pub host_effects: Vec<HostEffect>,
    pub drafts: IndexMap<String, Draft>,
}

impl<'a> Judge<'a> {
    /// The conversations in which the server spoke one of the rule's revisions.
    pub fn transcripts(&self) -> impl Iterator<Item = &'a Transcript> + use<'a> {
        let revisions = &self.rule.revisions;
        self.record
            .transcripts
            .iter()
            .filter(|transcript| transcript.established && revisions.contains(&transcript.revision))
    }

    /// The exchanges of those conversations. It leaves out those that say nothing about the
    /// server's protocol, and those that no sound client would have caused.
    pub fn exchanges(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.all_exchanges().filter(|exchange| !exchange.provoked)
    }

    /// Includes provocations, for a rule about how a server refuses.
    pub fn all_exchanges(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        let record = self.record;
        let exchanges = self.transcripts().flat_map(|transcript| &transcript.exchanges);
        exchanges.filter(move |exchange| blame::is_evidence(record, exchange))
    }

    /// The exchanges that got a result, each with that result.
    pub fn results(&self) -> impl Iterator<Item = (&'a Exchange, &'a Value)> + use<'a> {
        self.exchanges().filter_map(|exchange| Some((exchange, exchange.result()?)))
    }

    /// The calls of tools that were meant to work, without repeats.
    pub fn tool_calls(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.exchanges().filter(|x| x.is_ordinary_call() && x.method() == "tools/call")
    }

    /// Each `initialize` and `server/discover` that began a conversation.
    pub fn openings(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.all_exchanges().filter(|exchange| exchange.is_opening())
    }

    /// The sound requests of this method, whichever client sent them and for whatever reason.
    pub fn sent(&self, method: &'static str) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.exchanges().filter(move |exchange| exchange.method() == method)
    }

    pub fn probed(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.all_exchanges().filter(move |exchange| exchange.probe() == probe)
    }

    /// The exchanges of `probe` that got a reply. Only `rpc/unanswered` reports a missing reply.
    pub fn answered(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.probed(probe).filter(|exchange| exchange.reply.is_some())
    }

    /// Like [`Self::answered`], without those whose method the server lacks. Other rules judge that.
    pub fn understood(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.answered(probe).filter(|x| x.error_code() != Some(codes::METHOD_NOT_FOUND))
    }

    /// The exchanges of `probe` that got an HTTP status from the server itself.
    pub fn with_status(&self, probe: Probe) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.probed(probe).filter(|exchange| exchange.status().is_some())
    }

    /// Everything that the server sent unprovoked, each with the exchange during which it came.
    pub fn messages(&self) -> impl Iterator<Item = (&'a Exchange, &'a Message)> + use<'a> {
        let exchanges = self
            .transcripts()
            .flat_map(|transcript| &transcript.exchanges)
            .filter(|x| !x.was_turned_away() && !x.provoked);
        exchanges
            .flat_map(|exchange| exchange.messages().map(move |message| (exchange, &**message)))
    }

    pub fn listings(&self, kind: ListKind) -> impl Iterator<Item = &'a Listing> + use<'a> {
        let listings = self.transcripts().filter_map(move |transcript| transcript.listing(kind));
        listings.filter(|listing| !listing.pages[0].provoked)
    }

    /// Each listed item in each revision, with the page that it came on.
    pub fn items(
        &self,
        kind: ListKind,
    ) -> impl Iterator<Item = (&'a Exchange, &'a Value)> + use<'a> {
        self.listings(kind).flat_map(Listing::items_with_pages)
    }

    /// Each tool's definition in each revision, the newest first.
    pub fn tools(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.items(ListKind::Tools).map(|(_, tool)| tool)
    }

    /// Each tool's definition, by the revision of its list and by its name.
    pub fn tools_by_name(&self) -> HashMap<(Revision, &'a str), &'a Value> {
        let tools = self.items(ListKind::Tools);
        tools.map(|(page, tool)| ((page.revision, ListKind::Tools.identity(tool)), tool)).collect()
    }

    pub fn all_items(&self) -> impl Iterator<Item = (&'a Exchange, &'a Value)> + use<'a> {
        ListKind::ALL.map(|kind| self.items(kind)).into_iter().flatten()
    }

    /// Whether `--max-time` cut the run short, so that what is missing is not the server's doing.
    pub fn is_out_of_time(&self) -> bool {
        self.measured.cut_short || !self.record.unfinished.is_empty()
    }

    /// Notes that the rule has been exercised.
    pub fn pass(&mut self) {
        self.seen.exercised = true;
    }

    pub fn pass_if(&mut self, is_exercised: bool) {
        self.seen.exercised |= is_exercised;
    }

    /// Passes a rule whose fault would lie in a handler, if some handler has run.
    pub fn pass_if_called(&mut self) {
        self.pass_if(self.exchanges().any(|x| x.is_ordinary_call() && x.result().is_some()));
    }

    /// Unless there is a finding, the rule is skipped, whatever else has passed.
    pub fn skip(&mut self, reason: impl Display) {
        self.seen.skipped.get_or_insert_with(|| secrets::excerpt(&reason.to_string(), 0, 400));
    }

    /// Gives `value` back, and skips the rule if there is none.
    pub fn or_skip<T>(&mut self, value: Option<T>, reason: &str) -> Option<T> {
        if value.is_none() {
            self.skip(reason);
        }
        value
    }

    /// Skips what the rule with this id reports already.
    pub fn leave_to(&mut self, id: &'static str) {
        self.seen.left_to.get_or_insert(id);
        self.skip(format!("already reported by {id}"));
    }

    /// `key` names the cause, and never holds what can differ from run to run.
    pub fn fail(&mut self, key: &str, message: impl AsRef<str>) -> &mut Draft {
        let is_room = self.seen.drafts.len() < MOST_FINDINGS || self.seen.drafts.contains_key(key);
        let key = if is_room { secrets::redact_identifier(key) } else { "more".into() };
        let draft = || Draft::new(message.as_ref());
        self.seen.drafts.entry(text::clip(&key, 200).into_owned()).or_insert_with(draft)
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

    /// Each of `exchanges` must have got this error. `what` names the request in the finding.
    pub fn expect_code<'x>(
        &mut self,
        exchanges: impl IntoIterator<Item = &'x Exchange>,
        code: i64,
        what: &str,
    ) {
        for exchange in exchanges {
            self.pass();
            if exchange.error_code() != Some(code) {
                self.fail("code", format!("{what} got {}, not error {code}", exchange.outcome()))
                    .during(exchange);
            }
        }
    }

    /// Each of `exchanges` must have got this HTTP status.
    pub fn expect_status<'x>(
        &mut self,
        exchanges: impl IntoIterator<Item = &'x Exchange>,
        status: u16,
        what: &str,
    ) {
        for exchange in exchanges {
            self.pass();
            if exchange.status() != Some(status) {
                let message = format!("{what} got {}, not HTTP {status}", exchange.outcome());
                self.fail("status", message).during(exchange);
            }
        }
    }

    /// Fails for a value that does not have its shape. `whole` names the value.
    pub fn misshapen(&mut self, violation: &Violation, whole: &str) -> &mut Draft {
        self.fail(&shape::key(violation), shape::describe(violation, whole))
    }

    /// Skips the rule if the last pages of this list were not seen, since a fault may lie there.
    pub fn require_whole(&mut self, kind: ListKind) {
        let is_part = |it: &Listing| {
            it.pages[0].result().is_some()
                && !matches!(it.unfinished, None | Some(Unfinished::CursorLoop))
        };
        if self.listings(kind).any(is_part) {
            self.skip(format!("{} could not be read to its end", kind.method()));
        }
    }

    /// Judges each listed item. `problem` finishes a sentence that starts with the item's name.
    pub fn each_item(
        &mut self,
        kind: ListKind,
        key: &str,
        problem: impl Fn(&'a Value) -> Option<String>,
    ) {
        self.require_whole(kind);
        for (page, item) in self.items(kind) {
            self.pass();
            if let Some(problem) = problem(item) {
                self.fail(key, format!("`{}` {problem}", kind.identity(item)))
                    .on_item(page, kind, item);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use crate::limits::Limit;
    use crate::protocol::Revision;
    use crate::record::ProbeSet::ToolCalls;
    use crate::record::probes::*;
    use crate::record::{Event, Omission, Probe, Request};
    use crate::rules::testing::Case;

    #[test]
    fn no_rule_makes_a_finding_of_a_rate_limit() {
        let limited = |revision, in_status: bool| {
            let requests = [
                (Probe::LIST, "tools/list"),
                (PING, "ping"),
                (CALL, "tools/call"),
                (GENERATED, "tools/call"),
                (ODD_ID, "tools/list"),
                (SET_LEVEL, "logging/setLevel"),
                (UNKNOWN_METHOD, "a/b"),
                (COMPLETE, "completion/complete"),
                (READ, "resources/read"),
                (ABSENT_TOOL, "tools/call"),
                (SUBSCRIBE, "subscriptions/listen"),
                (BOGUS_CURSOR, "tools/list"),
                (FOREIGN_ORIGIN, "tools/list"),
            ];
            requests.into_iter().fold(Case::http(revision), |case, (probe, method)| {
                let error =
                    json!({"code": -32029, "message": "Rate limit exceeded at 10.0.3.7:6379"});
                let case = case.ask(probe, method);
                if in_status { case.head(429, &[]) } else { case.reply(json!({"error": error})) }
            })
        };
        for revision in [Revision::NEWEST_LEGACY, Revision::NEWEST] {
            for rule in crate::rules::all() {
                let usual = Case::http(revision).outcome(rule.id).findings.len();
                for in_status in [false, true] {
                    let found = limited(revision, in_status).outcome(rule.id).findings;
                    assert!(found.len() <= usual, "{}: {found:?}", rule.id);
                }
            }
        }
    }

    #[test]
    fn a_rule_whose_probes_were_left_out_is_skipped_with_the_reason() {
        let judge = |reason: Omission, rule| {
            let case = Case::stdio(Revision::NEWEST_LEGACY)
                .call(GENERATED, "a")
                .result(json!({"content": []}));
            case.with(|it| it.record.left_out.push((ToolCalls.id().into(), reason))).judge(rule)
        };
        assert!(judge(Omission::OverBudget, "result/internal-error").contains("--max-calls"));
        assert_snapshot!(judge(Omission::OverBudget, "rpc/jsonrpc-version"), @"pass");
        assert_snapshot!(judge(Omission::RateLimited, "rpc/jsonrpc-version"), @"skip: the server reported a rate limit");
    }

    #[test]
    fn a_rule_does_not_pass_on_a_part_of_what_it_needs() {
        let second = || {
            let first =
                Case::http(Revision::NEWEST_LEGACY).call(CALL, "a").result(json!({"content": []}));
            first
                .send_in(ToolCalls.id(), Request::tool_call(CALL, &json!({"name": "b"}), json!({})))
        };
        assert_snapshot!(second().error(-32603).judge("result/tool-shape"), @"pass");
        assert_snapshot!(second().fail(Limit::Memory).judge("result/tool-shape"), @"skip: what came for `b` was too large to keep");
        assert_snapshot!(second().fail(Limit::Nesting).judge("result/tool-shape"), @"skip: what came for `b` was not read: JSON nesting is deeper than the limit of 128");
        assert_snapshot!(second().event(Event::Dropped).judge("rpc/jsonrpc-version"), @"skip: what came for `b` was too large to keep");
        assert_snapshot!(second().message(json!({"jsonrpc": 1, "method": "a/b"})).event(Event::Dropped).judge("rpc/jsonrpc-version"), @r#"jsonrpc: A message lacks `"jsonrpc":"2.0"`"#);
    }
}
