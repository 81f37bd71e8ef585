//! What tells a record from another that once had its offset, in a topic that has since been made anew.
//!
//! A stream's ids come from offsets alone, so each is mixed with a stamp. An output has the stamp of the record whose
//! arrival brought it about. If the clock did that, it has the stamp of the last record's timestamp, which each commit
//! keeps. Neither depends on how records fell into batches, so every owner of a partition gives the same ids.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::batch::ConsumedRecord;
use crate::events::derived_identity;

#[derive(Clone, Copy)]
pub(super) struct Stamp(u128);

impl Stamp {
    /// The value counts too, since a topic that is loaded again may have its old timestamps.
    pub fn of_record(record: &ConsumedRecord<&[u8]>) -> Self {
        let seed = record.milliseconds.unwrap_or_default().cast_unsigned();
        Stamp(xxh3_128_with_seed(record.payload.unwrap_or_default(), seed))
    }

    pub fn of_timestamp(milliseconds: i64) -> Self {
        Stamp(milliseconds.cast_unsigned().into())
    }
}

/// Mixes a stamp into an id. A partition that the first release committed has no stamps, and keeps its ids.
pub(super) fn stamped(id: u128, stamp: Option<Stamp>) -> u128 {
    match stamp {
        Some(Stamp(stamp)) => derived_identity(id, stamp),
        None => id,
    }
}
