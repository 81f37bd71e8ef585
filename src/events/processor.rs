//! The event processor: takes records in order of time through the rules, the patterns and the statements.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::deadlines::Deadlines;
use super::layout::Subscriber;
use super::preselect::Holders;
use super::{FatalError, Layout, derived_identity};
use crate::engine::{Engine, Message};
use crate::events::epl::{RunningStatements, SelectedRow};
use crate::events::pattern::{Arrival, Fields, PatternMatch, PatternMatcher, Projected, Watcher};
use crate::limits::{FEEDBACK_ROUNDS, LIVE_RUNS};
use crate::spec::queries::{NamedPattern, Queries};
use crate::syntax::Diagnostic;
use crate::value::{Value, printable};

/// All that a stream or a story remembers from one event to the next.
pub(crate) struct EventProcessor {
    pub layout: Arc<Layout>,
    pub bounds: Bounds,
    /// No event before this is still to come. There is no clock until the first event.
    pub clock: Option<Timestamp>,
    /// The records that wait to be put in order, by their time and then by their arrival.
    pub(super) waiting: BTreeMap<(Timestamp, u64), (RecordOrigin, Projected)>,
    pub(super) arrivals: u64,
    /// Each of the layout's patterns has a matcher.
    pub matchers: Vec<PatternMatcher>,
    /// The EPL statements, with their windows and timers.
    pub statements: RunningStatements,
    pub(super) deadlines: Deadlines,
    /// They are kept only where the layout has an index.
    pub(super) holders: Holders,
    pub(super) held: usize,
    /// The messages that the patterns are still to see, each with its identity.
    sent: VecDeque<(Message<'static>, u128)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub lateness: SignedDuration,
    pub max_runs: usize,
    /// Past `max_runs`, a key is suspended and the stream goes on.
    pub suspends: bool,
    /// The messages that patterns may take from rules at one instant.
    pub max_messages: usize,
}

impl Bounds {
    /// Allows no lateness and the usual number of runs. With no engine, no rule can send a message.
    pub fn new(engine: Option<&Engine>) -> Self {
        let max_messages = engine.map_or(0, Engine::max_messages);
        Bounds {
            lateness: SignedDuration::ZERO,
            max_runs: LIVE_RUNS,
            suspends: false,
            max_messages,
        }
    }
}

/// Where a record came from.
#[derive(Clone, Debug)]
pub(crate) struct RecordOrigin {
    pub input: Arc<str>,
    pub line: u64,
    /// The position tells the record from every other of the stream.
    pub position: u64,
    /// This is false where no rule can fire on the record.
    pub may_fire: bool,
}

/// Runs the rules for a processor. Each method that sends gives the messages that followed and that steps name.
pub(crate) trait Host: Watcher {
    /// All that follows comes of this record, or with none, of the clock.
    fn begin(&mut self, origin: Option<&RecordOrigin>, now: Timestamp);

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>>;

    fn send_match(&mut self, named: &NamedPattern, found: &PatternMatch) -> Vec<Message<'static>>;

    fn send_row(&mut self, row: SelectedRow, identity: u128) -> Vec<Message<'static>>;

    fn failed(&mut self, diagnostic: Diagnostic);

    /// A key's runs have been dropped, which happens only where the bounds allow it.
    fn suspended(&mut self, report: Diagnostic) {
        self.failed(report);
    }
}

impl Default for EventProcessor {
    fn default() -> Self {
        EventProcessor::new(
            Arc::new(Layout::new(&Queries::default())),
            Bounds::new(None),
        )
    }
}

impl EventProcessor {
    pub fn new(layout: Arc<Layout>, bounds: Bounds) -> Self {
        let matchers = layout
            .patterns
            .iter()
            .map(|named| PatternMatcher::new(named.pattern.clone()))
            .collect();

        let mut statements = RunningStatements::default();
        statements.replace_all(&layout, None);
        EventProcessor {
            deadlines: Deadlines::new(layout.patterns.len()),
            holders: Holders::default(),
            layout,
            bounds,
            clock: None,
            waiting: BTreeMap::new(),
            arrivals: 0,
            matchers,
            statements,
            held: 0,
            sent: VecDeque::new(),
        }
    }

