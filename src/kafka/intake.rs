//! Gives what was polled to its partitions, and sees to bad records.

use std::collections::BTreeMap;

use super::client::Listener;
use super::handful::{Handful, Polled};
use super::partition::Partition;
use super::{BadRecords, ConsumerOptions, Producer};
use crate::syntax::Diagnostic;
use crate::value::printable;

const ADVICE: &str = "`--dead-letter TOPIC` keeps such records, and goes on";

pub(super) struct Intake<'a> {
    pub partitions: &'a mut BTreeMap<i32, Partition>,
    pub listener: &'a Listener,
    pub dead_letters: Option<&'a Producer>,
    pub options: &'a ConsumerOptions,
    /// Whether each partition has an offset to stop at.
    pub has_ends: bool,
}

impl Intake<'_> {
    /// Stops at a bad record that has nowhere to go, and says what is wrong with it.
    pub fn take(&mut self, handfuls: impl IntoIterator<Item = Handful>) -> Result<Option<Diagnostic>, Diagnostic> {
        for handful in handfuls {
            for polled in handful.iter() {
                match polled {
                    Polled::Record(record) if let Some(partition) = self.partitions.get_mut(&record.partition) => {
                        let Err(fault) = partition.take(&record) else { continue };
                        let place = format!("partition {}, offset {}", record.partition, record.offset);
                        let error = self.listener.error(&place, printable(&fault.cause));
                        match (self.dead_letters, &self.options.bad_records) {
                            (Some(topic), _) => {
                                topic.send_refused(&self.options.from.topic, &record, &error.message)?
                            }
                            (None, BadRecords::Skip) => self.listener.settings.warn(error),
                            (None, _) => return Ok(Some(error.help(ADVICE))),
                        }
                        partition.pass_over(record.offset, &fault);
                    }
                    // The last offsets need not be records.
                    Polled::End(id, position) if let Some(partition) = self.partitions.get_mut(&id) => {
                        partition.pass(if self.has_ends { partition.end } else { position.unwrap_or_default() });
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}
