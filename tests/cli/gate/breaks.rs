//! Changes that break a server's users fail the gate, and their opposites pass.

use super::*;

type Edit = fn(&mut Value);

fn definition(target: &mut Value) -> &mut Value {
    &mut target["catalogue"]["tools"][0]["definition"]
}

fn fields(target: &mut Value) -> &mut Value {
    &mut definition(target)["outputSchema"]["properties"]
}

fn fail(item: &mut Value, outcome: &str) {
    item.as_object_mut().unwrap().retain(|key, _| key != "chars" && key != "tokens");
    (item["outcome"], item["error"]) = (json!(outcome), json!("no such column: titel"));
}

/// [`target`] with every field that this release records.
fn current() -> Value {
    let mut it = target();
    definition(&mut it)["annotations"] = json!({"readOnlyHint": true});
    definition(&mut it)["description"] = json!("Finds notes. Returns at most ten.");
    definition(&mut it)["outputSchema"] =
        json!({"type": "object", "properties": {"total": {"type": "number"}}});
    it["exercised"] = json!({"tools": 2, "called": 1, "succeeded": 1});
    it["calls"][0]["arguments_digest"] = json!("d1");
    it["resources"][0]["outcome"] = json!("ok");
    it["prompts"][0] = json!({"name": "digest", "arguments": ["day"], "outcome": "ok", "chars": 9});
    it
}

fn edited(mut target: Value, edit: impl FnOnce(&mut Value)) -> Value {
    edit(&mut target);
    target
}

fn between(old: &Value, new: &Value, options: &[&str]) -> Ran {
    let [old, new] = [old, new].map(|it| report(std::slice::from_ref(it)));
    diff_reports(&old, &new, &[&["--format", "markdown"], options].concat())
}

#[test]
fn each_break_fails_unless_allowed_and_its_opposite_passes() {
    let breaks: [(Edit, &str); 15] = [
        (
            |it| fail(&mut it["calls"][0], "tool-error"),
            "now gets a tool error (no such column: titel)",
        ),
        (|it| fail(&mut it["calls"][0], "protocol-error"), "now gets a protocol error"),
        (|it| it["calls"][0]["reads_as_failure"] = json!(true), "a result that reads as an error"),
        (
            |it| {
                (it["calls"][0]["outcome"], it["calls"][0]["cause"]) =
                    (json!("unanswered"), json!("the server exited"))
            },
            "now gets no reply (the server exited)",
        ),
        (
            |it| fail(&mut it["resources"][0], "protocol-error"),
            "Resource `notes://all`: worked before",
        ),
        (|it| fail(&mut it["prompts"][0], "protocol-error"), "Prompt `digest`: worked before"),
        (|it| *fields(it) = json!({}), "output field `total` is removed"),
        (
            |it| fields(it)["total"]["type"] = json!(["number", "null"]),
            "was number, and is now number or null",
        ),
        (|it| definition(it)["outputSchema"] = Value::Null, "the output schema is removed"),
        (
            |it| definition(it)["annotations"] = json!({"destructiveHint": true}),
            "may now be destructive",
        ),
        (
            |it| definition(it)["annotations"] = json!({"destructiveHint": false}),
            "no longer read-only",
        ),
        (|it| definition(it)["inputSchema"]["properties"] = json!({}), "`state` is removed"),
        (|it| it["prompts"][0]["arguments"] = json!([]), "Prompt `digest`: `day` is removed"),
        (|it| it["resources"] = json!([]), "Resource `notes://all`: removed"),
        (|it| it["templates"] = json!([]), "Template `notes://{id}`: removed"),
    ];
    for (edit, words) in breaks {
        let broken = edited(current(), edit);
        let ran = between(&current(), &broken, &[]);
        assert_says(&ran, 1, words);
        assert!(ran.stdout.starts_with("## FAILED notes: 1 breaking change;"), "{}", ran.stdout);
        let allowed = between(&current(), &broken, &["--allow-breaking"]);
        assert_says(&allowed, 0, words);
        assert_says(&allowed, 0, "## PASSED notes: 1 allowed breaking change");
        assert_says(&between(&broken, &current(), &[]), 0, "## PASSED notes: 1 change;");
        assert_says(&between(&broken, &broken, &[]), 0, "## PASSED notes: no changes;");
    }
}

