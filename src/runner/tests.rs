//! The runner, the client and the record together, on the fixture server.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::Target;
use crate::client::{Connection, Profile, Responder, Response, Shutdown};
use crate::protocol::{Revision, meta};
use crate::record::{Event, Kind, Probe, Purpose, Request, Transcript};
use crate::transport::{Command, Dialer, Surroundings};

const GATHER: Probe = Probe::new("gather", Kind::Ordinary);
const ELICIT: Probe = Probe::new("elicit", Kind::Ordinary);

struct User;

impl Responder for User {
    fn respond<'a>(&'a self, method: &'a str, _: &'a Value) -> Response<'a> {
        let answer = json!({"action": "accept", "content": {"name": "Ideas"}});
        Box::pin(async move { (method == "elicitation/create").then_some(answer) })
    }
}

/// The server answers no `gather` until eight are open, and the eighth follows the elicitation.
async fn overlap(dialer: &Dialer, revision: Revision) -> Transcript {
    let capabilities = [("elicitation".into(), json!({}))].into_iter().collect();
    let profile = Profile { capabilities, responder: Some(Arc::new(User)) };
    let connection = Connection::dial_as(profile, dialer, revision).await.unwrap();
    connection.open().await.unwrap();
    let call = |probe, name| Request::tool_call(probe, &json!({"name": name}), json!({}));
    let gather = |n: u8| connection.call(call(GATHER, "gather").meta(meta::PROGRESS_TOKEN, n));
    tokio::join!(biased; join_all((1..8).map(gather)), async {
        connection.call(call(ELICIT, "name_notebook")).await;
        gather(8).await
    });
    connection.close(Shutdown::PROMPT).await
}

fn fixture(is_http: bool, flags: &[&str]) -> Target {
    let name = format!("../examples/fixture{}", std::env::consts::EXE_SUFFIX);
    let program = std::env::current_exe().unwrap().with_file_name(name);
    assert!(program.exists(), "the fixture is missing: run `cargo build --examples`");
    let listens: &[&str] = if is_http { &["--http", "{port}"] } else { &[] };
    let words = [&[program.to_str().unwrap()], listens, flags].concat();
    let mut target = Target::default();
    target.endpoint.command = Some(Command::new(words.into_iter().map(Into::into).collect()));
    target.endpoint.url = is_http.then(|| "http://127.0.0.1:{port}/mcp".into());
    target
}

fn most_open_at_once(transcript: &Transcript) -> i32 {
    let frames =
        transcript.frames.iter().filter(|it| transcript.exchanges[it.exchange].probe() == GATHER);
    let steps = frames.map(|frame| match frame.event {
        Event::Sent(_) => 1,
        Event::Reply(_) => -1,
        _ => 0,
    });
    steps.fold((0, 0), |(open, most), step| (open + step, most.max(open + step))).1
}

#[tokio::test]
async fn eight_calls_stay_open_while_an_elicitation_is_answered() {
    for is_http in [false, true] {
        let target = fixture(is_http, &["--quirk", "gathers", "--quirk", "elicits"]);
        let dialer = Dialer::new(target.endpoint, Surroundings::default());
        for revision in [Revision::NEWEST, Revision::NEWEST_LEGACY] {
            let transcript = &overlap(&dialer, revision).await;
            assert_eq!(transcript.revision, revision);
            let of = |probe| transcript.exchanges.iter().filter(move |x| x.probe() == probe);
            assert_eq!(most_open_at_once(transcript), 8);
            for call in of(GATHER) {
                assert_eq!(call.reply.as_ref().unwrap().id(), call.id());
                let tokens: Vec<_> =
                    call.others.iter().map(|it| &it.params()["progressToken"]).collect();
                assert_eq!(tokens, [&call.request.params["_meta"]["progressToken"]]);
            }
            let rounds: Vec<_> = of(ELICIT).collect();
            assert_eq!(rounds.last().unwrap().words(), "Named it Ideas.");
            let events = || transcript.frames.iter().map(|frame| &frame.event);
            if transcript.revision.is_modern() {
                assert!(rounds[0].needs_input() && rounds[1].sent.text.contains("Ideas"));
            } else {
                assert_eq!(rounds[0].others[0].method(), Some("elicitation/create"));
                assert!(
                    events()
                        .any(|it| matches!(it, Event::Answered(text) if text.contains("Ideas")))
                );
                let is_accepted = |it: &Event| matches!(it, Event::HttpHead(Purpose::Answer, head) if head.status == 202);
                assert_eq!(events().any(is_accepted), is_http);
            }
        }
    }
}
