//! A command as one line that a shell reads back as the same words, and runs nothing else from.

use crate::pattern;
use crate::text::{inert_in_logs, printable};

pub(crate) fn join(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Lets the shell fill in each `${NAME}`. `${$}` is a dollar sign.
pub(crate) fn join_with_variables(words: &[String]) -> String {
    let literal = |text: &str| match text {
        "" => String::new(),
        _ => quote(&text.replace("${$}", "$")),
    };
    let word = |word: &String| {
        let (mut line, mut position) = (String::new(), 0);
        for found in pattern!(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}").captures_iter(word) {
            let whole = found.get_match();
            line += &format!("{}\"${}\"", literal(&word[position..whole.start()]), &found[1]);
            position = whole.end();
        }
        if word.is_empty() { quote(word) } else { line + &literal(&word[position..]) }
    };
    words.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// `shell_words` leaves `~`, `!`, braces and control characters bare, so it does not serve here.
fn quote(word: &str) -> String {
    if pattern!(r"^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+:,./=-]*$").is_match(word) {
        return word.into();
    }
    if inert_in_logs(&printable(word)) == word {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    // Printing would alter this word, so it is spelled in escapes that bash and zsh read.
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !br"'\#!".contains(&byte) => char::from(byte).to_string(),
        _ => format!(r"\x{byte:02x}"),
    };
    format!("$'{}'", word.bytes().map(escape).collect::<String>())
}
