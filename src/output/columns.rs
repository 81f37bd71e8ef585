//! Finds the columns in rows of JSON, and cuts a row into its cells.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;

use super::ColumnNames;
use crate::value::{Cursor, Text, text_of};

/// The column of rows that are no objects, where nothing else names it.
const UNNAMED: &str = "value";

pub(super) struct Column {
    pub name: String,
    /// The position of the row's own field that it is in.
    pub field: usize,
}

/// A place in the rows, with the places below it. The root is the row itself.
#[derive(Default)]
pub(super) struct Field {
    fields: IndexMap<String, Field, RandomState>,
    /// Whether some row has more than a blank here, other than an object.
    has_value: bool,
    column: Option<usize>,
}

impl Field {
    pub fn root(names: &ColumnNames) -> Self {
        let mut root = Field::default();
        if let ColumnNames::Keys(keys) | ColumnNames::Elements(keys) = names {
            root.fields = (keys.iter().map(|key| (key.clone(), Field::default()))).collect();
        }
        root
    }

    /// Notes the places at which a row has values.
    pub fn learn(&mut self, json: &str) {
        if !json.starts_with('{') {
            self.has_value |= !is_blank(json);
            return;
        }
        for (position, (key, value)) in Cursor::new(json).tuples().enumerate() {
            let key = text_of(key);
            let known = self.find(&key, position);
            let place = known.unwrap_or_else(|| {
                let (place, _) = self.fields.insert_full(key.into(), Field::default());
                place
            });
            self.fields[place].learn(value);
        }
    }

    /// Most rows have their keys in one order, so the `likely` position is tried first.
    #[inline]
    fn find(&self, key: &str, likely: usize) -> Option<usize> {
        match self.fields.get_index(likely) {
            Some((own, _)) if own == key => Some(likely),
            _ => self.fields.get_index_of(key),
        }
    }

    /// Gives a column to each place that needs one.
    pub fn settle(&mut self, names: &ColumnNames) -> Vec<Column> {
        let mut paths = Vec::new();
        self.number_columns(&mut Vec::new(), &mut paths);
        let dotted = |path: &[String]| match (path, names) {
            ([], ColumnNames::Value(name)) => name.clone(),
            ([], _) => UNNAMED.into(),
            _ => path.join("."),
        };
        let uses = paths.iter().map(|path| dotted(path)).counts();
        let name = |path: &Vec<String>| match dotted(path) {
            name if uses[&name] == 1 || path.is_empty() => name,
            _ => bracketed(path),
        };
        let field = |path: &Vec<String>| self.fields.get_index_of(path.first()?);
        numbered_apart(paths.iter().map(name).collect())
            .into_iter()
            .zip(&paths)
            .map(|(name, path)| Column {
                name,
                field: field(path).unwrap_or(0),
            })
            .collect()
    }

    fn number_columns(&mut self, path: &mut Vec<String>, paths: &mut Vec<Vec<String>>) {
        if self.has_value || self.fields.is_empty() {
            self.column = Some(paths.len());
            paths.push(path.clone());
        }
        for (key, field) in &mut self.fields {
            path.push(key.clone());
            field.number_columns(path, paths);
            path.pop();
        }
    }

    pub fn has_field(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    pub fn has_column(&self) -> bool {
        self.column.is_some()
    }

    /// Puts each value of a row in its cell. It fails with the keys, innermost first, of a value that has no column.
    pub fn fill<'a>(&self, json: &'a str, cells: &mut [Text<'a>]) -> Result<(), Vec<String>> {
        if json.starts_with('{') && !is_blank(json) {
            for (position, (key, value)) in Cursor::new(json).tuples().enumerate() {
                let key = text_of(key);
                let filled = match self.find(&key, position) {
                    Some(place) => self.fields[place].fill(value, cells),
                    None => Err(Vec::new()),
                };
                if let Err(mut keys) = filled {
                    keys.push(key.into());
                    return Err(keys);
                }
            }
            return Ok(());
        }
        match self.column {
            Some(_) if json == "null" => {}
            Some(column) if json.starts_with('"') => cells[column] = text_of(json),
            Some(column) => cells[column] = json.into(),
            None if is_blank(json) => {}
            None => return Err(Vec::new()),
        }
        Ok(())
    }
}

/// A blank needs no column of its own where other rows have an object.
fn is_blank(json: &str) -> bool {
    matches!(json, "null" | "{}" | "[]" | "\"\"")
}

/// A path in which a key with a dot is told from two keys, as in `['a.b']`.
fn bracketed(path: &[String]) -> String {
    let mut name = String::new();
    for key in path {
        if key.contains('.') {
            name += &format!("['{key}']");
        } else if name.is_empty() {
            name += key;
        } else {
            name += &format!(".{key}");
        }
    }
    name
}

/// Numbers each repeat of a name, as in `age (2)`.
pub(super) fn numbered_apart(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut counts: HashMap<String, usize> = HashMap::default();
    let apart = |name: String| {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 {
            return name;
        }
        while !taken.insert(format!("{name} ({count})")) {
            *count += 1;
        }
        format!("{name} ({count})")
    };
    names.into_iter().map(apart).collect()
}
