//! Passes requests on to the real backend, and keeps what passed for `--record-backend`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use axum::body::Body;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{Method, Response};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use url::Url;

use super::har::{self, Har, HarError, Timing};
use super::matching::Parts;
use super::message::{self, Reply, Request};
use super::scrub::Scrubber;
use crate::limits::{MESSAGE_BYTES, MIB};
use crate::protocol::json;
use crate::record::Failure;
use crate::{deadline, lock, pattern, secrets};

/// In the file, base64 and escapes take more room, and the file has a limit of its own.
const MOST_BYTES: usize = 64 * MIB;
/// Each entry counts as this much beside its bodies.
const ENTRY_BYTES: usize = 1024;
/// Each credential that is learned slows the search of every text.
const MOST_LEARNED: usize = 200;
const TOO_LARGE: &str = "its reply is over the limit of 32 MiB";

/// Sends one request as it is, with mcpbench's one HTTP client. It follows no redirect.
pub(crate) type Sender = Arc<
    dyn Fn(reqwest::Request) -> BoxFuture<'static, Result<reqwest::Response, Failure>>
        + Send
        + Sync,
>;

/// Every command saves these when its work is done, whichever way it has reached its servers.
static RECORDERS: Mutex<Vec<Arc<Recorder>>> = Mutex::new(Vec::new());

pub(super) struct Recorder {
    path: PathBuf,
    backend_url: Option<Url>,
    tape: Mutex<Tape>,
}

/// It is not yet scrubbed, since a later request may show that a value is a credential.
#[derive(Default)]
struct Tape {
    trips: Vec<Trip>,
    bytes: usize,
    /// The texts in the arguments of calls.
    arguments: HashSet<String>,
    /// The tests in which a request could not be passed on.
    failed_tests: HashSet<String>,
}

struct Trip {
    request: Request,
    head: Reply,
    body: Vec<u8>,
    timing: Timing,
    test: Option<String>,
}

