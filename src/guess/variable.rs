//! Which variables a server says that it lacks, by the words of its log or its reply.

use crate::pattern;

/// The names in capitals that stand close to a word such as "missing" or "required". Of "A or B",
/// there are none if one of the two `is_known`.
pub(crate) fn said_to_be_unset(text: &str, is_known: impl Fn(&str) -> bool) -> Vec<&str> {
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
    let in_line = |line| {
        let found = name.captures_iter(line);
        let names = found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str()));
        let names = Vec::from_iter(names.filter(|name| !is_error_code.is_match(name)));
        let is_a_choice = names.len() > 1 && pattern!(r"(?i-u)\bor\b").is_match(line);
        if is_a_choice && names.iter().any(|name| is_known(name)) { Vec::new() } else { names }
    };
    lines.flat_map(in_line).collect()
}
