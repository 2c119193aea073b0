//! What only generated calls show: a tool that works on some valid arguments and breaks on others.

use std::collections::HashSet;

use crate::guess::{Guess, cause};
use crate::model::Level;
use crate::protocol::{codes, json, validate};
use crate::record::ProbeSet::{GeneratedCalls, ToolCalls};
use crate::record::probes::{CALL, GENERATED, GENERATED_INVALID, SCRIPTED};
use crate::record::{Exchange, Failure};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};
use crate::{secrets, text};

const ON_GENERATED: Rule = Rule {
    needs: Probes(&[ToolCalls, GeneratedCalls]),
    spec: "server/tools#error-handling",
    idle: "no call was generated; --sandbox and --examples generate them",
    ..Rule::WARNING
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/internal-error",
        summary: "arguments that fit a tool's schema run into a programming error",
        why: "A model may send whatever the schema allows, and cannot correct its call from such an error. A refusal in the tool's own words and a backend that is down do not count.",
        fix: "Handle these arguments, or rule them out in the schema.",
        check: internal_error,
        ..ON_GENERATED
    },
    Rule {
        id: "result/hang",
        summary: "a tool that works on some valid arguments never answers on others",
        why: "The host waits for its whole time-out. The call is repeated on a new launch with four times --call-timeout. A tool that reports progress does not count.",
        fix: "Find the loop or the wait that these arguments start. For long work, send progress.",
        check: hang,
        ..ON_GENERATED
    },
    Rule {
        id: "result/unenforced-limit",
        spec: "server/tools#security-considerations",
        summary: "a call succeeds with a value that its schema rules out",
        why: "A tool may well clamp or ignore such a value. If it uses it, a model takes a wrong answer for a right one.",
        fix: "Validate arguments against the whole schema, or leave out a limit that does not hold.",
        level: Level::Note,
        idle: "no generated call broke a limit of its schema",
        check: |j| {
            for call in j.answered(GENERATED_INVALID).filter(|x| !x.needs_input()) {
                j.expect(call.has_failed(), call, "accepted", || {
                    format!("`{}` succeeded with a value that its schema rules out", call.subject())
                });
            }
        },
        ..ON_GENERATED
    },
];

fn internal_error(j: &mut Judge) {
    let with_result = j.answered(GENERATED).filter(|x| x.result().is_some());
    let with_result: HashSet<_> = with_result.map(Exchange::subject).collect();
    let mut tools = None;
    // A plain call that works is not enough for a pass. One that hits a programming error is enough
    // for a finding.
    for call in j.answered(CALL).chain(j.answered(SCRIPTED)).filter(|x| x.has_failed()) {
        let (name, said) = (call.subject(), all_words(call));
        let found = cause::programming_error(&said, &call.request.params).and_then(Guess::sure);
        let Some(found) = found else { continue };
        let tools = tools.get_or_insert_with(|| j.tools_by_name());
        let is_valid = tools.get(&(call.revision, name)).is_some_and(|it| {
            let (schema, sent) = (&it["inputSchema"], &call.request.params["arguments"]);
            super::handlers::mismatch(call, schema).is_none()
                && validate::mismatch(schema, call.revision, sent) == Ok(None)
        });
        if is_valid {
            let message =
                format!("On valid arguments, `{name}` failed with: {}", secrets::brief(&found));
            j.fail(&text::words(&found).join("-"), message).on(call);
        }
    }
    for call in j.answered(GENERATED) {
        j.pass();
        let Some(said) = call.has_failed().then(|| all_words(call)) else { continue };
        let (name, params) = (call.subject(), &call.request.params);
        let in_reply = cause::programming_error(&said, params).map(|it| (it, "failed with"));
        let in_log = || {
            let guess = cause::masked_error(&said, call.logged.as_ref()?, params)?;
            Some((guess, "failed without a reason, and logged"))
        };
        if let Some((guess, deed)) = in_reply.or_else(in_log) {
            let Some(found) = guess.sure() else { continue };
            let message =
                format!("On valid arguments, `{name}` {deed}: {}", secrets::brief(&found));
            j.fail(&text::words(&found).join("-"), message).on(call);
        } else if call.error_code() == Some(codes::INTERNAL_ERROR)
            && with_result.contains(name)
            && cause::refusal(&said).or(cause::backend(&said, params)).is_none()
        {
            let message =
                format!("On valid arguments, `{name}` got error -32603: {}", secrets::brief(&said));
            j.fail(name, message).on(call);
        }
    }
}

