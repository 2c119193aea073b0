//! What the first line of a program's file says about why a Unix system cannot start it.

use std::path::Path;

use crate::text;

/// Continues a sentence that starts with the program's name, and ends with the remedy.
pub(crate) fn defect(program: &Path) -> Option<String> {
    let line = text::first_line_of(program).filter(|_| !cfg!(windows))?;
    Some(match line.strip_prefix("#!") {
        Some(_) if line.ends_with('\r') => {
            "has a `#!` line that ends in CR LF; save it with LF".into()
        }
        Some(command) => {
            let interpreter = command.split_whitespace().next()?;
            (!Path::new(interpreter).exists()).then(|| {
                format!("names `{interpreter}` in its `#!` line, and there is no such file")
            })?
        }
        None if line.starts_with("\u{feff}#!") => {
            "has a byte order mark before its `#!`; save it as UTF-8 without one".into()
        }
        None => "has no `#!` line; start it with one, such as `#!/usr/bin/env node`".into(),
    })
}
