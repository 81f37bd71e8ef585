//! Whether a value lies between two bounds.

use std::cmp::Ordering;

use super::evaluate::Evaluator;
use super::mismatch::incomparable;
use super::{Code, Compiler, Gap, Node};
use crate::syntax::{Diagnostic, Ends, Expr, Span, Test};
use crate::value::Value;
use crate::value::time::parse_time;

impl Compiler<'_> {
    /// Compiles `value in [low..high]`.
    pub(super) fn interval(
        &mut self,
        test: Test,
        value: &Expr,
        range: &Expr,
        ends: Ends,
        span: &Span,
    ) -> Node {
        if test.folds_case {
            let mistake = Diagnostic::new(span, "an interval does not fold case");
            return self.refuse(mistake.help("write `in`, with `lower(…)` for text"), span);
        }
        let value = self.value(value);
        let low = self.value(&range.operands[0]);
        let high = self.value(&range.operands[1]);
        // Text takes its order from the value, which may be a version or an address.
        let is_plain =
            |bound: &&Value<'_>| !matches!(bound, Value::Text(text) if parse_time(text).is_none());
        if let (Some(a), Some(b)) = (
            low.constant().filter(is_plain),
            high.constant().filter(is_plain),
        ) {
            let mistake = match a.order(b) {
                None => Some(incomparable(&low, a, &high, b).diagnostic(None)),
                Some(Ordering::Greater) => Some(
                    Diagnostic::new(&range.span, "this interval is empty")
                        .help("the lower bound comes first"),
                ),
                Some(_) => None,
            };
            if let Some(mistake) = mistake {
                return self.refuse(mistake, span);
            }
        }
        Node::new(
            Code::InRange {
                negated: test.negated,
                ends,
            },
            vec![value, low, high],
            span.clone(),
        )
    }
}

impl<'a> Evaluator<'a, '_> {
    pub fn is_in_interval(&mut self, node: &'a Node, ends: Ends) -> bool {
        self.lies_between(&node.operands, ends)
            .unwrap_or_else(|gap| self.doubtful(gap, false))
    }

    fn lies_between(&mut self, operands: &'a [Node], ends: Ends) -> Result<bool, Gap<'a>> {
        let value = self.value(&operands[0])?;
        let to_low = self.order_to_bound(&operands[0], &value, &operands[1])?;
        let to_high = self.order_to_bound(&operands[0], &value, &operands[2])?;
        let is_above = if ends.has_low {
            to_low.is_ge()
        } else {
            to_low.is_gt()
        };
        let is_below = if ends.has_high {
            to_high.is_le()
        } else {
            to_high.is_lt()
        };
        Ok(is_above && is_below)
    }

    #[inline]
    fn order_to_bound(
        &mut self,
        node: &'a Node,
        value: &Value<'a>,
        bound: &'a Node,
    ) -> Result<Ordering, Gap<'a>> {
        let limit = self.value(bound)?;
        value
            .order(&limit)
            .ok_or_else(|| incomparable(node, value, bound, &limit))
    }
}
