//! A failure's text that shows how the server is built or where it connects.

use crate::guess::disclosure;
use crate::model::Level;
use crate::pattern;
use crate::protocol::json;
use crate::record::auth::Rung;
use crate::record::probes::{GENERATED, MEANT_TO_FAIL, MISSING_ARGUMENT, WRONG_TYPE};
use crate::record::{Exchange, Role};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, TRAFFIC, blame, usage};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "leak/internals",
    // A verifier of tokens that fails is where stack traces come from.
    rungs: &[Rung::Garbage],
    needs: Passive(TRAFFIC),
    spec: "server/tools#security-considerations",
    summary: "a failure shows a private address, an account or database name, a connection string or a stack trace",
    why: "A failure's text goes to the model, and from there to the user, the provider and whoever can steer the conversation. \
          The caller's own arguments, paths and links to documentation do not count. \
          A loopback address, or one from the server's own arguments or variables, is a note.",
    fix: "Catch the failure, log its details to stderr, and return a sentence written for the model.",
    idle: "no tool could be made to fail",
    check: internals,
    ..Rule::WARNING
}];

fn internals(j: &mut Judge) {
    for exchange in j.record.exchanges_and_trials().filter(|x| x.has_failed()) {
        // A request that never reached a tool does not show how tools fail.
        let is_made_to_fail =
            matches!(exchange.probe(), GENERATED | MEANT_TO_FAIL | MISSING_ARGUMENT | WRONG_TYPE);
        let is_plain = exchange.role() == Role::ToolCall && blame::is_plain_call(exchange);
        j.pass_if(!exchange.was_turned_away() && (is_plain || is_made_to_fail));
        let mut texts = Vec::new();
        exchange
            .reply
            .iter()
            .for_each(|reply| json::each_string(&reply.value, &mut |text| texts.push(text)));
        texts.extend(exchange.stray.iter().map(|stray| &*stray.text));
        let is_known = |it: &str| is_known(it, exchange, j.measured.url);
        let is_configured = |it: &str| disclosure::is_local_or_among(it, &j.record.configured);
        let first = |is_excused: &dyn Fn(&str) -> bool| {
            let mut all = texts.iter().map(|text| (*text, disclosure::internals(text, is_excused)));
            all.find(|(_, found)| !found.is_empty())
        };
        let Some(any) = first(&is_known) else { continue };
        let (draft, (text, found)) = match first(&|it| is_known(it) || is_configured(it)) {
            Some(unknown) => {
                let names: Vec<_> = unknown.1.iter().map(|(kind, _)| kind.name).collect();
                let message = format!("{} shows {}", failure(exchange), names.join(" and "));
                (j.fail(unknown.1[0].0.key, message), unknown)
            }
            None => {
                let message = format!(
                    "{} shows a loopback address, or one that the server was given",
                    failure(exchange)
                );
                (j.fail("configured-address", message).at_most(Level::Note), any)
            }
        };
        draft.showing(text, found[0].1).during(exchange);
        if !is_about_form(exchange) {
            draft.about(exchange.subject());
        }
    }
}

/// Whether the method only carried something unusual, such as a large body, and is not to blame.
fn is_about_form(exchange: &Exchange) -> bool {
    !exchange.is_call() && !usage::circumstance(exchange).is_empty()
}

/// Names the failure, as the start of a sentence.
fn failure(exchange: &Exchange) -> String {
    match usage::circumstance(exchange) {
        _ if exchange.probe().is_illegal() => "The reply to malformed input".into(),
        "" => format!("The failure of `{}`", exchange.subject()),
        how if is_about_form(exchange) => format!("The reply to a request {how}"),
        how => format!("The failure of `{}` {how}", exchange.subject()),
    }
}

/// Whether the caller knew it already: its own argument, or the address that it is talking to.
fn is_known(found: &str, exchange: &Exchange, url: Option<&str>) -> bool {
    let host = found.split(':').next().unwrap_or(found);
    let is_own_address = url.is_some_and(|url| {
        let is_loopback = pattern!(r"^(?:127\.|localhost|\[?::1)").is_match(found);
        // The transport's refusals name the addresses that it answers on.
        url.contains(found)
            || (!exchange.is_call() && (is_loopback || url.contains(&format!("://{host}"))))
    });
    let mut is_echo = false;
    json::each_string(&exchange.request.params, &mut |sent| {
        is_echo |= sent.contains(found.trim_end_matches(['.', ',', ')']))
            || (found != host && sent == host)
    });
    is_own_address || is_echo
}
