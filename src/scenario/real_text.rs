//! Text that is not ASCII, in each form in which it arrives. An id always comes back, so it shows
//! what the server has read even where no tool may be called.

use super::overlap;
use super::variation::{OWN_KEY, Usual, free_text};
use crate::caller::{AnsweredCall, Session};
use crate::record::inputs::{END, START, TEXT, echo};
use crate::record::probes::VARIED_CALL;
use crate::record::variations::{ESCAPED, RAW, SEPARATOR, SPLIT, Variation};
use crate::record::{Disposition, Exchange, Spelling};

const FORMS: [(Variation, Spelling); 3] =
    [(RAW, Spelling::Usual), (ESCAPED, Spelling::Escaped), (SPLIT, Spelling::Split)];

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let (text, mut light) = (format!("{START} {TEXT} {END}"), Usual::light(session));
    light.request = light.request.meta(OWN_KEY, START);
    light.vary(session, RAW, light.copy().meta(OWN_KEY, &*text)).await?;
    let takes_strings = session.has_served_a_string_id();
    for (variation, spelling) in FORMS {
        let id = format!("mcpbench-{} {text}", variation.key);
        let varied =
            if takes_strings { light.copy().id(id) } else { light.copy().meta(OWN_KEY, &*text) };
        light.vary(session, variation, varied.spelled(spelling)).await?;
    }
    if in_arguments(session, &text).await.is_none() && session.is_broken() {
        return None;
    }
    let separated = light.copy().meta(OWN_KEY, format!("{START}\u{2028}{END}"));
    light.vary(session, SEPARATOR, separated).await.map(drop)
}

/// Each handler gets the raw text, and one, if possible one that gives it back, the other forms.
async fn in_arguments(session: &mut Session<'_>, text: &str) -> Option<()> {
    let answered = session.repeatable(1);
    let takers = answered.iter().filter(|it| it.is_quick());
    let takers = takers.filter_map(|it| Some((it, free_text(it, text.chars().count())?)));
    let mut tried = Vec::new();
    for taker in takers.take(session.most_repeats()) {
        let exchange = send(session, taker, text, FORMS[0]).await?;
        tried.push((taker, echo(&exchange.words()).is_some()));
    }
    if let Some((taker, _)) = tried.into_iter().min_by_key(|(_, echoes)| !echoes) {
        for form in &FORMS[1..] {
            // The ids have shown these forms already, so other checks come first.
            if session.room_to_repeat(taker.0) > 2 * overlap::CALLS_OF_A_TOOL {
                send(session, taker, text, *form).await?;
            }
        }
    }
    Some(())
}

async fn send(
    session: &mut Session<'_>,
    (answered, name): (&AnsweredCall, &str),
    text: &str,
    (variation, spelling): (Variation, Spelling),
) -> Option<Exchange> {
    let mut usual = Usual::call(answered);
    // A handler may well find nothing under this text.
    usual.disposition = usual.disposition.max(Disposition::Failed);
    let saying = |text: &str| answered.call.changed([(name, text.into())]).request(VARIED_CALL);
    usual.request = saying(&format!("{START} {END}"));
    let varied = saying(text).spelled(spelling);
    usual.vary(session, variation, varied).await
}
