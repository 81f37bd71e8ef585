//! Works out which list steps can be shared by runs that differ only in where the list starts.

use std::ops::RangeInclusive;

use super::compile::{NegatedStep, PatternStep, Term};
use super::reads::{FIRST, LAST, ListAggregate, PatternRead, Position};
use crate::syntax::{Comparison, Strategy};

/// For how long runs that differ only in where a list starts can go as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// The start decides which events the list takes, or is slow to test.
    Never,
    /// The start matters only once the list is complete.
    UntilLeaving,
    Always,
}

/// A leaving term that compares a count with a constant. No count falls as a list starts earlier, so the starts that
/// pass are found by halving.
#[derive(Debug)]
pub(crate) struct CountTest {
    /// The field whose distinct values are counted. With none, the elements are.
    pub distinct: Option<usize>,
    pub allowed: RangeInclusive<usize>,
}

impl CountTest {
    /// The test `read comparison constant`, if that read counts a whole list.
    pub(super) fn new(read: PatternRead, comparison: Comparison, constant: usize) -> Option<Self> {
        if read.places()?.1 != [FIRST, LAST] {
            return None;
        }
        let distinct = match read {
            PatternRead::Count { .. } => None,
            PatternRead::Column {
                field,
                total: Some(ListAggregate::Distinct),
                ..
            } => Some(field),
            _ => return None,
        };
        let allowed = match comparison {
            Comparison::Equal => constant..=constant,
            Comparison::Less => 0..=constant.saturating_sub(1),
            Comparison::AtMost => 0..=constant,
            Comparison::Greater => constant + 1..=usize::MAX,
            Comparison::AtLeast => constant..=usize::MAX,
        };
        Some(CountTest { distinct, allowed })
    }
}

impl Sharing {
    pub(super) fn of(
        list: usize,
        steps: &[PatternStep],
        negations: &[NegatedStep],
        strategy: Strategy,
    ) -> Self {
        let step = &steps[list];
        // After a single event, a run enters the next step once and so has one start there.
        let has_many_starts = list == 0 || steps[list - 1].is_list;
        let grows_alike = step.filter.joint.iter().all(|term| grows_alike(term, list));
        let is_forbidden_alike = negations
            .iter()
            .flat_map(|negation| &negation.filter.joint)
            .all(|term| sharing_after(term, list) == Sharing::Always);
        if *step.counts.end() == 1
            || strategy == Strategy::SkipTillAnyMatch
            || !(has_many_starts && grows_alike && is_forbidden_alike)
        {
            return Sharing::Never;
        }
        let leaving = step.leaving.iter().filter(|term| term.count_test.is_none());
        let later = steps[list + 1..]
            .iter()
            .flat_map(|step| step.filter.joint.iter().chain(&step.leaving));
        strictest(leaving.chain(later).map(|term| sharing_after(term, list)))
    }
}

fn strictest(all: impl Iterator<Item = Sharing>) -> Sharing {
    all.min_by_key(|sharing| *sharing as u8)
        .unwrap_or(Sharing::Always)
}

fn reads_of(term: &Term, list: usize) -> impl Iterator<Item = &PatternRead> {
    let is_of_list = move |read: &&PatternRead| read.places().is_some_and(|(step, _)| step == list);
    term.reads.iter().filter(is_of_list)
}

/// Whether a term of the list's own step lets it take the same events, wherever it started.
fn grows_alike(term: &Term, list: usize) -> bool {
    let is_near_end = |read: &PatternRead| {
        matches!(
            read,
            PatternRead::Field {
                at: Position::Back(0 | 1),
                ..
            }
        )
    };
    term.elements == (1..=1) || reads_of(term, list).all(is_near_end)
}

/// What a term allows that is tested when the list is complete.
fn sharing_after(term: &Term, list: usize) -> Sharing {
    strictest(reads_of(term, list).map(|read| match read {
        _ if term.for_each.is_some_and(|(step, _)| step == list) => Sharing::Never,
        PatternRead::Field { at: LAST, .. } => Sharing::Always,
        PatternRead::Field { .. } | PatternRead::Count { .. } => Sharing::UntilLeaving,
        PatternRead::Column {
            to: LAST,
            total: Some(ListAggregate::Distinct),
            ..
        } => Sharing::UntilLeaving,
        PatternRead::Column { .. } | PatternRead::Latest { .. } => Sharing::Never,
    }))
}
