//! Takes over partitions where the group's commits say, with the runs of their snapshots.

use itertools::Itertools;

use super::commit::{Commit, Note, Pointer};
use super::group::{Commits, Group};
use super::partition::Partition;
use super::store::{Loading, Store};
use crate::events::stream::Stream;
use crate::syntax::Diagnostic;

pub(super) struct Takeover<'a> {
    pub model: &'a Stream,
    pub group: &'a Group,
    pub group_name: &'a str,
    pub store: Option<&'a Store>,
    /// For each partition, the offset to stop at.
    pub ends: Option<&'a [i64]>,
}

/// What the group has of one partition.
struct Inheritance {
    id: i32,
    next: i64,
    committed: Option<Commit>,
    /// None without a commit of verdict's.
    note: Option<Note>,
    loading: Option<Loading>,
}

impl Takeover<'_> {
    pub fn of(&self, ids: &[i32], commits: &Commits) -> Result<Vec<(i32, Partition)>, Diagnostic> {
        let mut all: Vec<_> = ids.iter().map(|&id| self.inherit(id, commits.get(&id).cloned())).try_collect()?;
        self.store.iter().try_for_each(|store| store.load(all.iter_mut().filter_map(|own| own.loading.as_mut())))?;
        all.into_iter().map(|inheritance| Ok((inheritance.id, self.restore(inheritance)?))).collect()
    }

    fn inherit(&self, id: i32, committed: Option<Commit>) -> Result<Inheritance, Diagnostic> {
        let (low, high) =
            self.group.listener().insist("cannot find a partition's offsets", || self.group.extent(id))?;
        let next = committed.as_ref().map_or(low, |commit| commit.offset);
        if !(low..=high).contains(&next) {
            let cause = format!("the group is at offset {next}, and the topic now has only {low} to {high}");
            return Err(self.dead_end(id, &cause));
        }
        let note =
            committed.as_ref().map(Commit::note).transpose().map_err(|cause| self.dead_end(id, cause))?.flatten();
        let (prefix, pointer) =
            (format!("{}/{}/", self.group_name, self.name(id)), note.as_ref().and_then(|note| note.snapshot.as_ref()));
        let loading = self.store.map(|store| store.shelf(prefix, id, pointer));
        Ok(Inheritance { id, next, committed, note, loading })
    }

    fn restore(
        &self,
        Inheritance { id, next, committed, note, loading }: Inheritance,
    ) -> Result<Partition, Diagnostic> {
        let (is_foreign, loaded) = (committed.is_some() && note.is_none(), loading.map(Loading::finish));
        let (mut stream, mut note) = (self.model.sibling(&self.name(id)), note.unwrap_or_default());
        let warn = |warning: &str| self.group.listener().settings.warn(self.about(id, warning));
        match (&loaded, &note.snapshot) {
            (Some((_, Some(snapshot))), _) => {
                let warnings = stream.restore(snapshot).map_err(|error| self.dead_end(id, &error.message))?;
                warnings.iter().for_each(|warning| warn(&warning.message));
            }
            (Some(_), Some(Pointer { topic, .. })) => {
                return Err(self.dead_end(id, &format!("its snapshot, which was in the topic `{topic}`, is missing")));
            }
            (Some((shelf, _)), None) if shelf.is_started && committed.is_none() => {
                return Err(
                    self.dead_end(id, "the group has read it before, and its offset has expired or been deleted")
                );
            }
            (Some(_), None) if is_foreign => {
                warn(&format!("another program set its offset, {next}, so no runs are open"))
            }
            (None, Some(_)) => {
                warn("no pattern is left, so its open runs are dropped");
                note = Note::default();
            }
            (_, None) => {}
        }
        let end = self.ends.map_or(i64::MAX, |ends| ends.get(id as usize).copied().unwrap_or(0));
        Ok(Partition::new(stream, next, end, committed, note, loaded.map(|(shelf, _)| shelf)))
    }

    fn name(&self, id: i32) -> String {
        format!("{}/{id}", self.group.listener().address.topic)
    }

    fn about(&self, id: i32, cause: &str) -> Diagnostic {
        self.group.listener().error(&format!("partition {id}"), cause)
    }

    fn dead_end(&self, id: i32, cause: &str) -> Diagnostic {
        self.about(id, cause).help("a new `--group` starts at the earliest record, with no open runs")
    }
}
