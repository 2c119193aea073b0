//! What to measure, and how.

mod command;
pub mod config;
pub mod hosts;
mod script;
mod settings;
mod variables;

use std::path::PathBuf;

pub use command::Command;
pub use script::{Expectation, Step};
pub use settings::{Budgets, CallPolicy, Selection, Settings, parse_duration};
pub use variables::{Placeholders, expand_variables};

use crate::secrets;

/// A server: a command that speaks stdio, a URL, or a URL with the command that serves it.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// Where the user gave none, the report uses the name that the server gives itself.
    pub name: Option<String>,
    pub command: Option<Command>,
    /// May hold `{port}`.
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
    /// PEM files of certificate authorities to trust beside the system's.
    pub ca_certs: Vec<PathBuf>,
    /// Calls that the user asked for, made in order whatever the call policy.
    pub script: Vec<Step>,
    pub settings: Settings,
    pub auth: crate::auth::AuthSettings,
    pub policy: crate::gate::Policy,
    /// Why a server in a host's file cannot be launched, which costs no other server its results.
    pub unusable: Option<String>,
}

impl Target {
    pub fn is_url(text: &str) -> bool {
        crate::pattern!("(?i-u)^https?://").is_match(text)
    }

    pub fn set_header(&mut self, name: &str, value: String) {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value));
    }

    /// Refuses what is wrong with the target itself, before anything is launched.
    pub fn check(&self) -> Result<(), String> {
        if let Some(text) = &self.url {
            if !Self::is_url(text) {
                return Err(format!(
                    "`{text}` is not an http:// or https:// URL; put `--` before a command"
                ));
            }
            url::Url::parse(&text.replace("{port}", "1"))
                .map_err(|error| format!("`{text}` is not a URL: {error}"))?;
            if text.contains("{port}") && self.command.is_none() {
                return Err("`{port}` needs a command that listens on it".into());
            }
        }
        for (name, value) in &self.headers {
            http::HeaderName::try_from(name)
                .map_err(|_| format!("`{name}` is not a valid header name"))?;
            http::HeaderValue::try_from(value).map_err(|_| {
                format!("the value of the header `{name}` has a line break or a control character")
            })?;
        }
        for path in &self.ca_certs {
            crate::transport::http::read_certificates(path)?;
        }
        match self.command.as_ref().and_then(|command| command.cwd.as_ref()) {
            Some(cwd) if !cwd.is_dir() => Err(format!("{} is not a directory", cwd.display())),
            _ => Ok(()),
        }
    }

    /// Makes the secrets that the server will be given known to redaction and to `leak/secret`.
    pub fn register_secrets(&self) {
        self.url.iter().for_each(|url| secrets::add_url(url));
        self.headers.iter().for_each(|(name, value)| secrets::add_header(name, value));
        if let Some(command) = &self.command {
            secrets::add_arguments(&command.words);
            for (name, value) in command.environment(&Placeholders::default()) {
                secrets::add_variable(&name.to_string_lossy(), &value.to_string_lossy());
            }
        }
        for (name, value) in self.script.iter().flat_map(|step| &step.arguments) {
            secrets::add_variable(name, value.as_str().unwrap_or_default());
        }
    }

    /// A name for progress lines, and for the report when the server gives none.
    pub fn label(&self) -> String {
        let host = || Some(url::Url::parse(self.url.as_ref()?).ok()?.host_str()?.to_owned());
        let named = self.name.clone().or_else(|| self.command.as_ref().map(Command::label));
        named.or_else(host).unwrap_or_else(|| "server".into())
    }
}
