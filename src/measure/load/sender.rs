//! A thread that sends a share of the load.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

/// Each sender has sockets of its own, so that no request has to cross to another thread.
/// The default one is the calling thread.
#[derive(Default)]
pub(super) struct Sender {
    runtime: Option<Runtime>,
}

impl Sender {
    pub(super) fn on_new_thread() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self { runtime: Some(runtime) })
    }

    /// Does `work` on this sender's thread. Dropping the future stops it.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let handle = self.runtime.as_ref().map_or_else(Handle::current, |it| it.handle().clone());
        let done = AbortOnDropHandle::new(handle.spawn(work)).await;
        done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        // Simply dropping a runtime blocks, which tokio forbids within another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
