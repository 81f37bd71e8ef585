//! The stream itself: the one thing that remembers.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_128;

use super::batch::{BatchCursor, EventBatch};
use super::host::StreamHost;
use super::outcome::{PartSink, placed};
use super::plan::Plan;
use super::{PreparedBlock, Preparer, StreamErrorKind, StreamOptions, StreamOutcome};
use crate::engine::Engine;
use crate::events::{EventProcessor, FatalError, RecordOrigin};
use crate::input::{JobError, ReadError, SingleJson};
use crate::record::Job;
use crate::record::scope::Scope;
use crate::settings::in_brackets;
use crate::spec::queries::NamedPattern;
use crate::syntax::{Diagnostic, Diagnostics, Source, Word, parse_query};
use crate::value::Value;

/// Specs or a lone pattern at work on a stream of records, with the clock and the open runs.
///
/// ```
/// use std::sync::Arc;
/// use verdict::Engine;
/// use verdict::stream::{Stream, StreamOptions};
///
/// let spec = "
/// $events (time = at)
/// $pattern order.unpaid
///   SEQ(placed o, ~(paid p)) WHERE [id] WITHIN 1 hour RETURN {id: o.id}";
/// let engine = Arc::new(Engine::builder().spec("orders.spec", spec).build()?);
///
/// let mut stream = Stream::new(engine.clone(), StreamOptions::default())?;
/// stream.push(br#"{"type": "placed", "id": 7, "at": "2024-03-01T09:00:00Z"}"#, 0, None)?;
/// let snapshot = stream.snapshot();
///
/// let mut stream = Stream::new(engine, StreamOptions::default())?;
/// stream.restore(&snapshot)?;
/// stream.advance("2024-03-01T10:00:01Z".parse()?);
/// assert_eq!(stream.outcome().text(), b"{\"message\":\"order.unpaid\",\"args\":{\"id\":7}}\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Stream {
    pub(super) plan: Arc<Plan>,
    pub(super) processor: EventProcessor,
    pub(super) outcome: StreamOutcome,
    pub(super) fatal_error: Option<Diagnostic>,
    /// The types that steps name and that some record has had.
    pub(super) kinds: HashSet<String>,
    pub(super) name: Arc<str>,
    /// How far past the latest event the next may be. Only a `BlockStream` sets it, which knows how long a pipe was quiet.
    pub(super) max_jump: Option<SignedDuration>,
    /// The reader and buffers for records that come one at a time.
    single: Option<Box<(SingleJson, Preparer, PreparedBlock)>>,
}

/// The events of a batch that a stream is to take next.
pub(super) struct EventRange<'a> {
    pub events: &'a EventBatch,
    pub cursor: &'a mut BatchCursor,
    /// No more than this many are taken.
    pub most: usize,
    pub input: &'a Arc<str>,
    /// The position that the events' places count from.
    pub first: u64,
    /// The time of events that have none.
    pub given: Option<Timestamp>,
    /// Whether to stop once the outcome is full.
    pub pauses: bool,
}

impl<'a> EventRange<'a> {
    /// All the events from the cursor on.
    pub fn new(
        events: &'a EventBatch,
        cursor: &'a mut BatchCursor,
        input: &'a Arc<str>,
        first: u64,
    ) -> Self {
        EventRange {
            events,
            cursor,
            most: usize::MAX,
            input,
            first,
            given: None,
            pauses: false,
        }
    }
}

impl Stream {
    /// Sends each record through the rules and patterns of an engine. The outputs are its output messages.
    pub fn new(engine: Arc<Engine>, options: StreamOptions) -> Result<Self, Diagnostics> {
        let mut plan = Plan::new(
            Some(engine.clone()),
            None,
            engine.spec().definitions(),
            options,
        )?;
        if plan.events.time.is_none() {
            plan.fixed_time = engine.fixed_time();
        }
        Ok(Self::planned(Arc::new(plan)))
    }

    /// Looks for one pattern. The outputs are its matches.
    pub fn matching(
        pattern: &Arc<Source>,
        scope: &Scope,
        options: StreamOptions,
    ) -> Result<Self, Diagnostics> {
        let query = parse_query(pattern)?;
        let named = NamedPattern::compile(
            &Word {
                text: String::new(),
                span: query.span.clone(),
            },
            &query,
            &scope.definitions,
        )?;
        let mut plan = Plan::new(None, Some(named), &scope.definitions, options)?;
        if plan.events.time.is_none() {
            plan.fixed_time = scope.now;
        }
        Ok(Self::planned(Arc::new(plan)))
    }

    fn planned(plan: Arc<Plan>) -> Self {
        let processor = EventProcessor::new(plan.layout.clone(), plan.bounds());
        let name = plan.options.name.as_str().into();
        let outcome = StreamOutcome::default();
        let kinds = HashSet::default();
        Stream {
            plan,
            processor,
            outcome,
            fatal_error: None,
            kinds,
            name,
            max_jump: None,
            single: None,
        }
    }

