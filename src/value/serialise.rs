//! Values in any serde format.

use std::any::type_name;

use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Number, Value};

/// No number is rounded. serde_json's text keeps every digit, though its own `Value` rounds. In other formats, a
/// number is text where neither a 64-bit integer nor a double spells it. Times and durations are text.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Text(text) => serializer.serialize_str(text),
            Value::Tagged(_) | Value::Time(_) | Value::Duration(_) => {
                serializer.serialize_str(&self.to_text())
            }
            Value::List(list) => serializer.collect_seq(list.iter().collect::<Vec<_>>()),
            Value::Object(object) => {
                let fields: Vec<_> = object
                    .iter()
                    .map(|(key, value)| (String::from(key), value))
                    .collect();
                serializer.collect_map(fields)
            }
            Value::Numeral(_) if self.as_number().is_none() => serializer.serialize_unit(),
            Value::Number(number) if let Some(integer) = number.as_i64() => {
                serializer.serialize_i64(integer)
            }
            _ if is_json::<S>() => RawValue::from_string(self.to_string())
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Value::Untyped(_) => Value::from_json(&self.to_string()).serialize(serializer),
            Value::Number(number) if let Some(integer) = as_u64(*number) => {
                serializer.serialize_u64(integer)
            }
            Value::Number(number) if Number::from_f64(number.as_f64()) == Some(*number) => {
                serializer.serialize_f64(number.as_f64())
            }
            Value::Number(_) | Value::Numeral(_) => serializer.collect_str(self),
        }
    }
}

/// Serde has no decimals, and only serde_json takes raw digits. Its error type shows through any wrapper.
fn is_json<S: Serializer>() -> bool {
    type_name::<S::Error>() == type_name::<serde_json::Error>()
}

fn as_u64(number: Number) -> Option<u64> {
    number.as_i128()?.try_into().ok()
}

/// Reads any format that describes itself. Serde hands over a fraction as a double, so for JSON with longer numbers
/// use [`Value::parse_json`].
impl<'de> Deserialize<'de> for Value<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(Value::from)
    }
}
