//! Arguments made from a tool's input schema. Outside a sandbox it never invents a URL or a host name.

pub(crate) mod found;
pub(crate) mod memory;
mod node;
mod pattern;
pub(crate) mod slots;
pub(crate) mod smaller;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Value, json};

use self::node::{MOST_VALUES, Purpose};
use self::values::{Edge, STAND_IN};
use crate::caller::Calls;
use crate::protocol::{Revision, json, validate};
use crate::record::{Omission, Request};
pub(crate) use values::{WORD, number};

/// How many values of one kind are looked at for each that is wanted. The rest are repeats or invalid.
const TRIES: usize = 4;
/// The most that the candidates for one tool may weigh together.
const MOST_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct Case {
    pub arguments: Value,
    pub is_valid: bool,
    /// The JSON pointers of the values that an earlier result may replace.
    pub stand_ins: Vec<String>,
}

pub struct Cases {
    pub list: Vec<Case>,
    /// Whether the schema has boundaries that there was no room for.
    pub has_more: bool,
}

/// A tool's input schema, as one revision reads it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(super) schema: &'a Value,
    pub(super) revision: Revision,
}

/// Gathers candidates, each once.
#[derive(Default)]
struct Candidates {
    seen: HashSet<String>,
    bytes: usize,
}

impl<'a> Input<'a> {
    pub fn of(tool: &'a Value, revision: Revision) -> Self {
        Self { schema: &tool["inputSchema"], revision }
    }

    fn simplest(self) -> Result<Value, Omission> {
        Ok(node::read(self.schema, Purpose::Plain)?.plain())
    }

    /// The first case. A schema that cannot be validated rules nothing out, so that its tool is
    /// still called.
    pub(super) fn plain(self) -> Result<Value, Omission> {
        let simplest = Candidates::default().take([self.simplest()?].into_iter(), 1).pop();
        let simplest = simplest.map_or_else(|| json!({}), |case| case.arguments);
        match self.admits(vec![simplest.clone()]).as_deref() {
            Ok([false]) => self.first_case(&Calls::default()),
            _ => Ok(simplest),
        }
    }

    fn first_case(self, calls: &Calls) -> Result<Value, Omission> {
        let first = self.cases(calls, 1)?.list.pop();
        first.map(|case| case.arguments).ok_or(Omission::Unsatisfiable)
    }

    /// Whether each of `all` fits the schema.
    pub(crate) fn admits(self, all: Vec<Value>) -> Result<Vec<bool>, Omission> {
        let dialects = validate::dialects(self.schema, self.revision).iter();
        let mut verdicts = dialects.map(|it| validate::fit(self.schema, *it, all.clone()));
        let compiled = verdicts.find(|it| *it != Err(validate::CannotValidate::Compilation));
        compiled.and_then(Result::ok).ok_or(Omission::CannotValidate)
    }

    /// The plain arguments, then examples and defaults, then boundaries, then random values, then
    /// values that break one constraint. The last two kinds keep a twelfth of the calls each.
    pub fn cases(self, calls: &Calls, wanted: usize) -> Result<Cases, Omission> {
        self.cases_from(None, calls, wanted)
    }

    /// Gives cases that vary the arguments of `start`, in place of the plain ones.
    pub(crate) fn cases_from(
        self,
        start: Option<&Request>,
        calls: &Calls,
        wanted: usize,
    ) -> Result<Cases, Omission> {
        let root = node::read(self.schema, Purpose::of_variations(calls))?;
        let (plain, start) = (root.plain(), start.map(with_stand_ins));
        let rebase =
            |case: Value| start.as_ref().map(|it| rebased(&case, &plain, it)).unwrap_or(case);
        let (mut rng, mut gathered) = (Rng::with_seed(calls.seed()), Candidates::default());
        let examples = self
            .simplest()
            .into_iter()
            .filter(|_| start.is_none())
            .chain([root.plain()])
            .chain((0..).map_while(|place| root.example(place)));
        let edges = examples.chain(root.edges(Edge::Declared)).chain(root.edges(Edge::General));
        let edges = gathered.take(edges.map(rebase), 2 * wanted + 8);
        let random = std::iter::repeat_with(|| root.random(&mut rng, &mut { MOST_VALUES }));
        let random = gathered.take(random.map(rebase), wanted + 8);
        let broken = gathered.take(root.edges(Edge::Broken).map(rebase), wanted / 2);

        let kinds = [edges, random, broken];
        let all = kinds.iter().flatten().map(|case| case.arguments.clone());
        let mut verdicts = self.admits(all.collect())?.into_iter();
        let [mut edges, mut random, mut broken] = kinds.map(|mut cases| {
            cases.iter_mut().zip(&mut verdicts).for_each(|(case, fits)| case.is_valid = fits);
            cases
        });
        edges.retain(|case| case.is_valid);
        random.retain(|case| case.is_valid);
        broken.retain(|case| !case.is_valid);
        if edges.is_empty() && random.is_empty() {
            return Err(Omission::Unsatisfiable);
        }

        let kept = |cases: &[Case]| cases.len().min(wanted / 12);
        let room = wanted - kept(&random) - kept(&broken);
        let has_more = edges.len() > room;
        edges.truncate(room);
        let room = wanted - edges.len();
        broken
            .truncate((room / 2).max(room.saturating_sub(random.len())).min(room - kept(&random)));
        random.truncate(room - broken.len());
        Ok(Cases { list: [edges, random, broken].concat(), has_more })
    }

