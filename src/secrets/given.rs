//! Picks the secrets out of what the user gives: variables, headers, URLs and command lines.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::Certainty;
use super::fields::names_a_credential;
use super::known::{add, add_guess, add_public, add_publishable, register};
use super::shapes::{looks_like_a_key, looks_random};
use crate::protocol::json;
use crate::{pattern, text};

/// In `https://NAME@host`, anything shorter is taken for an account's name.
const SHORTEST_KEY_AS_USER: usize = 20;
/// How far `sh -c "env A=B=…"` is taken apart.
const DEEPEST_ARGUMENT: usize = 4;

/// Registers an environment variable's value if its name says secret, and secrets nested in it.
pub(crate) fn add_variable(name: &str, value: &str) {
    add_keys_in_paths(value);
    add_named(name, value, Certainty::Certain);
}

/// Registers an argument of a call, or a field of a form.
///
/// Most arguments called `key` or `token` name a record or a page, and most URLs among them name a
/// document. Such a name is redacted, but its echo is no leak.
pub(crate) fn add_argument(name: &str, value: &str) {
    if pattern!("(?i-u)hook").is_match(&format!("{name} {value}")) {
        add_keys_in_paths(value);
    }
    let is_credential = names_a_credential(&text::words(name).join("_"));
    add_named(name, value, if is_credential { Certainty::Certain } else { Certainty::Guess });
}

fn add_named(name: &str, value: &str, at_most: Certainty) {
    if value.contains("://") {
        add_url_credentials(value);
    }
    if is_for_web_pages(name) {
        add_publishable(value.trim());
    }
    if is_secret_name(name) {
        if let Some(certainty) = certainty_of(name, value) {
            add_credential(&format!("the value of {name}"), value, certainty.min(at_most));
        }
    } else if text::words(name).last().is_some_and(|word| is_setting_word(word)) {
        add_public(value);
    }
    if value.starts_with('{') {
        let nested = serde_json::from_str::<Value>(value).unwrap_or_default();
        for (key, inner) in json::entries(&nested).filter(|(key, _)| is_secret_name(key)) {
            let inner = inner.as_str().unwrap_or_default();
            add_credential(&format!("{key} in {name}"), inner, Certainty::Certain);
        }
    }
}

/// Whether the name says that the key is meant to be seen. `PUBLIC_API_KEY` does not: it is
/// usually the secret key for a public API.
fn is_for_web_pages(name: &str) -> bool {
    let words = text::words(name).join("_");
    if !words.contains("publi") && !words.contains("anon") {
        return false;
    }
    let says_public = pattern!(
        "^(?:next|nuxt|expo)_public_|(?:^|_)(?:publishable_|(?:anon|public)_(?:key|token)$)"
    );
    says_public.is_match(&words) && !pattern!("secret|passw|private|service").is_match(&words)
}

/// The value may only say where the secret is kept. An echo of that is no leak.
fn certainty_of(name: &str, value: &str) -> Option<Certainty> {
    let is_file =
        pattern!(r"(?i-u)\.(?:json|pem|key|p8|p12|pfx|crt|txt|ya?ml|toml|env)$").is_match(value);
    let is_path = pattern!(r"^(?:[~.]*/|[A-Za-z]:\\)").is_match(value);
    if (is_file || is_path) && std::path::Path::new(value).exists() {
        return None;
    }
    let is_location = is_file || ((is_path || value.contains("://")) && !looks_random(value));
    // This holds for `KEY_VAULT=orders-prod`, but not for `API_KEY_2=…`.
    let is_about_a_secret =
        text::words(name).last().is_some_and(|word| !is_secret_word(word) && word != "pwd")
            && !value.bytes().any(|byte| byte.is_ascii_digit());
    Some(if is_location || is_about_a_secret { Certainty::Guess } else { Certainty::Certain })
}

pub(crate) fn add_header(name: &str, value: &str) {
    add_keys_in_paths(value);
    let label = format!("the value of the {name} header");
    if name.eq_ignore_ascii_case("cookie") {
        let values = value.split(';').filter_map(|cookie| cookie.split_once('='));
        values.for_each(|(_, value)| add(&label, value.trim_matches('"')));
    } else if is_secret_name(name) {
        add_credential(&label, value, Certainty::Certain);
    }
}

/// Registers the secrets in a URL, even in one that is mistyped, since the error will quote it.
pub fn add_url(text: &str) {
    add_keys_in_paths(text);
    add_url_credentials(text);
}

/// Webhooks and hosted servers take their key as a part of the path. It may as well be an id.
fn add_keys_in_paths(text: &str) {
    if !text.contains("://") {
        return;
    }
    for url in pattern!(r#"(?i)(?:http|ws)s?://[^/\s]+(/[^\s?#"']*)"#).captures_iter(text) {
        // What follows `@` is a version or a commit.
        let parts = pattern!(r"(?-u)@[\w-]+|([\w-]{20,})").captures_iter(&url[1]);
        let parts = parts.filter_map(|part| Some(part.get(1)?.as_str()));
        parts.filter(|part| looks_like_a_key(part)).for_each(add_guess);
    }
}

