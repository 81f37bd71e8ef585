//! The table of routes.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{MethodFilter, MethodRouter, any};
use itertools::Itertools;

use super::app::App;
use super::messages::Endpoint;
use super::reply::{self, HttpError, HttpResult, Response, TEXT};
use super::request::ApiRequest;
use super::store::{FailedAction, FailedEvent};
use super::writer::StateWriter;
use super::{events, failed, perseo};

/// Perseo's routes answer under this prefix as well as at the root.
const PERSEO_PREFIX: &str = "/perseo-core";

/// A function that answers one method of a route, by where it runs.
#[derive(Clone, Copy)]
enum RouteHandler {
    /// It runs on the connection's task, so it must not block.
    Inline(fn(&App, &ApiRequest) -> Response),
    /// It runs on the writer's thread, and its reply waits for the commit.
    Writer(fn(&mut StateWriter, ApiRequest) -> HttpResult),
}

const ROUTES: &[(&str, &[(Method, RouteHandler)])] = {
    use RouteHandler::{Inline, Writer};
    &[
        ("/events", &[(Method::POST, Writer(events::post_events))]),
        (
            "/events/failed",
            &[
                (Method::GET, Writer(failed::list::<FailedEvent>)),
                (Method::POST, Writer(failed::retry::<FailedEvent>)),
                (Method::DELETE, Writer(failed::delete::<FailedEvent>)),
            ],
        ),
        (
            "/rules",
            &[
                (Method::GET, Writer(perseo::list_rules)),
                (Method::POST, Writer(perseo::post_rule)),
                (Method::PUT, Writer(perseo::put_rules)),
            ],
        ),
        (
            "/rules/*",
            &[
                (Method::GET, Writer(perseo::get_rule)),
                (Method::DELETE, Writer(perseo::delete_rule)),
            ],
        ),
        (
            "/actions/failed",
            &[
                (Method::GET, Writer(failed::list::<FailedAction>)),
                (Method::POST, Writer(failed::retry::<FailedAction>)),
                (Method::DELETE, Writer(failed::delete::<FailedAction>)),
            ],
        ),
        (
            "/admin/log",
            &[
                (Method::GET, Inline(perseo::get_log_level)),
                (Method::PUT, Inline(perseo::put_log_level)),
            ],
        ),
        ("/version", &[(Method::GET, Inline(version))]),
        ("/metrics", &[(Method::GET, Inline(metrics))]),
    ]
};

/// These take any method, and any path below them.
const MESSAGE_ROUTES: [(&str, Endpoint); 3] = [
    ("/diesel/react", Endpoint::React),
    ("/diesel/mock", Endpoint::Mock),
    ("/diesel/rest", Endpoint::Rest),
];

pub(super) fn router(app: Arc<App>) -> Router {
    let mut router = Router::new();
    for (path, methods) in ROUTES {
        let route = method_router(path, methods);
        for prefix in ["", PERSEO_PREFIX] {
            router = match path.strip_suffix('*') {
                Some(parent) => router.route(&format!("{prefix}{parent}{{*tail}}"), route.clone()),
                None => router
                    .route(&format!("{prefix}{path}"), route.clone())
                    .route(&format!("{prefix}{path}/"), route.clone()),
            };
        }
    }
    for (path, endpoint) in MESSAGE_ROUTES {
        let route = any(move |State(app): State<Arc<App>>, request| app.send(endpoint, request));
        for below in ["", "/", "/{*tail}"] {
            router = router.route(&format!("{path}{below}"), route.clone());
        }
    }
    router.fallback(not_found).with_state(app)
}

fn method_router(
    path: &'static str,
    methods: &'static [(Method, RouteHandler)],
) -> MethodRouter<Arc<App>> {
    let mut route = MethodRouter::new();
    for (method, handler) in methods {
        let filter =
            MethodFilter::try_from(method.clone()).expect("the table has only standard methods");
        route = route.on(
            filter,
            move |State(app): State<Arc<App>>, request: ApiRequest| async move {
                match *handler {
                    RouteHandler::Inline(answer) => Ok(answer(&app, &request)),
                    RouteHandler::Writer(answer) => {
                        app.in_writer(move |writer| answer(writer, request)).await
                    }
                }
            },
        );
    }
    route.fallback(move |request: ApiRequest| async move {
        let allowed = methods.iter().map(|(method, _)| method).join(", ");
        let message = format!("{path} takes {allowed}, not {}", request.head.method);
        let allow = HeaderValue::try_from(allowed).expect("the names of methods fit a header");
        (
            [(header::ALLOW, allow)],
            HttpError::new(StatusCode::METHOD_NOT_ALLOWED, message),
        )
            .into_response()
    })
}

async fn not_found(request: ApiRequest) -> HttpError {
    let path = percent_encoding::percent_decode_str(request.head.uri.path()).decode_utf8_lossy();
    let path = match path.strip_prefix(PERSEO_PREFIX) {
        Some("") => "/",
        Some(rest) if rest.starts_with('/') => rest,
        _ => &path,
    };
    let path = path
        .strip_suffix('/')
        .filter(|rest| !rest.is_empty())
        .unwrap_or(path);
    HttpError::new(StatusCode::NOT_FOUND, format!("there is no route {path}"))
}

fn version(_: &App, _: &ApiRequest) -> Response {
    reply::content(TEXT, env!("CARGO_PKG_VERSION"))
}

fn metrics(app: &App, _: &ApiRequest) -> Response {
    reply::content("text/plain; version=0.0.4", app.monitor.metrics.encode())
}
