//! Numbers the constants of one column, so that a value has a place and a cell has an extent of places.
//!
//! A cell is surely false of a value whose place lies outside its extent. Whatever cannot promise that, be it a cell
//! or a value, is `ANYWHERE`. So a cell that would be doubtful is always tested.

use std::hash::BuildHasher;
use std::mem::discriminant;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use foldhash::HashMap;
use itertools::Itertools;
use jiff::SignedDuration;

use crate::expr::{Code, Node};
use crate::syntax::{Comparison, Verb};
use crate::value::{Exact, Number, Time, Value};

/// The first and the last of some places.
pub(super) type Extent = [u32; 2];

pub(super) const ANYWHERE: Extent = [0, u32::MAX];

/// The place of a value that equals no label.
const NO_LABEL: u32 = 0;

#[derive(Debug)]
pub(super) enum Scale {
    /// Constants of one type, in order. Each has an odd place, and what lies between two has an even one.
    Ordered(Vec<Point>),
    /// Texts and booleans that are only tested for equality, by their fingerprints.
    Labels {
        places: HashMap<u64, u32>,
        /// For each place, its text, if all of its labels are spelt alike.
        texts: Vec<Option<String>>,
        are_booleans: bool,
        /// Some label is a typed boolean, which cannot be sure of other text.
        needs_boolean: bool,
    },
}

/// A value by the first order that `<` would find for it. Two of one type compare surely, however they are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Point {
    Number(Number),
    Time(Time),
    Duration(SignedDuration),
}

/// The least and the greatest point that a cell holds of.
type Bounds = [Bound<Point>; 2];

impl Scale {
    /// The scale that suits most of a column's cells, and the extent of each. A cell that is none is `-`.
    pub fn new(cells: &[Option<&Node>]) -> (Scale, Vec<Extent>) {
        let mut bounds = cells.iter().map(|cell| bounds((*cell)?)).collect_vec();
        let kind_of = |own: &Bounds| points(own).next().map(|first| discriminant(&first));
        let kind = bounds.iter().flatten().find_map(kind_of);
        for own in &mut bounds {
            own.take_if(|own| points(own).any(|point| Some(discriminant(&point)) != kind));
        }
        let labels = cells.iter().map(|cell| labels((*cell)?)).collect_vec();
        if bounds.iter().flatten().count() >= labels.iter().flatten().count() {
            Self::ordered(&bounds)
        } else {
            Self::of_labels(&labels)
        }
    }

    fn ordered(cells: &[Option<Bounds>]) -> (Scale, Vec<Extent>) {
        let all = cells.iter().flatten().flat_map(points);
        let all = all.sorted_unstable().dedup().collect_vec();
        let last = 2 * all.len() as u32;
        let extent = |[low, high]: &Bounds| {
            let first = match low {
                Included(point) => place_among(&all, point),
                Excluded(point) => place_among(&all, point) + 1,
                Unbounded => 0,
            };
            let last = match high {
                Included(point) => place_among(&all, point),
                Excluded(point) => place_among(&all, point) - 1,
                Unbounded => last,
            };
            [first, last.max(first)]
        };
        let extents = cells
            .iter()
            .map(|cell| cell.as_ref().map_or([0, last], extent));
        let extents = extents.collect();
        (Scale::Ordered(all), extents)
    }

    /// Labels are numbered as they come, so that those of one cell are mostly neighbours.
    fn of_labels(cells: &[Option<Vec<Value<'_>>>]) -> (Scale, Vec<Extent>) {
        let mut places = HashMap::default();
        let all = || cells.iter().flatten().flatten();
        let mut texts: Vec<Option<String>> = vec![None];
        for label in all() {
            let next = texts.len() as u32;
            let place = *places.entry(fingerprint(label)).or_insert(next);
            if place == next {
                texts.push(label.as_str().map(String::from));
            }
            texts[place as usize].take_if(|text| label.as_str() != Some(text));
        }
        let extent = |labels: &Option<Vec<Value<'_>>>| {
            let own = labels
                .iter()
                .flatten()
                .map(|label| places[&fingerprint(label)]);
            let ends = own.minmax().into_option();
            ends.map_or([NO_LABEL, places.len() as u32], Extent::from)
        };
        let extents = cells.iter().map(extent).collect();
        let are_booleans = all().all(|label| label.as_bool().is_some());
        let needs_boolean = all().any(|label| matches!(label, Value::Bool(_)));
        (
            Scale::Labels {
                places,
                texts,
                are_booleans,
                needs_boolean,
            },
            extents,
        )
    }

    /// Whether a cell holds of every exact value whose place lies in its extent.
    pub fn is_filled(&self, cell: &Node, [first, last]: Extent) -> bool {
        match self {
            Scale::Ordered(_) => self.is_of_numbers() && fills_interval(cell),
            Scale::Labels { are_booleans, .. } => {
                !are_booleans && first == last && labels(cell).is_some()
            }
        }
    }

    /// Whether a value's place tells all that a filled cell could ask of it.
    #[inline]
    pub fn is_exact(&self, value: &Value<'_>, place: u32) -> bool {
        match (self, value) {
            (Scale::Ordered(_), _) => matches!(value, Value::Number(_)) || !self.is_of_numbers(),
            (
                Scale::Labels {
                    are_booleans: true, ..
                },
                _,
            ) => true,
            (Scale::Labels { texts, .. }, Value::Text(own) | Value::Untyped(own)) => {
                texts[place as usize].as_deref() == Some(own)
            }
            _ => false,
        }
    }

    fn is_of_numbers(&self) -> bool {
        matches!(self, Scale::Ordered(points) if matches!(points.first(), Some(Point::Number(_))))
    }

