//! Whether a reply under load is a success, and if not, what kind of error it is.

use serde::Deserialize;

use crate::protocol::Message;

#[derive(Deserialize)]
struct Reply<'a> {
    jsonrpc: &'a str,
    id: u64,
    result: Marks<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Marks<'a> {
    is_error: Option<bool>,
    result_type: Option<&'a str>,
}

/// Recognises the usual reply without building its tree, which would take time from a server on
/// the same machine. Anything else is left to [`error_kind`].
pub fn id_of_success(payload: &[u8]) -> Option<u64> {
    let Reply { jsonrpc, id, result } = serde_json::from_slice(payload).ok()?;
    let is_complete = matches!(result.result_type, None | Some("complete"));
    (payload.starts_with(b"{") && jsonrpc == "2.0" && is_complete && result.is_error != Some(true))
        .then_some(id)
}

pub fn error_kind(reply: &Message) -> Option<String> {
    match reply.result() {
        Some(result) if result["isError"] == true => Some("tool error".into()),
        Some(result) if result["resultType"] == "input_required" => Some("input required".into()),
        Some(_) => None,
        None => {
            Some(reply.error_code().map_or_else(|| "error".into(), |code| format!("error {code}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_takes_successes_and_no_errors() {
        for (rest, kind) in [
            (r#""result":{"resultType":"complete","content":[{"isError":true}]}"#, None),
            (r#""result":{"isError":false}"#, None),
            (r#""result":{"isError":true}"#, Some("tool error")),
            (r#""result":{"resultType":"input_required"}"#, Some("input required")),
            (r#""result":null,"error":{"code":-32000}"#, Some("error -32000")),
        ] {
            let text = format!(r#"{{"jsonrpc":"2.0","id":7,{rest}}}"#);
            assert_eq!(error_kind(&Message::parse(&text).unwrap().unwrap()).as_deref(), kind);
            assert_eq!(id_of_success(text.as_bytes()), kind.is_none().then_some(7), "{text}");
        }
    }
}
