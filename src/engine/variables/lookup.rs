//! Finds the value of a name or a slot: in the frames, the record, the story and the `$val`s.

use super::{Frame, FrameVariable};
use crate::engine::Variables;
use crate::expr::{Slot, SlotKind};
use crate::spec::PAYLOAD;
use crate::value::{Object, Value};

impl<'a> Variables<'a> {
    /// What the current frame itself has assigned to a name.
    pub fn assigned(&self, name: &str) -> Option<Value<'a>> {
        let own = self.last_binding(name, self.first_binding());
        own.map(|position| &self.bindings[position])
            .filter(|binding| binding.is_assigned)?
            .value
            .clone()
    }

    /// The current message's arguments.
    pub fn arguments(&self) -> Option<&Object<'a>> {
        self.frames.last().map(|frame| &frame.arguments)
    }

    /// One of the current message's arguments.
    pub fn argument(&self, name: &str) -> Option<Value<'a>> {
        self.argument_of(self.frames.last()?, name)
    }

    /// Whether the current message's arguments have a path.
    #[inline]
    pub fn has_argument(&self, keys: &[String]) -> bool {
        match (keys, self.frames.last(), self.record) {
            ([name], Some(frame), None) => frame.arguments.has(name),
            ([name, keys @ ..], ..) => self
                .argument(name)
                .and_then(|value| value.at(keys))
                .is_some(),
            ([], ..) => false,
        }
    }

    #[inline]
    pub(super) fn argument_of(&self, frame: &Frame<'a>, name: &str) -> Option<Value<'a>> {
        self.record.map_or_else(
            || frame.arguments.get(name),
            |record| record.get(&frame.arguments, name),
        )
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        if name != PAYLOAD && self.vals.contains_key(name) {
            return self.val(name);
        }
        let bound = self.last_binding(name, 0);
        let data = self
            .frames
            .last()
            .and_then(|frame| Some(&self.frames[frame.data?]));
        if name == PAYLOAD {
            return self
                .payload
                .clone()
                .or_else(|| self.argument_of(data?, name));
        }
        if let (Some(bound), None) = (bound, data) {
            return self.bindings[bound].value.clone();
        }
        let nearer_data = data.filter(|data| {
            bound.is_none_or(|bound| bound < data.first_binding) && !self.is_declared_in_story(name)
        });
        nearer_data
            .and_then(|data| self.argument_of(data, name))
            .or_else(|| match bound {
                Some(bound) => self.bindings[bound].value.clone(),
                None => self.outermost(name),
            })
    }

    /// The name of a `$val` means that `$val`, unless the running rule or its `$msg` binds the name.
    pub(super) fn val(&self, name: &str) -> Option<Value<'a>> {
        if let Some(binding) = self.binding_of_rule(name) {
            return binding.value.clone();
        }
        self.input(name).or_else(|| self.outermost(name))
    }

    pub(super) fn binding_of_rule(&self, name: &str) -> Option<&FrameVariable<'a>> {
        self.own_bindings()
            .iter()
            .find(|binding| binding.is_of_rule && *binding.name == *name)
    }

    /// An argument that the current message's `$msg` declares.
    pub(super) fn input(&self, name: &str) -> Option<Value<'a>> {
        let frame = self.frames.last()?;
        if frame.inputs.iter().any(|input| input.name == name) {
            self.argument_of(frame, name)
        } else {
            None
        }
    }

    /// Whether the current message's `$msg` declares this name optional.
    pub fn is_optional_input(&self, name: &str) -> bool {
        let inputs = self.frames.last().map_or(&[][..], |frame| frame.inputs);
        inputs
            .iter()
            .any(|input| input.is_optional && input.name == name)
    }

    /// Whether a `$val` of the specs or of the story has this name.
    pub fn is_declared(&self, name: &str) -> bool {
        self.vals.contains_key(name) || self.is_declared_in_story(name)
    }

    pub(super) fn is_declared_in_story(&self, name: &str) -> bool {
        self.story
            .get(name)
            .is_some_and(|variable| variable.is_declared)
    }

    /// The story's value for a name, or else the specs'.
    pub fn outermost(&self, name: &str) -> Option<Value<'a>> {
        self.story.get(name).map_or_else(
            || self.vals.get(name).map(Value::borrowed),
            |variable| variable.value.clone(),
        )
    }

    pub fn load(&self, slot: &Slot) -> Option<Value<'a>> {
        match slot.keys() {
            [] if slot.kind() == SlotKind::This => Some(Value::Object(self.arguments()?.clone())),
            [name, keys @ ..] if slot.kind() == SlotKind::This => self.argument(name)?.at(keys),
            [scope, name, keys @ ..] if scope == "dieselScope" => self.outermost(name)?.at(keys),
            [name, keys @ ..] if slot.kind() == SlotKind::Val => self.outermost(name)?.at(keys),
            [diesel, msg, keys @ ..] if diesel == "diesel" && msg == "msg" => {
                self.current_message()?.at(keys)
            }
            [name] => self.get(name),
            [name, keys @ ..] => self.get(name)?.at(keys),
            [] => None,
        }
    }

    /// The value of `diesel.msg`.
    #[cold]
    pub(super) fn current_message(&self) -> Option<Value<'a>> {
        let frame = self.frames.last()?;
        let name = frame.name.as_ref()?;
        let (entity, action) = name.rsplit_once('.').unwrap_or(("", name));
        let fields = [
            ("ea", Value::Text(name.clone())),
            ("entity", entity.to_owned().into()),
            ("action", action.to_owned().into()),
            ("attrs", Value::Object(frame.arguments.clone())),
        ];
        Some(Value::Object(fields.into_iter().collect()))
    }
}
