//! Lowers the operators that the rule language lacks or reads otherwise: `+`, `||`, `between`, `like`, and the order of text.

use super::lower::{EplLowering, around, builtin, is_null, literal_text};
use crate::syntax::epl::Statement;
use crate::syntax::{Arithmetic, Diagnostic, Expr, Op, Span, Test, Type, Verb};
use crate::value::Value;

impl EplLowering<'_> {
    /// The evaluator's `+` also joins, so it is given only what it can add.
    pub fn arithmetic(&mut self, expr: &Expr, signs: &[Arithmetic]) -> Expr {
        let mut operands = self.values(&expr.operands);
        if signs.contains(&Arithmetic::Add) && !joins_text(expr) {
            operands = operands.into_iter().map(addend).collect();
        }
        Expr::new(expr.op.clone(), operands, expr.span.clone())
    }

    pub fn join(&mut self, parts: &[Expr], span: &Span) -> Expr {
        Expr::new(Op::Template, self.values(parts), span.clone())
    }

    /// As in Esper, a null makes it false, except that a value is `not between` an end that is null.
    pub fn between(&mut self, operands: &[Expr], is_negated: bool, span: &Span) -> Expr {
        let operands = self.values(operands);
        let mut nullable = Vec::new();
        for (place, operand) in operands.iter().enumerate() {
            if place == 0 || !operand.is_literal() {
                nullable.push(self.copy(operand));
            }
        }
        let subject = nullable.remove(0);
        let within = builtin("between", in_text_order(operands), span);
        let mut terms = vec![within];
        terms.extend(nullable.into_iter().map(|end| is_null(end, true)));
        if is_negated {
            terms = vec![around(Op::Not, all(terms, span))];
        }
        terms.push(is_null(subject, true));
        all(terms, span)
    }

    pub fn like(&mut self, operands: &[Expr], negated: bool, span: &Span) -> Expr {
        let escape = match operands.get(2) {
            None => Expr::literal("\\", span.clone()),
            Some(escape) if literal_text(escape).is_some_and(|text| text.chars().count() <= 1) => {
                escape.clone()
            }
            Some(escape) => {
                return self.refuse(
                    Diagnostic::new(&escape.span, "an escape is one character"),
                    span,
                );
            }
        };
        let text = around(Op::Cast(Type::String), self.value(&operands[0]));
        let pattern = around(Op::Cast(Type::String), self.value(&operands[1]));
        let regex = builtin("like", vec![pattern, escape], &operands[1].span);
        let test = Test {
            negated,
            ..Test::new(Verb::Matches)
        };
        Expr::new(Op::Test(test), vec![text, regex], span.clone())
    }
}

fn all(mut terms: Vec<Expr>, span: &Span) -> Expr {
    if terms.len() == 1 {
        terms.remove(0)
    } else {
        Expr::new(Op::And, terms, span.clone())
    }
}

fn addend(lowered: Expr) -> Expr {
    match lowered.op {
        Op::Literal(Value::Number(_)) | Op::Cast(Type::Float | Type::Int) | Op::Arithmetic(_) => {
            lowered
        }
        _ => {
            let span = lowered.span.clone();
            builtin("addend", vec![lowered], &span)
        }
    }
}

/// Whether this, as it is written, is a `+` that can only be meant to join.
fn joins_text(expr: &Expr) -> bool {
    let is_text = |operand: &Expr| match (&operand.op, &operand.operands[..]) {
        (Op::Literal(value), _) => value.as_str().is_some() && value.as_number().is_none(),
        (Op::Call { name, .. }, [_, to]) if name.text.eq_ignore_ascii_case("cast") => {
            let name = to.dotted().and_then(|mut words| words.pop());
            name.is_some_and(|name| name.eq_ignore_ascii_case("string"))
        }
        _ => false,
    };
    matches!(&expr.op, Op::Arithmetic(signs) if signs.contains(&Arithmetic::Add))
        && expr.operands.iter().any(is_text)
}

/// Refuses a `+` on text in a new statement. One in a snapshot must still open, so lowering lets it join.
pub(super) fn refuse_text_sums(statement: &Statement) -> impl Iterator<Item = Diagnostic> {
    let written = statement.conditions().into_iter().chain(statement.values());
    written
        .flat_map(Expr::descendants)
        .filter(|part| joins_text(part))
        .map(|sum| {
            Diagnostic::new(&sum.span, "`+` adds numbers, and this has text in it")
                .help("write `||` to join texts, or `cast(x, double)` to add")
        })
}

/// Whether the statement has made text of this, whatever it spells.
pub(super) fn is_text(lowered: &Expr) -> bool {
    matches!(lowered.op, Op::Cast(Type::String) | Op::Template)
}

/// Whether one of these was made text, and the others are text or null too.
pub(super) fn are_texts<'e>(mut lowered: impl Iterator<Item = &'e Expr> + Clone) -> bool {
    lowered.clone().any(is_text) && lowered.all(|own| is_text(own) || is_text_constant(own))
}

fn is_text_constant(lowered: &Expr) -> bool {
    match &lowered.op {
        Op::Sure => matches!(lowered.operands[0].op, Op::Literal(Value::Null)),
        _ => literal_text(lowered).is_some(),
    }
}

/// Has values that were made text ordered by code point, unless another is a number or has an order of its own.
pub(super) fn in_text_order(operands: Vec<Expr>) -> Vec<Expr> {
    let may_be_text = |own: &Expr| match own.op {
        Op::Key(_) | Op::Sure => true,
        _ => is_text(own) || is_text_constant(own),
    };
    if !operands.iter().any(is_text) || !operands.iter().all(may_be_text) {
        return operands;
    }
    let by_code_point = |own: Expr| {
        let span = own.span.clone();
        builtin("codepoints", vec![own], &span)
    };
    operands.into_iter().map(by_code_point).collect()
}
