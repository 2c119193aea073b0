//! Text: reading it, wording numbers and lists, and making what is untrusted safe to show.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Compiles a pattern that is part of the source, once, on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}

/// One line in which control and invisible characters are spelled out as escapes.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Cow::Borrowed(text);
    }
    pattern!(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\x{FFFE}\x{FFFF}]")
        .replace_all(text, |found: &regex::Captures<'_>| found[0].escape_default().to_string())
}

/// Escapes what a CI runner would read as a command, such as `::error::` and `##[error]`.
pub(crate) fn inert_in_logs(lines: &str) -> String {
    let lines = pattern!(r"(?m)^(\s*):(:)").replace_all(lines, r"$1\:$2");
    pattern!(r"#(#(?:vso)?\[)").replace_all(&lines, r"#\$1").into_owned()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ReadError {
    #[error("{0}: {1}")]
    Io(PathBuf, String),
    #[error("{0}: the text is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")]
    Encoding(PathBuf),
}

/// A user's file as text, whichever byte-order mark and line ends it was saved with. git may change
/// line ends, and TOML would keep them in a string of several lines.
pub(crate) fn read_file(path: &Path) -> Result<String, ReadError> {
    let bytes = std::fs::read(path).map_err(|it| ReadError::Io(path.into(), it.to_string()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\r') => Ok(text.into_owned()),
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(ReadError::Encoding(path.into())),
    }
}

/// The first line of a program that is a script, as far as Linux reads it.
pub(crate) fn first_line_of(program: &Path) -> Option<String> {
    let mut head = Vec::new();
    std::fs::File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    let head = Some(String::from_utf8_lossy(&head)).filter(|it| !it.contains('\0'))?;
    head.split('\n').next().map(Into::into)
}

/// The program that a script's first line names, directly or through `env`.
pub(crate) fn interpreter_of(script: &Path) -> Option<String> {
    let line = first_line_of(script)?;
    Some(pattern!(r"^#! ?(?:\S*/env +(?:-\S+ +)*)?(\S+)").captures(&line)?[1].into())
}

/// Text from bytes, with those that are not UTF-8 spelled as `\xNN`.
pub(crate) fn from_bytes(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|part| format!("{}{}", part.valid(), part.invalid().escape_ascii()))
        .collect()
}

/// At most `most` characters, with an ellipsis where some were cut. Redact first.
pub(crate) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => Cow::Borrowed(text),
    }
}

/// The whole sentences that fit into `most` characters, and at least the first one.
pub(crate) fn first_sentences(text: &str, most: usize) -> &str {
    let ends = pattern!(r"[.!?]\s+[^\s\p{Ll}]").find_iter(text).map(|found| found.start() + 1);
    // A full stop within code or a quotation ends none of the text's own sentences.
    let is_outside = |end: &usize| {
        ['`', '"'].iter().all(|mark| text[..*end].matches(*mark).count().is_multiple_of(2))
    };
    let mut ends = ends.filter(is_outside).chain([text.len()]);
    let first = ends.next().unwrap_or_default();
    &text[..ends.take_while(|end| text[..*end].chars().count() <= most).last().unwrap_or(first)]
}

/// The last `most` lines of a log. Where the line that names the error is earlier, as it is above
/// a JavaScript stack trace, that one comes first.
pub(crate) fn error_lines(log: &str, most: usize) -> Vec<&str> {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let announces = pattern!(
        r"^[\s|]*(?:Uncaught |Caused by: |Exception in thread \S+ )?[\w.$]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)|^(?:panic|fatal(?: error)?|error): |\bpanicked at "
    );
    let mentions = pattern!(r"(?i-u)\b(?:error|exception|fatal|failed|cannot)\b");
    let is_frame = pattern!(r#"^[\s|]+(?:at |File ")"#);
    let named = lines.iter().rposition(|line| announces.is_match(line)).or_else(|| {
        lines.iter().rposition(|line| mentions.is_match(line) && !is_frame.is_match(line))
    });
    let start = lines.len().saturating_sub(most);
    match named.filter(|named| *named < start) {
        Some(named) if most > 2 => [&[lines[named], "…"], &lines[start + 2..]].concat(),
        Some(named) => vec![lines[named]],
        None => lines[start..].to_vec(),
    }
}

/// A log without the stack frames of installed packages, which push the cause out of an excerpt.
/// The innermost frame of the first trace stays, since the server may itself be such a package.
pub(crate) fn without_library_frames(log: &str) -> String {
    let frame = pattern!(
        r#"(?m)^  File ".*\n(?: {4}.*\n)*|^ +\|   File ".*\n(?: +\| {5}.*\n)*|^[ \t]+at .*\n"#
    );
    let is_library =
        pattern!(r"^.*(?:site-packages|[/\\]lib[/\\]python|<frozen |node_modules|[( ]node:)");
    let log = format!("{log}\n");
    let frames: Vec<_> = frame.find_iter(&log).collect();
    let first_trace = frames.chunk_by(|a, b| a.end() == b.start()).next().unwrap_or_default();
    // Python prints the innermost frame last, and JavaScript first.
    let innermost =
        first_trace.iter().rfind(|it| it.as_str().contains("File \"")).or(first_trace.first());
    let has_own = frames.iter().any(|it| !is_library.is_match(it.as_str()));
    let kept = frame.replace_all(&log, |found: &regex::Captures<'_>| {
        let is_kept =
            !is_library.is_match(&found[0]) || (!has_own && found.get(0).as_ref() == innermost);
        if is_kept { found[0].to_owned() } else { String::new() }
    });
    let filler = pattern!(
        r"(?m)^[ |]*(?:[~^]+|The above exception was the direct .*|During handling of the above .*)\r?\n"
    );
    let bare_heading = pattern!(r"(?m)^Traceback \(most recent call last\):\r?\n(\S)");
    bare_heading.replace_all(&filler.replace_all(&kept, ""), "$1").into_owned()
}