    /// Takes a record, and says whether it was in time. A late one reaches the rules, and no pattern.
    #[inline]
    pub fn push(
        &mut self,
        origin: &RecordOrigin,
        fields: Fields<'_>,
        route: usize,
        time: Timestamp,
        host: &mut impl Host,
    ) -> Result<bool, FatalError> {
        if Some(time) < self.clock {
            host.begin(Some(origin), time);
            if origin.may_fire {
                host.send_record(fields);
            }
            return Ok(false);
        }
        if self.bounds.lateness.is_zero() && self.waiting.is_empty() {
            self.deliver(origin, fields, route, time, host)?;
        } else {
            self.arrivals += 1;
            self.waiting
                .insert((time, self.arrivals), (origin.clone(), fields.to_owned()));
            self.allow_for(time, host)?;
        }
        Ok(true)
    }

    /// Takes a record that no scan has picked the fields out of, and says whether it was in time.
    pub fn push_value(
        &mut self,
        origin: &RecordOrigin,
        record: &Value<'_>,
        time: Timestamp,
        host: &mut impl Host,
    ) -> Result<bool, FatalError> {
        let projected = Projected::new(record, &self.layout.paths);
        let fields = projected.fields();
        self.push(origin, fields, self.layout.route_of(&fields), time, host)
    }

    /// What counts against the limit on runs.
    pub fn runs(&self) -> usize {
        self.held
    }

    /// How many events of a pattern's types lacked its key.
    pub fn keyless(&self, pattern: usize) -> u64 {
        let matcher = &self.matchers[pattern];
        match &self.layout.index {
            Some(index) => self.holders.keyless(index, pattern, &matcher.pattern),
            None => matcher.keyless,
        }
    }

    /// The positions of the records that wait to be put in order.
    pub fn waiting_positions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.waiting.values().map(|(origin, _)| origin.position)
    }

    /// Says by how much an event at this time is late.
    pub fn lateness_of(&self, time: Timestamp) -> String {
        let clock = self.clock.unwrap_or(time);
        format!(
            "the event is {:#} too late for the clock, which is at {clock}",
            clock.duration_since(time)
        )
    }

    /// Shows the patterns a message that stands for a record, and then those that followed from it.
    pub fn show_sending(
        &mut self,
        message: Message<'static>,
        followers: Vec<Message<'static>>,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        let now = self.clock.unwrap_or(Timestamp::UNIX_EPOCH);
        self.arrivals += 1;
        self.queue(followers, || 0);
        let record = Value::Object(message.arguments);
        let identity = self.arrivals.into();
        self.show_message(&message.name, &record, true, identity, now, host)?;
        self.select_from_sending(&message.name, record, identity, now, host);
        self.show_sent(now, &mut 0, host)
    }

    #[inline(always)]
    pub(super) fn deliver(
        &mut self,
        origin: &RecordOrigin,
        fields: Fields<'_>,
        route: usize,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        self.close_windows(now, host)?;
        host.begin(Some(origin), now);
        let identity = origin.position.into();
        if origin.may_fire {
            self.queue(host.send_record(fields), || identity);
        }
        self.show(
            route,
            Arrival {
                kind: None,
                is_record: true,
                identity,
                fields,
            },
            now,
            host,
        )?;
        if !self.statements.is_empty() {
            let fields_read = if self.layout.has_statement_paths {
                Some(fields)
            } else {
                None
            };
            self.select_from(&fields.whole(), fields_read, identity, now, host);
        }
        if self.sent.is_empty() {
            Ok(())
        } else {
            self.show_sent(now, &mut 0, host)
        }
    }

    pub(super) fn queue(&mut self, messages: Vec<Message<'static>>, cause: impl Fn() -> u128) {
        for (place, message) in messages.into_iter().enumerate() {
            self.sent
                .push_back((message, derived_identity(cause(), place as u128)));
        }
    }

