//! Carries TCP connections across the sandbox's boundary, at the same address on both sides.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Mutex;

use super::channel::{AsyncChannel, Message, exactly};
use crate::{deadline, limits};

/// The limit keeps a server from using up mcpbench's descriptors.
const MOST_PROVIDED_CONNECTIONS: usize = 128;

/// The way in to a sandbox's own loopback.
pub(crate) struct Entrance {
    pub sockets: Mutex<AsyncChannel>,
    pub served: Vec<SocketAddr>,
}

impl Entrance {
    async fn connect(&self) -> Option<TcpStream> {
        for address in &self.served {
            // A socket can connect to itself when its own port is the one being asked for.
            if let Ok(stream) = self.connect_to(*address).await
                && stream.local_addr().ok() != Some(*address)
            {
                return Some(stream);
            }
        }
        None
    }

    async fn connect_to(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let sockets = self.sockets.lock().await;
        sockets.send(&Message::NewSocket { is_ipv6: address.is_ipv6() }, &[])?;
        let [socket] = exactly(sockets.receive().await?.1)?;
        drop(sockets);
        let socket = std::net::TcpStream::from(socket);
        socket.set_nonblocking(true)?;
        TcpSocket::from_std_stream(socket).connect(address).await
    }
}

/// Listens outside from the moment at which the server listens inside.
pub(crate) async fn inwards(entrance: Entrance) {
    let (entrance, started) = (Arc::new(entrance), Instant::now());
    while entrance.connect().await.is_none() {
        deadline::pause_between_polls(started).await;
    }
    let mut relays = Vec::new();
    for address in &entrance.served {
        if let Ok(listener) = TcpListener::bind(address).await {
            let entrance = entrance.clone();
            relays.push(relay(listener, usize::MAX, move || {
                let entrance = entrance.clone();
                async move { entrance.connect().await }
            }));
        }
    }
    futures::future::join_all(relays).await;
}

/// `listener` is inside, and mcpbench has its own at `address` outside.
pub(crate) fn outwards(
    listener: OwnedFd,
    address: SocketAddr,
) -> io::Result<impl Future<Output = ()>> {
    let listener = std::net::TcpListener::from(listener);
    listener.set_nonblocking(true)?;
    let connect = move || async move { TcpStream::connect(address).await.ok() };
    Ok(relay(TcpListener::from_std(listener)?, MOST_PROVIDED_CONNECTIONS, connect))
}

async fn relay<F>(listener: TcpListener, most: usize, connect: impl Fn() -> F)
where
    F: Future<Output = Option<TcpStream>> + Send + 'static,
{
    let carry = move |mut near: TcpStream| {
        let far = connect();
        async move {
            let mut far = far.await?;
            near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
            tokio::io::copy_bidirectional(&mut near, &mut far).await.ok()
        }
    };
    limits::serve_at_most(most, listener, carry).await;
}
