//! Unknown values: the input, its parts, and the results of what is not decided.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::circuit::Gate;
use super::linear::{Linear, Measure, Rational, Real};
use super::shape::{SHAPES, Shape, Shapes};
use super::symbolic::Term;
use super::{Condition, Solver, Symbolic, Truth};
use crate::syntax::Test;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct UnknownId(pub usize);

impl UnknownId {
    pub const FIRST: UnknownId = UnknownId(0);
}

pub(super) struct Unknown {
    pub shapes: Shapes,
    /// The shapes that its fields and elements may have. If they include `ordered`, a list may also be a range.
    pub inner_shapes: Shapes,
    /// The shapes that the rules seem to expect of it, which an example prefers.
    pub expected: Shapes,
    /// The gate that holds the axioms about it. Each atom about it requires this.
    pub anchor: Condition,
    pub parent: Option<UnknownId>,
    /// Whether the parent has it, for a field.
    pub is_present: Condition,
    pub readings: Vec<(Measure, Linear)>,
    /// Whether the axioms that make a number an epoch count have been stated.
    pub counts_epoch: bool,
    /// The constants that its text has been compared with.
    pub texts: IndexMap<String, Condition>,
    /// Unknowns that are made of its text, such as its lower case.
    pub derived: Vec<UnknownId>,
    pub fields: IndexMap<String, UnknownId>,
    /// See `lists`.
    pub stand_ins: Vec<UnknownId>,
    /// How many of the stand-ins are the first elements, and how many more are witnesses.
    pub pinned: usize,
    pub witnesses: usize,
    /// Elements that are read by their index and are no stand-ins.
    pub elements: BTreeMap<i64, UnknownId>,
    /// For an object that a rule has changed: the object before, and the fields that replace its own.
    pub overlay: Option<(Term, Vec<(String, Symbolic)>)>,
}

impl Unknown {
    pub fn reading(&self, measure: Measure) -> Option<&Linear> {
        let (_, linear) = self.readings.iter().find(|(own, _)| *own == measure)?;
        Some(linear)
    }
}

/// What has been made before, so that the same thing is the same term in any program.
#[derive(Default)]
pub(super) struct Memo {
    pub results: HashMap<(String, Vec<Symbolic>), Symbolic>,
    pub tests: HashMap<(Test, [bool; 2], [Symbolic; 2]), Truth>,
    pub facts: HashMap<(String, Vec<Term>, Vec<Condition>), Condition>,
    pub quantities: HashMap<(Measure, Linear, Vec<Term>), Term>,
    pub named_sums: HashMap<Linear, Real>,
    pub merged_sums: HashMap<(Measure, Vec<(Condition, Linear)>), Real>,
    pub floors: HashMap<Linear, Real>,
    pub approximations: HashMap<Linear, Real>,
    pub quantifiers: HashMap<(UnknownId, Vec<Vec<Condition>>), Vec<Condition>>,
    /// The place of each constant in the order of text.
    pub ranks: BTreeMap<String, Rational>,
    /// Undecided conditions that are usually true, by their gates.
    pub hopes: HashMap<usize, Condition>,
    /// The keys that subtractions spell, such as `gross-net`. They are looked for, and are not expected to be there.
    pub dashed_keys: foldhash::HashSet<String>,
}

impl Solver {
    pub(super) fn add_unknown(&mut self, shapes: Shapes, inner_shapes: Shapes) -> UnknownId {
        self.unknowns.push(Unknown {
            shapes,
            inner_shapes,
            expected: Shapes::NONE,
            anchor: self.circuit.free(),
            parent: None,
            is_present: Condition::TRUE,
            readings: Vec::new(),
            counts_epoch: false,
            texts: IndexMap::new(),
            derived: Vec::new(),
            fields: IndexMap::new(),
            stand_ins: Vec::new(),
            pinned: 0,
            witnesses: 0,
            elements: BTreeMap::new(),
            overlay: None,
        });
        UnknownId(self.unknowns.len() - 1)
    }

    /// A field or an element.
    pub(super) fn add_part(&mut self, parent: UnknownId) -> UnknownId {
        let shapes = self.unknowns[parent.0].inner_shapes;
        let part = self.add_unknown(shapes, shapes);
        self.unknowns[part.0].parent = Some(parent);
        self.circuit.require(self.anchor(part), self.anchor(parent));
        part
    }

