//! Proves that no story could close a gap in coverage or notice a mutant, or else writes one that does.
//!
//! `search` goes through the `targets`, and asks `analysis::modular` for proofs. An `aim` gives the goals of an
//! example, and each input that the solver finds becomes a few `trial`s, which are lines of a story.
//!
//! An `observation` is what came of one, and `expectations` words that. A `scene` is a trial with the
//! expectations that the real runner has passed, and `writer` puts the scenes into one story.

mod aim;
mod expectations;
mod observation;
mod scene;
mod search;
mod targets;
#[cfg(test)]
mod tests;
mod trial;
mod writer;

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::mutate::{MutantId, Mutator};
use super::{Coverage, CoveredKind, Mutation, Outcome, Results, SuggestedStory, Suggestion};
use crate::engine::EngineBuilder;
use crate::syntax::{Span, SpanIdentity};
use search::{Search, Settled};
use targets::{Target, targets};

type OutcomeId = (CoveredKind, SpanIdentity, bool);

/// What has been found so far. A spec may be loaded with several others, and a proof must hold beside each.
#[derive(Default)]
struct Settlements {
    gaps: HashMap<OutcomeId, Settled>,
    mutants: HashMap<MutantId, Settled>,
}

/// Settles the gaps and the survivors of the results, with each set of specs that the stories have loaded. It gives
/// the story of the examples for the set at the position `written`.
pub(super) fn settle(
    results: &mut Results,
    all_specs: &[EngineBuilder],
    wants_examples: bool,
    written: Option<usize>,
) -> Option<SuggestedStory> {
    let mut settlements = Settlements::default();
    let mut story = None;
    for (position, specs) in all_specs.iter().enumerate() {
        // Made-up inputs must reach no real host, and a mutant that is endless should fail soon.
        let mut specs = specs.clone();
        specs.settings.allowed_hosts.clear();
        specs.settings.max_messages = specs
            .settings
            .max_messages
            .min(observation::MOST_MESSAGES * 2);
        // Nothing is proved unless it is proved with every set.
        let engine = specs.clone().build().ok()?;
        let mut search = Search::new(&engine, wants_examples);
        let targets = targets(&engine);
        if let Some(mutation) = &results.mutation {
            let mutator = Mutator {
                specs: &specs,
                unchanged: &engine,
            };
            settlements.add_mutants(&mut search, &targets, mutation, &mutator);
        }
        if let Some(coverage) = &results.coverage {
            settlements.add_gaps(&mut search, &targets, coverage);
        }
        if written == Some(position) {
            story = writer::write(&engine, &search.scenes);
        }
    }
    if let Some(coverage) = &mut results.coverage {
        settlements.apply_to_coverage(coverage);
    }
    if let Some(mutation) = &mut results.mutation {
        settlements.apply_to_mutation(mutation);
    }
    story.map(|(text, examples)| SuggestedStory { text, examples })
}

impl Settlements {
    fn add_mutants(
        &mut self,
        search: &mut Search<'_>,
        targets: &[Target<'_>],
        mutation: &Mutation,
        mutator: &Mutator<'_>,
    ) {
        let survivors: HashSet<MutantId> = mutation.survivors.iter().map(|own| own.id()).collect();
        let mutants = mutator
            .mutants()
            .into_iter()
            .filter(|own| survivors.contains(&own.mutant.id()));
        let mutants = mutants.into_group_map_by(|own| own.item.span.identity());
        for target in targets {
            for placed in mutants
                .get(&target.item.span.identity())
                .into_iter()
                .flatten()
            {
                if let Some(changed) = mutator.build(placed) {
                    let purpose = format!("notices {}", placed.mutant.change);
                    let settled = search.settle_mutant(target, &changed, &purpose);
                    merge(&mut self.mutants, placed.mutant.id(), settled);
                }
            }
        }
    }

    fn add_gaps(&mut self, search: &mut Search<'_>, targets: &[Target<'_>], coverage: &Coverage) {
        let lacking = coverage.items.iter().filter(|item| item.lack().is_some());
        let lacking = lacking.into_group_map_by(|item| item.span.identity());
        for target in targets {
            let mut ids = Vec::new();
            let mut gaps = Vec::new();
            for span in target.parts.iter().copied().unique() {
                for item in lacking.get(&span.identity()).into_iter().flatten() {
                    for answer in item.lacking() {
                        ids.push((item.kind, span.identity(), answer));
                        gaps.push((span, answer, purpose(item.kind, span, answer)));
                    }
                }
            }
            if !gaps.is_empty() {
                for (id, settled) in ids.into_iter().zip(search.settle_gaps(target, &gaps)) {
                    merge(&mut self.gaps, id, settled);
                }
            }
        }
    }

    fn apply_to_coverage(&self, coverage: &mut Coverage) {
        let Coverage { items, impossible } = coverage;
        items.retain_mut(|item| {
            let outcomes = item.counts().count();
            let mut proved = 0;
            for answer in item.lacking().collect_vec() {
                match self.gaps.get(&(item.kind, item.span.identity(), answer)) {
                    Some(Settled::Proved) => {
                        proved += 1;
                        item.impossible_answer = Some(answer);
                        impossible.push(Outcome {
                            kind: item.kind,
                            span: item.span.clone(),
                            answer,
                        });
                    }
                    Some(Settled::Open(suggestion)) => item.suggestions.extend(suggestion.clone()),
                    None => {}
                }
            }
            proved < outcomes
        });
    }

    fn apply_to_mutation(&self, mutation: &mut Mutation) {
        for mut mutant in std::mem::take(&mut mutation.survivors) {
            match self.mutants.get(&mutant.id()) {
                Some(Settled::Proved) => {
                    mutation.tried -= 1;
                    mutation.equivalent.push(mutant);
                    continue;
                }
                Some(Settled::Open(suggestion)) => mutant.suggestion.clone_from(suggestion),
                None => {}
            }
            mutation.survivors.push(mutant);
        }
    }
}

/// An example counts for more than an unknown, and that for more than a proof with other specs.
fn merge<K: Eq + Hash>(all: &mut HashMap<K, Settled>, key: K, settled: Settled) {
    match all.entry(key) {
        Entry::Vacant(entry) => drop(entry.insert(settled)),
        Entry::Occupied(mut entry) => match (entry.get(), &settled) {
            (Settled::Open(Some(Suggestion::Story(_))), _) | (_, Settled::Proved) => {}
            _ => drop(entry.insert(settled)),
        },
    }
}

fn purpose(kind: CoveredKind, span: &Span, answer: bool) -> String {
    let text = span.brief();
    match kind {
        CoveredKind::Rule => format!("fires `{text}`"),
        CoveredKind::Step => format!("runs `{text}`"),
        CoveredKind::Row => format!("chooses `{text}`"),
        CoveredKind::Condition => format!("makes `{text}` {answer}"),
    }
}
