//! Asks for completions of the first arguments of prompts and of resource templates.

use serde_json::{Value, json};

use crate::caller::Session;
use crate::protocol::{ListKind, json};
use crate::record::Request;
use crate::record::probes::COMPLETE;

/// Of each kind. Most arguments have no completions, so the first alone would show little.
const ARGUMENTS: usize = 4;

pub(super) async fn run(session: &mut Session<'_>) {
    if !session.declares("completions") {
        return;
    }
    let (prompts, templates) =
        (session.listing(ListKind::Prompts), session.listing(ListKind::Templates));
    let of_prompts = prompts.iter().flat_map(|it| it.items()).flat_map(prompt_arguments);
    let of_templates = templates.iter().flat_map(|it| it.items()).filter_map(first_variable);
    for (reference, name) in of_prompts.take(ARGUMENTS).chain(of_templates.take(ARGUMENTS)) {
        let params = json!({"ref": reference, "argument": {"name": name, "value": ""}});
        let exchange = session.ask(Request::new(COMPLETE, "completion/complete", params)).await;
        if exchange.is_none_or(|it| it.reply.is_none()) {
            return;
        }
    }
}

fn prompt_arguments(prompt: &Value) -> impl Iterator<Item = (Value, &str)> {
    let names = json::items(&prompt["arguments"]).iter().filter_map(|it| it["name"].as_str());
    names.map(|name| (json!({"type": "ref/prompt", "name": prompt["name"]}), name))
}

fn first_variable(template: &Value) -> Option<(Value, &str)> {
    let uri = template["uriTemplate"].as_str()?;
    let name = crate::pattern!(r"\{[+#./;?&]?([A-Za-z0-9_]+)").captures(uri)?.get(1)?.as_str();
    Some((json!({"type": "ref/resource", "uri": uri}), name))
}
