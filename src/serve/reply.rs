//! Replies, and the refusals that become them.

use std::fmt::Display;

use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use serde::Serialize;

use crate::syntax::Diagnostics;

pub(super) type Response = hyper::Response<Full<Bytes>>;
pub(super) type HttpResult = Result<Response, HttpError>;

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

/// Is sent as `{"error": cause}`.
#[derive(Clone, Debug)]
pub(super) struct HttpError {
    pub status: StatusCode,
    pub cause: String,
}

impl HttpError {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        HttpError { status, cause: cause.to_string() }
    }

    pub fn bad(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn forbidden(cause: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    /// The same request may succeed later.
    pub fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub fn into_response(self) -> Response {
        let response = with_status(json(&serde_json::json!({"error": self.cause})), self.status);
        match self.status {
            StatusCode::UNAUTHORIZED => with_header(response, header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => with_header(response, header::RETRY_AFTER, "1"),
            _ => response,
        }
    }
}

impl From<Diagnostics> for HttpError {
    fn from(diagnostics: Diagnostics) -> Self {
        HttpError::bad(diagnostics)
    }
}

pub(super) fn empty() -> Response {
    Response::default()
}

pub(super) fn content(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let response = with_header(Response::new(Full::new(body.into())), header::CONTENT_TYPE, content_type);
    // Or a browser might run text that a rule echoes as a page or a script.
    with_header(response, header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}

pub(super) fn json(body: &impl Serialize) -> Response {
    content(JSON, serde_json::to_vec(body).expect("plain data can be written to memory"))
}

pub(super) fn with_status(mut response: Response, status: StatusCode) -> Response {
    *response.status_mut() = status;
    response
}

pub(super) fn with_header(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
