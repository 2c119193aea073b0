//! Progress and cancellation.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::protocol::{MODERN, meta};
use crate::record::ProbeSet::{CancelUnknown, OtherEraCalls, ToolCalls};
use crate::record::inputs::is_own_token;
use crate::record::probes::CANCEL_UNKNOWN;
use crate::record::{Await, Exchange, Kind};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame};

const PROGRESS: &str = "notifications/progress";
const CROSSING: Duration = Duration::from_millis(100);

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/progress-token",
        needs: Passive(&[ToolCalls, OtherEraCalls]),
        spec: "basic/patterns/progress",
        summary: "progress is reported under a token that no open request gave",
        why: "A client cannot place it, and some treat it as a protocol error.",
        fix: "Use the request's `_meta.progressToken` unchanged, and stop reporting before the response.",
        idle: "the server reported no progress",
        check: progress_token,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/progress-increases",
        needs: Passive(&[ToolCalls, OtherEraCalls]),
        spec: "basic/patterns/progress",
        summary: "progress does not increase from one notification to the next",
        why: "Clients draw a bar from it, and use it to tell a busy server from a stuck one.",
        fix: "Send a larger `progress` each time, even where the total is unknown.",
        idle: "no call reported progress twice",
        check: progress_increases,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/cancel-unknown",
        needs: Probes(&[CancelUnknown]),
        spec: "basic/patterns/cancellation",
        summary: "cancelling a request that does not exist is answered, or stops the server",
        why: "A cancellation often crosses the response on the wire, so it names a request that is gone.",
        fix: "Ignore a cancellation of an unknown or finished request.",
        check: cancel_unknown,
        ..Rule::WARNING
    },
    Rule {
        id: "rpc/cancelled-reply",
        needs: Passive(&[ToolCalls]),
        spec: "basic/patterns/cancellation",
        summary: "a cancelled call is still answered",
        why: "The work should stop and nothing more be sent. A response that was already on its way does no harm.",
        fix: "Stop the work on `notifications/cancelled`, and send no response.",
        idle: "no call was slow enough to be cancelled",
        check: cancelled_reply,
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/server-cancellation",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: "basic/patterns/cancellation",
        summary: "the server cancels something other than a subscription",
        why: "It has no requests of its own to cancel, and a client's request is ended by a response.",
        fix: "End a request with an error response.",
        idle: super::NO_CALL,
        check: server_cancellation,
        ..Rule::ERROR
    },
];

fn progress_token(j: &mut Judge) {
    for transcript in j.transcripts() {
        let givers: HashMap<_, _> = transcript
            .exchanges
            .iter()
            .filter_map(|x| Some((blame::progress_token(x)?, x)))
            .collect();
        for exchange in transcript.exchanges.iter().filter(|x| !x.provoked) {
            let messages = exchange.others.iter().enumerate();
            for (place, message) in messages.filter(|(_, it)| it.method() == Some(PROGRESS)) {
                let token = &message.params()[meta::PROGRESS_TOKEN];
                if token.is_null() {
                    continue;
                }
                j.pass();
                let is_own = blame::progress_token(exchange) == Some(token);
                // The rules on overlapping calls report progress that came on another call's
                // stream.
                if !is_own && is_own_token(token) && exchange.http.is_some() {
                    continue;
                }
                let Some(call) = is_own.then_some(exchange).or(givers.get(token).copied()) else {
                    j.fail("token", format!("Progress came under the token `{token}`, which no request had given"))
                        .fix("Use the request's `_meta.progressToken` unchanged, and report no progress for a request without one.")
                        .on_message(exchange, message);
                    continue;
                };
                // Messages keep their order only within one stream, so those on the GET stream are
                // not late.
                let is_after_reply = match is_own {
                    true => place >= exchange.before_reply().len(),
                    false => exchange.request.awaits != Await::Head && call.reply.is_some(),
                };
                // Progress may cross a cancellation on the wire, and a task outlives its request.
                let goes_on = call.late || call.result().is_some_and(|it| it["task"].is_object());
                if is_after_reply && !goes_on {
                    j.fail("token", format!("Progress for `{}` came after its response", call.subject()))
                        .fix("Send all progress before the response. Wait for each notification to be written.")
                        .on_message(call, message);
                }
            }
        }
    }
}

