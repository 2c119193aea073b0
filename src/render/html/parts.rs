//! The neutral document as the parts of a page.

use askama::Template;

use super::dots::Dots;
use super::findings::{Index, TargetFinding};
use super::stacks::Stacks;
use super::table::Cells;
use crate::model::Report;
use crate::render::document::{Block, Document, Verdict, spans};
use crate::render::sections::findings::{add_in_full, statement};
use crate::render::sections::{NOT_CHECKED, label};

#[derive(Default)]
pub(crate) struct Section {
    pub heading: String,
    pub is_title: bool,
    pub verdict: Option<Verdict>,
    pub parts: Vec<Part>,
}

#[derive(Template)]
#[template(path = "part.html")]
pub(crate) enum Part {
    Paragraph(Prose),
    List(Vec<Prose>),
    Table(Cells),
    Code(Vec<String>),
    Diff(Vec<String>),
    Command(String),
    Link(&'static str, String),
    Finding(Folded),
    /// Names one target within a finding that several targets share.
    Target(String),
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
pub(crate) struct Prose {
    text: String,
}

/// A finding: what it says, opening to its evidence and fix.
pub(crate) struct Folded {
    label: &'static str,
    tone: &'static str,
    is_open: bool,
    heading: String,
    accepted: Option<String>,
    statement: Option<Prose>,
    body: Vec<Part>,
}

/// A headline figure.
pub(crate) struct Tile {
    pub figure: String,
    pub caption: &'static str,
    pub class: &'static str,
}

pub(crate) fn sections(document: Document, report: &Report) -> Vec<Section> {
    let index = Index::of(report);
    let mut sections = vec![Section::default()];
    for block in document.unfolded() {
        let is_title = matches!(block, Block::Title(_) | Block::Verdict(..));
        let Section { heading, parts, .. } = sections.last_mut().expect("never empty");
        match block {
            Block::Title(heading) | Block::Heading(heading) => {
                sections.push(Section { heading, is_title, ..Section::default() });
            }
            Block::Verdict(verdict, heading) => {
                sections.push(Section { heading, is_title, verdict: Some(verdict), parts: vec![] });
            }
            Block::List(items) => add_list(parts, items, &index),
            Block::Footer(text) => parts.push(Part::Paragraph(Prose { text })),
            Block::Table(table) | Block::Facts(table) => {
                parts.push(Part::Table(Cells::new(table, heading)))
            }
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
            Part::Finding(Folded::open(level.as_str(), level.as_str(), heading))
        }
        Block::Failure(label, heading) => Part::Finding(Folded::open(label, "fail", heading)),
        Block::Diff(lines) => Part::Diff(lines),
        Block::Command(line) => Part::Command(line),
        Block::Paragraph(text) => Part::Paragraph(Prose { text }),
        Block::Code(lines) => Part::Code(lines),
        Block::Link(label, url) => Part::Link(label, url),
        _ => unreachable!("taken by `sections`"),
    };
    match (parts.last_mut(), part) {
        (_, part @ Part::Finding(_)) => parts.push(part),
        (Some(Part::Finding(folded)), Part::Paragraph(prose)) if folded.statement.is_none() => {
            folded.statement = Some(prose);
        }
        (Some(Part::Finding(folded)), part) => folded.body.push(part),
        (_, part) => parts.push(part),
    }
}

/// A page has room to let notes and accepted findings open too.
fn add_list(parts: &mut Vec<Part>, items: Vec<String>, index: &Index<'_>) {
    let mut plain = Vec::new();
    for text in items {
        let folded = match (index.of_line(&text), index.of_compared_line(&text)) {
            (Some([seen]), _) => Folded::of(*seen),
            (Some(all), _) => Folded::of_several(all),
            (None, Some((all, targets))) => Folded {
                heading: format!("{} ({targets})", all[0].rule.id),
                ..if let [seen] = all { Folded::of(*seen) } else { Folded::of_several(all) }
            },
            (None, None) => {
                plain.push(Prose { text });
                continue;
            }
        };
        parts.extend([Part::List(std::mem::take(&mut plain)), Part::Finding(folded)]);
    }
    // Even an empty list ends the last finding.
    parts.push(Part::List(plain));
}

impl Section {
    pub(crate) fn is_folded(&self) -> bool {
        self.heading == NOT_CHECKED
    }
}

impl Verdict {
    pub(super) fn tone(self) -> &'static str {
        ["pass", "fail", "warning"][self as usize]
    }
}

impl Folded {
    fn open(label: &'static str, tone: &'static str, heading: String) -> Self {
        Self { label, tone, is_open: true, heading, accepted: None, statement: None, body: vec![] }
    }

    fn of(TargetFinding { rule, finding, .. }: TargetFinding<'_>) -> Self {
        let (mut in_full, mut parts) = (Document::default(), Vec::new());
        add_in_full(&mut in_full, rule, finding, &rule.id);
        in_full.blocks.into_iter().for_each(|block| add(&mut parts, block));
        let Some(Part::Finding(folded)) = parts.pop() else { unreachable!("it opens with a flag") };
        Self { accepted: finding.accepted.clone(), is_open: false, ..folded }
    }

    fn of_several(all: &[TargetFinding<'_>]) -> Self {
        let of_one = |seen: &TargetFinding<'_>| {
            let Self { statement, body, .. } = Self::of(*seen);
            let name = Part::Target(label(seen.target));
            [name].into_iter().chain(statement.map(Part::Paragraph)).chain(body)
        };
        let text = statement(all[0].finding);
        let is_alike = all.iter().all(|seen| statement(seen.finding) == text);
        let statement = is_alike.then_some(Prose { text });
        Self { statement, body: all.iter().flat_map(of_one).collect(), ..Self::of(all[0]) }
    }
}

fn tone_of_diff(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "pass",
        Some('-') => "fail",
        Some('@') => "sent",
        _ => "",
    }
}

fn is_https(url: &str) -> bool {
    crate::pattern!(r"(?-u)^https://[[:graph:]]+$").is_match(url)
}
