//! `mcpbench host`: lists the server's tools, then lets a real host at it through the proxy.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use tokio::net::TcpListener;

use super::{Access, Cause, Target, from_trace, inspect, server_info};
use crate::host::{self, Failed, Job, Ran, Route};
use crate::model::HostView;
use crate::protocol::{ListKind, Transport};
use crate::proxy::attach;
use crate::proxy::http::{KEY_HEADER, Relay};
use crate::record::Failure;
use crate::transport::trace::{Observation, SessionFile, SessionTrace, SessionWriter};

pub(crate) enum NoView {
    Server(Cause),
    Host(Failed),
    Trace(io::Error),
}

impl From<Failure> for NoView {
    fn from(failure: Failure) -> Self {
        Self::Server(Cause::plain(failure.to_string()))
    }
}

impl From<io::Error> for NoView {
    fn from(error: io::Error) -> Self {
        Self::Host(error.into())
    }
}

/// Fills in the names of the job's server and tools.
pub(crate) async fn view(
    access: &Access,
    target: &Target,
    mut job: Job,
    program: &Path,
    trace_file: Option<SessionFile>,
) -> Result<HostView, NoView> {
    // A host that fails to list the tools does not say which they were.
    let offers = inspect::list(access, target).await.map_err(NoView::Server)?;
    let listing = offers.listings.iter().find(|it| it.kind == ListKind::Tools);
    let is_declared = !offers.greeting["capabilities"]["tools"].is_null();
    if let Some(trouble) = listing.and_then(|it| it.trouble()).filter(|_| is_declared) {
        return Err(NoView::Server(Cause::plain(format!(
            "the list of tools is incomplete: {trouble}"
        ))));
    }
    let listed: Vec<Value> = listing.into_iter().flat_map(|it| it.items()).cloned().collect();
    job.tools = listed.iter().map(|tool| ListKind::Tools.identity(tool).into()).collect();
    let own_name = server_info(&offers.greeting).map(|server| server.name);
    job.server =
        host::server_name(&target.name.clone().or(own_name).unwrap_or_else(|| target.label()));

    let writer = SessionWriter::start(&target.label(), target.watched(), trace_file, true);
    let ran = run(access, target, &job, program, writer.trace()).await;
    writer.trace().note(&Observation::HostLeft);
    access.stop().await;
    let (session, written) = writer.finish(|session| (session, None::<()>));
    let ran = ran?;
    let session = written.and(session).map_err(NoView::Trace)?.unwrap_or_default();
    let view = match &session.unfinished {
        Some(reason) => Err(format!("the session could not be recorded: {reason}")),
        None => host::view::of(&job, &ran, &from_trace::conversations(&session), &listed),
    };
    view.map(HostView::redacted).map_err(|cause| NoView::Host(Failed { cause, output: ran.output }))
}

async fn run(
    access: &Access,
    target: &Target,
    job: &Job,
    program: &Path,
    trace: &SessionTrace,
) -> Result<Ran, NoView> {
    let (dialer, mut random) = (&access.dialer, [0; 18]);
    aws_lc_rs::rand::fill(&mut random).map_err(|_| io::Error::other("there is no randomness"))?;
    let key = BASE64_URL_SAFE_NO_PAD.encode(random);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let host = async |route| host::run(job, program, &route, &key, target.endpoint.timeout).await;
    if dialer.transport() == Transport::Stdio {
        let command = vec![std::env::current_exe()?.to_string_lossy().into(), "attach".into()];
        let route = Route::Stdio {
            command,
            variable: (attach::VARIABLE, format!("{} {key}", address.port())),
        };
        return tokio::select! {
            ran = host(route) => ran.map_err(NoView::Host),
            failure = attach::serve(listener, &key, dialer, trace) => Err(failure.into()),
        };
    }
    let mut relay = Relay::to(dialer, target.auth.has_source(), trace).await?;
    relay.key = Some(key.clone());
    let url = format!("http://{address}{}", relay.url.path());
    let is_sse = dialer.transport() == Transport::Sse;
    tokio::select! {
        ran = host(Route::Http { url, header: (KEY_HEADER, key.clone()), is_sse }) => ran.map_err(NoView::Host),
        Err(error) = relay.serve(listener) => Err(error.into()),
    }
}
