//! One HTML file that runs no script and fetches nothing: the document's words, with pictures.

mod dots;
mod findings;
mod parts;
mod pictures;
mod stacks;
mod table;

use std::fmt;

use askama::Template;
use askama::filters::{Escaper, Html};
use aws_lc_rs::digest;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Report, sections};
use crate::{pattern, text};
use parts::Section;

const STYLE: &str = include_str!("page.css");

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: String,
    version: &'a str,
    sections: Vec<Section>,
}

pub(crate) fn render(report: &Report) -> String {
    let mut sections = parts::sections(sections::document(report, sections::Detail::Page), report);
    pictures::add(&mut sections, report);
    let title = sections::labels(report.names(), 3);
    let page = Page { title, version: &report.mcpbench, sections };
    format!("{page}\n")
}

/// The policy admits a style sheet by this digest. Browsers hash it with its line ends normalised.
fn style_digest(style: &str) -> String {
    BASE64_STANDARD.encode(digest::digest(&digest::SHA256, style.replace('\r', "").as_bytes()))
}

/// Escapes every value in every template (askama.toml), for a browser, a terminal and a CI log.
#[derive(Clone, Copy)]
struct Inert;

impl Escaper for Inert {
    fn write_escaped_str<W: fmt::Write>(&self, mut page: W, value: &str) -> fmt::Result {
        let mut escaped = String::new();
        Html.write_escaped_str(&mut escaped, &text::printable(value))?;
        let escaped = pattern!(r"(##(?:vso)?)\[").replace_all(&escaped, "$1&#91;");
        page.write_str(&escaped.replace("::", "&#58;:"))
    }
}
