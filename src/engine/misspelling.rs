//! Tells an absent path that only chooses among rules from one that is a mistake.
//!
//! It is a mistake where it is a key that a `$val` lacks, or where the message or the `$val`s have a near
//! spelling of it. The search for spellings is slow, so each route remembers the shapes of message that had none.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;
use itertools::Itertools;

use super::matching::StoppingDoubt;
use super::{Pattern, Rule, Scope, root_name};
use crate::expr::{Definitions, Gap, GapKind, Node, Observer, Program, near_path};
use crate::syntax::nearest;
use crate::value::{Object, Value};

/// How many shapes of message one route remembers.
const SHAPES: usize = 256;

/// The paths that the patterns of one route's rules read of a message.
#[derive(Default)]
pub(super) struct TestedPaths {
    paths: Vec<Vec<String>>,
    /// Those that are spelt nearly as a `$val` is.
    near_vals: Vec<Vec<String>>,
    /// The number of keys in the longest.
    depth: usize,
    /// The hashes of shapes that had no near spelling. A new one replaces the one in its place.
    clean_shapes: std::sync::OnceLock<Box<[AtomicU64]>>,
}

impl TestedPaths {
    pub fn of<'r>(rules: impl Iterator<Item = &'r Rule>, program: &Program, definitions: &Definitions) -> Self {
        let mut paths = Vec::new();
        for pattern in rules.flat_map(|rule| &rule.patterns) {
            match pattern {
                Pattern::Carries(parameter) if parameter.is_optional => {}
                Pattern::Carries(parameter) => paths.push(std::slice::from_ref(&parameter.name)),
                Pattern::Condition(condition) => {
                    let slots = condition.descendants().filter_map(Node::slot);
                    paths.extend(slots.map(|slot| &program.slots[slot].keys[..]));
                }
            }
        }
        let vals = &definitions.constants;
        paths.retain(|keys| keys.first().is_some_and(|name| !vals.contains_key(name)));
        let paths = paths.into_iter().unique().map(<[String]>::to_vec).collect_vec();
        TestedPaths {
            near_vals: paths.iter().filter(|keys| nearest(&keys[0], vals.keys()).is_some()).cloned().collect(),
            depth: paths.iter().map(Vec::len).max().unwrap_or(0),
            paths,
            clean_shapes: std::sync::OnceLock::new(),
        }
    }

    /// False only where no path is both absent from the current message and near another spelling.
    #[inline]
    pub fn may_be_misspelt(&self, scope: &Scope<'_>) -> bool {
        let is_absent = |keys: &Vec<String>| scope.argument(&keys[0]).and_then(|value| value.at(&keys[1..])).is_none();
        self.paths.iter().any(is_absent)
            && (self.near_vals.iter().any(is_absent) || scope.arguments().is_some_and(|all| self.has_near_path(all)))
    }

    fn has_near_path(&self, arguments: &Object<'_>) -> bool {
        let arguments = Value::Object(arguments.clone());
        let mut hasher = FixedState::default().build_hasher();
        hash_shape(&arguments, self.depth, &mut hasher);
        let shape = hasher.finish();
        let shapes = self.clean_shapes.get_or_init(|| (0..SHAPES).map(|_| AtomicU64::new(0)).collect());
        let place = &shapes[shape as usize % SHAPES];
        if place.load(Ordering::Relaxed) == shape {
            return false;
        }
        let has_near = self.paths.iter().any(|keys| near_path(keys, &arguments).is_some());
        if !has_near {
            place.store(shape, Ordering::Relaxed);
        }
        has_near
    }
}

/// Hashes the keys of a value down to `depth`, and of a list's first element.
fn hash_shape(value: &Value<'_>, depth: usize, hasher: &mut impl Hasher) {
    match value {
        Value::Object(fields) if depth > 0 => {
            hasher.write_u8(b'{');
            for (key, field) in fields.iter() {
                key.hash(hasher);
                hash_shape(&field, depth - 1, hasher);
            }
            hasher.write_u8(b'}');
        }
        Value::List(items) if depth > 0 => {
            hasher.write_u8(b'[');
            if let Some(first) = items.iter().next() {
                hash_shape(&first, 1, hasher);
            }
        }
        _ => {}
    }
}

/// The absent paths that the tests of one condition met.
#[derive(Default)]
pub(super) struct Absences<'a> {
    gaps: Vec<Gap<'a>>,
    /// The near spellings of the paths beyond slots, which only the evaluation can find.
    beyond_slots: Vec<(&'a Node, Option<String>)>,
}

impl<'a> Observer<'a> for Absences<'a> {
    fn missed(&mut self, node: &'a Node, near: impl FnOnce() -> Option<String>) {
        if node.slot().is_none() && !self.beyond_slots.iter().any(|(known, _)| std::ptr::eq(*known, node)) {
            self.beyond_slots.push((node, near()));
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        if gap.kind == GapKind::Absent && !self.gaps.iter().any(|known| std::ptr::eq(known.node, gap.node)) {
            self.gaps.push(gap);
        }
    }
}

impl<'a> Absences<'a> {
    /// The first that is a mistake.
    pub fn mistake(&self, rule: &Rule, program: &Program, scope: &Scope<'a>) -> Option<StoppingDoubt<'a>> {
        self.gaps.iter().find_map(|&gap| {
            let name = root_name(gap.node);
            let is_optional =
                scope.is_optional_input(name) || rule.parameters().any(|own| own.is_optional && own.name == name);
            if is_optional && scope.argument(name).is_none() {
                return None;
            }
            let near = match gap.node.slot().map(|slot| &program.slots[slot]) {
                Some(slot) => scope.near_in_message(slot).or_else(|| scope.near_val(slot)),
                None => self.beyond_slots.iter().find(|(node, _)| std::ptr::eq(*node, gap.node))?.1.clone(),
            };
            if near.is_none() && !scope.is_within_val(gap.node) {
                return None;
            }
            Some(StoppingDoubt { gap, is_inherited: false, is_mistake: true, near })
        })
    }
}
