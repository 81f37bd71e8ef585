//! What a node is lowered to, and how its parent takes that over.

use std::vec::Drain;

use jiff::SignedDuration;

use super::params::{Outputs, Param, Params, Suffix};
use super::policy::WrittenClause;
use super::query::{SkipClause, WhereClause};
use super::steps::{Modifier, WrittenArrow, WrittenBlock, WrittenGuard, WrittenStep};
use super::table::{WrittenCell, WrittenRow};
use crate::syntax::{
    Component, Expr, FlowOrder, Item, MessageCall, ParsedMatcher, ParsedSubject, Quantity, Query,
    Span, TableDirective, Type, Within, Word,
};
use crate::value::Value;

/// A type that a `Part` can hold.
pub(super) trait InPart: Sized {
    fn is_in(part: &Part) -> bool;
    fn take_from(part: Part) -> Option<Self>;
}

macro_rules! parts {
    ($($variant:ident($held:ty),)*) => {
        /// The lowered form of one node.
        #[allow(clippy::large_enum_variant, reason = "a box for each parameter would slow loading")]
        pub(super) enum Part {
            /// An error node, whose mistake has been reported.
            Broken,
            $($variant($held),)*
        }

        $(impl From<$held> for Part {
            fn from(held: $held) -> Part {
                Part::$variant(held)
            }
        }

        impl InPart for $held {
            fn is_in(part: &Part) -> bool {
                matches!(part, Part::$variant(_))
            }

            fn take_from(part: Part) -> Option<Self> {
                if let Part::$variant(held) = part { Some(held) } else { None }
            }
        })*
    };
}

parts! {
    Text(Span),
    Word(Word),
    Words(Vec<Word>),
    Amount(Value<'static>),
    Expr(Expr),
    Field([Expr; 2]),
    Type(Type),
    Suffix(Suffix),
    Param(Param),
    Params(Params),
    Outputs(Outputs),
    ParsedMatcher(ParsedMatcher),
    Call(MessageCall),
    WrittenGuard(WrittenGuard),
    Clause(Box<WrittenClause>),
    Arrow(WrittenArrow),
    ParsedStep(Box<WrittenStep>),
    WrittenBlock(WrittenBlock),
    Flow(FlowOrder),
    Modifier((Modifier, Span)),
    ParsedSubject(ParsedSubject),
    TableHeader(Box<TableDirective>),
    Cell(WrittenCell),
    ParsedRow(WrittenRow),
    Quantity(Quantity),
    Component(Component),
    WhereClause(WhereClause),
    Within((Within, Span)),
    Suppress((SignedDuration, Span)),
    Skip(SkipClause),
    Query(Box<Query>),
    Item(Box<Item>),
    Items(Vec<Item>),
}

/// The lowered children of a node, which are taken in order and by their type.
pub(super) struct Children<'s>(pub Drain<'s, Part>);

impl Children<'_> {
    /// The next child, if it is a `T`.
    pub fn optional<T: InPart>(&mut self) -> Option<T> {
        if T::is_in(self.0.as_slice().first()?) {
            T::take_from(self.0.next()?)
        } else {
            None
        }
    }

    /// The next child, which the grammar always gives.
    pub fn one<T: InPart>(&mut self) -> T {
        self.optional()
            .expect("the grammar gives a node the children that its kind lists")
    }

    /// The next children, for as long as they are `T`s.
    pub fn many<T: InPart>(&mut self) -> Vec<T> {
        let count = self
            .0
            .as_slice()
            .iter()
            .take_while(|part| T::is_in(part))
            .count();
        (0..count).map(|_| self.one()).collect()
    }
}
