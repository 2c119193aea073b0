//! Remembers which parts of a target's texts came from variables, so that `init` can write the
//! references and not the values.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Reference {
    /// Where the variable's value stands in the text.
    pub range: Range<usize>,
    pub variable: String,
    /// What stands there if the variable is not set.
    pub default: Option<String>,
}

/// A text is known by its content and by its owner: the name of the server's variable or header,
/// or nothing for a word of the command, the URL or a path.
#[derive(Clone, Debug, Default)]
pub struct References(HashMap<(String, String), Vec<Reference>>);

impl References {
    /// The references in `text`, in order.
    pub fn of(&self, owner: &str, text: &str) -> &[Reference] {
        self.0.get(&(owner.into(), text.into())).map_or(&[], Vec::as_slice)
    }

    pub fn note(&mut self, owner: &str, text: &str, references: Vec<Reference>) {
        if !references.is_empty() {
            self.0.insert((owner.into(), text.into()), references);
        }
    }

    /// Notes that `text` is the value of `variable`, and nothing else.
    pub fn note_whole(&mut self, owner: &str, text: &str, variable: &str, default: Option<&str>) {
        let (variable, default) = (variable.into(), default.map(Into::into));
        self.note(owner, text, vec![Reference { range: 0..text.len(), variable, default }]);
    }

    /// Carries the references of one owner's text over to a text that differs only at its start,
    /// such as a path that has been made absolute.
    pub fn carry(&mut self, (old_owner, old): (&str, &str), (owner, new): (&str, &str)) {
        let shift = |offset: usize| (offset + new.len()).saturating_sub(old.len());
        let mut references = self.of(old_owner, old).to_vec();
        for Reference { range, .. } in &mut references {
            let shifted = shift(range.start)..new.floor_char_boundary(shift(range.end));
            let is_intact = new.get(shifted.clone()) == old.get(range.clone());
            *range = if is_intact { shifted } else { 0..shifted.end };
        }
        self.note(owner, new, references);
    }
}
