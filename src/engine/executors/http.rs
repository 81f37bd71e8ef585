//! `snakk.json` and `snakk.text`: HTTP calls, to allowed hosts only.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ureq::http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, header,
};
use ureq::{Agent, Body};
use url::Url;

use super::{BuiltIn, Call};
use crate::engine::{RuleError, http_client};
use crate::limits::{HTTP_REDIRECTS, HTTP_SECONDS, RECORD_BYTES};
use crate::settings::spelling;
use crate::spec::Effects;
use crate::value::{Object, Value};

pub(super) const EXECUTORS: &[BuiltIn] = &[
    BuiltIn("snakk.json", Effects::NONE.calling_http(), |call| {
        snakk(call, true)
    }),
    BuiltIn("snakk.text", Effects::NONE.calling_http(), |call| {
        snakk(call, false)
    }),
];

/// Redirects are followed here and not by the agent, so that each host can be checked.
static AGENT: LazyLock<Agent> = LazyLock::new(|| http_client().build().into());

struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

fn snakk(call: &mut Call<'_, '_>, wants_json: bool) -> Result<(), RuleError> {
    call.flow.require_room(call.arguments().json_bytes())?;
    let request = Outgoing::new(call, wants_json)?;
    // The path and the query may hold credentials, so errors name only the host.
    let host = address(&request.url);
    let failed = |why: String| RuleError::new(format!("the call to {host} failed: {why}"));
    let timeout = match call.argument("timeout") {
        Some(_) => call.required("timeout", "a duration", |value| {
            value.as_duration()?.try_into().ok()
        })?,
        None => Duration::from_secs(HTTP_SECONDS),
    };
    let mut response = request
        .follow(
            &call.flow.engine.settings.allowed_hosts,
            call.within_deadline(timeout),
        )
        .map_err(failed)?;
    let body = response
        .body_mut()
        .with_config()
        .limit(RECORD_BYTES as u64)
        .lossy_utf8(true)
        .read_to_string();
    let body = body.map_err(|error| failed(error.to_string()))?;
    let status = response.status();

    let parsed = if !wants_json {
        None
    } else if body.trim().is_empty() {
        Some(Ok(Value::Null))
    } else {
        Some(Value::parse_json(&body).map(Value::into_owned))
    };
    let payload = match parsed {
        Some(Ok(json)) => json,
        Some(Err(error)) if status.is_success() => {
            return Err(failed(format!("the reply is not JSON: {error}")));
        }
        _ => body.into(),
    };
    call.assign("snakk.response.code", status.as_u16().into())?;
    call.set_payload(payload);
    Ok(())
}

fn address(url: &Url) -> String {
    format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    )
}

/// Whether a redirect asks for a GET in place of this request.
fn becomes_get(method: &Method, status: StatusCode) -> bool {
    match status {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
        StatusCode::SEE_OTHER => method != Method::HEAD,
        _ => false,
    }
}

impl Outgoing {
    fn new(call: &Call<'_, '_>, wants_json: bool) -> Result<Self, RuleError> {
        let url = Url::parse(&call.text("url")?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            RuleError::new(format!(
                "`url` of {} must be an http or https URL",
                call.name()
            ))
        })?;
        let body = call.argument("body");
        let method = match call.argument("verb") {
            Some(_) => call.required("verb", "an HTTP method", |verb| {
                verb.as_str()?.to_ascii_uppercase().parse().ok()
            })?,
            None if body.is_some() => Method::POST,
            None => Method::GET,
        };
        let mut headers = HeaderMap::new();
        if wants_json {
            headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        }
        if let Some(body) = &body {
            let is_json = wants_json || body.as_str().is_none();
            let content_type = if is_json {
                "application/json"
            } else {
                "text/plain; charset=utf-8"
            };
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        let given = match call.argument("headers") {
            Some(Value::Object(given)) => given,
            Some(_) => {
                return Err(RuleError::new(format!(
                    "`headers` of {} must be an object",
                    call.name()
                )));
            }
            None => Object::default(),
        };
        for (name, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            let header = name
                .parse::<HeaderName>()
                .ok()
                .zip(HeaderValue::from_bytes(value.to_text().as_bytes()).ok());
            let invalid = || {
                RuleError::new(format!(
                    "the header `{name}` has a character that a header cannot hold"
                ))
            };
            let (name, value) = header.ok_or_else(invalid)?;
            headers.insert(name, value);
        }
        Ok(Outgoing {
            method,
            url,
            headers,
            body: body.map(|body| body.to_text().into()),
        })
    }

    fn follow(mut self, allowed: &[String], timeout: Duration) -> Result<Response<Body>, String> {
        let started = Instant::now();
        for _ in 0..=HTTP_REDIRECTS {
            let host = self.url.host_str().unwrap_or_default();
            if !allowed.iter().any(|allowed| {
                allowed == host || *allowed == address(&self.url) || format!("[{allowed}]") == host
            }) {
                let advice = spelling("allow_net")
                    .map_or_else(String::new, |flag| format!(", or pass {flag} {host}"));
                return Err(format!("{host} is not allowed; mock the call{advice}"));
            }
            let response = self
                .send(timeout.saturating_sub(started.elapsed()))
                .map_err(|error| error.to_string())?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let location = response.headers().get(header::LOCATION);
            let Some(next) =
                location.and_then(|location| self.url.join(location.to_str().ok()?).ok())
            else {
                return Ok(response);
            };
            if becomes_get(&self.method, response.status()) {
                self.method = Method::GET;
                self.body = None;
                self.headers.remove(header::CONTENT_TYPE);
                self.headers.remove(header::CONTENT_LENGTH);
            }
            // Any header may be a credential, and those were meant for the first origin.
            if next.origin() != self.url.origin() {
                let kept = |name: HeaderName| Some((name.clone(), self.headers.get(name)?.clone()));
                self.headers = [header::ACCEPT, header::CONTENT_TYPE]
                    .into_iter()
                    .filter_map(kept)
                    .collect();
            }
            self.url = next;
        }
        Err(format!(
            "it was redirected more than the limit of {HTTP_REDIRECTS} times"
        ))
    }

    fn send(&self, timeout: Duration) -> Result<Response<Body>, ureq::Error> {
        let mut request = Request::builder()
            .method(&self.method)
            .uri(self.url.as_str());
        if let Some(headers) = request.headers_mut() {
            headers.clone_from(&self.headers);
        }
        let timeout = Some(timeout);
        match &self.body {
            Some(body) => AGENT.run(
                AGENT
                    .configure_request(request.body(body.as_str())?)
                    .timeout_global(timeout)
                    .build(),
            ),
            None => AGENT.run(
                AGENT
                    .configure_request(request.body(())?)
                    .timeout_global(timeout)
                    .build(),
            ),
        }
    }
}
