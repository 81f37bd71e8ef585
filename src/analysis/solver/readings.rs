//! What a term reads as: a number, an instant, a duration, a size or a text. The axioms here tie those together.

use std::ops::Bound::{Excluded, Unbounded};

use super::circuit::Gate;
use super::linear::{Linear, Measure, Rational, number_value, rational};
use super::shape::{SHAPES, Shape, Shapes, looks_like_number};
use super::symbolic::Term;
use super::unknown::UnknownId;
use super::{Condition, Solver};
use crate::value::Value;
use crate::value::duration::SECOND;
use crate::value::time::PLAIN_EPOCH_SECONDS;

impl Solver {
    /// It has a meaning only where the term's shape has that reading. None for a constant that is too long.
    pub(super) fn reading(&mut self, term: Term, measure: Measure) -> Option<Linear> {
        match term {
            Term::Unknown(id) => {
                if measure == Measure::Instant {
                    self.count_epoch(id);
                }
                Some(self.variable(id, measure))
            }
            Term::Constant(position) => {
                self.constant_reading(&self.constants[position].clone(), measure)
            }
            Term::List(_) | Term::Object(_) if measure == Measure::Size => {
                Some(self.count_of_members(term))
            }
            _ => None,
        }
    }

    fn constant_reading(&mut self, value: &Value<'_>, measure: Measure) -> Option<Linear> {
        Some(match (measure, value) {
            (Measure::Instant, _) => Linear::whole(value.as_time()?.since_epoch().as_nanos()),
            (Measure::Duration, _) => Linear::whole(value.as_duration()?.as_nanos()),
            (Measure::Size, Value::List(list)) => Linear::whole(list.len()),
            (Measure::Size, Value::Object(object)) => Linear::whole(object.len()),
            (Measure::Size, _) => Linear::whole(value.as_str()?.chars().count()),
            (Measure::Rank, _) => self.rank(value.as_str()?).into(),
            _ => rational(value)?.into(),
        })
    }

    fn variable(&mut self, id: UnknownId, measure: Measure) -> Linear {
        if let Some(known) = self.unknowns[id.0].reading(measure) {
            return known.clone();
        }
        let anchor = self.anchor(id);
        let variable = Linear::from(self.add_real(measure, anchor));
        let unknown = &mut self.unknowns[id.0];
        unknown.readings.push((measure, variable.clone()));
        if matches!(measure, Measure::Size | Measure::Rank) {
            for (text, atom) in unknown.texts.clone() {
                self.link_text(id, &text, atom, measure);
            }
        }
        if measure == Measure::Size {
            let is_counted = self.at_most(&Linear::whole(0), &variable);
            self.circuit.require(anchor, is_counted);
            let has_any = self.at_most(&Linear::whole(1), &variable);
            let is_text = self.unknown_is(id, SHAPES.has_text - SHAPES.ordered);
            let is_empty = self.unknown_is(id, SHAPES.has_empty_text);
            let agrees = self.xor(has_any, is_empty);
            self.require(anchor, is_text, agrees);
            for field in self.unknowns[id.0].fields.clone().into_values() {
                self.link_field(id, field);
            }
        }
        variable
    }

    /// An object with a field is not empty.
    pub(super) fn link_field(&mut self, object: UnknownId, field: UnknownId) {
        if let Some(size) = self.unknowns[object.0].reading(Measure::Size).cloned() {
            let has_any = self.at_most(&Linear::whole(1), &size);
            let is_present = self.unknowns[field.0].is_present;
            self.require(is_present, is_present, has_any);
        }
    }

    /// A number in the range of epoch counts is also a time.
    fn count_epoch(&mut self, id: UnknownId) {
        /// More than a count's nanoseconds can change by when it is rounded.
        const SLACK: i64 = 1000;
        let unknown = &mut self.unknowns[id.0];
        if !unknown.shapes.meets(SHAPES.epoch) || std::mem::replace(&mut unknown.counts_epoch, true)
        {
            return;
        }
        let anchor = self.anchor(id);
        let number = self.variable(id, Measure::Number);
        let instant = self.variable(id, Measure::Instant);
        let has_number = self.unknown_is(id, SHAPES.has_number);
        let is_epoch = self.unknown_is(id, SHAPES.epoch);
        let mut ranges = Vec::new();
        for unit in [SECOND, 1_000_000, 1000, 1] {
            let nanos = number.times(&unit.into());
            let mut is_within = |slack: i64| {
                let low = Linear::whole(PLAIN_EPOCH_SECONDS.start * SECOND - slack);
                let high = Linear::whole(PLAIN_EPOCH_SECONDS.end * SECOND + slack);
                self.within(&nanos, &low, &high)
            };
            let is_inside = is_within(-SLACK);
            let is_near = is_within(SLACK);
            let is_count = self.and(has_number, is_inside);
            self.require(anchor, is_count, is_epoch);
            let error = instant.minus(&nanos);
            let agrees = self.within(&error, &Linear::whole(-SLACK), &Linear::whole(SLACK));
            ranges.push(self.and(is_near, agrees));
        }
        let is_in_a_range = self.any(ranges);
        self.require(anchor, is_epoch, is_in_a_range);
    }

