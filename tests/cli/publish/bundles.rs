//! A bundle is launched as its manifest says, and unpacked within limits.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::*;

const CHECK: &str = "--config manifest.json --only publish";
const TOOLS: &str = r#"[{"name": "find", "inputSchema": {"type": "object"}}]"#;

fn manifest() -> Value {
    let server = audit_fixture(&["--only", "catalogue/description"], &[]).target()["server"].take();
    json!({
        "manifest_version": "0.3", "name": server["name"], "version": server["version"],
        "description": "Notes", "author": {"name": "A"}, "tools": [{"name": "find"}],
        "server": {"type": "binary", "entry_point": "tools.json", "mcp_config": {
            "command": fixture(), "args": ["--catalogue", "${__dirname}${/}tools.json"],
        }},
    })
}

fn unpacked(manifest: &Value) -> Project {
    let project = Project::with("manifest.json", manifest);
    project.write("tools.json", TOOLS);
    project
}

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_signed_bundle_is_unpacked_measured_and_removed() {
    let (project, temporary) = (Project::new(), tempfile::tempdir().unwrap());
    let zip = archive(&[("manifest.json", &manifest().to_string()), ("tools.json", TOOLS)]);
    project.write("notes.mcpb", [&zip[..], b"MCPB_SIG_V1\x02\0\0\0abMCPB_SIG_END"].concat());
    let line = "--config notes.mcpb --only publish --trace trace.jsonl";
    let ran = finish(project.command(line, &[]).env("TMPDIR", temporary.path()));
    assert_eq!((ran.code, found(&ran)), (0, vec![]), "{ran:?}");
    let checklist = ran.target()["checklists"].take();
    assert_eq!(checklist[0]["directory"], "mcpb");
    let items = checklist[0]["items"].as_array().unwrap();
    assert!(items.iter().all(|it| it["status"] == "met" || it["status"] == "needs-a-person"));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);

    let mut proxy = mcpbench(["proxy", "--config", "notes.mcpb"]);
    finish(proxy.current_dir(project.0.path()).env("TMPDIR", temporary.path()));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);

    let trace = project.0.path().join("trace.jsonl");
    let saved = run(&["report", trace.to_str().unwrap(), "--format", "json"]);
    assert_eq!(saved.target()["checklists"], checklist);
}

#[test]
fn the_tests_of_the_project_run_on_the_bundle() {
    let tests = "[[target]]\nname = 'a'\ncommand = 'absent-checkout'\n\
                 [[test]]\nname = 'lists'\n[[test.step]]\nlist = 'tools'\nexpect.contains = 'find'";
    let project = Project::with("mcpbench.toml", tests);
    let files = [("manifest.json", &*manifest().to_string()), ("tools.json", TOOLS)];
    project.write("notes.mcpb", archive(&files));
    let ran = finish(mcpbench(["test", "--package", "notes.mcpb"]).current_dir(project.0.path()));
    assert!(ran.code == 0 && ran.stdout.contains("1 test passed"), "{ran:?}");
}

#[test]
fn an_archive_that_leaves_its_folder_or_passes_a_limit_is_refused() {
    let with_size = |size: u32| {
        let mut zip = archive(&[("manifest.json", &" ".repeat(1000))]);
        let directory = zip.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
        zip[directory + 24..][..4].copy_from_slice(&size.to_le_bytes());
        zip
    };
    for (bytes, expected) in [
        (archive(&[("a/../../outside", "")]), "outside the bundle's folder"),
        (with_size(3 << 30), "limit of 2 GiB"),
        (with_size(10), "`manifest.json`"),
        (archive(&[("notes/manifest.json", "{}")]), "no manifest.json at its top"),
        (b"not an archive".to_vec(), "an .mcpb from `mcpb pack`"),
    ] {
        let (project, temporary) = (Project::new(), tempfile::tempdir().unwrap());
        project.write("a.mcpb", bytes);
        let ran = finish(project.command("--config a.mcpb", &[]).env("TMPDIR", temporary.path()));
        assert!(ran.code == 2 && ran.stderr.contains(expected), "{expected}: {ran:?}");
        assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    }
}

