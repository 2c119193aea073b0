//! Writes the report to stdout and to files, and everything else to stderr.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;

use super::error::{Result, UsageError};
use crate::model::Report;
use crate::render::document::Document;
use crate::render::{self, Format, github};
use crate::transport::tree;
use crate::{limits, secrets, text};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputArgs {
    /// The format for stdout
    #[arg(long, value_name = "F", default_value = "text")]
    format: Format,
    /// Also write this file, in the format of its extension (.md .json .html .xml .sarif); repeatable
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// In text and Markdown, show every note, every table, and all that was not checked
    #[arg(short, long)]
    verbose: bool,
}

/// Destinations that have been shown to be writable.
#[derive(Default)]
pub(crate) struct Outputs {
    pub format: Format,
    pub verbose: bool,
    pub files: Vec<(PathBuf, Format)>,
    pub trace: Option<PathBuf>,
}

impl OutputArgs {
    pub(crate) fn to_files(files: &[PathBuf]) -> Self {
        Self { output: files.into(), ..Self::default() }
    }

    pub(crate) fn prepare(&self, trace: Option<&Path>) -> Result<Outputs> {
        let with_format = |path: &PathBuf| match Format::of_file(path) {
            Some(format) => Ok((path.clone(), format)),
            None => Err(UsageError::UnknownExtension(path.clone())),
        };
        let files = self.output.iter().map(with_format).collect::<Result<_, _>>()?;
        let outputs = Outputs {
            format: self.format,
            verbose: self.verbose,
            files,
            trace: trace.map(Into::into),
        };
        for path in outputs.paths() {
            draft_for(path).map_err(|error| UsageError::Write(path.into(), error))?;
        }
        match trace
            .filter(|trace| self.output.iter().any(|path| real_path(path) == real_path(trace)))
        {
            Some(trace) => Err(UsageError::OverwritesTrace(trace.into())),
            None => Ok(outputs),
        }
    }
}

impl Outputs {
    pub(crate) fn publish(&self, report: &Report) -> Result<()> {
        // The text of a large report would otherwise come on top of the peak that its record has left.
        limits::release_freed_memory();
        self.publish_with(|format| render::render_with(report, format, self.verbose))?;
        if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
            publish_to_github(report, self.format)?;
        }
        Ok(())
    }

    /// Writes to every destination, even if one of them fails.
    fn publish_with(&self, render: impl Fn(Format) -> String) -> Result<()> {
        let written = self.write_files(&render);
        let shown = render(self.format);
        let printed =
            if self.format == Format::Text { print_styled(&shown) } else { print(&shown) };
        written.and(printed)
    }

    /// Publishes what is not a report: `value` as JSON, or `document` as text or Markdown.
    pub(crate) fn publish_plain(&self, value: &impl Serialize, document: &Document) -> Result<()> {
        self.publish_with(|format| match format {
            Format::Json => render::to_json(value),
            _ => render::render_document(document, format),
        })
    }

    /// Writes every file, even if one of them fails.
    pub(crate) fn write_files(&self, render: impl Fn(Format) -> String) -> Result<()> {
        let write = |(path, format): &(PathBuf, Format)| write_text(path, &render(*format));
        Vec::from_iter(self.files.iter().map(write)).into_iter().collect()
    }

    /// Whether only text, Markdown and JSON are asked for.
    pub(crate) fn are_plain(&self) -> bool {
        let mut formats = self.files.iter().map(|(_, format)| format).chain([&self.format]);
        formats.all(|format| matches!(format, Format::Text | Format::Markdown | Format::Json))
    }

    /// Whether `path` is written, under whatever name.
    pub(crate) fn writes(&self, path: &Path) -> bool {
        self.paths().any(|written| real_path(written) == real_path(path))
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(path, _)| path).chain(&self.trace)
    }
}

fn publish_to_github(report: &Report, format: Format) -> Result<()> {
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let file = std::fs::File::options().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut it| it.write_all(github::summary(report).as_bytes()))
        {
            say(&format!("cannot write the job summary: {error}"));
        }
    }
    // The runner reads both streams. Other formats than text must stay parsable on stdout.
    let annotations = github::annotations(report);
    if format == Format::Text {
        return print(&annotations);
    }
    let _ = io::stderr().write_all(annotations.as_bytes());
    Ok(())
}

/// Writes the whole file or leaves it as it was.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    write_draft(path, fill, NamedTempFile::persist)
}

pub(crate) fn write_text(path: &Path, text: &str) -> Result<()> {
    write_with(path, |file| file.write_all(text.as_bytes()))
}

/// Writes the whole file, unless there is one of that name.
pub(crate) fn write_new(path: &Path, text: &str) -> Result<()> {
    write_draft(path, |file| file.write_all(text.as_bytes()), NamedTempFile::persist_noclobber)
}

fn write_draft(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    persist: fn(NamedTempFile, PathBuf) -> Result<std::fs::File, tempfile::PersistError>,
) -> Result<()> {
    // An interrupt waits for this lock, so that it leaves no draft behind.
    let _held = tree::spawn_lock();
    let written = draft_for(path).and_then(|mut draft| {
        fill(&mut draft)?;
        Ok(persist(draft, real_path(path))?)
    });
    written.map(drop).map_err(|error| UsageError::Write(path.into(), error))
}

/// Colours only reach a terminal, and never under `NO_COLOR`.
pub(crate) fn print_styled(text: &str) -> Result<()> {
    print_to(anstream::stdout().lock(), text)
}

pub(crate) fn print(text: &str) -> Result<()> {
    print_to(io::stdout().lock(), text)
}

/// Prints a diagnostic on stderr, without secrets or control characters.
pub(crate) fn say(message: &str) {
    let lines: Vec<_> =
        secrets::redact(message).lines().map(|line| text::printable(line).into_owned()).collect();
    let _ = writeln!(io::stderr(), "{}", text::inert_in_logs(&lines.join("\n")));
}

pub(crate) fn say_log(heading: &str, log: Option<&str>) {
    if let Some(log) = log {
        say(&format!("{heading}:\n{}", textwrap::indent(log, "│ ")));
    }
}

fn print_to(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(UsageError::Stdout(error)),
        _ => Ok(()),
    }
}

/// An empty file beside `path`, with the permissions that `path` has or would get.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let path = real_path(path);
    let existing = path.metadata().ok();
    match &existing {
        Some(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("it is not a regular file"));
        }
        Some(metadata) if metadata.permissions().readonly() => {
            return Err(io::Error::other("it is read-only"));
        }
        _ => {}
    }
    let create = |draft: &Path| std::fs::File::create_new(draft);
    let draft = tempfile::Builder::new()
        .prefix(".mcpbench")
        .make_in(path.parent().unwrap_or(&path), create)?;
    existing.map_or(Ok(()), |metadata| draft.as_file().set_permissions(metadata.permissions()))?;
    Ok(draft)
}

/// Makes `path` absolute and resolves its links. The file need not exist yet.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or(path)
}
