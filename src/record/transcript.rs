//! The frames of one connection, and the views of them that rules read.

use std::collections::HashMap;

use serde_json::Value;

use super::{Ending, Event, Exchange, Frame, Listing, Moment, Probe, Role, StrayOutput};
use crate::protocol::{ListKind, Revision};

/// All that happened in one conversation.
#[derive(Debug)]
pub struct Log {
    /// Tells it from the other conversations of a trace. It is 0 where the trace has no notes.
    pub number: usize,
    /// The revision that the server agreed to, or else the one that the client asked for.
    pub revision: Revision,
    /// Whether the server showed on this connection that it speaks `revision`.
    pub established: bool,
    /// What the client declared.
    pub capabilities: Value,
    pub frames: Vec<Frame>,
}

#[derive(Debug)]
pub struct Transcript {
    log: Log,
    pub exchanges: Vec<Exchange>,
    pub listings: Vec<Listing>,
    /// The stray lines of stdout that were kept, and how many there were in all.
    pub strays: Vec<StrayOutput>,
    pub stray_count: usize,
    /// How a stdio server ended, if it was given the time.
    pub ending: Option<Ending>,
    pub stderr: String,
}

impl std::ops::Deref for Transcript {
    type Target = Log;

    fn deref(&self) -> &Log {
        &self.log
    }
}

impl From<Log> for Transcript {
    fn from(log: Log) -> Self {
        let begun = log.frames.iter().filter_map(|frame| match &frame.event {
            Event::Sent(sent) => Some((sent, frame.at)),
            _ => None,
        });
        let mut exchanges: Vec<_> = begun
            .enumerate()
            .map(|(index, (sent, at))| Exchange::new(index, sent.clone(), at))
            .collect();
        let (mut strays, mut dropped, mut ending, mut stderr) =
            (Vec::new(), 0, None, String::new());
        let (mut launched, mut is_closing) = (None, false);
        for frame in &log.frames {
            match &frame.event {
                Event::Launched => launched = Some(frame.at),
                Event::StrayLine(stray) => strays.push(StrayOutput {
                    stray: stray.clone(),
                    since_spawn: frame.at - launched.unwrap_or(frame.at),
                    when: moment(&exchanges, frame.exchange, is_closing),
                }),
                Event::StrayLinesDropped(count) => dropped += count,
                Event::StdinClosed => is_closing = true,
                Event::Ended(how) => ending = Some(Ending::clone(how)),
                Event::Stderr(text) => stderr += text,
                _ => exchanges.get_mut(frame.exchange).into_iter().for_each(|it| it.apply(frame)),
            }
        }
        mark_provoked(&mut exchanges);
        let (listings, stray_count) = (listings(&exchanges), strays.len() + dropped);
        Self { log, exchanges, listings, strays, stray_count, ending, stderr }
    }
}

fn moment(exchanges: &[Exchange], index: usize, is_closing: bool) -> Moment {
    match exchanges.get(index) {
        _ if is_closing => Moment::AtExit,
        Some(exchange) if exchanges[0].reply.is_some() => match exchange.reply {
            None => Moment::During(index),
            Some(_) => Moment::After(index),
        },
        _ => Moment::BeforeFirstReply,
    }
}

fn mark_provoked(exchanges: &mut [Exchange]) {
    let declared = greeting(exchanges)["capabilities"].clone();
    // Hosts do ask for tools that are not declared, but for no other such list.
    let undeclared = ListKind::ALL
        .into_iter()
        .filter(|kind| *kind != ListKind::Tools && declared[kind.capability()].is_null());
    let undeclared: Vec<_> = undeclared.map(ListKind::method).collect();
    let (mut follows_one, mut follows_illegal, mut latest) = (false, false, false);
    for exchange in exchanges {
        let probe = exchange.probe();
        // Over HTTP each exchange has a stream of its own, and what comes on it is its own.
        latest = probe.provokes()
            || (exchange.is_page() && undeclared.contains(&exchange.method()))
            || (probe == Probe::BARRIER && latest)
            || (follows_illegal && exchange.http.is_none());
        (exchange.provoked, exchange.follows_provocation) = (latest, follows_one);
        follows_one |= latest;
        follows_illegal |= probe.is_illegal();
    }
}

fn opening(exchanges: &[Exchange]) -> Option<&Exchange> {
    exchanges.iter().take_while(|exchange| exchange.is_opening()).last()
}

fn greeting(exchanges: &[Exchange]) -> &Value {
    opening(exchanges).and_then(Exchange::result).unwrap_or(&Value::Null)
}

fn listings(exchanges: &[Exchange]) -> Vec<Listing> {
    let (mut listings, mut latest) = (Vec::<Listing>::new(), HashMap::new());
    let is_page = |x: &&Exchange| x.is_page() && !x.was_sent_again();
    for page in exchanges.iter().filter(is_page) {
        let Role::List(kind) = page.role() else { continue };
        if page.is_first_page() {
            latest.insert(kind, listings.len());
            listings.push(Listing::new(kind, page.clone()));
        } else if let Some(place) = latest.get(&kind) {
            listings[*place].push(page.clone());
        }
    }
    listings
}

impl Transcript {
    /// The `initialize` or `server/discover` that began the connection; of two tries, the second.
    pub fn opening(&self) -> Option<&Exchange> {
        opening(&self.exchanges)
    }

    /// The result of `initialize` or `server/discover`; null if there was none.
    pub fn greeting(&self) -> &Value {
        greeting(&self.exchanges)
    }

    /// Whether the client declared no capabilities.
    pub fn is_plain(&self) -> bool {
        self.capabilities.as_object().is_none_or(|declared| declared.is_empty())
    }

    pub fn only_takes_forms(&self) -> bool {
        self.capabilities == serde_json::json!({"elicitation": {}})
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.greeting()["capabilities"][capability].is_null()
    }

    /// The exchanges of each HTTP session; on other connections, all of them.
    pub fn sessions(&self) -> impl Iterator<Item = &[Exchange]> {
        self.exchanges.chunk_by(|_, next| next.probe() != Probe::REOPENING)
    }

    /// A conversation of this one's opening and list of tools, and then `calls` from any other.
    pub fn with_only<'a>(&'a self, calls: impl IntoIterator<Item = &'a Exchange>) -> Self {
        let pages = self.listing(ListKind::Tools).into_iter().flat_map(|listing| &listing.pages);
        let all = self.opening().into_iter().chain(pages).chain(calls).cloned();
        let mut exchanges = Vec::from_iter(all);
        exchanges.iter_mut().enumerate().for_each(|(index, it)| it.index = index);
        let log = Log { capabilities: self.capabilities.clone(), frames: Vec::new(), ..self.log };
        Self { listings: listings(&exchanges), exchanges, ..log.into() }
    }

    /// The first listing of this kind.
    pub fn listing(&self, kind: ListKind) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.kind == kind)
    }
}
