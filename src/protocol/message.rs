//! One JSON-RPC message from a server, kept both as text and as a tree.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::Value;

use super::json;
use crate::limits::{Held, Limit};

#[derive(Debug)]
pub struct Message {
    pub text: String,
    pub value: Value,
    held: Held,
}

/// A catalogue arrives once for each revision, usually byte for byte; one copy serves all.
static SHARED: Mutex<BTreeMap<u64, Weak<Message>>> = Mutex::new(BTreeMap::new());
const WORTH_SHARING: usize = 2048;

impl Message {
    /// `None` for text that is not JSON, or is JSON of another kind, such as a log line.
    /// A flawed message is still a message, and so is a batch of them.
    pub fn parse(text: &str) -> Result<Option<Arc<Self>>, Limit> {
        if !text.trim_start().starts_with(['{', '[']) {
            return Ok(None);
        }
        if text.len() < WORTH_SHARING {
            return Self::parse_anew(text);
        }
        let shared = || SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let known = shared().get(&digest(text)).and_then(Weak::upgrade);
        if let Some(same) = known.filter(|message| message.text == text) {
            return Ok(Some(same));
        }
        let message = Self::parse_anew(text)?;
        shared().extend(message.iter().map(|message| (digest(text), Arc::downgrade(message))));
        Ok(message)
    }

    fn parse_anew(text: &str) -> Result<Option<Arc<Self>>, Limit> {
        let mut held = Held::default();
        held.grow(text.len())?;
        let value = json::parse(text, &mut held)?.filter(|value| match value {
            Value::Array(batch) => !batch.is_empty() && batch.iter().all(is_meant_as_json_rpc),
            single => is_meant_as_json_rpc(single),
        });
        Ok(value.map(|value| Arc::new(Self { text: text.to_owned(), value, held })))
    }

    pub fn held_bytes(&self) -> usize {
        self.held.bytes()
    }

    /// The id, unless it is absent or null.
    pub fn id(&self) -> Option<&Value> {
        self.value.get("id").filter(|id| !id.is_null())
    }

    pub fn method(&self) -> Option<&str> {
        self.value["method"].as_str()
    }

    pub fn params(&self) -> &Value {
        &self.value["params"]
    }

    pub fn is_batch(&self) -> bool {
        self.value.is_array()
    }

    pub fn is_response(&self) -> bool {
        self.method().is_none() || self.result().is_some() || self.error().is_some()
    }

    pub fn is_notification(&self) -> bool {
        let named_so = self.method().is_some_and(|method| method.starts_with("notifications/"));
        !self.is_response() && (named_so || self.value.get("id").is_none())
    }

    pub fn is_acknowledgement(&self) -> bool {
        self.method() == Some("notifications/subscriptions/acknowledged")
    }

    pub fn is_request(&self) -> bool {
        !self.is_response() && !self.is_notification()
    }

    /// The result, unless there is only a `"result": null` beside an error.
    pub fn result(&self) -> Option<&Value> {
        self.value.get("result").filter(|result| !result.is_null() || self.error().is_none())
    }

    pub fn error(&self) -> Option<&Value> {
        self.value.get("error").filter(|error| !error.is_null())
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if self.text.len() >= WORTH_SHARING {
            SHARED.lock().unwrap_or_else(PoisonError::into_inner).remove(&digest(&self.text));
        }
    }
}

fn digest(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

fn is_meant_as_json_rpc(value: &Value) -> bool {
    let Some(object) = value.as_object() else { return false };
    let has = |key| object.contains_key(key);
    let only_envelope =
        object.keys().all(|key| matches!(&**key, "id" | "result" | "error" | "method" | "params"));
    let reply = has("id") && (has("result") || has("error"));
    let call = value["method"].as_str().is_some_and(|name| name.contains('/') || name == "ping");
    has("jsonrpc") || (only_envelope && (reply || call))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flawed_message_is_a_message_and_a_log_line_is_not() {
        let is_message = |text| Message::parse(text).unwrap().is_some();
        assert!(is_message(r#"{"id":1,"result":{}}"#));
        assert!(is_message(r#"{"jsonrpc":"1.0","id":1}"#));
        assert!(!is_message(r#"{"level":"info","id":1,"error":"slow"}"#));
        assert!(!is_message(r#"{"method":"GET"}"#));
        assert!(!is_message("[]"));
    }
}
