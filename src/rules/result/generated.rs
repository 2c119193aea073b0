//! What only generated calls show: a tool that works on some valid arguments and breaks on others.

use std::collections::HashSet;

use crate::protocol::{codes, json};
use crate::record::ProbeSet::{GeneratedCalls, ToolCalls};
use crate::record::probes::{GENERATED, GENERATED_INVALID};
use crate::record::{Exchange, Failure};
use crate::rules::{Judge, Rule};
use crate::{pattern, secrets, text};

const ON_GENERATED: Rule = Rule {
    needs: &[ToolCalls, GeneratedCalls],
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
        level: Rule::NOTE.level,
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
    for call in j.answered(GENERATED) {
        j.pass();
        let (name, said) = (call.subject(), call.has_failed().then(|| all_words(call)));
        let Some(said) = said.filter(|said| !is_about_a_backend(said)) else { continue };
        if let Some(found) = programming_error(&said) {
            let message =
                format!("On valid arguments, `{name}` failed with: {}", secrets::brief(found));
            j.fail(&cause(found), message).on(call);
        } else if call.error_code() == Some(codes::INTERNAL_ERROR)
            && with_result.contains(name)
            && !is_refusal(&said)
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

/// The words in which a runtime reports a mistake in the code.
fn programming_error(said: &str) -> Option<&str> {
    let of_runtimes = pattern!(
        r#"(?x)
        Cannot\ (?:read|set)\ propert(?:y|ies)\ .{0,60}?(?:undefined|null)(?:\ \((?:reading|setting)\ '\w+'\))?
        | Cannot\ destructure\ property\ '\w+' | Cannot\ convert\ undefined\ or\ null\ to\ object
        | [\w.$]+\ is\ not\ (?:a\ function|iterable|a\ constructor) | ReferenceError:\ \w+\ is\ not\ defined
        | Reduce\ of\ empty\ array | Invalid\ (?:array|string)\ length | Maximum\ call\ stack\ size\ exceeded
        | Invalid\ count\ value | Converting\ circular\ structure
        | \b(?:Key|Index|Attribute|ZeroDivision|UnboundLocal|Name|Recursion|Overflow|Assertion)Error\b
        | '\w+'\ object\ (?:has\ no\ attribute\ '\w+'|is\ not\ (?:subscriptable|iterable|callable))
        | (?:list|tuple|string)\ index\ out\ of\ range | pop\ from\ (?:an\ )?empty\ \w+
        | (?:max|min)\(\)\ (?:arg\ is\ an\ empty\ sequence|iterable\ argument\ is\ empty)
        | unsupported\ operand\ type | unhashable\ type | can\ only\ concatenate | (?:not\ enough|too\ many)\ values\ to\ unpack
        | name\ '\w+'\ is\ not\ defined | cannot\ access\ local\ variable\ '\w+' | referenced\ before\ assignment
        | maximum\ recursion\ depth | (?:^|:\ )(?:float\ |integer\ )?division\ (?:or\ modulo\ )?by\ zero$
        | runtime\ error:\ (?:index\ out\ of\ range|slice\ bounds|invalid\ memory\ address|integer\ divide) | interface\ conversion:
        | index\ out\ of\ bounds:\ the\ len | called\ `(?:Option|Result)::unwrap\(\)` | attempt\ to\ \w+\ with\ overflow
        | \b(?:NullPointer|NullReference|\w*IndexOutOf(?:Bounds|Range)|ClassCast|NoSuchElement)Exception\b
        | Object\ reference\ not\ set | undefined\ method\ .{1,60}?\ for\ nil"#
    );
    // A tool that runs the caller's text as code rightly reports that it means nothing.
    let is_about_our_word = |found: &str| {
        pattern!(r"(?i)\b(?:(?:test)+\d*|disk|alpha|note|weekly|x|na.ve|blue)'? is not")
            .is_match(found)
    };
    let found = of_runtimes.find(said)?.as_str().trim_start_matches([':', ' ']);
    Some(found).filter(|it| !is_about_our_word(it))
}

fn is_about_a_backend(said: &str) -> bool {
    pattern!(
        r"(?i-u)connect|fetch failed|network|unreachable|unavailable|socket|\bdns\b|getaddrinfo|resol(?:ve|ution)|timed? ?out|\bE(?:CONN|HOST|NET|AI_|NOTFOUND)|status code|\bhttp [45]\d\d"
    )
    .is_match(said)
}

/// Many servers give every refusal the code of an internal error.
fn is_refusal(said: &str) -> bool {
    pattern!(
        r"(?i-u)\b(?:invalid|unknown|unsupported|missing|require[ds]?|must|should|expected|only|no|not|cannot|can't|denied|exists?|already|empty|too|exceeds?|least|validation|provide|specify)\b|(?-i:\bE[A-Z]{4,}\b)"
    )
    .is_match(said)
}

fn cause(words: &str) -> String {
    text::words(words).join("-")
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
    use crate::rules::testing::Case;

    fn working() -> Case {
        Case::stdio(Revision::NEWEST_LEGACY).call(GENERATED, "sum").result(json!({"content": []}))
    }

    fn failing(case: Case, said: &str) -> String {
        let error = json!({"error": {"code": -32603, "message": said}});
        case.call(GENERATED, "sum").reply(error).judge("result/internal-error")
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
    fn a_tool_that_reports_progress_does_not_hang() {
        let silence = Failure::Silent(std::time::Duration::from_secs(3));
        let slow = || working().call(GENERATED, "sum");
        assert_snapshot!(slow().fail(silence.clone()).judge("result/hang"), @"sum: `sum` works on other arguments, and gave no answer within 3,000 ms");
        let progress = json!({"method": "notifications/progress"});
        assert_snapshot!(slow().message(progress).fail(silence).judge("result/hang"), @"pass");
    }
}
