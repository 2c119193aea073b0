//! What a server did in `--sandbox`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Sandbox {
    /// The files that the server changed in its throwaway layer, once for each tool that did.
    #[serde(default)]
    pub writes: Vec<FileWrite>,
    /// Whether it wrote more files than are listed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub writes_incomplete: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct FileWrite {
    pub path: String,
    /// The tool whose call was under way. Absent outside calls, and where several were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub change: FileChange,
}

/// Against the files as they were before the launch.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum FileChange {
    Created,
    Changed,
    Deleted,
}

impl FileChange {
    pub fn as_str(self) -> &'static str {
        ["created", "changed", "deleted"][self as usize]
    }
}
