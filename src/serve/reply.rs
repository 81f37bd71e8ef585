//! Replies, and the errors that become them.

use std::fmt::Display;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::response::IntoResponse;
pub(super) use axum::response::Response;
use serde::Serialize;

use crate::syntax::Diagnostics;

pub(super) type HttpResult = Result<Response, HttpError>;

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

/// Why a request has failed. It is sent as `{"error": message}`.
#[derive(Clone, Debug)]
pub(super) struct HttpError {
    pub status: StatusCode,
    pub message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        HttpError {
            status,
            message: message.to_string(),
        }
    }

    pub fn bad(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// The same request may succeed later.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let response = with_status(
            json(&serde_json::json!({"error": self.message})),
            self.status,
        );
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
    let response = with_header(
        Response::new(Body::from(body.into())),
        header::CONTENT_TYPE,
        content_type,
    );
    // Without this, a browser might run text that a rule echoes as a page or a script.
    with_header(response, header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}

pub(super) fn json(body: &impl Serialize) -> Response {
    content(
        JSON,
        serde_json::to_vec(body).expect("plain data can be written to memory"),
    )
}

pub(super) fn with_status(mut response: Response, status: StatusCode) -> Response {
    *response.status_mut() = status;
    response
}

fn with_header(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response
        .headers_mut()
        .insert(name, HeaderValue::from_static(value));
    response
}
