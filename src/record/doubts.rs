//! What a rule found amiss over many records: paths that none had, wrong types, divisions by zero.

use std::fmt;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::expr::{Code, Gap, GapKind, Node, Observer};
use crate::syntax::{Diagnostic, Span};
use crate::value::{Kind, Value};

/// The warnings of one kind that are given at the end.
const MOST_WARNINGS: usize = 20;

/// Input that may never end gets a summary after each so many records.
const SUMMARY_EVERY: u64 = 10_000;

/// A tally of what a [`RecordQuery`](super::RecordQuery) found amiss, in a block of records or in all so far.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    paths: IndexMap<Span, Presence, RandomState>,
    gaps: IndexMap<Span, Vec<Tally>, RandomState>,
    /// See [`advise_on_types`](Self::advise_on_types).
    type_advice: Option<String>,
    /// Whether the rest of an input was left unread.
    is_partial: bool,
    /// The number of records at the last interim summary.
    summarised: u64,
}

#[derive(Clone, Debug, Default)]
struct Presence {
    is_found: bool,
    near: Option<String>,
    /// What to do, where the records of a list in some record have the path.
    advice: Option<String>,
    /// Whether a near spelling has been looked for.
    is_searched: bool,
    /// Whether an interim summary has named it.
    is_reported: bool,
}

/// What is amiss with a value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum DoubtKind {
    Gap(GapKind),
    /// The doubtful answer let a step take an event, or kept a negation from forbidding one.
    GapForMatch(GapKind),
    /// An aggregate of numbers left the value out.
    LeftOut(Kind),
    /// An aggregate's calculation met an absent or null value.
    Incomplete(GapKind),
}

/// Reads after the text that is to blame.
impl fmt::Display for DoubtKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DoubtKind::Gap(kind) => kind.fmt(f),
            DoubtKind::GapForMatch(kind) => write!(
                f,
                "{kind}, and the doubtful answer went in favour of a match"
            ),
            DoubtKind::LeftOut(kind) => write!(f, "is {kind}, which the aggregate left out"),
            DoubtKind::Incomplete(kind) => {
                write!(f, "{kind}, so the aggregate left the record out")
            }
        }
    }
}

#[derive(Clone, Debug)]
struct Tally {
    kind: DoubtKind,
    records: u64,
    first: (Arc<str>, u64),
    /// The first value, where the message shows it.
    example: Option<String>,
    /// The record that was counted last.
    serial: u64,
    /// Whether an interim summary has named it.
    is_reported: bool,
}

impl Tally {
    fn describe(&self, span: &Span) -> String {
        let Tally {
            kind,
            records,
            first: (input, line),
            ..
        } = self;
        let example = self.example.as_ref().map(|value| format!(": {value}"));
        let example = example.unwrap_or_default();
        match records {
            1 => format!(
                "{} {kind}, in 1 record, at {input}:{line}{example}",
                quoted(span)
            ),
            _ => format!(
                "{} {kind}, in {records} records, first at {input}:{line}{example}",
                quoted(span)
            ),
        }
    }

    /// A stream's shards take a block's records out of their order.
    fn note_place(&mut self, input: &str, line: u64) {
        if line < self.first.1 && *input == *self.first.0 {
            self.first.1 = line;
        }
    }
}

impl Doubts {
    /// Takes in the tally of the next block. Gives a warning for each path that is still absent and now has
    /// a near spelling.
    pub fn merge(&mut self, next: Doubts) -> Vec<Diagnostic> {
        let mut warnings = Vec::<Diagnostic>::new();
        self.is_partial |= next.is_partial;
        self.type_advice = self.type_advice.take().or(next.type_advice);
        for (
            span,
            Presence {
                is_found,
                near,
                advice,
                ..
            },
        ) in next.paths
        {
            let known = self.paths.entry(span.clone()).or_default();
            known.is_found |= is_found;
            known.advice = known.advice.take().or(advice);
            if !known.is_found && known.near.is_none() && near.is_some() {
                let warning = Diagnostic::new(&span, format!("{} is absent", quoted(&span)))
                    .suggest(near.as_ref());
                // Each word of `x-request-id` is a path of its own, and one hint serves them all.
                if !warnings.iter().any(|earlier| earlier.help == warning.help) {
                    warnings.push(warning.warning());
                }
                known.near = near;
            }
        }
        for (span, tallies) in next.gaps {
            let known = self.gaps.entry(span).or_default();
            for tally in tallies {
                match known.iter_mut().find(|known| known.kind == tally.kind) {
                    Some(known) => {
                        known.records += tally.records;
                        known.note_place(&tally.first.0, tally.first.1);
                    }
                    None => known.push(tally),
                }
            }
        }
        warnings
    }

