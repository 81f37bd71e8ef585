//! Says why no rule has answered a record, where all that a rule lacked was a field.

use itertools::Itertools;
use jiff::Timestamp;

use crate::expr::{Env, SlotKind};
use crate::spec::{RulePattern, Spec, SpecRule};
use crate::syntax::{Diagnostic, spell_path};
use crate::value::Value;

/// `record` was sent as the message `name`.
#[cold]
pub(super) fn unanswered(spec: &Spec, name: &str, record: Value<'_>, now: Timestamp) -> Diagnostic {
    let positions = spec.rule_positions(spec.route(name)).iter();
    let nearest = positions
        .map(|&position| &spec.rules()[position])
        .filter(|rule| !rule.is_mock && rule.name.covers(name))
        .filter_map(|rule| {
            let fields = Fields {
                spec,
                record: record.clone(),
                now,
            };
            Some((rule, fields.lacked_by(rule)?))
        })
        .min_by_key(|(_, lacked)| lacked.len());
    let Some((rule, lacked)) = nearest else {
        return Diagnostic::unplaced(format!("no rule answers {name}"));
    };
    let in_words = |path: &&[String]| {
        let state = match record.clone().at(path) {
            None => "absent",
            Some(Value::Null) => "null",
            Some(_) => "empty",
        };
        format!("{} is {state}", Diagnostic::quoted(&spell_path(path)))
    };
    Diagnostic::unplaced(format!(
        "no rule answers {name}; the nearest is {}, where {}",
        rule.header,
        lacked.iter().map(in_words).join(" and ")
    ))
}

/// A record, as the patterns of a rule read it.
struct Fields<'a> {
    spec: &'a Spec,
    record: Value<'a>,
    now: Timestamp,
}

impl<'a> Fields<'a> {
    /// The paths that a rule needs and that have no value. It gives none if anything else stops the rule.
    fn lacked_by(mut self, rule: &'a SpecRule) -> Option<Vec<&'a [String]>> {
        let program = self.spec.program();
        let has_default = |name: &String| {
            let mut parameters = rule.parameters();
            parameters.any(|own| own.name == *name && own.default.is_some())
        };
        let mut lacked = Vec::new();
        for pattern in &rule.patterns {
            match pattern {
                RulePattern::Carries(own) if own.is_optional || own.default.is_some() => {}
                RulePattern::Carries(own) => lacked.push(std::slice::from_ref(&own.name)),
                RulePattern::Condition(condition) => {
                    let answer = program.answer(condition, &mut self, &mut ()).ok()?;
                    if !answer.holds {
                        let gap = answer.doubt.filter(|gap| gap.is_missing())?;
                        lacked.push(program.slots[gap.node.slot()?].keys());
                    }
                }
            }
        }
        lacked.retain(|path| {
            let value = self.record.clone().at(path);
            value.is_none_or(|own| own.is_null()) && !path.first().is_some_and(has_default)
        });
        let lacked = lacked.into_iter().unique().collect_vec();
        Some(lacked).filter(|lacked| !lacked.is_empty())
    }
}

impl<'a> Env<'a> for Fields<'a> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        let slot = &self.spec.program().slots[slot];
        let constants = &self.spec.definitions().constants;
        if slot.kind() != SlotKind::This
            && let Some((name, keys)) = slot.keys().split_first()
            && let Some(val) = constants.get(name)
        {
            return val.borrowed().at(keys);
        }
        self.record.clone().at(slot.keys())
    }

    fn now(&mut self) -> Timestamp {
        self.now
    }
}
