//! From a target's settings to the stand-in for its backend.

use crate::backend::{Backend, Settings, SettingsError};
use crate::runner::Target;
use crate::transport;

const UPSTREAM: &str = "{upstream}";

/// Gives `None` for a server that is already running, unless it knows `--upstream-address`.
pub(super) fn stand_in_for(target: &Target) -> Result<Option<Backend>, SettingsError> {
    let Target { connect, endpoint, auth, tests, .. } = target;
    let of_tests = || tests.iter().flat_map(|test| &test.env);
    let has_upstream = auth.upstream_address.is_some()
        || endpoint.mentions(UPSTREAM)
        || of_tests().any(|(_, value)| value.contains(UPSTREAM));
    if endpoint.command.is_none() && !has_upstream {
        let is_asked_for = connect.backend.is_some() || connect.record_backend.is_some();
        return if is_asked_for { Err(SettingsError::NotLaunched) } else { Ok(None) };
    }
    let mut texts = Vec::new();
    if let Some(command) = &endpoint.command {
        texts.extend_from_slice(&command.words);
        texts.extend(
            command.env.iter().chain(of_tests()).map(|(name, value)| format!("{name}={value}")),
        );
    }
    let answers = tests.iter().flat_map(|test| &test.steps).flat_map(|step| &step.backend);
    texts.extend(answers.map(|it| it.request.clone()));
    let settings = Settings {
        replay: connect.backend.as_deref(),
        record: connect.record_backend.as_deref(),
        backend_url: connect.backend_url.as_ref(),
        allowed_hosts: &connect.allow_host,
        is_sandboxed: connect.is_sandboxed(),
        has_upstream,
        texts,
    };
    Backend::new(&settings, transport::sender_to_backend(connect.ca_certs.clone())).map(Some)
}
