//! The conversations of `list`, `call`, `read` and `prompt`.

use std::time::Duration;

use serde_json::{Value, json};

use super::cause::Cause;
use super::verdicts::Verdicts;
use super::{Access, Target};
use crate::caller::expect::Captured;
use crate::caller::{Action, Call, Session, Step};
use crate::client::Profile;
use crate::model::RuleResult;
use crate::protocol::{ListKind, Revision, meta};
use crate::record::probes::SET_LEVEL;
use crate::record::{Exchange, Listing, Omission, Request};
use crate::scenario::names::{self, UnknownName};
use crate::scenario::typed_argument::{self, Mistyped};

/// What a server says of itself.
pub(crate) struct Offers {
    pub revision: Revision,
    pub greeting: Value,
    pub listings: Vec<Listing>,
}

/// How `call`, `read` and `prompt` make their request.
pub(crate) struct CallOptions {
    /// Arguments as text, for the schema to give their types.
    pub pairs: Vec<(String, String)>,
    /// Whether to send names that the server does not list.
    pub is_unchecked: bool,
    pub profile: Profile,
    pub log_level: Option<&'static str>,
}

pub(crate) struct Reply {
    pub exchange: Exchange,
    /// If a read has failed, this names the resources that the server lists.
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
    #[error("the call was not made: {0}")]
    LeftOut(#[from] Omission),
}

pub(crate) async fn list(access: &Access, target: &Target) -> Result<Offers, Cause> {
    let mut session = access.connect(target, &Profile::default(), target.connect.revision).await?;
    let mut listings = Vec::new();
    for kind in ListKind::ALL {
        listings.extend(session.list_if_offered(kind).await.as_deref().cloned());
    }
    let (revision, greeting) = (session.revision, session.greeting().clone());
    session.finish().await;
    access.stop().await;
    Ok(Offers { revision, greeting, listings })
}

/// `deadline` ends the wait for the reply.
pub(crate) async fn ask(
    access: &Access,
    target: &Target,
    call: Call,
    options: &CallOptions,
    deadline: impl Future<Output = ()>,
) -> Result<Result<Reply, NotSent>, Cause> {
    access.ledger.allow(&call);
    let mut session = access.connect(target, &options.profile, target.connect.revision).await?;
    let reply = converse(&mut session, call, options, deadline).await;
    let mut record = session.finish_alone().await;
    access.stop().await;
    let rules = Verdicts::of_conversation(target, &mut record).results();
    Ok(reply.map(|reply| Reply { rules, ..reply }))
}

async fn converse(
    session: &mut Session<'_>,
    mut call: Call,
    options: &CallOptions,
    deadline: impl Future<Output = ()>,
) -> Result<Reply, NotSent> {
    let (kind, is_read) = (call.action.list(), call.action == Action::Read);
    let listed = if is_read { None } else { session.list_if_offered(kind).await };
    let input = &session.tool(&call.name)["inputSchema"];
    for (name, text) in &options.pairs {
        call.arguments[name] = match call.action {
            Action::Call => typed_argument::parse(name, text, &input["properties"][name], input)?,
            _ => text.as_str().into(),
        };
    }
    if let Some(listed) = listed.filter(|_| !options.is_unchecked) {
        names::check(&listed, &call.name, &call.arguments)?;
    }
    let request = Step::from(call.clone()).request(&Captured::default());
    let request = ask_for_logs(session, options.log_level, request).await;
    let request = request.meta(meta::PROGRESS_TOKEN, "mcpbench").within(A_DAY);
    let exchange = session.call_as_host(request, deadline).await?;
    let has_failed_read = is_read && exchange.error().is_some();
    let resources = if has_failed_read { session.list_if_offered(kind).await } else { None };
    let unlisted = resources.and_then(|it| names::find(&it, &call.name).err());
    Ok(Reply { exchange, unlisted, rules: Vec::new() })
}

const A_DAY: Duration = Duration::from_secs(86_400);

async fn ask_for_logs(session: &mut Session<'_>, level: Option<&str>, request: Request) -> Request {
    let Some(level) = level.filter(|_| session.declares("logging")) else { return request };
    if session.revision.is_modern() {
        return request.meta(meta::LOG_LEVEL, level);
    }
    let set_level = Request::new(SET_LEVEL, "logging/setLevel", json!({"level": level}));
    session.send(set_level.within(session.patience_for(Duration::ZERO))).await;
    request
}
