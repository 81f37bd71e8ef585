//! Lists the mutants of a set of specs, and builds the engine of each.

use std::sync::Arc;

use itertools::Itertools;

use super::{Mutant, cells, mutants};
use crate::engine::{Engine, EngineBuilder};
use crate::syntax::{DecisionTable, Directive, Document, Item, Role};

pub(in crate::story) struct Mutator<'s> {
    pub specs: &'s EngineBuilder,
    /// The engine of the specs as they are. The cells of a table are read only as that is built.
    pub unchanged: &'s Engine,
}

/// A mutant, with the directive that it changes and the position of that one's spec.
pub(in crate::story) struct PlacedMutant<'s> {
    file: usize,
    pub item: &'s Item,
    pub mutant: Mutant,
}

impl<'s> Mutator<'s> {
    /// By file and place.
    pub fn mutants(&self) -> Vec<PlacedMutant<'s>> {
        let mut all = Vec::new();
        for (file, spec) in self.specs.documents.iter().enumerate() {
            for item in &spec.items {
                let own = mutants(item, self.table_of(item)).into_iter();
                all.extend(own.map(|mutant| PlacedMutant { file, item, mutant }));
            }
        }
        all
    }

    /// None where the changed specs do not load.
    pub fn build(&self, PlacedMutant { file, item, mutant }: &PlacedMutant<'_>) -> Option<Engine> {
        let mut changed = self.specs.clone();
        let spec = &self.specs.documents[*file];
        let table = self.table_of(item);
        let in_cell = table.and_then(|table| cells::changed(spec, table, mutant));
        changed.documents[*file] = Arc::new(in_cell.unwrap_or_else(|| {
            Document::parse(&mutant.span.replaced(&mutant.replacement), Some(Role::Spec))
        }));
        changed.build().ok()
    }

    /// The same for mutants of different rules, in the order in which `mutants` gives them.
    pub fn build_together<'m>(
        &self,
        mutants: impl Iterator<Item = &'m PlacedMutant<'m>>,
    ) -> Option<Engine> {
        let mut changed = self.specs.clone();
        for (file, mutants) in &mutants.chunk_by(|placed| placed.file) {
            let source = &self.specs.documents[file].source;
            let mut text = String::new();
            let mut end = 0;
            for PlacedMutant { mutant, .. } in mutants {
                text += &source.text()[end..mutant.span.start()];
                text += &mutant.replacement;
                end = mutant.span.end();
            }
            text += &source.text()[end..];
            let source = source.whole().replaced(&text);
            changed.documents[file] = Arc::new(Document::parse(&source, Some(Role::Spec)));
        }
        changed.build().ok()
    }

    fn table_of(&self, item: &Item) -> Option<&'s DecisionTable> {
        match &item.directive {
            Directive::Table(table) => self.unchanged.spec().definitions().table(table),
            _ => None,
        }
    }
}
