//! A `[[call]]` or a `[[test.step]]`.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::de::{DeTable, DeValue};

use super::entry::{Text, parsed};
use super::error::{Cause, Mistake};
use super::spanned::Spanned;
use super::step_backend;
use crate::caller::expect::{Capture, Expectation};
use crate::caller::step::{Answers, Snapshot};
use crate::caller::{Action, Call, Step};
use crate::config::{VariableError, expand_variables};
use crate::protocol::{ListKind, exact};
use crate::record::Origin;
use crate::setting::TimeSpan;

/// One call. It has one of `tool`, `resource`, `prompt` and `list`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Step")]
pub(crate) struct StepEntry {
    /// The tool to call.
    tool: Option<Text>,
    /// The URI of the resource to read. Only in a test.
    resource: Option<Text>,
    /// The prompt to get. Only in a test.
    prompt: Option<Text>,
    /// The list to get, with all its pages. Only in a test.
    list: Option<Spanned<ListKind>>,
    /// `{name}` in a string stands for what an earlier step has captured.
    arguments: Option<Spanned<Table>>,
    /// The values to keep for later steps, by name.
    #[serde(default)]
    capture: IndexMap<String, Spanned<CaptureEntry>>,
    /// Only a test's step may have answers.
    answer: Option<Spanned<AnswerEntry>>,
    /// What the server's backend answers. Each is used once, and the last that fits again. Only in a test.
    backend: Option<Spanned<Vec<Spanned<step_backend::AnswerEntry>>>>,
    #[serde(default)]
    expect: ExpectEntry,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct Table(#[schemars(with = "Map<String, Value>")] toml::Table);

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Any(#[schemars(with = "Value")] pub toml::Value);

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected a regular expression, or { path = "$.…" }"#
)]
#[schemars(rename = "Capture")]
enum CaptureEntry {
    /// A regular expression over the result's text. Its first group is kept, or else its whole match.
    Pattern(String),
    Query {
        /// A JSONPath query over the result.
        path: String,
    },
}

/// What the result must be. Unless `error` or `status` says otherwise, the step must succeed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(rename = "Expect")]
struct ExpectEntry {
    /// Whether it is a tool error or a JSON-RPC error.
    error: Option<bool>,
    /// The HTTP status. Only in a test.
    status: Option<Spanned<u16>>,
    /// A text that it holds, or several.
    contains: Option<Spanned<OneOrMore<String>>>,
    /// A text that is in neither its text nor its structured content, or several.
    not_contains: Option<Spanned<OneOrMore<String>>>,
    /// JSONPath queries over the result, each with the value that it selects.
    #[serde(default)]
    json: IndexMap<String, Spanned<Any>>,
    /// The most that it may weigh. Only in a test.
    max_tokens: Option<Spanned<u64>>,
    /// The longest that it may take, such as "500ms". Only in a test.
    max_time: Option<Spanned<TimeSpan>>,
    /// All that the server sends to its backend during the step. Only in a test.
    requests: Option<Spanned<Vec<Spanned<step_backend::RequestEntry>>>>,
    /// Whether it equals its file in mcpbench.snapshots. Only in a test.
    snapshot: Option<Spanned<bool>>,
    /// JSONPath queries for what the snapshot leaves out.
    #[serde(default)]
    ignore: Vec<Text>,
}

/// What the client says when the server asks for input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Answer")]
struct AnswerEntry {
    /// The user's answer, or one for each question in turn.
    elicitation: Option<OneOrMore<Elicited>>,
    /// The model's text, or one for each request in turn.
    sampling: Option<OneOrMore<String>>,
    /// Folders, relative to this file. They hold until a later step names others.
    roots: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Elicited {
    action: Choice,
    /// The fields of the form.
    content: Option<Table>,
}

#[derive(Clone, Copy, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Choice {
    Accept,
    Decline,
    Cancel,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

/// This is written by hand, since a derived one would not say what is wrong inside.
impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let read = match toml::Value::deserialize(input)? {
            list @ toml::Value::Array(_) => list.try_into().map(Self::More),
            one => one.try_into().map(Self::One),
        };
        read.map_err(|error| serde::de::Error::custom(error.message()))
    }
}

