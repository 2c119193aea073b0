//! Values that a probe sends, and that a rule must recognise in the record.

use super::Exchange;
use super::probes::{ENDED_SESSION, NO_SESSION};

/// The level is above `debug`, so that a server that ignores the level shows it.
pub(crate) const CHOSEN_LOG_LEVEL: &str = "info";

/// It has characters of two, three and four bytes, and bytes that Windows-1252 lacks.
pub(crate) const TEXT: &str = "café Đóng 关闭 あ 😀";
pub(crate) const START: &str = "test1";
pub(crate) const END: &str = "test2";

/// What has become of the text, if `said` gives it back.
pub(crate) fn echo(said: &str) -> Option<&str> {
    let (before, _) = said.rsplit_once(END)?;
    let (_, between) = before.rsplit_once(START)?;
    Some(between.trim()).filter(|it| (1..10 * TEXT.len()).contains(&it.len()))
}

/// The start of the text that tells overlapping calls apart, and of their progress tokens.
pub(crate) const MARK: &str = "mcpbenchcall";

/// The first of `others` that asks for the same as `exchange`.
pub(crate) fn twin<'a>(
    exchange: &Exchange,
    others: impl IntoIterator<Item = &'a Exchange>,
) -> Option<&'a Exchange> {
    others.into_iter().find(|other| {
        (other.revision, other.method(), other.subject())
            == (exchange.revision, exchange.method(), exchange.subject())
            && other.request.params["arguments"] == exchange.request.params["arguments"]
    })
}

/// Whether it is the progress token of one of the calls that overlap.
pub(crate) fn is_own_token(token: &serde_json::Value) -> bool {
    token.as_str().is_some_and(|it| it.starts_with(MARK))
}

pub(crate) const REQUESTED_HEADERS: &str = "access-control-request-headers";
pub(crate) const ALLOWED_ORIGIN: &str = "access-control-allow-origin";
/// The origin of the MCP Inspector. It is only sent as the text of a header.
pub(crate) const PAGE_ORIGIN: &str = "http://localhost:6274";

pub(crate) const BATCH_IDS: [&str; 2] = ["mcpbench-batch-1", "mcpbench-batch-2"];

/// Whether the request named a session that had not been ended.
pub(crate) fn is_in_session(exchange: &Exchange) -> bool {
    !matches!(exchange.probe(), NO_SESSION | ENDED_SESSION)
}

/// The case of a call that is made again with more patience.
pub(crate) const PATIENT: &str = "patient";

/// A server may ask any new client for something, so once would show nothing.
pub(crate) const BYSTANDER_ROUNDS: usize = 2;

/// How many questions are answered in one call. A server may ask for ever.
pub(crate) const MOST_QUESTIONS: usize = 8;
/// The ids of the tasks that the client runs for a server begin with this.
pub(crate) const TASK_PREFIX: &str = "mcpbench-task-";

pub(crate) const NO_SUCH_REVISION: &str = "1999-01-01";
