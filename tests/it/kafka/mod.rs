//! The binary against librdkafka's mock cluster, which each test starts on loopback.

mod cluster;
mod mistakes;
mod recovery;
mod stored;
mod topics;
