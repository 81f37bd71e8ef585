//! The variables of one flow: a stack of bindings per name, so that a read never walks the frames.
//!
//! This file opens and closes frames, and writes. The files beside it read.

mod env;
mod gaps;
mod lookup;
mod spelling;

use std::sync::Arc;

use foldhash::HashMap;

use crate::budget::{Budget, Charge};
use crate::engine::answers::Unanswered;
use crate::engine::{Clock, Message};
use crate::expr::Gap;
use crate::input::Scanned;
use crate::spec::{PAYLOAD, Parameter};
use crate::syntax::Span;
use crate::value::{Object, Text, Value};

/// Most bindings are dropped soon after they are made, so the last few are compared by name and never hashed.
const MOST_UNINDEXED: usize = 16;

#[derive(Clone)]
pub(crate) struct Variables<'a> {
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
    /// That of the send, while one runs.
    pub budget: Option<Arc<Budget>>,
    /// The record that was sent, if it is known where its fields lie.
    pub record: Option<Scanned<'a>>,
    bindings: Vec<FrameVariable<'a>>,
    /// The last binding of each name among the first `indexed` bindings.
    latest: HashMap<Text<'a>, usize>,
    indexed: usize,
    frames: Vec<Frame<'a>>,
    /// The memory that the bindings take, besides their values.
    charge: Charge,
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
struct FrameVariable<'a> {
    name: Text<'a>,
    /// None for an absent value, which still hides those of the callers.
    value: Option<Value<'a>>,
    /// The binding of the same name before it, once it is indexed.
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

impl<'a> Variables<'a> {
    pub fn new(vals: &'a HashMap<String, Value<'static>>, clock: Clock) -> Self {
        Variables {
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
            budget: None,
            record: None,
            bindings: Vec::new(),
            latest: HashMap::default(),
            indexed: 0,
            frames: Vec::new(),
            charge: Charge::default(),
        }
    }

    /// For a parallel branch, which sees all of this as it stands.
    pub fn branch(&mut self) -> Self {
        let mut branch = Variables {
            clock: self.clock.branch(),
            ..self.clone()
        };
        for variable in branch.story.values_mut() {
            variable.is_new = false;
        }
        branch
    }

    /// For a separate flow, which sees only the `$val`s, as the story has overridden them.
    pub fn separate(&mut self) -> Self {
        let mut separate = Variables::new(self.vals, self.clock.branch());
        separate.budget.clone_from(&self.budget);
        separate.has_doubts = self.has_doubts;
        separate.is_result_wanted = self.is_result_wanted;
        separate.story_writes = self.story_writes;
        separate.doubt_in_force = self.doubt_in_force;
        let overrides = self.story.iter().filter(|(name, _)| self.is_constant(name));
        separate.story.extend(overrides.map(|(name, variable)| {
            (
                name.clone(),
                Variable {
                    is_new: false,
                    ..variable.clone()
                },
            )
        }));
        separate
    }

    /// Takes what a finished flow wrote to the story, and waits until its time.
    pub fn join(&mut self, other: Variables<'a>) {
        self.story.extend(
            other
                .story
                .into_iter()
                .filter(|(_, variable)| variable.is_new),
        );
        self.story_writes = self.story_writes.max(other.story_writes);
        self.clock.join(other.clock);
        self.has_doubts |= other.has_doubts;
    }

    /// Takes another flow's `payload`, with its doubt or its gap.
    pub fn take_payload(&mut self, other: &mut Variables<'a>) {
        self.set_in_story(PAYLOAD.into(), other.payload.take(), None, false);
        self.unanswered = other.unanswered.take();
        self.payload_absence = other.payload_absence;
        self.payload_doubt = self.payload_doubt.or(other.payload_doubt);
        self.has_doubts |= other.has_doubts;
    }

    /// A `$val` of a spec, or the `row` of a `$cases`.
    pub fn is_constant(&self, name: &str) -> bool {
        self.vals.contains_key(name)
            || name == "row" && self.story.get(name).is_some_and(|row| row.is_declared)
    }

