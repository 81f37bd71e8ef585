//! Tells quickly that a message has no near spelling of a path that its rules test.
//!
//! The search for spellings is slow, so each route remembers the shapes of message that had none.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;
use itertools::Itertools;

use super::{RulePattern, Spec, SpecRule};
use crate::expr::{Code, Definitions, Node, Program, near_path};
use crate::value::{Object, Value};

/// How many shapes of message one route remembers.
const SHAPES: usize = 256;

/// The paths that the patterns of one route's rules read of a message.
#[derive(Default)]
pub(crate) struct TestedPaths {
    paths: Vec<Vec<String>>,
    /// Those that are spelt nearly as a `$val` is, worked out at the first need.
    near_vals: OnceLock<Vec<Vec<String>>>,
    /// Some test also reads what is not among `paths`, such as a key in a lambda or of a `$val`.
    pub reads_more: bool,
    /// The number of keys in the longest.
    depth: usize,
    /// The hashes of shapes that had no near spelling. A new one replaces the one in its place.
    clean_shapes: OnceLock<Box<[AtomicU64]>>,
}

impl TestedPaths {
    pub fn of<'r>(
        rules: impl Iterator<Item = &'r SpecRule>,
        program: &Program,
        definitions: &Definitions,
    ) -> Self {
        let mut paths = Vec::new();
        let mut reads_more = false;
        for pattern in rules.flat_map(|rule| &rule.patterns) {
            match pattern {
                RulePattern::Carries(parameter) if parameter.is_optional => {}
                RulePattern::Carries(parameter) => {
                    paths.push(std::slice::from_ref(&parameter.name))
                }
                RulePattern::Condition(condition) => {
                    reads_more |= condition.descendants().any(|node| {
                        matches!(node.code, Code::Key(_) | Code::Index | Code::Defined(_))
                    });
                    let slots = condition.descendants().filter_map(Node::slot);
                    paths.extend(slots.map(|slot| program.slots[slot].keys()));
                }
            }
        }
        let vals = &definitions.constants;
        reads_more |= paths
            .iter()
            .any(|keys| keys.len() > 1 && vals.contains_key(&keys[0]));
        paths.retain(|keys| keys.first().is_some_and(|name| !vals.contains_key(name)));
        let mut seen = foldhash::HashSet::default();
        let paths = paths
            .into_iter()
            .filter(|keys| seen.insert(*keys))
            .map(<[String]>::to_vec)
            .collect_vec();
        TestedPaths {
            near_vals: OnceLock::new(),
            depth: paths.iter().map(Vec::len).max().unwrap_or(0),
            paths,
            reads_more,
            clean_shapes: OnceLock::new(),
        }
    }

    /// Whether the current message lacks any of the paths.
    #[inline]
    pub fn is_any_absent(&self, has: impl Fn(&[String]) -> bool) -> bool {
        !self.paths.iter().all(|keys| has(keys))
    }

    /// For a message that lacks some path, false only where no absent one is near another spelling.
    pub fn may_be_misspelt(
        &self,
        spec: &Spec,
        arguments: &Object<'_>,
        has: impl Fn(&[String]) -> bool,
    ) -> bool {
        let near_vals = self.near_vals.get_or_init(|| {
            let is_near = |keys: &&Vec<String>| spec.constant_names().nearest(&keys[0]).is_some();
            self.paths.iter().filter(is_near).cloned().collect()
        });
        !near_vals.iter().all(|keys| has(keys)) || self.has_near_path(arguments)
    }

    fn has_near_path(&self, arguments: &Object<'_>) -> bool {
        let arguments = Value::Object(arguments.clone());
        let mut hasher = FixedState::default().build_hasher();
        hash_shape(&arguments, self.depth, &mut hasher);
        let shape = hasher.finish();
        let shapes = self
            .clean_shapes
            .get_or_init(|| (0..SHAPES).map(|_| AtomicU64::new(0)).collect());
        let place = &shapes[shape as usize % SHAPES];
        if place.load(Ordering::Relaxed) == shape {
            return false;
        }
        let has_near = self
            .paths
            .iter()
            .any(|keys| near_path(keys, &arguments).is_some());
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
