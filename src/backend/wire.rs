//! From the server's connections to its requests. Each listener takes plain HTTP, TLS, and both
//! forms of a request to a proxy.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use http::header::HOST;
use http::request::Parts;
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::LazyConfigAcceptor;
use url::Url;

use super::certificates;
use super::launch::Launch;
use super::message::{Reply, Request, host_of};
use crate::limits::{self, Held, Limit, MESSAGE_BYTES};

/// The limit keeps a server from using up mcpbench's descriptors. Further connections wait.
const MOST_CONNECTIONS: usize = 128;
const LONGEST_CONNECT: usize = 16 * 1024;
const TLS_HANDSHAKE: u8 = 0x16;
const NO_HANDSHAKE: &str = "its client refused the stand-in's certificate, or needs HTTP/2";

/// Where a connection was meant to go.
#[derive(Clone)]
struct Destination {
    is_tls: bool,
    port: u16,
    /// The host that `CONNECT` named. Otherwise each request names its own.
    host: Option<String>,
}

pub(super) async fn serve(listener: TcpListener, launch: Arc<Launch>) {
    let serve_one = |mut stream: TcpStream| {
        let launch = launch.clone();
        async move {
            if converse(&mut stream, &launch).await.is_none() {
                // The client then sees a reset, and not an orderly end.
                let _ = stream.set_zero_linger();
            }
        }
    };
    limits::serve_at_most(MOST_CONNECTIONS, listener, serve_one).await;
}

/// Gives `None` if the connection is to be reset.
async fn converse(stream: &mut TcpStream, launch: &Launch) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut destination =
        Destination { is_tls: false, port: stream.local_addr().ok()?.port(), host: None };
    let mut start = [0; 3];
    stream.peek(&mut start).await.ok()?;
    if start == *b"CON" {
        let target = open_tunnel(stream).await?;
        (destination.port, destination.host) = (target.port_u16()?, Some(target.host().into()));
        stream.peek(&mut start).await.ok()?;
    }
    if start[0] != TLS_HANDSHAKE {
        return serve_http(stream, &destination, launch).await;
    }
    destination.is_tls = true;
    let hello = LazyConfigAcceptor::new(Default::default(), stream).await.ok()?;
    // A client that connects to an address names no host.
    let name = hello.client_hello().server_name().map(str::to_owned).or(destination.host.clone());
    let name = name.as_deref().map_or("127.0.0.1", |it| it.trim_matches(['[', ']']));
    match hello.into_stream(certificates::answering_as(name)?).await {
        Ok(stream) => serve_http(stream, &destination, launch).await,
        Err(_) => {
            launch.backend.journal.note_failed_handshake(name, NO_HANDSHAKE);
            None
        }
    }
}

/// Accepts a `CONNECT`, and gives its target. The stand-in itself is the tunnel's other end.
async fn open_tunnel(stream: &mut TcpStream) -> Option<http::uri::Authority> {
    let mut head = Vec::new();
    // What follows the head belongs to the tunnel, so nothing may be read ahead.
    while !head.ends_with(b"\r\n\r\n") && head.len() < LONGEST_CONNECT {
        head.push(stream.read_u8().await.ok()?);
    }
    let target = head.split(|byte| *byte == b' ').nth(1)?.try_into().ok()?;
    stream.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await.ok()?;
    Some(target)
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    destination: &Destination,
    launch: &Launch,
) -> Option<()> {
    let service = service_fn(move |request| async move {
        let reset = || io::Error::from(io::ErrorKind::ConnectionReset);
        respond(request, destination, launch).await.ok_or_else(reset)
    });
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok()
}

async fn respond(
    request: http::Request<Incoming>,
    destination: &Destination,
    launch: &Launch,
) -> Option<Response<Body>> {
    let (head, mut incoming) = request.into_parts();
    let url = destination.url_of(&head)?;
    let (mut body, mut held) = (Vec::new(), Held::default());
    while let Some(frame) = incoming.frame().await {
        let chunk = frame.ok()?.into_data().unwrap_or_default();
        let fits = if body.len() + chunk.len() > MESSAGE_BYTES {
            Err(Limit::Message)
        } else {
            held.grow(chunk.len())
        };
        if let Err(limit) = fits {
            launch.backend.journal.note_trouble(host_of(&url), &limit.to_string());
            let refusal = "The request is larger than mcpbench takes.";
            return Some(Reply::new(StatusCode::PAYLOAD_TOO_LARGE, "text/plain", refusal).into());
        }
        body.extend_from_slice(&chunk);
    }
    let request = Request { method: head.method, url, headers: head.headers, body: body.into() };
    launch.answer(request).await
}

impl Destination {
    /// The port is that of the connection, whatever the `Host` header says.
    fn url_of(&self, head: &Parts) -> Option<Url> {
        if matches!(head.uri.scheme_str(), Some("http" | "https")) {
            return head.uri.to_string().parse().ok();
        }
        let named = head.headers.get(HOST).and_then(|it| it.to_str().ok()?.parse().ok());
        let named = named.as_ref().map(http::uri::Authority::host);
        let host = self.host.as_deref().or(named).unwrap_or("127.0.0.1");
        let scheme = if self.is_tls { "https" } else { "http" };
        let path = head.uri.path_and_query().filter(|it| it.path().starts_with('/'))?;
        format!("{scheme}://{host}:{}{path}", self.port).parse().ok()
    }
}

impl From<Reply> for Response<Body> {
    fn from(reply: Reply) -> Self {
        let mut response = Self::new(reply.body.into());
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        response
    }
}
