//! The JSON Schema, SARIF, JUnit and GitHub's annotations.

use std::process::Command;
use std::sync::LazyLock;

use super::*;
use crate::support::{finish, fixture, mcpbench};

const HOSTILE: &str =
    "a|b\n::error::c ##[error]d <script>]]> \u{1b}[31m\u{0}\u{ffff} [e](1) {0} %0A\r@f";

/// The standard's schema, from the source of the serde-sarif package.
static SARIF: LazyLock<Value> = LazyLock::new(|| {
    let metadata =
        "metadata --offline --no-default-features --format-version=1 --filter-platform=host-tuple";
    let metadata = support::finish(Command::new(env!("CARGO")).args(metadata.split(' '))).json();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "serde-sarif");
    let manifest = std::path::Path::new(package.unwrap()["manifest_path"].as_str().unwrap());
    let schema = std::fs::read_to_string(manifest.with_file_name("src/schema.json")).unwrap();
    // Its pattern for `language`, which mcpbench does not write, has a stray bracket.
    serde_json::from_str(&schema.replace("{2}]?$", "{2}?$")).unwrap()
});

#[track_caller]
fn assert_valid(schema: &Value, instance: &Value) {
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    let errors = validator.iter_errors(instance).map(|it| format!("{}: {it}", it.instance_path()));
    assert_eq!(errors.collect::<Vec<_>>(), [""; 0]);
    assert!(!validator.is_valid(&json!({})));
}

/// A pair of reports in which every text that a server or a user supplies is hostile.
fn hostile_folder() -> Folder {
    let (mut old, mut new) = (target(), target());
    old["catalogue"]["tools"][0] =
        tool(HOSTILE, 5, json!({"properties": {HOSTILE: {"enum": [HOSTILE, 1]}}}));
    new["catalogue"]["tools"][0] =
        tool(HOSTILE, 5, json!({"properties": {HOSTILE: {"enum": [1]}}}));
    let finding = json!({"key": HOSTILE, "message": HOSTILE, "subjects": [HOSTILE, "x"], "request": HOSTILE, "reply": HOSTILE});
    new["rules"][0]["findings"][0] = finding;
    (old["name"], new["name"], new["warnings"]) =
        (json!(HOSTILE), json!(HOSTILE), json!([HOSTILE]));
    let down =
        json!({"name": "down", "status": "unreachable", "cause": HOSTILE, "stderr": HOSTILE});
    let folder = Folder::new();
    folder.write("old.json", report(&[old]));
    folder.write("new.json", report(&[new, down]));
    folder
}

fn on_github(folder: &Folder, format: &str) -> Ran {
    let mut command = support::mcpbench(["diff", "old.json", "new.json", "--format", format]);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    support::finish(command.current_dir(&folder.0))
}

#[test]
fn the_committed_schema_is_current() {
    let schema = schemars::schema_for!(mcpbench::internals::model::Report);
    support::assert_committed(
        "docs/report.schema.json",
        &(serde_json::to_string_pretty(&schema).unwrap() + "\n"),
    );
}

#[test]
fn real_reports_validate_against_the_committed_schema_and_sarifs() {
    let read =
        |path| serde_json::from_slice(&std::fs::read(support::root().join(path)).unwrap()).unwrap();
    let schema: Value = read("docs/report.schema.json");
    assert_valid(&schema, &read("fixtures/compat/report-format-1.json"));
    assert_valid(&schema, &read("fixtures/compat/report-format-1-minimal.json"));
    let folder = Folder::new();
    let runs: [(&[&str], &[&str]); 4] = [
        (&["--launches", "6", "-o", "base.json"], &[]),
        (
            &["--launches", "6", "--baseline", "base.json"],
            &["--quirk", "markup", "--fault", "stdio/dirty-stdout"],
        ),
        (&[support::URL_ON_A_PORT], &["--http", "{port}"]),
        (&[], &["--quirk", "crash-at-start"]),
    ];
    for (options, flags) in runs {
        assert_valid(&schema, &folder.audit(&[options, &["-o", "r.sarif"]].concat(), flags).json());
        assert_valid(&SARIF, &serde_json::from_str(&folder.read("r.sarif")).unwrap());
    }
}

