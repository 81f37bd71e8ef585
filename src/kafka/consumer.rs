//! The commit loop, which takes a stream through the partitions that the group assigns to this process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::address::fits_topic;
use super::batch::RecordBatch;
use super::client::POLL_INTERVAL;
use super::dispatcher::Dispatcher;
use super::group::{Commits, GroupMember, Rebalance};
use super::partition::InputPartition;
use super::store::SnapshotStore;
use super::takeover::Takeover;
use super::{BadRecords, ClientNotice, ClientSettings, ConsumerOptions, Producer, Until};
use crate::events::stream::{Stream, StreamOutcome};
use crate::limits::THREAD_STACK_BYTES;
use crate::syntax::Diagnostic;

/// How long records are taken before their outputs are sent.
const PROCESSING_TIME: Duration = Duration::from_millis(50);

/// How far polling may run ahead of taking.
const BATCHES_AHEAD: usize = 8;

/// What each KiB of a checkpoint's snapshots puts the next one off by. It goes by size, since the time that they
/// took would count any pause of the process too.
const SPACING_PER_KIB: Duration = Duration::from_micros(250);

/// A member of a consumer group, with a stream for each of its partitions.
///
/// It gives each [`StreamOutcome`] in turn, and ends after an error. Asking for the next says that the last has been
/// dealt with, so that its records may be committed.
pub struct Consumer {
    options: ConsumerOptions,
    template: Stream,
    group: GroupMember,
    output: Option<Producer>,
    dead_letters: Option<Producer>,
    store: Option<SnapshotStore>,
    partitions: BTreeMap<i32, InputPartition>,
    /// For each partition, the offset to stop at.
    ends: Option<Vec<i64>>,
    /// What was polled, and waits until the outcomes before it have been passed on.
    untaken: Vec<RecordBatch>,
    ready: VecDeque<StreamOutcome>,
    next_checkpoint: Instant,
    /// The bad record that the run stops at.
    bad_record: Option<Diagnostic>,
    /// Whether the group has given this member its assignment, and has not revoked all of it since.
    has_joined: bool,
    has_ended: bool,
    error: Option<Diagnostic>,
}

impl Consumer {
    /// Joins the group. Each partition gets a [`sibling`](Stream::sibling) of `template`.
    pub fn join(
        template: Stream,
        options: ConsumerOptions,
        settings: &ClientSettings,
    ) -> Result<Self, Diagnostic> {
        let ConsumerOptions {
            from,
            to,
            group: name,
            ..
        } = &options;
        let usual = || {
            format!(
                "verdict-state-{}",
                name.replace(|character| !fits_topic(character), "_")
            )
        };
        let state = if template.is_stateful() {
            Some(from.beside(&options.state_topic.clone().unwrap_or_else(usual))?)
        } else {
            None
        };
        let dead = if let BadRecords::DeadLetter(address) = &options.bad_records {
            Some(address)
        } else {
            None
        };
        if let Some(twice) = [Some(from), to.as_ref(), dead, state.as_ref()]
            .into_iter()
            .flatten()
            .duplicates()
            .next()
        {
            let help = "input, output, dead letters and snapshots each need a topic of their own";
            return Err(Diagnostic::unplaced(format!("{twice} is named twice")).help(help));
        }
        let group = GroupMember::connect(&options, settings, template.may_wait())?;
        if group.partitions > 1 {
            template.check_divisible()?;
        }
        let end = |id| {
            group
                .monitor()
                .retry("cannot find its end", || Ok(group.watermarks(id)?.1))
        };
        let ends = match options.until {
            Until::Stopped => None,
            Until::End | Until::Drained => Some((0..group.partitions).map(end).try_collect()?),
        };
        let producer = |address| Producer::for_group(address, settings, name);
        let output = to.as_ref().map(producer).transpose()?;
        let dead_letters = dead.map(producer).transpose()?;
        let store = state
            .map(|address| SnapshotStore::open(&address, settings, name, group.partitions))
            .transpose()?;
        group.join()?;
        Ok(Consumer {
            next_checkpoint: Instant::now() + options.commit_every,
            options,
            template,
            group,
            output,
            dead_letters,
            store,
            ends,
            partitions: BTreeMap::new(),
            untaken: Vec::new(),
            ready: VecDeque::new(),
            bad_record: None,
            has_joined: false,
            has_ended: false,
            error: None,
        })
    }

    /// Whether runs or events that wait to be put in order are left for the group's next run.
    pub fn is_open(&self) -> bool {
        self.partitions.values().any(InputPartition::is_open)
    }

