//! What is stored of an EPL statement after the body of its envelope.

use serde::{Deserialize, Serialize};

use super::SavedValue;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTail {
    /// Each has its partition's key. Those that end at one instant are in the order in which they give their rows.
    pub batches: Vec<(SavedValue, SavedBatch)>,
    /// For `output first`: a partition's key, a group's key, and the time or the count that ends its pause.
    pub pauses: Vec<(SavedValue, SavedValue, i128)>,
    pub rounded_keys: Vec<SavedRoundedKey>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedBatch {
    pub end: i128,
    pub events: Vec<SavedValue>,
    /// One event of each group that the batch before had.
    pub previous: Vec<SavedValue>,
}

/// A key that the first release stored rounded.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedRoundedKey {
    /// A group's key has its partition's here, and a partition's has none.
    pub partition: Option<SavedValue>,
    pub rounded: SavedValue,
    /// The key that has taken it over.
    pub owner: Option<SavedValue>,
}
