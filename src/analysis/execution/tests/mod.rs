//! Holds symbolic execution against the real engine.

mod generate;
mod oracle;
