//! Saves what `--record-backend` has recorded.

use super::error::{Result, UsageError};
use super::output;
use crate::backend::{self, NotRecorded};
use crate::text;

/// Writes each file whole, or leaves it as it was.
pub(crate) fn save() -> Result<()> {
    for unsaved in backend::take_recordings() {
        let path = unsaved.path.strip_prefix(".").unwrap_or(&unsaved.path);
        match unsaved.text {
            Ok(text) => {
                output::write_text(path, &text)?;
                let requests = text::count(unsaved.requests, "request");
                output::say(&format!("Recorded {requests} in {}", path.display()));
            }
            // These are no usage errors, and the report explains them.
            Err(reason @ (NotRecorded::Nothing | NotRecorded::OutOfTime)) => {
                output::say(&format!("{} was not written: {reason}", path.display()));
            }
            Err(reason) => {
                return Err(UsageError::Write(path.into(), std::io::Error::other(reason)));
            }
        }
    }
    Ok(())
}
