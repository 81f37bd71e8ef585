//! Syslog as it is in files, by RFC 3164 or RFC 5424:
//!
//! ```text
//! [<priority>]time host app[pid]: msg
//! time host facility.severity app[pid]: msg
//! time <facility.severity> host app[pid]: msg
//! [<priority>]1 time host app pid msgid data msg
//! ```

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::columns::{Cell, ColumnSyntax, Splitter, cell_of, first_word, is_digits, offset_of};
use super::escapes::closing_quote;
use super::priority::Priority;
use super::stamps::{latest_clock, syslog_time};
use super::{LineSyntax, LogFormat, NoRecord};
use crate::input::formats::ParseRequest;
use crate::value::time::parse_time;
use crate::value::{Time, Value};

const NAMES: [&str; 9] = [
    "time", "host", "app", "pid", "msg", "facility", "severity", "msgid", "data",
];
const TIME: usize = 0;
const HOST: usize = 1;
const APP: usize = 2;
const PID: usize = 3;
const MSG: usize = 4;
const FACILITY: usize = 5;
const SEVERITY: usize = 6;
const MSGID: usize = 7;
const DATA: usize = 8;

/// The longest name of an app that RFC 5424 allows. Only a name of several words is held to it.
const APP_BYTES: usize = 48;

/// What a daemon writes for itself, on some systems with no host before it.
const REPEAT_NOTES: [&str; 2] = ["last message repeated ", "--- last message repeated "];

pub(in crate::input) struct SyslogFormat;

impl LogFormat for SyslogFormat {
    const NAMES: &'static [&'static str] = &["syslog"];

    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String> {
        Ok(Box::new(syntax(request.paths, request.options.log.now)))
    }
}

pub(super) fn syntax(paths: &[Vec<String>], now: Option<Timestamp>) -> impl LineSyntax + use<> {
    let mut splitter = SyslogSplitter {
        fixed_now: now,
        latest: DateTime::MIN,
        time: None,
        priority: Priority::default(),
    };
    splitter.start_block();
    ColumnSyntax::new(splitter, NAMES, paths)
}

#[derive(Clone)]
struct SyslogSplitter {
    fixed_now: Option<Timestamp>,
    /// A stamp that would be later than this is of the year before.
    latest: DateTime,
    time: Option<Time>,
    priority: Priority,
}

impl Splitter for SyslogSplitter {
    fn split(&mut self, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        let mut rest = line.trim_ascii_start();
        if let Some(opened) = rest.strip_prefix('<') {
            let (digits, after) = opened.split_once('>').unwrap_or_default();
            let priority = Priority::from_digits(digits)
                .ok_or_else(|| expected("a priority from <0> to <191>", rest, line))?;
            self.set_priority(priority, cell_of(digits, line), cells);
            rest = after;
        }
        match rest.strip_prefix("1 ") {
            Some(rest) => self.split_5424(rest, line, cells),
            None => self.split_3164(rest, line, cells),
        }
    }

    fn value<'a>(&'a self, column: usize, text: &'a str) -> Value<'a> {
        match (column, text) {
            (TIME, _) => self.time.map_or(Value::Null, Value::Time),
            (FACILITY, _) => i64::from(self.priority.facility).into(),
            (SEVERITY, _) => i64::from(self.priority.severity).into(),
            (MSG, _) => text.into(),
            (_, "" | "-") => Value::Null,
            (PID, _) if is_digits(text) => Value::parse_number(text).unwrap_or_default(),
            (DATA, _) => structured_data(text),
            _ => text.into(),
        }
    }

    /// A pipe may be read for months.
    fn start_block(&mut self) {
        self.latest = latest_clock(self.fixed_now.unwrap_or_else(Timestamp::now));
    }
}

impl SyslogSplitter {
    fn set_priority(&mut self, priority: Priority, written: Cell, cells: &mut [Cell]) {
        self.priority = priority;
        cells[FACILITY] = written.clone();
        cells[SEVERITY] = written;
    }

