//! Reads a cell of an input column as a condition on the column's value.

use itertools::Itertools;

use super::InputColumn;
use super::items::{is_quote, places, within_brackets};
use super::look_alikes::{
    number_around, range_bounds, refuse_look_alike, refuse_range, seems_to_mean_all,
};
use super::notation::{DASHES, Notation, ambiguous, in_quotes, is_amount, normalised};
use crate::syntax::Comparison::{AtLeast, AtMost, Equal};
use crate::syntax::token::{Token, operator, sign_at, word_at};
use crate::syntax::{Diagnostic, Ends, Expr, Op, Question, Span, Test, Verb};
use crate::value::DecimalMark;
use crate::value::time::parse_time;

const EQUALS: Test = Test::compare(Equal);

/// The signs of DMN and of spreadsheets, besides the language's own.
const SIGNS: [(&str, Test); 6] = [
    ("=<", Test::compare(AtMost)),
    ("=>", Test::compare(AtLeast)),
    ("<>", EQUALS.not()),
    ("≠", EQUALS.not()),
    ("≤", Test::compare(AtMost)),
    ("≥", Test::compare(AtLeast)),
];

/// Gives none for a cell that holds of anything.
pub(super) fn read(
    cell: &Span,
    column: &InputColumn,
    notation: Notation,
) -> Result<Option<Expr>, Diagnostic> {
    if is_anything(cell.text()) {
        return Ok(None);
    }
    let reader = CellReader { column, notation };
    let condition = match negated(cell)? {
        Some(rest) => Expr::new(Op::Not, vec![reader.choices(&rest)?], cell.clone()),
        None => reader.choices(cell)?,
    };
    Ok(Some(condition))
}

fn is_anything(text: &str) -> bool {
    text.strip_prefix(DASHES).unwrap_or(text).is_empty()
}

/// What follows the `not` that starts a cell.
fn negated(cell: &Span) -> Result<Option<Span>, Diagnostic> {
    let word = word_at(cell.text());
    let after = &cell.text()[word.len()..];
    let is_apart = after.starts_with(|c: char| c.is_whitespace() || c == '(');
    if !word.eq_ignore_ascii_case("not") || !is_apart {
        return Ok(None);
    }
    let rest = cell.part(after);
    if word != "not" && rest.text().starts_with(char::is_alphabetic) {
        let help = format!(
            "write `not {}` for anything else, or {} for text",
            rest.brief(),
            in_quotes(cell)
        );
        return Err(ambiguous(cell, "could be a negation or text", help));
    }
    let is_enclosed = rest.text().starts_with('(') && rest.text().ends_with(')');
    Ok(Some(match within_brackets(rest.text()) {
        Some(inside) if is_enclosed && places(inside, "..").next().is_none() => rest.part(inside),
        _ => rest,
    }))
}

/// One of the things that commas divide a cell into.
enum Choice {
    /// What the column's value may equal.
    Value(Expr),
    Condition(Expr),
}

struct CellReader<'c> {
    column: &'c InputColumn,
    notation: Notation,
}

