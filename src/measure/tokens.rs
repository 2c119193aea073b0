//! Counts o200k_base tokens, offline.

use std::collections::HashSet;
use std::sync::{LazyLock, Once};

use tiktoken_rs::CoreBPE;

use crate::deadline;
use crate::limits::{Limit, MIB};
use crate::pattern;

pub(crate) const TOKENIZER: &str = "o200k_base";

/// A static, so that it is loaded once and never dropped: both take a noticeable time.
static O200K: LazyLock<CoreBPE> =
    LazyLock::new(|| tiktoken_rs::o200k_base().expect("the embedded vocabulary loads"));

const CHUNK: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncounted {
    #[error(
        "the text runs on for about 1 MB without a word break, which is past the tokenizer's limit"
    )]
    Unbroken,
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// Starts loading the tokenizer while mcpbench waits for the servers.
pub(crate) fn preload() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| _ = std::thread::spawn(|| LazyLock::force(&O200K)));
}

/// Returns once the tokenizer is loaded, so that its loading overlaps no timed launch.
pub(crate) fn wait_until_loaded() {
    LazyLock::force(&O200K);
}

/// Special-token spellings count as ordinary text.
pub(crate) fn count(mut text: &str) -> Result<u64, Uncounted> {
    let mut total = 0;
    while !text.is_empty() {
        deadline::check_own_work()?;
        let chunk;
        (chunk, text) = text.split_at(chunk_end(text));
        // Merging one piece takes fifty times its size in memory.
        if chunk.len() > CHUNK + MIB {
            return Err(Uncounted::Unbroken);
        }
        total += O200K.count(chunk, &HashSet::new()).map_err(|_| Uncounted::Unbroken)? as u64;
    }
    Ok(total)
}

/// No token spans the end of a word or of a number, so counting in chunks cut there is exact.
fn chunk_end(text: &str) -> usize {
    if text.len() <= CHUNK {
        return text.len();
    }
    let word_end = pattern!(r"(\p{L})[^\p{L}\p{M}']|(\p{N})\P{N}")
        .captures_at(text, text.floor_char_boundary(CHUNK));
    word_end.and_then(|found| found.get(1).or(found.get(2))).map_or(text.len(), |last| last.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_with_other_tokenizers() {
        assert_eq!(count(r#"{"id":"INC-3","severity":"sev2","open":true}"#), Ok(16));
        assert_eq!(count("Đóng sự cố và ghi lại nguyên nhân."), Ok(10));
        assert_eq!(count("关闭事件并记录原因。障害を解決する。"), Ok(13));
        assert_eq!(count("before <|endoftext|> after"), Ok(9));
    }

    #[test]
    fn chunks_add_up_to_the_whole() {
        let text = "It's 12345 o'clock,\n\n  naïve  \"JSON\":{é\u{301}}… 关闭。".repeat(6_000);
        assert_eq!(count(&text), Ok(O200K.encode_ordinary(&text).len() as u64));
    }

    #[test]
    fn an_endless_run_is_refused_without_a_panic() {
        assert_eq!(count(&" ".repeat(2 * MIB)), Err(Uncounted::Unbroken));
    }
}
