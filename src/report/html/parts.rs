//! The neutral document as the parts of a page.

use std::collections::{HashMap, VecDeque};

use askama::Template;

use super::dots::Dots;
use super::stacks::Stacks;
use super::table::Cells;
use crate::report::document::{Block, Document, spans};
use crate::report::sections::findings;
use crate::report::{Finding, Level, Report, RuleResult};

#[derive(Default)]
pub struct Section {
    pub heading: String,
    pub is_title: bool,
    pub parts: Vec<Part>,
}

#[derive(Template)]
#[template(path = "part.html")]
pub enum Part {
    Paragraph(Prose),
    List(Vec<Prose>),
    Table(Cells),
    Code(Vec<String>),
    Link(&'static str, String),
    Finding(Folded),
    Tiles(Vec<Tile>),
    Dots(Dots),
    Stacks(Stacks),
}

#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for (piece, is_code) in self::spans(text) %}\
              {% if is_code %}<code>{{ piece }}</code>{% else %}{{ piece }}{% endif %}{% endfor %}"
)]
pub struct Prose {
    text: String,
}

/// A finding: what it says, opening to its evidence and fix.
pub struct Folded {
    level: Level,
    heading: String,
    accepted: Option<String>,
    statement: Option<Prose>,
    body: Vec<Part>,
}

/// A headline figure.
pub struct Tile {
    pub figure: String,
    pub caption: &'static str,
    pub class: &'static str,
}

/// The findings that the document gives one line each, by that line, in the order of the targets.
type Brief<'a> = HashMap<String, VecDeque<(&'a RuleResult, &'a Finding)>>;

pub fn sections(document: Document, report: &Report) -> Vec<Section> {
    let mut brief = Brief::new();
    for (rule, finding) in report.targets.iter().flat_map(findings::sorted) {
        brief.entry(findings::in_one_line(rule, finding)).or_default().push_back((rule, finding));
    }
    let mut sections = vec![Section::default()];
    for block in document.blocks {
        let is_title = matches!(block, Block::Title(_));
        let Section { heading, parts, .. } = sections.last_mut().expect("never empty");
        match block {
            Block::Title(heading) | Block::Heading(heading) => {
                sections.push(Section { heading, is_title, parts: Vec::new() });
            }
            Block::List(items) => add_list(parts, items, &mut brief),
            Block::Table(table) => parts.push(Part::Table(Cells::new(table, heading))),
            block => add(parts, block),
        }
    }
    sections.retain(|section| !section.heading.is_empty() || !section.parts.is_empty());
    sections
}

/// What follows a finding's heading belongs to it, up to a heading, a list or a table.
fn add(parts: &mut Vec<Part>, block: Block) {
    let part = match block {
        Block::Flag(level, heading) => {
            let folded = Folded { level, heading, accepted: None, statement: None, body: vec![] };
            return parts.push(Part::Finding(folded));
        }
        Block::Paragraph(text) => Part::Paragraph(Prose { text }),
        Block::Code(lines) => Part::Code(lines),
        Block::Link(label, url) => Part::Link(label, url),
        Block::Title(_) | Block::Heading(_) | Block::List(_) | Block::Table(_) => {
            unreachable!("taken by `sections`")
        }
    };
    match (parts.last_mut(), part) {
        (Some(Part::Finding(folded)), Part::Paragraph(prose)) if folded.statement.is_none() => {
            folded.statement = Some(prose);
        }
        (Some(Part::Finding(folded)), part) => folded.body.push(part),
        (_, part) => parts.push(part),
    }
}

/// A page has room to let notes and accepted findings open too.
fn add_list(parts: &mut Vec<Part>, items: Vec<String>, brief: &mut Brief<'_>) {
    let mut plain = Vec::new();
    for text in items {
        let Some((rule, finding)) = brief.get_mut(&text).and_then(VecDeque::pop_front) else {
            plain.push(Prose { text });
            continue;
        };
        let mut in_full = Document::default();
        findings::add_in_full(&mut in_full, rule, finding, &rule.id);
        in_full.blocks.into_iter().for_each(|block| add(parts, block));
        if let Some(Part::Finding(folded)) = parts.last_mut() {
            folded.accepted.clone_from(&finding.accepted);
        }
    }
    // Even an empty list ends the last finding.
    parts.push(Part::List(plain));
}

fn is_https(url: &str) -> bool {
    crate::pattern!(r"(?-u)^https://[[:graph:]]+$").is_match(url)
}
