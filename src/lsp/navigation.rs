//! Goes to a name's definitions, and finds its references.

use std::rc::Rc;

use gen_lsp_types as lsp;
use itertools::Itertools;

use super::names::{Kind, Names, Occurrence};
use super::snapshot::{Snapshot, Unit};
use super::workspace::Reach;
use crate::syntax::{Directive, TableRows, real_path};

/// A message is defined by its `$msg`, its rules and mocks, and the patterns that send it. A path leads to its file.
pub fn definitions(snapshot: &Snapshot, unit: &Unit, offset: usize) -> Option<Vec<lsp::Location>> {
    let Some(found) = snapshot.occurrence_at(unit, offset) else {
        return named_file(snapshot, unit, offset).map(|file| vec![file]);
    };
    let spec = unit.project.engine.spec();
    let defining = within_scope(unit, found).filter(|own| own.defines(&found.symbol, spec));
    Some(locations(snapshot, defining))
}

pub fn references(
    snapshot: &Snapshot,
    unit: &Rc<Unit>,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<lsp::Location>> {
    let found = snapshot.occurrence_at(unit, offset)?;
    let is_wanted = |own: &&Occurrence| {
        own.symbol == found.symbol && (with_definitions || !own.is_definition())
    };
    if is_local(found) {
        return Some(locations(
            snapshot,
            within_scope(unit, found).filter(is_wanted),
        ));
    }
    let reach = Reach::of(snapshot, unit, &found.symbol);
    let all = reach.names().flat_map(|names| &names.occurrences);
    Some(locations(snapshot, all.filter(is_wanted)))
}

fn is_local(occurrence: &Occurrence) -> bool {
    matches!(occurrence.symbol.kind, Kind::Parameter | Kind::Assigned)
}

/// The occurrences in the directive of a local name, or else all of the unit's.
fn within_scope<'u>(unit: &'u Unit, found: &'u Occurrence) -> impl Iterator<Item = &'u Occurrence> {
    let holds = move |names: &&Names| {
        names
            .occurrences
            .as_ptr_range()
            .contains(&std::ptr::from_ref(found))
    };
    unit.names()
        .filter(move |names| !is_local(found) || holds(names))
        .flat_map(|names| &names.occurrences)
        .filter(move |own| !is_local(found) || own.item == found.item)
}

fn locations<'o>(
    snapshot: &Snapshot,
    found: impl Iterator<Item = &'o Occurrence>,
) -> Vec<lsp::Location> {
    found
        .filter_map(|own| snapshot.location(&own.span))
        .unique()
        .sorted_by(|a, b| (&a.uri, a.range).cmp(&(&b.uri, b.range)))
        .collect()
}

/// The file of the `$use` or `$table` whose path stands at an offset.
fn named_file(snapshot: &Snapshot, unit: &Unit, offset: usize) -> Option<lsp::Location> {
    let text = &snapshot.file(&unit.path)?.text;
    let items = snapshot.own_names(unit)?.document.items.iter();
    let mut paths = items.filter_map(|item| match &item.directive {
        Directive::Use(path) => Some(path),
        Directive::Table(table) if let TableRows::File(path) = &table.rows => Some(path),
        _ => None,
    });
    let path = paths.find(|path| text.find(&path.span).is_some_and(|at| at.contains(&offset)))?;
    let path = real_path(&unit.path.parent()?.join(&path.text));
    if !path.is_file() {
        return None;
    }
    Some(lsp::Location::new(
        snapshot.editor.uri_of(&path)?,
        lsp::Range::default(),
    ))
}
