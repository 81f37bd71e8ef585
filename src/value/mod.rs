//! Values: what a record holds and what an expression gives.
//!
//! A `Value` borrows from its record where it can, and a list or object stays JSON (`json`) until it is read.
//! `number`, `time`, `duration` and `units` hold the exact scalars. `compare`, `order` and `key` say when two values
//! are equal, in order or the same key. `write` gives exact JSON, and `serialise` any serde format.

mod address;
mod compare;
pub(crate) mod duration;
mod json;
mod key;
mod list;
mod list_cache;
mod locale;
mod number;
mod object;
mod order;
mod quantity;
mod secret_names;
mod serialise;
mod size;
mod tagged;
mod text;
mod text_order;
pub(crate) mod time;
pub(crate) mod units;
mod version;
mod write;

use std::fmt;

use jiff::SignedDuration;

pub(crate) use compare::same_text;
pub(crate) use json::{Cursor, read_escape, text_of};
pub(crate) use key::Key;
pub use list::List;
pub(crate) use list_cache::CachePurpose;
pub use locale::DecimalMark;
pub(crate) use locale::is_local_date;
pub(crate) use number::Exact;
pub use number::Number;
pub(crate) use object::Members;
pub use object::Object;
pub(crate) use quantity::parse_quantity;
pub(crate) use secret_names::SECRET_NAME_PARTS;
pub(crate) use tagged::Tag;
pub use tagged::Tagged;
pub(crate) use text::is_plain_ascii;
pub use text::{Text, printable};
pub(crate) use text_order::Ordered;
pub use time::Time;
use version::Version;

/// A value, which may borrow from the record that it was read from. Clones are cheap.
///
/// ```
/// use verdict::Value;
///
/// let order = Value::from(serde_json::json!({"total": 19.9}));
/// assert_eq!(order.get("total"), Some(Value::from(19.9)));
/// assert_eq!(order.to_string(), r#"{"total":19.9}"#);
/// ```
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact number.
    Number(Number),
    /// Text.
    Text(Text<'a>),
    /// A CSV cell or URL parameter: a number or boolean where it is written as one, text where
    /// text is asked for, and null where it is empty.
    Untyped(Text<'a>),
    /// A list.
    List(List<'a>),
    /// An object.
    Object(Object<'a>),
    /// An instant.
    Time(Time),
    /// A length of time.
    Duration(SignedDuration),
    /// A number that a [`Number`] cannot hold, as it was written: one of over 28 digits, `NaN` or an infinity.
    Numeral(Text<'a>),
    /// Text with an order of its own.
    Tagged(Tagged),
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    Text,
    List,
    Object,
    Time,
    Duration,
    NotFinite,
}

impl Kind {
    pub const ALL: [Kind; 9] = [
        Kind::Null,
        Kind::Bool,
        Kind::Number,
        Kind::Text,
        Kind::List,
        Kind::Object,
        Kind::Time,
        Kind::Duration,
        Kind::NotFinite,
    ];

    /// The name that `typeOf` gives.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Null => "null",
            Kind::Bool => "boolean",
            Kind::Number => "number",
            Kind::Text => "string",
            Kind::List => "array",
            Kind::Object => "object",
            Kind::Time => "date",
            Kind::Duration => "duration",
            Kind::NotFinite => "nan",
        }
    }
}

/// Reads in a sentence: "is a number".
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Null => "null",
            Kind::Bool => "a boolean",
            Kind::Number => "a number",
            Kind::Text => "text",
            Kind::List => "a list",
            Kind::Object => "an object",
            Kind::Time => "a time",
            Kind::Duration => "a duration",
            Kind::NotFinite => "NaN or infinite",
        })
    }
}

/// How large a value would be with nothing shared, which bounds the work of printing it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub bytes: usize,
    pub depth: usize,
}

impl Footprint {
    fn flat(bytes: usize) -> Self {
        Footprint { bytes, depth: 0 }
    }

    /// Counts one more member of a list or object.
    pub fn hold(&mut self, member: &Value<'_>) {
        let inner = member.footprint();
        self.bytes = self
            .bytes
            .saturating_add(inner.bytes)
            .saturating_add(size_of::<Value>());
        self.depth = self.depth.max(inner.depth + 1);
    }
}

