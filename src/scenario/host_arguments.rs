//! Arguments as hosts really send them: as strings that hold JSON, and null for one that is left out.

use serde_json::{Value, json};

use super::arguments;
use crate::caller::{AnsweredCall, Call, Session};
use crate::protocol::{json, schema};
use crate::record::Probe;
use crate::record::probes::{AS_NULL, AS_STRING};

type Change = fn(&AnsweredCall) -> Option<Call>;

/// One tool shows each, since all share the code that checks arguments. It uses only the calls
/// that the other scenarios have left.
pub(super) async fn run(session: &mut Session<'_>) {
    let calls = session.spare_calls();
    let changes: [(Probe, Change); 3] = [
        (AS_STRING, |it| as_string(it, &["array", "object"])),
        (AS_STRING, |it| as_string(it, &["integer", "number", "boolean"])),
        (AS_NULL, with_null),
    ];
    for (probe, change) in changes {
        let call = calls.iter().filter(|it| session.room_to_repeat(it) > 0).find_map(change);
        if let Some(call) = call {
            _ = session
                .call(call.request(probe).case("with an argument as some hosts send it"))
                .await;
        }
    }
}

/// The call with one argument of these types as a string. It prefers one that the call has.
fn as_string(answered: &AnsweredCall, types: &[&str]) -> Option<Call> {
    let sent = &answered.call.arguments;
    let is_meant = |(_, property): &(&String, &Value)| matches!(schema::types(property)[..], [only] if types.contains(&only));
    let meant = json::entries(&answered.schema["properties"]).filter(is_meant);
    let (name, property) = meant.min_by_key(|(name, _)| sent.get(name).is_none())?;
    let value = sent.get(name).cloned().or_else(|| {
        let alone = json!({"type": "object", "properties": {name: property}, "required": [name]});
        Some(arguments::plain(&alone).ok()?[name].take())
    })?;
    Some(answered.call.changed([(&**name, value.to_string().into())]))
}

fn with_null(answered: &AnsweredCall) -> Option<Call> {
    let is_meant = |(name, property): &(&String, &Value)| {
        let types = schema::types(property);
        answered.call.arguments.get(name).is_none() && !types.is_empty() && !types.contains(&"null")
    };
    let (name, _) = json::entries(&answered.schema["properties"]).find(is_meant)?;
    Some(answered.call.changed([(&**name, Value::Null)]))
}
