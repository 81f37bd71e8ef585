//! Saves and restores a processor, and moves its state to another set of patterns and statements.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::stored::{
    Envelope, NameAndText, PROCESSOR, SavedMatcher, SavedProcessor, SavedRecord, SavedValue,
};
use super::{EventProcessor, Layout, RecordOrigin};
use crate::events::epl::RunningStatements;
use crate::events::pattern::{PatternMatcher, Projected};
use crate::spec::queries::NamedPattern;
use crate::spec::queries::pattern::title;
use crate::syntax::Diagnostic;

fn key(named: &NamedPattern) -> NameAndText {
    (named.name.text.clone(), named.pattern.span.text().into())
}

impl EventProcessor {
    pub fn save(&self) -> Vec<u8> {
        let waiting = self
            .waiting
            .iter()
            .map(|((time, _), (origin, record))| SavedRecord {
                time: time.as_nanosecond(),
                input: origin.input.to_string(),
                line: origin.line,
                position: origin.position,
                record: SavedValue::new(&record.fields().whole()),
            });
        let patterns = self
            .layout
            .patterns
            .iter()
            .map(key)
            .zip(self.matchers.iter().map(PatternMatcher::save))
            .collect();
        let saved = SavedProcessor {
            clock: self.clock.map(Timestamp::as_nanosecond),
            waiting: waiting.collect(),
            patterns,
        };
        PROCESSOR.seal(
            &saved,
            &if self.layout.statements.is_empty() {
                Vec::new()
            } else {
                self.statements.save(self.statements.latest)
            },
        )
    }

    /// Takes the state that `save` gave in place of its own, or fails and changes nothing. Gives a warning
    /// for each pattern whose runs have no place any more.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (saved, tail) = SavedProcessor::open(bytes)?;
        let statements = if tail.is_empty() {
            Ok(Default::default())
        } else {
            RunningStatements::restore(tail)
        };
        let (statements, mistakes) = statements.map_err(|diagnostics| diagnostics[0].clone())?;
        let (restored, mut warnings) = self.with(saved).ok_or_else(Envelope::damaged)?;
        *self = restored;
        warnings.extend(self.take_over_statements(statements));
        warnings.extend(mistakes.into_iter().map(|mistake| {
            mistake
                .warning()
                .help("this stored statement no longer compiles, so its windows are dropped")
        }));
        Ok(warnings)
    }

    fn with(&self, saved: SavedProcessor) -> Option<(EventProcessor, Vec<Diagnostic>)> {
        let mut processor = EventProcessor::new(self.layout.clone(), self.bounds);
        processor.clock = saved
            .clock
            .map(Timestamp::from_nanosecond)
            .transpose()
            .ok()?;
        for SavedRecord {
            time,
            input,
            line,
            position,
            record,
        } in saved.waiting
        {
            processor.arrivals += 1;
            let origin = RecordOrigin {
                input: input.into(),
                line,
                position,
                may_fire: true,
            };
            let record = Projected::new(&record.value()?, &self.layout.paths);
            processor.waiting.insert(
                (Timestamp::from_nanosecond(time).ok()?, processor.arrivals),
                (origin, record),
            );
        }
        let restore =
            |saved, named: &NamedPattern| PatternMatcher::restore(named.pattern.clone(), &saved);
        let warnings = processor.take_over(saved.patterns, restore, SavedMatcher::runs)?;
        Some((processor, warnings))
    }

    /// Goes on with other patterns. Those whose name and text are the same keep their runs.
    pub fn change_layout(&mut self, layout: Arc<Layout>) -> Vec<Diagnostic> {
        let old = std::mem::replace(self, EventProcessor::new(layout, self.bounds));
        self.clock = old.clock;
        self.arrivals = old.arrivals;
        for (order, (origin, record)) in old.waiting {
            let record = Projected::new(&record.fields().whole(), &self.layout.paths);
            self.waiting.insert(
                order,
                (
                    RecordOrigin {
                        may_fire: true,
                        ..origin
                    },
                    record,
                ),
            );
        }
        let states = old
            .layout
            .patterns
            .iter()
            .map(key)
            .zip(old.matchers)
            .collect();
        let carry = |matcher: PatternMatcher, named: &NamedPattern| {
            matcher.with_pattern(named.pattern.clone())
        };
        let warnings = self
            .take_over(states, carry, PatternMatcher::held)
            .unwrap_or_default();
        [warnings, self.take_over_statements(old.statements)].concat()
    }

    /// Forgets the clock and all that was timed by it, for events whose time is to come from elsewhere.
    pub fn restart(&mut self) -> Option<Diagnostic> {
        if self.rewind() {
            return None;
        }
        let old = std::mem::replace(self, EventProcessor::new(self.layout.clone(), self.bounds));
        self.waiting = old.waiting;
        self.arrivals = old.arrivals;
        Some(
            Diagnostic::unplaced(
                "events take their time from elsewhere, so open runs and windows are dropped",
            )
            .warning(),
        )
    }

    fn take_over<S>(
        &mut self,
        states: Vec<(NameAndText, S)>,
        revive: impl Fn(S, &NamedPattern) -> Option<PatternMatcher>,
        runs: impl Fn(&S) -> usize,
    ) -> Option<Vec<Diagnostic>> {
        let mut states = states.into_iter().rev().into_group_map();
        for (named, matcher) in self.layout.patterns.iter().zip(&mut self.matchers) {
            if let Some(state) = states.get_mut(&key(named)).and_then(Vec::pop) {
                *matcher = revive(state, named)?;
            }
        }
        self.recount();
        if let Some(index) = &self.layout.index {
            self.holders.rebuild(index, &self.matchers);
        }
        let lost = states
            .iter()
            .map(|((name, _), left)| (name, left.iter().map(&runs).sum::<usize>()));
        let warning = |(name, runs): (&String, usize)| {
            let named = title(name);
            Diagnostic::unplaced(format!(
                "{named} has changed or gone, so its open runs are dropped: {runs}"
            ))
            .warning()
        };
        Some(
            lost.filter(|(_, runs)| *runs > 0)
                .sorted()
                .map(warning)
                .collect(),
        )
    }
}
