//! How a record is read as an event: the fields that hold its type and its time.

use jiff::{SignedDuration, Timestamp};

use super::pattern::constant_path;
use crate::expr::Definitions;
use crate::syntax::{
    Diagnostic, Diagnostics, Expr, Source, Word, nearest, parse_expression, spell_path,
};
use crate::value::Value;
use crate::value::time::from_epoch_in;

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
    pub type_field: Option<Vec<String>>,
    pub time: Option<TimeSource>,
    /// The unit of an epoch count, in nanoseconds.
    pub unit: Option<i64>,
    pub lateness: Option<SignedDuration>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TimeSource {
    Field(Vec<String>),
    Arrival,
}

/// The name that a record's type field gives it.
#[inline]
pub(crate) fn type_name<'v>(field: &'v Value<'_>) -> Option<&'v str> {
    field.as_str().filter(|name| !name.is_empty())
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
    pub fn override_with(&mut self, name: &str, flag: &str, text: &str) -> Result<(), Diagnostics> {
        self.set(
            name,
            &parse_expression(&Source::new(flag, text))?,
            &Definitions::default(),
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
        let path = || {
            constant_path(value)
                .ok_or_else(|| expected("the path of a field, such as `meta.kind`, without quotes"))
        };
        Ok(match name {
            "type" => self.type_field.replace(path()?).is_some(),
            "time" if value.span.text() == "arrival" => {
                self.time.replace(TimeSource::Arrival).is_some()
            }
            "time" => self.time.replace(TimeSource::Field(path()?)).is_some(),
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

    pub fn type_path(&self) -> Vec<String> {
        self.type_field
            .clone()
            .unwrap_or_else(|| vec!["type".into()])
    }

    pub fn time_path(&self) -> Option<&Vec<String>> {
        if let Some(TimeSource::Field(path)) = &self.time {
            Some(path)
        } else {
            None
        }
    }

    /// The time that the time field holds, or why it holds none.
    #[inline]
    pub fn time_in(&self, field: Option<&Value<'_>>) -> Result<Timestamp, String> {
        let time = field.and_then(|value| match (self.unit, value.as_number()) {
            (Some(unit), Some(count)) => from_epoch_in(count, unit),
            _ => value.as_time()?.timestamp(),
        });
        time.ok_or_else(|| self.why_no_time(field))
    }

    #[cold]
    fn why_no_time(&self, field: Option<&Value<'_>>) -> String {
        let path = spell_path(self.time_path().map_or(&[][..], Vec::as_slice));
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
