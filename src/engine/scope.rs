//! The variables of one flow: a stack of bindings per name, so that a read never walks the frames.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::answers::Unanswered;
use super::{Message, Parameter, root_name};
use crate::expr::{Env, Evaluated, Gap, GapKind, Node, Program, Slot, near_path};
use crate::record::Scanned;
use crate::syntax::{Span, nearest, spell_path};
use crate::value::{Object, Text, Value};

pub(crate) const PAYLOAD: &str = "payload";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Clock {
    #[default]
    Real,
    /// Stands at an event's time. Sleeps are real.
    Event(Timestamp),
    /// Moves only by sleeping, and deals the same UUIDs at each run.
    Virtual { now: Timestamp, uuids: u64 },
}

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    vals: &'a HashMap<String, Value<'static>>,
    pub story: HashMap<Text<'a>, Variable<'a>>,
    pub payload: Option<Value<'a>>,
    /// Counts assignments, to tell a new payload from one that was left over.
    pub payload_writes: usize,
    pub payload_doubt: Option<Gap<'a>>,
    /// While this is set, `payload` is a gap.
    pub unanswered: Option<Box<Unanswered<'a>>>,
    /// The doubt of the guards and rules that the current step runs under.
    pub doubt_in_force: Option<Gap<'a>>,
    /// A doubt that decided whether a rule was left early.
    pub doubt_of_flow: Option<Gap<'a>>,
    /// Until some value is doubtful, no read needs to ask.
    has_doubts: bool,
    /// The absent path that was last given to `payload`.
    pub payload_absence: Option<Gap<'a>>,
    /// Somebody waits for the result of this send, which is not so for a record or a match.
    pub is_result_wanted: bool,
    /// The message that is being matched may have a near spelling of a path that its rules test.
    pub may_be_misspelt: bool,
    /// Counts the writes to the story's variables.
    pub story_writes: usize,
    pub clock: Clock,
    /// The record that was sent, if it is known where its fields lie.
    pub record: Option<Scanned<'a>>,
    bindings: Vec<Binding<'a>>,
    latest: HashMap<Text<'a>, usize>,
    frames: Vec<Frame<'a>>,
}

/// A variable of the story.
#[derive(Clone)]
pub(crate) struct Variable<'a> {
    pub value: Option<Value<'a>>,
    pub origin: Option<&'a Span>,
    /// The story itself set it, so data does not shadow it.
    pub is_declared: bool,
    doubt: Option<Gap<'a>>,
    /// While this is set, the variable is a gap.
    unanswered: Option<Box<Unanswered<'a>>>,
    /// The count of writes when it was set.
    written: usize,
    /// Set since this flow branched off.
    is_new: bool,
}

#[derive(Clone)]
struct Binding<'a> {
    name: Text<'a>,
    /// None for an absent value, which still hides those of the callers.
    value: Option<Value<'a>>,
    hides: Option<usize>,
    is_assigned: bool,
    /// The rule that is running made it, so it may replace a `$val`.
    is_of_rule: bool,
    doubt: Option<Gap<'a>>,
}

#[derive(Clone, Default)]
struct Frame<'a> {
    first_binding: usize,
    name: Option<Text<'a>>,
    arguments: Object<'a>,
    doubtful: Box<[(Text<'a>, Gap<'a>)]>,
    /// Those that the message's `$msg` declares.
    inputs: &'a [Parameter],
    /// The nearest frame whose arguments are data, which are looked up in place and never bound.
    data: Option<usize>,
}

impl Clock {
    pub fn now(self) -> Timestamp {
        if let Clock::Virtual { now, .. } | Clock::Event(now) = self { now } else { Timestamp::now() }
    }

    pub fn sleep(&mut self, duration: SignedDuration) {
        match self {
            Clock::Real | Clock::Event(_) => std::thread::sleep(duration.unsigned_abs()),
            Clock::Virtual { now, .. } => *now = now.checked_add(duration).unwrap_or(Timestamp::MAX),
        }
    }

