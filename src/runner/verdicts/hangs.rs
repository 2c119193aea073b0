//! Tells a request that hangs from one that is only slow, where the gate needs to know.

use std::collections::HashSet;
use std::time::Duration;

use super::Confirmer;
use crate::caller::ToolFilter;
use crate::model::{CallPolicy, Hang, Offering};
use crate::record::probes::{ADAPTED_CALL, CALL, GET_PROMPT, READ, SCRIPTED, WAITED_OUT};
use crate::record::{Exchange, Origin, ProbeSet, Request, Role};
use crate::text;

const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// One is enough to fail the gate, and each costs the whole patience.
const MOST_TRIES: usize = 3;

impl Confirmer<'_> {
    /// Sends each unanswered request that `must_answer` names again, alone on a new connection and
    /// with more patience.
    pub(crate) async fn confirm_hangs(&self, must_answer: &ToolFilter) -> Vec<Hang> {
        let is_compared =
            |x: &&Exchange| matches!(x.probe(), CALL | ADAPTED_CALL | SCRIPTED | READ | GET_PROMPT);
        let compared = || self.record.exchanges().filter(is_compared);
        let worked = compared().filter(|x| x.is_ordinary_call() && x.success().is_some());
        let mut settled: HashSet<_> = worked.map(Exchange::subject).collect();
        let unanswered = compared().filter(|x| {
            x.is_silent() && must_answer.shows(x.subject()) && settled.insert(x.subject())
        });
        // No call that could change the server's data is made a second time.
        let calls = self.caller.calls;
        let caller = if calls.is_sandboxed {
            self.caller
        } else {
            self.caller.at_most(CallPolicy::ReadOnly)
        };
        let patience = LEAST_PATIENCE.max(3 * calls.timeout);
        let mut hangs = Vec::new();
        for first in unanswered.take(MOST_TRIES) {
            let Some(mut session) = caller.fresh(ProbeSet::ToolCalls, first.revision).await else {
                caller.stop_server().await;
                break;
            };
            let request = Request::clone(&first.request).within(patience);
            let again = session
                .send(Request { probe: WAITED_OUT, origin: Origin::Derived, ..request })
                .await;
            session.finish().await;
            caller.stop_server().await;
            if again.is_some_and(|it| it.is_silent()) {
                let kind = match first.role() {
                    Role::Read => Offering::Resource,
                    Role::Prompt => Offering::Prompt,
                    _ => Offering::Tool,
                };
                hangs.push(Hang { kind, name: first.subject().into(), ms: text::to_ms(patience) });
            }
        }
        hangs
    }
}
