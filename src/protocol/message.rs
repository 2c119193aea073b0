//! One JSON-RPC message from a server, kept both as text and as a tree.

use std::collections::btree_map::{BTreeMap, Entry};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, Weak};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::json;
use crate::limits::{Held, Limit};
use crate::lock;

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
        let known = lock(&SHARED).get(&digest(text)).and_then(Weak::upgrade);
        if let Some(same) = known.filter(|message| message.text == text) {
            return Ok(Some(same));
        }
        let message = Self::parse_anew(text)?;
        lock(&SHARED).extend(message.iter().map(|message| (digest(text), Arc::downgrade(message))));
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

    /// Reads the usual successful reply for a client that keeps no results, and gives it an empty
    /// result. Building the tree would take time from a server on the same machine.
    pub fn skim(bytes: &[u8]) -> Option<Arc<Self>> {
        #[derive(Deserialize)]
        struct Reply<'a> {
            jsonrpc: &'a str,
            id: u64,
            result: Flags<'a>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Flags<'a> {
            is_error: Option<bool>,
            result_type: Option<&'a str>,
        }
        let Reply { jsonrpc, id, result } = serde_json::from_slice(bytes).ok()?;
        let is_success =
            matches!(result.result_type, None | Some("complete")) && result.is_error != Some(true);
        (bytes.starts_with(b"{") && jsonrpc == "2.0" && is_success).then(|| {
            let value = serde_json::json!({"id": id, "result": {}});
            Arc::new(Self { text: String::new(), value, held: Held::default() })
        })
    }

    /// The same response with `["…"]` for each list in its result that `is_cut` names.
    pub fn abridged(&self, is_cut: impl Fn(&str) -> bool) -> Option<Arc<Self>> {
        let result = json::members(&self.text).swap_remove("result")?;
        let mut members = Vec::from_iter(json::members(result.get()));
        members.retain(|(key, raw)| raw.get().starts_with('[') && is_cut(key));
        members.sort_by_key(|(_, raw)| raw.get().as_ptr());
        let (mut text, mut kept_from) = (String::new(), 0);
        for (_, raw) in &members {
            let start = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
            text.extend([&self.text[kept_from..start], r#"["…"]"#]);
            kept_from = start + raw.get().len();
        }
        members.first()?;
        Self::parse(&(text + &self.text[kept_from..])).ok()?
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

/// A message is saved as the text that was sent.
impl Serialize for Message {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let parsed = Self::parse_anew(&String::deserialize(input)?).map_err(D::Error::custom)?;
        parsed.and_then(Arc::into_inner).ok_or_else(|| D::Error::custom("not a JSON-RPC message"))
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if self.text.len() >= WORTH_SHARING {
            let mut shared = lock(&SHARED);
            if let Entry::Occupied(entry) = shared.entry(digest(&self.text))
                && entry.get().strong_count() == 0
            {
                entry.remove();
            }
        }
    }
}

/// Reads only the start, since a message may have 32 MiB. Texts are compared before they are shared.
fn digest(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default()
        .hash_one((text.len(), &text.as_bytes()[..WORTH_SHARING]))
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

    #[test]
    fn only_a_success_is_skimmed() {
        for (rest, is_success) in [
            (r#""result":{"resultType":"complete","content":[{"isError":true}]}"#, true),
            (r#""result":{"isError":false}"#, true),
            (r#""result":{"isError":true}"#, false),
            (r#""result":{"resultType":"input_required"}"#, false),
            (r#""result":null,"error":{"code":-32000}"#, false),
        ] {
            let text = format!(r#"{{"jsonrpc":"2.0","id":7,{rest}}}"#);
            let id = Message::skim(text.as_bytes()).and_then(|reply| reply.id()?.as_u64());
            assert_eq!(id, is_success.then_some(7), "{text}");
        }
    }

    #[test]
    fn abridging_marks_the_cut_and_keeps_the_rest_as_it_was_sent() {
        let text = r#"{"id":1.0, "result":{"tools":[1,2], "ttlMs":1e3,"more":[3]}}"#;
        let abridged = Message::parse(text).unwrap().unwrap().abridged(|key| key == "tools");
        assert_eq!(abridged.unwrap().text, text.replace("[1,2]", r#"["…"]"#));
    }
}
