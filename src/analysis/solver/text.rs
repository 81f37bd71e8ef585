//! The theory of text: equality, and patterns, which are decided by a walk through the product of their automata.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, Input, MatchKind};

use super::Condition;
use super::circuit::{Circuit, Gate};
use super::unknown::UnknownId;

/// The most states of a product that are visited.
const MOST_STATES: usize = 2000;
/// This keeps a walk to valid UTF-8.
const ANY_TEXT: &str = "(?s)^.*$";

/// Regexes that cover a whole text, each compiled at its first use.
#[derive(Default)]
pub(super) struct Patterns {
    compiled: IndexMap<String, Compiled>,
}

#[derive(Default)]
struct Compiled {
    regex: std::cell::OnceCell<Option<Regex>>,
    automaton: std::cell::OnceCell<Option<DFA>>,
}

/// A pattern's number, and whether the text must match it.
pub(super) type Demand = (usize, bool);

pub(super) enum Found {
    Text(String),
    Nothing,
    GaveUp,
}

impl Patterns {
    pub fn add(&mut self, pattern: &str) -> usize {
        let entry = self.compiled.entry(pattern.to_owned());
        let position = entry.index();
        entry.or_default();
        position
    }

    /// None for a pattern that is too large to compile.
    pub fn meets(&self, text: &str, (pattern, must_match): Demand) -> Option<bool> {
        let (source, compiled) = self.compiled.get_index(pattern)?;
        let regex = compiled.regex.get_or_init(|| Regex::new(source).ok());
        Some(regex.as_ref()?.is_match(text) == must_match)
    }

    /// None for a pattern that no automaton can follow, such as one with a Unicode word boundary.
    fn automaton(&self, pattern: usize) -> Option<&DFA> {
        let (source, compiled) = self.compiled.get_index(pattern)?;
        // A cache that is cleared would give the walk's states new meanings, so that is an error.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(16 << 20)
            .minimum_cache_clear_count(Some(0));
        let build = || DFA::builder().configure(config).build(source).ok();
        compiled.automaton.get_or_init(build).as_ref()
    }

    /// The shortest text that meets the demands. One that has no automaton is left out.
    pub fn shortest(&mut self, demands: &[Demand]) -> Found {
        let valid = (self.add(ANY_TEXT), true);
        let walkers = demands.iter().chain([&valid]);
        let walkers = walkers.filter_map(|&(pattern, must_match)| {
            let automaton = self.automaton(pattern)?;
            Some(Walker {
                automaton,
                cache: automaton.create_cache(),
                must_match,
            })
        });
        walk(&mut walkers.collect_vec()).unwrap_or(Found::GaveUp)
    }
}

struct Walker<'p> {
    automaton: &'p DFA,
    cache: Cache,
    must_match: bool,
}

/// A breadth-first search. It gives none where a budget runs out.
fn walk(walkers: &mut [Walker<'_>]) -> Option<Found> {
    let plain_first = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'A'..=b'Z');
    let alphabet = plain_first
        .chain(b'!'..=b'~')
        .chain([b' '])
        .chain((0..=u8::MAX).rev())
        .unique_by(|byte| {
            let class = |walker: &Walker<'_>| walker.automaton.byte_classes().get(*byte);
            walkers.iter().map(class).collect_vec()
        })
        .collect_vec();
    let input = Input::new("").anchored(Anchored::Yes);
    let start = walkers.iter_mut().map(|walker| {
        let automaton = walker.automaton;
        automaton
            .start_state_forward(&mut walker.cache, &input)
            .ok()
    });
    let start: Vec<LazyStateID> = start.collect::<Option<_>>()?;
    let mut seen: HashSet<Vec<LazyStateID>> = HashSet::from_iter([start.clone()]);
    let mut waiting = VecDeque::from([(start, Vec::new())]);
    while let Some((states, text)) = waiting.pop_front() {
        let mut is_accepted = true;
        for (walker, state) in walkers.iter_mut().zip(&states) {
            let end = walker.automaton.next_eoi_state(&mut walker.cache, *state);
            is_accepted &= end.ok()?.is_match() == walker.must_match;
        }
        if is_accepted {
            return String::from_utf8(text).ok().map(Found::Text);
        }
        'bytes: for &byte in &alphabet {
            let mut next = Vec::with_capacity(states.len());
            for (walker, state) in walkers.iter_mut().zip(&states) {
                let state = walker.automaton.next_state(&mut walker.cache, *state, byte);
                let state = state.ok().filter(|state| !state.is_quit())?;
                if state.is_dead() && walker.must_match {
                    continue 'bytes;
                }
                next.push(state);
            }
            if seen.insert(next.clone()) {
                waiting.push_back((next, [&text[..], &[byte]].concat()));
            }
        }
        if seen.len() > MOST_STATES {
            return None;
        }
    }
    Some(Found::Nothing)
}

/// A pattern for just these texts.
pub(super) fn one_of<'t>(texts: impl IntoIterator<Item = &'t str>) -> String {
    format!("^(?:{})$", texts.into_iter().map(regex::escape).join("|"))
}

