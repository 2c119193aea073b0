//! The stand-in's sockets on the sandbox's loopback. Only the first stage may bind ports below 1024.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;

use crate::sandbox::Sockets;

const DNS_PORT: u16 = 53;

/// The socket for names comes first.
pub(super) fn open_sockets(ports: &[u16], resolves_names: bool) -> io::Result<Vec<OwnedFd>> {
    let mut sockets = Vec::new();
    if resolves_names {
        sockets.push(UdpSocket::bind((Ipv4Addr::LOCALHOST, DNS_PORT))?.into());
    }
    for port in BTreeSet::from_iter(ports) {
        sockets.push(TcpListener::bind((Ipv4Addr::LOCALHOST, *port))?.into());
        // `localhost` may lead there, and a kernel may lack IPv6.
        sockets.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, *port)).map(Into::into));
    }
    Ok(sockets)
}

/// Takes in what [`open_sockets`] has given.
pub(super) fn sockets(mut passed: impl Iterator<Item = OwnedFd>, resolves_names: bool) -> Sockets {
    let names = resolves_names.then(|| passed.next()).flatten().map(Into::into);
    Sockets { names, listeners: passed.map(Into::into).collect() }
}
