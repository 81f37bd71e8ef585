//! The gap for an argument that is not of its parameter's type.

// BRIDGE: write `Type::gap`, once `expr` has it. Until then only an evaluation can say what a type needs.

use jiff::Timestamp;

use crate::expr::{Compiler, Definitions, Env, GapKind};
use crate::syntax::{Source, Type, parse_expression};
use crate::value::Value;

/// A `GapKind::WrongType` that names this type as the one that was needed.
pub(super) fn wrong_type(wanted: Type) -> Option<GapKind> {
    let mistyped = match wanted {
        Type::Number | Type::Float => "[now()] == 1",
        Type::Int => "[now()][0..1.5] == []",
        Type::String => "[now()] == 'a'",
        Type::Boolean => "[now()] == true",
        Type::Json => "[now()] == {}",
        Type::Array => "{a: now()} == []",
        Type::Date => "([now()] as Date) == now()",
    };
    let definitions = Definitions::default();
    let mut compiler = Compiler::new(&definitions);
    let test = compiler.condition(&parse_expression(&Source::new("", mistyped)).ok()?);
    let program = compiler.finish().ok()?;
    Some(program.answer(&test, &mut NoData, &mut ()).ok()?.doubt?.kind)
}

struct NoData;

impl<'a> Env<'a> for NoData {
    fn load(&mut self, _slot: usize) -> Option<Value<'a>> {
        None
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}
