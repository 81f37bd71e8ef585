//! How a record is read as an event: the fields that hold its type and its time.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};

use super::field::EventField;
use crate::expr::Definitions;
use crate::record::rule::Rule;
use crate::syntax::{Diagnostic, Diagnostics, Expr, Source, Word, nearest, parse_expression};
use crate::value::time::{from_epoch, from_epoch_in};
use crate::value::{Key, Value};

/// The name that every record answers to.
pub(crate) const EVENT: &str = "event";

const OPTIONS: [&str; 4] = ["type", "time", "unit", "lateness"];
const UNITS: [(&str, i64); 4] = [
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// The longest duration that a flag or an option may give: 100 years. Adding it to any clock is safe.
pub(crate) const LONGEST_SETTING: SignedDuration = SignedDuration::from_hours(24 * 36_525);

/// The options of `$events`. What is not set is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EventOptions {
    pub type_field: Option<EventField>,
    pub time: Option<TimeSource>,
    /// The unit of an epoch count, in nanoseconds.
    pub unit: Option<i64>,
    pub lateness: Option<SignedDuration>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TimeSource {
    Field(EventField),
    Arrival,
}

impl EventOptions {
    /// Takes one option of a spec's `$events`. Another may repeat it, but not change it.
    pub fn declare(
        &mut self,
        name: &Word,
        value: &Expr,
        definitions: &Definitions,
    ) -> Result<(), Diagnostic> {
        if !OPTIONS.contains(&name.text.as_str()) {
            let diagnostic = Diagnostic::new(
                &name.span,
                format!("`$events` has no option `{}`", name.text),
            );
            return Err(diagnostic
                .help(format!("they are {}", OPTIONS.join(", ")))
                .suggest(nearest(&name.text, OPTIONS)));
        }
        let earlier = self.clone();
        match self.set(&name.text, value, definitions)? {
            true if *self != earlier => {
                let diagnostic = Diagnostic::new(
                    &name.span.to(&value.span),
                    format!("`{}` is set differently elsewhere", name.text),
                );
                Err(diagnostic.help("all the specs of one stream read its events in the same way"))
            }
            _ => Ok(()),
        }
    }

    /// Takes an option from outside the specs, which overrides theirs.
    pub fn override_with(
        &mut self,
        name: &str,
        flag: &str,
        text: &str,
        definitions: &Definitions,
    ) -> Result<(), Diagnostics> {
        self.set(
            name,
            &parse_expression(&Source::new(flag, text))?,
            definitions,
        )?;
        Ok(())
    }

    /// Says whether it had been set.
    fn set(
        &mut self,
        name: &str,
        value: &Expr,
        definitions: &Definitions,
    ) -> Result<bool, Diagnostic> {
        let expected = |what: &str| Diagnostic::new(&value.span, format!("expected {what}"));
        let field = || EventField::compile(value, definitions);
        Ok(match name {
            "type" => self.type_field.replace(field()?).is_some(),
            "time" if value.span.text() == "arrival" => {
                self.time.replace(TimeSource::Arrival).is_some()
            }
            "time" => self.time.replace(TimeSource::Field(field()?)).is_some(),
            "unit" => {
                let unit = UNITS.iter().find(|(unit, _)| value.name() == Some(unit));
                self.unit
                    .replace(unit.ok_or_else(|| expected("s, ms, us or ns"))?.1)
                    .is_some()
            }
            _ => {
                let length = match definitions.evaluate(
                    value,
                    Timestamp::UNIX_EPOCH,
                    definitions.constants.keys(),
                ) {
                    Ok(Value::Number(number)) if number.is_zero() => Some(SignedDuration::ZERO),
                    constant => constant.ok().and_then(|length| length.as_duration()),
                };
                let length = length.filter(|length| !length.is_negative());
                if length > Some(LONGEST_SETTING) {
                    return Err(expected("a duration of at most 100 years"));
                }
                self.lateness
                    .replace(length.ok_or_else(|| expected("a duration, such as `5s`"))?)
                    .is_some()
            }
        })
    }

    /// The path whose value [`type_in`](Self::type_in) takes.
    pub fn type_path(&self) -> Vec<String> {
        match &self.type_field {
            Some(field) => field.path().into(),
            None => vec!["type".into()],
        }
    }

    /// The first key of each path that the expressions for the type and the time read.
    pub fn names_read(&self) -> impl Iterator<Item = &String> {
        let time = match &self.time {
            Some(TimeSource::Field(field)) => Some(field),
            _ => None,
        };
        let fields = self.type_field.iter().chain(time);
        let rules = fields.filter_map(|field| match field {
            EventField::Computed(rule, _) => Some(rule),
            EventField::Path(_) => None,
        });
        rules.flat_map(|rule| rule.paths().filter_map(<[String]>::first))
    }

    /// Where the type is found, as a person reads it.
    pub fn spell_type(&self) -> String {
        self.type_field
            .as_ref()
            .map_or("type".into(), EventField::to_string)
    }

    #[inline(always)]
    pub fn is_type_computed(&self) -> bool {
        matches!(self.type_field, Some(EventField::Computed(..)))
    }

    /// The name of a record's type, given its value at the [`type_path`](Self::type_path).
    #[inline(always)]
    pub fn type_in<'v>(&self, field: Option<&'v Value<'_>>) -> Option<Cow<'v, str>> {
        match &self.type_field {
            Some(EventField::Computed(rule, _)) => computed_type(rule, field?).map(Cow::Owned),
            _ => type_name(field?),
        }
    }

    /// The name of a record's type.
    pub fn type_of(&self, record: &Value<'_>) -> Option<String> {
        let field = record.clone().at(&self.type_path());
        self.type_in(field.as_ref()).map(Cow::into_owned)
    }

    pub fn time_field(&self) -> Option<&EventField> {
        match &self.time {
            Some(TimeSource::Field(field)) => Some(field),
            _ => None,
        }
    }

    /// The path whose value [`time_in`](Self::time_in) takes.
    pub fn time_path(&self) -> Option<&[String]> {
        self.time_field().map(EventField::path)
    }

    /// A record's time, given its value at the [`time_path`](Self::time_path), or why it has none.
    #[inline(always)]
    pub fn time_in(&self, field: Option<&Value<'_>>) -> Result<Timestamp, String> {
        match (self.time_field(), field) {
            (Some(EventField::Computed(rule, _)), Some(record)) => self.computed_time(rule, record),
            _ => self.as_time(field),
        }
    }

    #[inline(never)]
    fn computed_time(&self, rule: &Rule, record: &Value<'_>) -> Result<Timestamp, String> {
        match rule.evaluate_value(record) {
            Ok(value) => self.as_time(Some(&value)),
            Err(gap) => Err(format!("the event has no time: {}", gap.message)),
        }
    }

    #[inline(always)]
    fn as_time(&self, field: Option<&Value<'_>>) -> Result<Timestamp, String> {
        let time = match (field, self.unit) {
            (Some(Value::Number(count)), None) => from_epoch(*count),
            (Some(value), Some(unit)) if let Some(count) = value.as_number() => {
                from_epoch_in(count, unit)
            }
            _ => field.and_then(|value| value.as_time()?.timestamp()),
        };
        match time {
            Some(time) => Ok(time),
            None => Err(self.why_no_time(field)),
        }
    }

    #[cold]
    fn why_no_time(&self, field: Option<&Value<'_>>) -> String {
        let path = self
            .time_field()
            .map(EventField::to_string)
            .unwrap_or_default();
        match field {
            None => format!("the event has no time: `{path}` is absent"),
            Some(value) if value.as_number().is_some() && self.unit.is_none() => {
                let setting = crate::settings::spelling("time_unit")
                    .map_or_else(String::new, |spelt| format!("`{spelt}`, or "));
                format!(
                    "`{path}` is {}, which is in the years 2001 to 2100 in no unit; give one with {setting}`unit` in `$events`",
                    value.brief()
                )
            }
            Some(value) => format!(
                "`{path}` is {}, not a time in ISO 8601 or since the epoch",
                value.brief()
            ),
        }
    }
}

/// Text is a name unless it is empty, and a number is the name that spells it.
#[inline(always)]
fn type_name<'v>(value: &'v Value<'_>) -> Option<Cow<'v, str>> {
    match value.as_str() {
        Some("") => None,
        Some(name) => Some(Cow::Borrowed(name)),
        None if matches!(value, Value::Number(_)) => Some(Cow::Owned(spell_number(value))),
        None => None,
    }
}

/// `7` and `7.0` are one type, as they are one key.
fn spell_number(number: &Value<'_>) -> String {
    let mut text = Vec::new();
    Key::write_as_text(number.borrowed(), &mut text);
    String::from_utf8_lossy(&text).into()
}

/// Where the expression has no value, the record has no type, as where the field is absent.
#[inline(never)]
fn computed_type(rule: &Rule, record: &Value<'_>) -> Option<String> {
    type_name(&rule.evaluate_value(record).ok()?).map(Cow::into_owned)
}