    /// The number, time or duration with this reading. `sources` tell a date from its midnight.
    pub(super) fn quantity(&mut self, measure: Measure, linear: Linear, sources: &[Term]) -> Term {
        let (shapes, sources) = match measure {
            Measure::Instant => (SHAPES.time, sources),
            Measure::Duration => (SHAPES.duration, &[][..]),
            _ => match linear.as_constant().and_then(number_value) {
                Some(number) => return self.constant_term(&number),
                None => (SHAPES.number, &[][..]),
            },
        };
        let key = (measure, linear.clone(), sources.to_vec());
        if let Some(known) = self.memo.quantities.get(&key) {
            return *known;
        }
        let id = self.add_unknown(shapes, shapes);
        self.unknowns[id.0].readings.push((measure, linear));
        self.memo.quantities.insert(key, Term::Unknown(id));
        Term::Unknown(id)
    }

    pub(super) fn number(&mut self, linear: Linear) -> Term {
        self.quantity(Measure::Number, linear, &[])
    }

    /// Whether two terms have one text. It has a meaning only where both have text with no order of its own.
    pub(super) fn same_text(&mut self, a: Term, b: Term) -> Condition {
        let text = |term| Some(self.constant_of(term)?.as_str()?.to_owned());
        match (a, b, text(a), text(b)) {
            _ if a == b => Condition::TRUE,
            (_, _, Some(a), Some(b)) => (a == b).into(),
            (Term::Unknown(id), _, _, Some(text)) | (_, Term::Unknown(id), Some(text), _) => {
                self.text_is(id, &text)
            }
            (Term::Unknown(a), Term::Unknown(b), ..) => self.same_unknown_text(a.min(b), a.max(b)),
            _ => Condition::FALSE,
        }
    }

    pub(super) fn text_is(&mut self, id: UnknownId, text: &str) -> Condition {
        if let Some(known) = self.unknowns[id.0].texts.get(text) {
            return *known;
        }
        let atom = if text.is_empty() {
            self.unknown_is(id, SHAPES.has_empty_text)
        } else {
            self.atom(Gate::TextIs(id, text.into()), &[id]).0
        };
        if atom == Condition::FALSE {
            return atom;
        }
        let spellings = [Value::from(text), Value::Untyped(text.into())];
        let mut shapes = spellings.iter().map(Shape::of).collect::<Shapes>() | SHAPES.ordered;
        if text.trim_start_matches(['+', '-']).starts_with('0') {
            shapes = shapes | SHAPES.leading_zero;
        }
        let has_shape = self.unknown_is(id, shapes);
        self.require(atom, atom, has_shape);
        self.unknowns[id.0].texts.insert(text.into(), atom);
        for (measure, having) in [
            (Measure::Number, SHAPES.has_number),
            (Measure::Instant, SHAPES.has_instant - SHAPES.epoch),
            (Measure::Duration, SHAPES.has_duration),
        ] {
            if shapes.meets(having) {
                self.link_text(id, text, atom, measure);
            }
        }
        for measure in [Measure::Size, Measure::Rank] {
            if self.unknowns[id.0].reading(measure).is_some() {
                self.link_text(id, text, atom, measure);
            }
        }
        atom
    }

    /// An unknown that has a text reads as that text does.
    fn link_text(&mut self, id: UnknownId, text: &str, atom: Condition, measure: Measure) {
        let Some(reading) = self.constant_reading(&text.into(), measure) else {
            return;
        };
        let variable = self.variable(id, measure);
        let agrees = self.equal(&variable, &reading);
        self.require(atom, atom, agrees);
        if measure == Measure::Rank {
            let has_text = self.unknown_is(id, SHAPES.has_text - SHAPES.ordered);
            let is_there = self.and(has_text, agrees);
            self.require(self.anchor(id), is_there, atom);
        }
    }

