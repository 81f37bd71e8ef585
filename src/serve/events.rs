//! Takes the events of a request: all of them, or none.

use std::time::Instant;

use axum::http::StatusCode;

use super::action::{Headers, HttpAction};
use super::guard::check_type;
use super::monitor::Monitor;
use super::reply::{self, HttpError, HttpResult};
use super::request::ApiRequest;
use super::state::{State, Taken};
use super::writer::StateWriter;
use crate::input::split_json;
use crate::limits::ACTIONS_BYTES;
use crate::settings::in_brackets;
use crate::value::Value;

pub(super) fn post_events(writer: &mut StateWriter, mut request: ApiRequest) -> HttpResult {
    writer.check_failed_events()?;
    if request.body.text()?.trim_ascii().is_empty() {
        return Err(HttpError::bad("the body is empty"));
    }
    let events = split_json("body", &mut request.body.bytes).map_err(HttpError::bad)?;
    let mut headers = Headers::of_events(&request.head.headers, request.peer);
    writer.check_backlog()?;
    // Every event is checked before any is taken.
    for (event, number) in events.iter().zip(1..) {
        let event = Value::from_json(event);
        let vetted = writer.state.rules.stream.vet(&event);
        vetted.map_err(|cause| HttpError::bad(format!("event {number}: {cause}")))?;
        check_type(&writer.service, &writer.state.rules.engine, event)?;
    }
    let mut batch = Batch::new(writer, events.len());
    for event in &events {
        batch.take(|state, monitor| state.push(event, headers.advance(), monitor))?;
    }
    writer.monitor.metrics.events.inc_by(events.len() as u64);
    Ok(reply::empty())
}

/// The events of one request, on their way through the rules.
pub(super) struct Batch<'w> {
    writer: &'w mut StateWriter,
    started: Instant,
    count: usize,
    done: usize,
    action_bytes: usize,
}

impl<'w> Batch<'w> {
    pub fn new(writer: &'w mut StateWriter, count: usize) -> Self {
        Batch {
            writer,
            started: Instant::now(),
            count,
            done: 0,
            action_bytes: 0,
        }
    }

    /// Takes the next event, or undoes the whole batch if that passes a limit.
    pub fn take(
        &mut self,
        take: impl FnOnce(&mut State, &Monitor) -> Taken,
    ) -> Result<(), HttpError> {
        let writer = &mut *self.writer;
        let taken = take(&mut writer.state, &writer.monitor);
        self.done += 1;
        self.action_bytes += taken.actions.iter().map(HttpAction::size).sum::<usize>();
        writer.queue(taken.actions);
        // Work that was slow but is complete stays. Undoing it would stop for ever at a slow event that was held back.
        let is_incomplete = self.done < self.count || taken.has_failed;
        let timeout = writer.service.timeout;
        let excess = if self.action_bytes > ACTIONS_BYTES {
            format!(
                "led to more than the limit of {} MiB of actions",
                ACTIONS_BYTES >> 20
            )
        } else if is_incomplete && self.started.elapsed() > timeout {
            format!("took more than {timeout:?}{}", in_brackets("timeout"))
        } else {
            return Ok(());
        };
        writer.roll_back();
        let message = match self.count {
            1 => format!("this event {excess}, and was undone"),
            _ => format!("these events {excess}, and were undone; send fewer at once"),
        };
        Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message))
    }
}