    /// Passes over a priority in words, which BusyBox writes after the host and FreeBSD before it.
    fn after_named_priority<'t>(
        &mut self,
        text: &'t str,
        line: &str,
        cells: &mut [Cell],
    ) -> &'t str {
        let (word, rest) = first_word(text);
        let Some(priority) = Priority::from_names(word.trim_matches(['<', '>'])) else {
            return text;
        };
        self.set_priority(priority, cell_of(word, line), cells);
        rest
    }

    fn split_3164(&mut self, text: &str, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        let iso = || {
            let (stamp, rest) = first_word(text);
            Some((iso_time(stamp)?, rest))
        };
        let (time, mut rest) = syslog_time(text, self.latest)
            .or_else(iso)
            .ok_or_else(|| expected("a time such as Mar  1 09:00:00", text, line))?;
        self.time = Some(time);
        cells[TIME] = cell_of(text[..offset_of(rest, text)].trim_ascii_end(), line);

        // A host may be named `mail.info` too.
        if rest.starts_with('<') {
            rest = self.after_named_priority(rest, line, cells);
        }
        if starts_with_year_or_zone(rest) {
            return Err(expected(
                "a host after the time, and no year or zone",
                rest,
                line,
            ));
        }
        let (mut host, mut after) = first_word(rest);
        // What a program logs on its own machine may have no host. An IPv6 address may end with two colons.
        let is_tag = host.ends_with(':') && !host.ends_with("::");
        if is_tag || REPEAT_NOTES.iter().any(|note| rest.starts_with(note)) {
            (host, after) = rest.split_at(0);
        }
        cells[HOST] = cell_of(host, line);
        let after = self.after_named_priority(after.trim_ascii_start(), line, cells);
        let none = &after[..0];
        let [app, pid, msg] = split_tag(after).unwrap_or([none, none, after]);
        cells[APP] = cell_of(app, line);
        cells[PID] = cell_of(pid, line);
        cells[MSG] = cell_of(msg, line);
        Ok(())
    }

    fn split_5424(&mut self, text: &str, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        let (stamp, mut rest) = first_word(text);
        self.time = iso_time(stamp);
        if self.time.is_none() && stamp != "-" {
            return Err(expected("a time such as 2026-03-01T09:00:00Z", text, line));
        }
        cells[TIME] = cell_of(stamp, line);
        for column in [HOST, APP, PID, MSGID] {
            let (word, after) = first_word(rest);
            if word.is_empty() {
                return Err(expected(
                    &format!("the {} or `-`", NAMES[column]),
                    rest,
                    line,
                ));
            }
            if column != MSGID || word != "-" {
                cells[column] = cell_of(word, line);
            }
            rest = after;
        }
        if first_word(rest).0 == "-" {
            rest = &rest[1..];
        } else if cells[MSGID].is_some() || may_open_structured_data(rest) {
            let after = walk_structured_data(rest, &mut |_, _| {})
                .ok_or_else(|| expected("structured data or `-`", rest, line))?;
            cells[DATA] = cell_of(&rest[..offset_of(after, rest)], line);
            rest = after;
        }
        let msg = rest.strip_prefix(' ').unwrap_or(rest);
        cells[MSG] = cell_of(msg.trim_start_matches('\u{feff}'), line);
        Ok(())
    }
}

#[cold]
fn expected(what: &str, rest: &str, line: &str) -> NoRecord {
    let cause = format!("not a line of syslog: expected {what}");
    NoRecord::bad(offset_of(rest, line), cause)
}

/// A date alone is no stamp, since the time of day after it would be taken for the host.
fn iso_time(stamp: &str) -> Option<Time> {
    parse_time(stamp).filter(|time| time.date().is_none())
}

/// Whether a word like `2026` or `CET` stands before a host and a tag.
fn starts_with_year_or_zone(text: &str) -> bool {
    let (word, rest) = first_word(text);
    let is_year = word.len() == 4 && is_digits(word);
    let is_capitals = word.len() <= 5 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_zone = is_capitals && (word == "UTC" || word.ends_with('T'));
    let is_offset = word
        .strip_prefix(['+', '-'])
        .is_some_and(|rest| rest.starts_with(['0', '1']));
    if !is_year && !is_zone && !is_offset {
        return false;
    }
    let (host, tagged) = first_word(rest);
    !host.contains(['[', ':']) && split_tag(tagged).is_some()
}

