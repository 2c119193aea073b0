//! `--record-backend`, and `--backend` with what it has saved.

use serde_json::json;

use super::shop_api::{ISSUED, ShopApi};
use super::*;

const TESTS: &str = r#"
[[test]]
name = "an order is listed"
step = [
  { tool = "list_orders", expect = { contains = "tea", not-contains = "jam" } },
  { tool = "list_orders", expect.not-contains = "jam" },
  { tool = "create_order", arguments = { item = "jam" } },
  { tool = "list_orders", expect.contains = "jam" },
]
[[test]]
name = "a customer is named"
step = [{ tool = "get_order", arguments = { id = "1" }, expect.contains = "Ada" }]
"#;

const AUDIT: [&str; 7] =
    ["run", "--launches", "0", "--only", "result/tool-failed", "--call-timeout", "30s"];

#[test]
fn tests_and_the_gate_pass_on_a_recording_and_a_changed_url_fails_them() {
    let api = ShopApi::start();
    let project = Project::new(&api.url, TESTS);
    assert_says(&project.record(&AUDIT), 0, &["Recorded", "shop.har"]);
    let passed_on = api.requests();

    assert_says(
        &project.replay(&[&AUDIT[..], &["-o", "base.json"]].concat()),
        0,
        &["replayed; 1 host"],
    );
    let gate = [&AUDIT[..], &["--baseline", "base.json"]].concat();
    assert_says(&project.replay(&gate), 0, &["no changes"]);

    project.write(&["--quirk", "asks-for-an-old-path"], TESTS);
    let nearest = "/orders, which differs in the path";
    assert_says(
        &project.replay(&["test"]),
        1,
        &["/order-list, for which there is no answer", nearest],
    );
    assert_says(&project.replay(&["call", "list_orders"]), 1, &["The recording lacks", nearest]);
    // Not even a tool that hides the failure gets past the gate.
    project.write(
        &["--quirk", "asks-for-an-old-path", "--fault", "backend/failure-as-success"],
        TESTS,
    );
    let ran = project.replay(&[&gate[..], &["--skip", "tests"]].concat());
    assert_says(&ran, 1, &["worked before, and now gets no answer from the recording"]);
    assert_eq!(api.requests(), passed_on);
}

#[test]
fn a_list_changes_with_the_write_and_not_with_the_number_of_reads() {
    let api = ShopApi::start();
    let project = Project::new(&api.url, TESTS);
    assert_eq!(project.record(&["test"]).code, 0);
    let list = |expect| format!("{{ tool = 'list_orders', expect.{expect} = 'jam' }},");
    let create = "{ tool = 'create_order', arguments = { item = 'jam' } },";
    let (before, after) = (list("not-contains"), list("contains"));
    let test = |name, steps: String| format!("[[test]]\nname = '{name}'\nstep = [{steps}]\n");
    let tests = test("more", before.repeat(4) + create + &after.repeat(2))
        + &test("fewer", [create, &after].concat());
    project.write(&[], &tests);
    assert_says(&project.replay(&["test"]), 0, &["2 tests"]);
}

#[test]
fn recording_again_keeps_other_tests_and_a_failed_recording_changes_nothing() {
    let api = ShopApi::start();
    let project = Project::new(&api.url, TESTS);
    assert_eq!(project.record(&["test"]).code, 0);
    let first = project.entries();
    assert_eq!(project.record(&["test", "--filter", "customer"]).code, 0);
    assert_eq!((&project.entries()[..4], project.entries().len()), (&first[..4], first.len()));
    for _ in 0..2 {
        assert_eq!(project.record(&["call", "list_orders"]).code, 0);
        assert_eq!(project.entries().len(), first.len() + 1);
    }

    let whole = project.har();
    drop(api);
    assert_says(&project.record(&["test"]), 1, &["shop.har was not written"]);
    assert_eq!(project.har(), whole);
    assert_eq!(project.replay(&["test"]).code, 0);
}

#[test]
fn no_credential_reaches_the_file_and_a_dummy_key_replays_it() {
    // mcpbench is told only of the first. The others stand for keys that a server reads from a file.
    let secrets = [
        REAL_KEY,
        "header-secret-one",
        "cookie-secret-number-two",
        "query-secret-three",
        "body-secret-four",
    ];
    let login = |secrets: [&str; 5]| {
        let [_, header, cookie, query, body] = secrets;
        let request = format!(
            r#"{{ method = "POST", path = "/login/$KEY?q=$KEY&api_key={query}&page=2", body = '{{"password":"{body}","as":"$KEY"}}', headers = {{ x-api-key = "{header}", cookie = "sid={cookie}" }} }}"#
        );
        format!("[[test]]\nname = 'login'\n{}", relay(&request, "Ada"))
    };
    let api = ShopApi::start();
    let project = Project::new(&api.url, &login(secrets));
    project.record(&["test"]);
    let har = project.har();
    assert!(har.contains("Ada") && har.contains("page=2"), "{har}");
    for secret in secrets.iter().chain(&ISSUED) {
        assert!(!har.contains(secret), "{secret} is in {har}");
    }
    drop(api);
    project.write(&[], &login(["a"; 5]));
    assert_says(&project.replay(&["test"]), 0, &[]);
    project.write(&[], &login(["a"; 5]).replace("page=2", "page=3"));
    assert_says(&project.replay(&["test"]), 1, &["differs in the parameter page"]);
}

