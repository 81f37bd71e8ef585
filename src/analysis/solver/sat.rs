//! Puts a part of the circuit to the SAT solver, with all that can be said of its atoms in clauses.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, lbool};
use foldhash::HashMap;

use super::Condition;
use super::circuit::{Circuit, Gate};
use super::linear::{Bound, Rational};
use super::shape::{Shape, Shapes};
use super::unknown::{Unknown, UnknownId};

/// Stops the search after so many conflicts.
#[derive(Default)]
struct ConflictsLeft(usize);

impl Callbacks for ConflictsLeft {
    fn on_new_clause(&mut self, _clause: &[Lit], _kind: ClauseKind) {
        self.0 = self.0.saturating_sub(1);
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

#[derive(Default)]
pub(super) struct Sat {
    solver: batsat::Solver<ConflictsLeft>,
    /// The literal of each gate that is loaded, and how many of its axioms are.
    loaded: Vec<Option<(Lit, usize)>>,
    /// The number of gates that are loaded.
    pub size: usize,
    /// One literal for each shape that an unknown may have.
    shapes: HashMap<UnknownId, Vec<(Shape, Lit)>>,
    /// The bounds on each form, in order.
    bounds: HashMap<usize, BTreeMap<Bound, Lit>>,
    /// Whether an unknown's text is any of the constants so far.
    is_any_text: HashMap<UnknownId, Lit>,
}

impl Sat {
    pub fn load(&mut self, circuit: &Circuit, unknowns: &[Unknown], cone: &[usize]) {
        self.loaded.resize(circuit.gates.len(), None);
        let mut new: Vec<usize> = cone.to_vec();
        new.retain(|gate| self.loaded[*gate].is_none());
        new.sort_unstable();
        self.size += new.len();
        for &gate in &new {
            // Left to itself, a number stays near zero.
            let polarity = match &circuit.gates[gate] {
                Gate::Below(_, bound) => lbool::new(bound.admits(&Rational::ZERO)),
                Gate::Whole(_) => lbool::TRUE,
                Gate::And(_) | Gate::Shape(..) => lbool::UNDEF,
                _ => lbool::FALSE,
            };
            self.loaded[gate] = Some((self.new_literal(polarity), 0));
        }
        for gate in new {
            self.encode(circuit, unknowns, gate);
        }
        for &gate in cone {
            let axioms = &circuit.axioms[gate];
            let Some((_, count)) = &mut self.loaded[gate] else {
                continue;
            };
            for axiom in &axioms[std::mem::replace(count, axioms.len())..] {
                self.add_clause(&[*axiom]);
            }
        }
    }

    fn encode(&mut self, circuit: &Circuit, unknowns: &[Unknown], gate: usize) {
        let own = self.literal(Condition::of_gate(gate));
        match &circuit.gates[gate] {
            Gate::And(parts) => {
                let failures = parts.iter().map(|part| !self.literal(*part)).collect();
                self.define_or(!own, failures);
            }
            Gate::Shape(unknown, wanted) => {
                let literals = self.shapes_among(*unknown, unknowns[unknown.0].shapes, *wanted);
                self.define_or(own, literals);
            }
            Gate::Below(form, bound) => self.add_bound(circuit, *form, bound, own),
            Gate::TextIs(unknown, _) => {
                let earlier = self.is_any_text.get(unknown).copied();
                let any = self.exclude(earlier, own);
                self.is_any_text.insert(*unknown, any);
            }
            Gate::Free(_) | Gate::Whole(_) | Gate::TextFits(..) | Gate::SameText(..) => {}
        }
    }

    fn shapes_among(&mut self, unknown: UnknownId, possible: Shapes, wanted: Shapes) -> Vec<Lit> {
        if !self.shapes.contains_key(&unknown) {
            let mut literals = Vec::new();
            let mut earlier = None;
            for shape in possible.iter() {
                let literal = self.new_literal(lbool::TRUE);
                earlier = Some(self.exclude(earlier, literal));
                literals.push((shape, literal));
            }
            self.add(literals.iter().map(|(_, literal)| *literal).collect());
            self.shapes.insert(unknown, literals);
        }
        let literals = self.shapes[&unknown].iter();
        literals
            .filter(|(shape, _)| wanted.has(*shape))
            .map(|(_, literal)| *literal)
            .collect()
    }

    /// Adds one to a group of which at most one holds. The result follows from any of the group.
    fn exclude(&mut self, earlier: Option<Lit>, new: Lit) -> Lit {
        let Some(earlier) = earlier else {
            return new;
        };
        // It follows from the others, so the solver never has to guess it.
        let any = Lit::new(self.solver.new_var(lbool::FALSE, false), true);
        self.add(vec![!earlier, !new]);
        self.define_or(any, vec![earlier, new]);
        any
    }

    /// A bound implies the next looser one. Of a whole number, so does the converse where none lies between them.
    fn add_bound(&mut self, circuit: &Circuit, form: usize, bound: &Bound, own: Lit) {
        let is_whole = match &circuit.forms[form][..] {
            [(real, _)] => circuit.reals[real.0].is_whole,
            _ => None,
        };
        let is_whole = is_whole.and_then(|is_whole| self.find(is_whole));
        let bounds = self.bounds.entry(form).or_default();
        let tighter = bounds.range(..bound).next_back();
        let looser = bounds.range((Excluded(bound), Unbounded)).next();
        let pairs = [
            tighter.zip(Some((bound, &own))),
            Some((bound, &own)).zip(looser),
        ];
        let mut clauses = Vec::new();
        for ((tight, &is_tight), (loose, &is_loose)) in pairs.into_iter().flatten() {
            clauses.push(vec![!is_tight, is_loose]);
            if let Some(is_whole) = is_whole
                && tight.to_whole() == loose.to_whole()
            {
                clauses.push(vec![!is_whole, !is_loose, is_tight]);
            }
        }
        bounds.insert(bound.clone(), own);
        for clause in clauses {
            self.add(clause);
        }
    }

    fn define_or(&mut self, own: Lit, mut parts: Vec<Lit>) {
        for &part in &parts {
            self.add(vec![!part, own]);
        }
        parts.push(!own);
        self.add(parts);
    }

    fn new_literal(&mut self, polarity: lbool) -> Lit {
        Lit::new(self.solver.new_var(polarity, true), true)
    }

    fn add(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }

    fn find(&self, condition: Condition) -> Option<Lit> {
        let (literal, _) = (*self.loaded.get(condition.gate())?)?;
        Some(if condition.is_negated() {
            !literal
        } else {
            literal
        })
    }

    fn literal(&self, condition: Condition) -> Lit {
        self.find(condition).expect("the condition is loaded")
    }

    /// The clause must be true of every input.
    pub fn add_clause(&mut self, clause: &[Condition]) {
        self.add(clause.iter().map(|part| self.literal(*part)).collect());
    }

    /// Whether the assumptions can hold together; none once the conflicts have run out.
    pub fn solve(&mut self, assumptions: &[Condition], conflicts: &mut usize) -> Option<bool> {
        let literals: Vec<_> = assumptions.iter().map(|part| self.literal(*part)).collect();
        self.solver.cb_mut().0 = *conflicts;
        let answer = self.solver.solve_limited(&literals);
        *conflicts = self.solver.cb().0;
        if answer == lbool::UNDEF {
            None
        } else {
            Some(answer == lbool::TRUE)
        }
    }

    /// Its value in the last model.
    pub fn holds(&self, condition: Condition) -> bool {
        self.find(condition)
            .is_some_and(|literal| self.solver.value_lit(literal) == lbool::TRUE)
    }

    /// Its shape in the last model, if anything has asked about that.
    pub fn shape(&self, unknown: UnknownId) -> Option<Shape> {
        let mut literals = self.shapes.get(&unknown)?.iter();
        let (shape, _) = literals.find(|(_, own)| self.solver.value_lit(*own) == lbool::TRUE)?;
        Some(*shape)
    }
}
