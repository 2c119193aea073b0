//! Credentials that give themselves away by the name in front of them: `token: …`, `?key=…`,
//! `--password …`.

use std::ops::Range;

use super::known::SHORTEST;
use super::shapes::{looks_made_up, looks_random};
use super::{Certainty, Found, is_placeholder, is_secret_name};
use crate::{pattern, text};

const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 4096;
/// How far back the start of a line is looked for.
const LONGEST_INDENT: usize = 200;

/// Where a name and its value stand.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A line of a YAML, TOML, INI or `.env` file.
    Setting,
    /// A member of a JSON object.
    Member,
    Query,
    Flag,
    Prose,
}

pub(super) fn find(text: &str) -> Vec<Found> {
    if text.len() <= SHORTEST || memchr::memchr3(b':', b'=', b'-', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let up_to_value = pattern!(
        r#"(?i-u)(?:token|secret|passw(?:or)?d|passphrase|key(?:-data)?|auth(?:orization)?)(?:["']?[ \t]{0,8}[:=][ \t]{0,8}| )["']?(?:(?:bearer|basic) )?"#
    );
    let (mut found, mut position) = (Vec::new(), 0);
    for lead in up_to_value.find_iter(text) {
        if lead.start() < position {
            continue;
        }
        let Some((name, place)) = name_at(text, lead.range()) else { continue };
        let range = value_at(text, lead.end(), place);
        position = range.end;
        let value = &text[range.clone()];
        if let Some(mut certainty) = certainty(name, value, place) {
            if certainty == Certainty::Certain && may_be_an_example(text, range.clone()) {
                certainty = Certainty::Likely;
            }
            let label = format!("a credential in the field `{name}`").into();
            found.push(Found {
                range,
                value: value.into(),
                label,
                certainty,
                field: Some(name.into()),
            });
        }
    }
    found
}

/// Whether the value is shorter and plainer than most generated keys, or is called an example.
fn may_be_an_example(text: &str, value: Range<usize>) -> bool {
    let before = &text[text.floor_char_boundary(value.start.saturating_sub(200))..value.start];
    (value.len() < 20 && !text[value].bytes().any(|byte| byte.is_ascii_uppercase()))
        || pattern!(r"(?i-u)(?:^|\s)(?:examples?[:,\s]|e\.g\.)").is_match(before)
}

/// The whole name whose last word `lead` starts with.
fn name_at(text: &str, lead: Range<usize>) -> Option<(&str, Place)> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let (before, after) = text.split_at(lead.start);
    let start = lead.start - before.bytes().rev().take(LONGEST_NAME).take_while(is_in_name).count();
    // In JSON text, the letter of an escaped line break runs into the name.
    let follows_escape =
        text[..start].ends_with('\\') && before[start..].starts_with(['n', 'r', 't']);
    let start = start + usize::from(follows_escape);
    let end = lead.start + after.bytes().take_while(is_in_name).count();
    let (name, separator) = (&text[start..end], &text[end..lead.end]);
    let before = &text[text.floor_char_boundary(start.saturating_sub(LONGEST_INDENT))..start];
    let place = if name.starts_with("--") {
        Place::Flag
    } else if !separator.contains([':', '=']) {
        return None;
    } else if separator.starts_with(['"', '\'']) {
        Place::Member
    } else if before.ends_with(['?', '&']) {
        Place::Query
    } else if pattern!(r#"(?-u)(?:^|[\n"])[ \t-]*(?:export )?(?:[\w-]+\.)*$"#).is_match(before) {
        Place::Setting
    } else {
        Place::Prose
    };
    Some((name, place))
}

fn value_at(text: &str, start: usize, place: Place) -> Range<usize> {
    let ends: &[u8] = match place {
        _ if text[..start].ends_with(['"', '\'']) => b"\"'\\",
        Place::Setting => b"\"'\\,;",
        _ => b"\"'\\,;`&#<>)]}",
    };
    let is_in_value = |byte: &u8| *byte > b' ' && !ends.contains(byte);
    let length = text[start..].bytes().take(LONGEST_VALUE).take_while(is_in_value).count();
    start..text.floor_char_boundary(start + length)
}

