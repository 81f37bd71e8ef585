//! A `$def` or `$table` on its own: a call of it whose arguments are the fields of one input.

use super::solver::Example;
use crate::expr::{
    Code, Compiler, Definitions, Gap, GapKind, Node, Program, Slot, SlotKind, Table, Trial,
};
use crate::syntax::{Definition, Expr, Op, Word};
use crate::value::Value;

/// The field of the input that holds the record which a `$def` reads besides its arguments. No parameter has this name.
pub(super) const RECORD: &str = "this";

/// The `$val`s are constants in its program, and each slot is a path in the input.
pub(super) struct FunctionCall {
    pub program: Program,
    pub node: Node,
    /// The call with a default after it, which shows the failures that `??` covers.
    pub defaulted: Node,
}

impl FunctionCall {
    /// `names` are the fields that hold the arguments, in order.
    pub fn new(definitions: &Definitions, function: &Definition, names: &[Word]) -> Option<Self> {
        let arguments = names.iter().enumerate();
        let arguments = arguments.map(|(position, name)| {
            Expr::new(Op::Supplied(position), Vec::new(), name.span.clone())
        });
        let call = Op::Call {
            name: function.name.clone(),
            labels: vec![None; names.len()],
        };
        let call = Expr::new(call, arguments.collect(), function.name.span.clone());
        let mut compiler = Compiler::new(definitions);
        let node = compiler.value(&call);
        let operands = vec![call.clone(), Expr::literal(0, call.span.clone())];
        let defaulted = compiler.value(&Expr::new(Op::Default, operands, call.span));
        let mut program = compiler.finish().ok()?;
        for slot in &mut program.slots {
            let field = match slot.kind() {
                SlotKind::Supplied(position) => &names[position].text,
                _ => RECORD,
            };
            let keys = [&[field.to_owned()], slot.keys()].concat();
            *slot = Slot::new(SlotKind::This, keys);
        }
        Some(FunctionCall {
            program,
            node,
            defaulted,
        })
    }

    pub fn table(&self) -> Option<Table<'_>> {
        match self.node.code {
            Code::Defined(index) => self.program.body(index)?.table(),
            _ => None,
        }
    }

    /// The gap of an argument that is left out.
    pub fn absent(&self) -> Gap<'_> {
        Gap::new(
            GapKind::Absent,
            self.node.operands.first().unwrap_or(&self.node),
        )
    }

    /// The table on an example, unless that breaks a parameter.
    pub fn trial(&self, example: &Example) -> Option<Trial<'_>> {
        let argument = |operand: &Node| -> Option<Value<'static>> {
            let slot = &self.program.slots[operand.slot()?];
            example.input.clone().at(slot.keys())
        };
        let arguments = self.node.operands.iter();
        let arguments = arguments.map(|own| argument(own).ok_or(self.absent()));
        Trial::new(&self.program, arguments.collect(), example.now).bound(self.table()?)
    }
}
