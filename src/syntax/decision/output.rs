//! Reads a cell of an output column as a value.

use super::TableDirective;
use super::items::{is_quote, within_brackets};
use super::notation::{DASHES, Notation, ambiguous, in_quotes, is_amount, refuse_local_date};
use crate::syntax::document::parse_part;
use crate::syntax::{Diagnostic, Expr, Op, ParsedParameter, Span, Type};
use crate::value::Value;

/// `position` is that of the column's output.
pub(super) fn read(
    cell: &Span,
    table: &TableDirective,
    position: usize,
    notation: Notation,
) -> Result<Expr, Diagnostic> {
    let text = cell.text();
    if text.starts_with('(') {
        return calculation(cell, notation);
    }
    if text.starts_with(|c| is_quote(c) || matches!(c, '[' | '{')) {
        return notation.expression(cell);
    }
    if text.is_empty() {
        return Ok(Expr::literal(Value::Null, cell.clone()));
    }
    if table.outputs[position].of_type == Some(Type::String) {
        return Ok(notation.text(cell));
    }
    refuse_look_alike(cell, &table.parameters)?;
    notation.bare(cell)
}

fn calculation(cell: &Span, notation: Notation) -> Result<Expr, Diagnostic> {
    if let Some(amount) = within_brackets(cell.text()).filter(|inside| is_amount(inside))
        && !amount.starts_with(DASHES)
    {
        let help = format!("write `{amount}` or `-{amount}`");
        return Err(ambiguous(cell, "is a negative number to accountants", help));
    }
    notation.expression(cell)
}

/// Refuses bare text that was probably meant as something else.
fn refuse_look_alike(cell: &Span, parameters: &[ParsedParameter]) -> Result<(), Diagnostic> {
    let text = cell.text();
    let as_text = || format!("or {} for text", in_quotes(cell));
    if text.chars().all(|c| DASHES.contains(&c)) {
        let help = format!("write `null` for no value, {}", as_text());
        return Err(ambiguous(cell, "could be no value or text", help));
    }
    let formula = text.strip_prefix('=');
    if formula.is_some() || is_calculation(cell, parameters) {
        let formula = formula.unwrap_or(text).trim();
        let help = format!("write `({formula})` to work it out, {}", as_text());
        return Err(ambiguous(cell, "could be a calculation or text", help));
    }
    let is_whole_date = text.matches(['/', '.', '-']).count() == 2;
    if is_whole_date {
        refuse_local_date(cell)?;
    }
    Ok(())
}

/// Whether the text works something out from a parameter, as `kg * 1.2` does.
fn is_calculation(cell: &Span, parameters: &[ParsedParameter]) -> bool {
    let text = cell.text();
    let is_parameter = |name: &str| parameters.iter().any(|own| own.name.text == name);
    // The names come first, since parsing takes longer. `zone-1` is a label.
    let may_be = (text.contains(['*', '/', '+', '(']) || text.contains(" - "))
        && parameters.iter().any(|own| text.contains(&own.name.text));
    may_be
        && parse_part(cell).is_ok_and(|expr| {
            matches!(expr.op, Op::Arithmetic(_) | Op::Call { .. })
                && expr.descendants().filter_map(Expr::name).any(is_parameter)
        })
}
