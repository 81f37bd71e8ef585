//! Changes the rules in small ways, to find the changes that no story notices.

mod cells;
mod mutator;
mod rounds;
mod runner;
mod skips;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub(super) use mutator::{Mutator, PlacedMutant};

use super::Suggestion;
use super::run::Run;
use crate::engine::{Engine, EngineBuilder};
use crate::syntax::{
    ArgumentPattern, Arithmetic, DecisionTable, Diagnostics, Directive, Document, Each, Expr, Item,
    Op, ParsedAction, ParsedParameter, ParsedStep, Query, Span, SpanIdentity, epl,
};
use crate::value::Value;
use rounds::{Reach, rounds};
use runner::MutantRunner;
use skips::Skips;

/// What came of changing the rules.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mutation {
    /// How many changes were tried, less the equivalent ones.
    pub tried: usize,
    /// Those that every story still passed with, by file and place.
    pub survivors: Vec<Mutant>,
    /// The changes that are proved to make no difference, so that no story could notice them.
    pub equivalent: Vec<Mutant>,
    skipped: HashSet<MutantId>,
    /// Whether each change survives so far, since other stories may load the same spec.
    outcomes: HashMap<MutantId, bool>,
}

/// One small change to a spec.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mutant {
    /// The text that was replaced.
    pub span: Span,
    /// The change in words, safe to print: "`n > 5` to `n >= 5`".
    pub change: String,
    /// How a story could notice it, where that was asked for.
    pub suggestion: Option<Suggestion>,
    replacement: String,
}

pub(super) type MutantId = (SpanIdentity, String);

impl Mutant {
    pub(super) fn id(&self) -> MutantId {
        (self.span.identity(), self.replacement.clone())
    }
}

/// The message that a step sends once it is dropped.
const NOP: &str = "diesel.nop";

/// Each operator, and what it is changed to.
#[rustfmt::skip]
const SWAPS: [(&str, &str); 26] = [
    (">", ">="), (">=", ">"), ("<", "<="), ("<=", "<"), ("==", "!="), ("!=", "=="), ("is", "is not"),
    ("sizeGT", "sizeGE"), ("sizeGE", "sizeGT"), ("sizeLT", "sizeLE"), ("sizeLE", "sizeLT"),
    ("&&", "||"), ("||", "&&"), ("and", "or"), ("or", "and"), ("AND", "OR"), ("OR", "AND"), ("xor", "or"),
    ("+", "-"), ("-", "+"), ("*", "/"), ("/", "*"), ("div", "*"), ("%", "*"), ("exists", "all"), ("all", "exists"),
];

impl Mutation {
    /// How many changes a comment has waived.
    pub fn skipped(&self) -> usize {
        self.skipped.len()
    }

    /// `runs` are those of `stories` against the unchanged specs, with their hits. It gives the warnings or else the
    /// mistakes in the comments that waive changes.
    pub(super) fn add(
        &mut self,
        (specs, unchanged): (&EngineBuilder, &Engine),
        stories: &[Arc<Document>],
        runs: &[Run],
    ) -> Result<Diagnostics, Diagnostics> {
        let skips = Skips::read(unchanged.spec())?;
        // A change that makes a rule endless should fail soon, and not at the usual limit.
        let most_messages = runs.iter().map(|run| run.most_messages).max().unwrap_or(0) * 10 + 1000;
        let specs = &specs
            .clone()
            .max_messages(most_messages.min(specs.settings.max_messages));
        let mutator = Mutator { specs, unchanged };
        let all = mutator.mutants().into_iter();
        let (waived, mut mutants): (Vec<_>, _) = all.partition(|own| skips.waives(&own.mutant));
        self.skipped
            .extend(waived.iter().map(|own| own.mutant.id()));
        mutants.retain(|own| self.outcomes.get(&own.mutant.id()) != Some(&false));
        let runner = MutantRunner {
            mutator: &mutator,
            mutants: &mutants,
            stories,
            reach: Reach::new(runs),
        };
        let survived = runner.run_all(&rounds(unchanged, &mutants, runs));
        for (PlacedMutant { mutant, .. }, has_survived) in mutants.into_iter().zip(survived) {
            let Some(has_survived) = has_survived else {
                continue;
            };
            if self.outcomes.insert(mutant.id(), has_survived).is_none() {
                self.tried += 1;
                self.survivors.push(mutant);
            }
        }
        self.survivors.retain(|mutant| self.outcomes[&mutant.id()]);
        Ok(skips.unused(waived.iter().map(|own| &own.mutant)))
    }
}

