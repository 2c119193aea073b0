//! How a request goes on the wire in each era.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Profile;
use crate::protocol::{Revision, exact, headers, meta};
use crate::record::{HttpOptions, Request};

/// A request that is spelled out but for its id, so that it can be sent many times.
pub struct Prepared {
    pub(super) request: Arc<Request>,
    pub(super) revision: Revision,
    /// The text after the id.
    tail: String,
    /// It is empty on stdio.
    pub(super) http: HttpOptions,
}

impl Prepared {
    pub(super) fn new(
        request: Request,
        revision: Revision,
        profile: &Profile,
        http: HttpOptions,
    ) -> Self {
        let mut params = request.params.clone();
        if revision.is_modern() {
            let mut all = json!({
                meta::PROTOCOL_VERSION: revision.as_str(),
                meta::CLIENT_INFO: client_info(),
                meta::CLIENT_CAPABILITIES: profile.capabilities,
            });
            if let Value::Object(all) = &mut all {
                all.extend(params["_meta"].as_object().cloned().unwrap_or_default());
                all.retain(|_, value| !value.is_null());
            }
            params["_meta"] = all;
        }
        let has_params = params.as_object().is_none_or(|params| !params.is_empty());
        let params = has_params.then(|| format!(r#","params":{}"#, exact::to_string(&params)));
        let params = params.unwrap_or_default();
        let tail = format!(r#""method":{}{params}}}"#, Value::from(&*request.method));
        Self { request: request.into(), revision, tail, http }
    }

    pub(super) fn text(&self, id: Option<&Value>) -> String {
        self.request.spelling.apply(match (&self.request.raw, id) {
            (Some(raw), _) => raw.clone(),
            (None, Some(id)) => format!(r#"{{"jsonrpc":"2.0","id":{id},{}"#, self.tail),
            (None, None) => format!(r#"{{"jsonrpc":"2.0",{}"#, self.tail),
        })
    }
}

/// The headers that `revision` requires, followed by the request's own changes.
pub(super) fn http_options(
    request: &Request,
    revision: Revision,
    session: Option<&str>,
) -> HttpOptions {
    let Request { method, params, http, .. } = request;
    let mut standard = Vec::new();
    if revision.is_modern() {
        let version = params["_meta"][meta::PROTOCOL_VERSION].as_str().unwrap_or(revision.as_str());
        standard.push((headers::PROTOCOL_VERSION, version.to_owned()));
        standard.extend(http.method.is_none().then(|| (headers::METHOD, method.clone())));
        standard.extend(
            headers::subject(method, params).map(|name| (headers::NAME, headers::encode(name))),
        );
    } else if revision >= Revision::V2025_06_18 && method != "initialize" {
        standard.push((headers::PROTOCOL_VERSION, revision.to_string()));
    }
    standard.extend(session.map(|id| (headers::SESSION, id.to_owned())));
    let standard = standard.into_iter().map(|(name, value)| (name.to_owned(), Some(value)));
    let own = http
        .headers
        .iter()
        .filter(|(name, _)| revision.is_modern() || !name.starts_with("mcp-param-"));
    HttpOptions { headers: standard.chain(own.cloned()).collect(), ..http.clone() }
}

pub(super) fn client_info() -> Value {
    json!({"name": "mcpbench", "version": env!("CARGO_PKG_VERSION")})
}
