//! Finds the conditions that can never hold, and the sends that break a `$msg`.

use itertools::Itertools;

use super::constraints::terms;
#[cfg(not(feature = "solver"))]
use super::constraints::{Constraint, contradiction};
#[cfg(feature = "solver")]
use super::solver::contradiction as clashing;
use crate::expr::{Code, Node, Program};
use crate::spec::{Parameter, RulePattern, Sending, Spec, SpecRule, Step};
use crate::syntax::{Diagnostic, nearest};

pub(super) fn conditions(rule: &SpecRule) -> Vec<&Node> {
    rule.patterns
        .iter()
        .filter_map(RulePattern::condition)
        .flat_map(terms)
        .collect()
}

/// `program` is the one that the rule was compiled into, which for a story's rule is the story's.
pub(crate) fn in_rule(spec: &Spec, program: &Program, rule: &SpecRule) -> Vec<Diagnostic> {
    let within = |node| impossible_within(program, node);
    let mut found = Vec::from_iter(impossible(program, &conditions(rule)));
    found.extend(conditions(rule).into_iter().flat_map(within));
    for step in Step::all(&rule.steps) {
        found.extend(step.guard.iter().chain(step.values()).flat_map(within));
        found.extend(
            step.sending()
                .into_iter()
                .flat_map(|sending| breaches(spec, sending)),
        );
    }
    found
}

pub(super) fn impossible_within(program: &Program, node: &Node) -> Vec<Diagnostic> {
    node.descendants()
        .filter(|part| matches!(part.code, Code::And))
        .filter_map(|and| impossible(program, &terms(and)))
        .collect()
}

/// Without the solver, only tests of one path against constants are found to clash.
#[cfg(not(feature = "solver"))]
fn clashing<'n>(_program: &Program, terms: &[&'n Node]) -> Option<Vec<&'n Node>> {
    let constraints = terms
        .iter()
        .filter_map(|term| Constraint::of(term))
        .collect_vec();
    Some(
        contradiction(&constraints)?
            .iter()
            .map(|own| own.node)
            .collect(),
    )
}

pub(super) fn impossible(program: &Program, terms: &[&Node]) -> Option<Diagnostic> {
    let clashing = clashing(program, terms)?;
    let span = clashing[0].span.to(&clashing[clashing.len() - 1].span);
    let tests = clashing
        .iter()
        .map(|term| format!("`{}`", term.span.brief()))
        .join(" and ");
    let finding = Diagnostic::new(&span, "this can never hold").with_code("impossible");
    Some(finding.help(format!("no value has {tests}")))
}

/// The ways in which a listed send breaks its `$msg`.
pub(crate) fn breaches(spec: &Spec, sending: &Sending) -> Vec<Diagnostic> {
    let inputs = spec.route(&sending.name).and_then(|route| route.inputs());
    let Some((inputs, arguments)) = inputs.zip(sending.arguments.as_ref()) else {
        return Vec::new();
    };
    let is_declared = |name: &&String| inputs.iter().any(|input| input.name == **name);
    let undeclared = arguments
        .iter()
        .filter_map(|(name, _)| name.as_ref())
        .filter(|name| !is_declared(name))
        .collect_vec();
    let breach = |input: &Parameter| {
        let name = &input.name;
        let near = nearest(&input.name, &undeclared);
        let mistake = match arguments
            .iter()
            .find(|(given, _)| given.as_ref() == Some(name))
        {
            Some((_, value)) => {
                let (constant, wanted) = value
                    .constant()
                    .zip(input.of_type)
                    .filter(|(value, wanted)| !value.is_null() && wanted.admit(value).is_none())?;
                Diagnostic::new(
                    &value.span,
                    format!(
                        "`{name}` of {} must be {wanted}, not {}",
                        sending.name,
                        constant.brief()
                    ),
                )
            }
            None if arguments.iter().any(|(given, _)| given.is_none())
                || input.is_optional && near.is_none() =>
            {
                return None;
            }
            None => Diagnostic::new(
                &sending.span,
                format!("{} takes `{name}`, which is not given", sending.name),
            ),
        };
        let mistake = mistake.with_code("breach");
        let declared = format!("it is declared at {}", input.span);
        Some(mistake.help(near.map_or(declared.clone(), |near| {
            format!("{declared}; is `{near}` a slip for it?")
        })))
    };
    inputs.iter().filter_map(breach).collect()
}
