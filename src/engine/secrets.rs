//! Finds the credentials that HTTP calls carried, and hides them wherever else they appear.

use itertools::Itertools;
use percent_encoding::percent_decode_str;
#[cfg(feature = "http")]
use url::Url;

use super::executors::is_http;
use super::{Entry, TraceEvent};
use crate::value::Value;

/// Parts of the names of headers, parameters and fields that hold credentials.
const TELLING: [&str; 9] = [
    "auth",
    "cookie",
    "token",
    "secret",
    "passw",
    "key",
    "credential",
    "signature",
    "session",
];

/// Anything shorter would be found in too much innocent text.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Secrets").finish_non_exhaustive()
    }
}

impl Secrets {
    pub fn among(entries: &[Entry<'_>]) -> Self {
        let mut secrets = Secrets::default();
        secrets.gather(entries);
        secrets
    }

    pub fn gather(&mut self, entries: &[Entry<'_>]) {
        let mut found = Vec::new();
        for entry in entries {
            if let TraceEvent::Sent { message, .. } = &entry.event
                && is_http(&message.name)
            {
                found.extend(
                    message
                        .arguments
                        .get("url")
                        .and_then(|url| in_url(url.as_str()?))
                        .into_iter()
                        .flatten(),
                );
                in_fields(&Value::Object(message.arguments.clone()), &mut found);
            }
        }
        // As they look in JSON too, and the longest first, since one may hold another.
        let escaped = |secret: &String| {
            Value::from(secret.as_str())
                .to_string()
                .trim_matches('"')
                .to_owned()
        };
        self.absorb(Secrets(
            found
                .iter()
                .map(escaped)
                .chain(found.iter().cloned())
                .filter(|secret| secret.len() >= SHORTEST)
                .collect(),
        ));
    }

    pub fn absorb(&mut self, other: Secrets) {
        if !other.0.is_empty() {
            self.0 = self
                .0
                .drain(..)
                .chain(other.0)
                .unique()
                .sorted_by_key(|secret| usize::MAX - secret.len())
                .collect();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hide(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "***");
            }
            // Text that was cut short may end within a secret.
            let cut = |(at, _): (usize, &str)| {
                (SHORTEST..secret.len())
                    .rev()
                    .filter_map(|end| secret.get(..end))
                    .find(|start| text[..at].ends_with(start))
            };
            if let Some(start) = text.match_indices('…').find_map(cut) {
                *text = text.replace(&format!("{start}…"), "***…");
            }
        }
    }

    pub fn hide_in(&self, value: &Value<'_>) -> Value<'static> {
        match value {
            Value::Text(text) | Value::Untyped(text)
                if self.0.iter().any(|secret| text.contains(secret)) =>
            {
                let mut text = text.to_string();
                self.hide(&mut text);
                text.into()
            }
            Value::List(list) => Value::List(list.iter().map(|item| self.hide_in(&item)).collect()),
            Value::Object(object) => Value::Object(
                object
                    .iter()
                    .map(|(key, value)| (key.into_owned(), self.hide_in(&value)))
                    .collect(),
            ),
            other => other.clone().into_owned(),
        }
    }
}

fn is_telling(name: &str) -> bool {
    TELLING
        .iter()
        .any(|part| name.to_ascii_lowercase().contains(part))
}

fn in_url(url: &str) -> Option<Vec<String>> {
    let url = Url::parse(url).ok()?;
    let parameters = url
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .filter_map(|pair| pair.split_once('='));
    let values = parameters
        .filter(|(name, _)| is_telling(name))
        .map(|(_, value)| value);
    let spellings = |value: &str| {
        [
            value.to_owned(),
            percent_decode_str(value).decode_utf8_lossy().into_owned(),
        ]
    };
    // With the user's name too, which makes even a short password long enough to look for.
    let login = url
        .password()
        .map(|password| format!("{}:{password}", url.username()));
    Some(
        values
            .chain(login.as_deref())
            .chain([url.password().unwrap_or(url.username())])
            .flat_map(spellings)
            .collect(),
    )
}

/// The parts of a URL as they are written. No call is made without HTTP, so no other spelling can appear.
#[cfg(not(feature = "http"))]
struct Url<'a> {
    login: &'a str,
    query: Option<&'a str>,
}

#[cfg(not(feature = "http"))]
impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Result<Self, ()> {
        let (_, rest) = text.split_once(':').ok_or(())?;
        let rest = rest
            .trim_start_matches('/')
            .split('#')
            .next()
            .unwrap_or_default();
        let authority = rest.split(['/', '?']).next().unwrap_or_default();
        let login = authority.rsplit_once('@').map_or("", |(login, _)| login);
        Ok(Url {
            login,
            query: rest.split_once('?').map(|(_, query)| query),
        })
    }

    fn username(&self) -> &'a str {
        self.login.split(':').next().unwrap_or_default()
    }

    fn password(&self) -> Option<&'a str> {
        self.login
            .split_once(':')
            .map(|(_, password)| password)
            .filter(|password| !password.is_empty())
    }

    fn query(&self) -> Option<&'a str> {
        self.query
    }
}

fn in_fields(value: &Value<'_>, found: &mut Vec<String>) {
    let Value::Object(fields) = value else { return };
    for (name, value) in fields.iter() {
        match value.as_str() {
            // `Bearer abc` and `sid=abc` were probably put together from `abc`.
            Some(text) if is_telling(&name) => found.extend(
                [text]
                    .into_iter()
                    .chain(text.rsplit_once([' ', '=']).map(|(_, last)| last))
                    .map(String::from),
            ),
            _ => in_fields(&value, found),
        }
    }
}
