//! Unicode case folding, for the `…CI` verbs.

use std::cell::Cell;

use caseless::Caseless;

use crate::value::{CachePurpose, List, Value};

thread_local! {
    static SCRATCH: Cell<String> = const { Cell::new(String::new()) };
}

fn fold_into(text: &str, folded: &mut String) {
    let mut rest = text;
    // ASCII is lowered in footprint; only the other characters need the table.
    while !rest.is_ascii() {
        let (ascii, other) = rest.split_at(rest.bytes().take_while(u8::is_ascii).count());
        let (other, after) =
            other.split_at(other.bytes().take_while(|byte| !byte.is_ascii()).count());
        folded.push_str(ascii);
        folded.extend(other.chars().default_case_fold());
        rest = after;
    }
    folded.push_str(rest);
    folded.make_ascii_lowercase();
}

/// The value with its text folded, and likewise a list's elements and an object's keys.
pub(super) fn fold<'a>(value: &Value<'a>) -> Value<'a> {
    let folded = |text: &str| {
        let mut folded = String::new();
        fold_into(text, &mut folded);
        folded
    };
    match value {
        Value::Text(text) => Value::Text(folded(text).into()),
        Value::Untyped(cell) => Value::Untyped(folded(cell).into()),
        Value::Tagged(tagged) => Value::tagged(tagged.tag(), folded(tagged.text()).into()),
        Value::List(list) if list.bounds().is_none() => {
            let owned = || {
                list.iter()
                    .map(|item| fold(&item).into_owned())
                    .collect::<List>()
            };
            Value::List(match list.cache(CachePurpose::FoldedCase, owned) {
                Some(folded) => folded.clone(),
                None => list.iter().map(|item| fold(&item)).collect(),
            })
        }
        Value::Object(object) => Value::Object(
            object
                .iter()
                .map(|(key, value)| (folded(&key), value))
                .collect(),
        ),
        other => other.clone(),
    }
}

/// Lends the folded value, which for text allocates nothing.
pub(super) fn with_folded<T>(value: &Value<'_>, using: impl FnOnce(&Value<'_>) -> T) -> T {
    let (Value::Text(text) | Value::Untyped(text)) = value else {
        return using(&fold(value));
    };
    let mut folded = SCRATCH.take();
    folded.clear();
    fold_into(text, &mut folded);
    let is_cell = matches!(value, Value::Untyped(_));
    let result = using(&if is_cell { Value::Untyped } else { Value::Text }(
        folded.as_str().into(),
    ));
    SCRATCH.set(folded);
    result
}
