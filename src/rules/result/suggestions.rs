//! Completions, and the resources that templates lead to.

use crate::model::Level;
use crate::protocol::{Revision, codes, json, since};
use crate::record::Exchange;
use crate::record::ProbeSet::{Completion, OddCompletions, TemplateReads};
use crate::record::probes::{
    GUESSED_READ, SUGGESTED_READ, UNDECLARED_COMPLETION, UNKNOWN_COMPLETION,
};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};

const COMPLETION: Rule = Rule {
    revisions: since(Revision::V2025_03_26),
    needs: Probes(&[Completion, OddCompletions]),
    spec: "server/utilities/completion",
    ..Rule::WARNING
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/undeclared-completion",
        summary: "the server completes arguments, but does not declare completions",
        why: "Hosts ask only where it is declared, so users never see the suggestions.",
        fix: "Declare the `completions` capability.",
        idle: "no prompt has an argument",
        check: undeclared_completion,
        ..COMPLETION
    },
    Rule {
        id: "result/unknown-completion",
        level: Level::Note,
        summary: "a completion for a prompt that does not exist gets suggestions, or an internal error",
        why: "The handler does not look at what it is asked to complete. An empty list does no harm.",
        fix: "Check `ref`, and refuse an unknown prompt with error -32602.",
        idle: "the server completes no prompt's argument",
        check: unknown_completion,
        ..COMPLETION
    },
    Rule {
        id: "result/template-read",
        needs: Probes(&[TemplateReads]),
        spec: "server/resources#resource-templates",
        summary: "a template's resource is not found with the server's own suggestions, or resources/read is unknown",
        why: "The user fills in the template from the suggestions, and gets an error. A value that mcpbench made up may well name nothing.",
        fix: "Serve each URI that the template and its completions lead to.",
        idle: "no template led to a resource",
        check: template_read,
        ..Rule::WARNING
    },
];

fn suggests(completion: &Exchange) -> bool {
    completion.result().is_some_and(|it| !json::items(&it["completion"]["values"]).is_empty())
}

fn undeclared_completion(j: &mut Judge) {
    // This probe is sent only to a server that declares the capability.
    j.pass_if(j.probed(UNKNOWN_COMPLETION).next().is_some());
    for completion in j.answered(UNDECLARED_COMPLETION) {
        j.expect(!suggests(completion), completion, "undeclared", || {
            "The server suggested values, but does not declare `completions`".into()
        });
    }
}

fn unknown_completion(j: &mut Judge) {
    for completion in j.understood(UNKNOWN_COMPLETION) {
        let is_internal = completion.error_code() == Some(codes::INTERNAL_ERROR);
        j.expect(!suggests(completion) && !is_internal, completion, "unknown", || {
            let got = if is_internal { completion.outcome() } else { "suggestions".into() };
            format!("A completion for a prompt that does not exist got {got}")
        });
    }
}

fn template_read(j: &mut Judge) {
    for read in j.answered(SUGGESTED_READ).chain(j.answered(GUESSED_READ)) {
        // Some servers use this code for a resource that does not exist, so the words must confirm it.
        let lacks_method = read.error_code() == Some(codes::METHOD_NOT_FOUND)
            && read.words().to_lowercase().contains("method");
        let is_missing =
            lacks_method || (read.probe() == SUGGESTED_READ && blame::has_not_found_code(read));
        if !is_missing && read.error_code().is_some() {
            continue;
        }
        j.expect(!is_missing, read, "not-found", || {
            format!("`{}` fits a template, but {}", read.subject(), read.trouble())
        });
    }
}
