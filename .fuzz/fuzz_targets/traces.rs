//! A saved trace, judged by every rule that it can feed.

#![no_main]

use mcpbench::internals::render::{self, Format};
use mcpbench::internals::runner::from_trace;
use mcpbench::internals::transport::trace::SavedTrace;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(trace) = SavedTrace::read(bytes) {
        render::render(&from_trace::judge(&trace), Format::Text);
    }
});
