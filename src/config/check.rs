//! Refuses what is wrong with a target, before anything is launched.

use std::path::PathBuf;

use http::{HeaderName, HeaderValue};

use crate::auth::{AuthSettings, Grant, TokenError, secret_in};
use crate::model::FEWEST_SAMPLES;
use crate::record::LaunchError;
use crate::record::auth::Rung;
use crate::rules::host::verdicts::{UnknownHost, check_hosts};
use crate::rules::{UnknownSelection, check_selection};
use crate::runner::Target;
use crate::sandbox::SandboxError;
use crate::transport::{Command, Endpoint};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TargetError {
    #[error("`{0}` is not an http:// or https:// URL; put `--` before a command")]
    NotHttp(String),
    #[error("`{0}` is not a URL: {1}")]
    Url(String, url::ParseError),
    #[error("`{{port}}` needs a command that listens on it")]
    PortWithoutCommand,
    #[error("`{0}` is not a valid header name")]
    BadHeaderName(String),
    #[error("the value of the header `{0}` has a line break or a control character")]
    BadHeaderValue(String),
    #[error("{0} is not a directory")]
    NotADirectory(PathBuf),
    /// The program or a certificate file cannot be used.
    #[error("{0}")]
    Launch(LaunchError),

    #[error(transparent)]
    Selection(#[from] UnknownSelection),
    #[error(transparent)]
    Host(#[from] UnknownHost),
    #[error(
        "--max-cold-start needs timed launches, which --launches 0 and --skip cold-start leave out"
    )]
    BudgetWithoutLaunches,
    #[error("a token budget cannot be checked with --skip tokens")]
    BudgetWithoutTokens,
    #[error("a limit on growth needs `tokens`, which --only or --skip leaves out")]
    GrowthWithoutTokens,
    #[error(
        "a slowdown can be gated only with `cold-start` selected and at least {FEWEST_SAMPLES} launches"
    )]
    SlowdownWithoutLaunches,

    #[error("--issuer builtin signs its own tokens and takes no --grant")]
    BuiltinWithGrant,
    #[error("--issuer-address and --issuer-key need --issuer builtin")]
    NeedsBuiltin,
    #[error("--issuer URL, --client-id, --client-secret-env and --other-audience need a --grant")]
    NeedsGrant,
    #[error("--client-metadata and --redirect-port need --grant authorization-code")]
    NeedsAuthorizationCode,
    #[error("--grant client-credentials needs --issuer URL, --client-id and --client-secret-env")]
    GrantWithoutSecret,
    #[error("--client-secret-env needs --client-id")]
    SecretWithoutId,
    #[error(
        "--client-secret-env needs --issuer URL, so that the server cannot choose who gets the secret"
    )]
    SecretWithoutIssuer,
    #[error("--client-metadata is an https URL with a path")]
    ClientMetadataUrl,
    #[error("--scope needs --issuer, --grant, --token-env or --token-command")]
    ScopeWithoutSource,
    #[error("the rung {0} has no token of its own to supply")]
    RungWithoutToken(Rung),
    #[error("OAuth is for HTTP servers: give the server's URL before `--`")]
    OAuthWithoutUrl,
    #[error("`{{issuer}}` needs --issuer")]
    PlaceholderWithoutIssuer,
    #[error(
        "a server that is already running needs to know the built-in issuer: give --issuer-address"
    )]
    NeedsIssuerAddress,
    #[error("each new `{{port}}` would need a login of its own: use a fixed port, or --launches 0")]
    LoginPerPort,
    #[error("--token-command: {0}")]
    TokenCommand(LaunchError),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Backend(#[from] crate::backend::SettingsError),
}

use TargetError::*;

pub(super) fn check_target(target: &Target) -> Result<(), TargetError> {
    check_budgets(target)?;
    check_selection(&target.selection)?;
    check_hosts(target.hosts())?;
    if target.unusable.is_some() {
        return Ok(());
    }
    check_endpoint(&target.endpoint)?;
    check_auth_settings(&target.auth)?;
    check_auth(target)
}

/// This is apart from [`check_target`], since among several targets, a missing program fails only its own.
pub(crate) fn check_program(target: &Target) -> Result<(), TargetError> {
    target.endpoint.command.as_ref().map(Command::locate).transpose().map(drop).map_err(Launch)
}

/// Refuses a limit on a change that the target's settings leave unmeasured.
pub(crate) fn check_policy(target: &Target) -> Result<(), TargetError> {
    let is_weighed = target.selection.includes("tokens");
    let is_timed = target.launches() >= FEWEST_SAMPLES && target.selection.includes("cold-start");
    first_of([
        (target.policy.limits_growth() && !is_weighed, GrowthWithoutTokens),
        (target.policy.gate_timings == Some(true) && !is_timed, SlowdownWithoutLaunches),
    ])
}

