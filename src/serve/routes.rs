//! Takes a request past the guard, and to whatever answers its path.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Sender;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Instant;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, header};
use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::sync::oneshot;
use url::form_urlencoded;

use super::body::{Body, MemoryBudget};
use super::guard::{self, Guard};
use super::messages::{self, Endpoint};
use super::monitor::Monitor;
use super::reply::{self, HttpError, HttpResult, Response, TEXT};
use super::workers::Workers;
use super::writer::{StateWriter, WriterCommand};
use super::{Service, perseo};
use crate::engine::Engine;

pub(super) struct App {
    pub service: Arc<Service>,
    pub monitor: Arc<Monitor>,
    pub guard: Guard,
    pub budget: MemoryBudget,
    pub workers: Workers,
    pub engine: Arc<RwLock<Arc<Engine>>>,
    pub writer: Sender<WriterCommand>,
}

pub(super) struct Request {
    pub head: Parts,
    pub body: Body,
    pub peer: IpAddr,
}

impl Request {
    pub fn parameter(&self, wanted: &str) -> Option<Cow<'_, str>> {
        form_urlencoded::parse(self.head.uri.query()?.as_bytes())
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value)
    }
}

impl App {
    pub async fn answer(self: Arc<Self>, request: hyper::Request<Incoming>, peer: IpAddr) -> Response {
        let (started, (head, body)) = (Instant::now(), request.into_parts());
        let (method, uri) = (head.method.clone(), head.uri.clone());
        let (answer, origin) = match self.guard.check_origin(&head.headers) {
            Err(error) => (Err(error), None),
            Ok(origin) => match origin.as_ref().and_then(|_| guard::preflight(&head)) {
                Some(permission) => (Ok(permission), origin),
                None => (self.admit(head, body, peer).await, origin),
            },
        };
        let mut response = answer.unwrap_or_else(HttpError::into_response);
        origin.into_iter().for_each(|origin| guard::share_with(origin, &mut response));
        self.monitor.metrics.count_reply(response.status(), started.elapsed());
        self.monitor.debug(format_args!("{method} {} {}", uri.path(), response.status()));
        response
    }

    async fn admit(self: &Arc<Self>, head: Parts, body: Incoming, peer: IpAddr) -> HttpResult {
        let path = percent_decode_str(head.uri.path()).decode_utf8();
        let path = path.map_err(|_| HttpError::bad("the path is not UTF-8"))?.into_owned();
        if path == "/health" && matches!(head.method, Method::GET | Method::HEAD) {
            return match self.monitor.is_store_down.load(Ordering::Relaxed) {
                true => Err(HttpError::unavailable("the store cannot be written")),
                false => Ok(reply::json(&json!({"status": "ok"}))),
            };
        }
        self.guard.check_token(&head.headers)?;
        let request = Request { body: self.budget.read(body, self.service.timeout).await?, head, peer };
        let bindings =
            [("/diesel/react", Endpoint::React), ("/diesel/mock", Endpoint::Mock), ("/diesel/rest", Endpoint::Rest)];
        match bindings.into_iter().find_map(|(start, endpoint)| Some((endpoint, below(&path, start)?))) {
            Some((endpoint, path)) => self.send(endpoint, path.to_owned(), request).await,
            None => self.route(below(&path, "/perseo-core").unwrap_or(&path), request).await,
        }
    }

    async fn route(&self, path: &str, request: Request) -> HttpResult {
        let rule = path.strip_prefix("/rules/").filter(|name| !name.is_empty()).map(String::from);
        let path = if rule.is_some() {
            "/rules/*"
        } else {
            path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(path)
        };
        let work = match (request.head.method.as_str(), path) {
            ("POST", "/events") => perseo::post_events,
            ("GET" | "HEAD", "/rules") => perseo::list_rules,
            ("POST", "/rules") => perseo::post_rule,
            ("PUT", "/rules") => perseo::put_rules,
            ("GET" | "HEAD", "/rules/*") => {
                return self.in_writer(move |writer| perseo::get_rule(writer, &rule.unwrap_or_default())).await;
            }
            ("DELETE", "/rules/*") => {
                return self.in_writer(move |writer| perseo::delete_rule(writer, &rule.unwrap_or_default())).await;
            }
            ("GET" | "HEAD", "/actions/failed") => perseo::list_failed,
            ("POST", "/actions/failed") => perseo::retry_failed,
            ("DELETE", "/actions/failed") => perseo::delete_failed,
            ("GET" | "HEAD", "/version") => return Ok(reply::content(TEXT, env!("CARGO_PKG_VERSION"))),
            ("GET" | "HEAD" | "PUT", "/admin/log") => return Ok(perseo::log_level(&self.monitor, &request)),
            ("GET" | "HEAD", "/metrics") => {
                return Ok(reply::content("text/plain; version=0.0.4", self.monitor.metrics.exposition()));
            }
            (method, path) => return unrouted(method, path),
        };
        self.in_writer(move |writer| work(writer, request)).await
    }

    async fn send(self: &Arc<Self>, endpoint: Endpoint, path: String, request: Request) -> HttpResult {
        let (app, engine) = (self.clone(), self.engine.read().unwrap_or_else(PoisonError::into_inner).clone());
        let flow = self.workers.run(move || messages::send(&app, &engine, endpoint, &path, &request));
        let (response, actions) =
            flow.await.ok_or_else(|| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, "the flow panicked"))??;
        if actions.is_empty() {
            return Ok(response);
        }
        self.in_writer(move |writer| writer.check_backlog().map(|()| writer.queue(actions)).map(|()| response)).await
    }

    /// The answer comes once what the work changed is on the disk.
    async fn in_writer(&self, work: impl FnOnce(&mut StateWriter) -> HttpResult + Send + 'static) -> HttpResult {
        let (caller, answer) = oneshot::channel();
        _ = self.writer.send(WriterCommand::Work(Box::new(work), caller));
        answer.await.map_err(|_| HttpError::unavailable("the service is stopping"))?
    }
}

/// The rest of a path, from its `/`, if it starts with these whole segments.
fn below<'p>(path: &'p str, start: &str) -> Option<&'p str> {
    match path.strip_prefix(start)? {
        "" => Some("/"),
        rest => rest.starts_with('/').then_some(rest),
    }
}

fn unrouted(method: &str, path: &str) -> HttpResult {
    let allowed = match path {
        "/events" => "POST",
        "/rules" => "GET, POST, PUT",
        "/rules/*" => "GET, DELETE",
        "/actions/failed" => "GET, POST, DELETE",
        "/admin/log" => "GET, PUT",
        "/version" | "/metrics" => "GET",
        _ => return Err(HttpError::new(StatusCode::NOT_FOUND, format!("there is no route {path}"))),
    };
    let error = HttpError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{path} takes {allowed}, not {method}"));
    Ok(reply::with_header(error.into_response(), header::ALLOW, allowed))
}
