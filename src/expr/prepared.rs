//! Patterns, networks, formats and zones, which are prepared once where they are constant.

use std::cell::RefCell;
use std::net::IpAddr;
use std::rc::Rc;

use foldhash::HashMap;
use ipnet::IpNet;
use jiff::tz::TimeZone;
use regex::{Regex, RegexBuilder};

use super::gap::Expected;
use crate::limits::REGEX_BYTES;
use crate::syntax::is_name;
use crate::value::Value;
use crate::value::time::TimeFormat;

/// How a text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Preparation {
    /// A regex that may match anywhere.
    Search,
    /// A regex that must cover the whole text.
    Whole,
    /// `*` and `?`
    Wildcards,
    /// `/bins/:id/*rest`
    Route,
    /// One network, or a list of them.
    Networks,
    /// A format to read times in.
    TimeReading,
    /// A format to write times in.
    TimeWriting,
    Zone,
}

#[derive(Debug)]
pub(crate) enum Prepared {
    Regex(Regex),
    /// In order, and with no overlaps.
    Networks(Vec<IpNet>),
    TimeFormat(TimeFormat),
    /// The text is valid, and is used as it is.
    Checked,
    Zone(TimeZone),
}

type Recent = HashMap<(Preparation, String), Option<Rc<Prepared>>>;

thread_local! {
    /// Patterns that come from data tend to repeat, and compiling one takes far longer than running it.
    static RECENT: RefCell<Recent> = RefCell::default();
}

impl Preparation {
    /// Fails with the reason.
    pub fn prepare(self, text: &str) -> Result<Prepared, String> {
        match self {
            Preparation::Search => regex(text).map(Prepared::Regex),
            Preparation::Whole => whole_regex(text).map(Prepared::Regex),
            Preparation::Wildcards => {
                let escaped = text.split('*').map(|part| {
                    part.split('?')
                        .map(regex::escape)
                        .collect::<Vec<_>>()
                        .join(".")
                });
                whole_regex(&format!("(?s){}", escaped.collect::<Vec<_>>().join(".*")))
                    .map(Prepared::Regex)
            }
            Preparation::Route => whole_regex(&route(text)).map(Prepared::Regex),
            Preparation::Networks => Ok(Prepared::Networks(vec![network(text)?])),
            Preparation::TimeReading => TimeFormat::new(text).map(Prepared::TimeFormat),
            Preparation::TimeWriting => TimeFormat::sample(text).map(|_| Prepared::Checked),
            Preparation::Zone => {
                let fixed = |_| jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
                let zone = TimeZone::get(text).or_else(fixed);
                zone.map(Prepared::Zone)
                    .map_err(|_| "write one such as 'Europe/Lisbon', 'UTC' or '+02:00'".into())
            }
        }
    }

    /// None for a value of a type that the preparation does not take.
    pub fn prepare_value(self, value: &Value<'_>) -> Option<Result<Prepared, String>> {
        let (Preparation::Networks, Value::List(list)) = (self, value) else {
            return Some(self.prepare(value.as_str()?));
        };
        let networks: Result<Vec<_>, _> =
            list.iter().map(|item| network(&item.to_text())).collect();
        Some(networks.map(|networks| Prepared::Networks(IpNet::aggregate(&networks))))
    }

    /// Prepares a text that was not known at compile time.
    pub fn prepare_late(self, text: &str) -> Option<Rc<Prepared>> {
        const KEPT: usize = 256;
        const LONGEST_KEPT: usize = 64 << 10;
        if text.len() > LONGEST_KEPT {
            return self.prepare_counted(text);
        }
        RECENT.with_borrow_mut(|recent| {
            if recent.len() > KEPT {
                recent.clear();
            }
            recent
                .entry((self, text.to_owned()))
                .or_insert_with(|| self.prepare_counted(text))
                .clone()
        })
    }

    fn prepare_counted(self, text: &str) -> Option<Rc<Prepared>> {
        // Compiling even a short regex takes as long as hundreds of steps.
        crate::budget::spend(256 * crate::limits::STEP_BYTES + text.len());
        self.prepare(text).ok().map(Rc::new)
    }

    pub fn need(self) -> Expected {
        match self {
            Preparation::Networks => Expected::Network,
            Preparation::TimeReading | Preparation::TimeWriting => Expected::TimeFormat,
            Preparation::Zone => Expected::Zone,
            _ => Expected::Regex,
        }
    }
}

fn network(text: &str) -> Result<IpNet, String> {
    let text = text.trim_ascii();
    let network = text
        .parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network
        .map_err(|_| format!("'{text}' is none; the address comes first and the networks second"))
}

fn parse(pattern: &str) -> Result<(), String> {
    regex_syntax::parse(pattern)
        .map(drop)
        .map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })
}

fn regex(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern)
        .size_limit(REGEX_BYTES)
        .build()
        .map_err(|_| {
            parse(pattern).err().unwrap_or_else(|| {
                format!(
                    "it is over the limit on regex size, {} MiB",
                    REGEX_BYTES >> 20
                )
            })
        })
}

/// A regex that covers the whole text. Fails with the reason.
pub(crate) fn whole_regex(pattern: &str) -> Result<Regex, String> {
    // Alone first, since `a)|(b` would be valid inside the group.
    parse(pattern)?;
    // A comment at the end of a `(?x)` pattern runs to the end of its line.
    regex(&format!("^(?:{pattern})$")).or_else(|_| regex(&format!("^(?:{pattern}\n)$")))
}

fn route(template: &str) -> String {
    let segment = |segment: &str| match segment.split_at_checked(1) {
        Some((":", name)) if is_name(name) => format!("(?<{name}>[^/]+)"),
        Some(("*", name)) if is_name(name) => format!("(?<{name}>.*)"),
        Some(("*", "")) => ".*".into(),
        _ => regex::escape(segment),
    };
    format!(
        "(?s){}/?",
        template
            .trim_end_matches('/')
            .split('/')
            .map(segment)
            .collect::<Vec<_>>()
            .join("/")
    )
}