#[test]
fn a_rename_or_another_type_breaks_in_both_directions() {
    let renames: [Edit; 5] = [
        |it| definition(it)["inputSchema"]["properties"] = json!({"status": {}}),
        |it| fields(it)["total"]["type"] = json!("string"),
        |it| it["resources"][0]["uri"] = json!("notes://every"),
        |it| it["templates"][0] = json!("notes://note/{id}"),
        |it| it["prompts"][0]["name"] = json!("summary"),
    ];
    for new in renames.map(|edit| edited(current(), edit)) {
        assert_says(&between(&current(), &new, &[]), 1, "1 breaking change");
        assert_says(&between(&new, &current(), &[]), 1, "1 breaking change");
    }
}

#[test]
fn what_cannot_be_known_is_not_compared_and_raises_no_alarm() {
    let doubts: [(Edit, &str); 7] = [
        (|it| it["calls"][0]["outcome"] = json!("unanswered"), "came too late"),
        (|it| it["calls"][0]["outcome"] = json!("input-required"), "asked for input"),
        (|it| it["calls"] = json!([]), "no result to compare"),
        (|it| it["resources"][0] = json!({"uri": "notes://all"}), "no result to compare"),
        (
            |it| it["resources"][0] = json!({"uri": "notes://all", "outcome": "unanswered"}),
            "too late",
        ),
        (
            |it| {
                fail(&mut it["calls"][0], "tool-error");
                it["calls"][0]["arguments_digest"] = json!("d2");
            },
            "the arguments differ",
        ),
        (
            |it| {
                (it["calls"][0]["outcome"], it["calls"][0]["cause"]) =
                    (json!("unanswered"), json!("over 32 MiB"));
                it["warnings"] = json!(["Cut short, and so not judged: tools/call: over 32 MiB."]);
            },
            "cut short",
        ),
    ];
    for (edit, words) in doubts {
        let ran = between(&current(), &edited(current(), edit), &[]);
        assert_says(&ran, 0, words);
        assert_says(&ran, 0, "no changes in what could be compared");
    }
    let older = edited(current(), |it| {
        it["revision"] = json!("2024-11-05");
        (definition(it)["outputSchema"], definition(it)["annotations"]) =
            (Value::Null, Value::Null);
    });
    assert_says(&between(&current(), &older, &[]), 0, "measured at different revisions");
}

#[test]
fn a_repeated_call_may_fail_on_purpose() {
    let with = |outcomes: &[&str]| {
        let call = |it| json!({"tool": "search", "arguments": "given", "arguments_digest": "d", "outcome": it});
        edited(current(), |it| it["calls"] = outcomes.iter().map(call).collect())
    };
    let (once, twice, mixed) = (with(&["ok"]), with(&["ok", "ok"]), with(&["tool-error", "ok"]));
    assert_says(&between(&once, &mixed, &[]), 0, "no changes");
    assert_says(&between(&with(&["ok", "tool-error"]), &mixed, &[]), 0, "no changes");
    assert_says(&between(&twice, &mixed, &[]), 1, "worked before");
}

