//! What a call returns: its growth, its shape, and the lines of a saved baseline.

use serde_json::{Value, json};

use super::Folder;
use crate::support::{Ran, check_each};

const ONE_TOOL: [&str; 4] = ["--catalogue", "tools.json", "--result", "result.json"];

/// Audits a server whose one tool gives `data` as its text.
fn audit(folder: &Folder, data: &Value, options: &[&str]) -> Ran {
    let tool = json!({"name": "find_parcels", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let text = data.as_str().map_or_else(|| data.to_string(), Into::into);
    folder.write("tools.json", json!([tool]));
    folder.write("result.json", json!({"content": [{"type": "text", "text": text}]}));
    folder.audit(&[&["--revision", "2025-11-25"], options].concat(), &ONE_TOOL)
}

fn change(old: &Value, new: &Value) -> (i32, Value) {
    let (folder, only) = (Folder::new(), ["--only", "result/tool-failed"]);
    audit(&folder, old, &[&only[..], &["-o", "base.json"]].concat());
    let ran = audit(&folder, new, &[&only[..], &["--baseline", "base.json"]].concat());
    (ran.code, ran.json()["diff"]["targets"][0]["changes"][0].clone())
}

#[test]
fn another_type_or_a_lost_key_at_the_top_breaks() {
    let page = json!({"parcels": [{"id": 1}], "next_page": "2"});
    let cases = [
        (page.clone(), json!([{"id": 1}]), "its result was an object, and is now a list"),
        (page.clone(), json!({"parcels": []}), "its result no longer has `next_page`"),
        (json!({"parcels": [1]}), json!({"boxes": [1]}), "its result no longer has `parcels`"),
        (
            json!({"depot": "a", "kilos": 2}),
            json!({"kilos": 2}),
            "its result no longer has `depot`",
        ),
        (page, json!("A parcel. ".repeat(30)), "its result was an object, and is now plain text"),
    ];
    check_each(&cases, |(old, new, words)| {
        let (code, change) = change(old, new);
        assert_eq!((code, &change["breaking"]), (1, &json!([words])), "{old} to {new}");
    });
}

#[test]
fn a_deeper_change_is_shown_and_passes() {
    let old = json!({"rows": [{"id": 1, "kilos": 2}]});
    let (code, change) = change(&old, &json!({"rows": [{"id": "a", "grams": 2}], "total": 1}));
    let details = [
        "its result now has `total`",
        "its result no longer has `rows[].kilos`",
        "its result now has `rows[].grams`",
        "`rows[].id` in its result was a number, and is now a string",
    ];
    assert_eq!((code, &change["details"]), (0, &json!(details)));
}

#[test]
fn other_data_is_no_change_of_shape() {
    let row = json!({"id": 1, "state": "sent"});
    let cases = [
        (json!({"rows": [row], "next": "2"}), json!({"rows": [], "next": null})),
        (json!({"rows": [], "note": null}), json!({"rows": [row]})),
        (json!([row, {"id": 2}]), json!([{"id": 3}])),
        (json!({"P-17": row, "P-18": row}), json!({"P-90": row})),
        (json!({"ana@example.com": 3}), json!({})),
        (json!({"ana": row, "bo": row}), json!({"cy": row})),
        (json!({"sent": 3, "lost": 1}), json!({"sent": 4})),
        (json!({"total": 2, "by_day": {"2026-01-01": 2}}), json!({"total": 0, "by_day": {}})),
    ];
    check_each(&cases, |(old, new)| {
        assert_eq!(change(old, new), (0, Value::Null), "{old} to {new}")
    });
    for nothing in [json!("No parcels."), json!([])] {
        assert_eq!(change(&json!({"rows": [row]}), &nothing).0, 0, "{nothing}");
    }
}

#[test]
fn a_baseline_keeps_the_shape_and_no_value() {
    let data = json!({"rows": [{"id": 77031, "to": "Ingrid"}, {"id": 2}], "by_user": {"ingrid": 1, "olaf": 2}});
    let ran = audit(&Folder::new(), &data, &["--only", "result/tool-failed"]);
    let shape = json!({"rows": [{"id": "number", "to?": "string"}], "by_user": {"*": "number"}});
    assert_eq!(ran.target()["calls"][0]["shape"], shape);
    assert!(!ran.stdout.contains("77031") && !ran.stdout.to_lowercase().contains("ingrid"));
}

#[test]
fn growth_is_shown_and_fails_only_past_its_limit() {
    let folder = Folder::new();
    let rows = |count| json!(vec![json!({"id": 1}); count]);
    audit(&folder, &rows(10), &["--only", "tokens", "-o", "old.json"]);
    audit(&folder, &rows(50), &["--only", "tokens", "-o", "new.json"]);
    let diff =
        |options: &[&str]| folder.run(&[&["diff", "old.json", "new.json"], options].concat());
    let shown = diff(&[]);
    assert_eq!(shown.code, 0);
    assert!(
        shown.stdout.lines().next().unwrap().contains("1 heavier result (+160 tokens)"),
        "{shown:?}"
    );
    assert_eq!(
        ["160", "159", "400%", "300%"].map(|it| diff(&["--max-result-growth", it]).code),
        [0, 1, 0, 1]
    );

    // A limit that nothing was held against must not pass.
    folder.write(
        "new.json",
        folder.read("new.json").replace("\"arguments_digest\":\"", "\"arguments_digest\":\"0"),
    );
    let unchecked = diff(&["--max-result-growth", "1000"]);
    assert!(
        unchecked.code == 1 && unchecked.stdout.contains("No call gave a result"),
        "{unchecked:?}"
    );
}

#[test]
fn saving_an_unchanged_server_again_changes_only_the_lines_of_timings() {
    let folder = Folder::new();
    let [old, new] = [(); 2].map(|()| folder.audit(&["--launches", "2"], &[]).stdout);
    assert_eq!(old.lines().count(), new.lines().count());
    let changed = old.lines().zip(new.lines()).filter(|(old, new)| old != new);
    let keys = Vec::from_iter(changed.map(|(line, _)| line.split('"').nth(1).unwrap()));
    let timed = ["calls", "cold_start", "latency", "footprint"];
    assert!(!keys.is_empty() && keys.iter().all(|key| timed.contains(key)), "{keys:?}");
}
