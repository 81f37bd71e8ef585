//! Builds the input that a model describes, and says which inputs are the simple ones.

use foldhash::HashMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::linear::{Linear, Measure, Rational, decimal, number_value};
use super::model::Model;
use super::shape::{SHAPES, Shape, Shapes};
use super::symbolic::Term;
use super::text::{self, Class, Found};
use super::unknown::{Unknown, UnknownId};
use super::{Condition, Solver};
use crate::value::duration::format_duration;
use crate::value::{Time, Value};

/// The start of 2026, in nanoseconds.
pub(super) const USUAL_INSTANT: i64 = 1_767_225_600_000_000_000;

/// Epoch counts start just past this.
pub(super) const REMOTE_NUMBER: i64 = 900_000_000;

/// No list, object or text of an example is longer.
const LONGEST: usize = 2000;

/// An input, and the time at which to replay it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Example {
    pub input: Value<'static>,
    pub now: Timestamp,
}

impl Example {
    /// What the input's JSON does not show, such as that a field is an untyped cell.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut waiting = vec![(String::from("this"), self.input.clone())];
        while let Some((path, value)) = waiting.pop() {
            let place = path.strip_prefix("this.").unwrap_or(&path);
            match value {
                Value::Untyped(cell) => {
                    notes.push(format!(
                        "`{place}` is the untyped cell {:?}, as in CSV",
                        &*cell
                    ));
                }
                Value::Tagged(digits) => {
                    notes.push(format!(
                        "`{place}` is {} with no quotes, as in YAML",
                        digits.text()
                    ));
                }
                Value::List(list) => {
                    let items = list.iter().enumerate();
                    waiting.extend(items.map(|(index, item)| (format!("{path}[{index}]"), item)));
                }
                Value::Object(object) => {
                    waiting.extend(
                        object
                            .iter()
                            .map(|(key, own)| (format!("{path}.{key}"), own)),
                    );
                }
                _ => {}
            }
        }
        notes.reverse();
        notes
    }
}

impl Solver {
    /// The parts of the input that a question reaches.
    pub(super) fn inputs_in(&self, cone: &[usize]) -> Vec<UnknownId> {
        let gates: foldhash::HashSet<usize> = cone.iter().copied().collect();
        let unknowns = (0..self.unknowns.len()).map(UnknownId);
        unknowns
            .filter(|id| gates.contains(&self.unknowns[id.0].anchor.gate()))
            .filter(|id| self.is_within(*id, self.input))
            .collect()
    }

    /// Whether each field that the goal reads is there, with the type that the rules expect of it.
    pub fn is_well_typed(&mut self, goal: Condition) -> Condition {
        let inputs = self.inputs_in(&self.circuit.cone(&[goal]));
        let dashed = self.dashed_fields();
        let mut each = Vec::new();
        for id in inputs {
            let mut is_fit = self.is_as_expected(id);
            if dashed.contains(&id) {
                is_fit = self.or(is_fit, !self.unknowns[id.0].is_present);
            }
            each.push(is_fit);
        }
        self.all(each)
    }

    /// The fields whose keys a subtraction spells.
    fn dashed_fields(&self) -> Vec<UnknownId> {
        let keys = self.memo.dashed_keys.iter();
        let fields = keys.flat_map(|key| {
            self.unknowns
                .iter()
                .filter_map(move |own| own.fields.get(key.as_str()))
        });
        fields.copied().collect()
    }

    fn is_as_expected(&mut self, id: UnknownId) -> Condition {
        let is_expected = self.unknown_is(id, self.expected_shapes(id));
        self.and(self.unknowns[id.0].is_present, is_expected)
    }

    pub(super) fn expected_shapes(&self, id: UnknownId) -> Shapes {
        let unknown = &self.unknowns[id.0];
        let choices = [unknown.expected, SHAPES.number | SHAPES.text, SHAPES.all];
        let mut choices = choices.into_iter().map(|shapes| shapes & unknown.shapes);
        choices.find(|own| !own.is_empty()).unwrap_or_default()
    }

