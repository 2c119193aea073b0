//! Whether an argument takes a path, and of what.

use super::Confidence::{self, *};
use super::{by_cues, effect, first_group};
use crate::{pattern, text};

/// Stands among the extensions for a folder.
pub(crate) const FOLDER: &str = "";

/// Each extension of which there is a sample, with the words that ask for such a file.
const KINDS: [(&str, &str); 19] = [
    ("csv", "csv tsv tabular dataset dataframe"),
    ("xlsx", "xlsx excel workbook spreadsheet worksheet sheet"),
    ("docx", "docx"),
    ("pptx", "pptx powerpoint presentation slide"),
    ("pdf", "pdf"),
    ("db", "db sqlite sqlite3 database"),
    ("png", "png image picture photo screenshot img"),
    ("svg", "svg"),
    ("wav", "wav audio sound"),
    ("zip", "zip archive unzip"),
    ("tar", "tar archive"),
    ("json", "json"),
    ("yaml", "yaml yml"),
    ("xml", "xml"),
    ("html", "html htm"),
    ("md", "md markdown"),
    ("py", "py python code"),
    ("js", "js javascript typescript"),
    ("txt", "txt"),
];

#[derive(Clone)]
pub(crate) struct PathArgument {
    /// It is `Low` for a name such as `source`, which often takes something else.
    pub confidence: Confidence,
    /// The likeliest first. It is empty for a file of no stated kind.
    pub kinds: Vec<&'static str>,
    /// Whether the tool makes the file.
    pub is_output: bool,
    pub is_absolute: bool,
    pub is_uri: bool,
}

/// The kinds of file that `said` speaks of, in its order.
pub(crate) fn kinds(said: &str) -> Vec<&'static str> {
    let said = pattern!(r"\bWord\b")
        .replace_all(said, "docx")
        .replace("SQLite", "sqlite")
        .replace("PowerPoint", "pptx");
    let mut found = indexmap::IndexSet::new();
    for word in text::words(&said) {
        let is_it = |cue: &str| matches!(word.strip_prefix(cue), Some("" | "s"));
        found.extend(KINDS.iter().filter(|(_, cues)| cues.split(' ').any(is_it)).map(|it| it.0));
    }
    found.into_iter().collect()
}

/// `about` describes the argument, and `purpose` the tool.
pub(crate) fn argument(name: &str, about: &str, tool: &str, purpose: &str) -> Option<PathArgument> {
    let (words, of_tool) = (text::words(name).join(" "), text::words(tool).join(" "));
    let names_folder = pattern!(r"\b(?:dirs?|director(?:y|ies)|folders?|root|cwd|workspace|workdir|repo|repository|project path)\b").is_match(&words);
    let names_path =
        pattern!(r"\b(?:(?:file)?(?:path|file)s?|filenames?|db|database)\d?\b").is_match(&words);
    let is_other = pattern!(
        r"\b(?:json|x|key|field|url|api) ?path\b| (?:contents?|types?|format|ids?|size|count|patterns?|glob|filter|extensions?|encoding|data|text|base64|mode|hash)$"
    );
    let may_be_path = pattern!(r"\b(?:source|src|input|output|target|destination|dest|dst|from|to|image|document|pdf|template|location|uri|url)s?\d?$").is_match(&words);
    let is_described =
        pattern!(r"(?i)^.{0,60}\b(?:paths?|director(?:y|ies)|folders?|file ?names?)\b|\bfile:")
            .is_match(about);
    let confidence = match () {
        () if is_other.is_match(&words) => return None,
        () if names_folder || names_path || (may_be_path && is_described) => High,
        () if may_be_path || is_described => Low,
        () => return None,
    };
    let speaks_of_files = pattern!(r"(?i-u)\bfile").is_match(&format!("{words} {about}"));
    let is_folder = names_folder
        || (!speaks_of_files && pattern!(r"(?i-u)\b(?:director|folder|repo)").is_match(about))
        || (!speaks_of_files
            && kinds(name).is_empty()
            && pattern!(r"\b(?:dirs?|director(?:y|ies)|folders?|tree|git|repo|files|project)\b")
                .is_match(&of_tool)
            && !words.ends_with('s'));
    let is_only_path =
        pattern!(r"^(?:(?:file|dir|directory|folder) ?)?(?:path|name)?$").is_match(&words);
    let is_output = pattern!(
        r"\b(?:output|out|destination|dest|dst|to|save|new|export|target (?:file|path|dir\w*))\b"
    )
    .is_match(&words)
        || (is_only_path && effect::makes_a_file(tool).is_some());
    let stated = [name, about, tool, purpose].into_iter().flat_map(kinds);
    let stated = indexmap::IndexSet::<_>::from_iter(stated).into_iter().take(3);
    Some(PathArgument {
        confidence,
        kinds: if is_folder { vec![FOLDER] } else { stated.collect() },
        is_output,
        is_absolute: pattern!(r"(?i-u)\b(?:absolute|abs|full path)\b")
            .is_match(&format!("{words} {about} {purpose}")),
        is_uri: pattern!(r"\b(?:uri|url)s?$").is_match(&words) && !names_path,
    })
}

/// Whether a refusal is about where a path leads. `Low` is for a file that was not found.
pub(crate) fn misplaced(said: &str) -> Option<Confidence> {
    let cues = [
        (
            High,
            pattern!(
                r"(?i-u)\b(?:absolute|relative|outside|not (?:allowed|permitted|within|under|inside)|(?:within|under|inside) /|denied|allowed (?:dir|path|root|folder)\w*)\b"
            ),
        ),
        (
            Low,
            pattern!(
                r"(?i-u)not found|no such|not exist|n't exist|\bENOENT\b|invalid path|(?:not|unable to) (?:find|open)"
            ),
        ),
    ];
    by_cues(said, &cues)
}

/// The folder to which a refusal says that paths are confined.
pub(crate) fn allowed_folder(said: &str) -> Option<&str> {
    let cue = pattern!(
        r"(?i)\b(?:root|allowed|within|under|inside|outside|workspace)\b[^/\n]{0,40}[ '\x22`\[(](/[\w./@+-]*\w)"
    );
    first_group(cue, said)
}

/// The kinds of file that a refusal asks for, if it is about that.
pub(crate) fn wanted(said: &str) -> Vec<&'static str> {
    match () {
        () if pattern!(
            r"(?i-u)\b(?:not|must be) a (?:valid |git )*(?:directory|folder|repository)|\bENOTDIR\b"
        )
        .is_match(said) =>
        {
            vec![FOLDER]
        }
        () if pattern!(
            r"(?i-u)\bis a directory|\b(?:not|must be) a (?:regular )?file|\bEISDIR\b"
        )
        .is_match(said) =>
        {
            vec!["txt"]
        }
        () if pattern!(
            r"(?i-u)support|extension|format|file type|must (?:be|end|have)|not an? |only|expected"
        )
        .is_match(said) =>
        {
            kinds(said)
        }
        () => Vec::new(),
    }
}
