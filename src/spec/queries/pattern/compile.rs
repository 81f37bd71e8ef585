//! From a query to a pattern: each term of the condition goes to the first moment that it can be tested.

use std::ops::RangeInclusive;

use itertools::Itertools;
use jiff::SignedDuration;
use xxhash_rust::xxh3::xxh3_128;

use super::comparison::NumberComparison;
use super::reads::{CURRENT, FIRST, ListAggregate, PatternRead, Position};
use super::rewrite::{Rewriter, TermReads, constant_path};
use super::sharing::{CountTest, Sharing};
use super::shortcut::Shortcut;
use crate::expr::{Code, Compiler, Definitions, Node, Program};
use crate::syntax::{
    Component, Diagnostic, Diagnostics, Expr, Op, Quantity, Query, Span, Strategy, Within,
};

/// A compiled pattern, which any number of matchers can share.
#[derive(Debug)]
pub(crate) struct SequencePattern {
    pub span: Span,
    /// A hash of its text.
    pub identity: u128,
    /// What it reads of an event. The first is the empty path.
    pub paths: Vec<Vec<String>>,
    pub within: Option<(Within, Span)>,
    pub program: Program,
    pub steps: Vec<PatternStep>,
    pub negations: Vec<NegatedStep>,
    pub strategy: Strategy,
    /// The values that partition.
    pub key: Vec<KeyPart>,
    /// The field of each step and negation that must be equal in all the events of a run. It is empty if there is none.
    pub join: Vec<usize>,
    /// For how long after a match its partition has no other.
    pub suppress: Option<(SignedDuration, Span)>,
    pub skips_past_last: bool,
    /// Of the matches that one run's members make, only the first can come out.
    pub keeps_first_match: bool,
    /// Whether any step's list can be shared.
    pub shares_lists: bool,
    pub shortcut: Shortcut,
    pub result: Option<Node>,
    /// What each slot of the program reads.
    pub reads: Vec<PatternRead>,
}

/// One of the values that partition.
#[derive(Debug)]
pub(crate) enum KeyPart {
    Field(usize, Span),
    Computed(Node),
}

/// What an event must be to stand for a step or a negation.
#[derive(Debug)]
pub(crate) struct StepFilter {
    pub component: Component,
    /// Whether every record is of this type.
    pub is_any_record: bool,
    /// The number of the step's type, as [`SequencePattern::kind`] gives it.
    pub kind: usize,
    /// The terms that read this event alone, so that one answer serves every run.
    pub own: Vec<Term>,
    pub joint: Vec<Term>,
}

#[derive(Debug)]
pub(crate) struct PatternStep {
    pub filter: StepFilter,
    pub is_list: bool,
    pub counts: RangeInclusive<usize>,
    /// The terms about the whole list.
    pub leaving: Vec<Term>,
    /// Whether there is anything to test on leaving it.
    pub tests_leaving: bool,
    /// The running totals that a run keeps, and the field of each.
    pub totals: Vec<(ListAggregate, usize)>,
    pub sharing: Sharing,
}

#[derive(Debug)]
pub(crate) struct NegatedStep {
    pub filter: StepFilter,
    /// How many steps come before it.
    pub after: usize,
    /// It leads, or reads a step that comes after it, so its events are kept until a match is complete.
    pub looks_back: bool,
}

#[derive(Debug)]
pub(crate) struct Term {
    pub node: Node,
    /// The elements of its own step that it tests.
    pub elements: RangeInclusive<usize>,
    /// A list that is complete by then, each of whose elements it tests from this one on.
    pub for_each: Option<(usize, usize)>,
    pub reads: Vec<PatternRead>,
    pub count_test: Option<CountTest>,
    pub comparison: Option<NumberComparison>,
}

