//! Which stream a message comes on, and how streams end and resume.

use std::collections::HashMap;

use super::sessions;
use crate::model::Level;
use crate::protocol::{LEGACY, MODERN, Message, Revision, Transport, meta};
use crate::record::ProbeSet::{
    Askable, CapableCalls, CapableClient, GetStream, Resumption, Subscription, Tasks, TestSteps,
};
use crate::record::probes::{GET_STREAM, LOST_STREAM, RESUME};
use crate::record::{Event, Exchange, Purpose};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::input::{ASKING, questions};
use crate::rules::{Judge, Rule, blame};

const STREAMS: Rule = Rule {
    revisions: Revision::V2025_03_26..=*LEGACY.end(),
    spec: "basic/transports/streamable-http",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/get-response",
        needs: Passive(&[GetStream, CapableCalls]),
        summary: "a response comes on the GET stream",
        why: "A response belongs on the stream of its POST. A client need not open a GET stream at all.",
        fix: "Send each response in the reply to the POST that held its request.",
        idle: "the server offers no GET stream",
        check: get_response,
        ..STREAMS
    },
    Rule {
        id: "http/one-stream",
        needs: Passive(ASKING),
        summary: "one message is sent on several streams",
        why: "The client acts on it twice, so that the user may get the same question twice.",
        fix: "Choose one of the session's streams for each message.",
        idle: "no request or progress came while two streams were open",
        check: one_stream,
        ..STREAMS
    },
    Rule {
        id: "http/request-stream",
        level: Level::Warning,
        needs: Passive(&[GetStream, Askable, TestSteps, CapableCalls, Tasks]),
        summary: "an elicitation or a sampling request comes on the GET stream, not on that of its call",
        why: "A client without a GET stream never sees it, and the call hangs. Others cannot tell which call is asking.",
        fix: "Send it on the call's own stream. In the official SDKs, pass the call's id as the related request.",
        idle: "no call asked for elicitation or sampling",
        check: request_stream,
        ..STREAMS
    },
    Rule {
        id: "http/answer-status",
        needs: Passive(ASKING),
        summary: "the client's response to a request of the server's is not accepted with 202",
        why: "A response that is refused never reaches the tool that waits for it, and VS Code ends a session on 400. That is a warning.",
        fix: "Answer 202 with an empty body. A server that sends requests needs sessions, to find the call that is waiting.",
        idle: "the server sent no request",
        check: answer_status,
        ..STREAMS
    },
    Rule {
        id: "http/resumption",
        needs: Probes(&[Resumption]),
        summary: "a stream that is resumed replays the messages of another",
        why: "After a lost connection, the client gets responses and requests for a second time.",
        fix: "Store the stream with each event, and replay only the stream that `Last-Event-ID` belongs to.",
        idle: "the server resumed no stream",
        check: resumption,
        ..STREAMS
    },
    Rule {
        id: "http/subscription-end",
        level: Level::Warning,
        revisions: MODERN,
        needs: Passive(&[Subscription, CapableClient]),
        spec: "basic/patterns/subscriptions#graceful-closure",
        summary: "the server closes a subscription's stream without a result or a cancellation",
        why: "The client takes that for a lost connection, and subscribes again and again.",
        fix: "Keep the stream open. To end it, send `notifications/cancelled` and the result of the listen request.",
        idle: "the server offers no subscription",
        check: subscription_end,
        ..STREAMS
    },
];

fn get_response(j: &mut Judge) {
    for get in j.sent("GET").filter(|x| blame::is_own_stream(x)) {
        j.pass();
        if let Some(response) = get.others.iter().find(|it| it.is_response() && it.id().is_some()) {
            j.fail("response", "A response came on the GET stream").on_message(get, response);
        }
    }
}

/// Whether a message may be sent only once. A log message or a change may rightly be repeated.
fn is_unique(message: &Message) -> bool {
    message.is_request() || message.params().get(meta::PROGRESS_TOKEN).is_some()
}

