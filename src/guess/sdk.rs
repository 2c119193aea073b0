//! Which SDK a server is built on, from the marks that it leaves in refusals and in schemas.

use serde_json::Value;

use crate::pattern;
use crate::protocol::schema;

/// What has written a server's tool definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builder {
    /// The TypeScript SDK, with Zod.
    Zod,
    Python,
    FastMcp,
    Rust,
}

/// It only chooses the wording of a fix, so the first mark decides.
pub(crate) fn builder<'a>(tools: impl Iterator<Item = &'a Value>) -> Option<Builder> {
    const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;
    tools.take(100).find_map(|tool| {
        let (input, mut found) = (&tool["inputSchema"], None);
        let is_fastmcp = ["fastmcp", "_fastmcp"].iter().any(|key| tool["_meta"].get(key).is_some())
            || tool["outputSchema"].get("x-fastmcp-wrap-result").is_some();
        if is_fastmcp {
            return Some(Builder::FastMcp);
        } else if input["title"].as_str().is_some_and(|title| title.ends_with("Arguments")) {
            return Some(Builder::Python);
        }
        let stamp = input["$schema"].as_str()?;
        schema::walk(input, &mut |_, node| {
            let format = node["format"].as_str().unwrap_or_default();
            if format.starts_with("uint") {
                found = Some(Builder::Rust);
            } else if node["maximum"] == LARGEST_SAFE_INTEGER
                || (!format.is_empty() && node["pattern"].is_string())
            {
                found = found.or(Some(Builder::Zod));
            }
        });
        // schemars wrote this dialect too, and always with a title.
        found
            .or((stamp.contains("draft-07") && input.get("title").is_none())
                .then_some(Builder::Zod))
    })
}

/// The official SDK that has refused a request before any code of the server's author saw it.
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
