//! Catalogues that a host cannot trust, or cannot fit.

use crate::guess::{Confidence, Guess, effect};
use crate::model::Level;
use crate::protocol::ListKind::Tools;
use crate::rules::{Judge, Measurement, Rule};
use crate::text::thousands;

const CONTEXT_TOKENS: u64 = 200_000;

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/false-read-only",
        spec: "server/tools#tool",
        summary: "a tool is marked read-only, but its name and description say that it writes",
        why: "Hosts run read-only tools without asking the user. mcpbench does not call such a tool unless `--calls all` or `--call` says so. Where the words leave doubt, this is a note.",
        fix: "Set `readOnlyHint` to false. If the tool does change nothing, say so in its description.",
        idle: "no tool is marked read-only",
        check: false_read_only,
        ..Rule::WARNING
    },
    Rule {
        id: "catalogue/context-size",
        measurement: Some(Measurement::Tokens),
        spec: "server/tools#listing-tools",
        summary: "the tools that a model is shown weigh over 200,000 tokens",
        why: "Many models have a context of that size or less. A host that sends them every definition then fails each request.",
        fix: "Let users choose the sets of tools that they need, and shorten the schemas. The savings show where to begin.",
        idle: "the tools were not weighed",
        check: context_size,
        ..Rule::WARNING
    },
];

fn false_read_only(j: &mut Judge) {
    for (page, tool) in j.items(Tools).filter(|(_, it)| it["annotations"]["readOnlyHint"] == true) {
        j.pass();
        let Some(Guess { words: verb, confidence }) = effect::writes_despite_hint(tool) else {
            continue;
        };
        let (key, level, says) = match confidence {
            Confidence::High => ("writes", Level::Warning, "says"),
            Confidence::Medium => ("may-write", Level::Note, "seems to say"),
            Confidence::Low => continue,
        };
        let name = Tools.identity(tool);
        j.fail(key, format!("`{name}` is marked read-only, but {says} that it writes: \"{verb}\""))
            .at_most(level)
            .on_item(page, Tools, tool);
    }
}

fn context_size(j: &mut Judge) {
    let Some(tokens) = j.measured.tokens else {
        return;
    };
    j.pass();
    if tokens.model_facing > CONTEXT_TOKENS {
        let (weight, most) = (thousands(tokens.model_facing), thousands(CONTEXT_TOKENS));
        j.fail(
            "context",
            format!(
                "The tools weigh {weight} model-facing tokens, more than a context of {most} holds"
            ),
        );
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use super::*;
    use crate::protocol::Revision;
    use crate::rules::testing::Case;

    #[test]
    fn only_a_certain_contradiction_is_a_warning() {
        let judged = |name, description| {
            let hints = json!({"readOnlyHint": true});
            let tool = json!({"name": name, "description": description, "annotations": hints});
            Case::stdio(Revision::NEWEST)
                .list(Tools, json!([tool]))
                .judge("catalogue/false-read-only")
        };
        assert_snapshot!(judged("find", "Finds notes."), @"pass");
        assert_snapshot!(judged("tidy", "Wipes the notes."), @r#"writes: `tidy` is marked read-only, but says that it writes: "wipes""#);
        assert_snapshot!(judged("purge", ""), @r#"(note) may-write: `purge` is marked read-only, but seems to say that it writes: "purge""#);
    }
}