/// Some SDKs put the exception into an error's `data`.
fn all_words(call: &Exchange) -> String {
    let mut words = call.words();
    call.error()
        .iter()
        .for_each(|it| json::each_string(&it["data"], &mut |text| words += &format!("\n{text}")));
    text::clip(&words, 4_000).into_owned()
}

fn hang(j: &mut Judge) {
    let working = j.answered(GENERATED).filter(|x| !x.has_failed() && !x.late);
    let working: HashSet<_> = working.map(Exchange::subject).collect();
    for call in j.probed(GENERATED).filter(|x| working.contains(x.subject())) {
        j.pass();
        if let (Some(Failure::Silent(waited)), []) = (&call.failure, &call.others[..]) {
            let (name, waited) = (call.subject(), text::millis(text::to_ms(*waited)));
            j.fail(
                name,
                format!("`{name}` works on other arguments, and gave no answer within {waited}"),
            )
            .on(call);
        }
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use serde_json::json;

    use super::*;
    use crate::protocol::Revision;
    use crate::record::{Event, Request};
    use crate::rules::testing::Case;

    fn working() -> Case {
        Case::stdio(Revision::NEWEST_LEGACY).call(GENERATED, "sum").result(json!({"content": []}))
    }

    fn failing(case: Case, said: &str) -> String {
        let error = json!({"error": {"code": -32603, "message": said}});
        let call = Request::tool_call(GENERATED, &json!({"name": "sum"}), json!({"code": "test"}));
        case.send(call).reply(error).judge("result/internal-error")
    }

    #[test]
    fn a_programming_error_is_keyed_by_its_cause() {
        assert_snapshot!(failing(working(), "Cannot read properties of undefined (reading 'id')"), @"cannot-read-properties-of-undefined-reading-id: On valid arguments, `sum` failed with: Cannot read properties of undefined (reading 'id')");
        assert_snapshot!(failing(working(), "Error executing tool sum: list index out of range"), @"list-index-out-of-range: On valid arguments, `sum` failed with: list index out of range");
        assert_snapshot!(failing(working(), "Internal error"), @"sum: On valid arguments, `sum` got error -32603: Internal error");
    }

    #[test]
    fn a_refusal_a_dead_backend_and_a_tool_that_never_works_are_none() {
        for said in [
            "Ticket not found",
            "fetch failed",
            "EISDIR: illegal operation",
            "ReferenceError: test is not defined",
        ] {
            assert_eq!(failing(working(), said), "pass", "{said}");
        }
        assert_eq!(failing(Case::stdio(Revision::NEWEST_LEGACY), "Internal error"), "pass");
    }

    #[test]
    fn an_exception_that_the_reply_hides_is_found_in_the_log() {
        let judge = |said: &str, log: &str| {
            let call =
                Request::tool_call(GENERATED, &json!({"name": "sum"}), json!({"code": "test"}));
            let result = json!({"content": [{"type": "text", "text": said}], "isError": true});
            let case = working().send(call).result(result);
            case.event(Event::Logged(log.into())).judge("result/internal-error")
        };
        const MASK: &str = "Error executing tool sum";
        const LOG: &str = "Traceback (most recent call last):\n    return rows[0]\nIndexError: list index out of range";
        let found = "index-error: On valid arguments, `sum` failed without a reason, and logged: IndexError";
        assert_eq!(judge(MASK, LOG), found);
        assert_eq!(judge("An error occurred invoking 'sum'.", LOG), found);
        assert_eq!(judge(MASK, &format!("{LOG}\nUnexpectedToolError: {MASK}")), found);
        assert_eq!(judge("There is nothing to add up", LOG), "pass");
        assert_eq!(judge(MASK, &format!("{LOG}\nValueError: no rows were given")), "pass");
        assert_eq!(judge(MASK, &format!("Connection refused\n{LOG}")), "pass");
        assert_eq!(judge(MASK, "NameError: name 'test' is not defined"), "pass");
    }

    #[test]
    fn a_tool_that_reports_progress_does_not_hang() {
        let silence = Failure::Silent(std::time::Duration::from_secs(3));
        let slow = || working().call(GENERATED, "sum");
        assert_snapshot!(slow().fail(silence.clone()).judge("result/hang"), @"sum: `sum` works on other arguments, and gave no answer within 3,000 ms");
        let progress = json!({"method": "notifications/progress"});
        assert_snapshot!(slow().message(progress).fail(silence).judge("result/hang"), @"pass");
    }
}