    /// Waits for a flow that ran beside this one.
    pub fn join(&mut self, other: Clock) {
        if let (Clock::Virtual { now, .. }, Clock::Virtual { now: later, .. }) = (self, other) {
            *now = later.max(*now);
        }
    }

    pub fn uuid(&mut self) -> uuid::Uuid {
        let Clock::Virtual { uuids, .. } = self else { return uuid::Uuid::new_v4() };
        *uuids = uuids.wrapping_add(1);
        uuid::Builder::from_random_bytes(u128::from(*uuids).to_be_bytes()).into_uuid()
    }

    /// The clock of a new flow, whose UUIDs are none of this one's.
    fn branch(&mut self) -> Clock {
        let Clock::Virtual { now, uuids } = self else { return *self };
        *uuids = uuids.wrapping_add(1);
        Clock::Virtual { now: *now, uuids: uuids.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) }
    }
}

impl<'a> Scope<'a> {
    pub fn new(vals: &'a HashMap<String, Value<'static>>, clock: Clock) -> Self {
        Scope {
            vals,
            story: HashMap::default(),
            payload: None,
            payload_writes: 0,
            payload_doubt: None,
            unanswered: None,
            doubt_in_force: None,
            doubt_of_flow: None,
            has_doubts: false,
            payload_absence: None,
            is_result_wanted: false,
            may_be_misspelt: false,
            story_writes: 0,
            clock,
            record: None,
            bindings: Vec::new(),
            latest: HashMap::default(),
            frames: Vec::new(),
        }
    }

    /// For a parallel branch, which sees all of this as it stands.
    pub fn branch(&mut self) -> Self {
        let mut branch = Scope { clock: self.clock.branch(), ..self.clone() };
        branch.story.values_mut().for_each(|variable| variable.is_new = false);
        branch
    }

    /// For a separate flow, which sees only the `$val`s, as the story has overridden them.
    pub fn separate(&mut self) -> Self {
        let mut separate = Scope::new(self.vals, self.clock.branch());
        separate.has_doubts = self.has_doubts;
        separate.is_result_wanted = self.is_result_wanted;
        separate.story_writes = self.story_writes;
        separate.doubt_in_force = self.doubt_in_force;
        let overrides = self.story.iter().filter(|(name, _)| self.is_constant(name));
        separate
            .story
            .extend(overrides.map(|(name, variable)| (name.clone(), Variable { is_new: false, ..variable.clone() })));
        separate
    }

    /// Takes what a finished flow wrote to the story, and waits until its time.
    pub fn join(&mut self, other: Scope<'a>) {
        self.story.extend(other.story.into_iter().filter(|(_, variable)| variable.is_new));
        self.story_writes = self.story_writes.max(other.story_writes);
        self.clock.join(other.clock);
        self.has_doubts |= other.has_doubts;
    }

    /// Takes another flow's `payload`, with its doubt or its gap.
    pub fn take_payload(&mut self, other: &mut Scope<'a>) {
        self.set_in_story(PAYLOAD.into(), other.payload.take(), None, false);
        self.unanswered = other.unanswered.take();
        self.payload_absence = other.payload_absence;
        self.payload_doubt = self.payload_doubt.or(other.payload_doubt);
        self.has_doubts |= other.has_doubts;
    }

    /// A `$val` of a spec, or the `row` of a `$cases`.
    pub fn is_constant(&self, name: &str) -> bool {
        self.vals.contains_key(name) || name == "row" && self.story.get(name).is_some_and(|row| row.is_declared)
    }

