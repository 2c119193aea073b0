//! `--backend` with the habits of browsers and proxies, over TLS through the proxy variables.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::*;

fn entry(request: &str, posted: Value, status: u16, headers: Value, content: Value) -> Value {
    let (method, path) = request.split_once(' ').unwrap();
    let url = format!("https://api.shop.test{path}");
    let pair = |(name, value): (&String, &Value)| json!({"name": name, "value": value});
    let headers = Vec::from_iter(headers.as_object().unwrap().iter().map(pair));
    json!({
        "request": {"method": method, "url": url, "postData": posted, "headers": [{"name": ":authority", "value": "a"}]},
        "response": {"status": status, "headers": headers, "content": content},
    })
}

fn get(path: &str, status: u16, headers: Value, content: Value) -> Value {
    entry(&format!("GET {path}"), Value::Null, status, headers, content)
}

fn post(path: &str, posted: Value, text: &str) -> Value {
    entry(&format!("POST {path}"), posted, 200, json!({}), json!({"text": text}))
}

fn project(entries: &[Value], steps: &[String]) -> Project {
    let project = Project::new(
        "https://api.shop.test",
        &format!("[[test]]\nname = 'all'\n{}", steps.concat()),
    );
    let har = format!("{:#}", json!({"log": {"entries": entries}}));
    project.set_har(format!("\u{feff}{}", har.replace('\n', "\r\n")));
    project
}

#[test]
fn replies_are_replayed_however_their_tool_has_saved_them() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(b"still packed").unwrap();
    let packed = BASE64_STANDARD.encode(packed.finish().unwrap());
    let entries = [
        json!({"request": {"method": "GET", "url": "data:image/png;base64,AA=="}, "response": {"status": 200}}),
        get("/unpacked", 0, json!({}), json!({"size": 0})),
        get(
            "/unpacked",
            200,
            json!({"content-encoding": "br", "content-length": "3"}),
            json!({"text": "already unpacked"}),
        ),
        get(
            "/packed",
            200,
            json!({"Content-Encoding": "gzip"}),
            json!({"text": packed, "encoding": "base64"}),
        ),
        get("/cached#top", 304, json!({}), json!({"text": "from the cache"})),
        get(
            "/latin",
            200,
            json!({}),
            json!({"text": "café", "mimeType": "text/plain; charset=iso-8859-1"}),
        ),
        get("/moved", 302, json!({"location": "/cached"}), json!({"size": 20})),
        get(
            "/search?b=x%20y&a=1&api_key=Zk4wP8sN2vB6yH1mT5cX9Qb2",
            200,
            json!({}),
            json!({"text": "found"}),
        ),
    ];
    let steps = [
        relay("{ path = '/unpacked' }", "200 already unpacked"),
        relay("{ path = '/packed' }", "200 still packed"),
        relay("{ path = '/cached' }", "200 from the cache"),
        relay("{ path = '/latin' }", r"caf\xe9"),
        relay("{ path = '/moved' }", "from the cache"),
        relay("{ path = '/search?a=1&api_key=$KEY&b=x+y' }", "found"),
    ];
    assert_says(&project(&entries, &steps).replay(&["test"]), 0, &[]);
}

#[test]
fn a_body_matches_by_what_it_means() {
    let form = "application/x-www-form-urlencoded";
    let multipart = |boundary: &str| {
        format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--{boundary}--"
        )
    };
    let entries = [
        post("/json", json!({"text": r#"{"a": 1, "b": {"c": [9007199254740993]}}"#}), "odd"),
        post("/json", json!({"text": r#"{"a": 1, "b": {"c": [9007199254740992]}}"#}), "even"),
        post(
            "/form",
            json!({"mimeType": form, "params": [{"name": "a", "value": "x y"}, {"name": "b", "value": "2"}]}),
            "form",
        ),
        post(
            "/parts",
            json!({"mimeType": "multipart/form-data; boundary=old", "text": multipart("old")}),
            "parts",
        ),
        post("/any", Value::Null, "any"),
    ];
    let send = |path: &str, kind: &str, body: &str, expected| {
        relay(
            &format!(
                "{{ method = 'POST', path = '{path}', headers.content-type = '{kind}', body = {body:?} }}"
            ),
            expected,
        )
    };
    let steps = [
        send("/json", "application/json", r#"{"b":{"c":[9007199254740992]},"a":1}"#, "even"),
        send("/form", form, "b=2&a=x%20y", "form"),
        send("/parts", "multipart/form-data; boundary=new", &multipart("new"), "parts"),
        send("/any", "text/plain", "a time stamp", "any"),
    ];
    assert_says(&project(&entries, &steps).replay(&["test"]), 0, &[]);
    let other =
        [send("/json", "application/json", r#"{"a":2,"b":{"c":[9007199254740993]}}"#, "odd")];
    assert_says(&project(&entries, &other).replay(&["test"]), 1, &["differs in /a in the body"]);
}

#[test]
fn a_reply_that_was_saved_without_its_body_is_no_answer() {
    let entries = [get("/large", 200, json!({}), json!({"size": 90_000}))];
    let ran = project(&entries, &[relay("{ path = '/large' }", "200")]).replay(&["test"]);
    assert_says(&ran, 1, &["saved without the body of its reply"]);
}
