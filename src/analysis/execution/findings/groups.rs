//! Cuts the rules of one message into small groups, such that any two that can both match share a group.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::Handler;
use crate::expr::{Gatherer, Node};
use crate::spec::RulePattern;

/// Up to this many rules are taken together.
const LARGEST: usize = 100;
/// How many rules are new in each group.
const BLOCK: usize = 16;

/// A slot, and whether it is tested by order or for equality.
type Axis = (usize, bool);
/// The values that a rule can match on each axis. Those tested for equality are numbered as they come.
type Extents = HashMap<Axis, (f64, f64)>;

/// A rule in a group.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub handler: Handler<'a>,
    extents: Extents,
}

impl Member<'_> {
    /// A quick test, which spares the solver most pairs.
    pub fn may_overlap(&self, other: &Member<'_>) -> bool {
        self.extents.iter().all(|(axis, (low, high))| {
            let other = other.extents.get(axis);
            other.is_none_or(|(least, most)| low <= most && least <= high)
        })
    }
}

pub(super) fn handlers<'a>(group: &[Member<'a>]) -> Vec<Handler<'a>> {
    group.iter().map(|member| member.handler).collect()
}

/// Each group is in firing order. Also gives whether every such pair does share one.
pub(super) fn groups<'a>(handlers: &[Handler<'a>]) -> (Vec<Vec<Member<'a>>>, bool) {
    let extents = extents(handlers);
    let axes = extents.iter().flat_map(HashMap::keys).copied().counts();
    let axes = axes
        .into_iter()
        .sorted_by_key(|&(axis, count)| (std::cmp::Reverse(count), axis));
    let mut groups = vec![(0..handlers.len()).collect_vec()];
    for (axis, _) in axes.take(8) {
        let cut = |group: Vec<usize>| cut(&group, &extents, axis).unwrap_or_else(|| vec![group]);
        groups = groups.into_iter().flat_map(cut).collect();
    }
    let is_complete = groups.iter().all(|group| group.len() <= LARGEST);
    let groups = groups.iter().flat_map(|group| group.chunks(LARGEST));
    let member = |rule: &usize| Member {
        handler: handlers[*rule],
        extents: extents[*rule].clone(),
    };
    let groups = groups.map(|group| group.iter().map(member).collect());
    (groups.collect(), is_complete)
}

fn extents(handlers: &[Handler<'_>]) -> Vec<Extents> {
    let mut numbers = HashMap::default();
    let extents = handlers.iter().map(|handler| {
        let mut requirements = Vec::new();
        for condition in handler
            .rule
            .patterns
            .iter()
            .filter_map(RulePattern::condition)
        {
            Gatherer::default().gather(condition, &mut Node::slot, &mut requirements);
        }
        let extents = requirements.into_iter().filter_map(|own| {
            if let Some((slot, range)) = own.range() {
                return Some(((slot, true), range));
            }
            let (slot, keys) = own.equal_keys()?;
            let keys = keys.into_iter().map(|key| {
                let next = numbers.len();
                *numbers.entry((slot, key)).or_insert(next)
            });
            let (low, high) = keys.minmax().into_option()?;
            Some(((slot, false), (low as f64, high as f64)))
        });
        extents.collect()
    });
    extents.collect()
}

/// Sweeps a large group along an axis. It is left whole where its parts would be over three times its size together.
fn cut(group: &[usize], extents: &[Extents], axis: Axis) -> Option<Vec<Vec<usize>>> {
    if group.len() <= LARGEST {
        return None;
    }
    let everything = (f64::NEG_INFINITY, f64::INFINITY);
    let extent = |rule: &usize| extents[*rule].get(&axis).copied().unwrap_or(everything);
    let sorted = group
        .iter()
        .copied()
        .sorted_by(|a, b| extent(a).0.total_cmp(&extent(b).0));
    let mut parts = Vec::new();
    let mut open = Vec::new();
    let mut new = 0;
    let mut size = 0;
    for (_, same_start) in &sorted.chunk_by(|rule| extent(rule).0) {
        let same_start = same_start.collect_vec();
        if new >= BLOCK {
            size += open.len();
            parts.push(open.iter().copied().sorted().collect());
            open.retain(|rule| extent(rule).1 >= extent(&same_start[0]).0);
            new = 0;
        }
        if size > 3 * group.len() {
            return None;
        }
        new += same_start.len();
        open.extend(same_start);
    }
    parts.push(open.into_iter().sorted().collect());
    Some(parts)
}
