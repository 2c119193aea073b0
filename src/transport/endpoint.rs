//! Where a server is, and the blanks in that which are filled at each launch.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use super::Command;
use crate::backend::Backend;
use crate::sandbox::Sandbox;

/// A command that speaks stdio, a URL, or a URL with the command that serves it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub command: Option<Command>,
    /// The URL may hold `{port}`.
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
    /// PEM files of certificate authorities to trust beside the system's.
    pub ca_certs: Vec<PathBuf>,
    /// How long the start-up may take, and each protocol request.
    pub timeout: Duration,
    /// Absent for a server that is already running, unless it knows `--upstream-address`.
    pub backend: Option<Backend>,
}

impl Default for Endpoint {
    fn default() -> Self {
        let (command, url, headers, ca_certs, backend) = Default::default();
        Self { command, url, headers, ca_certs, backend, timeout: Duration::from_secs(30) }
    }
}

impl Endpoint {
    pub fn is_url(text: &str) -> bool {
        crate::pattern!("(?i-u)^https?://").is_match(text)
    }

    pub fn set_header(&mut self, name: &str, value: String) {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value));
    }

    /// Leaves out a header that HTTP cannot carry.
    pub fn header_map(&self) -> http::HeaderMap {
        let pairs = self.headers.iter();
        pairs.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.command.as_ref()?.sandbox.as_ref()
    }

    /// Whether the launched server is told of `placeholder`.
    pub fn mentions(&self, placeholder: &str) -> bool {
        self.command.iter().any(|command| {
            let values = command.env.iter().map(|(_, value)| value);
            command.words.iter().chain(values).any(|text| text.contains(placeholder))
        })
    }
}

/// Values for `{name}` in a URL, a command or an environment value. Other braces are left alone.
#[derive(Clone, Debug, Default)]
pub struct Placeholders(Vec<(&'static str, String)>);

impl Placeholders {
    pub fn with(mut self, name: &'static str, value: String) -> Self {
        self.0.push((name, value));
        self
    }

    pub fn with_free_port(self) -> std::io::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        Ok(self.with("port", port.to_string()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    pub fn expand(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), value)
        })
    }
}
