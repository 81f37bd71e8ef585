//! Compares two documents leaf by leaf.

use std::fmt;

use itertools::{EitherOrBoth, Itertools};

use super::path::RecordPath;
use crate::value::{List, Value, printable};

/// A value that holds no named values, in one document or both. A list is a leaf, and so is an empty object.
#[derive(Clone, Debug, PartialEq)]
pub struct DiffLeaf<'a> {
    /// Its dotted name, as a rule writes it.
    pub path: String,
    /// Its value in the first document.
    pub old: Option<Value<'a>>,
    /// Its value in the second document.
    pub new: Option<Value<'a>>,
}

/// How a leaf compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafChange {
    /// Equal in both documents.
    Matching,
    /// In both, and not equal.
    Differing,
    /// Only in the second.
    Added,
    /// Only in the first.
    Removed,
}

impl DiffLeaf<'_> {
    /// How it compares. Numbers are equal by value and objects in any order, but `"7"` is not `7`.
    pub fn change(&self) -> LeafChange {
        match (&self.old, &self.new) {
            (None, _) => LeafChange::Added,
            (_, None) => LeafChange::Removed,
            (Some(old), Some(new)) if old == new || resolved(old) == resolved(new) => {
                LeafChange::Matching
            }
            _ => LeafChange::Differing,
        }
    }
}

/// With each cell as the number, boolean or text that it is written as.
fn resolved<'a>(value: &Value<'a>) -> Value<'a> {
    match value {
        Value::List(list) => Value::List(list.iter().map(|item| resolved(&item)).collect()),
        Value::Object(object) => Value::Object(
            object
                .iter()
                .map(|(key, value)| (key, resolved(&value)))
                .collect(),
        ),
        other => other.clone().into_key(),
    }
}

/// `path: value` or `path: old -> new`, safe for a terminal.
impl fmt::Display for DiffLeaf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            self.path,
            printable(&self.old.iter().chain(&self.new).dedup().join(" -> "))
        )
    }
}

/// Every leaf of two documents, in their order. Two lists of records are compared place by place.
///
/// ```
/// use verdict::{Value, record::{LeafChange, diff}};
///
/// let old = Value::parse_json(r#"{"db": {"port": 5432, "pool": 4}}"#)?;
/// let new = Value::parse_json(r#"{"db": {"pool": 8, "port": 5432.0}}"#)?;
/// let leaves = diff(old, new);
/// assert_eq!(leaves[0].change(), LeafChange::Matching);
/// assert_eq!(leaves[1].to_string(), "db.pool: 4 -> 8");
/// # Ok::<(), serde_json::Error>(())
/// ```
pub fn diff<'a>(old: Value<'a>, new: Value<'a>) -> Vec<DiffLeaf<'a>> {
    let mut leaves = Vec::new();
    let mut keep = |leaf| leaves.push(leaf);
    match (old, new) {
        (Value::List(old), Value::List(new)) if has_records(&old) || has_records(&new) => {
            for (index, sides) in old.iter().zip_longest(new.iter()).enumerate() {
                compare(&RecordPath::default().at(index), sides, &mut keep);
            }
        }
        (old, new) => compare(
            &RecordPath::default(),
            EitherOrBoth::Both(old, new),
            &mut keep,
        ),
    }
    leaves
}

pub(super) fn has_records(list: &List<'_>) -> bool {
    list.iter().any(|item| matches!(item, Value::Object(_)))
}

/// Gives `take` each leaf below `path`.
pub(super) fn compare<'a>(
    path: &RecordPath,
    sides: EitherOrBoth<Value<'a>>,
    take: &mut impl FnMut(DiffLeaf<'a>),
) {
    use EitherOrBoth::{Both, Left, Right};
    let is_branch =
        |value: &Value<'_>| matches!(value, Value::Object(object) if !object.is_empty());
    match sides {
        Both(Value::Object(old), Value::Object(new)) if !(old.is_empty() && new.is_empty()) => {
            let old = old.indexed();
            let new = new.indexed();
            for (key, value) in old.iter() {
                let sides = new
                    .get(&key)
                    .map_or(Left(value.clone()), |other| Both(value, other));
                compare(&path.key(&key), sides, take);
            }
            for (key, value) in new.iter().filter(|(key, _)| old.get(key).is_none()) {
                compare(&path.key(&key), Right(value), take);
            }
        }
        Both(old, new) if is_branch(&old) || is_branch(&new) => {
            compare(path, Left(old), take);
            compare(path, Right(new), take);
        }
        Left(Value::Object(old)) if !old.is_empty() => {
            for (key, value) in old.iter() {
                compare(&path.key(&key), Left(value), take);
            }
        }
        Right(Value::Object(new)) if !new.is_empty() => {
            for (key, value) in new.iter() {
                compare(&path.key(&key), Right(value), take);
            }
        }
        sides => {
            let (old, new) = sides.left_and_right();
            take(DiffLeaf {
                path: path.to_string(),
                old,
                new,
            });
        }
    }
}
