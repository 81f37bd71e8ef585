//! Reads a request's body, within the limits on its size, its time and the memory of all requests together.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::HttpError;
use crate::limits::{BODY_BYTES, HEAD_BYTES, REQUESTS_BYTES};

/// The bytes that the requests in hand may still take.
pub(super) struct MemoryBudget(Arc<Semaphore>);

/// Holds its share of the budget until the work on it is done, even if the client has gone.
pub(super) struct Body {
    pub bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl MemoryBudget {
    pub fn new() -> Self {
        MemoryBudget(Arc::new(Semaphore::new(REQUESTS_BYTES)))
    }

    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, HttpError> {
        self.0.clone().try_acquire_many_owned(u32::try_from(bytes).unwrap_or(u32::MAX)).map_err(|_| {
            HttpError::unavailable(format!("the requests in hand hold the limit of {} MiB", REQUESTS_BYTES >> 20))
        })
    }

    pub async fn read(&self, mut incoming: Incoming, timeout: Duration) -> Result<Body, HttpError> {
        let mut body = Body { bytes: Vec::new(), share: self.take(HEAD_BYTES)? };
        let reading = async {
            check_length(incoming.size_hint().lower())?;
            while let Some(frame) = incoming.frame().await {
                let frame = frame.map_err(|error| HttpError::bad(format!("the body is cut off: {error}")))?;
                let Some(data) = frame.data_ref() else { continue };
                check_length((body.bytes.len() + data.len()) as u64)?;
                body.share.merge(self.take(data.len())?);
                body.bytes.extend_from_slice(data);
            }
            Ok(body)
        };
        tokio::time::timeout(timeout, reading).await.map_err(|_| {
            HttpError::new(StatusCode::REQUEST_TIMEOUT, format!("the body took more than {timeout:?} (--timeout)"))
        })?
    }
}

impl Body {
    pub fn text(&self) -> Result<&str, HttpError> {
        let text =
            str::from_utf8(&self.bytes).map_err(|error| HttpError::bad(format!("the body is not UTF-8: {error}")));
        Ok(text?.trim_start_matches('\u{feff}'))
    }
}

fn check_length(length: u64) -> Result<(), HttpError> {
    if length <= BODY_BYTES as u64 {
        return Ok(());
    }
    let cause = format!("the body is larger than the limit of {} MiB", BODY_BYTES >> 20);
    Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
}
