//! Finds secrets in text and takes them out of everything that mcpbench prints or writes.
//!
//! The registry is one for the process, so that no output can be built without it.

mod escapes;
mod fields;
mod given;
mod known;
mod shapes;
mod stored;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use fields::names_a_credential;
pub use given::add_url;
pub(crate) use given::{add_argument, add_arguments, add_header, add_variable, is_secret_name};
pub use known::add;
pub(crate) use known::{add_guess, find as find_known};
pub(crate) use shapes::is_placeholder;
pub(crate) use stored::redact_stored_json;

use self::escapes::Unescaped;
use crate::protocol::json;
use crate::text;

pub const REDACTED: &str = "[redacted]";
/// How many layers of escaping are looked through, such as JSON in JSON in a URL.
const MOST_LAYERS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub range: Range<usize>,
    /// The secret itself, with every escape and encoding undone.
    pub value: Arc<str>,
    /// What it is, in words that are safe to print: "the value of API_KEY", "a GitHub token".
    pub label: Arc<str>,
    pub certainty: Certainty,
    /// The name in front of it, if only that gives it away.
    pub field: Option<Arc<str>>,
}

/// Anything found is redacted; how sure the match is decides whether it is also a leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Certainty {
    /// A given secret that is short or an ordinary word, so that it may occur by chance.
    Coincidence,
    /// The text may as well be an id, a hash or a usage text.
    Guess,
    /// The text has honest uses in a successful reply, such as a documented example or a signed
    /// cursor.
    InFailures,
    /// The text has a name that credentials share with other things, such as `token`.
    Likely,
    Certain,
}

/// Every secret in `text`, in order of position. Ranges may overlap; of those that start at one
/// place, the surest comes first.
pub fn find(text: &str) -> Vec<Found> {
    let mut found = find_in_layers(text, MOST_LAYERS);
    // A key for web pages is redacted like any other, but a server may hand it out.
    for it in &mut found {
        if shapes::is_marked_publishable(&it.value) || known::is_publishable(&it.value) {
            it.certainty = it.certainty.min(Certainty::Guess);
        }
    }
    found.sort_by_key(|it| (it.range.start, Reverse(it.certainty), it.field.is_some()));
    found
}

fn find_in_layers(text: &str, layers: usize) -> Vec<Found> {
    let mut found = known::find(text);
    found.extend(shapes::find(text));
    found.extend(fields::find(text));
    let Some(unescaped) = (layers > 0).then(|| Unescaped::of(text)).flatten() else { return found };
    let mut inner = find_in_layers(&unescaped.text, layers - 1);
    unescaped.map_back(inner.iter_mut().map(|secret| &mut secret.range));
    // What has no escape in it is found again in each layer.
    let seen: HashSet<_> = inner.iter().map(|it| (it.range.clone(), it.certainty)).collect();
    found.retain(|it| !seen.contains(&(it.range.clone(), it.certainty)));
    inner.append(&mut found);
    inner
}

pub fn redact(text: &str) -> Cow<'_, str> {
    cut_out(text, 0..text.len(), &find(text))
}

pub(crate) fn redact_except(text: &str, is_kept: impl Fn(&Found) -> bool) -> Cow<'_, str> {
    let mut found = find(text);
    found.retain(|it| !is_kept(it));
    cut_out(text, 0..text.len(), &found)
}

/// Redacts each string of a JSON text, also one that only its member's name gives away.
pub(crate) fn redact_json(text: &str) -> String {
    redact_json_except(text, |_| false)
}

pub(crate) fn redact_json_except(text: &str, is_kept: impl Fn(&Found) -> bool) -> String {
    let by_name = fields::find(text).into_iter().filter(|it| it.certainty >= Certainty::Likely);
    let values: HashSet<_> = by_name.map(|it| it.value).collect();
    json::map_strings(text, |string| {
        let is_named = string.split(' ').take(2).any(|word| values.contains(word));
        if is_named { Cow::Owned(REDACTED.into()) } else { redact_except(string, &is_kept) }
    })
}

/// Redacts names and definitions, where cutting out an ordinary word would do more harm than good.
pub(crate) fn redact_identifier(text: &str) -> Cow<'_, str> {
    redact_except(text, |secret| secret.certainty == Certainty::Coincidence)
}

/// A name, redacted and cut to `most` characters.
pub(crate) fn excerpt_of_identifier(name: &str, most: usize) -> String {
    text::clip(&redact_identifier(name), most).into_owned()
}

