//! Finds what an absent path was probably meant to be.

use crate::engine::Variables;
use crate::expr::{Node, Slot, SlotKind, near_path};
use crate::spec::{PAYLOAD, root_name};
use crate::syntax::{nearest, spell_path};
use crate::value::Value;

impl<'a> Variables<'a> {
    /// Whether a path leads into a `$val` of the specs.
    pub fn is_within_val(&self, path: &Node) -> bool {
        let name = root_name(path);
        self.vals.contains_key(name)
            && !path.span.text().starts_with("this.")
            && self.binding_of_rule(name).is_none()
            && self.input(name).is_none()
    }

    /// A `$val` that is spelt nearly as the start of an absent path is.
    pub fn near_val(&self, slot: &Slot) -> Option<String> {
        let name = slot.keys().first()?;
        if slot.kind() == SlotKind::This || self.get(name).is_some() {
            return None;
        }
        let mut keys = slot.keys().to_vec();
        keys[0].clone_from(nearest(name, self.vals.keys())?);
        Some(spell_path(&keys))
    }

    /// A near spelling among the message's arguments, or within the variable that the path starts at.
    pub fn near_in_message(&self, slot: &Slot) -> Option<String> {
        let name = slot.keys().first()?;
        let record = match self.get(name) {
            Some(value) if slot.kind() != SlotKind::This && slot.keys().len() > 1 => {
                [(name.as_str(), value)].into_iter().collect()
            }
            _ => self.arguments()?.clone(),
        };
        near_path(slot.keys(), &Value::Object(record))
    }

    /// A path that is there and is spelt nearly as the absent one is.
    pub fn near(&self, slot: &Slot) -> Option<String> {
        let arguments = self.arguments().cloned().unwrap_or_default();
        let in_arguments = || near_path(slot.keys(), &Value::Object(arguments.clone()));
        if slot.kind() == SlotKind::This {
            return in_arguments().map(|near| format!("this.{near}"));
        }
        let unindexed = self.bindings[self.indexed..].iter().map(|own| &own.name);
        let names = self
            .latest
            .keys()
            .chain(unindexed)
            .chain(self.story.keys())
            .cloned();
        let names = names
            .chain(self.vals.keys().map(|name| name.as_str().into()))
            .chain([PAYLOAD.into()]);
        let variables = names.filter_map(|name| Some((name.clone(), self.get(&name)?)));
        let in_row = || {
            self.get("row")?
                .at(slot.keys())
                .map(|_| format!("row.{}", spell_path(slot.keys())))
        };
        near_path(
            slot.keys(),
            &Value::Object(arguments.iter().chain(variables).collect()),
        )
        .or_else(in_row)
    }
}
