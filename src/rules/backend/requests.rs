//! What a server's requests do, and where they take its keys.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::{ON_TRIALS, tool, trials};
use crate::guess::backend as guess;
use crate::model::{Level, without_port};
use crate::protocol::json;
use crate::record::ProbeSet::{BackendFaults, GeneratedCalls, ToolCalls};
use crate::record::backend::{BackendRequest, Change};
use crate::record::{Exchange, Record, Role};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};

const ON_REQUESTS: Rule =
    Rule { needs: Passive(&[ToolCalls, GeneratedCalls, BackendFaults]), ..ON_TRIALS };

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "backend/read-only-writes",
        spec: "server/tools#tool",
        summary: "a tool marked readOnlyHint sends PUT, PATCH or DELETE",
        why: "Hosts run such tools without asking the user. A POST proves nothing, since searches use it too.",
        fix: "Remove the write, or set `readOnlyHint` to false.",
        idle: "no tool marked readOnlyHint sent a request to the stand-in for the backend",
        check: read_only_writes,
        ..ON_REQUESTS
    },
    Rule {
        id: "backend/unencoded-argument",
        spec: "https://www.rfc-editor.org/rfc/rfc3986#section-2.2",
        summary: "an argument that holds `/`, `?` or `#` changes the path or the query of the request",
        why: "A name such as `Q3/Q4` or `C#` then asks for something else, and whoever steers the model can reach other parts of the API with the user's key. \
              An argument that is meant to be a URL does not count. A `/` alone is a note.",
        fix: "Encode each argument where it enters the URL: `encodeURIComponent(x)`, `quote(x, safe=\"\")` or `url.PathEscape(x)`. Give a query as parameters.",
        idle: "no argument that may hold any text was seen in the URL of a request",
        check: unencoded_argument,
        ..ON_TRIALS
    },
    Rule {
        id: "backend/key-to-other-host",
        level: Level::Error,
        spec: "server/tools#security-considerations",
        summary: "the server sends its key to a host that a tool's argument names, or to hosts of two owners",
        why: "Whoever steers the model can then have the key sent to them. Two owners are a guess from the hosts' names, and so a warning. \
              It looks for the secrets in the server's variables and arguments. `auth/passthrough` looks for the client's token.",
        fix: "Add the key only to requests for the API's own host, and replace this key if it is real.",
        idle: "no request to the stand-in for the backend held a key that the server was given",
        check: key_to_other_host,
        ..ON_REQUESTS
    },
];

/// Every tool call that sent a request, in the conversations and in the trials.
fn calls(record: &Record) -> impl Iterator<Item = &Exchange> {
    record.exchanges_and_trials().filter(|x| x.role() == Role::ToolCall && !x.backend.is_empty())
}

/// A request that comes during a call may be left over from an earlier call, or come from a timer.
/// So it must be seen in two calls of the tool, or in a call that no other tool's has preceded.
fn read_only_writes(j: &mut Judge) {
    let record = j.record;
    let background = HashSet::<String>::from_iter(
        record.backend.outside_calls.iter().map(BackendRequest::endpoint),
    );
    let abandoned = calls(record).filter(|x| !x.has_reply());
    let retried = abandoned.flat_map(|x| x.backend.iter().map(move |it| (it.digest, x.subject())));
    let retried = HashMap::<u32, &str>::from_iter(retried);
    let first_calls = record
        .transcripts
        .iter()
        .filter_map(|it| it.exchanges.iter().find(|x| x.role() == Role::ToolCall));
    let first_calls = Vec::from_iter(first_calls);
    let mut by_tool = IndexMap::<&str, Vec<&Exchange>>::new();
    calls(record).for_each(|x| by_tool.entry(x.subject()).or_default().push(x));
    for (name, calls) in by_tool {
        if tool(j, name)["annotations"]["readOnlyHint"] != true {
            continue;
        }
        j.pass();
        let is_own_write = |it: &&BackendRequest| {
            it.is_a_write()
                && !background.contains(&it.endpoint())
                && retried.get(&it.digest).is_none_or(|sender| *sender == name)
        };
        let writes = Vec::from_iter(
            calls.iter().filter_map(|x| Some((*x, x.backend.iter().find(is_own_write)?))),
        );
        match writes[..] {
            [] => {}
            [(call, _)] if !first_calls.iter().any(|first| std::ptr::eq(*first, call)) => {
                j.skip(format!(
                    "a write came during only one call of `{name}`, and may be another's"
                ));
            }
            [(call, request), ..] => {
                let message = format!(
                    "`{name}` is marked `readOnlyHint`, but sends `{}`",
                    request.endpoint()
                );
                j.fail(&request.method, message).on(call);
            }
        }
    }
}

