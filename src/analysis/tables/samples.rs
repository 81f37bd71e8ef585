//! Values that stand for all that a plain column can be given.
//!
//! A column is plain where its cells only compare its value with constants. Their answers then depend on two things:
//! where the value lies among the constants, and its form, such as a number, text that spells one, or null. There is
//! a sample for each place in each form. A constant that could be compared in yet another way, as a number that is
//! also an epoch time, makes its column not plain.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::SignedDuration;

use crate::expr::{Code, Node};
use crate::syntax::{Comparison, Type, Verb};
use crate::value::{Exact, List, Number, Object, Time, Value};

/// The values that a sample stands for, as far as a cell can name them.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Piece {
    Interval([Bound<Value<'static>>; 2]),
    Value(Value<'static>),
    Other,
}

pub(super) struct Sample {
    /// None is an argument that is left out.
    pub value: Option<Value<'static>>,
    pub piece: Piece,
    /// The tests that have a constant just here.
    pub tests: Vec<usize>,
    /// It is needed to write a region, even if another sample gets the same answers.
    pub is_primary: bool,
}

/// Samples of one form. From one to the next, only the tests that either of them names can change their answers.
pub(super) type Series = Vec<Sample>;

/// The spellings of one constant, and the tests that have it.
#[derive(Default)]
struct Place {
    spellings: Vec<Value<'static>>,
    tests: Vec<usize>,
}

/// The constants of a plain column.
#[derive(Default)]
pub(super) struct Constants {
    of_type: Option<Type>,
    numbers: IndexMap<Number, Place>,
    times: IndexMap<Time, Place>,
    labels: IndexMap<String, Place>,
    booleans: Vec<Value<'static>>,
    has_null: bool,
    /// Some test orders the value, so regions are written as intervals.
    pub is_ordered: bool,
}

impl Constants {
    pub fn new(of_type: Option<Type>) -> Self {
        Constants {
            of_type,
            ..Constants::default()
        }
    }

    /// Takes the constants of the test with this number. It gives none unless that is a plain test of the local.
    pub fn add_test(&mut self, node: &Node, local: usize, test: usize) -> Option<()> {
        if matches!(node.code, Code::And | Code::Or | Code::Not) {
            let mut parts = node.operands.iter();
            return parts.try_for_each(|part| self.add_test(part, local, test));
        }
        let (subject, others) = node.operands.split_first()?;
        if !matches!(subject.code, Code::Local(own) if own == local) {
            return None;
        }
        let constants: Vec<_> = others.iter().map(Node::constant).collect::<Option<_>>()?;
        match (&node.code, &constants[..]) {
            (Code::Is { .. }, []) => Some(()),
            (Code::InRange { .. }, [low, high]) => {
                self.add_bound(low, test)?;
                self.add_bound(high, test)
            }
            (Code::Test(check), [right]) if !check.test.folds_case => {
                match (check.test.verb, right) {
                    (Verb::Compare(Comparison::Equal), _) => self.add(right, test),
                    (Verb::Compare(_), _) => self.add_bound(right, test),
                    (Verb::In, Value::List(list)) if list.bounds().is_none() => {
                        list.iter().try_for_each(|own| self.add(&own, test))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn takes_only_numbers(&self) -> bool {
        matches!(self.of_type, Some(Type::Number | Type::Int | Type::Float))
    }

    fn add_bound(&mut self, bound: &Value<'static>, test: usize) -> Option<()> {
        // Text is ordered by its letters too, against any value that may be text.
        let has_one_order = matches!(bound, Value::Number(_))
            || self.takes_only_numbers() && bound.as_exact().is_some()
            || self.of_type == Some(Type::Date) && !bound.is_null();
        if !has_one_order {
            return None;
        }
        self.is_ordered = true;
        self.add(bound, test)
    }

    fn add(&mut self, constant: &Value<'static>, test: usize) -> Option<()> {
        let is_text = matches!(constant, Value::Text(_) | Value::Untyped(_));
        let is_timely = constant.as_time().is_some() || constant.as_duration().is_some();
        let takes_no_times =
            self.takes_only_numbers() || is_text && self.of_type == Some(Type::String);
        let place = match constant {
            Value::Null => {
                self.has_null = true;
                return Some(());
            }
            _ if self.of_type == Some(Type::Date) => {
                self.times.entry(constant.as_time()?).or_default()
            }
            _ if is_timely && !takes_no_times => return None,
            _ if constant.as_address().is_some() || constant.is_network() => return None,
            Value::Number(number) => self.numbers.entry(*number).or_default(),
            Value::Bool(_) | Value::Text(_) | Value::Untyped(_) if constant.as_bool().is_some() => {
                if !self.booleans.contains(constant) {
                    self.booleans.push(constant.clone());
                }
                return Some(());
            }
            Value::Text(text) | Value::Untyped(text) if !text.is_empty() => {
                let as_text = Value::Text(text.clone());
                let as_cell = Value::Untyped(text.clone());
                match (as_text.as_number(), as_cell.as_exact()) {
                    (None, None) if as_text.as_exact().is_none() => {
                        self.labels.entry(text.to_string()).or_default()
                    }
                    (_, Some(Exact::Held(number))) if as_cell.as_number().is_some() => {
                        self.numbers.entry(number).or_default()
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        if !place.spellings.contains(constant) {
            place.spellings.push(constant.clone());
        }
        place.tests.push(test);
        Some(())
    }

    /// The plainest come first. It gives none where two constants are too close to write a value between them.
    pub fn series(mut self) -> Option<Vec<Series>> {
        self.numbers.sort_unstable_keys();
        self.times.sort_unstable_keys();
        let mut all = Vec::new();
        if self.of_type == Some(Type::Date) {
            all.push(self.line(&self.times, Value::Time, time_between)?);
        } else {
            let is_whole = self.of_type == Some(Type::Int);
            let between = |low, high| number_between(low, high, is_whole);
            let numbers = self.line(&self.numbers, Value::Number, between)?;
            let spelt = [Value::Text, Value::Untyped].map(|form| self.spelt(&numbers, form));
            all.extend([numbers, self.label_series()]);
            if self.numbers.is_empty() && !self.labels.is_empty() {
                all.reverse();
            }
            all.extend(spelt);
        }
        let singles = self.singles().into_iter().map(|sample| vec![sample]);
        let (primary, others): (Vec<_>, Vec<_>) = singles.partition(|own| own[0].is_primary);
        Some(primary.into_iter().chain(all).chain(others).collect())
    }

    /// The constants in order, and a value in each stretch around them that has one.
    fn line<P: Copy>(
        &self,
        places: &IndexMap<P, Place>,
        value: fn(P) -> Value<'static>,
        between: impl Fn(Option<P>, Option<P>) -> Between<P>,
    ) -> Option<Series> {
        let mut series = Vec::new();
        let ends = places.iter().map(Some);
        for (low, high) in [None].into_iter().chain(ends).chain([None]).tuple_windows() {
            let point = |end: Option<(&P, &Place)>| end.map(|(point, _)| *point);
            let bound = |end: Option<(&P, &Place)>| {
                end.map_or(Unbounded, |(_, place)| Excluded(place.spellings[0].clone()))
            };
            match between(point(low), point(high)) {
                Between::Value(inner) => series.push(Sample {
                    value: Some(value(inner)),
                    piece: if self.is_ordered {
                        Piece::Interval([bound(low), bound(high)])
                    } else {
                        Piece::Other
                    },
                    tests: Vec::new(),
                    is_primary: self.is_ordered,
                }),
                Between::Nothing => {}
                Between::Unwritable => return None,
            }
            if let Some((point, place)) = high {
                let constant = place.spellings[0].clone();
                series.push(Sample {
                    value: Some(value(*point)),
                    piece: if self.is_ordered {
                        Piece::Interval([Included(constant.clone()), Included(constant)])
                    } else {
                        Piece::Value(constant)
                    },
                    tests: place.tests.clone(),
                    is_primary: true,
                });
            }
        }
        Some(series)
    }

    /// The numbers as text: in each spelling that a constant has, and in one that none has.
    fn spelt(
        &self,
        numbers: &Series,
        form: fn(crate::value::Text<'static>) -> Value<'static>,
    ) -> Series {
        let mut series = Vec::new();
        for sample in numbers {
            let Some(number) = sample.value.as_ref().and_then(Value::as_number) else {
                continue;
            };
            let place = self.numbers.get(&number);
            let constants = place.map_or(&[][..], |place| &place.spellings);
            let mut add = |text: String, piece: Piece| {
                series.push(Sample {
                    value: Some(form(text.into())),
                    is_primary: piece != Piece::Other && self.of_type == Some(Type::String),
                    piece,
                    tests: sample.tests.clone(),
                });
            };
            let mut fresh = number.to_string();
            for constant in constants {
                let piece = if self.is_ordered {
                    Piece::Other
                } else {
                    Piece::Value(constant.clone())
                };
                add(constant.to_text().to_string(), piece);
            }
            while constants.iter().any(|own| *own.to_text() == *fresh) {
                fresh.insert(usize::from(fresh.starts_with('-')), '0');
            }
            add(fresh, Piece::Other);
        }
        series
    }

    fn label_series(&self) -> Series {
        let labels = self.labels.iter().map(|(label, place)| Sample {
            value: Some(label.clone().into()),
            piece: Piece::Value(place.spellings[0].clone()),
            tests: place.tests.clone(),
            is_primary: true,
        });
        let mut fresh = String::from("other");
        while self.labels.contains_key(&fresh) {
            fresh.push('_');
        }
        labels.chain([other(Some(fresh.into()))]).collect()
    }

    /// The values of every other form.
    fn singles(&self) -> Vec<Sample> {
        let named = |value: Option<Value<'static>>, name: Value<'static>| Sample {
            piece: Piece::Value(name),
            is_primary: true,
            ..other(value)
        };
        let mut samples = Vec::new();
        for boolean in [true, false] {
            let value = Value::Bool(boolean);
            let constants = self.booleans.iter();
            let constants = constants.filter(|own| own.as_bool() == Some(boolean));
            let mut fresh = boolean.to_string();
            while self.booleans.iter().any(|own| *own.to_text() == *fresh) {
                fresh.push(' ');
            }
            if constants.clone().next().is_some() || self.of_type == Some(Type::Boolean) {
                let name = Value::Untyped(boolean.to_string().into());
                samples.push(named(Some(value), name));
            } else {
                samples.push(other(Some(value)));
            }
            for form in [Value::Text, Value::Untyped] {
                samples.extend(constants.clone().map(|constant| Sample {
                    is_primary: self.of_type == Some(Type::String),
                    ..named(Some(form(constant.to_text())), constant.clone())
                }));
                samples.push(other(Some(form(fresh.clone().into()))));
            }
        }
        for missing in [Some(Value::Null), None, Some(Value::Untyped("".into()))] {
            samples.push(if self.has_null {
                named(missing, Value::Null)
            } else {
                other(missing)
            });
        }
        let spellings = self.numbers.values().flat_map(|place| &place.spellings);
        let codes = spellings.filter_map(Value::as_str);
        let codes = codes.filter(|code| code.trim_start_matches(['-', '+']).starts_with('0'));
        let mut fresh_code = String::from("0644");
        while codes.clone().any(|code| code == fresh_code) {
            fresh_code.push('4');
        }
        let mut values = vec![
            "".into(),
            Value::List(List::default()),
            Value::List([Value::from(0)].into_iter().collect()),
            Value::Object(Object::default()),
            Value::Object([("a", Value::from(0))].into_iter().collect()),
            Value::Duration(SignedDuration::from_secs(5)),
            Value::Numeral("NaN".into()),
            Value::leading_zero(&fresh_code),
        ];
        values.extend(codes.map(Value::leading_zero));
        values.extend(usual_time().map(Value::Time));
        samples.extend(values.into_iter().map(Some).map(other));
        samples
    }
}

fn other(value: Option<Value<'static>>) -> Sample {
    Sample {
        value,
        piece: Piece::Other,
        tests: Vec::new(),
        is_primary: false,
    }
}

/// What lies strictly between two constants. One that is none is no bound.
enum Between<P> {
    Value(P),
    Nothing,
    Unwritable,
}

fn lies_between<P: Ord + Copy>(point: P, low: Option<P>, high: Option<P>) -> bool {
    low.is_none_or(|low| low < point) && high.is_none_or(|high| point < high)
}

fn number_between(low: Option<Number>, high: Option<Number>, is_whole: bool) -> Between<Number> {
    let whole = match (low, high) {
        (Some(low), _) => low.floor().add(1.into()),
        (None, Some(high)) => high.ceil().sub(1.into()),
        (None, None) => Some(0.into()),
    };
    let middle = || low?.add(high?)?.div(2.into());
    match whole {
        Some(whole) if lies_between(whole, low, high) => Between::Value(whole),
        Some(whole) if is_whole && low.is_some_and(|low| low < whole) => Between::Nothing,
        _ => match middle() {
            Some(middle) if !is_whole && lies_between(middle, low, high) => Between::Value(middle),
            _ => Between::Unwritable,
        },
    }
}

fn time_between(low: Option<Time>, high: Option<Time>) -> Between<Time> {
    const DAY: i64 = 24 * 3600 * 1_000_000_000;
    for step in [DAY, DAY / 24, 1_000_000_000, 1].map(SignedDuration::from_nanos) {
        let time = match (low, high) {
            (Some(low), _) => low.checked_add(step),
            (None, Some(high)) => high.checked_add(-step),
            (None, None) => usual_time(),
        };
        if let Some(time) = time.filter(|time| lies_between(*time, low, high)) {
            return Between::Value(time);
        }
    }
    Between::Unwritable
}

fn usual_time() -> Option<Time> {
    Value::from("2026-01-01").as_time()
}
