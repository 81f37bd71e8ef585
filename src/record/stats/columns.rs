//! Works out the columns of each group from its aggregates, and the key that its row is sorted by.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Layout;
use super::aggregate::Class;
use super::byte_set::ByteList;
use super::encoded_rows::EncodeRow;
use super::encoding::{decode, decode_all};
use super::partitions::Partition;
use super::sort_key::{push_ascending, push_descending};
use crate::expr::{Env, Gap, GapKind, SlotKind};
use crate::record::rule::Rule;
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

/// So many rows tell how much room the others need.
const SAMPLED_ROWS: usize = 64;

pub(super) struct FinishedPartition {
    pub rows: ByteList,
    /// The values that the rows are to be sorted by, but for nulls.
    pub sorted_values: Vec<Value<'static>>,
    pub sort_keys: ByteList,
    pub doubts: RowDoubts,
}

pub(super) struct Finisher<'l> {
    layout: &'l Layout,
    /// The class of each argument.
    classes: &'l [Class],
    encode: &'l EncodeRow<'l>,
    now: Timestamp,
}

impl<'l> Finisher<'l> {
    pub fn new(layout: &'l Layout, classes: &'l [Class], encode: &'l EncodeRow<'l>) -> Self {
        let fixed = layout.plan.columns.iter().find_map(|(_, rule)| rule.now);
        Finisher {
            layout,
            classes,
            encode,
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

        let mut rows = ByteList::with_capacity(keys.len(), 0);
        let mut sorted_values = Vec::new();
        let mut sort_keys = ByteList::with_capacity(keys.len(), 0);
        let mut doubts = RowDoubts::default();
        let mut results = vec![Value::Null; plan.calls.len()];
        let mut values = Vec::new();
        let bare_calls: Vec<_> = plan
            .columns
            .iter()
            .map(|(_, rule)| bare_call(rule))
            .collect();
        for group in 0..keys.len() {
            if group == SAMPLED_ROWS {
                rows.reserve_like(keys.len());
                sort_keys.reserve_like(keys.len());
            }
            for (call, result) in plan.calls.iter().zip(&mut results) {
                let class = class_of(call.measure);
                let accumulator = &mut accumulators[call.measure][class as usize];
                if accumulator
                    .write_result(call.aggregate, class, group, result)
                    .is_none()
                {
                    doubts.count(&call.span, GapKind::OutOfRange);
                    *result = Value::Null;
                }
            }
            values.clear();
            match self.layout.key_count {
                1 => values.push(decode(keys.get(group))),
                _ => values.extend(decode_all(keys.get(group))),
            }
            for ((_, rule), call) in plan.columns.iter().zip(&bare_calls) {
                match call {
                    Some(call) => values.push(results[*call].clone()),
                    None => values.push(self.column(rule, &results, &mut doubts)),
                }
            }
            rows.push_with(|out| (self.encode)(&values, out));
            sort_keys.push_with(|out| self.push_sort_key(&values, out));
            if let Some(sorted) = self.layout.sorted_by
                && !values[sorted].is_null()
            {
                sorted_values.push(values[sorted].clone().into_owned());
            }
        }
        FinishedPartition {
            rows,
            sorted_values,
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

    fn push_sort_key(&self, row: &[Value<'_>], out: &mut Vec<u8>) {
        if let Some(sorted) = self.layout.sorted_by {
            push_descending(&row[sorted], out);
        }
        for key in &row[..self.layout.key_count] {
            push_ascending(key, out);
        }
    }
}

/// The call whose result a column is as it stands, which needs no evaluation.
fn bare_call(rule: &Rule) -> Option<usize> {
    let slot = &rule.program.slots[rule.node.slot()?];
    match slot.kind() {
        SlotKind::Supplied(call) if slot.keys().is_empty() => Some(call),
        _ => None,
    }
}

/// One group's aggregates, as the evaluator sees them.
struct ResultEnv<'r> {
    rule: &'r Rule,
    results: &'r [Value<'static>],
    now: Timestamp,
}

impl<'a> Env<'a> for ResultEnv<'_> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        let slot = &self.rule.program.slots[slot];
        let SlotKind::Supplied(call) = slot.kind() else {
            return None;
        };
        match &self.results[call] {
            Value::Null => Some(Value::Null),
            result => result.clone().at(slot.keys()),
        }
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
