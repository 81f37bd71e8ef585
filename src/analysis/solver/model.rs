//! Cuts a model of the SAT solver down to the atoms that the goal rests on.
//!
//! Only those go to the theories and into an example, so the fewer they are, the fewer conflicts there are and the
//! simpler the example is.

use super::circuit::Gate;
use super::elimination::Values;
use super::sat::Sat;
use super::shape::Shape;
use super::unknown::UnknownId;
use super::{Condition, Solver};

/// A model, cut down to what makes the goal true.
pub(super) struct Model {
    /// The gates other than "and" that the goal rests on, each as it is in the model.
    pub atoms: Vec<Condition>,
    /// For each gate, whether the goal rests on it.
    pub is_used: Vec<bool>,
    pub shapes: Vec<Option<Shape>>,
    /// For each unknown, whether it is present in the object that holds it.
    pub is_present: Vec<bool>,
    pub values: Values,
}

impl Solver {
    /// The atoms that make the goals and their axioms true. `cone` is in order.
    pub(super) fn justify(&self, sat: &Sat, cone: &[usize], goals: &[Condition]) -> Model {
        let mut is_used = vec![false; self.circuit.gates.len()];
        let costs = self.costs(sat, cone);
        let mut atoms = Vec::new();
        let mut waiting = goals.to_vec();
        while let Some(condition) = waiting.pop() {
            let gate = condition.gate();
            if std::mem::replace(&mut is_used[gate], true) {
                continue;
            }
            waiting.extend(&self.circuit.axioms[gate]);
            match &self.circuit.gates[gate] {
                Gate::And(parts) if condition.is_negated() => {
                    let failed = parts.iter().filter(|part| !sat.holds(**part));
                    let best =
                        failed.min_by_key(|part| (!is_used[part.gate()], costs[part.gate()]));
                    waiting.extend(best.map(|part| !*part));
                }
                Gate::And(parts) => waiting.extend(parts.iter().rev()),
                _ => atoms.push(condition),
            }
        }
        let unknowns = (0..self.unknowns.len()).map(UnknownId);
        Model {
            atoms,
            is_used,
            shapes: unknowns.map(|unknown| sat.shape(unknown)).collect(),
            is_present: (self.unknowns.iter())
                .map(|unknown| sat.holds(unknown.is_present))
                .collect(),
            values: Values::new(),
        }
    }

    /// For each gate, about how much it asks of the theories to have the value that it has in the model.
    fn costs(&self, sat: &Sat, cone: &[usize]) -> Vec<u32> {
        let mut costs = vec![0_u32; self.circuit.gates.len()];
        for &gate in cone {
            let cost = |part: &Condition| costs[part.gate()];
            costs[gate] = match &self.circuit.gates[gate] {
                Gate::And(parts) if sat.holds(Condition::of_gate(gate)) => {
                    parts.iter().map(cost).fold(0, u32::saturating_add)
                }
                Gate::And(parts) => {
                    let failed = parts.iter().filter(|part| !sat.holds(**part));
                    failed.map(cost).min().unwrap_or(0)
                }
                Gate::Shape(..) => 0,
                Gate::Free(_) => u32::from(self.undecided.contains_key(&gate)),
                _ => 1,
            };
        }
        costs
    }
}
