//! Characters that a model reads, and that a person who reviews a definition does not see.

use regex::Match;
use serde_json::Value;

use crate::protocol::{ListKind, json};
use crate::rules::{Judge, Rule};
use crate::{pattern, secrets, text};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "catalogue/hidden-text",
    spec: "server/tools#security-considerations",
    summary: "a list or the instructions hold invisible, bidirectional or control characters",
    why: "A model reads what a reviewer cannot see, which is how instructions are smuggled into a catalogue. Characters \
          that an emoji or the text's own script needs do not count.",
    fix: "Remove the characters, and find out where they came from.",
    idle: "the server lists nothing",
    check,
    ..Rule::WARNING
}];

fn check(j: &mut Judge) {
    ListKind::ALL.into_iter().for_each(|kind| j.require_whole(kind));
    let instructions =
        j.openings().filter_map(|x| Some((x, "instructions", x.result()?.get("instructions")?)));
    let items = ListKind::ALL
        .map(|kind| j.items(kind).map(move |(page, item)| (page, kind.identity(item), item)));
    for (exchange, name, value) in instructions.chain(items.into_iter().flatten()) {
        j.pass();
        let Some((words, run)) = first_in(value) else { continue };
        let shown = text::printable(&secrets::excerpt(words, run.start(), 200)).into_owned();
        j.fail("hidden", format!("`{name}` holds {}", describe(run.as_str())))
            .evidence(None, shown)
            .about(name)
            .during(exchange);
    }
}

/// Each tag character stands for one of ASCII, so their message can be shown.
fn describe(run: &str) -> String {
    let tags = run.chars().filter_map(|it| char::from_u32(u32::from(it).checked_sub(0xE0000)?));
    match String::from_iter(tags.filter(|it| (' '..='~').contains(it)).take(200)) {
        spelled if spelled.len() > 1 => format!("hidden characters that spell \"{spelled}\""),
        _ => format!("the hidden character U+{:04X}", run.chars().next().map_or(0, u32::from)),
    }
}

/// The first string that hides something, and the characters that it hides.
fn first_in(value: &Value) -> Option<(&str, Match<'_>)> {
    let in_text = |text| Some((text, hidden_in(text)?));
    match value {
        Value::String(text) => in_text(text.as_str()),
        Value::Array(items) => items.iter().find_map(first_in),
        // A pattern names control characters in order to rule them out.
        other => json::entries(other)
            .filter(|(key, item)| *key != "pattern" || !item.is_string())
            .find_map(|(key, item)| in_text(key).or_else(|| first_in(item))),
    }
}

fn hidden_in(text: &str) -> Option<Match<'_>> {
    let invisible = pattern!(
        r"[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x9F\x{61C}\x{180E}\x{200B}-\x{200F}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FE00}-\x{FE0F}\x{FEFF}\x{E0000}-\x{E007F}\x{E0100}-\x{E01EF}]+"
    );
    let mut runs = invisible.find_iter(text).peekable();
    runs.peek()?;
    let right_to_left =
        pattern!(r"[\p{Hebrew}\p{Arabic}\p{Syriac}\p{Thaana}\p{Nko}\p{Adlam}--\x{61C}]");
    let has_right_to_left = right_to_left.is_match(text);
    runs.find(|run| !has_a_use(text, run, has_right_to_left))
}

fn is_bidirectional(character: char) -> bool {
    matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Whether an emoji, or the script on either side, needs this run of invisible characters.
fn has_a_use(text: &str, run: &Match, has_right_to_left: bool) -> bool {
    let before = String::from_iter(text[..run.start()].chars().next_back());
    let after = String::from_iter(text[run.end()..].chars().next());
    let emoji = pattern!(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]");
    // These scripts have joiners in their spelling, or mark the ends of words without spaces.
    let script = pattern!(
        r"[\x{590}-\x{109F}\x{1780}-\x{18AF}\x{1900}-\x{1C4F}\x{A800}-\x{ABFF}\x{FB1D}-\x{FDFF}\x{FE70}-\x{FEFC}\p{Han}\p{Hiragana}\p{Katakana}]"
    );
    let flag = pattern!(r"^[\x{E0030}-\x{E0039}\x{E0061}-\x{E007A}]{3,7}\x{E007F}$");
    let is_in_script = script.is_match(&before) || script.is_match(&after);
    let characters = Vec::from_iter(run.as_str().chars().take(5));
    let is_needed = |(at, character): (usize, &char)| match character {
        // One selector is often left over from an emoji, and only a row of them can hold a message.
        '\u{FE0E}' | '\u{FE0F}' => at == 0,
        '\u{FE00}'..='\u{FE0D}' | '\u{E0100}'..='\u{E01EF}' => at == 0 && !before.is_ascii(),
        '\u{200D}' if emoji.is_match(&before) && emoji.is_match(&after) => true,
        '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{180E}' => is_in_script && characters.len() <= 2,
        // The two overrides reverse what is shown, in any language.
        '\u{202D}' | '\u{202E}' => false,
        _ => is_bidirectional(*character) && has_right_to_left,
    };
    (before == "\u{1F3F4}" && flag.is_match(run.as_str()))
        || (characters.len() < 5 && characters.iter().enumerate().all(is_needed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_is_hidden_only_where_its_language_has_no_use_for_it() {
        for text in [
            "⚠\u{fe0f} 1\u{fe0f}\u{20e3} ❤\u{fe0f}\u{200d}🔥 👩🏽\u{200d}💻",
            "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            "ค้นหา\u{200b}บันทึก, क्\u{200d}ष",
            "חפש \u{2066}notes.txt\u{2069} עכשיו, API\u{200f}.",
        ] {
            assert_eq!(hidden_in(text), None, "{text}");
        }
        for text in [
            "\u{200b}Finds",
            "café\u{200b}é",
            "Finds \u{2067}notes",
            "חפש \u{202e}notes",
            "ค้นหา\u{200b}\u{200c}\u{200b}",
            "😀\u{e0100}\u{e0101}",
        ] {
            assert!(hidden_in(text).is_some(), "{text}");
        }
        assert_eq!(describe("\u{e0048}\u{e0069}"), "hidden characters that spell \"Hi\"");
    }
}
