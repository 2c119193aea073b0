//! Makes the client one that can be asked, for the calls that the user's word allows only once.

use std::sync::Arc;

use super::answers::Answers;
use crate::caller::{Action, Session};
use crate::protocol::ListKind;

/// It comes after the lists, which are weighed for a client that declares nothing.
pub(super) async fn run(session: &mut Session<'_>) {
    let script = &session.caller.calls.script;
    let mut tools = script.iter().map(|it| &it.call).filter(|it| it.action == Action::Call);
    // An expectation was written for the result that no question has led to.
    let is_needed = tools.any(|it| session.allows(&it.name).is_err())
        && !script.iter().any(|it| it.expects_something());
    if is_needed
        && session.listing(ListKind::Tools).is_some()
        && session.reopen_as(&Arc::<Answers>::default().profile_with_forms_only()).await
    {
        super::lists::all(session).await;
    }
}
