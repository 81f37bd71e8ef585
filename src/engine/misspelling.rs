//! Tells an absent path that only chooses among rules from one that is a mistake.
//!
//! It is a mistake where it is a key that a `$val` lacks, or where the message or the `$val`s have a near
//! spelling of it.

use super::Variables;
use super::matching::StoppingDoubt;
use crate::expr::{Gap, GapKind, Node, Observer, Program};
use crate::spec::{SpecRule, root_name};

/// The absent paths that the tests of one condition met.
#[derive(Default)]
pub(super) struct Absences<'a> {
    gaps: Vec<Gap<'a>>,
    /// The near spellings of the paths beyond slots, which only the evaluation can find.
    beyond_slots: Vec<(&'a Node, Option<String>)>,
}

impl<'a> Observer<'a> for Absences<'a> {
    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        if node.slot().is_none()
            && !self
                .beyond_slots
                .iter()
                .any(|(known, _)| std::ptr::eq(*known, node))
        {
            self.beyond_slots.push((node, near()));
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        if gap.kind == GapKind::Absent
            && !self
                .gaps
                .iter()
                .any(|known| std::ptr::eq(known.node, gap.node))
        {
            self.gaps.push(gap);
        }
    }
}

impl<'a> Absences<'a> {
    /// The first that is a mistake.
    pub fn mistake(
        &self,
        rule: &SpecRule,
        program: &Program,
        scope: &Variables<'a>,
    ) -> Option<StoppingDoubt<'a>> {
        self.gaps.iter().find_map(|&gap| {
            let name = root_name(gap.node);
            let is_optional = scope.is_optional_input(name)
                || rule
                    .parameters()
                    .any(|own| own.is_optional && own.name == name);
            if is_optional && scope.argument(name).is_none() {
                return None;
            }
            let near = match gap.node.slot().map(|slot| &program.slots[slot]) {
                Some(slot) => scope.near_in_message(slot).or_else(|| scope.near_val(slot)),
                None => self
                    .beyond_slots
                    .iter()
                    .find(|(node, _)| std::ptr::eq(*node, gap.node))?
                    .1
                    .clone(),
            };
            if near.is_none() && !scope.is_within_val(gap.node) {
                return None;
            }
            Some(StoppingDoubt {
                gap,
                is_inherited: false,
                is_mistake: true,
                near,
            })
        })
    }
}
