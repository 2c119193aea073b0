//! Secrets that mcpbench knows by value: those it hands to a server, and those it obtains.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::{Certainty, Found, is_placeholder};
use crate::protocol::json;
use crate::{pattern, text};

/// Each spelling of each secret, with its label.
static KNOWN: RwLock<BTreeMap<String, (String, Certainty)>> = RwLock::new(BTreeMap::new());

const SHORTEST: usize = 6;
/// In `https://NAME@host`, anything shorter is taken for an account's name.
const SHORTEST_KEY_AS_USER: usize = 20;

/// Registers `value` under a label that is safe to print, such as "an access token".
pub fn add(label: &str, value: &str) {
    register(label, value, Certainty::Certain);
}

/// Registers what only looks like a key. It is redacted, and its echo is no leak.
pub fn add_guess(value: &str) {
    register("a possible key", value, Certainty::Guess);
}

fn register(label: &str, value: &str, certainty: Certainty) {
    let value = value.trim();
    if value.len() < SHORTEST || is_placeholder(value) {
        return;
    }
    let one_class =
        value.bytes().all(|b| b.is_ascii_lowercase()) || value.bytes().all(|b| b.is_ascii_digit());
    let may_be_chance = value.len() < if one_class { 14 } else { 7 };
    let certainty = if may_be_chance { Certainty::Coincidence } else { certainty };
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for spelling in spellings(value) {
        if known.get(&spelling).is_none_or(|(_, before)| *before < certainty) {
            known.insert(spelling, (label.to_owned(), certainty));
        }
    }
}

/// Registers an environment variable's value if its name says secret, and secrets nested in it.
pub fn add_variable(name: &str, value: &str) {
    let label = format!("the value of {name}");
    let is_path = value.starts_with(['/', '~', '.']) && std::path::Path::new(value).exists();
    if value.contains("://") {
        add_url(value);
    }
    if is_secret_name(name) && !is_path {
        add_credential(&label, value);
    }
    if value.starts_with('{') {
        let nested = serde_json::from_str::<Value>(value).unwrap_or_default();
        for (key, inner) in json::entries(&nested).filter(|(key, _)| is_secret_name(key)) {
            add_credential(&format!("{key} in {name}"), inner.as_str().unwrap_or_default());
        }
    }
}

pub fn add_header(name: &str, value: &str) {
    let label = format!("the value of the {name} header");
    if name.eq_ignore_ascii_case("cookie") {
        let values = value.split(';').filter_map(|cookie| cookie.split_once('='));
        values.for_each(|(_, value)| add(&label, value));
    } else if is_secret_name(name) {
        add_credential(&label, value);
    }
}

/// Registers a URL's password and its secret-looking query parameters.
pub fn add_url(text: &str) {
    let Ok(url) = url::Url::parse(&text.replace("{port}", "1")) else { return };
    if let Some(password) = url.password() {
        add("the password in a URL", password);
        add("the password in a URL", &percent_decode_str(password).decode_utf8_lossy());
    } else if url.username().len() >= SHORTEST_KEY_AS_USER {
        add("the key in a URL", url.username());
    }
    for (name, value) in url.query_pairs().filter(|(name, _)| is_secret_name(name)) {
        add(&format!("the {name} parameter of a URL"), &value);
    }
}

/// Registers secrets on a command line: `--token X`, `--token=X`, `TOKEN=X`, `Header: X`, URLs.
pub fn add_arguments(arguments: &[String]) {
    for (index, argument) in arguments.iter().enumerate() {
        let next = arguments.get(index + 1).filter(|next| !next.starts_with('-'));
        add_url(argument);
        match (pattern!(r"^([\w-]+)(?:=|: *)(.+)$").captures(argument), next) {
            (Some(pair), _) => add_variable(&pair[1], &pair[2]),
            (None, Some(value)) if argument.starts_with('-') => add_variable(argument, value),
            _ => {}
        }
    }
}

/// Whether a variable, header, flag or parameter of this name holds a secret itself,
/// rather than a setting about one (`TOKEN_URL`, `SSH_AUTH_SOCK`).
pub fn is_secret_name(name: &str) -> bool {
    let words = text::words(name);
    let is_secret = pattern!(
        "(?:token|secret|password|passwd|passphrase|apikey|accesskey|privatekey)$\
         |^(?:key|pass|pat|pw|auth|authorization|bearer|credentials?|secrets|jwt|cookie|signature)$"
    );
    let is_about = pattern!(
        "^(?:url|uri|endpoint|host|port|file|path|dir|sock|id|name|type|mode|method|header|prefix|version\
         |ttl|timeout|expiry|limit|count|size|length|enabled|provider|issuer|audience|scopes?|user|username\
         |email|region|alg|algorithm|format|domain|command|helper|store|strategy|scheme|env|var)$"
    );
    let is_other_key =
        pattern!("^(?:public|project|cache|sort|primary|partition|gpg|space|page|config)$");
    let last = words.last().map_or("", String::as_str);
    let qualifies =
        |pair: &[String]| is_other_key.is_match(&pair[0]) && matches!(&*pair[1], "key" | "token");
    let database_password = last == "pwd" && words.len() > 1;
    (database_password || words.iter().any(|word| is_secret.is_match(word)))
        && !is_about.is_match(last)
        && !words.windows(2).any(qualifies)
}

pub(super) fn find(text: &str) -> Vec<Found> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let mut found = Vec::new();
    for (secret, (label, certainty)) in
        known.iter().filter(|(secret, _)| secret.len() <= text.len())
    {
        found.extend(memchr::memmem::find_iter(text.as_bytes(), secret).map(|start| Found {
            range: start..start + secret.len(),
            label: label.clone().into(),
            certainty: *certainty,
        }));
    }
    found
}

/// Registers the credential without its scheme, so that it is known when quoted alone.
fn add_credential(label: &str, value: &str) {
    let scheme = pattern!(r"(?i)^(?:bearer|basic|token|bot|dpop|apikey) +");
    add(label, &scheme.replace(value.trim(), ""));
}

/// The forms in which a value turns up in JSON, in JSON within JSON, in URLs and in base64.
fn spellings(value: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = json::quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let escaped = escape(value);
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii: String = escaped.encode_utf16().map(unit).collect();
    let html_safe = escaped.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
    const COMPONENT: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    vec![
        value.to_owned(),
        escape(&escaped),
        ascii.replace('/', r"\/"),
        utf8_percent_encode(value, COMPONENT).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        BASE64_STANDARD.encode(value),
        ascii,
        html_safe,
        escaped,
    ]
}