    fn advance(&mut self) -> Result<(), Diagnostic> {
        self.has_ended = self.step()?;
        if !self.has_ended {
            return self.collect();
        }
        self.store.as_ref().map_or(Ok(()), SnapshotStore::flush)
    }

    /// Takes one step of the commit loop, and says whether the run has ended. Every outcome so far is dealt with.
    fn step(&mut self) -> Result<bool, Diagnostic> {
        if self.bad_record.is_some() || self.options.stop.load(Ordering::Relaxed) {
            self.checkpoint(false)?;
            return self.bad_record.take().map_or(Ok(true), Err);
        }
        if let Some(change) = self.group.change() {
            // What was polled before the change belongs to the old assignment.
            if self.untaken.is_empty() {
                self.rebalance(change)?;
            } else {
                self.take_batch()?;
            }
            return Ok(false);
        }
        let is_at_end =
            self.ends.is_some() && self.partitions.values().all(InputPartition::is_at_end);
        if is_at_end || Instant::now() >= self.next_checkpoint {
            self.checkpoint(self.ends.is_none())?;
        }
        if is_at_end && self.is_group_at_end()? {
            return Ok(true);
        }
        self.take_batch().map(|()| false)
    }

    /// While there is a backlog, a second thread takes records as this one polls for more.
    fn take_batch(&mut self) -> Result<(), Diagnostic> {
        let Consumer {
            group,
            partitions,
            dead_letters,
            options,
            ends,
            template,
            untaken,
            ..
        } = self;
        let earlier = std::mem::take(untaken);
        let is_full = AtomicBool::new(false);
        let monitor = group.monitor();
        let dead_letters = dead_letters.as_ref();
        let mut dispatcher = Dispatcher {
            partitions,
            monitor,
            dead_letters,
            options,
            has_ends: ends.is_some(),
            untaken,
            is_full: &is_full,
        };
        if !earlier.is_empty() {
            self.bad_record = dispatcher.take(earlier)?;
            return Ok(());
        }
        let mut first = RecordBatch::new(dead_letters.is_some());
        // Rules that wait must not keep the group waiting for a whole batch.
        if group.poll(POLL_INTERVAL, &mut first)? && !template.may_wait() {
            first = group.fill(first)?;
        }
        if !first.is_full() || template.may_wait() {
            self.bad_record = dispatcher.take([first])?;
            return Ok(());
        }
        let start = Instant::now();
        let mut next = first.empty_like();
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        self.bad_record = thread::scope(|threads| {
            let take = move || dispatcher.take([first].into_iter().chain(batches));
            let taking = thread::Builder::new()
                .stack_size(THREAD_STACK_BYTES)
                .spawn_scoped(threads, take);
            let taking = taking.map_err(|error| monitor.error("cannot start a thread", error))?;
            loop {
                let batch = group.fill(next)?;
                let is_last = !batch.is_full()
                    || is_full.load(Ordering::Relaxed)
                    || start.elapsed() > PROCESSING_TIME;
                next = batch.empty_like();
                if sender.send(batch).is_err() || is_last {
                    break;
                }
            }
            drop(sender);
            taking
                .join()
                .expect("the thread that takes records has panicked")
        })?;
        Ok(())
    }

    /// Sends the outputs, and readies the outcomes for the caller.
    fn collect(&mut self) -> Result<(), Diagnostic> {
        for (&id, partition) in &mut self.partitions {
            if self.options.until == Until::Drained && partition.is_at_end() {
                partition.drain();
            }
            let Some((outcome, stamps)) = partition.outcome() else {
                continue;
            };
            if let Some(split) = outcome.split_key {
                return Err(split);
            }
            if let Some(topic) = &self.output {
                topic.send_stamped(&outcome, &stamps, id)?;
            }
            self.ready.push_back(outcome);
            partition.stream.check()?;
        }
        Ok(())
    }

