//! How generated calls came about, which their exchanges do not show.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Omission, Sent};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Generated {
    /// The calls, in the order in which they were made.
    pub calls: Vec<GeneratedCall>,
    /// The tools that got fewer calls than there were for them.
    pub cut_short: Vec<(String, Omission)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GeneratedCall {
    pub sent: Arc<Sent>,
    /// The place of the first call on the same connection.
    pub first: usize,
    /// The JSON pointer of each argument that a result gave, and the place of that result's call.
    pub reused: Vec<(String, usize)>,
    pub succeeded: bool,
}

impl Generated {
    pub fn append(&mut self, later: Self) {
        let offset = self.calls.len();
        for mut call in later.calls {
            call.first += offset;
            call.reused.iter_mut().for_each(|(_, source)| *source += offset);
            self.calls.push(call);
        }
        self.cut_short.extend(later.cut_short);
    }
}

impl GeneratedCall {
    pub fn tool(&self) -> &str {
        self.sent.request.params["name"].as_str().unwrap_or_default()
    }
}