/// About `most` bytes of `text`, redacted, from a little before `offset`.
pub fn excerpt(text: &str, offset: usize, most: usize) -> String {
    // A secret that straddles either end must be seen whole to be recognised.
    const MARGIN: usize = 16 * 1024;
    let start = offset.saturating_sub(most / 3).min(text.len().saturating_sub(most));
    let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(start + most));
    let from = text.floor_char_boundary(start.saturating_sub(MARGIN));
    let window = &text[from..text.floor_char_boundary(end + MARGIN)];
    let kept = cut_out(window, start - from..end - from, &find(window));
    let ellipsis = |cut| if cut { "…" } else { "" };
    format!("{}{kept}{}", ellipsis(start > 0), ellipsis(end < text.len()))
}

/// A server's words, redacted and short enough to quote within a sentence.
pub(crate) fn brief(text: &str) -> String {
    text::printable(&excerpt(text.trim(), 0, 160)).into_owned()
}

/// The last `most` lines of a log and the line that names its error, redacted; none for no text.
pub(crate) fn excerpt_of_log(log: &str, most: usize) -> Option<String> {
    let redacted = redact(log);
    let lines = text::error_lines(&redacted, most).into_iter();
    lines
        .map(|line| text::clip(line.trim_end(), 300).into_owned())
        .reduce(|all, it| all + "\n" + &it)
}