    /// Opens a message's frame. `inputs` are those that its `$msg` declares.
    pub fn enter(&mut self, message: &Message<'a>, inputs: &'a [Parameter]) {
        let data =
            if message.is_data { Some(self.frames.len()) } else { self.frames.last().and_then(|frame| frame.data) };
        self.has_doubts |= !message.doubtful.is_empty();
        self.frames.push(Frame {
            first_binding: self.bindings.len(),
            name: Some(message.name.clone()),
            arguments: message.arguments.clone(),
            doubtful: message.doubtful.clone(),
            inputs,
            data,
        });
        if !message.is_data {
            message.arguments.iter().for_each(|(name, value)| self.bind(name, Some(value), false));
        }
        message.absent.iter().for_each(|name| self.bind((*name).into(), None, false));
        self.end_rule();
    }

    /// Opens a frame for a rule's defaults and captures, within its message's frame.
    pub fn enter_rule(&mut self) {
        let frame = self.frames.last().cloned().unwrap_or_default();
        self.frames.push(Frame { first_binding: self.bindings.len(), ..frame });
    }

    /// Closes a rule's frame, and keeps its assignments in the message's frame.
    pub fn leave_rule(&mut self) {
        let assigned: Vec<_> = self.own_bindings().iter().filter(|binding| binding.is_assigned).cloned().collect();
        self.leave();
        for binding in assigned {
            self.bind_in_frame(binding.name, binding.value, true, binding.doubt);
        }
    }

    /// What the frame holds so far does not replace a `$val` for the next rule.
    #[inline]
    pub fn end_rule(&mut self) {
        let first = self.first_binding();
        for binding in &mut self.bindings[first..] {
            binding.is_of_rule = false;
        }
    }

    pub fn leave(&mut self) {
        let first = self.frames.pop().map_or(0, |frame| frame.first_binding);
        for binding in self.bindings.drain(first..).rev() {
            match binding.hides {
                Some(hidden) => self.latest.insert(binding.name, hidden),
                None => self.latest.remove(&binding.name),
            };
        }
    }