fn one_stream(j: &mut Judge) {
    for transcript in j.transcripts() {
        let is_listening = |x: &Exchange| blame::is_own_stream(x) && x.probe() != GET_STREAM;
        // Only a session has several streams.
        let has_session = sessions::session(transcript).is_some();
        let Some(session) = transcript.sessions().next().filter(|_| has_session) else { continue };
        if !session.iter().any(is_listening) {
            continue;
        }
        let mut first_on = HashMap::new();
        for exchange in session {
            for message in exchange.others.iter().filter(|it| is_unique(it)) {
                let first = *first_on.entry(&*message.text).or_insert(exchange);
                j.pass();
                if first.index != exchange.index && is_listening(first) {
                    let method = message.method().unwrap_or_default();
                    j.fail("repeated", format!("The same {method} came on two streams"))
                        .on_message(exchange, message);
                }
            }
        }
    }
}

fn request_stream(j: &mut Judge) {
    let is_streamable = j.record.transport == Transport::StreamableHttp;
    for question in questions(j).into_iter().filter(|it| is_streamable && it.request.is_some()) {
        // A task's messages may come on any stream.
        let is_for_a_task = !question.params["_meta"][meta::RELATED_TASK].is_null();
        let call =
            question.call.filter(|it| it.is_call() && question.is_for_a_call() && !is_for_a_task);
        let Some(call) = call else { continue };
        j.pass();
        if question.carrier.is_listening() {
            let message =
                format!("`{}` sent {} on the GET stream", call.subject(), question.method);
            question.fail(j, "get", message);
        }
    }
}

fn answer_status(j: &mut Judge) {
    let is_streamable = j.record.transport == Transport::StreamableHttp;
    for transcript in j.transcripts().filter(|_| is_streamable) {
        let has_session = sessions::session(transcript).is_some();
        for frame in &transcript.frames {
            let exchange = transcript.exchanges.get(frame.exchange);
            let (head, exchange) = match (&frame.event, exchange) {
                (Event::Sent(sent), _) if sent.request.probe.provokes() => break,
                (Event::HttpHead(Purpose::Answer, head), Some(exchange)) => (head, exchange),
                _ => continue,
            };
            let message =
                format!("The client's response got HTTP {}, not 202", head.status.as_u16());
            match head.status.as_u16() {
                202 => j.pass(),
                status @ 200..300
                    if j.exchanges()
                        .any(|x| blame::is_plain_notification(x) && x.status() == Some(status))
                        && j.defers_to("http/notification-status") => {}
                200..300 => _ = j.fail("status", message).during(exchange),
                // A server need not wait for the answer to its ping, or keep a session.
                _ if head.is_denied() || head.is_busy() || exchange.reply.is_some() => {}
                _ if exchange.is_listening() && !(has_session && head.status == 400) => {}
                _ => _ = j.fail("refused", message).at_most(Level::Warning).on(exchange),
            }
        }
    }
}

fn resumption(j: &mut Judge) {
    for transcript in j.transcripts() {
        let find = |probe| transcript.exchanges.iter().rfind(|x| x.probe() == probe);
        let Some((lost, resumed)) = find(LOST_STREAM).zip(find(RESUME)) else {
            continue;
        };
        let first_id = lost.http.as_ref().and_then(|it| it.event_ids.first());
        let has_it = |x: &&Exchange| {
            x.http.iter().flat_map(|it| &it.event_ids).any(|id| Some(id) == first_id)
        };
        let earlier = &transcript.exchanges[..resumed.index];
        if !resumed.is_listening() || earlier.iter().filter(has_it).count() > 1 {
            continue;
        }
        j.pass();
        let is_foreign = |id| lost.id() != Some(id) && earlier.iter().any(|x| x.id() == Some(id));
        let mut responses = resumed.others.iter().filter(|it| it.is_response());
        if let Some(response) = responses.find(|it| it.id().is_some_and(is_foreign)) {
            j.fail("foreign", "A resumed stream replayed the response to another request")
                .on_message(resumed, response);
        }
    }
}

fn subscription_end(j: &mut Judge) {
    for listen in j.sent("subscriptions/listen").filter(|x| x.request.stays_open) {
        if !listen.others.iter().any(|it| it.is_acknowledgement()) {
            continue;
        }
        let is_announced = listen.reply.is_some()
            || listen.others.iter().any(|it| it.method() == Some("notifications/cancelled"));
        let has_ended = listen.http.as_ref().is_some_and(|it| it.ended);
        j.expect(!has_ended || is_announced, listen, "closed", || {
            "The server acknowledged a subscription, and then closed its stream without a word"
                .into()
        });
    }
}
