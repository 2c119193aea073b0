//! An `MCP-Protocol-Version` that does not exist.

use crate::caller::Session;
use crate::protocol::headers;
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::{BAD_VERSION, PLAIN_REQUEST};

pub(super) async fn run(session: &mut Session<'_>) {
    if session.has_served(PLAIN_REQUEST) {
        let request =
            session.plain(BAD_VERSION).header(headers::PROTOCOL_VERSION, NO_SUCH_REVISION);
        session.ask(request).await;
    }
}
