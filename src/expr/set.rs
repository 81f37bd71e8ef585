//! Whether a list holds a value: by going through it, or by an index made at compile time.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::mismatch::Mismatch;
use crate::value::{EqualityKey, List, Value};

/// Whether an element equals `wanted`. It fails where there are elements and it compares with none, and
/// where an address is looked for among networks.
pub(super) fn holds<'a>(
    elements: impl Iterator<Item = impl std::borrow::Borrow<Value<'a>>>,
    wanted: &Value<'_>,
) -> Result<bool, Mismatch> {
    let mut has_match_in_type = false;
    let mut has_mismatch = false;
    let mut has_network = false;
    for element in elements {
        let element = element.borrow();
        match element.equals(wanted) {
            Some(true) => return Ok(true),
            Some(false) => has_match_in_type |= !element.is_null(),
            None => has_mismatch = true,
        }
        has_network = has_network || element.is_network();
    }
    if has_network && wanted.as_address().is_some() {
        Err(Mismatch::Network)
    } else if has_mismatch && !has_match_in_type {
        Err(Mismatch::Both)
    } else {
        Ok(false)
    }
}

/// A constant list, which answers as `holds` does without going through all of it.
#[derive(Debug)]
pub(crate) struct Set {
    all: Vec<Value<'static>>,
    /// The texts and numbers. Empty for a list so short that comparing is quicker than hashing.
    keyed: HashMap<EqualityKey<'static>, SmallVec<[Value<'static>; 1]>>,
    /// The elements that have no key, and one of each sort that has, to tell "no" from "wrong type".
    samples: Vec<Value<'static>>,
}

impl Set {
    const SHORT: usize = 4;

    pub fn new(list: &List<'static>) -> Self {
        let all = list.iter().collect_vec();
        let mut keyed: HashMap<_, SmallVec<_>> = HashMap::default();
        let mut samples = Vec::new();
        let indexed = if all.len() > Self::SHORT {
            &all[..]
        } else {
            &[]
        };
        for element in indexed {
            match element.equality_key() {
                Some(key) => keyed.entry(key).or_default().push(element.clone()),
                None => samples.push(element.clone()),
            }
        }
        let sort = |element: &&Value<'static>| {
            (
                std::mem::discriminant(*element),
                element.as_number().is_some(),
                element.is_network(),
            )
        };
        samples.extend(keyed.values().flatten().unique_by(sort).cloned());
        Set {
            all,
            keyed,
            samples,
        }
    }

    #[inline]
    pub fn holds(&self, wanted: &Value<'_>) -> Result<bool, Mismatch> {
        if self.keyed.is_empty() || wanted.has_other_spellings() {
            return holds(self.all.iter(), wanted);
        }
        let keyed: &HashMap<EqualityKey<'_>, _> = &self.keyed;
        let alike = wanted.equality_key().and_then(|key| keyed.get(&key));
        holds(alike.into_iter().flatten().chain(&self.samples), wanted)
    }
}
