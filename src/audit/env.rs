//! What a policy's expressions read: the record, the variables of `each`, the `$val`s and metadata such as `@file`.

use jiff::Timestamp;
use smallvec::SmallVec;

use crate::expr::{Env, Program, Slot, SlotKind};
use crate::input::{Metadata, Record};
use crate::value::Value;

/// JSON shorter than this is quicker to scan again than to index.
const WORTH_UNPACKING: usize = 256;

/// What is the same for all the records of a document.
pub(crate) struct AuditContext<'a> {
    pub file: Option<Value<'a>>,
    /// The document as it was read. That of a story has no metadata but its file.
    pub document: Option<&'a Record<'a>>,
    /// An object of the `$val`s, where they are not compiled in as constants.
    pub vals: Value<'a>,
    pub now: Timestamp,
}

impl<'a> AuditContext<'a> {
    fn metadata(&self, name: &str) -> Option<Value<'a>> {
        match Metadata::named(name)? {
            Metadata::File => self.file.clone(),
            other => self.document?.describe(other),
        }
    }
}

/// The value that a slot's keys lead into.
pub(super) enum SlotBase<'v, 'a> {
    Record,
    /// The variable of the `each` at this position.
    Variable(usize),
    /// It is no part of the record.
    Other(Option<&'v Value<'a>>),
}

pub(super) struct PolicyEnv<'c, 'a> {
    pub program: &'a Program,
    pub context: &'c AuditContext<'a>,
    pub record: &'c Value<'a>,
    /// The element that each `each` has come to.
    pub variables: SmallVec<[Value<'a>; 2]>,
    /// The slots of a JSON record that a loop has read. Scanning it again at each turn would take quadratic time.
    loaded: Vec<(usize, Option<Value<'a>>)>,
}

impl<'c, 'a> PolicyEnv<'c, 'a> {
    pub fn new(program: &'a Program, context: &'c AuditContext<'a>, record: &'c Value<'a>) -> Self {
        PolicyEnv {
            program,
            context,
            record,
            variables: SmallVec::new(),
            loaded: Vec::new(),
        }
    }

    pub fn base(&self, slot: &Slot) -> SlotBase<'c, 'a> {
        let vals = &self.context.vals;
        match (slot.kind(), slot.keys().first()) {
            (SlotKind::Supplied(position), _) => SlotBase::Variable(position),
            (SlotKind::Val, _) => SlotBase::Other(Some(vals)),
            (SlotKind::Name, Some(name)) if vals.get(name).is_some() => SlotBase::Other(Some(vals)),
            (SlotKind::Name, Some(name))
                if Metadata::named(name).is_some() && self.record.get(name).is_none() =>
            {
                SlotBase::Other(None)
            }
            _ => SlotBase::Record,
        }
    }

    /// The value that the first `count` of a slot's keys lead to.
    pub fn follow(&self, slot: &Slot, count: usize) -> Option<Value<'a>> {
        let keys = &slot.keys()[..count];
        let start = match self.base(slot) {
            SlotBase::Record => self.record,
            SlotBase::Variable(position) => self.variables.get(position)?,
            SlotBase::Other(Some(vals)) => vals,
            SlotBase::Other(None) => return self.context.metadata(keys.first()?)?.at(&keys[1..]),
        };
        match keys {
            [] => Some(start.clone()),
            [first, rest @ ..] => start.get(first)?.at(rest),
        }
    }
}

impl<'a> Env<'a> for PolicyEnv<'_, 'a> {
    fn load(&mut self, position: usize) -> Option<Value<'a>> {
        let slot = &self.program.slots[position];
        let is_kept = !self.variables.is_empty()
            && self.record.json().is_some()
            && !matches!(slot.kind(), SlotKind::Supplied(_));
        if !is_kept {
            return self.follow(slot, slot.keys().len());
        }
        if let Some((_, value)) = self.loaded.iter().find(|(own, _)| *own == position) {
            return value.clone();
        }
        let value = self.follow(slot, slot.keys().len()).map(unpacked);
        self.loaded.push((position, value.clone()));
        value
    }

    fn now(&mut self) -> Timestamp {
        self.context.now
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.follow(&slot.beside(key), slot.keys().len()).is_some()
    }
}

/// The same value, in which a large list or object is read once.
fn unpacked(value: Value<'_>) -> Value<'_> {
    match value {
        _ if value.json().is_none_or(|json| json.len() < WORTH_UNPACKING) => value,
        Value::List(list) => Value::List(list.iter().collect()),
        Value::Object(object) => Value::Object(object.indexed()),
        other => other,
    }
}
