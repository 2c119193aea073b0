//! What the server declares, against what it does.

use crate::client::Probe::*;
use crate::protocol::{ListKind, codes, json, meta};
use crate::rules::{CALLS, Judge, LEGACY, MODERN, Rule, TRAFFIC};

const SPEC: &str = "server/tools#capabilities";

pub static RULES: &[Rule] = &[
    Rule {
        id: "lifecycle/declared-capability",
        needs: &[Complete],
        spec: SPEC,
        summary: "a capability is declared, and its method is refused",
        why: "Hosts list everything that is declared as they connect, and show the failure to the user.",
        fix: "Implement the method, with an empty list if there is nothing, or do not declare the capability.",
        idle: "the server declares no tools, resources or prompts",
        check: declared,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/undeclared-capability",
        needs: &[UndeclaredList, Call],
        spec: SPEC,
        summary: "the server has tools, resources, prompts or logs that it does not declare",
        why: "Clients ask only for what is declared, so these are never seen.",
        fix: "Declare the capability.",
        check: undeclared,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/list-changed",
        revisions: LEGACY,
        needs: TRAFFIC,
        spec: "basic/lifecycle#capability-negotiation",
        summary: "a list is announced as changed, but listChanged is not declared",
        why: "Clients listen for it only where it is declared, so they keep the stale list.",
        fix: "Declare `listChanged: true` for that capability.",
        idle: "the server announced no change",
        check: list_changed,
        ..Rule::WARNING
    },
    Rule {
        id: "lifecycle/extension-id",
        revisions: MODERN,
        spec: "basic/versioning#extension-negotiation",
        summary: "an extension's identifier has no prefix, or is malformed",
        why: "The prefix keeps one vendor's extension from being taken for another's.",
        fix: "Name the extension like `com.example/my-extension`.",
        idle: "the server declares no extension",
        check: |j| {
            for exchange in j.probed(Opening) {
                for (id, _) in exchange
                    .result()
                    .into_iter()
                    .flat_map(|result| json::entries(&result["capabilities"]["extensions"]))
                {
                    j.expect(id.contains('/') && meta::is_valid_key(id), exchange, id, || {
                        format!("`{id}` is not a valid identifier for an extension")
                    });
                }
            }
        },
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/missing-capability-error",
        revisions: MODERN,
        needs: CALLS,
        spec: "basic#_meta",
        summary: "error -32021 does not say which capabilities the request needs",
        why: "Without them the client cannot try again.",
        fix: "Put `requiredCapabilities` in the error's data.",
        idle: "no call needed a capability of the client",
        check: |j| {
            for exchange in
                j.exchanges().filter(|x| x.error_code() == Some(codes::MISSING_CAPABILITY))
            {
                let is_named = exchange
                    .error()
                    .is_some_and(|error| error["data"]["requiredCapabilities"].is_object());
                j.expect(is_named, exchange, "data", || {
                    "Error -32021 lacks `data.requiredCapabilities`".into()
                });
            }
        },
        ..Rule::ERROR
    },
];

fn declared(j: &mut Judge) {
    for transcript in j.transcripts() {
        for kind in [ListKind::Tools, ListKind::Resources, ListKind::Prompts]
            .into_iter()
            .filter(|kind| transcript.declares(kind.capability()))
        {
            let Some(page) = transcript
                .listing(kind)
                .map(|listing| &listing.pages[0])
                .filter(|page| page.reply.is_some())
            else {
                continue;
            };
            // Resources and prompts often come from a backend, whose failure is not the protocol's.
            if page.was_turned_away()
                || (kind != ListKind::Tools
                    && page.error_code().is_some_and(|code| code != codes::METHOD_NOT_FOUND))
            {
                j.skip(format!("{} failed with {}", kind.method(), page.outcome()));
                continue;
            }
            j.expect(page.error().is_none(), page, kind.capability(), || {
                format!("`{}` is declared, but {}", kind.capability(), page.trouble())
            });
        }
    }
    for exchange in j.answered(Complete) {
        let is_known = exchange.error_code() != Some(codes::METHOD_NOT_FOUND);
        j.expect(is_known, exchange, "completions", || {
            format!("`completions` is declared, but {}", exchange.trouble())
        });
    }
}

fn undeclared(j: &mut Judge) {
    // Capabilities that are malformed as a whole are for the rule on the greeting's shape.
    for transcript in
        j.transcripts().filter(|transcript| transcript.greeting()["capabilities"].is_object())
    {
        j.pass();
        for listing in transcript.listings.iter().filter(|listing| listing.items().next().is_some())
        {
            let capability = listing.kind.capability();
            if !transcript.declares(capability) {
                j.fail(
                    capability,
                    format!("The server lists {capability}, but does not declare `{capability}`"),
                )
                .during(&listing.pages[0]);
            }
        }
        for exchange in transcript.exchanges.iter().filter(|_| !transcript.declares("logging")) {
            if let Some(log) = exchange
                .others
                .iter()
                .find(|message| message.method() == Some("notifications/message"))
            {
                j.fail("logging", "The server sends log messages, but does not declare `logging`")
                    .showing(&log.text, 0)
                    .during(exchange);
            }
        }
    }
}

fn list_changed(j: &mut Judge) {
    for transcript in j.transcripts() {
        for (exchange, message) in transcript
            .exchanges
            .iter()
            .flat_map(|x| x.others.iter().map(move |message| (x, message)))
        {
            let changed = message.method().and_then(|method| {
                method.strip_prefix("notifications/")?.strip_suffix("/list_changed")
            });
            let Some(capability @ ("tools" | "resources" | "prompts")) = changed else { continue };
            j.pass();
            if transcript.greeting()["capabilities"][capability]["listChanged"] != true {
                j.fail(capability, format!("The server announced a change of its {capability} without declaring `listChanged`")).showing(&message.text, 0).during(exchange);
            }
        }
    }
}
