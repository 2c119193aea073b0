//! A tool's input schema, and the arguments that are made from it.

#![no_main]

use mcpbench::internals::caller::Calls;
use mcpbench::internals::protocol::{Revision, headers, json};
use mcpbench::internals::scenario::arguments;
use mcpbench::internals::scenario::generate::Input;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let schema = json::reparse(text);
    if !schema.is_object() {
        return;
    }
    if let Ok(plain) = arguments::plain(&schema) {
        arguments::wrong_typed(&schema, &plain);
        headers::parameters(&schema, &plain);
    }
    headers::annotation_problem(&schema);
    let tool = serde_json::json!({"inputSchema": schema});
    let _ = Input::of(&tool, Revision::NEWEST).cases(&Calls::default(), 12);
});