impl SequencePattern {
    pub fn compile(query: &Query, definitions: &Definitions) -> Result<Self, Diagnostics> {
        let is_taken = |component: &&Component| component.quantity != Quantity::Forbidden;
        let (taken, forbidden): (Vec<_>, Vec<_>) = query.components.iter().partition(is_taken);
        if taken.is_empty() {
            return Err(Diagnostic::new(
                &forbidden[0].span,
                "a pattern needs a step that is not a negation",
            )
            .into());
        }
        let negation = |(place, component): (usize, &Component)| {
            let after = query.components[..place].iter().filter(is_taken).count();
            NegatedStep {
                filter: StepFilter::new(component),
                after,
                looks_back: after == 0,
            }
        };
        let mut draft = PatternDraft {
            steps: taken
                .iter()
                .map(|component| PatternStep::new(component))
                .collect(),
            negations: query
                .components
                .iter()
                .enumerate()
                .filter(|(_, own)| !is_taken(own))
                .map(negation)
                .collect(),
            key: Vec::new(),
            rewriter: Rewriter::new([taken, forbidden].concat(), definitions),
            compiler: Compiler::new(definitions),
            unanchored: Vec::new(),
        };
        if let Some(condition) = &query.condition {
            draft.add(condition);
        }
        let result = query
            .result
            .as_ref()
            .map(|result| draft.compiler.value(&draft.rewriter.result(result)));
        let mut pattern = draft.finish(query, result)?;
        pattern.join = pattern.find_join();
        pattern.find_comparisons();
        Ok(pattern)
    }

    /// The steps and negations, in the order that they are written.
    pub fn components(&self) -> impl Iterator<Item = &Component> {
        self.filters()
            .map(|filter| &filter.component)
            .sorted_by_key(|component| component.span.range().start)
    }

    /// Every term of the condition.
    pub fn terms(&self) -> impl Iterator<Item = &Node> {
        let terms = self
            .filters()
            .flat_map(|filter| filter.own.iter().chain(&filter.joint));
        terms
            .chain(self.steps.iter().flat_map(|step| &step.leaving))
            .map(|term| &term.node)
    }

    /// For each step and negation, the terms that every one of its events must meet.
    pub fn terms_by_step(&self) -> impl Iterator<Item = Vec<&Node>> {
        self.filters()
            .map(|filter| filter.own.iter().map(|term| &term.node).collect())
    }

    /// Each path that an expression or the key reads, with the type of the event and the text that reads it.
    pub fn fields_read(&self) -> impl Iterator<Item = (&str, &Vec<String>, &Span)> {
        let expressions = self
            .terms()
            .chain(&self.result)
            .chain(self.computed_keys())
            .chain(self.program.bodies());
        let of_expressions = expressions.flat_map(Node::descendants).filter_map(|node| {
            match self.reads[node.slot()?] {
                PatternRead::Field { step, field, .. }
                | PatternRead::Column { step, field, .. } => Some((
                    self.filter(step).component.kind.text.as_str(),
                    &self.paths[field],
                    &node.span,
                )),
                // A function reads the event at hand, which may be any record.
                PatternRead::Latest { field } => Some(("event", &self.paths[field], &node.span)),
                PatternRead::Count { .. } => None,
            }
        });
        let of_key = self.filters().flat_map(move |filter| {
            let kind = filter.component.kind.text.as_str();
            self.key.iter().filter_map(move |part| match part {
                KeyPart::Field(field, span) => Some((kind, &self.paths[*field], span)),
                KeyPart::Computed(_) => None,
            })
        });
        of_expressions.chain(of_key)
    }

    /// A number for a type that it names: the place of the first step or negation of that type.
    pub fn kind(&self, name: &str) -> Option<usize> {
        self.filters()
            .position(|filter| filter.component.kind.text == name)
    }

    /// The paths that the key is, or is computed from.
    pub fn key_paths(&self) -> impl Iterator<Item = &[String]> {
        let fields = self.key.iter().flat_map(|part| match part {
            KeyPart::Field(field, _) => vec![*field],
            KeyPart::Computed(node) => {
                let reads = reached_by(node, &self.program)
                    .filter_map(|node| Some(self.reads[node.slot()?]));
                let fields = reads.filter_map(|read| match read {
                    PatternRead::Latest { field } => Some(field),
                    _ => None,
                });
                fields.unique().collect()
            }
        });
        fields.map(|field| &self.paths[field][..])
    }

    fn computed_keys(&self) -> impl Iterator<Item = &Node> {
        self.key.iter().filter_map(|part| match part {
            KeyPart::Field(..) => None,
            KeyPart::Computed(node) => Some(node),
        })
    }

    /// Whether a match can depend on more than one event.
    #[inline]
    pub fn spans_events(&self) -> bool {
        self.steps.len() + self.negations.len() > 1 || self.steps[0].is_list
    }

