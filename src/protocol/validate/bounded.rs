//! Validates a value against a server's schema, within limits.
//!
//! A small schema can take exponential time, and the validator cannot be stopped from outside. So
//! it gets a copy of the schema in which every subschema counts a step, and it runs on a thread
//! that is not waited for beyond a time limit.

use std::collections::HashSet;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};

use super::{CannotValidate, Invalid, describe, javascript};
use crate::deadline;
use crate::limits::{Limit, MIB};
use crate::protocol::{json, schema};
use crate::text::thousands;

const STEPS: u64 = 100_000;
const STEPS_FOR_EACH_VALUE: u64 = 20;
/// Limits the work that steps do not count, such as one regular expression on a very long text.
const TIME: Duration = Duration::from_secs(3);
const SUBSCHEMAS: usize = 20_000;
const PATTERNS: usize = 200;
const BACKTRACKS: usize = 100_000;
const STACK_BYTES: usize = 32 * MIB;

/// The custom keyword that counts a step.
const COUNT: &str = "mcpbench-count";
/// Where the copy of a schema keeps its original references.
const COUNTED_REFS: &str = "mcpbench-counted-refs";

/// The limit that stopped a validation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overrun {
    #[error("validation passed the limit of {} steps", thousands(*.0))]
    Steps(u64),
    #[error("validation passed the limit of 3 s")]
    Time,
    #[error("{}", Limit::Time)]
    Deadline,
    #[error("references nest deeper than the limit of 16 MiB of stack")]
    Stack,
    #[error("the schema is over the limit of 20,000 subschemas")]
    Subschemas,
    #[error("the schema is over the limit of 200 regular expressions")]
    Patterns,
    #[error("a regular expression passed the limit of 100,000 backtracking steps")]
    Backtracking,
}

/// Why `instance` does not match `schema`, if it does not.
pub(crate) fn mismatch(
    schema: &Value,
    dialect: Draft,
    instance: &Value,
) -> Result<Option<Invalid>, CannotValidate> {
    within_limits(schema, dialect, instance.clone(), |validator, instance| {
        if validator.is_valid(instance) {
            return Ok(None);
        }
        let Err(error) = validator.validate(instance) else { return Ok(None) };
        match error.kind() {
            ValidationErrorKind::BacktrackLimitExceeded { .. } => Err(Overrun::Backtracking.into()),
            _ => Ok(Some(describe(&error))),
        }
    })
}

/// Whether each of `instances` matches `schema`, which is compiled once.
pub(crate) fn fit(
    schema: &Value,
    dialect: Draft,
    instances: Vec<Value>,
) -> Result<Vec<bool>, CannotValidate> {
    within_limits(schema, dialect, instances.into(), |validator, instances| {
        Ok(json::items(instances).iter().map(|it| validator.is_valid(it)).collect())
    })
}

fn within_limits<T: Send + 'static>(
    schema: &Value,
    dialect: Draft,
    instance: Value,
    judge: fn(&Validator, &Value) -> Result<T, CannotValidate>,
) -> Result<T, CannotValidate> {
    deadline::check_own_work().map_err(|_| Overrun::Deadline)?;
    let schema = with_counters(schema)?;
    let most_steps = STEPS + STEPS_FOR_EACH_VALUE * json::count_values(&instance) as u64;
    let meter = Arc::new(Meter { most_steps, ..Meter::default() });
    let ((sender, receiver), counter) = (mpsc::channel(), Counter(meter.clone()));
    let work = move || {
        _ = sender.send(
            validator(&schema, dialect, &instance, &counter).and_then(|it| judge(&it, &instance)),
        )
    };
    // If there is no thread, the sender is dropped as it is after a panic.
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    let patience = deadline::clamp_own_work(TIME);
    receiver.recv_timeout(patience).unwrap_or_else(|cause| {
        if cause == RecvTimeoutError::Timeout {
            javascript::IS_STUCK.fetch_or(meter.uses_javascript.load(Relaxed), Relaxed);
            meter
                .overrun
                .get_or_init(|| if patience < TIME { Overrun::Deadline } else { Overrun::Time });
        }
        Err(meter.overrun.get().map_or(CannotValidate::Compilation, |it| (*it).into()))
    })
}

