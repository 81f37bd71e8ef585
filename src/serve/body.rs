//! Reads a request's body, within the limits on its size, its time and the memory of all requests together.

use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::HttpError;
use crate::limits::{BODY_BYTES, HEAD_BYTES, REQUESTS_BYTES};
use crate::settings::in_brackets;

/// The bytes that the requests in hand may still take.
pub(super) struct MemoryBudget(Arc<Semaphore>);

/// A body holds its share of the budget until the work on it is done, even if the client has gone.
pub(super) struct RequestBody {
    pub bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl MemoryBudget {
    pub fn new() -> Self {
        MemoryBudget(Arc::new(Semaphore::new(REQUESTS_BYTES)))
    }

    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, HttpError> {
        self.0
            .clone()
            .try_acquire_many_owned(u32::try_from(bytes).unwrap_or(u32::MAX))
            .map_err(|_| {
                HttpError::unavailable(format!(
                    "the requests in hand hold the limit of {} MiB",
                    REQUESTS_BYTES >> 20
                ))
            })
    }

    pub async fn read(&self, incoming: Body, timeout: Duration) -> Result<RequestBody, HttpError> {
        let mut body = RequestBody {
            bytes: Vec::new(),
            share: self.take(HEAD_BYTES)?,
        };
        if incoming.is_end_stream() {
            return Ok(body);
        }
        // A declared length is refused before any of the body has come.
        if incoming.size_hint().lower() > BODY_BYTES as u64 {
            return Err(too_large());
        }
        let mut incoming = Limited::new(incoming, BODY_BYTES);
        let reading = async {
            while let Some(frame) = incoming.frame().await {
                let Ok(data) = frame.map_err(unreadable)?.into_data() else {
                    continue;
                };
                body.share.merge(self.take(data.len())?);
                body.bytes.extend_from_slice(&data);
            }
            Ok(body)
        };
        tokio::time::timeout(timeout, reading).await.map_err(|_| {
            let message = format!(
                "the body took more than {timeout:?}{}",
                in_brackets("timeout")
            );
            HttpError::new(StatusCode::REQUEST_TIMEOUT, message)
        })?
    }
}

impl RequestBody {
    pub fn text(&self) -> Result<&str, HttpError> {
        let text = str::from_utf8(&self.bytes)
            .map_err(|error| HttpError::bad(format!("the body is not UTF-8: {error}")));
        Ok(text?.trim_start_matches('\u{feff}'))
    }
}

fn unreadable(error: BoxError) -> HttpError {
    if error.is::<LengthLimitError>() {
        too_large()
    } else {
        HttpError::bad(format!("the body is cut off: {error}"))
    }
}

fn too_large() -> HttpError {
    HttpError::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!(
            "the body is larger than the limit of {} MiB",
            BODY_BYTES >> 20
        ),
    )
}