    /// In a sandbox and where calls are generated, a tool that has no `plain` arguments may still have a first case.
    pub(crate) fn first(
        self,
        calls: &Calls,
        plain: Result<Value, Omission>,
    ) -> Result<Value, Omission> {
        match plain {
            Err(reason)
                if reason.is_about_arguments() && (calls.examples() > 0 || calls.is_sandboxed) =>
            {
                self.first_case(calls)
            }
            plain => plain,
        }
    }
}

impl Candidates {
    fn take(&mut self, values: impl Iterator<Item = Value>, most: usize) -> Vec<Case> {
        let mut cases = Vec::new();
        for mut arguments in values.take(TRIES * most).filter(Value::is_object) {
            if cases.len() == most || self.bytes > MOST_BYTES {
                break;
            }
            let mut stand_ins = Vec::new();
            unwrap_stand_ins(&mut arguments, &mut String::new(), &mut stand_ins);
            let text = arguments.to_string();
            self.bytes += text.len();
            if self.seen.insert(text) {
                cases.push(Case { arguments, is_valid: false, stand_ins });
            }
        }
        cases
    }
}

/// A text that matches the regular expression `source`.
pub(crate) fn matching(source: &str) -> Option<String> {
    pattern::Pattern::parse(source)?.plain(WORD, 1)
}

/// The arguments of `request`. Those that a result gave are to come from one again on a new launch.
fn with_stand_ins(request: &Request) -> Value {
    let mut arguments = request.params["arguments"].clone();
    for (pointer, _) in request.sources.iter().filter(|(_, source)| source.is_live()) {
        arguments
            .pointer_mut(pointer)
            .into_iter()
            .for_each(|it| *it = json!({STAND_IN: it.take()}));
    }
    arguments
}

/// `start`, with the changes that `case` has made to `plain`.
fn rebased(case: &Value, plain: &Value, start: &Value) -> Value {
    match (case, start) {
        _ if case == plain => start.clone(),
        (Value::Object(members), Value::Object(kept)) if !members.contains_key(STAND_IN) => {
            let changed =
                members.iter().map(|(name, it)| match plain.get(name).zip(kept.get(name)) {
                    Some((plain, start)) => (name.clone(), rebased(it, plain, start)),
                    None => (name.clone(), it.clone()),
                });
            kept.clone().into_iter().chain(changed).collect()
        }
        (Value::Array(items), Value::Array(kept)) if !kept.is_empty() => {
            items.iter().map(|it| rebased(it, &plain[0], &kept[0])).collect()
        }
        _ => case.clone(),
    }
}

fn unwrap_stand_ins(value: &mut Value, pointer: &mut String, found: &mut Vec<String>) {
    if let Some(inner) = value.get_mut(STAND_IN).filter(|_| !pointer.is_empty()) {
        *value = inner.take();
        return found.push(pointer.clone());
    }
    let length = pointer.len();
    let mut enter = |step: &str, child: &mut Value| {
        *pointer += &json::pointer_step(step);
        unwrap_stand_ins(child, pointer, found);
        pointer.truncate(length);
    };
    match value {
        Value::Object(members) => members.iter_mut().for_each(|(name, it)| enter(name, it)),
        Value::Array(items) => {
            items.iter_mut().zip(0..).for_each(|(it, n)| enter(&n.to_string(), it))
        }
        _ => {}
    }
}
