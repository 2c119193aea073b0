//! Several things at once on one connection: overlapping calls, a ping beside a slow call, and
//! life after a cancellation.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::trials::{self, sentence};
use crate::guess::cause;
use crate::model::Level;
use crate::protocol::{Message, Transport, json, meta};
use crate::record::ProbeSet::{
    CancelInFlight, Meanwhile, OtherEraCalls, Overlap, Ping, TestSteps, ToolCalls,
};
use crate::record::inputs::{MARK, is_own_token, twin};
use crate::record::probes::{
    AFTERWARDS, ALONE, CALL_AFTERWARDS, IN_FLIGHT, LIST_TOGETHER, TOGETHER,
};
use crate::record::{Exchange, Failure, Probe, Transcript};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, blame};
use crate::text;

/// A ping that waits this long has waited for the call, and not for a busy machine.
const BLOCKED: Duration = Duration::from_millis(1500);
/// A ping that is answered this long before the call has not waited for it.
const AHEAD: Duration = Duration::from_millis(50);

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/overlap",
        needs: Probes(&[ToolCalls, TestSteps, OtherEraCalls, Overlap]),
        spec: "basic#responses",
        summary: "requests that work alone are lost, mixed up or fail when they overlap",
        why: "Models make several calls in one turn, and hosts send them at once. mcpbench asks for all lists at once, then makes up to four calls at once. A call must fail twice beside others, and never alone. A failure that says that the server is busy is not meant.",
        fix: "Keep each request's state with that request, not in a variable that all share. Queue the work that cannot overlap.",
        idle: "no call was answered that could be made again",
        check: overlapping,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/blocked",
        needs_whole_trace: true,
        needs: Passive(&[Meanwhile, ToolCalls, TestSteps, OtherEraCalls]),
        spec: "https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/ping#behavior-requirements",
        summary: "the server answers nothing else while a slow call runs",
        why: "A ping must be answered promptly, or a host takes the server for dead. Other calls wait too, and a cancellation is not read. mcpbench pings once a call has been open for 0.3 s, and the server is blocked if the ping waits 1.5 s.",
        fix: "Run the handler's blocking work on another thread, or make it asynchronous, and keep reading meanwhile.",
        idle: "no call was slow enough; name a slow one with --call",
        check: |j| j.transcripts().for_each(|transcript| blocked(j, transcript)),
        ..Rule::WARNING
    },
    Rule {
        id: "rpc/after-cancellation",
        needs: Probes(&[Ping, Meanwhile, ToolCalls, TestSteps, OtherEraCalls, CancelInFlight]),
        spec: "basic/patterns/cancellation",
        summary: "the server stops answering after a running call is cancelled, or its client hangs up",
        why: "Hosts cancel a call when the user stops the model, or when it takes too long. They then go on with the same connection. mcpbench cancels the slowest read-only call, and hangs up before a reply. With a server that it launched, it also hangs up in the middle of a request.",
        fix: "End only the cancelled call. Release what it holds, and keep its cancellation away from the loop that reads requests.",
        idle: "no read-only call was slow enough to be cancelled while it ran",
        check: after_cancellation,
        ..Rule::ERROR
    },
];

fn overlapping(j: &mut Judge) {
    let exchanges = trials::exchanges(j, Overlap);
    let of = |probe: Probe| exchanges.iter().copied().filter(move |x| x.probe() == probe);
    let mut failed_once = HashSet::new();
    for exchange in of(LIST_TOGETHER).chain(of(TOGETHER)) {
        if trials::is_lost(j, exchange) {
            j.fail("lost", sentence(exchange) + ", though it is answered alone").on(exchange);
        } else if fails_only_together(exchange, &exchanges)
            && !failed_once.insert((exchange.revision, exchange.subject()))
        {
            j.fail("failed", sentence(exchange) + ", which it does not get alone")
                .at_most(Level::Warning)
                .on(exchange);
        }
    }
    for exchange in of(TOGETHER).filter(|x| x.reply.is_some()) {
        j.expect(!is_crossed(exchange, &exchanges), exchange, "crossed", || {
            format!(
                "`{}` got the result of another call that was open at the same time",
                exchange.subject()
            )
        });
        if let Some(progress) =
            foreign_progress(exchange).filter(|_| j.record.transport == Transport::StreamableHttp)
        {
            j.fail("progress", "A call's progress came on the stream of another call")
                .at_most(Level::Warning)
                .fix("Send each notification on the stream of the request that it is about.")
                .on_message(exchange, progress);
        }
    }
}

fn fails_only_together(exchange: &Exchange, all: &[&Exchange]) -> bool {
    let alone = all.iter().filter(|it| it.probe() == ALONE).filter_map(|it| twin(exchange, [*it]));
    let worst_alone = alone.filter_map(Exchange::disposition).max();
    worst_alone.is_some()
        && exchange.disposition() > worst_alone
        && cause::busy(&exchange.words()).is_none()
}

