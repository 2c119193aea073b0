//! Opening a conversation in either era.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Connection;
use super::wire::client_info;
use crate::protocol::{Revision, codes, json};
use crate::record::{Exchange, Probe, Request};

/// `Err` is the opening in which the server did not agree to a known revision.
type Opened = Result<Exchange, Box<Exchange>>;

impl Connection {
    pub async fn open(&self) -> Opened {
        self.open_unless(None).await
    }

    /// Stops waiting once `give_up` is cancelled.
    pub async fn open_unless(&self, give_up: Option<&CancellationToken>) -> Opened {
        match self.revision() {
            revision if revision.is_modern() => self.discover(give_up).await,
            revision => self.initialize(Probe::OPENING, revision.as_str(), give_up).await,
        }
    }

    /// The `initialize` or `server/discover` that began the connection, as it now stands.
    pub fn opening(&self) -> Option<Exchange> {
        let inbox = self.inbox();
        inbox.exchanges().take_while(|it| it.is_opening()).last().cloned()
    }

    /// Chooses the revision of the next opening.
    pub fn set_revision(&self, revision: Revision) {
        self.inbox().revision = revision;
    }

    /// Lets a modern connection go straight to its requests.
    pub fn skip_opening(&self) {
        // The same ids as on other connections give the same replies, which are kept only once.
        self.inbox().next_id = 2;
    }

    pub async fn initialize(
        &self,
        probe: Probe,
        version: &str,
        give_up: Option<&CancellationToken>,
    ) -> Opened {
        let capabilities = &self.shared.profile.capabilities;
        let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()});
        let request = self.prepare(Request::new(probe, "initialize", params));
        let opening = self.send_prepared(&request, give_up).await;
        let Some(agreed) = opening.agreed_revision() else { return Err(opening.into()) };
        self.inbox().revision = agreed;
        self.set_established(true);
        self.send_once(Request::notification(
            Probe::INITIALIZED,
            "notifications/initialized",
            json!({}),
        ))
        .await;
        Ok(opening)
    }

    async fn discover(&self, give_up: Option<&CancellationToken>) -> Opened {
        let revision = self.revision();
        let lists_it = |versions| json::items(versions).iter().any(|it| it == revision.as_str());
        let request = self.prepare(Request::bare(Probe::OPENING, "server/discover"));
        let first = self.send_prepared(&request, give_up).await;
        // A refusal that lists the very revision invites another try, as during a rolling upgrade.
        let is_invited = first.error_code() == Some(codes::UNSUPPORTED_VERSION)
            && first.error().is_some_and(|error| lists_it(&error["data"]["supported"]));
        let opening =
            if is_invited { self.send_prepared(&request, give_up).await } else { first.clone() };
        // Some legacy servers answer every method with a result, so a result alone proves nothing.
        let claims = opening.result().is_some_and(|result| match &result["supportedVersions"] {
            list if list.is_array() => lists_it(list),
            other => {
                result["capabilities"].is_object()
                    && (!other.is_null() || result["resultType"].is_string())
            }
        });
        self.set_established(claims);
        if claims { Ok(opening) } else { Err(opening.into()) }
    }
}
