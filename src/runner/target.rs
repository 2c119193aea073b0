//! What to measure, and how: the settings of each module below, side by side.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::References;
use crate::auth::AuthSettings;
use crate::backend::AllowedHost;
use crate::caller::{Calls, ToolFilter};
use crate::gate::Policy;
use crate::package::Release;
use crate::protocol::Revision;
use crate::rules::publish::{Directory, reads_only_files};
use crate::rules::{self, Budgets, Criteria, Rule, Selection};
use crate::scenario::test_case::TestCase;
use crate::setting::{self, Merge, TimeSpan};
use crate::transport::trace::Watched;
use crate::transport::{Command, Endpoint};

/// How a server is reached. Every command that talks to one takes these.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema, Merge)]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct ConnectSettings {
    /// The revision at which to call, weigh and time [default: the newest that the server speaks]
    #[arg(long, value_name = "R")]
    #[schemars(with = "Option<String>")]
    pub revision: Option<Revision>,
    /// The limit for start-up, and for each request [default: 30s]
    #[arg(long, value_name = "D")]
    pub timeout: Option<TimeSpan>,
    /// End the whole run after this long, report what was measured, and exit with 3
    #[arg(long, value_name = "D")]
    pub max_time: Option<TimeSpan>,

    /// Install this .tgz or .whl, or unpack this .mcpb, in a scratch folder, and measure its command
    #[arg(long, value_name = "FILE", help_heading = Self::PACKAGE)]
    pub package: Option<PathBuf>,
    /// Let the package and its dependencies run their install scripts, or be built from source
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = Self::PACKAGE)]
    pub install_scripts: Option<bool>,
    /// Download the package that a server.json names, if it is not in the installer's cache
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = Self::PACKAGE)]
    pub download: Option<bool>,

    /// The server's working directory
    #[arg(long, value_name = "DIR", help_heading = Self::SERVER)]
    pub cwd: Option<PathBuf>,
    /// Pass on only the variables that hosts pass
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = Self::SERVER)]
    pub clean_env: Option<bool>,
    /// Launch the server with no network and a throwaway copy of the file system (Linux)
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = Self::SERVER)]
    pub sandbox: Option<bool>,
    /// Let the sandboxed server see this file or folder too; repeatable
    #[arg(long = "sandbox-path", value_name = "PATH", help_heading = Self::SERVER)]
    #[merge(strategy = setting::append)]
    pub sandbox_paths: Vec<PathBuf>,
    /// Also trust the certificate authorities in this PEM file; repeatable
    #[arg(long = "ca-cert", value_name = "FILE", help_heading = Self::SERVER)]
    #[merge(strategy = setting::append)]
    pub ca_certs: Vec<PathBuf>,

    /// Answer the server's own HTTP requests from this HAR file; no request is passed on
    #[arg(long, value_name = "FILE", help_heading = Self::BACKEND)]
    pub backend: Option<PathBuf>,
    /// Pass the server's own HTTP requests on, and save them in this HAR file without credentials
    #[arg(long, value_name = "FILE", help_heading = Self::BACKEND)]
    pub record_backend: Option<PathBuf>,
    /// The real address that {upstream} stands for in a recording
    #[arg(long, value_name = "URL", help_heading = Self::BACKEND)]
    #[schemars(with = "Option<String>")]
    pub backend_url: Option<url::Url>,
    /// Under --sandbox, a host that --record-backend may reach; repeatable
    #[arg(long, value_name = "HOST[:PORT]", help_heading = Self::BACKEND)]
    #[merge(strategy = setting::append)]
    pub allow_host: Vec<AllowedHost>,
}

impl ConnectSettings {
    pub const SERVER: &str = "The server's surroundings";
    const BACKEND: &str = "The server's backend";
    const PACKAGE: &str = "What you publish";

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox == Some(true)
    }
}

/// How the user's own tests run, under `test` and in an audit.
#[derive(Clone, Debug, Default, Args, Deserialize, JsonSchema, Merge)]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct TestSettings {
    /// Tests that run at once [default: one for each core with {scratch} or --sandbox, else 1]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// The settings of an audit that are about neither calls, budgets nor the choice of rules.