/// Whether the result belongs to another of the calls: it names that one's text in place of its
/// own, or the two have changed places.
pub(super) fn is_crossed(exchange: &Exchange, all: &[&Exchange]) -> bool {
    let alone = |x: &Exchange| {
        twin(x, all.iter().copied().filter(|it| it.probe() == ALONE)).map(Exchange::words)
    };
    let (Some(expected), said) = (alone(exchange), exchange.words()) else { return false };
    let mut arguments = json::entries(&exchange.request.params["arguments"]);
    let mark = arguments.find_map(|(_, value)| value.as_str().filter(|it| it.starts_with(MARK)));
    if let Some(mark) = mark.filter(|mark| expected.contains(mark)) {
        return said.contains(MARK) && !said.contains(mark);
    }
    let others =
        all.iter().filter(|it| it.probe() == TOGETHER && it.subject() != exchange.subject());
    let mut others = others.filter(|it| it.success().is_some() && exchange.success().is_some());
    said != expected
        && others.any(|it| it.words() == expected && alone(it).is_some_and(|its| its == said))
}

/// Progress that came during `exchange` for another of the overlapping calls.
fn foreign_progress(exchange: &Exchange) -> Option<&Message> {
    exchange.others.iter().map(|it| &**it).find(|message| {
        let token = &message.params()[meta::PROGRESS_TOKEN];
        is_own_token(token) && Some(token) != blame::progress_token(exchange)
    })
}

fn blocked(j: &mut Judge, transcript: &Transcript) {
    let usual = transcript.listings.iter().filter_map(|it| it.pages[0].elapsed()).min();
    let least = BLOCKED.max(4 * usual.unwrap_or_default());
    for pair in transcript.exchanges.windows(2).filter(|pair| pair[1].probe() == Probe::MEANWHILE) {
        let (call, ping) = (&pair[0], &pair[1]);
        if call.probe() == Probe::MEANWHILE
            || (is_lost(transcript, ping) && j.defers_to("rpc/unanswered"))
        {
            continue;
        }
        let (Some(call_took), Some(ping_took)) = (waited(call), waited(ping)) else { continue };
        let is_ahead = ping.sent_at + ping_took + AHEAD <= call.sent_at + call_took;
        if ping.reply.is_some() && !ping.late && is_ahead {
            j.pass();
        } else if ping_took >= least {
            let end = ping.sent_at + ping_took;
            if last_start(j, end).is_some_and(|started| started + least > end) {
                j.skip("other copies of the server were starting, and may have slowed it");
                continue;
            }
            let (method, name, waited) =
                (ping.method(), call.subject(), text::millis(text::to_ms(ping_took)));
            j.fail("blocked", format!("While `{name}` ran, {method} got no answer for {waited}"))
                .about(name)
                .during(ping);
        }
    }
}

/// Each request that went out on stdio during a call and was never answered, with that call.
pub(crate) fn lost_during_calls(
    transcript: &Transcript,
) -> impl Iterator<Item = (&Exchange, &Exchange)> {
    let lost = blame::probed(transcript, Probe::MEANWHILE).filter(|x| is_lost(transcript, x));
    lost.filter_map(|x| Some((transcript.exchanges[..x.index].iter().rfind(|it| it.is_call())?, x)))
}

/// Whether the request was lost and not just slow: the same request directly afterwards was
/// answered in far less time.
fn is_lost(transcript: &Transcript, light: &Exchange) -> bool {
    let control =
        transcript.exchanges.get(light.index + 1).filter(|it| it.probe() == Probe::BARRIER);
    let took = control.filter(|it| it.http.is_none()).and_then(Exchange::elapsed);
    let had = took.zip(waited(light)).is_some_and(|(took, had)| 4 * took < had);
    had && light.is_silent() && !light.has_reply()
}

/// When the last of the copies that were launched before `moment` had started.
fn last_start(j: &Judge, moment: Instant) -> Option<Instant> {
    let firsts = j.record.transcripts.iter().filter_map(|it| it.exchanges.first());
    let launched = firsts.filter(|x| j.record.transport == Transport::Stdio && x.sent_at < moment);
    launched.filter_map(|x| Some(x.sent_at + waited(x)?)).max()
}

/// The time until the reply came, or until mcpbench stopped waiting.
fn waited(exchange: &Exchange) -> Option<Duration> {
    match exchange.failure {
        _ if exchange.was_turned_away() => None,
        Some(Failure::Silent(span)) => Some(span),
        _ => exchange.elapsed(),
    }
}

fn after_cancellation(j: &mut Judge) {
    let exchanges = trials::exchanges(j, CancelInFlight);
    for exchange in exchanges.iter().filter(|x| matches!(x.probe(), AFTERWARDS | CALL_AFTERWARDS)) {
        if trials::is_lost(j, exchange) {
            j.fail("lost", sentence(exchange)).on(exchange);
        } else if trials::is_shut_out(exchange) {
            j.fail("refused", sentence(exchange)).at_most(Level::Warning).on(exchange);
        } else if exchange.reply.is_some() && exchanges.iter().any(|x| x.probe() == IN_FLIGHT) {
            j.pass();
        }
    }
}
