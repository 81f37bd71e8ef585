//! Compares two inputs as they are read, pairing their records by place or by a key.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::{EitherOrBoth, Itertools};
use xxhash_rust::xxh3::xxh3_128;

use super::diff::{DiffLeaf, compare, has_records};
use super::path::RecordPath;
use super::rule::Rule;
use crate::input::{
    Batches, Input, Job, JobError, Metadata, ReadError, Reader, Record, add_missing,
};
use crate::value::{Key, Object, Value, printable};

/// Gives `take` each leaf of two inputs, until it breaks. With a `key`, records are paired by its value.
pub(crate) fn diff_inputs(
    reader: &Reader,
    [old, new]: [&Input; 2],
    key: Option<&Rule>,
    take: &mut dyn FnMut(DiffLeaf<'_>) -> ControlFlow<()>,
) -> Result<(), ReadError> {
    let names = key
        .iter()
        .flat_map(|key| key.paths().filter_map(<[String]>::first));
    let hold = Hold {
        metadata: Metadata::paths_among(names),
    };
    let mut old = Side::open(reader, old, hold.clone())?;
    let mut new = Side::open(reader, new, hold)?;
    let mut leaves = Leaves {
        take,
        flow: ControlFlow::Continue(()),
    };
    if let (None, Some(old), Some(new)) = (key, old.document(), new.document())
        && !matches!((&old, &new), (Value::List(old), Value::List(new)) if has_records(old) || has_records(new))
    {
        let sides = EitherOrBoth::Both(old.into_owned(), new.into_owned());
        leaves.compare(&RecordPath::default(), sides);
        return Ok(());
    }
    old.unpack_document();
    new.unpack_document();
    match key {
        Some(key) => pair_by_key([old, new], key, &mut leaves),
        None => pair_by_place(old, new, &mut leaves),
    }
}

fn pair_by_place(mut old: Side, mut new: Side, leaves: &mut Leaves<'_>) -> Result<(), ReadError> {
    let mut index = 0;
    while leaves.flow.is_continue() {
        let sides = match (old.next()?, new.next()?) {
            (Some(old), Some(new)) => EitherOrBoth::Both(old, new),
            (Some(old), None) => EitherOrBoth::Left(old),
            (None, Some(new)) => EitherOrBoth::Right(new),
            (None, None) => break,
        };
        leaves.compare_records(&RecordPath::default().at(index), sides);
        index += 1;
    }
    Ok(())
}

/// Reads the two sides in step, and holds a record only until its partner comes.
fn pair_by_key(mut sides: [Side; 2], key: &Rule, leaves: &mut Leaves<'_>) -> Result<(), ReadError> {
    let path_of =
        |value: &str| RecordPath::default().with_key(key.node.span.text(), &printable(value));
    // Each record that waits has its side and its place there.
    let mut unpaired = HashMap::<String, (usize, u64, HeldRecord)>::default();
    let mut paired = HashSet::default();
    for place in 0.. {
        let mut has_ended = true;
        for (number, side) in sides.iter_mut().enumerate() {
            let Some(record) = side.next()? else { continue };
            has_ended = false;
            let refuse = |cause| ReadError::new(&side.name, record.line, cause);
            let value = key_of(&record, key).map_err(refuse)?;
            let hash = xxh3_128(value.as_bytes());
            match unpaired.remove(&value) {
                Some((other, _, partner)) if other != number => {
                    paired.insert(hash);
                    let pair = EitherOrBoth::Both(partner, record);
                    leaves.compare_records(
                        &path_of(&value),
                        if other == 0 { pair } else { pair.flip() },
                    );
                }
                None if !paired.contains(&hash) => {
                    _ = unpaired.insert(value, (number, place, record))
                }
                _ => return Err(refuse(format!("an earlier record has the key {value} too"))),
            }
        }
        if has_ended || leaves.flow.is_break() {
            break;
        }
    }
    let in_order = unpaired
        .into_iter()
        .sorted_by_key(|(_, (side, place, _))| (*side, *place));
    for (value, (side, _, record)) in in_order {
        let lone = EitherOrBoth::Left(record);
        leaves.compare_records(&path_of(&value), if side == 0 { lone } else { lone.flip() });
    }
    Ok(())
}

/// The key's value as JSON.
fn key_of(record: &HeldRecord, key: &Rule) -> Result<String, String> {
    let mut whole = record.value();
    if let Some(metadata) = &record.metadata {
        let mut fields = match whole {
            Value::Object(fields) => fields,
            _ => Object::default(),
        };
        add_missing(&mut fields, metadata);
        whole = Value::Object(fields);
    }
    let value = key
        .evaluate_value(&whole)
        .map_err(|gap| format!("the record has no key: {}", gap.message))?;
    let mut json = Vec::new();
    Key::write_as_json(&value, &mut json);
    Ok(String::from_utf8_lossy(&json).into())
}

struct Leaves<'t> {
    take: &'t mut dyn FnMut(DiffLeaf<'_>) -> ControlFlow<()>,
    flow: ControlFlow<()>,
}

