//! Puts the mutants into rounds, each of which is compiled once with all of its changes.
//!
//! Two mutants share a round only if no story could get to both of their rules, whatever their conditions say. So
//! each story of a round meets at most one change, and comes out as it would with that change alone.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{NOP, PlacedMutant};
use crate::engine::Engine;
use crate::spec::{HOOKS, Spec, Step};
use crate::story::run::Run;
use crate::syntax::{Directive, Item};

/// Each round has the positions of its mutants. `runs` are those of the stories against the unchanged specs.
pub(super) fn rounds(
    engine: &Engine,
    mutants: &[PlacedMutant<'_>],
    runs: &[Run],
) -> Vec<Vec<usize>> {
    let spec = engine.spec();
    let stories_by_rule = stories_by_rule(spec, runs).unwrap_or_default();
    // For each story, the first round in which it meets no change yet.
    let mut free_rounds = vec![0; runs.len()];
    let mut shared: Vec<Vec<usize>> = Vec::new();
    let mut alone = Vec::new();
    for (position, PlacedMutant { item, .. }) in mutants.iter().enumerate() {
        let rule = match &item.directive {
            Directive::Rule(rule) => spec.rule_position(&rule.header),
            _ => None,
        };
        let Some(stories) = rule.and_then(|rule| stories_by_rule.get(&rule)) else {
            alone.push(vec![position]);
            continue;
        };
        let free = stories.iter().map(|&story| free_rounds[story]);
        let round = free.max().unwrap_or(0);
        for &story in stories {
            free_rounds[story] = round + 1;
        }
        match shared.get_mut(round) {
            Some(round) => round.push(position),
            None => shared.push(vec![position]),
        }
    }
    shared.extend(alone);
    shared
}

/// For the position of each rule, the stories that could get to it. There is none where the steps alone do not tell
/// which rules a message depends on.
fn stories_by_rule(spec: &Spec, runs: &[Run]) -> Option<HashMap<usize, Vec<usize>>> {
    let queries = spec.queries();
    let has_events = !queries.patterns.is_empty() || !queries.statements.is_empty();
    // An output that is named nearly as a message is depends on that one's rules too.
    if has_events || !spec.warnings().is_empty() {
        return None;
    }
    let mut stories = HashMap::<_, Vec<_>>::default();
    for (story, run) in runs.iter().enumerate() {
        for rule in reachable_rules(spec, run.sent.as_ref()?)? {
            stories.entry(rule).or_default().push(story);
        }
    }
    Some(stories)
}

fn reachable_rules(spec: &Spec, sent: &[String]) -> Option<HashSet<usize>> {
    let sent = sent.iter().map(String::as_str);
    let mut waiting = sent.chain(HOOKS).chain([NOP]).collect_vec();
    let mut names = HashSet::default();
    let mut rules = HashSet::default();
    while let Some(name) = waiting.pop() {
        if spec.executors().effects_of(name).sends_by_name {
            return None;
        }
        if !names.insert(name) {
            continue;
        }
        for &rule in spec.rule_positions(spec.route(name)) {
            if rules.insert(rule) {
                waiting.extend(Step::all(&spec.rules()[rule].steps).flat_map(Step::names_sent));
            }
        }
    }
    Some(rules)
}

/// Which stories ran or tested each part of the specs.
pub(super) struct Reach {
    stories: BTreeMap<(usize, usize), Vec<usize>>,
    count: usize,
}

impl Reach {
    pub fn new(runs: &[Run]) -> Self {
        let mut stories = BTreeMap::<_, Vec<_>>::new();
        for (story, run) in runs.iter().enumerate() {
            for span in run.hits.keys() {
                stories.entry(span.places().start).or_default().push(story);
            }
        }
        Reach {
            stories,
            count: runs.len(),
        }
    }

    /// The positions of the stories that ran or tested any part of a rule. Anything else may be read from anywhere.
    pub fn stories_of(&self, item: &Item) -> Vec<usize> {
        if !matches!(item.directive, Directive::Rule(_)) {
            return (0..self.count).collect();
        }
        let within = self.stories.range(item.span.places());
        let stories = within.flat_map(|(_, stories)| stories).copied();
        stories.sorted_unstable().dedup().collect()
    }
}
