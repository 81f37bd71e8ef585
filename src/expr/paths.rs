//! Reading and writing inside values: slots, keys, indexes and slices.

use super::evaluate::Evaluator;
use super::gap::Expected;
use super::{Gap, GapKind, Node, Outcome};
use crate::budget;
use crate::limits::BUILT_BYTES;
use crate::syntax::{Span, nearest, spell_path};
use crate::value::{Kind, Object, Value};

/// JSON shorter than this is quicker to scan again than to index.
const WORTH_UNPACKING: usize = 256;

impl<'a> Evaluator<'a, '_> {
    #[inline(always)]
    pub fn load(&mut self, node: &'a Node, slot: usize) -> Outcome<'a> {
        let value = if self.locals.is_empty() {
            self.env.load(slot)
        } else {
            self.load_in_loop(slot)
        };
        if let Some(value) = value {
            return Ok(value);
        }
        if let Some(unsure) = self.env.load_unsure(node, slot) {
            self.doubt = self.doubt.or(unsure.doubt);
            return unsure.outcome;
        }
        self.observer
            .missed(node, &mut || self.env.near(&self.program.slots[slot]));
        Err(Gap::new(GapKind::Absent, node))
    }

    /// Scanning a large list again at each turn of a loop would take quadratic time.
    #[inline(never)]
    fn load_in_loop(&mut self, slot: usize) -> Option<Value<'a>> {
        if let Some((_, value)) = self.unpacked.iter().find(|(unpacked, _)| *unpacked == slot) {
            return Some(value.clone());
        }
        let is_large = |json: Option<&str>| json.is_some_and(|json| json.len() > WORTH_UNPACKING);
        let value = match self.env.load(slot)? {
            value if value.json().is_some() && value.copy_bytes() > BUILT_BYTES / 2 => {
                return Some(value);
            }
            Value::List(list) if is_large(list.json()) => Value::List(list.iter().collect()),
            Value::Object(object) if is_large(object.json()) => Value::Object(object.indexed()),
            value => return Some(value),
        };
        self.unpacked.push((slot, value.clone()));
        Some(value)
    }

    pub fn key(&mut self, node: &'a Node, key: &str) -> Outcome<'a> {
        let container = self.value(&node.operands[0])?;
        self.key_of(node, &container, key)
    }

    #[inline]
    pub fn key_of(&mut self, node: &'a Node, container: &Value<'a>, key: &str) -> Outcome<'a> {
        self.looked_up(node, container.get(key), container, Some(key))
    }

    pub fn index(&mut self, node: &'a Node) -> Outcome<'a> {
        let container = self.value(&node.operands[0])?;
        let subscript = self.value(&node.operands[1])?;
        if let Value::List(_) | Value::Object(_) = subscript {
            return Err(Gap::wrong(&node.operands[1], &subscript, Expected::Scalar));
        }
        self.looked_up(
            node,
            member(&container, &subscript),
            &container,
            subscript.as_str(),
        )
    }

    fn looked_up(
        &mut self,
        node: &'a Node,
        found: Option<Value<'a>>,
        container: &Value<'a>,
        key: Option<&str>,
    ) -> Outcome<'a> {
        budget::spend(container.json().map_or(0, str::len));
        if let (None, Some(key)) = (&found, key) {
            self.observer.lacked(node, container, key);
        }
        self.note_lookup(node, found.is_some());
        match found {
            Some(_) => self.observer.found(node),
            None => self.observer.missed(node, &mut || {
                if let Some(way) = way_to(key?, container) {
                    return Some(format!(
                        "{}{way}{}",
                        node.operands[0].span.brief(),
                        &spell_path(&["_", key?])[1..]
                    ));
                }
                let near =
                    flat_key(&node.span, key?, container).or_else(|| near_key(key?, container))?;
                Some(format!(
                    "{}{}",
                    node.operands[0].span.brief(),
                    &spell_path(&["_", &near])[1..]
                ))
            }),
        }
        found.ok_or(Gap::new(GapKind::Absent, node))
    }

    pub fn slice(&mut self, node: &'a Node) -> Outcome<'a> {
        let whole = self.value(&node.operands[0])?;
        let first = self.whole_number(&node.operands[1])?;
        let last = self.whole_number(&node.operands[2])?;
        let bounds = |length: usize| {
            let from_start = |bound: i64| {
                if bound < 0 {
                    bound + length as i64
                } else {
                    bound
                }
            };
            let first = from_start(first).max(0);
            let end = from_start(last).saturating_add(1).max(0);
            (first as usize, (end - first).max(0) as usize)
        };
        match &whole {
            Value::List(list) => {
                let (skipped, taken) = bounds(list.len());
                budget::spend(list.json().map_or(0, str::len));
                let count = taken.min(list.len().saturating_sub(skipped));
                let _room = self.reserve(count * size_of::<Value>(), node)?;
                Ok(Value::List(list.iter().skip(skipped).take(taken).collect()))
            }
            _ if let Some(text) = whole.as_str() => {
                let (skipped, taken) = bounds(text.chars().count());
                budget::spend(text.len());
                let _room = self.reserve(taken.min(text.len()), node)?;
                Ok(text
                    .chars()
                    .skip(skipped)
                    .take(taken)
                    .collect::<String>()
                    .into())
            }
            other => Err(Gap::wrong(
                &node.operands[0],
                other,
                Expected::A(Kind::List),
            )),
        }
    }

    pub fn whole_number(&mut self, node: &'a Node) -> Result<i64, Gap<'a>> {
        let value = self.operand(node)?;
        value
            .as_number()
            .and_then(|number| number.as_i64())
            .ok_or_else(|| Gap::wrong(node, &value, Expected::WholeNumber))
    }
}

/// `container[subscript]`
pub(super) fn member<'a>(container: &Value<'a>, subscript: &Value<'_>) -> Option<Value<'a>> {
    match (container, subscript) {
        (_, Value::Null | Value::List(_) | Value::Object(_)) | (Value::List(_), Value::Text(_)) => {
            None
        }
        (Value::List(list), _) => list.get(position(subscript, || list.len())?),
        (Value::Object(object), Value::Number(number)) => object.get_by_number(*number),
        (Value::Object(object), Value::Untyped(cell)) => object
            .get(cell)
            .or_else(|| object.get_by_number(subscript.as_number()?)),
        (Value::Object(object), _) => object.get(&subscript.to_text()),
        _ => None,
    }
}

/// An index from the start, where a negative one counts from the end.
fn position(subscript: &Value<'_>, length: impl FnOnce() -> usize) -> Option<usize> {
    let index = subscript.as_number()?.as_i64()?;
    usize::try_from(if index < 0 {
        index + length() as i64
    } else {
        index
    })
    .ok()
}

/// `whole` with `new` at the end of `keys`, or with that key removed. Objects are made on the way;
/// none where the way leads through anything else, or past the end of a list.
pub(crate) fn store<'a>(
    whole: Value<'a>,
    keys: &[Value<'a>],
    new: Option<Value<'a>>,
) -> Option<Value<'a>> {
    let Some((key, deeper)) = keys.split_first() else {
        return Some(new.unwrap_or_default());
    };
    let mut object = match whole {
        Value::List(list) => {
            let mut items: Vec<_> = list.iter().collect();
            let item = items.get_mut(position(key, || list.len())?)?;
            *item = store(std::mem::take(item), deeper, new)?;
            return Some(Value::List(items.into_iter().collect()));
        }
        Value::Object(object) => object,
        Value::Null => Object::default(),
        _ => return None,
    };
    let key = key.to_text();
    if deeper.is_empty() && new.is_none() {
        return Some(Value::Object(
            object.iter().filter(|(own, _)| *own != key).collect(),
        ));
    }
    let inner = store(object.get(&key).unwrap_or_default(), deeper, new)?;
    object.extend([(key, inner)]);
    Some(Value::Object(object))
}

