//! Refuses a call such as `sum(r.bytes * 8)`, which looks as if it were about a whole list and would test each element.

use itertools::Itertools;

use super::reads::ListAggregate;
use super::rewrite::split_keys;
use crate::syntax::{Diagnostic, Expr, Op, Span};

/// `elements` are the names of list steps in the call's argument that stand for each element, as `r` in `r.bytes`.
pub(super) fn check_call(call: &Expr, elements: &[Span]) -> Result<(), Diagnostic> {
    let (Op::Call { name, .. }, [argument], [first, ..]) = (&call.op, &call.operands[..], elements)
    else {
        return Ok(());
    };
    let function = name.text.as_str();
    let list = first.text();
    let is_path = split_keys(argument).0.span.range() == first.range();
    let is_aggregate = ListAggregate::named(function).is_some();
    let whole = match (function, &argument.op) {
        ("len" | "sizeOf", _) if is_path => format!("{list}.LEN"),
        // A list of lists has no sum, so this can only be about one element.
        (_, Op::List) if is_aggregate => return Ok(()),
        _ if !(is_aggregate || matches!(function, "count" | "unique")) => return Ok(()),
        _ if is_path || matches!(argument.op, Op::Each(_)) => {
            let column = respelt(argument, elements, &format!("{list}[..]"));
            format!("{function}({column})")
        }
        (_, op) => {
            let is_test = matches!(op, Op::Test(_) | Op::And | Op::Or | Op::Not);
            let operator = if is_test && function == "count" {
                "filter"
            } else {
                "map"
            };
            let element = unused_name(argument);
            let body = respelt(argument, elements, &element);
            format!("{function}({list} {operator} ({element} => {body}))")
        }
    };
    let message = format!("this could be about each element of `{list}`, or about the whole list");
    Err(Diagnostic::new(&call.span, message).help(format!(
        "for the whole list, write `{whole}`; to test each element, write the condition with `{list}[1]` and again with `{list}[i]`"
    )))
}

/// The text of an expression, with another name for the list of the first of `elements`.
fn respelt(expr: &Expr, elements: &[Span], name: &str) -> String {
    let start = expr.span.range().start;
    let mut text = expr.span.text().to_owned();
    let own = elements
        .iter()
        .filter(|own| own.text() == elements[0].text());
    for range in own
        .map(Span::range)
        .sorted_by_key(|range| range.start)
        .rev()
    {
        text.replace_range(range.start - start..range.end - start, name);
    }
    text
}

fn unused_name(expr: &Expr) -> String {
    let mut name = String::from("x");
    while expr.descendants().any(|part| part.name() == Some(&name)) {
        name.push('x');
    }
    name
}