/// Unknowns that have one text, and what a model says of it. Each statement has its atom.
#[derive(Default)]
pub(super) struct Class<'c> {
    pub members: Vec<UnknownId>,
    /// The atoms that make the members one.
    pub links: Vec<Condition>,
    pub is: Vec<(&'c str, Condition)>,
    pub is_not: Vec<(&'c str, Condition)>,
    pub demands: Vec<(Demand, Condition)>,
    /// The positions of the classes that have another text.
    pub differs_from: Vec<(usize, Condition)>,
}

/// The classes of the unknowns that the atoms speak of, and of `others`.
pub(super) fn classes<'c>(
    circuit: &'c Circuit,
    atoms: &[Condition],
    others: impl Iterator<Item = UnknownId>,
) -> Vec<Class<'c>> {
    let gates = || {
        atoms
            .iter()
            .map(|atom| (*atom, &circuit.gates[atom.gate()]))
    };
    let mut leaders: BTreeMap<UnknownId, UnknownId> = others.map(|own| (own, own)).collect();
    for (atom, gate) in gates() {
        let (a, b) = match *gate {
            Gate::TextIs(unknown, _) | Gate::TextFits(unknown, _) => (unknown, unknown),
            Gate::SameText(a, b) => (a, b),
            _ => continue,
        };
        let kept = *leaders.entry(a).or_insert(a);
        let merged = *leaders.entry(b).or_insert(b);
        if kept != merged && !atom.is_negated() {
            for leader in leaders.values_mut().filter(|leader| **leader == merged) {
                *leader = kept;
            }
        }
    }
    let mut by_leader: IndexMap<UnknownId, Class<'c>> = IndexMap::new();
    let mut positions = HashMap::default();
    for (unknown, leader) in leaders {
        let entry = by_leader.entry(leader);
        positions.insert(unknown, entry.index());
        entry.or_default().members.push(unknown);
    }
    let mut classes = by_leader.into_values().collect_vec();
    for (atom, gate) in gates() {
        match (gate, atom.is_negated()) {
            (Gate::TextIs(own, text), false) => classes[positions[own]].is.push((text, atom)),
            (Gate::TextIs(own, text), true) => classes[positions[own]].is_not.push((text, atom)),
            (Gate::TextFits(own, pattern), is_negated) => {
                let demands = &mut classes[positions[own]].demands;
                demands.push(((*pattern, !is_negated), atom));
            }
            (Gate::SameText(own, _), false) => classes[positions[own]].links.push(atom),
            (Gate::SameText(a, b), true) => {
                classes[positions[a]]
                    .differs_from
                    .push((positions[b], atom));
                classes[positions[b]]
                    .differs_from
                    .push((positions[a], atom));
            }
            _ => {}
        }
    }
    classes
}

/// Atoms that no texts can meet together.
pub(super) fn conflict(patterns: &mut Patterns, classes: &[Class<'_>]) -> Option<Vec<Condition>> {
    classes.iter().enumerate().find_map(|(position, class)| {
        let mut atoms = class
            .conflict_with_others(position, classes)
            .or_else(|| class.conflict_within(patterns))?;
        atoms.extend(&class.links);
        Some(atoms)
    })
}

impl Class<'_> {
    fn conflict_with_others(&self, own: usize, classes: &[Class<'_>]) -> Option<Vec<Condition>> {
        self.differs_from.iter().find_map(|&(position, atom)| {
            if position == own {
                return Some(vec![atom]);
            }
            let other = &classes[position];
            let (text, reason) = self.is.first()?;
            let (_, other_reason) = other.is.first().filter(|(same, _)| same == text)?;
            Some([&[atom, *reason, *other_reason], &other.links[..]].concat())
        })
    }

    fn conflict_within(&self, patterns: &mut Patterns) -> Option<Vec<Condition>> {
        let Some(&(text, reason)) = self.is.first() else {
            return self.conflict_of_patterns(patterns);
        };
        let other = self.is.iter().find(|(other, _)| *other != text);
        let excluded = self.is_not.iter().find(|(other, _)| *other == text);
        let atom = other.or(excluded).map(|(_, atom)| *atom).or_else(|| {
            let mut demands = self.demands.iter();
            let unmet = demands.find(|(demand, _)| patterns.meets(text, *demand) == Some(false));
            Some(unmet?.1)
        })?;
        Some(vec![reason, atom])
    }

    fn conflict_of_patterns(&self, patterns: &mut Patterns) -> Option<Vec<Condition>> {
        if self.demands.is_empty() {
            return None;
        }
        let mut demands = self.demands.clone();
        let is_impossible = |patterns: &mut Patterns, demands: &[(Demand, Condition)]| {
            let demands = demands.iter().map(|(demand, _)| *demand).collect_vec();
            matches!(patterns.shortest(&demands), Found::Nothing)
        };
        // An excluded text counts only once it is the one that the patterns lead to.
        loop {
            match patterns.shortest(&demands.iter().map(|(own, _)| *own).collect_vec()) {
                Found::Text(text) => {
                    let (_, atom) = self.is_not.iter().find(|(other, _)| *other == text)?;
                    if demands.iter().any(|(_, known)| known == atom) {
                        return None;
                    }
                    demands.push(((patterns.add(&one_of([&*text])), false), *atom));
                }
                Found::Nothing => break,
                Found::GaveUp => return None,
            }
        }
        // A short conflict rules out more models.
        for position in (0..demands.len().min(16)).rev() {
            let removed = demands.remove(position);
            if !is_impossible(patterns, &demands) {
                demands.insert(position, removed);
            }
        }
        Some(demands.into_iter().map(|(_, atom)| atom).collect())
    }
}