/// Splits `app[pid]: msg`, in which either the pid or the colon may be missing.
fn split_tag(text: &str) -> Option<[&str; 3]> {
    let end = text.bytes().position(|byte| matches!(byte, b'[' | b':'))?;
    let (app, rest) = text.split_at(end);
    let is_word = !app.is_empty() && !app.contains(' ');
    if let Some(msg) = rest.strip_prefix(':') {
        // The daemon writes its version in its own tag, as in `syslogd 1.4.1: restart.`
        if !is_word
            && let (name, version) = first_word(app)
            && is_version(version)
        {
            return Some([name, &name[..0], &text[name.len() + 1..]]);
        }
        if !is_word || msg.starts_with("//") {
            return None;
        }
        return Some([app, &app[..0], msg.strip_prefix(' ').unwrap_or(msg)]);
    }
    let (pid, rest) = rest[1..].split_once(']')?;
    let has_colon = rest.starts_with(':');
    // Some apps have spaces in their names, but so has a message with no tag.
    let is_tag = if is_word {
        is_digits(pid) || (has_colon && !pid.contains(' '))
    } else {
        is_digits(pid) && has_colon && app.len() <= APP_BYTES && !app.ends_with(' ')
    };
    if !is_tag {
        return None;
    }
    let msg = &rest[usize::from(has_colon)..];
    Some([app, pid, msg.strip_prefix(' ').unwrap_or(msg)])
}

/// Whether a word is like `1.4` or `1.4.1#18`. With a fourth number it would be an address.
fn is_version(word: &str) -> bool {
    matches!(word.matches('.').count(), 1 | 2) && word.split(['.', '#']).all(is_digits)
}

/// Heroku writes neither structured data nor the dash for none, and its message may start with `[ERROR]`.
/// An id without an `@` must be a registered one, and those have parameters.
fn may_open_structured_data(text: &str) -> bool {
    let Some(opened) = text.strip_prefix('[') else {
        return false;
    };
    let element = opened
        .split_once(']')
        .map_or(opened, |(element, _)| element);
    element.contains('@') || element.contains("=\"")
}

/// The name of a parameter, and its value as it is written.
type Parameter<'a> = (&'a str, &'a str);

/// Passes over `[id name="value" …]…`, and gives what follows. `visit` takes each id alone, and with each parameter.
fn walk_structured_data<'a>(
    mut text: &'a str,
    visit: &mut dyn FnMut(&'a str, Option<Parameter<'a>>),
) -> Option<&'a str> {
    loop {
        let element = text.strip_prefix('[')?;
        let (id, mut rest) = element.split_at(element.find([' ', ']'])?);
        visit(id, None);
        while !rest.trim_ascii_start().starts_with(']') {
            let (name, quoted) = rest.strip_prefix(' ')?.split_once("=\"")?;
            if name.contains([' ', ']']) {
                return None;
            }
            let closing = closing_quote(quoted.as_bytes(), 0)?;
            visit(id, Some((name, &quoted[..closing])));
            rest = &quoted[closing + 1..];
        }
        text = &rest.trim_ascii_start()[1..];
        if !text.starts_with('[') {
            return Some(text);
        }
    }
}

/// An object for each element, by its id. A parameter that is given several times is a list.
fn structured_data(text: &str) -> Value<'_> {
    type Ordered<'k, T> = IndexMap<&'k str, T, RandomState>;
    let mut elements = Ordered::<Ordered<Vec<Value>>>::default();
    walk_structured_data(text, &mut |id, parameter| {
        let element = elements.entry(id).or_default();
        if let Some((name, written)) = parameter {
            let value = Value::Untyped(parameter_text(written).into());
            element.entry(name).or_default().push(value);
        }
    });
    let elements = elements.into_iter().map(|(id, parameters)| {
        let parameters = parameters
            .into_iter()
            .map(|(name, mut values)| match values.len() {
                1 => (name, values.remove(0)),
                _ => (name, Value::List(values.into_iter().collect())),
            });
        (id, Value::Object(parameters.collect()))
    });
    Value::Object(elements.collect())
}

/// A backslash escapes only a quote, a closing bracket or itself.
fn parameter_text(written: &str) -> Cow<'_, str> {
    if !written.contains('\\') {
        return written.into();
    }
    let mut text = String::new();
    let mut chars = written.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = chars.next_if(|next| c == '\\' && matches!(next, '"' | ']' | '\\'));
        text.push(escaped.unwrap_or(c));
    }
    text.into()
}
