//! Takes in the blocks, and at the end turns the groups into rows.

use std::sync::Arc;

use itertools::Itertools;

use super::aggregate::Class;
use super::block::{BlockBuilder, Place};
use super::columns::{Finisher, RowDoubts};
use super::encoded_rows::{EncodeRow, EncodedRows};
use super::encoding::push_all;
use super::job::StatsBlock;
use super::order::ordered;
use super::partitions::{Partition, Partitions, group_count};
use super::rows::Rows;
use super::usable::{Findings, Need};
use super::{Layout, Stats};
use crate::expr::Expected;
use crate::record::Doubts;
use crate::syntax::{Diagnostic, Span};
use crate::value::{Ordered, Value};

/// Fewer groups and values than this are finished on the caller's thread.
const PARALLEL_ITEMS: u64 = 20_000;

/// The groups of a [`Stats`] so far, which may come from several inputs.
pub struct Totals {
    layout: Arc<Layout>,
    partitions: Partitions,
    /// For each column of the blocks.
    tallies: Vec<Tally>,
    needs: Vec<Need>,
    findings: Findings,
}

/// How many values of one class an argument has had.
#[derive(Clone, Default)]
struct Tally {
    values: u64,
    first: Option<Place>,
}

impl Totals {
    pub(super) fn new(stats: &Stats) -> Self {
        let layout = stats.layout.clone();
        let columns = layout.plan.arguments.len() * Class::ALL.len();
        let mut partitions = Partitions::new(layout.plan.measures.clone(), false, layout.threads);
        // With no keys there is one row, even of no records.
        if layout.key_count == 0 {
            let mut builder = BlockBuilder::new(columns);
            builder.key(&[]);
            partitions.add(builder.finish());
        }
        Totals {
            layout,
            partitions,
            tallies: vec![Tally::default(); columns],
            needs: stats.job.needs.clone(),
            findings: Findings::default(),
        }
    }

    /// Takes the next block of the input, and gives what was amiss in its records.
    pub fn add(&mut self, next: StatsBlock) -> Doubts {
        let StatsBlock {
            block,
            doubts,
            findings,
        } = next;
        self.findings.merge(findings);
        for (tally, column) in self.tallies.iter_mut().zip(&block.columns) {
            tally.values += column.len() as u64;
            if tally.first.is_none() {
                tally.first.clone_from(&column.first);
            }
        }
        self.partitions.add(block);
        doubts
    }

    /// Works out the rows. It fails where no record gave a usable key or argument, where `min`, `max` or the sorting
    /// met values with no sure order, where a column passes a limit, and if strict at any doubt.
    pub fn finish(self) -> Result<Rows, Diagnostic> {
        Ok(Rows {
            layout: self.layout.clone(),
            encoded: self.finish_as(&push_all)?,
        })
    }

    /// The same, for a caller that wants only what `encode` makes of each row.
    pub(crate) fn finish_as(self, encode: &EncodeRow<'_>) -> Result<EncodedRows, Diagnostic> {
        self.findings.check(&self.needs)?;
        let layout = self.layout;
        let tallies = self.tallies.as_chunks().0;
        let classes = tallies.iter().map(chosen_class).collect_vec();
        let mut warnings = Vec::new();
        for (argument, (tallies, class)) in layout
            .plan
            .arguments
            .iter()
            .zip(tallies.iter().zip(&classes))
        {
            if let Some(expr) = &argument.expr {
                warnings.extend(other_classes(&expr.span, tallies, *class));
            }
        }

        let (partitions, workers) = self.partitions.finish();
        refuse_unordered(&layout, &classes, &partitions)?;
        let values: u64 = self.tallies.iter().map(|tally| tally.values).sum();
        let is_large = values + group_count(&partitions) as u64 >= PARALLEL_ITEMS;
        let finisher = Finisher::new(&layout, &classes, encode);
        let finished = workers.map(partitions, is_large, |_, own| finisher.finish(own));

        let mut doubts = RowDoubts::default();
        let mut parts = Vec::new();
        let mut sort_keys = Vec::new();
        let mut sorted_values = Vec::new();
        for partition in finished {
            doubts.merge(partition.doubts);
            parts.push(partition.rows);
            sort_keys.push(partition.sort_keys);
            sorted_values.push(partition.sorted_values);
        }
        warnings.extend(doubts.into_warnings()?);
        if layout.is_strict
            && let Some(warning) = warnings.first()
        {
            return Err(Diagnostic::unplaced(&warning.message));
        }
        if let Some(position) = layout.sorted_by {
            refuse_unsortable(&layout.names[position], sorted_values)?;
        }
        Ok(EncodedRows {
            partitions: parts,
            order: ordered(&sort_keys, layout.top.unwrap_or(usize::MAX), &workers),
            workers,
            warnings: warnings.into_iter().unique().collect(),
        })
    }
}

