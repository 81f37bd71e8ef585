//! Random patterns, and their matches straight from the manual's definitions. It shares nothing with the matcher.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

use super::Found;

#[derive(Clone, Copy, Debug)]
pub struct TestEvent {
    pub kind: &'static str,
    pub key: usize,
    pub value: i64,
    pub time: i64,
}

impl TestEvent {
    pub fn stream(lengths: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Self>> {
        let event = (
            select(&["a", "a", "b", "b", "c"][..]),
            select(&[0, 0, 0, 1][..]),
            0..4_i64,
            0..3_i64,
        );
        prop::collection::vec(event, lengths).prop_map(|events| {
            let timed = events
                .into_iter()
                .scan(0, |time, (kind, key, value, pause)| {
                    *time += pause;
                    Some(TestEvent {
                        kind,
                        key,
                        value,
                        time: *time,
                    })
                });
            timed.collect()
        })
    }
}

/// A condition on a step. `X` is that step, and `P` the one before it.
#[derive(Clone, Copy, Debug)]
struct Condition {
    text: &'static str,
    /// Given the values of `P`, and of `X` up to the candidate.
    on_taking: fn(&[i64], &[i64]) -> bool,
    on_leaving: fn(&[i64], &[i64]) -> bool,
}

const fn taking(text: &'static str, on_taking: fn(&[i64], &[i64]) -> bool) -> Condition {
    Condition {
        text,
        on_taking,
        on_leaving: |_, _| true,
    }
}

const fn leaving(text: &'static str, on_leaving: fn(&[i64], &[i64]) -> bool) -> Condition {
    Condition {
        text,
        on_taking: |_, _| true,
        on_leaving,
    }
}

fn last(values: &[i64]) -> i64 {
    values[values.len() - 1]
}

fn so_far(values: &[i64]) -> &[i64] {
    &values[..values.len() - 1]
}

fn distinct(values: &[i64]) -> usize {
    values.iter().unique().count()
}

const ANY: &[Condition] = &[
    taking("true", |_, _| true),
    taking("X.v > 0", |_, x| last(x) > 0),
];
const AFTER_ANY: &[Condition] = &[taking("X.v >= P.v", |p, x| p.iter().all(|&p| last(x) >= p))];
const AFTER_LIST: &[Condition] = &[
    taking("X.v != P[P.LEN].v", |p, x| last(x) != last(p)),
    taking("X.v >= min(P.v)", |p, x| p.iter().any(|&p| last(x) >= p)),
    taking("X.v < count(unique(P.v))", |p, x| {
        last(x) < distinct(p) as i64
    }),
    taking("X.v + P.LEN > P[1].v", |p, x| {
        last(x) + p.len() as i64 > p[0]
    }),
];
const LIST: &[Condition] = &[
    taking("X[1].v < 3", |_, x| x[0] < 3),
    taking("X[i].v >= X[i-1].v", |_, x| {
        x.len() < 2 || last(x) >= last(so_far(x))
    }),
    taking("X[i].v != X[i-2].v", |_, x| {
        x.len() < 3 || last(x) != x[x.len() - 3]
    }),
    taking("X[i].v >= avg(X[..i-1].v)", |_, x| {
        last(x) * (x.len() as i64 - 1) >= so_far(x).iter().sum()
    }),
    taking("X[i].v <= max(X[..i-1].v)", |_, x| {
        x.len() < 2 || so_far(x).iter().any(|&v| last(x) <= v)
    }),
    taking("sum(X[..i].v) < 5", |_, x| {
        x.len() < 2 || x.iter().sum::<i64>() < 5
    }),
    taking("sum(X[i-1..i].v) < 5", |_, x| {
        x.len() < 2 || last(x) + last(so_far(x)) < 5
    }),
    taking("X[i].v + i < X[1].v + 4", |_, x| {
        x.len() < 2 || last(x) + (x.len() as i64) < x[0] + 4
    }),
    leaving("X.LEN >= 2", |_, x| x.len() >= 2),
    leaving("count(X) < 3", |_, x| x.len() < 3),
    leaving("X.LEN == 2", |_, x| x.len() == 2),
    leaving("X.LEN != 2", |_, x| x.len() != 2),
    leaving("2 < count(X)", |_, x| x.len() > 2),
    leaving("count(unique(X[..].v)) >= 2", |_, x| distinct(x) >= 2),
    leaving("count(unique(X.v)) == 2", |_, x| distinct(x) == 2),
    leaving("len(unique(X.v)) <= 1", |_, x| distinct(x) <= 1),
    leaving("count(unique(X.v)) < X.LEN", |_, x| distinct(x) < x.len()),
    leaving("X[X.LEN].v > 0", |_, x| last(x) > 0),
    leaving("X[X.LEN].v != X[1].v", |_, x| last(x) != x[0]),
    taking("count(unique(X[..i].v)) < 3", |_, x| distinct(x) < 3),
    taking("count(unique(X[..i-1].v)) < 2", |_, x| {
        distinct(so_far(x)) < 2
    }),
    leaving("sum(X.v) > 2", |_, x| x.iter().sum::<i64>() > 2),
    leaving("X.v <= X[X.LEN].v", |_, x| x.iter().all(|&v| v <= last(x))),
    leaving("X exists (x => x.v == 1)", |_, x| x.contains(&1)),
    Condition {
        text: "X[2].v > 0",
        on_taking: |_, x| x.len() != 2 || x[1] > 0,
        on_leaving: |_, x| x.len() >= 2,
    },
];

#[derive(Clone, Debug)]
struct Step {
    kind: &'static str,
    /// None for a single event.
    counts: Option<(usize, usize)>,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
struct Negation {
    kind: &'static str,
    after: usize,
    /// The step whose every value the event's must reach.
    reaches: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct PatternCase {
    steps: Vec<Step>,
    negations: Vec<Negation>,
    strategy: &'static str,
    is_partitioned: bool,
    window: Option<(i64, &'static str)>,
    skips_past_last: bool,
    /// In seconds.
    suppress: Option<i64>,
    is_key_computed: bool,
}

impl PatternCase {
    pub fn any() -> impl Strategy<Value = Self> {
        let kind = || select(&["a", "b", "c", "event", "event"][..]);
        let counts = select(
            &[
                None,
                None,
                None,
                Some((1, 99)),
                Some((1, 99)),
                Some((2, 2)),
                Some((2, 99)),
                Some((1, 2)),
                Some((2, 4)),
            ][..],
        );
        let steps = prop::collection::vec(
            (kind(), counts, prop::collection::vec(0..999_usize, 0..3)),
            1..4,
        );
        let negations = prop::collection::vec(
            (
                select(&["a", "b", "c", "c", "event"][..]),
                0..12_usize,
                prop::option::of(0..6_usize),
            ),
            0..3,
        );
        let next = "skip_till_next_match";
        let every = "skip_till_any_match";
        let strategy = select(vec![
            "strict_contiguity",
            "partition_contiguity",
            next,
            next,
            every,
            every,
        ]);
        let window = prop::option::weighted(0.7, (1..8_i64, select(&["seconds", "events"][..])));
        let parts = (
            steps,
            negations,
            strategy,
            any::<bool>(),
            window,
            prop::bool::weighted(0.3),
            prop::option::weighted(0.25, 1..5_i64),
            prop::bool::weighted(0.2),
        );
        parts.prop_map(
            |(
                written,
                negations,
                strategy,
                is_partitioned,
                window,
                skips_past_last,
                suppress,
                is_key_computed,
            )| {
                let mut steps: Vec<Step> = Vec::new();
                for (kind, counts, picks) in written {
                    let follows_list = steps.last().is_some_and(|step| step.counts.is_some());
                    let menus = [
                        (ANY, true),
                        (LIST, counts.is_some()),
                        (AFTER_ANY, !steps.is_empty()),
                        (AFTER_LIST, follows_list),
                    ];
                    let menu = menus
                        .iter()
                        .filter(|(_, applies)| *applies)
                        .flat_map(|(menu, _)| *menu)
                        .collect_vec();
                    steps.push(Step {
                        kind,
                        counts,
                        conditions: picks.iter().map(|pick| *menu[pick % menu.len()]).collect(),
                    });
                }
                let negation = |(kind, after, reaches): (_, usize, Option<usize>)| Negation {
                    kind,
                    after: after % (steps.len() + 1),
                    reaches: reaches.map(|step| step % steps.len()),
                };
                let is_allowed = |negation: &Negation| {
                    window.is_some() || (1..steps.len()).contains(&negation.after)
                };
                let negations = negations
                    .into_iter()
                    .map(negation)
                    .filter(is_allowed)
                    .collect();
                PatternCase {
                    steps,
                    negations,
                    strategy,
                    is_partitioned,
                    window,
                    skips_past_last,
                    suppress,
                    is_key_computed,
                }
            },
        )
    }

    /// A pattern with a list, of whose matches `SUPPRESS` or `SKIP PAST LAST` drops most.
    pub fn alert() -> impl Strategy<Value = Self> {
        let with_list = Self::any().prop_filter("no list", |case| {
            case.steps.iter().any(|step| step.counts.is_some())
        });
        let trailing = prop::option::weighted(0.6, select(&["b", "c", "c"][..]));
        let parts = (with_list, trailing, 2..14_i64, 0..6_i64, any::<bool>());
        parts.prop_map(|(mut case, trailing, length, suppress, is_default)| {
            case.window = Some((length, case.window.map_or("seconds", |(_, unit)| unit)));
            case.negations.truncate(1);
            case.negations.extend(trailing.map(|kind| Negation {
                kind,
                after: case.steps.len(),
                reaches: None,
            }));
            case.suppress = Some(suppress).filter(|length| *length > 0);
            case.skips_past_last |= case.suppress.is_none();
            if is_default {
                case.strategy = "skip_till_next_match";
            }
            case
        })
    }

    pub fn text(&self) -> String {
        let mut components = Vec::new();
        let mut terms = Vec::new();
        if self.is_partitioned {
            let key = if self.is_key_computed {
                "[none ?? k + 1]"
            } else {
                "[k]"
            };
            terms.push(key.to_owned());
        }
        for place in 0..=self.steps.len() {
            for (n, negation) in self
                .negations
                .iter()
                .enumerate()
                .filter(|(_, negation)| negation.after == place)
            {
                components.push(format!("~({} n{n})", negation.kind));
                terms.extend(negation.reaches.map(|step| format!("n{n}.v >= s{step}.v")));
            }
            let Some(Step {
                kind,
                counts,
                conditions,
            }) = self.steps.get(place)
            else {
                break;
            };
            components.push(match counts {
                None => format!("{kind} s{place}"),
                Some((1, 99)) => format!("{kind}+ s{place}[]"),
                Some((least, 99)) => format!("{kind}{{{least},}} s{place}[ ]"),
                Some((least, most)) => format!("{kind}{{{least},{most}}} s{place}[]"),
            });
            let own = format!("s{place}");
            let previous = format!("s{}", place.saturating_sub(1));
            let spelt =
                |condition: &Condition| condition.text.replace('X', &own).replace('P', &previous);
            terms.extend(conditions.iter().map(spelt));
        }
        let window = self.window.map_or_else(String::new, |(length, unit)| {
            format!("WITHIN {length} {unit}")
        });
        let skip = if self.skips_past_last {
            "AFTER MATCH SKIP PAST LAST"
        } else {
            ""
        };
        let suppress = self
            .suppress
            .map_or_else(String::new, |length| format!("SUPPRESS {length} seconds"));
        format!(
            "PATTERN SEQ({}) WHERE {} {{ {} }} {window} {suppress} {skip}",
            components.join(", "),
            self.strategy,
            terms.join(" and ")
        )
    }

    /// Whether its runs are few enough to follow through a long stream.
    pub fn suits_long_streams(&self) -> bool {
        let lists = self
            .steps
            .iter()
            .filter(|step| step.counts.is_some())
            .count();
        self.strategy != "skip_till_any_match"
            && lists > 0
            && (self.window.is_some() || self.steps.len() == 1)
    }

    /// The matches that each event decides, and then those left pending.
    pub fn matches(&self, events: &[TestEvent]) -> Vec<Vec<Found>> {
        let search = Search { case: self, events };
        let mut all = Vec::new();
        search.extend(&Vec::new(), &mut all);
        let order = |found: &Found| {
            (
                found.concat(),
                found
                    .iter()
                    .map(|step| std::cmp::Reverse(step.len()))
                    .collect_vec(),
            )
        };
        all.sort_by_key(|found| (search.decided(found), order(found)));
        let mut decided = vec![Vec::new(); events.len() + 1];
        // For each key, the first event that may still start a run.
        let mut resumes = [0; 2];
        // For each key, the first time at which it may have a match.
        let mut quiet_until = [i64::MIN; 2];
        for found in all {
            let (at, is_by_event) = search.decided(&found);
            let first = found[0][0];
            let key = if self.is_partitioned {
                events[first].key
            } else {
                0
            };
            let resume = &mut resumes[key];
            if first >= *resume {
                *resume = if self.skips_past_last {
                    at + usize::from(is_by_event)
                } else {
                    0
                };
                let time = match self.window {
                    Some((length, "seconds")) if !is_by_event => events[first].time + length,
                    _ => events
                        .get(at)
                        .map_or(i64::from(i32::MAX), |event| event.time),
                };
                if self.suppress.is_none() || time >= quiet_until[key] {
                    quiet_until[key] = time + self.suppress.unwrap_or(0);
                    decided[at].push(found);
                }
            }
        }
        decided
    }
}

struct Search<'a> {
    case: &'a PatternCase,
    events: &'a [TestEvent],
}

impl Search<'_> {
    /// Tries every way to add a later event to `chosen`.
    fn extend(&self, chosen: &Found, all: &mut Vec<Found>) {
        if chosen.len() == self.case.steps.len()
            && self.may_leave(chosen)
            && !self.is_forbidden(chosen)
        {
            all.push(chosen.clone());
        }
        for event in chosen.concat().last().map_or(0, |last| last + 1)..self.events.len() {
            for step in (chosen.len().saturating_sub(1)..=chosen.len())
                .filter(|&step| step < self.case.steps.len())
            {
                if self.would_take(chosen, step, event) && self.may_reach(chosen, event) {
                    let mut longer = chosen.clone();
                    longer.resize(step + 1, Vec::new());
                    longer[step].push(event);
                    self.extend(&longer, all);
                }
            }
        }
    }

