//! What comes of records and of the clock, kept until a sink takes it.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use jiff::Timestamp;

use super::failed_send::FailedSend;
use crate::engine::Trace;
use crate::events::RecordOrigin;
use crate::events::derived_identity;
use crate::input::{OUTPUT_BYTES, ReadError};
use crate::record::Doubts;
use crate::record::kept::ERROR;
use crate::syntax::Diagnostic;
use crate::value::{Object, Value, printable};

const BEFORE_NAME: &[u8] = br#"{"message":"#;
const BEFORE_ARGUMENTS: &[u8] = br#","args":"#;

/// About how much memory an error or a trace takes.
const REPORT_BYTES: usize = 1 << 10;

/// Takes a part of an outcome that is too large to hold. A break stops the stream.
pub type PartSink<'a> = &'a mut dyn FnMut(StreamOutcome) -> ControlFlow<()>;

/// The outputs and errors of a stream, since they were last taken out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct StreamOutcome {
    /// What went wrong, in order.
    pub errors: Vec<StreamError>,
    /// The records that were refused for a time too far past the clock.
    pub refused: Vec<ReadError>,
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
    lines: Vec<OutputLine>,
    /// About how much memory all of it takes.
    bytes: usize,
    /// The place in the merged order of whatever is added next.
    pub(super) order: MergeOrder,
    /// A hash of the stream's name, which keeps its outputs' ids apart from other streams'.
    pub(super) salt: u128,
}

/// When something came about. It puts the outcomes of a stream's shards in the order that one processor would give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MergeOrder {
    pub clock: Timestamp,
    /// The place of the pattern whose window closed, which it does after the records of that instant.
    pub closing: Option<u32>,
    /// The position of the record, or of the first event in the window.
    pub position: u64,
}

#[derive(Debug)]
struct OutputLine {
    /// The line's range in the text, with its newline.
    bytes: Range<usize>,
    /// How far in its arguments start, if it is a message.
    arguments: Option<u32>,
    order: MergeOrder,
    cause: OutputCause,
    place: usize,
    is_failure: bool,
}

/// What an output came of.
#[derive(Clone, Copy, Debug)]
pub(super) struct OutputCause {
    pub position: Option<u64>,
    /// The identity of a match; none for a record.
    pub found: Option<u128>,
}

/// An output message, a match, or the payload of a record that was sent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StreamOutput<'a> {
    /// The id is the same if the same records, at the same positions, give this output again.
    pub id: u128,
    /// The position of the record that caused it; none if the clock did.
    pub position: Option<u64>,
    /// The whole output as JSON, on one line.
    pub json: &'a [u8],
    /// The name and the arguments, each as JSON, if the output is a message.
    pub message: Option<(&'a [u8], &'a [u8])>,
    /// Whether it stands for a sent record that has failed, and so ends with the field `error`.
    pub is_failure: bool,
}

/// Something that went wrong, after which the stream went on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamError {
    /// What sort of thing it is.
    pub kind: StreamErrorKind,
    /// The position of the record that caused it; none if the clock did.
    pub position: Option<u64>,
    /// The message, which starts with the record's place.
    pub diagnostic: Diagnostic,
    /// The send that a rule failed on, if the options ask for it. The errors of one send share it.
    pub(crate) send: Option<Arc<FailedSend>>,
    order: MergeOrder,
}

/// The sorts of [`StreamError`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamErrorKind {
    /// A rule or a pattern ended in an error.
    Failed,
    /// A record came too late for the patterns. It did reach the rules. It is here as JSON, if the options ask.
    Late(Option<String>),
    /// A key's runs were dropped, to stay within the limit.
    Suspended,
}

