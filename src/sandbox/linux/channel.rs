//! Messages with file descriptors, between mcpbench and the stages in a sandbox.

use std::io;
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use uds::UnixSeqpacketConn;

use crate::sandbox::{Program, View};

const MOST_DESCRIPTORS: usize = 64;
/// More than Linux lets a socket send at once, unless it has been told otherwise.
const MOST_BYTES: usize = 256 * 1024;

/// The messages are listed in the order in which they are sent. Each says which descriptors come with it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Mount {
        view: View,
        bubblewrap: PathBuf,
        user: u32,
        group: u32,
        stand_in: Vec<u16>,
        authority: Option<String>,
    },
    /// The layer's folder, the stand-in's socket for names if it has an authority, and its
    /// listeners. `overlays` are the folders that the numbered upper folders lie over.
    Mounted {
        overlays: Vec<PathBuf>,
    },
    Listen(Vec<SocketAddr>),
    /// The channel on which sockets are asked for, then each listener.
    Ready,
    /// The server's stdin, stdout and stderr.
    Start(Program),
    /// A pidfd of the server.
    Started,
    NotStarted(String),
    Terminate,
    /// The status as `wait` gives it.
    Exited(i32),

    NewSocket {
        is_ipv6: bool,
    },
    /// A TCP socket in the sandbox's network.
    Socket,
}

pub(crate) type Received = (Message, Vec<OwnedFd>);

pub(crate) struct Channel(UnixSeqpacketConn);

impl Channel {
    pub(crate) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixSeqpacketConn::pair()?;
        // SAFETY: `into_raw_fd` gives up the only owner.
        Ok((Self(ours), unsafe { OwnedFd::from_raw_fd(theirs.into_raw_fd()) }))
    }

    /// A stage's channel to mcpbench is its stdin.
    pub(crate) fn of_stage() -> io::Result<Self> {
        io::stdin().as_fd().try_clone_to_owned().map(Self::from)
    }

    pub(crate) fn into_async(self) -> io::Result<AsyncChannel> {
        self.0.set_nonblocking(true)?;
        // SAFETY: the channel owns its socket, and never replaces it.
        Ok(AsyncChannel(unsafe { AsyncFd::register(self) }?))
    }

    pub(crate) fn send(&self, message: &Message, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let descriptors = Vec::from_iter(descriptors.iter().map(AsRawFd::as_raw_fd));
        self.0.send_fds(&serde_json::to_vec(message)?, &descriptors).map(drop)
    }

    pub(crate) fn receive(&self) -> io::Result<Received> {
        let (mut bytes, mut numbers) = (vec![0; MOST_BYTES], [-1; MOST_DESCRIPTORS]);
        let (length, _, count) = self.0.recv_fds(&mut bytes, &mut numbers)?;
        // SAFETY: the kernel has just opened these for this process, and nothing else has them.
        let own = |number: &RawFd| unsafe { OwnedFd::from_raw_fd(*number) };
        let descriptors = numbers[..count].iter().map(own).collect();
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok((serde_json::from_slice(&bytes[..length])?, descriptors))
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        // SAFETY: `into_raw_fd` gives up the only owner.
        Self(unsafe { UnixSeqpacketConn::from_raw_fd(socket.into_raw_fd()) })
    }
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// mcpbench's end. It has at most two messages on their way, so sending does not wait.
pub(crate) struct AsyncChannel(AsyncFd<Channel>);

impl AsyncChannel {
    pub(crate) fn send(&self, message: &Message, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.0.get_ref().send(message, descriptors)
    }

    /// Safe to cancel.
    pub(crate) async fn receive(&self) -> io::Result<Received> {
        self.0.async_io(Interest::READABLE, Channel::receive).await
    }

    pub(crate) fn try_receive(&self) -> io::Result<Received> {
        self.0.get_ref().receive()
    }

    /// The other end reads the end of the stream, and can still send.
    pub(crate) fn hang_up(&self) {
        let _ = self.0.get_ref().0.shutdown(Shutdown::Write);
    }
}

pub(crate) fn out_of_turn() -> io::Error {
    io::Error::other("a message came out of turn")
}

/// Exactly the descriptors that a message is to have.
pub(crate) fn exactly<const N: usize>(descriptors: Vec<OwnedFd>) -> io::Result<[OwnedFd; N]> {
    descriptors.try_into().map_err(|_| out_of_turn())
}
