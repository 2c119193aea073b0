//! Tokens that a server could save. The parent module measures them.

use crate::guess::sdk;
use crate::model::{Saving, SavingScope};
use crate::protocol::ListKind;
use crate::record::ProbeSet::{Prompts, ResourceReads, ToolCalls};
use crate::rules::Needs::Passive;
use crate::rules::{Group, Judge, Measurement, Rule, savings};
use crate::secrets;
use crate::text::{self, thousands};

pub(crate) static GROUP: Group = Group { rules: &[RULES], ..Group::CONTENT };

const IN_CATALOGUE: Rule = Rule {
    measurement: Some(Measurement::Tokens),
    idle: "there is no weighed tool",
    check: |j| report(j, SavingScope::Catalogue),
    ..Rule::NOTE
};
const IN_RESULTS: Rule = Rule {
    needs: Passive(&[ToolCalls, ResourceReads, Prompts]),
    measurement: Some(Measurement::Tokens),
    idle: "no call, read or prompt gave text to weigh",
    check: |j| report(j, SavingScope::Results),
    ..Rule::NOTE
};

static RULES: &[Rule] = &[
    Rule {
        id: "savings/unused-defs",
        summary: "a schema holds `$defs` that nothing in it refers to",
        why: "Generators, those for OpenAPI above all, attach every definition of an API to every tool. What no \
              reference reaches, directly or through another definition, is paid for and says nothing.",
        fix: "Keep in each schema only the definitions that its references reach.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/repeated-defs",
        summary: "the same definition is spelled out more than once",
        why: "Within one schema a twin can become a reference, which loses nothing. Tools cannot refer to each \
              other, so there the saving is a trade-off: later copies keep only their type and name the first tool.",
        fix: "Merge twins within a schema. Across tools, merge tools that take the same large structure, or describe it in one of them.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/schema-stamp",
        is_sdk_default: true,
        summary: "schemas carry a `$schema`",
        why: "A schema without one is read as JSON Schema 2020-12, so naming that dialect adds nothing. Dropping \
              the name of another is a trade-off, since a few keywords then change their meaning.",
        fix: "Delete `$schema` from generated schemas. If it names an older dialect, first check that the schema is also valid 2020-12.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/generated-titles",
        summary: "schemas carry `title`s that only repeat a name",
        why: "Pydantic and schemars title every model after its type, and Pydantic every field after its name: \
              `user_id` gets \"User Id\". The model has already read the name.",
        fix: "Strip generated titles from the schemas before listing the tools.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/derived-output-schema",
        summary: "tools that return plain text carry an output schema that only wraps it",
        why: "Python SDKs make `{\"result\": string}` of a function that returns `str`. It tells a client nothing, and \
              each result then holds its text twice. Dropping it is a trade-off, since a client may read `structuredContent`.",
        fix: "Turn structured output off for these tools: `structured_output=False` in the Python SDK, `output_schema=None` in FastMCP.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/repeated-text",
        summary: "several tools' descriptions hold the same sentence",
        why: "A sentence in every tool is paid for once a tool. Saying it once is a trade-off: a host that loads \
              tools one at a time, or ignores server instructions, will not show it.",
        fix: "Say it once, in the server's instructions or in one tool.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/format-patterns",
        summary: "a long `pattern` spells out what the `format` beside it says",
        why: "Zod 4 writes a pattern beside each `format` such as `email`, `uuid` or `date-time`, of up to 200 tokens. \
              A model knows the format without it. Dropping it is a trade-off, since a client that validates may ignore `format`.",
        fix: "Leave the pattern out of the listed schema, and keep validating in the server.",
        ..IN_CATALOGUE
    },
    Rule {
        id: "savings/indented-json",
        summary: "a result's text is JSON with white space between its tokens",
        why: "The model pays for indentation on every call, and the value is the same without it.",
        fix: "Serialise compactly: `JSON.stringify(value)`, `json.dumps(value, separators=(\",\", \":\"))`.",
        ..IN_RESULTS
    },
    Rule {
        id: "savings/unicode-escapes",
        summary: "a result's text is JSON with needless `\\u` escapes",
        why: "The escapes are inside the text, so no client undoes them: the model reads six characters for one.",
        fix: "Write the characters themselves: `json.dumps(value, ensure_ascii=False)`, or `SetEscapeHTML(false)` in Go.",
        ..IN_RESULTS
    },
];

fn report(j: &mut Judge, scope: SavingScope) {
    let (id, criteria, savings) = (j.rule.id, j.criteria, j.measured.savings);
    let Some(total) = savings.and_then(|savings| savings.total(scope)) else {
        if criteria.selection.skips("tokens") {
            j.skip("tokens are not weighed");
        }
        return;
    };
    j.pass();
    let left_out = savings.and_then(|savings| savings.not_rewritten.first());
    if let Some(tool) = left_out.filter(|_| scope == SavingScope::Catalogue) {
        j.skip(format!("`{}` could not be rewritten", secrets::excerpt_of_identifier(tool, 60)));
    }
    for saving in savings.iter().flat_map(|it| &it.kinds).filter(|saving| saving.rule == id) {
        let (record, first) = (j.record, &saving.subjects[0]);
        let key = if saving.lossless { "lossless" } else { "trade-off" };
        let draft = j.fail(key, message(saving, total.before));
        let builder = record.listing(ListKind::Tools).and_then(|it| sdk::builder(it.items()));
        if let Some(recipe) = builder.and_then(|builder| savings::recipes::of(id, builder)) {
            draft.fix(recipe);
        }
        for subject in &saving.subjects {
            draft.about(subject);
        }
        if scope == SavingScope::Results {
            let mut about_it = savings::fetched(record).filter(|it| it.subject() == first);
            if let Some((exchange, (text, offset))) =
                about_it.find_map(|it| Some((it, savings::first_waste(it, id)?)))
            {
                draft.evidence(None, secrets::excerpt(text, offset, 60)).during(exchange);
            }
        } else if let Some(listing) = record.listing(ListKind::Tools) {
            let mut tools = listing.items_with_pages();
            if let Some((page, tool)) = tools.find(|(_, it)| ListKind::Tools.identity(it) == first)
            {
                let is_output = id == "savings/derived-output-schema";
                let pointer = if is_output { "/outputSchema" } else { "" };
                draft.showing_part(page, tool, pointer).during(page);
            }
        }
    }
}

fn message(saving: &Saving, before: u64) -> String {
    let whole = match saving.scope {
        SavingScope::Catalogue => "the catalogue goes",
        SavingScope::Results => "the results go",
    };
    format!(
        "{} to save {} ({}): {whole} from {} to {}. Seen on `{}`",
        saving.how,
        text::count(saving.tokens as usize, "token"),
        if saving.lossless { "lossless" } else { "a trade-off" },
        thousands(before),
        thousands(before.saturating_sub(saving.tokens)),
        secrets::excerpt_of_identifier(&saving.subjects[0], 60),
    )
}
