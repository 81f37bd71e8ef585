//! Reads the values in cells as people and spreadsheets write them, and refuses those that could mean two things.

use std::borrow::Cow;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::GridOrigin;
use super::items::{is_quote, quotation_length};
use crate::syntax::document::parse_part;
use crate::syntax::lower::unescape_bars;
use crate::syntax::{Diagnostic, Expr, Op, Span};
use crate::value::time::parse_time;
use crate::value::{DecimalMark, Number, Value, is_local_date};

pub(super) const DASHES: [char; 4] = ['-', '–', '—', '−'];
const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

/// What a spreadsheet saves for a formula that has failed.
const FORMULA_ERRORS: [&str; 8] = [
    "#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!",
];

/// How one table, or one column of it, writes its cells.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    mark: DecimalMark,
    origin: GridOrigin,
    /// Nothing shows that the point in `25.000` starts a fraction.
    may_group_by_points: bool,
}

impl Notation {
    /// A file with `;` between its cells has decimal commas, unless its numbers show only decimal points.
    pub fn new<'c>(origin: GridOrigin, cells: impl Iterator<Item = &'c str> + Clone) -> Self {
        let shows = |mark: DecimalMark, other: DecimalMark| {
            let mut numbers = cells
                .clone()
                .flat_map(|cell| cell.split(".."))
                .flat_map(digit_runs);
            numbers.any(|run| mark.respell(run).is_some() && other.respell(run).is_none())
        };
        let has_commas = origin == GridOrigin::SemicolonFile
            && (shows(DecimalMark::Comma, DecimalMark::Point)
                || !shows(DecimalMark::Point, DecimalMark::Comma));
        Notation {
            mark: if has_commas {
                DecimalMark::Comma
            } else {
                DecimalMark::Point
            },
            origin,
            may_group_by_points: false,
        }
    }

    /// For a column with these cells. A file with `;` has had to show its decimal mark already.
    pub fn in_column<'c>(self, cells: impl Iterator<Item = &'c str>) -> Self {
        let is_decimal = |run: &str| {
            run.contains('.') && Number::parse(run).is_some() && !is_whole_thousands(run)
        };
        let mut numbers = cells.flat_map(|cell| cell.split("..")).flat_map(digit_runs);
        Notation {
            may_group_by_points: self.origin != GridOrigin::SemicolonFile
                && !numbers.any(is_decimal),
            ..self
        }
    }

    fn escapes_bars(self) -> bool {
        self.origin == GridOrigin::Markdown
    }

    fn has_decimal_commas(self) -> bool {
        self.mark == DecimalMark::Comma
    }

    /// A value with no quotes or brackets. It is untyped text, unless it is `null` or a number in a notation of its own.
    pub fn bare(self, cell: &Span) -> Result<Expr, Diagnostic> {
        let text = cell.text();
        if FORMULA_ERRORS.contains(&text) {
            let mistake = Diagnostic::new(cell, "this is the error of a spreadsheet's formula");
            return Err(mistake.help("mend the formula, and save the file again"));
        }
        let value = match self.number(cell)? {
            _ if text == "null" => Value::Null,
            // Plain digits may be a code, whose zeros count.
            Some(number) if Number::parse(text).is_none() => number,
            _ => Value::Untyped(self.unescaped(&normalised(text)).into()),
        };
        Ok(Expr::literal(value, cell.clone()))
    }

    /// A bare value letter for letter, where `bare` has respelt it. Data from the same sheet is spelt that way too.
    pub fn as_written(self, value: &Expr) -> Option<Expr> {
        let text = value.span.text();
        let is_respelt =
            matches!(value.op, Op::Literal(Value::Untyped(_))) && normalised(text) != text;
        is_respelt.then(|| {
            let written = Value::Untyped(self.unescaped(text).into());
            Expr::literal(written, value.span.clone())
        })
    }

    /// A cell that is text, whatever it spells.
    pub fn text(self, cell: &Span) -> Expr {
        Expr::literal(self.unescaped(&normalised(cell.text())), cell.clone())
    }

    /// The right side of a test, or a bound of an interval.
    pub fn operand(self, operand: &Span) -> Result<Expr, Diagnostic> {
        let text = operand.text();
        if let Some(number) = self.number(operand)? {
            return Ok(Expr::literal(number, operand.clone()));
        }
        if parse_time(text).is_some() {
            return Ok(Expr::literal(text.to_owned(), operand.clone()));
        }
        refuse_local_date(operand)?;
        self.expression(operand)
    }

    /// An expression of the language, or text in curly quotes.
    pub fn expression(self, written: &Span) -> Result<Expr, Diagnostic> {
        let text = written.text();
        let is_curly = text.starts_with(|c: char| is_quote(c) && !c.is_ascii());
        if is_curly && quotation_length(text) == Some(text.len()) {
            let mut inside = text.chars();
            inside.next();
            inside.next_back();
            let inside = self.unescaped(inside.as_str());
            return Ok(Expr::literal(inside, written.clone()));
        }
        let mut expr = parse_part(written).map_err(|mistakes| {
            let mistake = mistakes[0].clone();
            if text.contains("\\|\\|") {
                mistake.help("in a cell, write `or`")
            } else if mistake.help.is_none() {
                mistake.help("this part of the cell is an expression, in which text goes in quotes")
            } else {
                mistake
            }
        })?;
        if self.escapes_bars() {
            unescape_bars(&mut expr);
        }
        Ok(expr)
    }

    fn unescaped(self, text: &str) -> String {
        if self.escapes_bars() {
            text.replace("\\|", "|")
        } else {
            text.to_owned()
        }
    }

    /// The number that the text is, if it is one. It fails where that depends on the reader.
    fn number(self, written: &Span) -> Result<Option<Value<'static>>, Diagnostic> {
        let text = written.text();
        if !text.contains(|c: char| c.is_ascii_digit()) {
            return Ok(None);
        }
        refuse_currency(written)?;
        let (sign, unsigned) = match text.strip_prefix(DASHES) {
            Some(unsigned) => ("-", unsigned),
            None => ("", text),
        };
        let amount = unsigned.strip_suffix('%').map(str::trim_end);
        let percent = if amount.is_some() { "%" } else { "" };
        let amount = format!("{sign}{}", amount.unwrap_or(unsigned));
        let Some(digits) = self.digits(written, amount, percent)? else {
            return Ok(None);
        };
        let number = Value::parse_number(&digits).map(Value::into_owned);
        if percent.is_empty() {
            return Ok(number);
        }
        Ok(number.and_then(|number| Some(number.as_number()?.div(100.into())?.into())))
    }

    /// An amount in plain digits with a decimal point, if it is a number.
    fn digits(
        self,
        written: &Span,
        amount: String,
        unit: &str,
    ) -> Result<Option<String>, Diagnostic> {
        let is_plain = Number::parse(&amount).is_some();
        let may_be_grouped =
            self.may_group_by_points && unit.is_empty() && is_whole_thousands(&amount);
        if is_plain && !self.has_decimal_commas() && !may_be_grouped {
            return Ok(Some(amount));
        }
        if Value::from(amount.as_str()).as_address().is_some() {
            return Ok(None);
        }
        if amount.contains('_') {
            return Ok(DecimalMark::Point.respell(&amount.replace('_', ",")));
        }
        let amount = amount.replace(['\'', '’'], " ");
        let with_point = DecimalMark::Point.respell(&amount);
        let with_comma = DecimalMark::Comma.respell(&amount);
        match (with_point, with_comma) {
            (_, None) if is_plain => Ok(Some(amount)),
            (None, None) => Ok(None),
            (None, Some(digits)) if self.has_decimal_commas() => Ok(Some(digits)),
            (with_point, with_comma) => {
                let readings = with_point.into_iter().chain(with_comma).unique();
                let advice = readings
                    .map(|digits| format!("`{}{unit}`", self.unmistakable(digits)))
                    .join(" or ");
                Err(ambiguous(
                    written,
                    "has marks that could group digits or start a fraction",
                    format!("write {advice} for a number, or put text in quotes"),
                ))
            }
        }
    }

    /// Plain digits that this table cannot read in two ways.
    pub fn unmistakable(self, digits: String) -> String {
        let is_mistakable =
            self.has_decimal_commas() && DecimalMark::Comma.respell(&digits).is_some();
        if !is_mistakable && !is_whole_thousands(&digits) {
            digits
        } else if digits.ends_with('0') {
            digits.trim_end_matches('0').trim_end_matches('.').into()
        } else {
            digits + "0"
        }
    }
}

