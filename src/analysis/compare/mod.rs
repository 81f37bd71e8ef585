//! Compares two versions of some specs, or two rules: proves them the same, or shows each kind of difference.
//!
//! Each message, table and function is compared on its own. `texts` settles those whose text, and all that it reads,
//! has not changed. `version` puts any other to the solver and runs it on examples, `kinds` finds an example of each
//! kind of difference, and `conditions` says for which inputs that holds. `records` runs both versions on real data.

mod conditions;
mod kinds;
mod outcome;
mod records;
#[cfg(test)]
mod tests;
mod texts;
mod version;
mod vocabulary;

use std::sync::Arc;

use indexmap::IndexSet;
use jiff::Timestamp;

pub(crate) use outcome::Outcome;
pub(crate) use records::{Change, ChangeCounts, ChangeJob};
pub(crate) use texts::{Part, PartKind};
pub(crate) use version::Versions;

use super::solver::Example;
use crate::engine::Engine;
use crate::expr::Definitions;
use texts::Texts;

/// How the two versions of one part stand to each other.
pub(crate) enum Comparison {
    /// Its text has not changed, nor has any that it reads.
    Unchanged,
    Proved {
        /// The proof leaves out numbers that a calculation would round.
        assumes_exact: bool,
    },
    Different {
        kinds: Vec<Difference>,
        others: OtherKinds,
    },
    Removed,
    Added,
    /// The two take different numbers of arguments. These are their signatures.
    Reshaped([String; 2]),
    /// It says why.
    Unknown(String),
}

/// The inputs on which there may be kinds of difference besides those that were found.
#[derive(Clone, Copy)]
pub(crate) enum OtherKinds {
    None,
    /// Those with a field that is absent, or not of the type that the rules expect.
    IllTyped,
    Any,
}

/// One kind of difference: the inputs on which the old version has one sort of result, and the new one another.
pub(crate) struct Difference {
    /// Each is a condition under which the results differ in this way.
    pub conditions: Vec<String>,
    /// They do so under others too.
    pub has_other_conditions: bool,
    pub example: Example,
    /// What the example's JSON does not show.
    pub notes: Vec<String>,
    pub outcomes: [Outcome; 2],
}

/// The old specs and the new ones.
pub(crate) struct SpecPair<'e> {
    engines: &'e [Arc<Engine>; 2],
    definitions: [Arc<Definitions>; 2],
    texts: [Texts<'e>; 2],
}

impl<'e> SpecPair<'e> {
    pub fn new(engines: &'e [Arc<Engine>; 2]) -> Self {
        let specs = engines.each_ref().map(|engine| engine.spec());
        SpecPair {
            engines,
            definitions: specs.map(|spec| Arc::new(spec.definitions().clone())),
            texts: specs.map(Texts::new),
        }
    }

    /// All that either side defines, in the order of the new one.
    pub fn parts(&self) -> Vec<Part> {
        let parts = self.texts.iter().rev().flat_map(Texts::parts);
        let mut seen = IndexSet::new();
        // A `$def` may have become a table.
        let identity = |part: &Part| match part.kind {
            PartKind::Table => (PartKind::Function, part.name.clone()),
            kind => (kind, part.name.clone()),
        };
        parts
            .filter(|part| seen.insert(identity(part)))
            .cloned()
            .collect()
    }

    /// `now` is the time, if the clock is fixed.
    pub fn compare(&self, part: &Part, now: Option<Timestamp>) -> Comparison {
        let [old, new] = self.texts.each_ref().map(|texts| texts.read_by(part));
        match (old, new) {
            (None, _) => Comparison::Added,
            (_, None) => Comparison::Removed,
            (Some(old), Some(new)) if old.is_same(&new) => Comparison::Unchanged,
            _ => match self.versions(part) {
                Ok(versions) => versions.compare(now),
                Err(comparison) => comparison,
            },
        }
    }

    /// Both versions of a part, ready to run, or else all that can be said of them.
    pub fn versions(&self, part: &Part) -> Result<Versions, Comparison> {
        let definitions = self.definitions.clone();
        match part.kind {
            PartKind::Message => Ok(Versions::of_message(self.engines, definitions, &part.name)),
            PartKind::Table | PartKind::Function => Versions::of_function(definitions, &part.name),
            kind => Err(Comparison::Unknown(format!(
                "a {kind} is compared only by its text and by all that it reads, and some of that has changed"
            ))),
        }
    }
}
