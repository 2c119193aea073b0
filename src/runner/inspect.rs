//! The conversations of `list`, `call`, `read` and `prompt`.

use std::time::Duration;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::cause::Cause;
use super::{Access, Target, traffic};
use crate::client::{Connection, Profile, Shutdown};
use crate::model::RuleResult;
use crate::protocol::{ListKind, Revision, meta};
use crate::record::probes::SET_LEVEL;
use crate::record::{Exchange, Listing, Probe, Request};
use crate::scenario::expect::Captured;
use crate::scenario::names::{self, UnknownName};
use crate::scenario::typed_argument::{self, Mistyped};
use crate::scenario::{Action, Step};

/// What a server says of itself.
pub(crate) struct Offers {
    pub revision: Revision,
    pub greeting: Value,
    pub listings: Vec<Listing>,
}

/// One call, read or prompt.
pub(crate) struct Inquiry {
    pub step: Step,
    /// Arguments as text, for the schema to give their types.
    pub pairs: Vec<(String, String)>,
    /// Whether to send names that the server does not list.
    pub is_unchecked: bool,
    pub profile: Profile,
    pub log_level: Option<&'static str>,
}

pub(crate) struct Reply {
    pub exchange: Exchange,
    /// For a read that failed: the resources that there are.
    pub unlisted: Option<UnknownName>,
    pub rules: Vec<RuleResult>,
}

/// Why nothing was sent.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NotSent {
    #[error("{0}. --unchecked sends it anyway")]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Mistyped(#[from] Mistyped),
}

pub(crate) async fn list(access: &Access, target: &Target) -> Result<Offers, Cause> {
    let connection = access.connect(&Profile::default(), target.connect.revision).await?;
    let greeting = greeting(&connection);
    let mut listings = Vec::new();
    for kind in ListKind::ALL {
        listings.extend(listing(&connection, kind).await);
    }
    let revision = connection.revision();
    connection.close(Shutdown::PROMPT).await;
    access.stop().await;
    Ok(Offers { revision, greeting, listings })
}

/// `deadline` ends the wait for the reply.
pub(crate) async fn ask(
    access: &Access,
    target: &Target,
    inquiry: &Inquiry,
    deadline: impl Future<Output = ()>,
) -> Result<Result<Reply, NotSent>, Cause> {
    let connection = access.connect(&inquiry.profile, target.connect.revision).await?;
    let reply = converse(&connection, inquiry, deadline).await;
    let transcript = connection.close(Shutdown::PROMPT).await;
    access.stop().await;
    let mut record = traffic::record_of(transcript, access.dialer.transport());
    Ok(reply.map(|reply| Reply { rules: traffic::judge(target, &mut record).rules, ..reply }))
}

async fn converse(
    connection: &Connection,
    inquiry: &Inquiry,
    deadline: impl Future<Output = ()>,
) -> Result<Reply, NotSent> {
    let (mut step, kind) = (inquiry.step.clone(), inquiry.step.action.list());
    let is_read = step.action == Action::Read;
    let listed = if is_read { None } else { listing(connection, kind).await };
    let item = listed.as_ref().and_then(|it| names::find(it, &step.name).ok().flatten());
    for (name, text) in &inquiry.pairs {
        let input = &item.unwrap_or_default()["inputSchema"];
        let value = match step.action {
            Action::Call => typed_argument::parse(name, text, &input["properties"][name], input)?,
            _ => text.as_str().into(),
        };
        step.arguments.insert(name.clone(), value);
    }
    if let Some(listed) = listed.as_ref().filter(|_| !inquiry.is_unchecked) {
        names::check(listed, &step.name, &step.arguments)?;
    }
    let request = step.request(listed.as_ref(), &Captured::default());
    let request = ask_for_logs(connection, inquiry.log_level, request).await;
    let give_up = CancellationToken::new();
    let lose_patience = async {
        deadline.await;
        give_up.cancel();
        std::future::pending().await
    };
    let request = request.meta(meta::PROGRESS_TOKEN, "mcpbench").within(A_DAY);
    let exchange = tokio::select! {
        exchange = connection.call_as_listed(request, listed.as_ref(), Some(&give_up)) => exchange,
        never = lose_patience => never,
    };
    if give_up.is_cancelled() {
        connection.cancel(&exchange).await;
    }
    let resources =
        if is_read && exchange.error().is_some() { listing(connection, kind).await } else { None };
    let unlisted = resources.and_then(|it| names::find(&it, &step.name).err());
    Ok(Reply { exchange, unlisted, rules: Vec::new() })
}

const A_DAY: Duration = Duration::from_secs(86_400);
/// For a request that a server may ignore.
const BRIEFLY: Duration = Duration::from_secs(2);

async fn ask_for_logs(connection: &Connection, level: Option<&str>, request: Request) -> Request {
    let Some(level) = level.filter(|_| declares(connection, "logging")) else { return request };
    if connection.revision().is_modern() {
        return request.meta(meta::LOG_LEVEL, level);
    }
    let set_level = Request::new(SET_LEVEL, "logging/setLevel", json!({"level": level}));
    connection.send(set_level.within(BRIEFLY)).await;
    request
}

pub(super) fn greeting(connection: &Connection) -> Value {
    connection.opening().and_then(|opening| opening.result().cloned()).unwrap_or_default()
}

fn declares(connection: &Connection, capability: &str) -> bool {
    !greeting(connection)["capabilities"][capability].is_null()
}

/// None for a list that the server does not have. Hosts ask for tools that are not declared.
pub(super) async fn listing(connection: &Connection, kind: ListKind) -> Option<Listing> {
    let is_declared = declares(connection, kind.capability());
    let is_optional = !is_declared || kind == ListKind::Templates;
    if !is_declared && kind != ListKind::Tools {
        return None;
    }
    let mut request = Request::bare(Probe::LIST, kind.method());
    request.patience = is_optional.then_some(BRIEFLY);
    let first = connection.send(request).await;
    if is_optional && first.result().is_none() {
        return None;
    }
    Some(connection.list_on(Listing::new(kind, first)).await)
}
