//! Tests terms against a run and the event that it might take.

use jiff::Timestamp;

use super::event::{Fields, KeptEvent};
use super::list::Bound;
use super::totals::{DistinctValues, Total};
use crate::expr::{Env, Explanation, Gap, Observer, Recorder, TestResult};
use crate::spec::queries::pattern::{CURRENT, FIRST, LAST, ListAggregate, PatternRead, Position};
use crate::spec::queries::pattern::{Compared, NumberComparison, SequencePattern, Term};
use crate::value::{Number, Value};

/// The event under test, and the step or negation that it would stand for.
pub(super) type Tested<'a> = Option<(usize, &'a Fields<'a>)>;

pub(super) struct PatternScope<'a> {
    pub pattern: &'a SequencePattern,
    pub bound: &'a [Bound],
    pub candidate: Tested<'a>,
    pub now: Timestamp,
    /// The list that a term is going through, with its elements up to the one at hand.
    pub passing: Option<(usize, Vec<&'a KeptEvent>)>,
}

impl<'a> PatternScope<'a> {
    #[inline]
    pub fn new(
        pattern: &'a SequencePattern,
        bound: &'a [Bound],
        candidate: Tested<'a>,
        now: Timestamp,
    ) -> Self {
        PatternScope {
            pattern,
            bound,
            candidate,
            now,
            passing: None,
        }
    }

