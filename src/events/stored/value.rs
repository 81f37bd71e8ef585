//! A value as it is stored.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::value::{Tag, Time, Value};

/// A value, with all that JSON alone would lose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum SavedValue {
    Json(String),
    Untyped(String),
    Time(i128),
    Duration(i128),
    List(Vec<SavedValue>),
    Object(Vec<(String, SavedValue)>),
    Date(String),
    Numeral(String),
    Tagged(SavedTag, String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum SavedTag {
    Version,
    Address,
    CodePoints,
    LeadingZero,
}

impl From<Tag> for SavedTag {
    fn from(tag: Tag) -> Self {
        match tag {
            Tag::Version => SavedTag::Version,
            Tag::Address => SavedTag::Address,
            Tag::CodePoints => SavedTag::CodePoints,
            Tag::LeadingZero => SavedTag::LeadingZero,
        }
    }
}

impl From<SavedTag> for Tag {
    fn from(tag: SavedTag) -> Self {
        match tag {
            SavedTag::Version => Tag::Version,
            SavedTag::Address => Tag::Address,
            SavedTag::CodePoints => Tag::CodePoints,
            SavedTag::LeadingZero => Tag::LeadingZero,
        }
    }
}

impl SavedValue {
    pub fn new(value: &Value<'_>) -> Self {
        match value {
            _ if let Some(json) = value.json() => SavedValue::Json(json.into()),
            Value::Untyped(cell) => SavedValue::Untyped(cell.to_string()),
            Value::Numeral(digits) => SavedValue::Numeral(digits.to_string()),
            Value::Tagged(tagged) => {
                SavedValue::Tagged(tagged.tag().into(), tagged.text().to_string())
            }
            Value::Time(time) if let Some(date) = time.date() => SavedValue::Date(date.to_string()),
            Value::Time(time) => SavedValue::Time(time.since_epoch().as_nanos()),
            Value::Duration(duration) => SavedValue::Duration(duration.as_nanos()),
            Value::List(list) => {
                SavedValue::List(list.iter().map(|item| SavedValue::new(&item)).collect())
            }
            Value::Object(object) => SavedValue::Object(
                object
                    .iter()
                    .map(|(key, value)| (key.into(), SavedValue::new(&value)))
                    .collect(),
            ),
            scalar => SavedValue::Json(scalar.to_string()),
        }
    }

    /// Gives none if the saved value is damaged.
    pub fn value(&self) -> Option<Value<'_>> {
        Some(match self {
            SavedValue::Json(json) => Value::parse_json(json).ok()?,
            SavedValue::Untyped(cell) => Value::Untyped(cell.as_str().into()),
            SavedValue::Numeral(digits) => Value::parse_number(digits)?,
            SavedValue::Tagged(tag, text) => Value::tagged((*tag).into(), text.as_str().into()),
            SavedValue::Date(date) => Value::Time(Time::from_date(date.parse().ok()?)),
            SavedValue::Time(nanos) => Value::Time(Time::after_epoch(
                SignedDuration::try_from_nanos_i128(*nanos)?,
            )?),
            SavedValue::Duration(nanos) => {
                Value::Duration(SignedDuration::try_from_nanos_i128(*nanos)?)
            }
            SavedValue::List(items) => {
                Value::List(items.iter().map(SavedValue::value).collect::<Option<_>>()?)
            }
            SavedValue::Object(fields) => Value::Object(
                fields
                    .iter()
                    .map(|(key, value)| Some((key.as_str(), value.value()?)))
                    .collect::<Option<_>>()?,
            ),
        })
    }
}
