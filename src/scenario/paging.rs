//! Asks a tool that lists something for a few records, and then for the next few.

use serde_json::Value;

use crate::caller::{AnsweredCall, Session};
use crate::guess::paging::{self, Paging};
use crate::protocol::{json, schema};
use crate::record::Request;
use crate::record::probes::{LIMITED, NEXT_PAGE};

/// One record alone may be sent without its list.
const FEW: u64 = 2;

/// It uses only the calls that the other scenarios have left.
pub(super) async fn run(session: &mut Session<'_>) {
    let mut calls = session.spare_calls();
    calls.retain(|it| {
        json::entries(&it.schema["properties"]).any(|(name, _)| paging::argument(name).is_some())
    });
    for answered in calls.iter().take(session.most_repeats()) {
        turn_a_page(session, answered).await;
    }
}

async fn turn_a_page(session: &mut Session<'_>, answered: &AnsweredCall) -> Option<()> {
    let find = |wanted| {
        let is_it = |name| paging::argument(name).is_some_and(|(it, _)| it == wanted);
        json::entries(&answered.schema["properties"]).find(|(name, _)| is_it(name))
    };
    let number = |wanted| {
        let (name, property) = find(wanted)?;
        let types = schema::possible_types(property, &answered.schema);
        let fits = types.iter().any(|it| matches!(*it, "integer" | "number"))
            && property["enum"].is_null()
            && property["minimum"].as_f64().is_none_or(|least| least <= FEW as f64)
            && property["maximum"].as_f64().is_none_or(|most| most >= FEW as f64);
        fits.then(|| (&**name, Value::from(FEW)))
    };
    let mut send = async |request: Request| {
        (session.room_to_repeat(answered) > 0).then_some(())?;
        let patience = session.patience_for(answered.took?);
        paging::data(session.ask(request.within(patience)).await?.success()?)
    };
    let (limit, offset) = (number(Paging::Limit), number(Paging::Offset));
    let Some(limit) = limit else {
        return send(answered.call.changed([offset?]).request(NEXT_PAGE)).await.map(drop);
    };
    let limited = answered.call.changed([limit]);
    let first = send(limited.request(LIMITED)).await?;
    (paging::records(&first)?.len() as u64 == FEW).then_some(())?;
    let cursor = find(Paging::Cursor).zip(paging::next_cursor(&first));
    let cursor = cursor.map(|((name, _), value)| (&**name, value.clone()));
    let next = cursor.or(offset).or_else(|| number(Paging::Page))?;
    send(limited.changed([next]).request(NEXT_PAGE)).await.map(drop)
}
