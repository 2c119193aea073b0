//! `subscriptions/listen`.

use serde_json::Value;

use crate::model::Level;
use crate::protocol::{MODERN, Message, json, meta};
use crate::record::ProbeSet::{Exit, Subscription};
use crate::record::{Exchange, Transcript};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};

const SUBSCRIPTION: Rule = Rule {
    revisions: MODERN,
    needs: Passive(&[Subscription, Exit]),
    spec: "basic/patterns/subscriptions",
    idle: "the server offers no subscription",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/subscription-ack",
        summary: "a subscription is not acknowledged before anything else is sent on it",
        why: "The acknowledgement tells the client that it is listening, and to what.",
        fix: "Send `notifications/subscriptions/acknowledged` first, and at once.",
        check: acknowledgement,
        ..SUBSCRIPTION
    },
    Rule {
        id: "rpc/subscription-id",
        summary: "a notification of a subscription does not carry that subscription's id",
        why: "On stdio all subscriptions share one channel, and the id is all that tells them apart.",
        fix: "Put the id of the listen request in `_meta`, under `io.modelcontextprotocol/subscriptionId`.",
        check: subscription_id,
        ..SUBSCRIPTION
    },
    Rule {
        id: "rpc/subscription-filter",
        summary: "the server sends or promises a kind of notification that was not asked for",
        why: "From 2026-07-28 a client opts in to each kind. A promise alone, in the acknowledgement, is a warning.",
        fix: "Send only the kinds that the listen request names.",
        check: filter,
        ..SUBSCRIPTION
    },
];

/// The key of the filter that asks for this notification, if it is one that needs asking for.
fn filter_key(message: &Message) -> Option<String> {
    match message.method()?.strip_prefix("notifications/")? {
        "resources/updated" => Some("resourceSubscriptions".into()),
        other => Some(format!("{}ListChanged", other.strip_suffix("/list_changed")?)),
    }
}

/// Each message, with the listen request if one had been sent by then.
fn with_listen(
    transcript: &Transcript,
) -> impl Iterator<Item = (&Exchange, &Message, Option<&Exchange>)> {
    let mut listen = None;
    transcript.exchanges.iter().filter(|x| !x.provoked).flat_map(move |exchange| {
        listen = listen.or((exchange.method() == "subscriptions/listen").then_some(exchange));
        exchange.others.iter().map(move |message| (exchange, &**message, listen))
    })
}

fn is_asked(listen: Option<&Exchange>, key: &str) -> bool {
    listen.is_some_and(|listen| !listen.request.params["notifications"][key].is_null())
}

fn acknowledgement(j: &mut Judge) {
    for listen in j
        .sent("subscriptions/listen")
        .filter(|x| !x.has_failed() && !x.was_cut_off() && !x.has_exited())
    {
        if j.defers_unreadable_body(listen) {
            continue;
        }
        // On stdio only its id makes a notification part of the subscription.
        let is_part = |message: &Message| {
            let is_named = message.params()["_meta"].get(meta::SUBSCRIPTION_ID) == listen.id();
            message.is_acknowledgement()
                || (filter_key(message).is_some() && (is_named || listen.http.is_some()))
        };
        j.pass();
        match listen.others.iter().find(|message| is_part(message)) {
            Some(first) if first.is_acknowledgement() => continue,
            Some(first) => j
                .fail("order", "A notification came before the acknowledgement")
                .on_message(listen, first),
            None => j.fail("missing", "The subscription was never acknowledged").on(listen),
        };
    }
}

fn subscription_id(j: &mut Judge) {
    for (exchange, message, listen) in j.transcripts().flat_map(with_listen) {
        let is_part = message.is_acknowledgement()
            || filter_key(message).is_some_and(|key| is_asked(listen, &key));
        let Some(listen) = listen.filter(|_| is_part) else { continue };
        j.pass();
        if message.params()["_meta"].get(meta::SUBSCRIPTION_ID) != listen.id() {
            j.fail("id", "A notification lacks the id of its subscription")
                .about(message.method().unwrap_or_default())
                .showing(&message.text, 0)
                .at(exchange.revision)
                .during(listen);
        }
    }
}

fn filter(j: &mut Judge) {
    for (exchange, message, listen) in j.transcripts().flat_map(with_listen) {
        let is_on =
            |(_, value): &(&String, &Value)| **value == true || !json::items(value).is_empty();
        let promised = json::entries(&message.params()["notifications"])
            .filter(|_| message.is_acknowledgement());
        for (key, _) in promised.filter(is_on) {
            j.pass();
            if !is_asked(listen, key) {
                j.fail(
                    "promised",
                    format!("The acknowledgement promises `{key}`, which was not asked for"),
                )
                .at_most(Level::Warning)
                .fix("Acknowledge only the kinds that the listen request names.")
                .on_message(exchange, message);
            }
        }
        if let Some((key, method)) = filter_key(message).zip(message.method()) {
            j.pass();
            if !is_asked(listen, &key) {
                let text =
                    format!("The server sent {method} although no subscription had asked for it");
                super::fail_as_legacy(j, "unrequested", &text, (exchange, message));
            }
        }
    }
}
