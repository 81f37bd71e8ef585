//! The variables that are doubtful or unanswered, and how a read learns of that.

use super::Variable;
use crate::engine::Variables;
use crate::engine::answers::Unanswered;
use crate::expr::{Evaluated, Gap, GapKind, Node, Slot, SlotKind};
use crate::spec::{PAYLOAD, root_name};
use crate::value::Value;

impl<'a> Variables<'a> {
    /// Makes a variable doubtful, and leaves its value as it is.
    pub fn cast_doubt(&mut self, name: &'a str, is_in_story: bool, gap: Gap<'a>) {
        self.has_doubts = true;
        if name == PAYLOAD {
            self.payload_doubt.get_or_insert(gap);
        } else if is_in_story {
            let value = self.outermost(name);
            let unset = Variable {
                value,
                origin: None,
                is_declared: false,
                doubt: None,
                unanswered: None,
                written: 0,
                is_new: true,
            };
            self.story
                .entry(name.into())
                .or_insert(unset)
                .doubt
                .get_or_insert(gap);
        } else {
            self.bind_in_frame(name.into(), self.get(name), true, Some(gap));
        }
    }

    /// Makes a variable of the story a gap. It keeps its doubt.
    pub fn leave_unanswered(&mut self, name: &'a str, unanswered: Unanswered<'a>) {
        let doubt = self
            .story
            .get(name)
            .filter(|variable| variable.value.is_none())
            .and_then(|variable| variable.doubt);
        self.set_in_story(name.into(), None, None, false);
        self.has_doubts = true;
        if let Some(variable) = self.story.get_mut(name) {
            variable.doubt = variable.doubt.or(doubt);
            variable.unanswered = Some(Box::new(unanswered));
        }
    }

    /// Whether any value may be doubtful or unanswered.
    #[inline]
    pub fn is_unsure(&self) -> bool {
        self.has_doubts || self.unanswered.is_some()
    }

    /// The doubt of what `get` gives.
    pub fn doubt_of(&self, name: &str) -> Option<Gap<'a>> {
        if !self.has_doubts {
            return None;
        }
        if name == PAYLOAD {
            return self.payload_doubt;
        }
        let binding = if self.vals.contains_key(name) {
            self.binding_of_rule(name)
        } else {
            self.last_binding(name, 0)
                .map(|position| &self.bindings[position])
        };
        match binding {
            Some(binding) => binding.doubt,
            None if self.input(name).is_some() => self.doubt_of_argument(name),
            None => self.story.get(name)?.doubt,
        }
    }

    pub(super) fn doubt_of_argument(&self, name: &str) -> Option<Gap<'a>> {
        self.frames
            .last()?
            .doubtful
            .iter()
            .find(|(own, _)| **own == *name)
            .map(|(_, gap)| *gap)
    }

    /// The doubt of what `load` gives.
    pub(super) fn doubt_of_slot(&self, slot: &Slot) -> Option<Gap<'a>> {
        let of_any_argument = || self.frames.last()?.doubtful.first().map(|(_, gap)| *gap);
        match slot.keys() {
            [] => of_any_argument(),
            [name, ..] if slot.kind() == SlotKind::This => self.doubt_of_argument(name),
            [scope, name, ..] if scope == "dieselScope" => self.story.get(name.as_str())?.doubt,
            [name, ..] if slot.kind() == SlotKind::Val => self.story.get(name.as_str())?.doubt,
            [diesel, msg, attrs, ..] if diesel == "diesel" && msg == "msg" && attrs == "attrs" => {
                of_any_argument()
            }
            [name, ..] => self.doubt_of(name),
        }
    }

    /// The doubt of what `assigned` gives.
    pub fn doubt_of_assigned(&self, name: &str) -> Option<Gap<'a>> {
        self.own_bindings()
            .iter()
            .find(|binding| binding.is_assigned && *binding.name == *name)?
            .doubt
    }

    /// The message whose answer a slot would read, if that is missing.
    pub fn unanswered_in(&self, slot: &Slot) -> Option<&Unanswered<'a>> {
        match slot.keys() {
            _ if slot.kind() == SlotKind::This => None,
            [name, ..] if name == PAYLOAD => self.unanswered.as_deref(),
            [scope, name, ..] if scope == "dieselScope" => {
                self.story.get(name.as_str())?.unanswered.as_deref()
            }
            [name, ..] => {
                let unanswered = self.story.get(name.as_str())?.unanswered.as_deref()?;
                let is_hidden = self.last_binding(name, 0).is_some() || self.get(name).is_some();
                if is_hidden { None } else { Some(unanswered) }
            }
            [] => None,
        }
    }

    /// The same for a path whose gap is that it is unanswered.
    pub fn unanswered_at(&self, path: &Node) -> Option<&Unanswered<'a>> {
        let name = match root_name(path) {
            "dieselScope" => path.span.text().split(['.', '[']).nth(1)?,
            name => name,
        };
        self.story
            .get(name)
            .and_then(|variable| variable.unanswered.as_deref())
            .or(self.unanswered.as_deref())
    }

    /// The same for an evaluation, which gets what is doubtful or unanswered from `read_unsure`.
    #[inline]
    pub fn read(&self, slot: &Slot) -> Option<Value<'a>> {
        if self.is_unsure()
            && (self.unanswered_in(slot).is_some() || self.doubt_of_slot(slot).is_some())
        {
            return None;
        }
        self.load(slot)
    }

    #[inline]
    pub fn read_unsure(&mut self, node: &'a Node, slot: &Slot) -> Option<Evaluated<'a>> {
        if !self.is_unsure() {
            return None;
        }
        if self.unanswered_in(slot).is_some() {
            // Any use but `??` and `is` ends in an error.
            if let Some(unanswered) = &mut self.unanswered
                && slot.keys()[0] == PAYLOAD
            {
                unanswered.is_allowed_for = true;
            }
            return Some(Evaluated {
                outcome: Err(Gap::new(GapKind::Unanswered, node)),
                doubt: self.doubt_of_slot(slot),
            });
        }
        let doubt = self.doubt_of_slot(slot)?;
        Some(Evaluated {
            outcome: self.load(slot).ok_or(Gap::new(GapKind::Absent, node)),
            doubt: Some(doubt),
        })
    }
}