/// The new text of one file, or why it stays as it was.
pub(crate) struct Unsaved {
    pub path: PathBuf,
    pub text: Result<String, NotRecorded>,
    pub requests: usize,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NotRecorded {
    #[error("no request was passed on")]
    Nothing,
    #[error("--max-time ran out")]
    OutOfTime,
    #[error("the recording would be over its limit of 64 MiB of bodies, in a file of 128 MiB")]
    TooLarge,
    #[error("the reply to `{0}` cannot be decompressed, so it cannot be searched for credentials")]
    Unreadable(String),
    #[error(transparent)]
    Existing(#[from] HarError),
}

/// Passes `request` on. A reply that is a stream is left to be read.
pub(super) async fn pass_on(send: &Sender, request: &Request) -> Result<reqwest::Response, String> {
    let mut outgoing = reqwest::Request::new(request.method.clone(), request.url.clone());
    *outgoing.headers_mut() = message::end_to_end(request.headers.clone());
    *outgoing.body_mut() = (!request.body.is_empty()).then(|| request.body.clone().into());
    send(outgoing).await.map_err(|failure| failure.to_string())
}

pub(super) fn head_of(response: &reqwest::Response) -> Reply {
    let headers = message::end_to_end(response.headers().clone());
    Reply { status: response.status(), headers, ..Reply::default() }
}

impl Recorder {
    /// Refuses a file that is there and is no recording, before any request is made.
    pub(super) fn start(path: &Path, backend_url: Option<Url>) -> Result<Arc<Self>, HarError> {
        existing(path)?.entries(path)?;
        let recorder = Arc::new(Self { path: path.into(), backend_url, tape: Mutex::default() });
        lock(&RECORDERS).push(recorder.clone());
        Ok(recorder)
    }

    pub(super) fn note_arguments(&self, arguments: &Value) {
        let known = &mut lock(&self.tape).arguments;
        json::each_string(arguments, &mut |text| _ = known.insert(text.into()));
    }

    /// `Err` says why there is no reply.
    pub(super) async fn record(
        self: &Arc<Self>,
        send: &Sender,
        request: Request,
        test: Option<String>,
    ) -> Result<Response<Body>, String> {
        let recorded = self.try_record(send, request, test.clone()).await;
        recorded.inspect_err(|_| lock(&self.tape).failed_tests.extend(test))
    }

    async fn try_record(
        self: &Arc<Self>,
        send: &Sender,
        request: Request,
        test: Option<String>,
    ) -> Result<Response<Body>, String> {
        let (started, clock) = (SystemTime::now(), Instant::now());
        let mut response = pass_on(send, &request).await?;
        let (head, mut body) = (head_of(&response), Vec::new());
        // A stream may never end, so the server gets each part at once, and what came is kept.
        let is_stream = pattern!("event-stream|ndjson|jsonl|json-seq|stream\\+json")
            .is_match(message::content_type(&head.headers));
        while !is_stream && let Some(chunk) = response.chunk().await.map_err(without_url)? {
            body.extend_from_slice(&chunk);
            if body.len() > MESSAGE_BYTES {
                return Err(TOO_LARGE.into());
            }
        }
        let reply = Response::from(Reply { body: body.clone().into(), ..head.clone() });
        let timing = Timing { started, took: clock.elapsed() };
        let place = lock(&self.tape).add(Trip { request, head, body, timing, test });
        if !is_stream {
            return Ok(reply);
        }
        let recorder = self.clone();
        let chunks =
            response.bytes_stream().inspect_ok(move |it| lock(&recorder.tape).extend(place, it));
        Ok(reply.map(|_| Body::from_stream(chunks)))
    }
}

fn without_url(error: reqwest::Error) -> String {
    error.without_url().to_string()
}

impl Tape {
    fn add(&mut self, trip: Trip) -> usize {
        self.bytes += trip.request.body.len() + trip.body.len() + ENTRY_BYTES;
        let place = self.trips.len();
        self.trips.extend((self.bytes <= MOST_BYTES).then_some(trip));
        place
    }

    fn extend(&mut self, place: usize, chunk: &[u8]) {
        self.bytes += chunk.len();
        if let Some(trip) = self.trips.get_mut(place).filter(|_| self.bytes <= MOST_BYTES) {
            trip.body.extend_from_slice(chunk);
        }
    }

    fn append(&mut self, other: Self) {
        self.trips.extend(other.trips);
        self.bytes += other.bytes;
        self.arguments.extend(other.arguments);
        self.failed_tests.extend(other.failed_tests);
    }

    /// A test's entries replace all its earlier ones. Any other entry replaces those of the same
    /// request, so that one call after another adds up.
    fn into_file(mut self, path: &Path, url: Option<&Url>) -> Result<String, NotRecorded> {
        match () {
            () if deadline::has_passed() => return Err(NotRecorded::OutOfTime),
            () if self.bytes > MOST_BYTES => return Err(NotRecorded::TooLarge),
            () => {}
        }
        let file = existing(path)?;
        let old = file.entries(path)?;
        // Half of a test must not replace the whole of it.
        let old_tests = HashSet::<&String>::from_iter(old.iter().flatten().flat_map(|it| &it.test));
        self.failed_tests.retain(|it| old_tests.contains(it));
        self.trips.retain(|it| it.test.as_ref().is_none_or(|it| !self.failed_tests.contains(it)));
        if self.trips.is_empty() {
            return Err(NotRecorded::Nothing);
        }
        self.trips.iter_mut().try_for_each(Trip::decompress)?;
        let scrubber = Scrubber { is_data: &|value| self.arguments.contains(value) };
        learn_credentials(&self.trips, &scrubber);
        self.trips.iter_mut().for_each(|trip| trip.scrub(&scrubber));
        let trips = without_repeats(&self.trips);

        let tests = HashSet::<&String>::from_iter(trips.iter().flat_map(|it| &it.test));
        let untested = trips.iter().filter(|it| it.test.is_none());
        let keys = HashSet::<u64>::from_iter(untested.map(|it| key_of(&it.request)));
        let is_replaced = |old: &har::Entry| match &old.test {
            Some(test) => tests.contains(test),
            None => keys.contains(&key_of(&old.request)),
        };
        let kept = Vec::from_iter(old.iter().map(|it| !it.as_ref().is_some_and(is_replaced)));
        let new =
            trips.iter().map(|it| har::entry(&it.request, &it.head, it.timing, it.test.as_deref()));
        let text = file.rewritten(&kept, new.collect(), url);
        if text.len() > har::MOST_BYTES { Err(NotRecorded::TooLarge) } else { Ok(text) }
    }
}

impl Trip {
    /// Moves the reply's body to its head.
    fn decompress(&mut self) -> Result<(), NotRecorded> {
        let Self { request, head, body, .. } = self;
        let unreadable = || {
            let path = Scrubber::STRICT.text(request.url.path());
            NotRecorded::Unreadable(format!("{} {path}", request.method))
        };
        head.body =
            message::decompressed(&head.headers, body).ok_or_else(unreadable)?.to_vec().into();
        request.body = request.content().to_vec().into();
        *body = Vec::new();
        request.headers = message::end_to_end(std::mem::take(&mut request.headers));
        for headers in [&mut request.headers, &mut head.headers] {
            headers.remove(CONTENT_ENCODING);
            if request.method != Method::HEAD {
                headers.remove(CONTENT_LENGTH);
            }
        }
        Ok(())
    }

    fn scrub(&mut self, scrubber: &Scrubber) {
        let Self { request, head, .. } = self;
        request.url = scrubber.url(&request.url);
        request.headers = scrubber.request_headers(&request.headers);
        request.body = scrubber.body(&request.body).into();
        head.headers = scrubber.reply_headers(&head.headers);
        head.body = scrubber.body(&head.body).into();
    }
}

/// Registers what is a credential in one place, so that it goes from every other place too.
fn learn_credentials(trips: &[Trip], scrubber: &Scrubber) {
    let of_requests = trips.iter().flat_map(|Trip { request, .. }| {
        let body = String::from_utf8_lossy(&request.body);
        scrubber.credentials_in(&request.headers, &[request.path_and_query(), &body])
    });
    let of_replies = trips.iter().flat_map(|Trip { head, .. }| {
        scrubber.credentials_in(&head.headers, &[&String::from_utf8_lossy(&head.body)])
    });
    for value in
        IndexSet::<String>::from_iter(of_requests.chain(of_replies)).iter().take(MOST_LEARNED)
    {
        secrets::add_header("authorization", value);
    }
}

/// The audit makes the same read many times. One that brought nothing new is left out.
fn without_repeats(trips: &[Trip]) -> Vec<&Trip> {
    let mut latest = HashMap::new();
    let is_news = |trip: &&Trip| {
        let (reply, key) = ((trip.head.status, trip.head.body.clone()), key_of(&trip.request));
        trip.test.is_some()
            || !trip.request.method.is_safe()
            || latest.insert(key, reply.clone()) != Some(reply)
    };
    trips.iter().filter(is_news).collect()
}

fn key_of(request: &Request) -> u64 {
    let parts = Parts::of(request);
    parts.key(&parts.wildcards(false))
}

fn existing(path: &Path) -> Result<Har, HarError> {
    if path.metadata().is_ok_and(|it| it.len() > 0) { Har::read(path) } else { Ok(Har::default()) }
}

/// Takes what has been recorded so far. Targets that record to one file share it.
pub(crate) fn take_recordings() -> Vec<Unsaved> {
    let mut files = IndexMap::<PathBuf, (Tape, Option<Url>)>::new();
    let mut recorders = lock(&RECORDERS);
    for recorder in recorders.iter() {
        let (tape, url) = files.entry(recorder.path.clone()).or_default();
        tape.append(std::mem::take(&mut lock(&recorder.tape)));
        *url = url.take().or(recorder.backend_url.clone());
    }
    recorders.retain(|it| Arc::strong_count(it) > 1);
    let unsaved = |(path, (tape, url)): (PathBuf, (Tape, Option<Url>))| Unsaved {
        requests: tape.trips.len(),
        text: tape.into_file(&path, url.as_ref()),
        path,
    };
    files.into_iter().map(unsaved).collect()
}
