//! The routes of Perseo core's API, and those for actions that were refused.

use std::time::Instant;

use axum::http::StatusCode;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::action::{Headers, HttpAction};
use super::app::App;
use super::guard::check_type;
use super::reply::{self, HttpError, HttpResult, Response};
use super::request::ApiRequest;
use super::state::{Amendment, Posted};
use super::store::FailedAction;
use super::writer::{StateWriter, store_error};
use crate::input::split_json;
use crate::limits::{ACTIONS_BYTES, FAILED_PAGE};
use crate::settings::in_brackets;
use crate::value::Value;

fn shown(name: &str, rule: &Posted) -> Json {
    json!({"name": name, "text": rule.text, "state": false, "timeLastStateChange": rule.changed_at})
}

pub(super) fn list_rules(writer: &mut StateWriter, _: ApiRequest) -> HttpResult {
    Ok(reply::json(
        &writer
            .state
            .rules
            .posted
            .iter()
            .map(|(name, rule)| shown(name, rule))
            .collect_vec(),
    ))
}

pub(super) fn get_rule(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    show_rule(writer, &request.tail)
}

fn show_rule(writer: &StateWriter, name: &str) -> HttpResult {
    let rule = writer.state.rules.posted.get(name);
    Ok(reply::json(&shown(
        name,
        rule.ok_or_else(|| HttpError::new(StatusCode::NOT_FOUND, format!("{name} not found")))?,
    )))
}

pub(super) fn post_rule(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let (name, text) = read_rule(&read_json(&request)?)?;
    writer.state.amend(
        Amendment {
            put: vec![(name.clone(), text)],
            removed: Vec::new(),
        },
        &writer.monitor,
    )?;
    show_rule(writer, &name)
}

pub(super) fn put_rules(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let Json::Array(rules) = read_json(&request)? else {
        return Err(HttpError::bad("expected an array of rules"));
    };
    let listed: IndexMap<_, _> = rules.iter().map(read_rule).try_collect()?;
    let oldest =
        i128::from(Timestamp::now().as_millisecond()) - writer.service.max_age.as_millis() as i128;
    let stale = writer
        .state
        .rules
        .posted
        .iter()
        .filter(|(_, rule)| i128::from(rule.changed_at) <= oldest);
    let removed = stale
        .map(|(name, _)| name)
        .filter(|name| !listed.contains_key(*name))
        .cloned()
        .collect();
    writer.state.amend(
        Amendment {
            put: listed.into_iter().collect(),
            removed,
        },
        &writer.monitor,
    )?;
    Ok(reply::json(&json!({})))
}

pub(super) fn delete_rule(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let name = request.tail.as_str();
    let Some(rule) = writer
        .state
        .rules
        .posted
        .get(name)
        .map(|rule| shown(name, rule))
    else {
        return Ok(reply::json(&json!({})));
    };
    writer.state.amend(
        Amendment {
            put: Vec::new(),
            removed: vec![name.into()],
        },
        &writer.monitor,
    )?;
    Ok(reply::json(&rule))
}

fn read_json(request: &ApiRequest) -> Result<Json, HttpError> {
    serde_json::from_str(request.body.text()?)
        .map_err(|error| HttpError::bad(format!("the body is not valid JSON: {error}")))
}

/// Reads the name and the text of a posted rule.
fn read_rule(rule: &Json) -> Result<(String, String), HttpError> {
    let field = |name: &str| match &rule[name] {
        Json::String(text) if !text.trim().is_empty() => Ok(text.clone()),
        Json::String(_) | Json::Null => Err(HttpError::bad(format!("missing {name}"))),
        _ => Err(HttpError::bad(format!("{name} must be a string"))),
    };
    let name = field("name")?;
    // Parts of the name may become headers.
    if name.contains(char::is_control) {
        return Err(HttpError::bad("name has a control character"));
    }
    Ok((name, field("text")?))
}

