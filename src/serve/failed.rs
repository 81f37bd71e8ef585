//! The routes that list, retry and forget the actions and the events that have failed.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::action::{Headers, HttpAction};
use super::events::Batch;
use super::guard::check_type;
use super::reply::{self, HttpError, HttpResult, Response};
use super::request::ApiRequest;
use super::store::{Changes, FailedAction, FailedEvent, Failure, ListChanges};
use super::writer::{StateWriter, store_error};
use crate::limits::FAILED_PAGE;
use crate::value::Value;

/// A failure as its routes deal with it.
pub(super) trait Listed: Failure {
    fn changes(changes: &mut Changes) -> &mut ListChanges<Self>;
    fn row(&self, id: u64) -> Row<'_>;
    fn retry(writer: &mut StateWriter, page: &[(u64, Self)]) -> Result<(), HttpError>;
}

#[derive(Serialize)]
pub(super) struct Row<'f> {
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    time: i64,
    error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    late: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'f str>,
    headers: Json,
    body: Option<Box<RawValue>>,
}

impl Listed for FailedAction {
    fn changes(changes: &mut Changes) -> &mut ListChanges<Self> {
        &mut changes.failed_actions
    }

    fn row(&self, id: u64) -> Row<'_> {
        Row {
            id,
            key: Some(self.action.key()),
            time: self.at,
            error: self.cause.clone(),
            late: None,
            message: None,
            headers: shown(&self.action.headers),
            body: serde_json::from_str(&self.action.body).ok(),
        }
    }

    fn retry(writer: &mut StateWriter, page: &[(u64, Self)]) -> Result<(), HttpError> {
        writer.queue(page.iter().map(|(_, failed)| HttpAction {
            deferrals: 0,
            ..failed.action.clone()
        }));
        Ok(())
    }
}

impl Listed for FailedEvent {
    fn changes(changes: &mut Changes) -> &mut ListChanges<Self> {
        &mut changes.failed_events
    }

    fn row(&self, id: u64) -> Row<'_> {
        let message = self.message();
        let arguments = message.and_then(|message| message.arguments.value());
        let body = arguments.map_or_else(|| self.json.clone(), |arguments| arguments.to_string());
        Row {
            id,
            key: None,
            time: self.at,
            error: self.errors.iter().chain(&self.lasting_errors).join("\n"),
            late: Some(self.is_late),
            message: message.map(|message| message.name.as_str()),
            headers: shown(&self.headers),
            body: RawValue::from_string(body).ok(),
        }
    }

    fn retry(writer: &mut StateWriter, page: &[(u64, Self)]) -> Result<(), HttpError> {
        for (_, failed) in page {
            if failed.send.is_some() && failed.message().is_none() {
                let event = Value::from_json(&failed.json);
                check_type(&writer.service, &writer.state.rules.engine, event)?;
            }
        }
        writer.check_backlog()?;
        let mut batch = Batch::new(writer, page.len());
        for (_, failed) in page {
            batch.take(|state, monitor| state.retry(failed, monitor))?;
        }
        Ok(())
    }
}

pub(super) fn list<F: Listed>(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    Ok(listing(&page::<F>(writer, &request)?))
}

pub(super) fn delete<F: Listed>(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let page = page::<F>(writer, &request)?;
    Ok(forget(writer, &page))
}

pub(super) fn retry<F: Listed>(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let page = page::<F>(writer, &request)?;
    F::retry(writer, &page)?;
    Ok(forget(writer, &page))
}

/// The failures that a request means: the first page of those after `?after=`.
fn page<F: Listed>(
    writer: &mut StateWriter,
    request: &ApiRequest,
) -> Result<Vec<(u64, F)>, HttpError> {
    let after = request
        .parameter("after")
        .map_or(Ok(0), |after| after.parse());
    let after: u64 = after.map_err(|_| HttpError::bad("`after` must be an id from the list"))?;
    // The store still has those that an earlier request of this commit has dealt with.
    let forgotten = F::changes(&mut writer.changes).forgotten.last().copied();
    let found = writer
        .store
        .failed_after(after.max(forgotten.unwrap_or(0)), FAILED_PAGE);
    found.map_err(|error| {
        HttpError::unavailable(store_error(&writer.service, "read", &error).message)
    })
}

fn forget<F: Listed>(writer: &mut StateWriter, page: &[(u64, F)]) -> Response {
    F::changes(&mut writer.changes)
        .forgotten
        .extend(page.iter().map(|(id, _)| id));
    listing(page)
}

fn listing<F: Listed>(page: &[(u64, F)]) -> Response {
    reply::json(
        &page
            .iter()
            .map(|(id, failure)| failure.row(*id))
            .collect_vec(),
    )
}

fn shown(headers: &Headers) -> Json {
    headers
        .0
        .iter()
        .map(|(name, value)| (name, String::from_utf8_lossy(value)))
        .collect()
}
