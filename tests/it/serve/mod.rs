//! `verdict serve`, through the real binary and real connections on loopback.

mod actions;
mod durability;
mod epl;
mod format;
mod guards;
mod harness;
mod library;
mod messages;
mod routes;
mod rules;
