//! What every request passes on its way to the router: the guard, CORS, the health check, the metrics and the log.
//!
//! These are plain calls around the router, since each of its layers would cost every request some allocations.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use axum::Router;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::json;
use tower::{Layer, ServiceExt, service_fn};
use tower_http::cors::{self, AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::app::App;
use super::guard::{Caller, Guard};
use super::monitor::Monitor;
use super::reply::{self, HttpError, HttpResult, Response};
use super::request::Peer;
use super::routes;

type Request = hyper::Request<Incoming>;

/// The characters that cannot stand for themselves in a path.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`');

pub(super) struct Gateway {
    guard: Guard,
    /// It allows any origin, since it sees only those that the guard has allowed.
    cors: CorsLayer,
    router: Router,
    monitor: Arc<Monitor>,
}

impl Gateway {
    pub fn new(guard: Guard, app: Arc<App>) -> Self {
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(cors::Any)
            .vary([header::ORIGIN]);
        Gateway {
            guard,
            cors,
            monitor: app.monitor.clone(),
            router: routes::router(app),
        }
    }

    pub async fn answer(
        self: Arc<Self>,
        mut request: Request,
        peer: IpAddr,
    ) -> Result<Response, Infallible> {
        let started = Instant::now();
        let method = request.method().clone();
        let uri = request.uri().clone();
        request.extensions_mut().insert(Peer(peer));
        let mut response = match self.guard.check_origin(request.headers()) {
            Ok(Caller::Direct) => self.route(request).await.into_response(),
            // The box keeps the future of every other request small.
            Ok(Caller::AllowedOrigin) => Box::pin(self.route_with_cors(request)).await,
            Err(error) => error.into_response(),
        };
        // The router gives every reply a length, and these replies have no body.
        if matches!(
            response.status(),
            StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED
        ) {
            response.headers_mut().remove(header::CONTENT_LENGTH);
        }
        self.monitor
            .metrics
            .count_reply(response.status(), started.elapsed());
        self.monitor.debug(format_args!(
            "{method} {} {}",
            uri.path(),
            response.status()
        ));
        Ok(response)
    }

    async fn route_with_cors(&self, mut request: Request) -> Response {
        let method = request.method().clone();
        let is_preflight = method == Method::OPTIONS
            && request
                .headers()
                .contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
        // The layer takes every OPTIONS for a preflight, but rules may answer that method too.
        if !is_preflight {
            *request.method_mut() = Method::GET;
        }
        let route = service_fn(|mut request: Request| {
            *request.method_mut() = method.clone();
            async { Ok::<_, Infallible>(self.route(request).await.into_response()) }
        });
        let Ok(mut response) = self.cors.layer(route).oneshot(request).await;
        if is_preflight {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response
    }

    async fn route(&self, mut request: Request) -> HttpResult {
        if !request.uri().path().is_ascii() || request.uri().path().contains('%') {
            *request.uri_mut() = normalise(request.uri())?;
        }
        if request.uri().path() == "/health"
            && matches!(*request.method(), Method::GET | Method::HEAD)
        {
            return self.health();
        }
        self.guard.check_token(request.headers())?;
        let Ok(response) = self.router.clone().oneshot(request).await;
        Ok(response)
    }

    fn health(&self) -> HttpResult {
        if self.monitor.is_store_down.load(Ordering::Relaxed) {
            return Err(HttpError::unavailable("the store cannot be written"));
        }
        Ok(reply::json(&json!({"status": "ok"})))
    }
}

/// Undoes the escapes that would hide a route from the router, which compares paths as they are spelt.
fn normalise(uri: &Uri) -> Result<Uri, HttpError> {
    let path = percent_decode_str(uri.path())
        .decode_utf8()
        .map_err(|_| HttpError::bad("the path is not UTF-8"))?;
    let mut normal = utf8_percent_encode(&path, ESCAPED).to_string();
    if let Some(query) = uri.query() {
        normal.push('?');
        normal.push_str(query);
    }
    normal
        .try_into()
        .map_err(|error| HttpError::bad(format!("the path cannot be read: {error}")))
}