fn progress_increases(j: &mut Judge) {
    let given: HashSet<_> = j.exchanges().filter_map(blame::progress_token).collect();
    for exchange in j.exchanges() {
        let mut latest = HashMap::new();
        for message in exchange.before_reply().iter().filter(|it| it.method() == Some(PROGRESS)) {
            let Some(now) = message.params()["progress"].as_f64() else { continue };
            let token = &message.params()[meta::PROGRESS_TOKEN];
            // Progress under a token that nobody gave may be that of several calls.
            let Some(before) = latest.insert(token, now).filter(|_| given.contains(token)) else {
                continue;
            };
            j.pass();
            if now <= before {
                j.fail("progress", format!("Progress went from {before} to {now}"))
                    .on_message(exchange, message);
            }
        }
    }
}

fn cancel_unknown(j: &mut Judge) {
    for transcript in j.transcripts() {
        let mut cancels = blame::probed(transcript, CANCEL_UNKNOWN).filter(|x| !x.was_cut_off());
        let Some(cancel) = cancels.find(|x| blame::is_evidence(j.record, x)) else { continue };
        let mut messages = transcript.exchanges.iter().flat_map(|x| x.messages());
        let named = messages.find(|message| {
            message.is_response() && message.id() == Some(&cancel.request.params["requestId"])
        });
        j.pass();
        if let Some(death) = cancel.death() {
            j.fail("death", format!("After the cancellation of an unknown request: {death}"))
                .on(cancel);
        } else if let Some(answer) =
            named.or(cancel.reply.as_ref()).filter(|_| cancel.status() < Some(400))
        {
            j.fail("answered", "The cancellation of an unknown request was answered")
                .on_message(cancel, answer);
        }
    }
}

fn cancelled_reply(j: &mut Judge) {
    // Over HTTP the stream is closed, so that no response could be seen.
    for transcript in j.transcripts().filter(|transcript| transcript.exchanges[0].http.is_none()) {
        for cancel in transcript
            .exchanges
            .iter()
            .filter(|x| x.method() == "notifications/cancelled" && !x.provoked)
        {
            let (earlier, later) = transcript.exchanges.split_at(cancel.index);
            let call = earlier.iter().rfind(|x| x.id() == cancel.request.params.get("requestId"));
            // A call that is cancelled on purpose may be about to end anyway.
            let is_meant = |x: &&Exchange| x.is_call() && x.probe().kind != Kind::Repeat;
            let Some(call) = call.filter(is_meant) else { continue };
            // Another client's cancellation may cross the response, or follow it.
            let was_too_late = call.replied_at().is_some_and(|at| at < cancel.sent_at + CROSSING);
            if cancel.probe().is_observed() && was_too_late {
                continue;
            }
            // A server that has said nothing since may still be at work on the call.
            if call.reply.is_none() && later.iter().all(|x| x.reply.is_none()) {
                j.skip("the server answered nothing after the cancellation");
            }
            j.expect(call.reply.is_none(), call, "answered", || {
                format!("`{}` was answered after it had been cancelled", call.subject())
            });
        }
    }
}

fn server_cancellation(j: &mut Judge) {
    let subscriptions: Vec<_> = j.sent("subscriptions/listen").filter_map(|x| x.id()).collect();
    j.pass_if_called();
    for (exchange, message) in j.messages() {
        if message.method() == Some("notifications/cancelled")
            && !subscriptions.contains(&&message.params()["requestId"])
        {
            j.fail("cancelled", "The server cancelled a request that is not a subscription")
                .on_message(exchange, message);
        }
    }
}
