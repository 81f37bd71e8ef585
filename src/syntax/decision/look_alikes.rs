//! Input cells that are valid as they stand, but were probably meant as something else.

use super::notation::{
    DASHES, ambiguous, in_quotes, is_amount, is_in_digit_run, normalised, refuse_local_date,
};
use crate::syntax::Comparison::{AtLeast, AtMost, Greater, Less};
use crate::syntax::token::word_at;
use crate::syntax::{Diagnostic, Expr, Op, Span, Verb};
use crate::value::time::parse_time;
use crate::value::{DecimalMark, Value};

/// Words before or after a number that people mean as a test, and the sign for them.
#[rustfmt::skip]
const WORDED_TESTS: [(&str, &str, &str); 15] = [
    ("under ", "", "<"), ("below ", "", "<"), ("less than ", "", "<"), ("up to ", "", "<="), ("at most ", "", "<="),
    ("over ", "", ">"), ("above ", "", ">"), ("more than ", "", ">"), ("at least ", "", ">="),
    ("", " or more", ">="), ("", " and over", ">="), ("", " and above", ">="), ("", " or less", "<="),
    ("", " and under", "<="), ("", "+", ">="),
];

/// The digits around a comma, where they could be one number.
pub(super) fn number_around(text: &str, comma: usize) -> Option<&str> {
    // No number is longer, and the bound keeps a long list of digits linear.
    const LONGEST: usize = 64;
    let run_length = |bytes: &mut dyn Iterator<Item = u8>| {
        let run = bytes.take(LONGEST);
        run.take_while(|&byte| is_in_digit_run(byte.into())).count()
    };
    let start = comma - run_length(&mut text[..comma].bytes().rev());
    let end = comma + run_length(&mut text[comma..].bytes());
    let number = text[start..end].trim_end_matches(',');
    let is_number = comma < start + number.len()
        && !text[..start].ends_with(char::is_alphabetic)
        && DecimalMark::fitting(number).next().is_some();
    if is_number { Some(number) } else { None }
}

/// Whether the choices read as `>= 5, < 10` or `!= 1, != 2` do, which nearly everything would pass.
pub(super) fn seems_to_mean_all(conditions: &[Expr]) -> bool {
    let mut below = Vec::new();
    let mut above = Vec::new();
    for condition in conditions {
        let Op::Test(test) = condition.op else {
            continue;
        };
        match test.verb {
            _ if test.negated => return true,
            Verb::Compare(Less | AtMost) => below.push(&condition.operands[1].op),
            Verb::Compare(Greater | AtLeast) => above.push(&condition.operands[1].op),
            _ => {}
        }
    }
    let are_apart = |(below, above): (&Op, &Op)| match (below, above) {
        (Op::Literal(below), Op::Literal(above)) => below.order(above).is_some_and(|to| to.is_le()),
        _ => false,
    };
    below.len() > 1 || above.len() > 1 || !below.into_iter().zip(above).all(are_apart)
}

/// The two sides of `10-20`, `1..5` or `10 to 20`.
pub(super) fn range_bounds(text: &str) -> Option<(&str, &str)> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let is_bound = |side: &str| is_amount(side) || parse_time(side.trim()).is_some();
    let marks = ["...", "..", "…", " to ", " - ", "–", "—", "-"];
    marks.into_iter().find_map(|mark| {
        // A low bound may have a minus of its own.
        let found = text.match_indices(mark).take(2);
        let mut sides = found.map(|(at, _)| (&text[..at], &text[at + mark.len()..]));
        sides.find(|(low, high)| is_bound(low) && is_bound(high))
    })
}

pub(super) fn refuse_range(written: &Span) -> Result<(), Diagnostic> {
    let text = normalised(written.text());
    let Some((low, high)) = range_bounds(&text) else {
        return Ok(());
    };
    let bounds = format!("{}..{}", low.trim(), high.trim());
    let help = format!(
        "write `[{bounds}]` with both ends, `[{bounds})` without the last, or {} for text",
        in_quotes(written)
    );
    Err(ambiguous(written, "could be an interval or text", help))
}

/// Refuses bare text that was probably meant as a test, and would silently equal nothing.
pub(super) fn refuse_look_alike(item: &Span) -> Result<(), Diagnostic> {
    let text = item.text();
    if Value::from(text).as_number().is_some() || parse_time(text).is_some() {
        return Ok(());
    }
    refuse_range(item)?;
    refuse_local_date(item)?;
    let lower = normalised(text).to_lowercase();
    let worded = WORDED_TESTS.iter().find_map(|(before, after, sign)| {
        let amount = lower.strip_prefix(before)?.strip_suffix(after)?;
        is_amount(amount).then(|| format!("`{sign} {}` for a test", amount.trim()))
    });
    let meant = match worded {
        Some(test) => test,
        None if text == "*" || text.chars().all(|c| DASHES.contains(&c)) => {
            "`-` for anything".into()
        }
        None if text.contains("..") || text.starts_with(['[', ']', '{']) => {
            "an interval with both of its brackets, as `[1..5)`".into()
        }
        None if text.contains([';', '\n']) || lower.contains(" or ") => {
            "a comma between several values".into()
        }
        None if text.contains(['<', '>', '≤', '≥'])
            || text.contains("==")
            || text.contains("!=") =>
        {
            "a test without its left side, as `< 100`".into()
        }
        None if text[word_at(text).len()..].starts_with('(') && text.ends_with(')') => {
            format!(
                "`= {}` to work it out, a date as `2026-03-01`",
                item.brief()
            )
        }
        None if text.starts_with('!') => "`not` for a negation".into(),
        None if text.starts_with("**") || text.starts_with(['\\', '&']) => {
            "the cell without markup".into()
        }
        // A spreadsheet drops the quote mark that starts a cell.
        None if text
            .strip_suffix('\'')
            .is_some_and(|rest| rest.ends_with(char::is_alphabetic)) =>
        {
            "the value with no quote mark".into()
        }
        None => return Ok(()),
    };
    let help = format!("write {meant}, or {} for text", in_quotes(item));
    Err(ambiguous(item, "could be a test or text", help))
}
