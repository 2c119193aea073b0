//! Which calls the call policy allows.

use std::collections::HashSet;

use serde_json::Value;

use super::{Session, arguments};
use crate::guess::effect;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Transport, headers};
use crate::record::{Listing, Omission, Request};

/// How many resources and prompts are asked for.
pub(crate) const FIRST: usize = 20;

pub(crate) fn may_call(policy: CallPolicy, tool: &Value) -> Result<(), Omission> {
    match policy {
        CallPolicy::None => Err(Omission::CallsAreOff),
        CallPolicy::ReadOnly if tool["annotations"]["readOnlyHint"] != true => {
            Err(Omission::NotReadOnly)
        }
        CallPolicy::ReadOnly if effect::writes_despite_hint(tool).is_some() => {
            Err(Omission::SaysItWrites)
        }
        _ if !tool["name"].is_string() => Err(Omission::NoName),
        _ if tool["execution"]["taskSupport"] == "required" => Err(Omission::TaskOnly),
        _ => Ok(()),
    }
}

/// Each listed name with its tool and plain arguments, or why it may not be called.
pub(crate) fn tools<'a>(
    session: &Session<'_>,
    listing: &'a Listing,
    policy: CallPolicy,
) -> Vec<(&'a Value, Result<Value, Omission>)> {
    let name = |tool: &'a Value| ListKind::Tools.identity(tool);
    // Where two tools share a name, there is no telling which of them a call would run.
    let forbidden: HashSet<_> =
        listing.items().filter(|tool| may_call(policy, tool).is_err()).map(name).collect();
    let mirrors = session.revision.is_modern() && session.transport() == Transport::StreamableHttp;
    let plain = |tool: &'a Value| {
        may_call(policy, tool)?;
        if forbidden.contains(name(tool)) {
            return Err(Omission::SharedName);
        }
        if mirrors && headers::annotation_problem(&tool["inputSchema"]).is_some() {
            return Err(Omission::BadHeaderAnnotation);
        }
        arguments::plain(&tool["inputSchema"])
    };
    let mut seen = HashSet::new();
    let shown = listing.items().filter(|tool| session.calls.filter.shows_item(tool));
    shown.filter(|tool| seen.insert(name(tool))).map(|tool| (tool, plain(tool))).collect()
}

/// The read-only tools that may be called, with plain arguments or with the user's.
pub(crate) fn readers<'a>(session: &Session<'_>, listing: &'a Listing) -> Vec<&'a Value> {
    let all = tools(session, listing, CallPolicy::ReadOnly).into_iter();
    let allowed =
        all.filter(|(_, plain)| plain.as_ref().err().is_none_or(|it| it.is_about_arguments()));
    allowed.filter(|_| session.may_call()).map(|(tool, _)| tool).collect()
}

/// Asks for the first resources or prompts by `method`, and notes each that is left out.
pub(crate) async fn ask_for_first(
    session: &mut Session<'_>,
    kind: ListKind,
    method: &str,
    request: impl Fn(&Value) -> Result<Request, Omission>,
) {
    let Some(listing) = session.listing(kind) else { return };
    for (index, item) in listing.items().enumerate() {
        let allowed = match session.calls.policy {
            CallPolicy::None => Err(Omission::CallsAreOff),
            _ if index >= FIRST => Err(Omission::BeyondTheFirst(FIRST)),
            _ => request(item),
        };
        let asked = match allowed {
            Ok(request) => {
                session.call(request).await.ok_or_else(|| session.reason_for_no_call(method))
            }
            Err(reason) => Err(reason),
        };
        if let Err(reason) = asked {
            session.omit(method, kind.identity(item), reason);
        }
    }
}
