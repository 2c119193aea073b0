//! How to get tokens for one target, whether from the command line or from `mcpbench.toml`.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use url::Url;

use super::error::TokenError;
use crate::record::auth::Rung;
use crate::setting::{self, Merge};
use crate::transport::{Command, CommandLineError};

/// OAuth, for targets with a `url`.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema, Merge)]
#[command(next_help_heading = "OAuth")]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[merge(strategy = setting::replace)]
pub struct AuthSettings {
    /// `builtin` runs a token issuer at {issuer}; a URL names the issuer for --grant
    #[arg(long, value_name = "builtin|URL")]
    pub issuer: Option<IssuerChoice>,
    /// A fixed loopback address for the built-in issuer [default: a free port]
    #[arg(long, value_name = "IP:PORT")]
    pub issuer_address: Option<SocketAddr>,
    /// Keep the built-in issuer's key in this PEM file, which is made if it is absent
    #[arg(long, value_name = "FILE")]
    pub issuer_key: Option<PathBuf>,
    /// A fixed loopback address for {upstream}, the stand-in for the server's backend
    #[arg(long, value_name = "IP:PORT")]
    pub upstream_address: Option<SocketAddr>,
    /// Get tokens from the server's own authorization server
    #[arg(long)]
    pub grant: Option<Grant>,
    /// A client that is already registered [default: register one]
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// The variable that holds that client's secret
    #[arg(long, value_name = "VAR")]
    pub client_secret_env: Option<String>,
    /// A client ID metadata document, for issuers that take one
    #[arg(long, value_name = "URL")]
    #[schemars(with = "Option<String>")]
    pub client_metadata: Option<Url>,
    /// The port of the redirect URI, http://127.0.0.1:PORT/callback [default: a free port]
    #[arg(long, value_name = "PORT")]
    pub redirect_port: Option<u16>,
    /// The good token's scopes [default: those that the server asks for]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[merge(strategy = replace_scopes)]
    pub scope: Vec<String>,
    /// The good token's audience [default: the server's URL, as its metadata spells it]
    #[arg(long, value_name = "URI")]
    pub audience: Option<String>,
    /// Another resource of the same issuer, whose token the server must refuse
    #[arg(long, value_name = "URI")]
    pub other_audience: Option<String>,
    /// A command that prints the good token or, if it mentions {rung}, that rung's
    #[arg(long, value_name = "COMMAND")]
    pub token_command: Option<String>,
    /// The variable that holds each rung's token.
    #[arg(skip)]
    #[merge(skip)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub token_env: BTreeMap<Rung, String>,
    /// The folder of the file that named the command.
    #[arg(skip)]
    #[serde(skip)]
    pub token_command_cwd: Option<PathBuf>,
}

/// OAuth itself separates scopes by spaces, so the flag takes those as well as commas.
fn replace_scopes(scopes: &mut Vec<String>, given: Vec<String>) {
    if !given.is_empty() {
        *scopes = given.iter().flat_map(|it| it.split_whitespace()).map(Into::into).collect();
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[serde(into = "String")]
#[schemars(with = "String")]
pub enum IssuerChoice {
    Builtin,
    /// The only authorization server that may be given the client's credentials, as it spells itself.
    Named(String),
}

#[derive(Debug, thiserror::Error)]
#[error("the issuer is `builtin` or the URL of an authorization server")]
pub struct InvalidIssuer;

impl From<IssuerChoice> for String {
    fn from(choice: IssuerChoice) -> Self {
        match choice {
            IssuerChoice::Builtin => "builtin".into(),
            IssuerChoice::Named(name) => name,
        }
    }
}

impl FromStr for IssuerChoice {
    type Err = InvalidIssuer;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Url::parse(text) {
            _ if text == "builtin" => Ok(Self::Builtin),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self::Named(text.into())),
            _ => Err(InvalidIssuer),
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    ClientCredentials,
    AuthorizationCode,
}

impl AuthSettings {
    /// Whether the user has said that the server is protected, by naming a source of tokens.
    pub fn has_source(&self) -> bool {
        self.issuer.is_some()
            || self.grant.is_some()
            || !self.token_env.is_empty()
            || self.token_command.is_some()
    }

    pub fn parse_token_command(&self, line: &str) -> Result<Command, CommandLineError> {
        Ok(Command { cwd: self.token_command_cwd.clone(), ..Command::parse(line)? })
    }

    pub fn is_builtin(&self) -> bool {
        self.issuer == Some(IssuerChoice::Builtin)
    }

    pub fn named_issuer(&self) -> Option<&str> {
        match &self.issuer {
            Some(IssuerChoice::Named(name)) => Some(name),
            _ => None,
        }
    }
}

/// The value of a variable that the user named as holding a secret.
pub(crate) fn secret_in(variable: &str) -> Result<String, TokenError> {
    // A secret typed in place of the name must not be echoed.
    let is_name =
        variable.len() <= 64 && variable.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    match std::env::var(variable) {
        Ok(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
        _ if is_name => Err(TokenError::UnsetVariable(variable.into())),
        _ => Err(TokenError::NotAVariable),
    }
}
