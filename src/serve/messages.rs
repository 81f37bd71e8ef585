//! Messages as REST: a request becomes a message, and the message's value the reply.

use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::response::IntoResponse;
use serde::Serialize;
use url::form_urlencoded;

use super::action::{Headers, HttpAction};
use super::app::App;
use super::guard::{is_private, private};
use super::reply::{self, HttpError, HttpResult, JSON, Response, TEXT};
use super::request::ApiRequest;
use crate::engine::{
    Engine, Message, RuleError, RuleErrorKind, SendOptions, Trace, TraceKind, Tracing,
};
use crate::report::{JsonLine, json_line};
use crate::settings::spelling;
use crate::value::{Object, Text, Value};

/// The message for a path that names no other.
const REST: &str = "diesel.rest";
const RESULT_MODE: &str = "resultMode";

/// Rules may not set the headers that say where a reply ends.
const FRAMING: [HeaderName; 4] = [
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::CONNECTION,
    header::UPGRADE,
];

/// The segment after `/diesel/`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Endpoint {
    React,
    Mock,
    Rest,
}

/// Sends the message that a request stands for, and gives the reply and the actions. It may block.
pub(super) fn send(
    app: &App,
    engine: &Engine,
    endpoint: Endpoint,
    request: &ApiRequest,
) -> Result<(Response, Vec<HttpAction>), HttpError> {
    let is_traced = request
        .parameter(RESULT_MODE)
        .is_some_and(|mode| mode == "json");
    if is_traced && !app.service.allows_trace {
        let advice = spelling("allows_trace").map(|setting| format!("; `{setting}` turns them on"));
        return Err(HttpError::forbidden(format!(
            "traces are off{}",
            advice.unwrap_or_default()
        )));
    }
    let name = name_of(app, engine, endpoint, &request.tail)?;
    let (mut arguments, payload) = read_arguments(request)?;
    if name == REST {
        arguments.extend([
            ("path", format!("/{}", request.tail).into()),
            ("verb", request.head.method.as_str().into()),
        ]);
    }
    let message = Message {
        is_data: true,
        ..Message::new(name.as_str(), arguments)
    };

    let options = SendOptions {
        tracing: if is_traced {
            Tracing::Whole
        } else {
            Tracing::Off
        },
        ignores_mocks: endpoint == Endpoint::Rest,
        payload,
        query: Some(query(request).collect()),
        ..SendOptions::default()
    };

    let mut sent = engine.send_with(message.clone(), options.clone());
    if sent.errors.is_empty() {
        sent.errors.extend(sent.doubt);
    }
    for line in &sent.logs {
        app.monitor.info(line);
    }
    // A broken contract is the caller's error, and not the rules'.
    for error in sent
        .errors
        .iter()
        .filter(|error| error.cause() != RuleErrorKind::Contract)
    {
        app.monitor.rule_failed(error.diagnostic());
    }
    let answer = match sent.errors.first() {
        Some(error) => Err(rule_error(error)),
        None if !sent.has_fired => Err(unanswered(engine, message, options, endpoint)),
        None => respond(sent.value, sent.response),
    };
    let mut response = answer.into_response();
    if let Some(trace) = &sent.trace {
        response = reply::with_status(traced(trace, &sent.errors), response.status());
    }
    Ok((response, actions(&sent.outputs, request)))
}

fn name_of(
    app: &App,
    engine: &Engine,
    endpoint: Endpoint,
    path: &str,
) -> Result<String, HttpError> {
    let named = path.trim_matches('/').replace('/', ".");
    let route = engine.spec().route(&named);
    let is_in_specs = route.is_some_and(|route| {
        route.executor.is_none()
            && (route.is_handled || route.is_mocked || route.contract.is_some())
    });
    let is_meant = endpoint == Endpoint::React && !named.is_empty()
        || is_in_specs && !is_private(&app.service, engine, &named);
    let name = if is_meant { named } else { REST.into() };
    if engine
        .spec()
        .route(&name)
        .is_some_and(|route| route.executor.is_some())
    {
        return Err(HttpError::forbidden(format!(
            "{name} is an executor, which only a rule can call"
        )));
    }
    if is_private(&app.service, engine, &name) {
        return Err(private(&name));
    }
    Ok(name)
}

fn query(request: &ApiRequest) -> impl Iterator<Item = (Text<'_>, Value<'_>)> {
    fields(request.head.uri.query().unwrap_or_default())
}

fn fields(encoded: &str) -> impl Iterator<Item = (Text<'_>, Value<'_>)> {
    let pairs = form_urlencoded::parse(encoded.as_bytes()).filter(|(name, _)| name != RESULT_MODE);
    pairs.map(|(name, value)| (name.into(), Value::Untyped(value.into())))
}

