//! What `mcpbench diff` makes of each kind of change.

use super::*;

type Edit = fn(&mut Value);

fn search_schema(target: &mut Value) -> &mut Value {
    &mut target["catalogue"]["tools"][0]["definition"]["inputSchema"]
}

fn drop_last(list: &mut Value) {
    list.as_array_mut().unwrap().pop();
}

fn grow(target: &mut Value) {
    target["catalogue"]["tools"].as_array_mut().unwrap().push(tool("add", 10, json!({})));
    target["catalogue"]["tokens"]["tools"] = json!(110);
}

#[test]
fn a_breaking_change_fails_unless_it_is_allowed() {
    let breaks: [(Edit, &str); 8] = [
        (|it| drop_last(&mut it["catalogue"]["tools"]), "| tool removed | count | -40 |"),
        (|it| search_schema(it)["required"] = json!(["state"]), "`state` is now required"),
        (
            |it| drop_last(&mut search_schema(it)["properties"]["state"]["enum"]),
            "no longer takes `\"shut\"`",
        ),
        (|it| it["revisions"] = json!(["2026-07-28"]), "Revision `2025-11-25`: no longer spoken"),
        (|it| it["capabilities"][1] = json!("logging"), "Capability `tools.listChanged`"),
        (|it| it["prompts"] = json!([]), "| prompt removed | digest | -12 |"),
        (|it| it["prompts"][0]["required_arguments"] = json!(["day"]), "`day` is now required"),
        (|it| it["templates"] = json!([]), "Template `notes://{id}`: removed"),
    ];
    for (edit, words) in breaks {
        let ran = diff_after(&[], edit);
        assert_says(&ran, 1, words);
        assert!(ran.stdout.starts_with("## FAILED notes: 1 breaking change"), "{}", ran.stdout);
        assert_says(&diff_after(&["--allow-breaking"], edit), 0, words);
    }
    assert_says(&diff_after(&["--fail-on", "never"], breaks[0].0), 0, "1 breaking change");
}

#[test]
fn other_changes_are_shown_and_pass() {
    let changes: [(Edit, &str); 6] = [
        (|it| it["name"] = json!("renamed"), "## PASSED renamed: no changes;"),
        (grow, "| tool added | add | +10 |"),
        (
            |it| search_schema(it)["properties"]["state"] = json!({"type": "string"}),
            "state changed",
        ),
        (|it| search_schema(it)["properties"]["page"] = json!({"type": "integer"}), "page added"),
        (|it| it["resources"][0]["chars"] = json!(31), "| resource changed | notes\\://all | 0 |"),
        (
            |it| it["rules"][0] = passing("stdio/dirty-stdout"),
            "### Fixed\n\n- `stdio/dirty-stdout`",
        ),
    ];
    for (edit, words) in changes {
        assert_says(&diff_after(&[], edit), 0, words);
    }
}

#[test]
fn what_was_not_measured_is_neither_removed_nor_fixed() {
    let gaps: [Edit; 8] = [
        |it| it["catalogue"] = Value::Null,
        |it| (it["revisions"], it["revisions_incomplete"]) = (json!(["2026-07-28"]), json!(true)),
        |it| (it["prompts"], it["not_measured"]) = (json!([]), json!({"prompts": "no reply"})),
        |it| (it["revision"], it["capabilities"][1]) = (json!("2025-11-25"), json!("logging")),
        |it| it["rules"] = json!([]),
        |it| {
            it["rules"][0] =
                json!({"id": "stdio/dirty-stdout", "level": "error", "outcome": "skip"})
        },
        |it| (it["rules"][0], it["call_policy"]) = (passing("stdio/dirty-stdout"), json!("none")),
        |it| (it["rules"][0], it["calls"]) = (passing("stdio/dirty-stdout"), json!([])),
    ];
    for edit in gaps {
        assert_says(
            &diff_after(&[], edit),
            0,
            "## PASSED notes: no changes in what could be compared",
        );
    }
}

#[test]
fn a_finding_is_new_by_its_key_or_a_subject_and_not_by_its_wording() {
    let dirty = |key, subjects| {
        diff_after(&[], |it| it["rules"][0] = failing("stdio/dirty-stdout", key, subjects))
    };
    assert_says(&dirty("other", &["search"]), 1, "notes: 1 new error");
    assert_says(&dirty("other", &["search"]), 1, "### Fixed");
    assert_says(&dirty("banner", &["search", "count"]), 1, "New on `count`");
    let reworded = diff_after(&[], |it| it["rules"][0]["findings"][0]["message"] = json!("Else"));
    assert_says(&reworded, 0, "Known or accepted: 1 finding");
}