    /// Whether a condition or the result reads an event as a whole.
    pub fn reads_whole_events(&self) -> bool {
        let is_whole = |read: &PatternRead| {
            matches!(
                read,
                PatternRead::Latest { field: 0 }
                    | PatternRead::Field { field: 0, .. }
                    | PatternRead::Column { field: 0, .. }
            )
        };
        self.reads.iter().any(is_whole) || self.key_paths().any(<[String]>::is_empty)
    }

    /// Whether its keys are just its `key_paths`, and the events of one make no difference to another.
    pub fn keeps_keys_apart(&self) -> bool {
        !self.key.is_empty()
            && self.computed_keys().next().is_none()
            && self.strategy != Strategy::StrictContiguity
    }

    /// Whether events that fit no step still make a difference.
    #[inline]
    pub fn counts_every_record(&self) -> bool {
        self.is_contiguous() || matches!(self.within, Some((Within::Events(_), _)))
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        matches!(
            self.strategy,
            Strategy::StrictContiguity | Strategy::PartitionContiguity
        )
    }

    /// The filter at this place among `filters`.
    #[inline]
    pub fn filter(&self, variable: usize) -> &StepFilter {
        self.steps.get(variable).map_or_else(
            || &self.negations[variable - self.steps.len()].filter,
            |step| &step.filter,
        )
    }

    /// The steps, and then the negations.
    #[inline]
    pub fn filters(&self) -> impl Iterator<Item = &StepFilter> {
        self.steps
            .iter()
            .map(|step| &step.filter)
            .chain(self.negations.iter().map(|negation| &negation.filter))
    }
}

impl StepFilter {
    fn new(component: &Component) -> Self {
        let is_any_record = component.kind.text == "event";
        StepFilter {
            component: component.clone(),
            is_any_record,
            kind: 0,
            own: Vec::new(),
            joint: Vec::new(),
        }
    }
}

impl PatternStep {
    fn new(component: &Component) -> Self {
        let counts = if let Quantity::List(least, most) = component.quantity {
            least..=most
        } else {
            1..=1
        };
        let is_list = component.quantity != Quantity::One;
        PatternStep {
            filter: StepFilter::new(component),
            is_list,
            counts,
            leaving: Vec::new(),
            tests_leaving: false,
            totals: Vec::new(),
            sharing: Sharing::Never,
        }
    }
}

struct PatternDraft<'q> {
    steps: Vec<PatternStep>,
    negations: Vec<NegatedStep>,
    key: Vec<KeyPart>,
    rewriter: Rewriter<'q>,
    compiler: Compiler<'q>,
    /// The terms on `r[i]` that do not look back, each with its step.
    unanchored: Vec<(usize, Span)>,
}

