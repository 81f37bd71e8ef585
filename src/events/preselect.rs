//! Among many patterns, finds those to which an event can make a difference.
//!
//! It can open a partition, which the rule index tells from the terms of a first step or a leading negation. Or it can
//! move the runs of its key, so the patterns that hold any are kept by that key.

use std::collections::BTreeSet;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::Layout;
use super::layout::Subscriber;
use super::pattern::{Arrival, Fields, PatternMatcher};
use crate::expr::{Index, Offered, WrongTypes};
use crate::spec::queries::pattern::{SequencePattern, StepFilter};

/// Stands for every key.
const ANY_KEY: u128 = 0;

/// What no event changes. Patterns that write the same `[key]` have one *scheme*, which the first of them names.
#[derive(Debug)]
pub(super) struct PatternIndex {
    /// One for each of the layout's routes, of which the first has the patterns that may be shown any record.
    routes: Vec<RouteIndex>,
    schemes: Vec<usize>,
    /// For each pattern, the route of each step and negation.
    filter_routes: Vec<Vec<usize>>,
}

#[derive(Debug, Default)]
struct RouteIndex {
    /// The patterns in which an event may open a partition.
    openers: Index,
    /// The schemes of the patterns that see its events, in order.
    schemes: Vec<usize>,
}

impl PatternIndex {
    pub fn new(layout: &Layout) -> Self {
        let patterns = || layout.patterns.iter().map(|named| &*named.pattern);
        let mut firsts = HashMap::default();
        let schemes = patterns()
            .enumerate()
            .map(|(place, pattern)| *firsts.entry(pattern.key_texts()).or_insert(place))
            .collect_vec();
        let route_of = |filter: &StepFilter| layout.route(Some(&filter.component.kind.text));
        let mut openers = vec![Vec::new(); layout.routes.len()];
        for (place, pattern) in patterns().enumerate() {
            for (filter, needs) in pattern.opening_needs(&layout.columns[place]) {
                if filter.is_any_record {
                    openers[0].push((place, needs.clone()));
                }
                openers[route_of(filter)].push((place, needs));
            }
        }
        let routes = layout.routes.iter().zip(openers).map(|(route, openers)| {
            let subscribers = route.listed().iter();
            let of_route = subscribers.map(|(pattern, _)| schemes[*pattern]);
            RouteIndex {
                openers: Index::new(openers.iter().map(|(own, needs)| (*own, &needs[..]))),
                schemes: of_route.sorted_unstable().dedup().collect(),
            }
        });
        PatternIndex {
            routes: routes.collect(),
            filter_routes: patterns()
                .map(|pattern| pattern.filters().map(route_of).collect())
                .collect(),
            schemes,
        }
    }

    /// A pattern's own number for the type of a route.
    fn kind(&self, pattern: usize, route: usize) -> Option<usize> {
        let routes = &self.filter_routes[pattern];
        routes.iter().position(|own| *own == route)
    }
}

/// Which patterns hold something for which keys.
#[derive(Default)]
pub(super) struct Holders {
    /// The hash of a scheme and a key, and a pattern. Those whose runs have expired are dropped late.
    pairs: BTreeSet<(u128, usize)>,
    /// Each scheme of the event at hand, in order, with its hash.
    hashes: SmallVec<[(usize, u128); 4]>,
    key: Vec<u8>,
    /// The events that lacked a key, by the scheme, their route and whether they were records.
    keyless: IndexMap<(usize, usize, bool), u64>,
}

