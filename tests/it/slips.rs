//! A story never passes on a slip.