impl PatternDraft<'_> {
    fn add(&mut self, term: &Expr) {
        match term.op {
            Op::And => {
                for term in &term.operands {
                    self.add(term);
                }
            }
            Op::List => {
                for path in &term.operands {
                    self.partition_by(path);
                }
            }
            _ => {
                let (rewritten, usage) = self.rewriter.term(term);
                let node = self.compiler.condition(&rewritten);
                let count_test = self.rewriter.count_test(&rewritten);
                if let Err(diagnostic) = self.place(node, &usage, count_test) {
                    self.rewriter.diagnostics.push(diagnostic);
                }
            }
        }
    }

    fn partition_by(&mut self, expr: &Expr) {
        let is_through_step = |part: &Expr| {
            let mut variables = self
                .steps
                .iter()
                .map(|step| &step.filter.component.variable.text);
            constant_path(part).is_some_and(|path| {
                path.len() > 1
                    && !part.span.text().starts_with("this")
                    && variables.contains(&path[0])
            })
        };
        if let Some(part) = expr.descendants().find(|part| is_through_step(part)) {
            let diagnostic = Diagnostic::new(
                &part.span,
                "a partition is named by a path that every event has",
            );
            let help = "write it without a step, as in `[user]` or `[device.id]`";
            return self.rewriter.diagnostics.push(diagnostic.help(help));
        }
        self.key.push(match constant_path(expr) {
            Some(path) => KeyPart::Field(self.rewriter.field(&path), expr.span.clone()),
            None => KeyPart::Computed(self.compiler.value(expr)),
        });
    }

    fn place(
        &mut self,
        node: Node,
        usage: &TermReads,
        count_test: Option<CountTest>,
    ) -> Result<(), Diagnostic> {
        let places = usage.reads.iter().filter_map(|read| read.places());
        let places = places
            .flat_map(|(step, positions)| positions.map(|at| (step, at)))
            .collect_vec();
        let step = places.iter().map(|(step, _)| *step).max().unwrap_or(0);
        let positions = |wanted| {
            places
                .iter()
                .filter(move |(step, _)| *step == wanted)
                .map(|(_, at)| *at)
        };
        // The first element that has all that the term looks back at.
        let first_element = |list| {
            let behind = positions(list).filter_map(|at| {
                if let Position::Back(back) = at {
                    Some(back + 1)
                } else {
                    None
                }
            });
            Some(
                behind
                    .max()?
                    .max(1 + usize::from(usage.indexed.iter().any(|(step, _)| *step == list))),
            )
        };
        let is_leaving = positions(step).any(|at| matches!(at, Position::FromLast(_)));
        let complete = (0..step + usize::from(is_leaving))
            .filter_map(|list| Some((list, first_element(list)?)));
        let for_each = complete.at_most_one().map_err(|_| {
            Diagnostic::new(&node.span, "this tests each element of two finished lists")
                .help("name one element of either, such as the first or the last, or compare their `min` and `max`")
        })?;
        let nth = positions(step)
            .filter_map(|at| {
                if let Position::Nth(nth) = at {
                    Some(nth)
                } else {
                    None
                }
            })
            .max();
        let reads_only = |own: Position| {
            usage
                .reads
                .iter()
                .all(|read| matches!(*read, PatternRead::Field { step: read, at, .. } if (read, at) == (step, own)))
        };
        let every = 1..=usize::MAX;

        if let Some(negation) = step.checked_sub(self.steps.len()) {
            let others = places
                .iter()
                .map(|(step, _)| *step)
                .filter(|&other| other != step)
                .max();
            if others.is_some_and(|other| other >= self.steps.len()) {
                return Err(Diagnostic::new(
                    &node.span,
                    "a condition can read only one negation",
                ));
            }
            let NegatedStep {
                filter,
                after,
                looks_back,
            } = &mut self.negations[negation];
            *looks_back |= others.is_some_and(|other| other >= *after);
            let terms = if reads_only(FIRST) {
                &mut filter.own
            } else {
                &mut filter.joint
            };
            terms.push(Term {
                node,
                elements: every,
                for_each,
                reads: usage.reads.clone(),
                count_test,
                comparison: None,
            });
            return Ok(());
        }
        if !usage.indexed.is_empty() && reads_no_other_element(positions(step)) && !is_leaving {
            self.unanchored.push((step, node.span.clone()));
        }
        let PatternStep {
            filter,
            is_list,
            leaving,
            ..
        } = &mut self.steps[step];
        let (terms, elements) = match (first_element(step), nth.unwrap_or(1)) {
            _ if is_leaving => (leaving, every),
            (None, _) if !*is_list && reads_only(FIRST) => (&mut filter.own, every),
            (Some(1), _) if reads_only(CURRENT) => (&mut filter.own, every),
            (Some(first), nth) => (&mut filter.joint, first.max(nth)..=usize::MAX),
            (None, nth) => (&mut filter.joint, nth..=nth),
        };
        terms.push(Term {
            node,
            elements,
            for_each,
            reads: usage.reads.clone(),
            count_test,
            comparison: None,
        });
        Ok(())
    }

    fn finish(
        mut self,
        query: &Query,
        result: Option<Node>,
    ) -> Result<SequencePattern, Diagnostics> {
        let mut diagnostics = std::mem::take(&mut self.rewriter.diagnostics);
        if !diagnostics.is_empty() {
            self.unanchored.clear();
        }
        for (step, span) in &self.unanchored {
            let StepFilter {
                component,
                own,
                joint,
                ..
            } = &self.steps[*step].filter;
            if !own
                .iter()
                .chain(joint)
                .any(|term| term.elements.contains(&1))
            {
                let name = &component.variable.text;
                let message = format!(
                    "`{name}[i]` starts at the second element, and nothing tests the first"
                );
                let help = format!(
                    "to test every element, write `{}`",
                    span.brief().replace("[i]", "")
                );
                diagnostics.push(Diagnostic::new(span, message).help(help));
            }
        }
        let is_at_an_end =
            |negation: &&NegatedStep| negation.after == 0 || negation.after == self.steps.len();
        if query.within.is_none() {
            for negation in self.negations.iter().filter(is_at_an_end) {
                let diagnostic = Diagnostic::new(
                    &negation.filter.component.span,
                    "a negation at either end needs a window",
                );
                diagnostics.push(
                    diagnostic.help("say for how long it is forbidden, as in `WITHIN 1 hour`"),
                );
            }
        }
        let program = self
            .compiler
            .finish()
            .map_err(|more| diagnostics.extend(more))
            .unwrap_or_default();
        for part in &self.key {
            if let KeyPart::Computed(node) = part
                && diagnostics.is_empty()
                && let Err(diagnostic) = check_computed_key(node, &program)
            {
                diagnostics.push(diagnostic);
            }
        }
        diagnostics.into_result()?;
        let reads = program
            .slots
            .iter()
            .map(|slot| self.rewriter.read_of(slot))
            .collect_vec();
        for read in &reads {
            if let PatternRead::Column {
                step,
                field,
                total: Some(aggregate),
                ..
            } = *read
                && !self.steps[step].totals.contains(&(aggregate, field))
            {
                self.steps[step].totals.push((aggregate, field));
            }
        }
        for step in &mut self.steps {
            let may_be_unreached =
                |term: &Term| (step.counts.start() + 1..usize::MAX).contains(term.elements.end());
            step.tests_leaving =
                !step.leaving.is_empty() || step.filter.joint.iter().any(may_be_unreached);
        }
        for list in 0..self.steps.len() {
            let sharing = Sharing::of(list, &self.steps, &self.negations, query.strategy);
            let step = &mut self.steps[list];
            step.sharing = sharing;
            if sharing != Sharing::Never {
                // These totals serve only `RETURN`, and would differ from start to start.
                step.totals
                    .retain(|(aggregate, _)| *aggregate == ListAggregate::Distinct);
            }
        }
        let shares_lists = self.steps.iter().any(|step| step.sharing != Sharing::Never);
        // Members that wait for their windows to close become matches at different times.
        let waits = self
            .negations
            .iter()
            .any(|negation| negation.after == self.steps.len());
        let mut types = Vec::new();
        let steps = self.steps.iter_mut().map(|step| &mut step.filter);
        for filter in steps.chain(
            self.negations
                .iter_mut()
                .map(|negation| &mut negation.filter),
        ) {
            filter.kind = types
                .iter()
                .take_while(|earlier| **earlier != filter.component.kind.text)
                .count();
            types.push(filter.component.kind.text.clone());
        }
        Ok(SequencePattern {
            span: query.span.clone(),
            identity: xxh3_128(query.span.text().as_bytes()),
            paths: self.rewriter.paths.into_iter().collect(),
            within: query.within.clone(),
            program,
            shortcut: Shortcut::of(&self.steps, &self.negations, query),
            steps: self.steps,
            negations: self.negations,
            strategy: query.strategy,
            key: self.key,
            join: Vec::new(),
            suppress: query.suppress.clone(),
            keeps_first_match: query.skips_past_last || query.suppress.is_some() && !waits,
            shares_lists,
            skips_past_last: query.skips_past_last,
            result,
            reads,
        })
    }
}