pub(super) fn check_endpoint(endpoint: &Endpoint) -> Result<(), TargetError> {
    if let Some(text) = &endpoint.url {
        check_url(text)?;
        if text.contains("{port}") && endpoint.command.is_none() {
            return Err(PortWithoutCommand);
        }
    }
    for (name, value) in &endpoint.headers {
        check_header(name, value)?;
    }
    for path in &endpoint.ca_certs {
        crate::transport::http::read_certificates(path).map_err(Launch)?;
    }
    match endpoint.command.as_ref().and_then(|command| command.cwd.as_ref()) {
        Some(cwd) if !cwd.is_dir() => Err(NotADirectory(cwd.clone())),
        _ => Ok(()),
    }
}

pub(super) fn check_url(text: &str) -> Result<(), TargetError> {
    if !Endpoint::is_url(text) {
        return Err(NotHttp(text.into()));
    }
    url::Url::parse(&text.replace("{port}", "1")).map(drop).map_err(|error| Url(text.into(), error))
}

pub(crate) fn check_header(
    name: &str,
    value: &str,
) -> Result<(HeaderName, HeaderValue), TargetError> {
    let checked_name = name.parse().map_err(|_| BadHeaderName(name.into()))?;
    Ok((checked_name, value.parse().map_err(|_| BadHeaderValue(name.into()))?))
}

/// Refuses a budget on something that the other settings leave unmeasured.
fn check_budgets(target: &Target) -> Result<(), TargetError> {
    let Target { selection, budgets, .. } = target;
    let is_timed = target.launches() > 0 && !selection.skips("cold-start");
    let tokens = budgets.max_tokens.or(budgets.max_tool_tokens).or(budgets.max_result_tokens);
    first_of([
        (budgets.max_cold_start.is_some() && !is_timed, BudgetWithoutLaunches),
        (tokens.is_some() && selection.skips("tokens"), BudgetWithoutTokens),
    ])
}

/// Refuses OAuth settings that contradict each other or would have no effect.
fn check_auth_settings(auth: &AuthSettings) -> Result<(), TargetError> {
    let (builtin, named) = (auth.is_builtin(), auth.named_issuer().is_some());
    let (id, secret) = (auth.client_id.is_some(), auth.client_secret_env.is_some());
    let by_browser = auth.grant == Some(Grant::AuthorizationCode);
    let metadata = auth.client_metadata.as_ref();
    let needs_grant = named || id || secret || auth.other_audience.is_some();
    first_of([
        (builtin && auth.grant.is_some(), BuiltinWithGrant),
        (!builtin && (auth.issuer_address.is_some() || auth.issuer_key.is_some()), NeedsBuiltin),
        (auth.grant.is_none() && needs_grant, NeedsGrant),
        (
            !by_browser && (metadata.is_some() || auth.redirect_port.is_some()),
            NeedsAuthorizationCode,
        ),
        (auth.grant == Some(Grant::ClientCredentials) && !secret, GrantWithoutSecret),
        (secret && !id, SecretWithoutId),
        (secret && !named, SecretWithoutIssuer),
        (metadata.is_some_and(|it| it.scheme() != "https" || it.path() == "/"), ClientMetadataUrl),
        (!auth.has_source() && !auth.scope.is_empty(), ScopeWithoutSource),
    ])?;
    let tokenless = auth.token_env.keys().find(|rung| !rung.has_own_token());
    tokenless.map_or(Ok(()), |rung| Err(RungWithoutToken(*rung)))
}

/// Refuses OAuth settings that do not fit the rest of the target, or whose source is missing.
fn check_auth(target: &Target) -> Result<(), TargetError> {
    let Target { auth, endpoint, selection, budgets, .. } = target;
    let audience = auth.audience.as_ref().or(endpoint.url.as_ref());
    let is_timed = selection.includes("cold-start")
        || selection.includes("footprint")
        || budgets.max_cold_start.is_some();
    let audience_changes =
        is_timed && target.launches() > 0 && audience.is_some_and(|it| it.contains("{port}"));
    let is_running = endpoint.command.is_none();
    first_of([
        (auth.has_source() && endpoint.url.is_none(), OAuthWithoutUrl),
        (auth.issuer.is_none() && endpoint.mentions("{issuer}"), PlaceholderWithoutIssuer),
        (auth.is_builtin() && is_running && auth.issuer_address.is_none(), NeedsIssuerAddress),
        (audience_changes && auth.grant == Some(Grant::AuthorizationCode), LoginPerPort),
    ])?;
    if let Some(line) = &auth.token_command {
        auth.parse_token_command(line).map_err(TokenError::from)?.locate().map_err(TokenCommand)?;
    }
    for variable in auth.token_env.values().chain(&auth.client_secret_env) {
        crate::secrets::add(&format!("the value of {variable}"), &secret_in(variable)?);
    }
    Ok(())
}

/// The first error whose condition holds.
fn first_of<const N: usize>(checks: [(bool, TargetError); N]) -> Result<(), TargetError> {
    checks.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, error)| Err(error))
}
