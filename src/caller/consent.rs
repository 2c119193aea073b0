//! Decides whether the user has consented to a request.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value;

use super::budget::Spending;
use super::{Action, Call, Session};
use crate::guess::effect;
use crate::limits::{BYTES_FOR_A_TOOL, Held};
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, headers};
use crate::record::{Listing, Omission, Origin, Request};

/// The only unlisted tool that is called without the user's word.
pub(crate) const NO_SUCH_NAME: &str = "mcpbench_no_such_name";

/// What all sessions with one target share, across connections and launches.
#[derive(Default)]
pub struct Ledger {
    /// What the user has named. A URI may hold captured values, so only tools are kept by name.
    named: RefCell<HashSet<(Action, String)>>,
    /// The plain client's tools, for sessions that list none themselves.
    tools: RefCell<HashMap<Revision, Rc<Tools>>>,
    /// The memory that describing those tools will take.
    held: RefCell<Held>,
    pub(super) spending: RefCell<Spending>,
}

/// A list of tools in which a name is found quickly.
pub(super) struct Tools {
    listing: Rc<Listing>,
    by_name: OnceCell<IndexMap<String, Entry>>,
}

/// The first tool of a name.
struct Entry {
    page: usize,
    place: usize,
    /// Why a call of this name may write, if it may.
    veto: Option<Omission>,
    /// How many read-only tools are listed before it.
    readers_before: usize,
}

fn named_key(action: Action, name: &str) -> (Action, String) {
    (action, if action == Action::Call { name.into() } else { String::new() })
}

impl Ledger {
    /// Notes that the user has named `call`, which is consent to it under any policy.
    pub(crate) fn allow(&self, call: &Call) {
        self.named.borrow_mut().insert(named_key(call.action, &call.name));
    }

    pub(super) fn tools(&self, revision: Revision) -> Option<Rc<Tools>> {
        self.tools.borrow().get(&revision).cloned()
    }

    pub(super) fn share(&self, revision: Revision, tools: Rc<Tools>) {
        self.held.replace(Held::of(BYTES_FOR_A_TOOL * tools.listing.items().count()));
        self.tools.borrow_mut().insert(revision, tools);
    }
}

pub(super) fn subject(request: &Request) -> &str {
    headers::subject(&request.method, &request.params).unwrap_or_default()
}

impl Tools {
    pub(super) fn new(listing: Rc<Listing>) -> Self {
        Self { listing, by_name: OnceCell::new() }
    }

    fn by_name(&self) -> &IndexMap<String, Entry> {
        self.by_name.get_or_init(|| index(&self.listing))
    }

    fn definition(&self, entry: &Entry) -> &Value {
        &self.listing.items_on(&self.listing.pages[entry.page])[entry.place]
    }
}

fn index(listing: &Listing) -> IndexMap<String, Entry> {
    let (mut by_name, mut readers_before) = (IndexMap::new(), 0);
    for (page, exchange) in listing.pages.iter().enumerate() {
        for (place, tool) in listing.items_on(exchange).iter().enumerate() {
            let (name, veto) = (ListKind::Tools.identity(tool), veto(tool));
            let first =
                by_name.entry(name.into()).or_insert(Entry { page, place, veto, readers_before });
            readers_before += usize::from(veto.is_none());
            // Where two tools share a name, nobody knows which of them a call would run.
            first.veto = first.veto.or(veto.map(|_| Omission::SharedName));
        }
    }
    by_name
}

/// Why `tool` may write, if it may.
pub(crate) fn veto(tool: &Value) -> Option<Omission> {
    match tool["annotations"]["readOnlyHint"] == true {
        true => effect::writes_despite_hint(tool).map(|_| Omission::SaysItWrites),
        false => Some(Omission::NotReadOnly),
    }
}

impl Session<'_> {
    /// The definition of the tool `name`; null if the server does not list it.
    pub fn tool(&self, name: &str) -> &Value {
        let found = self.tools.as_ref().zip(self.entry(name));
        found.map(|(tools, entry)| tools.definition(entry)).unwrap_or_default()
    }

    /// The first tool of each name, in the order of the list.
    pub fn tools(&self) -> impl Iterator<Item = &Value> {
        self.tools.iter().flat_map(|tools| tools.by_name().values().map(|it| tools.definition(it)))
    }

    /// Whether the tool `name` is marked read-only, and nothing contradicts that.
    pub fn only_reads(&self, name: &str) -> bool {
        self.entry(name).is_some_and(|it| it.veto.is_none())
    }

    /// Whether the policy lets mcpbench choose to call the tool `name`.
    pub fn allows(&self, name: &str) -> Result<(), Omission> {
        match self.caller.policy {
            CallPolicy::None => Err(Omission::CallsAreOff),
            CallPolicy::All => Ok(()),
            CallPolicy::ReadOnly => match self.entry(name) {
                Some(entry) => entry.veto.map_or(Ok(()), Err),
                None if name == NO_SUCH_NAME => Ok(()),
                None => Err(Omission::NotReadOnly),
            },
        }
    }

    /// The method decides what a request is. Its probe has no say, so a wrong probe opens no gap.
    pub(super) fn consent(&self, request: &Request) -> Result<(), Omission> {
        // Raw text is not parsed here, so it may not carry a call at all.
        let hides = |it: Action| request.raw.as_ref().is_some_and(|raw| raw.contains(it.method()));
        if [Action::Call, Action::Read, Action::Prompt].into_iter().any(hides) {
            return Err(Omission::NotReadOnly);
        }
        let Some(action) = Action::of(&request.method) else { return Ok(()) };

        match action {
            _ if self.is_named(request) => Ok(()),
            Action::Call => self.allows(subject(request)),
            _ => self.may_call().then_some(()).ok_or(Omission::CallsAreOff),
        }
    }

    /// Whether it is a call that the user has asked for.
    pub(super) fn is_named(&self, request: &Request) -> bool {
        let is_known =
            |action| self.ledger.named.borrow().contains(&named_key(action, subject(request)));
        matches!(request.origin, Origin::User | Origin::Test)
            && Action::of(&request.method).is_some_and(is_known)
    }

    /// The measured era repeats every second read-only tool, and each tool that the user has named.
    /// It also gets the calls of a tool that refuses plain arguments, to look for better ones.
    pub(super) fn is_measured_eras_turn(&self, tool: &str) -> bool {
        self.entry(tool).is_none_or(|it| it.veto.is_some() || it.readers_before % 2 == 0)
            || self.refused_plainly.contains(tool)
            || self.ledger.named.borrow().contains(&named_key(Action::Call, tool))
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.tools.as_ref()?.by_name().get(name)
    }
}
