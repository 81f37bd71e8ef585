//! Finds what is probably wrong in compiled specs, without running them.
//!
//! Each file gives findings of one sort. `rules` asks `constraints` whether tests can hold together, `sample` and
//! `elements` hold paths against records, and `diesel` knows what does nothing here. `story::check` gathers them.

mod constraints;
mod diesel;
mod elements;
#[cfg(feature = "solver")]
pub(crate) mod execution;
#[cfg(feature = "solver")]
pub(crate) mod modular;
mod rules;
pub(crate) mod sample;
#[cfg(feature = "solver")]
pub(crate) mod solver;

pub(crate) use rules::{breaches, in_rule};

use itertools::Itertools;

use crate::spec::{Spec, Step};
use crate::syntax::{Diagnostic, nearest};
use rules::{hidden, impossible, impossible_within};

/// The code of a finding that says what could not be proved, and why. It fails only a strict check.
pub(crate) const UNKNOWN: &str = "unknown";

/// The findings that need only the specs.
pub(crate) fn in_specs(spec: &Spec) -> Vec<Diagnostic> {
    let mut found = spec.warnings().to_vec();
    found.extend(diesel::findings(spec));
    found.extend(
        spec.rules()
            .iter()
            .flat_map(|rule| in_rule(spec, spec.program(), rule)),
    );
    let within = |node| impossible_within(spec.program(), node);
    found.extend(spec.program().bodies().flat_map(within));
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
        found.extend(
            (0..same_name.len())
                .filter_map(|position| hidden(same_name[position], &same_name[..position])),
        );
    }
    for (name, order) in spec
        .routes()
        .iter()
        .filter_map(|(name, route)| Some((name, route.order.as_ref()?)))
    {
        let rules = spec.rules().iter().filter(|rule| rule.name.covers(name));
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