    fn values(&self, chosen: &Found, step: Option<usize>) -> Vec<i64> {
        step.and_then(|step| chosen.get(step))
            .into_iter()
            .flatten()
            .map(|&event| self.events[event].value)
            .collect()
    }

    fn is_of(&self, event: usize, kind: &str) -> bool {
        kind == "event" || kind == self.events[event].kind
    }

    fn share_partition(&self, one: usize, other: usize) -> bool {
        !self.case.is_partitioned || self.events[one].key == self.events[other].key
    }

    /// Whether `to` lies within one window of `from`, as measured in the partition of `from`.
    fn is_within(&self, from: usize, to: usize) -> bool {
        match self.case.window {
            None => true,
            Some((length, "seconds")) => self.events[to].time - self.events[from].time <= length,
            Some((length, _)) => {
                (from + 1..=to)
                    .filter(|&event| self.share_partition(from, event))
                    .count() as i64
                    <= length
            }
        }
    }

    fn may_leave(&self, chosen: &Found) -> bool {
        let Some(at) = chosen.len().checked_sub(1) else {
            return true;
        };
        let step = &self.case.steps[at];
        let own = self.values(chosen, Some(at));
        let previous = self.values(chosen, at.checked_sub(1));
        own.len() >= step.counts.map_or(1, |(least, _)| least)
            && step
                .conditions
                .iter()
                .all(|condition| (condition.on_leaving)(&previous, &own))
    }

