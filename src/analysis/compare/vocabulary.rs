//! Gathers what a condition on the inputs could be made of: the constants, the paths and the tests of a version.

use std::ptr;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::version::{Subject, Versions};
use crate::expr::{Code, Definitions, Node, Program, SlotKind};
use crate::spec::{Action, Spec, SpecRule, Step};
use crate::syntax::{Type, is_name};
use crate::value::{Kind, Value};

/// A test has the variables in it spelt out no deeper than this.
const DEEPEST_VARIABLE: usize = 4;

#[derive(Default)]
pub(super) struct Vocabulary {
    pub constants: IndexSet<Value<'static>>,
    /// The paths that are read, and that may be the input's.
    pub paths: IndexSet<Vec<String>>,
    /// The text of each test, with `$val`s and variables spelt out. Some will be no condition on the input.
    pub tests: IndexSet<String>,
    /// The texts that are tested for, by the path or the heading that is tested.
    labels: IndexMap<String, IndexSet<Value<'static>>>,
    /// Some parameter takes only whole numbers.
    pub has_int: bool,
    pub reads_clock: bool,
}

impl Vocabulary {
    pub fn of(versions: &Versions) -> Self {
        let mut vocabulary = Vocabulary::default();
        for (side, definitions) in versions.definitions.iter().enumerate() {
            let mut variables = HashMap::default();
            let (program, roots) = match &versions.subject {
                Subject::Rules(rules) => (&rules[side].program, vec![&rules[side].node]),
                Subject::Function(calls, _) => (&calls[side].program, vec![&calls[side].node]),
                Subject::Message(engines, name) => {
                    let spec = engines[side].spec();
                    let rules = rules_after(spec, name);
                    variables = variables_of(&rules);
                    let inputs = spec.route(name).and_then(|route| route.inputs());
                    let parameters = rules.iter().flat_map(|rule| rule.parameters());
                    let parameters = parameters.chain(inputs.into_iter().flatten()).collect_vec();
                    vocabulary
                        .paths
                        .extend(parameters.iter().map(|own| vec![own.name.clone()]));
                    vocabulary.has_int |=
                        parameters.iter().any(|own| own.of_type == Some(Type::Int));
                    let conditions = parameters.iter().flat_map(|own| &own.conditions);
                    let nodes = rules.iter().flat_map(|rule| rule.nodes());
                    (spec.program(), nodes.chain(conditions).collect())
                }
            };
            let speller = Speller {
                program,
                definitions,
                variables,
            };
            vocabulary.add(&speller, roots);
        }
        vocabulary
    }

    fn add<'a>(&mut self, speller: &Speller<'a>, mut waiting: Vec<&'a Node>) {
        let mut called = HashSet::default();
        waiting.reverse();
        while let Some(root) = waiting.pop() {
            for node in root.descendants() {
                match &node.code {
                    _ if let Some(constant) = speller.constant(node) => {
                        self.constants.extend(members(constant))
                    }
                    Code::Slot(slot) if speller.variable(node).is_none() => {
                        self.paths
                            .insert(speller.program.slots[*slot].keys().to_vec());
                    }
                    Code::Defined(index) if called.insert(*index) => {
                        waiting.extend(speller.program.body(*index));
                    }
                    _ if let Some(table) = node.table() => {
                        self.has_int |=
                            table.parameters().any(|own| own.of_type == Some(Type::Int));
                    }
                    Code::Now => self.reads_clock = true,
                    _ if node.is_logical() && !node.is_connective() => {
                        let text = speller.test(node);
                        self.tests
                            .extend(text.map(|own| own.lines().map(str::trim).join(" ")));
                        self.add_labels(speller, node);
                    }
                    _ => {}
                }
            }
        }
    }

    fn add_labels(&mut self, speller: &Speller<'_>, test: &Node) {
        let Some((subject, others)) = test.operands.split_first() else {
            return;
        };
        let constants = others.iter().filter_map(|own| speller.constant(own));
        let labels = constants
            .flat_map(members)
            .filter(|own| own.kind() == Kind::Text);
        let subject = subject.span.text().to_owned();
        self.labels.entry(subject).or_default().extend(labels);
    }

    /// The texts that a path is tested for. One that is tested under another name could be tested for any.
    pub fn labels_of(&self, path: &str) -> IndexSet<Value<'static>> {
        match self.labels.get(path) {
            Some(labels) => labels.clone(),
            None => self.labels.values().flatten().cloned().collect(),
        }
    }
}

