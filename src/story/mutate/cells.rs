//! Changes the cells of a table, whether they stand in a spec or in a file of their own.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Mutant, SWAPS, of_expression, other_literal};
use crate::syntax::{
    DecisionTable, Directive, Document, Expr, Op, Source, Span, TableDirective, TableRows,
};
use crate::value::Value;
use crate::value::time::parse_time;

/// The signs that only a cell may have, and what each is changed to.
#[rustfmt::skip]
const CELL_SWAPS: [(&str, &str); 7] =
    [("≤", "<"), ("≥", ">"), ("=<", "<"), ("=>", ">"), ("≠", "="), ("<>", "="), ("=", "!=")];

pub(super) fn of_table(table: &DecisionTable, found: &mut Vec<Mutant>) {
    for heading in &table.computed {
        of_expression(heading, false, found);
    }
    for row in &table.rows {
        for cell in &row.conditions {
            let earlier = found.len();
            of_condition(cell, &cell.span, found);
            if found.len() == earlier {
                found.push(Mutant::new(&cell.span, &cell.span, "-".into()));
            }
        }
        for cell in &row.outputs {
            of_value(cell, &cell.span, found);
        }
    }
}

/// `cell` is the text that describes each change.
fn of_condition(condition: &Expr, cell: &Span, found: &mut Vec<Mutant>) {
    match (&condition.op, &condition.operands[..]) {
        (Op::Not, [rest]) => {
            found.push(Mutant::new(cell, cell, rest.span.text().into()));
            of_condition(rest, cell, found);
        }
        (Op::Or, choices) => {
            for choice in choices {
                of_condition(choice, cell, found);
            }
        }
        (Op::Test(_), [_, right]) => {
            let before = right.span.start().saturating_sub(condition.span.start());
            let sign = condition.span.part(&condition.span.text()[..before]);
            let mut swaps = SWAPS.iter().chain(&CELL_SWAPS);
            if let Some((_, other)) = swaps.find(|(own, _)| *own == sign.text()) {
                found.push(Mutant::new(&sign, cell, (*other).into()));
            }
            of_value(right, cell, found);
        }
        _ => {}
    }
}

fn of_value(value: &Expr, cell: &Span, found: &mut Vec<Mutant>) {
    let span = &value.span;
    let text = span.text();
    match &value.op {
        Op::Literal(literal) => {
            found.extend(other_value(literal, text).map(|other| Mutant::new(span, cell, other)))
        }
        Op::Range(ends) if !value.is_grouped => {
            let low = if ends.has_low { "(" } else { "[" };
            let high = if ends.has_high { ")" } else { "]" };
            found.push(Mutant::new(&span.part(&text[..1]), cell, low.into()));
            found.push(Mutant::new(
                &span.part(&text[text.len() - 1..]),
                cell,
                high.into(),
            ));
            for bound in &value.operands {
                of_value(bound, cell, found);
            }
        }
        Op::List => {
            for item in &value.operands {
                of_value(item, cell, found);
            }
        }
        _ => of_expression(value, false, found),
    }
}

/// A value one step away from the one written as `text`.
fn other_value(value: &Value<'_>, text: &str) -> Option<String> {
    const DAY: SignedDuration = SignedDuration::from_hours(24);
    if let Some(time) = value.as_str().and_then(parse_time) {
        let next = Value::Time(time.checked_add(DAY)?).to_string();
        return Some(next.replace("T00:00:00Z", ""));
    }
    let typed = value.clone().typed();
    let next_number = || Some(value.as_number()?.add(1.into())?.to_string());
    other_literal(&typed, text).or_else(next_number)
}

/// The spec with a mutant of one of its table's cells; none for a mutant of any other text.
pub(super) fn changed(spec: &Document, table: &DecisionTable, mutant: &Mutant) -> Option<Document> {
    let mut grid = (*table.grid).clone();
    let mut cells = grid
        .headings
        .iter_mut()
        .chain(grid.rows.iter_mut().flat_map(|row| &mut row.cells));
    let cell = cells.find(|cell| cell.contains(&mutant.span))?;
    let text = cell.text_with(&mutant.span, &mutant.replacement);
    let source = cell.source();
    *cell = Source::verbatim(source.name().into(), text, source.path().map(Into::into)).whole();
    let directive = TableDirective {
        rows: TableRows::Given(Arc::new(grid)),
        ..(*table.directive).clone()
    };
    let mut spec = spec.clone();
    let item = spec
        .items
        .iter_mut()
        .find(|item| item.span.contains(&directive.header))?;
    item.directive = Directive::Table(Arc::new(directive));
    Some(spec)
}