    /// Whether all of `terms` hold. It fails only where one passes a limit.
    ///
    /// Where that answer is doubtful, `in_doubt` is given the gap and the answer.
    #[inline]
    pub fn all<'t: 'a, O: Observer<'a>>(
        &mut self,
        mut terms: impl Iterator<Item = &'t Term>,
        observer: &mut O,
        in_doubt: impl FnOnce(&mut O, Gap<'a>, bool),
    ) -> Result<bool, Gap<'a>> {
        while let Some(term) = terms.next() {
            match self.answer(term, observer)? {
                TestResult {
                    holds: true,
                    doubt: None,
                } => {}
                TestResult {
                    holds: false,
                    doubt: None,
                } => return Ok(false),
                TestResult {
                    holds,
                    doubt: Some(gap),
                } => {
                    let answer = self.settle(holds, gap, terms, observer)?;
                    if let Some(gap) = answer.doubt {
                        in_doubt(observer, gap, answer.holds);
                    }
                    return Ok(answer.holds);
                }
            }
        }
        Ok(true)
    }

    /// The answer of a comparison, where both of its sides are short numbers near at hand.
    #[inline(always)]
    pub fn compare(&self, term: &NumberComparison) -> Option<bool> {
        let order = self.number(&term.left)?.cmp(&self.number(&term.right)?);
        Some(term.comparison.accepts(order))
    }

    #[inline(always)]
    fn number(&self, side: &Compared) -> Option<Number> {
        match *side {
            Compared::Constant(number) => Some(number),
            Compared::Field { step, at, field } => self.nearest(step, at)?.number(field),
        }
    }

    /// Goes on after a doubtful term. As in any `and`, a later term that is surely false makes the whole sure.
    #[cold]
    fn settle<'t: 'a>(
        &mut self,
        mut holds: bool,
        mut gap: Gap<'a>,
        later: impl Iterator<Item = &'t Term>,
        observer: &mut impl Observer<'a>,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        for term in later {
            // After a false the answer is known, so the other terms are tested unobserved and cannot fail.
            let answer = if holds {
                Some(self.answer(term, observer)?)
            } else {
                self.answer(term, &mut ()).ok()
            };
            match answer {
                Some(
                    sure @ TestResult {
                        holds: false,
                        doubt: None,
                    },
                ) => return Ok(sure),
                Some(TestResult {
                    holds: false,
                    doubt: Some(decisive),
                }) if holds => {
                    holds = false;
                    gap = decisive;
                }
                _ => {}
            }
        }
        Ok(TestResult {
            holds,
            doubt: Some(gap),
        })
    }

    #[inline(always)]
    fn answer(
        &mut self,
        term: &'a Term,
        observer: &mut impl Observer<'a>,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        match term.for_each {
            None => self.pattern.program.answer(&term.node, self, observer),
            Some((step, first)) => self.answer_for_each(term, step, first, observer),
        }
    }

    /// The first of `terms` that does not hold, with its values.
    pub fn explain<'t: 'a>(
        mut self,
        terms: impl Iterator<Item = &'t Term>,
    ) -> Option<Box<Explanation>> {
        let mut recorder = Recorder::default();
        let holds = self
            .all(terms, &mut recorder, |_, _, _| {})
            .unwrap_or(false);
        if holds {
            None
        } else {
            recorder.explanation().map(Box::new)
        }
    }

    #[inline(never)]
    fn answer_for_each(
        &mut self,
        term: &'a Term,
        step: usize,
        first: usize,
        observer: &mut impl Observer<'a>,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        let mut whole = TestResult {
            holds: true,
            doubt: None,
        };
        for (index, event) in self.bound[step].events().into_iter().enumerate() {
            self.passing.get_or_insert((step, Vec::new())).1.push(event);
            if whole.holds && index + 1 >= first {
                let answer = self.pattern.program.answer(&term.node, self, observer);
                let answer = answer.inspect_err(|_| self.passing = None)?;
                if !answer.holds || whole.doubt.is_none() {
                    whole = answer;
                }
            }
        }
        self.passing = None;
        Ok(whole)
    }

    #[inline]
    fn taken(&self, step: usize) -> usize {
        self.bound.get(step).map_or(0, |bound| bound.count)
    }

    /// From 1, with the candidate as the last; 0 for what lies before the first.
    #[inline]
    fn index(&self, step: usize, at: Position) -> usize {
        match (at, &self.passing) {
            (Position::Nth(nth), _) => nth,
            (Position::Back(back), Some((list, passed))) if *list == step => {
                passed.len().saturating_sub(back)
            }
            (Position::Back(back) | Position::FromLast(back), _) => {
                self.length(step).saturating_sub(back)
            }
        }
    }

    #[inline]
    fn length(&self, step: usize) -> usize {
        self.taken(step) + usize::from(self.candidate_of(step).is_some())
    }

    #[inline]
    fn candidate_of(&self, step: usize) -> Option<&Fields<'a>> {
        self.candidate
            .filter(|(own, _)| *own == step)
            .map(|(_, fields)| fields)
    }

    /// The event at a position, if it is the candidate or at an end of its step, as nearly all that are read are.
    #[inline(always)]
    fn nearest(&self, step: usize, at: Position) -> Option<Fields<'a>> {
        let event = match (at, self.candidate_of(step), self.bound.get(step)) {
            (FIRST, _, Some(bound)) => bound.first(),
            _ if self.passing.is_some() => return None,
            (FIRST | CURRENT, Some(candidate), _) => return Some(*candidate),
            (Position::Back(1), Some(_), Some(bound)) | (LAST, None, Some(bound)) => {
                &bound.last.event
            }
            _ => return None,
        };
        Some(event.record.fields())
    }

    #[inline(never)]
    fn field(&self, step: usize, index: usize, field: usize) -> Option<Value<'a>> {
        let taken = self.taken(step);
        let event = match (index, &self.passing) {
            (0, _) => return None,
            _ if index == taken + 1 => return self.candidate_of(step)?.get(field),
            _ if index > taken => return None,
            (1, _) => self.bound[step].first(),
            (_, Some((list, passed))) if *list == step && index <= passed.len() => {
                passed[index - 1]
            }
            _ => self.bound[step].before_last(taken - index),
        };
        event.record.fields().get(field)
    }

    fn range(&self, step: usize, from: Position, to: Position) -> std::ops::Range<usize> {
        self.index(step, from).max(1)..self.index(step, to).min(self.length(step)) + 1
    }

    #[inline(never)]
    fn other(&self, read: &PatternRead) -> Option<Value<'a>> {
        match (read, self.candidate) {
            (PatternRead::Latest { field }, Some((_, fields))) => fields.get(*field),
            (PatternRead::Latest { field }, None) => {
                self.bound.last()?.last.event.record.fields().get(*field)
            }
            _ => self.several(*read),
        }
    }

    fn several(&self, read: PatternRead) -> Option<Value<'a>> {
        let (step, [from, to]) = read.places()?;
        let range = self.range(step, from, to);
        let taken = self.taken(step);
        let PatternRead::Column { field, total, .. } = read else {
            return Some(range.len().into());
        };
        let has_candidate = range.contains(&(taken + 1));
        if total == Some(ListAggregate::Distinct) {
            let count = match self.bound.get(step) {
                Some(bound) if range.end > taken => {
                    let candidate = if has_candidate {
                        self.candidate_of(step)
                    } else {
                        None
                    };
                    bound.distinct(&self.pattern.steps[step], field, taken, candidate)
                }
                _ => DistinctValues::count(self.column(step, range, field).into_iter()),
            };
            return Some(count.into());
        }
        let total = if range.end > taken { total } else { None };
        let running = total.and_then(|aggregate| {
            let place = self.pattern.steps[step]
                .totals
                .iter()
                .position(|own| *own == (aggregate, field))?;
            let Total::Number(so_far) = &self.bound.get(step)?.totals[place] else {
                return None;
            };
            if !has_candidate {
                return aggregate.result(so_far, taken);
            }
            let with_candidate =
                aggregate.add(so_far.clone(), self.field(step, taken + 1, field)?)?;
            aggregate
                .result(&with_candidate, taken + 1)
                .map(Value::into_owned)
        });
        running.or_else(|| {
            Some(Value::List(
                self.column(step, range, field).into_iter().collect(),
            ))
        })
    }

    /// A field of the elements in a range, with null where one lacks it.
    fn column(&self, step: usize, range: std::ops::Range<usize>, field: usize) -> Vec<Value<'a>> {
        let earlier = self
            .bound
            .get(step)
            .into_iter()
            .flat_map(Bound::backwards)
            .map(|event| event.record.fields());
        let backwards = self.candidate_of(step).copied().into_iter().chain(earlier);
        let wanted = backwards
            .skip(self.length(step) + 1 - range.end)
            .take(range.len());
        let mut values: Vec<_> = wanted
            .map(|fields| fields.get(field).unwrap_or_default())
            .collect();
        values.reverse();
        values
    }
}

impl<'a> Env<'a> for PatternScope<'a> {
    #[inline(always)]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        match self.pattern.reads[slot] {
            PatternRead::Field { step, at, field } if let Some(fields) = self.nearest(step, at) => {
                fields.get(field)
            }
            PatternRead::Field { step, at, field } => self.field(step, self.index(step, at), field),
            ref read => self.other(read),
        }
    }

    fn now(&mut self) -> Timestamp {
        self.now
    }
}
