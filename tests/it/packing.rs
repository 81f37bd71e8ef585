//! Reading compressed input.
