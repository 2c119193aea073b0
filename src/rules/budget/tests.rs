use std::time::Duration;

use insta::assert_snapshot;

use crate::limits::Limit;
use crate::model::{Resource, Size};
use crate::protocol::Revision;
use crate::record::probes::CALL;
use crate::record::{Failure, Probe};
use crate::rules::testing::Case;

#[test]
fn a_budget_does_not_pass_on_the_results_that_happened_to_be_weighed() {
    const ID: &str = "budget/result-tokens";
    let weighed = |tokens| {
        Case::stdio(Revision::NEWEST).with(|case| {
            let size = Size { chars: Some(1), tokens, ..Size::default() };
            case.report.resources.push(Resource { uri: "a:b".into(), size, ..Resource::default() });
            case.budgets.max_result_tokens = Some(10);
        })
    };
    assert_snapshot!(weighed(Some(10)).judge(ID), @"pass");
    assert_snapshot!(weighed(None).judge(ID), @"unverified: The result of `a:b` could not be weighed, so the budget cannot be shown to hold");
    assert_snapshot!(weighed(Some(1)).call(CALL, "c").fail(Limit::Message).judge(ID), @"unverified: The result of `c` could not be weighed (a message or line is over the limit of 32 MiB), so the budget cannot be shown to hold");
    assert_snapshot!(weighed(Some(1)).call(CALL, "c").fail(Failure::Silent(Duration::ZERO)).judge(ID), @"skip: `c` gave no result to weigh");
}

#[test]
fn an_image_alone_weighs_no_tokens() {
    let case = Case::stdio(Revision::NEWEST).with(|case| {
        let size = Size { binary_bytes: Some(3_000_000), ..Size::default() };
        case.report.resources.push(Resource { uri: "a:b".into(), size, ..Resource::default() });
        case.budgets.max_result_tokens = Some(10);
    });
    assert_snapshot!(case.judge("budget/result-tokens"), @"pass");
}

#[test]
fn what_was_not_measured_fails_its_budget_unless_the_time_ran_out() {
    let judge = |id, cut_short| {
        let case = Case::stdio(Revision::NEWEST).with(|Case { budgets, report, .. }| {
            report.cut_short = cut_short;
            (budgets.max_tokens, budgets.max_tool_tokens, budgets.max_result_tokens) =
                (Some(1), Some(1), Some(1));
            budgets.max_cold_start = Some(crate::setting::TimeSpan(Duration::ZERO));
        });
        case.judge(&format!("budget/{id}"))
    };
    for id in ["tokens", "tool-tokens", "result-tokens", "cold-start"] {
        assert!(judge(id, false).starts_with("unverified: "), "{id}");
        assert_eq!(judge(id, true), "skip: --max-time ran out");
    }
}

#[test]
fn a_revision_that_could_not_be_tried_is_not_said_to_be_unspoken() {
    let judge = |status| {
        let case = Case::http(Revision::NEWEST_LEGACY).connect(Revision::NEWEST);
        let case = case.ask(Probe::OPENING, "server/discover").head(status, &[]);
        case.with(|it| it.budgets.require_revision = Some(vec![Revision::NEWEST]))
            .judge("budget/revision")
    };
    assert_snapshot!(judge(400), @"2026-07-28: The server does not speak 2026-07-28, only 2025-11-25");
    assert_snapshot!(judge(502), @"2026-07-28: The server could not be shown to speak 2026-07-28: server/discover got HTTP 502");
}
