//! Keeps a summary of each listed server, and counts the summaries.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use serde_json::Value;

use super::error::PageError;
use super::{Digest, digest_of};
use crate::limits::Held;
use crate::model::census::{Counts, Ignored, Kind};
use crate::protocol::json;
use crate::{secrets, text};

pub(crate) const LISTINGS: usize = 500_000;
pub(crate) const KINDS: usize = 1_000;
const REGISTRY_META: &str = "io.modelcontextprotocol.registry/official";
const UNSPECIFIED: &str = "(unspecified)";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Facet {
    PackageType,
    PackageTransport,
    RemoteTransport,
}

struct Server {
    /// If two listings have one name, the greater of them is counted.
    recency: Recency,
    is_deprecated: bool,
    /// How often it declares each kind, by the kind's place in [`Tally::kinds`].
    declares: Box<[(u16, u32)]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Recency {
    /// A server counts as deleted only if all its listings are.
    is_live: bool,
    is_marked_latest: bool,
    release: [u32; 3],
    is_stable: bool,
}

#[derive(Default)]
pub(crate) struct Tally {
    servers: HashMap<Digest, Server>,
    kinds: IndexSet<(Facet, String)>,
    listings: usize,
    held: Held,
    pub ignored: Ignored,
}

impl Tally {
    pub(crate) fn servers(&self) -> usize {
        self.servers.len()
    }

    /// Counts one element of a page's `servers`.
    pub(crate) fn add(&mut self, listing: &str) -> Result<(), PageError> {
        self.listings += 1;
        if self.listings > LISTINGS {
            return Err(PageError::TooManyListings);
        }
        let parsed = json::parse(listing, &mut Held::default())?;
        let listing = parsed.unwrap_or_default();
        let (server, meta) = (&listing["server"], &listing["_meta"][REGISTRY_META]);
        if meta["isLatest"] == false {
            self.ignored.not_latest += 1;
            return Ok(());
        }
        let name = server["name"].as_str().filter(|name| !name.is_empty());
        let recency = Recency::of(server, meta);
        // What a deleted server declares is not counted, so it cannot spoil the census either.
        let declared = |key| if recency.is_live { objects(&server[key]) } else { Some(&[][..]) };
        let (Some(name), Some(packages), Some(remotes)) =
            (name, declared("packages"), declared("remotes"))
        else {
            self.ignored.unreadable += 1;
            return Ok(());
        };
        let new = Server {
            recency,
            is_deprecated: meta["status"] == "deprecated",
            declares: self.declarations(packages, remotes)?,
        };
        self.held.grow(size_of_val(&*new.declares))?;
        match self.servers.entry(digest_of(name)) {
            Entry::Vacant(place) => drop(place.insert(new)),
            Entry::Occupied(mut known) => {
                self.ignored.repeated += 1;
                if new.recency >= known.get().recency {
                    known.insert(new);
                }
            }
        }
        Ok(())
    }

    fn declarations(
        &mut self,
        packages: &[Value],
        remotes: &[Value],
    ) -> Result<Box<[(u16, u32)]>, PageError> {
        let of_packages = packages.iter().flat_map(|package| {
            [
                (Facet::PackageType, &package["registryType"]),
                (Facet::PackageTransport, &package["transport"]["type"]),
            ]
        });
        let of_remotes = remotes.iter().map(|remote| (Facet::RemoteTransport, &remote["type"]));
        let mut times = BTreeMap::new();
        for (facet, name) in of_packages.chain(of_remotes) {
            let name = name.as_str().filter(|name| !name.is_empty()).unwrap_or(UNSPECIFIED);
            let (place, _) = self.kinds.insert_full((facet, text::clip(name, 200).into_owned()));
            if place >= KINDS {
                return Err(PageError::TooManyKinds);
            }
            *times.entry(place as u16).or_default() += 1;
        }
        Ok(times.into_iter().collect())
    }

    pub(crate) fn counts(&self) -> Counts {
        let mut counts = Counts { ignored: self.ignored, ..Counts::default() };
        let mut kinds = vec![Kind::default(); self.kinds.len()];
        for server in self.servers.values() {
            if !server.recency.is_live {
                counts.ignored.deleted += 1;
                continue;
            }
            let has = |facet| {
                server.declares.iter().any(|(place, _)| self.kinds[*place as usize].0 == facet)
            };
            let (package, remote) = (has(Facet::PackageType), has(Facet::RemoteTransport));
            counts.servers += 1;
            counts.deprecated += u64::from(server.is_deprecated);
            counts.with_package += u64::from(package);
            counts.with_remote += u64::from(remote);
            counts.nothing_to_install += u64::from(!package);
            counts.remote_only += u64::from(!package && remote);
            counts.no_package_or_remote += u64::from(!package && !remote);
            for (place, times) in &server.declares {
                kinds[*place as usize].servers += 1;
                kinds[*place as usize].declared += u64::from(*times);
            }
        }
        let mut named: Vec<_> =
            self.kinds.iter().zip(kinds).filter(|(_, kind)| kind.servers > 0).collect();
        named.sort_by_key(|((_, name), kind)| (std::cmp::Reverse(kind.servers), name));
        for ((facet, name), kind) in named {
            let table = match facet {
                Facet::PackageType => &mut counts.package_types,
                Facet::PackageTransport => &mut counts.package_transports,
                Facet::RemoteTransport => &mut counts.remote_transports,
            };
            let row = table.entry(secrets::redact_identifier(name).into_owned()).or_default();
            row.servers += kind.servers;
            row.declared += kind.declared;
        }
        counts
    }
}

/// Reads a list of objects, and takes an absent one as empty. Anything else gives `None`.
fn objects(list: &Value) -> Option<&[Value]> {
    match list {
        Value::Null => Some(&[]),
        Value::Array(items) if items.iter().all(Value::is_object) => Some(items),
        _ => None,
    }
}

impl Recency {
    fn of(server: &Value, meta: &Value) -> Self {
        let version = server["version"].as_str().unwrap_or_default();
        let semantic = crate::pattern!(r"^v?([0-9]+)\.([0-9]+)\.([0-9]+)(-)?").captures(version);
        let part = |index| Some(semantic.as_ref()?.get(index)?.as_str());
        Self {
            is_live: meta["status"] != "deleted",
            is_marked_latest: meta["isLatest"] == true,
            release: [1, 2, 3].map(|at| part(at).map_or(0, |it| it.parse().unwrap_or(u32::MAX))),
            is_stable: part(4).is_none(),
        }
    }
}
