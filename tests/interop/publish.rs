//! The incident servers as npm, uv and pip install them: sound, and with one fault planted.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::*;

const NAME: &str = "io.github.example/incidents";
const MAIN: &str = "dist/typescript/src/main.js";
const CHECK: &str = "--config server.json --only publish";

/// A copy of a server's sources, which a test changes and then packs.
struct Checkout(tempfile::TempDir);

fn files_in(top: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let files =
        walkdir::WalkDir::new(top).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(move |it| (it.path().strip_prefix(top).unwrap().to_owned(), it.into_path()))
}

impl Checkout {
    fn new(kind: &str, identifier: &str) -> Self {
        let checkout = Self(tempfile::tempdir().unwrap());
        let package = json!({"registryType": kind, "identifier": identifier, "version": "0.1.0", "transport": {"type": "stdio"}});
        let schema = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
        let entry = json!({"$schema": schema, "name": NAME, "description": "Incidents", "version": "0.1.0", "packages": [package]});
        checkout.write("server.json", entry.to_string());
        checkout
    }

    fn typescript() -> Self {
        let checkout = Self::new("npm", "mcpbench-incidents-typescript");
        for (name, path) in files_in(&interop("servers/typescript/dist")) {
            checkout.write(Path::new("dist").join(name), fs::read(path).unwrap());
        }
        checkout.write(
            "package.json",
            fs::read(root().join("servers/typescript/package.json")).unwrap(),
        );
        checkout.replace("package.json", r#""private": true"#, &format!(r#""mcpName": "{NAME}""#))
    }

    fn python() -> Self {
        let checkout = Self::new("pypi", "mcpbench_incidents.python");
        for name in ["pyproject.toml", "incident_auth.py", "incident_log.py", "incident_server.py"]
        {
            checkout.write(name, fs::read(root().join("servers/python").join(name)).unwrap());
        }
        checkout.write("README.md", format!("# Incidents\n<!-- mcp-name: {NAME} -->\n"));
        checkout.replace("pyproject.toml", "[project]", "[project]\nreadme = 'README.md'")
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn replace(self, name: &str, old: &str, new: &str) -> Self {
        let text = fs::read_to_string(self.0.path().join(name)).unwrap();
        assert!(text.contains(old), "{name} has no {old}");
        self.write(name, text.replacen(old, new, 1));
        self
    }

    /// Runs without a network, with installers that have only the caches of scripts/install-interop.
    fn offline(&self, program: &str) -> Command {
        let [node, tools] = ["node/bin", "tools/bin"].map(|it| interop(it).display().to_string());
        let mut command = Command::new(root().join("scripts/offline"));
        command.arg(program).current_dir(self.0.path()).env_remove("GITHUB_ACTIONS");
        command.env("PATH", format!("{node}:{tools}:{}", std::env::var("PATH").unwrap()));
        command
            .env("npm_config_cache", interop("npm-cache/cache"))
            .env("npm_config_offline", "true");
        command.env("UV_CACHE_DIR", interop("uv-cache")).env("UV_OFFLINE", "1");
        command.env("UV_CONSTRAINT", root().join("servers/python/requirements-current.txt"));
        command
    }

    fn pack(&self) -> &'static str {
        let (program, arguments, file) = match self.0.path().join("package.json").exists() {
            true => ("npm", "pack --silent", "mcpbench-incidents-typescript-0.1.0.tgz"),
            false => (
                "uv",
                "build --quiet --wheel",
                "dist/mcpbench_incidents_python-0.1.0-py3-none-any.whl",
            ),
        };
        let ran = finish(self.offline(program).args(arguments.split(' ')));
        assert_eq!(ran.code, 0, "{ran:?}");
        file
    }

    fn run(&self, line: &str) -> Ran {
        let fixed = ["run", "--launches", "0", "--format", "json"];
        finish(self.offline(MCPBENCH).args(fixed).args(line.split(' ')))
    }

    fn pack_and_run(&self, line: &str) -> Ran {
        self.run(&format!("--package {} {line}", self.pack()))
    }

    /// Makes `incidents.mcpb` of the checkout, with `dependencies` under `folder`.
    fn bundle(&self, server: Value, folder: &str, dependencies: &Path) {
        let tools =
            ["search_incidents", "open_incident", "resolve_incident"].map(|it| json!({"name": it}));
        let manifest = json!({"manifest_version": "0.3", "name": "incidents", "version": "0.1.0",
            "description": "Incidents", "author": {"name": "A"}, "server": server, "tools": tools});
        self.write("manifest.json", manifest.to_string());
        let mut files = Vec::from_iter(files_in(self.0.path()));
        files.extend(
            files_in(dependencies).map(|(name, path)| (Path::new(folder).join(name), path)),
        );
        let mut zip =
            ZipWriter::new(fs::File::create(self.0.path().join("incidents.mcpb")).unwrap());
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, path) in files {
            zip.start_file(name.to_str().unwrap(), stored).unwrap();
            zip.write_all(&fs::read(path).unwrap()).unwrap();
        }
        zip.finish().unwrap();
    }
}

