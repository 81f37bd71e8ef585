//! Kafka topics as the source and the sink of a [`Stream`](crate::stream::Stream).
//!
//! Delivery is at least once. A checkpoint has three steps, and a crash between any two loses nothing:
//!
//! 1. The brokers acknowledge all outputs so far, and a snapshot of each partition that has changed.
//! 2. The group commits each partition's offset, with a pointer to its snapshot.
//! 3. Older snapshots are deleted.
//!
//! The brokers refuse the commit of a member that has been replaced, so only a partition's owner gets to step 3.

mod address;
mod batch;
mod client;
mod commit;
mod consumer;
mod dispatcher;
mod group;
mod options;
mod partition;
mod producer;
mod settings;
mod store;
mod takeover;

pub use address::Address;
pub use consumer::Consumer;
pub use options::{BadRecords, ConsumerOptions, Until};
pub use producer::Producer;
pub use settings::{ClientNotice, ClientSettings};
