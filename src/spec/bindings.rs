//! The names that a rule gives a value of its own, which it therefore does not simply read from its message.

use super::{Action, BEFORE, Parameter, RulePattern, Spec, SpecRule, Step};
use crate::expr::{Code, Node};

/// One way in which a rule binds a name.
#[derive(Clone, Copy)]
pub(crate) enum Binding<'r> {
    Parameter(&'r Parameter),
    /// A named group of `~=`, or a capture of `~path`.
    Capture(&'r str),
    /// The captures of a regex or path that is calculated, whose names are not known.
    UnknownCaptures,
    /// A step assigns the name, itself or through an executor.
    Assignment(&'r str),
}

impl<'r> Binding<'r> {
    pub fn name(self) -> Option<&'r str> {
        match self {
            Binding::Parameter(parameter) => Some(&parameter.name),
            Binding::Capture(name) | Binding::Assignment(name) => Some(name),
            Binding::UnknownCaptures => None,
        }
    }

    /// Whether the name may then differ from the message's argument.
    pub fn changes_value(self) -> bool {
        match self {
            Binding::Parameter(parameter) => {
                parameter.default.is_some() || parameter.of_type.is_some()
            }
            _ => true,
        }
    }

    /// Whether the rule can do without an argument of this name.
    pub fn excuses_absence(self) -> bool {
        match self {
            Binding::Parameter(parameter) => parameter.is_optional,
            _ => true,
        }
    }

    /// Whether a pattern that makes it needs a frame for the rule's own variables.
    pub(super) fn needs_frame(self) -> bool {
        self.changes_value() || matches!(self, Binding::Parameter(parameter) if parameter.hides_val)
    }
}

impl SpecRule {
    /// What its patterns bind, before any step runs.
    pub fn pattern_bindings(&self) -> impl Iterator<Item = Binding<'_>> {
        self.patterns.iter().flat_map(RulePattern::bindings)
    }

    /// What its patterns, its guards and its steps bind.
    pub fn bindings(&self) -> impl Iterator<Item = Binding<'_>> {
        self.pattern_bindings()
            .chain(Step::all(&self.steps).flat_map(Step::bindings))
    }
}

impl RulePattern {
    pub(super) fn bindings(&self) -> Vec<Binding<'_>> {
        match self {
            RulePattern::Carries(parameter) => vec![Binding::Parameter(parameter)],
            RulePattern::Condition(condition) => captures(condition),
        }
    }
}

impl Step {
    fn bindings(&self) -> Vec<Binding<'_>> {
        let mut bindings = self.guard.as_ref().map(captures).unwrap_or_default();
        match &self.action {
            Some(Action::Assign(assignments)) => {
                bindings.extend(
                    assignments
                        .iter()
                        .map(|assignment| Binding::Assignment(&assignment.name)),
                );
            }
            Some(Action::Send(sending, _)) => {
                bindings.extend(sending.assigned_names().map(Binding::Assignment))
            }
            Some(Action::Catch) | None => {}
        }
        bindings
    }
}

impl Spec {
    /// The names that any rule assigns, and that the rules which it leads to can therefore read.
    pub(crate) fn assigned_names(&self) -> impl Iterator<Item = &str> {
        let bindings = self.rules.iter().flat_map(SpecRule::bindings);
        bindings
            .filter(|binding| matches!(binding, Binding::Assignment(_)))
            .filter_map(Binding::name)
    }

    /// The variables that the rules for `diesel.before` write for the send that follows.
    pub(super) fn names_set_before(&self) -> impl Iterator<Item = &str> {
        let rules = self
            .routes
            .get(BEFORE)
            .into_iter()
            .flat_map(|route| &route.rules);
        rules
            .flat_map(|&rule| Step::all(&self.rules[rule].steps))
            .flat_map(Step::names_set_in_story)
    }
}

fn captures(condition: &Node) -> Vec<Binding<'_>> {
    let mut bindings = Vec::new();
    for node in condition.descendants() {
        match &node.code {
            Code::Test(check) if check.captures && check.constant.is_none() => {
                bindings.push(Binding::UnknownCaptures)
            }
            Code::Test(check) => {
                bindings.extend(check.capture_names().into_iter().map(Binding::Capture))
            }
            _ => {}
        }
    }
    bindings
}