    fn rebalance(
        &mut self,
        Rebalance {
            is_assignment,
            partitions,
        }: Rebalance,
    ) -> Result<(), Diagnostic> {
        if !is_assignment {
            if !self.group.has_lost() {
                self.checkpoint(false)?;
            }
            self.partitions.retain(|id, _| !partitions.contains(id));
            self.has_joined = !self.partitions.is_empty();
            return self.group.accept(&Commits::new());
        }
        let Consumer {
            template, group, ..
        } = &*self;
        // The topic may have been given more partitions since the start.
        if partitions.iter().any(|id| *id > 0) {
            template.check_divisible()?;
        }
        group.monitor().set_topic_in_use(false);
        let store = self.store.as_ref();
        let ends = self.ends.as_deref();
        let commits = group.committed(&partitions)?;
        let takeover = Takeover {
            template,
            group,
            group_name: &self.options.group,
            store,
            ends,
        };
        let gained = match takeover.of(&partitions, &commits) {
            // This member was replaced meanwhile, and the new owner has deleted the snapshot. The next step retries.
            Err(_) if group.committed(&partitions)? != commits => return Ok(()),
            gained => gained?,
        };
        self.partitions.extend(gained);
        self.has_joined = true;
        self.group.monitor().set_topic_in_use(true);
        self.announce();
        self.group.accept(&commits)
    }

    /// Tells the operator of a run that has no end that it has started, and what its assignment is.
    fn announce(&self) {
        let monitor = self.group.monitor();
        let assignment = self.partitions.keys().join(", ");
        let assignment = match self.partitions.len() {
            0 => "standing by, with no partition".into(),
            1 => format!("now reading partition {assignment}"),
            _ => format!("now reading partitions {assignment}"),
        };
        if self.ends.is_none() {
            monitor.settings.notify(ClientNotice::Assignment(format!(
                "{}: {assignment}",
                monitor.address
            )));
        }
    }

    /// Saves snapshots, waits for the outputs, and commits. A commit that fails is no error: the next one makes up for it.
    fn checkpoint(&mut self, moves_clocks: bool) -> Result<(), Diagnostic> {
        let mut bytes = 0_usize;
        if let Some(store) = &self.store {
            let saved: Vec<_> = self
                .partitions
                .values_mut()
                .map(|partition| partition.save(store))
                .try_collect()?;
            bytes = saved
                .iter()
                .flatten()
                .map(|(index, _)| index.saved_bytes)
                .sum();
            store.locate(saved.into_iter().flatten())?;
        }
        for producer in self.output.iter().chain(&self.dead_letters) {
            producer.flush()?;
        }
        // After an outage, producers need time to send what they have held back.
        let group = &self.group;
        let idle = self.options.idle;
        let may_move = || moves_clocks && group.monitor().has_been_healthy(idle);
        for (&id, partition) in &mut self.partitions {
            let clock = match partition.idle_clock(idle) {
                Some(clock) if may_move() && group.ends_by(id, partition.next)? => Some(clock),
                _ => None,
            };
            partition.plan_move(clock);
        }
        let commits: Commits = self
            .partitions
            .iter()
            .filter_map(|(&id, partition)| Some((id, partition.commit()?)))
            .collect();
        // A record that was taken while a move is in doubt could have another outcome for the partition's next owner.
        let must_know = self.partitions.values().any(InputPartition::is_moving);
        let mut made = if commits.is_empty() {
            commits
        } else {
            group.commit(commits, must_know)?
        };
        for (id, partition) in &mut self.partitions {
            if let Some(commit) = made.remove(id) {
                partition.confirm(commit, self.store.as_ref())?;
            }
        }
        self.next_checkpoint = Instant::now()
            + self
                .options
                .commit_every
                .max(SPACING_PER_KIB.mul_f64(bytes as f64 / 1024.0));
        Ok(())
    }

    /// Other members' partitions count too, since they are ours if those members fail.
    fn is_group_at_end(&self) -> Result<bool, Diagnostic> {
        if !self.has_joined || !self.partitions.values().all(InputPartition::is_committed) {
            return Ok(false);
        }
        let commits = self
            .group
            .committed(&(0..self.group.partitions).collect_vec())?;
        Ok((0..)
            .zip(self.ends.iter().flatten())
            .all(|(id, end)| commits.get(&id).is_some_and(|commit| commit.offset >= *end)))
    }
}

/// Each producer takes a moment to end its thread, so they do that at once.
impl Drop for Consumer {
    fn drop(&mut self) {
        let producers = [self.output.take(), self.dead_letters.take()];
        let store = self.store.take();
        thread::scope(|threads| {
            for producer in producers.into_iter().flatten() {
                threads.spawn(|| drop(producer));
            }
            drop(store);
        });
    }
}

impl Iterator for Consumer {
    type Item = Result<StreamOutcome, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.has_ended {
            if let Err(error) = self.advance() {
                self.has_ended = true;
                self.error = Some(error);
            }
        }
        self.ready
            .pop_front()
            .map(Ok)
            .or_else(|| self.error.take().map(Err))
    }
}