/// Reads the arguments and the payload. The body's fields override the query's.
fn read_arguments(request: &ApiRequest) -> Result<(Object<'_>, Option<Value<'_>>), HttpError> {
    let query = query(request);
    let body = request.body.text()?;
    let content_type = request
        .head
        .headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let media_type = content_type
        .and_then(|value| value.split(';').next())
        .map(|kind| kind.trim().to_ascii_lowercase());
    // `curl -d` calls its JSON a form.
    let looks_like_json = body.trim_ascii_start().starts_with(['{', '[']);
    let is_json = match media_type.as_deref() {
        _ if body.is_empty() => return Ok((query.collect(), None)),
        Some("application/x-www-form-urlencoded") if !looks_like_json => {
            return Ok((query.chain(fields(body)).collect(), None));
        }
        Some("application/x-www-form-urlencoded") | None => looks_like_json,
        Some("multipart/form-data") => {
            let cause =
                "a multipart form is not read; send JSON or application/x-www-form-urlencoded";
            return Err(HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
        }
        Some(other) => other == JSON || other.ends_with("+json"),
    };
    let payload = if is_json {
        Value::parse_json(body)
    } else {
        Ok(body.into())
    };
    let payload =
        payload.map_err(|error| HttpError::bad(format!("the body is not valid JSON: {error}")))?;
    let of_body = if let Value::Object(object) = &payload {
        Some(object.entries())
    } else {
        None
    };
    Ok((
        query.chain(of_body.into_iter().flatten()).collect(),
        Some(payload),
    ))
}

fn rule_error(error: &RuleError) -> HttpError {
    let status = if error.cause() == RuleErrorKind::Contract {
        StatusCode::BAD_REQUEST
    } else {
        StatusCode::INTERNAL_SERVER_ERROR
    };
    HttpError::new(status, error.message())
}

fn unanswered<'a>(
    engine: &'a Engine,
    message: Message<'a>,
    options: SendOptions<'a>,
    endpoint: Endpoint,
) -> HttpError {
    let what = match message.arguments.get("path") {
        Some(path) if *message.name == *REST => path.to_text().into(),
        _ => message.name.to_string(),
    };
    let advice = match endpoint {
        _ if engine.spec().documents().is_empty() => Some(match spelling("specs") {
            Some(specs) => format!("; there are no specs, which `{specs}` names"),
            None => "; there are no specs".into(),
        }),
        _ if !engine.would_fire_with_mocks(message, options) => None,
        Endpoint::Rest => spelling("mocks")
            .map(|mocks| format!("; a mock would, under /diesel/mock and with {mocks}")),
        Endpoint::React | Endpoint::Mock => {
            spelling("mocks").map(|mocks| format!("; a mock would, with {mocks}"))
        }
    };
    HttpError::new(
        StatusCode::NOT_IMPLEMENTED,
        format!("no rule answers {what}{}", advice.unwrap_or_default()),
    )
}

/// Makes the reply from the message's value, and from `set`, which is what the rules put in `diesel.http.response`.
fn respond(value: Option<Value<'_>>, set: Option<Value<'_>>) -> HttpResult {
    let mut response = match value {
        None => reply::empty(),
        Some(value @ (Value::Object(_) | Value::List(_))) => {
            let mut json = Vec::new();
            value.push_json(&mut json);
            reply::content(JSON, json)
        }
        Some(value) => reply::content(TEXT, String::from(value.to_text())),
    };
    let Some(set) = set else { return Ok(response) };
    let wrong = |what: &str, value: &Value<'_>| {
        let cause = format!(
            "the rules set {what} to {}, which a reply cannot have",
            value.brief()
        );
        HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    };
    if let Some(status) = set.get("status").filter(|status| !status.is_null()) {
        let code = status
            .to_text()
            .parse::<StatusCode>()
            .ok()
            .filter(|code| (200..600).contains(&code.as_u16()));
        *response.status_mut() = code.ok_or_else(|| wrong("the status", &status))?;
    }
    let named = if let Some(Value::Object(headers)) = set.get("header") {
        headers
    } else {
        Object::default()
    };
    let headers = named.iter().chain(
        set.get("contentType")
            .map(|value| ("content-type".into(), value)),
    );
    for (name, value) in headers.filter(|(_, value)| !value.is_null()) {
        let header = name
            .parse::<HeaderName>()
            .ok()
            .filter(|name| !FRAMING.contains(name));
        let header = header.zip(HeaderValue::from_bytes(value.to_text().as_bytes()).ok());
        let (name, value) = header.ok_or_else(|| wrong(&format!("the header {name}"), &value))?;
        response.headers_mut().insert(name, value);
    }
    Ok(response)
}

/// Makes the reply `{values, errors, trace}`.
fn traced(trace: &Trace, errors: &[RuleError]) -> Response {
    #[derive(Serialize)]
    struct Traced<'t> {
        values: Value<'t>,
        errors: Vec<&'t str>,
        trace: Vec<JsonLine<'t>>,
    }

    let assignments = trace
        .lines
        .iter()
        .filter(|line| line.kind == TraceKind::Assignment);
    let values = assignments.filter_map(|line| Some((line.name.as_deref()?, line.value.clone()?)));
    let errors = errors.iter().map(RuleError::message).collect();
    let lines = trace.lines.iter().map(json_line).collect();
    reply::json(&Traced {
        values: Value::Object(values.collect()),
        errors,
        trace: lines,
    })
}

fn actions(outputs: &[Message<'_>], request: &ApiRequest) -> Vec<HttpAction> {
    if outputs.is_empty() {
        return Vec::new();
    }
    let headers = Headers::of_request(&request.head.headers, request.peer);
    let action = |Message {
                      name, arguments, ..
                  }: &Message<'_>| {
        let output = [
            ("message", Value::Text(name.clone())),
            ("args", Value::Object(arguments.clone())),
        ];
        HttpAction::new(
            Value::Object(output.into_iter().collect()).to_string(),
            &headers,
            "",
        )
    };
    outputs.iter().map(action).collect()
}
