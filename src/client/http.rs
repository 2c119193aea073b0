//! One exchange over HTTP: retries, the reply's body, and resuming a stream that was closed early.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Method;
use tokio::time::{sleep, timeout};

use super::connection::{Patience, Shared};
use super::reader::{self, Source};
use crate::deadline;
use crate::protocol::{Transport, headers};
use crate::record::{
    Await, Envelope, Event, Failure, Head, HttpOptions, NoMessage, Purpose, Request, Role, Sent,
};
use crate::transport::{Body, HttpLink};

const RETRIES: u32 = 4;
/// After this many requests in a row that retries did not get through, the next get none.
const BUSY_IN_A_ROW: u32 = 2;
/// The longest `Retry-After` that is waited for, unless the time-out is shorter.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LEAST_RESUME_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Post<'a> {
    pub shared: &'a Arc<Shared>,
    pub link: &'a HttpLink,
    pub index: usize,
    pub sent: &'a Sent,
    pub connection_timeout: Duration,
}

impl Post<'_> {
    pub(crate) async fn carry_out(
        &self,
        options: &HttpOptions,
        patience: Patience<'_>,
    ) -> Result<(), Failure> {
        match self.exchange(options, patience).await {
            Err(failure) => Err(Box::pin(self.link.explain(failure)).await),
            done => done,
        }
    }

    async fn exchange(&self, options: &HttpOptions, patience: Patience<'_>) -> Result<(), Failure> {
        let mut tries = 0;
        // Each try has the whole patience, and a login between two takes none of it.
        let (head, mut body, sent_at) = loop {
            let request = self.link.request(&self.sent.text, options);
            let credential = request.headers().get(http::header::AUTHORIZATION).cloned();
            self.shared.count(&self.sent.request);
            // A handler may have run although its reply was lost, so a call is not sent again.
            let may_be_early =
                self.link.is_starting() && !Role::of(&self.sent.request.method).runs_handler();
            let sent_at = Instant::now();
            let trip =
                pin!(self.shared.round_trip(self.link, self.index, Purpose::Request, request));
            let (head, body) = match patience.limit(trip).await {
                Err(Failure::Network(_))
                    if may_be_early
                        && tries < RETRIES
                        && self.link.listens_again(tries, self.connection_timeout).await =>
                {
                    tries += 1;
                    continue;
                }
                outcome => outcome?,
            };
            let may_retry = self.shared.inbox().is_recording();
            if head.is_busy() && may_retry {
                deadline::limit(sleep(self.pause(&head, tries)?)).await?;
            } else {
                self.link.set_busy_in_a_row(0);
                let may_renew = may_retry && head.is_denied() && !asks_for_refusal(options);
                if !(may_renew && tries < RETRIES && self.link.renew(&head, credential).await) {
                    break (head, body, sent_at);
                }
            }
            tries += 1;
        };
        let left = Patience { span: patience.span.saturating_sub(sent_at.elapsed()), ..patience };
        let is_elsewhere = self.shared.transport == Transport::Sse && head.status.is_success();
        let outcome = if is_elsewhere {
            left.limit(pin!(self.shared.settled(self.index))).await
        } else {
            left.limit(pin!(self.read_reply(&head, &mut body))).await
        };
        match outcome {
            Err(Failure::Silent(_)) => {
                return Err(Failure::Silent(sent_at.elapsed().min(patience.span)));
            }
            outcome => outcome?,
        }
        let (request, source) = (&self.sent.request, Source::ReplyTo(self.index));
        if self.shared.inbox().exchange(self.index).is_some_and(|it| it.reply.is_some()) {
            let _ = timeout(request.linger, self.shared.read_to_end(source, &mut body)).await;
        } else if request.stays_open && head.is_event_stream() {
            reader::listen(self.shared, Some(self.index), body);
        }
        Ok(())
    }

    /// How long to wait before the next try, if a busy server is worth one.
    fn pause(&self, head: &Head, tries: u32) -> Result<Duration, Failure> {
        let (pause, busy_in_a_row) = (head.retry_after(tries), self.link.busy_in_a_row());
        let is_too_long = pause > LONGEST_PAUSE.min(self.connection_timeout);
        if tries == RETRIES || busy_in_a_row >= BUSY_IN_A_ROW || is_too_long {
            self.link.set_busy_in_a_row(busy_in_a_row + 1);
            return Err(Failure::Busy(head.status.as_u16()));
        }
        Ok(pause)
    }

    async fn read_reply(&self, head: &Head, body: &mut Body) -> Result<(), Failure> {
        let awaits = self.sent.request.awaits;
        if awaits == Await::Head && head.is_event_stream() {
            return Ok(());
        }
        while !self.shared.inbox().has_come(self.index) {
            let lost = match self.shared.read_part(Source::ReplyTo(self.index), body).await {
                Ok(true) => continue,
                Ok(false) if awaits != Await::Reply => break,
                Ok(false) => None,
                Err(lost @ Failure::Network(_)) if awaits == Await::Reply => Some(lost),
                Err(failure) => return Err(failure),
            };
            if !Box::pin(self.resume(body)).await? {
                return Err(lost.unwrap_or_else(|| self.unanswered(head).into()));
            }
        }
        Ok(())
    }

    /// In the legacy era, a stream that ends or breaks before its reply is picked up by GET.
    async fn resume(&self, body: &mut Body) -> Result<bool, Failure> {
        let Some(last) = body.last_event_id.as_ref().filter(|_| !self.sent.revision.is_modern())
        else {
            return Ok(false);
        };
        let get = Request::http(self.sent.request.probe, Method::GET).header("last-event-id", last);
        sleep(body.retry.unwrap_or_default().max(LEAST_RESUME_PAUSE)).await;
        let request = self.link.request("", &self.shared.http_options(&get));
        let (head, rest) =
            self.shared.round_trip(self.link, self.index, Purpose::Resume, request).await?;
        body.continue_with(rest);
        Ok(head.is_event_stream())
    }

    fn unanswered(&self, head: &Head) -> NoMessage {
        let inbox = self.shared.inbox();
        NoMessage::of(head, inbox.exchange(self.index).and_then(|it| it.stray.as_ref()))
    }
}

