//! Conversations that produce evidence. Probes talk and record; they judge nothing.

pub mod arguments;
mod audit;
mod calls;
mod cause;
mod conversation;
mod evidence;
mod http;
mod plan;
mod protocol;
mod script;
mod session;

pub use audit::{FIRST_REQUEST, NO_SUCH_REVISION, audit};
pub use evidence::{Cause, Evidence, StepOutcome};
pub use plan::Plan;
pub use session::Session;

use crate::report::NotCalled;
