//! Watches a flow's expressions, for coverage and for reports of doubt.

use foldhash::HashMap;

use crate::expr::{Gap, GapKind, Node, Observer};
use crate::syntax::Span;

/// A loop may call a table without end, so a trace shows no more rows than this for one step.
const MOST_ROWS: usize = 100;

/// How often each rule, step and condition was false and true.
pub(crate) type Hits<'a> = HashMap<&'a Span, [u64; 2]>;

/// An observer that keeps only what it is given a place for.
#[derive(Clone, Default)]
pub(crate) struct Probe<'a> {
    pub hits: Option<Hits<'a>>,
    /// The hits are for coverage, and not only to make a flow try every rule.
    pub is_for_coverage: bool,
    /// Each call of a table and the row that it chose, until they are put into the trace.
    pub rows: Option<Vec<(&'a Node, &'a Node)>>,
    /// The wrong types that tests met, for a stream to count.
    pub doubts: Option<Vec<Gap<'a>>>,
    /// The paths that conditions, guards and steps looked up.
    pub lookups: Option<Lookups<'a>>,
    /// Some test has met a gap.
    pub has_doubted: bool,
    /// The gap of an unanswered message that a test met, until the engine makes an error of it.
    pub(super) unanswered: Option<Gap<'a>>,
}

/// The paths beyond slots, such as `p.name` in a lambda or `items[0].sku`, each noted once.
#[derive(Clone, Default)]
pub(crate) struct Lookups<'a> {
    /// Whether to look for near spellings, which is slow.
    pub searches: bool,
    /// Whether the absent slots that have a near spelling are noted too.
    pub includes_slots: bool,
    pub all: Vec<Lookup<'a>>,
}

/// What came of looking up one path, however often that was done.
#[derive(Clone)]
pub(crate) struct Lookup<'a> {
    pub node: &'a Node,
    /// It was there at least once.
    pub is_found: bool,
    pub near: Option<String>,
}

impl<'a> Lookups<'a> {
    pub fn new(searches: bool) -> Self {
        Lookups {
            searches,
            ..Lookups::default()
        }
    }

    /// Calls `found` or `missed` once for each path.
    pub fn report_to(self, observer: &mut impl Observer<'a>) {
        for Lookup {
            node,
            is_found,
            near,
        } in self.all
        {
            if near.is_some() || !is_found {
                observer.missed(node, &mut || near.clone());
            }
            if is_found {
                observer.found(node);
            }
        }
    }

    fn entry(&mut self, node: &'a Node) -> &mut Lookup<'a> {
        let position = self
            .all
            .iter()
            .rposition(|known| std::ptr::eq(known.node, node))
            .unwrap_or_else(|| {
                self.all.push(Lookup {
                    node,
                    is_found: false,
                    near: None,
                });
                self.all.len() - 1
            });
        &mut self.all[position]
    }
}

impl<'a> Probe<'a> {
    #[inline]
    pub fn hit(&mut self, span: &'a Span, holds: bool) {
        if let Some(hits) = &mut self.hits {
            hits.entry(span).or_default()[usize::from(holds)] += 1;
        }
    }

    /// Whether it looks for the near spellings of absent slots.
    #[inline]
    pub(super) fn searches_slots(&self) -> bool {
        self.lookups
            .as_ref()
            .is_some_and(|lookups| lookups.includes_slots)
    }

    /// An empty probe that keeps what this one does.
    pub fn like(&self) -> Self {
        Probe {
            hits: self.hits.as_ref().map(|_| Hits::default()),
            is_for_coverage: self.is_for_coverage,
            rows: self.rows.as_ref().map(|_| Vec::new()),
            doubts: self.doubts.as_ref().map(|_| Vec::new()),
            lookups: self.lookups.as_ref().map(|lookups| Lookups {
                all: Vec::new(),
                ..*lookups
            }),
            ..Probe::default()
        }
    }

    #[inline]
    pub fn absorb(&mut self, other: Probe<'a>) {
        let has_lookups = other
            .lookups
            .as_ref()
            .is_some_and(|lookups| !lookups.all.is_empty());
        let has_rows = other.rows.as_ref().is_some_and(|rows| !rows.is_empty());
        if other.has_doubted || other.hits.is_some() || has_lookups || has_rows {
            self.absorb_notes(other);
        }
    }

    fn absorb_notes(&mut self, other: Probe<'a>) {
        self.has_doubted |= other.has_doubted;
        for gap in other.doubts.into_iter().flatten() {
            self.doubted(gap);
        }
        for (call, row) in other.rows.into_iter().flatten() {
            self.chose(call, row);
        }
        if let Some(lookups) = other.lookups {
            lookups.report_to(self);
        }
        let Some(hits) = &mut self.hits else { return };
        for (span, [falses, trues]) in other.hits.into_iter().flatten() {
            let counts = hits.entry(span).or_default();
            *counts = [counts[0] + falses, counts[1] + trues];
        }
    }
}

impl<'a> Observer<'a> for Probe<'a> {
    #[inline]
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.hit(&node.span, holds);
    }

    #[inline]
    fn counts_answers(&self) -> bool {
        self.is_for_coverage
    }

    #[inline]
    fn chose(&mut self, call: &'a Node, row: &'a Node) {
        if let Some(rows) = &mut self.rows
            && rows.len() < MOST_ROWS
        {
            rows.push((call, row));
        }
    }

    #[inline]
    fn found(&mut self, node: &'a Node) {
        if let Some(lookups) = &mut self.lookups {
            lookups.entry(node).is_found = true;
        }
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        let Some(lookups) = &mut self.lookups else {
            return;
        };
        let searches = lookups.searches;
        if node.slot().is_none() {
            let lookup = lookups.entry(node);
            if searches && !lookup.is_found && lookup.near.is_none() {
                lookup.near = near();
            }
        } else if lookups.includes_slots
            && let Some(near) = near()
        {
            lookups.entry(node).near.get_or_insert(near);
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.has_doubted = true;
        if gap.kind == GapKind::Unanswered {
            self.unanswered.get_or_insert(gap);
        }
        if let Some(doubts) = &mut self.doubts
            && !gap.is_missing()
            && !doubts
                .iter()
                .any(|known| std::ptr::eq(known.node, gap.node))
        {
            doubts.push(gap);
        }
    }
}
