//! Mirrored arguments that a call leaves out.

use crate::protocol::{ListKind, MODERN, codes, headers, json};
use crate::rules::Needs::Passive;
use crate::rules::{CALLS, Judge, Rule};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "http/header-absent",
    revisions: MODERN,
    needs: Passive(CALLS),
    spec: "basic/transports/streamable-http#server-behavior-for-custom-headers",
    summary: "the server demands the header of a mirrored argument that the call does not have",
    why: "A client must leave that header out, so the argument stops being optional.",
    fix: "Expect an `Mcp-Param` header only where the argument is present and not null.",
    idle: "no tool that was called has an optional mirrored argument",
    check,
    ..Rule::ERROR
}];

fn check(j: &mut Judge) {
    let mut mirrored = indexmap::IndexSet::new();
    for tool in j.tools() {
        let properties = json::entries(&tool["inputSchema"]["properties"]);
        let names = properties.filter(|(_, it)| it[headers::ANNOTATION].is_string());
        mirrored.extend(names.map(|(name, _)| (ListKind::Tools.identity(tool), name)));
    }
    for call in j.tool_calls().filter(|x| x.reply.is_some()) {
        let is_absent = |name: &str| call.request.params["arguments"][name].is_null();
        let absent =
            mirrored.iter().find(|(tool, name)| *tool == call.subject() && is_absent(name));
        let Some((tool, name)) = absent else { continue };
        j.expect(call.error_code() != Some(codes::HEADER_MISMATCH), call, "demanded", || {
            format!("`{tool}` without the optional `{name}` got {}", call.outcome())
        });
    }
}
