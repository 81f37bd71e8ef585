//! What an expression reads from its surroundings.

/// The constant start of a path: where it starts, and then object keys only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub keys: Vec<String>, // BRIDGE: write keys()
    pub on_this: bool,     // BRIDGE: write kind() == SlotKind::This, and Slot::new
    pub is_val: bool,      // BRIDGE: write kind() == SlotKind::Val, and Slot::new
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
    // BRIDGE: once no other file names the booleans, store `kind` in their place and drop the number from `keys`.
    pub fn new(kind: SlotKind, mut keys: Vec<String>) -> Slot {
        if let SlotKind::Supplied(number) = kind {
            keys.insert(0, number.to_string());
        }
        let on_this = matches!(kind, SlotKind::This | SlotKind::Supplied(_));
        let is_val = matches!(kind, SlotKind::Val | SlotKind::Supplied(_));
        Slot { keys, on_this, is_val }
    }

    #[inline]
    pub fn kind(&self) -> SlotKind {
        match (self.on_this, self.is_val) {
            (false, false) => SlotKind::Name,
            (true, false) => SlotKind::This,
            (false, true) => SlotKind::Val,
            (true, true) => SlotKind::Supplied(self.keys[0].parse().unwrap_or_default()),
        }
    }

    #[inline]
    pub fn keys(&self) -> &[String] {
        &self.keys[usize::from(self.on_this && self.is_val)..]
    }

    /// The same path with another last key.
    pub fn beside(&self, key: &str) -> Slot {
        let mut keys = self.keys().to_vec();
        keys.pop();
        keys.push(key.into());
        Slot::new(self.kind(), keys)
    }
}