    pub(super) fn anchor(&self, id: UnknownId) -> Condition {
        self.unknowns[id.0].anchor
    }

    /// Whether an unknown is `whole`, or a part of it at any depth.
    pub(super) fn is_within(&self, id: UnknownId, whole: UnknownId) -> bool {
        std::iter::successors(Some(id), |own| self.unknowns[own.0].parent).any(|own| own == whole)
    }

    pub(super) fn unknown_is(&mut self, id: UnknownId, shapes: Shapes) -> Condition {
        let possible = self.unknowns[id.0].shapes;
        // A set and its complement are one atom.
        let has_first = possible.iter().take(1).any(|first| shapes.has(first));
        let shapes = if has_first {
            possible - shapes
        } else {
            possible & shapes
        };
        if shapes.is_empty() {
            return has_first.into();
        }
        self.atom(Gate::Shape(id, shapes), &[id]).0.is(!has_first)
    }

    /// The atom, and whether it is new.
    pub(super) fn atom(&mut self, gate: Gate, about: &[UnknownId]) -> (Condition, bool) {
        let (atom, is_new) = self.circuit.add(gate);
        if is_new {
            for id in about {
                self.circuit.require(atom, self.anchor(*id));
            }
        }
        (atom, is_new)
    }

    /// Notes what a rule seems to expect of a term.
    pub(super) fn expect(&mut self, term: Term, shapes: Shapes) {
        if let Term::Unknown(id) = term {
            let unknown = &mut self.unknowns[id.0];
            unknown.expected = unknown.expected | shapes;
        }
    }

    /// Notes that a term is compared with another.
    pub(super) fn expect_like(&mut self, term: Term, other: Term) {
        let shapes = match (self.constant_of(other), other) {
            (Some(constant), _) => like(Shape::of(&constant.clone().typed()).into()),
            (None, Term::Unknown(id)) if self.unknowns[id.0].parent.is_some() => {
                self.unknowns[id.0].expected
            }
            (None, _) => like(self.shapes(other)),
        };
        self.expect(term, shapes);
    }

    /// The shapes of which a function of these terms can hold or give values.
    pub(super) fn shapes_within(&self, term: Term) -> Shapes {
        let of_members = |members: &mut dyn Iterator<Item = &Symbolic>| {
            let terms = members.flat_map(|member| &member.cases);
            terms.fold(SHAPES.in_message, |all, (_, own)| {
                all | self.shapes_within(*own)
            })
        };
        match term {
            Term::Constant(position) if has_own_order(&self.constants[position]) => SHAPES.all,
            Term::Gap(_) | Term::Constant(_) => SHAPES.in_message,
            Term::Unknown(id) => {
                let unknown = &self.unknowns[id.0];
                SHAPES.in_message | unknown.shapes | unknown.inner_shapes
            }
            Term::List(position) => of_members(&mut self.lists[position].iter()),
            Term::Object(position) => {
                of_members(&mut self.objects[position].iter().map(|(_, own)| own))
            }
        }
    }
}

/// Whether a value holds a range or text with an order of its own.
fn has_own_order(value: &Value<'_>) -> bool {
    match value {
        Value::List(list) => list.bounds().is_some() || list.iter().any(|own| has_own_order(&own)),
        Value::Object(object) => object.iter().any(|(_, own)| has_own_order(&own)),
        Value::Tagged(_) => SHAPES.ordered.has(Shape::of(value)),
        _ => false,
    }
}

/// The usual shapes in data of what is compared with one of these.
fn like(shapes: Shapes) -> Shapes {
    let times = SHAPES.text & (SHAPES.has_instant - SHAPES.epoch);
    let durations = SHAPES.text & SHAPES.has_duration;
    let choices = [
        (SHAPES.number, SHAPES.number),
        (SHAPES.boolean, SHAPES.boolean),
        (SHAPES.time | times, times),
        (SHAPES.duration | durations, durations),
        (SHAPES.has_text, SHAPES.text),
        (SHAPES.list, SHAPES.list),
        (SHAPES.object, SHAPES.object),
    ];
    let mut fitting = choices.iter().filter(|(own, _)| (shapes - *own).is_empty());
    match fitting.next() {
        Some((_, usual)) if !shapes.is_empty() => *usual,
        _ => Shapes::NONE,
    }
}
