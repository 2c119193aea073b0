//! What can be wrong in `mcpbench.toml`, and where.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::FORMAT;
use super::spanned::Spanned;
use crate::config::VariableError;
use crate::config::check::TargetError;
use crate::transport::CommandLineError;
use crate::{pattern, text};

/// The message never quotes the line, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error(
    "{path}{}: {cause}{}",
    .line.map(|number| format!(":{number}")).unwrap_or_default(),
    .pasted.as_ref().map(|pasted| format!(" ({pasted})")).unwrap_or_default()
)]
pub struct FileError {
    path: PathBuf,
    line: Option<usize>,
    cause: Box<Cause>,
    /// Names a character that was pasted from a web page or a word processor, and is hard to see.
    pasted: Option<&'static str>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{}", reword(.0))]
    Toml(String),
    #[error("the file is of format {0}, and this mcpbench reads format {FORMAT}; upgrade mcpbench")]
    Format(i64),
    #[error("there is no [[target]]")]
    NoTarget,
    #[error("this key belongs under a [[target]]")]
    TargetKey,
    #[error("this key belongs at the top of the file")]
    TopLevelKey,
    #[error("this target has no `name`")]
    NoName,
    #[error("duplicate name: another target is called `{0}`; rename one of them")]
    DuplicateName(String),
    #[error(
        "no earlier target is called `{name}`{}",
        text::suggestion(.name, .earlier.iter().map(String::as_str))
    )]
    UnknownBase { name: String, earlier: Vec<String> },
    #[error("this target has neither a `command` nor a `url`")]
    NoServer,
    #[error("`args` needs a `command`")]
    ArgsWithoutCommand,
    #[error("the value of {0} is not a string")]
    NotAString(String),
    #[error("a step has exactly one of `tool`, `resource`, `prompt` and `list`")]
    StepSubject,
    #[error("only a `tool` or a `prompt` takes `arguments`")]
    NeedlessArguments,
    #[error("this key belongs in a [[test.step]], and not in a [[call]]")]
    OnlyInTests,
    #[error("`ignore` needs `snapshot = true`")]
    IgnoreWithoutSnapshot,
    #[error("this list is empty, so it would check nothing")]
    EmptyList,
    #[error("an answer has `json` or `body`, or else a `fault` without `status` and `headers`")]
    AnswerContent,
    #[error(transparent)]
    Backend(#[from] crate::caller::step_backend::InvalidForBackend),
    #[error("an HTTP status is a number from 200 to 599")]
    Status,
    #[error(r#"a plain string is a regular expression; write JSONPath as {{ path = "$.…" }}"#)]
    QueryAsPattern,
    #[error("the name of this test is empty")]
    EmptyTestName,
    #[error("this test has no [[test.step]]")]
    NoStep,
    #[error("duplicate name: another test is called `{0}`; rename one of them")]
    DuplicateTest(String),
    #[error("this test would share a snapshot file with `{0}`; rename one of them")]
    SharedSnapshot(String),
    #[error(
        "no earlier step captures `{name}`{}",
        text::suggestion(.name, .earlier.iter().map(String::as_str))
    )]
    NotCaptured { name: String, earlier: Vec<String> },
    #[error("this is not JSONPath, such as `$.structuredContent.id`: {0}")]
    Query(#[from] serde_json_path::ParseError),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("this is not a regular expression: {0}")]
    Regex(#[from] regex::Error),
    #[error(transparent)]
    CommandLine(#[from] CommandLineError),
    #[error(transparent)]
    Variable(#[from] VariableError),
}

pub(crate) struct Mistake {
    pub span: Option<Range<usize>>,
    pub cause: Cause,
}

impl Mistake {
    pub(crate) fn at<T>(value: &Spanned<T>, cause: impl Into<Cause>) -> Self {
        Self { span: Some(value.span()), cause: cause.into() }
    }

    pub(crate) fn in_file(self, path: &Path, text: &str) -> FileError {
        let line = self.span.map(|span| crate::config::line_at(text, span.start));
        let is_syntax = text.parse::<toml::Table>().is_err();
        let written = line.and_then(|line| text.lines().nth(line - 1)).filter(|_| is_syntax);
        let pasted = written.unwrap_or_default().chars().find_map(|character| match character {
            '\u{a0}' => Some("this line has a no-break space; type a plain one"),
            '“' | '”' | '‘' | '’' => Some("this line has curly quotes; type straight ones"),
            _ => None,
        });
        FileError { path: path.into(), line, cause: self.cause.into(), pasted }
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        // A misplaced string may be a secret.
        let misplaced = pattern!(r#"(?s)^invalid type: string ".*", expected"#);
        let message = misplaced.replace(error.message().trim(), "invalid type: a string, expected");
        Self { span: error.span(), cause: Cause::Toml(message.into()) }
    }
}

/// Puts serde's message in TOML's terms, and suggests the closest known name.
fn reword(message: &str) -> String {
    let Some(found) = pattern!("^unknown (field|variant) `([^`]*)`(.*)").captures(message) else {
        return message.into();
    };
    let hint = text::suggestion(&found[2], found[3].split('`').skip(1).step_by(2));
    let noun = if &found[1] == "field" { "key" } else { "value" };
    format!("unknown {noun} `{}`{}", &found[2], if hint.is_empty() { &found[3] } else { &hint })
}
