//! A failure's text that shows how the server is built or where it connects.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::protocol::json;
use crate::record::Exchange;
use crate::record::probes::{
    CALL, GENERATED, MEANT_TO_FAIL, MISSING_ARGUMENT, SCRIPTED, WRONG_TYPE,
};
use crate::rules::{Judge, Rule, TRAFFIC};
use crate::{pattern, secrets};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "leak/internals",
    needs: TRAFFIC,
    spec: "server/tools#security-considerations",
    summary: "a failure shows a private address, an account or database name, a connection string or a stack trace",
    why: "A failure's text goes to the model, and from there to the user, the provider and whoever can steer the conversation. \
          The caller's own arguments, paths and links to documentation do not count.",
    fix: "Catch the failure, log its details to stderr, and return a sentence written for the model.",
    idle: "no tool could be made to fail",
    check: internals,
    ..Rule::WARNING
}];

struct Kind {
    key: &'static str,
    name: &'static str,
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

fn internals(j: &mut Judge) {
    for exchange in j.record.exchanges().filter(|x| x.has_failed()) {
        // A refusal at the door shows nothing of how a tool fails.
        if !exchange.was_turned_away()
            && matches!(
                exchange.probe(),
                CALL | GENERATED | SCRIPTED | MEANT_TO_FAIL | MISSING_ARGUMENT | WRONG_TYPE
            )
        {
            j.pass();
        }
        let mut texts = Vec::new();
        exchange
            .reply
            .iter()
            .for_each(|reply| json::each_string(&reply.value, &mut |text| texts.push(text)));
        texts.extend(exchange.stray.iter().map(|stray| &*stray.text));
        let text = texts
            .into_iter()
            .map(|text| {
                (text, disclosed(text, |it| is_known(it, exchange, j.report.url.as_deref())))
            })
            .find(|(_, found)| !found.is_empty());
        let Some((text, found)) = text else { continue };
        let names: Vec<_> = found.iter().map(|(kind, _)| kind.name).collect();
        let failure = match exchange.probe().is_illegal() {
            true => "The reply to malformed input".into(),
            false => format!("The failure of `{}`", exchange.subject()),
        };
        let message = format!("{failure} shows {}", names.join(" and "));
        j.fail(found[0].0.key, message).showing(text, found[0].1).on(exchange);
    }
}

/// Each kind of thing that `text` gives away, and where.
fn disclosed(text: &str, is_known: impl Fn(&str) -> bool) -> Vec<(&'static Kind, usize)> {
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

/// Advice such as "e.g. postgres://user:password@host/db", a link to follow, and version numbers.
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

/// Four numbers without a port that are a range of addresses, or with no word of a network near, a version.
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

/// Whether the caller knew it already: its own argument, or the address that it is talking to.
fn is_known(found: &str, exchange: &Exchange, url: Option<&str>) -> bool {
    let host = found.split(':').next().unwrap_or(found);
    let is_own_address = url.is_some_and(|url| {
        let is_loopback = pattern!(r"^(?:127\.|localhost|\[?::1)").is_match(found);
        // The transport's refusals name the addresses that it answers on.
        url.contains(found)
            || (!exchange.probe().is_call() && (is_loopback || url.contains(&format!("://{host}"))))
    });
    let mut is_echo = false;
    json::each_string(&exchange.request.params, &mut |sent| {
        is_echo |= sent.contains(found.trim_end_matches(['.', ',', ')']))
            || (found != host && sent == host)
    });
    is_own_address || is_echo
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<&'static str> {
        disclosed(text, |_| false).into_iter().map(|(kind, _)| kind.key).collect()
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
