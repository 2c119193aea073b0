//! What the client says that it can do, and who does it.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Map, Value, json};

use crate::protocol::{Message, codes, exact};

/// The default is the plain profile, which declares nothing. It is the one that is weighed and timed.
#[derive(Clone, Default)]
pub struct Profile {
    pub capabilities: Map<String, Value>,
    pub responder: Option<Arc<dyn Responder>>,
}

pub(crate) type Response<'a> = BoxFuture<'a, Option<Value>>;

/// Answers for a profile's capabilities: roots, sampling and elicitation.
pub trait Responder: Send + Sync {
    /// The result of a request of the server's; `None` for a method that the client does not have.
    fn respond<'a>(&'a self, method: &'a str, params: &'a Value) -> Response<'a>;

    /// Sees each notification as it arrives.
    fn notice(&self, _method: &str, _params: &Value) {}
}

impl Profile {
    pub(super) async fn respond(&self, method: &str, params: &Value) -> Option<Value> {
        self.responder.as_ref()?.respond(method, params).await
    }

    pub(super) fn observe(&self, message: &Message) {
        if let (Some(responder), Some(method)) = (&self.responder, message.method())
            && message.is_notification()
        {
            responder.notice(method, message.params());
        }
    }

    /// The whole response to a request of the server's, if that has an id to answer to.
    pub(crate) async fn answer(&self, request: &Message) -> Option<String> {
        let (id, method) = (request.id()?, request.method()?);
        let result = if method == "ping" {
            Some(json!({}))
        } else {
            self.respond(method, request.params()).await
        };
        let is_about_task = self.capabilities.contains_key("tasks")
            && matches!(method, "tasks/get" | "tasks/result" | "tasks/cancel");
        let declined = match is_about_task {
            true => {
                json!({"code": codes::INVALID_PARAMS, "message": "The task is unknown, or has ended"})
            }
            false => {
                json!({"code": codes::METHOD_NOT_FOUND, "message": "This client did not declare that capability"})
            }
        };
        let (key, value) = result.map_or(("error", declined), |result| ("result", result));
        Some(exact::to_string(&json!({"jsonrpc": "2.0", "id": id, key: value})))
    }
}
