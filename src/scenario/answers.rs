//! What the capable client declares, and how it answers a server's requests.
//!
//! It offers no root, so that it opens no folder to a server. It never opens a URL, and never
//! agrees to open one.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::arguments;
use crate::client::{Profile, Responder, Response};
use crate::protocol::{Revision, extensions, meta};
use crate::record::inputs::{MOST_QUESTIONS, TASK_PREFIX};

const MOST_TASKS: usize = 100;

/// What the user does with a form.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Choice {
    #[default]
    Decline,
    Cancel,
    Accept,
}

#[derive(Default)]
pub struct Answers(Mutex<State>);

#[derive(Default)]
struct State {
    choice: Choice,
    asked: Asked,
    /// Each task that the client has run for the server, and its result.
    tasks: Vec<(Value, Value)>,
}

/// The requests for input since the latest choice.
#[derive(Clone, Copy, Default)]
pub struct Asked {
    pub forms: usize,
    pub urls: usize,
    /// The number of requests for sampling and for roots.
    others: usize,
}

impl Asked {
    pub fn is_any(self) -> bool {
        self.count() + self.others > 0
    }

    /// Counts the elicitations.
    pub fn count(self) -> usize {
        self.forms + self.urls
    }
}

impl Answers {
    /// VS Code declares the most of the hosts whose source is public, and these are its
    /// capabilities (`mcpServerRequestHandler.ts`). In 2026-07-28 tasks are an extension.
    pub fn profile(self: &Arc<Self>, revision: Revision) -> Profile {
        let mut declared = json!({
            "roots": {},
            "sampling": {},
            "elicitation": {"form": {}, "url": {}},
            "extensions": {extensions::APPS: {"mimeTypes": [extensions::APP_MIME_TYPE]}},
            // The set is open, so hosts have some that no server knows.
            "experimental": {"org.mcpbench/unknown": {}},
            "laterAddition": {},
        });
        if revision.is_modern() {
            declared["extensions"][extensions::TASKS] = json!({});
        } else {
            declared["roots"]["listChanged"] = true.into();
            let requests =
                json!({"sampling": {"createMessage": {}}, "elicitation": {"create": {}}});
            declared["tasks"] = json!({"list": {}, "cancel": {}, "requests": requests});
        }
        self.declaring(&declared)
    }

    /// The same client without URL mode, as hosts were before 2025-11-25.
    pub fn profile_without_urls(self: &Arc<Self>, revision: Revision) -> Profile {
        let mut declared = Value::from(self.profile(revision).capabilities);
        declared["elicitation"] = json!({"form": {}});
        self.declaring(&declared)
    }

    /// It opens nothing to a server, since it declines whatever it is asked.
    pub fn profile_with_forms_only(self: &Arc<Self>) -> Profile {
        self.declaring(&json!({"elicitation": {}}))
    }

    fn declaring(self: &Arc<Self>, declared: &Value) -> Profile {
        let capabilities = declared.as_object().cloned().unwrap_or_default();
        Profile { capabilities, responder: Some(self.clone()) }
    }

    pub fn choose(&self, choice: Choice) {
        let mut state = self.state();
        (state.choice, state.asked) = (choice, Asked::default());
    }

    pub fn asked(&self) -> Asked {
        self.state().asked
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Responder for Answers {
    fn respond<'a>(&'a self, method: &'a str, params: &'a Value) -> Response<'a> {
        Box::pin(async { self.answer(method, params) })
    }
}

impl Answers {
    pub(crate) fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let mut state = self.state();
        state.asked.others +=
            usize::from(matches!(method, "roots/list" | "sampling/createMessage"));
        let result = match method {
            "roots/list" => return Some(json!({"roots": []})),
            "sampling/createMessage" => json!({
                "role": "assistant",
                "content": {"type": "text", "text": "This is a test. No model was asked."},
                "model": "mcpbench",
                "stopReason": "endTurn",
            }),
            "elicitation/create" => state.elicit(params)?,
            _ => return state.about_tasks(method, &params["taskId"]),
        };
        if params["task"].is_object() { state.start_task(result) } else { Some(result) }
    }
}

