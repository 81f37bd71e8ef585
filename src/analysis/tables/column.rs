//! The classes of a plain column: values that all of its cells take alike, each with the rows that it lets through.

use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::samples::{Constants, Piece};
use crate::analysis::call::FunctionCall;
use crate::expr::{Node, Table, Trial};
use crate::syntax::Type;
use crate::value::Value;

/// The classes of one column hold no more bits than twice this.
const MOST_BITS: usize = 1 << 28;

pub(super) struct Class {
    /// An argument of this class. None is one that is left out.
    pub value: Option<Value<'static>>,
    pub piece: Piece,
    /// The rows whose cell surely holds.
    pub holds: FixedBitSet,
    /// The rows whose cell is not surely false.
    pub open: FixedBitSet,
}

/// A parameter or a computed heading. A parameter that heads no column has only `-` for cells.
pub(super) struct Column {
    pub classes: Vec<Class>,
    pub is_ordered: bool,
    pub of_type: Option<Type>,
    /// Each class is that of some argument that the parameter takes, whatever the other arguments are.
    pub is_independent: bool,
    /// The rows that have one and the same cell, for each cell.
    pub groups: Vec<Vec<usize>>,
}

impl Column {
    /// It gives none unless the cells that test this local are plain.
    pub fn new(call: &FunctionCall, table: Table<'_>, local: usize) -> Option<Self> {
        let parameter = table.parameters().nth(local);
        let of_type = parameter.and_then(|own| own.of_type);
        let cells = distinct_cells(table, local)?;
        let mut constants = Constants::new(of_type);
        for (test, (cell, _)) in cells.iter().enumerate() {
            if let Some(cell) = cell {
                constants.add_test(cell, local, test)?;
            }
        }
        // The conditions are tested on every sample, so they go by a number that no cell has.
        let all_conditions = parameter.map_or(&[][..], |own| own.conditions);
        let conditions = all_conditions.iter();
        let conditions =
            conditions.filter(|own| constants.add_test(own, local, cells.len()).is_some());
        let conditions = conditions.collect_vec();
        let has_plain_default = |default: &Node| default.constant().is_some();
        let mut column = Column {
            classes: Vec::new(),
            is_ordered: constants.is_ordered,
            of_type,
            is_independent: conditions.len() == all_conditions.len()
                && parameter.is_some_and(|own| own.default.is_none_or(has_plain_default)),
            groups: Vec::new(),
        };
        let admit = |value: &Option<Value<'static>>| {
            let mut locals = vec![Ok(Value::Null); local];
            locals.push(value.clone().ok_or(call.absent()));
            // A default may read any parameter.
            locals.resize(table.parameters().len().max(local + 1), Ok(Value::Null));
            let trial = Trial::new(&call.program, locals, Timestamp::UNIX_EPOCH);
            let trial = trial.admitted(table, local)?;
            let is_missing = trial.locals[local].as_ref().map_or(true, Value::is_null);
            let is_excused = is_missing && parameter.is_some_and(|own| own.is_optional);
            let is_met = |condition: &&Node| trial.test(condition) == Some(true);
            (is_excused || conditions.iter().all(is_met)).then_some(trial)
        };

        let rows = table.rows().len();
        let mut holds = FixedBitSet::with_capacity(rows);
        let mut open = holds.clone();
        let mut seen = HashSet::default();
        for series in constants.series()? {
            let mut stale = (0..cells.len()).collect_vec();
            for sample in series {
                stale.extend(&sample.tests);
                let Some(trial) = admit(&sample.value) else {
                    continue;
                };
                for (cell, group) in stale.iter().filter_map(|test| cells.get(*test)) {
                    let answer = cell.map_or(Some(true), |cell| trial.test(cell));
                    for &row in group {
                        holds.set(row, answer == Some(true));
                        open.set(row, answer != Some(false));
                    }
                }
                stale = sample.tests;
                let answers = (holds.clone(), open.clone());
                if seen.insert(answers) || sample.is_primary {
                    column.classes.push(Class {
                        value: sample.value,
                        piece: sample.piece,
                        holds: holds.clone(),
                        open: open.clone(),
                    });
                }
                if column.classes.len() * rows > MOST_BITS {
                    return None;
                }
            }
        }
        column.groups = cells.into_iter().map(|(_, group)| group).collect();
        Some(column)
    }

    /// Whether a cell can name the class. Others are odd values, such as null or text among numbers.
    pub fn is_usual(&self, class: usize) -> bool {
        !self.is_ordered || self.classes[class].piece != Piece::Other
    }

    /// The rows whose cell holds for any of these classes.
    pub fn holding(&self, classes: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut rows = FixedBitSet::new();
        for class in classes {
            rows.union_with(&self.classes[class].holds);
        }
        rows
    }
}

/// A cell, or none for `-`, and the rows that have it.
type CellGroup<'a> = (Option<&'a Node>, Vec<usize>);

/// It gives none where several columns test the local.
pub(super) fn distinct_cells(table: Table<'_>, local: usize) -> Option<Vec<CellGroup<'_>>> {
    let columns = table.columns().iter();
    let column = columns
        .positions(|own| own.local == local)
        .at_most_one()
        .ok()?;
    let mut cells = IndexMap::<_, CellGroup<'_>, foldhash::fast::RandomState>::default();
    for (position, row) in table.rows().enumerate() {
        let cell = column.and_then(|column| table.cell(row, column));
        let group = cells
            .entry(cell.map(spelling))
            .or_insert((cell, Vec::new()));
        group.1.push(position);
    }
    Some(cells.into_values().collect())
}

/// Cells of one column that are spelt alike mean the same.
pub(super) fn spelling(cell: &Node) -> &str {
    cell.span.text()
}
