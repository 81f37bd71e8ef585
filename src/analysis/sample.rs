//! Holds the paths that specs read against sample records.

use std::path::Path;

use foldhash::HashSet;
use itertools::Itertools;

use super::constraints::Constraint;
use super::elements;
use crate::expr::{Code, Node, SlotKind, near_spelling};
use crate::spec::queries::{EVENT, NamedPattern};
use crate::spec::{Binding, PAYLOAD, Spec, SpecRule};
use crate::syntax::{Diagnostic, Span, spell_path};
use crate::value::Value;

/// The paths that no record has, and the tests of a type that no record's value has. They are looked
/// for in the functions and in the rules that records go to, of the files that are being checked.
pub(crate) fn compare(
    spec: &Spec,
    records: &[Value<'static>],
    is_checked: &dyn Fn(&Path) -> bool,
) -> Vec<Diagnostic> {
    let is_in_checked = |span: &Span| span.source().path().is_some_and(is_checked);
    let rules = spec
        .rules()
        .iter()
        .filter(|rule| !rule.is_mock && is_in_checked(&rule.header))
        .collect_vec();
    let answers_to = |rule: &SpecRule, record: &Value<'_>| {
        rule.name.covers("event")
            || spec
                .queries()
                .options
                .type_of(record)
                .is_some_and(|name| rule.name.covers(&name))
    };
    let of_events = rules.iter().map(|rule| {
        (
            *rule,
            records
                .iter()
                .filter(|record| answers_to(rule, record))
                .collect_vec(),
        )
    });
    let mut readers = of_events
        .filter(|(_, records)| !records.is_empty())
        .collect_vec();
    if readers.is_empty() {
        let is_entry = |rule: &&SpecRule| {
            !spec
                .symbols()
                .sent()
                .any(|name| rule.name.covers(&name.text))
        };
        readers = rules
            .into_iter()
            .filter(is_entry)
            .map(|rule| (rule, records.iter().collect()))
            .collect();
    }

    let mut found = Vec::new();
    for (rule, records) in &readers {
        let sample = Sample {
            spec,
            records,
            variables: variables(spec, rule),
        };
        found.extend(
            rule.nodes()
                .flat_map(|node| [sample.within(node), sample.beyond_slots(node, 0)].concat()),
        );
        for parameter in rule.parameters() {
            let unknown = sample.unknown(std::slice::from_ref(&parameter.name), &parameter.span);
            found.extend(unknown.filter(|found| !parameter.is_optional || found.help.is_some()));
        }
    }
    let sample = Sample {
        spec,
        records: &records.iter().collect_vec(),
        variables: HashSet::default(),
    };
    for body in spec.program().bodies() {
        found.extend(sample.within(body));
        let definition = spec
            .definitions()
            .functions
            .values()
            .find(|definition| definition.body.span == body.span);
        found.extend(
            definition
                .into_iter()
                .flat_map(|own| sample.beyond_slots(body, own.parameters.len())),
        );
    }
    found.extend(in_events(spec, records));
    found
}

/// The fields that patterns and statements read, and that no record of the type that they take has.
fn in_events(spec: &Spec, records: &[Value<'static>]) -> Vec<Diagnostic> {
    let type_path = spec.queries().options.type_path();
    let mut found = Vec::new();
    let mut compare = |takes: &dyn Fn(&str) -> bool, keys: &[String], span: &Span| {
        let is_taken = |record: &&Value<'static>| {
            takes(
                spec.queries()
                    .options
                    .type_of(record)
                    .as_deref()
                    .unwrap_or(EVENT),
            )
        };
        let records = records.iter().filter(is_taken).collect_vec();
        if !records.is_empty() {
            found.extend(
                Sample {
                    spec,
                    records: &records,
                    variables: HashSet::default(),
                }
                .unknown(keys, span),
            );
        }
    };
    for NamedPattern { pattern, .. } in &spec.queries().patterns {
        let is_step = |kind: &str| {
            pattern
                .components()
                .any(|step| step.kind.text == kind || step.kind.text == EVENT)
        };
        for keys in pattern.key_paths() {
            compare(&is_step, keys, &pattern.span);
        }
        for (own, keys, span) in pattern.fields_read() {
            compare(&|kind| own == EVENT || own == kind, keys, span);
        }
    }
    for (_, select) in spec.queries().statements.iter() {
        for (keys, span) in select.fields_read() {
            compare(&|kind| select.may_take(&type_path, kind), keys, span);
        }
    }
    found
}

