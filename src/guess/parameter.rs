//! What a parameter takes, by its name and its description.

use serde_json::Value;

use super::Confidence::{self, *};
use super::by_cues;
use crate::{pattern, text};

/// Whether it takes a URL, a host name or the like. It is `Low` for a name such as `link_type`, and
/// for a description that mentions a URL.
pub(crate) fn address(name: &str, property: &Value) -> Option<Confidence> {
    let field = |key: &str| property[key].as_str().unwrap_or_default();
    let cues = [
        (
            High,
            pattern!(
                "^(?:.*url|uri|href|host|hostname|endpoint|domain|ip|fqdn|website|webhook|origin|dsn)s?$"
            ),
        ),
        (Low, pattern!("^(?:links?|site|server|address|addr|emails?)$")),
    ];
    let words = text::words(name);
    let last = words.last().map_or("", String::as_str);
    let is_named =
        !matches!(last, "id" | "ids") && words.iter().any(|word| by_cues(word, &cues).is_some());
    let is_described = pattern!("^(?:uri|url|iri|hostname|idn-|email|ipv)").is_match(field("format"))
        || field("pattern").contains("http")
        || pattern!(r"(?i-u)\b(?:urls?|uris?|host ?names?|domain names?|ip address|web address)\b|^https?://").is_match(field("description"));
    let has_form = property["format"].is_string() || property["pattern"].is_string();
    let confidence = if has_form { High } else { by_cues(last, &cues).unwrap_or(Low) };
    (is_named || is_described).then_some(confidence)
}

/// Whether it refers to something that an earlier call made or listed.
pub(crate) fn id(name: &str) -> Option<Confidence> {
    let cues =
        [(High, pattern!("^(?:i?id|uuid|guid)s?$")), (Low, pattern!("^(?:key|handle|number)s?$"))];
    by_cues(&text::words(name).pop()?, &cues)
}

/// Whether another number would only make the tool wait, or aim it at another process or port.
pub(crate) fn delay_or_target(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        "^(?:duration|timeout|sleep|delay|wait|interval|time|ms|millis|(?:milli)?sec(?:ond)?s?|minutes|pids?|process|signal|ports?)$"
    );
    text::words(name).iter().any(|word| cue.is_match(word)).then_some(Low)
}

/// Whether it holds a credential. `token` and `key` alone are too often something else.
pub(crate) fn credential(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?x)(?:^|\ )(?:pass\ ?(?:word|phrase)|passwd|cvv|cvc|(?:credit|debit)\ card|card\ number
          |(?:api|secret|private|access)\ ?key|(?:api|access|auth|bearer|refresh|session)\ ?token
          |(?:api|client)\ secret)$"
    );
    cue.is_match(&text::words(name).join(" ")).then_some(High)
}

/// Examples that only its description gives. They are the server's words, and could mean anything,
/// so they are sent only in a sandbox.
pub(crate) fn examples(name: &str, property: &Value) -> Vec<Value> {
    let said = text::clip(property["description"].as_str().unwrap_or_default(), 1_000);
    let quoted =
        pattern!(r#"(?i)\b(?:e\.g\.?|examples?|such as|like)[ ,:(]+['"`]([^'"`\n]{1,80})['"`]"#);
    let quoted = quoted.captures_iter(&said).map(|found| found[1].to_owned());
    file(name, &said).into_iter().chain(quoted).map(Value::from).collect()
}

/// A path of the form that is asked for, in a folder that every sandbox has.
fn file(name: &str, said: &str) -> Option<String> {
    let words = text::words(name);
    let is_path = pattern!("^(?:(?:file)?(?:path|name)s?|files?)$");
    words
        .last()
        .filter(|last| is_path.is_match(last) && (!last.starts_with("name") || words.len() > 1))?;
    let is_absolute =
        words.iter().any(|word| word == "absolute") || pattern!(r"(?i)\babsolute\b").is_match(said);
    let extension = pattern!(r"(?:^|[ (*'`])(\.[a-z]{2,4})\b").captures(said);
    let extension = extension.as_ref().map_or("", |found| &found[1]);
    (is_absolute || !extension.is_empty())
        .then(|| format!("{}test{extension}", if is_absolute { "/tmp/" } else { "" }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_description_gives_its_quoted_example_or_the_form_of_a_path() {
        let of = |name, said| examples(name, &json!({"description": said}));
        assert_eq!(of("zone", "A time zone (e.g., 'Europe/London', 'UTC')"), ["Europe/London"]);
        assert_eq!(of("filePath", "Absolute path of the .xlsx file"), ["/tmp/test.xlsx"]);
        assert!(of("title", "The absolute title, which isn't in the .txt file's name").is_empty());
    }
}
