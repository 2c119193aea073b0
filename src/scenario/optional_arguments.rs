//! Calls without an `arguments` that would be empty, and with each default spelled out.

use serde_json::Value;

use super::variation::Usual;
use crate::caller::Session;
use crate::protocol::{json, schema};
use crate::record::Standing;
use crate::record::probes::VARIED_CALL;
use crate::record::variations::{DEFAULTS, LEFT_OUT};

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let mut answered = session.quick_repeatable();
    answered.retain(|it| it.standing == Standing::Served);
    let most = session.most_repeats();
    let bare =
        answered.iter().filter(|it| it.call.arguments.as_object().is_some_and(|it| it.is_empty()));
    for usual in bare.take(most).map(Usual::call) {
        let mut varied = usual.copy();
        varied.params.as_object_mut()?.shift_remove("arguments");
        usual.vary(session, LEFT_OUT, varied).await?;
    }
    let with_defaults = answered.iter().filter_map(|answered| {
        let properties = json::entries(&answered.schema["properties"]);
        let unsent = properties.filter(|(name, _)| answered.call.arguments.get(name).is_none());
        let defaults: Vec<_> =
            unsent.filter_map(|(name, it)| Some((&**name, default(it)?.clone()))).collect();
        (!defaults.is_empty())
            .then(|| (Usual::call(answered), answered.call.changed(defaults).request(VARIED_CALL)))
    });
    for (usual, varied) in with_defaults.take(most) {
        usual.vary(session, DEFAULTS, varied).await?;
    }
    Some(())
}

/// Generators write `"default": null` for "there is none" too, where null is not allowed.
fn default(property: &Value) -> Option<&Value> {
    let is_null = |node: &Value| schema::types(node).contains(&"null");
    let takes_null = is_null(property) || json::items(&property["anyOf"]).iter().any(is_null);
    property.get("default").filter(|value| takes_null || !value.is_null())
}