fn cut_out<'a>(text: &'a str, keep: Range<usize>, found: &[Found]) -> Cow<'a, str> {
    let mut out = String::new();
    let mut position = keep.start;
    for Found { range, .. } in found.iter().filter(|secret| secret.range.start < keep.end) {
        if range.end <= position {
            continue;
        }
        if range.start >= position || out.is_empty() {
            out.push_str(&text[position..range.start.max(position)]);
            out.push_str(REDACTED);
        }
        position = range.end;
    }
    let rest = &text[position.min(keep.end)..keep.end];
    if out.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(out + rest) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_secret_goes_in_its_escaped_spellings_too() {
        add_variable("UNIT_API_KEY", "p\"w/d 9Zq7é");
        for spelling in
            ["p\"w/d 9Zq7é", r#"p\"w/d 9Zq7é"#, r#"p\"w\/d 9Zq7\u00e9"#, "p%22w%2Fd%209Zq7%C3%A9"]
        {
            assert_eq!(redact(&format!("key={spelling}!")), "key=[redacted]!");
        }
    }

    #[test]
    fn json_loses_a_value_that_only_its_name_gives_away() {
        let text = r#"{"api_key":"Jd5tR9xW2mQ7vK4nB8","authorization":"Basic Lq3zF8hC6yP1sG5wT9","id":"Xc2"}"#;
        assert_eq!(
            redact_json(text),
            r#"{"api_key":"[redacted]","authorization":"[redacted]","id":"Xc2"}"#
        );
    }

    #[test]
    fn an_excerpt_never_shows_half_a_secret() {
        add_variable("UNIT_EDGE_TOKEN", "edge-7f3a9c1b2d");
        let text = format!("{} edge-7f3a9c1b2d {}", "a".repeat(20), "b".repeat(40));
        assert_eq!(excerpt(&text, 0, 26), format!("{} [redacted]…", "a".repeat(20)));
        assert_eq!(excerpt(&text, 34, 12), "…[redacted] bbbbb…");
    }

    #[test]
    fn settings_that_only_sound_secret_are_left_alone() {
        add_variable("UNIT_TOKEN_URL", "https://unit.example/token");
        add_variable("UNIT_PASSWORD", "password");
        add_variable("UNIT_MAX_TOKENS", "40960000");
        let text = "https://unit.example/token password 40960000";
        assert_eq!(redact(text), text);
    }

    #[test]
    fn a_url_can_be_a_secret_or_have_a_key_for_its_user() {
        add_variable("UNIT_WEBHOOK_SECRET", "https://unit.example/hook/7f3a9c");
        add_variable("UNIT_DSN", "https://9c1b2d7f3a9c1b2d7f3a9c@unit.example/1");
        add_variable("UNIT_DATABASE", "postgres://svc_unit@unit.example/1");
        assert_eq!(
            redact("https://unit.example/hook/7f3a9c 9c1b2d7f3a9c1b2d7f3a9c svc_unit"),
            "[redacted] [redacted] svc_unit"
        );
    }

    #[test]
    fn a_password_field_is_a_leak_only_with_a_real_value_or_in_a_connection_string() {
        let is_leak = |text| find(text).iter().any(|it| it.certainty >= Certainty::InFailures);
        assert!(is_leak("Server=db1;Uid=app;Pwd=swordfish;") && is_leak("bad password=Tr0ub4dor"));
        assert!(!is_leak("USER=me PWD=/home/me2") && !is_leak("Usage: login password=VALUE"));
    }

    #[test]
    fn a_mistyped_url_and_a_command_in_one_word_give_up_their_secrets() {
        add_url("http://unit:pa#ss-41c7e@host:port/mcp?api_key=unit%2Bkey-e2");
        add_url("unit:no-scheme-77b1@host/mcp");
        add_arguments(&["a=sh -c 'serve --token unit-word-d40a --env=A_KEY=unit-env-90fe'".into()]);
        for secret in
            ["pa#ss-41c7e", "unit+key-e2", "no-scheme-77b1", "unit-word-d40a", "unit-env-90fe"]
        {
            assert_eq!(redact(secret), REDACTED);
        }
    }

    #[test]
    fn a_basic_header_and_its_password_give_each_other_away() {
        add_url("https://unit:x%401@host/mcp");
        assert_eq!(redact("got dW5pdDp4QDE=."), "got [redacted].");
        add_header("Authorization", "Basic dW5pdDpiYXNpYy01ZTFmMGM=");
        assert_eq!(redact("unit:basic-5e1f0c"), "unit:[redacted]");
    }

    #[test]
    fn the_echo_of_a_setting_is_no_leak() {
        add_variable("UNIT_USER", "unit-dummy-1");
        for (name, value) in [
            ("UNIT_CREDENTIALS", "/nowhere/unit-account.json"),
            ("UNIT_SSH_KEY", "~/.ssh/unit_id"),
            ("UNIT_AUTH", "https://login.unit.invalid"),
            ("UNIT_KEY_VAULT", "unit-orders-prod"),
            ("UNIT_PASS", "unit-dummy-1"),
        ] {
            add_variable(name, value);
            assert_eq!(find(value)[0].certainty, Certainty::Guess, "{name}");
        }
    }

    #[test]
    fn a_key_in_the_path_of_a_given_url_goes_and_its_echo_is_no_leak() {
        for key in [
            "qWeRtZuIoPaSdFgHjKlYxCvB",
            "7Hq2Lm9Xw4Rt6Zp1Vn8Kb3Jc",
            "3f2b8c1e-9d4a-4e6f-b7a5-0c1d2e3f4a5b",
            "AAHk3_Zr9-Lq2Wx7Tn5Bv8Yc4Md6Pf1Gs0J",
        ] {
            let url = format!("https://hooks.unit.invalid/services/T01/bot42:{key}/send?a=b");
            add_variable("UNIT_NOTIFY", &url);
            assert_eq!(redact(&url), url.replace(key, REDACTED));
            assert_eq!(find(key)[0].certainty, Certainty::Guess);
        }
        for url in [
            "https://unit.invalid/v1/getUserAccountDetails/model-context-protocol-servers",
            "git+https://unit.invalid/a/b@5d41402abc4b2a76b9719d911017c592a1b0c9d8",
            "https://unit.invalid/unit_server-1.2.3-cp311-cp311-manylinux_2_17_x86_64.whl",
        ] {
            add_url(url);
            assert_eq!(redact(url), url);
        }
    }

    #[test]
    fn an_argument_is_a_certain_secret_only_under_the_name_of_a_credential() {
        let certainty = |name, value| {
            add_argument(name, value);
            find(value).first().map(|it| it.certainty)
        };
        assert_eq!(certainty("key", "unit:1234"), Some(Certainty::Guess));
        assert_eq!(certainty("issueKey", "UNIT-4711"), Some(Certainty::Guess));
        assert_eq!(certainty("apiKey", "unit-arg-51c9"), Some(Certainty::Certain));
        assert_eq!(certainty("url", "https://unit.invalid/d/8Gt3Nq7Yw2Lk9Fz4Rb6Xm1Vc"), None);
        let hook = "https://unit.invalid/d/4Pd8Sj2Hx6Cw9Ku3Ey7Tn5Qa";
        assert_eq!(certainty("webhook", hook), Some(Certainty::Guess));
    }

    #[test]
    fn only_the_password_of_a_connection_string_goes() {
        assert_eq!(
            redact("postgres://app:s3cr3tPw@db:5432/x"),
            "postgres://app:[redacted]@db:5432/x"
        );
        assert!(find("like postgres://user:password@host/db").is_empty());
    }
}