    /// Opens a message's frame. `inputs` are those that its `$msg` declares.
    pub fn enter(&mut self, message: &Message<'a>, inputs: &'a [Parameter]) {
        let data = if message.is_data {
            Some(self.frames.len())
        } else {
            self.frames.last().and_then(|frame| frame.data)
        };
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
            self.bind_arguments(&message.arguments);
        }
        for &name in &message.absent {
            self.bind(name.into(), None, false);
        }
        self.end_rule();
    }

    /// The frame is new, so none of them replaces another binding.
    fn bind_arguments(&mut self, arguments: &Object<'a>) {
        if self.has_doubts
            || self.doubt_in_force.is_some()
            || arguments.json().is_some()
            || arguments.has(PAYLOAD)
        {
            for (name, value) in arguments.iter() {
                self.bind(name, Some(value), false);
            }
            return;
        }
        for (name, value) in arguments.fields() {
            self.push_binding(FrameVariable {
                name: name.clone(),
                value: Some(value.clone()),
                hides: None,
                is_assigned: false,
                is_of_rule: false,
                doubt: None,
            });
        }
    }

    /// Opens a frame for a rule's defaults and captures, within its message's frame.
    pub fn enter_rule(&mut self) {
        let frame = self.frames.last().cloned().unwrap_or_default();
        self.frames.push(Frame {
            first_binding: self.bindings.len(),
            ..frame
        });
    }

    /// Closes a rule's frame, and keeps its assignments in the message's frame.
    pub fn leave_rule(&mut self) {
        let assigned: Vec<_> = self
            .own_bindings()
            .iter()
            .filter(|binding| binding.is_assigned)
            .cloned()
            .collect();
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
        if first < self.indexed {
            self.unindex_from(first);
        }
        self.bindings.truncate(first);
    }

    /// The position of the last binding of a name, if that is `first` or a later one.
    #[inline]
    fn last_binding(&self, name: &str, first: usize) -> Option<usize> {
        let start = first.max(self.indexed);
        let mut unindexed = self.bindings[start..].iter();
        if let Some(position) = unindexed.rposition(|own| is_same(&own.name, name)) {
            return Some(start + position);
        }
        if first >= self.indexed {
            return None;
        }
        self.latest.get(name).copied().filter(|&own| own >= first)
    }

    #[inline(never)]
    fn index_all(&mut self) {
        for (position, binding) in self.bindings.iter_mut().enumerate().skip(self.indexed) {
            binding.hides = self.latest.insert(binding.name.clone(), position);
        }
        self.indexed = self.bindings.len();
    }

    #[inline(never)]
    fn unindex_from(&mut self, first: usize) {
        let end = std::mem::replace(&mut self.indexed, first);
        for binding in self.bindings[first..end].iter().rev() {
            if let Some(hidden) = binding.hides
                && let Some(latest) = self.latest.get_mut(&binding.name)
            {
                *latest = hidden;
            } else {
                self.latest.remove(&binding.name);
            }
        }
    }

    fn first_binding(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.first_binding)
    }

    fn own_bindings(&self) -> &[FrameVariable<'a>] {
        &self.bindings[self.first_binding()..]
    }

    /// Gives a name a value in the current frame, or the story where there is none.
    pub fn bind(&mut self, name: Text<'a>, value: Option<Value<'a>>, is_assigned: bool) {
        let of_argument = if is_assigned || !self.has_doubts {
            None
        } else {
            self.doubt_of_argument(&name)
        };
        if self.frames.is_empty() || *name == *PAYLOAD {
            self.set_in_story(name, value, None, false);
            self.payload_doubt = self.payload_doubt.or(of_argument);
        } else {
            self.bind_in_frame(
                name,
                value,
                is_assigned,
                of_argument.or(self.doubt_in_force),
            );
        }
    }

    fn bind_in_frame(
        &mut self,
        name: Text<'a>,
        value: Option<Value<'a>>,
        is_assigned: bool,
        doubt: Option<Gap<'a>>,
    ) {
        self.has_doubts |= doubt.is_some();
        let in_frame = self.last_binding(&name, self.first_binding());
        let binding = FrameVariable {
            name,
            value,
            hides: in_frame.and_then(|position| self.bindings[position].hides),
            is_assigned,
            is_of_rule: true,
            doubt,
        };
        match in_frame {
            Some(position) => self.bindings[position] = binding,
            None => self.push_binding(binding),
        }
    }

    #[inline]
    fn push_binding(&mut self, binding: FrameVariable<'a>) {
        self.bindings.push(binding);
        if self.bindings.len() - self.indexed > MOST_UNINDEXED {
            self.index_all();
        }
        self.charge
            .raise_to(self.bindings.capacity() * size_of::<FrameVariable>());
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
            self.story.insert(
                name,
                Variable {
                    value,
                    origin,
                    is_declared,
                    doubt,
                    unanswered: None,
                    written,
                    is_new: true,
                },
            );
        }
    }

    /// Whether a variable of the story was set after the count of writes stood at `writes`.
    pub fn is_written_since(&self, name: &str, writes: usize) -> bool {
        self.story
            .get(name)
            .is_some_and(|variable| variable.written > writes)
    }

    /// The story's variables, less those that stand for constants.
    pub fn clearable(&self) -> Vec<Text<'a>> {
        let mut names: Vec<_> = self
            .story
            .keys()
            .filter(|name| !self.is_constant(name))
            .cloned()
            .collect();
        names.sort_by(|a, b| str::cmp(a, b));
        names
    }
}

/// Names are short, and most that differ do so in their length or their first letter.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}
