//! Takes over partitions where the group's commits say, with the runs of their snapshots.

use itertools::Itertools;

use super::commit::{Commit, CommitMetadata, SnapshotPointer};
use super::group::{Commits, GroupMember};
use super::partition::InputPartition;
use super::store::{SnapshotLoad, SnapshotStore};
use crate::events::stream::Stream;
use crate::settings::spelling;
use crate::syntax::Diagnostic;

pub(super) struct Takeover<'a> {
    pub template: &'a Stream,
    pub group: &'a GroupMember,
    pub group_name: &'a str,
    pub store: Option<&'a SnapshotStore>,
    /// For each partition, the offset to stop at.
    pub ends: Option<&'a [i64]>,
}

/// What the group has of one partition.
struct CommittedState {
    id: i32,
    next: i64,
    committed: Option<Commit>,
    /// Only a commit that verdict made has a note.
    note: Option<CommitMetadata>,
    loading: Option<SnapshotLoad>,
}

impl Takeover<'_> {
    pub fn of(
        &self,
        ids: &[i32],
        commits: &Commits,
    ) -> Result<Vec<(i32, InputPartition)>, Diagnostic> {
        let mut all: Vec<_> = ids
            .iter()
            .map(|&id| self.read_commit(id, commits.get(&id).cloned()))
            .try_collect()?;
        if let Some(store) = self.store {
            store.load(all.iter_mut().filter_map(|own| own.loading.as_mut()))?;
        }
        all.into_iter()
            .map(|state| Ok((state.id, self.restore(state)?)))
            .collect()
    }

    fn read_commit(
        &self,
        id: i32,
        committed: Option<Commit>,
    ) -> Result<CommittedState, Diagnostic> {
        let (low, high) = self
            .group
            .monitor()
            .retry("cannot find a partition's offsets", || {
                self.group.watermarks(id)
            })?;
        let next = committed.as_ref().map_or(low, |commit| commit.offset);
        if !(low..=high).contains(&next) {
            let cause = format!(
                "the group is at offset {next}, and the topic now has only {low} to {high}"
            );
            return Err(self.unrecoverable(id, &cause));
        }
        let note = committed
            .as_ref()
            .map(Commit::note)
            .transpose()
            .map_err(|cause| self.unrecoverable(id, cause))?
            .flatten();
        let prefix = format!("{}/{}/", self.group_name, self.name(id));
        let pointer = note.as_ref().and_then(|note| note.snapshot.as_ref());
        let loading = self
            .store
            .map(|store| store.start_load(prefix, id, pointer));
        Ok(CommittedState {
            id,
            next,
            committed,
            note,
            loading,
        })
    }

    fn restore(
        &self,
        CommittedState {
            id,
            next,
            committed,
            note,
            loading,
        }: CommittedState,
    ) -> Result<InputPartition, Diagnostic> {
        let is_foreign = committed.is_some() && note.is_none();
        let loaded = loading.map(SnapshotLoad::finish);
        let mut stream = self.template.sibling(&self.name(id));
        let mut note = note.unwrap_or_else(CommitMetadata::first);
        let warn = |warning: &str| self.group.monitor().settings.warn(self.about(id, warning));
        match (&loaded, &note.snapshot) {
            (Some((_, Some(snapshot))), _) => {
                let warnings = stream
                    .restore(snapshot)
                    .map_err(|error| self.unrecoverable(id, &error.message))?;
                for warning in &warnings {
                    warn(&warning.message);
                }
            }
            (Some(_), Some(SnapshotPointer { topic, .. })) => {
                return Err(self.unrecoverable(
                    id,
                    &format!("its snapshot, which was in the topic `{topic}`, is missing"),
                ));
            }
            (Some((index, _)), None) if index.is_started && committed.is_none() => {
                return Err(self.unrecoverable(
                    id,
                    "the group has read it before, and its offset has expired or been deleted",
                ));
            }
            (Some(_), None) if is_foreign => warn(&format!(
                "another program set its offset, {next}, so no runs are open"
            )),
            (None, Some(_)) => {
                warn("no pattern is left, so its open runs are dropped");
                note = CommitMetadata {
                    timestamp: note.timestamp,
                    ..CommitMetadata::default()
                };
            }
            (_, None) => {}
        }
        let end = self
            .ends
            .map_or(i64::MAX, |ends| ends.get(id as usize).copied().unwrap_or(0));
        Ok(InputPartition::new(
            stream,
            next,
            end,
            committed,
            note,
            loaded.map(|(index, _)| index),
        ))
    }

    fn name(&self, id: i32) -> String {
        format!("{}/{id}", self.group.monitor().address.topic)
    }

    fn about(&self, id: i32, cause: &str) -> Diagnostic {
        self.group
            .monitor()
            .error(&format!("partition {id}"), cause)
    }

    fn unrecoverable(&self, id: i32, cause: &str) -> Diagnostic {
        let group = spelling("group").unwrap_or_else(|| "group".into());
        self.about(id, cause).help(format!(
            "a new `{group}` starts at the earliest record, with no open runs"
        ))
    }
}
