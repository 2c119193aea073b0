//! Credentials that give themselves away by their form.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::{Certainty, Found};
use crate::pattern;

const PASSWORD_FIELD: &str = "a password";

/// The start of each example credential in OAuth's own text, which much documentation copies.
const IN_RFC_6749: [&str; 3] = ["2YotnFZFEjr1", "tGzv3JOkF0XG", "czZCaGRSa3F0"];

/// The secret is the first group of each pattern.
const SHAPES: [(&str, Certainty, &str); 17] = {
    use Certainty::{Certain, InFailures};
    [
        ("an AWS access key", Certain, r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
        ("a GitHub token", Certain, r"(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,})"),
        ("a GitLab token", Certain, r"(glpat-[\w-]{20,})"),
        ("a Slack token", Certain, r"(xox[abposr]-[0-9]{6,}-[A-Za-z0-9-]{6,})"),
        ("a Stripe key", Certain, r"([sr]k_(?:live|test)_[A-Za-z0-9]{16,})"),
        ("an Anthropic key", Certain, r"(sk-ant-[\w-]{24,})"),
        ("an OpenAI key", Certain, r"(sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{32,})"),
        ("a Google API key", Certain, r"(AIza[\w-]{35})"),
        ("an npm token", Certain, r"(npm_[A-Za-z0-9]{36})\b"),
        ("a PyPI token", Certain, r"(pypi-AgE[\w-]{48,})"),
        ("a Hugging Face token", Certain, r"(hf_[A-Za-z]{34})\b"),
        ("a SendGrid key", Certain, r"(SG\.[\w-]{22}\.[\w-]{43})"),
        (
            "a private key",
            Certain,
            r"BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\+[nr])*([A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s\\]*)",
        ),
        (
            "a password in a connection string",
            Certain,
            r#"[a-z][a-z0-9+]*:\\?/\\?/[\w.%+-]*:([[:graph:]&&[^/@"\\]]+)@[\w\[]"#,
        ),
        (PASSWORD_FIELD, InFailures, r#"(?i:password|pwd)=([[:graph:]&&[^;&"',\\]]{4,})"#),
        ("a JSON Web Token", InFailures, r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"),
        ("a bearer token", InFailures, r"Bearer ([A-Za-z._~+/-]*[0-9][\w.~+/-]{15,}=*)"),
    ]
};

/// One pass finds them all. A match starts at a word or after an escape such as `\n`.
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    let source = format!(r"(?:\b|\\[nrt])(?:{})", SHAPES.map(|shape| shape.2).join("|"));
    RegexBuilder::new(&source).unicode(false).build().expect("valid patterns")
});

pub(super) fn find(text: &str) -> Vec<Found> {
    if !ANY.is_match(text.as_bytes()) {
        return Vec::new();
    }
    let secret = |groups: Captures<'_>| {
        let mut shapes = groups.iter().skip(1).zip(SHAPES);
        let (secret, (label, certainty, _)) =
            shapes.find_map(|(group, shape)| Some((group?, shape)))?;
        let certainty = if label == PASSWORD_FIELD && !is_real_password(text, secret.range()) {
            Certainty::Guess
        } else if looks_made_up(&text[secret.range()]) {
            Certainty::InFailures
        } else {
            certainty
        };
        (!is_placeholder(&text[secret.range()])).then(|| Found {
            range: secret.range(),
            value: text[secret.range()].into(),
            label: label.into(),
            certainty,
            field: None,
        })
    };
    ANY.captures_iter(text.as_bytes()).filter_map(secret).collect()
}

/// A stand-in that people write where a secret would go.
pub(crate) fn is_placeholder(value: &str) -> bool {
    pattern!(
        r"(?ix-u) ^(?:(?:my|your|db|user)?[_-]?(?:pass|passwd|password|pwd|secret|token|key|api[_-]?key)(?:[_-]here)?
            |postgres|changeme|example|default|none|null|undefined|true|false|disabled|enabled|required|optional|redacted|hidden
            |\*+|x+|\.+|<[[:ascii:]]*>|\[[[:ascii:]]*\]|\$?\{[[:ascii:]]*\}|%s)$ | x{12}"
    )
    .is_match(value)
}

/// Tells a password from the shell's `PWD=/home` and from a usage text's `password=VALUE`.
fn is_real_password(text: &str, value: Range<usize>) -> bool {
    let around = text.floor_char_boundary(value.start.saturating_sub(200))
        ..text.floor_char_boundary(value.end + 200);
    let is_in_connection_string =
        pattern!(r"(?i-u)\b(?:host|server|data source|uid|user id|dbname)=")
            .is_match(&text[around]);
    let value = &text[value];
    !value.starts_with('/')
        && (is_in_connection_string || value.bytes().any(|byte| byte.is_ascii_digit()))
}

/// Whether letters and digits alternate as they do in a generated key, and not as in words.
pub(super) fn looks_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = || {
        let pairs = value.as_bytes().windows(2);
        pairs.filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
    };
    let changes = pairs().filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let to_or_from_digits = pairs().filter(|pair| class(&pair[0]).0 != class(&pair[1]).0).count();
    value.len() >= 16 && to_or_from_digits >= 3 && changes * 5 >= value.len()
}

/// Whether a part of a URL's path is generated: mixed letters and digits, hexadecimal, or a UUID.
pub(super) fn looks_like_a_key(part: &str) -> bool {
    let letters = part.as_bytes().windows(2).filter(|it| it.iter().all(u8::is_ascii_alphanumeric));
    let case_changes =
        letters.filter(|it| it[0].is_ascii_lowercase() != it[1].is_ascii_lowercase());
    looks_random(part)
        || case_changes.count() * 3 > part.len()
        || pattern!("(?i-u)[0-9a-f]{24}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").is_match(part)
}

/// Whether its issuer marks the key as one for web pages, as Mapbox, Stripe, Supabase and PostHog do.
pub(super) fn is_marked_publishable(value: &str) -> bool {
    pattern!(r"^(?:pk\.|pk_(?:live|test)_|sb_publishable_|phc_)").is_match(value)
}

pub(super) fn looks_made_up(value: &str) -> bool {
    let repeats = value.as_bytes().windows(8).any(|run| run.iter().all(|byte| *byte == run[0]));
    let is_key_block = value.len() > 200;
    !is_key_block
        && (repeats
            || pattern!("(?i-u)example|sample|your|abcdefgh|12345678|^123456|a1b2c3|abc123")
                .is_match(value)
            || IN_RFC_6749.iter().any(|example| value.starts_with(example)))
}
