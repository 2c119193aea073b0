//! Conversations with a server, with one file for each topic. Scenarios talk; they judge nothing.

pub(crate) mod answers;
pub(crate) mod arguments;
mod askable;
mod backend_faults;
mod browsers;
mod bystander;
pub(crate) mod capable;
mod capable_calls;
pub(crate) mod capable_client;
mod completions;
mod exits;
pub(crate) mod fetches;
pub(crate) mod generate;
mod generated_calls;
mod host_arguments;
mod http_sessions;
pub(crate) mod idling;
mod ladder;
mod lists;
mod logging;
mod login;
mod messages;
mod mirrored_headers;
pub(crate) mod names;
mod overlap;
mod paging;
mod read_only_writes;
mod real_text;
mod reconnection;
pub(crate) mod replay;
pub(crate) mod search;
mod second_client;
pub(crate) mod selection;
mod slow_calls;
mod spellings;
mod streams;
mod subscriptions;
mod tasks;
mod template_reads;
pub(crate) mod test_case;
mod tool_calls;
pub(crate) mod typed_argument;
mod variation;
mod versions;

use std::ops::RangeInclusive;

use futures::future::LocalBoxFuture;

use self::capable::Capable;
use crate::caller::{Caller, Session};
use crate::deadline;
use crate::protocol::Revision::{V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::protocol::{LEGACY, MODERN, Revision, Transport, since};
use crate::record::auth::Rung;
use crate::record::{ProbeSet, Record};

/// Each row has the probes that a scenario sends, its [`Run`] with its function, and the fields in
/// which it differs from [`Scenario::USUAL`].
macro_rules! register {
    ($($set:ident: $run:ident($body:path) $(, $field:ident: $value:expr)*;)*) => {
        /// In the order in which they run, except that disruptive ones come last.
        pub(crate) static ALL: &[Scenario] = &[$(Scenario {
            sends: ProbeSet::$set,
            run: Run::$run(register!(@body $run $body)),
            $($field: $value,)*
            ..Scenario::USUAL
        }),*];
    };
    (@body Last $body:path) => {
        |caller, rungs, record| Box::pin(async move { _ = $body(caller, rungs, record).await })
    };
    (@body Capable $body:path) => {
        |session, capable| Box::pin(async { _ = $body(session, capable).await })
    };
    (@body $run:ident $body:path) => {
        |session| Box::pin(async { _ = $body(session).await })
    };
}

register! {
    Exit: OnEvery(exits::at_end_of_input);
    Ping: OnEvery(messages::ping), revisions: LEGACY;
    Lists: OnEvery(lists::all);
    Askable: Once(askable::run);
    SetLogLevel: InEachEra(logging::set_level), revisions: LEGACY;
    GetStream: InEachEra(streams::get), transports: STREAMABLE;
    BesideStream: InEachEra(streams::beside), revisions: LEGACY, transports: STREAMABLE;
    Meanwhile: InEachEra(slow_calls::meanwhile);
    ResourceReads: Once(fetches::resources);
    TemplateReads: InEachEra(template_reads::run);
    Prompts: Once(fetches::prompts);
    PromptArguments: Once(fetches::prompt_arguments);
    Script: Once(tool_calls::script);
    ToolCalls: Once(search::run);
    OtherEraCalls: InOtherEra(tool_calls::in_other_era);
    TestSteps: InEachEra(tool_calls::test_steps);
    BadArguments: Once(tool_calls::bad_arguments);
    Relist: InEachEra(lists::again);
    AbsentNames: InEachEra(tool_calls::absent_names);
    LoggedCalls: InEachEra(logging::during_calls), revisions: MODERN;
    Completion: InEachEra(completions::of_arguments);
    OddIds: InEachEra(messages::odd_ids);
    Spellings: InEachEra(spellings::of_messages);
    OptionalArguments: InEachEra(spellings::optional_arguments);
    RealText: InEachEra(real_text::run);
    LargeRequests: InEachEra(spellings::large_requests);
    Overlap: InEachEra(overlap::run);
    SecondClient: InEachEra(second_client::run), transports: HTTP;
    CancelInFlight: InEachEra(slow_calls::cancel_in_flight);
    Pages: InEachEra(paging::run);
    HostArguments: Once(host_arguments::run);
    NewSockets: InEachEra(reconnection::new_sockets), revisions: LEGACY, transports: STREAMABLE;
    ReopenedStream: InEachEra(reconnection::reopen_stream), revisions: LEGACY, transports: STREAMABLE;
    LogLevels: InEachEra(logging::each_level);
    Resumption: InEachEra(streams::resumption), revisions: LEGACY, transports: STREAMABLE;
    BogusCursor: InEachEra(lists::bogus_cursor);
    UnknownVersion: InEachEra(versions::unknown), revisions: MODERN;
    RequestMeta: InEachEra(messages::request_meta), revisions: MODERN;
    Subscription: InEachEra(subscriptions::listen), revisions: MODERN;
    ResourceSubscription: InEachEra(subscriptions::to_resource), revisions: LEGACY;
    BadLogLevel: InEachEra(logging::bad_level);
    StreamEnd: InEachEra(streams::end), transports: HTTP;
    ForeignOrigin: InEachEra(browsers::foreign_origin), transports: HTTP;
    Cors: InEachEra(browsers::cors), transports: STREAMABLE;
    HeaderSpellings: InEachEra(spellings::of_headers), transports: HTTP;
    VersionHeader: InEachEra(versions::in_header), revisions: V2025_06_18..=Revision::NEWEST_LEGACY, transports: STREAMABLE;
    MirroredHeaders: InEachEra(mirrored_headers::run), revisions: MODERN, transports: STREAMABLE;
    OddCompletions: InEachEra(completions::odd), revisions: since(V2025_03_26);
    UndeclaredLists: InEachEra(lists::undeclared), is_disruptive: true;
    UnknownMethod: InEachEra(messages::unknown_method), is_disruptive: true;
    UnknownNotification: InEachEra(messages::unknown_notification), is_disruptive: true;
    CancelUnknown: InEachEra(messages::cancel_unknown), is_disruptive: true;
    Batch: OnEvery(messages::batch), revisions: V2025_03_26..=V2025_03_26, is_disruptive: true;
    BadInput: InEachEra(messages::bad_input), is_disruptive: true;
    HttpSessions: InEachEra(http_sessions::run), transports: STREAMABLE, is_disruptive: true;
    ClaimedRevision: IfRefused(versions::claimed), revisions: MODERN;
    Negotiation: Alone(versions::negotiation), revisions: LEGACY;
    Stateless: Alone(versions::stateless), revisions: MODERN;
    CapableClient: Capable(capable_client::run);
    AppResources: Capable(fetches::app_resources);
    CapableCalls: Capable(capable_calls::run);
    Bystander: Capable(bystander::run), revisions: LEGACY, transports: STREAMABLE;
    Tasks: Capable(tasks::run), revisions: since(V2025_11_25);
    Ladder: Last(ladder::run), transports: HTTP;
    Idle: Last(exits::when_idle);
    GeneratedCalls: Last(generated_calls::run);
    ReadOnlyWrites: Last(read_only_writes::run);
    HostRedirects: Last(login::redirects), transports: HTTP;
    ForwardedHeaders: Last(login::forwarded), transports: HTTP;
    Refreshing: Last(login::refresh), transports: HTTP;
    BackendFaults: Last(backend_faults::run);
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
