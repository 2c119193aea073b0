//! The stand-in's state for one launch, and how it chooses the answer to each request.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use http::Response;
use http::header::{LINK, LOCATION};
use indexmap::IndexMap;
use url::Url;

use super::journal::Occasion;
use super::message::{self, NAMELESS_UPSTREAM, Request, host_of};
use super::replay::Position;
use super::script::{self, Reaction, Script};
use super::scrub::Scrubber;
use super::{Backend, Source, recorder};
use crate::limits::Held;
use crate::record::backend::{AnsweredBy, BackendRequest};
use crate::{lock, secrets, text};

/// How many requests are kept of one call or step.
const MOST_IN_A_WINDOW: usize = 1_000;
const LONGEST_TARGET: usize = 500;

pub(super) struct Launch {
    pub backend: Backend,
    /// What `{upstream}` leads to.
    pub upstream: SocketAddr,
    /// mcpbench's issuer and the server itself. A client may send requests for them to its proxy.
    pub own_addresses: Vec<SocketAddr>,
    pub started: Instant,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub windows: IndexMap<u64, Window>,
    pub windows_opened: u64,
    pub has_had_a_call: bool,
    /// Whether a call was given up, whose tool may still be at work.
    pub has_lost_call: bool,
    pub test: Option<String>,
    pub position: Position,
    pub script: Script,
}

/// A span of time whose requests somebody wants to know.
pub(super) struct Window {
    pub purpose: Purpose,
    pub arrivals: Vec<Arc<Arrival>>,
}

pub(super) enum Purpose {
    /// It gets the requests that come while no other call is open.
    Call { tool: Option<String>, arguments: String, is_plain: bool },
    /// It gets every request, with its headers and body.
    Everything,
}

pub(super) struct Arrival {
    pub summary: Mutex<BackendRequest>,
    /// It is kept only for [`Purpose::Everything`], and only while there is memory for it.
    pub whole: Option<(Request, Held)>,
}

enum Plan {
    React(Duration, Reaction),
    PassOn { test: Option<String> },
}

/// Notes that the client hung up before its answer.
struct Waiting<'a>(Option<&'a Arrival>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| lock(&it.summary).was_given_up = true);
    }
}

impl Launch {
    /// Gives `None` if the connection is to be reset.
    pub(super) async fn answer(&self, mut request: Request) -> Option<Response<Body>> {
        if self.own_addresses.iter().any(|it| leads_to(&request.url, *it)) {
            let response = recorder::pass_on(&self.backend.send, &request).await.ok()?;
            let head = Response::from(recorder::head_of(&response));
            return Some(head.map(|_| Body::from_stream(response.bytes_stream())));
        }
        let is_upstream = leads_to(&request.url, self.upstream);
        if is_upstream {
            let origin = self.backend.upstream_origin();
            let origin = origin.unwrap_or_else(|| format!("http://{NAMELESS_UPSTREAM}"));
            request.url = format!("{origin}{}", request.path_and_query()).parse().ok()?;
        }
        let (plan, arrival) = self.take_in(&request, is_upstream);
        let mut waiting = Waiting(Some(&arrival));
        let response = self.carry_out(plan, request).await;
        waiting.0 = None;
        let mut response = response?;
        lock(&arrival.summary).status = Some(response.status().as_u16());
        if is_upstream {
            self.lead_back_to_upstream(&mut response);
        }
        Some(response)
    }

    async fn carry_out(&self, plan: Plan, request: Request) -> Option<Response<Body>> {
        match (plan, &self.backend.source) {
            (Plan::React(delay, reaction), _) => {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                match reaction {
                    Reaction::Reply(reply) => Some(reply.into()),
                    Reaction::Reset => None,
                    Reaction::Silence => std::future::pending().await,
                }
            }
            (Plan::PassOn { test }, Source::Recorder(recorder)) => {
                let host = host_of(&request.url).to_owned();
                let recorded = recorder.record(&self.backend.send, request, test).await;
                recorded.map_err(|why| self.backend.journal.note_trouble(&host, &why)).ok()
            }
            (Plan::PassOn { .. }, _) => None,
        }
    }

    /// Chooses the answer, and tells the journal and the open windows.
    fn take_in(&self, request: &Request, is_upstream: bool) -> (Plan, Arc<Arrival>) {
        let (state, journal) = (&mut *lock(&self.state), &self.backend.journal);
        let (answered_by, plan) = self.choose(state, request, is_upstream);
        let (occasion, tool) = state.occasion();
        let carried = self.backend.credentials.search(request, |value| state.is_argument(value));
        let mut summary = BackendRequest {
            tool,
            keys: carried.keys.clone(),
            ..summarise(request, self.started.elapsed(), answered_by)
        };
        let is_in_call = !matches!(occasion, Occasion::Start | Occasion::BetweenCalls);
        self.backend.credentials.note(&carried, &summary, is_upstream, is_in_call);
        journal.note(&summary, occasion);
        if answered_by == AnsweredBy::Unmatched
            && !matches!(occasion, Occasion::OtherCall | Occasion::SeveralCalls)
        {
            let in_recording = || self.backend.recording()?.nearest(request);
            let search = || in_recording().or_else(|| state.script.nearest(request));
            summary.nearest = journal.note_unmatched(&summary, search);
        }

        let is_for_a_call = |it: &Window| matches!(it.purpose, Purpose::Call { .. });
        let calls = state.windows.values().filter(|it| is_for_a_call(it)).count();
        let mut held = Held::default();
        let is_kept = calls < state.windows.len() && held.grow(request.body.len()).is_ok();
        let whole = is_kept.then(|| (request.clone(), held));
        let arrival = Arc::new(Arrival { summary: summary.into(), whole });
        for window in state.windows.values_mut().filter(|it| calls == 1 || !is_for_a_call(it)) {
            if window.arrivals.len() < MOST_IN_A_WINDOW {
                window.arrivals.push(arrival.clone());
            }
        }
        (plan, arrival)
    }

