//! Statuses where the reader of the output has gone.