#[derive(Clone, Debug, Default, Args, Deserialize, JsonSchema, Merge)]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct AuditSettings {
    /// Timed launches; 0 leaves out cold start and footprint [default: 25]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    pub launches: Option<u32>,
    /// Also leave a connection idle for this long, and then use it
    #[arg(long, value_name = "D")]
    pub idle: Option<TimeSpan>,
    /// The hosts that host/ rules judge for [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = setting::list_item)]
    pub hosts: Option<Vec<String>>,
    /// Also check what these directories require [default: the one of the --config file's kind]
    #[arg(long = "for", value_name = "LIST", value_delimiter = ',', value_parser = Directory::parse)]
    #[serde(rename = "for")]
    pub directories: Option<Vec<Directory>>,
}

#[derive(Clone, Debug, Default)]
pub struct Target {
    /// Where the user gave none, the report uses the name that the server gives itself.
    pub name: Option<String>,
    pub endpoint: Endpoint,
    pub connect: ConnectSettings,
    pub auth: AuthSettings,
    pub audit: AuditSettings,
    pub calls: Calls,
    pub tests: Vec<TestCase>,
    pub testing: TestSettings,
    /// Asks for the verbose form of any report that has this target.
    pub verbose: bool,
    pub selection: Selection,
    pub budgets: Budgets,
    pub policy: Policy,
    pub references: References,
    pub release: Release,
    /// Under a gate, the tools, resources and prompts whose silence would be a breaking change.
    pub must_answer: Option<ToolFilter>,
    /// The words that take another `mcpbench` command to this server. Not yet redacted.
    pub route: Vec<String>,
    /// Why a package, or a server in a host's file, cannot be launched, which costs no other server its results.
    pub unusable: Option<String>,
    /// What the reader should know of how a host's file was read, such as a variable that is not set.
    pub cautions: Vec<String>,
}

impl Target {
    /// How many launches are timed.
    pub fn launches(&self) -> usize {
        self.audit.launches.unwrap_or(25) as usize
    }

    /// The limit for the whole run. Of several targets' limits, the shortest holds.
    pub fn max_time(&self) -> Option<Duration> {
        self.connect.max_time.map(|limit| limit.0)
    }

    /// The hosts that `host/` rules judge for. An empty list stands for all.
    pub fn hosts(&self) -> &[String] {
        self.audit.hosts.as_deref().unwrap_or_default()
    }

    /// The directories that `publish/` rules judge for.
    pub fn directories(&self) -> &[Directory] {
        self.audit.directories.as_deref().unwrap_or_default()
    }

    /// Whether the user has selected no test, no call, no measurement, and only such rules.
    pub fn selects_only(&self, is_such: impl Fn(&Rule) -> bool) -> bool {
        !Selection::MEASUREMENTS.iter().any(|it| self.selection.includes(it))
            && self.calls.script.is_empty()
            && self.tests.is_empty()
            && rules::selected(self.criteria()).into_iter().all(is_such)
    }

    /// Whether all the selected work is on a `server.json` or a manifest, and so needs no server.
    pub fn checks_only_files(&self) -> bool {
        self.selects_only(reads_only_files)
    }

    pub fn criteria(&self) -> Criteria<'_> {
        let Self { selection, budgets, calls, .. } = self;
        let has_expectations = calls.script.iter().any(|step| step.expects_something());
        Criteria {
            directories: self.directories(),
            release: &self.release,
            selection,
            budgets,
            hosts: self.hosts(),
            calls: calls.policy,
            has_expectations,
        }
    }

    /// What the trace of a session says of its server.
    pub(crate) fn watched(&self) -> Watched {
        let command = self.endpoint.command.as_ref().map(|it| it.words.clone());
        Watched { name: self.name.clone(), command, url: self.endpoint.url.clone() }
    }

    /// A name for progress lines, and for the report when the server gives none.
    pub fn label(&self) -> String {
        let host =
            || Some(url::Url::parse(self.endpoint.url.as_ref()?).ok()?.host_str()?.to_owned());
        let named =
            self.name.clone().or_else(|| self.endpoint.command.as_ref().map(Command::label));
        named.or_else(host).unwrap_or_else(|| "server".into())
    }
}
