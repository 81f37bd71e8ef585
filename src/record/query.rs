//! A rule at work on a stream of records.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;

use super::doubts::{DoubtObserver, Doubts};
use super::dropped_keys::DroppedKeys;
use super::rule::{Judgement, RecordEnv, Rule};
use super::this::{is_this, searches_this, this_is_no_text};
use super::{JobError, Record};
use crate::expr::{
    Code, Env, Evaluated, Expected, Gap, GapKind, Outcome, Program, Recorder, TestResult,
    near_spelling,
};
use crate::input::{CellUse, Metadata, advise_on_absent, advise_on_list};
use crate::syntax::{Diagnostic, Span};
use crate::value::{Kind, Value};

/// Looking for near spellings is slow, so it is done on the first records and then now and again,
/// and for the first few paths.
const SEARCHED_FIRST: u64 = 64;
const SEARCHED_EVERY: u64 = 4096;
const SEARCHED_PATHS: usize = 32;

/// Each input has a clone of the query. After this many searches in all, only an input's first record is searched.
const SEARCHED_IN_ALL: u64 = 1024;

/// Looking through a record's lists is slower still, so it is done only on an input's first few.
const LISTS_SEARCHED_FIRST: u64 = 4;

/// A rule as part of a [`Job`](super::Job), whose paths must be those of the query.
#[derive(Clone, Debug)]
pub struct RecordQuery {
    rule: Arc<Rule>,
    /// Where its slots start among the job's.
    first_slot: usize,
    is_strict: bool,
    /// See [`searches_this`].
    searches_this: bool,
    records: u64,
    /// How many records this query and its clones have searched for absent slots.
    searches: Arc<AtomicU64>,
    /// The slots that no record has had yet.
    absent_slots: Vec<(usize, Span)>,
    dropped_keys: DroppedKeys,
}

impl From<Rule> for RecordQuery {
    fn from(rule: Rule) -> Self {
        let slots = rule.slots_read().map(|(slot, span)| (slot, span.clone()));
        let absent_slots = slots.unique_by(|(slot, _)| *slot).collect();
        RecordQuery {
            dropped_keys: DroppedKeys::of(&rule),
            searches_this: searches_this([&rule.node], &rule.program),
            rule: Arc::new(rule),
            first_slot: 0,
            is_strict: false,
            records: 0,
            searches: Arc::default(),
            absent_slots,
        }
    }
}

impl RecordQuery {
    /// Makes a doubtful record the end of the input.
    pub fn strict(self, is_strict: bool) -> Self {
        RecordQuery { is_strict, ..self }
    }

    /// For a job whose paths are those of `first`, and then those of this query.
    pub fn after(self, first: &RecordQuery) -> Self {
        RecordQuery {
            first_slot: first.first_slot + first.rule.program.slots.len(),
            ..self
        }
    }

    /// The paths that the rule reads.
    pub fn paths(&self) -> Vec<Vec<String>> {
        self.rule.paths().map(<[String]>::to_vec).collect()
    }

    /// Whether the rule holds, however doubtful that is.
    #[inline(always)]
    pub fn test(&mut self, record: &Record<'_>, doubts: &mut Doubts) -> Result<bool, JobError> {
        self.check_search(record)?;
        if record.is_list() {
            self.check_list(record, "exists")?;
        }
        let mut observer = self.observer(record, doubts);
        match self
            .program()
            .answer(&self.rule.node, &mut self.data(record), &mut observer)
        {
            Ok(TestResult { holds, doubt: None }) => Ok(holds),
            Ok(TestResult {
                holds,
                doubt: Some(gap),
            }) => self.check_doubt(gap, record).map(|()| holds),
            Err(limit) => Err(past_limit(limit)),
        }
    }