    /// Forgets the gaps that were first met after this line, where the reading stops.
    pub fn stop_at(&mut self, line: u64) {
        for tallies in self.gaps.values_mut() {
            tallies.retain(|tally| tally.first.1 <= line);
        }
        self.is_partial = true;
    }

    /// The warnings for the end of the input.
    pub fn summary(&self) -> impl Iterator<Item = Diagnostic> {
        let which = if self.is_partial {
            " that was read"
        } else {
            ""
        };
        let absent = absence_warnings(self.absent(), which);
        let counted = self
            .gaps
            .iter()
            .flat_map(|(span, tallies)| tallies.iter().map(|tally| tally.describe(span)));
        absent.chain(counted.unique().take(MOST_WARNINGS).map(warning))
    }

    /// For input that may never end, of which there have been this many records. After each 10,000 it gives
    /// the warnings that it has not given before.
    pub fn interim_summary(&mut self, records: u64) -> Vec<Diagnostic> {
        if records / SUMMARY_EVERY == self.summarised / SUMMARY_EVERY {
            return Vec::new();
        }
        self.summarised = records;
        let absent = self.absent().filter(|(_, path)| !path.is_reported);
        let mut warnings = absence_warnings(absent, " so far").collect_vec();
        for path in self.paths.values_mut() {
            path.is_reported = true;
        }
        warnings.extend(self.report_new_gaps());
        warnings
    }

    /// Gives a warning for each wrong type or other gap that has not had one.
    pub(crate) fn report_new_gaps(&mut self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (span, tallies) in &mut self.gaps {
            for tally in tallies.iter_mut().filter(|tally| !tally.is_reported) {
                tally.is_reported = true;
                warnings.push(Diagnostic::new(span, tally.describe(span)).warning());
            }
        }
        warnings.truncate(MOST_WARNINGS);
        warnings
    }

    /// Forgets all about the rules of these names, which have been replaced or removed.
    pub(crate) fn forget_sources<'n>(&mut self, names: impl Iterator<Item = &'n String>) {
        let names: foldhash::HashSet<_> = names.map(String::as_str).collect();
        self.paths
            .retain(|span, _| !names.contains(span.source().name()));
        self.gaps
            .retain(|span, _| !names.contains(span.source().name()));
    }

    pub(crate) fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_absent_paths(&self) -> bool {
        self.absent().next().is_some()
    }

    /// The paths that no record has had, wherever they are written.
    fn absent(&self) -> impl Iterator<Item = (&Span, &Presence)> {
        let found: foldhash::HashSet<_> = self
            .paths
            .iter()
            .filter(|(_, path)| path.is_found)
            .map(|(span, _)| span.text())
            .collect();
        self.paths
            .iter()
            .filter(move |(span, _)| !found.contains(span.text()))
    }

    #[inline]
    pub(crate) fn found(&mut self, path: &Span) {
        entry(&mut self.paths, path).is_found = true;
    }

    pub(crate) fn missed(&mut self, path: &Span, near: impl FnOnce() -> Option<String>) {
        let presence = entry(&mut self.paths, path);
        if !presence.is_found && presence.near.is_none() {
            presence.near = near();
        }
    }

    /// Keeps advice for a stream that comes to nothing, where a record has no type and those of a list in it do.
    pub(crate) fn advise_on_types(&mut self, advice: Option<String>) {
        self.type_advice = advice;
    }

    #[cfg(feature = "cli")]
    pub(crate) fn type_advice(&self) -> Option<&str> {
        self.type_advice.as_deref()
    }

    /// Keeps the first advice on a path, for the warning that no record has it.
    pub(crate) fn advise(&mut self, path: &Span, advice: impl FnOnce() -> Option<String>) {
        let presence = entry(&mut self.paths, path);
        if !presence.is_found && presence.advice.is_none() {
            presence.advice = advice();
        }
    }
}

