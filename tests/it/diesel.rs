//! Diesel's hooks and variables.
