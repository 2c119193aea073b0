//! Writes a target's texts for `init` and for commands: with a `${VAR}` for each secret and for each value that came
//! from a variable, and so that they are read back as they were.

use std::ops::Range;

use indexmap::IndexMap;

use super::{Reference, References};
use crate::render::test_text::escape_variables as escape;
use crate::secrets::Certainty;
use crate::{pattern, secrets, text};

pub(crate) struct Templates<'a> {
    references: &'a References,
    /// The variables that the user has yet to set, each with the value that it stands for.
    unset: IndexMap<String, String>,
}

/// The words of an `mcpbench` command, if any of them holds a secret.
pub(super) fn of_command(words: &[String]) -> Option<Vec<String>> {
    let references = References::default();
    let mut templates = Templates::new(&references);
    let has_secret = |word: &String| !secret_ranges(word).is_empty();
    let flags = [""].into_iter().chain(words.iter().map(String::as_str));
    let written = flags.zip(words).map(|(flag, word)| match (flag, word.split_once(['=', ':'])) {
        _ if !has_secret(word) => escape(word),
        ("--env", Some((name, value))) => format!("{name}={}", templates.of_variable(name, value)),
        ("--header", Some((name, _))) => templates.of_text("", word, &format!("MCP_{name}")),
        _ => templates.of_text("", word, "MCP_SECRET"),
    });
    words.iter().any(has_secret).then(|| written.collect())
}

impl<'a> Templates<'a> {
    pub(crate) fn new(references: &'a References) -> Self {
        Self { references, unset: IndexMap::new() }
    }

    pub(crate) fn into_unset(self) -> Vec<String> {
        self.unset.into_keys().collect()
    }

    /// The value of one of the server's variables.
    pub(crate) fn of_variable(&mut self, name: &str, value: &str) -> String {
        let is_inherited = !value.is_empty() && holds(name, value);
        let lacks_holder = |secret: Range<usize>| holder(&value[secret], name).is_none();
        // The name stands for the whole value, so it must not be given to a password within it.
        if self.references.of(name, value).is_empty()
            && (is_inherited || secret_ranges(value).into_iter().any(lacks_holder))
        {
            return self.variable_for(value, name);
        }
        self.of_text(name, value, &format!("MCP_{name}"))
    }

    /// `owner` is as [`References`] knows it. A secret's new variable is named after `purpose`.
    pub(crate) fn of_text(&mut self, owner: &str, text: &str, purpose: &str) -> String {
        let (references, secrets) = (self.references.of(owner, text), secret_ranges(text));
        let (mut written, mut position) = (String::new(), 0);
        for reference in references.iter().map(Some).chain([None]) {
            let end = reference.map_or(text.len(), |it| it.range.start.max(position));
            for secret in &secrets {
                let part = secret.start.max(position)..secret.end.min(end);
                if !part.is_empty() {
                    written += &escape(&text[position..part.start]);
                    written += &self.variable_for(&text[part.clone()], purpose);
                    position = part.end;
                }
            }
            written += &escape(&text[position..end]);
            if let Some(reference) = reference {
                written += &self.reference(reference, &text[reference.range.clone()]);
                position = reference.range.end;
            }
        }
        written
    }

    fn reference(
        &mut self,
        Reference { variable, default, .. }: &Reference,
        value: &str,
    ) -> String {
        let is_harmless = |default: &&String| {
            let is_secret = secrets::is_secret_name(variable) || !secrets::find(default).is_empty();
            default.is_empty() || !(is_secret || default.contains('}'))
        };
        match default.as_ref().filter(is_harmless) {
            _ if !is_name(variable) => self.variable_for(value, variable),
            Some(default) => format!("${{{variable}:-{default}}}"),
            None => {
                if !holds(variable, value) {
                    self.unset.insert(variable.clone(), value.into());
                }
                format!("${{{variable}}}")
            }
        }
    }

    /// Refers to a variable that holds `value` already, or else to a new one.
    fn variable_for(&mut self, value: &str, purpose: &str) -> String {
        let wanted = match pattern!("^[A-Z_][A-Z0-9_]*$").is_match(purpose) || holds(purpose, value)
        {
            true if is_name(purpose) => purpose.to_owned(),
            _ => {
                let words = text::words(purpose).join("_").to_uppercase();
                pattern!("[^A-Z0-9_]|^[0-9]|^$").replace_all(&words, "_").into_owned()
            }
        };
        let earlier = self.unset.iter().find(|(_, it)| *it == value).map(|(name, _)| name.clone());
        let name = holder(value, &wanted).or(earlier).unwrap_or_else(|| {
            // A variable that is set to something else would give the server that value, unnoticed.
            let is_free =
                |name: &String| !self.unset.contains_key(name) && std::env::var_os(name).is_none();
            let numbered = (2..).map(|number| format!("{wanted}_{number}"));
            let new =
                [wanted.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
            self.unset.insert(new.clone(), value.into());
            new
        });
        format!("${{{name}}}")
    }
}

fn is_name(text: &str) -> bool {
    pattern!("^[A-Za-z_][A-Za-z0-9_]*$").is_match(text)
}

fn holds(variable: &str, value: &str) -> bool {
    is_name(variable) && std::env::var_os(variable).is_some_and(|it| it == value)
}

/// A variable of the environment that has this value, by preference the one called `wanted`.
fn holder(value: &str, wanted: &str) -> Option<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    // A shell sets `_` anew for each command.
    let holders = names.filter(|name| name != "_" && holds(name, value));
    holders.min_by_key(|name| (name != wanted, name.clone()))
}

/// The places of the secrets in `text`, in order and without overlap.
fn secret_ranges(text: &str) -> Vec<Range<usize>> {
    // A password that is an ordinary word may also begin the name of a file, by chance.
    let goes_on =
        |end| text[end..].starts_with(|c: char| c.is_alphanumeric() || "._-/".contains(c));
    let mut found = secrets::find(text);
    found.retain(|it| it.certainty > Certainty::Coincidence || !goes_on(it.range.end));
    let mut ranges: Vec<_> = found.into_iter().map(|it| it.range).collect();
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    ranges
}
