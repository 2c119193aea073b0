//! What a host's set of servers costs, how each server fares in each host, and what could be saved.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{Detail, figure, grouped, joined, label, labels, names};
use crate::model::{
    CatalogueTokens, HostFit, HostSet, Loads, Report, Saving, SavingScope, Savings, TargetReport,
    Verdict,
};
use crate::render::document::{BLANK, Document, Table};
use crate::rules::host::limits;
use crate::text::{self, thousands};

const COLLISIONS_SHOWN: usize = 10;
/// More would break words in 80 columns.
const HOSTS_PER_TABLE: usize = 5;

/// Advice is shown if it saves this much, or this share.
const LEAST_TOKENS: u64 = 50;
const LEAST_PERCENT: u128 = 2;

pub(crate) fn is_small(saving: &Saving, savings: &Savings) -> bool {
    let before = savings.total(saving.scope).map_or(0, |total| total.before);
    saving.tokens < LEAST_TOKENS
        && u128::from(saving.tokens) * 100 < u128::from(before) * LEAST_PERCENT
}

fn shown(savings: &Savings, detail: Detail) -> impl Iterator<Item = &Saving> {
    savings.kinds.iter().filter(move |it| detail == Detail::Verbose || !is_small(it, savings))
}

pub(crate) fn add_together(document: &mut Document, report: &Report) {
    if report.host_config {
        document.section("Together", |document| together(document, &report.targets));
    }
}

pub(crate) fn hosts_in_one_line(fits: &[HostFit]) -> Option<String> {
    let with = |verdict, loses: bool| -> Vec<_> {
        let is_meant =
            |fit: &&HostFit| fit.verdict == verdict && fit.lost_tools.is_empty() != loses;
        fits.iter().filter(is_meant).map(|fit| &fit.name).collect()
    };
    let troubles = [
        ("all tools lost in", with(Verdict::Rejected, true)),
        ("rejected by", with(Verdict::Rejected, false)),
        ("tools lost in", with(Verdict::Caveat, true)),
        ("caveats in", with(Verdict::Caveat, false)),
    ];
    let troubles = troubles.iter().filter(|(_, hosts)| !hosts.is_empty());
    let troubles = troubles.map(|(lead, hosts)| format!("{lead} {}", text::some_of(hosts, 5)));
    let fitting = with(Verdict::Fits, false).len();
    let fits = (fitting > 0).then(|| {
        format!("within the known limits of {}, as far as checked", text::count(fitting, "host"))
    });
    joined(troubles, "; ").or(fits)
}

pub(crate) fn deferred_in_one_line(tokens: &CatalogueTokens) -> Option<String> {
    let (deferred, hosts) = (thousands(tokens.deferred?), limits::hosts_that_load(Loads::Names));
    let marked =
        tokens.always_loaded.map(|it| format!("; {} more are always loaded", thousands(it)));
    Some(format!(
        "{deferred} tokens of names and instructions ({}){}",
        hosts.join(", "),
        marked.unwrap_or_default()
    ))
}

/// Which hosts pay which weight.
fn who_pays() -> String {
    let [names, definitions] =
        [Loads::Names, Loads::Definitions].map(|it| limits::hosts_that_load(it).join(", "));
    format!(
        "The deferred weight, of names and instructions alone, is paid in {names}; the model-facing one in {definitions}."
    )
}

fn weights_by_mode(fit: &HostFit) -> Option<String> {
    let each = fit.weights.iter().map(|it| format!("{} in {} mode", thousands(it.tokens), it.mode));
    let weights = joined(each, ", ")?;
    Some(format!(
        "In {}, the server's tokens at the start depend on the model: {weights}.",
        fit.name
    ))
}

pub(crate) fn add(document: &mut Document, report: &Report, detail: Detail) {
    add_together(document, report);
    document.section("Hosts", |document| {
        match &report.targets[..] {
            [target] => hosts_of_one(document, &target.hosts),
            targets => hosts_of_many(document, targets),
        }
        if report.targets.iter().filter_map(TargetReport::tokens).any(|it| it.deferred.is_some()) {
            document.paragraph(who_pays());
        }
    });
    document.section("Savings", |document| match &report.targets[..] {
        [target] => {
            target.savings.iter().for_each(|savings| savings_of_one(document, savings, detail))
        }
        targets => savings_of_many(document, targets, detail),
    });
}

