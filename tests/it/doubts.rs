//! Doubt in streams, patterns and EPL.
