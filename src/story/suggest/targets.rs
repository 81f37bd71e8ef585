//! The directives of the specs, each with what coverage counts in it.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use crate::analysis::modular::Unit;
use crate::engine::Engine;
use crate::story::coverage::counted;
use crate::syntax::{Directive, Item, Span};

/// A directive that may have a gap or a mutant.
pub(super) struct Target<'e> {
    pub item: &'e Item,
    pub unit: Option<Unit>,
    /// What coverage counts in it.
    pub parts: Vec<&'e Span>,
}

impl Target<'_> {
    /// The name of the `$val` that it is.
    pub fn val(&self) -> Option<&str> {
        match &self.item.directive {
            Directive::Val(val) | Directive::DefaultVal(val) => Some(&val.name.text),
            _ => None,
        }
    }
}

/// Those whose examples are likely to serve the others too come first.
pub(super) fn targets(engine: &Engine) -> Vec<Target<'_>> {
    let spec = engine.spec();
    let items = spec.documents().iter().flat_map(|document| &document.items);
    let target = |item| Target {
        item,
        unit: Unit::of(spec, item),
        parts: Vec::new(),
    };
    let mut targets = items.map(target).collect_vec();
    // A part lies in its directive, or else in the file of a table.
    let mut starts = BTreeMap::new();
    for (position, target) in targets.iter().enumerate() {
        let rows = rows_of(engine, target.item).into_iter();
        for span in rows.chain([&target.item.span]) {
            starts.insert(span.places().start, position);
        }
    }
    for (_, span) in counted(engine) {
        if let Some((_, position)) = starts.range(..=span.places().start).next_back() {
            targets[*position].parts.push(span);
        }
    }
    let sent: HashSet<&str> = spec
        .symbols()
        .sent()
        .map(|word| word.text.as_str())
        .collect();
    targets.sort_by_key(|target| match target.unit {
        Some(Unit::Rule(position)) => {
            usize::from(sent.contains(spec.rules()[position].name.written()))
        }
        Some(Unit::Contract(_) | Unit::Policy(_)) => 2,
        Some(Unit::Function(_)) => 3,
        None => 4,
    });
    targets
}

/// The headings and the cells of a table.
fn rows_of<'e>(engine: &'e Engine, item: &Item) -> Vec<&'e Span> {
    let Directive::Table(directive) = &item.directive else {
        return Vec::new();
    };
    let grids = engine
        .spec()
        .definitions()
        .table(directive)
        .map(|table| &table.grid);
    let rows = grids
        .iter()
        .flat_map(|grid| &grid.rows)
        .flat_map(|row| row.cells.iter().chain([&row.span]));
    rows.chain(grids.iter().flat_map(|grid| &grid.headings))
        .collect()
}