    fn same_unknown_text(&mut self, a: UnknownId, b: UnknownId) -> Condition {
        let (atom, is_new) = self.atom(Gate::SameText(a, b), &[a, b]);
        if !is_new {
            return atom;
        }
        let terms = [Term::Unknown(a), Term::Unknown(b)];
        for (guard, may_be_same) in self.classify_pair(terms, may_have_one_text) {
            self.require(
                atom,
                guard,
                if may_be_same { Condition::TRUE } else { !atom },
            );
        }
        let are_empty = [a, b].map(|id| self.unknown_is(id, SHAPES.has_empty_text));
        let are_empty = self.all(are_empty);
        self.require(atom, are_empty, atom);
        for (measure, having) in [
            (Measure::Number, SHAPES.has_number),
            (Measure::Instant, SHAPES.has_instant - SHAPES.epoch),
            (Measure::Duration, SHAPES.has_duration),
        ] {
            let have = [a, b].map(|id| self.unknown_is(id, having & SHAPES.has_text));
            let applies = self.all([atom, have[0], have[1]]);
            let [a, b] = [a, b].map(|id| self.variable(id, measure));
            let agrees = self.equal(&a, &b);
            self.require(atom, applies, agrees);
        }
        atom
    }

    /// Whether a term's text matches a regex that covers it whole. It has a meaning only where there is text.
    pub(super) fn text_fits(&mut self, id: UnknownId, pattern: &str) -> Condition {
        let pattern = self.patterns.add(pattern);
        self.atom(Gate::TextFits(id, pattern), &[id]).0
    }

    /// A new constant goes between its neighbours, so the numbers have the order of the texts.
    fn rank(&mut self, text: &str) -> Rational {
        let ranks = &mut self.memo.ranks;
        if let Some(known) = ranks.get(text) {
            return known.clone();
        }
        let before = ranks
            .range::<str, _>((Unbounded, Excluded(text)))
            .next_back();
        let after = ranks.range::<str, _>((Excluded(text), Unbounded)).next();
        let rank = match (before, after) {
            (Some((_, low)), Some((_, high))) => (low + high) / Rational::from(2),
            (Some((_, low)), None) => low + Rational::from(1024),
            (None, Some((_, high))) => high - Rational::from(1024),
            (None, None) => Rational::ZERO,
        };
        ranks.insert(text.into(), rank.clone());
        rank
    }

    /// Plain texts that have this place among the constants.
    pub(super) fn texts_at(&self, rank: &Rational) -> Vec<String> {
        let ranks = self.memo.ranks.iter();
        let low = ranks
            .clone()
            .rfind(|(_, own)| *own <= rank)
            .map(|own| own.0);
        let high = ranks.clone().find(|(_, own)| *own > rank).map(|own| own.0);
        let mut texts: Vec<String> = ('a'..='z').chain('A'..='Z').map(String::from).collect();
        for near in low.iter().chain(&high) {
            let start = &near[..near.floor_char_boundary(near.len().saturating_sub(1))];
            let endings = ('0'..='9').chain('a'..='z');
            texts.extend(endings.map(|last| format!("{start}{last}")));
            texts.extend([format!("{near}a"), format!("{near}!"), start.into()]);
        }
        texts
            .retain(|text| low.is_none_or(|low| text > low) && high.is_none_or(|high| text < high));
        // Texts with digits have an order only beside those of their own length.
        let has_digits = |text: &&&String| text.contains(|c: char| c.is_ascii_digit());
        if let Some(near) = low.iter().chain(&high).find(has_digits) {
            texts.sort_by_key(|text| text.len() != near.len());
        }
        texts
    }
}

fn may_have_one_text(a: Shape, b: Shape) -> bool {
    static AS_TEXT: std::sync::LazyLock<Vec<Option<Shape>>> = std::sync::LazyLock::new(|| {
        let as_text = |shape: Shape| Some(Shape::of(&shape.sample().as_str()?.into()));
        SHAPES.all.iter().map(as_text).collect()
    });
    let either = Shapes::from_iter([a, b]);
    match (AS_TEXT[a.0], AS_TEXT[b.0]) {
        (None, _) | (_, None) => false,
        _ if either.meets(SHAPES.ordered) => true,
        _ if either.meets(SHAPES.leading_zero) => {
            looks_like_number(a.sample()) && looks_like_number(b.sample())
        }
        (a, b) => a == b,
    }
}
