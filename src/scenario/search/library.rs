//! Values for arguments from the server's resources and completions.

use std::collections::HashSet;

use serde_json::Value;

use super::Finder;
use crate::caller::{Action, Call, Session};
use crate::protocol::{ListKind, json};
use crate::record::probes::{PREPARING, READ, SUGGEST};
use crate::scenario::completions;
use crate::scenario::generate::memory::Giver;
use crate::text;

const MOST_READS: usize = 3;
const MOST_COMPLETIONS: usize = 12;
const VALUES_OF_A_COMPLETION: usize = 2;

impl Finder {
    /// The list has been read already, so this costs no request.
    pub(super) fn learn_listed_resources(&mut self, session: &Session<'_>) {
        let listing = session.listing(ListKind::Resources);
        if let Some(result) = listing.as_ref().and_then(|it| it.pages[0].result()) {
            self.learn(result, ListKind::Resources.method(), "", &[]);
        }
    }

    /// Asks for what the tools that still fail could use. `names` are those of their arguments.
    pub(super) async fn consult_library(
        &mut self,
        session: &mut Session<'_>,
        names: &HashSet<Vec<String>>,
    ) {
        let (prompts, templates) =
            (session.listing(ListKind::Prompts), session.listing(ListKind::Templates));
        let of_prompts =
            prompts.iter().flat_map(|it| it.items()).flat_map(completions::prompt_arguments);
        let of_templates =
            templates.iter().flat_map(|it| it.items()).filter_map(completions::first_variable);
        let is_declared = session.declares("completions");
        let wanted = of_prompts
            .chain(of_templates)
            .filter(|(_, name)| is_declared && names.contains(&text::words(name)));
        for (reference, name) in wanted.take(MOST_COMPLETIONS) {
            let Ok(exchange) = session.call(completions::request(SUGGEST, reference, name)).await
            else {
                break;
            };
            let values =
                json::items(&exchange.result().unwrap_or_default()["completion"]["values"]);
            self.successes += usize::from(!values.is_empty());
            let is_short =
                |it: &&Value| it.as_str().is_some_and(|it| (1..=200).contains(&it.len()));
            let values = values.iter().filter(is_short).take(VALUES_OF_A_COMPLETION);
            self.completions.extend(values.map(|it| (name.into(), it.clone())));
        }
        let is_data = |it: &&Value| it["mimeType"].as_str().is_none_or(|it| it.contains("json"));
        let uris =
            session.items(ListKind::Resources).filter(is_data).filter_map(|it| it["uri"].as_str());
        // One that the audit has read without an answer would only cost another time-out.
        let (answered, was_read) = (session.answered(READ), session.has_answered(READ));
        let uris = uris.filter(|uri| !was_read || answered.iter().any(|it| it.name == *uri));
        for call in Vec::from_iter(uris.take(MOST_READS).map(Call::read)) {
            let Ok(exchange) = session.call(call.request(PREPARING)).await else { break };
            if let Some(result) = exchange.success() {
                self.learn(result, Action::Read.method(), &call.name, &[]);
            }
        }
    }

    pub(super) fn learn(
        &mut self,
        result: &Value,
        method: &'static str,
        name: &str,
        echoes: &[&Value],
    ) {
        self.successes += 1;
        let giver = Giver { method, name: name.into(), call: self.successes, is_read_only: true };
        self.memory.learn(result, &giver, echoes);
    }
}
