//! Repeats each call that reached the backend while the stand-in fails, or with other arguments.
//!
//! Each kind of fault has a launch of its own, since a server may drop its token, open a circuit
//! breaker or cache what it got. Retries and time-outs take real time, so calls go out in waves.
//! The calls of one wave begin with different requests, which tells whose each request is.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, stream};
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::generate::Input;
use crate::caller::{Call, Caller, Session};
use crate::guess;
use crate::model::BackendMode;
use crate::protocol::{Revision, Transport, json};
use crate::record::auth::Rung;
use crate::record::backend::{BackendRequest, Change, Fault, Trial};
use crate::record::probes::BACKEND_TRIAL;
use crate::record::{Exchange, Kind, Omission, Probe, ProbeSet, Record};

/// The stand-in takes 128 connections at once.
const LARGEST_WAVE: usize = 100;
/// A launch ends its work after so many waves that had retries or lacked a reply.
const MOST_SLOW_WAVES: usize = 3;
const MOST_CRASHES: usize = 2;
const MOST_LAUNCHES: usize = 6;
const MOST_LATER_REQUESTS: usize = 3;
const MOST_ARGUMENTS: usize = 3;
/// Hosts give up on a call after a minute, so a longer wait would show nothing more.
const LONGEST_WAIT: Duration = Duration::from_secs(62);

/// A call that has reached the backend.
struct Subject {
    call: Call,
    requests: Vec<BackendRequest>,
    /// The endpoint of its first request.
    endpoint: String,
    is_shared: bool,
}

/// One launch after another, with the trials that were made on them.
struct Lane<'a> {
    caller: Caller<'a>,
    revision: Revision,
    session: Option<Session<'a>>,
    launches: usize,
    slow_waves: usize,
    crashes: usize,
    has_failed_to_launch: bool,
    trials: Vec<Trial>,
}

pub(super) async fn run(caller: Caller<'_>, _: &[Rung], record: &mut Record) {
    let Some(backend) = caller.backend() else { return };
    record.backend.outside_calls = backend.outside_calls();
    if !caller.calls.is_sandboxed || !caller.may_call() || record.idle_exit().is_some() {
        return;
    }
    let Some(measured) = record.revision else { return };
    let mut of_tests = Vec::new();
    if backend.mode() == BackendMode::Replayed {
        of_tests = Lane::new(caller, measured).steps_of_tests().await;
    }
    let calls = best_calls(of_tests.iter().chain(record.exchanges()));
    let revision = calls.iter().map(|x| x.revision).max_by_key(|it| *it == measured);
    let subjects = &subjects(&calls, &record.backend.outside_calls);
    record.backend.trials = Some(Vec::new());
    let Some(revision) = revision else { return };

    let lane = || Lane::new(caller, revision);
    let kinds: [&[Fault]; 6] = [
        &[Fault::Silence],
        &[Fault::RateLimited],
        &[Fault::ServerError],
        &[Fault::Reset],
        &[Fault::Unauthorized],
        &[Fault::CutJson, Fault::Page],
    ];
    let mut lanes: Vec<LocalBoxFuture<'_, Lane<'_>>> =
        kinds.map(|faults| lane().fail_all(subjects, faults).boxed_local()).into();
    lanes.push(lane().explore(subjects).boxed_local());
    lanes.push(lane().fail_later_requests(subjects).boxed_local());
    // An HTTP server has one launch at a time.
    let at_once = if caller.transport() == Transport::Stdio { lanes.len() } else { 1 };
    for lane in stream::iter(lanes).buffered(at_once).collect::<Vec<_>>().await {
        let id = ProbeSet::BackendFaults.id();
        record
            .left_out
            .extend(lane.has_failed_to_launch.then(|| (id.into(), Omission::NotRelaunched)));
        record.backend.trials.get_or_insert_default().extend(lane.trials);
    }
}

