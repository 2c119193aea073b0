//! Binary and structured content.

use std::collections::{HashMap, HashSet};

use crate::guess::{Confidence, Guess, cause};
use crate::model::Level;
use crate::protocol::validate::{self, CannotValidate};
use crate::protocol::{ListKind, Revision, content, since};
use crate::record::ProbeSet::{CapableCalls, Tasks, ToolCalls};
use crate::record::{FinalResult, Role};
use crate::rules::Needs::Passive;
use crate::rules::{CALLS, Draft, Judge, Rule, blame};
use crate::{pattern, secrets};
use serde_json::Value;

const STRUCTURED: Rule =
    Rule { revisions: since(Revision::V2025_06_18), needs: Passive(&[ToolCalls]), ..Rule::ERROR };

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/base64",
        needs: Passive(CALLS),
        spec: "server/resources#security-considerations",
        summary: "an image, a sound or a blob is not base64",
        why: "Clients and model APIs decode it, and fail the whole turn.",
        fix: "Send standard base64 alone, without a `data:` prefix.",
        idle: "no result held binary content",
        check: base64,
        ..Rule::ERROR
    },
    Rule {
        id: "result/structured-content",
        spec: "server/tools#output-schema",
        summary: "a tool with an output schema returns no structuredContent, or one that does not fit",
        why: "Clients validate it, so the call fails although the work was done. The TypeScript, Python and Go SDKs check first, and send an error in its place. The result of a task counts too.",
        fix: "Return `structuredContent` that fits the schema with every success, or correct the schema.",
        idle: "no tool with an output schema gave a result",
        needs: Passive(&[ToolCalls, CapableCalls, Tasks]),
        check: structured_content,
        ..STRUCTURED
    },
    Rule {
        id: "result/structured-text",
        level: Level::Note,
        spec: "server/tools#structured-content",
        summary: "a result has structuredContent and no text",
        why: "Older clients show the model only the text.",
        fix: "Also return the same JSON in a text block.",
        idle: "no result had structured content",
        check: |j| {
            let successes = j.results().filter(|(x, _)| x.success().is_some());
            for (exchange, result) in successes.filter(|(_, it)| !it["structuredContent"].is_null())
            {
                let has_text = content::texts(result).next().is_some();
                j.expect(has_text, exchange, "no-text", || {
                    format!("`{}` returned structured content without text", exchange.subject())
                });
            }
        },
        ..STRUCTURED
    },
];

fn base64(j: &mut Judge) {
    for (exchange, result) in j.results() {
        for (block, data) in
            content::blocks(result).filter_map(|it| Some((it, content::binary(it)?)))
        {
            j.pass();
            if is_base64(data) {
                continue;
            }
            let fix = match data {
                _ if data.starts_with("data:") => {
                    "Send the base64 alone, without the `data:` prefix."
                }
                _ if is_base64(&data.replace(['-', '_'], "A")) => {
                    "Use the standard alphabet, with `+` and `/`, not the URL-safe one."
                }
                _ => "Encode the bytes as standard base64.",
            };
            j.fail("base64", format!("Binary content of `{}` is not base64", exchange.subject()))
                .fix(fix)
                .showing_part(exchange, block, "")
                .on(exchange);
        }
    }
}

/// Browsers allow white space and missing padding, so these are no fault.
pub(super) fn is_base64(data: &str) -> bool {
    let spaces = memchr::memchr3_iter(b' ', b'\r', b'\n', data.as_bytes()).count();
    let padding = memchr::memchr_iter(b'=', data.as_bytes()).count();
    pattern!(r"(?-u)^[A-Za-z0-9+/ \r\n]*(?:=[ \r\n]*){0,2}$").is_match(data)
        && (data.len() - spaces - padding) % 4 != 1
}

/// What the server's SDK said in place of a result that does not fit `schema`.
fn reported_violation(end: &FinalResult, schema: &Value) -> Option<Guess> {
    let said = content::texts(end.result).chain(end.error["message"].as_str());
    // The Python SDK hides the cause from the client, and logs it.
    let mut said = said.chain(end.exchange.logged.as_deref());
    said.find_map(|text| cause::output_violation(text, schema["title"].as_str()))
}

