//! Event time: one clock, the events that wait to be put in order, and the patterns that they go through.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Layout, Runaway, derived_identity};
use crate::engine::Message;
use crate::events::epl::{Jump, Runtime};
use crate::events::pattern::{Arrival, Fields, Match, Matcher, Projected, Watcher};
use crate::limits::FEEDBACK_ROUNDS;
use crate::spec::queries::Sequence;
use crate::syntax::{Diagnostic, Within, Word};
use crate::value::{Value, printable};

const TICK: SignedDuration = SignedDuration::from_nanos(1);

/// All that a stream or a story remembers from one event to the next.
pub(crate) struct Timeline {
    pub layout: Arc<Layout>,
    pub bounds: Bounds,
    /// No event before this is still to come. None until the first.
    pub clock: Option<Timestamp>,
    /// By their time, and then by the order in which they came.
    pub(crate) waiting: BTreeMap<(Timestamp, u64), (Origin, Projected)>,
    pub(crate) arrivals: u64,
    /// One for each of the layout's patterns.
    pub matchers: Vec<Matcher>,
    /// Runs the layout's statements.
    pub statements: Runtime,
    /// No window closes until the clock has passed this many nanoseconds.
    deadline: i128,
    held: usize,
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

/// Where a record came from.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub input: Arc<str>,
    pub line: u64,
    /// Tells it from every other record of the stream.
    pub position: u64,
    /// False where it is known that no rule fires on it.
    pub may_fire: bool,
}

/// Runs the rules for a timeline. Each method that sends gives the messages that followed and that steps name.
pub(crate) trait Host: Watcher {
    /// All that follows comes of this record, or with none, of the clock.
    fn begin(&mut self, origin: Option<&Origin>, now: Timestamp);

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>>;

    fn send_match(&mut self, sequence: &Sequence, found: &Match) -> Vec<Message<'static>>;

    fn send_row(&mut self, name: &Word, row: Value<'static>, identity: u128) -> Vec<Message<'static>>;

    fn failed(&mut self, mistake: Diagnostic);

    fn suspended(&mut self, report: Diagnostic);
}

impl Timeline {
    pub fn new(layout: Arc<Layout>, bounds: Bounds) -> Self {
        let matchers = layout.sequences.iter().map(|sequence| Matcher::new(sequence.pattern.clone())).collect();
        let (waiting, sent) = (BTreeMap::new(), VecDeque::new());
        let mut statements = Runtime::default();
        statements.replace_all(&layout.statements.compiled, None);
        Timeline {
            layout,
            bounds,
            clock: None,
            waiting,
            arrivals: 0,
            matchers,
            statements,
            deadline: i128::MAX,
            held: 0,
            sent,
        }
    }

    /// Takes a record, and says whether it was in time. A late one reaches the rules, and no pattern.
    #[inline]
    pub fn push(
        &mut self,
        origin: &Origin,
        fields: Fields<'_>,
        audience: usize,
        time: Timestamp,
        host: &mut impl Host,
    ) -> Result<bool, Runaway> {
        if Some(time) < self.clock {
            host.begin(Some(origin), time);
            drop(origin.may_fire.then(|| host.send_record(fields)));
            return Ok(false);
        }
        if self.bounds.lateness.is_zero() && self.waiting.is_empty() {
            self.deliver(origin, fields, audience, time, host)?;
        } else {
            self.arrivals += 1;
            self.waiting.insert((time, self.arrivals), (origin.clone(), fields.to_owned()));
            self.allow_for(time, host)?;
        }
        Ok(true)
    }

    /// Moves the clock as far as an event at this time does.
    pub fn allow_for(&mut self, time: Timestamp, host: &mut impl Host) -> Result<(), Runaway> {
        self.advance(time.checked_sub(self.bounds.lateness).unwrap_or(Timestamp::MIN), host)
    }

    /// Moves the clock: events that wait up to then go through, and windows that it passes close.
    pub fn advance(&mut self, now: Timestamp, host: &mut impl Host) -> Result<(), Runaway> {
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= now) {
            let ((time, _), (origin, record)) = first.remove_entry();
            self.deliver(&origin, record.fields(), self.layout.audience_of(&record.fields()), time, host)?;
        }
        self.close_windows(now, host)
    }

    /// Lets every event that waits go through.
    pub fn flush(&mut self, host: &mut impl Host) -> Result<(), Runaway> {
        let latest = self.waiting.last_key_value().map(|((time, _), _)| *time);
        latest.map_or(Ok(()), |latest| self.advance(latest, host))
    }