fn has_repeats(requests: &[BackendRequest]) -> bool {
    let mut digests = HashSet::new();
    !requests.iter().all(|it| digests.insert(it.digest))
}

/// For each tool, the first of the calls that got the most real answers. A call that the server
/// died of is left to `rpc/crash`.
fn best_calls<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> Vec<&'a Exchange> {
    let real_answers = |x: &Exchange| x.backend.iter().filter(|it| it.has_real_answer()).count();
    let (mut best, mut unfit) = (IndexMap::<&str, &Exchange>::new(), HashSet::new());
    for call in exchanges.filter(|x| x.method() == "tools/call" && !x.backend.is_empty()) {
        if call.has_exited() || call.is_rate_limited() {
            unfit.insert(call.subject());
        } else if call.probe().kind == Kind::Ordinary || call.probe() == BACKEND_TRIAL {
            let known = best.entry(call.subject()).or_insert(call);
            if real_answers(call) > real_answers(known) {
                *known = call;
            }
        }
    }
    best.into_values().filter(|x| !unfit.contains(x.subject())).collect()
}

fn subjects(calls: &[&Exchange], outside_calls: &[BackendRequest]) -> Vec<Subject> {
    let background =
        HashSet::<String>::from_iter(outside_calls.iter().map(BackendRequest::endpoint));
    let subject = |x: &&Exchange| {
        let endpoints = || x.backend.iter().map(BackendRequest::endpoint);
        let endpoint = endpoints().find(|it| !background.contains(it)).or(endpoints().next())?;
        let (call, requests) = (Call::repeat_of(&x.request)?, x.backend.clone());
        Some(Subject { call, requests, is_shared: background.contains(&endpoint), endpoint })
    };
    let mut subjects = Vec::from_iter(calls.iter().filter_map(subject));
    let mut senders = HashMap::<String, usize>::new();
    subjects.iter().for_each(|it| *senders.entry(it.endpoint.clone()).or_default() += 1);
    // Two tools may well read one record. What most of them send is for a token, or is telemetry.
    let many = (subjects.len() / 2).max(1);
    subjects.iter_mut().for_each(|it| it.is_shared |= senders[&it.endpoint] > many);
    subjects
}

/// Each subject joins the first wave that has room and lacks its endpoint.
fn waves(subjects: &[Subject]) -> Vec<Vec<&Subject>> {
    let (mut waves, mut earliest) = (Vec::<Vec<&Subject>>::new(), HashMap::<&str, usize>::new());
    for subject in subjects {
        let next = earliest.entry(&subject.endpoint).or_default();
        while waves.get(*next).is_some_and(|wave| wave.len() == LARGEST_WAVE) {
            *next += 1;
        }
        waves.resize_with(waves.len().max(*next + 1), Vec::new);
        waves[*next].push(subject);
        *next += 1;
    }
    waves
}

impl<'a> Lane<'a> {
    fn new(caller: Caller<'a>, revision: Revision) -> Self {
        let (session, launches, slow_waves, crashes, has_failed_to_launch, trials) =
            Default::default();
        Self {
            caller,
            revision,
            session,
            launches,
            slow_waves,
            crashes,
            has_failed_to_launch,
            trials,
        }
    }

    /// A test's arguments are those that the recording has answers for.
    async fn steps_of_tests(mut self) -> Vec<Exchange> {
        let mut made = Vec::new();
        for step in &self.caller.calls.test_steps {
            let Some(session) = self.session().await else { break };
            session.stand_in().iter().for_each(|it| it.start_over(None));
            let call = Call::tool(&step.call.name, step.call.arguments.clone());
            made.extend(session.call(call.request(BACKEND_TRIAL)).await);
        }
        self.close().await;
        made
    }

    async fn fail_all(mut self, subjects: &[Subject], faults: &[Fault]) -> Self {
        for fault in faults {
            // Later waves begin with the same requests, and each would take the whole wait.
            let most = if *fault == Fault::Silence { 1 } else { usize::MAX };
            for wave in waves(subjects).into_iter().take(most) {
                self.fail(&wave, *fault, 0).await;
            }
        }
        self.close().await;
        self
    }

