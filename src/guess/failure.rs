//! Tells from a tool's words that it failed, where the result is not marked `isError`.

use serde_json::Value;

use super::Confidence::{self, *};
use crate::protocol::json;
use crate::{pattern, text};

/// A longer text is a document that may well quote an error, unless it opens as a failure does.
const SHORT_BYTES: usize = 600;
/// JSON that is larger holds data, and is not parsed.
const JSON_BYTES: usize = 16 * 1024;

/// Whether `said`, the result of a call with these parameters, reports that the call itself failed.
/// A call that `was_bound_to_fail` had bad arguments or an unknown name, so it has no data to show.
pub(crate) fn in_result(said: &str, params: &Value, was_bound_to_fail: bool) -> Option<Confidence> {
    // With an argument such as `level: "error"`, a text that starts so is what was asked for.
    let first_word = said.split(|c: char| !c.is_alphanumeric()).find(|it| !it.is_empty());
    let is_asked_for = |argument: &str| {
        argument == said
            || first_word.is_some_and(|it| !was_bound_to_fail && it.eq_ignore_ascii_case(argument))
    };
    if json::entries(&params["arguments"]).any(|(_, it)| it.as_str().is_some_and(is_asked_for)) {
        return None;
    }
    if !was_bound_to_fail {
        return in_text(params["name"].as_str().unwrap_or_default(), said);
    }
    let refuses = pattern!(
        r"(?i-u)^\s*(?:invalid|missing|unknown|no such)\b|^[[:print:]]{0,80}\b(?:is required|not found|must be)\b"
    );
    (in_text("", said).is_some() || refuses.is_match(said)).then_some(High)
}

fn in_text(tool: &str, said: &str) -> Option<Confidence> {
    let words = text::words(tool);
    let is_about = |subjects: &regex::Regex| words.iter().any(|word| subjects.is_match(word));
    // The errors that such a tool shows, and the verdict that a checker gives, are its data.
    let shows_errors = is_about(pattern!(
        "^(?:logs?|errors?|exceptions?|console|stderr|traces?|crash(?:es)?|diagnostics?|lint|tail|echo)$"
    ));
    let gives_verdict = shows_errors
        || is_about(pattern!(
            "^(?:status|health|healthcheck|check|validate|verify|tests?|ping|doctor|diagnose|compile)$"
        ));
    if said.len() <= JSON_BYTES && said.trim_start().starts_with(['{', '[']) {
        let value = json::reparse(said);
        if !value.is_null() {
            return is_failure_object(&value, gives_verdict).then_some(High);
        }
    }
    // Marks such as "❌", "**" and "[" come before the words.
    let start = said.trim_start_matches(|it: char| !it.is_alphanumeric());
    let names_own_action = pattern!(
        r"(?i-u)^(?:error (?:while |in |during |\w+ing\b)(?u-i:[^\n:]){0,80}:|mcp error -?\d|an? (?:\w+ )?(?:error|exception) (?:has )?occurred)"
    );
    let complains = pattern!(
        r"(?i-u)^(?:(?:unable to|could not|couldn't|cannot|can't) (?:connect|reach|access|authenticate|fetch|retrieve|load|open|read|get|list|execute|initiali[sz]e)\b|(?:[\w-]+ ){0,3}failed(?::| with\b)|fetch failed|connect e[a-z]{4,}\b|connection (?:refused|timed out)|(?:http )?[45]\d\d (?:client error|server error|unauthorized|forbidden|bad gateway|internal server|service unavailable)|unauthorized\b|not authenticated|(?:permission|access) denied|invalid api key)"
    );
    let is_complaint = complains.is_match(start) && !gives_verdict && said.len() <= SHORT_BYTES;
    if names_own_action.is_match(start) || is_complaint {
        return Some(High);
    }
    by_label(start).filter(|_| !shows_errors && !is_document(said))
}

