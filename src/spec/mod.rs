//! Compiles specs.

pub(crate) mod queries;