fn validator(
    schema: &Value,
    dialect: Draft,
    instance: &Value,
    counter: &Counter,
) -> Result<Validator, CannotValidate> {
    let compile = |schema: &Value| compile(schema, dialect, counter.clone());
    let mut is_misread = false;
    schema::walk(schema, &mut |_, node| {
        is_misread |= node["pattern"].as_str().is_some_and(javascript::is_misread);
    });
    let usual = if is_misread { Err(CannotValidate::Compilation) } else { compile(schema) };
    usual.or_else(|cause| {
        if javascript::IS_STUCK.load(Relaxed) {
            return Err(Overrun::Time.into());
        }
        counter.0.uses_javascript.store(true, Relaxed);
        let is_refused = |pattern: &str| {
            javascript::is_misread(pattern) || compile(&json!({"pattern": pattern})).is_err()
        };
        compile(&javascript::replace(schema, instance, is_refused).ok_or(cause)?)
    })
}

fn compile(schema: &Value, dialect: Draft, counter: Counter) -> Result<Validator, CannotValidate> {
    counter.step();
    let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACKS);
    jsonschema::options()
        .with_draft(dialect)
        .offline()
        .should_validate_formats(false)
        .with_pattern_options(patterns.size_limit(MIB).dfa_size_limit(MIB / 4))
        .with_keyword(COUNT, move |_, _, _| {
            // Compiling can take exponential time too.
            counter.step();
            Ok(Box::new(counter.clone()))
        })
        .with_keyword(javascript::PATTERN, |_, source: &Value, _| {
            match source.as_str().and_then(javascript::Pattern::new) {
                Some(pattern) => Ok(Box::new(pattern)),
                None => Err(ValidationError::schema("the pattern cannot be compiled")),
            }
        })
        .build(schema)
        .map_err(|_| CannotValidate::Compilation)
}

/// A copy in which each subschema counts a step, and so does each `$ref` before it is followed.
fn with_counters(schema: &Value) -> Result<Value, CannotValidate> {
    let (mut copy, mut counted) = (schema.clone(), Vec::new());
    for pointer in subschemas(schema)? {
        let Some(node) = copy.pointer_mut(&pointer).and_then(Value::as_object_mut) else {
            continue;
        };
        if let Some(reference) = node.get_mut("$ref") {
            let detour = format!("#/{COUNTED_REFS}/{}", counted.len()).into();
            let original = std::mem::replace(reference, detour);
            counted.push(json!({"allOf": [{COUNT: true}, {"$ref": original}]}));
        }
        // The counter goes last, so that references to the other branches still lead to them.
        if let Value::Array(branches) = node.entry("allOf").or_insert(json!([])) {
            branches.push(json!({COUNT: true}));
        }
    }
    copy[COUNTED_REFS] = counted.into();
    Ok(copy)
}

/// The pointer of each subschema, if there are few enough and references lead to nothing else.
fn subschemas(root: &Value) -> Result<Vec<String>, CannotValidate> {
    let (mut nodes, mut patterns, mut references) = (HashSet::new(), HashSet::new(), Vec::new());
    let (mut has_bases, mut is_dynamic, mut pointers) = (false, false, Vec::new());
    let mut pointer_bytes = 0;
    schema::walk(root, &mut |path, node| {
        pointer_bytes += path.iter().map(String::len).sum::<usize>();
        if pointers.len() > SUBSCHEMAS || pointer_bytes > 32 * MIB {
            return;
        }
        pointers.push(path.iter().map(|step| json::pointer_step(step)).collect());
        nodes.insert(std::ptr::from_ref(node));
        patterns.extend(node["pattern"].as_str());
        patterns.extend(json::entries(&node["patternProperties"]).map(|(key, _)| key.as_str()));
        references.extend(node["$ref"].as_str());
        has_bases |= !path.is_empty() && node.get("$id").is_some();
        is_dynamic |= node.get("$dynamicRef").or(node.get("$recursiveRef")).is_some();
    });
    // A reference into data would lead to subschemas that count nothing.
    let is_counted = |reference: &&str| {
        let target = schema::resolve(root, reference);
        !has_bases
            && reference.starts_with('#')
            && target.is_none_or(|it| nodes.contains(&std::ptr::from_ref(it)))
    };
    if pointers.len() > SUBSCHEMAS || pointer_bytes > 32 * MIB {
        Err(Overrun::Subschemas.into())
    } else if patterns.len() > PATTERNS {
        Err(Overrun::Patterns.into())
    } else if !root.is_object() || is_dynamic || !references.iter().all(is_counted) {
        Err(CannotValidate::UnusualReferences)
    } else {
        Ok(pointers)
    }
}

