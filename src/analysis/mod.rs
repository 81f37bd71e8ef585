//! Finds what is probably wrong in compiled specs, without running them.
//!
//! Each file gives findings of one sort. `rules` and `hidden` ask `constraints` whether tests can hold together, `sample` and
//! `elements` hold paths against records, and `diesel` knows what does nothing here. `story::check` gathers them.

#[cfg(feature = "solver")]
mod call;
#[cfg(feature = "cli")]
pub(crate) mod compare;
mod constraints;
mod diesel;
mod elements;
#[cfg(feature = "solver")]
pub(crate) mod execution;
mod hidden;
#[cfg(feature = "solver")]
pub(crate) mod modular;
mod rules;
pub(crate) mod sample;
#[cfg(feature = "solver")]
pub(crate) mod solver;
#[cfg(feature = "solver")]
mod tables;

pub(crate) use rules::{breaches, in_rule};

use itertools::Itertools;
use jiff::Timestamp;

use crate::spec::{Spec, Step};
use crate::syntax::{Diagnostic, Op, Span, nearest};
use hidden::hidden_rules;
use rules::{impossible, impossible_within};

/// The code of a finding that says what could not be proved, and why. It fails only a strict check.
pub(crate) const UNKNOWN: &str = "unknown";

/// The findings of the tables whose headers are wanted. `now` is the time, if the clock is fixed.
pub(crate) fn in_tables(
    spec: &Spec,
    now: Option<Timestamp>,
    mut is_wanted: impl FnMut(&Span) -> bool,
) -> Vec<Diagnostic> {
    let definitions = spec.definitions();
    let functions = definitions.functions.values();
    functions
        .filter(|own| matches!(own.body.op, Op::Table(_)) && is_wanted(&own.body.span))
        .flat_map(|table| tables::findings(definitions, table, now))
        .collect()
}

#[cfg(not(feature = "solver"))]
mod tables {
    use super::{Diagnostic, Timestamp, UNKNOWN};
    use crate::expr::Definitions;
    use crate::syntax::Definition;

    pub fn findings(_: &Definitions, table: &Definition, _: Option<Timestamp>) -> [Diagnostic; 1] {
        let finding = Diagnostic::new(&table.body.span, "this table is not checked");
        [finding
            .with_code(UNKNOWN)
            .help("that takes the feature `solver`")]
    }
}

/// The findings that need only the specs.
pub(crate) fn in_specs(spec: &Spec) -> Vec<Diagnostic> {
    let mut found = spec.warnings().to_vec();
    let of_diesel = diesel::findings(spec).into_iter();
    found.extend(of_diesel.map(|own| own.or_code("diesel")));
    found.extend(
        spec.rules()
            .iter()
            .flat_map(|rule| in_rule(spec, spec.program(), rule)),
    );
    let within = |node| impossible_within(spec.program(), node);
    // The rows of tables have a check of their own.
    let bodies = spec.program().bodies().filter(|own| own.table().is_none());
    found.extend(bodies.flat_map(within));
    for sequence in &spec.queries().patterns {
        let program = &sequence.pattern.program;
        for filter in sequence.pattern.terms_by_step() {
            found.extend(impossible(program, &filter));
            found.extend(
                filter
                    .iter()
                    .flat_map(|term| impossible_within(program, term)),
            );
        }
    }
    for same_name in spec
        .rules()
        .iter()
        .into_group_map_by(|rule| (rule.name.written(), rule.is_mock))
        .into_values()
    {
        found.extend(hidden_rules(&same_name));
    }
    for (name, route) in spec.routes() {
        let Some(order) = &route.order else {
            continue;
        };
        let rules = route.rules.iter().map(|&position| &spec.rules()[position]);
        let produced = rules
            .flat_map(|rule| Step::all(&rule.steps))
            .filter_map(Step::sending)
            .map(|sending| &sending.name)
            .collect_vec();
        let unproduced = order
            .words()
            .into_iter()
            .filter(|word| !produced.contains(&&word.text));
        found.extend(unproduced.map(|word| {
            Diagnostic::new(&word.span, format!("no rule for `{name}` sends this"))
                .with_code("never-sent")
                .suggest(nearest(&word.text, &produced))
        }));
    }
    found
}
