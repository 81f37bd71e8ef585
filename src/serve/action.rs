//! An action, and the headers that it takes over from the request that caused it.

use std::net::IpAddr;

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

const CORRELATOR: &str = "fiware-correlator";
const SERVICE: &str = "fiware-service";
const SERVICE_PATH: &str = "fiware-servicepath";
const REAL_IP: &str = "x-real-ip";

/// One POST or line for the destination. This is part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct HttpAction {
    /// The action's `Idempotency-Key`.
    pub key: [u8; 16],
    /// The actions of one lane are tried in order.
    pub lane: u64,
    pub headers: Headers,
    /// The body is JSON on one line.
    pub body: String,
    /// How often it has been put back in the store after a failure.
    pub deferrals: u32,
}

/// The names and values of headers. This is part of the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Headers(pub Vec<(String, Vec<u8>)>);

/// The headers of the events of one request.
pub(super) struct EventHeaders {
    headers: Headers,
    /// The last correlator that was given out, if the request has none of its own.
    correlator: Option<u128>,
}

impl EventHeaders {
    /// Gives those of the next event. Counting on from a random UUID costs less than drawing another.
    pub fn advance(&mut self) -> &Headers {
        if let Some(correlator) = &mut self.correlator
            && let Some((_, value)) = self
                .headers
                .0
                .iter_mut()
                .find(|(name, _)| name == CORRELATOR)
        {
            *correlator = correlator.wrapping_add(1);
            Uuid::from_u128(*correlator)
                .hyphenated()
                .encode_lower(value);
        }
        &self.headers
    }
}

impl HttpAction {
    /// `subject` names what it is about, which decides its lane.
    pub fn new(body: String, headers: &Headers, subject: &str) -> Self {
        let key = Uuid::new_v4().into_bytes();
        let mut headers = headers.clone();
        if headers.0.iter().all(|(name, _)| name != CORRELATOR) {
            headers
                .0
                .push((CORRELATOR.into(), Uuid::from_bytes(key).to_string().into()));
        }
        // Line breaks in JSON can only be space between its tokens.
        let body = if body.contains(['\n', '\r']) {
            body.replace(['\n', '\r'], " ")
        } else {
            body
        };
        HttpAction {
            key,
            lane: xxh3_64(subject.as_bytes()),
            headers,
            body,
            deferrals: 0,
        }
    }

    pub fn key(&self) -> String {
        Uuid::from_bytes(self.key).to_string()
    }

    /// Estimates the memory that the action takes.
    pub fn size(&self) -> usize {
        let headers = self
            .headers
            .0
            .iter()
            .map(|header| size_of_val(header) + header.0.len() + header.1.len());
        size_of::<HttpAction>() + self.body.len() + headers.sum::<usize>()
    }
}

impl Headers {
    pub fn of_request(given: &HeaderMap, peer: IpAddr) -> Self {
        let otherwise = |name| match name {
            CORRELATOR => Some(Uuid::new_v4().to_string()),
            REAL_IP => Some(peer.to_canonical().to_string()),
            _ => None,
        };
        let header = |name: &'static str| {
            let value = given.get(name).map(|value| value.as_bytes().to_vec());
            Some((
                name.to_owned(),
                value.or_else(|| otherwise(name).map(String::into_bytes))?,
            ))
        };
        Headers(
            [CORRELATOR, SERVICE, SERVICE_PATH, REAL_IP]
                .into_iter()
                .filter_map(header)
                .collect(),
        )
    }

    /// Gives the headers of each event of a request in turn.
    ///
    /// Events that bring no correlator get one each, since Perseo's front end takes many actions with one for a loop.
    pub fn of_events(given: &HeaderMap, peer: IpAddr) -> EventHeaders {
        let correlator = if given.contains_key(CORRELATOR) {
            None
        } else {
            Some(Uuid::new_v4().as_u128())
        };
        EventHeaders {
            headers: Headers::of_request(given, peer),
            correlator,
        }
    }

    /// Gives the headers for a rule that a timer fired, from its name, which is `name@service/subservice`.
    pub fn of_rule(name: &str) -> Self {
        let Some((_, tenant)) = name.split_once('@') else {
            return Headers::default();
        };
        let (service, path) = tenant.split_once('/').unwrap_or((tenant, ""));
        Headers(vec![
            (SERVICE.into(), service.into()),
            (SERVICE_PATH.into(), format!("/{path}").into()),
        ])
    }
}