fn assert_all_met(ran: &Ran) {
    assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");
    for item in ran.target()["checklists"][0]["items"].as_array().unwrap() {
        assert!(item["status"] == "met" || item["status"] == "needs-a-person", "{item}");
    }
}

fn assert_found(ran: &Ran, rule: &str, words: &str) {
    let message = ran.rule(rule)["findings"][0]["message"].to_string();
    assert!(
        ran.serious() == [rule] && message.contains(words),
        "{words}: {:?} {message}",
        ran.serious()
    );
}

#[test]
fn the_packed_servers_meet_what_the_registry_requires() {
    let confined = Checkout::typescript().pack_and_run(&format!("{CHECK} --sandbox --examples 0"));
    assert_all_met(&confined);
    assert!(confined.target()["sandbox"].is_object());
    assert_all_met(&Checkout::python().pack_and_run(CHECK));
}

#[test]
fn the_bundled_servers_meet_what_a_bundle_requires() {
    let typescript = Checkout::typescript();
    let launch = json!({"command": "node", "args": [format!("${{__dirname}}/{MAIN}")]});
    let server = json!({"type": "node", "entry_point": MAIN, "mcp_config": launch});
    typescript.bundle(server, "node_modules", &interop("servers/typescript/node_modules"));
    let python = Checkout::python();
    let launch = json!({"command": "python3", "args": ["${__dirname}/incident_server.py"], "env": {"PYTHONPATH": "${__dirname}/lib"}});
    let server =
        json!({"type": "python", "entry_point": "incident_server.py", "mcp_config": launch});
    python.bundle(server, "lib", &interop("servers/python-current/lib/python3.11/site-packages"));
    for checkout in [&typescript, &python] {
        assert_all_met(&checkout.run("--config incidents.mcpb --only publish"));
    }

    let url = "https://github.com/example/incidents/releases/download/v0.1.0/incidents.mcpb";
    let stale = format!(r#""mcpb","fileSha256":"{}","identifier":"{url}""#, "0".repeat(64));
    let listed = typescript.replace(
        "server.json",
        r#""npm","identifier":"mcpbench-incidents-typescript""#,
        &stale,
    );
    assert_found(
        &listed.run(&format!("{CHECK} --package incidents.mcpb")),
        "publish/identity",
        "digest",
    );
}

#[test]
fn each_fault_of_an_npm_package_is_found() {
    const ANCHOR: &str = "const options =";
    let before = |code: &str| format!("{code}\n{ANCHOR}");
    let http = r#"{"type":"streamable-http","url":"http://127.0.0.1:5999/mcp"}"#;
    let cases = [
        (MAIN, "#!/usr/bin/env node\n", "".into(), "package", "has no `#!` line"),
        (
            "package.json",
            r#""type""#,
            r#""files": ["dist/typescript"], "type""#.into(),
            "package",
            "was not packed",
        ),
        ("package.json", "src/main.js", "src/index.js".into(), "package", "which was not packed"),
        (
            MAIN,
            ANCHOR,
            before("import 'typescript';"),
            "package",
            "`typescript`, which is only a development dependency",
        ),
        (
            MAIN,
            ANCHOR,
            before("if (!process.env.TEAM_ID) throw new Error('TEAM_ID is required');"),
            "variables",
            "`TEAM_ID`",
        ),
        (
            "package.json",
            NAME,
            "io.github.example/other".into(),
            "ownership",
            "names `io.github.example/other`",
        ),
        (
            "server.json",
            r#""0.1.0","transport""#,
            r#""0.0.9","transport""#.into(),
            "identity",
            "version 0.0.9",
        ),
        (
            "server.json",
            "mcpbench-incidents-typescript",
            "incidents".into(),
            "identity",
            "the package `incidents`",
        ),
        ("server.json", r#"{"type":"stdio"}"#, http.into(), "transport", "nothing listens"),
    ];
    for (file, old, new, rule, words) in cases {
        let timeout = if rule == "transport" { " --timeout 3s" } else { "" };
        let ran = Checkout::typescript()
            .replace(file, old, &new)
            .pack_and_run(&format!("{CHECK}{timeout}"));
        assert_found(&ran, &format!("publish/{rule}"), words);
    }
}

#[test]
fn each_fault_of_a_wheel_is_found() {
    let unpacked = Checkout::python().replace("pyproject.toml", r#""incident_log", "#, "");
    assert_found(
        &unpacked.pack_and_run(CHECK),
        "publish/package",
        "`incident_log`, which is neither packed",
    );

    let dependencies = r#"dependencies = ["mcp>=2.1.1,<3", "pyjwt[crypto]", "typing-extensions"]"#;
    let extra = "optional-dependencies.dev = ['mcp']";
    let for_development = Checkout::python().replace("pyproject.toml", dependencies, extra);
    let unmarked = for_development.replace("README.md", "/incidents", "/incidents-2");
    // Without uv, pip installs it.
    let (file, programs) = (unmarked.pack(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(
        interop("tools/bin/python").canonicalize().unwrap(),
        programs.path().join("python3"),
    )
    .unwrap();
    let mut command =
        audit_command(&["--package", file, "--config", "server.json", "--only", "publish"], &[]);
    let ran = finish(
        command
            .current_dir(unmarked.0.path())
            .env("PATH", programs.path())
            .env("PIP_NO_INDEX", "1"),
    );
    assert_eq!(ran.serious(), ["publish/package", "publish/ownership"], "{ran:?}");
    assert!(ran.stdout.contains("`mcp`, which is only a development dependency"));
}

#[test]
fn the_package_takes_the_tests_and_arguments_of_the_checkout_and_runs_scripts_only_if_asked() {
    let checkout = Checkout::typescript();
    let mark = checkout.0.path().join("mark");
    let script = format!(r#""postinstall": "touch {}", "build""#, mark.display());
    let checkout = checkout.replace("package.json", r#""build""#, &script);
    let tests = format!(
        "[[target]]\nname = 'a'\ncommand = 'node {MAIN} --failing-tool'\n\
         [[test]]\nname = 'lists'\n[[test.step]]\nlist = 'tools'\nexpect.contains = 'check_database'"
    );
    checkout.write("mcpbench.toml", tests);
    let target = checkout.pack_and_run("--only publish/package").target();
    assert_eq!(target["command"], "mcpbench-incidents-typescript --failing-tool");
    assert_eq!(target["tests"][0]["outcome"], "pass");
    assert!(!mark.exists() && target["warnings"].to_string().contains("--install-scripts"));
    checkout.pack_and_run("--only catalogue/description --skip tests --install-scripts");
    assert!(mark.exists());
}

#[test]
fn actionlint_passes_the_release_workflow_of_the_manual() {
    let page = fs::read_to_string(root().join("docs/publishing.md")).unwrap();
    let project = Checkout(tempfile::tempdir().unwrap());
    project.write(
        ".github/workflows/release.yml",
        page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    project.write("tools/mcpbench/action.yml", fs::read(root().join("action.yml")).unwrap());
    project.write(".git/HEAD", "");
    let ran =
        finish(Command::new(interop("actionlint/bin/actionlint")).current_dir(project.0.path()));
    assert_eq!(ran.code, 0, "{ran:?}");
}
