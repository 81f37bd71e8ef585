//! Finds the fields that equalities tie together through all of a pattern, as in `x.id == y.order`.
//!
//! An event then makes no difference to the runs that have another value there, so it need not be offered to them.

use super::compile::{SequencePattern, Term};
use super::reads::{CURRENT, FIRST, LAST, PatternRead, Position};
use crate::expr::Code;
use crate::syntax::{Comparison, Strategy, Test, Verb, Within};

/// One side of an equality.
#[derive(Clone, Copy)]
struct Side {
    variable: usize,
    at: Position,
    field: usize,
}

impl SequencePattern {
    /// The field of each step and negation, or none at all.
    pub(super) fn find_join(&self) -> Vec<usize> {
        let skips_events = matches!(
            self.strategy,
            Strategy::SkipTillNextMatch | Strategy::SkipTillAnyMatch
        );
        let counts_events = matches!(self.within, Some((Within::Events(_), _)));
        // A match then ends the runs of other values too, which is simple only where it ends all that is held.
        let ends_some = self.skips_past_last && !(self.key.is_empty() && self.negations.is_empty());
        if !skips_events || counts_events || ends_some {
            return Vec::new();
        }
        let terms = self.filters().flat_map(|filter| &filter.joint);
        let sides = terms.flat_map(|term| self.equalities(term));
        sides
            .filter(|(side, _)| side.variable == 0)
            .find_map(|(side, _)| self.join_from(side.field))
            .unwrap_or_default()
    }

    /// Follows the equalities from a field of the first step through the others.
    fn join_from(&self, first: usize) -> Option<Vec<usize>> {
        let mut fields = vec![first];
        for (variable, filter) in self.filters().enumerate() {
            if variable > 0 {
                let field = self.tied_fields(variable, 1, &fields).next()?;
                fields.push(field);
            }
            let step = self.steps.get(variable);
            if step.is_some_and(|step| *step.counts.end() > 1) {
                let mut tied = self.tied_fields(variable, 2, &fields);
                tied.find(|field| *field == fields[variable])?;
            }
            // An event has one value, whichever of these it stands for.
            for (earlier, field) in self.filters().zip(&fields) {
                let share_events =
                    earlier.kind == filter.kind || earlier.is_any_record || filter.is_any_record;
                if share_events && *field != fields[variable] {
                    return None;
                }
            }
        }
        Some(fields)
    }

    /// The fields of a variable's event that must equal one of the `known` fields in the run. `element` is 1 for its
    /// first event, and 2 for all the later ones.
    fn tied_fields(
        &self,
        variable: usize,
        element: usize,
        known: &[usize],
    ) -> impl Iterator<Item = usize> {
        let is_tested = move |term: &&Term| {
            term.elements.contains(&element) && (element == 1 || *term.elements.end() == usize::MAX)
        };
        let terms = self.filter(variable).joint.iter().filter(is_tested);
        terms.flat_map(move |term| {
            self.equalities(term).filter_map(move |(own, other)| {
                let is_candidate = own.at == CURRENT || own.at == FIRST && element == 1;
                // Only an event that the run surely has will do, since what is absent equals null.
                let is_taken = if other.variable == variable {
                    element > 1 && matches!(other.at, FIRST | Position::Back(1))
                } else {
                    matches!(other.at, FIRST | LAST)
                        || other.at == CURRENT && term.for_each == Some((other.variable, 1))
                };
                let is_tied = own.variable == variable
                    && is_candidate
                    && is_taken
                    && known.get(other.variable) == Some(&other.field);
                if is_tied { Some(own.field) } else { None }
            })
        })
    }

    /// The sides of a term that is an equality of two fields, in both orders.
    fn equalities(&self, term: &Term) -> impl Iterator<Item = (Side, Side)> + use<> {
        let side = |place: usize| match self.reads[term.node.operands[place].slot()?] {
            PatternRead::Field { step, at, field } if field > 0 => Some(Side {
                variable: step,
                at,
                field,
            }),
            _ => None,
        };
        let sides = match &term.node.code {
            Code::Test(check) if check.test == Test::new(Verb::Compare(Comparison::Equal)) => {
                side(0).zip(side(1))
            }
            _ => None,
        };
        sides.into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
    }
}
