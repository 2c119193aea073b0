//! Bodies and events that are not messages.

use serde::de::IgnoredAny;

use super::replies::succeeded;
use crate::record::{Await, Stray, StrayKind};
use crate::rules::Judge;

const NOT_UTF8: (&str, &str, &str) =
    ("encoding", "bytes that are not UTF-8", "Encode messages as UTF-8.");

pub(crate) fn check(j: &mut Judge) {
    for (exchange, http) in succeeded(j) {
        let is_judged = match exchange.request.awaits {
            Await::Reply => {
                exchange.reply.is_some()
                    || exchange.has_unreadable_reply()
                    || http.head.is_event_stream()
            }
            Await::Head | Await::Acknowledgement => http.head.is_event_stream(),
            Await::Nothing => false,
        };
        let method = exchange.method();
        match &exchange.stray {
            _ if !is_judged => {}
            Some(stray) => {
                let (key, what, fix, offset) = diagnose(stray);
                let draft = j.fail(key, format!("The reply to {method} held {what}"));
                draft.showing(&stray.text, offset).on(exchange);
                fix.into_iter().for_each(|fix| _ = draft.fix(fix));
            }
            // The parser of event streams fails only on bytes that are not UTF-8.
            None if exchange.has_malformed_stream() => {
                let (key, what, fix) = NOT_UTF8;
                j.fail(key, format!("The reply to {method} held {what}")).fix(fix).on(exchange);
            }
            None if exchange.has_unreadable_reply() => {
                j.fail("empty", format!("The reply to {method} has no body"))
                    .fix("Send the JSON-RPC response as the body, or on an event stream.")
                    .on(exchange);
            }
            None if exchange.messages().next().is_some() => j.pass(),
            None => {}
        }
    }
}

/// The finding's key, what was sent, the fix where the rule's does not fit, and the place to show.
fn diagnose(stray: &Stray) -> (&'static str, &'static str, Option<&'static str>, usize) {
    let offset = syntax_error(&stray.text).unwrap_or(0);
    let is_json_at_first = stray.text.trim_start().starts_with(['{', '[']);
    let rest = &stray.text[stray.text.floor_char_boundary(offset)..];
    let (key, what, fix) = match stray.kind {
        StrayKind::NotUtf8 => NOT_UTF8,
        StrayKind::ByteOrderMark => {
            ("encoding", "a byte-order mark", "Encode messages as UTF-8 without a byte-order mark.")
        }
        StrayKind::Batch => (
            "batch",
            "a batch, which only 2025-03-26 allows",
            "Send each message in an event of its own.",
        ),
        _ if is_json_at_first && (rest.starts_with("NaN") || rest.starts_with("Infinity")) => (
            "number",
            "`NaN` or `Infinity`, which JSON does not have",
            "Send null or a string for such a number. In Python, `json.dumps(value, allow_nan=False)` finds them.",
        ),
        StrayKind::Text if is_json_at_first => (
            "stray",
            "malformed JSON",
            "Write each message with a JSON library, and whole in one body or event.",
        ),
        _ => return ("stray", "something that is not a message", None, 0),
    };
    (key, what, Some(fix), offset)
}

/// The offset of the byte at which `text` stops being JSON.
fn syntax_error(text: &str) -> Option<usize> {
    let error = serde_json::from_str::<IgnoredAny>(text).err().filter(|it| it.is_syntax())?;
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    Some(lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1))
}
