//! Lets a host that mcpbench has started reach a stdio server that mcpbench launches too.
//!
//! The host's command only joins its pipes to a socket. So the server keeps the user's environment
//! and its sandbox, and no secret has to be written into the host's settings.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tokio::time::timeout;

use crate::record::Failure;
use crate::transport::Dialer;
use crate::transport::trace::SessionTrace;

/// Holds the port and the key, for `mcpbench attach`.
pub(crate) const VARIABLE: &str = "MCPBENCH_ATTACH";

/// Ends the stream for the other side when it is dropped, though the socket is still read.
struct WritingHalf(TcpStream);

impl Write for WritingHalf {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for WritingHalf {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

fn halves(socket: TcpStream) -> io::Result<(TcpStream, WritingHalf)> {
    socket.set_nonblocking(false)?;
    socket.set_nodelay(true)?;
    Ok((socket.try_clone()?, WritingHalf(socket)))
}

/// The host's end. It returns when the server's stdout has ended.
pub(crate) fn attach() -> io::Result<()> {
    let value = std::env::var(VARIABLE).unwrap_or_default();
    let parts =
        value.split_once(' ').and_then(|(port, key)| Some((port.parse::<u16>().ok()?, key)));
    let (port, key) =
        parts.ok_or_else(|| io::Error::other("only `mcpbench host` uses this command"))?;
    let (mut from_server, mut to_server) =
        halves(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?)?;
    to_server.write_all(key.as_bytes())?;
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut to_server));
    let (mut stdout, mut buffer) = (io::stdout(), vec![0; 64 * 1024]);
    while let length @ 1.. = from_server.read(&mut buffer)? {
        stdout.write_all(&buffer[..length])?;
        stdout.flush()?;
    }
    Ok(())
}

/// Launches the server for each connection that starts with `key`. Ends only if a launch fails.
pub(crate) async fn serve(
    listener: TcpListener,
    key: &str,
    dialer: &Dialer,
    trace: &SessionTrace,
) -> Failure {
    let (mut sessions, mut launches) = (FuturesUnordered::new(), 0..);
    loop {
        tokio::select! {
            Ok((socket, _)) = listener.accept() => {
                let trace = trace.for_launch(launches.next().unwrap_or_default());
                sessions.push(serve_one(socket, key, dialer, trace));
            }
            Some(ended) = sessions.next() => if let Err(failure) = ended {
                return failure;
            },
            else => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

async fn serve_one(
    mut socket: tokio::net::TcpStream,
    key: &str,
    dialer: &Dialer,
    trace: SessionTrace,
) -> Result<(), Failure> {
    let mut given = vec![0; key.len()];
    let _ = timeout(Duration::from_secs(30), socket.read_exact(&mut given)).await;
    if let (true, Ok((from_host, to_host))) =
        (given == key.as_bytes(), socket.into_std().and_then(halves))
    {
        let mut process = dialer.launch().await?;
        let _ =
            super::stdio::relay(&mut process, from_host, to_host, &trace, stream::pending()).await;
    }
    Ok(())
}
