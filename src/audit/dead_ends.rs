//! Tells a key that is simply absent from one that a path could never reach. `??` and `is` cover only the first.

use super::typos::is_typo;
use crate::expr::{Gap, GapKind, Node};
use crate::value::{Kind, Value};

/// The last value on the way of a path that is absent, and the key that it lacks.
pub(super) struct DeadEnd<'a> {
    pub node: &'a Node,
    pub container: Value<'a>,
    pub key: String,
    /// The container is a `{key, value}` that an `each` over an object has made.
    pub is_entry: bool,
}

impl<'a> DeadEnd<'a> {
    pub fn gap(&self) -> Gap<'a> {
        Gap::new(GapKind::Absent, self.node)
    }

    /// Why the container could not have the key, whatever its author meant.
    pub fn obstacle(&self) -> Option<String> {
        let path = self.node.span.brief();
        if self.is_entry {
            return Some(format!(
                "`{path}` is asked of an object's `{{key, value}}`, and not of a list's element"
            ));
        }
        if let Value::Object(object) = &self.container {
            let mut keys = object.entries().map(|(key, _)| key);
            let tag = keys.next().filter(|key| key.starts_with('!'))?;
            return match keys.next() {
                None if !self.key.starts_with('!') => {
                    Some(format!("`{path}` leads through the tag `{}`", &*tag))
                }
                _ => None,
            };
        }
        match self.container.clone().typed().kind() {
            Kind::Null => None,
            kind => Some(format!("`{path}` leads through {kind}, not an object")),
        }
    }

    /// The container's key that is probably a typo for the absent one.
    pub fn near_key(&self) -> Option<String> {
        let Value::Object(object) = &self.container else {
            return None;
        };
        let mut keys = object.entries().map(|(own, _)| own);
        keys.find(|own| is_typo(own, &self.key)).map(String::from)
    }
}
