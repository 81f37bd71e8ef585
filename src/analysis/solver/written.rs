//! Results as their JSON shows them, in which a table's cell `5` and the number 5 are one value.

use itertools::Itertools;

use super::symbolic::Term;
use super::{Solver, Symbolic};

impl Solver {
    /// `Value::as_written` of each constant in the value. Two values that are then the same have the same JSON.
    pub fn as_written(&mut self, value: &Symbolic) -> Symbolic {
        self.map_cases(value, |solver, term| match term {
            Term::Constant(position) => solver.constant(&solver.constants[position].as_written()),
            Term::List(position) => {
                let members = solver.lists[position].clone();
                let members = members
                    .iter()
                    .map(|own| solver.as_written(own))
                    .collect_vec();
                solver.list(members)
            }
            Term::Object(position) => {
                let fields = solver.objects[position].clone().into_iter();
                let fields = fields
                    .map(|(key, own)| (key, solver.as_written(&own)))
                    .collect_vec();
                solver.object(fields)
            }
            Term::Gap(_) | Term::Unknown(_) => term.into(),
        })
    }
}
