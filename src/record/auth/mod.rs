//! What the ladder recorded, and what each answer proves.

mod discovery;
mod login;
mod rung;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Exchange, Failure};
pub(crate) use discovery::{
    Discovery, Document, FetchError, Misses, NamedIssuer, Search, UntrustedIssuer,
};
pub(crate) use login::{Forwarded, Login, Redirects, Refresh};
pub(crate) use rung::Rung;

pub(crate) const HOW_TO_ENABLE: &str = "use --issuer builtin, --grant or --token-env";

/// Why a rung shows nothing.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Unproven {
    #[error("not selected")]
    NotSelected,
    #[error(transparent)]
    Unreachable(#[from] Failure),
    /// The request, or the opening before it, got no answer that could be judged.
    #[error("{}", .0.trouble())]
    Unanswered(Box<Exchange>),
    #[error(transparent)]
    LeftOut(super::Omission),
    #[error("needs a good token: {HOW_TO_ENABLE}")]
    NeedsGoodToken,
    #[error("no good token could be had")]
    NoGoodToken,
    /// What the source of tokens said when it was asked for this rung's.
    #[error("{0}")]
    NoSuchToken(String),
    #[error("no request could be made without a good token: {HOW_TO_ENABLE}")]
    NoRequest,
    #[error("the server sent no challenge")]
    NoChallenge,
    #[error("the server opened no session")]
    NoSession,
    #[error(
        "the server lists its tools without a token, and no call needed one: name a guarded tool with --call"
    )]
    NothingProtected,
    #[error("only a tool that may change data needs a token, and this rung would run it again")]
    NotRepeatable,
    #[error("the server serves requests that have no token at all")]
    ServesAnyone,
    #[error("the server takes any string for a token")]
    TakesAnyToken,
    #[error("no challenge names a scope, and no read-only tool could be called")]
    NoScopeToTry,
    #[error("no challenge names a scope, and the tool that was called may need none")]
    MayNeedNoScope,
    #[error("the good token was refused too, so this refusal proves nothing")]
    GoodTokenRefused,
    #[error("the good token could not be tried, so this refusal proves nothing")]
    GoodTokenUntried,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AuthRecord {
    pub discovery: Discovery,
    /// Each rung's exchange, or why it has none.
    pub rungs: BTreeMap<Rung, Result<Exchange, Unproven>>,
    /// Whether the server lists a tool that was never called, and that may need a token.
    pub has_untried_tools: bool,
    pub source: Source,
    /// The audience and scopes of the good token.
    pub audience: String,
    pub scopes: Vec<String>,
    /// What the user says that the server calls itself.
    pub given_audience: Option<String>,
    pub builtin_issuer: Option<String>,
    /// Absent if the server had no stand-in for its backend.
    pub backend: Option<Backend>,
    #[serde(default)]
    pub login: Login,
}

/// Where the good token came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Nowhere,
    /// A header, which may hold a key that has nothing to do with OAuth.
    Header,
    User,
    Issuer,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Backend {
    /// Whether a request came during a tool call that carried a token.
    pub was_called: bool,
    pub passthrough: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Verdict<'a> {
    Right,
    /// Served when it should have been refused, or the other way round.
    Wrong(&'a Exchange),
    /// Refused, but not with the status that tells a client what to do.
    WrongStatus(&'a Exchange),
    Unproven(Unproven),
}

pub(crate) fn is_served(exchange: &Exchange) -> bool {
    exchange.status().is_some_and(|status| status < 300)
        && exchange.result().is_some()
        && !exchange.is_tool_error()
}

impl AuthRecord {
    pub fn exchange(&self, rung: Rung) -> Option<&Exchange> {
        self.rungs.get(&rung)?.as_ref().ok()
    }

    /// Whether neither the server nor the source of the token shows OAuth, which is optional.
    pub fn is_own_scheme(&self) -> bool {
        self.source != Source::Issuer && !self.discovery.shows_oauth()
    }

    pub fn is_builtin(&self, named: &NamedIssuer) -> bool {
        self.builtin_issuer.as_deref() == Some(named.name.trim_end_matches('/'))
    }

    pub fn served(&self, rung: Rung) -> Option<bool> {
        self.exchange(rung).map(is_served)
    }

    pub fn verdict(&self, rung: Rung) -> Verdict<'_> {
        let exchange = match self.rungs.get(&rung) {
            Some(Ok(exchange)) => exchange,
            Some(Err(reason)) => return Verdict::Unproven(reason.clone()),
            None => return Verdict::Unproven(Unproven::NotSelected),
        };
        let (served, status) = (is_served(exchange), exchange.status().unwrap_or_default());
        let died = matches!(exchange.failure, Some(Failure::Exited(_)));
        match rung {
            _ if !served
                && !died
                && (matches!(status, 0 | 502..=504)
                    || exchange.is_rate_limited()
                    || (status < 300 && exchange.reply.is_none())) =>
            {
                Verdict::Unproven(Unproven::Unanswered(exchange.clone().into()))
            }
            _ if served => {
                if rung.expected() == 200 {
                    Verdict::Right
                } else {
                    Verdict::Wrong(exchange)
                }
            }
            // The tool ran, so the token got in.
            Rung::Valid | Rung::AudienceList if status < 300 && exchange.is_tool_error() => {
                Verdict::Unproven(Unproven::Unanswered(exchange.clone().into()))
            }
            Rung::Valid => Verdict::Wrong(exchange),
            _ if self.served(Rung::Valid) == Some(false) => {
                Verdict::Unproven(Unproven::GoodTokenRefused)
            }
            _ if rung.needs_good_token() && self.served(Rung::Valid).is_none() => {
                Verdict::Unproven(Unproven::GoodTokenUntried)
            }
            Rung::AudienceList => Verdict::Wrong(exchange),
            _ if status == rung.expected() || (rung.is_malformed() && status == 400) => {
                Verdict::Right
            }
            // A scheme of the server's own may refuse in any orderly way.
            _ if self.is_own_scheme() && !died && status < 500 => Verdict::Right,
            _ => Verdict::WrongStatus(exchange),
        }
    }
}
