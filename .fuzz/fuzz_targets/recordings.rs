//! A HAR file, with its bodies decoded, scrubbed and made ready for matching.

#![no_main]

use mcpbench::internals::backend::Recording;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let _ = Recording::read(file.path());
});
