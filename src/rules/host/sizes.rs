//! Names, descriptions, catalogues and results that are larger than a host takes.

use std::collections::HashMap;

use serde_json::Value;

use super::limits::Limit;
use super::schemas::one;
use super::{Judge, NOTE, Rule, for_hosts};
use crate::model::{Call, CallOutcome, Level};
use crate::protocol::ListKind;
use crate::record::ProbeSet::ToolCalls;
use crate::rules::Measurement;
use crate::rules::Needs::Passive;
use crate::secrets;
use crate::text::{count, thousands};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "host/description-length",
        spec: "https://code.claude.com/docs/en/mcp#tool-search-for-mcp-server-authors",
        summary: "a tool's description or the server's instructions are longer than a host reads",
        why: "Claude Code cuts both, and tells neither the server nor the user.",
        fix: "Shorten the text, or put what matters first.",
        check: |j| for_hosts(j, description_length),
        ..NOTE
    },
    Rule {
        id: "host/name-length",
        spec: "https://github.com/ComposioHQ/composio/issues/2788",
        summary: "the names of the server and of a tool are too long together for a host",
        why: "Hosts join the two names, and then cut the result or leave the tool out. They use the name that the user gave the server; where there is none, the server's own stands in.",
        fix: "Shorten the tool's name, or the name under which the server is configured.",
        check: |j| for_hosts(j, name_length),
        ..NOTE
    },
    Rule {
        id: "host/tool-count",
        spec: "https://github.com/microsoft/vscode-copilot-chat/blob/main/src/platform/configuration/common/configurationService.ts",
        summary: "the server has more tools than a host sends in one request",
        why: "VS Code counts its own tools and other servers' too. It then groups tools, or users have to switch some off.",
        fix: "Merge tools, or let users choose the sets of tools that they need.",
        check: |j| for_hosts(j, tool_count),
        ..NOTE
    },
    Rule {
        id: "host/result-size",
        needs: Passive(&[ToolCalls]),
        measurement: Some(Measurement::Tokens),
        spec: "https://code.claude.com/docs/en/mcp#mcp-output-limits-and-warnings",
        summary: "a tool's result has more tokens or characters than a host gives the model",
        why: "Claude Code saves such a result to a file, which the model must then read in parts. It counts \
              with its own tokenizer, so leave a margin. Codex, Gemini CLI and OpenCode cut it. It is a warning only if none of them passes it on whole.",
        fix: "Return long results in pages, and offer filters. For Claude Code, you can raise the tool's limit with `anthropic/maxResultSizeChars` in its `_meta`.",
        idle: "no tool call gave text to weigh",
        check: |j| for_hosts(j, result_size),
        ..Rule::WARNING
    },
];

/// How each host joins the two names: the case, what comes first, and what comes between.
/// Cursor refuses names of 1 and 59 characters, so it counts a separator.
const FULL_NAMES: [(&str, &str, &str); 3] =
    [("name", "", ":"), ("gemini", "mcp_", "_"), ("claude-code", "mcp__", "__")];

/// The most that a tool may raise its limit to in Claude Code.
const MOST_DECLARED_CHARS: u64 = 500_000;

/// These hosts are written in JavaScript, which counts UTF-16 units.
fn length(text: &str) -> u64 {
    text.encode_utf16().count() as u64
}

/// Gives words such as "61 characters, over 60" if `size` is over the limit.
fn excess(size: u64, unit: &str, most: Option<u64>) -> Option<String> {
    let most = most.filter(|most| size > *most)?;
    Some(format!("{}, over {}", count(size as usize, unit), thousands(most)))
}

fn description_length(j: &mut Judge) {
    let too_long = |text: &Value, most| excess(length(text.as_str()?), "character", most);
    let most = j.most("description");
    j.each_tool(&[], |tool| {
        let excess = too_long(&tool["description"], most);
        one("description", excess.map(|it| format!("has a description of {it}")))
    });
    let Some(main) = j.record.main() else { return };
    if let Some(excess) = too_long(&main.greeting()["instructions"], j.most("instructions"))
        && let Some(draft) = j.hit("instructions", &format!("The instructions have {excess}"))
    {
        main.opening().into_iter().for_each(|opening| _ = draft.during(opening));
    }
}

fn name_length(j: &mut Judge) {
    let server = j.measured.name;
    let prefixes = FULL_NAMES
        .map(|(case, first, between)| (case, format!("{first}{server}{between}"), j.most(case)));
    j.each_tool(&[], |tool| {
        let own = length(tool["name"].as_str().unwrap_or_default());
        let offences = prefixes.iter().filter_map(|(case, prefix, most)| {
            let excess = excess(length(prefix) + own, "character", *most)?;
            Some((*case, format!("with `{prefix}` before it has {excess}")))
        });
        offences.collect()
    });
}

fn tool_count(j: &mut Judge) {
    let tools = j.measured.tools.len() as u64;
    if let Some(excess) = excess(tools, "tool", j.most("count")) {
        j.hit("count", &format!("The server has {excess}"));
    } else if tools > 0 {
        j.pass();
    }
}

fn result_size(j: &mut Judge) {
    if j.criteria.selection.skips("tokens") {
        j.skip("tokens are not weighed");
    }

    let tools = j.record.listing(ListKind::Tools).into_iter().flat_map(|it| it.items());
    let declared: HashMap<_, _> = tools
        .filter_map(|tool| {
            Some((tool["name"].as_str()?, tool["_meta"]["anthropic/maxResultSizeChars"].as_u64()?))
        })
        .collect();
    for call in j.measured.calls.iter().filter(|call| call.outcome == CallOutcome::Ok) {
        j.pass_if(call.size.tokens.is_some());
        let declared = declared.get(&*call.tool).copied();
        let passed =
            j.host_limits().filter_map(|it| Some((it, result_excess(it, call, declared)?)));
        let mut passed = Vec::from_iter(passed);
        passed.dedup_by_key(|(limit, _)| &limit.host);
        let Some((first, excess)) = passed.first() else { continue };
        let (key, limits) = (first.case.as_deref(), Vec::from_iter(passed.iter().map(|it| it.0)));
        let tool = secrets::excerpt_of_identifier(&call.tool, 200);
        let fact = format!("The result of `{tool}` has {excess}");
        let is_everywhere = limits.len() > 1
            && j.host_limits().all(|it| limits.iter().any(|hit| hit.host == it.host));
        let (key, level) = match is_everywhere {
            true => ("everywhere", Level::Warning),
            false => (key.unwrap_or_default(), Level::Note),
        };
        if let Some(draft) = j.hit_limits(&limits, key, &fact) {
            draft.about(&call.tool).at_most(level);
        }
    }
}

/// In Claude Code, a limit that the tool declares replaces both of the host's, and a result with
/// an image has only the limit on tokens.
fn result_excess(limit: &Limit, call: &Call, declared: Option<u64>) -> Option<String> {
    let is_claude_code = limit.host == "claude-code";
    let declared = declared.filter(|_| is_claude_code).map(|most| most.min(MOST_DECLARED_CHARS));
    let only_tokens = is_claude_code && call.size.binary_bytes.is_some();
    match limit.covers("result") {
        true if only_tokens || declared.is_none() => excess(call.size.tokens?, "token", limit.over),
        false if !only_tokens => excess(call.size.chars?, "character", declared.max(limit.over)),
        _ => None,
    }
}
