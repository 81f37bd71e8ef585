//! What an expression reads from its surroundings.

/// The constant start of a path: where it starts, and then object keys only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    kind: SlotKind,
    keys: Vec<String>,
}

/// Where a slot's path starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SlotKind {
    /// The first key names a variable, or else a field of the record or message.
    Name,
    /// The keys lead into the record or message, and never into a variable. There are none for `this` itself.
    This,
    /// The first key names a `$val` in a function, which no variable of its caller may replace.
    Val,
    /// The keys lead into the value that the host supplies by this number. `Op::Supplied` makes such a slot.
    Supplied(usize),
}

impl Slot {
    pub fn new(kind: SlotKind, keys: Vec<String>) -> Slot {
        Slot { kind, keys }
    }

    #[inline]
    pub fn kind(&self) -> SlotKind {
        self.kind
    }

    #[inline]
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// The same path with one more key.
    pub(super) fn child(mut self, key: &str) -> Slot {
        self.keys.push(key.into());
        self
    }

    /// The same path with another last key.
    pub fn beside(&self, key: &str) -> Slot {
        let mut keys = self.keys().to_vec();
        keys.pop();
        keys.push(key.into());
        Slot::new(self.kind(), keys)
    }
}