    /// A stream with the same rules and options, no state, and another name: for one more partition of a source.
    pub fn sibling(&self, name: &str) -> Self {
        Stream {
            name: name.into(),
            ..Self::planned(self.plan.clone())
        }
    }

    /// Fails where the options ask for checks of keys, and a statement would need events that go to a sibling.
    #[cfg(feature = "kafka")]
    pub(crate) fn check_divisible(&self) -> Result<(), Diagnostic> {
        if !self.plan.options.checks_keys {
            return Ok(());
        }
        let mut statements = self.plan.layout.statements.iter();
        let Some((name, _)) = statements.find(|(_, select)| !select.is_per_event()) else {
            return Ok(());
        };
        let diagnostic = Diagnostic::new(
            &name.span,
            "this statement would see each partition of the topic alone",
        );
        Err(match crate::settings::spelling("checks_keys") {
            Some(setting) => diagnostic.help(format!(
                "if it groups by what the topic is keyed by, turn this check off with `{setting}`"
            )),
            None => diagnostic,
        })
    }

    /// Goes on with other specs, or fails and changes nothing. A pattern with the same name and text keeps its
    /// runs, unless the source of time changes; there is a warning for each other that had any.
    pub fn change_engine(&mut self, engine: Arc<Engine>) -> Result<Vec<Diagnostic>, Diagnostics> {
        let plan = Plan::new(
            Some(engine.clone()),
            None,
            engine.spec().definitions(),
            self.plan.options.clone(),
        )?;
        let restart = if plan.events.time == self.plan.events.time {
            None
        } else {
            self.processor.restart()
        };
        self.plan = Arc::new(plan);
        self.processor.bounds = self.plan.bounds();
        self.single = None;
        Ok(restart
            .into_iter()
            .chain(self.processor.change_layout(self.plan.layout.clone()))
            .collect())
    }

    /// Whether it has any state, and so needs snapshots.
    pub(crate) fn is_stateful(&self) -> bool {
        self.plan.is_stateful()
    }

    /// Whether a rule may block, on a call or a sleep.
    #[cfg(any(feature = "cli", feature = "kafka"))]
    pub(crate) fn may_wait(&self) -> bool {
        self.plan
            .engine
            .as_ref()
            .is_some_and(|engine| engine.spec().may_wait())
    }

    /// Whether its time is that of arrival, so that the source must [`advance`](Self::advance) it while idle.
    pub(crate) fn is_on_arrival(&self) -> bool {
        self.plan.is_on_arrival()
    }

    /// Takes one live record, as JSON. A bad one is refused and changes nothing.
    ///
    /// `position` tells it from every other record, as an offset does, and stands for its line in messages.
    /// `time` is used where there is no time field, and is the wall clock's if none is given.
    pub fn push(
        &mut self,
        json: &[u8],
        position: u64,
        time: Option<Timestamp>,
    ) -> Result<(), ReadError> {
        let mut single = self.take_single();
        let (reader, preparer, block) = &mut *single;
        let bad = |cause| ReadError {
            input: self.name.clone(),
            line: Some(position),
            column: None,
            cause,
        };
        let moves_clock = self.plan.is_stateful() && self.plan.time_column.is_none();
        let checked = match time {
            Some(time) if moves_clock => preparer.check_ahead(time).map(drop).map_err(bad),
            _ => Ok(()),
        };
        // Where the block counts from the position, its outcome needs no change.
        std::mem::swap(&mut self.outcome, &mut block.outcome);
        block.records = position;
        block.latest = None;
        let prepared = checked
            .and_then(|()| reader.record(&self.name, position, json))
            .and_then(|record| {
                preparer
                    .visit(&record, block)
                    .map_err(|(JobError::Bad(cause) | JobError::End(cause))| bad(cause))
            });
        std::mem::swap(&mut self.outcome, &mut block.outcome);
        self.outcome.pushed += u64::from(prepared.is_ok());
        self.stop_if_doubtful();
        if !block.kinds.is_empty() {
            self.kinds.extend(block.kinds.drain(..));
        }
        if let Some(input) = &block.input
            && self.is_stateful()
        {
            let cursor = &mut BatchCursor::default();
            let range = EventRange {
                given: time,
                ..EventRange::new(&block.events, cursor, input, 0)
            };
            self.take(range, None);
        }
        block.events.clear();
        self.single = Some(single);
        prepared
    }

