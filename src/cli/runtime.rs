//! Runs the measuring on one thread, and leaves no process behind however it ends.

use std::io;

use futures::stream::{self, BoxStream, StreamExt};
use tokio::runtime::{Builder, Runtime};

use super::error::{Result, UsageError};
use crate::transport::{scratch, tree};

pub(super) fn new() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().map_err(UsageError::Runtime)
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    block_on_and_watch(work, std::future::pending())
}

/// Runs work ahead of a command that may answer signals in its own way, as the proxy does.
pub(super) fn block_on_beforehand<T>(work: impl Future<Output = T>) -> Result<T> {
    let (_is_working, ended) = tokio::sync::oneshot::channel::<()>();
    block_on_and_watch(work, async { _ = ended.await })
}

/// An interrupt ends the program, from now until `until` resolves.
fn block_on_and_watch<T>(
    work: impl Future<Output = T>,
    until: impl Future<Output = ()> + Send + 'static,
) -> Result<T> {
    tree::adopt_orphans();
    watch_for_interrupts(until).map_err(UsageError::Runtime)?;
    let runtime = new()?;
    let done = runtime.block_on(work);
    // After an interrupt this never returns, so the servers that it has stopped are not reported as dead.
    drop(tree::spawn_lock());
    runtime.shutdown_background();
    tree::sweep();
    Ok(done)
}

/// Watches on a thread of its own, so that an interrupt is obeyed even while a large reply is being weighed.
fn watch_for_interrupts(until: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let interrupt = runtime.block_on(async { interrupts() })?;
    std::thread::spawn(move || {
        let first = async {
            tokio::select! {
                biased;
                signal = interrupt => Some(signal),
                () = until => None,
            }
        };
        let Some(signal) = runtime.block_on(first) else { return };
        // The lock is held to the end, so nothing is launched or written from here on.
        let _held = tree::spawn_lock();
        tree::terminate_all();
        std::process::exit(128 + signal);
    });
    Ok(())
}

pub(super) fn exit_on(signal: i32) -> ! {
    scratch::remove_all();
    std::process::exit(128 + signal)
}

/// Listens from the call on, and resolves to the number of the first signal.
pub(super) fn interrupts() -> io::Result<impl Future<Output = i32>> {
    let mut signals = signals(false)?;
    Ok(async move { signals.next().await.unwrap_or_default() })
}

/// The numbers of the signals that come from now on and would end a program. `of_users` adds the
/// two that a server may give a meaning of its own.
#[cfg(unix)]
pub(super) fn signals(of_users: bool) -> io::Result<BoxStream<'static, i32>> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind: SignalKind| {
        let (mut listener, number) = (signal(kind)?, kind.as_raw_value());
        Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(move |()| number))
    };
    let mut kinds = vec![
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    if of_users {
        kinds.extend([SignalKind::user_defined1(), SignalKind::user_defined2()]);
    }
    Ok(stream::select_all(kinds.into_iter().map(listen).collect::<io::Result<Vec<_>>>()?).boxed())
}

#[cfg(windows)]
pub(super) fn signals(_of_users: bool) -> io::Result<BoxStream<'static, i32>> {
    let mut listener = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(|()| 2).boxed())
}
