//! Works out the columns of each group from its aggregates, and the key that its row is sorted by.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Layout;
use super::aggregate::Class;
use super::byte_set::ByteList;
use super::encoding::decode_all;
use super::partitions::Partition;
use super::rows::PartitionRows;
use super::sort_key::{push_ascending, push_descending};
use crate::expr::{Env, Gap, GapKind, SlotKind};
use crate::record::rule::Rule;
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

pub(super) struct FinishedPartition {
    pub rows: PartitionRows,
    pub sort_keys: ByteList,
    pub doubts: RowDoubts,
}

pub(super) struct Finisher<'l> {
    layout: &'l Layout,
    /// The class of each argument.
    classes: &'l [Class],
    now: Timestamp,
}

impl<'l> Finisher<'l> {
    pub fn new(layout: &'l Layout, classes: &'l [Class]) -> Self {
        let fixed = layout.plan.columns.iter().find_map(|(_, rule)| rule.now);
        Finisher {
            layout,
            classes,
            now: fixed.unwrap_or_else(Timestamp::now),
        }
    }

    pub fn finish(&self, partition: Partition) -> FinishedPartition {
        let plan = &self.layout.plan;
        let keys = partition.keys.list;
        let mut accumulators = partition.accumulators;
        let class_of = |measure: usize| self.classes[plan.measures[measure].argument];
        for (measure, accumulators) in accumulators.iter_mut().enumerate() {
            accumulators[class_of(measure) as usize].grow(keys.len());
        }

        let mut values = Vec::with_capacity(keys.len() * plan.columns.len());
        let mut sort_keys = ByteList::with_room_for(&keys);
        let mut doubts = RowDoubts::default();
        let mut results = Vec::new();
        for group in 0..keys.len() {
            results.clear();
            for call in &plan.calls {
                let class = class_of(call.measure);
                let accumulator = &mut accumulators[call.measure][class as usize];
                let result = accumulator.result(call.aggregate, class, group);
                if result.is_none() {
                    doubts.count(&call.span, GapKind::OutOfRange);
                }
                results.push(result.unwrap_or_default());
            }
            let start = values.len();
            for (_, rule) in &plan.columns {
                values.push(self.column(rule, &results, &mut doubts));
            }
            sort_keys.push_with(|out| self.push_sort_key(keys.get(group), &values[start..], out));
        }
        FinishedPartition {
            rows: PartitionRows { keys, values },
            sort_keys,
            doubts,
        }
    }

    /// A column's value, which is null where it rests on a gap.
    fn column(
        &self,
        rule: &Rule,
        results: &[Value<'static>],
        doubts: &mut RowDoubts,
    ) -> Value<'static> {
        let mut env = ResultEnv {
            rule,
            results,
            now: self.now,
        };
        if let Some(slot) = rule.node.slot()
            && let Some(value) = env.result(slot)
        {
            return value;
        }
        let evaluated = match rule.program.evaluate(&rule.node, &mut env, &mut ()) {
            Ok(evaluated) => evaluated,
            Err(fatal) => {
                doubts.fail(fatal);
                return Value::Null;
            }
        };
        let gap = evaluated
            .outcome
            .as_ref()
            .err()
            .copied()
            .or(evaluated.doubt);
        // An aggregate of nothing is null, and that is ordinary.
        if let Some(gap) = gap
            && !matches!(gap.kind, GapKind::Null | GapKind::Empty)
        {
            doubts.count(&gap.node.span, gap.kind);
        }
        match evaluated.outcome {
            Ok(value @ (Value::List(_) | Value::Object(_))) => value.into_owned(),
            Ok(value) if gap.is_none() => value.into_owned(),
            _ => Value::Null,
        }
    }

    fn push_sort_key(&self, key: &[u8], columns: &[Value<'_>], out: &mut Vec<u8>) {
        if let Some(sorted) = self.layout.sorted_by {
            match sorted.checked_sub(self.layout.key_count) {
                Some(column) => push_descending(&columns[column], out),
                None => push_descending(&decode_all(key).nth(sorted).unwrap_or_default(), out),
            }
        }
        for value in decode_all(key) {
            push_ascending(&value, out);
        }
    }
}

/// One group's aggregates, as the evaluator sees them.
struct ResultEnv<'r> {
    rule: &'r Rule,
    results: &'r [Value<'static>],
    now: Timestamp,
}

impl ResultEnv<'_> {
    #[inline]
    fn result(&self, slot: usize) -> Option<Value<'static>> {
        let slot = &self.rule.program.slots[slot];
        let SlotKind::Supplied(call) = slot.kind() else {
            return None;
        };
        match &self.results[call] {
            Value::Null => Some(Value::Null),
            result if slot.keys().is_empty() => Some(result.clone()),
            result => result.clone().at(slot.keys()),
        }
    }
}

impl<'a> Env<'a> for ResultEnv<'_> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.result(slot)
    }

    fn now(&mut self) -> Timestamp {
        self.now
    }
}

/// The gaps that made columns null.
#[derive(Default)]
pub(super) struct RowDoubts {
    /// The number of rows for each gap, by its wording.
    rows: BTreeMap<String, u64>,
    /// A limit that was passed, or a table that failed.
    failure: Option<Diagnostic>,
}

impl RowDoubts {
    #[cold]
    fn count(&mut self, span: &Span, kind: GapKind) {
        let wording = format!("{} {kind}", Diagnostic::quoted(&span.brief()));
        *self.rows.entry(wording).or_default() += 1;
    }

    #[cold]
    fn fail(&mut self, gap: Gap<'_>) {
        self.failure.get_or_insert_with(|| gap.diagnostic(None));
    }

    pub fn merge(&mut self, other: RowDoubts) {
        for (wording, rows) in other.rows {
            *self.rows.entry(wording).or_default() += rows;
        }
        self.failure = self.failure.take().or(other.failure);
    }

    pub fn into_warnings(self) -> Result<Vec<Diagnostic>, Diagnostic> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let warning = |(wording, rows)| {
            let noun = if rows == 1 { "row" } else { "rows" };
            Diagnostic::unplaced(format!("{wording}, in {rows} {noun}")).warning()
        };
        Ok(self.rows.into_iter().map(warning).collect())
    }
}