fn each<T>(answers: &Option<OneOrMore<T>>) -> &[T] {
    match answers {
        Some(OneOrMore::One(one)) => std::slice::from_ref(one),
        Some(OneOrMore::More(more)) => more,
        None => &[],
    }
}

/// `toml::Value` refuses an integer of more than 64 bits, which JSON may hold. `is_json` says
/// whether the table is, or lies in, a value that becomes JSON.
pub(super) fn keep_long_integers(table: &mut DeTable<'_>, is_json: bool) {
    fn keep(value: &mut DeValue<'_>, is_json: bool) {
        match value {
            DeValue::Table(table) => keep_long_integers(table, is_json),
            DeValue::Array(items) => items.iter_mut().for_each(|it| keep(it.get_mut(), is_json)),
            DeValue::Integer(it)
                if is_json && it.radix() == 10 && it.as_str().parse::<i64>().is_err() =>
            {
                *value = DeValue::String(exact::mark(it.as_str().trim_start_matches('+')).into());
            }
            _ => {}
        }
    }
    for (key, value) in table.iter_mut() {
        keep(
            value.get_mut(),
            is_json || matches!(&**key.get_ref(), "arguments" | "json" | "content"),
        );
    }
}

/// Converts the value and expands its variables. JSON has no dates, so a date becomes its text.
pub(super) fn to_json(value: &toml::Value) -> Result<Value, VariableError> {
    Ok(match value {
        toml::Value::String(text) => expand_variables(text)?.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        toml::Value::Table(table) => to_object(table)?.into(),
        scalar => json!(scalar),
    })
}

fn to_object(table: &toml::Table) -> Result<Map<String, Value>, VariableError> {
    table.iter().map(|(key, value)| Ok((expand_variables(key)?, to_json(value)?))).collect()
}

impl StepEntry {
    pub(super) fn has_snapshot(&self) -> bool {
        self.expect.snapshot.as_ref().is_some_and(|it| *it.get_ref())
    }
}

pub(crate) fn scripted_call(spanned: &Spanned<StepEntry>) -> Result<Step, Mistake> {
    fn span<T>(value: &Option<Spanned<T>>) -> Option<std::ops::Range<usize>> {
        value.as_ref().map(Spanned::span)
    }
    let StepEntry { resource, prompt, list, answer, backend, expect, .. } = spanned.get_ref();
    let of_tests = [
        span(resource),
        span(prompt),
        span(list),
        span(answer),
        span(backend),
        span(&expect.requests),
        span(&expect.status),
        span(&expect.max_tokens),
        span(&expect.max_time),
        span(&expect.snapshot),
        expect.ignore.first().map(Spanned::span),
    ];
    match of_tests.into_iter().flatten().next() {
        None => step(spanned, Origin::User),
        span => Err(Mistake { span, cause: Cause::OnlyInTests }),
    }
}

/// `snapshot` is where its snapshot would be.
pub(crate) fn test_step(spanned: &Spanned<StepEntry>, snapshot: PathBuf) -> Result<Step, Mistake> {
    let StepEntry { answer, backend, expect, .. } = spanned.get_ref();
    let has_snapshot = spanned.get_ref().has_snapshot();
    if let (Some(query), None) = (expect.ignore.first(), &expect.snapshot) {
        return Err(Mistake::at(query, Cause::IgnoreWithoutSnapshot));
    }
    let ignore = expect.ignore.iter().map(|it| parsed(it, str::parse)).collect::<Result<_, _>>()?;
    let answers =
        answer.as_ref().map(|it| answers(it.get_ref()).map_err(|cause| Mistake::at(it, cause)));
    let mut step = step(spanned, Origin::Test)?;
    step.answers = answers.transpose()?.unwrap_or_default();
    if let Some(entries) = backend {
        step.backend = step_backend::each(entries.get_ref(), step_backend::answer)?;
    }
    if let Some(entries) = &expect.requests {
        step.expect.requests = Some(step_backend::each(entries.get_ref(), step_backend::request)?);
    }
    step.expect.snapshot = has_snapshot.then_some(Snapshot { path: snapshot, ignore });
    Ok(step)
}