/// Gives `None` if the value is no secret at all.
fn certainty(name: &str, value: &str, place: Place) -> Option<Certainty> {
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    if value.len() < SHORTEST || !(has_digit || place == Place::Query) {
        return None;
    }
    // Such a value is code, a type, a reference, a path, a mask, or an address on a blockchain.
    let is_other = pattern!(
        r"(?-u)^(?:[$<{\[%~.]|0x|/[a-z]+/|[\w.]+[(\[]|\w+://)|\*\*\*|\.\.\.|[a-z](?:Key|Token|Secret|Password)$"
    );
    if is_placeholder(value) || !is_secret_name(name) {
        return None;
    }
    // A message of mcpbench's own may quote a URL or a command that it has not yet registered.
    let at_least = matches!(place, Place::Query | Place::Flag).then_some(Certainty::Coincidence);
    let words = text::words(name).join("_");
    let is_handle = pattern!(
        "(?:^|_)(?:next|prev|previous|page|paging|pagination|continuation|continue|cursor|scroll|sync|delta|resume\
         |progress|idempotency|confirm|confirmation|csrf|xsrf|public|publishable|anon|example)_"
    );
    if is_other.is_match(value) || value.contains('…') || is_handle.is_match(&words) {
        return at_least;
    }
    let is_password = pattern!("pass(?:word|wd|phrase)$").is_match(&words);
    let is_credential = names_a_credential(&words);
    let is_variable = name.ends_with("_TOKEN");
    let certainty = match place {
        _ if !looks_random(value) => {
            let is_plausible = value.len() >= 8 && value.contains(char::is_alphabetic);
            let is_stored = matches!(place, Place::Setting | Place::Member);
            if !(is_password && is_plausible && is_stored) {
                return at_least;
            }
            Certainty::Likely
        }
        // A signed link has honest uses.
        Place::Query | Place::Flag if is_credential => Certainty::InFailures,
        _ if is_credential || is_variable => Certainty::Certain,
        Place::Setting if words == "token" => Certainty::Certain,
        Place::Member if words == "token" => Certainty::Likely,
        Place::Setting if words.ends_with("_token") => Certainty::Likely,
        _ if words.ends_with("token") => Certainty::Guess,
        _ => return at_least,
    };
    Some(if looks_made_up(value) { Certainty::Guess } else { certainty })
}

/// Whether a name, given as `lower_case_words`, is used for credentials and for nothing else.
pub(crate) fn names_a_credential(words: &str) -> bool {
    pattern!(
        "(?:pass(?:word|wd|phrase)|secret|apikey|authorization|key_data\
         |(?:api|secret|secret_access|private|encryption|signing|master)_key\
         |(?:access|refresh|auth|api|bearer|bot|private|personal)_?token)$"
    )
    .is_match(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Certainty::*;

    #[test]
    fn the_name_the_value_and_the_place_decide() {
        for (text, expected) in [
            ("user:\n    token: @\n", Some(Certain)),
            ("export DEPLOY_TOKEN=@", Some(Certain)),
            ("app.db.password = '@'", Some(Certain)),
            (r#"{"clientSecret": "@"}"#, Some(Certain)),
            ("sent with Authorization: Basic @", Some(Certain)),
            (r#"{"token":"@"}"#, Some(Likely)),
            ("forge_token: @", Some(Likely)),
            ("password: Tr0ub4dor&3", Some(Likely)),
            ("GET /v1?q=a&api_key=@&n=1 failed", Some(InFailures)),
            ("https://files.invalid/a?token=@", Some(Guess)),
            ("Pass this page token: @", Some(Guess)),
            ("api_key: a1b2c3d4e5f6a7b8c9d0e1f2", Some(Guess)),
            ("`serve --token hunter22`", Some(Coincidence)),
            ("htp://a/mcp?key=hunterhunter", Some(Coincidence)),
            ("For example:\n  api_key: @", Some(Likely)),
            ("host: db.example.com\napi_key: @", Some(Certain)),
            ("api_key: qw3r7ty9ui2op5as", Some(Likely)),
            ("def sign(private_key: ed448.Ed448PrivateKey):", None),
            ("next_token: @", None),
            (r#"{"nextPageToken":"@","key":"@","public_key":"@"}"#, None),
            ("token: 0x6B175474E89094C44Da98b954EedeAC495271d0F", None),
            ("password: ${DB_PASSWORD_2}\nsecret = load_secret(path2)", None),
            ("api_key: Zk4w****************9Qb2", None),
            ("private_key: /etc/keys/host2.pem\ntoken: identifier", None),
            ("Give --token followed by a value", None),
        ] {
            let text = text.replace('@', "Zk4wP8sN2vB6yH1mT5cX9Qb2");
            assert_eq!(find(&text).first().map(|it| it.certainty), expected, "{text}");
        }
    }
}
