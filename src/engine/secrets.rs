//! Finds the credentials that HTTP calls carried, and hides them wherever else they appear.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use regex::Regex;
#[cfg(feature = "http")]
use url::Url;

use super::executors::is_http;
use super::{Entry, TraceEvent};
use crate::value::{Object, SECRET_NAME_PARTS, Value};

/// Anything shorter would be found in too much innocent text.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    texts: BTreeSet<String>,
    longest: usize,
    /// It is built at the first need. There is none for more text than it can hold.
    searcher: OnceLock<Option<AhoCorasick>>,
}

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
        let calls = entries.iter().filter_map(|entry| match &entry.event {
            TraceEvent::Sent { message, .. } if is_http(&message.name) => Some(&message.arguments),
            _ => None,
        });
        self.absorb(Secrets::of_calls(calls));
    }

    /// Those in the arguments of HTTP calls.
    pub fn of_calls<'c, 'a: 'c>(calls: impl IntoIterator<Item = &'c Object<'a>>) -> Self {
        let mut found = Found::default();
        for arguments in calls {
            let others = arguments.iter().filter(|(name, _)| &**name != "url");
            found.search(&Value::Object(others.collect()));
            if let Some(url) = arguments.get("url") {
                let url = url.as_str().unwrap_or_default();
                found.0.extend(in_url(url).into_iter().flatten());
                found.search_tokens(url);
            }
        }
        let mut secrets = Secrets::default();
        for secret in found.0 {
            let in_json = Value::from(secret.as_str()).to_string();
            secrets.add(in_json.trim_matches('"').to_owned());
            secrets.add(secret);
        }
        secrets
    }

    pub fn absorb(&mut self, other: Secrets) {
        for secret in other.texts {
            self.add(secret);
        }
    }

    fn add(&mut self, secret: String) {
        let length = secret.len();
        if length >= SHORTEST && self.texts.insert(secret) {
            self.longest = self.longest.max(length);
            self.searcher.take();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Secrets that overlap are hidden as one.
    pub fn hide(&self, text: &mut String) {
        if self.is_empty() {
            return;
        }
        let mut places = self.places_in(text);
        // Text that was cut short may end within a secret.
        let cuts = text.match_indices('…');
        places.extend(cuts.filter_map(|(at, _)| self.cut_short(&text[..at])));
        places.sort_unstable_by_key(|place| place.start);
        let mut hidden = String::new();
        let mut end = 0;
        for place in places {
            if place.start >= end {
                hidden += &text[end..place.start];
                hidden += "***";
            }
            end = end.max(place.end);
        }
        *text = hidden + &text[end..];
    }

    /// Each place where a whole secret stands.
    fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let searcher = self.searcher.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            builder
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .prefilter(false);
            builder.build(&self.texts).ok()
        });
        match searcher {
            Some(searcher) => searcher
                .find_overlapping_iter(text)
                .map(|found| found.range())
                .collect(),
            None => std::iter::once(0..text.len()).collect(),
        }
    }

    /// The longest end of a text that is the start of a secret.
    fn cut_short(&self, text: &str) -> Option<Range<usize>> {
        let starts_secret = |end: &str| {
            let mut later = self
                .texts
                .range::<str, _>((Bound::Included(end), Bound::Unbounded));
            later.next().is_some_and(|secret| secret.starts_with(end))
        };
        let mut starts =
            text.len().saturating_sub(self.longest)..=text.len().checked_sub(SHORTEST)?;
        let start = starts.find(|&start| text.get(start..).is_some_and(starts_secret))?;
        Some(start..text.len())
    }

    pub fn hide_in(&self, value: &Value<'_>) -> Value<'static> {
        match value {
            Value::Text(text) | Value::Untyped(text) if !self.places_in(text).is_empty() => {
                let mut text = text.to_string();
                self.hide(&mut text);
                text.into()
            }
            Value::Number(_)
            | Value::Numeral(_)
            | Value::Tagged(_)
            | Value::Time(_)
            | Value::Duration(_)
                if !self.places_in(&value.to_text()).is_empty() =>
            {
                "***".into()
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
    SECRET_NAME_PARTS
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

/// The credentials that have been found so far.
#[derive(Default)]
struct Found(IndexSet<String>);

impl Found {
    /// Looks for fields with telling names, at any depth.
    fn search(&mut self, value: &Value<'_>) {
        match value {
            Value::Object(fields) => {
                for (name, value) in fields.iter() {
                    if is_telling(&name) {
                        self.take(&value);
                    } else {
                        self.search(&value);
                    }
                }
            }
            Value::List(items) => {
                for item in items.iter() {
                    self.search(&item);
                }
            }
            other => self.search_text(other.as_str().unwrap_or_default()),
        }
    }

    /// Looks in a body or header that is text: JSON, a form, XML, or lines of `name: value`.
    fn search_text(&mut self, text: &str) {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            let name = format!(r"(?i-u:{})[0-9A-Za-z_.\]-]*", SECRET_NAME_PARTS.join("|"));
            let assigned = r#"["']?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|([^&\r\n]*))"#;
            let element = r"(?: [^<>]*)?>([^<]*)<";
            let form_part = r#""\r?\n\r?\n([^\r\n]*)"#;
            Regex::new(&format!("{name}(?:{assigned}|{element}|{form_part})")).expect("it is valid")
        });
        if let Ok(json @ (Value::Object(_) | Value::List(_))) = Value::parse_json(text) {
            return self.search(&json);
        }
        self.search_tokens(text);
        for pair in PAIR.captures_iter(text) {
            let Some(value) = pair.iter().skip(1).flatten().next() else {
                continue;
            };
            // A value with no quotes may run to the end of its line, or only to the end of its word.
            let word = value
                .as_str()
                .split([' ', ';', ',', '#'])
                .next()
                .unwrap_or_default();
            for written in [value.as_str(), word] {
                if !is_scheme(written) {
                    self.take_text(written);
                    for spaced in [written.to_owned(), written.replace('+', " ")] {
                        self.0
                            .insert(percent_decode_str(&spaced).decode_utf8_lossy().into_owned());
                    }
                }
            }
        }
    }

    /// A JSON Web Token is known by its looks, under any name.
    fn search_tokens(&mut self, text: &str) {
        static JWT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"eyJ[0-9A-Za-z_-]+(?:\.[0-9A-Za-z_-]*){2,4}").expect("it is valid")
        });
        self.0
            .extend(JWT.find_iter(text).map(|token| token.as_str().to_owned()));
    }

    /// Takes all that stands under a telling name.
    fn take(&mut self, value: &Value<'_>) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Object(fields) => {
                for (_, value) in fields.iter() {
                    self.take(&value);
                }
            }
            Value::List(items) => {
                for item in items.iter() {
                    self.take(&item);
                }
            }
            scalar => self.take_text(&scalar.to_text()),
        }
    }

    /// Takes a credential, and the parts that it was probably put together from.
    fn take_text(&mut self, text: &str) {
        self.0.insert(text.to_owned());
        // `Bearer abc`, and each cookie of `sid=abc; csrf=def`.
        for part in text.split(';') {
            let unpadded = part.trim_end_matches('=');
            if let Some((before, _)) = unpadded.rsplit_once([' ', '=']) {
                self.0.insert(part[before.len() + 1..].to_owned());
            }
        }
        if let Some(login) = basic_login(text) {
            // Some services take a key as the user's name, with no password.
            let secret = match login.split_once(':') {
                Some((user, "")) => user,
                Some((_, password)) => password,
                None => &login,
            };
            self.0.extend([secret.to_owned(), login.clone()]);
        }
    }
}

fn is_scheme(word: &str) -> bool {
    ["basic", "bearer"]
        .iter()
        .any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// The `user:password` that a Basic header was made from.
fn basic_login(header: &str) -> Option<String> {
    let (scheme, encoded) = header.trim().split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    let decoded = STANDARD_NO_PAD
        .decode(encoded.trim().trim_end_matches('='))
        .ok()?;
    String::from_utf8(decoded).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left() {
        let mut secrets = Secrets::default();
        for secret in ["abcdef", "defghi", "sid=abcdef; csrf=éxyz", "abc"] {
            secrets.add(secret.into());
        }
        for (text, expected) in [
            ("abc abcdef abcdefabcdef.", "abc *** ******."),
            ("<abcdefghi>", "<***>"),
            ("sid=abcdef; csrf=é… defg… def…", "***… ***… def…"),
            ("éé…", "éé…"),
        ] {
            let mut text = text.to_owned();
            secrets.hide(&mut text);
            assert_eq!(text, expected);
        }
    }
}
