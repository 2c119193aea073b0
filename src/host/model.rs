//! The scripted model: it reads the tools, makes the job's calls one by one, and says goodbye.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::{Job, Reply, Seen};
use crate::limits::MESSAGE_BYTES;

/// More than reading the largest catalogue takes, so that a host in a loop is stopped.
const MOST_TURNS_FOR_TOOLS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It reads the tools, and has had this many requests.
    ReadingTools(usize),
    /// It waits for the result of the call at this place in the job.
    Calling(usize),
    Done,
}

pub(super) struct Script {
    job: Job,
    pub stage: Stage,
    pub seen: Seen,
    /// What the host did that was not expected.
    pub surprise: Option<String>,
}

pub(super) struct Model {
    pub script: Mutex<Script>,
    pub was_asked: Notify,
    /// Requests must have it in their path, so that no other program can pose as the host.
    key: String,
}

impl Model {
    pub(super) fn new(job: Job, key: &str) -> Arc<Self> {
        let script =
            Script { job, stage: Stage::ReadingTools(0), seen: Seen::default(), surprise: None };
        Arc::new(Self { script: script.into(), was_asked: Notify::new(), key: key.into() })
    }

    pub(super) async fn serve(self: Arc<Self>, listener: TcpListener) {
        let routes =
            axum::Router::new().fallback(answer).layer(DefaultBodyLimit::max(2 * MESSAGE_BYTES));
        let _ = axum::serve(listener, routes.with_state(self)).await;
    }
}

async fn answer(
    State(model): State<Arc<Model>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Response {
    let path = uri.path();
    let is_a_turn = ["/responses", "/chat/completions", ":streamGenerateContent"]
        .iter()
        .any(|it| path.ends_with(it));
    if method != Method::POST || !path.contains(&model.key) {
        return StatusCode::NOT_FOUND.into_response();
    } else if path.ends_with(":countTokens") {
        return axum::Json(json!({"totalTokens": 1})).into_response();
    } else if !is_a_turn {
        return StatusCode::NOT_FOUND.into_response();
    }
    let mut script = model.script.lock().unwrap_or_else(PoisonError::into_inner);
    let request = crate::protocol::json::reparse(&String::from_utf8_lossy(&body));
    let reply = script.take_turn(&request).unwrap_or_else(|surprise| {
        (script.stage, script.surprise) = (Stage::Done, Some(surprise));
        script.job.kind.driver().goodbye()
    });
    model.was_asked.notify_one();
    let events = String::from_iter(reply.iter().map(|event| format!("data: {event}\n\n")));
    ([(CONTENT_TYPE, "text/event-stream")], events).into_response()
}

fn call_id(place: usize) -> String {
    format!("call_{place}")
}

impl Script {
    fn take_turn(&mut self, request: &Value) -> Result<Reply, String> {
        let driver = self.job.kind.driver();
        let next = match self.stage {
            Stage::ReadingTools(MOST_TURNS_FOR_TOOLS) => {
                return Err("its list of tools did not end".into());
            }
            Stage::ReadingTools(turns) => {
                self.stage = Stage::ReadingTools(turns + 1);
                match driver.read_tools(&self.job, request, &mut self.seen)? {
                    Some(question) => return Ok(question),
                    None => 0,
                }
            }
            Stage::Calling(place) => {
                let result = driver.read_result(request, &call_id(place));
                self.seen
                    .results
                    .insert(place, result.ok_or("it gave the model no result for a call")?);
                place + 1
            }
            Stage::Done => return Ok(driver.goodbye()),
        };
        for (place, (tool, arguments)) in self.job.calls.iter().enumerate().skip(next) {
            if let Some(name) = self.shown_name(tool) {
                self.stage = Stage::Calling(place);
                return Ok(driver.call(&self.job, &self.seen, &call_id(place), &name, arguments));
            }
        }
        self.stage = Stage::Done;
        Ok(driver.goodbye())
    }

    /// `None` also if a later tool has taken the name, since that one would be called.
    fn shown_name(&self, tool: &str) -> Option<String> {
        let listed = self.job.tools.iter().map(String::as_str);
        let unlisted = self.job.tools.iter().all(|it| it != tool).then_some(tool);
        let tools = Vec::from_iter(unlisted.into_iter().chain(listed));
        let names = self.job.kind.driver().names(&self.job.server, &tools);
        let name = &names[tools.iter().position(|it| *it == tool)?];
        let holder = tools[names.iter().rposition(|it| it == name)?];
        (holder == tool && self.seen.tools.contains_key(name)).then(|| name.clone())
    }
}
