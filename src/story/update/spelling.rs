//! Spells a value as the one that it replaces was spelt. A spelling counts only if it is read back as that value.

use crate::analysis::execution::spell_value;
use crate::record::rule::Rule;
use crate::value::{Number, Value, printable};

pub(super) const UNSPELT: &str = "the value cannot be written there";

pub(super) fn is_same(a: &Value<'_>, b: &Value<'_>) -> bool {
    a.equals(b) == Some(true)
}

/// The value of a literal.
pub(super) fn read(literal: &str) -> Option<Value<'static>> {
    let rule = Rule::expression(literal).ok()?;
    let value = rule.evaluate_value(&Value::Null).ok()?;
    Some(value.into_owned())
}

/// A literal in place of `old`, with its quotes or its `%`.
pub(super) fn literal(value: &Value<'_>, old: &str) -> Option<String> {
    let value = &value.clone().typed();
    let text = value.to_text();
    let preferred = match value {
        Value::Number(number) if old.ends_with('%') => number
            .mul(Number::from(100))
            .map(|percent| format!("{}%", Value::Number(percent))),
        Value::Numeral(_) | Value::Duration(_) => Some(text.to_string()),
        Value::Text(_) | Value::Tagged(_) | Value::Time(_) => {
            if old.starts_with('\'') && !text.contains('\'') && printable(&text) == *text {
                Some(format!("'{text}'"))
            } else {
                Some(spell_value(&Value::from(&*text)))
            }
        }
        _ => None,
    };
    let mut spellings = preferred.into_iter().chain([spell_value(value)]);
    spellings.find(|spelling| read(spelling).is_some_and(|read| is_same(&read, value)))
}

/// No cell with a `%` is equal to a number, and a fraction among percentages would be misread.
pub(super) fn refuse_percentage(value: &Value<'_>, old: &str) -> Result<(), &'static str> {
    let amount = old.strip_suffix('%').unwrap_or_default().trim_end();
    if amount.ends_with(|c: char| c.is_ascii_digit()) && value.as_number().is_some() {
        return Err("its cell has a `%`, which `$cases` reads as text; write 10% as 0.1");
    }
    Ok(())
}

pub(super) fn is_boolean(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false")
}

/// The text of an untyped cell that is equal to the value. True and false get the capitals of the cell `like`.
pub(super) fn untyped(value: &Value<'_>, like: &str) -> Option<String> {
    let mut text = if value.is_null() {
        String::new()
    } else {
        value.to_text().to_string()
    };
    if matches!(value, Value::Bool(_)) && is_boolean(like) {
        let capitals = like.bytes().take_while(u8::is_ascii_uppercase).count();
        let end = if capitals > 1 { text.len() } else { capitals };
        text[..end].make_ascii_uppercase();
    }
    let is_equal = is_same(&Value::Untyped(text.as_str().into()), value);
    if is_equal { Some(text) } else { None }
}

/// A cell of a Markdown table in place of `old`. It is bare where that is how `old` is, and it can be.
pub(super) fn markdown_cell(value: &Value<'_>, old: &str) -> Option<String> {
    const OPENERS: [char; 4] = ['"', '\'', '[', '{'];
    let can_be_bare = |text: &String| {
        text.trim() == text
            && !text.starts_with(OPENERS)
            && printable(text) == *text
            && !text.ends_with('\\')
    };
    let bare = untyped(value, old).filter(can_be_bare);
    let quoted = literal(value, old).filter(|text| text.starts_with(OPENERS));
    let cell = if old.starts_with(OPENERS) {
        quoted.or(bare)
    } else {
        bare.or(quoted)
    };
    Some(cell?.replace('|', "\\|"))
}

/// `old → new`, safe to print.
pub(super) fn change(old: &str, new: &str) -> String {
    let shown = |text: &str| match text {
        "" => "(empty)".into(),
        _ => printable(text).into_owned(),
    };
    format!("{} → {}", shown(old), shown(new))
}
