//! What statements found amiss: properties that no event has had, and values of the wrong type.
//!
//! EPL makes null of both, and a null fires nothing, so a misspelt property would otherwise pass in silence.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::expr::near_spelling;
use crate::expr::{Gap, GapKind, Node, Observer};
use crate::record::{DoubtObserver, Doubts, is_worth_searching};
use crate::spec::queries::epl::CompiledSelect;
use crate::syntax::{Diagnostic, Span};
use crate::value::{Kind, Value};

/// Looking for near spellings is slow, so it is done for this many of the latest properties.
const SEARCHED_PATHS: usize = 32;

/// The doubts that statements have met, until they are taken out.
#[derive(Clone, Debug, Default)]
pub(crate) struct StatementDoubts {
    paths: Doubts,
    gaps: Vec<(Span, GapKind)>,
    left_out: Vec<(Span, Kind)>,
    /// The first doubt that a strict runtime does not let pass.
    strict_error: Option<Diagnostic>,
}

impl StatementDoubts {
    /// Adds them to a tally. Gives the first doubt that a strict runtime met.
    pub fn count(self, watch: &mut DoubtObserver<'_>) -> Option<Diagnostic> {
        watch.doubts.merge(self.paths);
        for (span, kind) in &self.gaps {
            watch.count_at(span, *kind);
        }
        for (span, kind) in &self.left_out {
            watch.count_left_out(span, *kind);
        }
        self.strict_error
    }
}

/// Collects the doubts of running statements.
#[derive(Clone, Debug, Default)]
pub(super) struct DoubtCollector {
    pub doubts: Option<Box<StatementDoubts>>,
    pub is_strict: bool,
}

impl DoubtCollector {
    fn doubts(&mut self) -> &mut StatementDoubts {
        self.doubts.get_or_insert_default()
    }

    /// A null is ordinary, and is not noted.
    pub fn note(&mut self, gap: Gap<'_>) {
        if !gap.is_missing() {
            push_once(&mut self.doubts().gaps, &gap.node.span, gap.kind);
        }
    }

    /// Takes the gap that has made a whole condition or value null. A `?` says that a property may be absent.
    #[cold]
    pub fn note_null(&mut self, gap: Gap<'_>) {
        self.note(gap);
        let is_required = gap.node.slot().is_some() && !gap.node.span.text().contains('?');
        let is_property = !gap.node.span.text().contains('(');
        if self.is_strict && (!gap.is_missing() || is_required && is_property) {
            let diagnostic = Diagnostic::new(&gap.node.span, gap.to_string());
            let help = format!("if that is allowed, write `{}?`", gap.node.span.brief());
            self.doubts()
                .strict_error
                .get_or_insert(if gap.is_missing() {
                    diagnostic.help(help)
                } else {
                    diagnostic
                });
        }
    }

    #[cold]
    pub fn note_left_out(&mut self, span: &Span, kind: Kind) {
        push_once(&mut self.doubts().left_out, span, kind);
        if self.is_strict {
            let message = format!("`{}` is {kind}, not a number", span.brief());
            self.doubts()
                .strict_error
                .get_or_insert(Diagnostic::new(span, message));
        }
    }
}

/// Keeps the list short where nothing takes the doubts out.
fn push_once<T: PartialEq>(list: &mut Vec<(Span, T)>, span: &Span, what: T) {
    if !list
        .iter()
        .any(|(own, known)| own == span && *known == what)
    {
        list.push((span.clone(), what));
    }
}

/// Notes the gaps that tests meet, and passes their answers on to another observer.
pub(super) struct NotingObserver<'n, O>(pub &'n mut DoubtCollector, pub &'n mut O);

impl<'a, O: Observer<'a>> Observer<'a> for NotingObserver<'_, O> {
    #[inline]
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.1.answered(node, holds);
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.0.note(gap);
    }
}

/// The properties that statements read of one stream, and that no event of it has had.
#[derive(Clone, Debug, Default)]
pub(super) struct MissingProperties {
    /// They are filed by their first key, so that an event costs the same however many statements there are.
    paths: IndexMap<String, Vec<(Vec<String>, Span)>, RandomState>,
    /// The number of events since a statement was last added.
    events: u64,
}

impl MissingProperties {
    pub fn add(&mut self, select: &CompiledSelect) {
        for (path, span) in select.fields_read() {
            let known = self.paths.entry(path[0].clone()).or_default();
            if !known.iter().any(|(own, _)| own == path) {
                known.push((path.to_vec(), span.clone()));
            }
        }
        self.events = 0;
    }

    pub fn remove(&mut self, select: &CompiledSelect) {
        for (path, span) in select.fields_read() {
            self.forget(&path[0], |_, own| own == span);
        }
    }

    #[inline]
    pub fn look(&mut self, event: &Value<'_>, collector: &mut DoubtCollector) {
        if self.paths.is_empty() {
            return;
        }
        let Value::Object(fields) = event else { return };
        for (key, value) in fields.iter() {
            self.forget(&key, |path, span| {
                let is_there = value.clone().at(&path[1..]).is_some();
                if is_there {
                    collector.doubts().paths.found(span);
                }
                is_there
            });
        }
        if is_worth_searching(self.events) {
            for (place, (path, span)) in self.paths.values().rev().flatten().enumerate() {
                let near = || {
                    if place < SEARCHED_PATHS {
                        near_spelling(span, path, event)
                    } else {
                        None
                    }
                };
                collector.doubts().paths.missed(span, near);
            }
        }
        self.events += 1;
    }

    fn forget(&mut self, key: &str, mut is_done: impl FnMut(&[String], &Span) -> bool) {
        let Some(paths) = self.paths.get_mut(key) else {
            return;
        };
        paths.retain(|(path, span)| !is_done(path, span));
        if paths.is_empty() {
            self.paths.swap_remove(key);
        }
    }
}