impl State {
    fn elicit(&mut self, params: &Value) -> Option<Value> {
        let is_url = params["mode"] == "url";
        *(if is_url { &mut self.asked.urls } else { &mut self.asked.forms }) += 1;
        let content = (self.choice == Choice::Accept && !is_url)
            .then(|| arguments::plain(&params["requestedSchema"]).ok())
            .flatten();
        (self.asked.count() <= MOST_QUESTIONS).then(|| match content {
            Some(content) => json!({"action": "accept", "content": content}),
            None if self.choice == Choice::Cancel => json!({"action": "cancel"}),
            None => json!({"action": "decline"}),
        })
    }

    /// The task works until the server asks about it. By then it is over.
    fn start_task(&mut self, mut result: Value) -> Option<Value> {
        if self.tasks.len() == MOST_TASKS {
            return None;
        }
        let id = format!("{TASK_PREFIX}{}", self.tasks.len());
        let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let task = json!({"taskId": id, "status": "working", "createdAt": now,
            "lastUpdatedAt": now, "ttl": null, "pollInterval": 50});
        let created = json!({"task": task});
        result["_meta"] = json!({meta::RELATED_TASK: {"taskId": id}});
        self.tasks.push((task, result));
        Some(created)
    }

    fn about_tasks(&mut self, method: &str, id: &Value) -> Option<Value> {
        if method == "tasks/list" {
            return Some(json!({"tasks": Vec::from_iter(self.tasks.iter().map(|it| &it.0))}));
        }
        let (task, result) = self.tasks.iter_mut().find(|(task, _)| task["taskId"] == *id)?;
        let is_working = task["status"] == "working";
        match method {
            "tasks/cancel" if is_working => task["status"] = "cancelled".into(),
            "tasks/get" | "tasks/result" if is_working => task["status"] = "completed".into(),
            "tasks/get" | "tasks/result" => {}
            _ => return None,
        }
        match method {
            "tasks/result" => (task["status"] == "completed").then(|| result.clone()),
            _ => Some(task.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::protocol::{Message, codes};
    use crate::record::inputs::MOST_QUESTIONS;

    #[test]
    fn only_a_form_is_ever_accepted_and_only_by_choice() {
        let schema = json!({"properties": {"name": {"type": "string"}}, "required": ["name"]});
        let (form, url) = (json!({"requestedSchema": schema}), json!({"mode": "url"}));
        let answers = Answers::default();
        let answer = |params| answers.answer("elicitation/create", params);
        assert_eq!(answer(&form), Some(json!({"action": "decline"})));
        answers.choose(Choice::Accept);
        assert_eq!(answer(&form), Some(json!({"action": "accept", "content": {"name": "test"}})));
        assert_eq!(answer(&url), Some(json!({"action": "decline"})));
        answers.choose(Choice::Cancel);
        let given: Vec<_> = (0..2 * MOST_QUESTIONS).filter_map(|_| answer(&form)).collect();
        assert_eq!(given, vec![json!({"action": "cancel"}); MOST_QUESTIONS]);
    }

    #[test]
    fn a_task_of_the_client_can_be_cancelled_until_it_has_ended() {
        let profile = Arc::<Answers>::default().profile(Revision::NEWEST_LEGACY);
        let ask = |method, params| {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            let request = Message::parse(&request.to_string()).unwrap().unwrap();
            let answer = profile.answer(&request).now_or_never().flatten().unwrap();
            serde_json::from_str::<Value>(&answer).unwrap()
        };
        let start = || ask("sampling/createMessage", json!({"task": {}}))["result"]["task"].take();
        let (first, second) = (start(), start());
        assert_eq!(ask("tasks/cancel", first.clone())["result"]["status"], "cancelled");
        assert_eq!(ask("tasks/get", first)["result"]["status"], "cancelled");
        assert_eq!(ask("tasks/get", second.clone())["result"]["status"], "completed");
        for task in [second, json!({"taskId": "unknown"})] {
            assert_eq!(ask("tasks/cancel", task)["error"]["code"], codes::INVALID_PARAMS);
        }
    }
}
