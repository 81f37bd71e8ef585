//! Splits a stream's keys into shards, so that the threads that read records can match them too.
//!
//! Where no key's events can affect another's, a stream becomes 16 shards, each a whole stream with its own processor.
//! A block of records goes through three stages:
//!
//! 1. **Partition.** The thread that reads the block hashes each event's key, and its `Dealer` puts the event in
//!    that shard's batch. At the end of the block, every shard's inbox gets a batch, even an empty one, so that all
//!    clocks move alike.
//! 2. **Match.** A shard takes its batches in the order of their blocks, and stops where the next has not come. One
//!    thread at a time works a shard, and as far as possible always the same one, since moving runs between cores can
//!    cost as much as matching them. Each batch leaves its result in the block's `Round`.
//! 3. **Merge.** The thread that writes works whatever is left of the block, and sorts the shards' outputs by their
//!    `Turn` into the order that one processor would give.
//!
//! Shards add up their runs only between blocks. They are not used with a low limit on runs, nor where any snapshot
//! is taken.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::events::Events;
use super::plan::Plan;
use super::{Outcome, Prepared, Stream};
use crate::events::Layout;
use crate::events::pattern::Fields;
use crate::spec::queries::TimeSource;
use crate::syntax::{Diagnostic, Within};

const SHARES: usize = 16;

/// Shares count their runs together only from block to block, which is too coarse for a lower limit.
const LEAST_LIMIT: usize = 100_000;

pub(super) struct Shares {
    each: [Mutex<Share>; SHARES],
    /// The events that each share has yet to take, by the number of their block among those of all inputs.
    inboxes: [Mutex<HashMap<u64, Hand>>; SHARES],
    max_runs: usize,
}

type Hand = (Events, Arc<Round>);

pub(super) struct Share {
    pub stream: Stream,
    /// How many blocks it has taken, and how many records those had.
    blocks: u64,
    records: u64,
    latest: Option<Timestamp>,
}

/// One block on its way through the shares.
pub(super) struct Round {
    input: Option<Arc<str>>,
    records: u64,
    latest: Option<Timestamp>,
    now: Timestamp,
    parts: Mutex<Vec<Part>>,
}

/// What came of a block in one share.
struct Part {
    share: usize,
    outcome: Outcome,
    /// The runs that it then held, unless they were too many.
    runs: Result<usize, Diagnostic>,
}

/// Sorts the events that one thread reads into a batch for each share.
#[derive(Clone)]
pub(super) struct Dealer {
    shares: Arc<Shares>,
    earlier_blocks: u64,
    /// The threads that have read a block, which divide the shares among them. Live input has no such list, since a
    /// thread may be idle there.
    threads: Option<Arc<Mutex<Vec<ThreadId>>>>,
    hands: [Events; SHARES],
    spare: Vec<Events>,
    key: Vec<u8>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a thread that matches has panicked")
}

impl Shares {
    /// Gives none where shares would not give just what one timeline does.
    pub fn of(stream: &Stream) -> Option<Arc<Self>> {
        if stream.clock().is_some() || !are_keys_apart(&stream.plan) {
            return None;
        }
        let share = || Share { stream: stream.sibling(&stream.name), blocks: 0, records: 0, latest: None };
        let each = std::array::from_fn(|_| Mutex::new(share()));
        Some(Arc::new(Shares { each, inboxes: Default::default(), max_runs: stream.plan.options.max_runs }))
    }

