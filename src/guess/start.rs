//! Why a server did not start, or did not find something, by the words of its log or its reply.

use super::Confidence::*;
use super::Guess;
use crate::pattern;

/// What a runtime says that it cannot find.
#[derive(Clone, Copy)]
pub(crate) enum Missing<'a> {
    Script(&'a str),
    Module(&'a str),
    /// A file that the server's own code opens.
    Data(&'a str),
}

/// What the last match of `cue` in `log` captures.
fn last_named<'a>(log: &'a str, cue: &regex::Regex) -> Option<&'a str> {
    Some(cue.captures_iter(log).last()?.iter().skip(1).flatten().next()?.as_str())
}

pub(crate) fn missing(log: &str) -> Option<Missing<'_>> {
    let script = pattern!(
        r"can't open file '([^']+)': \[Errno 2\]|Cannot find module '((?:[/.]|[A-Z]:\\)[^']*)'"
    );
    let module = pattern!(
        r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)'|cannot load such file -- (\S+)"
    );
    let data = pattern!(r"[Nn]o such file or directory(?:, \w+|:) '([^']+)'");
    (last_named(log, script).map(Missing::Script))
        .or_else(|| last_named(log, module).map(Missing::Module))
        .or_else(|| last_named(log, data).map(Missing::Data))
}

/// The cause that the `log` of a failed start shows, with its remedy. Not yet redacted.
pub(crate) fn failed_start(log: &str) -> Option<Guess> {
    let named = |cue| last_named(log, cue);
    let (confidence, words) = if pattern!(
        r"(?m)env: .{1,60}(?:\\r|\r|\^M)\W{0,2}: No such file|(?:\^M|\r): bad interpreter|\$'\\r': command not found"
    )
    .is_match(log)
    {
        (High, "a script that it runs has CR LF line ends; save it with LF".into())
    } else if pattern!(
        r"(?m): (?:line )?\d+: (?:(?:import|use strict|const|from|require|//|/\*\*?): (?:(?:command )?not found|[Ii]s a directory|Permission denied)|[Ss]yntax error(?::| near unexpected token) (?:word unexpected|.\(.))"
    )
    .is_match(log)
    {
        let remedy = "give it a first line such as `#!/usr/bin/env node`";
        (Medium, format!("a shell seems to have run a script that has no `#!` line; {remedy}"))
    } else if let Some(name) = named(pattern!(r"(?m)^(?:\S*/)?env: \W?([\w.+-]+)\W?: No such file")) {
        (High, format!("its `#!` line names `{name}`, which is not on PATH"))
    } else if let Some(file) =
        named(pattern!(r"(?m)^(?:\S*/)?(?:ba|da|z)?sh: (?:(?:line )?\d+: )?(\S+): Permission denied"))
    {
        (Medium, format!("`{file}` seems to lack the run bit, which `chmod +x` sets"))
    } else if let Some(Missing::Script(file)) = missing(log) {
        (High, format!("the file `{file}` is missing; build it, or correct its path"))
    } else if let Some(Missing::Module(module)) = missing(log) {
        let remedy = "install it, and declare it as a dependency";
        (High, format!("the module `{module}` is missing; {remedy}"))
    } else {
        let library = named(pattern!(r"loading shared libraries: ([^:\s]+)|Library not loaded: (\S+)"))?;
        (High, format!("the library `{library}` is missing"))
    };
    Some(Guess { words, confidence })
}

pub(crate) enum Lack {
    Program,
    File,
}

/// What a call that has failed could not find. It is evidence only if the same call has worked
/// elsewhere.
pub(crate) fn lack(said: &str) -> Option<Lack> {
    let program = pattern!(
        r"spawn(?:Sync)? \S+ ENOENT|command not found|: \S+: not found|executable file not found|not (?:found )?(?:in|on) \$?PATH|No such file or directory: '[\w-]+'"
    );
    let file = pattern!(
        r"(?i)ENOENT|no such file|FileNotFound|unable to open database|no such table|cannot find the (?:file|path)"
    );
    match program.is_match(said) {
        true => Some(Lack::Program),
        false => file.is_match(said).then_some(Lack::File),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_shells_and_runtimes_are_explained() {
        for (log, expected) in [
            ("/usr/bin/env: ‘node\\r’: No such file or directory", "CR LF"),
            ("env: node\r: No such file or directory", "CR LF"),
            ("sh: ./a: /bin/sh^M: bad interpreter: No such file or directory", "CR LF"),
            ("/a/.bin/b: 1: import: not found", "no `#!`"),
            ("/a/.bin/b: line 1: use strict: command not found", "no `#!`"),
            ("/a/.bin/b: 3: Syntax error: \"(\" unexpected", "no `#!`"),
            ("/usr/bin/env: 'node': No such file or directory", "`node`, which is not on PATH"),
            ("sh: 1: notes-mcp: Permission denied", "`notes-mcp` seems to lack the run bit"),
            ("Error: Cannot find module '/a/dist/index.js'", "file `/a/dist/index.js`"),
            ("Cannot find package 'zod' imported from /a/b.js", "module `zod`"),
            ("ModuleNotFoundError: No module named 'httpx'", "module `httpx`"),
            ("a: error while loading shared libraries: libssl.so.3: cannot", "`libssl.so.3`"),
        ] {
            let words = failed_start(log).map(|it| it.words).unwrap_or_default();
            assert!(words.contains(expected), "{log}: {words}");
        }
        for log in ["NOTES_KEY is not set", "open /etc/notes: Permission denied", ""] {
            assert_eq!(failed_start(log), None);
        }
    }
}
