//! The REST API behind the fixture's shop, on a loopback port of the test's own.

use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use futures::StreamExt;
use http::StatusCode;
use serde_json::{Value, json};

/// What a login gives out, and what the API then takes.
pub const ISSUED: [&str; 2] = ["issued-token-plainly-written", "issued-cookie-plainly-written"];

#[derive(Default)]
struct Shop {
    orders: Vec<Value>,
    requests: Vec<String>,
}

/// It stops when it is dropped.
pub struct ShopApi {
    pub url: String,
    shop: Arc<Mutex<Shop>>,
    _runtime: tokio::runtime::Runtime,
}

impl ShopApi {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let orders = vec![json!({"id": 1, "item": "tea", "customer": 7})];
        let shop = Arc::new(Mutex::new(Shop { orders, requests: Vec::new() }));
        let routes = Router::new().fallback(answer).with_state(shop.clone());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, shop, _runtime: runtime }
    }

    /// The method and path of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.shop.lock().unwrap().requests.clone()
    }
}

async fn answer(State(shop): State<Arc<Mutex<Shop>>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let (shop, path) = (&mut *shop.lock().unwrap(), head.uri.path().trim_start_matches("/v1"));
    shop.requests.push(format!("{} {}", head.method, head.uri.path()));
    match (head.method.as_str(), path) {
        ("GET", "/orders") => Json(shop.orders.clone()).into_response(),
        ("POST", "/orders") => {
            let item = serde_json::from_slice::<Value>(&body).unwrap()["item"].take();
            shop.orders.push(json!({"id": shop.orders.len() + 1, "item": item}));
            (StatusCode::CREATED, Json(shop.orders.last())).into_response()
        }
        ("GET", "/orders/1") => Json(&shop.orders[0]).into_response(),
        ("GET", "/customers/7") => Json(json!({"name": "Ada"})).into_response(),
        ("GET", "/hello") => "hello".into_response(),
        ("GET", "/picture") => Bytes::from_static(b"\x89PNG\x00\xff").into_response(),
        ("GET", "/moved") => {
            let host = head.headers["host"].to_str().unwrap();
            Redirect::to(&format!("http://{host}/v1/customers/7")).into_response()
        }
        ("GET", "/endless") => {
            let first = futures::stream::once(async { Ok::<_, std::io::Error>("data: first\n\n") });
            let events = Body::from_stream(first.chain(futures::stream::pending()));
            ([("content-type", "text/event-stream")], events).into_response()
        }
        // The reply is compressed, and repeats all that the request has held.
        (_, login) if login.starts_with("/login") => {
            let heard =
                format!("{} {:?} {}", head.uri, head.headers, String::from_utf8_lossy(&body));
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            let reply = json!({"user": "Ada", "access_token": ISSUED[0], "heard": heard});
            packed.write_all(reply.to_string().as_bytes()).unwrap();
            let cookie = format!("sid={}; Path=/", ISSUED[1]);
            ([("content-encoding", "gzip"), ("set-cookie", &cookie)], packed.finish().unwrap())
                .into_response()
        }
        _ => (StatusCode::NOT_FOUND, Json(json!({"error": "no such thing"}))).into_response(),
    }
}
