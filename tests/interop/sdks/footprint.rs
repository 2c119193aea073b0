//! Packages, floors and launchers.

use std::fs;

use serde_json::{Value, json};

use super::*;

const ONCE: [&str; 4] = ["--only", "cold-start,footprint", "--launches", "1"];

fn loaded_of_installed(target: &Value) -> (usize, u64) {
    let footprint = &target["footprint"];
    let loaded = footprint["packages_loaded"].as_array().map(Vec::len);
    loaded.zip(footprint["packages_installed"].as_u64()).unwrap_or_else(|| panic!("{target}"))
}

fn reason<'a>(target: &'a Value, field: &str) -> &'a str {
    assert!(target["footprint"][field].is_null() && target["cold_start"][field].is_null());
    target["not_measured"][field].as_str().unwrap()
}

/// Whether the share stands out from the noise depends on the machine, so either answer will do.
fn assert_bypassed(target: &Value, launcher: &str, runtime: &str) {
    let timing = &target["cold_start"];
    assert_eq!(timing["launcher"], launcher, "{}", target["not_measured"]);
    assert!(timing["direct_samples_ms"][0].is_number());
    assert!(timing["launcher_ms"].is_number() || reason(target, "launcher_ms").contains("noise"));
    assert!(timing["runtime"].as_str().unwrap().starts_with(runtime));
    assert!(timing["runtime_ms"].as_f64() > Some(0.0));
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

#[test]
fn sdk_1_30_loads_8_of_94_packages() {
    let target = Sdk::TypeScriptV1.report(&ONCE, &[]);
    assert_eq!(loaded_of_installed(&target), (8, 94));
    assert_eq!(target["footprint"]["packages_loaded"][0], "@modelcontextprotocol/sdk");
    assert_eq!(target["footprint"]["bytes_installed"].as_u64().unwrap() / 1_000_000, 14);
    assert!(target["cold_start"]["runtime_ms"].as_f64() > Some(0.0));
    assert!(reason(&target, "executable_bytes").contains("node"));
}

#[test]
fn mcp_2_1_1_loads_18_of_28_packages_and_names_its_slowest_imports() {
    let target = Sdk::PythonOld.report(&ONCE, &[]);
    assert_eq!(loaded_of_installed(&target), (18, 28));
    let imports = target["cold_start"]["slowest_imports"].as_array().unwrap();
    assert!(imports.iter().any(|import| import["name"] == "mcp-types"), "{imports:?}");
    assert!(imports.is_sorted_by(|a, b| a["ms"].as_f64() >= b["ms"].as_f64()));
}

#[test]
fn npx_is_seen_through_on_stdio_and_over_http() {
    let prefix = installed("servers/typescript");
    let name = "mcpbench-incidents-typescript";
    let npx = ["npx", "--offline", "--no-install", "--prefix", &prefix, name];
    let target = report_of(&ONCE, &words(&npx));
    assert_eq!(loaded_of_installed(&target), (4, 8));
    assert_bypassed(&target, "npx", "node ");

    let server = [&npx[..], &["--http", "127.0.0.1:{port}"]].concat();
    let target = report_of(&[&ONCE[..], &[URL_ON_A_PORT]].concat(), &words(&server));
    assert_eq!(loaded_of_installed(&target), (8, 8));
    assert_bypassed(&target, "npx", "node ");
}

#[test]
fn through_uvx_the_servers_own_wheel_is_no_dependency() {
    let wheel = "servers/python-wheel/mcpbench_incidents_python-0.1.0-py3-none-any.whl";
    let server = [
        &installed("tools/bin/uvx"),
        "--offline",
        "--compile-bytecode",
        &format!("--cache-dir={}", installed("uv-cache")),
        &format!("--python={}", installed("tools/bin/python")),
        &format!("--constraints={}", source("servers/python/requirements-2.1.1.txt")),
        &format!("--from={}", installed(wheel)),
        "mcpbench-incidents-python",
    ];
    let target = report_of(&ONCE, &words(&server));
    assert_eq!(loaded_of_installed(&target), (18, 28));
    assert_bypassed(&target, "uvx", "python 3.");
}

#[test]
fn uv_run_is_seen_through() {
    let [python, script] = &Sdk::PythonOld.command(&[])[..] else { unreachable!() };
    let uv = installed("tools/bin/uv");
    let server =
        [&uv, "run", "--offline", "--no-cache", "--no-project", "--python", python, script];
    let target = report_of(&ONCE, &words(&server));
    assert_eq!(loaded_of_installed(&target), (18, 28));
    assert_bypassed(&target, "uv", "python 3.");
}

#[test]
fn a_node_script_has_packages_only_within_a_project_and_is_not_its_own_dependency() {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let main = json!(Sdk::TypeScript.command(&[])[1]);
    let measure = |script: &str| {
        let path = folder.path().join(script);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("process.title = 'renamed'; import({main});")).unwrap();
        let mut command = audit_command(&ONCE, &[&node(), path.to_str().unwrap()]);
        finish(command.env("TMPDIR", folder.path())).target()
    };
    let loose = measure("loose.cjs");
    assert!(reason(&loose, "packages_installed").contains("no package.json"));
    assert_eq!(loose["footprint"]["packages_loaded"].as_array().unwrap().len(), 4);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "a temporary folder is left");

    fs::create_dir_all(folder.path().join("node_modules/own")).unwrap();
    for manifest in ["package.json", "node_modules/own/package.json"] {
        fs::write(folder.path().join(manifest), "{}").unwrap();
    }
    assert_eq!(loaded_of_installed(&measure("node_modules/own/main.cjs")), (4, 8));
}

#[test]
fn a_global_python_has_no_packages_of_the_servers_and_keeps_its_sitecustomize() {
    let folder = tempfile::tempdir().unwrap();
    let global = interop("tools/bin/python").canonicalize().unwrap();
    fs::write(folder.path().join("sitecustomize.py"), "import sys; sys.customized = True").unwrap();
    let script = folder.path().join("server.py");
    let server = include_str!("bare_server.py");
    fs::write(&script, format!("import sys; assert sys.customized\n{server}")).unwrap();
    let path = format!("--env=PYTHONPATH={}", folder.path().display());
    let command = words(&[global.to_str().unwrap(), script.to_str().unwrap()]);
    let target = report_of(&[&ONCE[..], &[&path]].concat(), &command);
    assert!(reason(&target, "packages_installed").contains("global"));
    assert!(target["footprint"]["packages_loaded"].is_array(), "{}", target["not_measured"]);
}

#[test]
fn an_isolated_python_shows_what_is_installed_but_not_what_is_loaded() {
    let python = installed("servers/python-2.1.1/bin/python");
    let target =
        report_of(&ONCE, &words(&[&python, "-I", &source("tests/interop/sdks/bare_server.py")]));
    assert_eq!(target["footprint"]["packages_installed"], 28);
    assert!(reason(&target, "packages_loaded").contains("PYTHONPATH"));
}
