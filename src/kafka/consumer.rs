//! Takes a stream through the partitions that the group gives this process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering;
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
use crate::events::stream::{Outcome, Stream};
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
/// It gives each [`Outcome`] in turn, and ends after an error. Asking for the next says that the last has been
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
    ready: VecDeque<Outcome>,
    next_checkpoint: Instant,
    /// The bad record that the run stops at.
    refused: Option<Diagnostic>,
    /// Whether the group has given it its share, and has not taken all back since.
    has_joined: bool,
    has_ended: bool,
    error: Option<Diagnostic>,
}

impl Consumer {
    /// Joins the group. Each partition gets a [`sibling`](Stream::sibling) of `template`.
    pub fn join(template: Stream, options: ConsumerOptions, settings: &ClientSettings) -> Result<Self, Diagnostic> {
        let ConsumerOptions { from, to, group: name, .. } = &options;
        let usual = || format!("verdict-state-{}", name.replace(|character| !fits_topic(character), "_"));
        let state = template.is_stateful().then(|| from.beside(&options.state_topic.clone().unwrap_or_else(usual)));
        let state = state.transpose()?;
        let dead = if let BadRecords::DeadLetter(address) = &options.bad_records { Some(address) } else { None };
        if let Some(twice) = [Some(from), to.as_ref(), dead, state.as_ref()].into_iter().flatten().duplicates().next() {
            let help = "input, output, dead letters and snapshots each need a topic of their own";
            return Err(Diagnostic::unplaced(format!("{twice} is named twice")).help(help));
        }
        let group = GroupMember::connect(&options, settings, template.may_wait())?;
        if group.partitions > 1 {
            template.check_divisible()?;
        }
        let end = |id| group.monitor().retry("cannot find its end", || Ok(group.watermarks(id)?.1));
        let ends = (options.until != Until::Stopped).then(|| (0..group.partitions).map(end).collect()).transpose()?;
        let producer = |address| Producer::for_group(address, settings, name);
        let (output, dead_letters) = (to.as_ref().map(producer).transpose()?, dead.map(producer).transpose()?);
        let store = state.map(|address| SnapshotStore::open(&address, settings, name, group.partitions)).transpose()?;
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
            ready: VecDeque::new(),
            refused: None,
            has_joined: false,
            has_ended: false,
            error: None,
        })
    }

    /// Whether runs or events that wait to be put in order are left for the group's next run.
    pub fn is_open(&self) -> bool {
        self.partitions.values().any(InputPartition::is_open)
    }

    /// Does one thing, with every outcome so far dealt with. Says whether the run has ended.
    fn step(&mut self) -> Result<bool, Diagnostic> {
        if self.refused.is_some() || self.options.stop.load(Ordering::Relaxed) {
            self.checkpoint(false)?;
            return self.refused.take().map_or(Ok(true), Err);
        }
        if let Some(change) = self.group.change() {
            self.rebalance(change)?;
            return Ok(false);
        }
        let is_at_end = self.ends.is_some() && self.partitions.values().all(InputPartition::is_at_end);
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
        let Consumer { group, partitions, dead_letters, options, ends, template, .. } = self;
        let (monitor, dead_letters) = (group.monitor(), dead_letters.as_ref());
        let mut dispatcher = Dispatcher { partitions, monitor, dead_letters, options, has_ends: ends.is_some() };
        let mut first = RecordBatch::default();
        // Rules that wait must not keep the group waiting for a whole batch.
        if group.poll(POLL_INTERVAL, &mut first)? && !template.may_wait() {
            first = group.fill(first)?;
        }
        if !first.is_full() || template.may_wait() {
            self.refused = dispatcher.take([first])?;
            return Ok(());
        }
        let (start, mut next, (sender, batches)) = (Instant::now(), first.like(), sync_channel(BATCHES_AHEAD));
        self.refused = thread::scope(|threads| {
            let take = move || dispatcher.take([first].into_iter().chain(batches));
            let taking = thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn_scoped(threads, take);
            let taking = taking.map_err(|error| monitor.error("cannot start a thread", error))?;
            loop {
                let batch = group.fill(next)?;
                let is_last = !batch.is_full() || start.elapsed() > PROCESSING_TIME;
                next = batch.like();
                if sender.send(batch).is_err() || is_last {
                    break;
                }
            }
            drop(sender);
            taking.join().expect("the thread that takes records has panicked")
        })?;
        Ok(())
    }

    /// Sends the outputs, and readies the outcomes for the caller.
    fn collect(&mut self) -> Result<(), Diagnostic> {
        for (&id, partition) in &mut self.partitions {
            if self.options.until == Until::Drained && partition.is_at_end() {
                partition.drain();
            }
            let Some(outcome) = partition.outcome() else { continue };
            if let Some(split) = outcome.split_key {
                return Err(split);
            }
            self.output.iter().try_for_each(|topic| topic.send(&outcome, id))?;
            self.ready.push_back(outcome);
            partition.stream.check()?;
        }
        Ok(())
    }

    fn rebalance(&mut self, Rebalance { is_assignment, partitions }: Rebalance) -> Result<(), Diagnostic> {
        if !is_assignment {
            if !self.group.has_lost() {
                self.checkpoint(false)?;
            }
            self.partitions.retain(|id, _| !partitions.contains(id));
            self.has_joined = !self.partitions.is_empty();
            return self.group.accept(&Commits::new());
        }
        let Consumer { template, group, .. } = &*self;
        let (store, ends) = (self.store.as_ref(), self.ends.as_deref());
        let commits = group.committed(&partitions)?;
        let takeover = Takeover { template, group, group_name: &self.options.group, store, ends };
        let gained = match takeover.of(&partitions, &commits) {
            // This member was replaced meanwhile, and the new owner has deleted the snapshot. The next turn tries again.
            Err(_) if group.committed(&partitions)? != commits => return Ok(()),
            gained => gained?,
        };
        self.partitions.extend(gained);
        self.has_joined = true;
        self.announce();
        self.group.accept(&commits)
    }

    /// Tells the operator of a run that has no end that it has started, and what its share is.
    fn announce(&self) {
        let (monitor, assignment) = (self.group.monitor(), self.partitions.keys().join(", "));
        let assignment = match self.partitions.len() {
            0 => "standing by, with no partition".into(),
            1 => format!("now reading partition {assignment}"),
            _ => format!("now reading partitions {assignment}"),
        };
        if self.ends.is_none() {
            monitor.settings.notify(ClientNotice::Assignment(format!("{}: {assignment}", monitor.address)));
        }
    }

    /// A commit that fails for a while is no error: the next one makes up for it.
    fn checkpoint(&mut self, moves_clocks: bool) -> Result<(), Diagnostic> {
        let mut bytes = 0_usize;
        if let Some(store) = &self.store {
            let saved: Vec<_> = self.partitions.values_mut().map(|partition| partition.save(store)).try_collect()?;
            bytes = saved.iter().flatten().map(|(index, _)| index.saved_bytes).sum();
            store.locate(saved.into_iter().flatten())?;
        }
        self.output.iter().chain(&self.dead_letters).try_for_each(Producer::flush)?;
        // After an outage, producers need time to send what they have held back.
        let (group, idle) = (&self.group, self.options.idle);
        let may_move = || moves_clocks && group.monitor().has_been_healthy(idle);
        for (&id, partition) in &mut self.partitions {
            let clock = partition.idle_clock(idle).filter(|_| may_move());
            let is_caught_up = clock.is_some() && group.ends_by(id, partition.next)?;
            partition.plan_move(clock.filter(|_| is_caught_up));
        }
        let commits: Commits =
            self.partitions.iter().filter_map(|(&id, partition)| Some((id, partition.commit()?))).collect();
        // A record that was taken while a move is in doubt could have another outcome for the partition's next owner.
        let must_know = self.partitions.values().any(InputPartition::is_moving);
        let mut made = if commits.is_empty() { commits } else { group.commit(commits, must_know)? };
        for (id, partition) in &mut self.partitions {
            made.remove(id).map_or(Ok(()), |commit| partition.confirm(commit, self.store.as_ref()))?;
        }
        self.next_checkpoint =
            Instant::now() + self.options.commit_every.max(SPACING_PER_KIB.mul_f64(bytes as f64 / 1024.0));
        Ok(())
    }

    /// Other members' partitions count too, since they are ours if those members fail.
    fn is_group_at_end(&self) -> Result<bool, Diagnostic> {
        if !self.has_joined || !self.partitions.values().all(InputPartition::is_committed) {
            return Ok(false);
        }
        let commits = self.group.committed(&(0..self.group.partitions).collect_vec())?;
        Ok((0..)
            .zip(self.ends.iter().flatten())
            .all(|(id, end)| commits.get(&id).is_some_and(|commit| commit.offset >= *end)))
    }
}

/// Each producer takes a moment to end its thread, so they do that at once.
impl Drop for Consumer {
    fn drop(&mut self) {
        let (producers, store) = ([self.output.take(), self.dead_letters.take()], self.store.take());
        thread::scope(|threads| {
            producers.into_iter().flatten().for_each(|producer| _ = threads.spawn(|| drop(producer)));
            drop(store);
        });
    }
}

impl Iterator for Consumer {
    type Item = Result<Outcome, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.has_ended {
            let turned = self.step().and_then(|has_ended| match has_ended {
                true => self.store.iter().try_for_each(SnapshotStore::flush).map(|()| true),
                false => self.collect().map(|()| false),
            });
            (self.has_ended, self.error) = (turned != Ok(false), turned.err());
        }
        self.ready.pop_front().map(Ok).or_else(|| self.error.take().map(Err))
    }
}
