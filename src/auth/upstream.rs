//! `{upstream}`: a mock of the server's backend, which watches for the client's token.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::{Json, Router};
use memchr::memmem;
use serde_json::{Value, json};

use super::error::SetupError;
use super::listener::Listener;
use crate::secrets;

const MAX_BODY: usize = 4 << 20;
const MAX_TIMES: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Arrivals {
    /// When the first requests came that could have held a token of the client's.
    pub times: Vec<Instant>,
    /// The first request that held a token of the client's, and where in it.
    pub passthrough: Option<String>,
}

#[derive(Default)]
struct Watch {
    tokens: HashSet<String>,
    arrivals: Arrivals,
}

type SharedWatch = Arc<Mutex<Watch>>;

pub struct Upstream {
    listener: Listener,
    watch: SharedWatch,
}

impl Upstream {
    pub async fn start(address: Option<SocketAddr>) -> Result<Self, SetupError> {
        let watch = SharedWatch::default();
        let listener =
            Listener::start(address, |_| Router::new().fallback(inspect).with_state(watch.clone()))
                .await?;
        Ok(Self { listener, watch })
    }

    pub fn url(&self) -> &str {
        &self.listener.url
    }

    pub fn watch_for(&self, token: &str) {
        self.watch.lock().expect("no holder panics").tokens.insert(token.to_owned());
    }

    pub fn arrivals(&self) -> Arrivals {
        self.watch.lock().expect("no holder panics").arrivals.clone()
    }
}

async fn inspect(State(watch): State<SharedWatch>, request: Request) -> Json<Value> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, MAX_BODY).await;
    let address = head.uri.to_string();
    let headers =
        head.headers.iter().map(|(name, value)| (format!("{name} header"), value.as_bytes()));
    let others =
        [("URL".into(), address.as_bytes()), ("body".into(), body.as_deref().unwrap_or_default())];

    let Watch { tokens, arrivals } = &mut *watch.lock().expect("no holder panics");
    // A body that could not be read whole does not prove that the token was absent.
    if body.is_ok() && !tokens.is_empty() && arrivals.times.len() < MAX_TIMES {
        arrivals.times.push(Instant::now());
    }
    let holds_token = |bytes: &[u8]| {
        let encoded = || secrets::find(&String::from_utf8_lossy(bytes));
        tokens.iter().any(|token| memmem::find(bytes, token.as_bytes()).is_some())
            || encoded().iter().any(|found| tokens.contains(&*found.value))
    };
    if let Some((place, _)) = headers.chain(others).find(|(_, bytes)| holds_token(bytes)) {
        arrivals
            .passthrough
            .get_or_insert_with(|| format!("the {place} of {} {}", head.method, head.uri.path()));
    }
    Json(json!({}))
}
