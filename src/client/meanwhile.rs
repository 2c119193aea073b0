//! A light request beside a call that turns out to be slow.

use std::pin::pin;
use std::time::Duration;

use futures::future::join;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Connection;
use crate::protocol::Transport;
use crate::record::{Exchange, Probe, Request};

const SLOW: Duration = Duration::from_millis(300);
/// How long the light request is still waited for, once the call has been answered.
const GRACE: Duration = Duration::from_millis(500);
/// A child that has inherited stdin takes turns with the server in reading it.
const REQUESTS_ON_STDIO: usize = 3;
const TIME_TO_READ_AGAIN: Duration = Duration::from_millis(20);

impl Connection {
    /// Like [`Self::call`], but also asks for `method` while a slow call is open. Tells whether
    /// that was answered.
    pub async fn call_and_ask(&self, request: Request, method: &str) -> (Exchange, bool) {
        let patience = request.patience.map(|it| it + GRACE);
        let mut call = pin!(self.call(request));
        if let Ok(exchange) = timeout(SLOW, &mut call).await {
            return (exchange, false);
        }
        if !self.is_at_work() {
            return (call.await, false);
        }
        let (give_up, ended) = (CancellationToken::new(), CancellationToken::new());
        let light = self.prepare(Request { patience, ..Request::bare(Probe::MEANWHILE, method) });
        let (is_over, is_stdio) =
            (CancellationToken::new(), self.shared.transport == Transport::Stdio);
        let calling = async {
            let exchange = call.await;
            is_over.cancel();
            if exchange.reply.is_some() {
                ended.run_until_cancelled(sleep(GRACE)).await;
            }
            give_up.cancel();
            exchange
        };
        let asking = async {
            let _ends = ended.drop_guard_ref();
            let mut answered = 0;
            while self.send_prepared(&light, Some(&give_up)).await.reply.is_some() {
                answered += 1;
                let is_enough = !is_stdio || answered == REQUESTS_ON_STDIO;
                if is_enough
                    || is_over.run_until_cancelled(sleep(TIME_TO_READ_AGAIN)).await.is_none()
                {
                    return (answered, true);
                }
            }
            (answered, false)
        };
        let (exchange, (answered, are_all_answered)) = join(calling, asking).await;
        // An answer to the same request shows that the earlier one was lost, and is not just slow.
        if is_stdio && !are_all_answered && exchange.reply.is_some() {
            self.send(Request::bare(Probe::BARRIER, method).within(4 * GRACE)).await;
        }
        (exchange, answered > 0)
    }

    /// Whether the latest request waits for the server's work, and not for a retry, a login or
    /// a response under the right id.
    fn is_at_work(&self) -> bool {
        self.inbox().exchanges().next_back().is_some_and(|it| {
            it.is_waiting()
                && it.is_call()
                && it.status() < Some(300)
                && !it.others.iter().any(|message| message.is_response())
        })
    }
}
