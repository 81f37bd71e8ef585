//! Finds the rules that can never fire, since an earlier exclusive one matches whatever they do.
//!
//! A rule is compared only with the exclusive rules that share a rare test with it, or that the index offers for one
//! message that it matches.

use foldhash::HashMap;
use itertools::Itertools;

use super::constraints::{Constraint, contradiction, samples, terms};
use super::rules::conditions;
use crate::expr::{Gatherer, Index, Node, Offered, WrongTypes};
use crate::spec::{RulePattern, SpecRule};
use crate::syntax::Diagnostic;

/// A test that more exclusive rules have than this says little about which of them hide another.
const MOST_SHARING: usize = 8;

/// `rules` are those of one name, in firing order.
pub(super) fn hidden_rules(rules: &[&SpecRule]) -> Vec<Diagnostic> {
    if rules.len() < 2 || !rules.iter().any(|rule| rule.is_exclusive) {
        return Vec::new();
    }
    let exclusive = ExclusiveRules::among(rules);
    let finding = |(position, rule): (usize, &&SpecRule)| {
        let earlier = exclusive.that_may_hide(rule, position).into_iter();
        hidden(rule, earlier.map(|position| rules[position]))
    };
    rules.iter().enumerate().filter_map(finding).collect()
}

/// The positions of the exclusive rules, each filed by something that a rule must have for it to be hidden.
struct ExclusiveRules<'r> {
    /// By a test that is no constraint, and that therefore follows only from the same text.
    by_text: HashMap<&'r str, Vec<usize>>,
    /// The others, by their constraints.
    index: Index,
}

impl<'r> ExclusiveRules<'r> {
    fn among(rules: &[&'r SpecRule]) -> Self {
        let exclusive = || {
            rules
                .iter()
                .enumerate()
                .filter(|(_, rule)| rule.is_exclusive)
        };
        let texts = |rule: &'r SpecRule| {
            let terms = conditions(rule).into_iter();
            let others = terms.filter(|term| Constraint::of(term).is_none());
            others.map(|term| term.span.text())
        };
        let counts = exclusive().flat_map(|(_, rule)| texts(rule)).counts();
        let mut by_text = HashMap::<_, Vec<_>>::default();
        let mut indexed = Vec::new();
        for (position, rule) in exclusive() {
            if let Some(rarest) = texts(rule).min_by_key(|text| counts[text])
                && counts[rarest] <= MOST_SHARING
            {
                by_text.entry(rarest).or_default().push(position);
                continue;
            }
            let mut requirements = Vec::new();
            for constraint in constraints(rule).iter().filter(|own| !own.negated) {
                Gatherer::default().gather(constraint.node, &mut Node::slot, &mut requirements);
            }
            indexed.push((position, requirements));
        }
        ExclusiveRules {
            by_text,
            index: Index::new(indexed.iter().map(|(rule, own)| (*rule, &own[..]))),
        }
    }

    /// The positions before the rule's own, in order. It never leaves out one that hides the rule.
    fn that_may_hide(&self, rule: &SpecRule, position: usize) -> Vec<usize> {
        let Some(samples) = samples(&constraints(rule)) else {
            return (0..position).collect();
        };
        let mut offered = Offered::new();
        let load = |slot| samples.get(&slot).cloned();
        self.index.offer(&load, WrongTypes::None, &mut offered);
        for term in conditions(rule) {
            offered.extend(
                self.by_text
                    .get(term.span.text())
                    .into_iter()
                    .flatten()
                    .copied(),
            );
        }
        let earlier = offered.into_iter().filter(|&other| other < position);
        earlier.sorted_unstable().collect()
    }
}

fn constraints(rule: &SpecRule) -> Vec<Constraint<'_>> {
    conditions(rule)
        .into_iter()
        .filter_map(Constraint::of)
        .collect()
}

/// A rule is hidden where an earlier exclusive one matches whatever it does.
fn hidden<'r>(
    rule: &SpecRule,
    mut earlier: impl Iterator<Item = &'r SpecRule>,
) -> Option<Diagnostic> {
    let own_terms = conditions(rule);
    let own_constraints = constraints(rule);
    let follows = |term: &Node| {
        let refutes = |constraint: Constraint<'_>| {
            contradiction(&[&own_constraints[..], &[constraint.opposite()]].concat()).is_some()
        };
        own_terms
            .iter()
            .any(|own| own.span.text() == term.span.text())
            || Constraint::of(term).is_some_and(refutes)
    };
    let is_implied = |pattern: &RulePattern| match pattern {
        RulePattern::Carries(parameter) if parameter.is_optional && parameter.of_type.is_none() => {
            true
        }
        RulePattern::Carries(parameter) => rule
            .patterns
            .iter()
            .any(|own| own.span().text() == parameter.span.text()),
        RulePattern::Condition(condition) => terms(condition).into_iter().all(follows),
    };
    let hiding =
        earlier.find(|earlier| earlier.is_exclusive && earlier.patterns.iter().all(is_implied))?;
    if contradiction(&own_constraints).is_some() {
        return None;
    }
    let finding =
        Diagnostic::new(&rule.header, "this rule can never fire").with_code("unreachable");
    Some(finding.help(format!(
        "the exclusive rule at {} matches whatever this does",
        hiding.header
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Engine;

    #[test]
    fn it_finds_what_comparing_with_every_earlier_rule_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = 0;
        for _ in 0..40 {
            let mut text = String::new();
            for _ in 0..40 {
                let tag = if random.u8(..4) > 0 {
                    "<exclusive>"
                } else {
                    ""
                };
                let count = random.usize(2..5);
                let terms = (0..count).map(|_| term(&mut random)).join(", ");
                text += &format!("$when {tag} a ({terms}) => b\n");
            }
            let engine = Engine::builder().spec("a.spec", &text).build().unwrap();
            let rules = engine.spec().rules().iter().collect_vec();
            let plainly = |own: usize| hidden(rules[own], rules[..own].iter().copied());
            let expected = (0..rules.len()).filter_map(plainly).collect_vec();
            assert_eq!(hidden_rules(&rules), expected, "{text}");
            found += expected.len();
        }
        assert!(found > 50, "{found}");
    }

    fn term(random: &mut fastrand::Rng) -> String {
        let constants = ["1", "2", "2.5", "'2'", "'a'", "'b'", "null", "true", "1h"];
        let path = random.choice(["x", "y"]).unwrap();
        let [a, b] = [(); 2].map(|()| random.choice(constants).unwrap());
        let number = random.u8(..4);
        match random.u8(..9) {
            0 | 1 => format!("{path} == {a}"),
            2 => format!("{path} != {a}"),
            3 => format!("{path} in [{a}, {b}]"),
            4 => format!("{path} > {number}"),
            5 => format!("{number} >= {path}"),
            6 => format!("{path} < {a}"),
            7 => format!("{path} contains '{number}'"),
            _ => path.into(),
        }
    }
}
