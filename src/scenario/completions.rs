//! Asks for completions of arguments.

use serde_json::{Value, json};

use crate::caller::Session;
use crate::protocol::{ListKind, json};
use crate::record::probes::{COMPLETE, UNDECLARED_COMPLETION, UNKNOWN_COMPLETION};
use crate::record::{Probe, Request};

/// How many arguments are tried of prompts, and of templates. Most
/// arguments have no completions, so the first alone would show little.
const ARGUMENTS: usize = 4;

/// Asks for completions of the first arguments of prompts and of resource templates.
pub(super) async fn of_arguments(session: &mut Session<'_>) {
    if !session.declares("completions") {
        return;
    }
    let (prompts, templates) =
        (session.listing(ListKind::Prompts), session.listing(ListKind::Templates));
    let of_prompts = prompts.iter().flat_map(|it| it.items()).flat_map(prompt_arguments);
    let of_templates = templates.iter().flat_map(|it| it.items()).filter_map(first_variable);
    for (reference, name) in of_prompts.take(ARGUMENTS).chain(of_templates.take(ARGUMENTS)) {
        let exchange = session.ask(request(COMPLETE, reference, name)).await;
        if exchange.is_none_or(|it| it.reply.is_none()) {
            return;
        }
    }
}

pub(super) fn prompt_arguments(prompt: &Value) -> impl Iterator<Item = (Value, &str)> {
    let names = json::items(&prompt["arguments"]).iter().filter_map(|it| it["name"].as_str());
    names.map(|name| (json!({"type": "ref/prompt", "name": prompt["name"]}), name))
}

pub(super) fn first_variable(template: &Value) -> Option<(Value, &str)> {
    let uri = template["uriTemplate"].as_str()?;
    let name = crate::pattern!(r"\{[+#./;?&]?([A-Za-z0-9_]+)").captures(uri)?.get(1)?.as_str();
    Some((json!({"type": "ref/resource", "uri": uri}), name))
}

/// Asks for a completion that is not declared, or else for one of a prompt that does not exist.
pub(super) async fn odd(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Prompts) else { return };
    let Some(prompt) = listing.items().find(|it| it["arguments"][0]["name"].is_string()) else {
        return;
    };
    let (probe, name) = match session.declares("completions") {
        // A server that cannot answer a sound completion would fail for that reason.
        true if !session.has_answered(COMPLETE) => return,
        true => (UNKNOWN_COMPLETION, "mcpbench_no_such_prompt"),
        false => (UNDECLARED_COMPLETION, ListKind::Prompts.identity(prompt)),
    };
    let argument = prompt["arguments"][0]["name"].as_str().unwrap_or_default();
    session
        .send_with_barrier(request(probe, json!({"type": "ref/prompt", "name": name}), argument))
        .await;
}

pub(super) fn request(probe: Probe, reference: Value, argument: &str) -> Request {
    let params = json!({"ref": reference, "argument": {"name": argument, "value": ""}});
    Request::new(probe, "completion/complete", params)
}
