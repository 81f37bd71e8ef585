//! Works out once what would come out the same again: for each record, or for each element of a list.
//!
//! The tree stays as it was written, so explanations, coverage and the solver see every node. `plan` only notes on a
//! node what its result depends on. The node is still evaluated in its place, when it is first reached, and its result
//! serves again only while those inputs are the very same values. An observer that records or counts answers is
//! shown every evaluation. The budget counts the work that is done, and not the work that is saved.

mod plan;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::evaluate::Evaluator;
use super::{Gap, Node, Outcome};
use crate::limits::REUSED_BYTES;
use crate::value::Value;

pub(super) use plan::Planner;

/// Loops that have taken no more turns than this keep nothing, since that would cost more than it saves.
const FEW_TURNS: usize = 8;

/// A result that is no larger is always kept.
const SMALL_BYTES: usize = 1024;

/// How a node's result may be used again.
#[derive(Debug)]
pub(crate) struct Reuse {
    /// The parameters that it reads, if it may run in a loop that leaves them as they are.
    locals: Option<Vec<usize>>,
    constant: Option<ConstantResult>,
}

/// The result of a node that reads no record, which all threads share.
#[derive(Debug)]
struct ConstantResult {
    /// The slots of the `$val`s that it reads, and what they hold unless something overrides them.
    vals: Vec<(usize, Value<'static>)>,
    /// It is none where each evaluation has something to report, or the result is too large to keep.
    value: OnceLock<Option<Value<'static>>>,
    /// The size of all such results in the program.
    kept_bytes: Arc<AtomicUsize>,
}

/// What one evaluation has kept.
#[derive(Default)]
pub(super) struct Kept<'a> {
    /// By the address of their node.
    results: HashMap<usize, LoopResult<'a>>,
    bytes: usize,
    /// It is there while a constant result is being worked out.
    reports: Option<Reports>,
}

#[derive(Default)]
struct LoopResult<'a> {
    latest: Option<Evaluation<'a>>,
    /// How many results in a row were never used again.
    wasted: u32,
    /// How many evaluations are to pass before another is kept.
    pause: usize,
}

struct Evaluation<'a> {
    inputs: SmallVec<[Value<'a>; 2]>,
    outcome: Outcome<'a>,
    doubt: Option<Gap<'a>>,
    bytes: usize,
}

/// What an observer has been told that it would have to hear for each record.
#[derive(Default)]
struct Reports {
    has_doubted: bool,
    /// For the address of each key or index, whether it was ever found. One that never was may be misspelt.
    is_found: HashMap<usize, bool>,
}

impl Reports {
    fn are_harmless(&self) -> bool {
        !self.has_doubted && self.is_found.values().all(|is_found| *is_found)
    }
}

impl<'a> Evaluator<'a, '_> {
    /// The outcome of a node that has a plan for reuse.
    #[inline(never)]
    pub fn reusing(&mut self, node: &'a Node, reuse: &'a Reuse) -> Outcome<'a> {
        if let Some(constant) = &reuse.constant
            && self.has_usual_vals(constant)
        {
            match constant.value.get() {
                Some(Some(value)) => return Ok(value.borrowed()),
                None if self.reports().is_none() => return self.keep_constant(node, constant),
                _ => {}
            }
        }
        match &reuse.locals {
            Some(locals) if self.turns > FEW_TURNS => self.reuse_in_loop(node, locals),
            _ => self.compute_afresh(node),
        }
    }

    /// Forgets the results so far, since a capture or a message may have changed what a slot holds.
    #[inline]
    pub fn forget_results(&mut self) {
        self.kept = None;
    }

    pub fn note_doubt(&mut self) {
        if let Some(reports) = self.reports() {
            reports.has_doubted = true;
        }
    }

    #[inline]
    pub fn note_lookup(&mut self, node: &Node, is_found: bool) {
        if let Some(reports) = self.reports() {
            *reports.is_found.entry(address(node)).or_default() |= is_found;
        }
    }

    #[inline]
    fn reports(&mut self) -> Option<&mut Reports> {
        self.kept.as_mut()?.reports.as_mut()
    }

    fn has_usual_vals(&mut self, constant: &ConstantResult) -> bool {
        let mut vals = constant.vals.iter();
        vals.all(|(slot, usual)| {
            self.env
                .load(*slot)
                .is_some_and(|own| own.is_copy_of(usual))
        })
    }

    /// The outcome of a node, and the doubt that it has added.
    fn compute_apart(&mut self, node: &'a Node) -> (Outcome<'a>, Option<Gap<'a>>) {
        let outer = self.doubt.take();
        let outcome = self.compute_afresh(node);
        let doubt = self.doubt;
        self.doubt = outer.or(doubt);
        (outcome, doubt)
    }

    #[cold]
    fn keep_constant(&mut self, node: &'a Node, constant: &ConstantResult) -> Outcome<'a> {
        let kept = self.kept.get_or_insert_default();
        // A result from before would hide what its evaluation had reported.
        kept.results.clear();
        kept.bytes = 0;
        kept.reports = Some(Reports::default());
        let (outcome, doubt) = self.compute_apart(node);
        let reports = self.kept.as_mut().and_then(|kept| kept.reports.take());
        // A limit may have been passed through the fault of the record.
        if self.fatal_gap.is_none() {
            constant.value.get_or_init(|| {
                let value = outcome.as_ref().ok()?;
                let is_plain = doubt.is_none() && reports?.are_harmless();
                let is_kept = is_plain && constant.take_room(value.footprint().bytes);
                if is_kept {
                    Some(value.clone().into_owned())
                } else {
                    None
                }
            });
        }
        outcome
    }

    fn reuse_in_loop(&mut self, node: &'a Node, locals: &[usize]) -> Outcome<'a> {
        let inputs = locals.iter().map(|index| &self.locals[self.base + index]);
        let kept = self.kept.get_or_insert_default();
        let result = kept.results.entry(address(node)).or_default();
        if let Some(latest) = &result.latest
            && (inputs.clone().zip(&latest.inputs))
                .all(|(input, old)| input.as_ref().is_ok_and(|own| own.is_copy_of(old)))
        {
            result.wasted = 0;
            self.doubt = self.doubt.or(latest.doubt);
            return latest.outcome.clone();
        }
        // Keeping an input has a cost: an accumulator that is shared can no longer grow in place.
        if let Some(stale) = result.latest.take() {
            kept.bytes -= stale.bytes;
            result.pause = (1 << result.wasted.min(30)) / 4;
        }
        if result.pause > 0 {
            result.pause -= 1;
            return self.compute_afresh(node);
        }
        let Ok(inputs) = inputs.cloned().collect() else {
            return self.compute_afresh(node);
        };
        let (outcome, doubt) = self.compute_apart(node);
        let bytes = outcome.as_ref().map_or(0, |value| value.footprint().bytes);
        let kept = self.kept.get_or_insert_default();
        if self.fatal_gap.is_none() && (bytes <= SMALL_BYTES || kept.bytes + bytes <= REUSED_BYTES)
        {
            kept.bytes += bytes;
            let result = kept.results.entry(address(node)).or_default();
            result.wasted += 1;
            result.latest = Some(Evaluation {
                inputs,
                outcome: outcome.clone(),
                doubt,
                bytes,
            });
        }
        outcome
    }
}

impl ConstantResult {
    fn take_room(&self, bytes: usize) -> bool {
        let grown = |kept: usize| kept.checked_add(bytes).filter(|all| *all <= REUSED_BYTES);
        bytes <= SMALL_BYTES
            || self
                .kept_bytes
                .fetch_update(Relaxed, Relaxed, grown)
                .is_ok()
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}
