//! Spells an example as a story would have it.

use itertools::Itertools;

use crate::syntax::spell_path;
use crate::value::Value;

/// `$send name (x = 1, y = "a")`. No literal is an untyped cell, so show `Example::notes` beside it.
pub(crate) fn spell_send(name: &str, arguments: &Value<'_>) -> String {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && word.chars().all(|own| own.is_alphanumeric() || own == '_')
    };
    let name = if name.split('.').all(is_word) {
        name.to_owned()
    } else {
        format!("`{name}`")
    };
    let arguments = match arguments {
        Value::Object(fields) => fields.iter().collect(),
        _ => Vec::new(),
    };
    let mut arguments = arguments
        .iter()
        .map(|(key, value)| format!("{} = {}", spell_path(&[&**key]), spell_value(value)));
    format!("$send {name} ({})", arguments.join(", "))
}

/// An expression that gives the value.
pub(crate) fn spell_value(value: &Value<'_>) -> String {
    match value {
        Value::List(list) => format!("[{}]", list.iter().map(|own| spell_value(&own)).join(", ")),
        Value::Object(fields) => {
            let mut fields = (fields.iter())
                .map(|(key, own)| format!("{}: {}", spell_text(&key), spell_value(&own)));
            format!("{{{}}}", fields.join(", "))
        }
        Value::Time(_) => format!("({} as Date)", spell_text(&value.to_text())),
        Value::Duration(_) => format!("duration({})", spell_text(&value.to_text())),
        Value::Number(_) | Value::Bool(_) | Value::Null => value.to_string(),
        Value::Untyped(_) if value.is_null() => "null".into(),
        _ => spell_text(&value.to_text()),
    }
}

fn spell_text(text: &str) -> String {
    Value::from(text).to_string().replace('$', r"\u0024")
}
