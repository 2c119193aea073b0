//! `pattern!` compiles on first use, so a mistake in a rare branch would otherwise reach users as a panic.

use std::fs;
use std::path::Path;

use regex::Regex;

fn sources(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => {
            vec![fs::read_to_string(path).unwrap()]
        }
        Err(_) => Vec::new(),
    }
}

#[test]
fn every_literal_pattern_compiles() {
    let literal = r##"(?s)pattern!\(\s*(?:r#"(.*?)"#|r"(.*?)"|"((?:[^"\\]|\\.)*)")"##;
    let (literal, continuation) = (Regex::new(literal).unwrap(), Regex::new(r"\\\n\s*").unwrap());
    let mut count = 0;
    for source in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        for found in literal.captures_iter(&source) {
            let pattern: String = match found.get(1).or(found.get(2)) {
                Some(raw) => raw.as_str().into(),
                None => serde_json::from_str(&format!(
                    "\"{}\"",
                    continuation.replace_all(&found[3], "")
                ))
                .unwrap(),
            };
            Regex::new(&pattern).unwrap();
            count += 1;
        }
    }
    assert!(count > 50, "only {count} patterns were found");
}
