//! Text for 80 columns.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Width, presets};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::document::{Block, Document, Table, Verdict};
use super::lines::BOLD;
use crate::model::Level;
use crate::text::{inert_in_logs, printable};

const WIDTH: usize = 80;
const HEIGHT: usize = 40;
const GAP: usize = 2;

pub(crate) fn render(document: &Document) -> String {
    let (text, mut shorter) = (in_full(document), document.clone());
    let has_passed = matches!(document.blocks.first(), Some(Block::Verdict(Verdict::Passed, _)));
    shorter.blocks.retain(|block| !matches!(block, Block::Spare(_)));
    let can_shorten = shorter.blocks.len() < document.blocks.len();
    if has_passed && can_shorten && text.lines().count() > HEIGHT {
        in_full(&shorter)
    } else {
        text
    }
}

fn in_full(document: &Document) -> String {
    let (mut text, mut within_finding, mut follows_heading) = (String::new(), false, false);
    for block in &document.clone().unfolded() {
        let opens_finding = matches!(block, Block::Flag(..) | Block::Failure(..));
        within_finding &= matches!(
            block,
            Block::Paragraph(_)
                | Block::Code(_)
                | Block::Diff(_)
                | Block::Command(_)
                | Block::Link(..)
        );
        let is_attached = within_finding || (follows_heading && matches!(block, Block::List(_)));
        if !text.is_empty() && !is_attached {
            text.push('\n');
        }
        text += &lines(block, if within_finding { "  " } else { "" });
        text.push('\n');
        within_finding |= opens_finding;
        follows_heading = matches!(block, Block::Heading(_));
    }
    text
}

fn lines(block: &Block, indent: &str) -> String {
    let styled = |style: Style, text: &str| format!("{style}{}{style:#}", fill(text, "", ""));
    let bold = |colour: AnsiColor, text: String| styled(BOLD.fg_color(Some(colour.into())), &text);
    let margin = format!("{indent}│ ");
    match block {
        Block::Title(text) => styled(BOLD.underline(), text),
        Block::Verdict(verdict, text) => {
            let colour = match verdict {
                Verdict::Passed => AnsiColor::Green,
                Verdict::Failed => AnsiColor::Red,
                Verdict::Incomplete => AnsiColor::Yellow,
            };
            bold(colour, format!("{} {text}", verdict.as_str()))
        }
        Block::Heading(text) => styled(BOLD, text),
        Block::Flag(level, text) => {
            let colour = match level {
                Level::Error => AnsiColor::Red,
                Level::Warning => AnsiColor::Yellow,
                Level::Note => AnsiColor::Cyan,
            };
            bold(colour, format!("{}: {text}", level.as_str()))
        }
        Block::Failure(word, text) => bold(AnsiColor::Red, format!("{word}: {text}")),
        Block::Paragraph(text) | Block::Footer(text) => fill(text, indent, indent),
        Block::List(items) => {
            items.iter().map(|item| fill(item, "- ", "  ")).collect::<Vec<_>>().join("\n")
        }
        Block::Table(content) | Block::Spare(content) => table(content),
        Block::Facts(content) => {
            let width = content.rows.iter().map(|row| row[0].len()).max().unwrap_or(0) + GAP;
            let line = |row: &Vec<String>| {
                fill(&row[1], &format!("{:width$}", row[0]), &" ".repeat(width))
            };
            content.rows.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        Block::Code(lines) | Block::Diff(lines) => {
            let line = |line: &String| {
                let colour = match line.chars().next().filter(|_| matches!(block, Block::Diff(_))) {
                    Some('+') => Some(AnsiColor::Green.into()),
                    Some('-') => Some(AnsiColor::Red.into()),
                    _ => None,
                };
                let style = Style::new().fg_color(colour);
                format!("{style}{}{style:#}", fill(line, &margin, &format!("{margin}  ")))
            };
            lines.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        Block::Command(line) => format!("{indent}  {line}"),
        Block::Fold(_, inner) => in_full(inner),
        // A broken link cannot be clicked, so one that is too long loses its anchor instead.
        Block::Link(_, url) => {
            let fits = indent.len() + url.len() <= WIDTH;
            fill(if fits { url } else { url.split('#').next().unwrap_or(url) }, indent, indent)
                .replace(&format!("\n{indent}"), "")
        }
    }
}

/// Breaks lines only at spaces, so that names and flags stay whole.
pub(super) fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
}

fn fill(text: &str, first: &str, rest: &str) -> String {
    let options = wrapping(WIDTH).initial_indent(first).subsequent_indent(rest);
    inert_in_logs(&textwrap::fill(&printable(text), options))
}

/// Columns that do not fit without breaking words go into a further table, which repeats column 0.
fn table(content: &Table) -> String {
    let longest_word = |column: usize| {
        let cells = content.rows.iter().chain([&content.header]).map(|row| printable(&row[column]));
        let widths = cells.filter_map(|cell| cell.split(' ').map(display_width).max());
        widths.max().unwrap_or(0).min(WIDTH / 2 - GAP) + if column == 0 { 0 } else { GAP }
    };
    let widths: Vec<_> = (0..content.header.len()).map(longest_word).collect();
    let mut groups = vec![vec![0]];
    for (column, width) in widths.iter().enumerate().skip(1) {
        match groups
            .last_mut()
            .filter(|group| group.iter().map(|it| widths[*it]).sum::<usize>() + width <= WIDTH)
        {
            Some(group) => group.push(column),
            None => groups.push(vec![0, column]),
        }
    }
    groups.iter().map(|group| columns(content, group, &widths)).collect::<Vec<_>>().join("\n\n")
}

fn columns(content: &Table, group: &[usize], least_widths: &[usize]) -> String {
    let cells = |row: &Vec<String>| {
        group.iter().map(|column| printable(&row[*column]).into_owned()).collect::<Vec<_>>()
    };
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16);
    table.set_header(cells(&content.header)).add_rows(content.rows.iter().map(cells));
    for (column, index) in table.column_iter_mut().zip(group) {
        column.set_padding((if *index == 0 { 0 } else { GAP as u16 }, 0));
        column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(
            least_widths[*index] as u16,
        )));
        if content.is_numeric(*index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    inert_in_logs(table.trim_fmt().trim_start_matches('\n'))
}
