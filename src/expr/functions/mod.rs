//! The built-in functions. Each is declared once, which feeds the checks, the manual and the tests.
//!
//! To add one, put it in the table of the file for its subject. `call` compiles calls, `signature` holds the types
//! of a declaration, and `labels` binds labelled arguments.

mod call;
mod encodings;
mod labels;
mod lists;
mod numbers;
mod orders;
mod signature;
mod statistics;
mod text;
mod times;

use std::rc::Rc;

pub(crate) use call::method_advice;
pub use signature::{Arity, FunctionParameter, SignatureType};

use super::gap::{Expected, within_limits};
use super::prepared::{Preparation, Prepared};
use super::{Code, Gap, GapKind, Node, Outcome};
use crate::value::{CachePurpose, Kind, List, Number, Text, Time, Value};
use signature::{SignatureType as Type, required};

/// A built-in function, as the manual describes it.
#[derive(Debug)]
pub struct Function {
    /// The name, and then any aliases.
    pub names: &'static [&'static str],
    /// The parameters, in order.
    pub parameters: &'static [FunctionParameter],
    /// The type of the result.
    pub result: SignatureType,
    /// No `$def` may have its name. A new function is not reserved, since a spec may define that name already.
    is_reserved: bool,
    /// The result, in words.
    pub about: &'static str,
    /// A rule that uses it and is true of any record.
    pub example: &'static str,
    implementation: Implementation,
}

impl Function {
    /// One of a compiler's `lowered_functions`. No rule can call it, so the manual does not describe it.
    pub(crate) const fn lowered(
        names: &'static [&'static str],
        run: for<'a> fn(Arguments<'a, '_>) -> Outcome<'a>,
    ) -> Self {
        Function {
            names,
            parameters: &[],
            result: Type::Any,
            is_reserved: false,
            about: "",
            example: "",
            implementation: Implementation::Plain(run),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Implementation {
    Plain(for<'a> fn(Arguments<'a, '_>) -> Outcome<'a>),
    /// The second argument, if there is one, is prepared by the preparation.
    Prepared(
        Preparation,
        for<'a> fn(Arguments<'a, '_>, Option<&Prepared>) -> Outcome<'a>,
    ),
    Special(Special),
}

/// The functions that need more than their arguments' values, so the compiler lowers them.
#[derive(Clone, Copy, Debug)]
enum Special {
    Choice,
    Has,
    Load,
    Now,
    Reduce,
    Uuid,
}

static GENERAL: [Function; 5] = [
    Function {
        names: &["typeOf"],
        parameters: &[required("value", Type::Any)],
        result: Type::Text,
        is_reserved: true,
        about: "`null`, `boolean`, `number`, `string`, `array`, `object`, `date`, `duration` or `nan`",
        example: "typeOf([]) == 'array'",
        implementation: Implementation::Plain(|given| Ok(given.values[0].kind().name().into())),
    },
    Function {
        names: &["has"],
        parameters: &[required("path", Type::Path)],
        result: Type::Boolean,
        is_reserved: true,
        about: "Whether the key is present, even with null",
        example: "not has(no.such.key)",
        implementation: Implementation::Special(Special::Has),
    },
    Function {
        names: &["iff"],
        parameters: &[
            required("condition", Type::Boolean),
            required("yes", Type::Any),
            required("no", Type::Any),
        ],
        result: Type::Any,
        is_reserved: true,
        about: "The same as `if`",
        example: "iff(1 > 2, 'a', 'b') == 'b'",
        implementation: Implementation::Special(Special::Choice),
    },
    Function {
        names: &["uuid"],
        parameters: &[],
        result: Type::Text,
        is_reserved: true,
        about: "A random UUID; in a story, the same series at each run",
        example: "uuid() != uuid()",
        implementation: Implementation::Special(Special::Uuid),
    },
    Function {
        names: &["load"],
        parameters: &[required("file", Type::Text)],
        result: Type::Any,
        is_reserved: true,
        about: "The data in a file, in any input format, read once; of a `.txt` file, its lines",
        example: "",
        implementation: Implementation::Special(Special::Load),
    },
];

/// Every built-in function.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    [
        text::FUNCTIONS,
        encodings::FUNCTIONS,
        orders::FUNCTIONS,
        numbers::FUNCTIONS,
        lists::FUNCTIONS,
        statistics::FUNCTIONS,
        times::FUNCTIONS,
        &GENERAL,
    ]
    .into_iter()
    .flatten()
}

