//! Decision tables: a `$table` as nodes, and how a call of one is answered.
//!
//! A table is a function. Its calls are `Code::Defined`, and its body is one `Code::Table` node, whose operands are
//! ordinary nodes that [`Table`] gives names to. They read the parameters as `Code::Local(0)` and up, and the values
//! of the computed headings as the locals after those. A call goes through these steps, all in `call`:
//!
//! 1. Each argument is held to its parameter: its default, its type, and then its conditions.
//! 2. The computed headings are worked out. One that is doubtful is a gap.
//! 3. The rows are tested in order, as far as the hit policy needs. A row is an "and", so one cell that is surely
//!    false settles it. `index` leaves out rows only where it knows of such a cell, by the places that `scale` gives.
//!    A cell of numbers or of one label that those places show to hold is not tested again.
//! 4. The outputs of the chosen rows are worked out.
//!
//! No row is a gap that `??` and `is` take for a missing value. It ends the evaluation if it reaches a test or the
//! result. A broken parameter, a doubtful row, rows that clash and an output with no value end it at once.
//! `failure` words all of these.

mod call;
mod compile;
mod failure;
mod index;
mod scale;
#[cfg(test)]
mod tests;
#[cfg(feature = "solver")]
mod trial;

use std::ops::Range;
use std::sync::OnceLock;

pub(super) use failure::{FailureId, Miss};
use index::RowIndex;
#[cfg(feature = "solver")]
pub(crate) use trial::Trial;

use super::{Code, Node, Program};
use crate::syntax::{HitPolicy, InputColumn, Span, Type, Word};

/// What a table is besides its nodes, and where those lie among the operands of its body.
#[derive(Debug)]
pub(crate) struct TableLayout {
    name: Word,
    policy: HitPolicy,
    parameters: Vec<ParameterLayout>,
    columns: Vec<InputColumn>,
    /// After these, each row has two operands: its condition and its output.
    computed: Range<usize>,
    /// It is built at the first call, since a table is also compiled only to be checked.
    index: OnceLock<RowIndex>,
}

#[derive(Debug)]
struct ParameterLayout {
    name: Word,
    of_type: Option<Type>,
    is_optional: bool,
    default: Option<usize>,
    conditions: Range<usize>,
}

/// A compiled `$table`.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    layout: &'a TableLayout,
    operands: &'a [Node],
}

/// A parameter of a table. One that is only a name takes anything, even an absent value.
#[derive(Clone, Copy)]
pub(crate) struct TableParameter<'a> {
    pub name: &'a Word,
    /// `Type::admit` says what it takes, and what the cells then see.
    pub of_type: Option<Type>,
    /// Its type and its conditions are not asked of a value that is absent or null.
    pub is_optional: bool,
    /// It stands in for a value that is absent or null.
    pub default: Option<&'a Node>,
    /// Each must be surely true.
    pub conditions: &'a [Node],
}

#[derive(Clone, Copy)]
pub(crate) struct TableRow<'a> {
    /// A `Code::And` of the cells that are not `-`, which may be none. Its span is the whole row.
    pub condition: &'a Node,
    /// The value of the one output, or an object of several.
    pub output: &'a Node,
}

impl Node {
    /// The table that this is the body of.
    #[inline]
    pub fn table(&self) -> Option<Table<'_>> {
        match &self.code {
            Code::Table(layout) => Some(Table {
                layout,
                operands: &self.operands,
            }),
            _ => None,
        }
    }
}

impl Program {
    /// The tables that the expressions reach.
    pub fn tables(&self) -> impl Iterator<Item = Table<'_>> {
        self.bodies().filter_map(Node::table)
    }
}

impl<'a> Table<'a> {
    pub fn name(self) -> &'a Word {
        &self.layout.name
    }

    pub fn policy(self) -> HitPolicy {
        self.layout.policy
    }

    pub fn parameters(self) -> impl ExactSizeIterator<Item = TableParameter<'a>> {
        self.layout
            .parameters
            .iter()
            .map(move |own| TableParameter {
                name: &own.name,
                of_type: own.of_type,
                is_optional: own.is_optional,
                default: own.default.map(|position| &self.operands[position]),
                conditions: &self.operands[own.conditions.clone()],
            })
    }

    /// The headings that are expressions. Their values are the locals after the parameters.
    pub fn computed(self) -> &'a [Node] {
        &self.operands[self.layout.computed.clone()]
    }

    /// The input columns, from left to right.
    pub fn columns(self) -> &'a [InputColumn] {
        &self.layout.columns
    }

    pub fn rows(self) -> impl ExactSizeIterator<Item = TableRow<'a>> {
        let count = (self.operands.len() - self.layout.computed.end) / 2;
        (0..count).map(move |position| self.row(position))
    }

    #[inline]
    pub fn row(self, position: usize) -> TableRow<'a> {
        let first = self.layout.computed.end + 2 * position;
        TableRow {
            condition: &self.operands[first],
            output: &self.operands[first + 1],
        }
    }

    /// The cell that a row has in an input column; none for `-`.
    pub fn cell(self, row: TableRow<'a>, column: usize) -> Option<&'a Node> {
        let heading = &self.layout.columns[column].heading;
        row.cells()
            .iter()
            .find(|cell| subject(cell).span == *heading)
    }

    #[inline]
    fn index(self) -> &'a RowIndex {
        self.layout.index.get_or_init(|| RowIndex::new(self))
    }
}

impl<'a> TableRow<'a> {
    /// The conditions of its input cells, from left to right.
    #[inline]
    pub fn cells(self) -> &'a [Node] {
        &self.condition.operands
    }

    pub fn span(self) -> &'a Span {
        &self.condition.span
    }
}

/// The local that a cell tests, whose span is the heading of its column.
fn subject(mut cell: &Node) -> &Node {
    while let Some(first) = cell.operands.first() {
        cell = first;
    }
    cell
}
