//! Where the value of an argument came from, if it is not the plain one of its schema.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::pattern;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Result(Link),
    /// The server suggested it for a prompt's or a template's argument of this name.
    Completion(String),
    /// A refusal of the same tool named the value, its form, or the argument.
    Refusal,
    /// The schema or its description gives it as an example.
    Example,
    /// It is a usual value for an argument of that name.
    Usual,
    /// A file or folder in the sandbox, by its path below the server's folder.
    File(String),
}

/// A place in the result of an earlier request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub method: String,
    /// The tool or the resource. It is empty for a list.
    pub name: String,
    pub place: Place,
    /// Whether a number was sent as a string, or the reverse, which a test's capture cannot do.
    pub is_converted: bool,
}

/// The two ways in which a test's `capture` finds a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// A JSONPath query over the result.
    Json(String),
    /// A regular expression over its text, whose first group is the value.
    Text(String),
}

impl Source {
    /// Whether the value is the server's data. It may be private, and may differ in the next run.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Result(_) | Self::Completion(_))
    }

    /// Replaces `value` wherever `said` repeats it, but not as a part of a longer word or number.
    pub fn replace_value(said: &str, value: &str, replacement: &str) -> String {
        let (mut replaced, mut position) = (String::new(), 0);
        for (start, _) in said.match_indices(value).filter(|_| !value.is_empty()) {
            let end = start + value.len();
            let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
            if !said[..start].ends_with(is_word) && !said[end..].starts_with(is_word) {
                replaced.extend([&said[position..start], replacement]);
                position = end;
            }
        }
        replaced + &said[position..]
    }
}

/// The words are the same in every run. They hold no live value, and no position in a list.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(Link { method, name, place, .. }) => {
                let giver = if method == "tools/call" { name } else { method };
                match place {
                    Place::Json(query) => {
                        // A key that is no plain word is likely an id itself.
                        let varying = pattern!(r"\[(?:\d+|'(?:[^'\\]|\\.)*')\]|\.\w*\d\w*");
                        write!(f, "{giver}: {}", varying.replace_all(query, "[*]"))
                    }
                    Place::Text(_) => write!(f, "{giver}: its text"),
                }
            }
            Self::Completion(name) => write!(f, "a completion of {name}"),
            Self::Refusal => f.write_str("a refusal"),
            Self::Example => f.write_str("an example"),
            Self::Usual => f.write_str("a usual value"),
            Self::File(path) => write!(f, "the path {path}"),
        }
    }
}
