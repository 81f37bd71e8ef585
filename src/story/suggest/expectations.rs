//! Words what was observed as `$expect` lines. None of them is trusted until it has been run.

use itertools::Itertools;

use super::observation::{Observation, ObservedMessage};
use super::trial::Subject;
use crate::analysis::execution::{spell_name, spell_value};
use crate::spec::PAYLOAD;
use crate::syntax::{is_name, spell_path};
use crate::value::{Object, Value};

/// A value that is longer than this is expected only in its parts, and only where those differ.
const LONGEST_VALUE: usize = 160;
/// The messages that a scene expects, besides those that notice a change.
const MOST_MESSAGES: usize = 6;
/// The start of each UUID on the virtual clock. The rest depends on the sends before it.
const VIRTUAL_UUID: &str = "00000000-0000-4000-8";

impl Observation {
    /// The lines without which the scene fails.
    pub fn expected_errors(&self) -> Vec<String> {
        let lines = self
            .errors
            .iter()
            .map(|error| format!("$expect error{}", patterns(error)));
        self.without_secrets(lines)
    }

    /// The lines that say what came of a trial. `title` is the name of its policy, if it has one.
    pub fn usual_expectations(&self, subject: &Subject, title: &str) -> Vec<String> {
        let messages = self.messages.iter().filter(|message| !message.is_executed);
        let messages = messages.map(matcher).unique().take(MOST_MESSAGES);
        let mut lines = messages
            .map(|matcher| format!("$expect {matcher}"))
            .collect_vec();
        let result = self
            .result
            .iter()
            .filter_map(|value| equality(subject.path(), value));
        lines.extend(result.map(|test| format!("$expect ({test})")));
        if lines.is_empty() {
            let tests = self
                .variables
                .iter()
                .filter_map(|(own, value)| equality(&spell_path(&[own]), value.as_ref()?));
            lines.extend(tests.map(|test| format!("$expect ({test})")));
        }
        if lines.is_empty() && self.errors.is_empty() {
            lines.push(match (subject, &self.result) {
                (Subject::Findings(_), _) => format!("$expect not {}", spell_name(title)),
                (_, Some(_)) => format!("$expect ({} is defined)", subject.path()),
                (Subject::Value(path), None) => format!("$expect ({path} is undefined)"),
                (Subject::Send, None) => "$expect not error".into(),
            });
        }
        self.without_secrets(lines.into_iter())
    }

    /// The lines that may hold here and fail where a mutant was observed, from the plainest.
    pub fn differences(&self, other: &Observation, subject: &Subject) -> Vec<String> {
        let mut lines = self.message_differences(other);
        let mut tests =
            value_differences(subject.path(), self.result.as_ref(), other.result.as_ref());
        for own in self.variables.keys().chain(other.variables.keys()).unique() {
            // A name that was not assigned means the send's argument.
            let [old, new] = [self, other].map(|side| {
                side.variables
                    .get(own)
                    .cloned()
                    .unwrap_or_else(|| side.arguments.get(own))
            });
            tests.extend(value_differences(
                &spell_path(&[own]),
                old.as_ref(),
                new.as_ref(),
            ));
        }
        for (key, old) in self.arguments.iter() {
            let new = other.arguments.get(&key);
            tests.extend(value_differences(
                &spell_path(&[&*key]),
                Some(&old),
                new.as_ref(),
            ));
        }
        lines.extend(tests.iter().map(|test| format!("$expect ({test})")));
        self.without_secrets(lines.into_iter())
    }

    fn message_differences(&self, other: &Observation) -> Vec<String> {
        let mut lines = Vec::new();
        let ways: [fn(&ObservedMessage) -> String; 2] =
            [|message| spell_name(&message.name), matcher];
        for way in ways {
            let [old, new] = [self, other].map(|side| side.messages.iter().map(way).counts());
            for matcher in self
                .messages
                .iter()
                .chain(&other.messages)
                .map(way)
                .unique()
            {
                match [&old, &new].map(|counts| counts.get(&matcher).copied().unwrap_or(0)) {
                    [old, new] if old == new => {}
                    [0, _] => lines.push(format!("$expect not {matcher}")),
                    [_, 0] => lines.push(format!("$expect {matcher}")),
                    [count, _] => lines.push(format!("$expect {count} times {matcher}")),
                }
            }
        }
        let pairs = self.messages.iter().zip(&other.messages);
        for (old, new) in pairs.filter(|(old, new)| old.name == new.name) {
            let keys = old
                .arguments
                .iter()
                .chain(new.arguments.iter())
                .map(|(key, _)| key);
            for key in keys.unique() {
                let [old_value, new_value] = [old, new].map(|message| message.arguments.get(&key));
                let tests = value_differences(
                    &spell_path(&[&*key]),
                    old_value.as_ref(),
                    new_value.as_ref(),
                );
                lines.extend(
                    tests
                        .iter()
                        .map(|test| format!("$expect {} ({test})", spell_name(&old.name))),
                );
            }
        }
        lines
    }

