//! What the report says of a sandbox.

use crate::model::Sandbox;
use crate::transport::{Endpoint, scratch};

/// What the server has written so far.
pub(crate) fn writes(endpoint: &Endpoint) -> Option<Sandbox> {
    let mut described = endpoint.sandbox()?.journal.describe();
    let writes = &mut described.writes;
    writes.iter_mut().for_each(|write| write.path = scratch::mask(&write.path).into_owned());
    writes.sort_by(|a, b| (&a.path, &a.tool).cmp(&(&b.path, &b.tool)));
    writes.dedup_by(|a, b| (&a.path, &a.tool) == (&b.path, &b.tool));
    Some(described)
}
