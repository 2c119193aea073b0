//! Tools whose handlers do not match their schemas.

use std::collections::HashSet;

use serde_json::Value;

use crate::guess::{Confidence, Guess, argument};
use crate::protocol::{codes, json, schema};
use crate::record::Exchange;
use crate::record::ProbeSet::{GeneratedCalls, ToolCalls};
use crate::record::probes::GENERATED;
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, blame};
use crate::text;

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "result/handler-mismatch",
    needs: Passive(&[ToolCalls, GeneratedCalls]),
    spec: "server/tools#tool",
    summary: "a tool wants an argument that its schema lacks or calls optional, or refuses one that its schema has",
    why: "A model writes its calls from the schema, so none of them can work. An unknown id or a dead backend is not meant.",
    fix: "Use the same names in the input schema and in the handler, or derive one from the other.",
    idle: "no tool was called",
    check: handler_mismatch,
    ..Rule::WARNING
}];

fn handler_mismatch(j: &mut Judge) {
    let tools = j.tools_by_name();
    let calls = j.tool_calls().filter(|x| blame::is_plain_call(x) && x.reply.is_some());
    for call in calls.chain(j.answered(GENERATED)) {
        let Some(tool) = tools.get(&(call.revision, call.subject())) else { continue };
        j.pass();
        let input = &tool["inputSchema"];
        let optional = || always_demanded(j, call, input).map(needs_optional);
        if let Some((key, deed)) = mismatch(call, input).or_else(optional) {
            j.fail(key, format!("`{}` {deed}", call.subject())).on(call);
        }
    }
}

fn needs_optional(name: &str) -> (&'static str, String) {
    ("optional", format!("needs `{name}`, which its schema calls optional"))
}

/// How the failure of `call` contradicts the schema: a key, and words to follow the tool's name.
pub(super) fn mismatch(call: &Exchange, input: &Value) -> Option<(&'static str, String)> {
    let words = call.has_failed().then(|| call.words())?;
    let said = text::clip(&words, 2_000);
    let (described, takes_anything) = properties(input);
    let sent = &call.request.params["arguments"];
    if let Some(name) = argument::unexpected(&said).and_then(Guess::sure)
        && sent.get(&name).is_some()
        && described.contains(&name)
    {
        return Some(("refused", format!("refuses `{name}`, which its schema has")));
    }
    if let Some(name) = unsent_but_read(&said, input, sent) {
        return Some(needs_optional(name));
    }
    let is_about_params = call.error_code() == Some(codes::INVALID_PARAMS);
    let name = &*argument::missing(&said, is_about_params)?.sure()?;
    let is_own_value = sent.as_object()?.values().any(|value| value == name);
    // A message may spell a name for people, and an optional argument may be needed in some cases.
    let is_left_out = |it: &String| sent.get(it).is_none() && text::words(it) == text::words(name);
    let is_excused = described.contains(name) || described.iter().any(is_left_out);
    (!takes_anything && !is_own_value && !is_excused)
        .then(|| ("unlisted", format!("wants the argument `{name}`, which its schema lacks")))
}

/// The optional argument that `call` failed for want of. It may be needed in some cases only, so
/// every call without it must have failed so, and a call with it must have got further.
fn always_demanded<'a>(j: &Judge, call: &Exchange, input: &'a Value) -> Option<&'a str> {
    let lacks = |x: &Exchange, name: &str| x.request.params["arguments"].get(name).is_none();
    let is_demanded = |x: &Exchange, name: &str| {
        let description = input["properties"][name]["description"].as_str().unwrap_or_default();
        x.has_failed()
            && argument::demanded(&text::clip(&x.words(), 2_000), name, description)
                == Some(Confidence::High)
    };
    let names = json::entries(&input["properties"]).map(|(name, _)| &**name);
    let mut optional = names.filter(|name| schema::required(input).all(|it| it != *name));
    let name = optional.find(|name| lacks(call, name) && is_demanded(call, name))?;
    let calls = j.tool_calls().filter(|x| x.subject() == call.subject() && x.reply.is_some());
    let (without, with): (Vec<_>, Vec<_>) = calls.partition(|x| lacks(x, name));
    let is_always = without.iter().all(|x| is_demanded(x, name));
    (is_always && with.iter().any(|x| !is_demanded(x, name))).then_some(name)
}

/// The optional argument that was left out, and of which a JavaScript handler has read a member.
fn unsent_but_read<'a>(said: &str, input: &'a Value, sent: &Value) -> Option<&'a str> {
    let member = &argument::member_of_undefined(said)?.sure()?;
    let is_optional =
        |name: &str| sent.get(name).is_none() && schema::required(input).all(|it| it != name);
    let mut properties = json::entries(&input["properties"]);
    let found =
        properties.find(|(name, it)| is_optional(name) && it["properties"].get(member).is_some());
    found.map(|(name, _)| &**name)
}