    pub fn dealer(self: &Arc<Self>, earlier_blocks: u64, is_live: bool) -> Dealer {
        let threads = if is_live { None } else { Some(Arc::default()) };
        Dealer {
            shares: self.clone(),
            earlier_blocks,
            threads,
            hands: Default::default(),
            spare: Vec::new(),
            key: Vec::new(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = MutexGuard<'_, Share>> {
        self.each.iter().map(lock)
    }

    /// Takes a share through all the blocks that are ready for it, and leaves their memory in `spare`.
    fn work(&self, place: usize, spare: &mut Vec<Events>) {
        let mut share = lock(&self.each[place]);
        let next = |number| lock(&self.inboxes[place]).remove(&number);
        while let Some((mut events, round)) = next(share.blocks) {
            let (outcome, runs) = share.take(&events, &round);
            lock(&round.parts).push(Part { share: place, outcome, runs });
            events.clear();
            if spare.len() < 2 * SHARES {
                spare.push(events);
            }
        }
    }

    /// Adds what came of a block to its `outcome`, doing what is left to do. Says why the stream cannot go on, if so.
    pub fn collect(&self, round: &Round, outcome: &mut Outcome) -> Option<Diagnostic> {
        if !round.is_complete() {
            for place in 0..SHARES {
                self.work(place, &mut Vec::new());
            }
        }
        let mut held = Vec::with_capacity(SHARES);
        let mut stops = Vec::new();
        for Part { outcome: own, runs, .. } in lock(&round.parts).drain(..).sorted_by_key(|part| part.share) {
            match runs {
                Ok(runs) => held.push(runs),
                Err(runaway) => stops.push((own.turn, runaway)),
            }
            outcome.append(own, 0);
        }
        let (last, runaway) = stops.into_iter().min_by_key(|(turn, _)| *turn).unzip();
        outcome.sort(last);
        runaway.or_else(|| self.excess(&held))
    }

    /// `runs` are what each share held at the end of one block, which is the only instant that they all know.
    fn excess(&self, runs: &[usize]) -> Option<Diagnostic> {
        if runs.iter().sum::<usize>() <= self.max_runs {
            return None;
        }
        let fullest = runs.iter().position_max()?;
        let stream = &mut lock(&self.each[fullest]).stream;
        Some(stream.check().err().unwrap_or_else(|| stream.timeline.excess()))
    }

    /// Ends the input, as [`Stream::finish`] does.
    pub fn finish(&self, drains: bool) -> Outcome {
        let mut outcome = Outcome::default();
        for mut share in self.all() {
            let latest = share.latest;
            share.stream.writing_to(&mut outcome, |stream| {
                if let Some(latest) = latest {
                    stream.advance(latest);
                }
                stream.finish(drains);
            });
        }
        outcome.sort(None);
        outcome
    }
}

impl Share {
    fn take(&mut self, events: &Events, round: &Round) -> (Outcome, Result<usize, Diagnostic>) {
        let Share { stream, blocks, records, latest } = self;
        let mut outcome = Outcome::default();
        if let Some(input) = &round.input {
            let now = stream.plan.fixed_time.unwrap_or(round.now);
            stream.writing_to(&mut outcome, |stream| {
                stream.take(events, input, *records, Some(now));
                stream.run(|timeline, runner| timeline.allow_for(round.latest.unwrap_or(now), runner));
            });
        }
        *blocks += 1;
        *records += round.records;
        *latest = round.latest.max(*latest);
        // The other shares go on to the same point, and may each come to hold as much.
        let runs = stream.check().map(|()| stream.runs()).inspect_err(|_| stream.timeline.matchers.clear());
        (outcome, runs)
    }
}

impl Round {
    pub fn is_complete(&self) -> bool {
        lock(&self.parts).len() == SHARES
    }
}

impl Dealer {
    /// The batch of the share that an event's key belongs to.
    #[inline(always)]
    pub fn hand_for(&mut self, layout: &Layout, fields: &Fields<'_>, place: u64) -> &mut Events {
        let Some(sequence) = layout.sequences.first() else { return &mut self.hands[place as usize % SHARES] };
        sequence.pattern.write_key(&Fields { columns: Some(&layout.columns[0]), ..*fields }, &mut self.key);
        &mut self.hands[xxh3_64(&self.key) as usize % SHARES]
    }

    /// Gives the events of a block to the shares, and works those that are this thread's.
    pub fn deal(&mut self, number: u64, block: &Prepared) -> Arc<Round> {
        let Prepared { ref input, records, latest, .. } = *block;
        let round = Round { input: input.clone(), records, latest, now: Timestamp::now(), parts: Mutex::default() };
        let round = Arc::new(round);
        for (inbox, hand) in self.shares.inboxes.iter().zip(&mut self.hands) {
            let events = std::mem::replace(hand, self.spare.pop().unwrap_or_default());
            lock(inbox).insert(self.earlier_blocks + number, (events, round.clone()));
        }
        let (seat, seats) = self.threads.as_deref().map_or((0, 1), |threads| seat_among(&mut lock(threads)));
        for place in (seat..SHARES).step_by(seats) {
            self.shares.work(place, &mut self.spare);
        }
        round
    }
}

/// This thread's index among the threads, and their number.
fn seat_among(threads: &mut Vec<ThreadId>) -> (usize, usize) {
    let own = thread::current().id();
    if !threads.contains(&own) {
        threads.push(own);
    }
    (threads.iter().take_while(|other| **other != own).count(), threads.len())
}

/// Whether nothing that one key's events do can be seen in another's, but for the clock.
fn are_keys_apart(plan: &Plan) -> bool {
    let Plan { engine, options, layout, events, .. } = plan;
    let patterns = || layout.sequences.iter().map(|sequence| &sequence.pattern);
    let counts_events = patterns().any(|pattern| matches!(pattern.within, Some((Within::Events(_), _))));
    let is_engine_plain = engine.as_ref().is_none_or(|engine| {
        !engine.has_effects && !engine.sent.iter().any(|name| engine.observed.contains(&name.text))
    });
    plan.is_stateful()
        && is_engine_plain
        && layout.statements.is_empty()
        && patterns().all(|pattern| pattern.keeps_keys_apart())
        && patterns().map(|pattern| pattern.key_paths().collect_vec()).all_equal()
        && events.time != Some(TimeSource::Arrival)
        // Such windows are drained in the order of their first events, which positions do not tell after reordering.
        && (!counts_events || plan.bounds().lateness.is_zero())
        && !(options.traces || options.is_strict || options.suspends_keys || options.max_runs < LEAST_LIMIT)
}
