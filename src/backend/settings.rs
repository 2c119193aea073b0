//! What the user has said about the server's backend, and the ports at which the server may seek it.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Host, Url};

use super::har::HarError;
use super::message;
use crate::pattern;

/// Each port takes two descriptors, and one message carries them all out of the sandbox.
const MOST_PORTS: usize = 24;

/// The settings of one target, once they are merged.
pub(crate) struct Settings<'a> {
    pub replay: Option<&'a Path>,
    pub record: Option<&'a Path>,
    pub backend_url: Option<&'a Url>,
    pub allowed_hosts: &'a [AllowedHost],
    pub is_sandboxed: bool,
    /// Whether the server is told of `{upstream}`, or knows its fixed address.
    pub has_upstream: bool,
    /// The server's arguments and variables, and the requests that its tests name.
    pub texts: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingsError {
    #[error("give only one of --backend and --record-backend")]
    ReplayAndRecord,
    #[error(
        "--backend and --record-backend need a server that mcpbench launches; give its command after `--`, or point a running server at --upstream-address"
    )]
    NotLaunched,
    #[error("--backend-url is an http:// or https:// URL")]
    NotHttp,
    #[error("--backend-url needs `{{upstream}}` in the server's command or variables")]
    UrlWithoutUpstream,
    #[error("--record-backend needs --backend-url, the address that `{{upstream}}` stands for")]
    UpstreamWithoutUrl,
    #[error(
        "--record-backend reaches only the hosts that you name from the sandbox: add --allow-host {0}"
    )]
    NotAllowed(String),
    #[error("--allow-host limits a recording only under --sandbox; add that, or leave it out")]
    AllowedWithoutSandbox,
    #[error("--record-backend {0}: its folder does not exist")]
    NoFolder(PathBuf),
    #[error(transparent)]
    Har(#[from] HarError),
}

/// A host name or address, with or without a port.
#[derive(Clone, Debug, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("write a host and perhaps a port, such as api.example.com or 127.0.0.1:8080")]
pub struct HostSyntax;

impl FromStr for AllowedHost {
    type Err = HostSyntax;

    fn from_str(text: &str) -> Result<Self, HostSyntax> {
        let parts = pattern!(r"^(\[[^\]]+\]|[^:/*]+)(?::(\d+))?$").captures(text.trim());
        let parts = parts.ok_or(HostSyntax)?;
        let port = parts.get(2).map(|it| it.as_str().parse()).transpose().or(Err(HostSyntax))?;
        Ok(Self { host: Host::parse(&parts[1]).or(Err(HostSyntax))?, port })
    }
}

impl std::fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.host.fmt(f)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl AllowedHost {
    /// Without a port of its own, it allows those in `usual_ports`.
    pub(super) fn allows(&self, url: &Url, usual_ports: &[u16]) -> bool {
        let ports = if self.port.is_some() { self.port.as_slice() } else { usual_ports };
        url.host().is_some_and(|host| message::name_of(&host) == message::name_of(&self.host))
            && url.port_or_known_default().is_some_and(|port| ports.contains(&port))
    }
}

impl Settings<'_> {
    pub(super) fn check(&self) -> Result<(), SettingsError> {
        use SettingsError::*;
        let folder = self.record.and_then(Path::parent).filter(|it| !it.as_os_str().is_empty());
        let is_allowed =
            |url: &Url| self.allowed_hosts.iter().any(|it| it.allows(url, &self.ports([])));
        match (self.record, self.backend_url) {
            (Some(_), _) if self.replay.is_some() => Err(ReplayAndRecord),
            (_, Some(url)) if !matches!(url.scheme(), "http" | "https") => Err(NotHttp),
            (_, Some(_)) if !self.has_upstream => Err(UrlWithoutUpstream),
            (None, _) => Ok(()),
            (Some(path), _) if folder.is_some_and(|it| !it.is_dir()) => Err(NoFolder(path.into())),
            (_, None) if self.has_upstream => Err(UpstreamWithoutUrl),
            _ if !self.is_sandboxed && !self.allowed_hosts.is_empty() => Err(AllowedWithoutSandbox),
            _ if !self.is_sandboxed => Ok(()),
            (_, Some(url)) if !is_allowed(url) => Err(NotAllowed(message::host_of(url).into())),
            _ if self.allowed_hosts.is_empty() => Err(NotAllowed("HOST".into())),
            _ => Ok(()),
        }
    }

    /// 80, 443, and the ports of the HTTP URLs in the settings and among `recorded`.
    ///
    /// A server could not listen on a port that the stand-in has taken. So it leaves the port of a
    /// URL for a login's redirect, and one that a setting also gives as a bare number.
    pub(super) fn ports<'u>(&self, recorded: impl IntoIterator<Item = &'u Url>) -> Vec<u16> {
        let is_own = |port: &u16| {
            self.texts.iter().any(|it| it.rsplit('=').next() == Some(&*port.to_string()))
        };
        let urls = self.texts.iter().filter(|it| it.contains("://"));
        let texts = urls.filter(|it| !pattern!("(?i-u)redirect|callback").is_match(it));
        let named = texts
            .flat_map(|it| pattern!(r"(?i-u)https?://[\w.:@\[\]-]+:(\d+)\b").captures_iter(it));
        let named = named.filter_map(|found| found[1].parse().ok()).filter(|it| !is_own(it));
        let mut ports = IndexSet::from([80, 443]);
        ports.extend(self.allowed_hosts.iter().filter_map(|it| it.port));
        ports.extend(self.backend_url.and_then(Url::port));
        ports.extend(named);
        ports.extend(recorded.into_iter().filter_map(Url::port));
        ports.into_iter().filter(|port| *port != 0).take(MOST_PORTS).collect()
    }
}