/// `which` says which records lack the paths.
fn absence_warnings<'d>(
    paths: impl Iterator<Item = (&'d Span, &'d Presence)>,
    which: &'static str,
) -> impl Iterator<Item = Diagnostic> {
    let paths = paths.unique_by(|(span, _)| quoted(span));
    paths.take(MOST_WARNINGS).map(move |(span, presence)| {
        let warning = warning(format!("no record{which} has {}", quoted(span)));
        match &presence.advice {
            Some(advice) => warning.help(advice),
            None => warning,
        }
    })
}

fn quoted(span: &Span) -> String {
    Diagnostic::quoted(&span.brief())
}

fn warning(message: String) -> Diagnostic {
    Diagnostic::unplaced(message).warning()
}

/// Clones the span only when it is new, since threads would contend for its count of references.
#[inline]
fn entry<'m, T: Default>(map: &'m mut IndexMap<Span, T, RandomState>, span: &Span) -> &'m mut T {
    let index = map
        .get_index_of(span)
        .unwrap_or_else(|| map.insert_full(span.clone(), T::default()).0);
    &mut map[index]
}

/// Tallies the evaluation of one record.
pub(crate) struct DoubtObserver<'d> {
    pub doubts: &'d mut Doubts,
    pub input: &'d Arc<str>,
    pub line: u64,
    /// Tells this record from the others of its block.
    pub serial: u64,
    /// Whether to look for near spellings.
    pub searches: bool,
}

impl DoubtObserver<'_> {
    /// An absent or null value is ordinary, and is not counted.
    pub fn count(&mut self, gap: Gap<'_>) {
        if !gap.is_missing() {
            self.count_at(&gap.node.span, gap.kind);
        }
    }

    pub fn count_at(&mut self, span: &Span, kind: GapKind) {
        self.tally(span, DoubtKind::Gap(kind));
    }

    /// Counts a gap, even an ordinary one, whose doubtful answer has let a run go on.
    pub fn count_for_match(&mut self, gap: Gap<'_>) {
        self.tally(&gap.node.span, DoubtKind::GapForMatch(gap.kind));
    }

    /// Counts a value of this kind that an aggregate could not take.
    pub fn count_left_out(&mut self, span: &Span, kind: Kind) {
        self.tally(span, DoubtKind::LeftOut(kind));
    }

    /// As `count_left_out`, and keeps the first such value to show.
    pub fn count_left_out_value(&mut self, span: &Span, value: &Value<'_>) {
        let kind = DoubtKind::LeftOut(value.kind());
        self.tally(span, kind);
        let mut tallies = entry(&mut self.doubts.gaps, span).iter_mut();
        if let Some(tally) = tallies.find(|tally| tally.kind == kind) {
            tally.example.get_or_insert_with(|| value.brief());
        }
    }

    /// Counts an absent or null value that kept an aggregate's argument from being calculated.
    pub fn count_incomplete(&mut self, span: &Span, kind: GapKind) {
        self.tally(span, DoubtKind::Incomplete(kind));
    }

    fn tally(&mut self, span: &Span, kind: DoubtKind) {
        let tallies = entry(&mut self.doubts.gaps, span);
        match tallies.iter_mut().find(|tally| tally.kind == kind) {
            Some(tally) => {
                tally.records +=
                    u64::from(std::mem::replace(&mut tally.serial, self.serial) != self.serial);
                tally.note_place(self.input, self.line);
            }
            None => {
                let first = (self.input.clone(), self.line);
                tallies.push(Tally {
                    kind,
                    records: 1,
                    first,
                    example: None,
                    serial: self.serial,
                    is_reported: false,
                });
            }
        }
    }
}

/// Slots are left to the query, which looks at them on every record.
impl<'a> Observer<'a> for DoubtObserver<'_> {
    #[inline]
    fn found(&mut self, node: &'a Node) {
        self.doubts.found(&node.span);
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        if matches!(node.code, Code::Slot(_)) {
            return;
        }
        // The records that are searched may never reach this path, so its first miss is searched too.
        let presence = entry(&mut self.doubts.paths, &node.span);
        if (self.searches || !presence.is_searched) && !presence.is_found && presence.near.is_none()
        {
            presence.is_searched = true;
            presence.near = near();
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.count(gap);
    }
}
