//! The lowered form of an expression: an operator and its operands, at every level.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{DecisionTable, Span, preorder};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub op: Op,
    pub operands: Vec<Expr>,
    pub span: Span,
    /// Written in parentheses, which `span` includes.
    pub is_grouped: bool,
    pub depth: usize,
}

/// Each operator's operands are listed where they are not plain.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Literal(Value<'static>),
    Name(String),
    This,
    /// A value that the host supplies by its number, such as an aggregate or a step of a pattern. No text spells it.
    Supplied(usize),
    /// What a cell tests: a table's parameter or computed heading, by its position. No text spells it.
    Local(usize),
    /// The whole body of a `$table`.
    Table(Arc<DecisionTable>),
    /// `$name`, with its `$`.
    Argument(String),
    /// `[object]`
    Key(String),
    /// `[container, subscript]`
    Index,
    /// `[list, first, last]`
    Slice,
    /// The parts of an interpolated text.
    Template,
    List,
    /// `[first, last]`
    Range(Ends),
    /// `[key, value, key, value, …]`
    Object,
    /// `[body]`
    Lambda(Vec<String>),
    /// The arguments, with a label for each that has one.
    Call {
        name: Word,
        labels: Vec<Option<String>>,
    },
    /// `[condition, then, else]`
    If,
    Or,
    Xor,
    And,
    Not,
    Test(Test),
    Is {
        question: Question,
        negated: bool,
    },
    /// `a ?? b ?? …`
    Default,
    /// `[list, lambda]`
    Each(Each),
    /// Applied from the left, each between two operands.
    Arithmetic(Vec<Arithmetic>),
    Cast(Type),
    Negate,
    /// Its operand, or an absent value where that is null, a gap or doubtful. EPL's nulls rest on it.
    Sure,
    /// Stands in for a mistake that has been reported.
    Invalid,
}

/// Which of its bounds a range includes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ends {
    pub has_low: bool,
    pub has_high: bool,
}

/// A name and where it stands.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Test {
    pub verb: Verb,
    pub negated: bool,
    pub folds_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Verb {
    Compare(Comparison),
    Size(Comparison),
    Contains,
    StartsWith,
    EndsWith,
    In,
    Matches,
    Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    Defined,
    Undefined,
    Empty,
    NotEmpty,
    Has,
    Type(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Each {
    Map,
    Filter,
    FlatMap,
    Exists,
    All,
    Fold,
    IndexBy,
    GroupBy,
    SortBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideWhole,
    Remainder,
}

/// What `as`, `is` and a parameter's `:` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Number,
    Int,
    Float,
    String,
    Boolean,
    Json,
    Array,
    Date,
}

impl Expr {
    pub fn new(op: Op, operands: Vec<Expr>, span: Span) -> Self {
        let depth = operands
            .iter()
            .map(|operand| operand.depth + 1)
            .max()
            .unwrap_or(0);
        Expr {
            op,
            operands,
            span,
            is_grouped: false,
            depth,
        }
    }

    pub fn literal(value: impl Into<Value<'static>>, span: Span) -> Self {
        Expr::new(Op::Literal(value.into()), Vec::new(), span)
    }

    pub fn name(&self) -> Option<&str> {
        if let Op::Name(name) = &self.op {
            Some(name)
        } else {
            None
        }
    }

    /// The words of `a.b.c`, if this is such a path.
    pub fn dotted(&self) -> Option<Vec<&str>> {
        match &self.op {
            Op::Name(name) => Some(vec![name]),
            Op::Key(key) => Some([self.operands[0].dotted()?, vec![key]].concat()),
            _ => None,
        }
    }

    /// Whether this reads a name, or something inside one.
    pub fn is_path(&self) -> bool {
        match self.op {
            Op::Name(_) | Op::This | Op::Argument(_) | Op::Supplied(_) => true,
            Op::Key(_) | Op::Index => self.operands[0].is_path(),
            _ => false,
        }
    }

    /// Whether this is written out in full, as `-1`, `'a'` and `{}` are.
    pub fn is_literal(&self) -> bool {
        matches!(
            self.op,
            Op::Literal(_) | Op::Negate | Op::List | Op::Range(_) | Op::Object
        ) && self.operands.iter().all(Expr::is_literal)
    }

    /// This and every expression within it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        preorder(std::slice::from_ref(self), |expr| &expr.operands)
    }
}

impl Test {
    pub const fn new(verb: Verb) -> Self {
        Test {
            verb,
            negated: false,
            folds_case: false,
        }
    }

    pub const fn compare(comparison: Comparison) -> Self {
        Test::new(Verb::Compare(comparison))
    }

    pub const fn not(self) -> Self {
        Test {
            negated: !self.negated,
            ..self
        }
    }

    pub const fn folding_case(self) -> Self {
        Test {
            folds_case: true,
            ..self
        }
    }
}

impl Comparison {
    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        // It has a bit each for greater, equal and less, so that no branch depends on the data.
        let accepted: u8 = match self {
            Comparison::Equal => 0b010,
            Comparison::Less => 0b001,
            Comparison::AtMost => 0b011,
            Comparison::Greater => 0b100,
            Comparison::AtLeast => 0b110,
        };
        accepted >> (order as i8 + 1) & 1 == 1
    }

    /// The comparison that says the same with its sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Comparison::Equal => Comparison::Equal,
            Comparison::Less => Comparison::Greater,
            Comparison::AtMost => Comparison::AtLeast,
            Comparison::Greater => Comparison::Less,
            Comparison::AtLeast => Comparison::AtMost,
        }
    }
}

impl Type {
    pub const NAMES: [(&str, Type); 9] = [
        ("number", Type::Number),
        ("int", Type::Int),
        ("float", Type::Float),
        ("string", Type::String),
        ("boolean", Type::Boolean),
        ("json", Type::Json),
        ("object", Type::Json),
        ("array", Type::Array),
        ("date", Type::Date),
    ];

    pub fn named(word: &str) -> Option<Type> {
        Self::NAMES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .map(|&(_, named)| named)
    }
}

/// Reads in a sentence: "must be a number".
impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Type::Number | Type::Float => "a number",
            Type::Int => "a whole number",
            Type::String => "text",
            Type::Boolean => "a boolean",
            Type::Json => "an object",
            Type::Array => "a list",
            Type::Date => "a time",
        })
    }
}

impl Question {
    /// The question that a word after `is` asks.
    pub fn named(word: &str) -> Option<Question> {
        match word.to_ascii_lowercase().as_str() {
            "defined" => Some(Question::Defined),
            "undefined" | "null" => Some(Question::Undefined),
            "empty" => Some(Question::Empty),
            "nzlen" => Some(Question::NotEmpty),
            "number" | "string" | "boolean" | "array" | "object" | "json" => {
                Type::named(word).map(Question::Type)
            }
            _ => None,
        }
    }
}