    /// Sends through the rules again what failed there; a `record` is the one that did. The patterns see only those
    /// messages that follow and are new to them, and none that a late record causes.
    #[cfg(feature = "serve")]
    pub(crate) fn resend(
        &mut self,
        failed: &super::FailedSend,
        record: &str,
        position: u64,
        is_late: bool,
    ) {
        let origin = RecordOrigin {
            input: self.name.clone(),
            line: position,
            position,
            may_fire: true,
        };
        self.run(|processor, host| {
            let followers = host.resend(failed, record, &origin);
            if is_late {
                return Ok(());
            }
            let now = processor.clock.unwrap_or_else(|| failed.time());
            crate::events::Host::begin(host, Some(&origin), now);
            processor.queue(followers, || position.into());
            processor.show_sent(now, &mut 0, host)
        });
    }

    /// Takes the news that a record which `push` refused is passed over. Under `send` it still gets its line.
    #[cfg(feature = "kafka")]
    pub(crate) fn pass_over(&mut self, error: &ReadError) {
        if let (Some(_), Some(position), None) =
            (&self.plan.options.send, error.line, &self.fatal_error)
        {
            self.outcome
                .write_error(position, &error.to_string(), Default::default());
        }
    }

    /// The number of outputs that [`outcome`](Self::outcome) would give now.
    #[cfg(feature = "kafka")]
    #[inline]
    pub(crate) fn pending_outputs(&self) -> usize {
        self.outcome.count as usize
    }

    /// About how much memory the [`outcome`](Self::outcome) takes.
    #[cfg(feature = "kafka")]
    #[inline]
    pub(crate) fn pending_bytes(&self) -> usize {
        self.outcome.bytes()
    }

    /// Ends a strict stream that has met a doubt.
    #[inline]
    pub(super) fn stop_if_doubtful(&mut self) {
        if self.fatal_error.is_none() && self.outcome.stop.is_some() {
            self.fatal_error.clone_from(&self.outcome.stop);
        }
    }

    fn take_single(&mut self) -> Box<(SingleJson, Preparer, PreparedBlock)> {
        self.single.take().unwrap_or_else(|| {
            let preparer = Preparer::new(self.plan.clone(), false, true);
            Box::new((
                SingleJson::new(preparer.paths()),
                preparer,
                PreparedBlock::default(),
            ))
        })
    }

    /// Says why `push` would refuse a record, so that a batch can be taken whole or not at all.
    pub(crate) fn vet(&mut self, record: &Value<'_>) -> Result<(), String> {
        let mut single = self.take_single();
        let vetted = single
            .1
            .vet(record, |column| record.clone().at(&self.plan.paths[column]));
        self.single = Some(single);
        vetted.map(drop)
    }

    /// Takes events, and moves their cursor past them.
    pub(super) fn take(
        &mut self,
        EventRange {
            events,
            cursor,
            most,
            input,
            first,
            given,
            pauses,
        }: EventRange<'_>,
        sink: Option<PartSink<'_>>,
    ) {
        let given = given.or(self.plan.fixed_time);
        let has_times = self.plan.time_column.is_some();
        let keeps_late = self.plan.options.keeps_late_records;
        let max_jump = self.max_jump;
        let otherwise = || given.unwrap_or_else(Timestamp::now);
        let arrival = if self.is_on_arrival() {
            Some(self.processor.not_before_clock(otherwise()))
        } else {
            None
        };
        self.run_into(sink, |processor, host| {
            let mut origin = RecordOrigin {
                input: input.clone(),
                line: 0,
                position: 0,
                may_fire: false,
            };
            for _ in 0..most {
                if pauses && host.outcome.is_full() {
                    break;
                }
                let Some((entry, fields)) = events.next(cursor) else {
                    break;
                };
                origin.line = entry.line;
                origin.position = first + entry.place;
                origin.may_fire = entry.may_fire;
                let time = if has_times {
                    entry.time
                } else {
                    arrival.unwrap_or_else(otherwise)
                };
                if let Some(most) = max_jump {
                    if let Err(cause) = check_jump(processor, time, most) {
                        host.outcome
                            .refused
                            .push(ReadError::new(input, entry.line, cause));
                        continue;
                    }
                } else if entry.time < entry.latest {
                    // The later event may have gone to another shard.
                    processor.allow_for(entry.latest, host)?;
                    host.outcome.order.clock = processor.clock.unwrap_or(Timestamp::MIN);
                }
                let is_in_time =
                    (processor.push(&origin, fields, entry.route as usize, time, host)).map_err(
                        |fatal_error| placed(*fatal_error, Some((&origin.input, origin.line))),
                    )?;
                host.count_statement_doubts(processor);
                if host.has_stopped() {
                    break;
                }
                if !is_in_time {
                    let late = Diagnostic::unplaced(processor.lateness_of(time));
                    let record = if keeps_late {
                        Some(fields.whole().to_string())
                    } else {
                        None
                    };
                    host.outcome
                        .report(StreamErrorKind::Late(record), Some(&origin), late);
                }
            }
            Ok(())
        });
    }

