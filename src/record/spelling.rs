//! The ways in which clients write one and the same message.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spelling {
    #[default]
    Usual,
    /// What is not ASCII is written as `\uXXXX`, as Python and .NET do.
    Escaped,
    /// `tools\/list`, as Swift and PHP do.
    EscapedSlashes,
    /// The members in reverse order, with spaces between all tokens.
    Rearranged,
    /// `"params":{}` where there would be none.
    EmptyParams,
    /// The line ends as on Windows.
    CarriageReturn,
    /// The message is sent in two writes, split in the middle of a character.
    Split,
    /// HTTP header names as `Content-Type`, not `content-type`.
    Capitalised,
}

impl Spelling {
    /// Long enough for an idle server to read the first part alone.
    pub const PAUSE: Duration = Duration::from_millis(15);

    /// `text` is a compact JSON object.
    pub fn apply(self, text: String) -> String {
        match self {
            Self::Usual | Self::Split | Self::Capitalised => text,
            Self::Escaped => text.encode_utf16().map(escaped).collect(),
            Self::EscapedSlashes => text.replace('/', r"\/"),
            Self::Rearranged => rearranged(&json::reparse(&text)),
            Self::EmptyParams => {
                format!(r#"{},"params":{{}}}}"#, text.strip_suffix('}').unwrap_or(&text))
            }
            Self::CarriageReturn => text + "\r",
        }
    }

    /// Where the first write ends: before the last byte of the last character that has several.
    pub fn split_point(self, bytes: &[u8]) -> Option<usize> {
        (self == Self::Split).then(|| bytes.iter().rposition(|byte| !byte.is_ascii()))?
    }
}

fn escaped(unit: u16) -> String {
    match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    }
}

fn rearranged(message: &Value) -> String {
    let members: Vec<_> = json::entries(message).map(|(a, b)| (a.clone(), b.clone())).collect();
    let reversed = Value::from(members.into_iter().rev().collect::<Map<_, _>>());
    format!("{reversed:#}").lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::Spelling::*;

    const TEXT: &str = r#"{"id":"é😀","method":"a/b"}"#;

    #[test]
    fn each_spelling_is_the_same_message() {
        let spelled = |spelling: super::Spelling| spelling.apply(TEXT.into());
        assert_eq!(spelled(Escaped), r#"{"id":"\u00e9\ud83d\ude00","method":"a/b"}"#);
        assert_eq!(spelled(EscapedSlashes), r#"{"id":"é😀","method":"a\/b"}"#);
        assert_eq!(spelled(Rearranged), r#"{ "method": "a/b", "id": "é😀" }"#);
        assert_eq!(spelled(EmptyParams), r#"{"id":"é😀","method":"a/b","params":{}}"#);
    }

    #[test]
    fn a_split_falls_inside_a_character() {
        assert!(!TEXT.is_char_boundary(Split.split_point(TEXT.as_bytes()).unwrap()));
        assert_eq!(Usual.split_point(TEXT.as_bytes()), None);
    }
}