/// The names that a rule may read and that do not come from its record.
fn variables<'e>(spec: &'e Spec, rule: &'e SpecRule) -> HashSet<&'e str> {
    let mut names = HashSet::from_iter([
        PAYLOAD,
        "exception",
        "snakk",
        "diesel",
        "dieselQuery",
        "dieselScope",
    ]);
    names.extend(spec.assigned_names());
    let has_own_value = |binding: &Binding<'_>| !matches!(binding, Binding::Parameter(own) if own.default.is_none());
    names.extend(
        rule.bindings()
            .filter(has_own_value)
            .filter_map(Binding::name),
    );
    names
}

struct Sample<'s> {
    spec: &'s Spec,
    records: &'s [&'s Value<'static>],
    variables: HashSet<&'s str>,
}

impl Sample<'_> {
    fn values<'k>(&'k self, keys: &'k [String]) -> impl Iterator<Item = Value<'static>> + 'k {
        self.records
            .iter()
            .filter_map(move |record| (*record).clone().at(keys))
    }

    /// The keys of a slot that reads the record.
    fn keys(&self, slot: usize) -> Option<&[String]> {
        let slot = &self.spec.program().slots[slot];
        let is_variable = |name: &String| {
            self.variables.contains(name.as_str())
                || self.spec.definitions().constants.contains_key(name)
        };
        if slot.kind() == SlotKind::This || !slot.keys().first().is_some_and(is_variable) {
            Some(slot.keys())
        } else {
            None
        }
    }

    fn within(&self, node: &Node) -> Vec<Diagnostic> {
        let finding = |part: &Node| match part.code {
            Code::Slot(slot) => self.unknown(self.keys(slot)?, &part.span),
            _ => self.mistyped(&Constraint::of(part)?),
        };
        node.descendants().filter_map(finding).collect()
    }

    /// The same for the paths beyond slots, in an expression that has this many parameters.
    fn beyond_slots(&self, node: &Node, parameters: usize) -> Vec<Diagnostic> {
        let of_slot = |slot| {
            self.keys(slot)
                .map_or_else(Vec::new, |keys| self.values(keys).collect())
        };
        elements::compare(self.spec.program(), node, parameters, &of_slot)
    }

    fn unknown(&self, keys: &[String], span: &Span) -> Option<Diagnostic> {
        let near = || {
            self.records
                .iter()
                .take(1000)
                .find_map(|record| near_spelling(span, keys, record))
        };
        let mistake = || {
            Diagnostic::new(span, format!("no sample record has `{}`", spell_path(keys)))
                .suggest(near())
        };
        if self.values(keys).next().is_none() {
            Some(mistake())
        } else {
            None
        }
    }

    fn mistyped(&self, constraint: &Constraint<'_>) -> Option<Diagnostic> {
        let keys = self.keys(constraint.slot)?;
        let present = || self.values(keys).filter(|value| !value.is_null());
        let first = present().next()?;
        if present().any(|value| constraint.compares(&value)) {
            return None;
        }
        let mistake = Diagnostic::new(
            &constraint.node.span,
            "no sample record has a value of a type that this can test",
        );
        Some(mistake.help(format!(
            "`{}` is {} there, such as {}",
            spell_path(keys),
            first.kind(),
            first.brief()
        )))
    }
}