/// Judges a text that opens with a label, such as "Error:", "KeyError:" or "Search API error (401):".
fn by_label(text: &str) -> Option<Confidence> {
    let unmistakable = pattern!(
        r"^(?:(?i-u:traceback \(most|failed to )|(?:错误|錯誤|エラー|오류|Ошибка|Fehler|Erreur|Erro|Lỗi) ?[:：])"
    );
    if unmistakable.is_match(text) {
        return Some(High);
    }
    let label = pattern!(
        r"(?x-u)^(?<qualifier>(?:[\w.-]+\ ){0,2})
        (?:(?<class>[\w.]+(?:Error|Exception|_ERROR))|(?i:error|exception))
        (?<code>\ ?[(\[]?\w*\d\w*[)\]]?)?(?:\**:|\]|':\ ')"
    );
    let found = label.captures(text)?;
    let (qualifier, rest) = (&found["qualifier"], &text[found[0].len()..]);
    if qualifier.is_empty() || found.name("class").or(found.name("code")).is_some() {
        return Some(High);
    }
    // With words before it, "error" may be the name of a field. Its value is then a quantity or
    // nothing, or the words say which error is meant. A status code is no quantity.
    let is_field_value = pattern!(
        r"(?i)^[\s*]*(?:[-+±~<$]*\s?(?:[0-9]*[.,][0-9]|[0-9]+\s?%|[0-9]{1,2}\b)|(?:none|null|n/a)\b)"
    );
    let selects =
        pattern!(r"(?i-u)^(?:no|0|zero|without|first|last|latest|previous|recent|total) ");
    let is_trouble = pattern!(
        r"(?i-u)\b(?:[45]\d\d|no|not|cannot|unable|invalid|missing|required|expected|must|unknown|unauthorized|denied|refused|failed|time[d -]*out)\b|n't\b|connect|(?-i:\bE[A-Z]{4,}\b)"
    );
    match () {
        () if is_field_value.is_match(rest) || selects.is_match(qualifier) => None,
        () if is_trouble.is_match(&text::clip(rest, SHORT_BYTES)) => Some(High),
        () => Some(Medium),
    }
}

/// Whether the text is long, and starts with a heading or a comment in source code.
fn is_document(said: &str) -> bool {
    said.len() > SHORT_BYTES && said.starts_with(['#', '/'])
}

fn is_failure_object(value: &Value, gives_verdict: bool) -> bool {
    if let [only] = json::items(value) {
        return json::entries(only).count() == 1 && is_failure_object(only, gives_verdict);
    }
    let has_error = match &value["error"] {
        Value::String(text) => !matches!(&*text.to_lowercase(), "" | "none" | "ok" | "null"),
        Value::Object(members) => !members.is_empty(),
        other => *other == true,
    };
    let says_no = ["success", "successful", "ok"].iter().any(|key| value[key] == false)
        || ["error", "failed", "failure"].iter().any(|word| value["status"] == *word);
    // An object with an id, a name or a date is data, such as the record of a job that failed.
    let is_record = ["id", "name", "created_at", "createdAt"].iter().any(|it| !value[it].is_null());
    let is_only_error = has_error && json::entries(value).all(|(key, _)| explains(key));
    value["isError"] == true
        || is_only_error
        || (!gives_verdict && !is_record && (has_error || says_no))
}

fn explains(key: &str) -> bool {
    matches!(key, "error" | "message" | "code" | "detail" | "details" | "hint")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_known_in_their_usual_forms() {
        for said in [
            "Error: the store is not reachable",
            "❌ **Error**: no token",
            "[ERROR] no token",
            "Error fetching the page: connect ECONNREFUSED 127.0.0.1:5999",
            "Weather API error (401): bad key",
            "requests.exceptions.ConnectionError: refused",
            "Database error: no such table",
            "Upstream error: 502",
            "An unexpected error occurred",
            "Search failed: time-out",
            "Request failed with status code 500",
            "Unable to connect to the database",
            "错误：连接失败",
            "{'error': 'no token'}",
            r#"{"success": false, "message": "no token"}"#,
            r#"{"items": [], "error": {"code": 401}}"#,
            r#"[{"error": "no token"}]"#,
        ] {
            assert_eq!(in_text("find_notes", said), Some(High), "{said}");
        }
    }

    #[test]
    fn data_that_speaks_of_errors_is_no_failure() {
        for (name, said) in [
            ("find_notes", "No errors: all is well"),
            ("find_notes", "Error rate: 0.2%"),
            ("find_notes", "Error handling guide\nStep 1: catch"),
            ("fit", "Mean squared error: 0.2"),
            ("survey", "Sampling error: ±4 points"),
            ("track", "Position error: 12 m"),
            ("find_film", "Night of Terror: part two"),
            ("get_sync", "Last error: connection refused"),
            ("find_notes", "Could not find a note about that"),
            ("find_notes", r#"{"items": [], "error": null}"#),
            ("get_job", r#"{"id": 7, "status": "failed", "error": "out of memory"}"#),
            ("get_last_error", "TypeError: x is null"),
            ("health_check", r#"{"ok": false, "error": "the disk is full"}"#),
            ("run_tests", "2 tests failed: a, b"),
        ] {
            assert_eq!(in_text(name, said), None, "{said}");
        }
        assert_eq!(in_text("get_logs", "Error fetching logs: refused"), Some(High));
    }

    #[test]
    fn a_label_that_may_name_a_field_is_less_sure_unless_the_call_had_to_fail() {
        let (said, params) = ("Common error: mixing up the tenses", Value::Null);
        assert_eq!(in_result(said, &params, false), Some(Medium));
        assert_eq!(in_result(said, &params, true), Some(High));
    }
}
