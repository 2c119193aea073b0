//! Which variables a server says that it lacks, by the words of its log or its reply.

use crate::pattern;

/// The names in capitals that stand close to a word such as "missing" or "required".
pub(crate) fn said_to_be_unset(text: &str) -> Vec<&str> {
    let cue = pattern!(
        r"(?i-u)\b(?:missing|required|requires|not (?:set|defined|found|configured|provided)|unset|must (?:be )?(?:set|provided?)|please (?:set|provide)|KeyError)\b|(?:^|[:.] )set\b"
    );
    // A name without an underscore, such as TOKEN, counts only where it is called a variable.
    let name = pattern!(
        r#"(?-u)\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b|(?:[Vv]ariable:? |KeyError: )["'`]?([A-Z][A-Z0-9]{2,})\b|\b([A-Z][A-Z0-9]{2,})["'`]? (?:env|environment)\b"#
    );
    let is_error_code =
        pattern!("^ERR_|_ERROR$|(?:^|_)(?:NOT|MISSING|REQUIRED|INVALID|FAILED)(?:_|$)");
    // An indented line is a frame of a stack trace, or a line of source code that one quotes.
    let lines = text.lines().filter(|line| !line.starts_with("  ") && cue.is_match(line));
    let found = lines.flat_map(|line| name.captures_iter(line));
    let names = found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str()));
    names.filter(|name| !is_error_code.is_match(name)).collect()
}
