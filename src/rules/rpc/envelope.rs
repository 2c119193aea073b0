//! The envelope of each message.

use crate::protocol::shape::check_notification;
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, TRAFFIC, shape};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/jsonrpc-version",
        needs: Passive(TRAFFIC),
        spec: "basic#messages",
        summary: r#"a message lacks "jsonrpc": "2.0""#,
        why: "Clients that validate their input drop such a message, and the request then hangs.",
        fix: r#"Put `"jsonrpc":"2.0"` in every message."#,
        check: jsonrpc_version,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/result-or-error",
        needs: Passive(TRAFFIC),
        spec: "basic#responses",
        summary: "a response has both a result and an error, or neither",
        why: "A client cannot tell whether the request worked, and strict ones refuse the message.",
        fix: "Send exactly one of `result` and `error`. Leave the other out; do not set it to null.",
        check: result_or_error,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/notification-shape",
        needs: Passive(TRAFFIC),
        spec: "basic#notifications",
        summary: "a notification has an id, or params that its revision does not allow",
        why: "Clients that validate notifications drop it or close the connection.",
        fix: "Give the notification no id, and the params that the specification's schema defines.",
        idle: "the server sent no notification",
        check: notification_shape,
        ..Rule::ERROR
    },
];

fn jsonrpc_version(j: &mut Judge) {
    for (exchange, message) in super::messages(j).filter(|(_, message)| !message.is_batch()) {
        j.pass();
        if message.value["jsonrpc"] != "2.0" {
            j.fail("jsonrpc", r#"A message lacks `"jsonrpc":"2.0"`"#).on_message(exchange, message);
        }
    }
}

fn result_or_error(j: &mut Judge) {
    for (exchange, message) in
        super::messages(j).filter(|(_, message)| message.is_response() && !message.is_batch())
    {
        j.pass();
        match ["result", "error"].map(|key| message.value.get(key).is_some()) {
            [true, true] => j.fail("both", "A response has both `result` and `error`"),
            [false, false] => j.fail("neither", "A response has neither `result` nor `error`"),
            _ => continue,
        }
        .on_message(exchange, message);
    }
}

fn notification_shape(j: &mut Judge) {
    for (exchange, message) in super::messages(j).filter(|(_, message)| message.is_notification()) {
        let method = message.method().unwrap_or_default();
        j.pass();
        if message.value.get("id").is_some() {
            j.fail("id", format!("The notification {method} has an id"))
                .about(method)
                .on_message(exchange, message);
        }
        for violation in check_notification(exchange.revision, method, message.value.get("params"))
        {
            let problem = shape::describe(&violation, &format!("The params of {method}"));
            j.fail(&format!("{method} {}", shape::key(&violation)), problem)
                .on_message(exchange, message);
        }
    }
}