#[cfg(unix)]
#[test]
fn settings_defaults_and_overrides_are_filled_in_as_a_host_does() {
    let script = format!("{{ printf '%s\\n' \"$@\"; env; }} > seen; exec '{}'", fixture());
    let launch = json!({
        "args": ["-c", script, "sh", "${user_config.folders}", "--depth=${user_config.depth}"],
        "env": {"KEY": "${user_config.key}", "LEFT": "${user_config.left}"},
    });
    let config = json!({"command": "sh", "env": {"REPLACED": "1"}, "platform_overrides": {"linux": launch, "darwin": launch}});
    let mut manifest = changed(manifest(), "/server/mcp_config", config);
    manifest["user_config"] = json!({
        "folders": {"multiple": true, "default": ["${HOME}/a", "b"]}, "depth": {"default": 3},
        "key": {"required": true, "sensitive": true}, "left": {},
    });
    let project = unpacked(&manifest);
    let ran = project.run(CHECK);
    assert!(ran.code == 3 && ran.stderr.contains("set MCPBENCH_INPUT_KEY"), "{ran:?}");

    let variables =
        [("MCPBENCH_INPUT_KEY", "hunter2-0000"), ("HOME", "/home/a"), ("OF_THE_SHELL", "1")];
    let ran = finish(project.command(CHECK, &[]).envs(variables));
    let seen = std::fs::read_to_string(project.0.path().join("seen")).unwrap();
    assert!(seen.starts_with("/home/a/a\nb\n--depth=3\n"), "{seen}");
    assert!(seen.contains("KEY=hunter2-0000\n") && seen.contains("LEFT=${user_config.left}\n"));
    assert!(!seen.contains("REPLACED") && !seen.contains("OF_THE_SHELL"), "{seen}");
    assert!(!ran.stdout.contains("hunter2"));
    assert_eq!(project.run(&format!("{CHECK} -e KEY=another")).target()["status"], "measured");
}

#[test]
fn a_manifest_that_disagrees_with_its_server_is_found() {
    let cases = [
        ("/version", json!("9.9.9"), &["server-version manifest"][..]),
        ("/name", json!("weather"), &["server-name manifest"]),
        (
            "/tools",
            json!([{"name": "fund"}]),
            &["listed-tools stale-tools", "listed-tools unlisted-tools"],
        ),
        ("/server/entry_point", json!("main.js"), &["package entry-point"]),
    ];
    let sound = manifest();
    check_each(&cases, |(pointer, value, expected)| {
        let ran = unpacked(&changed(sound.clone(), pointer, value.clone())).run(CHECK);
        assert_eq!(found(&ran), *expected);
    });
    let generated = changed(changed(sound, "/tools", json!([])), "/tools_generated", json!(true));
    assert_eq!(found(&unpacked(&generated).run(CHECK)), [""; 0]);
}

#[test]
fn a_variable_that_the_code_reads_under_another_name_is_found() {
    let project =
        unpacked(&changed(manifest(), "/server/mcp_config/env", json!({"NOTE_TOKEN": "a"})));
    project.write("main.js", "const key = process.env.NOTES_TOKEN, url = process.env.NOTES_URL;");
    assert_eq!(
        message(&project.run(CHECK), "publish/variables"),
        "manifest.json declares `NOTE_TOKEN`, but the server reads `NOTES_TOKEN`"
    );
}

#[test]
fn a_manifest_is_judged_by_the_version_that_it_names_without_a_launch() {
    let setting = json!({"type": "string", "title": "A", "description": "A"});
    let sound = changed(manifest(), "/server/mcp_config/command", json!("absent-program"));
    let with_setting = |reference: &str, setting: Value| {
        let manifest = changed(sound.clone(), "/server/mcp_config/env", json!({"A": reference}));
        changed(manifest, "/user_config", json!({"a": setting}))
    };
    let with = |pointer, value| changed(sound.clone(), pointer, value);
    let cases = [
        (sound.clone(), &[][..]),
        (with("/author", Value::Null), &["bundle-file /author"]),
        (with("/manifest_version", json!("1.0")), &["bundle-file /manifest_version"]),
        (with("/tools/0/title", json!("Find")), &["bundle-file /tools/*/title"]),
        (with("/server/type", json!("uv")), &["bundle-file /server/type"]),
        (with("/icon", json!("tools.json")), &["bundle-file /icon"]),
        (
            changed(with("/icons", json!([])), "/manifest_version", json!("0.2")),
            &["bundle-file /icons"],
        ),
        (with_setting("${user_config.a}", setting.clone()), &["bundle-settings optional"]),
        (
            with_setting("${user_config.b}", setting.clone()),
            &["bundle-settings undeclared", "bundle-settings unused"],
        ),
        (
            with_setting("${user_config.a}", changed(setting, "/multiple", json!(true))),
            &["bundle-settings list"],
        ),
    ];
    for (manifest, expected) in cases {
        let ran = unpacked(&manifest)
            .run("--config manifest.json --only publish/bundle-file,publish/bundle-settings");
        assert_eq!(found(&ran), expected);
        assert_eq!(ran.code, i32::from(expected.iter().any(|it| it.starts_with("bundle-file"))));
    }
}
