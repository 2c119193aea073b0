//! The flags that say how a target is measured.

use clap::Args;

use super::connect::ConnectArgs;
use super::error::Result;
use crate::caller::{Call, Step};
use crate::config::MeasureSettings;
use crate::rules::Selection;
use crate::runner::Target;

#[derive(Args)]
pub(crate) struct Options {
    /// Also make this call, whatever --calls says; repeatable
    #[arg(long, value_name = "TOOL={\"arg\":1}")]
    pub call: Vec<Call>,
    #[command(flatten)]
    settings: MeasureSettings,
    #[command(flatten, next_help_heading = None)]
    pub connect: ConnectArgs,
}

impl Options {
    /// Applies the flags, then refuses whatever is wrong with the target.
    pub(crate) fn complete(&self, target: &mut Target) -> Result<()> {
        let mut settings = self.settings.clone();
        // This flag adds to the file's list, although a target's key replaces the inherited one.
        if let Some(revisions) = &mut settings.budgets.require_revision {
            revisions.splice(..0, target.budgets.revisions().to_vec());
        }
        settings.apply(target);
        if target.selection.skips(Selection::TESTS) {
            target.tests.clear();
        }
        target.calls.script.extend(self.call.iter().cloned().map(Step::from));
        self.connect.complete(target)
    }
}
