use insta::assert_snapshot;
use serde_json::json;

use crate::protocol::{ListKind, Revision};
use crate::record::Request;
use crate::record::probes::READ_APP;
use crate::rules::testing::Case;

#[test]
fn only_the_metadata_of_an_app_is_judged() {
    let judge = |meta| {
        let tools = json!([{"name": "a", "_meta": meta}]);
        Case::stdio(Revision::NEWEST).list(ListKind::Tools, tools).judge("app/tool-meta")
    };
    assert_snapshot!(judge(json!({"ui": "compact"})), @"skip: no tool has an app");
    assert_snapshot!(judge(json!({"ui/resourceUri": "ui://a"})), @"pass");
    assert_snapshot!(judge(json!({"ui": {"resourceUri": "ui://a", "visibility": null}})), @"pass");
    assert_snapshot!(judge(json!({"ui": {"resourceUri": "a.html"}})), @"scheme: `a` names `a.html` for its app, which is no `ui://` URI");
}

#[test]
fn an_app_is_there_and_is_a_page() {
    const ID: &str = "app/resource";
    let read = || {
        let request = Request::new(READ_APP, "resources/read", json!({"uri": "ui://a"}));
        Case::stdio(Revision::NEWEST).send(request)
    };
    let page = |key: &str, body: &str| {
        let contents = json!([{"mimeType": "text/html; profile=mcp-app", key: body}]);
        read().result(json!({"contents": contents})).judge(ID)
    };
    assert_snapshot!(page("blob", "PHA+"), @"pass");
    assert_snapshot!(page("text", "dist/app.html"), @"html: The app `ui://a` holds no HTML");
    assert_snapshot!(read().error(-32602).judge(ID), @"missing: A tool names the app `ui://a`, but resources/read got error -32602: Refused");
    assert_snapshot!(read().error(-32603).judge(ID), @"skip: resources/read got error -32603: Refused");
}
