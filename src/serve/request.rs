//! A request as handlers take it, with all of its body read.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use url::form_urlencoded;

use super::app::App;
use super::body::RequestBody;
use super::reply::HttpError;

/// The client's address, which the gateway adds to each request.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

pub(super) struct ApiRequest {
    pub head: Parts,
    /// What the route's wildcard matched, decoded. It is empty if the route has none.
    pub tail: String,
    pub body: RequestBody,
    pub peer: IpAddr,
}

impl ApiRequest {
    pub fn parameter(&self, wanted: &str) -> Option<Cow<'_, str>> {
        form_urlencoded::parse(self.head.uri.query()?.as_bytes())
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value)
    }
}

impl FromRequest<Arc<App>> for ApiRequest {
    type Rejection = HttpError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, HttpError> {
        let (mut head, body) = request.into_parts();
        let &Peer(peer) = head
            .extensions
            .get()
            .expect("every request comes through the gateway");
        let captures = RawPathParams::from_request_parts(&mut head, app).await.ok();
        let tail = captures
            .iter()
            .flatten()
            .next()
            .map(|(_, tail)| tail.to_owned())
            .unwrap_or_default();
        let body = app.budget.read(body, app.service.timeout).await?;
        Ok(ApiRequest {
            head,
            tail,
            body,
            peer,
        })
    }
}
