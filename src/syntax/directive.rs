//! The lowered form of specs and stories.

use std::sync::Arc;

use super::{Expr, Op, Query, Span, TableDirective, Type, Word};
use crate::value::Value;

/// A directive or a heading, and all of its text.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub directive: Directive,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Directive {
    Heading(String),
    Rule(RuleDirective),
    Contract(ContractDirective),
    Val(ParsedAssignment),
    /// A `$val` with `?=`, which a plain one replaces.
    DefaultVal(ParsedAssignment),
    /// The path of a spec or folder, from the folder of this file.
    Use(Word),
    Policy(Box<PolicyDirective>),
    Waiver(Box<WaiverDirective>),
    Def(Definition),
    Table(Arc<TableDirective>),
    Flow {
        name: Word,
        order: FlowOrder,
    },
    Send(MessageCall),
    ForAll(ParsedMatcher),
    Given(Expr),
    Expect(ExpectDirective),
    Cases(Cases),
    /// A `$pattern`, and the message that it sends.
    Pattern {
        name: Word,
        query: Box<Query>,
    },
    /// An `$epl`, and the message that it sends. Its text is read when the specs are compiled.
    Epl {
        name: Word,
        text: Span,
    },
    /// The options, each a name and its value.
    Events(Vec<(Word, Expr)>),
    Clock(Expr),
    Wait(Expr),
    Feed(Expr),
}

/// A `$when` or `$mock`.
#[derive(Clone, Debug)]
pub(crate) struct RuleDirective {
    pub is_mock: bool,
    pub tags: Vec<Word>,
    pub matcher: ParsedMatcher,
    pub guard: Option<Expr>,
    /// All before the first step.
    pub header: Span,
    pub steps: Vec<ParsedStep>,
}

#[derive(Clone, Debug)]
pub(crate) struct PolicyDirective {
    pub name: Word,
    pub tags: Vec<Word>,
    pub title: Option<String>,
    pub when: Option<Expr>,
    pub each: Vec<EachClause>,
    pub require: Expr,
    /// What follows `else`.
    pub message: Option<Expr>,
    /// All before the first clause.
    pub header: Span,
}

/// `each name in over`
#[derive(Clone, Debug)]
pub(crate) struct EachClause {
    pub name: Word,
    pub over: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct WaiverDirective {
    pub policy: Word,
    pub condition: Option<Expr>,
    pub until: Option<Expr>,
    pub reason: Expr,
    pub span: Span,
}

impl PolicyDirective {
    /// In the order in which they are written.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.when
            .iter()
            .chain(self.each.iter().map(|each| &each.over))
            .chain([&self.require])
            .chain(&self.message)
    }
}

impl WaiverDirective {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.condition
            .iter()
            .chain(&self.until)
            .chain([&self.reason])
    }
}

/// `a.b (patterns)`, in a rule or an expectation.
#[derive(Clone, Debug)]
pub(crate) struct ParsedMatcher {
    /// `a.b`, `a.*` or `/regex/`.
    pub name: Word,
    pub patterns: Vec<ArgumentPattern>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ArgumentPattern {
    Carries(ParsedParameter),
    Condition(Expr),
}

/// `x`, `x?`, `x ?= 1` or `x: Number`.
#[derive(Clone, Debug)]
pub(crate) struct ParsedParameter {
    pub name: Word,
    pub of_type: Option<Type>,
    pub is_optional: bool,
    pub default: Option<Expr>,
    /// What a `$msg` or `$table` asks of it, as in `kg > 0`. They are not asked of an optional one that is absent.
    pub conditions: Vec<Expr>,
    pub span: Span,
}

impl ParsedParameter {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.default.iter().chain(&self.conditions)
    }
}

/// A `$msg` in a spec.
#[derive(Clone, Debug)]
pub(crate) struct ContractDirective {
    pub name: Word,
    /// None where there is no list, which is not the same as an empty one.
    pub inputs: Option<Vec<ParsedParameter>>,
    pub outputs: Vec<ParsedParameter>,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub name: Word,
    pub parameters: Vec<Word>,
    pub body: Expr,
}

/// `name.key[key] = value`
#[derive(Clone, Debug)]
pub(crate) struct ParsedAssignment {
    pub name: Word,
    pub keys: Vec<Expr>,
    pub value: Expr,
    /// The whole left side.
    pub target: Span,
}

impl ParsedAssignment {
    /// Whether this replaces all that `other` assigns.
    pub fn covers(&self, other: &ParsedAssignment) -> bool {
        let is_same = |(own, other): (&Expr, &Expr)| match (&own.op, &other.op) {
            (Op::Literal(own), Op::Literal(other)) => own.to_text() == other.to_text(),
            _ => own.span.text() == other.span.text(),
        };
        self.name.text == other.name.text
            && self.keys.len() <= other.keys.len()
            && self.keys.iter().zip(&other.keys).all(is_same)
    }
}

/// A message to send.
#[derive(Clone, Debug)]
pub(crate) struct MessageCall {
    pub name: Word,
    /// None where there is no list, so that the current message's arguments are forwarded.
    pub arguments: Option<Vec<Argument>>,
    pub span: Span,
}

/// The messages that are parts of the language, and so are read in ways of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Message,
    Catch,
    /// Its arguments are conditions, which need no names and may not be doubtful.
    Assertion,
    /// It assigns its arguments, so none are forwarded to it.
    Return,
}

impl Form {
    pub fn of(name: &Word) -> Self {
        match name.text.as_str() {
            "diesel.catch" => Form::Catch,
            "diesel.assert" => Form::Assertion,
            "diesel.rule.return" | "diesel.flow.return" => Form::Return,
            _ => Form::Message,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    /// None for `object.asAttrs`.
    pub name: Option<String>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct ParsedStep {
    /// Runs only where the guards before it, back to the last step that is no `else`, were false.
    pub is_else: bool,
    pub guard: Option<Expr>,
    pub action: Option<ParsedAction>,
    pub nested: Vec<ParsedStep>,
    /// The step itself, without its arrow or nested steps.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ParsedAction {
    Send(MessageCall, Delivery),
    Assign(Vec<ParsedAssignment>, Span),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// `=>`
    #[default]
    SameFlow,
    /// `==>`
    Detached,
    /// `<=>`
    Awaited,
}

#[derive(Clone, Debug)]
pub(crate) enum FlowOrder {
    Message(Word),
    InTurn(Vec<FlowOrder>),
    AtOnce(Vec<FlowOrder>),
}

#[derive(Clone, Debug)]
pub(crate) struct ExpectDirective {
    pub negated: bool,
    pub overall: bool,
    pub times: Option<usize>,
    pub subject: ParsedSubject,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) enum ParsedSubject {
    /// Several are joined by `then`.
    Messages(Vec<ParsedMatcher>),
    Values(Vec<ArgumentPattern>),
    Error(Vec<ArgumentPattern>),
}

#[derive(Clone, Debug)]
pub(crate) enum Cases {
    File(Expr),
    Table {
        columns: Vec<String>,
        rows: Vec<ParsedRow>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct ParsedRow {
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Untyped(Value<'static>),
    /// Quoted, or in brackets or braces.
    Expr(Box<Expr>),
}
