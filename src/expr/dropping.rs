//! `object - keys`, where passing over a key that is not there would keep what was to be hidden.

use foldhash::HashSet;

use super::evaluate::Evaluator;
use super::{Gap, GapKind, Node};
use crate::value::{Object, Value};

impl<'a> Evaluator<'a, '_> {
    /// Fails where `keys`, which `node` gave, miss a key of the object that they were surely meant for.
    pub fn refuse_near_keys(
        &self,
        object: &Object<'a>,
        keys: &Value<'a>,
        node: &'a Node,
    ) -> Result<(), Gap<'a>> {
        let keys: Vec<_> = match keys {
            Value::List(list) => list.iter().collect(),
            key => vec![key.clone()],
        };
        let own: Vec<_> = object.entries().map(|(key, _)| key).collect();
        let own: HashSet<&str> = own.iter().map(|key| &**key).collect();
        let texts = keys.iter().filter_map(Value::as_str);
        let (met, missed): (HashSet<_>, HashSet<_>) = texts.partition(|key| own.contains(key));
        let gap = |kind| Err(Gap::new(kind, node).calculated());

        // The solver asks about one operation at a time, with no program around it.
        let slot = node.slot().and_then(|slot| self.program.slots.get(slot));
        let path = slot.map(|slot| slot.keys());
        let is_own_field = path.is_some_and(|path| path.iter().any(|key| own.contains(&**key)));
        if met.is_empty() && is_own_field {
            return gap(GapKind::UnquotedKey);
        }
        if missed.is_empty() {
            return Ok(());
        }
        let is_nested = |key: &&str| {
            let outer = key.split_once('.').and_then(|(outer, _)| object.get(outer));
            matches!(outer, Some(Value::Object(_) | Value::List(_)))
        };
        if missed.iter().any(is_nested) {
            return gap(GapKind::NestedKey);
        }
        let folded = |key: &&str| key.trim().to_lowercase();
        let missed: HashSet<_> = missed.iter().map(folded).collect();
        let mut kept = own.difference(&met);
        if kept.any(|key| missed.contains(&folded(key))) {
            return gap(GapKind::KeyInOtherCase);
        }
        Ok(())
    }
}