impl<'a> Value<'a> {
    /// Whether this is null or an empty cell.
    #[inline]
    pub fn is_null(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Untyped(cell) => cell.is_empty(),
            _ => false,
        }
    }

    /// The number that `text` spells, with every digit kept. It may be `NaN`, `Infinity` or `-Infinity`.
    #[inline]
    pub(crate) fn parse_number(text: &'a str) -> Option<Self> {
        match Number::parse_short(text.as_bytes()) {
            Some((digits, places)) => Some(Value::Number(Number::from_short(digits, places))),
            None => Self::parse_long_number(text),
        }
    }

    fn parse_long_number(text: &'a str) -> Option<Self> {
        match Exact::parse(text) {
            Some(Exact::Held(number)) => Some(Value::Number(number)),
            None if !matches!(text, "NaN" | "Infinity" | "-Infinity") => None,
            _ => Some(Value::Numeral(text.into())),
        }
    }

    /// The text, if this is text or a cell.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(|text| &**text)
    }

    #[inline]
    pub(crate) fn as_text(&self) -> Option<&Text<'a>> {
        match self {
            Value::Text(text) | Value::Untyped(text) => Some(text),
            Value::Tagged(tagged) => Some(tagged.text()),
            _ => None,
        }
    }

    /// The number that this is or spells, to calculate with. One of over 28 digits is rounded.
    #[inline]
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Value::Number(number) => Some(*number),
            Value::Untyped(cell) => Number::parse_cell(cell.trim_ascii()),
            Value::Text(text) | Value::Numeral(text) => Number::parse(text.trim_ascii()),
            _ => None,
        }
    }

    /// The number that this is or spells, to compare.
    #[inline]
    pub(crate) fn as_exact(&self) -> Option<Exact<'_>> {
        match self {
            Value::Number(number) => Some(Exact::Held(*number)),
            Value::Untyped(cell) if cell.contains(['e', 'E']) && self.as_number().is_none() => None,
            Value::Text(text) | Value::Untyped(text) | Value::Numeral(text) => {
                Exact::parse(text.trim_ascii())
            }
            _ => None,
        }
    }

    /// The number that this is or spells, as a value of that type with every digit kept.
    #[inline]
    pub(crate) fn to_number(&self) -> Option<Self> {
        Some(match self.as_exact()? {
            Exact::Held(number) => Value::Number(number),
            Exact::Long(digits) => Value::Numeral(digits.to_owned().into()),
        })
    }

    /// The version that this spells. A number with a fraction is none, since `1.10` would be `1.1`.
    pub(crate) fn as_version(&self) -> Option<Version> {
        match self {
            Value::Number(number) => Version::parse(&number.as_i64()?.to_string()),
            other => Version::parse(other.as_str()?),
        }
    }

    /// The boolean that this is or spells.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self {
            return Some(*value);
        }
        let text = self.as_str()?.trim_ascii();
        [false, true]
            .into_iter()
            .find(|value| text.eq_ignore_ascii_case(if *value { "true" } else { "false" }))
    }

    /// The time that this is, spells, or counts since the epoch in a plain unit.
    #[inline]
    pub fn as_time(&self) -> Option<Time> {
        match self {
            Value::Time(time) => Some(*time),
            Value::Number(count) => time::from_epoch(*count).map(Time::from),
            other => other
                .as_str()
                .and_then(time::parse_time)
                .or_else(|| time::from_epoch(other.as_number()?).map(Time::from)),
        }
    }

    /// The duration that this is or spells.
    pub fn as_duration(&self) -> Option<SignedDuration> {
        match self {
            Value::Duration(duration) => Some(*duration),
            other => duration::parse_duration(other.as_str()?),
        }
    }

    /// The value under `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        match self {
            Value::Object(object) => object.get(key),
            _ => None,
        }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Value::List(_) | Value::Object(_) if self.footprint().bytes > size::LARGE_BYTES => {
                self.to_owned_sharing(&mut foldhash::HashMap::default())
            }
            Value::Null => Value::Null,
            Value::Bool(value) => Value::Bool(value),
            Value::Number(number) => Value::Number(number),
            Value::Text(text) => Value::Text(text.into_owned()),
            Value::Untyped(cell) => Value::Untyped(cell.into_owned()),
            Value::List(list) => Value::List(list.into_owned()),
            Value::Object(object) => Value::Object(
                object
                    .iter()
                    .map(|(key, value)| (key.into_owned(), value.into_owned()))
                    .collect(),
            ),
            Value::Time(time) => Value::Time(time),
            Value::Duration(duration) => Value::Duration(duration),
            Value::Numeral(digits) => Value::Numeral(digits.into_owned()),
            Value::Tagged(tagged) => Value::Tagged(tagged),
        }
    }

    /// A clone that leaves the count of a shared text alone, which threads would contend for.
    #[inline]
    pub(crate) fn borrowed(&self) -> Value<'_> {
        match self {
            Value::Text(text) => Value::Text((&**text).into()),
            Value::Untyped(cell) => Value::Untyped((&**cell).into()),
            other => other.clone(),
        }
    }

    /// A copy to show: whole if it is small, and else text that holds its start.
    pub(crate) fn sampled(&self) -> Value<'static> {
        const SMALL: usize = 4096;
        if self.footprint().bytes <= SMALL {
            self.clone().into_owned()
        } else {
            self.brief().into()
        }
    }

    /// The JSON that a list or object was read from, if it is still unread.
    #[inline]
    pub(crate) fn json(&self) -> Option<&'a str> {
        match self {
            Value::List(list) => list.json(),
            Value::Object(object) => object.json(),
            _ => None,
        }
    }

    /// Follows a path of object keys.
    pub(crate) fn at(self, path: &[impl AsRef<str>]) -> Option<Value<'a>> {
        path.iter()
            .try_fold(self, |value, key| value.get(key.as_ref()))
    }

    /// A cell as the null, number, boolean or text that it is written as; any other value as it is.
    #[inline]
    pub(crate) fn typed(self) -> Self {
        let Value::Untyped(cell) = &self else {
            return self;
        };
        if cell.is_empty() {
            return Value::Null;
        }
        let written = match self.as_number() {
            Some(number) if cell.len() <= number::SHORT_DIGITS && !cell.contains(['e', 'E']) => {
                Some(Value::Number(number))
            }
            Some(_) => self.to_number(),
            None => self.as_bool().map(Value::Bool),
        };
        written.unwrap_or_else(|| Value::Text(cell.clone()))
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Value::Null => Kind::Null,
            Value::Bool(_) => Kind::Bool,
            Value::Number(_) => Kind::Number,
            Value::Numeral(_) if self.as_number().is_some() => Kind::Number,
            Value::Numeral(_) => Kind::NotFinite,
            Value::Text(_) | Value::Tagged(_) => Kind::Text,
            Value::Untyped(_) => self.clone().typed().kind(),
            Value::List(_) => Kind::List,
            Value::Object(_) => Kind::Object,
            Value::Time(_) => Kind::Time,
            Value::Duration(_) => Kind::Duration,
        }
    }

    #[inline]
    pub(crate) fn footprint(&self) -> Footprint {
        match self {
            Value::Text(text) | Value::Untyped(text) | Value::Numeral(text) => {
                Footprint::flat(text.len())
            }
            Value::Tagged(tagged) => Footprint::flat(tagged.text().len()),
            Value::List(list) => list.footprint(),
            Value::Object(object) => object.footprint(),
            _ => Footprint::default(),
        }
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl<N: Into<Number>> From<N> for Value<'_> {
    fn from(number: N) -> Self {
        Value::Number(number.into())
    }
}

/// Infinities and NaN become null, as in JSON.
impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Number::from_f64(number).map_or(Value::Null, Value::Number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Value::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Value::Text(text.into())
    }
}

impl<'a> From<&'a serde_json::Value> for Value<'a> {
    fn from(json: &'a serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => (number.as_i64().map(Value::from))
                .or_else(|| number.as_u64().map(Value::from))
                .or_else(|| number.as_f64().map(Value::from))
                .unwrap_or_default(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Value::List(items.iter().map(Value::from).collect()),
            Json::Object(fields) => Value::Object(
                fields
                    .iter()
                    .map(|(key, value)| (key.as_str(), Value::from(value)))
                    .collect(),
            ),
        }
    }
}

impl From<serde_json::Value> for Value<'_> {
    fn from(json: serde_json::Value) -> Self {
        Value::from(&json).into_owned()
    }
}
