//! The routes of Perseo core's API for rules and the log.

use axum::http::StatusCode;
use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::app::App;
use super::reply::{self, HttpError, HttpResult, Response};
use super::request::ApiRequest;
use super::state::{Amendment, Posted};
use super::writer::StateWriter;
use crate::syntax::{Diagnostic, Diagnostics};
use crate::value::printable;

fn shown(name: &str, rule: &Posted) -> Json {
    let mut shown = json!({"name": name, "text": rule.text, "state": false, "timeLastStateChange": rule.changed_at});
    if let Some(error) = &rule.error {
        shown["error"] = error.to_string().into();
    }
    shown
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
    let amendment = Amendment {
        put: vec![(name.clone(), text)],
        removed: Vec::new(),
    };
    if let Err(mistakes) = writer.state.amend(amendment, &writer.monitor) {
        writer.monitor.metrics.refused_rules.inc();
        return Err(mistakes.into());
    }
    show_rule(writer, &name)
}

/// Loads every good rule. Perseo's front end sends the rules of all tenants at once, and ignores the reply.
pub(super) fn put_rules(writer: &mut StateWriter, request: ApiRequest) -> HttpResult {
    let Json::Array(rules) = read_json(&request)? else {
        return Err(HttpError::bad("expected an array of rules"));
    };
    let mut put = IndexMap::new();
    let mut refused: Vec<(String, Diagnostics)> = Vec::new();
    for (rule, number) in rules.iter().zip(1..) {
        match read_rule(rule) {
            Ok((name, text)) => _ = put.insert(name, text),
            Err(error) => {
                let name = rule["name"]
                    .as_str()
                    .map_or_else(|| format!("#{number}"), String::from);
                refused.push((name, Diagnostic::unplaced(error.message).into()));
            }
        }
    }
    let listed: HashSet<_> = rules
        .iter()
        .filter_map(|rule| rule["name"].as_str())
        .collect();
    let oldest =
        i128::from(Timestamp::now().as_millisecond()) - writer.service.max_age.as_millis() as i128;
    let stale = writer.state.rules.posted.iter().filter(|(name, rule)| {
        i128::from(rule.changed_at) <= oldest && !listed.contains(name.as_str())
    });
    let amendment = Amendment {
        put: put.into_iter().collect(),
        removed: stale.map(|(name, _)| name.clone()).collect(),
    };
    refused.extend(writer.state.amend_in_part(amendment, &writer.monitor));
    if refused.is_empty() {
        return Ok(reply::json(&json!({})));
    }
    // This is no `HttpError`, so that a failed commit of the good rules takes its place.
    Ok(reply::with_status(
        reply::json(&report_refused(writer, &refused)),
        StatusCode::BAD_REQUEST,
    ))
}

/// Logs and counts the rules that a PUT has left as they were, and gives the body of its reply.
fn report_refused(writer: &StateWriter, refused: &[(String, Diagnostics)]) -> Json {
    let mut errors = Vec::new();
    for (name, mistakes) in refused {
        let refusal = format!("the change of rule `{}` is refused", printable(name));
        writer.monitor.metrics.refused_rules.inc();
        writer.monitor.show(&Diagnostic::unplaced(&refusal));
        writer.monitor.show_all(mistakes);
        errors.push(format!("{refusal}\n{mistakes}"));
    }
    let names = refused.iter().map(|(name, _)| name).collect_vec();
    json!({"error": errors.join("\n"), "refused": names})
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