    /// What has no answer gets a reset, so the server sees a backend that is down.
    fn choose(
        &self,
        state: &mut State,
        request: &Request,
        is_upstream: bool,
    ) -> (AnsweredBy, Plan) {
        let at_once = |by, reaction| (by, Plan::React(Duration::ZERO, reaction));
        if let Some((by, delay, reaction)) = state.script.react(request) {
            return (by, Plan::React(delay, reaction));
        }
        match &self.backend.source {
            Source::Recording(recording) => {
                match recording.answer(request, state.test.as_deref(), &mut state.position) {
                    Some(reply) => at_once(AnsweredBy::Recording, Reaction::Reply(reply.clone())),
                    None => at_once(AnsweredBy::Unmatched, Reaction::Reset),
                }
            }
            Source::Recorder(_) if self.backend.may_reach(&request.url) => {
                (AnsweredBy::Backend, Plan::PassOn { test: state.test.clone() })
            }
            Source::Recorder(_) => {
                let reason = "no --allow-host names it, so its requests were not passed on";
                self.backend.journal.note_trouble(host_of(&request.url), reason);
                at_once(AnsweredBy::Nobody, Reaction::Reset)
            }
            Source::Nothing if matches!(state.script, Script::Answers(_)) => {
                at_once(AnsweredBy::Unmatched, Reaction::Reset)
            }
            Source::Nothing if is_upstream => at_once(AnsweredBy::Default, script::empty_object()),
            Source::Nothing => at_once(AnsweredBy::Nobody, Reaction::Reset),
        }
    }

    /// A redirect or a link to the next page must not lead the client past the stand-in.
    fn lead_back_to_upstream(&self, response: &mut Response<Body>) {
        let Some(origin) = self.backend.upstream_origin() else { return };
        let links = response.headers_mut().iter_mut().filter(|it| it.0 == LOCATION || it.0 == LINK);
        for (_, value) in links {
            let own = format!("http://{}/", self.upstream);
            if let Ok(Ok(changed)) =
                value.to_str().map(|it| it.replace(&format!("{origin}/"), &own).parse())
            {
                *value = changed;
            }
        }
    }
}

impl State {
    /// Gives the occasion, and the tool if all open calls are of the same one.
    fn occasion(&self) -> (Occasion, Option<String>) {
        let mut calls = self.windows.values().filter_map(|it| match &it.purpose {
            Purpose::Call { tool, is_plain, .. } => Some((tool, *is_plain)),
            Purpose::Everything => None,
        });
        match calls.next() {
            None if self.has_lost_call => (Occasion::SeveralCalls, None),
            None if self.has_had_a_call => (Occasion::BetweenCalls, None),
            None => (Occasion::Start, None),
            Some((tool, _)) if calls.any(|it| it.0 != tool) => (Occasion::SeveralCalls, None),
            Some((tool, true)) => (Occasion::PlainCall, tool.clone()),
            Some((tool, false)) => (Occasion::OtherCall, tool.clone()),
        }
    }

    fn is_argument(&self, value: &str) -> bool {
        let mut purposes = self.windows.values().map(|it| &it.purpose);
        purposes
            .any(|it| matches!(it, Purpose::Call { arguments, .. } if arguments.contains(value)))
    }
}

fn leads_to(url: &Url, address: SocketAddr) -> bool {
    url.port_or_known_default() == Some(address.port())
        && url.host().is_some_and(|host| message::is_loopback(&host))
}

fn summarise(request: &Request, at: Duration, answered_by: AnsweredBy) -> BackendRequest {
    // The margin keeps a credential whole that stands where the text is cut.
    let target = Scrubber::STRICT.text(&text::clip(request.path_and_query(), 16 * LONGEST_TARGET));
    let has_key = |name: &http::HeaderName| name.as_str().contains("idempoten");
    BackendRequest {
        method: text::clip(request.method.as_str(), 20).into(),
        host: secrets::excerpt_of_identifier(host_of(&request.url), 260),
        target: text::clip(&target, LONGEST_TARGET).into(),
        digest: digest(request),
        at,
        answered_by,
        has_idempotency_key: request.headers.keys().any(has_key),
        ..BackendRequest::default()
    }
}

/// It is keyed anew in each run, since a short credential could otherwise be guessed from it.
fn digest(request: &Request) -> u32 {
    use std::hash::{BuildHasher, RandomState};
    static KEYS: std::sync::LazyLock<RandomState> = std::sync::LazyLock::new(RandomState::new);
    KEYS.hash_one((&request.method, &request.url, &request.body)) as u32
}