#[derive(Default)]
struct Meter {
    most_steps: u64,
    steps: AtomicU64,
    /// The address of the stack at the first step.
    stack_start: OnceLock<usize>,
    overrun: OnceLock<Overrun>,
    uses_javascript: AtomicBool,
}

#[derive(Clone)]
struct Counter(Arc<Meter>);

impl Counter {
    /// Past a limit it unwinds the thread, which is the only way to stop the validator.
    fn step(&self) {
        let meter = &*self.0;
        let steps = meter.steps.fetch_add(1, Relaxed);
        let here = std::ptr::from_ref(&steps).addr();
        if steps > meter.most_steps {
            meter.overrun.get_or_init(|| Overrun::Steps(meter.most_steps));
        } else if meter.stack_start.get_or_init(|| here).abs_diff(here) > STACK_BYTES / 2 {
            meter.overrun.get_or_init(|| Overrun::Stack);
        }
        if meter.overrun.get().is_some() {
            resume_unwind(Box::new(()));
        }
    }
}

impl<'i> Keyword<'i> for Counter {
    fn validate(&self, _: &'i Value) -> Result<(), ValidationError<'i>> {
        self.step();
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        self.step();
        true
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    fn verdict(schema: &Value, instance: Value) -> String {
        match mismatch(schema, Draft::Draft202012, &instance) {
            Ok(None) => "fits".into(),
            Ok(Some(invalid)) => invalid.to_string(),
            Err(cause) => cause.to_string(),
        }
    }

    /// Which limit comes first depends on the machine.
    fn is_given_up(schema: &Value, instance: Value) -> bool {
        matches!(mismatch(schema, Draft::Draft202012, &instance), Err(CannotValidate::Limit(_)))
    }

    #[test]
    fn counting_changes_no_verdict_and_no_value_is_quoted() {
        let schema = json!({"properties": {
            "a": {"allOf": [{"type": "integer"}]},
            "b": {"$ref": "#/properties/a/allOf/0"},
            "c": {"not": {"const": 1}},
            "d": {"pattern": "^(?!\\.)[a-z.]+$"},
        }, "unevaluatedProperties": false});
        assert_snapshot!(verdict(&schema, json!({"a": 1, "b": 2, "c": 3, "d": "a.b"})), @"fits");
        assert_snapshot!(verdict(&schema, json!({"b": "secret"})), @r#"`/b` is not of type "integer""#);
        assert_snapshot!(verdict(&schema, json!({"c": 1})), @"`/c` is ruled out by `not`");
        assert_snapshot!(verdict(&schema, json!({"d": ".a"})), @r#"`/d` does not match "^(?!\.)[a-z.]+$""#);
    }

    #[test]
    fn patterns_are_read_as_javascript_reads_them() {
        for (pattern, fitting, other) in [
            (r"^[\w-.]+$", "a-b.c", "a b"),
            (r"^[\d-x]\-\_$", "--_", "a-_"),
            (r"^{\w+}$", "{a}", "a"),
            (r"^[^]$", "\n", "ab"),
            (r"^\uD83D\uDE00$", "😀", "a"),
            (r"^\p{L}{1,5000}$", "é", "1"),
            (r"^\<b\>$", "<b>", "b"),
            (r"^\d$", "1", "١"),
            (r"^(?<!a)(?<n>b)\k<n>$", "bb", "ba"),
        ] {
            let schema = json!({"properties": {"a": {"pattern": pattern}}});
            assert_eq!(verdict(&schema, json!({"a": fitting})), "fits", "{pattern}");
            let expected = format!("`/a` does not match \"{pattern}\"");
            assert_eq!(verdict(&schema, json!({"a": other})), expected);
        }
    }

    #[test]
    fn so_are_the_patterns_of_names() {
        let named = json!({r"^[\w-.]+$": {"type": "integer"}, r"^[\s-.]$": {"type": "null"}});
        let schema = json!({"patternProperties": named, "additionalProperties": false});
        assert_snapshot!(verdict(&schema, json!({"a.b": 1, "a-b": 2, " ": null})), @"fits");
        assert_snapshot!(verdict(&schema, json!({"a.b": "one"})), @r#"`/a.b` is not of type "integer""#);
        assert_ne!(verdict(&schema, json!({"a.b": 1, "a b": 1})), "fits");
    }

    #[test]
    fn a_pattern_that_demands_endless_repetitions_or_is_pythons_is_not_run() {
        for pattern in [r"^(?:(?:[\w-.]?){9999}){9999}$", r"^[\w-.]+\Z"] {
            let verdict = verdict(&json!({"pattern": pattern}), json!("a"));
            assert_eq!(verdict, "its output schema cannot be compiled");
        }
    }

    #[test]
    fn a_large_result_has_steps_in_proportion() {
        let schema = json!({"items": {"type": "integer"}});
        assert_snapshot!(verdict(&schema, vec![1; STEPS as usize + 1].into()), @"fits");
    }

    #[test]
    fn references_of_exponential_cost_are_given_up() {
        let mut schema = json!({"$ref": "#/$defs/0", "$defs": {"60": {"type": "string"}}});
        for level in 0..60 {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            schema["$defs"][level.to_string()] = json!({"anyOf": [next, {"allOf": [next]}]});
        }
        assert!(is_given_up(&schema, json!(1)));
    }

    #[test]
    fn nesting_of_exponential_cost_is_given_up() {
        for (keyword, branches, instance) in [
            ("unevaluatedProperties", "allOf", json!({"a": 1})),
            ("unevaluatedProperties", "anyOf", json!({"a": 1})),
            ("unevaluatedItems", "oneOf", json!([1])),
        ] {
            let innermost = json!({"properties": {"a": {}}, "prefixItems": [{}]});
            let schema = (0..40).fold(innermost, |it, _| json!({branches: [it], keyword: false}));
            assert!(is_given_up(&schema, instance), "{keyword} {branches}");
        }
    }

    #[test]
    fn a_regular_expression_that_backtracks_is_given_up() {
        let schema = json!({"pattern": r"^(a|a?)+(?=b)\1$"});
        assert!(is_given_up(&schema, "a".repeat(60).into()));
    }

    #[test]
    fn a_long_chain_of_references_does_not_overflow_the_stack() {
        let link = |to: usize| json!({"$ref": format!("#/$defs/{to}")});
        let mut schema = link(0);
        (0..1_000).for_each(|at| schema["$defs"][at.to_string()] = link(at + 1));
        schema["$defs"]["1000"] = json!({"items": link(0)});
        assert!(is_given_up(&schema, (0..120).fold(json!(1), |it, _| json!([it]))));
    }

    #[test]
    fn what_cannot_be_counted_is_not_validated() {
        let patterns = Vec::from_iter((0..=PATTERNS).map(|it| json!({"pattern": it.to_string()})));
        assert_snapshot!(verdict(&json!({"anyOf": patterns}), json!(1)), @"the schema is over the limit of 200 regular expressions");
        assert_snapshot!(verdict(&json!({"anyOf": vec![true; SUBSCHEMAS]}), json!(1)), @"the schema is over the limit of 20,000 subschemas");
        assert_snapshot!(verdict(&json!({"$ref": "#/default", "default": {}}), json!(1)), @"its output schema has dynamic, external or unusual references");
    }
}
