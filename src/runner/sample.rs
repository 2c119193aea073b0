//! The conversation of `init`: what a first test of this server could be.

use serde_json::Value;

use super::{Access, Cause, Target, Verdicts};
use crate::caller::{Call, Session};
use crate::client::Profile;
use crate::model::RuleResult;
use crate::protocol::{ListKind, json};
use crate::record::probes::SCRIPTED;
use crate::scenario::selection;
use crate::secrets;

const MOST_TRIES: usize = 5;

pub(crate) struct Sample {
    pub greeting: Value,
    pub lists_tools: bool,
    /// The first list that has an item, with the name of that item.
    pub listed: Option<(ListKind, String)>,
    /// A read-only call that succeeded and broke no rule, with its result.
    pub call: Option<(Call, Value)>,
    pub rules: Vec<RuleResult>,
}

pub(crate) async fn take(access: &Access, target: &Target) -> Result<Sample, Cause> {
    let mut session = access.connect(target, &Profile::default(), target.connect.revision).await?;
    let (mut listed, mut lists_tools) = (None, false);
    for kind in ListKind::ALL {
        let listing = session.list_if_offered(kind).await.filter(|it| it.is_complete());
        lists_tools |= kind == ListKind::Tools && listing.is_some();
        listed = listing.and_then(|it| Some((kind, kind.identity(it.items().next()?).into())));
        if listed.is_some() {
            break;
        }
    }
    let call = if lists_tools { first_success(&mut session).await } else { None };
    let greeting = session.greeting().clone();
    let mut record = session.finish_alone().await;
    access.stop().await;
    let verdicts = Verdicts::of_conversation(target, &mut record);
    let breaches = verdicts.breaches(target);
    let breaks_no_rule =
        |call: &Call| breaches.iter().all(|breach| !breach.finding.subjects.contains(&call.name));
    let call = call.filter(|(call, _)| breaks_no_rule(call));
    Ok(Sample { greeting, lists_tools, listed, call, rules: verdicts.results() })
}

/// Calls read-only tools until one works. Those that need the fewest arguments come first.
async fn first_success(session: &mut Session<'_>) -> Option<(Call, Value)> {
    session.reconnects = true;
    let mut calls = Vec::from_iter(selection::read_only_calls(session));
    calls.sort_by_key(|call| json::entries(&call.arguments).count());
    for call in calls.into_iter().take(MOST_TRIES) {
        let exchange = session.call(call.request(SCRIPTED)).await.ok()?;
        let has_secret = exchange.messages().any(|it| !secrets::find(&it.text).is_empty());
        if let Some(result) =
            exchange.success().filter(|_| !exchange.hides_failure() && !has_secret)
        {
            return Some((call, result.clone()));
        }
    }
    None
}
