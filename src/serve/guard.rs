//! Who may call: the token, and the checks that keep web pages out.

use std::net::IpAddr;

use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap};
use axum::http::uri::Authority;
use subtle::ConstantTimeEq;
use url::Url;

use super::Service;
use super::reply::HttpError;
use crate::engine::Engine;
use crate::settings::spelling;
use crate::spec::queries::EVENT;
use crate::syntax::Diagnostic;
use crate::value::Value;

pub(super) struct Guard {
    token: Option<String>,
    is_on_loopback: bool,
    /// The allowed origins, as browsers spell them.
    origins: Vec<String>,
    hosts: Vec<String>,
}

/// Who made a request that the guard lets in.
pub(super) enum Caller {
    /// It came from a program, or from a page of the service's own origin.
    Direct,
    /// It came from a page of another origin that is allowed, so its reply needs the headers of CORS.
    AllowedOrigin,
}

impl Guard {
    pub fn new(service: &Service) -> Result<Self, Diagnostic> {
        let token = service.token.clone().filter(|token| !token.is_empty());
        let is_on_loopback = service.is_on_loopback();
        if !is_on_loopback && token.is_none() && !service.allows_anyone {
            let diagnostic =
                Diagnostic::unplaced(format!("{} is open to other machines", service.listen));
            return Err(match (spelling("token"), spelling("allows_anyone")) {
                (Some(token), Some(anyone)) => diagnostic.help(format!(
                    "set a bearer token in {token}, or pass {anyone} to let anyone in"
                )),
                _ => diagnostic,
            });
        }
        let mut guard = Guard {
            token,
            is_on_loopback,
            origins: Vec::new(),
            hosts: Vec::new(),
        };
        for origin in &service.origins {
            match Url::parse(origin)
                .ok()
                .filter(|url| url.origin().is_tuple())
            {
                Some(url) => {
                    guard.origins.push(url.origin().ascii_serialization());
                    guard.hosts.extend(url.host_str().map(String::from));
                }
                None if origin == "*" => guard.origins.push(origin.clone()),
                None => {
                    let diagnostic = Diagnostic::unplaced(format!("`{origin}` is not an origin"));
                    let setting = spelling("origins")
                        .map(|origins| origins + " ")
                        .unwrap_or_default();
                    return Err(diagnostic
                        .help(format!("write it as in `{setting}https://app.example.com`")));
                }
            }
        }
        Ok(guard)
    }

    /// Refuses a request that a foreign page made.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<Caller, HttpError> {
        let text = |name: &str| {
            headers
                .get(name)
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
        };
        let host = text("host");
        if let Some(host) = host.as_ref().filter(|host| !self.is_own_host(host)) {
            return Err(foreign("Host", host, &format!("http://{host}")));
        }
        match text("origin") {
            Some(origin)
                if self
                    .origins
                    .iter()
                    .any(|allowed| allowed == "*" || *allowed == origin) =>
            {
                Ok(Caller::AllowedOrigin)
            }
            Some(origin)
                if host.is_none_or(|host| origin.strip_prefix("http://") != Some(&host)) =>
            {
                Err(foreign("Origin", &origin, &origin))
            }
            _ if text("sec-fetch-site")
                .is_some_and(|site| site != "none" && site != "same-origin") =>
            {
                Err(HttpError::forbidden(
                    "Sec-Fetch-Site says that another site's page made this request",
                ))
            }
            _ => Ok(Caller::Direct),
        }
    }

    /// A page can point a public name of its own at this machine, but cannot know the token.
    fn is_own_host(&self, authority: &str) -> bool {
        let Ok(authority) = authority.parse::<Authority>() else {
            return false;
        };
        let host = authority.host();
        let is_own = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => !self.is_on_loopback || address.to_canonical().is_loopback(),
            Err(_) => {
                host.eq_ignore_ascii_case("localhost")
                    || !self.is_on_loopback && !host.contains('.')
            }
        };
        is_own
            || !self.is_on_loopback && self.token.is_some()
            || self
                .hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host))
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let Some(token) = &self.token else {
            return Ok(());
        };
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.as_bytes().split_at_checked(7));
        match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")) {
            Some((_, given)) if given.ct_eq(token.as_bytes()).into() => Ok(()),
            Some(_) => Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                "the token is wrong",
            )),
            None => Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                "send the token as `Authorization: Bearer TOKEN`",
            )),
        }
    }
}

fn foreign(header: &str, value: &str, origin: &str) -> HttpError {
    let advice = spelling("origins").map(|origins| format!("; `{origins} {origin}` allows it"));
    HttpError::forbidden(format!(
        "the {header} {value} is foreign{}",
        advice.unwrap_or_default()
    ))
}

/// Whether a message is kept from requests, as all are off loopback that no `$msg` declares.
pub(super) fn is_private(service: &Service, engine: &Engine, name: &str) -> bool {
    !service.is_on_loopback()
        && engine
            .spec()
            .route(name)
            .is_none_or(|route| route.contract.is_none())
}

pub(super) fn private(name: &str) -> HttpError {
    HttpError::forbidden(format!(
        "off loopback a request reaches only declared messages, and there is no `$msg {name}`"
    ))
}

/// Refuses an event whose type would fire the rules of a private message.
pub(super) fn check_type(
    service: &Service,
    engine: &Engine,
    event: Value<'_>,
) -> Result<(), HttpError> {
    if service.is_on_loopback() || engine.spec().rules().is_empty() {
        return Ok(());
    }
    let kind = engine.spec().queries().options.type_of(&event);
    let Some(kind) = kind.as_deref().filter(|kind| *kind != EVENT) else {
        return Ok(());
    };
    let covers = |&rule: &usize| engine.spec().rules()[rule].name.covers(kind);
    let has_rules = engine
        .spec()
        .rule_positions(engine.spec().route(kind))
        .iter()
        .any(covers);
    if has_rules && is_private(service, engine, kind) {
        Err(private(kind))
    } else {
        Ok(())
    }
}
