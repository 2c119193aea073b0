//! Makes one step and checks its result. A test and the `[[call]]` entries both go through here.

use std::borrow::Cow;
use std::future::pending;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::expect::{self, Captured};
use super::{Action, Session, Step};
use crate::protocol::{exact, json};
use crate::record::{Exchange, Omission, Origin, Unmet};

pub(crate) struct MadeStep {
    /// For a list, it is the last page.
    pub exchange: Exchange,
    pub took: Duration,
    /// The first expectation that the result does not meet.
    pub unmet: Option<Unmet>,
    /// The items of all pages of a list, as one result.
    whole_list: Option<Value>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StepNotMade {
    #[error("was not made: {0}")]
    LeftOut(#[from] Omission),
    #[error("gave an incomplete list: {0}")]
    IncompleteList(String),
}

impl MadeStep {
    /// What the step's queries and snapshot see.
    pub(crate) fn outcome(&self) -> Cow<'_, Value> {
        self.whole_list.as_ref().map_or_else(|| expect::outcome(&self.exchange), Cow::Borrowed)
    }
}

impl Session<'_> {
    /// Adds what the step captures to `captured`. `patience` limits a test's step, and a task.
    pub(crate) async fn make_step(
        &mut self,
        step: &Step,
        captured: &mut Captured,
        patience: Duration,
    ) -> Result<MadeStep, StepNotMade> {
        let (request, started) = (step.request(captured).within(patience), Instant::now());
        // The capable client makes a better check of a task, but only this step can judge its result.
        let awaits_task = step.expects_something() && self.needs_task(&request);
        let mut exchange = match request.origin == Origin::Test || awaits_task {
            true => self.call_as_host(request, pending()).await?,
            // The audit goes on afterwards, so a slow call is cancelled, and a quick one remembered.
            false => self.call(request).await?,
        };
        let mut whole_list = None;
        if let (Action::List(kind), Some(_)) = (step.call.action, exchange.result()) {
            let listing = self.list_on(kind, exchange).await.ok_or(Omission::ServerLost)?;
            if let Some(trouble) = listing.trouble() {
                return Err(StepNotMade::IncompleteList(trouble));
            }
            let items = listing.raw_items().map(|item| json::reparse(&exact::marked(item.get())));
            whole_list = Some(json!({kind.key(): Vec::from_iter(items)}));
            exchange = listing.last_page().clone();
        }
        let made = MadeStep { exchange, took: started.elapsed(), unmet: None, whole_list };
        let unmet = step.check(&made.exchange, &made.outcome(), captured).err();
        Ok(MadeStep { unmet, ..made })
    }
}
