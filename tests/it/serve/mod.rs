//! `verdict serve`, through the real binary and real connections on loopback.

mod actions;
mod broken_rules;
#[cfg(unix)]
mod damage;
mod durability;
mod epl;
mod failures;
mod format;
mod guards;
mod harness;
mod library;
mod messages;
mod retries;
mod routes;
mod rules;
