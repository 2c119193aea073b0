//! A server's requests for input, in each of the ways in which they travel.

use serde_json::Value;

use crate::protocol::{Message, codes, json};
use crate::record::{Await, Event, Exchange, Transcript};
use crate::rules::{Draft, Judge};

/// The requests with which a server asks the client for input.
pub(crate) const METHODS: [&str; 3] =
    ["elicitation/create", "sampling/createMessage", "roots/list"];

/// A capability has the name of the first part of its methods.
pub(crate) fn capability_for(method: &str) -> &str {
    method.split('/').next().unwrap_or_default()
}

pub(crate) struct Question<'a> {
    pub transcript: &'a Transcript,
    pub method: &'a str,
    pub params: &'a Value,
    /// The exchange on whose stream, or in whose reply, it came.
    pub carrier: &'a Exchange,
    /// The call that was under way.
    pub call: Option<&'a Exchange>,
    /// It is absent if the question came within a reply.
    pub request: Option<&'a Message>,
}

impl Question<'_> {
    pub(crate) fn is_elicitation(&self) -> bool {
        self.method == "elicitation/create"
    }

    /// Whether only a call can cause this request. A server may ask for roots or ping at any time.
    pub(crate) fn is_for_a_call(&self) -> bool {
        self.is_elicitation() || self.method.starts_with("sampling/")
    }

    /// The client's capability for it. Where that is null, `rpc/client-capability` or
    /// `result/input-capability` reports the fault.
    pub(crate) fn declared(&self) -> &Value {
        &self.transcript.capabilities[capability_for(self.method)]
    }

    pub(crate) fn is_url(&self) -> bool {
        self.is_elicitation() && self.params["mode"] == "url"
    }

    pub(crate) fn fail<'j>(&self, j: &'j mut Judge, key: &str, message: String) -> &'j mut Draft {
        let shown =
            self.request.filter(|_| self.params.is_null()).map_or(self.params, |it| &it.value);
        let draft = j.fail(key, message).showing_value(shown).certain();
        match self.call {
            Some(call) if call.is_call() => draft.on(call),
            call => draft.about(self.method).during(call.unwrap_or(self.carrier)),
        }
    }
}

pub(crate) fn questions<'a>(j: &Judge<'a>) -> Vec<Question<'a>> {
    let mut found = Vec::new();
    for transcript in j.transcripts() {
        match transcript.revision.is_modern() {
            true => found.extend(in_results(transcript)),
            false => found.extend(requests(transcript).into_iter().chain(in_errors(transcript))),
        }
    }
    found
}

fn in_reply<'a>(
    transcript: &'a Transcript,
    call: &'a Exchange,
    method: &'a str,
    params: &'a Value,
) -> Question<'a> {
    Question { transcript, method, params, carrier: call, call: Some(call), request: None }
}

fn in_results(transcript: &Transcript) -> impl Iterator<Item = Question<'_>> {
    let asking =
        transcript.exchanges.iter().filter(|x| x.needs_input() || x.method() == "tasks/get");
    asking.flat_map(move |x| {
        json::entries(&x.result().unwrap_or_default()["inputRequests"]).filter_map(
            move |(_, it)| Some(in_reply(transcript, x, it["method"].as_str()?, &it["params"])),
        )
    })
}

fn in_errors(transcript: &Transcript) -> impl Iterator<Item = Question<'_>> {
    let refused =
        transcript.exchanges.iter().filter(|x| x.error_code() == Some(codes::URL_ELICITATION));
    refused.flat_map(move |x| {
        let listed = json::items(&x.error().unwrap_or_default()["data"]["elicitations"]).iter();
        listed.map(move |params| in_reply(transcript, x, "elicitation/create", params))
    })
}

/// The frames tell which call was open, where a request comes on another stream.
fn requests(transcript: &Transcript) -> Vec<Question<'_>> {
    let (mut found, mut call) = (Vec::new(), None::<&Exchange>);
    for frame in &transcript.frames {
        let Some(carrier) = transcript.exchanges.get(frame.exchange) else { continue };
        match &frame.event {
            Event::Sent(_) if carrier.probe().is_illegal() => break,
            Event::Sent(_) if carrier.request.awaits == Await::Reply => {
                let is_call = carrier.is_call() || carrier.method() == "tasks/result";
                call = is_call.then_some(carrier);
            }
            Event::Reply(_) | Event::Failed(_) => _ = call.take_if(|it| it.index == carrier.index),
            Event::Message(message) if message.is_request() => {
                let (params, request) = (message.params(), Some(&**message));
                let method = message.method().unwrap_or_default();
                found.push(Question { transcript, method, params, carrier, call, request });
            }
            _ => {}
        }
    }
    found
}
