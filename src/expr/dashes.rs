//! Keys with a dash in them, such as `retry-2`, which would be read as subtractions.

use super::evaluate::Evaluator;
use super::{Code, Gap, GapKind, Node, Outcome};
use crate::syntax::{Expr, Op, word_characters};

/// A key that a path and what follows it would spell.
#[derive(Debug)]
pub(crate) struct DashedKey {
    pub key: String,
    /// This node stands for the whole spelling, and is never evaluated.
    blamed: Node,
}

/// Adds a check to a path that a minus and a word follow with no space between.
pub(super) fn guarded(path: Node, expr: &Expr) -> Node {
    let (Op::Name(last) | Op::Key(last), Code::Slot(_) | Code::Key(_)) = (&expr.op, &path.code)
    else {
        return path;
    };
    if !expr.span.text().ends_with(last.as_str()) {
        return path;
    }
    let source = expr.span.source();
    let start = expr.span.start();
    let key_start = expr.span.end() - last.len();
    let mut end = expr.span.end();
    let mut keys = Vec::new();
    while let Some(word) = source.text()[end..]
        .strip_prefix('-')
        .map(word_characters)
        .filter(|word| !word.is_empty())
    {
        end += 1 + word.len();
        let blamed = Node::new(
            Code::Const(Default::default()),
            Vec::new(),
            source.span(start, end),
        );
        keys.push(DashedKey {
            key: source.text()[key_start..end].into(),
            blamed,
        });
    }
    if keys.is_empty() {
        return path;
    }
    let span = path.span.clone();
    Node::new(Code::Undashed(keys), vec![path], span)
}

impl<'a> Evaluator<'a, '_> {
    /// The value of a path, unless the object that holds it has one of the keys.
    pub fn undashed(&mut self, path: &'a Node, keys: &'a [DashedKey]) -> Outcome<'a> {
        let present = match &path.code {
            Code::Slot(slot) => keys
                .iter()
                .find(|dashed| self.env.has_beside(&self.program.slots[*slot], &dashed.key)),
            Code::Key(key) => {
                let container = self.value(&path.operands[0])?;
                match keys
                    .iter()
                    .find(|dashed| container.get(&dashed.key).is_some())
                {
                    None => return self.key_of(path, &container, key),
                    present => present,
                }
            }
            _ => None,
        };
        match present {
            Some(dashed) => Err(Gap::new(GapKind::DashedKey, &dashed.blamed)),
            None => self.compute_quietly(path),
        }
    }
}
