//! Makes the calls that the user asked for, passing values from one result to the next.

use super::expect::{self, Captured};
use super::{Run, Scenario, Session};
use crate::protocol::ListKind;
use crate::record::{Omission, ProbeSet, StepOutcome, Unmet};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Script,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let (tools, mut captured, mut stopped) =
        (session.listing(ListKind::Tools), Captured::default(), None);
    for (step, number) in session.calls.script.iter().zip(1..) {
        if let Some(earlier) = stopped {
            session.omit("tools/call", &step.name, Omission::EarlierStep(earlier));
            continue;
        }
        let exchange = session.call(step.request(tools.as_deref(), &captured)).await;
        let unmet = match &exchange {
            Some(exchange) => step.check(exchange, expect::outcome(exchange), &mut captured).err(),
            None => {
                session.omit("tools/call", &step.name, session.reason_for_no_call("tools/call"));
                Some(Unmet::NotMade)
            }
        };
        if step.expects_something() {
            stopped = unmet.is_some().then_some(number);
            session.record.script.push(StepOutcome {
                number,
                tool: step.name.clone(),
                exchange,
                unmet,
            });
        }
    }
}
