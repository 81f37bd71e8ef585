//! Types: `as`, the questions of `is`, and what counts as a condition.

use super::evaluate::Evaluator;
use super::gap::{Expected, InLoop};
use super::lists::entries;
use super::{Gap, GapKind, Node, Outcome};
use crate::syntax::{Question, Type};
use crate::value::duration::nanos;
use crate::value::{Kind, Number, Value};

impl<'a> Evaluator<'a, '_> {
    pub fn ask(&mut self, subject: &'a Node, question: Question) -> bool {
        let value = match self.value(subject) {
            Err(gap) if !can_answer(question, gap) => return self.doubtful(gap, false),
            outcome => outcome.ok(),
        };
        let is_defined = value.as_ref().is_some_and(|value| !value.is_null());
        let is_empty = || match &value {
            Some(Value::Text(text)) => text.is_empty(),
            Some(Value::List(list)) => list.is_empty(),
            Some(Value::Object(object)) => object.is_empty(),
            _ => !is_defined,
        };
        match question {
            Question::Has => value.is_some(),
            Question::Defined => is_defined,
            Question::Undefined => !is_defined,
            Question::Empty => is_empty(),
            Question::NotEmpty => !is_empty(),
            Question::Type(asked) => value.is_some_and(|value| value.kind() == asked.kind()),
        }
    }

    /// The value of `node` as a type takes it. Null is of every type.
    pub fn admitted(&mut self, node: &'a Node, of_type: Type) -> Outcome<'a> {
        let value = self.value(node)?;
        if value.is_null() {
            return Ok(value);
        }
        let admitted = of_type.admit(&value);
        admitted.ok_or_else(|| Gap::wrong(node, &value, of_type.expected()))
    }
}

/// Whether a gap is as good as an absent value to this question.
fn can_answer(question: Question, gap: Gap<'_>) -> bool {
    if gap.in_loop == InLoop::Element || gap.kind == GapKind::DashedKey {
        return false;
    }
    // A calculation that failed is not known to be empty, nor to be otherwise.
    let has_failed = gap.is_calculated && !gap.is_missing() || gap.in_loop == InLoop::List;
    !(has_failed && matches!(question, Question::Empty | Question::NotEmpty))
}

/// A boolean, or the number 0 or 1, however it is spelt.
#[inline]
pub(crate) fn truth(value: &Value<'_>) -> Option<bool> {
    value.as_bool().or_else(|| match value.to_number()? {
        Value::Number(number) if number.is_zero() => Some(false),
        Value::Number(number) if number == 1.into() => Some(true),
        _ => None,
    })
}

impl Type {
    fn kind(self) -> Kind {
        match self {
            Type::Number | Type::Int | Type::Float => Kind::Number,
            Type::String => Kind::Text,
            Type::Boolean => Kind::Bool,
            Type::Json => Kind::Object,
            Type::Array => Kind::List,
            Type::Date => Kind::Time,
        }
    }

    /// What a gap says that a parameter or an output of this type needed.
    pub(crate) fn expected(self) -> Expected {
        match self {
            Type::Int => Expected::WholeNumber,
            _ => Expected::A(self.kind()),
        }
    }

    /// The value as a parameter of this type takes it, if it is of the type. A cell becomes typed.
    pub(crate) fn admit<'a>(self, value: &Value<'a>) -> Option<Value<'a>> {
        match (self, value) {
            (Type::String, Value::Untyped(cell)) => Some(Value::Text(cell.clone())),
            (Type::Date, _) => value.as_time().map(Value::Time),
            (Type::Int, _) if value.as_exact().is_some_and(|number| !number.is_whole()) => None,
            _ => Some(value.clone().typed()).filter(|typed| typed.kind() == self.kind()),
        }
    }
}

/// `value as to`, where `node` gave the value.
pub(super) fn cast<'a>(value: Value<'a>, to: Type, node: &'a Node) -> Outcome<'a> {
    let parsed = || match &value {
        Value::Text(json) | Value::Untyped(json) => {
            Value::parse_json(json).ok().map(Value::into_owned)
        }
        other => Some(other.clone()).filter(|other| !other.is_null()),
    };
    let converted = match to {
        Type::Number | Type::Float => value
            .to_number()
            .or_else(|| number(&value).map(Value::Number)),
        Type::Int
            if let Some(Value::Numeral(digits)) = value.to_number()
                && !digits.contains(['.', 'e', 'E']) =>
        {
            Some(Value::Numeral(digits))
        }
        Type::Int => number(&value).map(|number| number.trunc().into()),
        Type::String if matches!(value, Value::Null) => None,
        Type::String => Some(Value::Text(value.to_text())),
        Type::Boolean => truth(&value).map(Value::Bool),
        Type::Date => value.as_time().map(Value::Time),
        Type::Json => parsed(),
        Type::Array => match parsed() {
            Some(Value::Object(object)) => Some(Value::List(entries(&object).collect())),
            other => other.filter(|other| other.kind() == Kind::List),
        },
    };
    converted.ok_or_else(|| {
        Gap::wrong(
            node,
            &value,
            if to == Type::Json {
                Expected::Json
            } else {
                Expected::A(to.kind())
            },
        )
    })
}

/// Times and durations count milliseconds.
fn number(value: &Value<'_>) -> Option<Number> {
    let milliseconds = |duration| nanos(duration).div(1_000_000.into());
    match value {
        Value::Bool(value) => Some(i64::from(*value).into()),
        Value::Time(time) => milliseconds(time.since_epoch()),
        Value::Duration(duration) => milliseconds(*duration),
        other => other.as_number(),
    }
}
