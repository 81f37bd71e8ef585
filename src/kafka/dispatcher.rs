//! Gives what was polled to its partitions, and sees to bad records.

use std::collections::BTreeMap;

use super::batch::{Polled, RecordBatch};
use super::client::ClientMonitor;
use super::partition::InputPartition;
use super::{BadRecords, ConsumerOptions, Producer};
use crate::settings::spelling;
use crate::syntax::Diagnostic;
use crate::value::printable;

pub(super) struct Dispatcher<'a> {
    pub partitions: &'a mut BTreeMap<i32, InputPartition>,
    pub monitor: &'a ClientMonitor,
    pub dead_letters: Option<&'a Producer>,
    pub options: &'a ConsumerOptions,
    /// Whether each partition has an offset to stop at.
    pub has_ends: bool,
}

impl Dispatcher<'_> {
    /// Stops at a bad record that has nowhere to go, and says what is wrong with it.
    pub fn take(
        &mut self,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        for batch in batches {
            for polled in batch.iter() {
                match polled {
                    Polled::Record(record)
                        if let Some(partition) = self.partitions.get_mut(&record.partition) =>
                    {
                        let Err(bad) = partition.take(&record) else {
                            continue;
                        };
                        let place =
                            format!("partition {}, offset {}", record.partition, record.offset);
                        let error = self.monitor.error(&place, printable(&bad.cause));
                        match (self.dead_letters, &self.options.bad_records) {
                            (Some(topic), _) => topic.send_dead_letter(
                                &self.options.from.topic,
                                &record,
                                batch.headers_of(&record),
                                partition.stamp_of(&record),
                                &error.message,
                            )?,
                            (None, BadRecords::Skip) => self.monitor.settings.warn(error),
                            (None, _) => return Ok(Some(with_advice(error))),
                        }
                        partition.pass_over(&record, &bad);
                    }
                    // The last offsets need not be records.
                    Polled::End(id, position)
                        if let Some(partition) = self.partitions.get_mut(&id) =>
                    {
                        partition.pass(if self.has_ends {
                            partition.end
                        } else {
                            position.unwrap_or_default()
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}

fn with_advice(error: Diagnostic) -> Diagnostic {
    match spelling("dead_letter") {
        Some(setting) => error.help(format!("`{setting} TOPIC` keeps such records, and goes on")),
        None => error,
    }
}
