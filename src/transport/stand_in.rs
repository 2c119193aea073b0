//! Launches a server so that its own HTTP requests come to the stand-in for its backend.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use reqwest::redirect::Policy;

use super::process::Process;
use super::{Command, Placeholders, http, scratch};
use crate::backend::{self, Backend, Sender, StandIn};
use crate::lock;
use crate::record::LaunchError;
use crate::sandbox::{self, Ports};

/// Each sandbox has a loopback of its own, so `{upstream}` can be the same in every run.
const UPSTREAM_IN_SANDBOX: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 24_680);

/// Each names a file of certificate authorities to some runtime or library.
const AUTHORITY_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GIT_SSL_CAINFO",
    "DENO_CERT",
];
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// `fixed` is the stand-in at `--upstream-address`, which all launches outside a sandbox share.
pub(super) async fn spawn_behind(
    backend: &Backend,
    fixed: Option<&StandIn>,
    mut command: Command,
    placeholders: Placeholders,
    mut ports: Ports,
) -> Result<Process, LaunchError> {
    let failed = |cause: std::io::Error| LaunchError::NoStandIn(cause.to_string());
    let certificate = backend.intercepts.then(backend::authority_certificate).transpose();
    let certificate = certificate.map_err(LaunchError::NoStandIn)?;
    let own_addresses = [&ports.served[..], &ports.provided].concat();
    let with_upstream = |address| placeholders.with("upstream", backend.upstream_at(address));

    if command.sandbox.is_some() {
        let upstream = fixed.map_or(UPSTREAM_IN_SANDBOX, StandIn::address);
        ports.stand_in.extend(backend.has_upstream.then_some(upstream.port()));
        if certificate.is_some() {
            ports.stand_in.extend(&backend.ports);
            set_all(&mut command, &AUTHORITY_VARIABLES, sandbox::AUTHORITY_FILE);
        }
        ports.stand_in.retain(|port| own_addresses.iter().all(|own| own.port() != *port));
        ports.authority = certificate;
        let mut process = Process::spawn(&command, &with_upstream(upstream), &ports).await?;
        let sockets = std::mem::take(&mut process.sockets);
        process.stand_in = Some(StandIn::inside(backend, upstream, sockets).map_err(failed)?);
        return Ok(process);
    }

    let stand_in = match fixed {
        Some(shared) => shared.clone(),
        None => StandIn::listen(backend, None, own_addresses).await.map_err(failed)?,
    };
    let mut folder = None;
    if let Some(certificate) = certificate {
        let file = folder.insert(scratch::Folder::create().map_err(failed)?).path().join("ca.pem");
        std::fs::write(&file, certificate).map_err(failed)?;
        set_all(&mut command, &AUTHORITY_VARIABLES, &file.to_string_lossy());
        set_all(&mut command, &PROXY_VARIABLES, &format!("http://{}", stand_in.address()));
        set_all(&mut command, &["NO_PROXY", "no_proxy"], "");
        set_all(&mut command, &["NODE_USE_ENV_PROXY"], "1");
        // A launcher's registry is no part of the backend.
        command.env.extend(sandbox::offline_variable(command.program_name()));
    }
    let mut process = Process::spawn(&command, &with_upstream(stand_in.address()), &ports).await?;
    process.stand_in = Some(stand_in);
    process.folders.extend(folder);
    Ok(process)
}

/// These come last, so they replace what the user has given.
fn set_all(command: &mut Command, names: &[&str], value: &str) {
    command.env.extend(names.iter().map(|name| (name.to_string(), value.to_owned())));
}

/// Sends requests to the real backend. It verifies certificates as every client of mcpbench does.
pub(crate) fn sender_to_backend(ca_certs: Vec<PathBuf>) -> Sender {
    let clients = Mutex::new(HashMap::new());
    Arc::new(move |request: reqwest::Request| {
        let (url, mut clients) = (request.url(), lock(&clients));
        let client =
            clients.entry((http::is_loopback(url), url.scheme() == "https")).or_insert_with(|| {
                let builder = http::builder(url, &ca_certs)?.redirect(Policy::none()).no_gzip();
                builder.build().map_err(http::failure)
            });
        let client = client.clone();
        async move { client?.execute(request).await.map_err(http::failure) }.boxed()
    })
}
