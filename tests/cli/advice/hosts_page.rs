//! Generates docs/host-limits.md from `limits.toml`.

use mcpbench::internals::model::Loads;
use mcpbench::internals::rules::host::limits::{self, Holds, Limit};
use mcpbench::internals::text::thousands;

use crate::support::*;

const HEADING: &str = "# Hosts' limits\n\nGenerated from `src/rules/host/limits.toml`. [Hosts](hosts.md#verdicts) explains the verdicts.\n";

fn hosts() -> String {
    let row = |host: &limits::Host| {
        let unknown = if host.id == "codex" { "by the model's mode" } else { "not known" };
        let basis =
            host.measured.as_ref().map_or("only read".into(), |it| format!("measured on {it}"));
        let loads = host.loads.as_ref().map_or(unknown.into(), |loads| {
            let weight = if loads.what == Loads::Names { "deferred" } else { "model-facing" };
            format!("[{weight}]({}), {}", loads.source, loads.remark)
        });
        format!("| `{}` | {} | {basis} | {loads} |\n", host.id, host.name)
    };
    let rows: String = limits::hosts().iter().map(row).collect();
    format!(
        "\n## The hosts\n\n| `--hosts` | Host | Its limits | The weight that it pays at the start |\n|---|---|---|---|\n{rows}"
    )
}

fn row(limit: &Limit) -> String {
    let case = limit.case.iter().map(|case| format!(" (`{case}`)"));
    let over = limit.over.map(|most| format!(", over {}", thousands(most)));
    format!(
        "| {}{} | {} | {} | {} | {} | [{}]({}) |\n",
        limit.host_name(),
        case.chain(over).collect::<String>(),
        match (limit.rejects(), limit.loses_tool) {
            (true, _) => "rejects",
            (_, true) => "loses the tool",
            _ => "caveat",
        },
        limit.effect,
        limit.versions,
        match limit.holds {
            Holds::Now => "yes",
            Holds::Unconfirmed => "not known",
            Holds::Past => "no",
        },
        format!("{:?}", limit.evidence).to_lowercase(),
        limit.source,
    )
}

fn limits_by_rule() -> String {
    let sections = limits::all().chunk_by(|a, b| a.rule == b.rule).map(|limits| {
        let rule = mcpbench::internals::rules::find(&limits[0].rule).unwrap();
        format!(
            "\n### `{}`\n\nFails when {}.\n\n| Host (case) | Verdict | What the host does | Versions | Holds now | Source |\n\
             |---|---|---|---|---|---|\n{}",
            rule.id,
            rule.summary,
            limits.iter().map(row).collect::<String>()
        )
    });
    format!("\n## The limits\n{}", sections.collect::<String>())
}

#[test]
fn the_page_gives_each_limit_with_its_source_and_versions() {
    assert_committed("docs/host-limits.md", &[HEADING, &hosts(), &limits_by_rule()].concat());
}
