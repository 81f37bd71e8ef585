//! The access logs of Apache and nginx, in the common or the combined format:
//!
//! ```text
//! [vhost] ip ident user [time] "request" status bytes ["referer" "agent"] [extra]
//! ```
//!
//! A line that another has run into is a bad record. It is told only by what no client can send: a quote that is not
//! escaped, a colon in the user's name, or an address that is none.

use std::net::IpAddr;

use memchr::{memchr_iter, memrchr};

use super::address::{after_ipv4, is_host};
use super::columns::{Cell, ColumnSyntax, Splitter, cell_of, first_word, is_digits, offset_of};
use super::escapes::{Escapes, closing_quote, unescape};
use super::stamps::access_time;
use super::{LineSyntax, LogFormat, NoRecord};
use crate::input::formats::ParseRequest;
use crate::value::time::parse_time;
use crate::value::{Time, Value};

/// No time between brackets is longer than this.
const TIME_BYTES: usize = 48;

const NAMES: [&str; 13] = [
    "ip", "user", "time", "method", "path", "protocol", "status", "bytes", "referer", "agent",
    "vhost", "request", "extra",
];
const IP: usize = 0;
const USER: usize = 1;
const TIME: usize = 2;
const METHOD: usize = 3;
const PATH: usize = 4;
const PROTOCOL: usize = 5;
const STATUS: usize = 6;
const BYTES: usize = 7;
const REFERER: usize = 8;
const AGENT: usize = 9;
const VHOST: usize = 10;
const REQUEST: usize = 11;
const EXTRA: usize = 12;

pub(in crate::input) struct AccessFormat;

impl LogFormat for AccessFormat {
    const NAMES: &'static [&'static str] = &["access"];

    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String> {
        Ok(Box::new(syntax(request.paths)))
    }
}

pub(super) fn syntax(paths: &[Vec<String>]) -> impl LineSyntax + use<> {
    ColumnSyntax::new(AccessSplitter { time: None }, NAMES, paths)
}

#[derive(Clone)]
struct AccessSplitter {
    time: Option<Time>,
}

impl Splitter for AccessSplitter {
    fn split(&mut self, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        let expected = |rest: &str, what: &str| expected(what, rest, line);
        let (client, time, rest) = split_at_time(line.trim_ascii())
            .ok_or_else(|| expected(line, "a [time] and then a \"request\""))?;
        split_client(client, line, cells)?;
        self.time = any_time(time);
        if self.time.is_none() {
            return Err(expected(time, "a time such as 01/Mar/2026:10:00:00 +0100"));
        }
        cells[TIME] = cell_of(time, line);

        let (request, rest) = quoted(rest, line)?;
        split_request(request, line, cells);
        let (status, rest) = first_word(rest);
        if !is_status(status) {
            return Err(expected(status, "a status of three digits"));
        }
        cells[STATUS] = cell_of(status, line);
        let (bytes, mut rest) = first_word(rest);
        if bytes != "-" && !is_digits(bytes) {
            return Err(expected(bytes, "a number of bytes"));
        }
        cells[BYTES] = cell_of(bytes, line);

        if rest.starts_with('"') {
            let (referer, after) = quoted(rest, line)?;
            // A lone quoted field could be anything.
            if after.starts_with('"') {
                let (agent, after) = quoted(after, line)?;
                cells[REFERER] = cell_of(referer, line);
                cells[AGENT] = cell_of(agent, line);
                rest = after;
            }
        }
        if !rest.is_empty() {
            let mut quotes = memchr_iter(b'"', rest.as_bytes());
            if let Some(quote) = quotes.find(|&quote| opens_request(rest, quote)) {
                return Err(joined(&rest[quote..], line));
            }
            cells[EXTRA] = cell_of(rest, line);
        }
        Ok(())
    }

    fn value<'a>(&'a self, column: usize, text: &'a str) -> Value<'a> {
        match (column, text) {
            (TIME, _) => self.time.map_or(Value::Null, Value::Time),
            (EXTRA, _) => Value::Untyped(text.into()),
            // Apache writes a dash for no bytes, and two quotes for a user with an empty name.
            (BYTES, "-") => 0.into(),
            (USER, "\"\"") => "".into(),
            (_, "-") | (METHOD | PATH | PROTOCOL, "") => Value::Null,
            (STATUS | BYTES, _) => Value::parse_number(text).unwrap_or_default(),
            _ => Value::Text(unescape(text, Escapes::All)),
        }
    }
}

#[cold]
fn expected(what: &str, rest: &str, line: &str) -> NoRecord {
    let cause = format!("not a line of an access log: expected {what}");
    NoRecord::bad(offset_of(rest, line), cause)
}

#[cold]
fn joined(rest: &str, line: &str) -> NoRecord {
    let cause = "the line has parts of two requests; was one cut off, or are two lines joined?";
    NoRecord::bad(offset_of(rest, line), cause)
}

#[inline]
fn any_time(text: &str) -> Option<Time> {
    access_time(text).or_else(|| parse_time(text))
}

#[inline]
fn is_status(word: &str) -> bool {
    word == "-" || (word.len() == 3 && is_digits(word))
}