impl CellReader<'_> {
    /// A condition that holds where any of the cell's choices does.
    fn choices(&self, cell: &Span) -> Result<Expr, Diagnostic> {
        let list = listed(cell)?;
        let mut values = Vec::new();
        let mut conditions = Vec::new();
        for item in self.items(&list)? {
            match self.choice(&item, cell)? {
                Choice::Value(value) => {
                    let as_written = self.notation.as_written(&value);
                    values.push(value);
                    values.extend(as_written);
                }
                Choice::Condition(condition) => conditions.push(condition),
            }
        }
        if conditions.is_empty() && values.len() > 1 {
            let list = Expr::new(Op::List, values, cell.clone());
            return Ok(self.test(Test::new(Verb::In), list, cell));
        }
        for value in values {
            let span = value.span.clone();
            conditions.push(self.test(EQUALS, value, &span));
        }
        if conditions.len() == 1 {
            return Ok(conditions.remove(0));
        }
        if seems_to_mean_all(&conditions) {
            let help = "a comma means \"or\"; write an interval such as `[5..10)` for both bounds, or `not a, b` for neither value";
            return Err(ambiguous(cell, "could mean one of these or all", help));
        }
        Ok(Expr::new(Op::Or, conditions, cell.clone()))
    }

    fn items(&self, list: &Span) -> Result<Vec<Span>, Diagnostic> {
        let text = list.text();
        let mut items = Vec::new();
        let mut start = 0;
        for comma in places(text, ",") {
            if let Some(number) = number_around(text, comma) {
                // The right side of a test is one number, so its reader will accept or refuse it.
                if leading_test(text[start..].trim_start()).is_some() {
                    continue;
                }
                return Err(self.number_or_list(&list.part(number)));
            }
            items.push(list.part(&text[start..comma]));
            start = comma + 1;
        }
        items.push(list.part(&text[start..]));
        Ok(items)
    }

    fn number_or_list(&self, number: &Span) -> Diagnostic {
        let text = number.text();
        let readings = DecimalMark::fitting(text)
            .filter_map(|mark| mark.respell(text))
            .map(|digits| format!("`{}`", self.notation.unmistakable(digits)))
            .join(" or ");
        let several = text.replace(',', ", ");
        let help = format!("write {readings} for one, or `{several}` for several");
        ambiguous(number, "could be one number or several", help)
    }

    fn choice(&self, item: &Span, cell: &Span) -> Result<Choice, Diagnostic> {
        let text = item.text();
        if is_anything(text) {
            let mistake = Diagnostic::new(cell, "a value is missing in this cell");
            return Err(mistake.help("`-` stands alone for anything, and `null` is no value"));
        }
        if negated(item)?.is_some() {
            let help = "`not` starts a cell, and covers all the rest of it; text goes in quotes";
            return Err(ambiguous(item, "could be a negation or text", help));
        }
        if let Some((test, length)) = leading_test(text) {
            return self.tested(test, &item.part(&text[length..]), item);
        }
        if let Some(question) = question(&normalised(text)) {
            let asked = Expr::new(question, vec![self.column.subject()], item.clone());
            return Ok(Choice::Condition(asked));
        }
        if let Some(range) = self.interval(item)? {
            let within = self.test(Test::new(Verb::In), range, item);
            return Ok(Choice::Condition(within));
        }
        if text.starts_with(|c| is_quote(c) || c == '(') {
            return self.notation.expression(item).map(Choice::Value);
        }
        refuse_look_alike(item)?;
        self.notation.bare(item).map(Choice::Value)
    }

    fn tested(&self, test: Test, right: &Span, item: &Span) -> Result<Choice, Diagnostic> {
        if right.text().is_empty() {
            let mistake = Diagnostic::new(item, "this test has no right side");
            return Err(mistake.help("write one, as in `< 100`"));
        }
        refuse_range(right)?;
        let is_joined = [" and ", " AND ", "&&", " or ", " OR "]
            .iter()
            .any(|word| places(right.text(), word).next().is_some());
        if is_joined {
            let mistake = Diagnostic::new(item, "tests in a cell are not joined by words");
            return Err(mistake.help(
                "write an interval such as `[5..10)` for both bounds, or a comma for \"or\"",
            ));
        }
        let operand = match self.interval(right)? {
            Some(range) => range,
            None => self.notation.operand(right)?,
        };
        if matches!(operand.op, Op::Test(_) | Op::Is { .. }) && !operand.is_grouped {
            let mistake = Diagnostic::new(item, "tests do not chain");
            return Err(mistake.help("write an interval such as `[5..10)` for both bounds"));
        }
        Ok(Choice::Condition(self.test(test, operand, item)))
    }

    /// The range, if the text is one in brackets.
    fn interval(&self, written: &Span) -> Result<Option<Expr>, Diagnostic> {
        let text = written.text();
        let Some(inside) = within_brackets(text) else {
            return Ok(None);
        };
        let Some(dots) = places(inside, "..").next() else {
            return Ok(None);
        };
        let low = written.part(&inside[..dots]);
        let high = written.part(&inside[dots + 2..]);
        if inside[dots..].starts_with("...") {
            let mistake = Diagnostic::new(written, "this interval has three dots");
            return Err(mistake.help("write two, as in `[1..5]` or `[0..0.5]`"));
        }
        if low.text().is_empty() || high.text().is_empty() {
            let mistake = Diagnostic::new(written, "this interval lacks a bound");
            return Err(mistake.help("write `>= 5` or `<= 5` for one with an open end"));
        }
        let ends = Ends {
            has_low: text.starts_with('['),
            has_high: text.ends_with(']'),
        };
        let bounds = vec![self.notation.operand(&low)?, self.notation.operand(&high)?];
        Ok(Some(Expr::new(Op::Range(ends), bounds, written.clone())))
    }

    fn test(&self, test: Test, right: Expr, span: &Span) -> Expr {
        let sides = vec![self.column.subject(), right];
        Expr::new(Op::Test(test), sides, span.clone())
    }
}

/// The cell without the square brackets of a list, which JSON and YAML give it.
fn listed(cell: &Span) -> Result<Span, Diagnostic> {
    let text = cell.text();
    let Some(inside) = within_brackets(text) else {
        return Ok(cell.clone());
    };
    if text.contains("..") {
        return Ok(cell.clone());
    }
    let is_bound = |part: &str| is_amount(part) || parse_time(part.trim()).is_some();
    let bounds = inside.split([',', ';', '…']).collect_tuple();
    if let Some((low, high)) = bounds.or_else(|| range_bounds(inside))
        && is_bound(low)
        && is_bound(high)
    {
        let low = low.trim();
        let high = high.trim();
        let interval = text.replace(inside, &format!("{low}..{high}"));
        let help = format!("write `{interval}` for an interval, or `{low}, {high}` for two values");
        return Err(ambiguous(cell, "could be an interval or a list", help));
    }
    let is_list = text.starts_with('[') && text.ends_with(']');
    Ok(if is_list {
        cell.part(inside)
    } else {
        cell.clone()
    })
}

/// The sign or verb that starts a test, and its length.
fn leading_test(text: &str) -> Option<(Test, usize)> {
    if let Some((sign, test)) = SIGNS.iter().find(|(sign, _)| text.starts_with(sign)) {
        return Some((*test, sign.len()));
    }
    if let Some((Token::Test(test), length)) = sign_at(text) {
        return Some((test, length));
    }
    if text.starts_with('=') {
        return Some((EQUALS, 1));
    }
    let word = word_at(text);
    let is_apart = |c: char| c.is_whitespace() || is_quote(c) || matches!(c, '(' | '[');
    match operator(word) {
        Some(Token::Test(test)) if text[word.len()..].starts_with(is_apart) => {
            Some((test, word.len()))
        }
        _ => None,
    }
}

/// `is defined`, `is not empty` and their like.
fn question(text: &str) -> Option<Op> {
    let asked = text.strip_prefix("is ")?.trim_start();
    let denied = asked.strip_prefix("not ");
    Some(Op::Is {
        question: Question::named(denied.unwrap_or(asked).trim_start())?,
        negated: denied.is_some(),
    })
}
