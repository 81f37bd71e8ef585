//! Tells which columns and files are inputs. To change one of those would change what is tested.

use std::path::PathBuf;

use foldhash::HashSet;

use super::places::{column_of, real};
use crate::spec::{PAYLOAD, Spec, expressions_of};
use crate::syntax::{ArgumentPattern, Directive, Expr, Item, Op, TableRows, word_characters};
use crate::value::Value;

/// What some directives read.
#[derive(Default)]
pub(super) struct Reads {
    /// Those of `row.column`.
    columns: HashSet<String>,
    /// The names that paths start with.
    names: HashSet<String>,
    /// The keys further along paths, other than those of `payload`.
    keys: HashSet<String>,
    /// `$given row` or `row.asAttrs` makes a name of each column.
    spreads_row: bool,
    /// The row goes somewhere whole, as in `f(row)`, where a key may read any column.
    passes_row: bool,
    /// The data files, but for those of `$cases`.
    pub files: Vec<PathBuf>,
}

impl Reads {
    pub fn of_specs(spec: &Spec) -> Self {
        let documents = spec.documents();
        let mut reads = Reads::of(documents.iter().flat_map(|own| &own.items), spec, &[]);
        let files = documents.iter().flat_map(|own| own.source.files());
        reads.files = files.map(real).collect();
        reads
    }

    /// In the tests of `expected`, a column is an expected value, and so is not read.
    pub fn of<'i>(items: impl Iterator<Item = &'i Item>, spec: &Spec, expected: &[&Expr]) -> Self {
        let expected: HashSet<_> = expected
            .iter()
            .map(|&test| std::ptr::from_ref(test))
            .collect();
        let mut reads = Reads::default();
        for item in items {
            let mut waiting = expressions_of(&item.directive, spec.definitions());
            for spread in reads.add_directive(item) {
                reads.spreads_row = true;
                waiting.retain(|&expr| !std::ptr::eq(expr, spread));
            }
            while let Some(expr) = waiting.pop() {
                if expected.contains(&std::ptr::from_ref(expr)) {
                    // In `fee == row.fee` the name is a result, since what was only sent is never written.
                    let column = expr.operands.iter().find_map(column_of);
                    let is_read = |side: &&Expr| column_of(side).is_none() && side.name() != column;
                    waiting.extend(expr.operands.iter().filter(is_read));
                } else if let Some(column) = column_of(expr) {
                    reads.columns.insert(column.into());
                } else {
                    reads.add_expression(expr);
                    waiting.extend(&expr.operands);
                }
            }
        }
        reads
    }

    /// Adds what a directive reads outside its expressions. It gives each `row` that the directive spreads.
    fn add_directive<'i>(&mut self, item: &'i Item) -> Vec<&'i Expr> {
        let mut spread = Vec::new();
        match &item.directive {
            Directive::Given(record) => {
                self.add_file(record);
                spread.push(record);
            }
            Directive::Feed(file) => self.add_file(file),
            Directive::Table(table) => {
                if let TableRows::File(file) = &table.rows {
                    self.files
                        .extend(file.span.source().beside(&file.text).map(real));
                }
            }
            Directive::Send(call) => {
                let arguments = call.arguments.iter().flatten();
                spread.extend(
                    arguments
                        .filter(|own| own.name.is_none())
                        .map(|own| &own.value),
                );
            }
            Directive::Rule(rule) => {
                for pattern in &rule.matcher.patterns {
                    if let ArgumentPattern::Carries(parameter) = pattern {
                        self.names.insert(parameter.name.text.clone());
                    }
                }
            }
            Directive::Contract(contract) => {
                let inputs = contract.inputs.iter().flatten();
                self.names
                    .extend(inputs.map(|input| input.name.text.clone()));
            }
            // Their fields have other spellings, so any word of theirs may be one.
            Directive::Epl { .. } | Directive::Pattern { .. } | Directive::Events(_) => {
                let is_mark = |c: char| word_characters(c.encode_utf8(&mut [0; 4])).is_empty();
                self.names
                    .extend(item.span.text().split(is_mark).map(String::from));
            }
            _ => {}
        }
        spread.retain(|expr| expr.name() == Some("row"));
        spread
    }

    fn add_expression(&mut self, expr: &Expr) {
        let (base, key) = match (&expr.op, &expr.operands[..]) {
            (Op::Name(name), _) => {
                self.passes_row |= name == "row";
                self.names.insert(name.clone());
                return;
            }
            (Op::Call { name, .. }, [file]) if name.text == "load" => return self.add_file(file),
            (Op::Key(key), [base]) => (base, key.as_str()),
            (
                Op::Index,
                [
                    base,
                    Expr {
                        op: Op::Literal(Value::Text(key)),
                        ..
                    },
                ],
            ) => (base, &**key),
            _ => return,
        };
        if matches!(base.op, Op::This) || base.span.text() == "diesel.msg.attrs" {
            self.names.insert(key.into());
        } else if base.name() != Some(PAYLOAD) {
            self.keys.insert(key.into());
        }
    }

    fn add_file(&mut self, name: &Expr) {
        if let Op::Literal(Value::Text(text)) = &name.op {
            self.files.extend(name.span.source().beside(text).map(real));
        }
    }

    /// The names of the columns that any of these may read.
    pub fn columns<'r>(all: &'r [&Reads]) -> impl Iterator<Item = &'r str> {
        let passes_row = all.iter().any(|reads| reads.passes_row);
        let spreads_row = all.iter().any(|reads| reads.spreads_row);
        let mut sets = Vec::new();
        for reads in all {
            sets.push(&reads.columns);
            if passes_row || spreads_row {
                sets.push(&reads.names);
            }
            if passes_row {
                sets.push(&reads.keys);
            }
        }
        sets.into_iter().flatten().map(String::as_str)
    }
}
