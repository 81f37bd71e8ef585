//! Spells an example as a story would have it.

use itertools::Itertools;

use crate::syntax::{is_name, spell_path};
use crate::value::{Value, printable};

/// `$send name (x = 1, y = "a")`. No literal is an untyped cell, so show `Example::notes` beside it.
pub(crate) fn spell_send(name: &str, arguments: &Value<'_>) -> String {
    let arguments = match arguments {
        Value::Object(fields) => fields.iter().collect(),
        _ => Vec::new(),
    };
    let mut arguments = arguments
        .iter()
        .map(|(key, value)| format!("{} = {}", spell_path(&[&**key]), spell_value(value)));
    format!("$send {} ({})", spell_name(name), arguments.join(", "))
}

/// The name of a message.
pub(crate) fn spell_name(name: &str) -> String {
    if name.split('.').all(is_name) {
        name.into()
    } else {
        format!("`{}`", printable(name))
    }
}

/// An expression that gives the value.
pub(crate) fn spell_value(value: &Value<'_>) -> String {
    match value {
        Value::List(list) => format!("[{}]", list.iter().map(|own| spell_value(&own)).join(", ")),
        Value::Object(fields) => {
            let mut fields = (fields.iter())
                .map(|(key, own)| format!("{}: {}", spell_key(&key), spell_value(&own)));
            format!("{{{}}}", fields.join(", "))
        }
        Value::Time(_) => format!("({} as Date)", spell_text(&value.to_text())),
        Value::Duration(_) => format!("duration({})", spell_text(&value.to_text())),
        Value::Number(_) | Value::Bool(_) | Value::Null => value.to_string(),
        Value::Untyped(_) if value.is_null() => "null".into(),
        _ => spell_text(&value.to_text()),
    }
}

fn spell_key(key: &str) -> String {
    if is_name(key) && spell_path(&[key]) == key {
        key.into()
    } else {
        spell_text(key)
    }
}

fn spell_text(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace("${", r"\u0024{");
    format!("\"{}\"", printable(&escaped))
}
