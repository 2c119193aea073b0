//! `ping`, which then serves as the barrier.

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::PING;

pub(super) async fn run(session: &mut Session<'_>) {
    let ping = session.send_with_barrier(Request::bare(PING, "ping")).await;
    if ping.is_some_and(|ping| ping.reply.is_some()) {
        session.barrier_method = "ping";
    }
}
