//! A step's `backend` and `expect.requests`.

use super::*;

/// Runs one test of these steps, with no recording.
fn test(steps: &str) -> Ran {
    Project::new("https://api.shop.test", &format!("[[test]]\nname = 'one'\n{steps}"))
        .run(&["test"])
}

#[test]
fn answers_are_used_in_turn_with_captured_values_and_requests_are_checked() {
    let ran = test(
        r#"
[[test.step]]
tool = "create_order"
arguments = { item = "jam" }
backend = [{ request = "POST https://api.shop.test/orders", status = 201, json = { id = 7 } }]
capture = { id = "[0-9]+" }
expect.requests = [{ request = "POST /orders", json = { count = 1, item = "jam" }, headers = { authorization = "Bearer dummy" } }]

[[test.step]]
tool = "get_order"
arguments = { id = "{id}" }
backend = [
  { request = "GET /orders/{id}", status = 429, headers = { retry-after = 0 } },
  { request = "GET /orders/{id}", json = { state = "open", customer = 3 }, delay = "10ms" },
  { request = "GET /customers/3", body = '"Ada"' },
]
expect.contains = ["open", "Ada"]
expect.requests = [{ request = "GET /customers/3" }, { request = "GET /orders/7" }, { request = "GET /orders/7" }]

[[test.step]]
tool = "list_orders"
backend = [{ request = "GET /orders", status = 429, headers = { retry-after = "0" } }]
expect = { error = true, contains = "429", requests = [{ request = "GET /orders" }, { request = "GET /orders" }] }

[[test.step]]
tool = "list_orders"
backend = [{ request = "GET /orders", fault = "reset" }]
expect = { error = true, contains = "could not be reached" }
"#,
    );
    assert_says(&ran, 0, &[]);
    assert!(!ran.stdout.contains("rate limit") && !ran.stdout.contains("not used"), "{ran:?}");
}

#[test]
fn silence_lasts_until_the_server_gives_up() {
    let steps = "env = { SHOP_TIMEOUT_MS = 2000 }\n[[test.step]]\ntool = 'list_orders'\n\
                 backend = [{ request = 'GET /orders', fault = 'silence' }]\nexpect.error = true";
    let project = Project::new("http://api.shop.test", &format!("[[test]]\nname = 'one'\n{steps}"));
    let test = project.run(&["test", "--format", "json"]).target()["tests"][0].take();
    assert!(test["outcome"] == "pass" && test["ms"].as_f64() >= Some(2000.0), "{test}");
}

#[test]
fn other_requests_than_the_step_names_fail_it() {
    let step = |more: &str| {
        test(&format!(
            "[[test.step]]\ntool = 'create_order'\narguments = {{ item = 'jam' }}\n{more}"
        ))
    };
    let expecting = |requests: &str| {
        step(&format!(
            "backend = [{{ request = 'POST /orders', json = 1 }}]\nexpect.requests = [{requests}]"
        ))
    };
    assert_says(&expecting(""), 1, &["expected: no request", "actual: POST api.shop.test/orders"]);
    assert_says(
        &expecting("{ request = 'POST /orders', json = { item = 'jam' } }"),
        1,
        &[r#""count":1"#],
    );
    assert_says(
        &expecting("{ request = 'POST /orders', headers = { x-plan = 'free' } }"),
        1,
        &["no x-plan header"],
    );
    assert_says(
        &expecting("{ request = 'POST https://other.test/orders' }"),
        1,
        &["sent other requests"],
    );
    // The tool fails as the step expects, but for another reason.
    let ran = step("backend = [{ request = 'POST /order', status = 500 }]\nexpect.error = true");
    assert_says(&ran, 1, &["no answer", "The nearest is the step's POST /order"]);
    let ran =
        step("backend = [{ request = 'POST /orders', json = 1 }, { request = 'GET /stock' }]");
    assert_says(&ran, 0, &["an answer to GET /stock that was not used"]);
}

#[test]
fn answers_that_no_request_reached_fail_the_step() {
    let ran = test("[[test.step]]\nlist = 'tools'\nbackend = [{ request = 'GET /orders' }]");
    assert_says(&ran, 1, &["sent no request to the stand-in"]);
}

#[test]
fn a_mistake_is_placed_at_its_line() {
    for (line, words) in [
        ("backend = [{ request = '/orders' }]", "a method and a path"),
        ("backend = [{ request = 'GET /', status = 99 }]", "from 200 to 599"),
        ("backend = [{ request = 'GET /', fault = 'reset', status = 500 }]", "or else a fault"),
        ("backend = [{ request = 'GET /', headers = { 'a b' = 'c' } }]", "the header a b"),
        ("expect.requests = [{ request = 'GET orders' }]", "a method and a path"),
    ] {
        assert_says(
            &test(&format!("[[test.step]]\ntool = 'list_orders'\n{line}")),
            2,
            &["mcpbench.toml:5", words],
        );
    }
}
