//! Tells the user of the setting, where a document seems to be a wrapper around its records.

use super::EachPath;
use crate::input::advice::Advisor;
use crate::input::cutter::HEAD_BYTES;
use crate::input::formats::json::open_list;
use crate::input::record::Record;
use crate::syntax::{Diagnostic, spell_path};
use crate::value::{Value, printable};

/// What to do about a path that `record` lacks, if the records of a list in it have that path.
pub(crate) fn advise_on_absent(wanted: &[String], record: &Record<'_>) -> Option<String> {
    let keys = list_with(wanted, &record.value())?;
    // Under a path, a record that is itself a list cannot be opened any further.
    if record.each.is_some() && record.is_list() {
        return None;
    }
    let setting = spell_each(record.each, &keys, Advisor::Settings)?;
    Some(format!(
        "the records of a list in the document have {}; read those with {setting}",
        Diagnostic::quoted(&spell_path(wanted))
    ))
}

/// What to do about a document that is a list, where a rule takes it for one of its elements.
pub(crate) fn advise_on_list(record: &Record<'_>) -> Option<String> {
    if record.each.is_some() || !record.is_list() {
        return None;
    }
    let setting = spell_each(None, &[], Advisor::Settings)?;
    Some(format!(
        "to take its elements one at a time, pass {setting}"
    ))
}

/// The setting that reads the list of objects which is at least three quarters of a document, if one is.
#[cold]
pub(in crate::input) fn setting_for_wrapper(
    document: Value<'_>,
    advisor: Advisor,
) -> Option<String> {
    let mut keys = Vec::new();
    let mut rest = 0;
    let mut main = document;
    while let Value::Object(object) = &main
        && keys.len() < ListFinder::DEEPEST
    {
        let sized = object
            .iter()
            .map(|(key, value)| (value.json_bytes(), key, value));
        let sized = sized.inspect(|(size, ..)| rest += size);
        let (largest, key, value) = sized.max_by_key(|(size, ..)| *size)?;
        rest -= largest;
        if largest < 3 * rest {
            return None;
        }
        keys.push(key.to_string());
        main = value;
    }
    match &main {
        Value::List(list) if matches!(list.iter().next(), Some(Value::Object(_))) => {
            spell_each(None, &keys, advisor)
        }
        _ => None,
    }
}

/// The end of the error for a record past the size limit, if that starts as JSON does.
pub(in crate::input) fn advise_on_size(
    head: &[u8],
    each: Option<&EachPath>,
    advisor: Advisor,
) -> Option<String> {
    let head = head[..head.len().min(HEAD_BYTES)].trim_ascii_start();
    let keys = match (head.first()?, open_list(head)) {
        (b'{' | b'[', Some(keys)) if each.is_none() || !keys.is_empty() => keys,
        (b'{', _) => vec!["PATH".into()],
        _ => return None,
    };
    let setting = spell_each(each, &keys, advisor)?;
    Some(format!("; read the records of its list with {setting}"))
}

/// The setting for `keys` within a record that lies under `each`, as it is typed in a shell, if the user can set it.
fn spell_each(each: Option<&EachPath>, keys: &[String], advisor: Advisor) -> Option<String> {
    let setting = advisor.spell("<each>")?;
    let path = spell_path(&[each.map_or(&[][..], EachPath::keys), keys].concat());
    let is_plain = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    let typed = if path.chars().all(is_plain) {
        path
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    };
    Some(Diagnostic::quoted(&format!(
        "{setting} {}",
        printable(&typed)
    )))
}

/// The keys of a list in `document` that has a record with a value at `wanted`. It looks only near the top, and at the
/// start of a list.
fn list_with(wanted: &[String], document: &Value<'_>) -> Option<Vec<String>> {
    let mut finder = ListFinder {
        wanted,
        keys: Vec::new(),
        steps_left: 2000,
    };
    let is_found = !wanted.is_empty() && finder.find(document);
    is_found.then_some(finder.keys)
}

struct ListFinder<'w> {
    wanted: &'w [String],
    keys: Vec<String>,
    steps_left: usize,
}

impl ListFinder<'_> {
    const DEEPEST: usize = 4;

    /// Where it finds a list, it leaves its keys in `keys`.
    fn find(&mut self, value: &Value<'_>) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        match value {
            _ if self.steps_left == 0 => false,
            Value::List(list) => {
                let start: Vec<_> = list.iter().take(self.steps_left / 2).collect();
                let has_it = |item: &Value<'_>| item.clone().at(self.wanted).is_some();
                start.iter().any(has_it) || start.iter().any(|item| self.find(item))
            }
            Value::Object(object) if self.keys.len() < Self::DEEPEST => {
                object.iter().any(|(key, field)| {
                    self.keys.push(key.to_string());
                    let is_found = self.find(&field);
                    if !is_found {
                        self.keys.pop();
                    }
                    is_found
                })
            }
            _ => false,
        }
    }
}
