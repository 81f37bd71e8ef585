//! Shapes: the classes of values that the evaluator can tell apart by type and spelling alone.
//!
//! A shape is just a sample of it. Every set of shapes is found by asking about the samples.

use std::ops::{BitAnd, BitOr, Sub};
use std::sync::LazyLock;

use jiff::SignedDuration;

use crate::value::time::parse_time;
use crate::value::{Kind, List, Number, Object, Tag, Value};

/// The plainest come first.
static SAMPLES: LazyLock<Vec<Value<'static>>> = LazyLock::new(|| {
    const SPELLINGS: [&str; 10] = [
        "a",
        "",
        "7",
        "2026-01-01",
        "5s",
        "true",
        "false",
        "1767225600",
        "10.0.0.1",
        "10.0.0.0/8",
    ];
    /// These are numbers as text, and ids as cells.
    const IDS: [&str; 2] = ["1234567890123456789012345678901234567891", "12e345"];
    let mut samples = vec![
        7.into(),
        1_767_225_600.into(),
        true.into(),
        false.into(),
        Value::Null,
    ];
    samples.extend(SPELLINGS.map(Value::from));
    samples.push(Value::List(List::default()));
    samples.push(Value::Object(Object::default()));
    samples.extend(parse_time("2026-01-01").map(Value::Time));
    samples.push(Value::Duration(SignedDuration::from_secs(5)));
    let cells = SPELLINGS.into_iter().chain(IDS);
    samples.extend(cells.map(|cell| Value::Untyped(cell.into())));
    samples.push(Value::Numeral("NaN".into()));
    samples.push(Value::leading_zero("0644"));
    samples.push(Value::tagged(Tag::Version, "1.2".into()));
    samples
});

static SIGNATURES: LazyLock<Vec<Signature>> =
    LazyLock::new(|| SAMPLES.iter().map(signature).collect());

type Signature = (Kind, Option<Tag>, Option<bool>, [bool; 10]);

/// All that two values of one shape have in common.
fn signature(value: &Value<'_>) -> Signature {
    let readings = [
        matches!(value, Value::Untyped(_)),
        value.as_str().is_some(),
        value.as_str() == Some(""),
        value.as_exact().is_some(),
        value.as_number().is_some(),
        value.as_time().is_some(),
        value.as_duration().is_some(),
        value.as_address().is_some(),
        value.is_network(),
        looks_like_number(value),
    ];
    (value.kind(), value.tag(), value.as_bool(), readings)
}