/// Whether text is such as `25.000`, which is 25000 in much of the world, and an odd way to write 25.
fn is_whole_thousands(text: &str) -> bool {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    unsigned.strip_suffix(".000").is_some_and(|whole| {
        matches!(whole.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() <= 2 && rest.iter().all(u8::is_ascii_digit))
    })
}

/// Text as a keyboard gives it: with plain spaces, and each accent composed with its letter.
pub(super) fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
    text.replace(is_odd_space, " ").nfc().collect()
}

/// The stretches of digits with the points and commas among them.
fn digit_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_digit_run(c))
        .map(|run| run.trim_matches([',', '.']))
}

pub(super) fn is_in_digit_run(c: char) -> bool {
    c.is_ascii_digit() || matches!(c, ',' | '.')
}

/// Whether text is a number in some notation, with any sign, currency or percent.
pub(super) fn is_amount(text: &str) -> bool {
    let is_sign = |c: char| c.is_whitespace() || c == '%' || CURRENCIES.contains(&c);
    let text = text.trim_start_matches(is_sign);
    let digits = text
        .strip_prefix(DASHES)
        .unwrap_or(text)
        .trim_matches(is_sign);
    digits.contains(|c: char| c.is_ascii_digit()) && digits.chars().all(is_in_digit_run)
}

/// A mistake that reads as "`cell` problem".
pub(super) fn ambiguous(cell: &Span, problem: &str, help: impl Into<String>) -> Diagnostic {
    let message = format!("{} {problem}", Diagnostic::quoted(&cell.brief()));
    Diagnostic::new(cell, message)
        .with_code("ambiguous")
        .help(help)
}

/// The cell as text in quotes, for advice.
pub(super) fn in_quotes(cell: &Span) -> String {
    format!("`{}`", Value::from(cell.brief()))
}

fn refuse_currency(written: &Span) -> Result<(), Diagnostic> {
    let text = written.text();
    if !text.contains(CURRENCIES) || !is_amount(text) {
        return Ok(());
    }
    Err(ambiguous(
        written,
        "has a currency sign, so it could be a number or text",
        format!(
            "write the number alone, with no mark between thousands, or {} for text",
            in_quotes(written)
        ),
    ))
}

/// A spreadsheet saves a date as its country writes it, and makes one of `10-20`.
pub(super) fn refuse_local_date(written: &Span) -> Result<(), Diagnostic> {
    let text = written.text();
    let is_year_first =
        text.matches('/').count() == 2 && parse_time(&text.replace('/', "-")).is_some();
    let is_quarter = text.starts_with('Q');
    if !is_year_first && (is_quarter || !is_local_date(text)) {
        return Ok(());
    }
    Err(ambiguous(
        written,
        "could be a date or text",
        format!(
            "write a date as `2026-03-01`, or {} for text",
            in_quotes(written)
        ),
    ))
}
