//! Evaluates the parts of a table one at a time, for `check` to see how each row and cell takes some arguments.

use jiff::Timestamp;

use super::Table;
use crate::expr::evaluate::Evaluator;
use crate::expr::host::NoData;
use crate::expr::{Node, Outcome, Program};
use crate::value::Value;

/// A call of a table, stopped before its first row. The program must hold the `$val`s as constants.
pub(crate) struct Trial<'a> {
    program: &'a Program,
    now: Timestamp,
    /// The arguments as the cells see them, and then the computed headings.
    pub locals: Vec<Outcome<'a>>,
}

impl<'a> Trial<'a> {
    /// Takes the locals as they are.
    pub fn new(program: &'a Program, locals: Vec<Outcome<'a>>, now: Timestamp) -> Self {
        Trial {
            program,
            now,
            locals,
        }
    }

    /// Holds the arguments to their parameters, and works out the headings. It gives none where one is broken.
    pub fn bound(self, table: Table<'a>) -> Option<Self> {
        let locals = self.run(|evaluator| {
            evaluator.bind(table).ok()?;
            Some(evaluator.locals.to_vec())
        })?;
        Some(Trial { locals, ..self })
    }

    /// Gives one argument its default and its type, and leaves its conditions untested.
    pub fn admitted(self, table: Table<'a>, position: usize) -> Option<Self> {
        let Some(parameter) = table.parameters().nth(position) else {
            return Some(self);
        };
        let locals = self.run(|evaluator| {
            evaluator.admit(position, parameter).ok()?;
            Some(evaluator.locals.to_vec())
        })?;
        Some(Trial { locals, ..self })
    }

    /// The answer of a row, a cell or a parameter's condition, if it is sure.
    pub fn test(&self, condition: &'a Node) -> Option<bool> {
        self.run(
            |evaluator| match evaluator.apart(|own| own.test(condition)) {
                (holds, None) => Some(holds),
                (_, Some(_)) => None,
            },
        )
    }

    /// The value of an output, if it is sure.
    pub fn value(&self, output: &'a Node) -> Option<Value<'a>> {
        self.run(|evaluator| match evaluator.apart(|own| own.value(output)) {
            (outcome, None) => outcome.ok(),
            (_, Some(_)) => None,
        })
    }

    fn run<T>(&self, run: impl FnOnce(&mut Evaluator<'a, '_>) -> Option<T>) -> Option<T> {
        let mut env = NoData(self.now);
        let mut observer = ();
        let mut evaluator = Evaluator::new(self.program, &mut env, &mut observer);
        evaluator.locals.extend(self.locals.iter().cloned());
        let result = run(&mut evaluator);
        match evaluator.fatal_gap {
            None => result,
            Some(_) => None,
        }
    }
}
