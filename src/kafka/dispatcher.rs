//! Gives what was polled to its partitions, and sees to bad records.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use super::batch::{ConsumedRecord, Polled, RecordBatch};
use super::client::ClientMonitor;
use super::partition::InputPartition;
use super::{BadRecords, ConsumerOptions, Producer};
use crate::settings::spelling;
use crate::syntax::Diagnostic;
use crate::value::printable;

/// No more records are taken while the outcomes that are still to be passed on are this large.
const HELD_BYTES: usize = 16 << 20;

pub(super) struct Dispatcher<'a> {
    pub partitions: &'a mut BTreeMap<i32, InputPartition>,
    pub monitor: &'a ClientMonitor,
    pub dead_letters: Option<&'a Producer>,
    pub options: &'a ConsumerOptions,
    /// Whether each partition has an offset to stop at.
    pub has_ends: bool,
    pub untaken: &'a mut Vec<RecordBatch>,
    /// This tells the thread that polls to stop.
    pub is_full: &'a AtomicBool,
}

impl Dispatcher<'_> {
    /// Takes records until their outcomes are too large to hold more, and keeps the rest in `untaken`.
    ///
    /// It stops at a bad record that has nowhere to go, and says what is wrong with it.
    pub fn take(
        &mut self,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let mut bytes = 0;
        let mut batches = batches.into_iter();
        while let Some(mut batch) = batches.next() {
            let mut taken = 0;
            for polled in batch.iter() {
                match polled {
                    Polled::Record(record) => {
                        if let Some(error) = self.take_record(&record, &batch, &mut bytes)? {
                            return Ok(Some(error));
                        }
                    }
                    Polled::End(id, position) => self.take_end(id, position),
                }
                taken += 1;
                if bytes >= HELD_BYTES {
                    break;
                }
            }
            if bytes >= HELD_BYTES {
                self.is_full.store(true, Ordering::Relaxed);
                batch.drop_first(taken);
                self.untaken.push(batch);
                self.untaken.extend(&mut batches);
                break;
            }
        }
        Ok(None)
    }

    /// Adds the size of the record's outcome to `bytes`.
    #[inline]
    fn take_record(
        &mut self,
        record: &ConsumedRecord<&[u8]>,
        batch: &RecordBatch,
        bytes: &mut usize,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let Some(partition) = self.partitions.get_mut(&record.partition) else {
            return Ok(None);
        };
        let before = partition.stream.pending_bytes();
        if let Err(bad) = partition.take(record) {
            let place = format!("partition {}, offset {}", record.partition, record.offset);
            let error = self.monitor.error(&place, printable(&bad.cause));
            match (self.dead_letters, &self.options.bad_records) {
                (Some(topic), _) => topic.send_dead_letter(
                    &self.options.from.topic,
                    record,
                    batch.headers_of(record),
                    partition.stamp_of(record),
                    &error.message,
                )?,
                (None, BadRecords::Skip) => self.monitor.settings.warn(error),
                (None, _) => return Ok(Some(with_advice(error))),
            }
            partition.pass_over(record, &bad);
        }
        *bytes += partition.stream.pending_bytes() - before;
        Ok(None)
    }

    /// The last offsets need not be records.
    fn take_end(&mut self, id: i32, position: Option<i64>) {
        if let Some(partition) = self.partitions.get_mut(&id) {
            partition.pass(if self.has_ends {
                partition.end
            } else {
                position.unwrap_or_default()
            });
        }
    }
}

fn with_advice(error: Diagnostic) -> Diagnostic {
    match spelling("dead_letter") {
        Some(setting) => error.help(format!("`{setting} TOPIC` keeps such records, and goes on")),
        None => error,
    }
}