    async fn fail_later_requests(mut self, subjects: &[Subject]) -> Self {
        for subject in subjects {
            let answered = subject.requests.iter().take_while(|it| it.has_real_answer()).count();
            for spared in (1..answered).take(MOST_LATER_REQUESTS) {
                self.fail(&[subject], Fault::ServerError, spared).await;
                self.fail(&[subject], Fault::Reset, spared).await;
            }
        }
        self.close().await;
        self
    }

    /// Draws the requests that follow an answer, and those of arguments that hold separators.
    async fn explore(mut self, subjects: &[Subject]) -> Self {
        for subject in subjects {
            for (name, spared) in self.arguments_in_urls(subject).await {
                let call = subject.call.changed([(&*name, Change::SEPARATORS.into())]);
                self.try_alone(subject, &call, Change::Argument(name), spared).await;
            }
            if !subject.requests.iter().all(BackendRequest::has_real_answer) {
                let change = Change::Fault { fault: Fault::EmptyObject, spared: 0 };
                self.try_alone(subject, &subject.call, change, 0).await;
            }
        }
        self.close().await;
        self
    }

    /// The arguments that stand in a URL and may hold any text, each with the place of its request.
    async fn arguments_in_urls(&mut self, subject: &Subject) -> Vec<(String, usize)> {
        let revision = self.revision;
        let Some(session) = self.session().await else { return Vec::new() };
        let tool = session.tool(&subject.call.name);
        let in_url = |(name, value): (&String, &serde_json::Value)| {
            let value = value.as_str().filter(|it| !it.is_empty())?;
            let holds = |it: &BackendRequest| {
                percent_decode_str(&it.target).decode_utf8_lossy().contains(value)
            };
            let place = subject.requests.iter().position(holds)?;
            let changed = subject.call.changed([(&**name, Change::SEPARATORS.into())]).arguments;
            let is_ordinary =
                guess::backend::is_part_of_a_url(name, &tool["inputSchema"]["properties"][name])
                    .is_none()
                    && Input::of(tool, revision).admits(vec![changed]) == Ok(vec![true]);
            let answered = subject.requests.iter().take_while(|it| it.has_real_answer()).count();
            is_ordinary.then(|| (name.clone(), place.min(answered)))
        };
        json::entries(&subject.call.arguments).filter_map(in_url).take(MOST_ARGUMENTS).collect()
    }

    async fn try_alone(&mut self, subject: &Subject, call: &Call, change: Change, spared: usize) {
        let made = self.send(&[(subject, call)], &change, Fault::EmptyObject, spared).await;
        self.trials.extend(made);
    }

    async fn fail(&mut self, wave: &[&Subject], fault: Fault, spared: usize) {
        let (change, calls) =
            (Change::Fault { fault, spared }, wave.iter().map(|it| (*it, &it.call)));
        let mut made = self.send(&Vec::from_iter(calls), &change, fault, spared).await;
        if !made.iter().any(|it| it.exchange.has_exited()) {
            self.confirm_retries(wave, &mut made, fault).await;
            return self.trials.extend(made);
        }
        // A crash counts only if it happens again, on a launch that has no other call open.
        for subject in wave {
            let again = self.send(&[(subject, &subject.call)], &change, fault, spared).await;
            self.crashes += usize::from(again.iter().any(|it| it.exchange.has_exited()));
            self.trials.extend(again);
        }
    }

