//! Splits a command line into words.

use shell_words::ParseError;

/// Splits as a POSIX shell would, except that on Windows a backslash is part of a path.
pub(crate) fn split(line: &str) -> Result<Vec<String>, ParseError> {
    if cfg!(windows) { split_keeping_backslashes(line) } else { shell_words::split(line) }
}

fn split_keeping_backslashes(line: &str) -> Result<Vec<String>, ParseError> {
    // No argument can hold a NUL, so it is free to stand in.
    let words = shell_words::split(&line.replace('\\', "\0"))?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_keep_their_backslashes() {
        let line =
            r#""C:\Program Files\nodejs\node.exe" dist\index.js \\host\share "D:\my notes\""#;
        let words = [
            r"C:\Program Files\nodejs\node.exe",
            r"dist\index.js",
            r"\\host\share",
            r"D:\my notes\",
        ];
        assert_eq!(split_keeping_backslashes(line).unwrap(), words);
    }
}
