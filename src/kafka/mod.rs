//! Kafka topics as the source and the sink of a [`Stream`](crate::stream::Stream).
//!
//! A [`Consumer`] is one member of a consumer group (`group`). Each `partition` that it is assigned has a stream of
//! its own, which `takeover` restores from the group's `commit` and from a snapshot in the state topic (`store`).
//! A [`Producer`] writes outputs, dead letters and snapshots. `codes` says which errors are retried, and `client` for how long.
//!
//! # The commit loop
//!
//! Each step of the consumer does the first of these that applies:
//!
//! - If it is to stop, it makes a last checkpoint and ends.
//! - If the group is rebalancing, it makes a checkpoint and gives partitions up, or takes new ones over.
//! - Otherwise it makes a checkpoint if one is due, polls a `batch`, and has the `dispatcher` give each record to its
//!   partition. It then sends the outputs, and hands the outcomes to its caller.
//!
//! No step starts while the caller has outcomes left to take, so a commit never covers a record that is not dealt with.
//!
//! Delivery is at least once. A checkpoint has three stages, and a crash between any two loses nothing:
//!
//! 1. The brokers acknowledge all outputs so far, and a snapshot of each partition that has changed.
//! 2. The group commits each partition's offset, with a pointer to its snapshot.
//! 3. Older snapshots are deleted.
//!
//! The brokers refuse the commit of a member that has been replaced, so only a partition's owner gets to stage 3.
//!
//! A commit that fails is usually not retried, since the next checkpoint makes up for it. The exception is a commit
//! that moves an idle partition's clock. That move must come at the same offset for every owner, so the consumer
//! retries until it knows whether the commit was made, and moves the clock only if it was.

mod address;
mod batch;
mod client;
mod codes;
mod commit;
mod consumer;
mod dispatcher;
mod frame;
mod group;
mod options;
mod partition;
mod producer;
mod settings;
mod stamp;
mod store;
mod takeover;

pub use address::Address;
pub use consumer::Consumer;
pub use options::{BadRecords, ConsumerOptions, Until};
pub use producer::Producer;
pub use settings::{ClientNotice, ClientSettings};
