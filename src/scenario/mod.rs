//! Conversations with a server, one to a file. Scenarios talk; they judge nothing.

pub(crate) mod answers;
pub(crate) mod arguments;
pub(crate) mod capable;
mod consent;
pub(crate) mod expect;
pub(crate) mod first_success;
mod fresh;
pub(crate) mod generate;
pub(crate) mod names;
mod precedent;
pub(crate) mod replay;
mod session;
mod step;
pub(crate) mod test_case;
mod tool_filter;
pub(crate) mod typed_argument;
mod unanswered;
pub(crate) mod variation;

use std::ops::RangeInclusive;

use futures::future::LocalBoxFuture;

use crate::auth::Authority;
use crate::client::{Connection, Profile};
use crate::protocol::{Revision, Transport, since};
use crate::record::auth::Rung;
use crate::record::{ProbeSet, Record};
use crate::transport::Dialer;
pub(crate) use session::Session;
pub(crate) use step::CallSettings;
pub use step::Calls;
pub(crate) use step::{Action, Step};
pub(crate) use tool_filter::ToolFilter;

macro_rules! register {
    ($($name:ident,)*) => {
        $(pub(crate) mod $name;)*
        /// In the order in which they run, except that disruptive ones come last.
        pub(crate) static ALL: &[&Scenario] = &[$(&$name::SCENARIO),*];
    };
}

register! {
    exit,
    ping,
    lists,
    set_log_level,
    get_stream,
    beside_stream,
    meanwhile,
    resource_reads,
    template_reads,
    prompts,
    prompt_arguments,
    script,
    tool_calls,
    other_era_calls,
    test_steps,
    bad_arguments,
    relist,
    absent_names,
    logged_calls,
    completion,
    odd_ids,
    spellings,
    optional_arguments,
    real_text,
    large_requests,
    overlap,
    second_client,
    cancel_in_flight,
    log_levels,
    resumption,
    bogus_cursor,
    unknown_version,
    request_meta,
    subscription,
    resource_subscription,
    bad_log_level,
    stream_end,
    foreign_origin,
    cors,
    header_spellings,
    version_header,
    mirrored_headers,
    odd_completions,
    undeclared_lists,
    unknown_method,
    unknown_notification,
    cancel_unknown,
    batch,
    bad_input,
    http_sessions,
    claimed_revision,
    negotiation,
    stateless,
    capable_client,
    app_resources,
    capable_calls,
    bystander,
    tasks,
    ladder,
    idle,
    generated_calls,
    read_only_writes,
}

pub struct Scenario {
    pub sends: ProbeSet,
    pub revisions: RangeInclusive<Revision>,
    pub transports: &'static [Transport],
    /// Whether it may end the connection or kill the server.
    pub is_disruptive: bool,
    pub run: Run,
}

pub(crate) type Body = for<'a> fn(&'a mut Session<'_>) -> LocalBoxFuture<'a, ()>;
/// Tells whether the conversation can go on.
pub(crate) type Opener = for<'a> fn(&'a Connection) -> LocalBoxFuture<'a, bool>;

/// On which connections a scenario runs.
#[derive(Clone, Copy)]
pub enum Run {
    OnEvery(Body),
    /// The first of each era.
    InEachEra(Body),
    /// The one at the revision that is weighed and timed.
    Once(Body),
    /// The first of the era that is not measured.
    InOtherEra(Body),
    /// One whose opening the server has refused.
    IfRefused(Body),
    /// One of its own in each era, on which the scenarios for every connection follow it.
    Alone {
        profile: fn() -> Profile,
        open: Opener,
        body: Option<Body>,
    },
    /// The capable client's, in each era.
    Capable(Body),
    /// After all the others, with what they recorded.
    Last(for<'a> fn(&'a Context<'_>, &'a mut Record) -> LocalBoxFuture<'a, ()>),
}

/// What every scenario of one target is given.
pub struct Context<'a> {
    pub dialer: &'a Dialer,
    pub calls: &'a Calls,
    pub authority: &'a Authority,
    /// Those that the selected rules judge.
    pub rungs: &'a [Rung],
}

const HTTP: &[Transport] = &[Transport::StreamableHttp, Transport::Sse];
const STREAMABLE: &[Transport] = &[Transport::StreamableHttp];

impl Scenario {
    /// What a scenario need not spell out: `..Scenario::HARMLESS`.
    pub const HARMLESS: Self = Self {
        sends: ProbeSet::Lists,
        revisions: since(Revision::V2024_11_05),
        transports: &[Transport::Stdio, Transport::StreamableHttp, Transport::Sse],
        is_disruptive: false,
        run: Run::OnEvery(|_| Box::pin(async {})),
    };
    pub const DISRUPTIVE: Self = Self { is_disruptive: true, ..Self::HARMLESS };

    pub fn applies_to(&self, revision: Revision, transport: Transport) -> bool {
        self.revisions.contains(&revision) && self.transports.contains(&transport)
    }

    pub const fn id(&self) -> &'static str {
        self.sends.id()
    }
}