    fn would_take(&self, chosen: &Found, at: usize, event: usize) -> bool {
        let step = &self.case.steps[at];
        let previous = self.values(chosen, at.checked_sub(1));
        let own = [
            self.values(chosen, Some(at)),
            vec![self.events[event].value],
        ]
        .concat();
        self.is_of(event, step.kind)
            && chosen.first().is_none_or(|first| {
                self.share_partition(first[0], event) && self.is_within(first[0], event)
            })
            && own.len() <= step.counts.map_or(1, |(_, most)| most)
            && (at < chosen.len() || self.may_leave(chosen))
            && step
                .conditions
                .iter()
                .all(|condition| (condition.on_taking)(&previous, &own))
    }

    /// Whether the strategy lets a run pass over all between its last event and this one.
    fn may_reach(&self, chosen: &Found, event: usize) -> bool {
        let Some(&last) = chosen.concat().last() else {
            return true;
        };
        let stands_in =
            chosen.len() - usize::from(self.case.steps[chosen.len() - 1].counts.is_some());
        (last + 1..event).all(|passed| match self.case.strategy {
            "strict_contiguity" => false,
            "partition_contiguity" => !self.share_partition(last, passed),
            "skip_till_next_match" => !self.would_take(chosen, stands_in, passed),
            _ => true,
        })
    }

    fn is_forbidden(&self, chosen: &Found) -> bool {
        let end_of = |step: usize| chosen[step][chosen[step].len() - 1];
        let first = chosen[0][0];
        let last = end_of(chosen.len() - 1);
        (self
            .case
            .negations
            .iter()
            .cartesian_product(0..self.events.len()))
        .any(|(negation, event)| {
            let is_between = match negation.after {
                0 => event < first && self.is_within(event, last),
                after if after == chosen.len() => event > last && self.is_within(first, event),
                after => end_of(after - 1) < event && event < chosen[after][0],
            };
            is_between
                && self.is_of(event, negation.kind)
                && self.share_partition(first, event)
                && self
                    .values(chosen, negation.reaches)
                    .iter()
                    .all(|&value| self.events[event].value >= value)
        })
    }

    /// The event at which a match is known, and whether that is by taking it.
    fn decided(&self, found: &Found) -> (usize, bool) {
        if !self
            .case
            .negations
            .iter()
            .any(|negation| negation.after == found.len())
        {
            return (found.concat()[found.concat().len() - 1], true);
        }
        let first = found[0][0];
        (
            (first..self.events.len())
                .find(|&event| !self.is_within(first, event))
                .unwrap_or(self.events.len()),
            false,
        )
    }
}
