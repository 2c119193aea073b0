//! The same request as other clients write it.

use serde_json::json;

use super::variation::{OWN_KEY, Usual};
use crate::caller::Session;
use crate::protocol::{Transport, meta};
use crate::record::variations::{
    CARRIAGE_RETURN, DIGITS_ID, EMPTY_PARAMS, LARGE_ID, META, REARRANGED, SLASHES, UNKNOWN_MEMBER,
};
use crate::record::{Request, Spelling, Standing};

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let (light, list) = (Usual::light(session), Usual::list(session));
    let mut variations = vec![
        (&light, REARRANGED, light.copy().spelled(Spelling::Rearranged)),
        // Milliseconds since 1970, which do not fit in 32 bits.
        (&light, LARGE_ID, light.copy().id(1_767_225_600_000_u64)),
        (&list, SLASHES, list.copy().spelled(Spelling::EscapedSlashes)),
    ];
    if session.has_served_a_string_id() {
        variations.push((&light, DIGITS_ID, light.copy().id("900001")));
    }
    if session.transport() == Transport::Stdio {
        variations.push((&light, CARRIAGE_RETURN, light.copy().spelled(Spelling::CarriageReturn)));
    }
    if !session.revision.is_modern() {
        variations.push((&list, EMPTY_PARAMS, list.copy().spelled(Spelling::EmptyParams)));
    }
    for (usual, variation, varied) in variations {
        usual.vary(session, variation, varied).await?;
    }
    let mut call = session.quick_repeatable().first().map(Usual::call);
    // The first call had a `_meta` too, which may be why it was refused.
    call.iter_mut().for_each(|it| it.standing = Standing::Served);
    for (usual, token) in [&list].into_iter().chain(&call).zip(0..) {
        let with_meta =
            usual.copy().meta(meta::PROGRESS_TOKEN, token).meta(OWN_KEY, json!({"turn": 1}));
        // A server that refuses `_meta` refuses any other member for the same reason.
        if usual.vary(session, META, with_meta).await?.result().is_some() {
            usual.vary(session, UNKNOWN_MEMBER, with_unknown_member(usual.copy())).await?;
        }
    }
    Some(())
}

fn with_unknown_member(mut request: Request) -> Request {
    request.params["laterAddition"] = true.into();
    request
}