/// The class that an argument is taken to have: that of most of its values, and text only if there is no other.
fn chosen_class(tallies: &[Tally; Class::ALL.len()]) -> Class {
    let values = |class: &Class| tallies[*class as usize].values;
    // Of equals, the last one wins.
    let commonest = [Class::Time, Class::Duration, Class::Number]
        .into_iter()
        .max_by_key(values);
    commonest
        .filter(|class| values(class) > 0)
        .unwrap_or(Class::Other)
}

/// A warning for each class whose values were left out.
fn other_classes(
    argument: &Span,
    tallies: &[Tally; Class::ALL.len()],
    chosen: Class,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (class, tally) in Class::ALL.into_iter().zip(tallies) {
        if class != chosen
            && let Some((input, line)) = &tally.first
        {
            let records = match tally.values {
                1 => "1 record, at".into(),
                count => format!("{count} records, first at"),
            };
            let message = format!(
                "{} is {} and not {}, so the aggregate left it out, in {records} {input}:{line}",
                Diagnostic::quoted(&argument.brief()),
                class.kind(),
                chosen.kind(),
            );
            warnings.push(Diagnostic::unplaced(message).warning());
        }
    }
    warnings
}

/// Rows are sorted only by values that `<` can order, or by booleans.
fn refuse_unsortable(name: &str, parts: Vec<Vec<Value<'_>>>) -> Result<(), Diagnostic> {
    let values = || parts.iter().flatten();
    if values().all(|value| matches!(value, Value::Number(_)))
        || values().all(|value| value.as_bool().is_some())
    {
        return Ok(());
    }
    let mut values = parts.into_iter().flatten().collect_vec();
    if values.len() == 1 || Value::ascending(&values).is_ok() {
        return Ok(());
    }
    // The pair that is named must not depend on how the groups are partitioned.
    values.sort_by_cached_key(Value::to_string);
    let Err([a, b]) = Value::ascending(&values) else {
        return Ok(());
    };
    let message = format!(
        "the rows cannot be sorted by {}, since {} and {} have no sure order",
        Diagnostic::quoted(name),
        a.brief(),
        b.brief(),
    );
    let help = match (a.as_number(), b.as_number()) {
        (Some(_), None) | (None, Some(_)) => {
            "`x as number` leaves out what is no number, and reports it".into()
        }
        _ => {
            let need = Expected::Order(Ordered::fitting(&a.to_text(), &b.to_text()));
            format!("they are {need}")
        }
    };
    Err(Diagnostic::unplaced(message).help(help))
}

/// Neither of two texts with no sure order can be left out, since either may be the answer.
fn refuse_unordered(
    layout: &Layout,
    classes: &[Class],
    partitions: &[Partition],
) -> Result<(), Diagnostic> {
    for call in &layout.plan.calls {
        let class = classes[layout.plan.measures[call.measure].argument];
        let pairs = partitions
            .iter()
            .filter_map(|own| own.accumulators[call.measure][class as usize].unordered());
        if let Some([a, b]) = pairs.min() {
            let message = format!(
                "{} met {} and {}, which are {}",
                Diagnostic::quoted(&call.span.brief()),
                Value::from(a.as_str()).brief(),
                Value::from(b.as_str()).brief(),
                Expected::Order(Ordered::fitting(a, b)),
            );
            return Err(Diagnostic::new(&call.span, message));
        }
    }
    Ok(())
}