pub(super) fn named(name: &str) -> Option<&'static Function> {
    functions().find(|function| function.names.contains(&name))
}

/// Whether no `$def` may have this name.
pub(super) fn is_reserved(name: &str) -> bool {
    named(name).is_some_and(|function| function.is_reserved)
}

/// The values of a call, which blame their own node when they are of the wrong type.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a, 'v> {
    pub node: &'a Node,
    pub values: &'v [Value<'a>],
}

impl<'a, 'v> Arguments<'a, 'v> {
    pub fn call(self) -> Outcome<'a> {
        let result = match &self.node.code {
            Code::Builtin(
                Function {
                    implementation: Implementation::Plain(run),
                    ..
                },
                _,
            ) => run(self),
            Code::Builtin(
                Function {
                    implementation: Implementation::Prepared(preparation, run),
                    ..
                },
                None,
            ) if self.values.len() > 1 => match self.cached_networks(*preparation) {
                Some(networks) => run(self, Some(networks)),
                None => run(self, Some(&*self.prepared(1, *preparation)?)),
            },
            Code::Builtin(
                Function {
                    implementation: Implementation::Prepared(_, run),
                    ..
                },
                prepared,
            ) => run(self, prepared.as_deref()),
            _ => Err(self.gap(GapKind::Absent)),
        };
        within_limits(result?, self.node)
    }

    /// The networks in a second argument that is a list which has been here before.
    fn cached_networks(self, preparation: Preparation) -> Option<&'v Prepared> {
        let (Preparation::Networks, whole @ Value::List(list)) = (preparation, &self.values[1])
        else {
            return None;
        };
        let prepare = || preparation.prepare_value(whole)?.ok();
        list.cache(CachePurpose::Networks, prepare)?.as_ref()
    }

    /// Prepares an argument that was not known at compile time.
    fn prepared(self, index: usize, preparation: Preparation) -> Result<Rc<Prepared>, Gap<'a>> {
        let prepared = match &self.values[index] {
            list @ Value::List(_) => preparation
                .prepare_value(list)
                .and_then(Result::ok)
                .map(Rc::new),
            _ => preparation.prepare_late(self.text(index)?),
        };
        prepared.ok_or_else(|| self.wrong(index, preparation.need()))
    }

    pub fn gap(self, kind: GapKind) -> Gap<'a> {
        Gap::new(kind, self.node).calculated()
    }

    pub fn wrong(self, index: usize, need: Expected) -> Gap<'a> {
        Gap::wrong(&self.node.operands[index], &self.values[index], need)
    }

    pub fn text(self, index: usize) -> Result<&'v Text<'a>, Gap<'a>> {
        self.values[index]
            .as_text()
            .ok_or_else(|| self.wrong(index, Expected::A(Kind::Text)))
    }

    fn time(self, index: usize) -> Result<Time, Gap<'a>> {
        self.values[index]
            .as_time()
            .ok_or_else(|| self.wrong(index, Expected::A(Kind::Time)))
    }

    pub fn number(self, index: usize) -> Result<Number, Gap<'a>> {
        self.values[index]
            .as_number()
            .ok_or_else(|| self.wrong(index, Expected::A(Kind::Number)))
    }

    /// An optional whole number.
    fn whole(self, index: usize) -> Result<Option<i64>, Gap<'a>> {
        let whole = |_| {
            self.number(index)?
                .as_i64()
                .ok_or_else(|| self.wrong(index, Expected::WholeNumber))
        };
        self.values.get(index).map(whole).transpose()
    }

    fn list(self, index: usize) -> Result<&'v List<'a>, Gap<'a>> {
        match &self.values[index] {
            Value::List(list) => Ok(list),
            _ => Err(self.wrong(index, Expected::A(Kind::List))),
        }
    }
}
