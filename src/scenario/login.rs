//! Goes on from the user's login as hosts do. Without `--grant authorization-code` nothing is sent.

use url::Url;

use crate::auth::{Grant, Token};
use crate::caller::Caller;
use crate::client::Profile;
use crate::protocol::oauth::zones::Zone;
use crate::record::auth::{Login, Rung};
use crate::record::probes::AUTHORIZATION;
use crate::record::{Record, Request};

async fn begin<'r>(caller: Caller<'_>, record: &'r mut Record) -> Option<(Url, &'r mut Login)> {
    let is_asked_for = caller.authority.settings.grant == Some(Grant::AuthorizationCode);
    let auth = record.auth.as_mut().filter(|_| is_asked_for)?;
    Some((caller.url().await.ok()?, &mut auth.login))
}

pub(super) async fn redirects(caller: Caller<'_>, _: &[Rung], record: &mut Record) -> Option<()> {
    let (_, login) = begin(caller, record).await?;
    let state = caller.authority.state.lock().await;
    login.redirects = state.keyring.as_ref()?.try_host_redirects().await?;
    Some(())
}

/// A server that is reached at a public address, or is told its own, needs no such headers.
pub(super) async fn forwarded(caller: Caller<'_>, _: &[Rung], record: &mut Record) -> Option<()> {
    let (url, login) = begin(caller, record).await?;
    let is_told = |it: &crate::transport::Command| {
        ["://localhost", "://127.0.0.1"].iter().any(|host| {
            let ports = ["{port}".into(), url.port().unwrap_or_default().to_string()];
            ports.iter().any(|port| it.mentions(&format!("{host}:{port}")))
        })
    };
    (Zone::written_in(&url) == Some(Zone::Loopback) && !caller.command().is_some_and(is_told))
        .then_some(())?;
    let state = caller.authority.state.lock().await;
    login.forwarded = state.keyring.as_ref()?.try_forwarded(&url).await;
    Some(())
}

pub(super) async fn refresh(caller: Caller<'_>, _: &[Rung], record: &mut Record) -> Option<()> {
    let revision = record.revision?;
    let (url, login) = begin(caller, record).await?;
    // A server looks at the token before it looks for a session.
    let mut session = caller.dial(Profile::default(), revision).await.ok()?;
    let is_refused = async |token: &Token| {
        let request = Request::bare(AUTHORIZATION, "tools/list");
        let sent =
            session.send(request.header("authorization", &format!("Bearer {}", token.value)));
        sent.await.is_some_and(|it| it.status() == Some(401))
    };
    login.refresh = caller.authority.try_refresh(&url, is_refused).await;
    session.finish().await;
    Some(())
}
