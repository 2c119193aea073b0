//! Which argument a failure is about, by the words of validators and runtimes.

use super::Confidence::{self, *};
use super::{Guess, first_group, spaced};
use crate::{pattern, secrets};

/// The argument that a Python handler does not take.
pub(crate) fn unexpected(said: &str) -> Option<Guess> {
    let cue = pattern!(r#"(?i-u)unexpected keyword argument ['"](\w+)['"]"#);
    Some(High.because_of(first_group(cue, said)?))
}

/// The member that a JavaScript handler has read from a value that is not there.
pub(crate) fn member_of_undefined(said: &str) -> Option<Guess> {
    let cue = pattern!(
        r"Cannot (?:read properties of undefined \(reading|destructure property) '([A-Za-z0-9_]+)'"
    );
    Some(High.because_of(first_group(cue, said)?))
}

/// Whether a failure says that the argument `name` must be given. It is `Low` if the failure or the
/// argument's `description` names a condition or another source for the value.
pub(crate) fn demanded(said: &str, name: &str, description: &str) -> Option<Confidence> {
    let words = spaced(said).replace(&spaced(name), " _ ");
    let cue = pattern!(
        r"(?x)\ _\ (?:(?:argument|parameter|field)\ )?(?:is\ )?(?:required|missing|must\ be\ (?:provided|specified|given))\ 
        | \ (?:missing|provide|specify|requires)\ (?:(?:\d|an?|the|required|positional|argument|param|parameter|field|property)\ )*_\ "
    );
    let condition = pattern!(
        r"(?i-u)\b(?:when|if|for|either|or|unless|with|without|one of|least one|env|environment|config\w*|default\w*)\b"
    );
    let is_qualified = pattern!(r"(?i-u)\b(?:required|either|unless|env|environment|config\w*)\b");
    let after_name = words.rsplit(" arguments for tool ").next().unwrap_or_default();
    let is_conditional = condition.is_match(after_name)
        || (is_qualified.is_match(description) && condition.is_match(description))
        || secrets::is_secret_name(name);
    cue.is_match(&words).then_some(if is_conditional { Low } else { High })
}

/// The argument that a validator or a handler says is missing. `is_about_params` tells that the
/// error's code already blames the arguments.
pub(crate) fn missing(said: &str, is_about_params: bool) -> Option<Guess> {
    let of_arguments = [
        pattern!(
            r#"(?i-u)\bmissing (?:\d+ )?(?:required )?(?:positional |keyword-only )?(?:argument|param|parameter)(?:s|\(s\))?(?:: *\[?['"`]?| ['"`])([a-z_]\w*)(?:['"`,]|\.?$)"#
        ),
        pattern!(
            r#"(?i-u)\b(?:argument|parameter) ['"`](\w+)['"`] (?:is required|is missing|not found)"#
        ),
        pattern!(r#"(?i-u)['"`](\w+)['"`] (?:argument|parameter) is (?:required|missing)"#),
        pattern!(r"(?m-u)^(\w+)\n +Missing required argument"),
    ];
    // Validators say the same of any data, so the message must be about the arguments.
    let of_any_data = [
        pattern!(r"(?m-u)^(\w+)\n +Field required"),
        pattern!(r"(?-u)'(\w+)' is a required property"),
        pattern!(r"(?-u)must have required property '(\w+)'"),
        pattern!(r#"(?i-u)missing (?:required )?(?:field|property):? ['"`](\w+)['"`]"#),
        pattern!(
            r#"(?-u)"path": \[\s*"(\w+)"\s*\],\s*"message": "(?:Required|[\w :,]+received undefined)""#
        ),
        pattern!(r"(?-u)(?:Required|received undefined) at (\w+)"),
    ];
    let is_of_arguments = is_about_params
        || pattern!(r"(?i-u)arguments?\b|\bparam(?:eter)?s?\b|\binput validation").is_match(said);
    let of_any_data = of_any_data.into_iter().filter(|_| is_of_arguments);
    let name =
        of_arguments.into_iter().chain(of_any_data).find_map(|cue| first_group(cue, said))?;
    // What the operator or a backend's reply has left out is not the caller's to give.
    let is_elsewhere = pattern!(
        r"(?i-u)\b(?:env|environment|config\w*|settings?|credentials?|headers?|response|output|upstream|backend|api|http)\b"
    );
    let without_links = pattern!(r"https?://\S+").replace_all(said, "");
    let is_setting = secrets::is_secret_name(name) || !name.contains(char::is_lowercase);
    Some(
        if is_setting || is_elsewhere.is_match(&without_links) { Low } else { High }
            .because_of(name),
    )
}
