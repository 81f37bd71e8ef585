//! Works out which matches need not be made, since `SUPPRESS` or `SKIP PAST LAST` would drop them.

use itertools::Itertools;

use super::compile::{NegatedStep, PatternStep};
use super::reads::FIRST;
use crate::syntax::{Query, Strategy};

/// What a matcher may leave out, so that a flood of events costs no more than its matches do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    None,
    /// Of the pending matches with one start, the earliest comes out or none does.
    FirstPending,
    /// An event of the last step changes no run, so it is of use only until its key has a match.
    FirstMatch,
}

impl Shortcut {
    pub(super) fn of(steps: &[PatternStep], negations: &[NegatedStep], query: &Query) -> Self {
        let last = steps.len() - 1;
        let trailing = negations.iter().filter(|negation| negation.after > last);
        let trailing = trailing.collect_vec();
        let suppresses = query.suppress.is_some();
        if trailing.is_empty() {
            let follows_list = matches!(steps, [.., list, last] if list.is_list && !last.is_list);
            let skips_events = matches!(
                query.strategy,
                Strategy::SkipTillNextMatch | Strategy::SkipTillAnyMatch
            );
            if follows_list && skips_events && suppresses && !query.skips_past_last {
                return Shortcut::FirstMatch;
            }
            return Shortcut::None;
        }
        // The matches of one start are then completed in the order in which they come out.
        let lists = steps.iter().positions(|step| step.is_list);
        let are_in_order = lists.exactly_one().is_ok_and(|list| list + 1 >= last)
            && query.strategy != Strategy::SkipTillAnyMatch;
        let terms = trailing.iter().flat_map(|negation| &negation.filter.joint);
        let are_forbidden_together = terms
            .flat_map(|term| &term.reads)
            .filter_map(|read| read.places())
            .all(|(step, at)| step > last || (step, at) == (0, [FIRST, FIRST]));
        if are_in_order && are_forbidden_together && (suppresses || query.skips_past_last) {
            Shortcut::FirstPending
        } else {
            Shortcut::None
        }
    }
}
