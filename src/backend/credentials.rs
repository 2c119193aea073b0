//! Which known credentials a request carries: the server's own keys, and the client's tokens.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use indexmap::IndexMap;
use percent_encoding::percent_decode;

use super::message::Request;
use crate::record::auth;
use crate::record::backend::BackendRequest;
use crate::secrets::{self, Certainty};
use crate::{guess, lock};

const MOST_ENDPOINTS: usize = 100;

/// Watches for the client's tokens, for `auth/passthrough`.
#[derive(Default)]
pub(super) struct Credentials(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    tokens: HashSet<String>,
    was_called: bool,
    /// Each endpoint that got a token, with the place in the request. The place is absent for one
    /// that only verifies tokens.
    receivers: IndexMap<String, Option<String>>,
}

/// What one request carries.
#[derive(Default)]
pub(super) struct Carried {
    /// The labels of the server's keys.
    pub keys: Vec<String>,
    /// Where a token of the client's stands.
    token: Option<String>,
}

impl Credentials {
    pub(super) fn watch_for(&self, token: &str) {
        lock(&self.0).tokens.insert(token.into());
    }

    /// `is_argument` tells a value that the caller has supplied, which is no key of the server's.
    pub(super) fn search(&self, request: &Request, is_argument: impl Fn(&str) -> bool) -> Carried {
        let (tokens, content) = (&lock(&self.0).tokens, request.content());
        let headers =
            request.headers.iter().map(|(name, it)| (name.as_str(), " header", it.as_bytes()));
        let others = [("URL", "", request.path_and_query().as_bytes()), ("body", "", &*content)];
        let (mut keys, mut token) = (BTreeSet::new(), None);
        for (name, noun, bytes) in headers.chain(others) {
            let (text, decoded) =
                (String::from_utf8_lossy(bytes), percent_decode(bytes).decode_utf8_lossy());
            let mut found = secrets::find_known(&text);
            if decoded != text {
                found.extend(secrets::find_known(&decoded));
            }
            let holds_token = tokens.iter().any(|it| text.contains(it))
                || found.iter().any(|it| tokens.contains(&*it.value));
            token = token.or(holds_token.then(|| format!("{name}{noun}")));
            found.retain(|it| it.certainty == Certainty::Certain && !tokens.contains(&*it.value));
            keys.extend(
                found.iter().filter(|it| !is_argument(&it.value)).map(|it| it.label.to_string()),
            );
        }
        Carried { keys: keys.into_iter().collect(), token }
    }

    /// A server rightly shows a token to its issuer, to verify or exchange it. It verifies one for
    /// every request, so an endpoint that also gets it outside tool calls is taken for the issuer's.
    pub(super) fn note(
        &self,
        carried: &Carried,
        request: &BackendRequest,
        is_upstream: bool,
        is_in_call: bool,
    ) {
        let watched = &mut *lock(&self.0);
        watched.was_called |= is_in_call && !watched.tokens.is_empty();
        let Some(place) =
            carried.token.as_ref().filter(|_| watched.receivers.len() < MOST_ENDPOINTS)
        else {
            return;
        };
        let is_issuers = guess::backend::is_for_tokens(request.path()).is_some();
        if is_upstream || (is_in_call && !is_issuers) {
            let host = if is_upstream { "" } else { &request.host };
            let place = format!("the {place} of {} {host}{}", request.method, request.path());
            watched.receivers.entry(request.endpoint()).or_insert(Some(place));
        } else {
            watched.receivers.insert(request.endpoint(), None);
        }
    }

    pub(super) fn passthrough(&self) -> auth::Backend {
        let watched = lock(&self.0);
        let passthrough = watched.receivers.values().flatten().next().cloned();
        auth::Backend { was_called: watched.was_called, passthrough }
    }
}
