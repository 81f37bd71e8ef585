//! Gives a table's columns the names that the specs use, where they differ only in case or outer spaces.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::plan::Plan;
use crate::input::is_named_like;
use crate::value::Value;

/// The new names, by the old.
#[derive(Clone)]
pub(super) struct Renames(HashMap<String, String>);

impl Renames {
    /// Works out the renames of a table from one of its rows.
    pub fn new(plan: &Plan, row: &Value<'_>) -> Self {
        let (Value::Object(row), Some(engine)) = (row, &plan.engine) else {
            return Renames(HashMap::default());
        };
        let wanted: HashSet<_> = plan
            .paths
            .iter()
            .filter_map(|path| path.first())
            .chain(engine.spec().field_names())
            .collect();
        let spare = row
            .iter()
            .map(|(column, _)| String::from(column))
            .filter(|own| !wanted.contains(own))
            .collect_vec();
        let column_for = |name: &String| {
            let column = spare
                .iter()
                .filter(|column| is_named_like(column, name))
                .exactly_one()
                .ok()?;
            Some((column.clone(), name.clone()))
        };
        Renames(
            wanted
                .into_iter()
                .filter(|name| row.get(name).is_none())
                .sorted()
                .filter_map(column_for)
                .collect(),
        )
    }

    pub fn apply<'a>(&self, row: Value<'a>) -> Value<'a> {
        match row {
            Value::Object(cells) if !self.0.is_empty() => {
                let renamed = cells
                    .iter()
                    .map(|(old, cell)| (self.0.get(&*old).cloned().map_or(old, Into::into), cell));
                Value::Object(renamed.collect())
            }
            row => row,
        }
    }
}
