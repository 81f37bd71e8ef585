//! What the store holds of the service's state, which every later release must open.
//!
//! These types are plain data in postcard, which goes by position: to add, remove or move a field or a variant is a
//! new format. Times are milliseconds since the epoch.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::serve::action::Headers;

#[derive(Serialize, Deserialize)]
pub(in crate::serve) struct Snapshot {
    pub(super) clock: i64,
    pub(super) position: u64,
    pub(super) rules: SavedRules,
    /// The store has these in a table of their own.
    #[serde(skip)]
    pub held: HeldEvents,
}

/// The events that a lateness may be holding back, by position, with the headers of their requests.
pub(in crate::serve) type HeldEvents = HashMap<u64, (String, Headers), foldhash::fast::RandomState>;

#[derive(Serialize, Deserialize)]
pub(super) struct SavedRules {
    pub files: Vec<SavedFile>,
    /// Each posted rule has its name, its text and the time of its last change.
    pub posted: Vec<(String, String, i64)>,
    /// These two are snapshots in the formats of `events::stored`.
    pub stream: Vec<u8>,
    pub statements: Vec<u8>,
}

/// A spec file's name, path and text.
pub(super) type SavedFile = (String, Option<PathBuf>, String);

/// An entry of the log that follows the snapshot.
#[derive(Serialize, Deserialize)]
pub(in crate::serve) struct LogEntry {
    pub(super) at: i64,
    pub(super) input: LoggedInput,
}

#[derive(Serialize, Deserialize)]
pub(super) enum LoggedInput {
    Event(String),
    Tick,
    Amendment(Amendment),
}

/// A change of the posted rules, which happens whole or not at all.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::serve) struct Amendment {
    /// Each rule has its name and its text.
    pub put: Vec<(String, String)>,
    pub removed: Vec<String>,
}
