//! Takes the credentials out of requests and replies.
//!
//! A server may read its key from a file, or get a token from its backend, so mcpbench does not
//! know every secret. A value therefore also goes for the name under which it stands.

use std::borrow::Cow;

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use url::{Position, Url};

use crate::secrets::{self, Certainty, Found, REDACTED};
use crate::{pattern, text};

/// A shorter value could stand anywhere by chance, so it goes only where its name is.
const SHORTEST_LEARNED: usize = 8;
/// Many cookies hold a preference, and those are short.
const SHORTEST_LEARNED_COOKIE: usize = 16;

pub(super) struct Scrubber<'a> {
    /// Whether a value under a name such as `key` is known to name a record, and so stays.
    pub is_data: &'a dyn Fn(&str) -> bool,
}

impl Scrubber<'_> {
    /// It is meant for text that is only shown, where it does no harm to take out too much.
    pub(super) const STRICT: Scrubber<'static> = Scrubber { is_data: &|_| false };

    pub(super) fn url(&self, url: &Url) -> Url {
        let rest = self.text(&url[Position::BeforePath..Position::AfterQuery]);
        let origin = url.origin().ascii_serialization();
        // The mark is valid in a path and in a query, so the fallback is never used.
        format!("{origin}{rest}").parse().unwrap_or_else(|_| url.join("/").unwrap_or(url.clone()))
    }

    /// Bytes that are no text stay as they are, and the text between them is scrubbed.
    pub(super) fn body(&self, body: &[u8]) -> Vec<u8> {
        let mut scrubbed = Vec::with_capacity(body.len());
        for chunk in body.utf8_chunks() {
            match chunk.valid() {
                short if short.len() < 4 => scrubbed.extend(short.bytes()),
                text => scrubbed.extend(self.text(text).bytes()),
            }
            scrubbed.extend(chunk.invalid());
        }
        scrubbed
    }

    pub(super) fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (field, is_parameter) in fields() {
            let scrub = |found: &Captures<'_>| match self.is_credential(found, is_parameter) {
                true => format!("{}{REDACTED}", &found["lead"]),
                false => found[0].to_owned(),
            };
            if let Cow::Owned(scrubbed) = field.replace_all(&text, scrub) {
                text = scrubbed;
            }
        }
        let is_kept = |it: &Found| it.certainty <= Certainty::Guess && (self.is_data)(&it.value);
        let is_json = text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(&text).is_ok();
        match is_json {
            true => secrets::redact_json_except(&text, is_kept),
            false => secrets::redact_except(&text, is_kept).into_owned(),
        }
    }

    /// A replay never compares a request's headers, so only the values of well-known ones are kept.
    pub(super) fn request_headers(&self, headers: &HeaderMap) -> HeaderMap {
        let is_harmless = pattern!("^(?:accept|content-|user-agent$|if-|range$|cache-control$)");
        map_values(headers, |name, value| match is_harmless.is_match(name.as_str()) {
            true => self.text(value),
            false => REDACTED.into(),
        })
    }

    /// A cookie keeps its name and attributes, so that the client still sends it back.
    pub(super) fn reply_headers(&self, headers: &HeaderMap) -> HeaderMap {
        map_values(headers, |name, value| {
            if name == SET_COOKIE {
                pattern!("^([^=;]*=)?[^;]*").replace(value, format!("${{1}}{REDACTED}")).into()
            } else if is_secret_header(name) {
                REDACTED.into()
            } else {
                self.text(value)
            }
        })
    }

    /// The credentials that their names give away, so that they can be found under other names too.
    pub(super) fn credentials_in(&self, headers: &HeaderMap, texts: &[&str]) -> Vec<String> {
        let mut found = Vec::new();
        for (name, value) in headers.iter().filter(|(name, _)| is_secret_header(name)) {
            let value = value.to_str().unwrap_or_default();
            let most_cookies = if name == SET_COOKIE { 1 } else { usize::MAX };
            if name == COOKIE || name == SET_COOKIE {
                let cookies = value.split(';').take(most_cookies);
                let values = cookies.filter_map(|it| Some(it.split_once('=')?.1.trim_matches('"')));
                found.extend(
                    values.filter(|it| it.len() >= SHORTEST_LEARNED_COOKIE).map(Into::into),
                );
            } else {
                found.push(value.to_owned());
            }
        }
        for (field, is_parameter) in fields() {
            let all = texts.iter().flat_map(|text| field.captures_iter(text));
            let credentials = all.filter(|it| self.is_credential(it, is_parameter));
            found.extend(credentials.map(|it| decoded(&it["value"]).into_owned()));
        }
        found.retain(|it| it.len() >= SHORTEST_LEARNED);
        found
    }

    fn is_credential(&self, field: &Captures<'_>, is_parameter: bool) -> bool {
        let name = decoded(&field["name"]);
        // Most names hold none of these, and splitting each into words would take far longer.
        if !pattern!(
            "(?i-u)key|token|secret|pass|pw|auth|jwt|assert|verif|sig|sid|sess|appid|code|cred"
        )
        .is_match(&name)
        {
            return false;
        }
        let words = text::words(&name).join("_");
        let is_sure = secrets::names_a_credential(&words)
            || pattern!(
                "^(?:pwd|jwt|(?:client_)?assertion|code_verifier|(?:id|subject|session)_token)$"
            )
            .is_match(&words);
        let value = decoded(&field["value"]);
        let is_likely = || match is_parameter {
            true if pattern!("^(?:appid|sig|sid|session_?id|code)$").is_match(&words) => {
                value.len() >= SHORTEST_LEARNED_COOKIE
            }
            true => secrets::is_secret_name(&name) && !is_handle(&words),
            false => words == "token" && value.len() >= SHORTEST_LEARNED_COOKIE,
        };
        is_sure || (is_likely() && !(self.is_data)(&value))
    }
}

/// A name and its value in JSON, XML and a multipart form, and as a parameter of a URL or a form.
fn fields() -> [(&'static Regex, bool); 4] {
    [
        (
            pattern!(r#"(?<lead>"(?<name>[[:word:].-]{1,64})"\s*:\s*")(?<value>(?:[^"\\]|\\.)+)"#),
            false,
        ),
        (
            pattern!(r"(?<lead><(?:[[:word:]]+:)?(?<name>[[:word:]]{1,64})>)(?<value>[^<\s]+)"),
            false,
        ),
        (pattern!(r#"(?<lead>; name="(?<name>[^"]{1,64})"\r\n\r\n)(?<value>[^\r]+)"#), true),
        (
            pattern!(
                r#"(?<lead>(?:^|[?&#])(?<name>[[:word:].%\[\]-]{1,64})=)(?<value>[^&#\s"<>\\]+)"#
            ),
            true,
        ),
    ]
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// Whether a name, given as `lower_case_words`, is that of a place in a list or of one request.
fn is_handle(words: &str) -> bool {
    pattern!("(?:^|_)(?:next|page|paging|pagination|continuation|cursor|sync|idempotency)_")
        .is_match(words)
}

fn is_secret_header(name: &HeaderName) -> bool {
    let words = name.as_str().replace('-', "_");
    (secrets::is_secret_name(&words) || words.contains("session")) && !is_handle(&words)
}

fn map_values(headers: &HeaderMap, change: impl Fn(&HeaderName, &str) -> String) -> HeaderMap {
    let changed = headers.iter().map(|(name, value)| {
        let value = change(name, &String::from_utf8_lossy(value.as_bytes()));
        (name.clone(), value.parse().unwrap_or(HeaderValue::from_static(REDACTED)))
    });
    changed.collect()
}
