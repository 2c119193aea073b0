//! A request for input that one client's call causes, and another client gets.

use crate::protocol::Message;
use crate::record::inputs::BYSTANDER_ROUNDS;
use crate::record::probes::{UNWATCHED, WATCH, WATCHED};
use crate::record::{Event, Exchange, Transcript};
use crate::rules::input::METHODS;
use crate::rules::{Judge, blame};

const ROOTS: &str = "roots/list";

/// Fails only if every call sent the idle client the kind of request that the tool makes alone.
pub(crate) fn check(j: &mut Judge) -> Option<()> {
    let with = |probe| j.transcripts().find(|it| blame::probed(it, probe).next().is_some());
    let (caller, idle) = (with(WATCHED)?, with(WATCH)?);
    let calls: Vec<_> = blame::probed(caller, WATCHED).collect();
    let alone =
        blame::probed(caller, UNWATCHED).last().filter(|_| calls.len() == BYSTANDER_ROUNDS)?;
    let usual = asked_between(caller, alone, Some(calls[0]));
    let misdirected = |(round, call): (usize, &&Exchange)| {
        let next = calls.get(round + 1).copied();
        let own = asked_between(caller, call, next);
        asked_between(idle, call, next).into_iter().find(|request| {
            let mut alike = own.iter().filter(|it| it.method() == request.method()).peekable();
            usual.iter().any(|it| it.method() == request.method())
                && (alike.peek().is_none() || alike.any(|it| is_copy(it, request)))
        })
    };
    let requests: Vec<_> = calls.iter().enumerate().map(misdirected).collect::<Option<_>>()?;
    let (method, tool) = (requests[0].method()?, calls[0].subject());
    j.fail("request", format!("One client was sent the {method} of another's call of `{tool}`"))
        .fix("Send each request in the session of the call that causes it, and in no other.")
        .showing_value(&requests[0].value)
        .on(calls[0]);
    Some(())
}

/// The requests for input that came on any stream, from the start of one call to that of the next.
fn asked_between<'a>(
    transcript: &'a Transcript,
    call: &Exchange,
    next: Option<&Exchange>,
) -> Vec<&'a Message> {
    let is_within = |at| at >= call.sent_at && next.is_none_or(|next| at < next.sent_at);
    let frames = transcript.frames.iter().filter(|frame| is_within(frame.at));
    let messages = frames.filter_map(|frame| match &frame.event {
        Event::Message(message) if message.is_request() => Some(&**message),
        _ => None,
    });
    messages.filter(|it| it.method().is_some_and(|method| METHODS.contains(&method))).collect()
}

/// All requests for roots have the same params, so only the id tells them apart.
fn is_copy(one: &Message, other: &Message) -> bool {
    one.params() == other.params() && (one.method() != Some(ROOTS) || one.id() == other.id())
}
