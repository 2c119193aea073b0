//! The hosts and their limits, as `limits.toml` gives them.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::Loads;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    host: Vec<Host>,
    limit: Vec<Limit>,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| toml::from_str(include_str!("limits.toml")).expect("a valid limits.toml"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    /// The name that `--hosts` takes.
    pub id: String,
    pub name: String,
    /// The version that was run. It is absent if the host was only read about.
    pub measured: Option<String>,
    /// Whether it opens every connection with `initialize`.
    #[serde(default)]
    needs_handshake: bool,
    /// It is absent if it is not known, or if the host has no one default.
    pub loads: Option<Loading>,
}

/// What a host gives the model at the start of a conversation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loading {
    pub what: Loads,
    pub remark: String,
    pub source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub rule: String,
    /// The key of the finding that it concerns. If it is absent, the limit concerns every finding.
    pub case: Option<String>,
    /// The most that the host takes, in the unit of the case.
    pub over: Option<u64>,
    /// Whether it holds only for a stdio server that speaks a revision without a handshake.
    #[serde(default)]
    pub(super) only_modern_stdio: bool,
    pub host: String,
    /// Says what the host does, in words that follow its name. They are in the past tense unless
    /// the limit holds now.
    pub effect: String,
    /// Whether the host then refuses the whole server, or every request.
    #[serde(default)]
    refuses: bool,
    /// Whether the host was seen to leave out the tool, and to keep the others.
    #[serde(default)]
    pub loses_tool: bool,
    pub holds: Holds,
    /// The versions that it held for, or the date where the source names no version.
    pub versions: String,
    pub evidence: Evidence,
    pub source: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holds {
    /// It holds in the newest version of the host that was run or read about.
    Now,
    /// It held once, and nothing shows whether it still does.
    Unconfirmed,
    /// The host has lifted it.
    Past,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The host was run. `tests/interop/hosts.rs` runs it again.
    Measured,
    Source,
    Changelog,
    Manual,
    /// A user's bug report, which cannot show that a limit still holds.
    Report,
}

pub fn hosts() -> &'static [Host] {
    &DATA.host
}

/// A rule's first limit is the one that the rule links to.
pub fn all() -> &'static [Limit] {
    &DATA.limit
}

/// The names of the hosts that start a conversation with `what`.
pub(crate) fn hosts_that_load(what: Loads) -> Vec<&'static str> {
    let loads_it = |host: &&Host| host.loads.as_ref().is_some_and(|it| it.what == what);
    hosts().iter().filter(loads_it).map(|host| &*host.name).collect()
}

impl Limit {
    /// Whether a current version is known to refuse the server.
    pub fn rejects(&self) -> bool {
        self.refuses && self.holds == Holds::Now
    }

    /// Whether a finding that meets it is more than a note.
    pub(super) fn is_serious(&self) -> bool {
        self.rejects() || self.loses_tool
    }

    pub fn is_measured(&self) -> bool {
        self.evidence == Evidence::Measured
    }

    fn owner(&self) -> Option<&'static Host> {
        hosts().iter().find(|host| host.id == self.host)
    }

    pub fn host_name(&self) -> &str {
        self.owner().map_or(&self.host, |host| &host.name)
    }

    pub(super) fn needs_handshake(&self) -> bool {
        self.owner().is_some_and(|host| host.needs_handshake)
    }

    pub(super) fn covers(&self, key: &str) -> bool {
        self.case.as_ref().is_none_or(|case| case == key)
    }

    /// The effect, with its versions unless it holds now.
    pub(super) fn outcome(&self) -> String {
        let Self { effect, versions, .. } = self;
        match self.holds {
            Holds::Now => effect.clone(),
            Holds::Unconfirmed => format!("{effect} ({versions}; it may no longer)"),
            Holds::Past => format!("{effect} ({versions}; since fixed)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Level;

    #[test]
    fn a_rule_is_a_warning_exactly_where_a_host_rejects_or_loses_a_tool() {
        for rule in crate::rules::host::GROUP.rules.iter().copied().flatten() {
            let limits: Vec<_> = all().iter().filter(|limit| limit.rule == rule.id).collect();
            let is_serious = limits.iter().any(|it| it.is_serious())
                && !["host/handshake", "host/pagination", "host/reserved-name"].contains(&rule.id);
            // A result is a warning only if every host cuts it, which no single limit says.
            let is_serious = is_serious || rule.id == "host/result-size";
            assert_eq!(rule.level == Level::Warning, is_serious, "{}", rule.id);
            assert_eq!(rule.spec, limits[0].source, "{}", rule.id);
        }
    }

    #[test]
    fn each_limit_has_a_rule_and_a_host_and_no_report_is_taken_as_current() {
        for limit in all() {
            assert!(crate::rules::find(&limit.rule).is_some(), "{limit:?}");
            let measured = limit.owner().unwrap().measured.as_deref();
            assert_eq!(limit.is_measured(), measured.is_some(), "{limit:?}");
            assert!(limit.versions.ends_with(measured.unwrap_or_default()), "{limit:?}");
            assert!(limit.over.is_none() || limit.case.is_some(), "{limit:?}");
            assert!(limit.evidence != Evidence::Report || limit.holds != Holds::Now, "{limit:?}");
        }
    }
}
