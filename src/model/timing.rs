//! Time, memory and disk, and the machine on which they were measured.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct ColdStart {
    pub median_ms: f64,
    pub min_ms: Option<f64>,
    pub max_ms: Option<f64>,
    /// Bounds the median. Under six samples there is none.
    pub interval: Option<Interval>,
    /// The interval is wider than a fifth of the median.
    #[serde(default)]
    pub noisy: bool,
    /// The samples are in the order of launching.
    #[serde(default)]
    pub samples_ms: Vec<f64>,
    /// The time that the same interpreter takes for an empty program.
    pub runtime_ms: Option<f64>,
    /// What a launcher adds to the command that it finally starts.
    pub launcher_ms: Option<f64>,
    /// The interpreter and its version, such as "node 22.1.0".
    pub runtime: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runtime_samples_ms: Vec<f64>,
    /// The program that starts the server, such as "npx".
    pub launcher: Option<String>,
    /// Cold starts of the command that the launcher finally starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub direct_samples_ms: Vec<f64>,
    /// From one launch of its own, slowest first.
    pub slowest_imports: Option<Vec<Import>>,
}

/// The time in a package's own modules, without what they import from other packages.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Import {
    pub name: String,
    pub ms: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Interval {
    pub low_ms: f64,
    pub high_ms: f64,
    pub confidence: f64,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Latency {
    pub method: String,
    /// The first request to a server that was already running, connecting included.
    pub first_ms: Option<f64>,
    pub warm_median_ms: f64,
    #[serde(default)]
    pub warm_samples_ms: Vec<f64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Footprint {
    /// It counts packages by name, and leaves out the server's own.
    pub packages_installed: Option<u64>,
    pub bytes_installed: Option<u64>,
    /// The packages that are loaded before the first reply.
    pub packages_loaded: Option<Vec<String>>,
    /// The size of a native server's executable.
    pub executable_bytes: Option<u64>,
    /// The resident memory of the process tree at the first reply.
    pub resident_bytes: Option<u64>,
    /// From closing stdin, or from SIGTERM over HTTP, to the exit.
    pub exit_ms: Option<f64>,
}

#[derive(
    Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
#[serde(default)]
pub struct Machine {
    /// A digest that tells machines apart without naming them.
    pub id: String,
    pub os: String,
    pub cpu: String,
    pub cores: usize,
}

impl ColdStart {
    pub fn is_split(&self) -> bool {
        self.runtime_ms.or(self.launcher_ms).is_some()
    }

    /// What remains of a split median, unless noise has made the parts larger than the whole.
    pub fn rest_ms(&self) -> Option<f64> {
        let parts = self.runtime_ms.unwrap_or(0.0) + self.launcher_ms.unwrap_or(0.0);
        Some(self.median_ms - parts).filter(|rest| self.is_split() && *rest > 0.0)
    }
}

/// With fewer launches on each side, no order of the samples reaches significance.
pub(crate) const FEWEST_SAMPLES: usize = 5;
