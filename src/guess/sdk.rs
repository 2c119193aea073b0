//! Which official SDK has refused a request, before any code of the server's author saw it.

use crate::pattern;

/// Only a refusal in the SDK's exact words counts, and only one that no option of the SDK turns off.
pub(crate) fn refusing(said: &str) -> Option<&'static str> {
    let cues = [
        (
            "the TypeScript SDK",
            pattern!(
                r#"(?x)Invalid\ arguments\ for\ (?:tool|prompt)\ \S+\ (?:
                    (?:Required|Invalid\ input:\ expected\ object,\ received\ undefined)$
                  | \[(?s:.*)"expected":\ "object"(?s:.*)"path":\ \[\]
                )"#
            ),
        ),
        (
            "the TypeScript, Python and Rust SDKs",
            pattern!(
                "^Not Acceptable: Client must accept both application/json and text/event-stream$"
            ),
        ),
        ("the Python SDK", pattern!("^Invalid request parameters$")),
    ];
    cues.into_iter().find(|(_, cue)| cue.is_match(said)).map(|(sdk, _)| sdk)
}
