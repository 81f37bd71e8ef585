//! Conditions, as one shared circuit of "and" gates over the atoms of the theories.

use std::ops::Not;

use indexmap::IndexSet;

use super::Solver;
use super::linear::{Bound, Form, Real};
use super::shape::Shapes;
use super::unknown::UnknownId;

/// Something that is true of some inputs: a gate, or its negation. It belongs to the solver that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Condition(u32);

impl Condition {
    pub const TRUE: Condition = Condition(0);
    pub const FALSE: Condition = Condition(1);

    pub(super) fn of_gate(gate: usize) -> Self {
        Condition(gate as u32 * 2)
    }

    pub(super) fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub(super) fn is_negated(self) -> bool {
        self.0 % 2 == 1
    }

    /// This where `holds` is true, and else its negation.
    pub fn is(self, holds: bool) -> Self {
        if holds { self } else { !self }
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

impl From<bool> for Condition {
    fn from(holds: bool) -> Self {
        Condition::TRUE.is(holds)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    /// With no parts it is true.
    And(Box<[Condition]>),
    /// A variable that no theory knows.
    Free(usize),
    Shape(UnknownId, Shapes),
    /// The form with this number lies below the bound.
    Below(usize, Bound),
    Whole(Real),
    TextIs(UnknownId, String),
    /// The text matches the pattern with this number.
    TextFits(UnknownId, usize),
    SameText(UnknownId, UnknownId),
}

pub(super) struct Circuit {
    pub gates: IndexSet<Gate, foldhash::fast::RandomState>,
    /// For each gate, the axioms that a question needs once it reaches the gate.
    pub axioms: Vec<Vec<Condition>>,
    pub forms: IndexSet<Form, foldhash::fast::RandomState>,
    pub reals: Vec<super::linear::RealFacts>,
}

impl Circuit {
    pub fn new() -> Self {
        let mut circuit = Circuit {
            gates: IndexSet::default(),
            axioms: Vec::new(),
            forms: IndexSet::default(),
            reals: Vec::new(),
        };
        circuit.add(Gate::And(Box::new([])));
        circuit
    }

    /// The gate, and whether it is new.
    pub fn add(&mut self, gate: Gate) -> (Condition, bool) {
        let (position, is_new) = self.gates.insert_full(gate);
        if is_new {
            self.axioms.push(Vec::new());
        }
        (Condition::of_gate(position), is_new)
    }

    pub fn free(&mut self) -> Condition {
        self.add(Gate::Free(self.gates.len())).0
    }

    /// `axiom` must be true of every input.
    pub fn require(&mut self, gate: Condition, axiom: Condition) {
        if axiom != Condition::TRUE {
            self.axioms[gate.gate()].push(axiom);
        }
    }

    /// The gates that the roots reach, through parts and axioms.
    pub fn cone(&self, roots: &[Condition]) -> Vec<usize> {
        let mut is_seen = vec![false; self.gates.len()];
        let mut cone = Vec::new();
        let mut visit = |conditions: &[Condition], cone: &mut Vec<usize>| {
            for condition in conditions {
                if !std::mem::replace(&mut is_seen[condition.gate()], true) {
                    cone.push(condition.gate());
                }
            }
        };
        visit(roots, &mut cone);
        let mut next = 0;
        while let Some(&gate) = cone.get(next) {
            if let Gate::And(parts) = &self.gates[gate] {
                visit(parts, &mut cone);
            }
            visit(&self.axioms[gate], &mut cone);
            next += 1;
        }
        cone
    }
}

impl Solver {
    pub fn all(&mut self, parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut kept = smallvec::SmallVec::<[Condition; 8]>::new();
        for part in parts {
            match part {
                Condition::FALSE => return Condition::FALSE,
                Condition::TRUE => {}
                _ => kept.push(part),
            }
        }
        kept.sort_unstable();
        kept.dedup();
        match kept[..] {
            [] => Condition::TRUE,
            [only] => only,
            _ if kept.windows(2).any(|pair| pair[0] == !pair[1]) => Condition::FALSE,
            _ => self.circuit.add(Gate::And(kept[..].into())).0,
        }
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = Condition>) -> Condition {
        !self.all(parts.into_iter().map(Not::not))
    }

    pub fn and(&mut self, a: Condition, b: Condition) -> Condition {
        self.all([a, b])
    }

    pub fn or(&mut self, a: Condition, b: Condition) -> Condition {
        !self.all([!a, !b])
    }

    pub fn xor(&mut self, a: Condition, b: Condition) -> Condition {
        self.choose(a, !b, b)
    }

    /// `if test then yes else no`
    pub fn choose(&mut self, test: Condition, yes: Condition, no: Condition) -> Condition {
        if yes == no {
            return yes;
        }
        let yes = self.and(test, yes);
        let no = self.and(!test, no);
        self.or(yes, no)
    }

    /// Its size is linear in the number of parts.
    pub fn at_least_two(&mut self, parts: &[Condition]) -> Condition {
        let mut earlier = Condition::FALSE;
        let mut seconds = Vec::new();
        for &part in parts {
            seconds.push(self.and(earlier, part));
            earlier = self.or(earlier, part);
        }
        self.any(seconds)
    }

    /// A condition of which nothing is known. An answer that it leaves unknown blames `place`.
    pub fn unknown_condition(&mut self, place: &crate::syntax::Span) -> Condition {
        self.place = Some(place.clone());
        self.undecided_condition()
    }

    pub(super) fn undecided_condition(&mut self) -> Condition {
        let condition = self.circuit.free();
        self.undecided.insert(condition.gate(), self.place.clone());
        condition
    }

    /// States that `then` follows from `premise`, for the questions that reach `gate`.
    pub(super) fn require(&mut self, gate: Condition, premise: Condition, then: Condition) {
        let axiom = self.or(!premise, then);
        self.circuit.require(gate, axiom);
    }
}