/// Takes all of the events or none.
pub(super) fn post_events(writer: &mut StateWriter, mut request: ApiRequest) -> HttpResult {
    writer.check_backlog()?;
    if request.body.text()?.trim_ascii().is_empty() {
        return Err(HttpError::bad("the body is empty"));
    }
    let events = split_json("body", &mut request.body.bytes).map_err(HttpError::bad)?;
    for (event, number) in events.iter().zip(1..) {
        let event = Value::from_json(event);
        writer
            .state
            .rules
            .stream
            .vet(&event)
            .map_err(|cause| HttpError::bad(format!("event {number}: {cause}")))?;
        check_type(&writer.service, &writer.state.rules.engine, event)?;
    }
    let started = Instant::now();
    let headers = Headers::of_request(&request.head.headers, request.peer);
    let mut size = 0;
    for (event, done) in events.iter().zip(1..) {
        let actions = writer.state.push(event, &headers, &writer.monitor);
        size += actions.iter().map(HttpAction::size).sum::<usize>();
        writer.queue(actions);
        let excess = if size > ACTIONS_BYTES {
            format!(
                "lead to more than the limit of {} MiB of actions",
                ACTIONS_BYTES >> 20
            )
        } else if done < events.len() && started.elapsed() > writer.service.timeout {
            format!(
                "take more than {:?}{}",
                writer.service.timeout,
                in_brackets("timeout")
            )
        } else {
            continue;
        };
        writer.roll_back();
        return Err(HttpError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("these events {excess}; send fewer at once"),
        ));
    }
    writer.monitor.metrics.events.inc_by(events.len() as u64);
    Ok(reply::empty())
}

pub(super) fn get_log_level(app: &App, _: &ApiRequest) -> Response {
    reply::json(&json!({"level": app.monitor.level()}))
}

pub(super) fn put_log_level(app: &App, request: &ApiRequest) -> Response {
    if !request
        .parameter("level")
        .is_some_and(|level| app.monitor.set_level(&level))
    {
        return reply::with_status(
            reply::json(&json!({"errorMessage": "invalid log level"})),
            StatusCode::BAD_REQUEST,
        );
    }
    get_log_level(app, request)
}

/// The failed actions that a request means: the first page of those after `?after=`.
fn page(writer: &StateWriter, request: &ApiRequest) -> Result<Vec<(u64, FailedAction)>, HttpError> {
    let after = request
        .parameter("after")
        .map_or(Ok(0), |after| after.parse());
    let after = after.map_err(|_| HttpError::bad("`after` must be the id of a failed action"))?;
    let found = writer.store.failed_after(
        after.max(writer.changes.forgotten.last().copied().unwrap_or(0)),
        FAILED_PAGE,
    );
    found.map_err(|error| {
        HttpError::unavailable(store_error(&writer.service, "read", &error).message)
    })
}

fn listing(page: &[(u64, FailedAction)]) -> Response {
    #[derive(Serialize)]
    struct Listed<'f> {
        id: u64,
        key: String,
        time: i64,
        error: &'f str,
        headers: Json,
        body: Option<&'f RawValue>,
    }
    let listed = page
        .iter()
        .map(|(id, FailedAction { action, cause, at })| Listed {
            id: *id,
            key: action.key(),
            time: *at,
            error: cause,
            headers: action
                .headers
                .0
                .iter()
                .map(|(name, value)| (name, String::from_utf8_lossy(value)))
                .collect(),
            body: serde_json::from_str(&action.body).ok(),
        });
    reply::json(&listed.collect_vec())
}

pub(super) fn list_failed(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    Ok(listing(&page(writer, &request)?))
}

pub(super) fn delete_failed(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let page = page(writer, &request)?;
    writer
        .changes
        .forgotten
        .extend(page.iter().map(|(id, _)| id));
    Ok(listing(&page))
}

pub(super) fn retry_failed(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let page = page(writer, &request)?;
    writer.queue(page.into_iter().map(|(_, failed)| failed.action));
    delete_failed(writer, request)
}