pub(super) fn looks_like_number(value: &Value<'_>) -> bool {
    value
        .as_str()
        .is_some_and(|text| Number::parse(text.trim_ascii()).is_some())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape(pub usize);

impl Shape {
    pub fn count() -> usize {
        SAMPLES.len()
    }

    /// Text with an order of its own has the last shape, of which nothing is taken to be known.
    pub fn of(value: &Value<'_>) -> Shape {
        let own = signature(value);
        let position = SIGNATURES.iter().position(|known| *known == own);
        Shape(position.unwrap_or(Shape::count() - 1))
    }

    pub fn sample(self) -> &'static Value<'static> {
        &SAMPLES[self.0]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shapes(u64);

impl Shapes {
    pub const NONE: Shapes = Shapes(0);

    pub fn such(test: impl Fn(&Value<'static>) -> bool) -> Shapes {
        let all = (0..Shape::count()).map(Shape);
        all.filter(|shape| test(shape.sample())).collect()
    }

    pub fn has(self, shape: Shape) -> bool {
        self.0 >> shape.0 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Shapes) -> bool {
        !(self & other).is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = Shape> + Clone {
        let without_first = |rest: &u64| Some(rest & rest.wrapping_sub(1));
        std::iter::successors(Some(self.0), without_first)
            .take_while(|rest| *rest != 0)
            .map(|rest| Shape(rest.trailing_zeros() as usize))
    }
}

impl From<Shape> for Shapes {
    fn from(shape: Shape) -> Self {
        Shapes(1 << shape.0)
    }
}

impl FromIterator<Shape> for Shapes {
    fn from_iter<I: IntoIterator<Item = Shape>>(shapes: I) -> Self {
        shapes
            .into_iter()
            .fold(Shapes::NONE, |all, shape| all | shape.into())
    }
}

impl BitOr for Shapes {
    type Output = Shapes;

    fn bitor(self, other: Shapes) -> Shapes {
        Shapes(self.0 | other.0)
    }
}

impl BitAnd for Shapes {
    type Output = Shapes;

    fn bitand(self, other: Shapes) -> Shapes {
        Shapes(self.0 & other.0)
    }
}

impl Sub for Shapes {
    type Output = Shapes;

    fn sub(self, other: Shapes) -> Shapes {
        Shapes(self.0 & !other.0)
    }
}

/// The sets of shapes that have names.
pub(super) struct NamedShapes {
    pub all: Shapes,
    pub in_record: Shapes,
    pub in_message: Shapes,
    /// What a JSON text can hold.
    pub in_json: Shapes,
    /// Null, and the empty cell.
    pub null: Shapes,
    pub boolean: Shapes,
    pub number: Shapes,
    pub text: Shapes,
    pub cell: Shapes,
    pub list: Shapes,
    pub object: Shapes,
    pub time: Shapes,
    pub duration: Shapes,
    pub leading_zero: Shapes,
    /// What `version()`, `ip()` and `codepoints()` give.
    pub ordered: Shapes,
    pub has_text: Shapes,
    pub has_empty_text: Shapes,
    pub has_number: Shapes,
    pub has_instant: Shapes,
    pub has_duration: Shapes,
    /// Numbers that are also times.
    pub epoch: Shapes,
    pub address: Shapes,
    pub network: Shapes,
}

pub(super) static SHAPES: LazyLock<NamedShapes> = LazyLock::new(|| {
    let typed = |kind| Shapes::such(|value| value.kind() == kind && value.as_str().is_none());
    let all = Shapes::such(|_| true);
    let ordered = Shapes::such(|value| value.tag() == Some(Tag::Version));
    let leading_zero = Shapes::such(|value| value.tag() == Some(Tag::LeadingZero));
    let cell = Shapes::such(|value| matches!(value, Value::Untyped(_)));
    let in_record = all - ordered - typed(Kind::Time) - typed(Kind::Duration);
    NamedShapes {
        all,
        in_record,
        in_message: all - ordered,
        in_json: in_record - cell - leading_zero - typed(Kind::NotFinite),
        null: Shapes::such(Value::is_null),
        boolean: typed(Kind::Bool),
        number: typed(Kind::Number),
        text: Shapes::such(|value| matches!(value, Value::Text(_))),
        cell,
        list: typed(Kind::List),
        object: typed(Kind::Object),
        time: typed(Kind::Time),
        duration: typed(Kind::Duration),
        leading_zero,
        ordered,
        has_text: Shapes::such(|value| value.as_str().is_some()),
        has_empty_text: Shapes::such(|value| value.as_str() == Some("")),
        has_number: Shapes::such(|value| value.as_exact().is_some()),
        has_instant: Shapes::such(|value| value.as_time().is_some()),
        has_duration: Shapes::such(|value| value.as_duration().is_some()),
        epoch: Shapes::such(|value| value.as_exact().is_some() && value.as_time().is_some()),
        address: Shapes::such(|value| value.as_address().is_some()),
        network: Shapes::such(Value::is_network),
    }
});

/// An answer for each pair of shapes, which is worked out at its first use.
pub(super) struct PairTable<T> {
    answers: Vec<std::sync::OnceLock<T>>,
    answer: fn(Shape, Shape) -> T,
}

impl<T: Copy> PairTable<T> {
    pub fn new(answer: fn(Shape, Shape) -> T) -> Self {
        let answers = std::iter::repeat_with(Default::default);
        PairTable {
            answers: answers.take(Shape::count().pow(2)).collect(),
            answer,
        }
    }

    pub fn get(&self, a: Shape, b: Shape) -> T {
        *self.answers[a.0 * Shape::count() + b.0].get_or_init(|| (self.answer)(a, b))
    }
}
