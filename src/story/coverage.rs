//! Which rules and steps ran, and which conditions were seen both true and false.

use foldhash::HashMap;
use itertools::Itertools;

use super::Suggestion;
use super::run::Run;
use crate::engine::Engine;
use crate::expr::{Code, Node, Table};
use crate::spec::queries::NamedPattern;
use crate::spec::{Policy, RulePattern, SpecRule, Step};
use crate::syntax::{Each, Quantity, Span};

/// Every rule, step and condition of the specs. Mocks are not counted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// By file and place. Those that are proved never to be reached are left out.
    pub items: Vec<Covered>,
    /// The outcomes that no story showed and that are proved impossible, by file and place.
    pub impossible: Vec<Outcome>,
}

/// That a rule fires, a step runs, a row is chosen, or a condition has one answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What it is an outcome of.
    pub kind: CoveredKind,
    /// The rule's header, the step, the row or the condition.
    pub span: Span,
    /// The answer of a condition, and true for anything else.
    pub answer: bool,
}

/// One rule, step or condition, and how often it ran.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Covered {
    /// What it is.
    pub kind: CoveredKind,
    /// The rule's header, the step or the condition.
    pub span: Span,
    /// How often it ran, or for a condition was true.
    pub trues: u64,
    /// How often a condition was false.
    pub falses: u64,
    /// The answer that a condition is proved never to have, and is therefore not asked for.
    pub impossible_answer: Option<bool>,
    /// One for each outcome that it lacks, where they were asked for.
    pub suggestions: Vec<Suggestion>,
}

/// What a [`Covered`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CoveredKind {
    /// Covered once it has fired.
    Rule,
    /// Covered once it has run.
    Step,
    /// A row of a table, covered once a call has taken its output.
    Row,
    /// A single test, covered once it has been both true and false.
    Condition,
}

impl Covered {
    /// What was never seen of it; none if it is covered.
    pub fn lack(&self) -> Option<&'static str> {
        let mut lacking = self.lacking();
        Some(match (self.kind, lacking.next()?, lacking.next()) {
            (CoveredKind::Rule, ..) => "never fired",
            (CoveredKind::Step, ..) => "never ran",
            (CoveredKind::Row, ..) => "never chosen",
            (CoveredKind::Condition, _, Some(_)) => "never tested",
            (CoveredKind::Condition, true, None) => "never true",
            (CoveredKind::Condition, false, None) => "never false",
        })
    }

    /// The answers of the outcomes that are asked for and were never seen.
    pub(super) fn lacking(&self) -> impl Iterator<Item = bool> {
        let counts = self.counts();
        counts.filter_map(|(answer, count)| if count == 0 { Some(answer) } else { None })
    }

    /// The answer of each outcome that is asked for, and how often it was seen.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (bool, u64)> {
        let is_asked = |(answer, _): &(bool, u64)| {
            (*answer || self.kind == CoveredKind::Condition)
                && self.impossible_answer != Some(*answer)
        };
        [(true, self.trues), (false, self.falses)]
            .into_iter()
            .filter(is_asked)
    }
}

impl Coverage {
    /// How many of one kind are covered, and how many there are.
    pub fn count(&self, kind: CoveredKind) -> (usize, usize) {
        let of_kind = || self.items.iter().filter(|item| item.kind == kind);
        (
            of_kind().filter(|item| item.lack().is_none()).count(),
            of_kind().count(),
        )
    }

    /// The covered share of all the items, rounded down to a tenth, so that 100 means all.
    pub fn percent(&self) -> f64 {
        let covered = self
            .items
            .iter()
            .filter(|item| item.lack().is_none())
            .count();
        (covered * 1000)
            .checked_div(self.items.len())
            .map_or(100.0, |tenths| tenths as f64 / 10.0)
    }

    #[expect(
        clippy::mutable_key_type,
        reason = "a span is hashed by its place, which never changes"
    )]
    pub(super) fn add(&mut self, engine: &Engine, runs: &[Run]) {
        // Other stories may have loaded some of the same specs.
        let earlier: HashMap<_, usize> = (self.items.iter().zip(0..))
            .map(|(item, position)| ((item.kind, item.span.identity()), position))
            .collect();
        let mut hits = HashMap::<&Span, [u64; 2]>::default();
        for (span, [falses, trues]) in runs.iter().flat_map(|run| &run.hits) {
            let counts = hits.entry(span).or_default();
            *counts = [counts[0] + falses, counts[1] + trues];
        }
        for (kind, span) in counted(engine) {
            let [falses, trues] = hits.get(span).copied().unwrap_or_default();
            let position = earlier
                .get(&(kind, span.identity()))
                .copied()
                .unwrap_or_else(|| {
                    self.items.push(Covered {
                        kind,
                        span: span.clone(),
                        falses: 0,
                        trues: 0,
                        impossible_answer: None,
                        suggestions: Vec::new(),
                    });
                    self.items.len() - 1
                });
            self.items[position].falses += falses;
            self.items[position].trues += trues;
        }
        self.items.sort_by(|a, b| {
            (a.span.source().name(), a.span.range().start)
                .cmp(&(b.span.source().name(), b.span.range().start))
        });
    }
}