/// Whether a 401 or 403 is what the request is meant to get.
fn asks_for_refusal(options: &HttpOptions) -> bool {
    options.headers.iter().any(|(name, _)| matches!(&**name, "authorization" | "origin" | "host"))
}

impl Shared {
    /// Sends one HTTP request on behalf of the exchange at `index`, and records both heads.
    pub(crate) async fn round_trip(
        &self,
        link: &HttpLink,
        index: usize,
        purpose: Purpose,
        request: reqwest::Request,
    ) -> Result<(Arc<Head>, Body), Failure> {
        if self.inbox().has_room() {
            let (method, url) = (request.method().clone(), request.url().clone());
            let envelope = Envelope { method, url, headers: request.headers().clone() };
            self.inbox().record(index, Event::HttpRequest(purpose, envelope.into()));
        }
        let own = self
            .inbox()
            .exchange(index)
            .filter(|_| purpose == Purpose::Request)
            .map(|it| it.request.spelling);
        let trace = link.trace.for_exchange(index, Some(purpose));
        let (head, body) = link.send_as(request, own.unwrap_or_default(), trace).await?;
        let (head, mut inbox) = (Arc::new(head), self.inbox());
        if purpose == Purpose::Request || inbox.has_room() {
            inbox.record(index, Event::HttpHead(purpose, head.clone()));
        }
        // The server may ask something on this stream, and the answer needs the session already.
        if purpose == Purpose::Request
            && inbox.exchange(index).is_some_and(|it| it.method() == "initialize")
        {
            inbox.session = head.header(headers::SESSION);
        }
        Ok((head, body))
    }
}