    /// Closes every window, as if nothing more would ever come.
    pub fn drain(&mut self, host: &mut impl Host) -> Result<(), Runaway> {
        self.flush(host)?;
        let Some(now) = self.clock else { return Ok(()) };
        let windows = self.layout.sequences.iter().filter_map(|sequence| match sequence.pattern.within {
            Some((Within::Time(length), _)) => Some(length),
            _ => None,
        });
        let end = now.checked_add(windows.max().unwrap_or_default().saturating_add(TICK)).unwrap_or(Timestamp::MAX);
        let end = self.statements.last_expiry().map_or(end, |last| last.max(end));
        self.close_windows(end, host)?;
        host.begin(None, end);
        for index in 0..self.matchers.len() {
            self.change(index, host, |matcher, _, host| matcher.drain(end, host))?;
            self.show_sent(end, &mut 0, host)?;
        }
        // No time has really passed, so an event that does come is not late.
        self.clock = Some(now);
        Ok(())
    }

    /// Lets the next event have any time, unless a run is open or an event waits. Says whether it did.
    pub fn rewind(&mut self) -> bool {
        let is_empty = self.held == 0 && self.waiting.is_empty() && self.statements.last_expiry().is_none();
        self.clock.take_if(|_| is_empty);
        is_empty
    }

    /// What counts against the limit on runs.
    pub fn runs(&self) -> usize {
        self.held
    }