impl StreamOutcome {
    /// Every output, each on a line.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Every output, in order.
    pub fn outputs(&self) -> impl Iterator<Item = StreamOutput<'_>> {
        self.lines.iter().map(
            |&OutputLine {
                 ref bytes,
                 arguments,
                 cause,
                 place,
                 is_failure,
                 ..
             }| {
                let source = cause.found.or(cause.position.map(u128::from)).unwrap_or(0);
                let json = &self.text[bytes.start..bytes.end - 1];
                let parts = |at: usize| {
                    (
                        &json[BEFORE_NAME.len()..at - BEFORE_ARGUMENTS.len()],
                        &json[at..json.len() - 1],
                    )
                };
                StreamOutput {
                    id: derived_identity(derived_identity(self.salt, source), place as u128),
                    position: cause.position,
                    json,
                    message: arguments.map(|at| parts(at as usize)),
                    is_failure,
                }
            },
        )
    }

    /// Whether it should be passed on before more is added.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.bytes >= OUTPUT_BYTES
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes out all that it holds, and leaves it ready to go on.
    pub(super) fn take(&mut self) -> StreamOutcome {
        let rest = StreamOutcome {
            stop: self.stop.clone(),
            order: self.order,
            salt: self.salt,
            ..StreamOutcome::default()
        };
        std::mem::replace(self, rest)
    }

    /// Gives all that it holds to `sink`, and stops if that wants no more.
    #[cold]
    pub(super) fn pass_on(&mut self, sink: PartSink<'_>) {
        if sink(self.take()).is_break() {
            self.stop = Some(Diagnostic::unplaced("the output takes no more"));
        }
    }

    /// The place of its last output or error.
    pub(super) fn last_order(&self) -> Option<MergeOrder> {
        let lines = self.lines.iter().map(|line| line.order);
        lines
            .chain(self.errors.iter().map(|error| error.order))
            .max()
    }

    /// Takes out all but the outputs and errors whose place is after `last`.
    pub(super) fn take_through(&mut self, last: MergeOrder) -> StreamOutcome {
        let mut taken = self.take();
        for mut line in taken.lines.extract_if(.., |line| line.order > last) {
            let start = self.text.len();
            self.text.extend_from_slice(&taken.text[line.bytes]);
            line.bytes = start..self.text.len();
            self.lines.push(line);
        }
        self.errors
            .extend(taken.errors.extract_if(.., |error| error.order > last));
        self.count = self.lines.len() as u64;
        self.bytes =
            self.text.len() + size_of_val(&self.lines[..]) + self.errors.len() * REPORT_BYTES;
        taken.count -= self.count;
        taken.bytes -= self.bytes;
        // This drops the text of the lines that stay.
        taken.sort(None);
        taken
    }

    #[cold]
    pub(super) fn add_notes(&mut self, logs: Vec<String>, trace: Option<Trace>) {
        self.bytes += logs
            .iter()
            .map(|line| size_of_val(line) + line.len())
            .sum::<usize>();
        self.logs.extend(logs);
        if let Some(trace) = trace {
            self.bytes += REPORT_BYTES;
            self.traces.push(trace);
        }
    }

    /// Adds the output at one place among those of its cause.
    #[inline]
    pub(super) fn write(
        &mut self,
        cause: OutputCause,
        place: usize,
        name: Option<&str>,
        value: &Value<'_>,
    ) {
        let start = self.text.len();
        let arguments = name.map(|name| {
            self.text.extend_from_slice(BEFORE_NAME);
            Value::from(name).push_json(&mut self.text);
            self.text.extend_from_slice(BEFORE_ARGUMENTS);
            (self.text.len() - start) as u32
        });
        value.push_json(&mut self.text);
        self.text
            .extend_from_slice(if name.is_some() { b"}\n" } else { b"\n" });
        self.lines.push(OutputLine {
            bytes: start..self.text.len(),
            arguments,
            order: self.order,
            cause,
            place,
            is_failure: false,
        });
        self.count += 1;
        self.bytes += self.text.len() - start + size_of::<OutputLine>();
    }

    /// Adds the line that stands for a sent record that has failed, after the fields that are kept of it.
    #[cold]
    pub(super) fn write_error<'a>(&mut self, position: u64, message: &'a str, kept: Object<'a>) {
        let line = Value::Object(
            kept.iter()
                .chain([(ERROR.into(), message.into())])
                .collect(),
        );
        self.write(
            OutputCause {
                position: Some(position),
                found: None,
            },
            0,
            None,
            &line,
        );
        if let Some(line) = self.lines.last_mut() {
            line.is_failure = true;
        }
    }

    #[cold]
    pub(super) fn report(
        &mut self,
        kind: StreamErrorKind,
        origin: Option<&RecordOrigin>,
        diagnostic: Diagnostic,
    ) {
        let position = origin.map(|origin| origin.position);
        self.bytes += REPORT_BYTES;
        self.errors.push(StreamError {
            kind,
            position,
            send: None,
            order: self.order,
            diagnostic: placed(
                diagnostic,
                origin.map(|origin| (&origin.input, origin.line)),
            ),
        });
    }

    /// Puts what several shards have added in order, up to and with the `last` place if there is one.
    pub(super) fn sort(&mut self, last: Option<MergeOrder>) {
        if let Some(last) = last {
            self.lines.retain(|line| line.order <= last);
            self.errors.retain(|error| error.order <= last);
            self.count = self.count.min(self.lines.len() as u64);
        }
        self.errors.sort_by_key(|error| error.order);
        self.lines.sort_by_cached_key(|line| line.order);
        let mut text = Vec::with_capacity(self.text.len());
        for OutputLine { bytes, .. } in &mut self.lines {
            text.extend_from_slice(&self.text[bytes.clone()]);
            *bytes = text.len() - bytes.len()..text.len();
        }
        self.text = text;
    }

    /// Adds what came of a block whose first record is at `first`.
    pub(super) fn append(&mut self, mut other: StreamOutcome, first: u64) {
        let offset = self.text.len();
        let moved = |position: &mut Option<u64>| *position = position.map(|own| first + own);
        for line in &mut other.lines {
            line.bytes = offset + line.bytes.start..offset + line.bytes.end;
            moved(&mut line.cause.position);
        }
        for error in &mut other.errors {
            moved(&mut error.position);
        }
        if self.lines.is_empty() {
            self.text = other.text;
            self.lines = other.lines;
        } else {
            self.text.extend(other.text);
            self.lines.extend(other.lines);
        }
        self.errors.extend(other.errors);
        self.refused.extend(other.refused);
        self.bytes += other.bytes;
        self.traces.extend(other.traces);
        self.logs.extend(other.logs);
        self.doubts.merge(other.doubts);
        self.count += other.count;
        self.stop = self.stop.take().or(other.stop);
    }
}

pub(super) fn placed(diagnostic: Diagnostic, place: Option<(&Arc<str>, u64)>) -> Diagnostic {
    let place = place.map_or_else(
        || "as a window closed".into(),
        |(input, line)| format!("{}:{line}", printable(input)),
    );
    Diagnostic {
        message: format!("{place}: {}", diagnostic.message),
        ..diagnostic
    }
}
