//! The calls for checks that take only what the others have left of the budget.

use super::{AnsweredCall, Session};
use crate::record::Disposition;

impl Session<'_> {
    /// Quick calls of read-only tools that have worked.
    pub fn spare_calls(&self) -> Vec<AnsweredCall> {
        let mut calls = self.repeatable(0);
        calls.retain(|it| {
            let is_sound = it.is_quick() && it.disposition == Disposition::Served;
            is_sound && it.is_read_only_tool() && self.has_spare(it)
        });
        calls
    }

    /// What is left of a tool that asks for input is the capable client's.
    pub fn has_spare(&self, answered: &AnsweredCall) -> bool {
        let mut steps = self.calls.test_steps.iter();
        let asks = steps.any(|step| step.is_asked() && step.call.name == answered.call.name);
        !asks && self.room_to_repeat(answered) > 0
    }
}