    /// The positions of the records that wait to be put in order.
    pub fn waiting_positions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.waiting.values().map(|(origin, _)| origin.position)
    }

    /// Says by how much an event at this time is late.
    pub fn lateness_of(&self, time: Timestamp) -> String {
        let clock = self.clock.unwrap_or(time);
        format!("the event is {:#} too late for the clock, which is at {clock}", clock.duration_since(time))
    }

    /// When the clock next has something to do.
    pub fn next_due(&self) -> Option<Timestamp> {
        let closing = Timestamp::from_nanosecond(self.deadline.saturating_add(1)).ok();
        self.waiting
            .keys()
            .next()
            .map(|(time, _)| *time)
            .into_iter()
            .chain(closing)
            .chain(self.statements.next_due())
            .min()
    }

    /// Shows the patterns a message that stands for a record, and then those that followed from it.
    pub fn show_sending(
        &mut self,
        message: Message<'static>,
        followers: Vec<Message<'static>>,
        host: &mut impl Host,
    ) -> Result<(), Runaway> {
        let now = self.clock.unwrap_or(Timestamp::UNIX_EPOCH);
        self.arrivals += 1;
        self.queue(followers, || 0);
        let (record, identity) = (Value::Object(message.arguments), self.arrivals.into());
        self.show_message(&message.name, &record, true, identity, now, host)?;
        self.select_from_sending(&message.name, record, identity, now, host);
        self.show_sent(now, &mut 0, host)
    }

    #[inline(always)]
    fn deliver(
        &mut self,
        origin: &Origin,
        fields: Fields<'_>,
        audience: usize,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), Runaway> {
        self.close_windows(now, host)?;
        host.begin(Some(origin), now);
        let identity = origin.position.into();
        if origin.may_fire {
            self.queue(host.send_record(fields), || identity);
        }
        self.show(audience, Arrival { kind: None, is_record: true, identity, fields }, now, host)?;
        if !self.layout.statements.is_empty() {
            self.select_from(&fields.whole(), identity, now, host);
        }
        if self.sent.is_empty() { Ok(()) } else { self.show_sent(now, &mut 0, host) }
    }

    #[inline]
    fn close_windows(&mut self, now: Timestamp, host: &mut impl Host) -> Result<(), Runaway> {
        if self.deadline < now.as_nanosecond() || self.clock.is_none() || !self.layout.statements.is_empty() {
            return self.leap(now, Jump::to(now), host);
        }
        self.clock = self.clock.map(|clock| clock.max(now));
        Ok(())
    }

    /// Moves the clock after a stop, for events that are taken as they arrive.
    pub fn resume(&mut self, now: Timestamp, host: &mut impl Host) -> Result<(), Runaway> {
        self.flush(host)?;
        self.leap(now, Jump::after_stop(now), host)
    }

    #[inline(never)]
    fn leap(&mut self, now: Timestamp, mut jump: Jump, host: &mut impl Host) -> Result<(), Runaway> {
        let (mut instant, mut messages) = (None, 0);
        if self.clock.is_none() {
            self.statements.start(now);
        }
        // One deadline at a time, so that the output does not depend on the steps in which the clock moves.
        loop {
            let closing = (self.deadline < now.as_nanosecond())
                .then(|| Timestamp::from_nanosecond(self.deadline).unwrap_or(Timestamp::MIN));
            let due = self.statements.next_due().filter(|due| *due <= now);
            let Some(time) = closing.into_iter().chain(due).min() else { break };
            if instant.replace(time) != Some(time) {
                messages = 0;
            }
            host.begin(None, time);
            if due == Some(time) {
                self.select_by_clock(time, &mut jump, host);
            } else {
                self.deadline = i128::MAX;
                for index in 0..self.matchers.len() {
                    self.change(index, host, |matcher, _, host| matcher.advance(time + TICK, host))?;
                }
            }
            self.show_sent(time, &mut messages, host)?;
        }
        self.clock = self.clock.max(Some(now));
        Ok(())
    }

    pub(crate) fn queue(&mut self, messages: Vec<Message<'static>>, cause: impl Fn() -> u128) {
        for (place, message) in messages.into_iter().enumerate() {
            self.sent.push_back((message, derived_identity(cause(), place as u128)));
        }
    }

    fn show_sent(&mut self, now: Timestamp, shown: &mut usize, host: &mut impl Host) -> Result<(), Runaway> {
        // A match may hold the one before it, so a long chain of them is slow as well as endless.
        let (mut rounds, mut left_in_round) = (0, 0);
        while let Some((message, identity)) = self.sent.pop_front() {
            (rounds, left_in_round) =
                if left_in_round == 0 { (rounds + 1, self.sent.len()) } else { (rounds, left_in_round - 1) };
            *shown += 1;
            if *shown > self.bounds.max_messages || rounds > FEEDBACK_ROUNDS {
                self.sent.clear();
                let name = printable(&message.name);
                let limit = if rounds > FEEDBACK_ROUNDS {
                    format!("{FEEDBACK_ROUNDS} rounds")
                } else {
                    format!("{} messages", self.bounds.max_messages)
                };
                let cause = format!("patterns and rules feed each other more than the limit of {limit} at once");
                host.failed(Diagnostic::unplaced(format!("{cause}; the last is {name}")));
                break;
            }
            self.show_message(&message.name, &Value::Object(message.arguments), false, identity, now, host)?;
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
    ) -> Result<(), Runaway> {
        let record = Projected::new(arguments, &self.layout.paths);
        let arrival = Arrival { kind: None, is_record, identity, fields: record.fields() };
        self.show(self.layout.audience(Some(name)), arrival, now, host)
    }

    #[inline(always)]
    fn show(
        &mut self,
        audience: usize,
        arrival: Arrival<'_>,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), Runaway> {
        // By place, since a clone of the layout would write to memory that the reading threads share.
        let mut place = 0;
        while let Some(&(index, kind)) = self.layout.audiences[audience].of(arrival.is_record).get(place) {
            place += 1;
            self.change(index, host, |matcher, layout, host| {
                let fields = Fields { columns: Some(&layout.columns[index]), ..arrival.fields };
                matcher
                    .push(&Arrival { kind, fields, ..arrival }, now, host)
                    .unwrap_or_else(|fault| host.failed(*fault));
            })?;
        }
        Ok(())
    }

    /// Changes a matcher, sends its matches, and keeps the deadline and the count of runs in step with it.
    #[inline(always)]
    fn change<H: Host>(
        &mut self,
        index: usize,
        host: &mut H,
        change: impl FnOnce(&mut Matcher, &Layout, &mut H),
    ) -> Result<(), Runaway> {
        let matcher = &mut self.matchers[index];
        let before = matcher.held();
        change(matcher, &self.layout, host);
        self.held = self.held + matcher.held() - before;
        self.deadline = self.deadline.min(matcher.deadline());
        if matcher.has_matches() {
            self.send_matches(index, host);
        }
        if self.held > self.bounds.max_runs { self.relieve(host) } else { Ok(()) }
    }

    #[inline(never)]
    fn send_matches(&mut self, index: usize, host: &mut impl Host) {
        let sequence = &self.layout.sequences[index];
        for found in self.matchers[index].matches() {
            for (place, message) in host.send_match(sequence, &found).into_iter().enumerate() {
                self.sent.push_back((message, derived_identity(sequence.identity(&found), place as u128)));
            }
        }
    }

    pub(crate) fn recount(&mut self) {
        self.held = self.matchers.iter().map(Matcher::held).sum();
        self.deadline = self.matchers.iter().map(Matcher::deadline).fold(i128::MAX, i128::min);
    }
}