    fn without_secrets(&self, lines: impl Iterator<Item = String>) -> Vec<String> {
        let is_clean = |line: &String| {
            let mut hidden = line.clone();
            self.secrets.hide(&mut hidden);
            hidden == *line
        };
        lines.unique().filter(is_clean).collect()
    }
}

impl Subject {
    /// What an expectation calls the result.
    fn path(&self) -> &str {
        match self {
            Subject::Value(expression) => expression,
            Subject::Send | Subject::Findings(_) => PAYLOAD,
        }
    }
}

fn matcher(message: &ObservedMessage) -> String {
    spell_name(&message.name) + &patterns(&message.arguments)
}

fn patterns(fields: &Object<'_>) -> String {
    let mut tests = fields
        .iter()
        .filter_map(|(key, value)| equality(&spell_path(&[&*key]), &value));
    match tests.join(", ") {
        tests if tests.is_empty() => tests,
        tests => format!(" ({tests})"),
    }
}

fn equality(path: &str, value: &Value<'_>) -> Option<String> {
    // The cell of a table reads better as the number that it spells.
    match spell_value(&value.clone().typed()) {
        _ if value.is_null() => Some(format!("{path} is null")),
        text if text.len() > LONGEST_VALUE || text.contains(VIRTUAL_UUID) => None,
        text => Some(format!("{path} == {text}")),
    }
}

/// The tests that may hold of the old value and not of the new. `==` alone cannot tell `"7"` from `7`.
fn value_differences(path: &str, old: Option<&Value<'_>>, new: Option<&Value<'_>>) -> Vec<String> {
    let spelt = |value: Option<&Value<'_>>| value.map(spell_value);
    if spelt(old) == spelt(new) {
        return Vec::new();
    }
    let Some(old) = old else {
        return vec![format!("{path} is undefined"), format!("not has({path})")];
    };
    let mut tests = Vec::from_iter(equality(path, old));
    match (old, new) {
        (Value::Object(old), Some(Value::Object(new))) => {
            let keys = old.iter().chain(new.iter()).map(|(key, _)| key.to_string());
            let of_key = |key: String| {
                value_differences(
                    &field(path, &key),
                    old.get(&key).as_ref(),
                    new.get(&key).as_ref(),
                )
            };
            tests.extend(
                keys.map(of_key)
                    .find(|own| !own.is_empty())
                    .into_iter()
                    .flatten(),
            );
        }
        (Value::List(old), Some(Value::List(new))) if old.len() == new.len() => {
            let pairs = old.iter().zip(new.iter()).enumerate();
            let mut all = pairs.map(|(index, (old, new))| {
                value_differences(&format!("{path}[{index}]"), Some(&old), Some(&new))
            });
            tests.extend(all.find(|own| !own.is_empty()).into_iter().flatten());
        }
        (Value::List(old), Some(Value::List(_))) => {
            tests.push(format!("{path} sizeEQ {}", old.len()))
        }
        (Value::Text(_), Some(Value::Text(_)))
            if tests.is_empty() && !spell_value(old).contains(VIRTUAL_UUID) =>
        {
            tests.push(format!("{path} == {}", spell_value(old)));
        }
        _ => tests.push(format!("typeOf({path}) == \"{}\"", old.kind().name())),
    }
    tests
}

/// The path of a field of what `path` reads.
fn field(path: &str, key: &str) -> String {
    if is_name(key) {
        format!("{path}.{key}")
    } else {
        format!("{path}[{}]", spell_value(&key.into()))
    }
}
