//! Infers the shape of many records.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::json;

use super::path::RecordPath;
use crate::limits::SCHEMA_KEYS;
use crate::syntax::spell_path;
use crate::value::{Kind, Object, Value};

/// The types that records have, in the order that they are listed in.
const KINDS: [Kind; 7] = [
    Kind::Object,
    Kind::List,
    Kind::Text,
    Kind::Time,
    Kind::Number,
    Kind::Bool,
    Kind::Null,
];

/// The types of the values that were added, and of all that they hold. It displays as one line.
///
/// ```
/// use verdict::{Value, record::Schema};
///
/// let mut schema = Schema::default();
/// schema.add(Value::parse_json(r#"{"id": 1, "tags": ["new"]}"#)?);
/// schema.add(Value::parse_json(r#"{"id": null}"#)?);
/// assert_eq!(schema.to_string(), "{id: number | null, tags?: [string]}");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// How many values there were of each of `KINDS`.
    counts: [u64; KINDS.len()],
    members: IndexMap<String, Schema, foldhash::fast::RandomState>,
    has_more_members: bool,
    elements: Option<Box<Schema>>,
    /// The last of the parent's objects that had this member, and its place among that one's members.
    last_seen: (u64, usize),
}

/// One path of a [`Schema`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchemaField {
    /// As a rule writes it. `[0]` stands for every element of a list.
    pub path: String,
    /// Its types, as in `number | null`.
    pub types: String,
    /// How often it is there.
    pub count: u64,
    /// How often it could be: the number of records, or within a list that of the elements.
    pub out_of: u64,
    /// Whether it is an object with more keys than are listed.
    pub is_cut_short: bool,
}

impl Schema {
    /// Takes one more value into account.
    pub fn add(&mut self, value: Value<'_>) {
        self.add_borrowed(&value);
    }

    fn add_borrowed(&mut self, value: &Value<'_>) {
        let kind = match value {
            Value::Untyped(_) => value.clone().into_key().kind(),
            _ => value.kind(),
        };
        // Durations are written as text.
        let index = |kind| KINDS.iter().position(|known| *known == kind);
        self.counts[index(kind).or(index(Kind::Text)).unwrap_or_default()] += 1;
        match value {
            Value::Object(object) => self.add_members(object),
            Value::List(list) => {
                for element in list.iter() {
                    self.elements.get_or_insert_default().add(element);
                }
            }
            _ => {}
        }
    }

    fn add_members(&mut self, object: &Object<'_>) {
        let serial = self.objects();
        let mut next = 0;
        let mut values: Vec<(usize, Value<'_>)> = Vec::with_capacity(self.members.len().min(32));
        for (key, value) in object.entries() {
            // Keys mostly come in the same order, which saves hashing them.
            let index = match self.members.get_index(next) {
                Some((expected, _)) if **expected == *key => next,
                _ => self
                    .members
                    .get_index_of(&*key)
                    .unwrap_or_else(|| self.members.insert_full(key.into(), Schema::default()).0),
            };
            match &mut self.members[index].last_seen {
                (seen_in, place) if *seen_in == serial => values[*place].1 = value,
                last_seen => {
                    *last_seen = (serial, values.len());
                    values.push((index, value));
                }
            }
            next = index + 1;
        }
        for (index, value) in &values {
            self.members[*index].add_borrowed(value);
        }
    }

    /// Takes in the values of another schema. An object keeps only its first keys, so that memory stays
    /// bounded where keys are ids.
    pub fn merge(&mut self, other: Schema) {
        for (count, more) in self.counts.iter_mut().zip(other.counts) {
            *count += more;
        }
        self.has_more_members |= other.has_more_members;
        for (key, member) in other.members {
            if self.members.len() < SCHEMA_KEYS || self.members.contains_key(&key) {
                self.members.entry(key).or_default().merge(member);
            } else {
                self.has_more_members = true;
            }
        }
        if let Some(elements) = other.elements {
            self.elements.get_or_insert_default().merge(*elements);
        }
    }

    /// Every path, in the order first met. The record itself is one, unless it is always an object.
    pub fn fields(&self) -> Vec<SchemaField> {
        let mut fields = Vec::new();
        self.list(&RecordPath::default(), self.count(), &mut fields);
        if self.objects() == self.count() && !self.has_more_members {
            fields.remove(0);
        }
        fields
    }

    fn list(&self, path: &RecordPath, out_of: u64, fields: &mut Vec<SchemaField>) {
        let types = self.kinds().map(Kind::name).join(" | ");
        let count = self.count();
        fields.push(SchemaField {
            path: path.to_string(),
            types,
            count,
            out_of,
            is_cut_short: self.has_more_members,
        });
        for (key, member) in &self.members {
            member.list(&path.key(key), out_of, fields);
        }
        if let Some(elements) = &self.elements {
            elements.list(&path.element(), elements.count(), fields);
        }
    }

    /// A JSON Schema that every value added is valid against.
    pub fn to_json_schema(&self) -> serde_json::Value {
        let mut schema = json!({"$schema": "https://json-schema.org/draft/2020-12/schema"});
        self.describe(&mut schema);
        schema
    }

    fn describe(&self, schema: &mut serde_json::Value) {
        let written = self.kinds().map(|kind| match kind {
            Kind::Time => Kind::Text.name(),
            kind => kind.name(),
        });
        match written.dedup().collect_vec().as_slice() {
            [] => {}
            [only] => schema["type"] = json!(only),
            several => schema["type"] = json!(several),
        }
        for (key, member) in &self.members {
            member.describe(&mut schema["properties"][key]);
        }
        let required = self
            .members
            .iter()
            .filter(|(_, member)| member.count() == self.objects());
        if let keys @ [_, ..] = required.map(|(key, _)| key).collect_vec().as_slice() {
            schema["required"] = json!(keys);
        }
        if let Some(elements) = &self.elements {
            elements.describe(&mut schema["items"]);
        }
    }

    fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn objects(&self) -> u64 {
        self.counts[0]
    }

    fn kinds(&self) -> impl Iterator<Item = Kind> {
        KINDS
            .into_iter()
            .zip(self.counts)
            .filter(|(_, count)| *count > 0)
            .map(|(kind, _)| kind)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let member = |(key, member): (&String, &Schema)| {
            format!(
                "{}{}: {member}",
                spell_path(&[key]),
                if member.count() < self.objects() {
                    "?"
                } else {
                    ""
                }
            )
        };
        let more = || {
            if self.has_more_members {
                Some("…".to_owned())
            } else {
                None
            }
        };
        let types = self.kinds().format_with(" | ", |kind, write| match kind {
            Kind::Object => write(&format_args!(
                "{{{}}}",
                self.members.iter().map(member).chain(more()).format(", ")
            )),
            Kind::List => write(&format_args!("[{}]", self.elements.iter().format(""))),
            kind => write(&kind.name()),
        });
        write!(f, "{types}")
    }
}
