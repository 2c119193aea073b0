//! JSONPath queries over a result, and over the JSON that its texts hold.

use std::str::FromStr;

use serde_json::Value;
use serde_json_path::{JsonPath, ParseError};

use crate::limits::{Held, Limit};
use crate::pattern;
use crate::protocol::{content, exact};
use crate::record::Unmet;

/// A JSONPath query (RFC 9535), as the user wrote it.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    path: JsonPath,
}

impl FromStr for Query {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(Self { text: text.into(), path: text.parse()? })
    }
}

impl Query {
    /// The JSON pointer of each value that it selects.
    pub(crate) fn locate(&self, value: &Value) -> Vec<String> {
        let rounded = exact::rounded(value);
        self.path.query_located(&rounded).locations().map(|it| it.to_json_pointer()).collect()
    }

    /// The one value that it selects, or the list of them if there are several.
    pub(super) fn capture(&self, result: &Value) -> Result<Value, Unmet> {
        let absent = || Unmet::Absent { query: self.text.clone(), expected: None };
        one_or_all(self.select(result)?).ok_or_else(absent)
    }

    pub(super) fn expect(&self, result: &Value, expected: Value) -> Result<(), Unmet> {
        let (selected, query) = (self.select(result)?, self.text.clone());
        let is_that_list = expected.as_array().is_some_and(|list| {
            list.len() == selected.len()
                && selected.iter().zip(list).all(|(a, b)| exact::is_expected(a, b))
        });
        match one_or_all(selected) {
            _ if is_that_list && !self.is_singular() => Ok(()),
            Some(actual) if exact::is_expected(&actual, &expected) => Ok(()),
            Some(actual) => Err(Unmet::Differs { query, expected, actual: actual.into() }),
            None => Err(Unmet::Absent { query, expected: Some(expected) }),
        }
    }

    /// Looks into texts only if the result as it was sent has no match. So a text stays a string,
    /// and one that repeats the structured content gives no second match.
    fn select(&self, result: &Value) -> Result<Vec<Value>, Unmet> {
        let values_at = |pointers: Vec<String>, value: &Value| {
            Vec::from_iter(pointers.iter().filter_map(|it| value.pointer(it)).cloned())
        };
        let as_sent = self.locate(result);
        if !as_sent.is_empty() {
            return Ok(values_at(as_sent, result));
        }
        let mut held = Held::default();
        let texts = json_texts(result, &mut held).map_err(Unmet::TooLarge)?;
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let (mut opened, mut insides) = (result.clone(), Vec::new());
        for (pointer, value) in texts {
            *opened.pointer_mut(&pointer).expect("the text came from there") = value;
            insides.push(pointer + "/");
        }
        // A filter such as `length(@.text) < 5` is about the string, and must not see the JSON.
        let names_a_member = pattern!(r#"text['"]?\]?[.\[]"#).is_match(&self.text);
        let mut found = self.locate(&opened);
        found.retain(|it| names_a_member || insides.iter().any(|text| it.starts_with(text)));
        Ok(values_at(found, &opened))
    }

    /// Whether it has only names and indices, and so selects at most one value.
    fn is_singular(&self) -> bool {
        let names = pattern!(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#);
        !pattern!(r"[*?:,]|\.\.").is_match(&names.replace_all(&self.text, ""))
    }
}

/// Each text that is a JSON object or array, parsed, with its pointer.
fn json_texts(result: &Value, held: &mut Held) -> Result<Vec<(String, Value)>, Limit> {
    let mut texts = Vec::new();
    for (pointer, block) in content::located_blocks(result) {
        let parsed = content::json_in(block["text"].as_str().unwrap_or_default(), held)?;
        let is_structure = |it: &Value| it.is_object() || it.is_array();
        texts.extend(parsed.filter(is_structure).map(|value| (pointer + "/text", value)));
    }
    Ok(texts)
}

fn one_or_all(mut values: Vec<Value>) -> Option<Value> {
    if values.len() > 1 { Some(values.into()) } else { values.pop() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(result: &Value, query: &str, value: Value) -> bool {
        query.parse::<Query>().unwrap().expect(result, value).is_ok()
    }

    fn text(value: &Value) -> Value {
        json!({"type": "text", "text": value.to_string()})
    }

    #[test]
    fn a_query_stands_for_its_one_value_or_for_the_list_of_them() {
        let result = json!({"rows": [{"id": 1.0, "a:b": []}, {"id": 2, "~/": 3}], "one": [7]});
        let holds = |query, value| holds(&result, query, value);
        assert!(holds("$.rows[0].id", json!(1)) && !holds("$.rows[0].id", json!("1")));
        assert!(holds("$.rows[*].id", json!([1, 2])) && !holds("$.rows[*].id", json!(1)));
        assert!(holds("$.one[*]", json!([7])) && holds("$.one[*]", json!(7)));
        assert!(holds("$.rows[?@.id > 2]", json!([])) && holds("$.rows[0]['a:b']", json!([])));
        assert!(!holds("$.rows[1]['a:b']", json!([])) && !holds("$.one[0]", json!([7])));
        assert!(holds("$.rows[-1]['~/']", json!(3)) && holds("$.rows[::-1].id", json!([2, 1])));
        assert!(holds("$.rows[-1:].id", json!([2])) && holds("$", result.clone()));
    }

    #[test]
    fn a_query_sees_json_in_the_text_of_any_block() {
        let user = json!({"password": "abc"});
        for result in [
            json!({"content": [{"type": "text", "text": "Found:"}, text(&user)]}),
            json!({"content": [{"type": "resource", "resource": text(&json!([user]))}]}),
            json!({"contents": [text(&user)]}),
            json!({"messages": [{"content": text(&user)}]}),
            json!({"content": [text(&user)], "structuredContent": user}),
            json!({"content": [text(&user)], "structuredContent": {"result": user.to_string()}}),
        ] {
            assert!(holds(&result, "$..password", json!(["abc"])), "{result}");
            assert!(holds(&result, "$..token", json!([])), "{result}");
        }
    }

    #[test]
    fn a_text_stays_a_string_for_a_query_that_does_not_reach_into_it() {
        let row = json!({"type": "bug", "id": 7});
        let result = json!({"content": [text(&row)]});
        assert!(holds(&result, "$.content[0].text", row.to_string().into()));
        assert!(holds(&result, "$..type", json!(["text"])));
        assert!(holds(&result, "$.content[?length(@.text) < 5]", json!([])));
        assert!(holds(&result, "$.content[0].text.type", json!("bug")));
        assert!(holds(&result, "$.content[?@.text.id == 7].type", json!(["text"])));
    }

    #[test]
    fn a_text_that_cannot_be_searched_is_not_taken_to_have_no_match() {
        let deep = json!({"content": [{"text": "[".repeat(129) + &"]".repeat(129)}]});
        let unmet = "$..password".parse::<Query>().unwrap().expect(&deep, json!([]));
        assert!(matches!(unmet, Err(Unmet::TooLarge(Limit::Nesting))), "{unmet:?}");
    }
}