/// `table` is the one that the item defines.
fn mutants(item: &Item, table: Option<&DecisionTable>) -> Vec<Mutant> {
    let mut found = Vec::new();
    match &item.directive {
        Directive::Rule(rule) if !rule.is_mock => {
            for pattern in &rule.matcher.patterns {
                match pattern {
                    ArgumentPattern::Condition(condition) => {
                        of_expression(condition, true, &mut found)
                    }
                    ArgumentPattern::Carries(parameter) => {
                        if let Some(default) = &parameter.default {
                            of_expression(default, false, &mut found);
                        }
                    }
                }
            }
            if let Some(guard) = &rule.guard {
                of_expression(guard, true, &mut found);
            }
            of_steps(&rule.steps, &mut found);
        }
        Directive::Pattern { query, .. } => of_query(query, &mut found),
        Directive::Epl { text, .. } => of_statement(text, &mut found),
        Directive::Def(definition) => of_expression(&definition.body, false, &mut found),
        Directive::Val(val) | Directive::DefaultVal(val) => {
            of_expression(&val.value, false, &mut found)
        }
        Directive::Policy(policy) => {
            for condition in policy.when.iter().chain([&policy.require]) {
                of_expression(condition, true, &mut found);
            }
            for each in &policy.each {
                of_expression(&each.over, false, &mut found);
            }
        }
        Directive::Contract(contract) => {
            of_parameters(contract.inputs.iter().flatten(), &mut found)
        }
        Directive::Table(directive) => {
            of_parameters(&directive.parameters, &mut found);
            if let Some(table) = table {
                cells::of_table(table, &mut found);
            }
        }
        Directive::Heading(_)
        | Directive::Rule(_)
        | Directive::Flow { .. }
        | Directive::Use(_)
        | Directive::Waiver(_)
        | Directive::ForAll(_)
        | Directive::Send(_)
        | Directive::Given(_)
        | Directive::Expect(_)
        | Directive::Cases(_)
        | Directive::Events(_)
        | Directive::Clock(_)
        | Directive::Wait(_)
        | Directive::Feed(_) => {}
    }
    found
        .sort_by_cached_key(|mutant| (mutant.span.source().name().to_owned(), mutant.span.start()));
    found
}

fn of_parameters<'p>(
    parameters: impl IntoIterator<Item = &'p ParsedParameter>,
    found: &mut Vec<Mutant>,
) {
    for parameter in parameters {
        if let Some(default) = &parameter.default {
            of_expression(default, false, found);
        }
        for condition in &parameter.conditions {
            of_expression(condition, true, found);
        }
    }
}

fn of_query(query: &Query, found: &mut Vec<Mutant>) {
    if let Some(condition) = &query.condition {
        of_expression(condition, true, found);
    }
    if let Some(result) = &query.result {
        of_expression(result, false, found);
    }
    let counts = query
        .components
        .iter()
        .map(|step| (step.kind.span.until(&step.variable.span), &step.span));
    for (text, around) in counts.chain(query.within.iter().map(|(_, span)| (span.clone(), span))) {
        let is_in_number = |c: char| c.is_ascii_digit() || c == '.';
        for number in text
            .text()
            .split(|c| !is_in_number(c))
            .filter(|number| !number.is_empty())
        {
            let start = text.range().start + number.as_ptr().addr() - text.text().as_ptr().addr();
            let other = Value::from(number)
                .as_number()
                .and_then(|value| other_literal(&value.into(), number));
            found.extend(other.map(|other| {
                Mutant::new(
                    &text.source().span(start, start + number.len()),
                    around,
                    other,
                )
            }));
        }
    }
    let partitions = query.condition.iter().flat_map(|all| {
        if let Op::And = all.op {
            &all.operands[..]
        } else {
            std::slice::from_ref(all)
        }
    });
    found.extend(
        partitions
            .filter(|term| matches!(term.op, Op::List))
            .map(|key| Mutant::new(&key.span, &key.span, "true".into())),
    );
}

fn of_statement(text: &Span, found: &mut Vec<Mutant>) {
    let Ok(statement) = epl::parse(text) else {
        return;
    };
    for condition in statement.conditions() {
        of_expression(condition, true, found);
    }
    for value in statement.values() {
        of_expression(value, false, found);
    }
    for mutant in found
        .iter_mut()
        .filter(|mutant| mutant.replacement == " == ")
    {
        mutant.replacement = " = ".into();
        mutant.change = mutant.change.replace(" == ", " = ");
    }
}