/// All that coverage counts in an engine's specs.
pub(super) fn counted(engine: &Engine) -> Vec<(CoveredKind, &Span)> {
    let mut found = Vec::new();
    for rule in engine.spec().rules().iter().filter(|rule| !rule.is_mock) {
        of_rule(rule, &mut found);
    }
    for sequence in engine.spec().queries().patterns.iter() {
        of_sequence(sequence, &mut found);
    }
    found.extend(of_statements(engine));
    for policy in &engine.spec().policies().all {
        of_policy(policy, &mut found);
    }
    for body in engine.spec().program().bodies() {
        match body.table() {
            Some(table) => of_table(table, &mut found),
            None => conditions(body, false, &mut found),
        }
    }
    found
}

fn of_rule<'r>(rule: &'r SpecRule, found: &mut Vec<(CoveredKind, &'r Span)>) {
    found.push((CoveredKind::Rule, &rule.header));
    for condition in rule.patterns.iter().filter_map(RulePattern::condition) {
        conditions(condition, true, found);
    }
    for step in Step::all(&rule.steps) {
        found.extend(
            step.action
                .as_ref()
                .map(|_| (CoveredKind::Step, &step.span)),
        );
        if let Some(guard) = &step.guard {
            conditions(guard, true, found);
        }
        for value in step.values() {
            conditions(value, false, found);
        }
    }
}

/// A policy counts as a rule, which fires where it applies.
fn of_policy<'r>(policy: &'r Policy, found: &mut Vec<(CoveredKind, &'r Span)>) {
    found.push((CoveredKind::Rule, &policy.header));
    for condition in policy.when.iter().chain([&policy.require]) {
        conditions(condition, true, found);
    }
    for each in &policy.each {
        conditions(&each.over, false, found);
    }
}

/// Each call tests every cell. A parameter's condition is left out, since it is false only in an error.
fn of_table<'r>(table: Table<'r>, found: &mut Vec<(CoveredKind, &'r Span)>) {
    for heading in table.computed() {
        conditions(heading, false, found);
    }
    for row in table.rows() {
        found.push((CoveredKind::Row, row.span()));
        conditions(row.condition, true, found);
        conditions(row.output, false, found);
    }
}

/// A pattern counts as a rule, and each negation as a step that runs when it drops a match.
fn of_sequence<'r>(
    NamedPattern { name, pattern }: &'r NamedPattern,
    found: &mut Vec<(CoveredKind, &'r Span)>,
) {
    found.push((CoveredKind::Rule, &name.span));
    let negations = pattern
        .components()
        .filter(|component| component.quantity == Quantity::Forbidden);
    found.extend(negations.map(|negation| (CoveredKind::Step, &negation.span)));
    for term in pattern.terms() {
        conditions(term, true, found);
    }
    if let Some(result) = &pattern.result {
        conditions(result, false, found);
    }
}

/// A statement counts as a rule. A test in a context or an `expression` counts once, however often it is used.
fn of_statements(engine: &Engine) -> impl Iterator<Item = (CoveredKind, &Span)> {
    let mut found = Vec::new();
    for (name, select) in engine.spec().queries().statements.iter() {
        found.push((CoveredKind::Rule, &name.span));
        for condition in select.conditions() {
            conditions(condition, true, &mut found);
        }
        for value in select.values() {
            conditions(value, false, &mut found);
        }
    }
    found.into_iter().unique_by(|(_, span)| *span)
}

/// The single tests within a node: those that are tests by nature, and values that are tested.
fn conditions<'r>(node: &'r Node, is_tested: bool, found: &mut Vec<(CoveredKind, &'r Span)>) {
    if (is_tested || node.is_logical()) && !node.is_connective() && node.constant().is_none() {
        found.push((CoveredKind::Condition, &node.span));
    }
    for (position, operand) in node.operands.iter().enumerate() {
        let is_condition = matches!(
            (&node.code, position),
            (Code::If, 0) | (Code::Each(Each::Filter | Each::Exists | Each::All), 1)
        );
        conditions(operand, is_condition || node.is_connective(), found);
    }
}