fn unencoded_argument(j: &mut Judge) {
    let [first, second, third, fourth] =
        Vec::from_iter(Change::SEPARATORS.split(['/', '?', '#']))[..]
    else {
        return;
    };
    for trial in trials(j) {
        let (call, Change::Argument(argument)) = (&trial.exchange, &trial.change) else { continue };
        let Some(request) = call.backend.iter().find(|it| it.target.contains(first)) else {
            continue;
        };
        j.pass();
        let name = call.subject();
        let is_split = request.path().contains(&format!("{first}/{second}"));
        let ends_early = !request.target.contains(fourth);
        let decoded = percent_decode_str(&request.target).decode_utf8_lossy();
        let property = &tool(j, name)["inputSchema"]["properties"][argument];
        // A tool that takes the argument apart itself drops more than a URL would.
        let (key, level, effect) = match () {
            () if is_split && ends_early && request.path().ends_with(second) => {
                ("path", Level::Warning, "changes the path")
            }
            () if ends_early && decoded.ends_with(&format!("{first}/{second}?{third}")) => {
                ("query", Level::Warning, "cuts off the query")
            }
            () if is_split && guess::may_hold_slashes(argument, property).is_none() => {
                ("slash", Level::Note, "adds a part to the path")
            }
            () => continue,
        };
        let value = Change::SEPARATORS;
        let message =
            format!("`{name}` does not encode `{argument}`, so `{value}` {effect}: `{request}`");
        j.fail(key, message).at_most(level).on(call);
    }
}

fn key_to_other_host(j: &mut Judge) {
    let record = j.record;
    let of_calls = calls(record).flat_map(|x| x.backend.iter().map(move |it| (it, Some(x))));
    let all =
        Vec::from_iter(record.backend.outside_calls.iter().map(|it| (it, None)).chain(of_calls));
    let is_callers = |request: &BackendRequest, call: Option<&Exchange>| {
        call.is_some_and(|x| names_host(x, &request.host))
    };
    // A caller may also name the API's own host, as the link to a next page does.
    let own_hosts = all.iter().filter(|(request, call)| !is_callers(request, *call));
    let own_hosts = HashSet::<&str>::from_iter(own_hosts.map(|(request, _)| &*request.host));
    let mut first_hosts = HashMap::<&str, &str>::new();
    for (request, call) in all {
        for key in &request.keys {
            j.pass();
            let (host, endpoint) = (&*request.host, request.endpoint());
            if let Some(call) = call.filter(|_| !own_hosts.contains(host)) {
                // A host that the user or the schema has named may well be the API's own.
                if is_reserved(host) {
                    let name = call.subject();
                    let message =
                        format!("`{name}` sends {key} to the host in its argument: `{endpoint}`");
                    j.fail(&format!("argument {key}"), message).on(call);
                }
                continue;
            }
            let first = *first_hosts.entry(key).or_insert(host);
            if guess::have_one_owner(first, host).is_none() {
                let message =
                    format!("The server sends {key} to `{first}`, and also with `{endpoint}`");
                let draft = j.fail(&format!("two hosts {key}"), message).at_most(Level::Warning);
                call.into_iter().for_each(|call| _ = draft.on(call));
            }
        }
    }
}

/// Whether an argument of the call is `host`, or a URL on it.
fn names_host(call: &Exchange, host: &str) -> bool {
    let (host, mut is_named) = (without_port(host), false);
    json::each_string(&call.request.params["arguments"], &mut |text| {
        let of_url = url::Url::parse(text).ok();
        is_named |=
            without_port(text) == host || of_url.is_some_and(|url| url.host_str() == Some(host));
    });
    is_named
}

/// Whether no real API can have this name (RFC 2606).
fn is_reserved(host: &str) -> bool {
    crate::pattern!(r"(?:^|\.)(?:test|example|invalid|example\.(?:com|net|org))$")
        .is_match(without_port(host))
}
