//! Compiled expressions: immutable trees that any number of threads can evaluate.

use super::Slot;
use super::dashes::DashedKey;
use super::functions::Function;
use super::prepared::Prepared;
use super::reuse::Reuse;
use super::table::TableLayout;
use super::verbs::CompiledTest;
use crate::syntax::{Arithmetic, Each, Ends, Question, Span, Type, preorder};
use crate::value::{Kind, Value};

/// What all the expressions from one compiler share.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// The paths that the expressions read. An `Env` is asked for them by position.
    pub slots: Vec<Slot>,
    pub definitions: Vec<Defined>,
}

/// A compiled `$def` or `$table`.
#[derive(Debug, Default)]
pub(crate) struct Defined {
    pub body: Option<Node>,
    pub is_recursive: bool,
}

/// One operation. Its address is its identity.
#[derive(Debug)]
pub(crate) struct Node {
    pub code: Code,
    /// As in the syntax tree, but a lambda is just its body.
    pub operands: Vec<Node>,
    pub span: Span,
    pub(super) reuse: Option<Box<Reuse>>,
}

#[derive(Debug)]
pub(crate) enum Code {
    Const(Value<'static>),
    Slot(usize),
    /// A parameter of the function or of a lambda in it, counted from the first.
    Local(usize),
    /// The last use of an accumulator, which can then grow in place.
    TakeLocal(usize),
    Key(String),
    /// `[path]`, which must not stand beside any of these keys.
    Undashed(Vec<DashedKey>),
    Index,
    Slice,
    Template,
    List,
    Range,
    Object,
    If,
    Or,
    Xor,
    And,
    Not,
    Test(Box<CompiledTest>),
    /// `[value, low, high]`: `in` an interval.
    InRange {
        negated: bool,
        ends: Ends,
    },
    Is {
        question: Question,
        negated: bool,
    },
    Default,
    /// `[list, body]`, or `[list, start, body]` for a fold.
    Each(Each),
    Arithmetic(Vec<Arithmetic>),
    Cast(Type),
    /// A table's calculated output, which must be null or of this type. Unlike a cast, it rounds and parses nothing.
    Admit(Type),
    Negate,
    Sure,
    Now,
    Uuid,
    Builtin(&'static Function, Option<Box<Prepared>>),
    Defined(usize),
    /// The whole body of a `$table`, which is never an operand. `Node::table` gives its parts.
    Table(Box<TableLayout>),
    /// A message and the name of each argument; none spreads an object.
    Send(String, Vec<Option<String>>),
    /// Stands in for a mistake that has been reported. A program that holds one is never run.
    Invalid,
}

impl Node {
    pub fn new(code: Code, operands: Vec<Node>, span: Span) -> Self {
        Node {
            code,
            operands,
            span,
            reuse: None,
        }
    }

    #[inline]
    pub fn constant(&self) -> Option<&Value<'static>> {
        if let Code::Const(value) = &self.code {
            Some(value)
        } else {
            None
        }
    }

    pub fn slot(&self) -> Option<usize> {
        if let Code::Slot(slot) = self.code {
            Some(slot)
        } else {
            None
        }
    }

    /// Whether this gives true or false by its nature, and never a gap.
    #[inline]
    pub fn is_logical(&self) -> bool {
        self.is_connective()
            || matches!(
                self.code,
                Code::Test(_)
                    | Code::InRange { .. }
                    | Code::Is { .. }
                    | Code::Each(Each::Exists | Each::All)
            )
    }

    /// Whether this only combines other conditions.
    #[inline]
    pub fn is_connective(&self) -> bool {
        matches!(self.code, Code::Or | Code::Xor | Code::And | Code::Not)
    }

    /// The type that it gives by its nature, whatever the data.
    pub fn kind(&self) -> Option<Kind> {
        match &self.code {
            Code::Const(value) => Some(value.kind()),
            Code::Template => Some(Kind::Text),
            Code::List
            | Code::Range
            | Code::Each(Each::Map | Each::Filter | Each::FlatMap | Each::SortBy) => {
                Some(Kind::List)
            }
            _ if self.is_logical() => Some(Kind::Bool),
            _ => None,
        }
    }

    pub fn is_path(&self) -> bool {
        matches!(
            self.code,
            Code::Slot(_) | Code::Local(_) | Code::Key(_) | Code::Index
        )
    }

    /// This and every node within it, parents first. Calls are not followed.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        preorder(std::slice::from_ref(self), |node| &node.operands)
    }
}

impl Program {
    /// The body of the `$def` that a `Code::Defined` calls.
    pub fn body(&self, index: usize) -> Option<&Node> {
        self.definitions.get(index)?.body.as_ref()
    }

    /// The bodies of the `$def`s and `$table`s that the expressions reach.
    pub fn bodies(&self) -> impl Iterator<Item = &Node> {
        self.definitions
            .iter()
            .filter_map(|defined| defined.body.as_ref())
    }
}