/// Whether the quote at this offset is the first of `[time] "request" status`.
#[inline]
fn opens_request(text: &str, quote: usize) -> bool {
    let bytes = text.as_bytes();
    // A client may end a field with a time, but a space then follows the quote.
    if !bytes[..quote].ends_with(b"] ") || matches!(bytes.get(quote + 1), Some(b' ' | b'\t')) {
        return false;
    }
    let near = quote.saturating_sub(TIME_BYTES);
    let time = memrchr(b'[', &bytes[near..quote]).map(|at| &text[near + at + 1..quote - 2]);
    let after = closing_quote(bytes, quote + 1).and_then(|end| text[end + 1..].strip_prefix(' '));
    time.and_then(any_time).is_some() && after.is_some_and(|after| is_status(first_word(after).0))
}

/// The text before the time, the time, and the rest from the request's quote on. A client can put brackets in its
/// user's name, but no bare quote.
fn split_at_time(line: &str) -> Option<(&str, &str, &str)> {
    let bytes = line.as_bytes();
    let quote = memchr_iter(b'"', bytes).find(|&quote| bytes[..quote].ends_with(b"] "))?;
    let bracket = memrchr(b'[', &bytes[..quote])?;
    let client = line[..bracket].strip_suffix(' ')?;
    Some((client, &line[bracket + 1..quote - 2], &line[quote..]))
}

/// Splits `[vhost] ip ident user`. A user's name may have spaces, and so may a proxy's list of addresses.
fn split_client(client: &str, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
    if let Some(rest @ " - -") = after_ipv4(client) {
        cells[IP] = cell_of(&client[..client.len() - rest.len()], line);
        cells[USER] = cell_of(&rest[3..], line);
        return Ok(());
    }
    let no_client = || expected("an address, an identity and a user", client, line);
    let no_host = |word| {
        let what = "an address or a host's name; does other text, such as grep's file name, stand before it?";
        expected(what, word, line)
    };
    let (mut ip, mut rest) = address_list(client);
    let (second, after) = first_word(rest);
    if second != "-" && after.contains(' ') {
        let is_address = second.trim_end_matches(',').parse::<IpAddr>().is_ok();
        let is_name = after.starts_with("- ") && second.contains('.');
        if !is_address && !is_name {
            return Err(no_client());
        }
        // A server's own address comes before a client's, and hardly ever before a name.
        if !is_address && ip.parse::<IpAddr>().is_ok() {
            return Err(expected(
                "an identity and a user after the address; a regex can read other fields",
                second,
                line,
            ));
        }
        if ip.contains(':') && !is_host(ip) {
            return Err(no_host(ip));
        }
        cells[VHOST] = cell_of(ip, line);
        (ip, rest) = address_list(rest);
    }
    let (ident, user) = first_word(rest);
    if ip.is_empty() || ident.is_empty() || user.is_empty() {
        return Err(no_client());
    }
    // Basic authentication ends a user's name at its first colon, so this is the time of a line that was cut off.
    if let Some((_, time)) = user.split_once('[')
        && time.starts_with(|c: char| c.is_ascii_digit())
        && time.contains(':')
    {
        return Err(joined(time, line));
    }
    // The client may have made up all but the last of a proxy's list.
    let last = ip
        .rsplit_once(',')
        .map_or(ip, |(_, last)| last.trim_ascii_start());
    if after_ipv4(last) != Some("") && !is_host(last) {
        return Err(no_host(last));
    }
    cells[IP] = cell_of(ip, line);
    cells[USER] = cell_of(user, line);
    Ok(())
}

/// The first word and all that commas join to it, and the rest.
fn address_list(text: &str) -> (&str, &str) {
    let (mut word, mut rest) = first_word(text);
    while word.ends_with(',') {
        (word, rest) = first_word(rest);
    }
    (&text[..offset_of(word, text) + word.len()], rest)
}

/// Splits `GET /a b HTTP/1.1`. What a scanner sends instead is kept whole, and the parts are null.
fn split_request(request: &str, line: &str, cells: &mut [Cell]) {
    let none = &request[..0];
    let (method, target) = first_word(request);
    let is_method = !method.is_empty()
        && (method.bytes()).all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'-' | b'_'));
    let parts = match target.rsplit_once(' ') {
        Some((path, protocol)) if is_method && is_protocol(protocol) => {
            [method, path.trim_ascii(), protocol]
        }
        // HTTP/0.9 names no protocol.
        _ if is_method && target.starts_with('/') => [method, target, none],
        _ => {
            cells[REQUEST] = cell_of(request, line);
            [none; 3]
        }
    };
    for (column, part) in [METHOD, PATH, PROTOCOL].into_iter().zip(parts) {
        cells[column] = cell_of(part, line);
    }
}

/// Whether the word is like `HTTP/1.1` or `RTSP/1.0`.
fn is_protocol(word: &str) -> bool {
    let letters = word.bytes().take_while(u8::is_ascii_uppercase).count();
    letters > 0 && matches!(word.as_bytes()[letters..], [b'/', b'0'..=b'9', ..])
}

/// The field that opens with the quote at the start of `text`, and what follows its space.
/// Old servers escape no quotes, so only one at the end of a word closes it.
fn quoted<'t>(text: &'t str, line: &str) -> Result<(&'t str, &'t str), NoRecord> {
    let bytes = text.as_bytes();
    let unclosed = || expected("this quote to be closed; is the line cut off?", text, line);
    let mut closing = closing_quote(bytes, 1).ok_or_else(unclosed)?;
    while !matches!(bytes.get(closing + 1), None | Some(b' ' | b'\t')) {
        if opens_request(text, closing) {
            return Err(joined(&text[closing..], line));
        }
        closing = closing_quote(bytes, closing + 1).ok_or_else(unclosed)?;
    }
    Ok((&text[1..closing], text[closing + 1..].trim_ascii_start()))
}
