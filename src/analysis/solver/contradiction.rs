//! Finds the terms of an "and" that no values can meet together.

use itertools::Itertools;

use super::{Condition, Input, Solver, Symbolic, SymbolicEnv};
use crate::expr::{Code, Node, Program, Slot};

/// Of a longer "and", only the first terms are asked about.
const MOST_TERMS: usize = 32;

/// Two or more terms that cannot all hold, none of which can be left out. Only what is proved is found.
pub(crate) fn contradiction<'n>(program: &'n Program, terms: &[&'n Node]) -> Option<Vec<&'n Node>> {
    let mut terms = terms
        .iter()
        .copied()
        .filter(|term| is_closed(term))
        .take(MOST_TERMS)
        .collect_vec();
    // A term that shares no name with another cannot contradict one, and most are like that.
    let names = |term: &'n Node| {
        let slots = term.descendants().filter_map(Node::slot);
        slots
            .map(|slot| program.slots[slot].keys().first())
            .unique()
    };
    let counts = terms.iter().flat_map(|term| names(term)).counts();
    terms.retain(|term| names(term).any(|name| counts[&name] > 1));
    if terms.is_empty() {
        return None;
    }
    let mut solver = Solver::new(Input::Message);
    let holds = |term| {
        (
            term,
            solver
                .test(program, term, Condition::TRUE, &mut AnySlots)
                .holds,
        )
    };
    let mut kept = terms.into_iter().map(holds).collect_vec();
    let mut clash = |terms: &[(&Node, Condition)]| {
        let all = solver.all(terms.iter().map(|(_, holds)| *holds));
        solver.is_impossible(all)
    };
    if !clash(&kept) {
        return None;
    }
    for position in (0..kept.len()).rev() {
        let removed = kept.remove(position);
        if !clash(&kept) {
            kept.insert(position, removed);
        }
    }
    if kept.len() < 2 {
        return None;
    }
    Some(kept.into_iter().map(|(term, _)| term).collect())
}

/// Whether a term means the same wherever it stands: it reads no local, and neither sends nor binds anything.
fn is_closed(term: &Node) -> bool {
    term.descendants().all(|node| match &node.code {
        Code::Local(_) | Code::TakeLocal(_) | Code::Send(..) => false,
        Code::Test(check) => !check.captures,
        _ => true,
    })
}

/// Slots of different kinds may be different values, so each kind has an object of its own.
struct AnySlots;

impl SymbolicEnv<'_> for AnySlots {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, _position: usize) -> Symbolic {
        let start = solver.field(&solver.input(), &format!("{:?}", slot.kind()));
        solver.path(&start, slot.keys())
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &Node, _when: Condition) {}
}
