//! A report's words and tables, free of any format. Renderers escape everything in it.

use crate::model::Level;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

/// In prose (paragraphs and lists), text between backticks is code. All other text is literal.
#[derive(Clone, Debug)]
pub enum Block {
    Title(String),
    /// A title that opens with a verdict.
    Verdict(Verdict, String),
    Heading(String),
    /// The heading of a finding.
    Flag(Level, String),
    /// The heading of a failure: a label such as "failed test", and the name of what failed.
    Failure(&'static str, String),
    Paragraph(String),
    /// A paragraph that belongs to nothing above it.
    Footer(String),
    List(Vec<String>),
    Table(Table),
    /// A table of names and values, whose header a terminal leaves out.
    Facts(Table),
    /// A table that a terminal leaves out, if a passing report then fits a screen.
    Spare(Table),
    /// Lines, shown as they are.
    Code(Vec<String>),
    /// Lines of a diff, each with its sign.
    Diff(Vec<String>),
    /// A line for a shell, which is never wrapped.
    Command(String),
    Link(&'static str, String),
    /// What Markdown shows only on a click, under this summary.
    Fold(&'static str, Document),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    Incomplete,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        ["PASSED", "FAILED", "INCOMPLETE"][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// Stands in a cell for what was not measured.
pub(crate) const BLANK: &str = "–";

impl Document {
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.push(Block::Paragraph(text.into()));
    }

    pub fn paragraphs(&mut self, texts: impl IntoIterator<Item = String>) {
        self.blocks.extend(texts.into_iter().map(Block::Paragraph));
    }

    /// Adds nothing if there are no items.
    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let items = Vec::from_iter(items);
        self.blocks.extend((!items.is_empty()).then_some(Block::List(items)));
    }

    /// Adds nothing if there are no rows.
    pub fn table(&mut self, table: Table) {
        self.blocks.extend((!table.rows.is_empty()).then_some(Block::Table(table)));
    }

    /// Adds nothing if there are no lines.
    pub fn code(&mut self, lines: impl IntoIterator<Item = impl Into<String>>) {
        let lines: Vec<_> = lines.into_iter().map(Into::into).collect();
        self.blocks.extend((!lines.is_empty()).then_some(Block::Code(lines)));
    }

    /// Puts the blocks that `fill` adds into a fold. An empty fold is left out.
    pub fn fold(&mut self, summary: &'static str, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        self.blocks.extend((!inner.blocks.is_empty()).then_some(Block::Fold(summary, inner)));
    }

    /// The blocks, with those of each fold in its place.
    pub fn unfolded(self) -> Vec<Block> {
        let open = |block| match block {
            Block::Fold(_, inner) => inner.unfolded(),
            Block::Spare(table) => vec![Block::Table(table)],
            block => vec![block],
        };
        self.blocks.into_iter().flat_map(open).collect()
    }

    /// Puts the blocks that `fill` adds under a heading. An empty section is left out.
    pub fn section(&mut self, heading: impl Into<String>, fill: impl FnOnce(&mut Self)) {
        self.heading(heading);
        let length = self.blocks.len();
        fill(self);
        if self.blocks.len() == length {
            self.blocks.pop();
        }
    }
}

impl Table {
    pub fn new<S: Into<String>>(header: impl IntoIterator<Item = S>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row<S: Into<String>>(&mut self, cells: impl IntoIterator<Item = S>) {
        let mut cells: Vec<String> = cells.into_iter().map(Into::into).collect();
        cells.resize(self.header.len(), String::new());
        self.rows.push(cells);
    }

    /// Adds a name and its value, unless the value is absent.
    pub fn fact(&mut self, name: &str, value: impl Into<Option<String>>) {
        self.rows.extend(value.into().map(|value| vec![name.into(), value]));
    }

    /// Swaps rows and columns.
    pub fn transposed(self) -> Self {
        let lines: Vec<_> = [self.header].into_iter().chain(self.rows).collect();
        let mut turned = (0..lines[0].len())
            .map(|column| lines.iter().map(|line| line[column].clone()).collect());
        Self { header: turned.next().unwrap_or_default(), rows: turned.collect() }
    }

    /// Whether a column holds only figures, and so is aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let figure = crate::pattern!(r"^(?:[+−-]?[0-9][0-9,.]*(?:%|×| ms| [kM]B)?|–|)$");
        column > 0 && self.rows.iter().all(|row| figure.is_match(&row[column]))
    }
}

/// The pieces of prose, each with whether it is code. A backtick without a partner is text.
pub fn spans(prose: &str) -> Vec<(&str, bool)> {
    let (mut pieces, mut position) = (Vec::new(), 0);
    for code in crate::pattern!("`[^`]+`").find_iter(prose) {
        pieces.push((&prose[position..code.start()], false));
        pieces.push((&prose[code.start() + 1..code.end() - 1], true));
        position = code.end();
    }
    pieces.push((&prose[position..], false));
    pieces
}
