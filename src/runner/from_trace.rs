//! Judges a saved trace, and writes the notes that let it be judged as the run was.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::verdicts::{Verdicts, note_configured};
use super::{Cause, Plan, Target, cause, describe, describe_session, examine};
use crate::client::replay::{self, Offered};
use crate::model::{CallPolicy, Finding, Outcome, Report, RuleResult, TargetReport};
use crate::package::Release;
use crate::protocol::Transport;
use crate::record::{Record, Transcript};
use crate::rules::publish::Directory;
use crate::rules::{self, Budgets, Selection};
use crate::secrets::REDACTED;
use crate::transport::Command;
use crate::transport::trace::{Direction, Line, SavedTrace, Trace, Watched};

const SECRETS: &str = "leak/secret";
const IS_REDACTED: &str = "what it would judge is redacted in the trace";
const NOT_TIMED: &str = "a trace is not timed";

/// A note on a target as a whole. `R` is the record, borrowed for writing.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Note<R> {
    /// The conversations before it are the user's own, such as tests.
    AuditBegan,
    AuditEnded(Box<Audit<R>>),
    /// The proxy's findings whose evidence the trace has lost to redaction.
    SessionJudged(Vec<RuleResult>),
}

/// What an audit knew beside its transcripts.
#[derive(Serialize, Deserialize)]
struct Audit<R> {
    settings: Settings,
    /// The numbers of the transcripts that were judged. Those of retries and timings were not.
    transcripts: Vec<usize>,
    record: R,
    cause: Option<Cause>,
    cut_short: bool,
    /// The results whose evidence the trace has lost to redaction.
    redacted: Vec<RuleResult>,
}

/// The settings that decide how a record is described and judged.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    name: Option<String>,
    command: Option<Vec<String>>,
    url: Option<String>,
    route: Vec<String>,
    selection: Selection,
    budgets: Budgets,
    hosts: Option<Vec<String>>,
    directories: Option<Vec<Directory>>,
    release: Release,
    calls: Option<CallPolicy>,
    examples: Option<u16>,
    seed: Option<u64>,
    hidden_tools: Vec<String>,
}

pub(super) fn note_start(trace: &Trace) {
    trace.note(&Note::<()>::AuditBegan);
}

pub(super) fn note_end(
    trace: &Trace,
    target: &Target,
    record: &Record,
    cause: Option<Cause>,
    report: &TargetReport,
    verdicts: &Verdicts,
) {
    if !trace.is_on() {
        return;
    }
    let settings = Settings {
        name: target.name.clone(),
        command: target.endpoint.command.as_ref().map(|it| it.words.clone()),
        url: target.endpoint.url.clone(),
        route: target.route.clone(),
        selection: target.selection.clone(),
        budgets: target.budgets.clone(),
        hosts: target.audit.hosts.clone(),
        directories: target.audit.directories.clone(),
        release: target.release.clone(),
        calls: Some(target.calls.policy),
        examples: target.calls.examples().try_into().ok(),
        seed: Some(target.calls.seed()),
        hidden_tools: report.catalogue.iter().flat_map(|it| it.hidden.clone()).collect(),
    };
    let mut redacted = verdicts.results();
    redacted.retain(|it| it.id == SECRETS || it.findings.iter().any(shows_redaction));
    let transcripts = record.transcripts.iter().map(|it| it.number).collect();
    let cut_short = report.cut_short;
    let audit = Audit { settings, transcripts, record, cause, cut_short, redacted };
    trace.note(&Note::AuditEnded(audit.into()));
}

impl Settings {
    fn into_target(self) -> Target {
        let Self { name, route, selection, budgets, .. } = self;
        let mut target = Target { name, route, selection, budgets, ..Target::default() };
        target.endpoint.command = self.command.filter(|it| !it.is_empty()).map(Command::new);
        (target.endpoint.url, target.audit.hosts) = (self.url, self.hosts);
        (target.audit.directories, target.release) = (self.directories, self.release);
        target.calls.policy = self.calls.unwrap_or(CallPolicy::All);
        (target.calls.settings.examples, target.calls.settings.seed) = (self.examples, self.seed);
        self.hidden_tools.iter().for_each(|tool| target.calls.filter.set(tool, false));
        target
    }
}

