//! The person at the terminal during a call: sees its progress and logs, and answers its questions.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, oneshot};

use super::output::say;
use crate::client::{Responder, Response};
use crate::protocol::{json, schema};
use crate::scenario::typed_argument;
use crate::{deadline, secrets, text};

/// The most bytes that are shown of one line of a log or a question.
const LONGEST: usize = 2_000;

pub(crate) struct User {
    may_be_asked: bool,
    /// The time that went into answering, which is not the server's.
    thinking: Mutex<Duration>,
    was_cut_off: AtomicBool,
}

impl User {
    pub(crate) fn new(may_be_asked: bool) -> Self {
        Self { may_be_asked, thinking: Mutex::default(), was_cut_off: false.into() }
    }

    /// Whether `--max-time` ended a question before the user had answered it.
    pub(crate) fn was_cut_off(&self) -> bool {
        self.was_cut_off.load(Ordering::Relaxed)
    }

    pub(crate) fn capabilities(&self) -> Map<String, Value> {
        let elicitation = ("elicitation".into(), json!({"form": {}, "url": {}}));
        self.may_be_asked.then_some(elicitation).into_iter().collect()
    }

    /// Ends after `span`, not counting the time that the user takes to answer.
    pub(crate) async fn waited_for(&self, span: Duration) {
        let started = Instant::now();
        loop {
            let thinking = *self.thinking.lock().await;
            let Some(left) = (span + thinking).checked_sub(started.elapsed()) else { return };
            tokio::time::sleep(left).await;
        }
    }

    async fn answer(&self, params: &Value) -> Value {
        // Questions take turns, and the server's time stands still during each.
        let mut thinking = self.thinking.lock().await;
        say(&format!("The server asks: {}", one_line(&params["message"])));
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            say("Declined, since there is no terminal to ask at. A [[test]] can give an answer.");
            return json!({"action": "decline"});
        }
        let (started, params, (sender, answer)) =
            (Instant::now(), params.clone(), oneshot::channel());
        // A read of stdin cannot be cancelled, and the runtime would wait for a thread of its own.
        std::thread::spawn(move || sender.send(elicit(&params, &mut io::stdin().lock())));
        let answer = deadline::limit(answer).await;
        self.was_cut_off.store(answer.is_err(), Ordering::Relaxed);
        let answer = answer.ok().and_then(Result::ok).flatten();
        *thinking += started.elapsed();
        answer.unwrap_or_else(|| json!({"action": "cancel"}))
    }
}

impl Responder for User {
    fn respond<'a>(&'a self, method: &'a str, params: &'a Value) -> Response<'a> {
        let is_for_user = method == "elicitation/create" && self.may_be_asked;
        Box::pin(OptionFuture::from(is_for_user.then(|| self.answer(params))))
    }

    fn notice(&self, method: &str, params: &Value) {
        let line = match method {
            "notifications/progress" => {
                let total = params.get("total").map(|it| format!("/{}", one_line(it)));
                let (done, total) = (one_line(&params["progress"]), total.unwrap_or_default());
                format!("[progress {done}{total}] {}", one_line(&params["message"]))
            }
            "notifications/message" => {
                format!("[{}] {}", one_line(&params["level"]), one_line(&params["data"]))
            }
            _ => return,
        };
        say(line.trim_end());
    }
}

fn one_line(value: &Value) -> String {
    let whole = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    text::printable(&secrets::excerpt(&whole, 0, LONGEST)).into_owned()
}

/// Asks the user. It gives `None` if the input ends first.
fn elicit(params: &Value, input: &mut impl BufRead) -> Option<Value> {
    let decline = json!({"action": "decline"});
    if params["mode"] == "url" {
        say(&format!("It wants you to open {}", one_line(&params["url"])));
        return Some(if agrees("Will you open it?", input)? {
            json!({"action": "accept"})
        } else {
            decline
        });
    }
    let (form, mut content) = (&params["requestedSchema"], Map::new());
    for (name, property) in json::entries(&form["properties"]) {
        let is_required = schema::required(form).any(|it| it == name);
        content.extend(field(name, property, is_required, input)?.map(|it| (name.clone(), it)));
    }
    let accept = json!({"action": "accept", "content": content});
    Some(if agrees("Send this answer?", input)? { accept } else { decline })
}

