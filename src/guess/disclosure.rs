//! What a text gives away: how a server is built, where it connects, or who a person is.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::Confidence::*;
use super::Guess;
use crate::{pattern, secrets};

pub(crate) struct Kind {
    pub key: &'static str,
    pub name: &'static str,
    /// The first group that matches, or else the whole, is what is disclosed.
    pattern: &'static str,
}

const KINDS: [Kind; 4] = [
    Kind {
        key: "stack-trace",
        name: "a stack trace",
        pattern: r#"Traceback\ \(most\ recent\ call\ last\)
            | File\ (?:"|&quot;)[[:print:]]{1,200}?(?:"|&quot;),\ line\ \d+,\ in\b
            | (?:^|[\n\t]|\ \ |&nbsp;|\\[nt])at\ (?:[[:print:]]{1,120}?\ \()?(?:file://|node:|/|[A-Za-z]:\\)[[:graph:]]{1,200}?:\d+:\d+
            | \bat\ [\w$.<>]+\ \((?:file://|/|[A-Za-z]:\\)[[:graph:]]{1,200}?\.[cm]?[jt]s:\d+:\d+\)
            | \bat\ [\w$./<>]+\((?:\w+\.(?:java|kt|scala):\d+|Native\ Method)\)
            | \bat\ [\w.<>`]+\([[:print:]]{0,200}?\)\ in\ [[:print:]]{1,200}?:line\ \d+
            | \bgoroutine\ \d+\ \[[a-z\ ]+\]: | panicked\ at\ [[:print:]]{1,200}?\.rs:\d+
            | \.rb:\d+:in\ [`'] | \#\d+\ /[[:graph:]]{1,200}?\.php\(\d+\)"#,
    },
    Kind {
        key: "connection-string",
        name: "a connection string",
        pattern: r#"\b(?:(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|sqlserver|oracle|clickhouse|neo4j|bolt)(?:\+\w+)?|jdbc:[a-z:]+)://[[:graph:]&&[^"'<>]]+
            | (?i:\b(?:server|data\ source|host)=[\w.,\\:-]+[;\ ](?:[[:print:]]{0,80}[;\ ])?(?:database|initial\ catalog|dbname|user\ id)=[\w-]+)"#,
    },
    Kind {
        key: "address",
        name: "a private address",
        pattern: r#"(?:^|[[:ascii:]&&[^\w.]])(
              (?:10\.\d{1,3}|172\.(?:1[6-9]|2\d|3[01])|192\.168|169\.254)\.\d{1,3}\.\d{1,3}(?::\d{2,5})?
            | (?:127\.\d{1,3}\.\d{1,3}\.\d{1,3}|localhost|\[::1\]|::1|\[f[cd][0-9a-f]{2}:[0-9a-f:]+\]|[a-z][a-z0-9.-]*\.(?:internal|local|lan|corp|svc))
              (?::|["')]*,?\ \(?port[\ =]|',\ )\d{2,5}
            )(?:$|[[:ascii:]&&[^\w.]]|\.(?:$|\s))
            | (?:ENOTFOUND|EAI_AGAIN|lookup|host\ name)\ ["']?([a-z][a-z0-9.-]*\.(?:internal|local|lan|corp|svc))\b
            | (?:ECONNREFUSED|ETIMEDOUT|EHOSTUNREACH)\ ([a-z][a-z0-9-]*:\d{2,5})\b"#,
    },
    Kind {
        key: "account",
        name: "an account or database name",
        pattern: r#"(?i:(?:authentication\ failed|access\ denied|login\ failed)\ for\ user|unknown\ database|cannot\ open\ database|permission\ denied\ for\ database|not\ authorized\ on\ database)
              \ (?:\\?["'`]([\w.$-]+) | ([A-Za-z]+[_\d][\w$-]*))
            | \b(?:role|database)\ "([\w.$-]+)"\ does\ not\ exist
            | \barn:aws:(?:iam|sts)::(\d{12}):"#,
    },
];

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let compile = |kind: &Kind| {
        RegexBuilder::new(kind.pattern).unicode(false).ignore_whitespace(true).build()
    };
    KINDS.each_ref().map(|kind| compile(kind).expect("a valid pattern"))
});

/// Each kind of thing that `text` gives away, and where. Examples and version numbers, and
/// what the caller already knows, are left out.
pub(crate) fn internals(
    text: &str,
    is_known: impl Fn(&str) -> bool,
) -> Vec<(&'static Kind, usize)> {
    const TRIES: usize = 100;
    let first = |pattern: &Regex| {
        let found = pattern
            .captures_iter(text.as_bytes())
            .take(TRIES)
            .filter_map(|groups| groups.iter().flatten().last());
        found
            .map(|it| it.range())
            .filter(|range| !is_example(text, range.clone()) && !is_no_host(text, range.clone()))
            .find(|range| !is_known(&text[range.clone()]))
            .map(|range| range.start)
    };
    KINDS
        .iter()
        .zip(&*PATTERNS)
        .filter_map(|(kind, pattern)| Some((kind, first(pattern)?)))
        .collect()
}

/// Whether the match is an example such as "e.g. postgres://user:password@host/db", a link to
/// follow, or a version number.
fn is_example(text: &str, range: std::ops::Range<usize>) -> bool {
    let before = &text[text.floor_char_boundary(range.start.saturating_sub(30))..range.start];
    let password = pattern!("://[^:/@]*:([^@]*)@").captures(&text[range.clone()]);
    pattern!(r#"(?i-u)(?:e\.g\.?|example|such as|like|format|version)[ :,"'`(]*(?:https?://)?$"#)
        .is_match(before)
        || pattern!(r#"(?i-u)(?:\bsee|visit|go to|docs|documentation|(?:log|sign) ?in)(?: at)?[ :"'`(<]*https?://$"#).is_match(before)
        || pattern!(r"://(?:[^\w/]|host\b|[^/]*\bexample\.)").is_match(&text[range])
        || password.is_some_and(|found| {
            found[0].starts_with("://user") && secrets::is_placeholder(&found[1])
        })
}

/// Whether four numbers without a port are a range of addresses, or a version. They are taken for
/// a version where no word of a network is near.
fn is_no_host(text: &str, range: std::ops::Range<usize>) -> bool {
    let found = &text[range.clone()];
    let around = text.floor_char_boundary(range.start.saturating_sub(200))
        ..text.floor_char_boundary(range.end + 200);
    let network = pattern!(
        r"(?i-u)conn|host|server|addr|reach|dial|time[ -]?out|timed|refused|route|peer|port|upstream|backend|replica|node|\b(?:ip|at|db)\b|://"
    );
    pattern!(r"^[0-9.]+$").is_match(found)
        && found.contains('.')
        && (pattern!(r"^/[0-9]{1,2}(?:$|[^0-9])").is_match(&text[range.end..])
            || (found.starts_with("10.") && !network.is_match(&text[around])))
}

/// The hosts in a server's settings, such as that of `DB=10.0.0.5:5432`.
pub(crate) fn hosts(settings: &str) -> impl Iterator<Item = &str> {
    let host = pattern!(
        r"(?x)([\w.-]+):\d{2,5}(?:$|[^\w@]) | \b(\d{1,3}(?:\.\d{1,3}){3})\b
        | \b([a-z][a-z0-9.-]*\.(?:internal|local|lan|corp|svc))\b"
    );
    host.captures_iter(settings).filter_map(|it| Some(it.iter().flatten().last()?.as_str()))
}

/// Whether `address` is on loopback, which shows nothing of a network, or on one of these hosts.
pub(crate) fn is_local_or_among(address: &str, hosts: &[String]) -> bool {
    let split = pattern!(r#"^(\[?::1\]?|[\w.-]+)(?:[:"'), (]+(?:port[ =])?[0-9]{2,5})?$"#);
    split.captures(address).is_some_and(|found| {
        pattern!(r"^(?:127\.|localhost$|\[?::1)").is_match(&found[1])
            || hosts.iter().any(|host| *host == found[1])
    })
}

/// Each e-mail address in `text`. One of a role, or one that is part of a Git address, is `Low`.
pub(crate) fn email_addresses(text: &str) -> impl Iterator<Item = Guess> {
    let address =
        pattern!(r"(?-u)(?:^|[\s<(=,])([\w.+-]+@(?:[A-Za-z][\w-]*\.)+[A-Za-z]{2,})\b(:[!-~])?");
    let role = pattern!(r"(?i-u)^(?:support|help|info|no-?reply|admin|security|contact|git)@");
    address.captures_iter(text).map(|found| {
        let is_impersonal = found.get(2).is_some() || role.is_match(&found[1]);
        if is_impersonal { Low } else { High }.because_of(&found[1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<&'static str> {
        internals(text, |_| false).into_iter().map(|(kind, _)| kind.key).collect()
    }

    #[test]
    fn the_failures_of_common_runtimes_and_databases_are_recognised() {
        for (key, text) in [
            ("stack-trace", "Traceback (most recent call last):"),
            ("stack-trace", "  File \"/app/db.py\", line 12, in connect"),
            ("stack-trace", "TypeError: x\n    at run (/srv/app/index.js:10:5)"),
            ("stack-trace", "    at file:///srv/app/index.mjs:10:5"),
            ("stack-trace", "\tat com.acme.Db.open(Db.java:41)"),
            ("stack-trace", "   at Acme.Db.Open(String s) in C:\\src\\Db.cs:line 41"),
            ("stack-trace", "goroutine 1 [running]:"),
            ("stack-trace", "thread 'main' panicked at src/db.rs:4:5:"),
            ("stack-trace", "/app/db.rb:4:in 'open'"),
            ("stack-trace", "#0 /var/www/db.php(4): open()"),
            ("connection-string", "cannot reach postgresql+psycopg://app@db/orders"),
            ("connection-string", "Server=db1;Port=1433;Database=orders"),
            ("address", "connect ECONNREFUSED 127.0.0.1:5432"),
            ("address", "dial tcp 172.20.1.9:6379: i/o timeout"),
            ("address", "connection to server at \"db.prod.internal\", port 5432 failed"),
            ("address", "Connect call failed ('192.168.4.2', 5432)"),
            ("address", "getaddrinfo ENOTFOUND orders.svc"),
            ("address", "connect ECONNREFUSED postgres:5432"),
            ("address", "could not reach 10.0.3.7"),
            ("stack-trace", "TypeError: x at run (/srv/app/index.js:10:5) at next"),
            ("account", "Access denied for user svc_orders"),
            ("account", "password authentication failed for user \"svc_orders\""),
            ("account", "FATAL: database \"orders_prod\" does not exist"),
        ] {
            assert_eq!(keys(text), [key], "{text}");
        }
    }

    #[test]
    fn ordinary_errors_are_not() {
        for text in [
            "For further information visit https://errors.pydantic.dev/2.11/v/string_type",
            "ENOENT: no such file or directory, open '/home/me/notes/test'",
            "Expected a URL, e.g. postgres://localhost/db or postgres://user:password@db/name",
            "Needs version 10.2.0.1 or build 10.0.19041.1; try again at 12:30:45",
            "No repositories for user 'octocat' at 8.8.8.8:53",
            "Copy .env.local and try again",
            "No such report; see http://localhost:8080/docs or log in at https://sso.corp:8443/",
            "Syntax error at /notes/plan.yaml:12:5",
            "Hosts in 10.0.0.0/8 and 192.168.0.0/16 are refused",
            "Needs Oracle 10.2.0.4 or later",
            "Authentication failed for user account.",
        ] {
            assert_eq!(keys(text), [""; 0], "{text}");
        }
    }
}
