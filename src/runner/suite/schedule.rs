//! Which tests get a launch of their own, and which of them run side by side.

use futures::{StreamExt, stream};

use super::{Suite, Tested, trial};
use crate::progress::Progress;
use crate::runner::Target;
use crate::scenario::test_case::TestCase;
use crate::transport::{Command, Endpoint, scratch};

/// What came of each test, in the order of the file.
pub(super) async fn run_all(suite: &Suite<'_>, progress: Option<&dyn Progress>) -> Vec<Tested> {
    let (target, jobs) = (suite.target, jobs(suite.target));
    let step = || progress.iter().for_each(|progress| progress.step());
    let (mut done, mut together, mut alone) = (Vec::new(), Vec::new(), Vec::new());
    for (place, test) in target.tests.iter().enumerate() {
        // The first launch finds the revision, and may fill a package cache.
        if jobs == 1 || suite.reached.get().is_none() {
            done.push((place, trial::run(suite, test).await));
            step();
        } else if must_run_alone(target, test) {
            alone.push(place);
        } else {
            together.push(place);
        }
    }
    let run = async |place: usize| (place, trial::run(suite, &target.tests[place]).await);
    let mut running = stream::iter(together).map(&run).buffer_unordered(jobs);
    while let Some((place, tested)) = running.next().await {
        // Two copies of a server may want one port or lock. No step was made, so none is repeated.
        if tested.results.iter().flat_map(|it| &it.failure).any(|failure| failure.step == 0) {
            alone.push(place);
        } else {
            done.push((place, tested));
            step();
        }
    }
    for place in alone {
        done.push(run(place).await);
        step();
    }
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, tested)| tested).collect()
}

/// The command of a test that does not share its server with other tests.
pub(super) fn own_command(target: &Target, test: &TestCase) -> Option<Command> {
    let endpoint = &target.endpoint;
    let is_own = endpoint.url.is_none() || has_own_data(endpoint) || test.changes_the_launch();
    let mut command = endpoint.command.clone().filter(|_| is_own)?;
    command.env.extend(test.env.iter().cloned());
    Some(command)
}

fn has_own_data(endpoint: &Endpoint) -> bool {
    endpoint.mentions(scratch::PLACEHOLDER) || endpoint.sandbox().is_some()
}

fn jobs(target: &Target) -> usize {
    let endpoint = &target.endpoint;
    let has_fixed_port = endpoint.url.as_ref().is_some_and(|url| !url.contains("{port}"));
    // These tests share a real backend, or one stand-in.
    let must_take_turns = target.connect.record_backend.is_some()
        || (target.auth.upstream_address.is_some() && endpoint.sandbox().is_none());
    let jobs = match has_own_data(endpoint) {
        _ if must_take_turns => None,
        true if has_fixed_port => None,
        true => target.testing.jobs.or(std::thread::available_parallelism().ok()),
        false => target.testing.jobs,
    };
    jobs.map_or(1, usize::from)
}

fn must_run_alone(target: &Target, test: &TestCase) -> bool {
    // Other tests would take processor time from a step that is timed.
    let is_timed = test.steps.iter().any(|step| step.expect.max_time.is_some());
    let shares_a_server = target.endpoint.url.is_some() && !has_own_data(&target.endpoint);
    is_timed || (shares_a_server && test.changes_the_launch())
}