    /// The value of the expression; none for a gap, or for a single value that a doubtful test chose.
    #[inline]
    pub fn value<'a>(
        &'a mut self,
        record: &Record<'a>,
        doubts: &mut Doubts,
    ) -> Result<Option<Value<'a>>, JobError> {
        Ok(usable(self.evaluate(record, doubts)?).ok())
    }

    /// As [`value`](Self::value), with the gap and the doubt.
    #[inline(always)]
    pub(super) fn evaluate<'a>(
        &'a mut self,
        record: &Record<'a>,
        doubts: &mut Doubts,
    ) -> Result<Evaluated<'a>, JobError> {
        self.check_search(record)?;
        if record.is_list() {
            self.check_list(record, "map")?;
        }
        self.check_dropped_keys(record, doubts)?;
        let mut observer = self.observer(record, doubts);
        let evaluated = self
            .program()
            .evaluate(&self.rule.node, &mut self.data(record), &mut observer)
            .map_err(past_limit)?;
        let gap = evaluated
            .outcome
            .as_ref()
            .err()
            .inspect(|gap| observer.count(**gap));
        gap.or(evaluated.doubt.as_ref())
            .map_or(Ok(()), |gap| self.check_doubt(*gap, record))?;
        Ok(evaluated)
    }

    /// Tallies the constant keys that the expression drops and this record lacks. A table must have them.
    #[inline]
    pub(crate) fn check_dropped_keys(
        &mut self,
        record: &Record<'_>,
        doubts: &mut Doubts,
    ) -> Result<(), JobError> {
        if self.dropped_keys.is_empty() {
            return Ok(());
        }
        self.dropped_keys.look_in(record, self.first_slot, doubts)
    }

    /// As [`value`](Self::value), for a record that nothing depends on. It tallies nothing, and gives none for an error.
    #[cfg(feature = "cli")]
    pub(crate) fn untallied_value<'a>(&'a self, record: &Record<'a>) -> Option<Value<'a>> {
        let evaluated = self
            .program()
            .evaluate(&self.rule.node, &mut self.data(record), &mut ())
            .ok()?;
        usable(evaluated).ok()
    }

    /// The value of the expression. A gap or a doubt makes the record bad.
    #[inline]
    pub fn sure_value<'a>(&'a self, record: &Record<'a>) -> Result<Value<'a>, JobError> {
        self.check_search(record)?;
        let evaluated = self
            .program()
            .evaluate(&self.rule.node, &mut self.data(record), &mut ())
            .map_err(past_limit)?;
        let value = evaluated.doubt.map_or(evaluated.outcome, Err);
        value.map_err(|gap| {
            self.check_doubt(gap, record)
                .err()
                .unwrap_or_else(|| JobError::Bad(self.describe(gap, record)))
        })
    }

    /// Whether the rule holds, with the reason for any doubt, and with `explains` the whole tree.
    pub fn judge(
        &mut self,
        record: &Record<'_>,
        explains: bool,
        doubts: &mut Doubts,
    ) -> Result<Judgement, JobError> {
        self.check_search(record)?;
        let mut observer = self.observer(record, doubts);
        let answer = self
            .program()
            .answer(&self.rule.node, &mut self.data(record), &mut observer)
            .map_err(past_limit)?;
        match answer.doubt {
            None if !explains => {
                return Ok(Judgement {
                    holds: answer.holds,
                    doubt: None,
                    explanation: None,
                });
            }
            doubt => doubt.map_or(Ok(()), |gap| self.check_doubt(gap, record))?,
        }
        let mut judgement = self.rule.judge(self.data(record)).map_err(past_limit)?;
        if let (Some(gap), Some(doubt)) = (answer.doubt, &mut judgement.doubt)
            && let Some(advice) = self.advice_on(gap, record)
        {
            *doubt = doubt.clone().help(advice);
        }
        Ok(if explains {
            judgement
        } else {
            Judgement {
                explanation: None,
                ..judgement
            }
        })
    }

    fn program(&self) -> &Program {
        &self.rule.program
    }

    #[inline]
    fn data<'a>(&self, record: &Record<'a>) -> impl Env<'a> {
        let first_slot = self.first_slot;
        RecordEnv::new(
            &self.rule,
            #[inline(always)]
            move |slot| record.slot(first_slot + slot),
            record,
        )
    }

    #[inline]
    fn observer<'d>(
        &mut self,
        record: &'d Record<'_>,
        doubts: &'d mut Doubts,
    ) -> DoubtObserver<'d> {
        let searches = is_worth_searching(self.records);
        self.records += 1;
        if !self.absent_slots.is_empty() {
            self.look_for_absent(record, searches, doubts);
        }
        DoubtObserver {
            doubts,
            input: record.input(),
            line: record.line(),
            serial: self.records,
            searches,
        }
    }

    /// This is done apart from the evaluation, which may never reach a path.
    fn look_for_absent(&mut self, record: &Record<'_>, searches: bool, doubts: &mut Doubts) {
        let is_early = searches && self.searches.fetch_add(1, Ordering::Relaxed) < SEARCHED_IN_ALL;
        let is_sampled = (self.records - 1).is_multiple_of(SEARCHED_EVERY);
        let searches = is_early || is_sampled;
        let searches_lists = is_early && self.records <= LISTS_SEARCHED_FIRST;
        let mut searched = 0;
        self.absent_slots.retain(|(slot, span)| {
            let is_there = record.slot(self.first_slot + slot).is_some();
            if is_there {
                doubts.found(span);
            } else if searches {
                searched += 1;
                let keys = self.rule.program.slots[*slot].keys();
                let near = || {
                    if searched <= SEARCHED_PATHS {
                        near_spelling(span, keys, &record.value())
                    } else {
                        None
                    }
                };
                doubts.missed(span, near);
                if searches_lists && searched <= SEARCHED_PATHS {
                    doubts.advise(span, || advise_on_absent(keys, record));
                }
            }
            !is_there
        });
    }

    /// Refuses `this contains …` in a log, where it reads as a search of the line and would test the keys.
    #[inline(always)]
    fn check_search(&self, record: &Record<'_>) -> Result<(), JobError> {
        if self.searches_this && record.is_of_log_with_fields() {
            return Err(this_is_no_text());
        }
        Ok(())
    }

    /// Refuses a list where the rule reads fields, since no answer would then say anything about its elements.
    /// `operator` is the one that the advice goes through them with.
    #[cold]
    fn check_list(&self, record: &Record<'_>, operator: &str) -> Result<(), JobError> {
        let keys = |slot: usize| self.program().slots[slot].keys();
        let is_field = |slot| !keys(slot).is_empty() && Metadata::at(keys(slot)).is_none();
        let fields = self
            .rule
            .slots_read()
            .filter(|(slot, _)| is_field(*slot))
            .map(|(_, span)| span)
            .collect_vec();
        let Some(first) = fields.first() else {
            return Ok(());
        };
        let reads_whole = self
            .rule
            .slots_read()
            .any(|(slot, _)| keys(slot).is_empty());
        // A rule that also looks at `this` may be meant for both lists and objects.
        if reads_whole {
            let evaluated =
                self.program()
                    .evaluate(&self.rule.node, &mut self.data(record), &mut ());
            if evaluated
                .is_ok_and(|evaluated| evaluated.doubt.is_none() && evaluated.outcome.is_ok())
            {
                return Ok(());
            }
        }
        let rewritten = if reads_whole {
            None
        } else {
            for_each_element(&self.rule.node.span, &fields)
        };
        Err(JobError::Bad(format!(
            "this record is a list, and has no field {}; to read its elements, write `this {operator} ({})`",
            Diagnostic::quoted(&first.brief()),
            rewritten.unwrap_or_else(|| "x => …".into()),
        )))
    }

    /// Ends the input at a doubt that must not pass.
    #[cold]
    fn check_doubt(&self, gap: Gap<'_>, record: &Record<'_>) -> Result<(), JobError> {
        if let GapKind::WrongType(_, need) = gap.kind {
            let blamed = match need {
                Expected::A(Kind::Time) => CellUse::AsTime,
                Expected::TimeInFormat => CellUse::InFormat,
                _ => CellUse::AsOther,
            };
            if need == Expected::A(Kind::Text)
                && is_this(gap.node, self.program())
                && record.is_of_log_with_fields()
            {
                return Err(this_is_no_text());
            }
            let usage = |slot| match gap.node.code {
                Code::Slot(own) if self.first_slot + own == slot => blamed,
                _ => CellUse::Unknown,
            };
            if let Some(advice) = record.notation_advice(usage) {
                return Err(JobError::End(advice));
            }
        }
        if self.is_strict {
            Err(JobError::End(self.describe(gap, record)))
        } else {
            Ok(())
        }
    }

    /// The gap on one line, with a near spelling.
    fn describe(&self, gap: Gap<'_>, record: &Record<'_>) -> String {
        let mut recorder = Recorder::default();
        if gap.kind == GapKind::Absent {
            _ = self
                .program()
                .evaluate(&self.rule.node, &mut self.data(record), &mut recorder);
        }
        let near = recorder.near(gap.node).map(Diagnostic::did_you_mean);
        match self.advice_on(gap, record).or(near) {
            Some(advice) => format!("{gap}; {advice}"),
            None => gap.to_string(),
        }
    }

    /// What to do about a gap that the records of a list in this one would not have.
    fn advice_on(&self, gap: Gap<'_>, record: &Record<'_>) -> Option<String> {
        match (gap.kind, &gap.node.code) {
            (GapKind::Absent, Code::Slot(slot)) => {
                advise_on_absent(self.program().slots[*slot].keys(), record)
            }
            (GapKind::WrongType(Kind::List, _), _) if is_this(gap.node, self.program()) => {
                advise_on_list(record)
            }
            _ => None,
        }
    }
}

