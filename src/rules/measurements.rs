//! What a rule may know beside the record: where the server is, and what was weighed and timed.

use crate::model::{Call, Catalogue, CatalogueTokens, Exercised, Prompt, Resource, Savings};
use crate::model::{ServerInfo, TargetReport, Tool};

#[derive(Clone, Copy)]
pub struct Measurements<'a> {
    pub name: &'a str,
    pub url: Option<&'a str>,
    pub is_launched: bool,
    /// Whether the server could be reached and listed at all.
    pub is_measured: bool,
    /// The end of the log of a server that could not be measured.
    pub stderr: Option<&'a str>,
    pub server: Option<&'a ServerInfo>,
    /// Whether `--max-time` ended the measuring.
    pub cut_short: bool,
    /// The revisions at which the server can be used.
    pub revisions: &'a [String],
    pub catalogue: Option<&'a Catalogue>,
    pub tools: &'a [Tool],
    pub tokens: Option<&'a CatalogueTokens>,
    pub calls: &'a [Call],
    pub exercised: Option<Exercised>,
    pub resources: &'a [Resource],
    pub prompts: &'a [Prompt],
    pub savings: Option<&'a Savings>,
    pub median_start_ms: Option<f64>,
}

impl<'a> From<&'a TargetReport> for Measurements<'a> {
    fn from(report: &'a TargetReport) -> Self {
        Self {
            name: &report.name,
            url: report.url.as_deref(),
            is_launched: report.command.is_some(),
            is_measured: report.is_measured(),
            stderr: report.stderr.as_deref(),
            server: report.server.as_ref(),
            cut_short: report.cut_short,
            revisions: &report.revisions,
            catalogue: report.catalogue.as_ref(),
            tools: report.tools(),
            tokens: report.tokens(),
            calls: &report.calls,
            exercised: report.count_exercised(),
            resources: &report.resources,
            prompts: &report.prompts,
            savings: report.savings.as_ref(),
            median_start_ms: report.cold_start.as_ref().map(|timing| timing.median_ms),
        }
    }
}

impl Measurements<'_> {
    /// Whether a host's file keeps this tool from the model.
    pub fn hides(&self, tool: &str) -> bool {
        self.catalogue.is_some_and(|it| it.hidden.contains(tool))
    }
}