#[test]
fn sarif_has_a_located_result_for_a_regression_and_none_for_what_is_accepted() {
    let log = diff_after(&["--format", "sarif"], |it| {
        (it["prompts"], it["command"]) = (json!([]), json!("node ./dist/main.js"));
    })
    .json();
    assert_valid(&SARIF, &log);
    let [broken] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log}") };
    assert_eq!(
        (&broken["ruleId"], &broken["level"]),
        (&json!("diff/breaking-change"), &json!("error"))
    );
    assert_eq!(
        broken["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "dist/main.js"
    );
    let fingerprints = broken["partialFingerprints"].as_object().unwrap();
    assert_eq!(Vec::from_iter(fingerprints.keys()), ["finding/v1"]);
}

#[test]
fn sarif_points_at_a_tools_name_in_a_file_that_git_tracks() {
    let checkout = tempfile::tempdir().unwrap();
    let folder = checkout.path().join("my server");
    std::fs::create_dir(&folder).unwrap();
    for file in ["generated.js", "tools.js"] {
        std::fs::write(folder.join(file), "\nserver.tool('notes.archive')").unwrap();
    }
    for words in [&["init", "-q"][..], &["add", "my server/tools.js"]] {
        let mut git = Command::new("git");
        assert_eq!(finish(git.args(words).current_dir(checkout.path())).code, 0);
    }
    let mut command = mcpbench(["run", "--only", "host/tool-name", "--format", "sarif", "--"]);
    let log = finish(command.args([&fixture(), "--fault", "host/tool-name"]).current_dir(folder));
    assert_valid(&SARIF, &log.json());
    assert_eq!(
        log.json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20server/tools.js"}, "region": {"startLine": 2}})
    );
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let folder = hostile_folder();
    for format in ["text", "markdown", "json", "html", "junit", "sarif"] {
        let ran = folder.run(&["diff", "old.json", "new.json", "--format", format]);
        assert_says(&ran, 3, "error]d");
        let text = &ran.stdout;
        assert!(
            !text.contains(['\u{1b}', '\0', '\r']) && !text.contains("##["),
            "{format}: {text}"
        );
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{format}: {text}");
        match format {
            "markdown" => assert!(text.contains(r"| tool changed | a\|b\\n::error::c"), "{text}"),
            "html" | "junit" => assert!(!text.contains("<script>]]>"), "{text}"),
            "sarif" => {
                assert_valid(&SARIF, &ran.json());
                let run = &ran.json()["runs"][0];
                assert!(
                    run["results"][0]["message"]["text"]
                        .as_str()
                        .unwrap()
                        .contains(r"[e\]\(1) {{0}}")
                );
                assert_eq!(run["invocations"][0]["executionSuccessful"], false);
            }
            _ => {}
        }
    }
}

#[test]
fn github_gets_annotations_and_a_summary_and_stdout_stays_readable() {
    let folder = hostile_folder();
    folder.write("summary.md", "An earlier step.\n");
    let ran = on_github(&folder, "json");
    assert_eq!(ran.json()["format"], 1);
    let commands: Vec<_> =
        ran.stderr.lines().map(|line| line.split(" (").next().unwrap()).collect();
    let expected = [
        "::error title=diff/breaking-change",
        "::error title=stdio/dirty-stdout",
        "::error title=Could not be measured",
        "::warning title=mcpbench",
    ];
    assert_eq!(commands, expected);
    assert!(
        ran.stderr.contains("%250A")
            && ran.stderr.contains("%3A%3Aerror")
            && !ran.stderr.contains("##[")
    );
    assert!(folder.read("summary.md").starts_with("An earlier step.\n## "));

    let shown = on_github(&folder, "text");
    assert!(shown.stdout.ends_with(&ran.stderr) && shown.stderr.is_empty());
}
