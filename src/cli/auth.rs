//! The flags for OAuth.

use crate::auth::AuthSettings;

#[derive(clap::Args)]
pub struct AuthArgs {}

impl AuthArgs {
    /// Overrides what a configuration file has set.
    pub fn apply(&self, _settings: &mut AuthSettings) -> Result<(), String> {
        Ok(())
    }
}
