//! A light request beside a call that turns out to be slow.

use std::pin::pin;
use std::time::Duration;

use futures::future::join;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Connection;
use crate::record::{Exchange, Probe, Request};

const SLOW: Duration = Duration::from_millis(300);
/// How long the light request is still waited for, once the call has been answered.
const GRACE: Duration = Duration::from_millis(500);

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
        let calling = async {
            let exchange = call.await;
            if exchange.reply.is_some() {
                ended.run_until_cancelled(sleep(GRACE)).await;
            }
            give_up.cancel();
            exchange
        };
        let asking = async {
            let _ends = ended.drop_guard_ref();
            self.send_prepared(&light, Some(&give_up)).await
        };
        let (exchange, light) = join(calling, asking).await;
        (exchange, light.reply.is_some())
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
