//! Runs an expression on an example, through the real evaluator.

use jiff::Timestamp;

use super::Example;
use crate::expr::{Env, Evaluated, Gap, Node, Program, Slot, TestResult};
use crate::value::Value;

impl Example {
    /// `Program::answer`, with the input as the record.
    pub fn answer<'a>(
        &self,
        program: &'a Program,
        node: &'a Node,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        program.answer(node, &mut ExampleEnv(self, program), &mut ())
    }

    /// `Program::evaluate`, with the input as the record.
    pub fn evaluate<'a>(
        &self,
        program: &'a Program,
        node: &'a Node,
    ) -> Result<Evaluated<'a>, Gap<'a>> {
        program.evaluate(node, &mut ExampleEnv(self, program), &mut ())
    }
}

pub(super) struct ExampleEnv<'e>(pub &'e Example, pub &'e Program);

impl<'a> Env<'a> for ExampleEnv<'_> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.0.input.clone().at(self.1.slots[slot].keys())
    }

    fn now(&mut self) -> Timestamp {
        self.0.now
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.0.input.clone().at(slot.beside(key).keys()).is_some()
    }
}
