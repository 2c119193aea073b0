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
    write_har(folder, ["/orders".into()]);
    let per_call = |url: &str, options: &[&str]| {
        let mut command =
            mcpbench(["load", "--format", "json", "--duration", "1s", "--concurrency", "1"]);
        command.args(["--call", "list_orders", "-e", &format!("SHOP_URL={url}")]);
        command.args(options).args(["--", &fixture(), "--quirk", "shop"]).current_dir(folder);
        1000.0 / measure(&mut command).json()["targets"][0]["load"]["per_second"].as_f64().unwrap()
    };
    let replay = ["--sandbox", "--backend", "shop.har"];
    let (replayed, direct) = in_turns(5, || per_call(URL, &replay), || per_call(&api.url, &[]));
    let what = "A replayed request, over TLS in the sandbox: added to a plain one on loopback";
    table.row(what, "ms", (replayed - direct, 1.0), "at most 1 ms", |it| it <= 1.0);

    let replay_all = |entries| {
        write_project(folder, entries);
        let mut command = mcpbench(["test", "--backend", "shop.har", "--format", "json"]);
        let tested = measure(command.current_dir(folder));
        assert_eq!(tested.json()["targets"][0]["tests"][0]["outcome"], "pass");
        tested.ms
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

fn write_har(folder: &Path, paths: impl IntoIterator<Item = String>) {
    let entry = |path: String| {
        let response =
            json!({"status": 200, "content": {"text": json!({"path": path}).to_string()}});
        json!({"request": {"method": "GET", "url": format!("{URL}{path}")}, "response": response})
    };
    let entries: Value = paths.into_iter().map(entry).collect();
    fs::write(folder.join("shop.har"), json!({"log": {"entries": entries}}).to_string()).unwrap();
}

/// A recording of so many orders, and a test that gets each of them.
fn write_project(folder: &Path, orders: usize) {
    write_har(folder, (0..orders).map(|id| format!("/orders/{id}")));
    let step = |id| format!("{{ tool = 'get_order', arguments = {{ id = '{id}' }} }},\n");
    let settings = format!(
        "[[target]]\nname = 'shop'\ncommand = [{:?}, '--quirk', 'shop']\nenv.SHOP_URL = '{URL}'\n\
         [[test]]\nname = 'all'\nstep = [{}]\n",
        fixture(),
        String::from_iter((0..orders).map(step)),
    );
    fs::write(folder.join("mcpbench.toml"), settings).unwrap();
}
