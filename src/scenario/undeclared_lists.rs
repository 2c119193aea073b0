//! Lists the resources and prompts of a server that declares none.

use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::probes::UNDECLARED_LIST;

pub(super) async fn run(session: &mut Session<'_>) {
    for kind in [ListKind::Resources, ListKind::Prompts] {
        if !session.declares(kind.capability()) {
            session.list(UNDECLARED_LIST, kind, true).await;
        }
    }
}