/// A constant, or the members of a list, with cells as what they spell.
fn members(constant: Value<'static>) -> Vec<Value<'static>> {
    match constant {
        Value::List(list) if list.bounds().is_none() => list.iter().map(Value::typed).collect(),
        other => vec![other.typed()],
    }
}

/// The rules for a message, and for all that they send.
fn rules_after<'s>(spec: &'s Spec, name: &'s str) -> Vec<&'s SpecRule> {
    let mut names = IndexSet::from([name]);
    let mut rules = Vec::new();
    let mut next = 0;
    while let Some(&name) = names.get_index(next) {
        let positions = spec.rule_positions(spec.route(name)).iter();
        let own = positions.map(|position| &spec.rules()[*position]);
        for rule in own.filter(|rule| !rule.is_mock && rule.name.covers(name)) {
            names.extend(Step::all(&rule.steps).flat_map(Step::names_sent));
            rules.push(rule);
        }
        next += 1;
    }
    rules
}

/// The variables that are assigned just once, each with its expression.
fn variables_of<'s>(rules: &[&'s SpecRule]) -> HashMap<&'s str, &'s Node> {
    let steps = rules.iter().flat_map(|rule| Step::all(&rule.steps));
    let assignments = steps.flat_map(|step| match &step.action {
        Some(Action::Assign(all)) => &all[..],
        _ => &[],
    });
    let by_name = assignments.into_group_map_by(|own| own.name.as_str());
    let once = by_name.into_iter().filter_map(|(name, all)| match all[..] {
        [only] if only.keys.is_empty() => Some((name, &only.value)),
        _ => None,
    });
    once.collect()
}

struct Speller<'a> {
    program: &'a Program,
    definitions: &'a Definitions,
    variables: HashMap<&'a str, &'a Node>,
}

impl<'a> Speller<'a> {
    /// The value of a constant or of a `$val`.
    fn constant(&self, node: &Node) -> Option<Value<'static>> {
        if let Some(constant) = node.constant() {
            return Some(constant.clone());
        }
        let slot = &self.program.slots[node.slot()?];
        let (name, keys) = slot.keys().split_first()?;
        match slot.kind() {
            SlotKind::Name | SlotKind::Val => {
                self.definitions.constants.get(name)?.clone().at(keys)
            }
            SlotKind::This | SlotKind::Supplied(_) => None,
        }
    }

    fn variable(&self, node: &Node) -> Option<&'a Node> {
        match self.program.slots[node.slot()?].keys() {
            [name] => self.variables.get(name.as_str()).copied(),
            _ => None,
        }
    }

    fn test(&self, node: &Node) -> Option<String> {
        let text = self.text(node, DEEPEST_VARIABLE);
        let (subject, others) = node.operands.split_first()?;
        if node.span.contains(&subject.span) {
            return Some(text);
        }
        // This is a cell, which leaves out its subject. There may be thousands that only bound a parameter.
        let heading = subject.span.text();
        match &node.code {
            _ if is_name(heading)
                && others.iter().all(|own| own.constant().is_some())
                && text.starts_with(|c: char| !c.is_alphabetic()) =>
            {
                None
            }
            Code::InRange { .. } => Some(format!("{heading} in {text}")),
            _ if others.first().is_some_and(|right| right.span == node.span) => None,
            _ => Some(format!("{heading} {text}")),
        }
    }

    fn text(&self, node: &Node, depth: usize) -> String {
        let replacement = |part: &Node| match (self.constant(part), self.variable(part)) {
            (Some(Value::List(_) | Value::Object(_)), _) => None,
            (Some(value), _) if is_name(part.span.text()) || part.slot().is_some() => {
                Some(value.to_string())
            }
            (_, Some(value)) if depth > 0 && !ptr::eq(value, node) => {
                let text = self.text(value, depth - 1);
                let is_one_term = value.operands.is_empty()
                    || matches!(value.code, Code::Defined(_) | Code::Builtin(..));
                Some(if is_one_term {
                    text
                } else {
                    format!("({text})")
                })
            }
            _ => None,
        };
        let parts = node
            .descendants()
            .filter(|part| node.span.contains(&part.span));
        let parts = parts.filter_map(|part| Some((part.span.range(), replacement(part)?)));
        let source = node.span.source().text();
        let mut text = String::new();
        let mut end = node.span.start();
        for (range, replacement) in parts.sorted_by_key(|(range, _)| range.start) {
            if range.start >= end {
                text.extend([&source[end..range.start], &replacement]);
                end = range.end;
            }
        }
        text + &source[end..node.span.end()]
    }
}
