//! Lines of stdout that are not messages.

use serde::de::IgnoredAny;

use crate::model::Level;
use crate::record::{Exchange, Moment, Stray, StrayKind, StrayOutput, Transcript};
use crate::rules::Judge;
use crate::{secrets, text};

pub(crate) fn check(j: &mut Judge) {
    j.pass_if(
        j.transcripts().any(|it| it.ending.as_ref().is_some_and(|ending| ending.read_to_end)),
    );
    // What a server prints as it fails to start is part of the cause, not a second fault.
    let has_started = |it: &&Transcript| {
        j.measured.is_measured && (it.established || !it.exchanges.iter().any(Exchange::has_exited))
    };
    let dirty = j.record.transcripts.iter().filter(|it| !it.strays.is_empty()).filter(has_started);
    let (own, provoked): (Vec<_>, Vec<_>) = dirty.partition(|it| first_own(it).is_some());
    let (key, level, mut dirty) = match own.is_empty() {
        true => ("bad-input", Level::Warning, provoked),
        false => ("stdout", Level::Error, own),
    };
    // The connection that saw most is the evidence; the others repeat its start-up.
    dirty.sort_by_key(|it| (!it.established, std::cmp::Reverse(it.stray_count)));
    for transcript in dirty {
        let first = first_own(transcript).unwrap_or(&transcript.strays[0]);
        let (what, fix) = describe(&first.stray);
        let (lines, when) =
            (text::count(transcript.stray_count, "stray line"), when(transcript, first.when));
        let draft = j.fail(key, format!("stdout carried {lines}, starting with {what} {when}"));
        draft.at_most(level).evidence(None, stray_lines(transcript));
        if let Some(fix) = fix {
            draft.fix(fix);
        }
        if transcript.established {
            draft.at(transcript.revision);
        }
    }
}

/// The first stray line that no provocation drew.
fn first_own(transcript: &Transcript) -> Option<&StrayOutput> {
    let is_provoked = |index: usize| transcript.exchanges.get(index).is_some_and(|x| x.provoked);
    transcript.strays.iter().find(|it| match it.when {
        Moment::BeforeFirstReply => !is_provoked(0),
        Moment::During(index) | Moment::After(index) => !is_provoked(index),
        Moment::AtExit => true,
    })
}

/// Where a line that was meant as a message stops being JSON.
fn flaw_in_message(stray: &Stray) -> Option<usize> {
    let is_meant = stray.text.starts_with('{') && stray.text.contains("jsonrpc");
    let error = serde_json::from_str::<IgnoredAny>(&stray.text).err();
    error.filter(|_| is_meant && stray.kind == StrayKind::Text).map(|error| error.column())
}

/// What the line is, and its fix unless that is the rule's own.
fn describe(stray: &Stray) -> (&'static str, Option<&'static str>) {
    let (what, fix) = match stray.kind {
        _ if flaw_in_message(stray).is_some() => (
            "a message that is not valid JSON",
            "Write each message whole, on one line, with a JSON library. NaN and Infinity are not JSON: in Python, pass `allow_nan=False`.",
        ),
        StrayKind::Text => return ("text", None),
        StrayKind::Blank => (
            "a blank line",
            "End each message with one line feed, and print no empty lines. `print` and `console.log` add a line feed of their own.",
        ),
        StrayKind::Json => (
            "JSON of another kind",
            "Point the structured logger at stderr. pino, winston and structlog write to stdout unless told otherwise.",
        ),
        StrayKind::NotUtf8 => (
            "bytes that are not UTF-8",
            "Write stdout as UTF-8 whatever the locale, and send any other output, a child process's too, to stderr.",
        ),
        StrayKind::ByteOrderMark => (
            "a byte-order mark",
            "Write UTF-8 without a byte-order mark: `new UTF8Encoding(false)` in .NET, `utf-8` and not `utf-8-sig` in Python.",
        ),
        StrayKind::Batch => (
            "a batch, which only 2025-03-26 allows,",
            "Write each message on a line of its own, not in an array.",
        ),
        StrayKind::Glued => (
            "text glued to a message",
            "Find what writes to stdout without a line feed, such as a progress bar or a prompt, and send it to stderr.",
        ),
    };
    (what, Some(fix))
}

fn when(transcript: &Transcript, moment: Moment) -> String {
    let name = |index: usize| match &transcript.exchanges[index] {
        call if call.is_call() => {
            format!("{} of {}", call.method(), secrets::excerpt_of_identifier(call.subject(), 60))
        }
        other => other.method().into(),
    };
    match moment {
        Moment::During(index) | Moment::After(index) if transcript.exchanges[index].provoked => {
            "after input that a client should not send".into()
        }
        Moment::BeforeFirstReply => "before the first reply".into(),
        Moment::During(index) => format!("during {}", name(index)),
        Moment::After(index) => format!("after {}", name(index)),
        Moment::AtExit => "at exit, after stdin was closed".into(),
    }
}

/// The first two lines of each moment.
fn stray_lines(transcript: &Transcript) -> String {
    let moments = transcript.strays.chunk_by(|a, b| a.when == b.when).take(4);
    let lines = moments.flat_map(|moment| moment.iter().take(2)).map(|it| {
        let bytes = secrets::excerpt(&it.stray.text, flaw_in_message(&it.stray).unwrap_or(0), 160);
        let since_spawn = text::millis(text::to_ms(it.since_spawn));
        format!("[{since_spawn}, {}] {}", when(transcript, it.when), text::printable(&bytes))
    });
    let mut lines: Vec<_> = lines.collect();
    let left_out = transcript.stray_count - lines.len();
    lines.extend((left_out > 0).then(|| format!("… and {}", text::count(left_out, "more line"))));
    lines.join("\n")
}