/// Asks until the value fits. The inner `None` is a field that is left out.
fn field(
    name: &str,
    property: &Value,
    is_required: bool,
    input: &mut impl BufRead,
) -> Option<Option<Value>> {
    let (choices, default) = (choices(property), property.get("default"));
    let kind = match &choices[..] {
        [] if property["type"] == "boolean" => "y/n".into(),
        [] => schema::possible_types(property, property).join(" or "),
        choices => Vec::from_iter(choices.iter().map(|it| one_line(it))).join(", "),
    };
    let note = match default {
        Some(default) => format!("; default {}", one_line(default)),
        None if is_required => String::new(),
        None => "; optional".into(),
    };
    let about = property.get("description").or(property.get("title"));
    about.iter().for_each(|about| say(&format!("  {}", one_line(about))));
    loop {
        let line = ask(&format!("{} ({kind}{note}):", one_line(&name.into())), input)?;
        let value = match &*line {
            "" if default.is_some() || !is_required => return Some(default.cloned()),
            "" => None,
            _ if property["type"] == "boolean" => yes_or_no(&line).map(Value::from),
            _ if property["type"] == "array" => Some(line.split(',').map(str::trim).collect()),
            _ => typed_argument::parse(name, &line, property, property).ok(),
        };
        let is_offered = |value: &Value| choices.is_empty() || choices.contains(&value);
        match value {
            Some(Value::Array(items)) if items.iter().all(is_offered) => {
                return Some(Some(items.into()));
            }
            Some(value) if is_offered(&value) => return Some(Some(value)),
            _ => say("  That is not one of the values that it takes."),
        }
    }
}

/// The values of an enum, in each of the ways in which a form may spell one.
fn choices(property: &Value) -> Vec<&Value> {
    let holder = property.get("items").unwrap_or(property);
    let titled = ["oneOf", "anyOf"].into_iter().flat_map(|key| json::items(&holder[key]));
    json::items(&holder["enum"]).iter().chain(titled.filter_map(|it| it.get("const"))).collect()
}

fn agrees(question: &str, input: &mut impl BufRead) -> Option<bool> {
    loop {
        if let Some(answer) = yes_or_no(&ask(&format!("{question} (y/n):"), input)?) {
            return Some(answer);
        }
    }
}

fn yes_or_no(line: &str) -> Option<bool> {
    match &*line.to_lowercase() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn ask(question: &str, input: &mut impl BufRead) -> Option<String> {
    let _ = write!(io::stderr(), "{} ", text::printable(question));
    let mut line = String::new();
    (input.read_line(&mut line).ok()? > 0).then(|| line.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_filled_in_by_type_and_sent_only_on_a_yes() {
        let params = json!({"requestedSchema": {"required": ["sure", "count"], "properties": {
            "sure": {"type": "boolean"},
            "count": {"type": "integer"},
            "colour": {"type": "string", "oneOf": [{"const": "red"}], "default": "red"},
            "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
            "note": {"type": "string"},
        }}});
        let answer = |typed: &str| elicit(&params, &mut typed.as_bytes());
        let fields = "y\n\nmany\n3\nblue\n\na, c\na, b\n\n";
        let content = json!({"sure": true, "count": 3, "colour": "red", "tags": ["a", "b"]});
        assert_eq!(
            answer(&format!("{fields}y\n")),
            Some(json!({"action": "accept", "content": content}))
        );
        assert_eq!(answer(&format!("{fields}n\n")), Some(json!({"action": "decline"})));
        assert_eq!(answer(fields), None);
    }
}
