//! How well a request fared, for comparing it with the same request in other circumstances.

use super::{Exchange, Failure};

/// What the server did with a request, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disposition {
    Served,
    /// The tool said that it had failed.
    Failed,
    /// The server sent a JSON-RPC error, or an HTTP error in place of a response.
    Refused,
    Lost,
}

impl Exchange {
    /// `None` if an exit, a limit, a gateway or a redirect has kept it from showing anything.
    pub fn disposition(&self) -> Option<Disposition> {
        if self.was_cut_off() || self.was_turned_away() || self.has_exited() {
            return None;
        }
        match (self.status(), &self.failure) {
            (Some(300..400), _) => None,
            (Some(400..), _) => Some(Disposition::Refused),
            (_, Some(Failure::Silent(_) | Failure::NoMessage(_))) => Some(Disposition::Lost),
            _ if self.error().is_some() => Some(Disposition::Refused),
            _ if self.has_failed() => Some(Disposition::Failed),
            _ => self.result().map(|_| Disposition::Served),
        }
    }
}
