//! Makes the calls that the user asked for, passing values from one result to the next.

use crate::caller::expect::{self, Captured};
use crate::caller::{Action, Session};
use crate::record::{Omission, StepOutcome, Unmet};

pub(super) async fn run(session: &mut Session<'_>) {
    let (mut captured, mut stopped) = (Captured::default(), None);
    for (step, number) in session.caller.calls.script.iter().zip(1..) {
        let made = match stopped {
            Some(earlier) => Err(Omission::EarlierStep(earlier)),
            None => session.call(step.request(&captured)).await,
        };
        let unmet = match &made {
            Ok(exchange) => step.check(exchange, expect::outcome(exchange), &mut captured).err(),
            Err(reason) => {
                session.omit(Action::Call, &step.call.name, *reason);
                Some(Unmet::NotMade)
            }
        };
        if step.expects_something() && stopped.is_none() {
            stopped = unmet.is_some().then_some(number);
            let (tool, exchange) = (step.call.name.clone(), made.ok());
            session.record.script.push(StepOutcome { number, tool, exchange, unmet });
        }
    }
}