    /// What looks like a retry in a wave may be the later request of another call. So such calls
    /// are made again alone, until one shows that the server does retry.
    async fn confirm_retries(&mut self, wave: &[&Subject], made: &mut [Trial], fault: Fault) {
        if wave.len() == 1 || fault == Fault::Silence {
            return;
        }
        for trial in made.iter_mut().filter(|it| has_repeats(&it.exchange.backend)) {
            let name = trial.exchange.subject();
            let Some(subject) = wave.iter().find(|it| it.call.name == name) else { continue };
            let again = self.send(&[(subject, &subject.call)], &trial.change, fault, 0).await;
            match again.into_iter().next() {
                Some(alone) if !has_repeats(&alone.exchange.backend) => *trial = alone,
                _ => return,
            }
        }
    }

    /// Makes the calls at once, and gives a trial for each that has sent a request.
    async fn send(
        &mut self,
        calls: &[(&Subject, &Call)],
        change: &Change,
        fault: Fault,
        spared: usize,
    ) -> Vec<Trial> {
        let patience = (2 * self.caller.calls.timeout).min(LONGEST_WAIT);
        let Some(session) = self.session().await else { return Vec::new() };
        let Some(stand_in) = session.stand_in() else { return Vec::new() };
        let is_allowed = |name| session.allows(name).is_ok() && session.room_for(name) > 0;
        let calls = Vec::from_iter(calls.iter().filter(|(_, call)| is_allowed(&call.name)));
        let request =
            |call: &Call| call.request(BACKEND_TRIAL).case(fault.circumstance()).within(patience);
        stand_in.start_over(None);
        let (watch, log_start) = (stand_in.fail_with(fault, spared), session.log_position());
        let requests = calls.iter().map(|(_, call)| request(call)).collect();
        let exchanges = session.send_together(requests).await.unwrap_or_default();
        let (sent, now) = (watch.requests(), watch.now());

        // An exception that nothing catches may end the server just after its reply.
        let mut death = None;
        if exchanges.iter().all(Exchange::has_reply) {
            let barrier =
                session.plain(Probe::BARRIER).within(session.patience_for(Duration::ZERO));
            death =
                session.send(barrier).await.filter(Exchange::has_exited).and_then(|x| x.failure);
        }
        let is_lost = death.is_some() || exchanges.iter().any(Exchange::has_exited);
        let logged = if is_lost { session.logged_since(log_start).await } else { None };
        let is_busy = exchanges.iter().any(Exchange::is_silent);
        if is_busy {
            session.abandon();
        }
        let has_retries = has_repeats(&sent);
        self.slow_waves += usize::from(is_busy || (has_retries && fault != Fault::EmptyObject));

        let is_alone = calls.len() == 1;
        let trial = |((subject, _), mut exchange): (&(&Subject, &Call), Exchange)| {
            let own = sent.iter().filter(|it| is_alone || it.endpoint() == subject.endpoint);
            exchange.set_backend(own.cloned().collect());
            (exchange.aftermath, exchange.logged) = (death.clone(), logged.clone());
            let ended =
                exchange.replied_at().map_or(now, |at| at.duration_since(stand_in.started()));
            Trial { change: change.clone(), exchange, ended, is_shared: subject.is_shared }
        };
        let trials = calls.into_iter().zip(exchanges).map(trial);
        trials.filter(|it| !it.exchange.backend.is_empty()).collect()
    }

    /// The current launch, or a new one. Gives `None` once the lane has done enough.
    async fn session(&mut self) -> Option<&mut Session<'a>> {
        if self.slow_waves >= MOST_SLOW_WAVES || self.crashes >= MOST_CRASHES {
            return None;
        }
        if self.session.as_ref().is_none_or(Session::is_broken) {
            self.close().await;
            if self.has_failed_to_launch || self.launches == MOST_LAUNCHES {
                return None;
            }
            self.launches += 1;
            self.session = self.caller.fresh(ProbeSet::BackendFaults, self.revision).await;
            self.has_failed_to_launch = self.session.is_none();
        }
        self.session.as_mut()
    }

    /// The conversation stays out of the record, since other rules would blame the server for the faults.
    async fn close(&mut self) {
        if let Some(session) = self.session.take() {
            session.finish().await;
        }
    }
}