pub fn judge(trace: &SavedTrace) -> Report {
    let judge = |(label, connections): (&std::sync::Arc<str>, _)| {
        let mut report = judge_target(label, connections, trace.watched.as_ref());
        let cut_off = "The trace ends in the middle of a line, which was left out.";
        report.warnings.extend(trace.is_cut_off.then(|| cut_off.into()));
        if let Some(reason) = &trace.unfinished {
            report.cut_short = true;
            report.leave_blank("trace", reason);
            report.warnings.push(format!("Only the start of the trace was judged: {reason}."));
        }
        report.redacted()
    };
    Report::new(trace.targets.iter().map(judge).collect())
}

/// Judges a session that is not yet redacted. Also gives the note that its redacted trace needs.
pub(crate) fn judge_with_secrets(session: SavedTrace) -> (Report, Option<impl Serialize>) {
    let report = judge(&session);
    let results = report.targets.iter().flat_map(|target| &target.rules);
    let rests_on_a_secret = |it: &&RuleResult| {
        it.findings.iter().any(|finding| it.id == SECRETS || shows_redaction(finding))
    };
    let redacted = Vec::from_iter(results.filter(rests_on_a_secret).cloned());
    (report, (!redacted.is_empty()).then_some(Note::<()>::SessionJudged(redacted)))
}

/// The conversations of a trace's first target, in their order and without its notes on an audit.
pub(crate) fn conversations(trace: &SavedTrace) -> Vec<Transcript> {
    let replayed = trace.targets.values().take(1).map(|it| replay(it, trace.watched.is_some()));
    replayed.flat_map(|(_, all)| all).map(|(_, transcript)| transcript).collect()
}

/// Each conversation comes with the time at which its connection began.
fn replay(
    connections: &BTreeMap<usize, Vec<Line>>,
    is_watched: bool,
) -> (Transport, Vec<(f64, Transcript)>) {
    let (start, mut offered) = (Instant::now(), Offered::new(is_watched));
    let (mut transport, mut all) = (Transport::default(), Vec::new());
    for lines in connections.range(1..).flat_map(|(_, lines)| replay::conversations(lines)) {
        transport = transport.max(replay::transport_of(&lines));
        let began = lines.first().map_or(0.0, |line| line.ms);
        all.extend(
            replay::transcripts(&lines, start, &mut offered).into_iter().map(|it| (began, it)),
        );
    }
    all.retain(|(_, transcript)| !is_watched || !transcript.exchanges.is_empty());
    (transport, all)
}

