//! Conversations with a server, one to a file. Scenarios talk; they judge nothing.

pub(crate) mod answers;
pub(crate) mod arguments;
pub(crate) mod capable;
pub(crate) mod generate;
pub(crate) mod names;
pub(crate) mod replay;
pub(crate) mod selection;
pub(crate) mod test_case;
pub(crate) mod typed_argument;
mod variation;

use std::ops::RangeInclusive;

use futures::future::LocalBoxFuture;

use self::capable::Capable;
use crate::caller::{Caller, Session};
use crate::deadline;
use crate::protocol::Revision::{V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::protocol::{LEGACY, MODERN, Revision, Transport, since};
use crate::record::auth::Rung;
use crate::record::{ProbeSet, Record};

/// Each row names a module with a function `run`, the probes that it sends, its [`Run`], and the
/// fields in which it differs from [`Scenario::USUAL`].
macro_rules! register {
    ($($name:ident: $set:ident, $run:ident $(, $field:ident: $value:expr)*;)*) => {
        $(pub(crate) mod $name;)*
        /// In the order in which they run, except that disruptive ones come last.
        pub(crate) static ALL: &[Scenario] = &[$(Scenario {
            sends: ProbeSet::$set,
            run: Run::$run(register!(@body $run $name)),
            $($field: $value,)*
            ..Scenario::USUAL
        }),*];
    };
    (@body Last $name:ident) => {
        |caller, rungs, record| Box::pin(async move { _ = $name::run(caller, rungs, record).await })
    };
    (@body Capable $name:ident) => {
        |session, capable| Box::pin(async { _ = $name::run(session, capable).await })
    };
    (@body $run:ident $name:ident) => {
        |session| Box::pin(async { _ = $name::run(session).await })
    };
}

register! {
    exit: Exit, OnEvery;
    ping: Ping, OnEvery, revisions: LEGACY;
    lists: Lists, OnEvery;
    set_log_level: SetLogLevel, InEachEra, revisions: LEGACY;
    get_stream: GetStream, InEachEra, transports: STREAMABLE;
    beside_stream: BesideStream, InEachEra, revisions: LEGACY, transports: STREAMABLE;
    meanwhile: Meanwhile, InEachEra;
    resource_reads: ResourceReads, Once;
    template_reads: TemplateReads, InEachEra;
    prompts: Prompts, Once;
    prompt_arguments: PromptArguments, Once;
    script: Script, Once;
    tool_calls: ToolCalls, Once;
    other_era_calls: OtherEraCalls, InOtherEra;
    test_steps: TestSteps, InEachEra;
    bad_arguments: BadArguments, Once;
    relist: Relist, InEachEra;
    absent_names: AbsentNames, InEachEra;
    logged_calls: LoggedCalls, InEachEra, revisions: MODERN;
    completion: Completion, InEachEra;
    odd_ids: OddIds, InEachEra;
    spellings: Spellings, InEachEra;
    optional_arguments: OptionalArguments, InEachEra;
    real_text: RealText, InEachEra;
    large_requests: LargeRequests, InEachEra;
    overlap: Overlap, InEachEra;
    second_client: SecondClient, InEachEra, transports: HTTP;
    cancel_in_flight: CancelInFlight, InEachEra;
    log_levels: LogLevels, InEachEra;
    resumption: Resumption, InEachEra, revisions: LEGACY, transports: STREAMABLE;
    bogus_cursor: BogusCursor, InEachEra;
    unknown_version: UnknownVersion, InEachEra, revisions: MODERN;
    request_meta: RequestMeta, InEachEra, revisions: MODERN;
    subscription: Subscription, InEachEra, revisions: MODERN;
    resource_subscription: ResourceSubscription, InEachEra, revisions: LEGACY;
    bad_log_level: BadLogLevel, InEachEra;
    stream_end: StreamEnd, InEachEra, transports: HTTP;
    foreign_origin: ForeignOrigin, InEachEra, transports: HTTP;
    cors: Cors, InEachEra, transports: STREAMABLE;
    header_spellings: HeaderSpellings, InEachEra, transports: HTTP;
    version_header: VersionHeader, InEachEra, revisions: V2025_06_18..=Revision::NEWEST_LEGACY, transports: STREAMABLE;
    mirrored_headers: MirroredHeaders, InEachEra, revisions: MODERN, transports: STREAMABLE;
    odd_completions: OddCompletions, InEachEra, revisions: since(V2025_03_26);
    undeclared_lists: UndeclaredLists, InEachEra, is_disruptive: true;
    unknown_method: UnknownMethod, InEachEra, is_disruptive: true;
    unknown_notification: UnknownNotification, InEachEra, is_disruptive: true;
    cancel_unknown: CancelUnknown, InEachEra, is_disruptive: true;
    batch: Batch, OnEvery, revisions: V2025_03_26..=V2025_03_26, is_disruptive: true;
    bad_input: BadInput, InEachEra, is_disruptive: true;
    http_sessions: HttpSessions, InEachEra, transports: STREAMABLE, is_disruptive: true;
    claimed_revision: ClaimedRevision, IfRefused, revisions: MODERN;
    negotiation: Negotiation, Alone, revisions: LEGACY;
    stateless: Stateless, Alone, revisions: MODERN;
    capable_client: CapableClient, Capable;
    app_resources: AppResources, Capable;
    capable_calls: CapableCalls, Capable;
    bystander: Bystander, Capable, revisions: LEGACY, transports: STREAMABLE;
    tasks: Tasks, Capable, revisions: since(V2025_11_25);
    ladder: Ladder, Last, transports: HTTP;
    idle: Idle, Last;
    generated_calls: GeneratedCalls, Last;
    read_only_writes: ReadOnlyWrites, Last;
}

pub struct Scenario {
    pub sends: ProbeSet,
    pub revisions: RangeInclusive<Revision>,
    pub transports: &'static [Transport],
    /// Whether it may end the connection or kill the server.
    pub is_disruptive: bool,
    pub run: Run,
}

type Work<'a> = LocalBoxFuture<'a, ()>;
type Body = for<'a> fn(&'a mut Session<'_>) -> Work<'a>;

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
    /// One of its own in each era, which it opens itself. Unless it ends the session, the
    /// scenarios for every connection follow it.
    Alone(Body),
    /// The capable client's, in each era.
    Capable(for<'a> fn(&'a mut Session<'_>, &'a Capable) -> Work<'a>),
    /// Its own, after all other scenarios. It gets the rungs that the rules judge, and the record.
    Last(for<'a> fn(Caller<'a>, &'a [Rung], &'a mut Record) -> Work<'a>),
}

const HTTP: &[Transport] = &[Transport::StreamableHttp, Transport::Sse];
const STREAMABLE: &[Transport] = &[Transport::StreamableHttp];

impl Scenario {
    const USUAL: Self = Self {
        sends: ProbeSet::Lists,
        revisions: since(V2024_11_05),
        transports: &[Transport::Stdio, Transport::StreamableHttp, Transport::Sse],
        is_disruptive: false,
        run: Run::OnEvery(|_| Box::pin(async {})),
    };

    pub fn applies_to(&self, revision: Revision, transport: Transport) -> bool {
        self.revisions.contains(&revision) && self.transports.contains(&transport)
    }

    pub const fn id(&self) -> &'static str {
        self.sends.id()
    }

    /// Runs `body` under the scenario's name, if the scenario applies to `session`.
    pub(crate) async fn run_in(
        &self,
        session: &mut Session<'_>,
        body: impl AsyncFnOnce(&mut Session<'_>),
    ) {
        if !session.has_ended && self.applies_to(session.revision, session.transport()) {
            session.scenario = self.id();
            body(session).await;
            if deadline::has_passed() {
                session.record.unfinished.push(self.id().into());
            }
        }
    }
}
