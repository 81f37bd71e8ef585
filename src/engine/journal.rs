//! What a flow notes as it runs: its trace as a flat list, its outputs and errors, and coverage.

use jiff::Timestamp;

use super::{Handler, Message, Probe, RuleError};
use crate::expr::{Gap, Node, Program};
use crate::spec::Step;
use crate::syntax::{Delivery, Span};
use crate::value::{Object, Text, Value};

#[derive(Clone, Default)]
pub(crate) struct Journal<'a> {
    /// Without this, `entries` stays empty.
    pub is_traced: bool,
    pub entries: Vec<Entry<'a>>,
    pub outputs: Vec<Message<'a>>,
    /// The messages that followed and that a pattern's step names.
    pub observed: Vec<Message<'static>>,
    pub errors: Vec<RuleError>,
    /// Some rule or mock has fired.
    pub has_fired: bool,
    /// The lines of `ctx.log`.
    pub logs: Vec<String>,
    /// The arguments of the HTTP calls, whose credentials no error or log may show.
    pub http_calls: Vec<Object<'a>>,
    /// What was probably meant by each misspelt path that stopped a rule.
    pub near_spellings: Vec<(&'a Node, String)>,
    pub probe: Probe<'a>,
}

/// One line of a trace. The list is in tree order, so that no depth of recursion is needed to walk it.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub depth: usize,
    pub span: Option<&'a Span>,
    pub event: TraceEvent<'a>,
}

#[derive(Clone)]
pub(crate) enum TraceEvent<'a> {
    /// `at` is the virtual time, which orders the messages of flows that overlap.
    Sent {
        message: Message<'a>,
        delivery: Delivery,
        disposition: Disposition,
        at: Timestamp,
    },
    Fired {
        handler: Handler<'a>,
        doubt: Option<Gap<'a>>,
    },
    /// A guard that was doubtful, or kept steps from running: its own, or the `else` steps after it.
    Guarded {
        program: &'a Program,
        guard: &'a Node,
        holds: bool,
        skipped: &'a [Step],
        doubt: Option<Gap<'a>>,
    },
    /// The name's whole new value.
    Assigned {
        name: Text<'a>,
        value: Option<Value<'a>>,
        is_to_story: bool,
        doubt: Option<Gap<'a>>,
    },
    /// A call of a table has taken the output of the row that is the entry's span.
    ChoseRow {
        call: &'a Node,
    },
    /// Branches that run at once, each below it.
    Branched,
    Noted(String),
    Failed(RuleError),
    Caught,
}

impl TraceEvent<'_> {
    /// The length of the text that it holds a copy of.
    pub fn text_bytes(&self) -> usize {
        match self {
            TraceEvent::Noted(note) => note.len(),
            TraceEvent::Failed(error) => error.message().len(),
            _ => 0,
        }
    }
}

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disposition {
    Handled,
    Executed,
    Output,
    Unmatched,
}

impl<'a> Journal<'a> {
    pub fn start_trace(&mut self) {
        self.is_traced = true;
        self.probe.rows = Some(Vec::new());
    }

    /// An empty journal that notes what this one does.
    pub fn like(&self) -> Self {
        Journal {
            is_traced: self.is_traced,
            probe: self.probe.like(),
            ..Journal::default()
        }
    }

    /// Cuts the large values of the trace short. A story keeps its traces, so each send that ran out of memory would
    /// otherwise hold all of it.
    #[cold]
    pub fn drop_large_values(&mut self) {
        const KEPT_BYTES: usize = 4096;
        let shorten = |value: Value<'a>| {
            if value.footprint().bytes > KEPT_BYTES {
                value.sampled()
            } else {
                value
            }
        };
        for entry in &mut self.entries {
            match &mut entry.event {
                TraceEvent::Sent { message, .. }
                    if entry.depth > 0 && message.arguments.footprint().bytes > KEPT_BYTES =>
                {
                    let arguments = message.arguments.iter();
                    message.arguments = arguments
                        .map(|(name, value)| (name, shorten(value)))
                        .collect();
                }
                TraceEvent::Assigned { value, .. } => *value = value.take().map(shorten),
                _ => {}
            }
        }
    }

    /// Adds another flow's journal after this one's.
    pub fn append(&mut self, other: Journal<'a>) {
        self.entries.extend(other.entries);
        self.outputs.extend(other.outputs);
        self.observed.extend(other.observed);
        // A limit stops every flow of a send, and is one error however many they are.
        for error in other.errors {
            if error.is_catchable() || self.errors.iter().rev().all(RuleError::is_catchable) {
                self.errors.push(error);
            }
        }
        self.logs.extend(other.logs);
        self.http_calls.extend(other.http_calls);
        self.near_spellings.extend(other.near_spellings);
        self.probe.absorb(other.probe);
    }
}