#[test]
fn a_new_finding_fails_only_at_the_failing_level() {
    let warn: Edit = |it| {
        it["rules"][1] = failing("stdio/exit-on-eof", "stdin", &[]);
        it["rules"][1]["level"] = json!("warning");
    };
    assert_says(&diff_after(&[], warn), 0, "1 new warning");
    assert_says(&diff_after(&["--fail-on", "warning"], warn), 1, "1 new warning");
}

#[test]
fn a_rule_that_the_baseline_never_knew_passes_unless_it_is_a_budget() {
    let with = |id| diff_after(&["--format", "json"], |it| it["rules"][1] = failing(id, "k", &[]));
    assert_says(&with("stdio/orphan-process"), 0, "the baseline never knew this rule");
    assert_says(&with("budget/tokens"), 1, "budget/tokens");
}

#[test]
fn what_one_baseline_excused_counts_again_against_another() {
    let excused = diff_after(&["--format", "json"], |_| {}).json();
    let mut clean = target();
    clean["rules"][0] = passing("stdio/dirty-stdout");
    assert_says(&diff_reports(&report(&[clean]), &excused, &[]), 1, "1 new error");
}

#[test]
fn tokens_may_grow_up_to_the_allowance() {
    for (allowance, code) in [("10", 0), ("9", 1), ("10%", 0), ("9.5%", 1)] {
        assert_says(
            &diff_after(&["--max-token-growth", allowance], grow),
            code,
            "100 → 110 tokens",
        );
    }
    let unweighed =
        diff_after(&["--max-token-growth", "5"], |it| it["catalogue"]["tokens"] = Value::Null);
    assert_says(&unweighed, 1, "not weighed on both sides");
}

#[test]
fn a_default_that_changes_with_each_launch_fails_nothing() {
    let with_default = |default: &str| {
        diff_after(&["--max-token-growth", "0"], |it| {
            search_schema(it)["properties"]["state"]["default"] = json!(default);
            it["catalogue"]["tools"][0]["tokens"] = json!(62);
            it["catalogue"]["tokens"]["tools"] = json!(102);
        })
    };
    assert_says(&with_default("nepo"), 0, "| tool changed | search | +2 | default values |");
    assert_says(&with_default("a longer one"), 1, "grew by 2 tokens");
}

#[test]
fn saved_timings_are_shown_and_gate_only_on_request() {
    let slow: Edit = |it| it["cold_start"] = timed(125.0);
    assert_says(&diff_after(&[], slow), 0, "100 ms → 125 ms (+25.0%, not gated)");
    assert_says(&diff_after(&["--gate-timings"], slow), 1, "25% slower");
    assert_says(&diff_after(&["--max-slowdown", "20%"], slow), 1, "threshold of 20%");
    assert_says(&diff_after(&["--max-slowdown", "30%"], slow), 0, "within 30%");
    assert_says(
        &diff_after(&["--gate-timings"], |it| it["cold_start"] = Value::Null),
        1,
        "not timed",
    );
}

#[test]
fn several_targets_are_matched_by_name() {
    let named = |names: &[&str]| {
        let rename = |name: &&str| {
            let mut target = target();
            target["name"] = json!(name);
            target
        };
        report(&names.iter().map(rename).collect::<Vec<_>>())
    };
    let old = named(&["a", "b"]);
    assert_says(&diff_reports(&old, &named(&["b", "a"]), &[]), 0, "a: no changes");
    assert_says(&diff_reports(&old, &named(&["b"]), &[]), 0, "not measured this time: `a`");
    assert_says(&diff_reports(&old, &named(&["a", "c"]), &[]), 1, "`c` is not in the baseline");
    assert_says(&diff_reports(&old, &named(&["c"]), &[]), 2, "holds a, b, but not c");
}

#[test]
fn the_comment_stays_short_however_much_changed() {
    let mut old = target();
    old["catalogue"]["tools"] = (0..5_000).map(|i| tool(&format!("t{i}"), 5, json!({}))).collect();
    let ran = diff_reports(&report(&[old]), &report(&[target()]), &["--format", "markdown"]);
    assert_says(&ran, 1, "## FAILED notes: 5,000 breaking changes");
    assert!(ran.stdout.lines().count() < 50, "{}", ran.stdout);
}
