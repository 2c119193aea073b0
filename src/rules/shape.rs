//! Judges results against their shapes, for the rules that each take one method.

use serde_json::Value;

use super::Judge;
use crate::pattern;
use crate::protocol::Revision;
use crate::protocol::shape::{self, Violation};
use crate::record::Exchange;

/// Only `result/cache-hints` judges these members, whatever the method.
pub(crate) const CACHE_HINTS: [&str; 2] = ["/ttlMs", "/cacheScope"];

/// What is wrong with a result, apart from what has a rule of its own.
pub(crate) fn violations(revision: Revision, method: &str, result: &Value) -> Vec<Violation> {
    // JSON Schema's own rules judge what is inside a schema; they allow `true` there, for one.
    let elsewhere = pattern!(
        r"^/(?:resultType|ttlMs|cacheScope)$|^/tools/[0-9]+/(?:in|out)putSchema/(?:properties|required)"
    );
    let mut found = shape::check_result(revision, method, result);
    found.retain(|violation| !elsewhere.is_match(&violation.path));
    found
}

/// The same flaw in any element of a list is one cause.
pub(crate) fn key(violation: &Violation) -> String {
    let path = pattern!(r"/[0-9]+\b").replace_all(&violation.path, "/*");
    if path.is_empty() { "/".into() } else { path.into_owned() }
}

pub(crate) fn describe(violation: &Violation, whole: &str) -> String {
    match &*violation.path {
        "" => format!("{whole} {}", violation.problem),
        path => format!("{whole}: `{path}` {}", violation.problem),
    }
}

/// Judges every complete result of `method`.
pub(crate) fn results(j: &mut Judge, method: &str) {
    let complete = j.exchanges().filter(|x| !x.needs_input() && x.started_task().is_none());
    complete.filter(|x| x.method() == method).for_each(|exchange| result(j, exchange));
}

pub(crate) fn result(j: &mut Judge, exchange: &Exchange) {
    let Some(result) = exchange.result() else { return };
    // The refusal of a name that does not exist shows nothing of real results.
    j.pass_if(!exchange.probe().is_absent());
    for violation in violations(exchange.revision, exchange.method(), result) {
        j.misshapen(&violation, &format!("The result of {}", exchange.method()))
            .showing_part(exchange, result, &violation.path)
            .on(exchange);
    }
}