fn of_steps(steps: &[ParsedStep], found: &mut Vec<Mutant>) {
    for step in steps {
        if let Some(guard) = &step.guard {
            of_expression(guard, true, found);
        }
        let (dropped, values) = match &step.action {
            // Nothing that a story can expect depends on these.
            Some(ParsedAction::Send(call, _))
                if ["diesel.try", "diesel.nop", "do.this", "ctx.echo", "ctx.log"]
                    .contains(&&*call.name.text) =>
            {
                (None, Vec::new())
            }
            Some(ParsedAction::Send(call, _)) => (
                Some(&call.span),
                call.arguments
                    .iter()
                    .flatten()
                    .map(|argument| &argument.value)
                    .collect(),
            ),
            Some(ParsedAction::Assign(assignments, span)) => (
                Some(span),
                assignments
                    .iter()
                    .map(|assignment| &assignment.value)
                    .collect(),
            ),
            None => (None, Vec::new()),
        };
        let change = |span: &Span| format!("dropping the step `{}`", span.brief());
        found.extend(dropped.map(|span| Mutant {
            span: span.clone(),
            change: change(span),
            suggestion: None,
            replacement: format!(" {NOP} ()"),
        }));
        for value in values {
            of_expression(value, false, found);
        }
        of_steps(&step.nested, found);
    }
}

fn of_expression(expr: &Expr, is_tested: bool, found: &mut Vec<Mutant>) {
    let swaps = match &expr.op {
        Op::Test(_)
        | Op::And
        | Op::Or
        | Op::Xor
        | Op::Arithmetic(_)
        | Op::Each(Each::Exists | Each::All) => expr
            .operands
            .iter()
            .tuple_windows()
            .filter_map(|(left, right)| swap(expr, left, right))
            .collect(),
        _ => Vec::new(),
    };
    let text = expr.span.text();
    let replacement = match &expr.op {
        Op::Literal(value) => other_literal(value, text),
        Op::Not => Some(expr.operands[0].span.text().to_owned()).map(|inner| format!("({inner})")),
        Op::Test(_) | Op::Is { .. } if swaps.is_empty() => Some(format!("(not ({text}))")),
        Op::Name(_) | Op::Key(_) | Op::Call { .. } if is_tested => Some(format!("(not {text})")),
        _ => None,
    };
    found.extend(
        replacement
            .map(|replacement| Mutant::new(&expr.span, &expr.span, replacement))
            .into_iter()
            .chain(swaps),
    );
    for (position, operand) in expr.operands.iter().enumerate() {
        match (&expr.op, &operand.op) {
            // Keys, file names and the fixed parts of interpolated text are not constants of the rule.
            (Op::Object, Op::Literal(_) | Op::Template) if position % 2 == 0 => {}
            (Op::Template | Op::Index | Op::Slice, Op::Literal(_)) => {}
            (Op::Call { name, .. }, _) if name.text == "load" => {}
            (op, _) => of_expression(
                operand,
                matches!(op, Op::And | Op::Or | Op::Xor) || matches!(op, Op::If) && position == 0,
                found,
            ),
        }
    }
}

fn swap(whole: &Expr, left: &Expr, right: &Expr) -> Option<Mutant> {
    let between = left.span.until(&right.span);
    let (_, other) = SWAPS
        .iter()
        .find(|(operator, _)| *operator == between.text().trim())?;
    // Text is joined only with `+`, and keys are dropped only with `-`.
    let is_text = |expr: &Expr| {
        matches!(
            expr.op,
            Op::Literal(Value::Text(_)) | Op::Template | Op::List | Op::Object
        )
    };
    if matches!(&whole.op, Op::Arithmetic(signs) if signs.contains(&Arithmetic::Add) || drops_keys(whole))
        && whole.operands.iter().any(is_text)
    {
        return None;
    }
    Some(Mutant::new(
        &between,
        &left.span.to(&right.span),
        format!(" {other} "),
    ))
}

/// Whether a calculation ends by taking a key or a list of keys away, as opposed to a time or a duration.
fn drops_keys(calculation: &Expr) -> bool {
    match calculation.operands.last().map(|last| &last.op) {
        Some(Op::Literal(key @ Value::Text(_))) => {
            key.as_time().is_none() && key.as_duration().is_none()
        }
        Some(Op::List) => true,
        _ => false,
    }
}

/// A literal one step away from the one written as `text`.
fn other_literal(value: &Value<'_>, text: &str) -> Option<String> {
    match value {
        Value::Bool(value) => Some((!value).to_string()),
        Value::Text(own) => Some(
            Value::from(format!("{own}~"))
                .to_string()
                .replace("${", "$${"),
        ),
        Value::Number(_) | Value::Duration(_) => {
            let written = text.trim_matches(['(', ')', ' ']);
            let digits = written.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
            Some(format!(
                "{}{}",
                Value::from(digits).as_number()?.add(1.into())?,
                &written[digits.len()..]
            ))
        }
        _ => None,
    }
}

impl Mutant {
    /// Replaces `span`, and describes that by the text of `around`.
    fn new(span: &Span, around: &Span, replacement: String) -> Self {
        let after = around.text_with(span, &replacement);
        let after = crate::Source::new("", &after);
        Mutant {
            span: span.clone(),
            change: format!(
                "`{}` to `{}`",
                around.brief(),
                after.span(0, after.text().len()).brief()
            ),
            suggestion: None,
            replacement,
        }
    }
}
