//! Several connections to one HTTP server: a stream beside requests, and two clients.

use std::time::Duration;

use super::concurrency::is_crossed;
use super::trials::{self, sentence};
use crate::model::Level;
use crate::protocol::{LEGACY, meta};
use crate::record::ProbeSet::{
    BesideStream, Bystander, GetStream, OtherEraCalls, Overlap, Ping, SecondClient, TestSteps,
    ToolCalls,
};
use crate::record::inputs::is_own_token;
use crate::record::probes::{ALONE, BESIDE_STREAM, TOGETHER, VISIT, WITHOUT_STREAM};
use crate::record::{Disposition, Transcript};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};

/// No session expires for having been idle so briefly.
const NOT_IDLE: Duration = Duration::from_secs(1);

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/open-stream",
        revisions: LEGACY,
        needs: Probes(&[Ping, GetStream, BesideStream]),
        spec: "basic/transports#listening-for-messages-from-the-server",
        summary: "requests fail while the GET stream is open",
        why: "Hosts open that stream at once, and keep it open. For them, nothing works.",
        fix: "Serve each HTTP request by itself: on its own thread, and without sessions with its own server object. Or answer GET with 405.",
        idle: "the server opened no stream on GET",
        check: open_stream,
        ..Rule::ERROR
    },
    Rule {
        id: "http/second-client",
        needs: Probes(&[
            Ping,
            ToolCalls,
            TestSteps,
            OtherEraCalls,
            GetStream,
            BesideStream,
            SecondClient,
            Bystander,
        ]),
        spec: "basic/transports/streamable-http",
        summary: "a second client is refused, shuts out the first, or gets its messages",
        why: "Every window of a host is a client of its own, and all of them number their requests alike. One user can then read another's results. mcpbench connects a second client with the same request ids, and a third after it has left.",
        fix: "Make a transport and a server object for each session, or for each request where there are no sessions. Never share one.",
        idle: "no second client could connect",
        check: second_client,
        ..Rule::ERROR
    },
];

fn open_stream(j: &mut Judge) {
    let exchanges = trials::exchanges(j, BesideStream);
    let works_without =
        exchanges.iter().any(|x| x.probe() == WITHOUT_STREAM && x.result().is_some());
    for exchange in exchanges.iter().filter(|x| x.probe() == BESIDE_STREAM) {
        if exchange.result().is_some() {
            j.pass();
        } else if trials::is_lost(j, exchange)
            || (works_without && exchange.disposition().is_some())
        {
            j.fail("open", sentence(exchange)).during(exchange);
        }
    }
}

fn second_client(j: &mut Judge) {
    let mut overlapped = j.exchanges().filter(|x| x.sent.scenario == Overlap.id());
    let fails_for_one =
        overlapped.any(|x| x.probe() != ALONE && x.disposition() == Some(Disposition::Lost));
    let mut exchanges = trials::exchanges(j, SecondClient);
    // The scenario reuses the calls that were made alone before it.
    exchanges.extend(j.probed(ALONE).filter(|x| x.sent.scenario == Overlap.id()));
    for exchange in exchanges.iter().filter(|x| matches!(x.probe(), VISIT | TOGETHER)) {
        if trials::is_lost(j, exchange) || trials::is_shut_out(exchange) {
            if !(fails_for_one && j.defers_to("rpc/overlap")) {
                j.fail("shut-out", sentence(exchange)).on(exchange);
            }
        } else if exchange.reply.is_some() {
            j.expect(!is_crossed(exchange, &exchanges), exchange, "crossed", || {
                format!("`{}` got the result of another client's call", exchange.subject())
            });
        }
    }
    for transcript in &j.record.transcripts {
        refused_opening(j, transcript);
        ended_session(j, transcript);
        foreign_progress(j, transcript);
    }
    super::misdirected::check(j);
}

fn refused_opening(j: &mut Judge, transcript: &Transcript) {
    let opening = transcript.opening().filter(|x| x.sent.scenario == SecondClient.id());
    if let Some(opening) = opening.filter(|x| x.disposition() >= Some(Disposition::Refused)) {
        j.fail(
            "refused",
            format!("While one client was connected, another's {}", opening.trouble()),
        )
        .at_most(Level::Warning)
        .during(opening);
    }
}

fn ended_session(j: &mut Judge, transcript: &Transcript) {
    for pair in transcript.exchanges.windows(2) {
        let (before, visit) = (&pair[0], &pair[1]);
        let was_in_use = before.result().is_some() && visit.sent_at - before.sent_at < NOT_IDLE;
        if visit.probe() == VISIT && visit.was_sent_again() && was_in_use && !before.is_opening() {
            j.fail("ended", "A session ended when another client came or left")
                .at_most(Level::Warning)
                .during(visit);
        }
    }
}

fn foreign_progress(j: &mut Judge, transcript: &Transcript) {
    let own = Vec::from_iter(blame::probed(transcript, TOGETHER).filter_map(blame::progress_token));
    for exchange in &transcript.exchanges {
        for message in &exchange.others {
            let token = &message.params()[meta::PROGRESS_TOKEN];
            if is_own_token(token) && !own.contains(&token) {
                j.fail("progress", "One client was sent the progress of another's call")
                    .on_message(exchange, message);
            }
        }
    }
}