    fn first_binding(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.first_binding)
    }

    fn own_bindings(&self) -> &[Binding<'a>] {
        &self.bindings[self.first_binding()..]
    }

    /// Gives a name a value in the current frame, or the story where there is none.
    pub fn bind(&mut self, name: Text<'a>, value: Option<Value<'a>>, is_assigned: bool) {
        let of_argument = if is_assigned || !self.has_doubts { None } else { self.doubt_of_argument(&name) };
        if self.frames.is_empty() || *name == *PAYLOAD {
            self.set_in_story(name, value, None, false);
            self.payload_doubt = self.payload_doubt.or(of_argument);
        } else {
            self.bind_in_frame(name, value, is_assigned, of_argument.or(self.doubt_in_force));
        }
    }

    fn bind_in_frame(&mut self, name: Text<'a>, value: Option<Value<'a>>, is_assigned: bool, doubt: Option<Gap<'a>>) {
        self.has_doubts |= doubt.is_some();
        let hides = self.latest.get(&name).copied();
        let binding = Binding { name, value, hides, is_assigned, is_of_rule: true, doubt };
        match hides.filter(|&position| position >= self.first_binding()) {
            Some(own) => self.bindings[own] = Binding { hides: self.bindings[own].hides, ..binding },
            None => {
                self.latest.insert(binding.name.clone(), self.bindings.len());
                self.bindings.push(binding);
            }
        }
    }

    pub fn set_in_story(
        &mut self,
        name: Text<'a>,
        value: Option<Value<'a>>,
        origin: Option<&'a Span>,
        is_declared: bool,
    ) {
        let doubt = self.doubt_in_force;
        self.has_doubts |= doubt.is_some();
        if *name == *PAYLOAD {
            if value.is_some() {
                self.payload_absence = None;
            }
            self.payload = value;
            self.payload_writes += 1;
            self.payload_doubt = doubt;
            self.unanswered = None;
        } else {
            self.story_writes += 1;
            let written = self.story_writes;
            self.story
                .insert(name, Variable { value, origin, is_declared, doubt, unanswered: None, written, is_new: true });
        }
    }

    /// Whether a variable of the story was set after the count of writes stood at `writes`.
    pub fn is_written_since(&self, name: &str, writes: usize) -> bool {
        self.story.get(name).is_some_and(|variable| variable.written > writes)
    }

    /// Makes a variable of the story a gap. It keeps its doubt.
    pub fn leave_unanswered(&mut self, name: &'a str, unanswered: Unanswered<'a>) {
        let doubt =
            self.story.get(name).filter(|variable| variable.value.is_none()).and_then(|variable| variable.doubt);
        self.set_in_story(name.into(), None, None, false);
        self.has_doubts = true;
        if let Some(variable) = self.story.get_mut(name) {
            variable.doubt = variable.doubt.or(doubt);
            variable.unanswered = Some(Box::new(unanswered));
        }
    }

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
            self.story.entry(name.into()).or_insert(unset).doubt.get_or_insert(gap);
        } else {
            self.bind_in_frame(name.into(), self.get(name), true, Some(gap));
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
            self.latest.get(name).map(|&position| &self.bindings[position])
        };
        match binding {
            Some(binding) => binding.doubt,
            None if self.input(name).is_some() => self.doubt_of_argument(name),
            None => self.story.get(name)?.doubt,
        }
    }

    fn doubt_of_argument(&self, name: &str) -> Option<Gap<'a>> {
        self.frames.last()?.doubtful.iter().find(|(own, _)| **own == *name).map(|(_, gap)| *gap)
    }

    /// The doubt of what `load` gives.
    fn doubt_of_slot(&self, slot: &Slot) -> Option<Gap<'a>> {
        let of_any_argument = || self.frames.last()?.doubtful.first().map(|(_, gap)| *gap);
        match &slot.keys[..] {
            [] => of_any_argument(),
            [name, ..] if slot.on_this => self.doubt_of_argument(name),
            [scope, name, ..] if scope == "dieselScope" => self.story.get(name.as_str())?.doubt,
            [name, ..] if slot.is_val => self.story.get(name.as_str())?.doubt,
            [diesel, msg, attrs, ..] if diesel == "diesel" && msg == "msg" && attrs == "attrs" => of_any_argument(),
            [name, ..] => self.doubt_of(name),
        }
    }

    /// The message whose answer a slot would read, if that is missing.
    fn unanswered_in(&self, slot: &Slot) -> Option<&Unanswered<'a>> {
        match &slot.keys[..] {
            _ if slot.on_this => None,
            [name, ..] if name == PAYLOAD => self.unanswered.as_deref(),
            [scope, name, ..] if scope == "dieselScope" => self.story.get(name.as_str())?.unanswered.as_deref(),
            [name, ..] => {
                let unanswered = self.story.get(name.as_str())?.unanswered.as_deref()?;
                let is_hidden = self.latest.contains_key(name.as_str()) || self.get(name).is_some();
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
        self.story.get(name).and_then(|variable| variable.unanswered.as_deref()).or(self.unanswered.as_deref())
    }

    /// Whether the current message's `$msg` declares this name optional.
    pub fn is_optional_input(&self, name: &str) -> bool {
        let inputs = self.frames.last().map_or(&[][..], |frame| frame.inputs);
        inputs.iter().any(|input| input.is_optional && input.name == name)
    }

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
        let name = slot.keys.first()?;
        if slot.on_this || self.get(name).is_some() {
            return None;
        }
        let mut keys = slot.keys.clone();
        keys[0].clone_from(nearest(name, self.vals.keys())?);
        Some(spell_path(&keys))
    }

    /// The story's variables, less those that stand for constants.
    pub fn clearable(&self) -> Vec<Text<'a>> {
        let mut names: Vec<_> = self.story.keys().filter(|name| !self.is_constant(name)).cloned().collect();
        names.sort_by(|a, b| str::cmp(a, b));
        names
    }

    /// What the current frame itself has assigned to a name.
    pub fn assigned(&self, name: &str) -> Option<Value<'a>> {
        let own = self.latest.get(name).filter(|&&position| position >= self.first_binding());
        own.map(|&position| &self.bindings[position]).filter(|binding| binding.is_assigned)?.value.clone()
    }

    /// The doubt of what `assigned` gives.
    pub fn doubt_of_assigned(&self, name: &str) -> Option<Gap<'a>> {
        self.own_bindings().iter().find(|binding| binding.is_assigned && *binding.name == *name)?.doubt
    }

    /// The current message's arguments.
    pub fn arguments(&self) -> Option<&Object<'a>> {
        self.frames.last().map(|frame| &frame.arguments)
    }

    /// One of the current message's arguments.
    pub fn argument(&self, name: &str) -> Option<Value<'a>> {
        self.argument_of(self.frames.last()?, name)
    }

    #[inline]
    fn argument_of(&self, frame: &Frame<'a>, name: &str) -> Option<Value<'a>> {
        self.record.map_or_else(|| frame.arguments.get(name), |record| record.get(&frame.arguments, name))
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        if name != PAYLOAD && self.vals.contains_key(name) {
            return self.val(name);
        }
        let bound = self.latest.get(name).copied();
        let data = self.frames.last().and_then(|frame| Some(&self.frames[frame.data?]));
        if name == PAYLOAD {
            return self.payload.clone().or_else(|| self.argument_of(data?, name));
        }
        let nearer_data = data
            .filter(|data| bound.is_none_or(|bound| bound < data.first_binding) && !self.is_declared_in_story(name));
        nearer_data.and_then(|data| self.argument_of(data, name)).or_else(|| match bound {
            Some(bound) => self.bindings[bound].value.clone(),
            None => self.outermost(name),
        })
    }

    /// The name of a `$val` means that `$val`, unless the running rule or its `$msg` binds the name.
    fn val(&self, name: &str) -> Option<Value<'a>> {
        if let Some(binding) = self.binding_of_rule(name) {
            return binding.value.clone();
        }
        self.input(name).or_else(|| self.outermost(name))
    }

    fn binding_of_rule(&self, name: &str) -> Option<&Binding<'a>> {
        self.own_bindings().iter().find(|binding| binding.is_of_rule && *binding.name == *name)
    }

    /// An argument that the current message's `$msg` declares.
    fn input(&self, name: &str) -> Option<Value<'a>> {
        let frame = self.frames.last()?;
        if frame.inputs.iter().any(|input| input.name == name) { self.argument_of(frame, name) } else { None }
    }

    /// Whether a `$val` of the specs or of the story has this name.
    pub fn is_declared(&self, name: &str) -> bool {
        self.vals.contains_key(name) || self.is_declared_in_story(name)
    }

    fn is_declared_in_story(&self, name: &str) -> bool {
        self.story.get(name).is_some_and(|variable| variable.is_declared)
    }

    /// The story's value for a name, or else the specs'.
    pub fn outermost(&self, name: &str) -> Option<Value<'a>> {
        self.story.get(name).map_or_else(|| self.vals.get(name).map(Value::borrowed), |variable| variable.value.clone())
    }

    pub fn load(&self, slot: &Slot) -> Option<Value<'a>> {
        match &slot.keys[..] {
            [] if slot.on_this => Some(Value::Object(self.arguments()?.clone())),
            [name, keys @ ..] if slot.on_this => self.argument(name)?.at(keys),
            [scope, name, keys @ ..] if scope == "dieselScope" => self.outermost(name)?.at(keys),
            [name, keys @ ..] if slot.is_val => self.outermost(name)?.at(keys),
            [diesel, msg, keys @ ..] if diesel == "diesel" && msg == "msg" => self.current_message()?.at(keys),
            [name, keys @ ..] => self.get(name)?.at(keys),
            [] => None,
        }
    }

    /// The value of `diesel.msg`.
    #[cold]
    fn current_message(&self) -> Option<Value<'a>> {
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

    /// The same for an evaluation, which gets what is doubtful or unanswered from `read_unsure`.
    #[inline]
    pub fn read(&self, slot: &Slot) -> Option<Value<'a>> {
        if self.is_unsure() && (self.unanswered_in(slot).is_some() || self.doubt_of_slot(slot).is_some()) {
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
                && slot.keys[0] == PAYLOAD
            {
                unanswered.is_allowed_for = true;
            }
            return Some(Evaluated {
                outcome: Err(Gap::new(GapKind::Unanswered, node)),
                doubt: self.doubt_of_slot(slot),
            });
        }
        let doubt = self.doubt_of_slot(slot)?;
        Some(Evaluated { outcome: self.load(slot).ok_or(Gap::new(GapKind::Absent, node)), doubt: Some(doubt) })
    }

    /// A near spelling among the message's arguments, or within the variable that the path starts at.
    pub fn near_in_message(&self, slot: &Slot) -> Option<String> {
        let name = slot.keys.first()?;
        let record = match self.get(name) {
            Some(value) if !slot.on_this && slot.keys.len() > 1 => [(name.as_str(), value)].into_iter().collect(),
            _ => self.arguments()?.clone(),
        };
        near_path(&slot.keys, &Value::Object(record))
    }

    /// A path that is there and is spelt nearly as the absent one is.
    pub fn near(&self, slot: &Slot) -> Option<String> {
        let arguments = self.arguments().cloned().unwrap_or_default();
        let in_arguments = || near_path(&slot.keys, &Value::Object(arguments.clone()));
        if slot.on_this {
            return in_arguments().map(|near| format!("this.{near}"));
        }
        let names = self.latest.keys().chain(self.story.keys()).cloned();
        let names = names.chain(self.vals.keys().map(|name| name.as_str().into())).chain([PAYLOAD.into()]);
        let variables = names.filter_map(|name| Some((name.clone(), self.get(&name)?)));
        let in_row = || self.get("row")?.at(&slot.keys).map(|_| format!("row.{}", spell_path(&slot.keys)));
        near_path(&slot.keys, &Value::Object(arguments.iter().chain(variables).collect())).or_else(in_row)
    }

    pub fn reading<'s>(&'s mut self, program: &'a Program) -> Reading<'s, 'a> {
        Reading { scope: self, program, captures: Vec::new(), has_read_doubt: false, is_of_message: false }
    }

    /// The same for a rule's own test, where only a near spelling in its message counts.
    pub fn testing<'s>(&'s mut self, program: &'a Program) -> Reading<'s, 'a> {
        Reading { is_of_message: true, ..self.reading(program) }
    }
}

/// The surroundings of an expression that sends nothing.
pub(crate) struct Reading<'s, 'a> {
    scope: &'s mut Scope<'a>,
    program: &'a Program,
    /// Each is bound at once, so that the rest of the condition sees it.
    pub captures: Vec<(Text<'a>, Value<'a>)>,
    /// It has read a variable that was doubtful already.
    pub has_read_doubt: bool,
    is_of_message: bool,
}

impl<'a> Env<'a> for Reading<'_, 'a> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.scope.read(&self.program.slots[slot])
    }

    #[inline]
    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        let unsure = self.scope.read_unsure(node, &self.program.slots[slot])?;
        self.has_read_doubt |= unsure.doubt.is_some();
        Some(unsure)
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.scope.load(&slot.beside(key)).is_some()
    }

    fn now(&mut self) -> Timestamp {
        self.scope.clock.now()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        if self.is_of_message { self.scope.near_in_message(slot) } else { self.scope.near(slot) }
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.scope.clock.uuid()
    }

    fn capture(&mut self, name: &str, value: Value<'a>) {
        let name = Text::from(name.to_owned());
        self.scope.bind(name.clone(), Some(value.clone()), false);
        self.captures.push((name, value));
    }
}