impl Leaves<'_> {
    fn compare(&mut self, path: &RecordPath, sides: EitherOrBoth<Value<'_>>) {
        compare(path, sides, &mut |leaf| {
            if self.flow.is_continue() {
                self.flow = (self.take)(leaf);
            }
        });
    }

    fn compare_records(&mut self, path: &RecordPath, sides: EitherOrBoth<HeldRecord>) {
        let owned = |record: HeldRecord| record.value().into_owned();
        self.compare(path, sides.map_any(owned, owned));
    }
}

/// One input, of which a block of records is held at a time.
struct Side {
    name: Arc<str>,
    batches: Batches<Hold>,
    records: VecDeque<HeldRecord>,
    /// The bad record that comes after `records`.
    error: Option<ReadError>,
    is_list: bool,
}

impl Side {
    /// Reads enough to tell a lone document from a list of records.
    fn open(reader: &Reader, input: &Input, hold: Hold) -> Result<Self, ReadError> {
        let mut side = Side {
            name: input.name(),
            batches: reader.clone().whole_arrays(true).open(input)?.run(hold)?,
            records: VecDeque::new(),
            error: None,
            is_list: reader.names_list(input),
        };
        side.fill(2)?;
        side.is_list |= side.records.len() > 1;
        if side.records.is_empty() && !side.is_list {
            return Err(ReadError::new(
                &side.name,
                None,
                "there is no document in it",
            ));
        }
        Ok(side)
    }

    /// Reads until it holds this many records, or the input ends.
    fn fill(&mut self, wanted: usize) -> Result<(), ReadError> {
        while self.records.len() < wanted {
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            let Some(mut batch) = self.batches.next() else {
                break;
            };
            if let Some(bad) = batch.bad.first() {
                batch.output.retain(|record| record.line < bad.line);
            }
            self.records.extend(batch.output);
            self.error = batch.bad.into_iter().next().or(batch.end);
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<HeldRecord>, ReadError> {
        self.fill(1)?;
        Ok(self.records.pop_front())
    }

    fn document(&self) -> Option<Value<'_>> {
        if self.is_list {
            None
        } else {
            self.records.front().map(HeldRecord::value)
        }
    }

    /// Takes the elements of a lone document that is a list for its records.
    fn unpack_document(&mut self) {
        let Some(Value::List(list)) = self.document() else {
            return;
        };
        let elements = list.iter().map(|element| HeldRecord::new(element, None));
        self.records = elements.collect();
    }
}

struct HeldRecord {
    line: Option<u64>,
    content: HeldContent,
    /// The metadata that the key reads, if it reads any.
    metadata: Option<Box<Object<'static>>>,
}

/// JSON is held as its text, which is far smaller than its tree.
enum HeldContent {
    Json(Box<str>),
    Built(Value<'static>),
}

impl HeldRecord {
    fn new(value: Value<'_>, line: Option<u64>) -> Self {
        let content = match value.json() {
            Some(json) => HeldContent::Json(json.into()),
            None => HeldContent::Built(value.into_owned()),
        };
        HeldRecord {
            line,
            content,
            metadata: None,
        }
    }

    fn value(&self) -> Value<'_> {
        match &self.content {
            HeldContent::Json(json) => Value::from_json(json),
            HeldContent::Built(value) => value.borrowed(),
        }
    }
}

#[derive(Clone)]
struct Hold {
    /// The paths of the metadata that the key reads.
    metadata: Vec<Vec<String>>,
}

impl Job for Hold {
    type Output = Vec<HeldRecord>;

    fn paths(&self) -> Vec<Vec<String>> {
        self.metadata.clone()
    }

    fn visit(&mut self, record: &Record<'_>, held: &mut Self::Output) -> Result<(), JobError> {
        let mut own = HeldRecord::new(record.value(), Some(record.line()));
        if !self.metadata.is_empty() {
            let metadata = record.metadata().iter();
            let owned = metadata.map(|(name, value)| (name.into_owned(), value.into_owned()));
            own.metadata = Some(Box::new(owned.collect()));
        }
        held.push(own);
        Ok(())
    }
}
