//! A scenario that forgets consent, against the fixture server.

use std::future::pending;

use serde_json::{Value, json};

use super::{Call, Caller, Calls, Ledger, Session};
use crate::auth::{AuthSettings, Authority};
use crate::client::Profile;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision};
use crate::record::{Origin, Probe, Request};
use crate::transport::{Command, Dialer, Endpoint, Surroundings};

/// It is not a probe of calls, which must make no difference.
const CARELESS: Probe = Probe::other("careless");

/// Runs `scenario` on each of two launches. Gives what it called on the server, and the count of tool calls.
async fn received(calls: &Calls, scenario: impl AsyncFn(&mut Session<'_>)) -> (Vec<String>, u64) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let name = format!("../examples/fixture{}", std::env::consts::EXE_SUFFIX);
    let program = std::env::current_exe().unwrap().with_file_name(name);
    let words = [program.to_str().unwrap(), "--log", log.to_str().unwrap()];
    let command = Some(Command::new(words.map(Into::into).into()));
    let endpoint = Endpoint { command, ..Endpoint::default() };
    let authority = Authority::start(&AuthSettings::default(), &endpoint, |_| {}).await.unwrap();
    let (dialer, ledger) = (Dialer::new(endpoint, Surroundings::default()), Ledger::default());
    for revision in [Revision::NEWEST, Revision::NEWEST_LEGACY] {
        let caller = Caller::new(&dialer, &authority, calls, &ledger);
        let mut session = caller.dial(Profile::default(), revision).await.unwrap();
        session.open(None).await.unwrap();
        session.list(Probe::LIST, ListKind::Tools, false).await.unwrap();
        scenario(&mut session).await;
        session.ask(session.plain(Probe::BARRIER)).await.unwrap().reply.unwrap();
        session.finish().await;
    }
    let log = std::fs::read_to_string(log).unwrap();
    let messages = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let subject =
        |it: Value| Some(it["params"]["name"].as_str().or(it["params"]["uri"].as_str())?.into());
    (messages.filter_map(subject).collect(), dialer.calls_sent())
}

async fn send_in_every_way(session: &mut Session<'_>, call: &Call) {
    let request = || call.request(CARELESS);
    session.send(request()).await;
    session.ask(request()).await;
    session.send_with_barrier(request()).await;
    session.send_together(vec![request()]).await;
    _ = session.call(request()).await;
    _ = session.call_as_host(request(), pending()).await;
    // Neither a claim that the user wants the call nor a disguise gets it through.
    session.send(Request { origin: Origin::User, ..request() }).await;
    let Request { method, params, .. } = request();
    let text = json!({"jsonrpc": "2.0", "id": "raw", "method": method, "params": params});
    session.send(Request::raw(CARELESS, "ping", text.to_string())).await;
}

#[tokio::test]
async fn under_calls_none_no_way_of_sending_makes_a_call() {
    let (none, all) = (CallPolicy::None, Calls { policy: CallPolicy::All, ..Calls::default() });
    let all = &*Box::leak(Box::new(all));
    let (sent, _) = received(&Calls { policy: none, ..Calls::default() }, async |session| {
        session.caller = session.caller.with(all);
        send_in_every_way(session, &Call::tool("count_notes", json!({}))).await;
        send_in_every_way(session, &Call::read("notes://index")).await;
        send_in_every_way(session, &Call::prompt("any", json!({}))).await;
    })
    .await;
    assert_eq!(sent, [""; 0]);
}

#[tokio::test]
async fn by_default_only_a_read_only_tool_is_called_and_only_twelve_times_across_launches() {
    let (sent, count) = received(&Calls::default(), async |session| {
        for name in ["add_note", "not_listed", "count_notes"] {
            send_in_every_way(session, &Call::tool(name, json!({}))).await;
        }
    })
    .await;
    assert_eq!(sent, ["count_notes"; 12]);
    assert_eq!(count, 12);
}