/// The first `bytes` bytes of the SHA-256 of `text`, in hexadecimal.
pub(crate) fn digest(text: &str, bytes: usize) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_bytes());
    digest.as_ref().iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

pub fn thousands(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// "1 tool", "1,200 tools".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let ending = match (number, noun.ends_with("ch")) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", thousands(number as u64))
}

/// "a, b, c and 4 more".
pub(crate) fn some_of(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len().saturating_sub(most) {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), thousands(more as u64)),
    }
}

/// Milliseconds, to the microsecond.
pub(crate) fn to_ms(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

/// A time to about three significant digits, with its unit.
pub(crate) fn millis(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.2} ms"),
        ..100.0 => format!("{ms:.1} ms"),
        _ => format!("{} ms", thousands(ms.round() as u64)),
    }
}

pub(crate) fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// " (did you mean `x`?)" where one of `known` is close to `typed`, else nothing.
pub(crate) fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(typed, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" (did you mean `{name}`?)"),
        _ => String::new(),
    }
}

/// The lower-case words of an identifier in any casing: `apiKey`, `API_KEY`, `X-Api-Key`.
pub(crate) fn words(identifier: &str) -> Vec<String> {
    let spaced = pattern!("([a-z0-9])([A-Z])").replace_all(identifier, "$1 $2");
    let parts = spaced.split(|c: char| !c.is_alphanumeric());
    parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_invisible_characters_are_spelled_out() {
        assert_eq!(printable("a\n\x1b[1m\u{202e}é"), r"a\n\u{1b}[1m\u{202e}é");
        assert_eq!(from_bytes(b"a\xff\xc3\xa9"), r"a\xffé");
    }

    #[test]
    fn an_excerpt_of_a_log_keeps_the_line_that_names_the_error() {
        let node = "  throw err;\nTypeError: x is null\n    at onError (a.js:1:2)\n    at b (a.js:3:4)\n\nNode.js v22\n";
        assert_eq!(error_lines(node, 1), ["TypeError: x is null"]);
        assert_eq!(error_lines(node, 3), ["TypeError: x is null", "…", "Node.js v22"]);
        assert_eq!(
            error_lines("a\nKeyError: 'b'\nsqlite3.OperationalError: c", 1),
            ["sqlite3.OperationalError: c"]
        );
        assert_eq!(error_lines("starting\nbye", 1), ["bye"]);
    }

    #[test]
    fn a_trace_keeps_the_frames_of_the_server_itself() {
        let (start, own) = (
            "Traceback (most recent call last):\n",
            "  File \"/app/a.py\", line 2, in f\n    g()\n",
        );
        let sdk = "  File \"/v/site-packages/mcp/b.py\", line 1, in h\n    i()\n";
        let wrapped = format!(
            "KeyError: 1\nThe above exception was the direct cause of it:\n{start}{sdk}ToolError"
        );
        let log = format!("{start}{sdk}    ^^^\n{own}    ~^^\n{wrapped}");
        assert_eq!(without_library_frames(&log), format!("{start}{own}KeyError: 1\nToolError\n"));
        let installed = format!("{start}{sdk}{sdk}{wrapped}");
        assert_eq!(
            without_library_frames(&installed),
            format!("{start}{sdk}KeyError: 1\nToolError\n")
        );
        let node = "Error: a\n    at f (/app/a.js:1:2)\n    at /app/node_modules/b.js:3:4\n    at g (node:events:5:6)";
        assert_eq!(without_library_frames(node), "Error: a\n    at f (/app/a.js:1:2)\n");
    }

    #[test]
    fn numbers_and_lists_read_naturally() {
        assert_eq!(count(1, "launch"), "1 launch");
        assert_eq!(count(1200, "launch"), "1,200 launches");
        assert_eq!(some_of(&["a", "b", "c"], 2), "a, b and 1 more");
        assert_eq!([millis(2.104), millis(1386.2)], ["2.10 ms", "1,386 ms"]);
        assert_eq!(clip("héllo", 3), "hé…");
        let said = "It got `a. B` back, e.g. here. Then it left. And more";
        let kept = [5, 50, 60].map(|most| first_sentences(said, most));
        assert_eq!(kept, [&said[..30], &said[..44], said]);
        assert_eq!(words("X-apiKey_ID"), ["x", "api", "key", "id"]);
    }
}
