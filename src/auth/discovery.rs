//! From a 401 to the authorization server, keeping what was found and what was not.

use futures::future::join_all;
use serde::de::DeserializeOwned;
use url::Url;

use super::fetch::Fetcher;
use crate::protocol::oauth::Challenge;
use crate::protocol::oauth::metadata::{self, IssuerMetadata};
use crate::record::auth::{Discovery, Document, FetchError, Misses, NamedIssuer, Search};

/// How many of a server's authorization servers are looked at.
const MAX_ISSUERS: usize = 8;

pub(crate) async fn look_up_issuer(fetcher: &Fetcher, name: &str) -> NamedIssuer {
    let locations = match Url::parse(name) {
        Ok(url) if url.origin().is_tuple() => metadata::issuer_locations(&url),
        // Fetching it as it stands yields the reason why it will not do.
        _ => vec![name.to_owned()],
    };
    let metadata = search(fetcher, locations, |found: &IssuerMetadata| found.issuer == name).await;
    NamedIssuer { name: name.to_owned(), metadata }
}

pub(crate) async fn discover(
    fetcher: &Fetcher,
    server: &Url,
    www_authenticate: Option<&str>,
) -> Discovery {
    let challenge = Challenge::parse(www_authenticate);
    let by_header = match challenge.as_ref().ok().and_then(|it| it.resource_metadata.clone()) {
        Some(location) => Some(search(fetcher, vec![location], |_| true).await),
        None => None,
    };
    let locations = metadata::resource_locations(server);
    let by_path = match &by_header {
        Some(Ok(found)) if locations.contains(&found.url) => Ok(found.clone()),
        _ => search(fetcher, locations, |_| true).await,
    };
    let mut found = Discovery {
        server: server.clone(),
        challenge,
        by_header,
        by_path,
        issuers: Vec::new(),
        default_login: None,
    };
    found.issuers = match found.resource() {
        Some(document) => {
            let names = document.content.authorization_servers.iter().flatten().take(MAX_ISSUERS);
            join_all(names.map(|name| look_up_issuer(fetcher, name))).await
        }
        None => Vec::from_iter(own_issuer(fetcher, server).await),
    };
    found
}

/// The status of the page where a client of 2025-03-26 logs in, if no metadata names another.
pub(crate) async fn default_login(fetcher: &Fetcher, found: &Discovery) -> Option<u16> {
    let assumed =
        IssuerMetadata::at_default_paths(&found.server).filter(|_| !found.shows_oauth())?;
    fetcher.status_of(assumed.authorization_endpoint?).await.ok()
}

/// A server without resource metadata may be its own authorization server.
async fn own_issuer(fetcher: &Fetcher, server: &Url) -> Option<NamedIssuer> {
    let mut issuer = look_up_issuer(fetcher, &server.origin().ascii_serialization()).await;
    // No document named this issuer, so either spelling of the origin is right.
    let spelled = &issuer.metadata.as_ref().ok()?.content.issuer;
    if spelled.trim_end_matches('/') == issuer.name {
        issuer.name = spelled.clone();
    }
    Some(issuer)
}

/// The first document that `fits`, or else the first that could be read.
async fn search<T: DeserializeOwned>(
    fetcher: &Fetcher,
    locations: Vec<String>,
    fits: impl Fn(&T) -> bool,
) -> Search<T> {
    let (mut misses, mut unfit) = (Vec::new(), None);
    for url in locations {
        match fetcher.get_json(&url).await {
            Ok(content) if fits(&content) => return Ok(Document { url, content }),
            Ok(content) => unfit = unfit.or(Some(Document { url, content })),
            Err(error) => {
                // The locations share an origin, so the others would only fail the same way.
                let hopeless = matches!(
                    error,
                    FetchError::Unreachable(_) | FetchError::TimedOut(_) | FetchError::Refused(_)
                );
                misses.push((url, error));
                if hopeless {
                    break;
                }
            }
        }
    }
    unfit.ok_or(Misses(misses))
}