/// The names of the properties at any depth, and whether some argument may hold any others.
fn properties(input: &Value) -> (HashSet<String>, bool) {
    let (mut names, mut takes_anything) = (HashSet::new(), false);
    schema::walk(input, &mut |path, node| {
        if let [.., keyword, name] = path
            && keyword == "properties"
        {
            names.insert(name.clone());
            takes_anything |= node.get("properties").is_none()
                && matches!(&**name, "args" | "arguments" | "params" | "parameters" | "payload");
        }
        let is_free = schema::types(node).contains(&"object") && node.get("properties").is_none();
        takes_anything |= (is_free && !path.is_empty())
            || node["$ref"].as_str().is_some_and(|it| !it.starts_with('#'));
    });
    (names, takes_anything)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use crate::protocol::{ListKind, Revision};
    use crate::record::Request;
    use crate::record::probes::CALL;
    use crate::rules::testing::Case;

    fn failing(said: &str) -> String {
        let text = json!({"type": "string"});
        let options = json!({"type": "object", "properties": {"depth": text}});
        let schema = json!({"type": "object", "properties": {"filePath": text, "pageId": text, "options": options}});
        let tool = json!({"name": "read", "inputSchema": schema});
        Case::stdio(Revision::NEWEST_LEGACY)
            .list(ListKind::Tools, json!([tool]))
            .send(Request::tool_call(CALL, &tool, json!({"filePath": "test"})))
            .result(json!({"content": [{"type": "text", "text": said}], "isError": true}))
            .judge("result/handler-mismatch")
    }

    #[test]
    fn a_name_that_the_schema_lacks_is_found_in_the_words_of_each_validator() {
        for said in [
            "Missing required parameter: file_path",
            "read() missing 1 required positional argument: 'file_path'",
            "1 validation error for readArguments\nfile_path\n  Field required [type=missing]",
            "failed to deserialize parameters: missing field `file_path`",
            r#"Invalid arguments: [{"path": ["file_path"], "message": "Required"}]"#,
        ] {
            let expected =
                "unlisted: `read` wants the argument `file_path`, which its schema lacks";
            assert_eq!(failing(said), expected, "{said}");
        }
        assert_snapshot!(failing("Cannot read properties of undefined (reading 'depth')"), @"optional: `read` needs `options`, which its schema calls optional");
        assert_snapshot!(failing("read() got an unexpected keyword argument 'filePath'"), @"refused: `read` refuses `filePath`, which its schema has");
    }

    #[test]
    fn an_optional_argument_is_blamed_only_if_no_call_works_without_it() {
        let judge = |calls: &[(serde_json::Value, &str)]| {
            let tool =
                json!({"name": "read", "inputSchema": {"properties": {"pageId": {}, "mode": {}}}});
            let mut case =
                Case::stdio(Revision::NEWEST_LEGACY).list(ListKind::Tools, json!([tool]));
            for (arguments, said) in calls {
                let result = json!({"content": [{"type": "text", "text": said}], "isError": *said != "Done"});
                case = case.send(Request::tool_call(CALL, &tool, arguments.clone())).result(result);
            }
            case.judge("result/handler-mismatch")
        };
        let with = (json!({"pageId": "a"}), "No such page");
        for said in [
            "Error: pageId is required",
            "Missing required parameter: page_id",
            "Please provide a page id.",
        ] {
            let found = "optional: `read` needs `pageId`, which its schema calls optional";
            assert_eq!(judge(&[(json!({}), said), with.clone()]), found, "{said}");
            assert_eq!(judge(&[(json!({}), said)]), "pass", "{said}");
            assert_eq!(
                judge(&[(json!({}), said), with.clone(), (json!({"mode": "all"}), "Done")]),
                "pass"
            );
        }
        for said in ["pageId is required when mode is one", "Either a title or pageId is required"]
        {
            assert_eq!(judge(&[(json!({}), said), with.clone()]), "pass", "{said}");
        }
    }

    #[test]
    fn an_ordinary_failure_is_not_blamed() {
        for said in [
            "No file 'test'",
            "Cannot read properties of undefined (reading 'title')",
            "Missing required parameter: page_id",
            "Missing required parameter: api_key",
            "Missing required parameter: either a page or a file",
            "The API said: Missing required parameter: 'q'",
            "1 validation error for Page\ntitle\n  Field required",
        ] {
            assert_eq!(failing(said), "pass", "{said}");
        }
    }
}