    /// Moves the clock, if this is later. Events before it are late from then on.
    pub fn advance(&mut self, now: Timestamp) {
        self.run(|processor, host| processor.advance(now, host));
    }

    /// Moves the clock after a stop, during which a timer may have been due many times. It fires once for them all.
    pub(crate) fn resume(&mut self, now: Timestamp) {
        self.run(|processor, host| processor.resume(now, host));
    }

    pub(crate) fn waiting_positions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.processor.waiting_positions()
    }

    /// The time before which no event is still expected; none before the first.
    pub fn clock(&self) -> Option<Timestamp> {
        self.processor.clock
    }

    /// No call of [`advance`](Self::advance) has any outcome before this time, and with none, at any time.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.processor.next_due()
    }

    /// Ends the input: events that wait to be put in order go through. With `drains`, every window closes too.
    pub fn finish(&mut self, drains: bool) {
        self.finish_into(drains, None);
    }

    pub(super) fn finish_into(&mut self, drains: bool, sink: Option<PartSink<'_>>) {
        self.run_into(sink, |processor, host| {
            if drains {
                processor.drain(host)
            } else {
                processor.flush(host)
            }
        });
    }

    /// Lets `work` add to another outcome than the stream's own.
    pub(super) fn writing_to(&mut self, outcome: &mut StreamOutcome, work: impl FnOnce(&mut Self)) {
        std::mem::swap(&mut self.outcome, outcome);
        work(self);
        std::mem::swap(&mut self.outcome, outcome);
    }

    pub(super) fn run(
        &mut self,
        work: impl FnOnce(&mut EventProcessor, &mut StreamHost<'_>) -> Result<(), FatalError>,
    ) {
        self.run_into(None, work);
    }

    /// Lets `sink` take the outcome whenever it is full.
    pub(super) fn run_into(
        &mut self,
        sink: Option<PartSink<'_>>,
        work: impl FnOnce(&mut EventProcessor, &mut StreamHost<'_>) -> Result<(), FatalError>,
    ) {
        if self.fatal_error.is_none() {
            let origin = RecordOrigin {
                input: self.name.clone(),
                line: 0,
                position: 0,
                may_fire: false,
            };
            self.outcome.order.clock = self.processor.clock.unwrap_or(Timestamp::MIN);
            let mut host = StreamHost::new(&self.plan, &mut self.outcome, origin);
            if let Some(sink) = sink {
                host.sink = Some(sink);
            }
            self.processor
                .statements
                .set_strict(self.plan.options.is_strict);
            self.fatal_error = work(&mut self.processor, &mut host)
                .err()
                .map(|fatal_error| *fatal_error);
            host.count_statement_doubts(&mut self.processor);
            self.stop_if_doubtful();
        }
    }

    /// Takes out all that has come of the stream since the last call.
    pub fn outcome(&mut self) -> StreamOutcome {
        self.salt_outcome();
        self.outcome.take()
    }

    /// Gives the outcome, and each part that is taken from it, the hash of the stream's name.
    pub(super) fn salt_outcome(&mut self) {
        self.outcome.salt = xxh3_128(self.name.as_bytes());
    }

    /// Fails once the runs have passed their limit, or a strict stream has met a doubt. The stream then does nothing
    /// more, and a snapshot of it would lack records.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.fatal_error.clone().map_or(Ok(()), Err)
    }

    /// What counts against the limit on runs.
    pub fn runs(&self) -> usize {
        self.processor.runs()
    }

    /// The clock, the events that wait to be put in order and the open runs, in a format that later releases
    /// read. It does not hold the [`outcome`](Self::outcome).
    pub fn snapshot(&self) -> Vec<u8> {
        self.processor.save()
    }

    /// Takes a snapshot's state in place of its own, or fails and changes nothing. State is kept by each
    /// pattern's name and text; there is a warning for each pattern that had runs and is not there any more.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<Vec<Diagnostic>, Diagnostic> {
        let warnings = self.processor.restore(snapshot)?;
        self.fatal_error = None;
        self.outcome.stop = None;
        if let Some(key_owners) = &self.plan.key_owners {
            key_owners.claim_restored(&self.processor.matchers, &self.name);
        }
        Ok(warnings)
    }
}

/// Refuses a time that would drag the clock so far that the events after it are late.
fn check_jump(
    processor: &EventProcessor,
    time: Timestamp,
    most: SignedDuration,
) -> Result<(), String> {
    let (ahead, reference) = match processor.clock {
        Some(clock) => (
            time.duration_since(clock) - processor.bounds.lateness,
            "the events before it",
        ),
        None => (time.duration_since(Timestamp::now()), "the clock"),
    };
    if ahead <= most {
        return Ok(());
    }
    Err(format!(
        "its time, {time}, is {ahead:#} ahead of {reference}, which is too far{}",
        in_brackets("max_ahead")
    ))
}
