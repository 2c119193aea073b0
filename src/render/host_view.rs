//! What a real host gave to its model, in words.

use super::document::{BLANK, Block, Document, Table, Verdict};
use super::sections::{figure, grouped, label, names};
use crate::model::{HostView, ShownCall, ShownTool};
use crate::protocol::json;
use crate::rules::host::limits;
use crate::text::{self, count, thousands};

const RESULT_CHARS: usize = 1_200;

pub(crate) fn document(view: &HostView, verbose: bool) -> Document {
    let mut document = Document::default();
    let host =
        limits::hosts().iter().find(|it| it.id == view.host).map_or(&view.host, |it| &it.name);
    let version = view.version.as_deref().unwrap_or_default();
    let subject = format!("{} in {host} {version}", label(&view.server));
    let meant = view.tools.iter().filter(|it| !it.is_for_app_only).count();
    let (verdict, said) = match view.lost_tools().count() {
        0 if meant == 0 => (Verdict::Passed, "the server has no tools for the model".into()),
        0 => (Verdict::Passed, format!("the model gets {meant} of {}", count(meant, "tool"))),
        lost => {
            (Verdict::Failed, format!("the model never gets {lost} of {}", count(meant, "tool")))
        }
    };
    let failed = view.calls.iter().filter(|it| !it.succeeded).count();
    let failed = (failed > 0).then(|| format!("; {} did not succeed", count(failed, "call")));
    document.push(Block::Verdict(
        verdict,
        format!("{}: {said}{}", subject.trim(), failed.unwrap_or_default()),
    ));

    let mut facts = Table::new(["Measure", "Result"]);
    facts.fact("Mode", view.mode.as_ref().map(|mode| format!("{mode}; --model chooses another")));
    facts.fact("At the start", count(view.tokens_at_start as usize, "token"));
    facts.fact("All tools", count(view.tokens as usize, "token"));
    document.push(Block::Facts(facts));

    document.section("Tools that the model never gets", |document| add_gone(document, view));
    document.section("Tools", |document| add_tools(document, view, verbose));
    view.calls.iter().for_each(|call| add_call(&mut document, call, verbose));
    if !verbose {
        document.push(Block::Footer("`--verbose` adds each definition, and whole results.".into()));
    }
    document
}

fn add_gone(document: &mut Document, view: &HostView) {
    let gone = view.tools.iter().filter(|it| it.shown_as.is_none());
    let by_reason = grouped(gone.map(|tool| (&tool.reason, &tool.name)));
    document.list(by_reason.iter().map(|(reason, tools)| {
        let reason = reason.as_deref().unwrap_or("the host did not say why");
        format!("{}: {}.", names(tools, 10), reason.trim_end_matches('.'))
    }));
    if view.lost_tools().next().is_some() {
        document.paragraph(format!(
            "`mcpbench run --only host --hosts {}` names the known causes.",
            view.host
        ));
    }
}

fn add_tools(document: &mut Document, view: &HostView, verbose: bool) {
    let shown = Vec::from_iter(view.tools.iter().filter(|it| it.shown_as.is_some()));
    let mut table = Table::new(["Name for the model", "Tokens", "Lost or changed"]);
    for tool in &shown {
        let lost = if tool.lost.is_empty() { BLANK.into() } else { keywords(tool.lost.iter()) };
        table.row([tool.shown_as.clone().unwrap_or_default(), figure(tool.tokens), lost]);
    }
    document.table(table);
    let added = keywords(shown.iter().flat_map(|it| &it.added));
    if !added.is_empty() {
        document.paragraph(format!("The host adds to the schemas: {added}."));
    }
    for tool in shown.iter().filter(|it| it.is_for_app_only) {
        document.paragraph(format!(
            "`{}` is only for an app, and the model gets it.",
            label(&tool.name)
        ));
    }
    if verbose {
        shown.iter().for_each(|tool| add_definition(document, tool));
    }
}

/// "default (3), minimum": the last step of each pointer, with how often it comes.
fn keywords<'a>(pointers: impl Iterator<Item = &'a String>) -> String {
    let by_keyword = grouped(pointers.map(|it| (it.rsplit('/').next().unwrap_or_default(), it)));
    let each = by_keyword.iter().map(|(keyword, all)| match all.len() {
        1 => label(keyword),
        times => format!("{} ({times})", label(keyword)),
    });
    text::some_of(&Vec::from_iter(each), 8)
}

fn add_definition(document: &mut Document, tool: &ShownTool) {
    let definition = tool.definition.as_ref().map(|it| json::reparse(it.get())).unwrap_or_default();
    document.heading(label(&tool.name));
    // In code mode all is in the description, whose lines JSON would escape.
    match definition["description"].as_str().filter(|_| json::entries(&definition).count() == 2) {
        Some(text) => document.code(text.lines()),
        None => document.code(format!("{definition:#}").lines()),
    }
    document.list(tool.lost.iter().map(|it| format!("Lost or changed: `{it}`")));
}

fn add_call(document: &mut Document, call: &ShownCall, verbose: bool) {
    document.heading(format!("The result of {}", label(&call.tool)));
    let Some(shown) = &call.shown else {
        return document.paragraph("It was not called, since the model does not get the tool.");
    };
    let mut said = match call.reached_server {
        true => format!("The model gets {} tokens.", figure(call.tokens)),
        false => "The host did not pass the call on.".into(),
    };
    if !call.lost.is_empty() {
        let parts = Vec::from_iter(call.lost.iter().map(|it| format!("`{it}`")));
        said += &format!(" It does not get all of {}.", text::some_of(&parts, 5));
    }
    if call.cut_chars > 0 {
        said += &format!(" {} characters of text are left out.", thousands(call.cut_chars));
    }
    document.paragraph(said);
    if verbose || shown.len() <= RESULT_CHARS {
        return document.code(shown.lines());
    }
    let head = &shown[..shown.floor_char_boundary(RESULT_CHARS / 2)];
    let tail = &shown[shown.ceil_char_boundary(shown.len() - RESULT_CHARS / 2)..];
    document.code(head.lines().chain(["[… shortened for this report …]"]).chain(tail.lines()));
}