    /// What a simple example is like, in groups from the weightiest.
    pub(super) fn wishes(&mut self, cone: &[usize]) -> Vec<Vec<Condition>> {
        let mut groups = vec![Vec::new(); 9];
        let dashed = self.dashed_fields();
        for id in self.inputs_in(cone) {
            let is_present = self.unknowns[id.0].is_present;
            let expected = self.expected_shapes(id);
            let is_expected = self.is_as_expected(id);
            let is_null = self.unknown_is(id, SHAPES.null);
            let plainest = expected.iter().take(1).collect();
            let mut wishes = vec![
                self.unknown_is(id, SHAPES.in_json | expected),
                if dashed.contains(&id) {
                    !is_present
                } else {
                    is_expected
                },
                self.or(is_expected, !is_present),
                self.any([is_expected, !is_present, is_null]),
            ];
            if let Some(size) = self.unknowns[id.0].reading(Measure::Size).cloned() {
                for most in [super::lists::STAND_INS, 2, 1] {
                    wishes.push(self.at_most(&size, &Linear::whole(most)));
                }
            }
            wishes.resize(7, Condition::TRUE);
            let mut is_small = self.unknown_is(id, SHAPES.all - SHAPES.epoch);
            if self.unknowns[id.0].counts_epoch
                && let Some(number) = self.unknowns[id.0].reading(Measure::Number).cloned()
            {
                let is_below = self.less(&number, &Linear::whole(REMOTE_NUMBER));
                is_small = self.and(is_small, is_below);
            }
            wishes.push(is_small);
            if !expected.meets(SHAPES.boolean) {
                wishes.push(self.unknown_is(id, plainest));
            }
            for (group, wish) in groups.iter_mut().zip(wishes) {
                group.push(wish);
            }
        }
        let hopes = cone.iter().filter_map(|gate| self.memo.hopes.get(gate));
        groups.insert(2, hopes.copied().collect());
        groups
    }

    pub(super) fn example(&mut self, model: &Model) -> Example {
        let mut patterns = std::mem::take(&mut self.patterns);
        let mut builder = Builder {
            solver: self,
            model,
            texts: HashMap::default(),
        };
        builder.choose_texts(&mut patterns);
        let input = builder.value(self.input);
        let now = match self.clock {
            Term::Unknown(clock) => builder.value(clock),
            fixed => self.constant_of(fixed).cloned().unwrap_or_default(),
        };
        self.patterns = patterns;
        Example {
            input,
            now: now.as_time().and_then(Time::timestamp).unwrap_or_default(),
        }
    }
}

struct Builder<'s> {
    solver: &'s Solver,
    model: &'s Model,
    texts: HashMap<UnknownId, String>,
}

