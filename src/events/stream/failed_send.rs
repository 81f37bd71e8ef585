//! A record, match or row on which a rule has failed, kept so that it can be sent through the rules again.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::{Message, Sender};
use crate::events::stored::SavedValue;
use crate::value::Value;

/// The service stores this in postcard, so the rules of `events::stored` hold here too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FailedSend {
    /// There is none for a record, which its source has.
    pub message: Option<SavedMessage>,
    /// What `now()` gave, in nanoseconds.
    time: i128,
    /// The messages that followed from it, and that the patterns have seen.
    pub(super) shown: Vec<ShownMessage>,
}

/// The message of a match or a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedMessage {
    pub name: String,
    pub arguments: SavedValue,
    is_data: bool,
}

/// A message's name, and a hash of its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct ShownMessage(String, u64);

impl FailedSend {
    pub(super) fn new(message: &Message<'_>, now: Timestamp, shown: Vec<ShownMessage>) -> Self {
        let saved = (message.sender == Sender::Pattern).then(|| SavedMessage {
            name: message.name.to_string(),
            arguments: SavedValue::new(&Value::Object(message.arguments.clone())),
            is_data: message.is_data,
        });
        FailedSend {
            message: saved,
            time: now.as_nanosecond(),
            shown,
        }
    }

    #[cfg(feature = "serve")]
    pub(super) fn time(&self) -> Timestamp {
        Timestamp::from_nanosecond(self.time).unwrap_or_default()
    }
}

#[cfg(feature = "serve")]
impl SavedMessage {
    /// Gives none if what was saved is damaged.
    pub(super) fn message(&self) -> Option<Message<'_>> {
        let Value::Object(arguments) = self.arguments.value()? else {
            return None;
        };
        Some(Message {
            is_data: self.is_data,
            sender: Sender::Pattern,
            ..Message::new(self.name.as_str(), arguments)
        })
    }
}

impl ShownMessage {
    pub fn of(message: &Message<'_>) -> Self {
        let arguments = Value::Object(message.arguments.clone()).to_string();
        ShownMessage(message.name.to_string(), xxh3_64(arguments.as_bytes()))
    }
}

/// Drops one of the messages for each that was shown: the same one, or else one of its name, since mending a rule may
/// have changed the arguments.
pub(super) fn drop_shown(messages: &mut Vec<Message<'static>>, shown: &[ShownMessage]) {
    let mut by_arguments = shown.iter().counts();
    let mut by_name = shown.iter().map(|own| own.0.as_str()).counts();
    let mut take_name = |name: &str| take_one(by_name.get_mut(name));
    messages.retain(|message| {
        let is_same = take_one(by_arguments.get_mut(&ShownMessage::of(message)));
        !(is_same && take_name(&message.name))
    });
    messages.retain(|message| !take_name(&message.name));
}

/// Lowers a count, unless it is absent or 0. Says whether it did.
fn take_one(count: Option<&mut usize>) -> bool {
    let Some(count) = count.filter(|count| **count > 0) else {
        return false;
    };
    *count -= 1;
    true
}
