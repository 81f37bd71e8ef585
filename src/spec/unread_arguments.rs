//! Finds the arguments that nothing reads, and that are named nearly as one that is read and not passed.
//!
//! A rule would take its default for such a name, or its caller's variable.

use foldhash::{HashMap, HashSet};

use super::{Binding, PAYLOAD, RulePattern, Spec, SpecRule, Step, root_name};
use crate::expr::{Code, Node};
use crate::syntax::{Diagnostic, Diagnostics, Span, nearest};

type NameSet<'s> = HashSet<&'s str>;

impl Spec {
    pub(super) fn misspelt_arguments(&self) -> Diagnostics {
        let mut inputs = HashMap::default();
        let mut mistakes = Diagnostics::default();
        for step in self.rules.iter().flat_map(|rule| Step::all(&rule.steps)) {
            for (message, arguments) in labelled_sends(step) {
                let inputs = inputs
                    .entry(message)
                    .or_insert_with(|| self.inputs_of(message));
                let is_passed = |name: &str| arguments.iter().any(|(label, _)| *label == name);
                for (label, span) in arguments
                    .iter()
                    .filter(|(label, _)| !inputs.contains(label))
                {
                    if let Some(near) =
                        nearest(label, inputs.iter().filter(|input| !is_passed(input)))
                        && !self.is_read_from(message, label)
                    {
                        let mistake = format!("nothing reads the argument `{label}` of {message}");
                        let help = format!(
                            "{} If not, remove it, or list it in a `$msg`",
                            Diagnostic::did_you_mean(near)
                        );
                        mistakes.push(Diagnostic::new(span, mistake).help(help));
                    }
                }
            }
        }
        mistakes
    }

    /// The names that the rules and the `$msg` of a message take from its sender. Where an executor or a
    /// pattern also takes the message they are not known, and none are given.
    fn inputs_of<'s>(&'s self, message: &'s str) -> NameSet<'s> {
        let Some(route) = self.routes.get(message) else {
            return NameSet::default();
        };
        if route.executor.is_some() || self.observed.contains(message) {
            return NameSet::default();
        }
        let mut names: NameSet<'s> = route
            .inputs()
            .unwrap_or_default()
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        for rule in self
            .rules_for(message)
            .filter(|rule| rule.name.written() == message)
        {
            let mut read = self.names_read(rule);
            read.retain(|name| *name != PAYLOAD && !self.definitions.constants.contains_key(*name));
            let conditions = rule
                .patterns
                .iter()
                .filter_map(RulePattern::condition)
                .flat_map(Node::descendants);
            let tested: NameSet<'s> = conditions
                .filter(|node| node.slot().is_some())
                .map(root_name)
                .collect();
            for binding in rule.bindings() {
                match binding {
                    Binding::Assignment(name) if tested.contains(name) => {}
                    Binding::Assignment(name) | Binding::Capture(name) => {
                        read.remove(name);
                    }
                    Binding::Parameter(_) | Binding::UnknownCaptures => {}
                }
            }
            names.extend(read);
            names.extend(rule.parameters().map(|parameter| parameter.name.as_str()));
        }
        names
    }

    /// The first names of the paths that a rule reads, itself or in the functions that it calls.
    fn names_read<'s>(&'s self, rule: &'s SpecRule) -> NameSet<'s> {
        let mut names: NameSet<'s> = rule
            .parameters()
            .map(|parameter| parameter.name.as_str())
            .collect();
        let defaults = rule
            .parameters()
            .filter_map(|parameter| parameter.default.as_ref());
        let mut waiting: Vec<&Node> = rule.nodes().chain(defaults).collect();
        let mut called = HashSet::default();
        while let Some(expression) = waiting.pop() {
            for node in expression.descendants() {
                match node.code {
                    Code::Slot(slot) => {
                        names.extend(self.program.slots[slot].keys().first().map(String::as_str))
                    }
                    Code::Defined(function) if called.insert(function) => {
                        waiting.extend(self.program.body(function))
                    }
                    _ => {}
                }
            }
        }
        names
    }

    /// Whether a rule for the message, or for one that follows from it, reads a name.
    fn is_read_from(&self, message: &str, name: &str) -> bool {
        let mut seen = NameSet::from_iter([message]);
        let mut waiting = vec![message];
        while let Some(message) = waiting.pop() {
            let inputs = self
                .routes
                .get(message)
                .and_then(|route| route.inputs())
                .unwrap_or_default();
            if inputs.iter().any(|input| input.name == name) {
                return true;
            }
            for rule in self.rules_for(message) {
                if self.names_read(rule).contains(name) {
                    return true;
                }
                waiting.extend(
                    Step::all(&rule.steps)
                        .flat_map(Step::names_sent)
                        .filter(|sent| seen.insert(sent)),
                );
            }
        }
        false
    }
}

/// The messages that a step sends, each with the labels and the places of its arguments.
fn labelled_sends(step: &Step) -> Vec<(&str, Vec<(&str, &Span)>)> {
    let mut sends = Vec::new();
    if let Some(sending) = step.sending() {
        let arguments = sending.arguments.iter().flatten();
        let labelled = arguments.filter_map(|(label, _)| Some((label.as_deref()?, &sending.span)));
        sends.push((sending.name.as_str(), labelled.collect()));
    }
    for node in step.values().into_iter().flat_map(Node::descendants) {
        if let Code::Send(name, labels) = &node.code {
            sends.push((
                name.as_str(),
                labels
                    .iter()
                    .flatten()
                    .map(|label| (label.as_str(), &node.span))
                    .collect(),
            ));
        }
    }
    sends
}
