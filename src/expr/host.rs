//! What an evaluation asks of its surroundings, and what it tells them.

use jiff::Timestamp;

use super::{Evaluated, Gap, Node, Outcome, Slot};
use crate::budget::Budget;
use crate::value::{Object, Value};

/// Where the data comes from.
pub(crate) trait Env<'a> {
    /// The value of one of the program's slots, or none if it is absent.
    fn load(&mut self, slot: usize) -> Option<Value<'a>>;

    /// Stands in where `load` gave none for a slot that is not merely absent: a value that rests on a
    /// doubt, or another kind of gap. So the quick paths, which need a value, never meet either.
    #[inline]
    fn load_unsure(&mut self, _node: &'a Node, _slot: usize) -> Option<Evaluated<'a>> {
        None
    }

    fn now(&mut self) -> Timestamp;

    /// The budget of the send that this evaluation is part of. With none, the evaluation has its own.
    #[inline]
    fn budget(&self) -> Option<&Budget> {
        None
    }

    /// A path that is there and is spelt nearly as the absent one is.
    fn near(&mut self, _slot: &Slot) -> Option<String> {
        None
    }

    /// Whether the object that holds a slot has this other key.
    fn has_beside(&mut self, _slot: &Slot, _key: &str) -> bool {
        false
    }

    fn uuid(&mut self) -> uuid::Uuid {
        uuid::Uuid::new_v4()
    }

    /// Takes a named group of `~=` or a capture of `~path`, if the compiler was asked to keep them.
    fn capture(&mut self, _name: &str, _value: Value<'a>) {}

    /// Sends the message of a `Code::Send` and gives its payload. A failure ends the evaluation.
    /// `doubt` is that of the arguments.
    fn send(
        &mut self,
        call: &'a Node,
        _name: &'a str,
        _arguments: Object<'a>,
        _doubt: Option<Gap<'a>>,
    ) -> Evaluated<'a> {
        Evaluated {
            outcome: Err(Gap::new(super::GapKind::SendFailed, call)),
            doubt: None,
        }
    }
}

/// No data, for working out constants.
pub(super) struct NoData(pub Timestamp);

impl<'a> Env<'a> for NoData {
    fn load(&mut self, _slot: usize) -> Option<Value<'a>> {
        None
    }

    fn now(&mut self) -> Timestamp {
        self.0
    }
}

/// Watches an evaluation. `()` watches nothing.
pub(crate) trait Observer<'a> {
    /// Whether `enter`, `bound` and `leave` are called.
    #[inline]
    fn records(&self) -> bool {
        false
    }

    fn enter(&mut self, _node: &'a Node) {}

    /// The body that is entered next is for this element.
    fn bound(&mut self, _element: &Value<'a>) {}

    fn leave(&mut self, _node: &'a Node, _outcome: &Outcome<'a>, _doubt: Option<Gap<'a>>) {}

    /// A condition came out this way.
    #[inline]
    fn answered(&mut self, _node: &'a Node, _holds: bool) {}

    /// Whether it counts what `answered` says, so that a table is to test all of its cells.
    #[inline]
    fn counts_answers(&self) -> bool {
        false
    }

    /// A call of a table takes the output of this row. One that records is also shown the nearest row, where none holds.
    #[inline]
    fn chose(&mut self, _call: &'a Node, _row: &'a Node) {}

    /// A key beyond a slot was not in this value.
    #[inline]
    fn lacked(&mut self, _node: &'a Node, _container: &Value<'a>, _key: &str) {}

    /// A key or index, beyond a slot, was there.
    #[inline]
    fn found(&mut self, _node: &'a Node) {}

    /// A slot, key or index was absent. `near` looks for a near spelling, which is slow.
    #[inline]
    fn missed(&mut self, _node: &'a Node, _near: &mut dyn FnMut() -> Option<String>) {}

    /// A test met a gap, whether or not that leaves the whole answer doubtful.
    #[inline]
    fn doubted(&mut self, _gap: Gap<'a>) {}
}

impl Observer<'_> for () {}
