//! What comes of records and of the clock, kept until a sink takes it.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use crate::engine::Trace;
use crate::events::Origin;
use crate::events::derived_identity;
use crate::record::Doubts;
use crate::syntax::Diagnostic;
use crate::value::{Value, printable};

const BEFORE_NAME: &[u8] = br#"{"message":"#;
const BEFORE_ARGUMENTS: &[u8] = br#","args":"#;

/// The outputs and errors of a stream, since they were last taken out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What went wrong, in order.
    pub problems: Vec<Problem>,
    /// The traces, if the options ask for them.
    pub traces: Vec<Trace>,
    /// The lines of `ctx.log`.
    pub logs: Vec<String>,
    /// The paths that records lacked and the wrong types that tests met.
    pub doubts: Doubts,
    /// The number of outputs, with those that were only counted.
    pub count: u64,
    /// The number of records that [`Stream::push`](super::Stream::push) has taken.
    pub pushed: u64,
    /// A pattern's key that a sibling has had too, if the options ask for it. Matches may be wrong from then on.
    pub split_key: Option<Diagnostic>,
    /// The doubt at which a strict stream stops. Nothing is added after it.
    pub(super) stop: Option<Diagnostic>,
    text: Vec<u8>,
    lines: Vec<Line>,
    /// The place in the merged order of whatever is added next.
    pub(super) turn: Turn,
    /// A hash of the stream's name, which keeps its outputs' ids apart from other streams'.
    pub(super) salt: u128,
}

/// When something came about. It puts the outcomes of a stream's shares in the order that one timeline would give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub clock: Timestamp,
    /// The place of the pattern whose window closed, which it does after the records of that instant.
    pub closing: Option<u32>,
    /// The position of the record, or of the first event in the window.
    pub position: u64,
}

#[derive(Debug)]
struct Line {
    /// The line's range in the text, with its newline.
    bytes: Range<usize>,
    /// How far in its arguments start, if it is a message.
    arguments: Option<u32>,
    turn: Turn,
    cause: Cause,
    place: usize,
}

/// What an output came of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cause {
    pub position: Option<u64>,
    /// The identity of a match; none for a record.
    pub found: Option<u128>,
}

/// An output message, a match, or the payload of a record that was sent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Output<'a> {
    /// The id is the same if the same records, at the same positions, give this output again.
    pub id: u128,
    /// The position of the record that caused it; none if the clock did.
    pub position: Option<u64>,
    /// The whole output as JSON, on one line.
    pub json: &'a [u8],
    /// The name and the arguments, each as JSON, if the output is a message.
    pub message: Option<(&'a [u8], &'a [u8])>,
}

/// Something that went wrong, after which the stream went on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of thing it is.
    pub kind: ProblemKind,
    /// The position of the record that caused it; none if the clock did.
    pub position: Option<u64>,
    /// The message, which starts with the record's place.
    pub diagnostic: Diagnostic,
    turn: Turn,
}

/// The sorts of [`Problem`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// A rule or a pattern ended in an error.
    Failed,
    /// A record came too late for the patterns. It did reach the rules. It is here as JSON, if the options ask.
    Late(Option<String>),
    /// A key's runs were dropped, to stay within the limit.
    Suspended,
}

impl Outcome {
    /// Every output, each on a line.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Every output, in order.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        self.lines.iter().map(|&Line { ref bytes, arguments, cause, place, .. }| {
            let source = cause.found.or(cause.position.map(u128::from)).unwrap_or(0);
            let json = &self.text[bytes.start..bytes.end - 1];
            let parts = |at: usize| (&json[BEFORE_NAME.len()..at - BEFORE_ARGUMENTS.len()], &json[at..json.len() - 1]);
            Output {
                id: derived_identity(derived_identity(self.salt, source), place as u128),
                position: cause.position,
                json,
                message: arguments.map(|at| parts(at as usize)),
            }
        })
    }

    /// Adds the output at one place among those of its cause.
    #[inline]
    pub(super) fn write(&mut self, cause: Cause, place: usize, name: Option<&str>, value: &Value<'_>) {
        let start = self.text.len();
        let arguments = name.map(|name| {
            self.text.extend_from_slice(BEFORE_NAME);
            Value::from(name).push_json(&mut self.text);
            self.text.extend_from_slice(BEFORE_ARGUMENTS);
            (self.text.len() - start) as u32
        });
        value.push_json(&mut self.text);
        self.text.extend_from_slice(if name.is_some() { b"}\n" } else { b"\n" });
        self.lines.push(Line { bytes: start..self.text.len(), arguments, turn: self.turn, cause, place });
        self.count += 1;
    }

    /// Adds the line that stands for a sent record that has failed.
    #[cold]
    pub(super) fn write_error(&mut self, position: u64, message: &str) {
        let line = Value::Object([("error", message.into())].into_iter().collect());
        self.write(Cause { position: Some(position), found: None }, 0, None, &line);
    }

    #[cold]
    pub(super) fn report(&mut self, kind: ProblemKind, origin: Option<&Origin>, diagnostic: Diagnostic) {
        let position = origin.map(|origin| origin.position);
        self.problems.push(Problem {
            kind,
            position,
            turn: self.turn,
            diagnostic: placed(diagnostic, origin.map(|origin| (&origin.input, origin.line))),
        });
    }

    /// Puts what several shares have added in order, up to and with the `last` place if there is one.
    pub(super) fn sort(&mut self, last: Option<Turn>) {
        if let Some(last) = last {
            self.lines.retain(|line| line.turn <= last);
            self.problems.retain(|problem| problem.turn <= last);
            self.count = self.count.min(self.lines.len() as u64);
        }
        self.problems.sort_by_key(|problem| problem.turn);
        self.lines.sort_by_cached_key(|line| line.turn);
        let mut text = Vec::with_capacity(self.text.len());
        for Line { bytes, .. } in &mut self.lines {
            text.extend_from_slice(&self.text[bytes.clone()]);
            *bytes = text.len() - bytes.len()..text.len();
        }
        self.text = text;
    }

    /// Adds what came of a block whose first record is at `first`.
    pub(super) fn append(&mut self, mut other: Outcome, first: u64) {
        let offset = self.text.len();
        let moved = |position: &mut Option<u64>| *position = position.map(|own| first + own);
        for line in &mut other.lines {
            line.bytes = offset + line.bytes.start..offset + line.bytes.end;
            moved(&mut line.cause.position);
        }
        for problem in &mut other.problems {
            moved(&mut problem.position);
        }
        if self.lines.is_empty() {
            self.text = other.text;
            self.lines = other.lines;
        } else {
            self.text.extend(other.text);
            self.lines.extend(other.lines);
        }
        self.problems.extend(other.problems);
        self.traces.extend(other.traces);
        self.logs.extend(other.logs);
        self.doubts.merge(other.doubts);
        self.count += other.count;
        self.stop = self.stop.take().or(other.stop);
    }
}

pub(super) fn placed(diagnostic: Diagnostic, place: Option<(&Arc<str>, u64)>) -> Diagnostic {
    let place =
        place.map_or_else(|| "as a window closed".into(), |(input, line)| format!("{}:{line}", printable(input)));
    Diagnostic { message: format!("{place}: {}", diagnostic.message), ..diagnostic }
}