impl Builder<'_> {
    fn unknown(&self, id: UnknownId) -> &Unknown {
        &self.solver.unknowns[id.0]
    }

    fn is_used(&self, id: UnknownId) -> bool {
        self.model.is_used.get(self.unknown(id).anchor.gate()) == Some(&true)
    }

    fn shape(&self, id: UnknownId) -> Shape {
        let usual = || match id == self.solver.input {
            true => SHAPES.object.iter().next(),
            false => self.solver.expected_shapes(id).iter().next(),
        };
        let chosen = self.model.shapes.get(id.0).copied().flatten();
        let chosen = chosen.filter(|_| self.is_used(id));
        chosen.or_else(usual).unwrap_or(Shape(0))
    }

    /// None where the model leaves it open.
    fn reading(&self, id: UnknownId, measure: Measure) -> Option<Rational> {
        let linear = self.unknown(id).reading(measure)?;
        let mut terms = linear.form.iter();
        terms.try_fold(linear.constant.clone(), |sum, (real, coefficient)| {
            Some(sum + coefficient * self.model.values.get(real)?)
        })
    }

    fn size(&self, id: UnknownId) -> Option<usize> {
        let size = usize::try_from(self.reading(id, Measure::Size)?.floor());
        Some(size.ok()?.min(LONGEST))
    }

    fn span(&self, id: UnknownId, measure: Measure) -> Option<SignedDuration> {
        SignedDuration::try_from_nanos_i128(self.reading(id, measure)?.floor().try_into().ok()?)
    }

    fn value(&self, id: UnknownId) -> Value<'static> {
        let sample = self.shape(id).sample();
        let text = || self.texts.get(&id).cloned();
        let value = match sample {
            Value::Number(_) => (self.reading(id, Measure::Number)).and_then(|n| number_value(&n)),
            Value::Text(_) => text().map(Value::from),
            Value::Untyped(_) => text().map(|text| Value::Untyped(text.into())),
            Value::Tagged(_) => text().map(|text| Value::leading_zero(&text)),
            Value::Time(_) => (self.span(id, Measure::Instant))
                .and_then(Time::after_epoch)
                .map(Value::Time),
            Value::Duration(_) => self.span(id, Measure::Duration).map(Value::Duration),
            Value::List(_) => Some(self.list(id)),
            Value::Object(_) => Some(self.object(id)),
            Value::Null | Value::Bool(_) | Value::Numeral(_) => None,
        };
        value.unwrap_or_else(|| sample.clone())
    }

    fn list(&self, id: UnknownId) -> Value<'static> {
        let unknown = self.unknown(id);
        let size = self.size(id).unwrap_or(0);
        let stand_ins = unknown.stand_ins.iter().take(size);
        let mut items = stand_ins.map(|own| self.value(*own)).collect_vec();
        items.resize(size, items.last().cloned().unwrap_or(0.into()));
        for (&index, &element) in &unknown.elements {
            let position = usize::try_from(if index < 0 {
                index + size as i64
            } else {
                index
            });
            if let Some(item) = position.ok().and_then(|own| items.get_mut(own))
                && self.is_used(element)
            {
                *item = self.value(element);
            }
        }
        Value::List(items.into_iter().collect())
    }

    fn object(&self, id: UnknownId) -> Value<'static> {
        let fields = self.unknown(id).fields.iter();
        let mut fields = fields
            .filter(|(_, field)| self.is_used(**field) && self.model.is_present[field.0])
            .map(|(key, field)| (key.clone(), self.value(*field)))
            .collect_vec();
        for count in fields.len()..self.size(id).unwrap_or(0) {
            fields.push((format!("key{}", count + 1), 0.into()));
        }
        Value::Object(fields.into_iter().collect())
    }

    fn choose_texts(&mut self, patterns: &mut text::Patterns) {
        let solver = self.solver;
        let unknowns = (0..solver.unknowns.len()).map(UnknownId);
        let with_text = unknowns.filter(|id| self.is_used(*id) && self.has_text(*id));
        let classes = text::classes(&solver.circuit, &self.model.atoms, with_text);
        // What is made of a text comes after it, and says more of what it should be.
        let order = classes.iter().rev();
        for class in order.sorted_by_key(|class| class.is.is_empty()) {
            let others = class.differs_from.iter();
            let taken = others.filter_map(|(other, _)| self.texts.get(&classes[*other].members[0]));
            let excluded = class.is_not.iter().map(|(text, _)| *text);
            let excluded = excluded.chain(taken.map(String::as_str)).collect_vec();
            if let Some(text) = self.text(class, &excluded, patterns) {
                for member in &class.members {
                    self.texts.insert(*member, text.clone());
                }
            }
        }
    }

    fn has_text(&self, id: UnknownId) -> bool {
        SHAPES.has_text.has(self.shape(id))
    }

    fn text(
        &self,
        class: &Class<'_>,
        excluded: &[&str],
        patterns: &mut text::Patterns,
    ) -> Option<String> {
        if let Some((text, _)) = class.is.first() {
            return Some((*text).to_owned());
        }
        let id = *class.members.iter().find(|id| self.has_text(**id))?;
        let size = class.members.iter().find_map(|member| self.size(*member));
        let mut demands = class.demands.iter().map(|(own, _)| *own).collect_vec();
        let mut usual = self.usual_texts(id).into_iter().filter(|text| {
            let meets = |demand: &text::Demand| patterns.meets(text, *demand) == Some(true);
            !excluded.contains(&&**text) && demands.iter().all(meets)
        });
        let first = usual.clone().next();
        let sized = usual.find(|text| size.is_none_or(|size| text.chars().count() == size));
        if sized.is_some() {
            return sized;
        }
        if !excluded.is_empty() {
            demands.push((patterns.add(&text::one_of(excluded.to_vec())), false));
        }
        let of_size = size.map(|size| format!("(?s)^.{{{size}}}$"));
        for wish in [of_size.as_deref(), Some("(?s)^.+$"), Some("(?s)^.*$")] {
            demands.extend(wish.map(|wish| (patterns.add(wish), true)));
            match (wish, &first) {
                (None, None) => continue,
                (Some(_), _) if let Found::Text(text) = patterns.shortest(&demands) => {
                    return Some(text);
                }
                (_, Some(_)) => return first,
                (Some(_), None) => drop(demands.pop()),
            }
        }
        None
    }

    /// Texts that spell the unknown's readings, or that have its shape, from the best.
    fn usual_texts(&self, id: UnknownId) -> Vec<String> {
        let shape = self.shape(id);
        let sample = shape.sample().to_text().to_string();
        let spelt = if SHAPES.has_number.has(shape) {
            let number = self.reading(id, Measure::Number);
            number.and_then(|number| decimal(&number))
        } else if SHAPES.has_instant.has(shape) {
            let time = self.span(id, Measure::Instant).and_then(Time::after_epoch);
            time.map(|time| time.to_string().replace("T00:00:00Z", ""))
        } else if SHAPES.has_duration.has(shape) {
            self.span(id, Measure::Duration).map(format_duration)
        } else {
            None
        };
        if let Some(spelt) = spelt {
            return vec![spelt.clone(), format!("0{spelt}"), format!("{spelt} ")];
        }
        if sample != "a" {
            return vec![sample.clone(), sample.to_uppercase(), format!("{sample} ")];
        }
        let derived = self.unknown(id).derived.iter();
        let mut texts = derived
            .filter_map(|derived| self.texts.get(derived).cloned())
            .collect_vec();
        if let Some(rank) = self.reading(id, Measure::Rank) {
            texts.extend(self.solver.texts_at(&rank));
        }
        texts.extend(('a'..='z').map(String::from));
        texts.extend(self.size(id).map(|size| "a".repeat(size)));
        texts
    }
}
