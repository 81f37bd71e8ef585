//! What the group keeps of a partition: an offset, and a note in the commit's metadata.
//!
//! The note is `verdict/1 ` and JSON, a format that every later release must read. It stays far below the
//! 4,096 bytes that brokers allow, since its only text is a topic's name.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const MAGIC: &str = "verdict/";
const VERSION: &str = "1 ";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Commit {
    /// The offset of the next record to read.
    pub offset: i64,
    pub metadata: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct CommitMetadata {
    /// The state as it was before the record at the offset.
    pub snapshot: Option<SnapshotPointer>,
    #[serde(rename = "lull")]
    pub idle_start: Option<IdleStart>,
    /// The clock has moved on to this, in nanoseconds, since the snapshot and without a record.
    pub moved: Option<i128>,
    /// The timestamp of the last record that was taken, in milliseconds. The first release did not keep it, and a
    /// partition that it committed goes on without, so that outputs which are sent again keep their ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<i64>,
}

impl CommitMetadata {
    /// The note of a partition that verdict has not committed.
    pub fn first() -> Self {
        CommitMetadata {
            timestamp: Some(0),
            ..Self::default()
        }
    }
}

/// Where a snapshot is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SnapshotPointer {
    pub topic: String,
    pub partition: i32,
    /// No chunk of it, or of an older one that is still to be deleted, lies before this offset.
    pub from: i64,
    pub id: String,
    pub chunks: usize,
}

/// The stream's clock after its last record, and the wall clock then, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct IdleStart {
    clock: i128,
    wall: i128,
}

impl Commit {
    pub fn new(offset: i64, note: &CommitMetadata) -> Self {
        let json = serde_json::to_string(note).expect("plain data can be written to memory");
        Commit {
            offset,
            metadata: format!("{MAGIC}{VERSION}{json}"),
        }
    }

    /// Parses the metadata. It gives none where another program made the commit.
    pub fn note(&self) -> Result<Option<CommitMetadata>, &'static str> {
        let Some(versioned) = self.metadata.strip_prefix(MAGIC) else {
            return Ok(None);
        };
        let json = versioned
            .strip_prefix(VERSION)
            .ok_or("a later release of verdict made its commit")?;
        serde_json::from_str(json)
            .map(Some)
            .map_err(|_| "the metadata of its commit is damaged")
    }
}

impl IdleStart {
    pub fn new(clock: Timestamp, wall: Timestamp) -> Self {
        IdleStart {
            clock: clock.as_nanosecond(),
            wall: wall.as_nanosecond(),
        }
    }

    /// Where the clock stands at `now`, if it waits for `idle` and then keeps pace with the wall's.
    pub fn clock_at(self, now: Timestamp, idle: std::time::Duration) -> Option<Timestamp> {
        let beyond = now
            .as_nanosecond()
            .checked_sub(self.wall)?
            .checked_sub(idle.as_nanos().try_into().ok()?)?;
        if beyond <= 0 {
            return None;
        }
        Timestamp::from_nanosecond(self.clock.checked_add(beyond)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_first_format_opens() {
        let metadata = r#"verdict/1 {"snapshot":{"topic":"t","partition":2,"from":7,"id":"ab","chunks":3},"lull":{"clock":5,"wall":6},"moved":9}"#;
        let snapshot = Some(SnapshotPointer {
            topic: "t".into(),
            partition: 2,
            from: 7,
            id: "ab".into(),
            chunks: 3,
        });
        let note = CommitMetadata {
            snapshot,
            idle_start: Some(IdleStart { clock: 5, wall: 6 }),
            moved: Some(9),
            timestamp: None,
        };
        assert_eq!(
            Commit {
                offset: 0,
                metadata: metadata.into()
            }
            .note(),
            Ok(Some(note))
        );
    }

    #[test]
    fn the_longest_note_fits_a_commit() {
        let topic = "t".repeat(249);
        let id = "f".repeat(32);
        let snapshot = Some(SnapshotPointer {
            topic,
            partition: i32::MAX,
            from: i64::MAX,
            id,
            chunks: usize::MAX,
        });
        let note = CommitMetadata {
            snapshot,
            idle_start: Some(IdleStart::new(Timestamp::MIN, Timestamp::MIN)),
            moved: Some(i128::MIN),
            timestamp: Some(i64::MIN),
        };
        let commit = Commit::new(0, &note);
        assert!(commit.metadata.len() < 1024);
        assert_eq!(commit.note(), Ok(Some(note)));
    }

    #[test]
    fn an_idle_clock_trails_the_wall_clock() {
        let second = |count| Timestamp::from_second(count).unwrap();
        let idle_start = IdleStart::new(second(100), second(5000));
        let idle = Duration::from_secs(10);
        assert_eq!(idle_start.clock_at(second(5010), idle), None);
        assert_eq!(idle_start.clock_at(second(5013), idle), Some(second(103)));
    }
}
