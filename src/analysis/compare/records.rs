//! Runs both versions on real records, and counts the changes by kind.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::{Outcome, Versions};
use crate::input::{Metadata, OUTPUT_BYTES};
use crate::record::kept::KeptFields;
use crate::record::{Job, JobError, Record};
use crate::value::{Object, Value, printable};

/// Only so many kinds are counted apart, which keeps memory flat where results are amounts.
const MOST_KINDS: usize = 1000;

/// A record on which the two versions differ.
pub(crate) struct Change<'r> {
    pub input: &'r str,
    pub line: u64,
    pub record: &'r Value<'r>,
    pub kept: Object<'r>,
    pub kind: &'r str,
    pub outcomes: &'r [Outcome; 2],
}

/// Writes a change, on the thread that has found it.
type WriteChange = dyn Fn(&Change<'_>, &mut Vec<u8>) + Send + Sync;

#[derive(Clone)]
pub(crate) struct ChangeJob {
    pub versions: Arc<Versions>,
    pub kept: Arc<KeptFields>,
    pub now: Timestamp,
    pub write: Arc<WriteChange>,
}

#[derive(Default)]
pub(crate) struct ChangeCounts {
    pub changed: u64,
    /// The changes by kind, as in `ACCEPT -> REFER`, for the first kinds that were met.
    pub kinds: IndexMap<String, u64>,
    /// The records on which both versions fail alike, and the first of those errors.
    pub failed: u64,
    pub first_failure: Option<String>,
    /// For each kept field, whether some record has it.
    pub has_kept: Vec<bool>,
}

impl ChangeCounts {
    /// Adds those of the next records.
    pub fn add(&mut self, later: ChangeCounts) {
        self.changed += later.changed;
        self.failed += later.failed;
        self.first_failure = self.first_failure.take().or(later.first_failure);
        self.has_kept
            .resize(self.has_kept.len().max(later.has_kept.len()), false);
        for (own, later) in self.has_kept.iter_mut().zip(later.has_kept) {
            *own |= later;
        }
        for (kind, count) in later.kinds {
            if self.kinds.len() < MOST_KINDS || self.kinds.contains_key(&kind) {
                *self.kinds.entry(kind).or_default() += count;
            }
        }
    }
}

impl Job for ChangeJob {
    /// The counts, and the changes as they are written.
    type Output = (ChangeCounts, Vec<u8>);

    fn paths(&self) -> Vec<Vec<String>> {
        let kept = self.kept.0.iter().filter_map(|field| field.path.first());
        Metadata::paths_among(kept.chain(self.versions.names_read()))
    }

    fn visit(
        &mut self,
        record: &Record<'_>,
        (counts, out): &mut Self::Output,
    ) -> Result<(), JobError> {
        let value = record.with_metadata();
        let outcomes = self.versions.run(&value, self.now);
        let outcomes = outcomes.ok_or_else(|| JobError::Bad("the record is no object".into()))?;
        counts.has_kept.resize(self.kept.0.len(), false);
        for (has, field) in counts.has_kept.iter_mut().zip(&self.kept.0) {
            *has = *has
                || value
                    .get(field.span.text())
                    .or_else(|| value.clone().at(&field.path))
                    .is_some();
        }
        let [old, new] = &outcomes;
        if old.is_same(new) {
            if let Some(error) = new.error.as_ref().or(new.doubt.as_ref()) {
                counts.failed += 1;
                let place = || format!("{}:{}: {error}", record.input(), record.line());
                counts.first_failure.get_or_insert_with(place);
            }
            return Ok(());
        }
        let kind = kind_of(old, new);
        let change = Change {
            input: record.input(),
            line: record.line(),
            record: &value,
            kept: self.kept.of(&value),
            kind: &kind,
            outcomes: &outcomes,
        };
        (self.write)(&change, out);
        counts.changed += 1;
        *counts.kinds.entry(kind).or_default() += 1;
        Ok(())
    }

    fn is_full(&self, (_, out): &Self::Output) -> bool {
        out.len() >= OUTPUT_BYTES
    }
}

/// `ACCEPT -> REFER`. Of two objects it names the fields that differ, and an amount among them only by its direction.
fn kind_of(old: &Outcome, new: &Outcome) -> String {
    let [before, after] = [old, new].map(label);
    if let (Some(Value::Object(a)), Some(Value::Object(b))) = (&old.value, &new.value) {
        let keys = b.iter().chain(a.iter()).map(|(key, _)| key).unique();
        let mut changes = keys.filter_map(|key| {
            let change = match [a, b].map(|own| own.get(&key).map(|own| own.as_written())) {
                [a, b] if a == b => return None,
                [Some(Value::Number(a)), Some(Value::Number(b))] if a < b => "higher".into(),
                [Some(Value::Number(_)), Some(Value::Number(_))] => "lower".into(),
                fields => fields
                    .map(|own| own.as_ref().map_or("absent".into(), brief))
                    .join(" -> "),
            };
            Some(format!("{} {change}", printable(&key)))
        });
        let changes = changes.join(", ");
        if !changes.is_empty() {
            return changes;
        }
    }
    match (before == after, &old.error) {
        (false, _) => format!("{before} -> {after}"),
        (true, Some(_)) => "error -> another error".into(),
        (true, None) => format!("{before}, with other details"),
    }
}

fn label(outcome: &Outcome) -> String {
    if outcome.error.is_some() {
        return "error".into();
    }
    let mut parts = Vec::from_iter(outcome.value.as_ref().map(brief));
    parts.extend(outcome.doubt.iter().map(|_| "(doubtful)".to_owned()));
    let outputs = outcome.outputs.iter().map(|(name, _)| name).unique();
    parts.extend(outputs.map(|name| format!("(sends {})", printable(name))));
    if parts.is_empty() {
        return "no result".into();
    }
    parts.join(" ")
}

/// A plain word goes without its quotes.
fn brief(value: &Value<'_>) -> String {
    let is_word = |text: &str| {
        let is_plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || "_- ".contains(c));
        is_plain && text.len() <= 60 && text.starts_with(char::is_alphabetic)
    };
    match value {
        Value::List(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        _ => match value.as_str() {
            Some(text) if is_word(text) && !["true", "false", "null", "error"].contains(&text) => {
                text.into()
            }
            _ => printable(&value.brief()).into_owned(),
        },
    }
}
