//! What the stand-in for a backend adds to a request, and its faults to a run.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{fixture, interop, mcpbench, root};
use crate::usage::measure;
use crate::{Table, in_turns, run};

#[path = "../../tests/support/shop_api.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod shop_api;

const URL: &str = "https://api.shop.test";

pub fn part(table: &mut Table) {
    let (folder, api) = (tempfile::tempdir().unwrap(), shop_api::ShopApi::start());
    let folder = folder.path();
    write_project(folder, 1);
    let per_call = |url: &str, options: &[&str]| {
        let mut command =
            mcpbench(["load", "--format", "json", "--duration", "1s", "--concurrency", "1"]);
        command.args(["--call", r#"get_order={"id":"0"}"#, "-e", &format!("SHOP_URL={url}")]);
        command.args(options).args(["--", &fixture(), "--quirk", "shop"]).current_dir(folder);
        1000.0 / measure(&mut command).json()["targets"][0]["load"]["per_second"].as_f64().unwrap()
    };
    let replay = ["--sandbox", "--backend", "shop.har"];
    let (replayed, direct) = in_turns(5, || per_call(URL, &replay), || per_call(&api.url, &[]));
    let what = "A replayed request, over TLS in the sandbox: added to a plain one on loopback";
    table.row(what, "ms", (replayed - direct, 1.0), "at most 1 ms", |it| it <= 1.0);

    let replay_all = |entries| {
        write_project(folder, entries);
        measure(mcpbench(["test", "--backend", "shop.har"]).current_dir(folder)).ms
    };
    let times = in_turns(3, || replay_all(10_000), || replay_all(1_000));
    let what = "A test that replays 10,000 entries, against 1,000";
    table.row(what, "ms", times, "at most 11×", |it| it <= 11.0);

    let (node, script) = (interop("node/bin/node"), root().join("fixtures/peers/api-server.mjs"));
    let (node, script, packages) =
        (node.to_str().unwrap(), script.to_str().unwrap(), interop("peers"));
    let sandboxed = |more: &[&str]| {
        let fixed =
            ["--sandbox", "--sandbox-path", packages.to_str().unwrap(), "--fail-on", "never"];
        run(&[&fixed, more].concat(), &[node, script]).ms
    };
    let times = in_turns(3, || sandboxed(&[]), || sandboxed(&["--skip", "backend"]));
    let what = "Default run with `--sandbox` on 50 tools, against `--skip backend`";
    table.row(what, "ms", times, "at most 2×", |it| it <= 2.0);
}

/// A recording of so many orders, and a test that gets each of them.
fn write_project(folder: &Path, orders: usize) {
    let entry = |id| {
        let response = json!({"status": 200, "content": {"text": json!({"id": id}).to_string()}});
        json!({"request": {"method": "GET", "url": format!("{URL}/orders/{id}")}, "response": response})
    };
    let entries: Value = (0..orders).map(entry).collect();
    fs::write(folder.join("shop.har"), json!({"log": {"entries": entries}}).to_string()).unwrap();
    let step = |id| format!("{{ tool = 'get_order', arguments = {{ id = '{id}' }} }},\n");
    let settings = format!(
        "[[target]]\nname = 'shop'\ncommand = [{:?}, '--quirk', 'shop']\nenv.SHOP_URL = '{URL}'\n\
         [[test]]\nname = 'all'\nstep = [{}]\n",
        fixture(),
        String::from_iter((0..orders).map(step)),
    );
    fs::write(folder.join("mcpbench.toml"), settings).unwrap();
}
