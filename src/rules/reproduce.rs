//! The start of the command that makes one call again. The runner adds the way to the server.

use super::blame;
use crate::protocol::exact;
use crate::record::probes::{
    ABSENT_PROMPT, ABSENT_RESOURCE, ABSENT_TOOL, ADAPTED_CALL, CALL, DECLINING, FETCH, GENERATED,
    GENERATED_INVALID, GET_PROMPT, MEANT_TO_FAIL, MISSING_ARGUMENT, NO_ARGUMENTS, READ,
    READ_ONLY_ALONE, SCRIPTED, WRONG_TYPE,
};
use crate::record::{Exchange, Probe};

/// The probes that are an ordinary request, sent while nothing else is open.
const SINGLE_CALLS: &[Probe] = &[
    CALL,
    ADAPTED_CALL,
    MISSING_ARGUMENT,
    WRONG_TYPE,
    READ,
    GET_PROMPT,
    NO_ARGUMENTS,
    ABSENT_TOOL,
    ABSENT_RESOURCE,
    ABSENT_PROMPT,
    SCRIPTED,
    MEANT_TO_FAIL,
    FETCH,
    GENERATED,
    GENERATED_INVALID,
    READ_ONLY_ALONE,
];

/// This is half of the length that Linux allows for one argument.
const LONGEST: usize = 64 * 1024;

/// Gives the words in this order: `mcpbench`, the command, its subject, and flags.
pub(crate) fn command(exchange: &Exchange) -> Option<Vec<String>> {
    let (name, params) = (exchange.subject(), &exchange.request.params);
    // The server chooses its names, and must not get to choose a flag.
    if !stands_alone(exchange) || exchange.late || name.starts_with('-') {
        return None;
    }
    let with_arguments = || match params["arguments"].as_object() {
        _ if name.is_empty() || name.contains('=') || name.trim() != name => None,
        Some(arguments) if !arguments.is_empty() => {
            Some(format!("{name}={}", exact::to_string(&params["arguments"])))
        }
        _ => Some(name.into()),
    };
    let (command, subject) = match exchange.method() {
        "tools/call" => ("call", with_arguments()?),
        "prompts/get" => ("prompt", with_arguments()?),
        _ => ("read", name.into()),
    };
    let mut words = vec!["mcpbench", command, &subject, "--revision", exchange.revision.as_str()];
    let is_plain = exchange.probe() != DECLINING && depends_on_the_client(exchange);
    words.extend(is_plain.then_some("--plain"));
    let fits = subject.len() <= LONGEST && !subject.contains('\0');
    fits.then(|| words.into_iter().map(Into::into).collect())
}

/// Whether `mcpbench call` would send the same request and give the same answers. That command
/// declines an elicitation.
fn stands_alone(exchange: &Exchange) -> bool {
    let asks_for = |method| exchange.messages().any(|it| it.text.contains(method));
    match exchange.probe() {
        DECLINING => {
            exchange.started_task().is_none() && !asks_for("sampling/") && !asks_for("roots/list")
        }
        // A captured value comes from an earlier call.
        probe => {
            SINGLE_CALLS.contains(&probe)
                && exchange.request.template.is_none()
                && !exchange.request.sources.iter().any(|(_, source)| source.is_live())
        }
    }
}

/// Whether the server asked for input, or logged unasked. Without `--plain`, `mcpbench call` would
/// allow both.
fn depends_on_the_client(exchange: &Exchange) -> bool {
    let has_logged = exchange.others.iter().any(|it| it.method() == Some("notifications/message"));
    exchange.needs_input()
        || exchange.others.iter().any(|message| message.is_request())
        || (has_logged && !blame::asks_for_logs(exchange) && exchange.revision.is_modern())
}