    pub(super) fn show_sent(
        &mut self,
        now: Timestamp,
        shown: &mut usize,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        // A match may hold the one before it, so a long chain of them is slow as well as endless.
        let mut rounds = 0;
        let mut left_in_round = 0;
        while let Some((message, identity)) = self.sent.pop_front() {
            if left_in_round == 0 {
                rounds += 1;
                left_in_round = self.sent.len();
            } else {
                left_in_round -= 1;
            }
            *shown += 1;
            if *shown > self.bounds.max_messages || rounds > FEEDBACK_ROUNDS {
                self.sent.clear();
                let name = printable(&message.name);
                let limit = if rounds > FEEDBACK_ROUNDS {
                    format!("{FEEDBACK_ROUNDS} rounds")
                } else {
                    format!("{} messages", self.bounds.max_messages)
                };
                let cause = format!(
                    "patterns and rules feed each other more than the limit of {limit} at once"
                );
                host.failed(Diagnostic::unplaced(format!("{cause}; the last is {name}")));
                break;
            }
            self.show_message(
                &message.name,
                &Value::Object(message.arguments),
                false,
                identity,
                now,
                host,
            )?;
        }
        Ok(())
    }

    fn show_message(
        &mut self,
        name: &str,
        arguments: &Value<'_>,
        is_record: bool,
        identity: u128,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        let record = Projected::new(arguments, &self.layout.paths);
        let arrival = Arrival {
            kind: None,
            is_record,
            identity,
            fields: record.fields(),
        };
        self.show(self.layout.route(Some(name)), arrival, now, host)
    }

    #[inline(always)]
    fn show(
        &mut self,
        route: usize,
        arrival: Arrival<'_>,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        if self.layout.index.is_some() {
            return self.show_among_many(route, &arrival, now, host);
        }
        // The loop counts places, since a clone of the layout would write to memory that the reading threads share.
        let mut place = 0;
        while let Some(&subscriber) = self.layout.subscribers(route, arrival.is_record).get(place) {
            place += 1;
            self.show_to(subscriber, &arrival, now, host)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn show_among_many(
        &mut self,
        route: usize,
        arrival: &Arrival<'_>,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        let Some(index) = &self.layout.index else {
            return Ok(());
        };
        if self.holders.is_stale(self.held, self.matchers.len()) {
            self.holders.rebuild(index, &self.matchers);
        }
        let takes_all = host.watches_every_event();
        let subscribers = self
            .holders
            .select((&self.layout, index), route, arrival, takes_all);
        for subscriber @ (pattern, _) in subscribers {
            self.show_to(subscriber, arrival, now, host)?;
            if let Some(index) = &self.layout.index {
                self.holders.update(index, pattern, &self.matchers[pattern]);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn show_to(
        &mut self,
        (pattern, kind): Subscriber,
        arrival: &Arrival<'_>,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        self.change(pattern, host, |matcher, layout, host| {
            let fields = Fields {
                columns: Some(&layout.columns[pattern]),
                ..arrival.fields
            };
            let arrival = Arrival {
                kind,
                fields,
                ..*arrival
            };
            if let Err(error) = matcher.push(&arrival, now, host) {
                host.failed(*error);
            }
        })
    }

    /// Changes a matcher, sends its matches, and keeps the deadline and the count of runs in step with it.
    #[inline(always)]
    pub(super) fn change<H: Host>(
        &mut self,
        index: usize,
        host: &mut H,
        change: impl FnOnce(&mut PatternMatcher, &Layout, &mut H),
    ) -> Result<(), FatalError> {
        let matcher = &mut self.matchers[index];
        let before = matcher.held();
        change(matcher, &self.layout, host);
        self.held = self.held + matcher.held() - before;
        self.deadlines.note(index, matcher.deadline());
        if matcher.has_matches() {
            self.send_matches(index, host);
        }
        if self.held > self.bounds.max_runs {
            self.enforce_run_limit(host)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn send_matches(&mut self, index: usize, host: &mut impl Host) {
        let named = &self.layout.patterns[index];
        for found in self.matchers[index].matches() {
            for (place, message) in host.send_match(named, &found).into_iter().enumerate() {
                self.sent.push_back((
                    message,
                    derived_identity(named.identity(&found), place as u128),
                ));
            }
        }
    }

    pub(super) fn recount(&mut self) {
        self.held = self.matchers.iter().map(PatternMatcher::held).sum();
        for (index, matcher) in self.matchers.iter().enumerate() {
            self.deadlines.note(index, matcher.deadline());
        }
    }
}
