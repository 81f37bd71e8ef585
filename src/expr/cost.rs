//! What the operations on large values cost, and how the evaluator keeps to its budget.

use super::evaluate::Evaluator;
use super::{Function, Gap, GapKind, Node, Prepared};
use crate::budget::{self, Charge};
use crate::limits::{BUILT_BYTES, BUILT_ITEMS, STEP_BYTES};
use crate::syntax::Type;
use crate::value::{CachePurpose, Value};

/// What `sort` and `unique` need for each element: its copy, its rank or hash, and its place in the result.
pub(super) const SORTED_BYTES: usize = 160;

/// What one part of a split text, or one value of parsed JSON, takes.
const PART_BYTES: usize = 112;

/// A call whose arguments are no larger can build nothing that is worth reserving memory for.
const SMALL_CALL_BYTES: usize = 2048;

impl<'a> Evaluator<'a, '_> {
    /// Counts one turn of a loop or one call, and stops them all after a fatal gap.
    #[inline]
    pub fn step(&mut self, node: &'a Node) -> Result<(), Gap<'a>> {
        budget::spend(STEP_BYTES);
        self.check_budget(node)?;
        self.fatal_gap.map_or(Ok(()), Err)
    }

    /// Ends the evaluation if it is past its budget.
    #[inline]
    pub fn check_budget(&mut self, node: &'a Node) -> Result<(), Gap<'a>> {
        if budget::is_due() {
            self.report(node)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn report(&mut self, node: &'a Node) -> Result<(), Gap<'a>> {
        let budget = match self.env.budget() {
            Some(of_send) => of_send,
            None => self.own_budget.get_or_insert_default(),
        };
        budget.report().map_err(|exhausted| {
            *self
                .fatal_gap
                .get_or_insert(Gap::new(exhausted.into(), node))
        })
    }

    /// Sets memory aside for what `node` is about to build, until the charge is dropped.
    #[inline]
    pub fn reserve(&mut self, bytes: usize, node: &'a Node) -> Result<Charge, Gap<'a>> {
        let room = Charge::reserve(bytes);
        self.check_budget(node)?;
        Ok(room)
    }

    /// Sets memory aside for `left + right`, or for an object less some keys.
    pub fn reserve_sum(
        &mut self,
        left: &Value<'a>,
        right: &Value<'a>,
        node: &'a Node,
    ) -> Result<Charge, Gap<'a>> {
        let bytes = left.copy_bytes().saturating_add(right.copy_bytes());
        if bytes > BUILT_BYTES && !matches!(left, Value::Object(_)) {
            return Err(Gap::new(GapKind::TooLarge, node));
        }
        self.reserve(bytes, node)
    }

    /// Counts what a cast reads, and sets memory aside for what it builds.
    #[inline]
    pub fn reserve_cast(
        &mut self,
        value: &Value<'a>,
        to: Type,
        node: &'a Node,
    ) -> Result<Charge, Gap<'a>> {
        let bytes = match (to, value.as_str()) {
            (Type::String, None) => value.text_bytes(),
            (Type::Json | Type::Array, Some(json)) if json.len() > SMALL_CALL_BYTES => json
                .matches([',', ':', '[', '{'])
                .count()
                .saturating_mul(PART_BYTES),
            _ => 0,
        };
        budget::spend(value.as_str().map_or(0, str::len));
        self.reserve(bytes, node)
    }

    /// Counts what a built-in function reads, and sets memory aside for what it builds.
    #[inline]
    pub fn reserve_call(
        &mut self,
        function: &Function,
        values: &[Value<'a>],
        node: &'a Node,
    ) -> Result<Charge, Gap<'a>> {
        let bytes: usize = values.iter().map(|value| value.footprint().bytes).sum();
        if bytes <= SMALL_CALL_BYTES {
            return Ok(Charge::default());
        }
        budget::spend(bytes_read(function, values, node));
        self.reserve(bytes_needed(function, values), node)
    }
}

fn bytes_read(function: &Function, values: &[Value<'_>], node: &Node) -> usize {
    let is_built =
        matches!(values[0], Value::List(_) | Value::Object(_)) && values[0].json().is_none();
    match function.names[0] {
        "typeOf" | "first" => 0,
        "len" | "count" | "keys" | "values" | "last" if is_built => 0,
        "cidr"
            if let Value::List(list) = &values[1]
                && let Some(Some(_)) = list.cached::<Option<Prepared>>(CachePurpose::Networks) =>
        {
            values[0].footprint().bytes
        }
        // A constant pattern or list of networks was prepared once.
        _ => values
            .iter()
            .zip(&node.operands)
            .enumerate()
            .filter(|(position, (_, operand))| *position == 0 || operand.constant().is_none())
            .map(|(_, (value, _))| value.footprint().bytes)
            .sum(),
    }
}

/// The most memory that a call takes while it runs, where that can be much.
fn bytes_needed(function: &Function, values: &[Value<'_>]) -> usize {
    let first = &values[0];
    let text_at = |position: usize| values.get(position).map_or(0, Value::text_bytes);
    match (function.names[0], first) {
        ("sort" | "unique", Value::List(list)) => list.len().saturating_mul(SORTED_BYTES),
        ("reverse" | "median" | "percentile", _) => first.copy_bytes().saturating_mul(2),
        ("flatten", Value::List(list)) => list
            .iter()
            .map(|item| item.copy_bytes())
            .fold(first.copy_bytes(), usize::saturating_add)
            .min(BUILT_BYTES),
        ("len", Value::Object(_)) if first.json().is_none() => 0,
        ("len" | "keys" | "values", Value::Object(_)) => first.copy_bytes(),
        ("join", Value::List(list)) => {
            let joined = list
                .len()
                .saturating_mul(text_at(1))
                .saturating_add(text_at(0));
            // One element may be written out before the whole is found too long.
            joined.min(BUILT_BYTES).max(text_at(0))
        }
        ("split", _) => {
            let text = first.as_str().unwrap_or_default();
            let separator = values[1].as_str().unwrap_or_default();
            let parts = text.matches(separator).take(BUILT_ITEMS).count();
            // The parts of borrowed text are not copied.
            let is_borrowed = first.as_text().is_some_and(|text| text.is_borrowed());
            if is_borrowed {
                parts * size_of::<Value>()
            } else {
                parts * PART_BYTES + text.len()
            }
        }
        ("replaceAll", _) => text_at(0)
            .saturating_mul(text_at(2) + 1)
            .min(BUILT_BYTES)
            .saturating_add(text_at(2)),
        ("replaceFirst", _) => text_at(0).saturating_add(text_at(2)),
        ("urlencode", _) => text_at(0).saturating_mul(4),
        ("upper" | "lower" | "base64encode" | "base64decode", _) => text_at(0).saturating_mul(2),
        ("trim" | "substring" | "capture" | "urldecode", _) => text_at(0),
        _ => 0,
    }
}