/// The key of `container` that `key` and the dotted words after `span` spell together.
fn flat_key(span: &Span, key: &str, container: &Value<'_>) -> Option<String> {
    let after = span.source().text()[span.end()..]
        .split(|letter| !is_in_path(letter))
        .next()?;
    let flat = find_flat(&format!("{key}{after}"), container)?;
    flat.into_iter().next().filter(|first| first != key)
}

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '-')
}

/// The step that a path has left out before `key`: into a list's element, or into a field's `value`.
fn way_to(key: &str, container: &Value<'_>) -> Option<String> {
    match container {
        Value::List(list) => list
            .iter()
            .position(|element| element.get(key).is_some())
            .map(|index| format!("[{index}]")),
        Value::Object(entry) if entry.len() == 2 && entry.get("key").is_some() => {
            entry.get("value")?.get(key).map(|_| ".value".into())
        }
        _ => None,
    }
}

fn near_key(key: &str, container: &Value<'_>) -> Option<String> {
    let Value::Object(object) = container else {
        return None;
    };
    nearest(key, object.iter().map(|(own, _)| own)).map(String::from)
}

/// A path in `record` that the absent `keys` are probably a typo for.
pub(crate) fn near_path(keys: &[String], record: &Value<'_>) -> Option<String> {
    let mut container = record.clone();
    let mut mended = Vec::new();
    let mut rest = keys;
    while let Some(key) = rest.first() {
        if let Value::List(_) = container {
            let way = way_to(key, &container)?;
            let after: Vec<_> = ["_"]
                .into_iter()
                .chain(rest.iter().map(String::as_str))
                .collect();
            return Some(format!(
                "{}{way}{}",
                spell_path(&mended),
                &spell_path(&after)[1..]
            ));
        }
        // `log.level` may be one key with a dot in it.
        let joined = (2..=rest.len()).map(|count| (rest[..count].join("."), count));
        let present = std::iter::once((key.clone(), 1))
            .chain(joined)
            .find(|(key, _)| container.get(key).is_some());
        let (key, count) = present.or_else(|| Some((near_key(key, &container)?, 1)))?;
        container = container.get(&key)?;
        mended.push(key);
        rest = &rest[count..];
    }
    if mended == keys {
        None
    } else {
        Some(spell_path(&mended))
    }
}

/// A path in `record` that the absent `keys`, which are written at `span`, are probably meant for.
///
/// A key with dots in it reads as several keys, and one with dashes as a subtraction.
pub(crate) fn near_spelling(span: &Span, keys: &[String], record: &Value<'_>) -> Option<String> {
    let source = span.source().text();
    let before = source[..span.start()]
        .rsplit(|letter| !is_in_path(letter))
        .next()?;
    let after = source[span.end()..]
        .split(|letter| !is_in_path(letter))
        .next()?;
    let dotted = keys.join(".");
    let flat = find_flat(&format!("{before}{dotted}{after}"), record)
        .or_else(|| find_flat(&dotted, record));
    flat.filter(|flat| flat != keys)
        .map(|flat| spell_path(&flat))
        .or_else(|| near_path(keys, record))
}

/// The keys in `record` that spell `path` when they are joined by dots.
fn find_flat(path: &str, record: &Value<'_>) -> Option<Vec<String>> {
    if record.get(path).is_some() {
        return Some(vec![path.into()]);
    }
    path.match_indices('.').find_map(|(dot, _)| {
        let mut keys = find_flat(&path[dot + 1..], &record.get(&path[..dot])?)?;
        keys.insert(0, path[..dot].into());
        Some(keys)
    })
}
