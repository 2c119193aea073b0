//! What a server asks of a capable client: elicitation, sampling and roots.

mod answers;
mod elicitation;
mod questions;
mod requests;
#[cfg(test)]
mod tests;

pub(super) use questions::{METHODS, Question, capability_for, questions};

use super::{Group, Rule};
use crate::record::ProbeSet;
use crate::record::ProbeSet::{Askable, CapableCalls, Tasks, TestSteps};
use crate::rules::Needs::Passive;

/// Everything that draws a request for input.
pub(super) const ASKING: &[ProbeSet] = &[Askable, TestSteps, CapableCalls, Tasks];

const INPUT: Rule = Rule { needs: Passive(ASKING), ..Rule::ERROR };
const NO_ELICITATION: &str = "no tool that may be called asked the user for anything";

pub(crate) static GROUP: Group = Group {
    rules: &[requests::RULES, elicitation::RULES, answers::RULES],
    judges_tests: true,
    ..Group::CONDUCT
};