fn fail<'j>(j: &'j mut Judge, end: &FinalResult, key: &str, message: String) -> &'j mut Draft {
    j.fail(key, message).about(end.call.subject()).during(end.exchange)
}

/// The client of the TypeScript SDK 1 validates `structuredContent` in an error too, and throws the
/// error's text away.
fn misfit_in_error(j: &mut Judge, end: &FinalResult, schema: &Value) {
    let Some(structured) = end.result.get("structuredContent").filter(|it| it.is_object()) else {
        return;
    };
    if let Ok(Some(problem)) = validate::mismatch(schema, end.exchange.revision, structured) {
        let name = end.call.subject();
        let message = format!(
            "An error of `{name}` has structuredContent that does not fit its output schema: {problem}"
        );
        fail(j, end, "in-error", message)
            .at_most(Level::Warning)
            .fix("Leave `structuredContent` out of an error. Clients on the TypeScript SDK 1 validate it, and the model never sees the error's text.");
    }
}

fn structured_content(j: &mut Judge) {
    /// Each schema that passes a limit may have cost seconds.
    const MOST_GIVEN_UP: usize = 3;
    let (mut schemas, mut given_up) = (HashMap::new(), HashSet::new());
    for (page, tool) in j.items(ListKind::Tools) {
        let key = (page.revision, ListKind::Tools.identity(tool));
        schemas.entry(key).or_insert(&tool["outputSchema"]);
    }
    let (record, transcripts) = (j.record, j.transcripts());
    let calls = transcripts.flat_map(|it| it.exchanges.iter().map(move |call| (it, call)));
    let calls = calls.filter(|(_, x)| {
        x.role() == Role::ToolCall
            && (x.is_ordinary_call() || x.started_task().is_some())
            && !x.provoked
            && blame::is_evidence(record, x)
    });
    for end in calls.filter_map(|(transcript, call)| FinalResult::of(transcript, call)) {
        let (name, exchange) = (end.call.subject(), end.exchange);
        let schema = schemas.get(&(exchange.revision, name)).filter(|it| it.is_object());
        let Some(schema) = schema else { continue };
        let Some(result) = end.success() else {
            misfit_in_error(j, &end, schema);
            if let Some(Guess { words, confidence }) = reported_violation(&end, schema) {
                let (key, level, deed) = match confidence {
                    Confidence::High => ("refused", Level::Error, "says that its result does not"),
                    _ => ("maybe-refused", Level::Warning, "seems to say that its result does not"),
                };
                let words = secrets::brief(&Vec::from_iter(words.split_whitespace()).join(" "));
                let message = format!("The SDK of `{name}` {deed} fit its output schema: {words}");
                fail(j, &end, key, message).at_most(level);
            }
            continue;
        };
        let Some(structured) = result.get("structuredContent") else {
            let message =
                format!("`{name}` has an output schema, but returned no `structuredContent`");
            let draft = fail(j, &end, "absent", message);
            if exchange.hides_failure() {
                draft.fix(
                    "Set `isError: true` on a failure, which then needs no `structuredContent`.",
                );
            }
            continue;
        };
        if !structured.is_object() && !exchange.revision.is_modern() {
            j.leave_to("result/tool-shape");
            continue;
        }
        if given_up.contains(name) || given_up.len() == MOST_GIVEN_UP {
            continue;
        }
        match validate::mismatch(schema, exchange.revision, structured) {
            Ok(None) => j.pass(),
            Ok(Some(problem)) => {
                let message =
                    format!("The result of `{name}` does not fit its output schema: {problem}");
                fail(j, &end, "misfit", message)
                    .fix("Return what the output schema describes, or correct the schema.")
                    .showing_part(exchange, structured, problem.pointer());
            }
            Err(cause) => {
                given_up.extend(matches!(cause, CannotValidate::Limit(_)).then_some(name));
                let name = secrets::excerpt_of_identifier(name, 60);
                j.skip(format!("the result of `{name}` could not be validated: {cause}"));
            }
        }
    }
}
