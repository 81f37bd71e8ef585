//! Lowers the parts of a sequence pattern.

use jiff::SignedDuration;

use super::Lowerer;
use crate::syntax::{
    Component, Diagnostic, Expr, Quantity, Query, Span, Strategy, Within, Word, nearest,
};
use crate::value::Value;
use crate::value::duration::duration_of;
use crate::value::units::Unit;

/// What follows `WHERE`.
#[derive(Default)]
pub(super) struct WhereClause {
    pub strategy: Strategy,
    pub variables: Vec<Word>,
    pub condition: Option<Expr>,
}

const STRATEGIES: [(&str, Strategy); 4] = [
    ("strict_contiguity", Strategy::StrictContiguity),
    ("partition_contiguity", Strategy::PartitionContiguity),
    ("skip_till_next_match", Strategy::SkipTillNextMatch),
    ("skip_till_any_match", Strategy::SkipTillAnyMatch),
];

/// `AFTER MATCH SKIP PAST LAST`
pub(super) struct SkipClause;

/// The clauses that say what follows a match, which may come in either order.
pub(super) struct AfterMatch {
    pub suppress: Option<(SignedDuration, Span)>,
    pub skips_past_last: bool,
}

impl Lowerer {
    pub(super) fn query(
        &mut self,
        components: Vec<Component>,
        selection: Option<WhereClause>,
        within: Option<(Within, Span)>,
        after_match: AfterMatch,
        result: Option<Expr>,
        span: Span,
    ) -> Query {
        let WhereClause {
            strategy,
            variables,
            condition,
        } = selection.unwrap_or_default();
        let names = || {
            components
                .iter()
                .map(|component| component.variable.text.as_str())
        };
        self.refuse_repeats(
            names().zip(components.iter().map(|component| &component.variable.span)),
        );
        for variable in variables
            .iter()
            .filter(|variable| !names().any(|name| name == variable.text))
        {
            let mistake = Diagnostic::new(
                &variable.span,
                format!("there is no step `{}`", variable.text),
            );
            self.refuse(mistake.suggest(nearest(&variable.text, names())));
        }
        Query {
            components,
            strategy,
            condition,
            within,
            suppress: after_match.suppress,
            skips_past_last: after_match.skips_past_last,
            result,
            span,
        }
    }

    pub(super) fn component(
        &mut self,
        kind: Word,
        times: Option<Quantity>,
        variable: Word,
        brackets: bool,
        span: Span,
    ) -> Component {
        let written = kind.span.text();
        let is_name =
            written.starts_with(|first: char| !first.is_ascii_digit() && !"\"'/".contains(first));
        if !is_name && !written.bytes().all(|byte| byte.is_ascii_digit()) {
            let diagnostic = Diagnostic::new(&kind.span, "a type is a name or a whole number");
            self.refuse(diagnostic.help("write any other in backticks, as in `user-login`"));
        }
        if brackets && times.is_none() {
            let help = format!(
                "write `{}+ {}[]` for one or more",
                kind.span.brief(),
                variable.span.brief()
            );
            self.refuse(
                Diagnostic::new(&span, "a list step must say how many events it takes").help(help),
            );
        }
        Component {
            kind,
            variable,
            quantity: times.unwrap_or(Quantity::One),
            span,
        }
    }

    pub(super) fn forbidden(&mut self, component: Component, span: Span) -> Component {
        if component.quantity != Quantity::One {
            let help = format!(
                "write `~({} {})`",
                component.kind.span.brief(),
                component.variable.span.brief()
            );
            self.refuse(Diagnostic::new(&span, "a negation forbids a single event").help(help));
        }
        Component {
            quantity: Quantity::Forbidden,
            span,
            ..component
        }
    }

    /// `{least,most}`, where no `most` means any number.
    pub(super) fn times(
        &mut self,
        least: &Value<'_>,
        most: Option<&Value<'_>>,
        span: &Span,
    ) -> Quantity {
        let count = |value: &Value<'_>| usize::try_from(value.as_number()?.as_i64()?).ok();
        match (count(least), most.map_or(Some(usize::MAX), count)) {
            (Some(least @ 1..), Some(most)) if least <= most => Quantity::List(least, most),
            (Some(least @ 1..), Some(most @ 1..)) => {
                let mistake = Diagnostic::new(span, "the least number of events is above the most");
                self.refuse(mistake.help(format!("write `{{{most},{least}}}`")));
                Quantity::List(1, 1)
            }
            _ => {
                let mistake = Diagnostic::new(span, "a list step takes one event or more");
                self.refuse(
                    mistake
                        .help("write `+`, `{3}`, `{3,}` or `{2,5}`; for none as well, add a pattern without the step"),
                );
                Quantity::List(1, 1)
            }
        }
    }

    pub(super) fn strategy(&mut self, word: &Word) -> Strategy {
        let known = STRATEGIES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&word.text));
        if known.is_none() {
            let names = STRATEGIES.map(|(name, _)| name);
            let mistake =
                Diagnostic::new(&word.span, format!("there is no strategy `{}`", word.text));
            self.refuse(
                mistake
                    .help(format!("they are {}", names.join(", ")))
                    .suggest(nearest(&word.text, names)),
            );
        }
        known.map(|(_, strategy)| *strategy).unwrap_or_default()
    }

    pub(super) fn within(
        &mut self,
        amount: Value<'_>,
        unit: Option<Word>,
        span: Span,
    ) -> (Within, Span) {
        let within = length_of(amount, unit);
        if within.is_none() {
            let help = "write a number and one of ms, seconds, minutes, hours, days and events";
            self.refuse(Diagnostic::new(&span, "this is not the length of a window").help(help));
        }
        (within.unwrap_or(Within::Events(0)), span)
    }

    pub(super) fn suppress(
        &mut self,
        amount: Value<'_>,
        unit: Option<Word>,
        span: Span,
    ) -> (SignedDuration, Span) {
        match length_of(amount, unit) {
            Some(Within::Time(length)) if length.is_positive() => (length, span),
            _ => {
                let help = "write a number above 0 and one of ms, seconds, minutes, hours and days";
                self.refuse(Diagnostic::new(&span, "this is not a length of time").help(help));
                (SignedDuration::ZERO, span)
            }
        }
    }

    pub(super) fn skip_clause(&mut self, words: &[Word], span: &Span) -> SkipClause {
        let words: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        if !words.join(" ").eq_ignore_ascii_case("match skip past last") {
            self.refuse(Diagnostic::new(
                span,
                "expected `AFTER MATCH SKIP PAST LAST`",
            ));
        }
        SkipClause
    }
}

fn length_of(amount: Value<'_>, unit: Option<Word>) -> Option<Within> {
    let unit = unit.map(|unit| unit.text.to_ascii_lowercase());
    match amount {
        Value::Duration(length) if unit.is_none() => Some(Within::Time(length)),
        Value::Number(count) if matches!(unit.as_deref(), Some("event" | "events")) => count
            .as_i64()
            .map(|count| Within::Events(count.unsigned_abs())),
        Value::Number(count) => unit
            .as_deref()
            .and_then(Unit::in_pattern)
            .and_then(|unit| duration_of(count, unit.nanos))
            .map(Within::Time),
        _ => None,
    }
}