/// The value, or the gap that there is in its place or that a test on the way to it met.
#[inline(always)]
pub(super) fn usable(evaluated: Evaluated<'_>) -> Outcome<'_> {
    match (evaluated.outcome, evaluated.doubt) {
        (Ok(value), Some(gap)) if !shows_its_gaps(&value) => Err(gap),
        (outcome, _) => outcome,
    }
}

/// A list or an object is doubtful for each absent member, which shows as null in it.
fn shows_its_gaps(value: &Value<'_>) -> bool {
    matches!(value, Value::List(_) | Value::Object(_))
}

/// A rule of one line, with `x.` before each of its fields. Gives none if a function reads one of them.
fn for_each_element(rule: &Span, fields: &[&Span]) -> Option<String> {
    let text = rule.source().text().trim_end();
    if text.contains('\n')
        || fields
            .iter()
            .any(|field| field.source().text() != rule.source().text())
    {
        return None;
    }
    let mut rewritten = text.to_owned();
    for start in fields
        .iter()
        .map(|field| field.range().start)
        .unique()
        .sorted()
        .rev()
    {
        let start = text.len() - text[start..].trim_start_matches(['(', ' ']).len();
        let this = if text[start..].starts_with("this.") {
            "this.".len()
        } else {
            0
        };
        rewritten.replace_range(start..start + this, "x.");
    }
    Some(rewritten)
}

/// Whether to look for near spellings in the record that has this many before it.
#[inline]
pub(crate) fn is_worth_searching(records: u64) -> bool {
    records < SEARCHED_FIRST || records.is_multiple_of(SEARCHED_EVERY)
}

#[cold]
/// A limit ends the input, and a table's failure only makes the record bad.
fn past_limit(gap: Gap<'_>) -> JobError {
    if gap.is_of_table() {
        JobError::Bad(gap.to_string())
    } else {
        JobError::End(gap.to_string())
    }
}
