//! From here on, a ping goes out beside each call that turns out to be slow. It adds no call, so it
//! covers those that the user has named too.

use crate::caller::Session;

pub(super) async fn run(session: &mut Session<'_>) {
    session.asks_during_calls = true;
}
