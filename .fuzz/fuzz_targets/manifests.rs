//! A `server.json` or a bundle's manifest, judged without a launch.

#![no_main]

use mcpbench::internals::config::release;
use mcpbench::internals::model::TargetReport;
use mcpbench::internals::record::Record;
use mcpbench::internals::rules::{self, publish::Directory};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Some(mut target) = release::read(file.path()) else { return };
    target.audit.directories = Some(vec![Directory::Registry, Directory::Mcpb]);
    let (record, report) = (Record::default(), TargetReport::default());
    for rule in rules::all().iter().filter(|rule| rule.id.starts_with("publish/")) {
        rules::judge(rule, target.criteria(), &record, (&report).into());
    }
});