/// The nodes of an expression and, if it calls a `$def`, those of all that the pattern calls.
fn reached_by<'p>(node: &'p Node, program: &'p Program) -> impl Iterator<Item = &'p Node> {
    let mut roots = vec![node];
    if node
        .descendants()
        .any(|node| matches!(node.code, Code::Defined(_)))
    {
        roots.extend(program.bodies());
    }
    roots.into_iter().flat_map(Node::descendants)
}

/// An event must have the same key whenever it is asked, and events must be able to differ in it.
fn check_computed_key(key: &Node, program: &Program) -> Result<(), Diagnostic> {
    let varies = |node: &&Node| matches!(node.code, Code::Now | Code::Uuid);
    if let Some(node) = reached_by(key, program).find(varies) {
        let message = format!(
            "a partition depends on its event alone, and not on `{}`",
            node.span.brief()
        );
        return Err(Diagnostic::new(&key.span, message));
    }
    if !reached_by(key, program).any(|node| node.slot().is_some()) {
        return Err(
            Diagnostic::new(&key.span, "this partition is the same for every event")
                .help("name a field without quotes, as in `[user]` or `[lower(user)]`"),
        );
    }
    Ok(())
}

fn reads_no_other_element(mut positions: impl Iterator<Item = Position>) -> bool {
    positions.next() == Some(CURRENT) && positions.all(|at| at == CURRENT)
}
