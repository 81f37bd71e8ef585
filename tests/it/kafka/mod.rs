//! The binary against librdkafka's mock cluster, which each test starts on loopback.

mod cluster;
mod ids;
mod large_output;
mod logins;
mod mistakes;
mod outages;
mod records;
mod recovery;
mod stored;
mod topics;
