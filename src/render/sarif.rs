//! SARIF 2.1.0, as GitHub's code scanning reads it: a result for each finding and each regression.

mod repository;
mod source;

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use self::repository::Repository;
use self::source::{Place, Source};
use super::sections::calls;
use super::sections::findings::statement;
use crate::model::{Level, Regression, RegressionKind, Report, TargetReport};
use crate::{rules, text};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn render(report: &Report) -> String {
    let (mut described, mut results) = (IndexMap::new(), Vec::new());
    let repository = Repository::around(&std::env::current_dir().unwrap_or_default());
    for (position, target) in report.targets.iter().enumerate() {
        // Code scanning ignores `suppressions`, and would open an alert for an accepted finding.
        let findings: Vec<_> = target.findings().filter(|(_, finding)| finding.counts()).collect();
        let regressions: Vec<_> = report.regressions_of(position).collect();
        let subjects = findings.iter().flat_map(|(_, finding)| &finding.subjects);
        let subjects = subjects.map(String::as_str).chain(regressions.iter().map(|it| changed(it)));
        let source = Source::of(target, subjects, &repository);
        for (rule, finding) in findings {
            described.entry(&*rule.id).or_insert_with(|| describe_rule(&rule.id));
            let location = location(target, source.place_of(&finding.subjects));
            let text = statement(finding);
            results.push(result(target, &location, &rule.id, rule.level, &finding.key, &text));
        }
        for it in regressions {
            let (id, location) = (it.kind.id(), location(target, source.place_of(&[changed(it)])));
            described.entry(id).or_insert_with(|| describe(id, it.kind.summary()));
            results.push(result(target, &location, id, Level::Error, &it.key, &it.message));
        }
    }
    let rules = Vec::from_iter(described.into_values());
    let driver = json!({"name": "mcpbench", "version": report.mcpbench, "rules": rules});
    let run = json!({"tool": {"driver": driver}, "invocations": [invocation(report)], "results": results});
    super::to_json(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

/// The key of a breaking change ends in the name of what changed.
fn changed(regression: &Regression) -> &str {
    let is_named = regression.kind == RegressionKind::BreakingChange;
    regression.key.rsplit(' ').next().filter(|_| is_named).unwrap_or_default()
}

fn message(target: &TargetReport, text: &str) -> Value {
    prose(&format!("{}: {text}", target.name))
}

/// Even in plain text, SARIF reads braces as placeholders and `[text](target)` as a link.
fn prose(text: &str) -> Value {
    let text = text::printable(text).replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", r"\]\(")})
}

/// Code scanning requires all three texts.
fn describe(id: &str, summary: &str) -> Value {
    let text = prose(summary);
    json!({"id": id, "shortDescription": text, "fullDescription": text, "help": text})
}

/// A saved report may hold a rule that this release does not.
fn describe_rule(id: &str) -> Value {
    let Some(rule) = rules::find(id) else { return describe(id, id) };
    let mut described = describe(id, rule.summary);
    described["fullDescription"] = prose(rule.why);
    described["help"] = prose(rule.fix);
    if let Some(link) = rule.link(*rule.revisions.end()) {
        described["helpUri"] = link.into();
    }
    described
}

fn result(
    target: &TargetReport,
    location: &Value,
    rule: &str,
    level: Level,
    key: &str,
    text: &str,
) -> Value {
    let identity = json!([target.name, rule, key]).to_string();
    // `primaryLocationLineHash` is left to GitHub's upload action, which warns of any other value.
    json!({
        "ruleId": rule,
        "level": level,
        "message": message(target, text),
        "locations": [location],
        "partialFingerprints": {"finding/v1": text::digest(&identity, 16)},
    })
}

fn location(target: &TargetReport, place: Option<Place<'_>>) -> Value {
    let mut location = json!({"logicalLocations": [{"name": text::printable(&target.name)}]});
    if let Some(Place { file, line }) = place {
        let uri = utf8_percent_encode(file, NOT_IN_A_PATH).to_string();
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    location
}

fn invocation(report: &Report) -> Value {
    let notifications = report.targets.iter().flat_map(|target| {
        let causes = target.cause.iter().map(|cause| ("error", cause));
        let all = causes.chain(target.warnings.iter().map(|it| ("warning", it)));
        let level = if calls::has_no_working_tool(target) { "warning" } else { "note" };
        let all = all.map(|(level, text)| (level, text.clone()));
        let all = all.chain(calls::working(&[target]).map(|text| (level, text)));
        all.map(|(level, text)| json!({"level": level, "message": message(target, &text)}))
    });
    json!({
        "executionSuccessful": report.targets.iter().all(TargetReport::is_measured),
        "toolExecutionNotifications": Vec::from_iter(notifications),
    })
}
