//! Lets an expression that sends nothing read the variables.

use jiff::Timestamp;

use crate::budget::Budget;
use crate::engine::Variables;
use crate::expr::{Env, Evaluated, Node, Program, Slot};
use crate::value::{Text, Value};

impl<'a> Variables<'a> {
    pub fn reading<'s>(&'s mut self, program: &'a Program) -> VariablesEnv<'s, 'a> {
        VariablesEnv {
            scope: self,
            program,
            captures: Vec::new(),
            has_read_doubt: false,
            is_of_message: false,
        }
    }

    /// The same for a rule's own test, where only a near spelling in its message counts.
    pub fn testing<'s>(&'s mut self, program: &'a Program) -> VariablesEnv<'s, 'a> {
        VariablesEnv {
            is_of_message: true,
            ..self.reading(program)
        }
    }
}

/// The surroundings of an expression that sends nothing.
pub(crate) struct VariablesEnv<'s, 'a> {
    scope: &'s mut Variables<'a>,
    program: &'a Program,
    /// Each is bound at once, so that the rest of the condition sees it.
    pub captures: Vec<(Text<'a>, Value<'a>)>,
    /// It has read a variable that was doubtful already.
    pub has_read_doubt: bool,
    is_of_message: bool,
}

impl<'a> Env<'a> for VariablesEnv<'_, 'a> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.scope.read(&self.program.slots[slot])
    }

    #[inline]
    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        let unsure = self.scope.read_unsure(node, &self.program.slots[slot])?;
        self.has_read_doubt |= unsure.doubt.is_some();
        Some(unsure)
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.scope.load(&slot.beside(key)).is_some()
    }

    #[inline]
    fn budget(&self) -> Option<&Budget> {
        self.scope.budget.as_deref()
    }

    fn now(&mut self) -> Timestamp {
        self.scope.clock.now()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        if self.is_of_message {
            self.scope.near_in_message(slot)
        } else {
            self.scope.near(slot)
        }
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.scope.clock.uuid()
    }

    fn capture(&mut self, name: &str, value: Value<'a>) {
        let name = Text::from(name.to_owned());
        self.scope.bind(name.clone(), Some(value.clone()), false);
        self.captures.push((name, value));
    }
}
