//! The conversation of `init`: what a first test of this server could be.

use serde_json::Value;

use super::{Access, Cause, Target, inspect, traffic};
use crate::client::Profile;
use crate::model::RuleResult;
use crate::protocol::ListKind;
use crate::scenario::{Context, Session, Step, first_success};

pub(crate) struct Sample {
    pub greeting: Value,
    pub lists_tools: bool,
    /// The first list that has an item, with the name of that item.
    pub listed: Option<(ListKind, String)>,
    /// A read-only call that succeeded and broke no rule, with its result.
    pub call: Option<(Step, Value)>,
    pub rules: Vec<RuleResult>,
}

pub(crate) async fn take(access: &Access, target: &Target) -> Result<Sample, Cause> {
    let connection = access.connect(&Profile::default(), target.connect.revision).await?;
    let (greeting, revision) = (inspect::greeting(&connection), connection.revision());
    let (mut listing, mut lists_tools) = (None, false);
    for kind in ListKind::ALL {
        listing = inspect::listing(&connection, kind).await;
        lists_tools |=
            kind == ListKind::Tools && listing.as_ref().is_some_and(|it| it.is_complete());
        listing.take_if(|it| !it.is_complete() || it.items().next().is_none());
        if listing.is_some() {
            break;
        }
    }
    let Access { authority, dialer } = access;
    let context = Context { dialer, calls: &target.calls, authority, rungs: &[] };
    let mut session = Session::new(&context, connection, true);
    let call = match listing.as_ref().filter(|it| it.kind == ListKind::Tools) {
        Some(tools) => first_success::find(&mut session, tools).await,
        None => None,
    };
    let mut record = session.finish().await;
    access.stop().await;
    (record.transport, record.revision) = (dialer.transport(), Some(revision));
    record.revisions.push(revision);
    let judged = traffic::judge(target, &mut record);
    let breaks_no_rule = |step: &Step| {
        judged.errors.iter().all(|breach| !breach.finding.subjects.contains(&step.name))
    };
    let call = call.filter(|(step, _)| breaks_no_rule(step));
    Ok(Sample {
        greeting,
        lists_tools,
        listed: listing.and_then(|it| Some((it.kind, it.kind.identity(it.items().next()?).into()))),
        call: call.and_then(|(step, exchange)| Some((step, exchange.result()?.clone()))),
        rules: judged.rules,
    })
}
