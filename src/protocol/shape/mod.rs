//! The shape of everything that a server sends, in each revision.
//!
//! String formats (URIs, base64) are left to the rules that can explain them.
//! `tests/oracle.rs` holds these definitions against the official schemas.

mod catalogue;
mod check;
mod content;
mod documents;
mod extensions;
mod input;
mod notifications;
mod results;
mod vocabulary;

use serde_json::Value;

use super::Revision;
pub use check::Violation;
pub(crate) use documents::{Format, UnknownKey};

/// Checks the result of a request. A method that the revision does not have gives no violations.
pub fn check_result(revision: Revision, method: &str, result: &Value) -> Vec<Violation> {
    let Some(mut shape) = vocabulary::find(results::BY_METHOD, revision, method) else {
        return Vec::new();
    };
    if revision.is_modern() && result["resultType"] == "input_required" {
        shape = &results::INPUT_REQUIRED;
    }
    check::check(revision, shape, result)
}

/// Checks a notification's params. A method that the revision does not have gives no violations.
pub fn check_notification(
    revision: Revision,
    method: &str,
    params: Option<&Value>,
) -> Vec<Violation> {
    let Some(shape) = vocabulary::find(notifications::BY_METHOD, revision, method) else {
        return Vec::new();
    };
    match params {
        Some(params) => check::check(revision, shape, params),
        None if method.ends_with("/list_changed") => Vec::new(),
        None => vec![Violation { path: String::new(), problem: check::MISSING.into() }],
    }
}

/// What has a shape of its own, and is neither a core result nor a notification.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// A whole request for elicitation, sampling or roots.
    InputRequest,
    Task,
    /// The result of the extension's `tasks/get`.
    DetailedTask,
    TaskList,
    /// The `_meta.ui` of a tool.
    AppTool,
    /// The `_meta.ui` of a resource's contents.
    AppResource,
}

pub(crate) fn check_part(revision: Revision, part: Part, value: &Value) -> Vec<Violation> {
    let shape = match part {
        Part::InputRequest => &input::INPUT_REQUEST,
        Part::Task => &extensions::TASK,
        Part::DetailedTask => &extensions::DETAILED_TASK,
        Part::TaskList => &extensions::TASK_LIST,
        Part::AppTool => &extensions::APP_TOOL,
        Part::AppResource => &extensions::APP_RESOURCE,
    };
    check::check(revision, shape, value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Revision::*;
    use super::*;

    fn said(violations: Vec<Violation>) -> Vec<String> {
        violations.iter().map(|v| format!("{} {}", v.path, v.problem)).collect()
    }

    #[test]
    fn names_the_place_and_the_problem() {
        let tools = json!({"tools": [{"name": null, "inputSchema": {}}]});
        assert_eq!(
            said(check_result(V2025_06_18, "tools/list", &tools)),
            ["/tools/0/name must be a string, not null", "/tools/0/inputSchema/type is missing"]
        );
    }

    #[test]
    fn content_is_judged_as_the_type_that_it_claims() {
        let result = json!({"content": [
            {"type": "image", "data": ""},
            {"type": "audio", "data": "", "mimeType": "audio/wav"},
            {"type": "resource", "resource": {"uri": "a:b", "blob": 7}},
        ]});
        assert_eq!(
            said(check_result(V2024_11_05, "tools/call", &result)),
            [
                "/content/0/mimeType is missing",
                r#"/content/1/type must be one of "text", "image", "resource""#,
                "/content/2/resource/blob must be a string, not a number",
            ]
        );
    }

    #[test]
    fn a_request_for_input_replaces_the_usual_result_only_in_the_modern_era() {
        let result = json!({"resultType": "input_required", "requestState": "a"});
        assert_eq!(check_result(V2026_07_28, "tools/call", &result), []);
        assert_eq!(said(check_result(V2025_11_25, "tools/call", &result)), ["/content is missing"]);
    }

    #[test]
    fn unknown_methods_are_not_judged() {
        assert_eq!(check_result(V2026_07_28, "ping", &json!(1)), []);
        assert_eq!(check_notification(V2026_07_28, "notifications/other", None), []);
    }

    #[test]
    fn violations_are_bounded_in_number_and_size() {
        let flood = json!({"tools": vec![json!({}); 5_000]});
        assert_eq!(check_result(V2025_11_25, "tools/list", &flood).len(), 1_000);

        let key = format!("a/b~{}", "é".repeat(100_000));
        let result = json!({"resultType": "input_required", "inputRequests": {key: 1}});
        let path = check_result(V2026_07_28, "tools/call", &result).remove(0).path;
        assert!(path.starts_with("/inputRequests/a~1b~0é") && path.len() < 1_000, "{path}");
    }
}