fn together(document: &mut Document, targets: &[TargetReport]) {
    let set = HostSet::of(targets);
    if let Some(tokens) = set.tokens {
        let without = match set.not_weighed.is_empty() {
            true => String::new(),
            false => format!(" That leaves out {}, not weighed.", names(&set.not_weighed, 5)),
        };
        document.paragraph(format!(
            "The {} of {} weigh {} tokens, {} of them model-facing. Server instructions add {}.{without}",
            text::count(set.tools as usize, "tool"),
            text::count(targets.len() - set.not_weighed.len(), "server"),
            thousands(tokens.tools),
            thousands(tokens.model_facing),
            thousands(tokens.instructions),
        ));
        // With only one server, the headline already gives this weight.
        if let Some(deferred) = tokens.deferred.filter(|_| targets.len() > 1) {
            document.paragraph(format!(
                "Names and instructions alone weigh {} tokens, which is the weight at the start in {}.",
                thousands(deferred),
                limits::hosts_that_load(Loads::Names).join(" and "),
            ));
        }
    }
    let is_judged = |host: &str| targets.iter().flat_map(|it| &it.hosts).any(|it| it.host == host);
    for limit in
        limits::all().iter().filter(|it| it.rule == "host/tool-count" && is_judged(&it.host))
    {
        if let Some(most) = limit.over.filter(|most| set.tools > *most) {
            let host = limit.host_name();
            document.paragraph(format!("{host} sends at most {most} tools in a request."));
        }
    }
    let mut table = Table::new(["Colliding tool name", "Servers"]);
    for collision in set.collisions.iter().take(COLLISIONS_SHOWN) {
        table.row([label(&collision.tool), labels(&collision.servers, 5)]);
    }
    match set.collisions.len() {
        0 if set.tools > 0 => document.paragraph("No tool names collide."),
        all if all > COLLISIONS_SHOWN => {
            table.row([format!("({} more in the JSON report)", all - COLLISIONS_SHOWN)]);
        }
        _ => {}
    }
    document.table(table);
}

fn hosts_of_one(document: &mut Document, fits: &[HostFit]) {
    let mut table = Table::new(["Host", "Limits", "Verdict", "Rules"]);
    let mut others: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for fit in fits {
        let lead = match (fit.verdict, &fit.measured_on) {
            (Verdict::Rejected | Verdict::Caveat, version) => {
                let basis =
                    version.as_ref().map_or("only read".into(), |it| format!("run on {it}"));
                table.row([&fit.name, &basis, cell(fit), &fit.rules.join(", ")]);
                continue;
            }
            (Verdict::Unchecked, _) => "Not checked for",
            (Verdict::Fits, None) => "Breaks no limit that was read about and checked in",
            (Verdict::Fits, _) if fit.unchecked.is_empty() => "Within the measured limits of",
            (Verdict::Fits, _) => "As far as checked, within the measured limits of",
        };
        others.entry(lead).or_default().push(&fit.name);
    }
    document.table(table);
    let losing =
        fits.iter().filter(|it| it.verdict == Verdict::Caveat && !it.lost_tools.is_empty());
    document.list(losing.map(|it| format!("{} loses {}.", it.name, names(&it.lost_tools, 10))));
    let sentences = others.iter().map(|(lead, hosts)| format!("{lead} {}.", hosts.join(", ")));
    document.paragraphs(joined(sentences, " "));
    document.paragraphs(fits.iter().filter_map(weights_by_mode));
}