fn judge_target(
    label: &str,
    connections: &BTreeMap<usize, Vec<Line>>,
    watched: Option<&Watched>,
) -> TargetReport {
    let (mut began, mut audit, mut of_sessions) = (None, None, Vec::new());
    for line in connections.get(&0).into_iter().flatten() {
        match line.note::<Note<Record>>() {
            Some(Note::AuditBegan) => began = Some(line.ms),
            Some(Note::AuditEnded(ended)) => audit = Some(ended),
            Some(Note::SessionJudged(results)) => of_sessions.extend(results),
            None => {}
        }
    }
    let wires = || connections.range(1..).map(|(_, lines)| &lines[..]);
    let (transport, transcripts) = replay(connections, watched.is_some());
    let (mut own, mut audited) = (Vec::new(), Vec::new());
    for (ms, transcript) in transcripts {
        let is_own = transcript.number > 0 && began.is_none_or(|began| ms < began);
        if is_own { own.push(transcript) } else { audited.push(transcript) }
    }

    let mut audit = match audit {
        Some(audit) => audit.with(std::mem::take(&mut audited)),
        None => Audit::unknown(),
    };
    let mut target = std::mem::take(&mut audit.settings).into_target();
    let mut of_own = Verdicts::default();
    for transcript in own {
        let mut record = Record::of(transport, vec![transcript]);
        of_own.absorb(Verdicts::of_conversation(&target, &mut record));
        audited.extend(record.transcripts);
    }
    let Audit { mut record, mut cause, cut_short, redacted, .. } = audit;
    if let Some(Watched { name, command, url }) = watched.cloned() {
        record = Record { is_unlabelled: true, is_watched: true, ..Record::of(transport, audited) };
        let is_empty = record.transcripts.is_empty();
        cause = is_empty.then(|| Cause::plain("the host sent it nothing".into()));
        cause = cause.or_else(|| cause::find(&record, None, None));
        target.name = name.or_else(|| record.main().is_none().then(|| label.into()));
        target.endpoint.command = command.filter(|it| !it.is_empty()).map(Command::new);
        target.endpoint.url = url;
        note_configured(&target, &mut record);
    } else if record.is_unlabelled {
        record = Record { is_unlabelled: true, ..Record::of(transport, audited) };
        cause = cause::find(&record, None, None);
        target.name = (record.main().is_none() || began.is_none()).then(|| label.into());
        let what = "The trace holds no whole audit, so the rules that need one were skipped.";
        target.cautions.extend(cause.is_none().then(|| what.into()));
    }

    let mut plan = Plan::new(&target, &rules::selected(target.criteria()));
    plan.every_revision &= !record.is_unlabelled;
    let mut report = describe::audit(&target, &plan, &mut record, cause.as_ref());
    let mut verdicts = examine::judge(&target, &mut record, &mut report);
    examine::complete(&mut verdicts, &target, &plan, &mut record, &report);
    verdicts.absorb(of_own);
    (report.cut_short, report.variables) = (cut_short, Vec::new());
    report.clean_env = None;
    report.session = watched.map(|_| describe_session::session(&record, wires()));
    report.call_policy.take_if(|_| record.is_unlabelled);
    report.leave_blank("cold_start", NOT_TIMED);
    super::conclude(&target, verdicts, None, &mut report);
    let is_redacted = wires()
        .flatten()
        .any(|it| it.direction == Direction::Received && it.data.contains(REDACTED));
    for result in &mut report.rules {
        match redacted.iter().find(|it| it.id == result.id) {
            Some(known) => result.clone_from(known),
            None if is_redacted => leave_out_redacted(result),
            None => {}
        }
        for known in Vec::from_iter(of_sessions.extract_if(.., |it| it.id == result.id)) {
            add_findings(result, known);
        }
    }
    report
}

fn add_findings(result: &mut RuleResult, known: RuleResult) {
    let is_failed = result.outcome == Outcome::Fail;
    result.level = if is_failed { result.level.min(known.level) } else { known.level };
    (result.outcome, result.reason) = (Outcome::Fail, None);
    result.findings.retain(|it| known.findings.iter().all(|other| other.key != it.key));
    result.findings.extend(known.findings);
}

impl Audit<Record> {
    fn unknown() -> Self {
        let record = Record { is_unlabelled: true, ..Record::default() };
        let (settings, transcripts, cause, cut_short, redacted) = Default::default();
        Self { settings, transcripts, record, cause, cut_short, redacted }
    }

    fn with(mut self, transcripts: Vec<Transcript>) -> Self {
        let mut all: HashMap<_, _> = transcripts.into_iter().map(|it| (it.number, it)).collect();
        self.record.transcripts = self.transcripts.iter().filter_map(|it| all.remove(it)).collect();
        self
    }
}

fn shows_redaction(finding: &Finding) -> bool {
    finding.reply.iter().chain([&finding.message]).any(|text| text.contains(REDACTED))
}

/// The mark in place of a secret may itself break a rule, and may hide a leak.
fn leave_out_redacted(result: &mut RuleResult) {
    let was_marked = result.findings.extract_if(.., |it| shows_redaction(it)).count() > 0;
    if result.findings.is_empty() && (was_marked || result.id == SECRETS) {
        (result.outcome, result.reason) = (Outcome::Skip, Some(IS_REDACTED.into()));
    }
}
