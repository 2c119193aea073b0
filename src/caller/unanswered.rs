//! When to stop making calls that get no answer. Each costs a time-out, and often a launch.

use std::collections::HashMap;

const IN_A_ROW: usize = 3;
const IN_ALL: usize = 8;

/// Counts for each method, so that slow resources do not keep tools from being called.
#[derive(Default)]
pub(crate) struct Unanswered(HashMap<String, Count>);

#[derive(Default)]
struct Count {
    in_a_row: usize,
    in_all: usize,
}

impl Unanswered {
    pub(crate) fn note(&mut self, method: &str, is_answered: bool) {
        let count = self.0.entry(method.into()).or_default();
        count.in_a_row = if is_answered { 0 } else { count.in_a_row + 1 };
        count.in_all += usize::from(!is_answered);
    }

    pub(crate) fn are_too_many(&self, method: &str) -> bool {
        self.0.get(method).is_some_and(|it| it.in_a_row >= IN_A_ROW || it.in_all >= IN_ALL)
    }
}