    /// None for a value that some cell may not be sure of.
    #[inline]
    pub fn place(&self, value: &Value<'_>) -> Option<u32> {
        match self {
            Scale::Ordered(points) => {
                let point = Point::of(value)?;
                let is_alike = discriminant(&point) == discriminant(points.first()?);
                is_alike.then(|| place_among(points, &point))
            }
            Scale::Labels {
                places,
                are_booleans,
                needs_boolean,
                ..
            } => match value {
                _ if value.is_null() => Some(NO_LABEL),
                _ if *needs_boolean && value.as_bool().is_none() => None,
                Value::Bool(_) if !are_booleans => None,
                Value::Bool(_) | Value::Text(_) | Value::Untyped(_) => {
                    match places.get(&fingerprint(value)) {
                        // An address is not sure to differ from a network.
                        None if value.is_network() => None,
                        place => Some(place.copied().unwrap_or(NO_LABEL)),
                    }
                }
                _ => None,
            },
        }
    }
}

#[inline]
fn place_among(points: &[Point], point: &Point) -> u32 {
    match points.binary_search(point) {
        Ok(position) => 2 * position as u32 + 1,
        Err(next) => 2 * next as u32,
    }
}

impl Point {
    #[inline]
    fn of(value: &Value<'_>) -> Option<Point> {
        match value {
            Value::Number(number) => Some(Point::Number(*number)),
            Value::Time(time) => Some(Point::Time(*time)),
            Value::Duration(duration) => Some(Point::Duration(*duration)),
            Value::Text(_) | Value::Untyped(_) => match value.as_exact() {
                Some(Exact::Held(number)) => Some(Point::Number(number)),
                Some(Exact::Long(_)) => None,
                None if value.as_number().is_some() => None,
                None => (value.as_time().map(Point::Time))
                    .or_else(|| value.as_duration().map(Point::Duration)),
            },
            _ => None,
        }
    }
}

fn points(bounds: &Bounds) -> impl Iterator<Item = Point> + use<> {
    (*bounds).into_iter().filter_map(|bound| match bound {
        Included(point) | Excluded(point) => Some(point),
        Unbounded => None,
    })
}

/// The verb and the right side of a plain test against a constant.
fn plain_test(cell: &Node) -> Option<(Verb, &Value<'static>)> {
    match &cell.code {
        Code::Test(check) if !check.test.negated && !check.test.folds_case => {
            Some((check.test.verb, check.constant.as_ref()?))
        }
        _ => None,
    }
}

/// The constants of a cell that only tests for equality.
fn equalled(cell: &Node) -> Option<Vec<Value<'static>>> {
    match plain_test(cell)? {
        (Verb::Compare(Comparison::Equal), value) => Some(vec![value.clone()]),
        (Verb::In, Value::List(list)) if list.bounds().is_none() && !list.is_empty() => {
            Some(list.iter().collect())
        }
        _ => None,
    }
}

fn labels(cell: &Node) -> Option<Vec<Value<'static>>> {
    let is_label = |value: &Value<'_>| match value {
        Value::Text(text) | Value::Untyped(text) => !text.is_empty() && !value.is_network(),
        Value::Bool(_) => true,
        _ => false,
    };
    equalled(cell).filter(|values| values.iter().all(is_label))
}

fn bounds(cell: &Node) -> Option<Bounds> {
    if let Code::InRange {
        negated: false,
        ends,
    } = cell.code
    {
        let bound = |node: &Node, is_included: bool| {
            let point = Point::of(node.constant()?)?;
            Some(if is_included {
                Included(point)
            } else {
                Excluded(point)
            })
        };
        let low = bound(&cell.operands[1], ends.has_low)?;
        return Some([low, bound(&cell.operands[2], ends.has_high)?]);
    }
    if let Some(values) = equalled(cell) {
        // Points of two types sort apart, so those at the ends show whether all are of one.
        let points: Vec<_> = values.iter().map(Point::of).collect::<Option<_>>()?;
        let (least, greatest) = points.into_iter().minmax().into_option()?;
        return Some([Included(least), Included(greatest)]);
    }
    let (Verb::Compare(comparison), limit) = plain_test(cell)? else {
        return None;
    };
    let limit = Point::of(limit)?;
    Some(match comparison {
        Comparison::Less => [Unbounded, Excluded(limit)],
        Comparison::AtMost => [Unbounded, Included(limit)],
        Comparison::Greater => [Excluded(limit), Unbounded],
        Comparison::AtLeast => [Included(limit), Unbounded],
        Comparison::Equal => [Included(limit), Included(limit)],
    })
}

/// Whether a cell holds of every number between its bounds.
fn fills_interval(cell: &Node) -> bool {
    let is_number = |node: &Node| matches!(node.constant(), Some(Value::Number(_)));
    match bounds(cell) {
        _ if !cell.operands.iter().skip(1).all(is_number) => false,
        Some([Included(low), Included(high)]) => low <= high,
        Some(
            [
                Included(low) | Excluded(low),
                Included(high) | Excluded(high),
            ],
        ) => low < high,
        other => other.is_some(),
    }
}

/// Equal labels share it, however they spell a number or a boolean. Others that do so only share a place.
#[inline]
fn fingerprint(label: &Value<'_>) -> u64 {
    let hasher = foldhash::fast::FixedState::default();
    if let Some(number) = label.as_number() {
        hasher.hash_one(number)
    } else if let Some(boolean) = label.as_bool() {
        hasher.hash_one(boolean)
    } else {
        hasher.hash_one(label.as_str())
    }
}
