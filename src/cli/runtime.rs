//! Runs the measuring on one thread, and leaves no process behind however it ends.

use std::io;

use tokio::runtime::Builder;

use super::error::{Result, UsageError};
use crate::transport::tree;

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    tree::adopt_orphans();
    watch_for_interrupts().map_err(UsageError::Runtime)?;
    let runtime =
        Builder::new_current_thread().enable_all().build().map_err(UsageError::Runtime)?;
    let done = runtime.block_on(work);
    // After an interrupt this never returns, so the servers that it has stopped are not reported as dead.
    drop(tree::spawn_lock());
    runtime.shutdown_background();
    tree::sweep();
    Ok(done)
}

/// Watches on a thread of its own, so that an interrupt is obeyed even while a large reply is being weighed.
fn watch_for_interrupts() -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let interrupt = runtime.block_on(async { interrupts() })?;
    std::thread::spawn(move || {
        let signal = runtime.block_on(interrupt);
        // The lock is held to the end, so nothing is launched or written from here on.
        let _held = tree::spawn_lock();
        tree::terminate_all();
        std::process::exit(128 + signal);
    });
    Ok(())
}

/// Listens from the call on, and resolves to the number of the first signal.
#[cfg(unix)]
pub(super) fn interrupts() -> io::Result<impl Future<Output = i32>> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind: SignalKind| {
        let mut stream = signal(kind)?;
        Ok(Box::pin(async move { stream.recv().await.map_or(0, |()| kind.as_raw_value()) }))
    };
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    let listeners = kinds.into_iter().map(listen).collect::<io::Result<Vec<_>>>()?;
    Ok(async { futures::future::select_all(listeners).await.0 })
}

#[cfg(windows)]
pub(super) fn interrupts() -> io::Result<impl Future<Output = i32>> {
    let mut stream = tokio::signal::windows::ctrl_c()?;
    Ok(async move { stream.recv().await.map_or(0, |()| 2) })
}
