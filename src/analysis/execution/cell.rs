//! The path condition, and values that are written under one.

use foldhash::HashMap;

use crate::analysis::solver::{Condition, Solver, Symbolic};

/// How many wider conditions are looked at, to tell that a write has surely been made.
const MOST_WIDER: usize = 64;

/// The inputs that get to the current step.
pub(super) struct PathCondition {
    pub when: Condition,
    /// For a condition, one that follows from it.
    wider: HashMap<Condition, Condition>,
}

impl PathCondition {
    pub fn new() -> Self {
        PathCondition {
            when: Condition::TRUE,
            wider: HashMap::default(),
        }
    }

    /// Goes on with the inputs of `when`, which are all among those of `wider`.
    pub fn set(&mut self, when: Condition, wider: Condition) {
        if when != wider {
            self.wider.entry(when).or_insert(wider);
        }
        self.when = when;
    }

    pub fn narrow(&mut self, solver: &mut Solver, condition: Condition) {
        self.set(solver.and(self.when, condition), self.when);
    }

    /// Whether a condition is plainly true here.
    pub fn implies(&self, condition: Condition) -> bool {
        let wider = std::iter::successors(Some(self.when), |own| self.wider.get(own).copied());
        condition == Condition::TRUE || wider.take(MOST_WIDER).any(|own| own == condition)
    }
}

/// A value whose writes are merged only when it is read, since thousands of rules may each write it.
pub(super) struct Cell {
    value: Symbolic,
    writes: Vec<(Condition, Symbolic)>,
    pub is_written: Condition,
}

impl Cell {
    pub fn new(value: Symbolic) -> Self {
        Cell {
            value,
            writes: Vec::new(),
            is_written: Condition::FALSE,
        }
    }

    pub fn write(&mut self, solver: &mut Solver, when: Condition, value: Symbolic) {
        if when != Condition::FALSE {
            self.is_written = solver.or(self.is_written, when);
            self.writes.push((when, value));
        }
    }

    /// The last write, if it has plainly been made on this path.
    pub fn written_on(&self, path: &PathCondition) -> Option<Symbolic> {
        let (when, value) = self.writes.last()?;
        path.implies(*when).then(|| value.clone())
    }

    /// The value for the inputs on this path.
    pub fn read(&mut self, solver: &mut Solver, path: &PathCondition) -> Symbolic {
        self.written_on(path).unwrap_or_else(|| self.merged(solver))
    }

    /// The value for every input.
    pub fn merged(&mut self, solver: &mut Solver) -> Symbolic {
        if self.writes.is_empty() {
            return self.value.clone();
        }
        let mut is_left = Condition::TRUE;
        let mut choices = Vec::new();
        for (when, value) in self.writes.drain(..).rev() {
            choices.push((solver.and(is_left, when), value));
            is_left = solver.and(is_left, !when);
        }
        choices.push((is_left, self.value.clone()));
        self.value = solver.select(choices);
        self.value.clone()
    }
}

impl Default for Cell {
    fn default() -> Self {
        Cell::new(Symbolic::absent())
    }
}
