//! Reads a resource of each of the first templates, with the values that the server suggests.

use serde_json::{Map, Value, json};

use super::{arguments, completions};
use crate::caller::{Call, Session};
use crate::protocol::ListKind;
use crate::record::probes::{GUESSED_READ, SUGGEST, SUGGESTED_READ};

const MOST_TEMPLATES: usize = 5;
const MOST_VARIABLES: usize = 4;

pub(super) async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Templates).filter(|_| session.may_call()) else {
        return;
    };
    let fillable = listing.identities().into_iter().filter_map(|it| Some((it, variables(it)?)));
    for (template, variables) in fillable.take(MOST_TEMPLATES) {
        let (mut uri, mut chosen, mut probe) = (template.to_owned(), Map::new(), SUGGESTED_READ);
        for (expression, name, guess) in variables {
            let value = suggestion(session, template, name, &chosen).await.unwrap_or_else(|| {
                probe = GUESSED_READ;
                guess
            });
            uri = uri.replace(expression, &value);
            chosen.insert(name.into(), value.into());
        }
        _ = session.call(Call::read(&uri).request(probe)).await;
    }
}

/// Each expression, its variable and a plain value. `None` for a template with operators, and for
/// one that would take an invented address.
fn variables(template: &str) -> Option<Vec<(&str, &str, String)>> {
    let is_own_scheme = crate::pattern!(r"^[A-Za-z][A-Za-z0-9+.-]*:").is_match(template)
        && !crate::pattern!(r"(?i-u)^(?:https?|wss?|s?ftp|ssh|git):").is_match(template);
    let found = crate::pattern!(r"\{\+?([A-Za-z0-9_]+)\}").captures_iter(template);
    let found = found.take(MOST_VARIABLES).map(|it| {
        let (expression, [name]) = it.extract();
        Some((expression, name, arguments::text(name, &Value::Null).ok()?))
    });
    let found: Vec<_> = found.collect::<Option<_>>()?;
    let is_whole = !found.is_empty() && found.len() == template.matches('{').count();
    (is_own_scheme && is_whole).then_some(found)
}

/// The first suggestion that needs no escaping, which SDKs undo in different ways.
async fn suggestion(
    session: &mut Session<'_>,
    template: &str,
    name: &str,
    chosen: &Map<String, Value>,
) -> Option<String> {
    if !session.declares("completions") {
        return None;
    }
    let mut request =
        completions::request(SUGGEST, json!({"type": "ref/resource", "uri": template}), name);
    if !chosen.is_empty() {
        request.params["context"] = json!({"arguments": chosen});
    }
    let completion = session.call(request).await.ok()?;
    let values = completion.result()?["completion"]["values"].as_array()?.iter();
    let is_plain = crate::pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_.~-]{0,200}$");
    values.filter_map(Value::as_str).find(|it| is_plain.is_match(it)).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_address_is_made_up() {
        assert_eq!(variables("notes://a/{+path}"), Some(vec![("{+path}", "path", "test".into())]));
        for template in ["https://{a}/b", "db://{host}/b", "{uri}", "a://b{?c}", "a://b"] {
            assert_eq!(variables(template), None, "{template}");
        }
    }
}
