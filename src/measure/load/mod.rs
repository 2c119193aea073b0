//! Latency and throughput of one call, repeated for a bounded time.

mod memory;
mod resources;
mod schedule;
mod sender;
mod tally;
mod worker;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use memory::Sampler;
use schedule::Schedule;
use sender::Sender;
use sysinfo::ProcessRefreshKind;
use tally::{SharedTally, Tally};
use worker::{Route, Worker};

use crate::caller::{Call, Caller, NotOpened, Repeater, Session};
use crate::client::{Profile, Shutdown};
use crate::model::{Load, Percentiles};
use crate::protocol::{ListKind, Revision, Transport};
use crate::record::{Exchange, Failure, Omission, Probe, Request};
use crate::transport::http::is_loopback;
use crate::transport::tree;
use crate::{secrets, text};

/// When mcpbench uses more than this share of the cores that it can have, it holds the rate down.
const SATURATED: f64 = 0.85;

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    /// The call that the user has named; `tools/list` where absent.
    pub call: Option<Call>,
    pub duration: Duration,
    pub concurrency: usize,
    /// Requests a second; as fast as the replies come where absent.
    pub rate: Option<f64>,
    pub session_per_call: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoLoad {
    #[error(transparent)]
    Unreachable(#[from] Failure),
    #[error(transparent)]
    NotOpened(#[from] NotOpened),
    #[error("the first call was not made: {0}")]
    LeftOut(#[from] Omission),
    #[error("the first call failed: {}", .0.trouble())]
    FirstCall(Box<Exchange>),
    #[error("cannot start a thread: {0}")]
    NoThread(#[from] std::io::Error),
}

pub(crate) async fn run(
    caller: Caller<'_>,
    revision: Revision,
    workload: &Workload,
) -> Result<Load, NoLoad> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // One process serves all of stdio's requests, through one pair of pipes.
    let on_stdio = caller.transport() == Transport::Stdio;
    let threads = if on_stdio { 1 } else { cores.min(workload.concurrency) };
    let is_local = caller.launches_server() || is_loopback(&caller.url().await?);
    // A server on this machine competes for the cores, so mcpbench can count on only half of them.
    let usable_cores = if is_local { threads.min(cores.div_ceil(2)) } else { threads };
    let mut senders = vec![Sender::default()];
    for _ in 1..threads {
        senders.push(Sender::on_new_thread()?);
    }
    let mut repeaters = Vec::new();
    let measured = async {
        let mut session = caller.dial(Profile::default(), revision).await?;
        let first = warm_up(&mut session, workload).await;
        session.finish().await;
        repeaters.push(Arc::new(first?));
        let process = repeaters[0].process(caller).await;
        let routes = if on_stdio {
            vec![vec![Route::Open(repeaters[0].clone()); workload.concurrency]]
        } else {
            http_routes(caller, &senders, &mut repeaters, workload).await?
        };
        Ok(drive(caller, process, senders.iter().zip(routes), usable_cores, workload).await)
    };
    let mut measured: Result<Load, NoLoad> = measured.await;
    let logs = close(&mut repeaters).await;
    let output = caller.stop_server_after(Shutdown::POLITE.term_grace).await;
    if let Ok(load @ Load { server_died: true, .. }) = &mut measured {
        let stderr = output.or(logs.into_iter().next()).unwrap_or_default();
        let stderr = secrets::redact(&stderr);
        let lines = text::error_lines(&stderr, 1);
        load.stderr = lines.first().map(|line| text::clip(line, 300).into_owned());
    }
    measured
}

/// The routes of each sender. Over HTTP, each concurrent request has a connection of its own.
async fn http_routes(
    caller: Caller<'_>,
    senders: &[Sender],
    repeaters: &mut Vec<Arc<Repeater>>,
    workload: &Workload,
) -> Result<Vec<Vec<Route>>, NoLoad> {
    let mut sources = Vec::new();
    for _ in senders {
        sources.push(Arc::new(repeaters[0].source(caller).await?));
    }
    if workload.session_per_call {
        // A server may allow only so many sessions, and the first one has done its work.
        close(repeaters).await;
    }
    let mut routes = vec![Vec::new(); senders.len()];
    for index in 0..workload.concurrency {
        let thread = index % senders.len();
        let source = sources[thread].clone();
        if workload.session_per_call {
            routes[thread].push(Route::NewSession(source));
            continue;
        }
        if index > 0 {
            repeaters.push(senders[thread].run(async move { source.open().await }).await?.into());
        }
        routes[thread].push(Route::Open(repeaters[index].clone()));
    }
    Ok(routes)
}

async fn close(repeaters: &mut Vec<Arc<Repeater>>) -> Vec<String> {
    join_all(repeaters.drain(..).filter_map(Arc::into_inner).map(Repeater::close)).await
}

/// Makes the call once, untimed. One that fails already is not worth repeating.
async fn warm_up(session: &mut Session<'_>, workload: &Workload) -> Result<Repeater, NoLoad> {
    session.open(None).await.map_err(NotOpened::Refused)?;
    let request = match &workload.call {
        None => Request::bare(Probe::TIMED, "tools/list").within(session.timeout()),
        Some(call) => {
            // The tool's schema may ask for headers.
            session.list(Probe::LIST, ListKind::Tools, false).await;
            call.request(Probe::TIMED).within(session.calls.timeout)
        }
    };
    let first = session.try_send(request.clone()).await?;
    if first.result().is_none() {
        return Err(NoLoad::FirstCall(first.into()));
    }
    Ok(session.repeater(Request { linger: Duration::from_millis(5), ..request }).await?)
}

async fn drive(
    caller: Caller<'_>,
    process: Option<u32>,
    shares: impl Iterator<Item = (&Sender, Vec<Route>)>,
    usable_cores: usize,
    workload: &Workload,
) -> Load {
    let tally = &SharedTally::new();
    let sampler = caller.command().zip(process);
    let (samples, counts) = Default::default();
    let sampler = sampler.map(|(command, pid)| Sampler { command, pid, tally, samples, counts });
    if let Some(sampler) = &sampler {
        sampler.sample(Duration::ZERO).await;
    }
    let cpu_before = own_cpu_time();
    let schedule = Arc::new(Schedule::new(Instant::now(), workload.duration, workload.rate));
    let transport = caller.transport();
    let worker =
        |route| Worker { route, transport, schedule: schedule.clone(), tally: tally.clone() };
    let working = join_all(shares.map(|(sender, routes)| {
        // Unlike `join_all`, this polls only the worker that was woken.
        let workers: FuturesUnordered<_> = routes.into_iter().map(|it| worker(it).run()).collect();
        sender.run(workers.collect::<Vec<_>>())
    }));
    let outcomes = match &sampler {
        None => working.await,
        Some(sampler) => tokio::select! {
            outcomes = working => outcomes,
            never = sampler.keep_sampling(schedule.started, workload.duration) => never,
        },
    };
    let is_death = |failure: &Failure| matches!(failure, Failure::Exited(_));
    let ended_early = outcomes.into_iter().flatten().filter_map(Result::err).max_by_key(is_death);
    let elapsed = schedule.started.elapsed().max(if ended_early.is_some() {
        Duration::ZERO
    } else {
        workload.duration
    });
    let client_cpu = (own_cpu_time() - cpu_before).div_duration_f64(elapsed);
    if let Some(sampler) = sampler.as_ref().filter(|_| ended_early.is_none()) {
        sampler.sample(elapsed).await;
    }
    let sampled = sampler.map(|it| (it.samples.into_inner(), it.counts.into_inner()));
    let (samples, counts) = sampled.unwrap_or_default();
    let resident_at = |ms| samples.iter().find(|it| it.ms == ms).map(|it| it.resident_bytes);
    let tally = tally.lock();
    let Tally { microseconds, succeeded, errors } = &*tally;
    let at = |quantile| microseconds.value_at_quantile(quantile) as f64 / 1000.0;
    Load {
        call: workload
            .call
            .as_ref()
            .map_or_else(|| "tools/list".into(), |call| format!("tools/call {}", call.name)),
        duration_ms: text::to_ms(elapsed),
        concurrency: workload.concurrency,
        rate: workload.rate,
        session_per_call: workload.session_per_call,
        requests: tally.requests(),
        succeeded: *succeeded,
        per_second: (*succeeded as f64 / elapsed.as_secs_f64() * 10.0).round() / 10.0,
        latency: (!microseconds.is_empty()).then(|| Percentiles {
            p50_ms: at(0.5),
            p90_ms: at(0.9),
            p99_ms: at(0.99),
            max_ms: at(1.0),
        }),
        errors: errors.clone(),
        never_sent: schedule.never_sent(),
        resident_bytes_before: resident_at(0.0),
        resident_bytes_after: resident_at(text::to_ms(elapsed)),
        memory_growth: memory::growth(&samples),
        memory: samples,
        resources: resources::describe(&counts, workload.concurrency),
        server_died: ended_early.as_ref().is_some_and(is_death),
        stderr: None,
        client_cpu: (client_cpu * 100.0).round() / 100.0,
        client_bound: client_cpu > SATURATED * usable_cores as f64,
        ended_early: ended_early.map(|failure| secrets::redact(&failure.to_string()).into_owned()),
    }
}

fn own_cpu_time() -> Duration {
    let table =
        tree::Table::read_some(&[std::process::id()], ProcessRefreshKind::nothing().with_cpu());
    Duration::from_millis(
        table.get(std::process::id()).map_or(0, sysinfo::Process::accumulated_cpu_time),
    )
}
