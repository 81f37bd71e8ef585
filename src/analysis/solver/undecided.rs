//! Unknown functions: all that is known of one is that it gives the same on the same operands.

use itertools::Itertools;

use super::operation::GapClass;
use super::shape::{SHAPES, Shapes};
use super::symbolic::Term;
use super::unknown::UnknownId;
use super::{Condition, Solver, Symbolic, Truth};
use crate::syntax::Span;

impl Solver {
    /// Any value or gap, doubtful or not. An answer that it leaves unknown blames `place`.
    pub fn unknown_value(&mut self, place: &Span) -> Symbolic {
        self.place = Some(place.clone());
        let doubt = self.undecided_condition();
        self.hope(!doubt);
        self.fresh_result(SHAPES.all, SHAPES.all, &GapClass::ALL)
            .with_doubt(doubt)
    }

    /// What a caller's variable may be: anything that an argument can, or absent or missing, and doubtful or not.
    pub fn unknown_variable(&mut self, place: &Span) -> Symbolic {
        let doubt = self.unknown_condition(place);
        self.hope(!doubt);
        let gaps = [GapClass::Absent, GapClass::Missing];
        self.fresh_result(SHAPES.in_message, SHAPES.in_message, &gaps)
            .with_doubt(doubt)
    }

    /// `unknown_value`, but a name and operands that have come before give the value that they gave then.
    pub fn unknown_function(
        &mut self,
        name: &str,
        operands: &[Symbolic],
        place: &Span,
    ) -> Symbolic {
        self.remembered(format!("function {name}"), operands.to_vec(), |solver| {
            solver.unknown_value(place)
        })
    }

    /// A condition that is an unknown function of the operands, and that examples prefer to be false.
    pub fn unknown_fact(&mut self, name: &str, operands: &[Symbolic], place: &Span) -> Condition {
        let fact = self.remembered(format!("fact {name}"), operands.to_vec(), |solver| {
            let fact = solver.unknown_condition(place);
            solver.hope(!fact);
            Symbolic::absent().with_doubt(fact)
        });
        fact.doubt
    }

    /// The same as `unknown_function`, but with no doubt, and only a value that an argument or an operand may hold.
    pub fn unknown_data(&mut self, name: &str, operands: &[Symbolic], place: &Span) -> Symbolic {
        self.place = Some(place.clone());
        self.undecided_result(
            &format!("data {name}"),
            operands,
            SHAPES.all,
            &GapClass::ALL,
        )
    }

    pub(super) fn remembered(
        &mut self,
        name: String,
        operands: Vec<Symbolic>,
        make: impl FnOnce(&mut Self) -> Symbolic,
    ) -> Symbolic {
        let key = (name, operands);
        if let Some(known) = self.memo.results.get(&key) {
            return known.clone();
        }
        let result = make(self);
        self.memo.results.insert(key, result.clone());
        result
    }

    /// A value of one of the shapes, or one of the gaps. `ordered` among the shapes stands for a range too.
    pub(super) fn undecided_result(
        &mut self,
        name: &str,
        operands: &[Symbolic],
        shapes: Shapes,
        gaps: &[GapClass],
    ) -> Symbolic {
        let name = format!("{name} {shapes:?} {gaps:?}");
        self.remembered(
            name,
            operands.iter().map(Symbolic::sure).collect(),
            |solver| {
                let terms = operands.iter().flat_map(|operand| &operand.cases);
                let inner = terms.fold(SHAPES.in_message, |all, (_, term)| {
                    all | solver.shapes_within(*term)
                });
                if shapes == SHAPES.all {
                    solver.fresh_result(inner, inner, gaps)
                } else {
                    solver.fresh_result(shapes, inner | shapes, gaps)
                }
            },
        )
    }

    fn fresh_result(
        &mut self,
        shapes: Shapes,
        inner_shapes: Shapes,
        gaps: &[GapClass],
    ) -> Symbolic {
        let mut gaps = gaps.iter().map(|gap| Symbolic::from(Term::Gap(*gap)));
        let mut result = if shapes.is_empty() {
            gaps.next().unwrap_or_else(Symbolic::error)
        } else {
            let id = self.add_unknown(shapes, inner_shapes);
            self.undecided
                .insert(self.anchor(id).gate(), self.place.clone());
            Term::Unknown(id).into()
        };
        for gap in gaps.collect_vec() {
            let fails = self.undecided_condition();
            self.hope(!fails);
            result = self.merge(fails, &gap, &result);
        }
        result
    }

    /// A condition of which nothing is known, but that it depends only on these.
    pub(super) fn fact(&mut self, name: &str, terms: &[Term], given: &[Condition]) -> Condition {
        let key = (name.to_owned(), terms.to_vec(), given.to_vec());
        if let Some(known) = self.memo.facts.get(&key) {
            return *known;
        }
        let fact = self.undecided_condition();
        self.memo.facts.insert(key, fact);
        // So that an example has the fields that the fact is about.
        for term in terms {
            if let Term::Unknown(id) = term {
                self.circuit.require(fact, self.anchor(*id));
            }
        }
        fact
    }

    /// A test that is false wherever it is doubtful.
    pub(super) fn undecided_truth(&mut self, name: &str, terms: &[Term]) -> Truth {
        let doubt = self.fact(&format!("{name} is doubtful"), terms, &[]);
        self.hope(!doubt);
        let holds = self.fact(name, terms, &[]);
        Truth {
            holds: self.and(holds, !doubt),
            doubt,
        }
    }

    /// Makes examples prefer that an undecided condition holds.
    pub(super) fn hope(&mut self, condition: Condition) {
        self.memo.hopes.insert(condition.gate(), condition);
    }

    /// Makes an example that rests on the result have the source too.
    pub(super) fn depend(&mut self, result: &Symbolic, source: UnknownId) {
        for (_, term) in &result.cases {
            if let Term::Unknown(id) = *term
                && !self.circuit.axioms[self.anchor(id).gate()].contains(&self.anchor(source))
            {
                self.circuit.require(self.anchor(id), self.anchor(source));
            }
        }
    }
}
