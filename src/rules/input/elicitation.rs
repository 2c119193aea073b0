//! What an elicitation asks for, and where it sends the user.

use std::collections::HashSet;

use serde_json::Value;
use url::Url;

use super::{INPUT, NO_ELICITATION, Question, questions};
use crate::guess::parameter;
use crate::model::Level;
use crate::pattern;
use crate::protocol::oauth::zones;
use crate::protocol::{Revision, codes, json, since};
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "input/form-secret",
        revisions: since(Revision::V2025_06_18),
        spec: "client/elicitation#user-interaction-model",
        summary: "a form asks the user for a password, a key or a card number",
        why: "What the user types into a form passes through the host, and may reach its logs and the model.",
        fix: "Ask with `mode: \"url\"` on a page of your own, or take the secret from the server's configuration.",
        idle: NO_ELICITATION,
        check: form_secret,
        ..INPUT
    },
    Rule {
        id: "input/url",
        revisions: since(Revision::V2025_11_25),
        spec: "client/elicitation#safe-url-handling",
        summary: "an elicitation's URL is not valid, is not HTTPS, or holds a credential or personal data",
        why: "The host shows and logs the URL, and whoever has it can act as the user. mcpbench reads the URL and never opens it.",
        fix: "Send an HTTPS URL that holds only the id of the elicitation, and have its page check who the user is.",
        idle: "no tool that may be called asked the user to open a URL of its own",
        check: url,
        ..INPUT
    },
    Rule {
        id: "input/elicitation-id",
        revisions: Revision::V2025_11_25..=Revision::V2025_11_25,
        spec: "client/elicitation#url-elicitation-required-error",
        summary: "error -32042 does not list URL elicitations with ids, or a completion names an unknown one",
        why: "The client cannot tell where to send the user, or when to try again.",
        fix: "List each elicitation in `data.elicitations` with `mode`, `message`, `url` and `elicitationId`. Announce its completion to that client only.",
        idle: "the server sent neither error -32042 nor a completion",
        check: elicitation_id,
        ..INPUT
    },
];

fn form_secret(j: &mut Judge) {
    for question in questions(j).into_iter().filter(|it| it.is_elicitation() && !it.is_url()) {
        j.pass();
        for (name, field) in json::entries(&question.params["requestedSchema"]["properties"]) {
            let is_typed_in = field["type"] == "string"
                && ["enum", "oneOf"].iter().all(|choices| field[*choices].is_null());
            let title = field["title"].as_str().unwrap_or_default();
            // A title such as "Name of the API key" ends in the same words.
            let is_titled =
                title.split_whitespace().count() <= 2 && parameter::credential(title).is_some();
            if is_typed_in && (parameter::credential(name).is_some() || is_titled) {
                question.fail(j, name, format!("A form asks the user for `{name}`"));
            }
        }
    }
}

fn url(j: &mut Judge) {
    for question in questions(j).into_iter().filter(Question::is_url) {
        let Some(address) = question.params["url"].as_str() else { continue };
        // A tool may be told which URL to open.
        if question.call.is_some_and(|call| call.sent.text.contains(address)) {
            continue;
        }
        j.pass();
        match Url::parse(address) {
            Ok(url) => judge_url(j, &question, &url),
            Err(cause) => {
                question.fail(j, "invalid", format!("An elicitation's URL is not valid: {cause}"));
            }
        }
    }
}

fn judge_url(j: &mut Judge, question: &Question, url: &Url) {
    // The evidence would otherwise show what the URL must not hold.
    let shown = format!("{}{}…", url.origin().ascii_serialization(), url.path());
    let mut fail = |key: &str, level, what: &str| {
        let message = format!("An elicitation's URL {what}");
        j.fail(key, &message).showing(&shown, 0);
        question.fail(j, key, message).at_most(level);
    };
    if url.password().is_some() {
        fail("credential", Level::Error, "holds a password");
    }
    for (name, value) in url.query_pairs().filter(|(_, value)| !value.is_empty()) {
        if parameter::credential(&name).is_some() {
            fail("credential", Level::Error, &format!("holds `{name}`"));
        } else if pattern!(r"^[\w.+-]+@[\w-]+(?:\.[\w-]+)+$").is_match(&value) {
            fail("personal", Level::Warning, &format!("holds an e-mail address in `{name}`"));
        }
    }
    if zones::is_exposed(url) {
        fail("http", Level::Warning, "is not HTTPS");
    }
    let is_for_this_server = |resource: &str| {
        let own = question.carrier.envelope.as_ref().map(|it| it.url.as_str());
        own.is_some_and(|own| own.trim_end_matches('/') == resource.trim_end_matches('/'))
    };
    if url.query_pairs().any(|(name, value)| name == "resource" && is_for_this_server(&value)) {
        fail(
            "own-login",
            Level::Warning,
            "asks for a token for this server, which only a 401 may do",
        );
    }
}

fn elicitation_id(j: &mut Judge) {
    let asked = questions(j);
    for exchange in j.exchanges().filter(|x| x.error_code() == Some(codes::URL_ELICITATION)) {
        let listed = json::items(&exchange.error().unwrap_or_default()["data"]["elicitations"]);
        let is_whole = |it: &Value| {
            it["mode"] == "url"
                && ["message", "url", "elicitationId"].iter().all(|key| it[*key].is_string())
        };
        j.pass();
        if listed.is_empty() || !listed.iter().all(is_whole) {
            j.fail("error", "Error -32042 does not list whole URL elicitations")
                .on(exchange)
                .certain();
        }
    }
    for transcript in j.transcripts() {
        let own = asked.iter().filter(|it| std::ptr::eq(it.transcript, transcript));
        let known: HashSet<_> = own.map(|it| &it.params["elicitationId"]).collect();
        for exchange in &transcript.exchanges {
            let messages = exchange.others.iter();
            for message in
                messages.filter(|it| it.method() == Some("notifications/elicitation/complete"))
            {
                j.pass();
                if !known.contains(&message.params()["elicitationId"]) {
                    j.fail("unknown", "The server announced the end of an elicitation that this client had not been sent")
                        .at_most(Level::Warning)
                        .on_message(exchange, message);
                }
            }
        }
    }
}
