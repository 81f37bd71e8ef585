//! A compiled `select`, which any number of runtimes can share.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::aggregate::Aggregate;
use super::compile::CompiledContext;
use super::schedule::Schedule;
use crate::expr::{
    Code, Gatherer, Index, Node, Offered, Operands, Program, Requirement, SlotKind, WrongTypes,
};
use crate::syntax::{Span, Type};

/// The stream that every record is on.
pub(crate) const EVENTS: &str = "iotEvent";

#[derive(Debug)]
pub(crate) struct CompiledSelect {
    pub span: Span,
    pub context: Option<Arc<CompiledContext>>,
    pub source: SelectSource,
    /// The topics that its rows go to.
    pub feeds: Vec<String>,
    pub program: Program,
    /// What an event must pass to have any effect.
    pub filter: Vec<Node>,
    /// The keys of its context; none where an event brings its partition with it.
    pub partition: Option<Vec<Node>>,
    pub window: Option<Window>,
    /// A `where` that fails events which still take up room in the window.
    pub condition: Option<Node>,
    pub groups: Vec<Node>,
    pub aggregates: Vec<(Aggregate, Node)>,
    /// Where a row is about a group, and not about an event: the properties that stand for the group.
    pub sampled: Option<Vec<String>>,
    pub having: Vec<Node>,
    /// A column with no name is spread. Those come first, so that no property of an event hides a column.
    pub columns: Vec<(Option<String>, Node)>,
    pub is_distinct: bool,
    pub last_of: Option<usize>,
    pub pause: Option<Pause>,
}

#[derive(Debug)]
pub(crate) enum SelectSource {
    /// A stream; or, within a context's partitions, what its own statements insert into one.
    Topic(String),
    Timer(SignedDuration),
    Schedule(Box<Schedule>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Window {
    Length(usize),
    Time(SignedDuration),
    /// The length of each batch, and any instant at which one ends, in nanoseconds, if the statement gives that.
    Batch(SignedDuration, Option<i128>),
}

/// For how long `output first` drops rows after it has given one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pause {
    Events(usize),
    Time(SignedDuration),
}

impl CompiledSelect {
    /// What it tests, in the order that it does.
    pub fn conditions(&self) -> impl Iterator<Item = &Node> {
        self.filter
            .iter()
            .chain(&self.condition)
            .chain(&self.having)
    }

    /// What it works out.
    pub fn values(&self) -> impl Iterator<Item = &Node> {
        let arguments = self.aggregates.iter().map(|(_, argument)| argument);
        self.columns
            .iter()
            .map(|(_, value)| value)
            .chain(arguments)
            .chain(&self.groups)
    }

    /// Each property that it reads of an event, with the text that reads it.
    pub fn fields_read(&self) -> impl Iterator<Item = (&[String], &Span)> {
        let expressions = self
            .conditions()
            .chain(self.values())
            .chain(self.partition.iter().flatten());
        expressions.flat_map(Node::descendants).filter_map(|node| {
            let slot = &self.program.slots[node.slot()?];
            if slot.kind() == SlotKind::This && !slot.keys().is_empty() {
                Some((slot.keys(), &node.span))
            } else {
                None
            }
        })
    }

    /// The path in an event of each slot. That of an aggregate is the empty one.
    pub fn slot_paths(&self) -> impl Iterator<Item = &[String]> {
        self.program.slots.iter().map(|slot| match slot.kind() {
            SlotKind::Supplied(_) => &[],
            _ => slot.keys(),
        })
    }

    pub fn needs_time(&self) -> bool {
        self.topic().is_none()
            || matches!(self.window, Some(Window::Time(_) | Window::Batch(..)))
            || matches!(self.pause, Some(Pause::Time(_)))
    }

    /// Whether each of its rows comes of one event, whatever others there were.
    #[cfg(feature = "kafka")]
    pub fn is_per_event(&self) -> bool {
        let remembers = self.window.is_some()
            || !self.aggregates.is_empty()
            || self.last_of.is_some()
            || self.pause.is_some();
        !remembers && self.context.is_none() && self.topic().is_some()
    }

    /// When its timer, if it has one, first fires.
    pub fn tick_after(&self, start: Timestamp) -> Option<Timestamp> {
        match &self.source {
            SelectSource::Timer(period) => start.checked_add(*period).ok(),
            SelectSource::Schedule(schedule) => schedule.next_after(start),
            SelectSource::Topic(_) => None,
        }
    }

    pub fn topic(&self) -> Option<&str> {
        if let SelectSource::Topic(topic) = &self.source {
            Some(topic)
        } else {
            None
        }
    }

    /// Whether the two have the same text, in contexts of the same text.
    pub fn is_same(&self, other: &CompiledSelect) -> bool {
        self.span.text() == other.span.text() && self.context_text() == other.context_text()
    }

    pub fn context_text(&self) -> Option<&str> {
        self.context.as_ref().map(|context| context.span.text())
    }

    /// What its filter needs of an event. `column` gives the number by which the index is to ask for a path.
    pub fn needs<'s>(
        &'s self,
        column: &mut dyn FnMut(&'s [String]) -> Option<usize>,
    ) -> Vec<Requirement> {
        let mut operands = FilterOperands {
            program: &self.program,
            column,
        };
        let mut needs = Vec::new();
        let mut gatherer = Gatherer::default();
        for term in &self.filter {
            gatherer.gather(term, &mut operands, &mut needs);
        }
        needs
    }

    /// Whether it could take a record that has this text at this path.
    pub fn may_take(&self, path: &[String], text: &str) -> bool {
        let needs = self.needs(&mut |own| if own == path { Some(0) } else { None });
        let mut offered = Offered::new();
        let index = Index::new([(0, &needs[..])]);
        index.offer(&|_| Some(text.into()), WrongTypes::None, &mut offered);
        self.topic() == Some(EVENTS) && !offered.is_empty()
    }
}

struct FilterOperands<'s, 'c> {
    program: &'s Program,
    column: &'c mut dyn FnMut(&'s [String]) -> Option<usize>,
}

impl Operands for FilterOperands<'_, '_> {
    /// EPL tests text with regexes and functions, of which the index knows nothing.
    fn slot(&mut self, _node: &Node) -> Option<usize> {
        None
    }

    fn compared_slot(&mut self, node: &Node) -> Option<usize> {
        match node.code {
            Code::Cast(Type::String | Type::Float) => self.compared_slot(&node.operands[0]),
            _ => (self.column)(self.program.slots[node.slot()?].keys()),
        }
    }
}