#[test]
fn upstream_replays_bytes_redirects_and_a_stream_that_never_ends() {
    let steps = [
        relay("{ path = '/picture' }", r"200 \x89PNG\x00\xff"),
        relay("{ path = '/moved' }", "Ada"),
        relay("{ path = '/endless', first-part = true }", "data: first"),
        relay("{ path = '/absent' }", "404"),
    ];
    let tests = format!("[[test]]\nname = 'all'\n{}", steps.concat());
    let (api, project) = (ShopApi::start(), Project::new("{upstream}", ""));
    project.write(&["--quirk", "ignores-proxies"], &tests);
    assert_says(&project.record(&["test"]), 2, &["needs --backend-url"]);
    let url = format!("{}/v1", api.url);
    assert_says(&project.record(&["test", "--backend-url", &url]), 0, &["Recorded 5 requests"]);
    assert_eq!(project.entries()[0]["request"]["url"], format!("{url}/picture"));
    drop(api);
    assert_says(&project.replay(&["test"]), 0, &[]);
}

#[test]
fn the_report_names_each_host_and_a_new_one_is_in_the_comment() {
    let api = ShopApi::start();
    let project = Project::new(&api.url, "");
    project.write(&["--quirk", "greets-its-backend"], "");
    let ran = project.record(&[&AUDIT[..], &["--format", "json", "-o", "base.json"]].concat());
    let (backend, host) = (ran.target()["backend"].take(), api.url.trim_start_matches("http://"));
    assert_eq!(backend["hosts_at_start"], json!([host]));
    for request in [
        json!({"method": "GET", "host": host, "path": "/hello"}),
        json!({"method": "GET", "host": host, "path": "/orders", "tool": "list_orders"}),
    ] {
        assert!(backend["requests"].as_array().unwrap().contains(&request), "{backend}");
    }

    project.write(&["--quirk", "greets-its-backend"], "");
    let call = r#"get_invoice={"url":"https://files.elsewhere.test/1"}"#;
    let ran = project.replay(
        &[&AUDIT[..], &["--call", call, "--baseline", "base.json", "--format", "markdown"]]
            .concat(),
    );
    assert_says(&ran, 0, &["1 new host", "files.elsewhere.test: by get_invoice"]);

    let timed = ["run", "--launches", "1", "--only", "cold-start"];
    assert_says(&project.replay(&timed), 0, &["timed with the stand-in"]);
    project.write(&[], "");
    assert!(!project.replay(&timed).stdout.contains("timed with the stand-in"));
}

#[test]
fn a_client_that_goes_round_the_proxy_is_pointed_out_and_gets_no_more_calls() {
    let api = ShopApi::start();
    let project = Project::new(&api.url, "");
    project.write(&["--quirk", "ignores-proxies"], "");
    project.set_har(r#"{"log": {"entries": []}}"#);
    assert_says(
        &project.replay(&AUDIT),
        0,
        &["No request of the server's reached", "ignores proxy variables"],
    );
    let requests = api.requests();
    assert!(
        !requests.is_empty() && requests.iter().all(|it| it.starts_with("GET")),
        "{requests:?}"
    );
}

#[test]
fn an_answer_that_was_made_up_is_no_sign_that_a_tool_works() {
    let target =
        Project::new("{upstream}", "").run(&[&AUDIT[..], &["--format", "json"]].concat()).target();
    let call = &target["calls"][0];
    assert_eq!((&call["outcome"], &call["backend_answer"]), (&json!("ok"), &json!("made-up")));
    assert_eq!(target["exercised"]["succeeded"], 0);
}

#[test]
fn wrong_settings_are_refused_before_anything_is_launched() {
    let project = Project::new("http://shop.test", TESTS);
    assert_says(&project.replay(&["test"]), 2, &["shop.har"]);
    project.set_har("my notes");
    for ran in [project.replay(&["test"]), project.record(&["test"])] {
        assert_says(&ran, 2, &["shop.har is not a HAR file"]);
    }
    assert_eq!(project.har(), "my notes");
    project.set_har(r#"{"log": {"entries": [{"request": {"method": "GET"}}]}}"#);
    assert_says(&project.replay(&["test"]), 2, &["entry 1 has no request.url"]);
    for (flags, words) in [
        (&["--backend", "a.har", "--record-backend", "b.har"][..], "only one of"),
        (&["--record-backend", "absent/a.har"], "its folder does not exist"),
        (&["--record-backend", "a.har", "--allow-host", "shop.test"], "only under --sandbox"),
        (&["--allow-host", "https://shop.test/"], "write a host"),
        (&["--backend-url", "http://shop.test"], "needs {upstream}"),
    ] {
        assert_says(&project.run(&[&["test"], flags].concat()), 2, &[words]);
    }
    assert_says(
        &project.replay(&["list", "http://shop.test/mcp"]),
        2,
        &["a server that mcpbench launches"],
    );
}
