//! The formats.

pub(super) mod csv;
pub(super) mod json;
pub(super) mod yaml;
