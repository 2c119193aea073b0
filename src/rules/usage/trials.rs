//! Reads what came of requests that had worked before, and were then sent in another way.

use crate::guess::sdk;
use crate::model::Level;
use crate::record::probes::{CONTROL, CONTROL_CALL, NEW_SOCKET, ODD_ID};
use crate::record::variations::Variation;
use crate::record::{Disposition, Exchange, Failure, ProbeSet};
use crate::rules::Judge;
use crate::secrets;

/// The exchanges of `scenario`. An exit is left to `rpc/crash`.
pub(crate) fn exchanges<'a>(j: &mut Judge<'a>, scenario: ProbeSet) -> Vec<&'a Exchange> {
    let own = j.all_exchanges().filter(|x| x.sent.scenario == scenario.id());
    let (exits, rest): (Vec<_>, _) = own.partition(|x| x.has_exited());
    if let Some(exit) = exits.first()
        && !j.defers_to("rpc/crash")
    {
        j.fail("exit", sentence(exit)).on(exit);
    }
    rest
}

/// Says what came of the request, as in "`search` with non-ASCII text got no reply".
pub(crate) fn sentence(exchange: &Exchange) -> String {
    let got = match (&exchange.failure, exchange.disposition()) {
        (Some(Failure::Exited(how)), _) => format!("no reply, and the server {how}"),
        (Some(Failure::Silent(_)), _) => "no reply".into(),
        (_, Some(Disposition::Lost)) => format!("{} with no response in it", exchange.outcome()),
        (Some(failure @ Failure::Network(_)), _) => format!("no reply ({failure})"),
        _ => match secrets::brief(&exchange.words()) {
            words if words.is_empty() => exchange.outcome(),
            words => format!("{} ({words})", exchange.outcome()),
        },
    };
    format!("`{}` {} got {got}", exchange.subject(), exchange.request.case)
}

/// Whether the reply never came. `http/body` reports one that came and could not be read.
pub(crate) fn is_lost(j: &mut Judge, exchange: &Exchange) -> bool {
    exchange.disposition() == Some(Disposition::Lost) && !j.defers_unreadable_body(exchange)
}

/// Whether a request was refused before any handler saw it. A tool's own refusal does not count.
pub(crate) fn is_shut_out(exchange: &Exchange) -> bool {
    exchange.disposition() == Some(Disposition::Refused)
        && (!exchange.is_call() || exchange.reply.is_none())
}

/// The requests with `variation` that were lost, or that fared worse than their control twice.
pub(crate) fn failures<'a>(
    j: &mut Judge,
    exchanges: &[&'a Exchange],
    variation: Variation,
) -> Vec<&'a Exchange> {
    let (mut failures, mut control) = (Vec::new(), None::<&Exchange>);
    let has_string_id = |x: &Exchange| x.id().is_some_and(|id| id.is_string());
    let refuses_string_ids = j.probed(ODD_ID).any(|x| has_string_id(x) && x.is_refused());
    let loses_sessions =
        j.record.exchanges().any(|x| x.probe() == NEW_SOCKET && x.status() == Some(404));
    for exchange in exchanges.iter().copied().filter(|x| x.request.case == variation.words) {
        if refuses_string_ids && has_string_id(exchange) && j.defers_to("rpc/id-type") {
            continue;
        }
        // A varied request may go out on a socket of its own.
        if exchange.status() == Some(404) && loses_sessions && j.defers_to("http/session-affinity")
        {
            continue;
        }
        if matches!(exchange.probe(), CONTROL | CONTROL_CALL) {
            control = Some(exchange);
            continue;
        }
        let is_own =
            |it: &&Exchange| (it.revision, it.subject()) == (exchange.revision, exchange.subject());
        let usual = control.take().filter(is_own).and_then(Exchange::disposition);
        if is_lost(j, exchange) || (usual.is_some() && exchange.disposition() > usual) {
            failures.push(exchange);
        }
    }
    failures
}

/// Judges each variation. A refusal has the level beside it, and a lost reply is an error unless
/// the server was free to refuse.
pub(crate) fn judge(j: &mut Judge, scenario: ProbeSet, variations: &[(Variation, Level, &str)]) {
    let exchanges = exchanges(j, scenario);
    let mut varied = exchanges.iter().filter(|x| !matches!(x.probe(), CONTROL | CONTROL_CALL));
    j.pass_if(varied.any(|x| x.result().is_some()));
    for (variation, level, fix) in variations {
        for exchange in failures(j, &exchanges, *variation) {
            let level = match exchange.disposition() {
                Some(Disposition::Lost) if !exchange.probe().provokes() => Level::Error,
                Some(Disposition::Failed) => Level::Warning.max(*level),
                _ => *level,
            };
            let body = exchange.stray.as_ref().map(|it| it.text.to_string());
            match sdk::refusing(&body.unwrap_or_else(|| exchange.words())) {
                Some(sdk) => j.fail(variation.key, sentence(exchange)).default_of(sdk),
                None => j.fail(variation.key, sentence(exchange)).at_most(level).fix(*fix),
            }
            .on(exchange);
        }
    }
}
