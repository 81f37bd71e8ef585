//! In a log, `this` is easily taken for the line's text. It is the line's fields, so such a test is refused.

use super::JobError;
use crate::expr::{Code, Node, Program, SlotKind};
use crate::syntax::Verb;

/// Whether a node is the whole record.
pub(super) fn is_this(node: &Node, program: &Program) -> bool {
    let Some(slot) = node.slot().map(|slot| &program.slots[slot]) else {
        return false;
    };
    slot.keys().is_empty() && !matches!(slot.kind(), SlotKind::Supplied(_))
}

/// Whether these expressions, or a function of their program, have `this contains …`. On an object that looks up a
/// key, and so leaves no gap to tell of the mistake.
pub(crate) fn searches_this<'p>(
    roots: impl IntoIterator<Item = &'p Node>,
    program: &'p Program,
) -> bool {
    let roots = roots.into_iter().chain(program.bodies());
    let mut nodes = roots.flat_map(Node::descendants);
    nodes.any(|node| match (&node.code, &node.operands[..]) {
        (Code::Test(test), [left, ..]) => {
            test.test.verb == Verb::Contains && is_this(left, program)
        }
        _ => false,
    })
}

#[cold]
pub(crate) fn this_is_no_text() -> JobError {
    let cause = "in a log, `this` is a line's fields and not its text; write `@text` for the line, or `KEY is defined` for a key";
    JobError::End(cause.into())
}
