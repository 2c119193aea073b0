//! All that the tests, the benches and the fuzzer reach, under the paths that it has in the crate.
//! Everything else is private, so that the compiler finds dead code.

pub mod auth {
    pub use crate::auth::Authority;
}
pub mod backend {
    pub use crate::backend::Recording;
}
pub mod caller {
    pub use crate::caller::{Caller, Calls, Ledger};
}
pub mod client {
    pub use crate::client::Connection;
}
pub mod config {
    pub mod file {
        pub use crate::config::file::{read, schema};
    }
    pub mod hosts {
        pub use crate::config::hosts::read;
    }
    pub mod release {
        pub use crate::config::release::read;
    }
}
pub mod gate {
    pub use crate::gate::{Policy, against_baseline, fails};
}
pub mod measure {
    pub mod stats {
        pub use crate::measure::stats::{median, median_interval};
    }
    pub mod weights {
        pub use crate::measure::weights::weigh_tools;
    }
}
pub mod model {
    pub use crate::model::{Loads, Report, TargetDiff, TargetReport, TimingChange, TimingVerdict};
}
pub mod protocol {
    pub use crate::protocol::{ListKind, Revision};
    pub mod headers {
        pub use crate::protocol::headers::{annotation_problem, parameters};
    }
    pub mod json {
        pub use crate::protocol::json::{compact, map_strings, quote, reparse};
    }
    pub mod oauth {
        pub use crate::protocol::oauth::Challenge;
    }
    pub mod shape {
        pub use crate::protocol::shape::{Violation, check_notification, check_result};
    }
    pub mod validate {
        pub use crate::protocol::validate::mismatch;
    }
}
pub mod record {
    pub use crate::record::{Probe, Record, Request, Spelling};
}
pub mod render {
    pub use crate::render::{Format, render, render_document};
    pub mod document {
        pub use crate::render::document::{Block, Document, spans};
    }
    pub mod sections {
        pub use crate::render::sections::{Detail, document};
    }
}
pub mod rules {
    pub use crate::rules::{all, find, judge, selected};
    pub mod host {
        pub mod limits {
            pub use crate::rules::host::limits::{Holds, Host, Limit, all, hosts};
        }
    }
    pub mod publish {
        pub use crate::rules::publish::Directory;
    }
}
pub mod runner {
    pub use crate::runner::{Plan, Target, audit, examine, finish};
    pub mod from_trace {
        pub use crate::runner::from_trace::judge;
    }
}
pub mod scenario {
    pub mod arguments {
        pub use crate::scenario::arguments::{plain, wrong_typed};
    }
    pub mod generate {
        pub use crate::scenario::generate::Input;
    }
}
pub mod secrets {
    pub use crate::secrets::{REDACTED, add, add_url, excerpt, find, redact};
}
pub mod text {
    pub use crate::text::thousands;
}
pub mod transport {
    pub use crate::transport::{Command, Dialer, Endpoint, Surroundings};
    pub mod events {
        pub use crate::transport::events::Events;
    }
    pub mod framing {
        pub use crate::transport::framing::{Lines, classify};
    }
    pub mod trace {
        pub use crate::transport::trace::{SavedTrace, Trace};
    }
    pub mod tree {
        pub use crate::transport::tree::Table;
    }
}