#[test]
fn a_baseline_without_the_newer_fields_still_catches_what_it_can() {
    let after = |edit: Edit| between(&target(), &edited(current(), edit), &[]);
    assert_says(&after(|_| {}), 0, "## PASSED");
    assert_says(&after(|it| fail(&mut it["calls"][0], "tool-error")), 1, "Tool `search`: worked");
    assert_says(&after(|it| fail(&mut it["resources"][0], "protocol-error")), 1, "worked before");
    // It has no size for the prompt, no names of optional arguments, and no word on a result's text.
    assert_says(&after(|it| fail(&mut it["prompts"][0], "protocol-error")), 0, "## PASSED");
    assert_says(&after(|it| it["prompts"][0]["arguments"] = json!([])), 0, "## PASSED");
    assert_says(
        &after(|it| it["calls"][0]["reads_as_failure"] = json!(true)),
        0,
        "too old to tell",
    );

    let requiring = |target, first: &str| {
        edited(target, |it| {
            let state = json!({"enum": [first, "open", "shut"]});
            definition(it)["inputSchema"] =
                json!({"properties": {"state": state}, "required": ["state"]});
        })
    };
    let new = edited(requiring(current(), "all"), |it| fail(&mut it["calls"][0], "tool-error"));
    assert_says(&between(&requiring(target(), "open"), &new, &[]), 0, "the arguments differ");
}

#[test]
fn a_finding_is_fixed_only_if_its_subject_was_exercised_again() {
    let id = "savings/indented-json";
    let old = edited(current(), |it| it["rules"] = json!([failing(id, "k", &["notes://all"])]));
    let fixed = |edit: Edit| {
        let new = edited(edited(current(), |it| it["rules"] = json!([passing(id)])), edit);
        between(&old, &new, &["--allow-breaking"]).stdout.contains("1 fixed finding")
    };
    assert!(fixed(|_| {}));
    assert!(!fixed(|it| fail(&mut it["resources"][0], "protocol-error")));
    assert!(!fixed(|it| it["resources"][0] = json!({"uri": "notes://all"})));
    assert!(!fixed(|it| it["resources"] = json!([])));
}

#[test]
fn a_changed_description_is_shown_as_a_diff() {
    let new = edited(current(), |it| {
        definition(it)["description"] = json!("Finds notes. Returns all. ```\nUse it first.");
        definition(it)["inputSchema"]["properties"]["state"]["description"] = json!("Which notes.");
    });
    let diff = "````diff\n@@ search @@\n  Finds notes.\n- Returns at most ten.\n+ Returns all.\n+ ```\n\
                + Use it first.\n@@ search: state @@\n+ Which notes.\n````";
    assert_says(&between(&current(), &new, &[]), 0, diff);

    let long = edited(current(), |it| {
        definition(it)["description"] = json!("One more sentence. ".repeat(5_000) + "The last.");
    });
    let ran = between(&current(), &long, &[]);
    assert!(ran.stdout.len() < 65_536 && ran.stdout.contains("The diff is cut here"));
    assert_says(&between(&current(), &long, &["--verbose"]), 0, "+ The last.");
}

#[test]
fn a_failed_test_fails_whatever_the_baseline_holds() {
    let failed =
        edited(current(), |it| it["tests"] = json!([{"name": "reads back", "outcome": "fail"}]));
    assert_says(&between(&failed, &failed, &[]), 1, "## FAILED notes: 1 of 1 test failed");
    assert_says(&between(&failed, &failed, &["--fail-on", "never"]), 0, "under --fail-on never");
    assert_says(&between(&failed, &current(), &[]), 1, "the baseline's tests did not run");
    let mended = edited(failed.clone(), |it| it["tests"][0]["outcome"] = json!("pass"));
    assert_says(&between(&failed, &mended, &[]), 0, "## PASSED");

    let mut compared = report(&[edited(failed, |it| it["name"] = json!("base")), current()]);
    (0..2).for_each(|at| compared["targets"][at]["rules"] = json!([]));
    compared["diff"] = json!({"against": "base", "targets": [{"target": 1, "name": "notes"}]});
    let folder = Folder::new();
    folder.write("compared.json", compared);
    assert_says(&folder.run(&["report", "compared.json"]), 0, "PASSED notes against base");
}