/// Registers the password, the Basic header that is made of it, and secret parameters.
fn add_url_credentials(text: &str) {
    let decode = |text: &str| percent_decode_str(text).collect::<Vec<u8>>();
    if let Some((user, password)) = user_info(text) {
        let (label, secret) = match password.is_empty() {
            true => ("the key in a URL", &user),
            false => ("the password in a URL", &password),
        };
        let basic = BASE64_STANDARD.encode([decode(&user), decode(&password)].join(&b':'));
        let decoded = String::from_utf8_lossy(&decode(secret)).into_owned();
        // Some services take the key as the user, and any word as the password.
        let key = looks_random(&user).then(|| user.clone());
        let values = [decoded, secret.clone(), basic].into_iter().chain(key);
        values.for_each(|value| add(label, &value));
    }
    if !text.contains('=') {
        return;
    }
    for pair in pattern!(r"[?&#]([\w.%-]+)=([^&#\s]+)").captures_iter(text) {
        let decoded = url::form_urlencoded::parse(&pair[0].as_bytes()[1..]);
        for (name, value) in decoded.filter(|(name, _)| is_secret_name(name)) {
            let label = format!("the {name} parameter of a URL");
            add(&label, &value);
            add(&label, &pair[2]);
        }
    }
}

/// The user and the password, still percent-encoded, unless there is only an account's name.
fn user_info(text: &str) -> Option<(String, String)> {
    let (user, password) = match Url::parse(&text.replace("{port}", "1")) {
        Ok(url) if url.has_host() => (url.username().into(), url.password().unwrap_or("").into()),
        _ => {
            let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
            let (info, _) = rest.rsplit_once('@')?;
            let (user, password) = info.split_once(':').unwrap_or((info, ""));
            (user.to_owned(), password.to_owned())
        }
    };
    let is_secret = !password.is_empty() || user.len() >= SHORTEST_KEY_AS_USER;
    (is_secret && !user.contains('/')).then_some((user, password))
}

/// Registers secrets on a command line: `--token X`, `--token=X`, `TOKEN=X`, `Header: X`, URLs,
/// and all these in an argument that is a command line itself.
pub(crate) fn add_arguments(arguments: &[String]) {
    add_words(arguments, DEEPEST_ARGUMENT);
}

fn add_words(words: &[String], depth: usize) {
    let Some(depth) = depth.checked_sub(1) else { return };
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).filter(|next| !next.starts_with('-'));
        let has_spaces = word.contains(char::is_whitespace);
        // Compiling a pattern with `\w` takes a tenth of the proxy's start, and most words need none.
        let may_be_a_pair = Some(word).filter(|it| it.contains(['=', ':']));
        let pair =
            may_be_a_pair.and_then(|it| pattern!(r"(?s)^([\w-]+)(?:=|: *)(.+)$").captures(it));
        match (pair, next) {
            (Some(pair), _) if !pair[2].starts_with("//") => {
                add_variable(&pair[1], &pair[2]);
                if !is_secret_name(&pair[1]) {
                    add_words(&[pair[2].to_owned()], depth);
                }
            }
            (None, Some(value)) if word.starts_with('-') && !has_spaces => {
                add_variable(word, value)
            }
            _ if word.contains("://") && !has_spaces => add_url(word),
            _ => {}
        }
        if has_spaces {
            let by_spaces = |_| word.split_whitespace().map(Into::into).collect();
            add_words(&shell_words::split(word).unwrap_or_else(by_spaces), depth);
        }
    }
}

/// Registers the credential without its scheme, so that it is known when quoted alone.
fn add_credential(label: &str, value: &str, certainty: Certainty) {
    let scheme = pattern!(r"(?i)^(?:bearer|basic|token|bot|dpop|apikey) +");
    let credential = scheme.replace(value.trim(), "");
    register(label, &credential, certainty);
    // A server that refuses a Basic header may quote the password in it.
    let decoded =
        BASE64_STANDARD.decode(&*credential).ok().and_then(|it| String::from_utf8(it).ok());
    if let Some((user, password)) = decoded.as_ref().and_then(|pair| pair.split_once(':')) {
        register(
            label,
            if looks_random(user) && !looks_random(password) { user } else { password },
            certainty,
        );
    }
}

/// Whether a variable, header, flag or parameter of this name holds a secret itself,
/// rather than a setting about one (`TOKEN_URL`, `SSH_AUTH_SOCK`).
pub(crate) fn is_secret_name(name: &str) -> bool {
    let words = text::words(name);
    let is_other_key =
        || pattern!("^(?:public|project|cache|sort|primary|partition|gpg|space|page|config)$");
    let last = words.last().map_or("", String::as_str);
    let qualifies =
        |pair: &[String]| matches!(&*pair[1], "key" | "token") && is_other_key().is_match(&pair[0]);
    let database_password = last == "pwd" && words.len() > 1;
    (database_password || words.iter().any(|word| is_secret_word(word)))
        && !is_setting_word(last)
        && !words.windows(2).any(qualifies)
}

fn is_secret_word(word: &str) -> bool {
    pattern!(
        "(?:token|secret|password|passwd|passphrase|apikey|accesskey|privatekey)$\
         |^(?:key|pass|pat|pw|auth|authorization|bearer|credentials?|secrets|jwt|cookie|signature)$"
    )
    .is_match(word)
}

fn is_setting_word(word: &str) -> bool {
    pattern!(
        "^(?:url|uri|endpoint|host|port|file|path|dir|sock|id|name|type|mode|method|header|prefix|version\
         |ttl|timeout|expiry|limit|count|size|length|enabled|provider|issuer|audience|scopes?|user|username\
         |email|region|alg|algorithm|format|domain|command|helper|store|strategy|scheme|env|var|growth)$"
    )
    .is_match(word)
}
