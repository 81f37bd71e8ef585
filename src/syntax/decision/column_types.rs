//! Gives the bare cells of an input the type that all of its constants show.
//!
//! Untyped text is surely unequal to any other text, so a bare `TRUE` would pass over `Y`, and `3` over `n/a`.
//! A boolean or a number cannot be sure of those.

use foldhash::HashMap;

use super::DecisionTable;
use crate::syntax::{Expr, Op, Question, Type, Verb};
use crate::value::{Kind, Number, Value};

/// What the cells that test one local have shown.
#[derive(Default)]
struct Evidence {
    kind: Option<Kind>,
    is_mixed: bool,
    /// How each bare number is first spelt.
    spellings: HashMap<Number, String>,
}

pub(super) fn apply(table: &mut DecisionTable) {
    let mut locals = HashMap::<usize, Evidence>::default();
    for cell in table.rows.iter().flat_map(|row| &row.conditions) {
        if let Some(local) = tested_local(cell) {
            locals.entry(local).or_default().add_cell(cell);
        }
    }
    locals.retain(|local, evidence| evidence.is_typed() && !table.directive.takes_text(*local));
    for cell in table.rows.iter_mut().flat_map(|row| &mut row.conditions) {
        if tested_local(cell).is_some_and(|local| locals.contains_key(&local)) {
            give_type(cell);
        }
    }
}

fn tested_local(cell: &Expr) -> Option<usize> {
    match cell.op {
        Op::Local(local) => Some(local),
        _ => tested_local(cell.operands.first()?),
    }
}

fn give_type(part: &mut Expr) {
    match &mut part.op {
        Op::Literal(value) => *value = std::mem::take(value).typed(),
        Op::Not | Op::Or | Op::Test(_) | Op::List => part.operands.iter_mut().for_each(give_type),
        _ => {}
    }
}

impl Evidence {
    fn is_typed(&self) -> bool {
        !self.is_mixed && matches!(self.kind, Some(Kind::Bool | Kind::Number))
    }

    fn add_cell(&mut self, cell: &Expr) {
        match &cell.op {
            Op::Literal(value) if !value.is_null() => self.add_constant(value),
            Op::Test(test) if !matches!(test.verb, Verb::Compare(_) | Verb::In) => {
                self.is_mixed = true;
            }
            Op::Is {
                question: Question::Type(Type::String),
                ..
            } => self.is_mixed = true,
            Op::Not | Op::Or | Op::Test(_) | Op::List | Op::Range(_) => {
                for part in &cell.operands {
                    self.add_cell(part);
                }
            }
            _ => {}
        }
    }

    fn add_constant(&mut self, value: &Value<'_>) {
        let kind = value.clone().typed().kind();
        self.is_mixed |= *self.kind.get_or_insert(kind) != kind;
        if let (Value::Untyped(text), Some(number)) = (value, value.as_number()) {
            let first = self.spellings.entry(number);
            let first = first.or_insert_with(|| text.to_string());
            // `1.1` beside `1.10` is a version.
            self.is_mixed |= is_id(text) || first.as_str() != &**text;
        }
    }
}

/// Whether digits start as those of a code or a telephone number do.
fn is_id(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..])
}