impl Holders {
    /// The patterns that an event is to be shown to, in order. Each must then be given to `update`.
    pub fn select(
        &mut self,
        (layout, index): (&Layout, &PatternIndex),
        route: usize,
        arrival: &Arrival<'_>,
        takes_all: bool,
    ) -> SmallVec<[Subscriber; 4]> {
        let mut offered = Offered::new();
        let routes: &[usize] = match (route, arrival.is_record) {
            (0, false) => &[],
            (0, true) | (_, false) => &[route],
            (_, true) => &[route, 0],
        };
        let schemes = |place: usize| {
            routes
                .get(place)
                .map_or(&[][..], |&own| &index.routes[own].schemes)
        };
        self.hashes.clear();
        for &scheme in schemes(0).iter().merge(schemes(1)).dedup() {
            self.hash_key(layout, scheme, route, arrival);
        }
        let load = |column| arrival.fields.get(column);
        for &own in routes {
            let openers = &index.routes[own].openers;
            openers.offer(&load, WrongTypes::Few, &mut offered);
            if takes_all {
                let subscribers = layout.routes[own].listed().iter();
                offered.extend(subscribers.map(|(pattern, _)| *pattern));
            }
        }
        if !self.pairs.is_empty() {
            for hash in self.hashes.iter().map(|(_, hash)| *hash).chain([ANY_KEY]) {
                let pairs = self.pairs.range((hash, 0)..);
                let holders = pairs.take_while(|(own, _)| *own == hash);
                offered.extend(holders.map(|(_, pattern)| *pattern));
            }
        }
        offered.sort_unstable();
        offered.dedup();
        let subscriber = |pattern: usize| {
            let kind = index.kind(pattern, route);
            let sees_all = || layout.patterns[pattern].pattern.sees_every_record();
            if kind.is_some() || arrival.is_record && sees_all() {
                Some((pattern, kind))
            } else {
                None
            }
        };
        offered.into_iter().filter_map(subscriber).collect()
    }

    fn hash_key(&mut self, layout: &Layout, scheme: usize, route: usize, arrival: &Arrival<'_>) {
        let fields = Fields {
            columns: Some(&layout.columns[scheme]),
            ..arrival.fields
        };
        let pattern = &layout.patterns[scheme].pattern;
        if !pattern.write_key(&fields, &mut self.key) {
            let events = self.keyless.entry((scheme, route, arrival.is_record));
            *events.or_default() += 1;
        }
        self.hashes.push((scheme, hash(scheme, &self.key)));
    }

    /// Notes whether a matcher holds anything for the key of the event that it has just taken.
    pub fn update(&mut self, index: &PatternIndex, pattern: usize, matcher: &PatternMatcher) {
        let (hash, holds) = if matcher.pattern.needs_every_key() {
            (ANY_KEY, matcher.has_open_keys())
        } else {
            let scheme = index.schemes[pattern];
            let Ok(place) = self.hashes.binary_search_by_key(&scheme, |(own, _)| *own) else {
                return;
            };
            (self.hashes[place].1, matcher.is_last_key_open())
        };
        if holds {
            self.pairs.insert((hash, pattern));
        } else {
            self.pairs.remove(&(hash, pattern));
        }
    }

    /// Whether so many pairs have expired that it is worth a `rebuild`, which goes through every matcher.
    pub fn is_stale(&self, held: usize, patterns: usize) -> bool {
        const SPARE_PAIRS: usize = 1 << 16;
        self.pairs.len() > 2 * held + patterns + SPARE_PAIRS
    }

    pub fn rebuild(&mut self, index: &PatternIndex, matchers: &[PatternMatcher]) {
        let pairs = matchers.iter().enumerate().flat_map(|(pattern, matcher)| {
            matcher.open_keys().map(move |key| {
                if matcher.pattern.needs_every_key() {
                    (ANY_KEY, pattern)
                } else {
                    (hash(index.schemes[pattern], key), pattern)
                }
            })
        });
        self.pairs = pairs.collect();
    }

    /// How many events of a pattern's types lacked its key.
    pub fn keyless(&self, index: &PatternIndex, place: usize, pattern: &SequencePattern) -> u64 {
        let takes_any = pattern.filters().any(|filter| filter.is_any_record);
        let is_own = |&(scheme, route, is_record): &(usize, usize, bool)| {
            scheme == index.schemes[place]
                && (index.kind(place, route).is_some() || is_record && takes_any)
        };
        let counts = self.keyless.iter().filter(|(events, _)| is_own(events));
        counts.map(|(_, count)| count).sum()
    }
}

fn hash(scheme: usize, key: &[u8]) -> u128 {
    xxh3_128_with_seed(key, scheme as u64)
}