fn answers(entry: &AnswerEntry) -> Result<Answers, VariableError> {
    let elicited = |it: &Elicited| {
        let mut answer = json!({"action": it.action});
        if let Some(Table(content)) = &it.content {
            answer["content"] = to_object(content)?.into();
        }
        Ok(answer)
    };
    let expanded = |texts: &[String]| texts.iter().map(|it| expand_variables(it)).collect();
    Ok(Answers {
        elicitation: each(&entry.elicitation).iter().map(elicited).collect::<Result<_, _>>()?,
        sampling: each(&entry.sampling).to_vec(),
        roots: entry.roots.as_deref().map::<Result<_, _>, _>(expanded).transpose()?,
    })
}

fn step(spanned: &Spanned<StepEntry>, origin: Origin) -> Result<Step, Mistake> {
    let entry = spanned.get_ref();
    let (action, name) = match (&entry.tool, &entry.resource, &entry.prompt, &entry.list) {
        (Some(tool), None, None, None) => (Action::Call, tool.get_ref().clone()),
        (None, Some(uri), None, None) => (Action::Read, parsed(uri, expand_variables)?),
        (None, None, Some(prompt), None) => (Action::Prompt, prompt.get_ref().clone()),
        (None, None, None, Some(list)) => {
            let kind = *list.get_ref();
            (Action::List(kind), kind.method().into())
        }
        _ => return Err(Mistake::at(spanned, Cause::StepSubject)),
    };
    let arguments = match (&entry.arguments, action) {
        (Some(table), Action::Call | Action::Prompt) => {
            to_object(&table.get_ref().0).map_err(|cause| Mistake::at(table, cause))?
        }
        (Some(table), _) => return Err(Mistake::at(table, Cause::NeedlessArguments)),
        (None, _) => Map::new(),
    };
    let capture = entry.capture.iter().map(|(name, how)| {
        let capture = match how.get_ref() {
            CaptureEntry::Pattern(text) if text.starts_with("$.") => Err(Cause::QueryAsPattern),
            CaptureEntry::Pattern(text) => {
                regex::Regex::new(text).map(Capture::Text).map_err(Cause::from)
            }
            CaptureEntry::Query { path } => path.parse().map(Capture::Json).map_err(Cause::from),
        };
        Ok((name.clone(), capture.map_err(|cause| Mistake::at(how, cause))?))
    });
    let capture = capture.collect::<Result<_, Mistake>>()?;
    let call = Call::new(origin, action, &name, arguments.into());
    Ok(Step { capture, expect: expectation(&entry.expect)?, ..call.into() })
}

fn texts(written: &Option<Spanned<OneOrMore<String>>>) -> Result<Vec<String>, Mistake> {
    let Some(written) = written else { return Ok(Vec::new()) };
    match written.get_ref() {
        OneOrMore::One(text) => Ok(vec![text.clone()]),
        OneOrMore::More(texts) if texts.is_empty() => Err(Mistake::at(written, Cause::EmptyList)),
        OneOrMore::More(texts) => Ok(texts.clone()),
    }
}

fn expectation(entry: &ExpectEntry) -> Result<Expectation, Mistake> {
    let json = entry.json.iter().map(|(query, value)| {
        let query = query.parse().map_err(|cause| Mistake::at(value, cause))?;
        Ok((query, to_json(&value.get_ref().0).map_err(|cause| Mistake::at(value, cause))?))
    });
    if let Some(status) = entry.status.as_ref().filter(|it| !(200..600).contains(it.get_ref())) {
        return Err(Mistake::at(status, Cause::Status));
    }
    Ok(Expectation {
        error: entry.error,
        status: entry.status.as_ref().map(|it| *it.get_ref()),
        contains: texts(&entry.contains)?,
        not_contains: texts(&entry.not_contains)?,
        json: json.collect::<Result<_, Mistake>>()?,
        max_tokens: entry.max_tokens.as_ref().map(|it| *it.get_ref()),
        max_time: entry.max_time.as_ref().map(|it| it.get_ref().0),
        snapshot: None,
        requests: None,
    })
}
