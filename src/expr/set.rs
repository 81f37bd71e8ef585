//! Whether a list holds a value: by going through it, or by an index that it gets once it has been searched a few times.

use std::hash::BuildHasher;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::mismatch::Mismatch;
use crate::value::{CachePurpose, Footprint, List, Value};

/// A list that is no longer is quicker to compare than to hash.
const SHORT: usize = 4;

/// Whether an element equals `wanted`. It fails where there are elements and it compares with none, and
/// where an address is looked for among networks.
#[inline]
pub(super) fn holds(list: &List<'_>, wanted: &Value<'_>) -> Result<bool, Mismatch> {
    let items = list.items();
    if list.json().is_some() {
        return scan(list.iter(), wanted);
    }
    if items.len() > SHORT
        && !wanted.has_other_spellings()
        && let Some(index) = list.cache(CachePurpose::Index, || ListIndex::new(items))
    {
        return scan(
            index.candidates(wanted).map(|position| &items[position]),
            wanted,
        );
    }
    scan(items.iter(), wanted)
}

/// About how much of the list `holds` goes through.
pub(super) fn bytes_searched(list: &List<'_>, wanted: &Value<'_>) -> usize {
    match list.cached::<ListIndex>(CachePurpose::Index) {
        Some(index) if !wanted.has_other_spellings() => {
            let own = wanted.footprint().bytes;
            let alike = index.alike(wanted).len();
            own + alike * (own + size_of::<Value>()) + index.sample_bytes
        }
        _ => list.footprint().bytes,
    }
}

fn scan<'a>(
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

/// The positions of the elements that are enough to answer as the whole list does.
struct ListIndex {
    /// The texts and numbers, by the hash of their `equality_key`.
    keyed: HashMap<u64, SmallVec<[u32; 2]>>,
    /// The elements that have no key, and one of each sort that has, to tell "no" from "wrong type".
    samples: Vec<u32>,
    sample_bytes: usize,
}

impl ListIndex {
    fn new(items: &[Value<'_>]) -> Self {
        let mut keyed = HashMap::<_, SmallVec<_>>::default();
        keyed.reserve(items.len());
        let mut samples = Vec::new();
        let mut sorts = Vec::new();
        let mut footprint = Footprint::default();
        for (position, item) in (0..).zip(items) {
            if let Some(key) = item.equality_key() {
                let hash = keyed.hasher().hash_one(key);
                keyed.entry(hash).or_default().push(position);
                let sort = (
                    std::mem::discriminant(item),
                    item.as_number().is_some(),
                    item.is_network(),
                );
                if sorts.contains(&sort) {
                    continue;
                }
                sorts.push(sort);
            }
            samples.push(position);
            footprint.hold(item);
        }
        ListIndex {
            keyed,
            samples,
            sample_bytes: footprint.bytes,
        }
    }

    #[inline]
    fn alike(&self, wanted: &Value<'_>) -> &[u32] {
        let hash = wanted
            .equality_key()
            .map(|key| self.keyed.hasher().hash_one(key));
        hash.and_then(|hash| self.keyed.get(&hash))
            .map_or(&[], |positions| positions)
    }

    #[inline]
    fn candidates(&self, wanted: &Value<'_>) -> impl Iterator<Item = usize> {
        let positions = self.alike(wanted).iter().chain(&self.samples);
        positions.map(|position| *position as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_answers_as_the_whole_list_does() {
        let json = r#"[1, 1.0, 2, "1", "01", "2.0", "a", "b", "", null, true, "true", "TRUE", [1], {"a": 1}, NaN,
            "10.0.0.1", "10.0.0.0/8", "2026-03-01", "5min", 1772323200, 123456789012345678901234567890123]"#;
        let Value::List(plain) = Value::from_json(json) else {
            panic!()
        };
        let cells = ["1", "01", "2.00", "a", "", "true", "10.0.0.1", "1e0"]
            .map(|cell| Value::Untyped(cell.into()));
        let time = Value::Time(Value::from("2026-03-01").as_time().unwrap());
        let values: Vec<_> = plain
            .iter()
            .chain(cells)
            .chain([time, Value::leading_zero("01")])
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let told =
            |answer: Result<bool, Mismatch>| answer.map_err(|own| std::mem::discriminant(&own));
        for _ in 0..1000 {
            let pool: Vec<_> = (0..random.usize(1..6))
                .filter_map(|_| random.choice(&values))
                .collect();
            let mut list: List<'_> = (0..6)
                .map(|_| pool[random.usize(..pool.len())].clone())
                .collect();
            for _ in 0..2 {
                for wanted in &values {
                    let expected = told(scan(list.iter(), wanted));
                    assert_eq!(
                        told(holds(&list, wanted)),
                        expected,
                        "{wanted:?} in {list:?}"
                    );
                }
                assert!(list.cached::<ListIndex>(CachePurpose::Index).is_some());
                list.extend(random.choice(&values).cloned());
            }
        }
    }
}
