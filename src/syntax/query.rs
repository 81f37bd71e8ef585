//! The lowered form of a sequence pattern.

use jiff::SignedDuration;

use super::{Expr, Span, Word};

/// `PATTERN SEQ(…) WHERE … WITHIN … RETURN …`
#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub components: Vec<Component>,
    pub strategy: Strategy,
    pub condition: Option<Expr>,
    pub within: Option<(Within, Span)>,
    /// For how long after a match its partition has no other.
    pub suppress: Option<(SignedDuration, Span)>,
    pub skips_past_last: bool,
    pub result: Option<Expr>,
    pub span: Span,
}

/// One step of `SEQ(…)`.
#[derive(Clone, Debug)]
pub(crate) struct Component {
    pub kind: Word,
    pub variable: Word,
    pub quantity: Quantity,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    One,
    /// The least and the most.
    List(usize, usize),
    Forbidden,
}

/// What a run may pass over between two of its events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Strategy {
    StrictContiguity,
    PartitionContiguity,
    #[default]
    SkipTillNextMatch,
    SkipTillAnyMatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Within {
    Time(SignedDuration),
    Events(u64),
}

/// Whether a word after `WHERE` is meant as a strategy, rightly spelt or not.
pub(super) fn resembles_strategy(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    word.starts_with("skip_till") || word.ends_with("_contiguity")
}
