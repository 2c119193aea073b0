//! A credential in anything that the server sends.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::model::Level;
use crate::protocol::json;
use crate::record::auth::Rung;
use crate::record::probes::BACKEND_TRIAL;
use crate::record::{Exchange, Failure};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, TRAFFIC};
use crate::secrets::{self, Certainty, Found};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "leak/secret",
    reads_rate_limits: true,
    rungs: &[Rung::Garbage],
    needs: Passive(TRAFFIC),
    spec: "server/tools#security-considerations",
    summary: "a reply holds a credential, or the value of a secret that the server was given",
    why: "It goes to the model, its provider and the host's logs. mcpbench looks for well-known shapes of credential, for \
          generated values in fields such as `password` and `api_key`, and for the values of variables, headers and arguments \
          whose names say that they are secret, inherited ones included. A field that may hold something else is a warning.",
    fix: "Keep credentials out of results and errors, and replace this one if it is real.",
    idle: "no tool was called, no resource read and no prompt got",
    check: secret,
    ..Rule::ERROR
}];

fn secret(j: &mut Judge) {
    j.pass_if_called();
    let is_unread =
        |x: &&Exchange| x.set_aside.is_none() && matches!(x.failure, Some(Failure::Limit(_)));
    if let Some(exchange) = j.record.exchanges().find(is_unread) {
        j.skip(format!("the reply to `{}` was not read to its end", exchange.subject()));
    }
    let parameters = j.tools().flat_map(|tool| json::entries(&tool["inputSchema"]["properties"]));
    let parameters: HashSet<&str> = parameters.map(|(name, _)| name.as_str()).collect();
    // A catalogue that came once for each revision is one message.
    let mut clean = HashSet::new();
    for exchange in j.record.exchanges_and_trials() {
        let mut search = |text: &str| search(j, exchange, text, &parameters);
        for message in exchange.messages() {
            let identity = std::sync::Arc::as_ptr(message);
            if !clean.contains(&identity) && !search(&message.text) {
                clean.insert(identity);
            }
        }
        let Some(http) = &exchange.http else { continue };
        exchange.stray.iter().for_each(|stray| _ = search(&stray.text));
        for (name, value) in &http.head.headers {
            // These are meant for this client.
            if !matches!(name.as_str(), "set-cookie" | "mcp-session-id") {
                search(&format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())));
            }
        }
    }
    for line in j.record.transcripts.iter().flat_map(|it| &it.strays).map(|it| &it.stray.text) {
        let is_leak =
            |it: &Found| matches!(it.certainty, Certainty::InFailures | Certainty::Certain);
        if let Some(found) = secrets::find(line).into_iter().find(is_leak) {
            j.fail(&found.label, format!("A stray line of stdout holds {}", found.label))
                .showing(line, found.range.start)
                .about("stdout")
                .fix("Do not print credentials: hosts keep a server's output in their logs. Replace this one if it is real.");
        }
    }
}

/// Tells whether `text` leaks. `parameters` are those of all the server's tools.
fn search(j: &mut Judge, exchange: &Exchange, text: &str, parameters: &HashSet<&str>) -> bool {
    let mut found: Vec<_> = secrets::find(text)
        .into_iter()
        .filter_map(|it| Some((level(&it, exchange, parameters)?, it)))
        .collect();
    let mut echoes = HashMap::new();
    found.retain(|(_, it)| {
        !*echoes.entry(it.value.clone()).or_insert_with(|| was_sent(&it.value, exchange))
    });
    let Some(level) = found.iter().map(|(level, _)| *level).min() else { return false };
    found.retain(|(own, _)| *own == level);
    // One secret may be known both by its value and by its shape, and the variable's name says more.
    found.dedup_by(|(_, later), (_, earlier)| later.range.start < earlier.range.end);
    // A dump of the environment is one cause, however many secrets it holds.
    let labels = Vec::from_iter(BTreeSet::from_iter(found.iter().map(|(_, it)| &*it.label)));
    let (key, holds) = match level {
        Level::Error => (labels[0].to_owned(), "holds"),
        _ => (format!("perhaps {}", labels[0]), "seems to hold"),
    };
    let message = format!(
        "The reply to `{}`{} {holds} {}",
        exchange.subject(),
        if exchange.probe() == BACKEND_TRIAL {
            format!(" {}", exchange.request.case)
        } else {
            String::new()
        },
        crate::text::some_of(&labels, 3)
    );
    let draft = j.fail(&key, message).at_most(level);
    draft.showing(text, found[0].1.range.start).on(exchange);
    if found[0].1.field.is_some() {
        draft.fix("Mask such fields before a file or a record is returned, and replace this credential if it is real.");
    }
    true
}

fn level(found: &Found, exchange: &Exchange, parameters: &HashSet<&str>) -> Option<Level> {
    // A token that some tool takes as an argument may be a handle. A field in a definition may be
    // an example.
    let is_doubtful = found.field.as_deref().is_some_and(|name| {
        !exchange.is_call() || (parameters.contains(name) && name.to_lowercase().ends_with("token"))
    });
    match found.certainty {
        Certainty::Certain if is_doubtful => Some(Level::Warning),
        Certainty::Certain => Some(Level::Error),
        Certainty::Likely if !is_doubtful => Some(Level::Warning),
        Certainty::InFailures if exchange.has_failed() => Some(Level::Error),
        _ => None,
    }
}

/// Whether the request itself holds `value`: in an argument, or as a token that a probe tries.
fn was_sent(value: &str, exchange: &Exchange) -> bool {
    let http = &exchange.request.http;
    let headers = http.headers.iter().filter_map(|(_, sent)| sent.as_ref());
    let mut is_echo =
        headers.chain(http.query.iter().map(|(_, sent)| sent)).any(|sent| sent.contains(value));
    json::each_string(&exchange.request.params, &mut |sent| is_echo |= sent.contains(value));
    is_echo || exchange.sent.text.contains(value)
}
