//! Opening a conversation in either era.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::request::client_info;
use super::{Connection, Probe, Request};
use crate::protocol::{Revision, codes, headers, json};

impl Connection {
    /// Opens in the connection's revision, and tells whether the server agreed to one that is known.
    pub async fn open(&mut self) -> bool {
        match self.revision() {
            revision if revision.is_modern() => self.discover().await,
            revision => self.initialize(Probe::Opening, revision.as_str()).await,
        }
    }

    /// Like [`Self::open`], but stops waiting once `give_up` is cancelled.
    pub async fn open_unless(&mut self, give_up: &CancellationToken) -> bool {
        self.give_up = give_up.clone();
        let opened = self.open().await;
        self.give_up = CancellationToken::new();
        opened
    }

    /// For a modern connection that goes straight to its requests.
    pub fn skip_opening(&mut self) {
        // The same ids as on other connections give the same replies, which are kept only once.
        self.next_id = 2;
    }

    pub async fn initialize(&mut self, probe: Probe, version: &str) -> bool {
        let params =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info()});
        let exchange = self.send(Request::new(probe, "initialize", params)).await;
        let agreed = exchange
            .result()
            .and_then(|result| result["protocolVersion"].as_str()?.parse::<Revision>().ok());
        let session = exchange.http.as_ref().and_then(|http| http.head.header(headers::SESSION));
        self.session = session;
        let Some(agreed) = agreed.filter(|agreed| !agreed.is_modern()) else { return false };
        self.latest().revision = agreed;
        (self.transcript.revision, self.transcript.established) = (agreed, true);
        self.give_up = CancellationToken::new();
        self.send(Request::notification(
            Probe::Initialized,
            "notifications/initialized",
            json!({}),
        ))
        .await;
        true
    }

    async fn discover(&mut self) -> bool {
        let revision = self.revision();
        let request = Request::bare(Probe::Opening, "server/discover");
        let first = self.send(request.clone()).await;
        // A refusal that lists the very revision invites another try, as during a rolling upgrade.
        let is_invited = first.error_code() == Some(codes::UNSUPPORTED_VERSION)
            && first.error().is_some_and(|error| {
                json::items(&error["data"]["supported"]).iter().any(|it| it == revision.as_str())
            });
        if is_invited {
            self.transcript.exchanges.pop();
            self.send(request).await;
        }
        let exchange = self.latest();
        // Some legacy servers answer every method with a result, so a result alone proves nothing.
        let claims = exchange.result().is_some_and(|result| match &result["supportedVersions"] {
            list if list.is_array() => {
                json::items(list).iter().any(|version| version == revision.as_str())
            }
            other => {
                result["capabilities"].is_object()
                    && (!other.is_null() || result["resultType"].is_string())
            }
        });
        self.transcript.established = claims;
        claims
    }
}