/// A host with which no server has trouble gets no column, so that the rest fit the page.
fn hosts_of_many(document: &mut Document, targets: &[TargetReport]) {
    let judged: Vec<_> = targets.iter().filter(|target| !target.hosts.is_empty()).collect();
    let hosts = grouped(judged.iter().flat_map(|it| &it.hosts).map(|fit| (&*fit.name, fit)));
    let (troubled, calm): (Vec<&str>, Vec<&str>) =
        hosts.keys().partition(|name| hosts[*name].iter().any(|fit| !fit.rules.is_empty()));
    let mut is_partial = false;
    for columns in troubled.chunks(HOSTS_PER_TABLE) {
        let mut table = Table::new(["Server"].into_iter().chain(columns.iter().copied()));
        for target in &judged {
            let fit = |name: &&str| target.hosts.iter().find(|fit| fit.name == *name);
            let cells = columns.iter().map(|name| fit(name).map_or(BLANK, cell).to_owned());
            table.row([label(&target.name)].into_iter().chain(cells));
        }
        is_partial |= table.rows.iter().flatten().any(|cell| cell == "ok*");
        document.table(table);
    }
    if is_partial {
        document.paragraph("ok* means that some of the host's limits were not checked.");
    }
    let (unchecked, fitting): (Vec<&str>, Vec<&str>) = calm
        .iter()
        .partition(|name| hosts[*name].iter().all(|fit| fit.verdict == Verdict::Unchecked));
    for (lead, hosts) in [
        ("As far as checked, all are within the known limits of", fitting),
        ("Not checked for", unchecked),
    ] {
        if !hosts.is_empty() {
            document.paragraph(format!("{lead} {}.", hosts.join(", ")));
        }
    }
}

fn cell(fit: &HostFit) -> &'static str {
    match fit.verdict {
        Verdict::Rejected => "rejects",
        Verdict::Caveat => "caveat",
        Verdict::Fits if fit.unchecked.is_empty() => "ok",
        Verdict::Fits => "ok*",
        Verdict::Unchecked => BLANK,
    }
}

fn savings_of_one(document: &mut Document, savings: &Savings, detail: Detail) {
    for (scope, heading) in
        [(SavingScope::Catalogue, "In the catalogue"), (SavingScope::Results, "In the results")]
    {
        let kinds: Vec<_> = shown(savings, detail).filter(|kind| kind.scope == scope).collect();
        let Some(total) = savings.total(scope) else { continue };
        let mut table = Table::new([heading, "Kind", "Saved", "Left"]);
        let mut row = |how: &str, is_lossless, saved| {
            let kind = if is_lossless { "lossless" } else { "trade-off" };
            let left = total.before.saturating_sub(saved);
            table.row([how, kind, &thousands(saved), &thousands(left)]);
        };
        kinds.iter().for_each(|kind| row(&kind.how, kind.lossless, kind.tokens));
        let lossless = kinds.iter().filter(|kind| kind.lossless).count();
        if lossless > 1 {
            row("(all lossless ones together)", true, total.lossless);
        }
        if kinds.len() > lossless.max(1) {
            row("(all together)", false, total.combined);
        }
        document.table(table);
    }
}

fn savings_of_many(document: &mut Document, targets: &[TargetReport], detail: Detail) {
    let measured = targets.iter().filter_map(|it| Some((&it.name, it.savings.as_ref()?)));
    let wasteful: Vec<_> =
        measured.filter(|(_, savings)| shown(savings, detail).next().is_some()).collect();
    let has_results = wasteful.iter().any(|(_, savings)| savings.results.is_some());
    if !wasteful.is_empty() {
        document.paragraph("Tokens that each catalogue could shed, with nothing counted twice.");
    }
    let header = ["Server", "Largest saving", "Lossless", "With trade-offs"];
    let mut table = Table::new(header.into_iter().chain(has_results.then_some("In results")));
    for (name, savings) in wasteful {
        let largest = shown(savings, detail).min_by_key(|kind| Reverse(kind.tokens));
        table.row([
            label(name),
            largest.map_or("", |kind| kind.rule.trim_start_matches("savings/")).into(),
            figure(savings.catalogue.map(|total| total.lossless)),
            figure(savings.catalogue.map(|total| total.combined)),
            figure(savings.results.map(|total| total.combined)),
        ]);
    }
    document.table(table);
}
