//! Spellings that are valid as they stand, but were surely meant as something else.

use std::sync::Arc;

use super::lexer::Spanned;
use super::token::Token;
use super::{Arithmetic, Diagnostic, Expr, Op, Source, Span};
use crate::value::{Value, read_escape};

/// The commas of one list.
#[derive(Default)]
struct Commas {
    /// The position of each that stands between digits, before a group of three.
    groupers: Vec<usize>,
    /// The position of each other one that stands between digits.
    decimals: Vec<usize>,
    spaced: usize,
    tight: usize,
}

/// The first comma that seems to group the digits of one number, as in `min(x, 250,000)`, and its position.
pub(super) fn grouped_digits(
    tokens: &[Spanned],
    source: &Arc<Source>,
) -> Option<(usize, Diagnostic)> {
    let text = source.text();
    let is_before_digit = |end: usize| text.as_bytes().get(end).is_some_and(u8::is_ascii_digit);
    if !tokens
        .iter()
        .any(|(_, token, end)| token.is(",") && is_before_digit(*end))
    {
        return None;
    }
    let mut lists = vec![Commas::default()];
    for (position, (start, token, end)) in tokens.iter().enumerate() {
        let is_outermost = lists.len() == 1;
        match token {
            Token::Symbol("(" | "[" | "{" | "${" | "conditions") => lists.push(Commas::default()),
            Token::Symbol(")" | "]" | "}") if !is_outermost => {
                let commas = lists.pop()?;
                let Some(&first) = commas.groupers.first().or(commas.decimals.first()) else {
                    continue;
                };
                // In `(amount > 10,500)` there is no other comma to go by.
                let follows_sign = matches!(
                    tokens[first - 2].1,
                    Token::Test(_) | Token::Symbol("=" | "?=" | ":")
                );
                let is_alone =
                    commas.groupers.len() + commas.decimals.len() == 1 && commas.spaced == 0;
                let stands_out = commas.spaced > 0 && commas.decimals.is_empty();
                if commas.tight == 0 && (stands_out || follows_sign && is_alone) {
                    return Some((first, ambiguous_number(source, tokens[first].0)));
                }
            }
            Token::Symbol(",") => {
                let commas = lists.last_mut()?;
                let follows_number =
                    position > 0 && matches!(tokens[position - 1].1, Token::Literal(_));
                let before = if follows_number {
                    &text[tokens[position - 1].0..*start]
                } else {
                    ""
                };
                let group = leading_digits(&text[*end..]);
                let is_between_digits =
                    !before.is_empty() && leading_digits(before) == before && !group.is_empty();
                if is_between_digits && (is_outermost || group.len() > 1 && group.starts_with('0'))
                {
                    return Some((position, ambiguous_number(source, *start)));
                } else if is_between_digits && group.len() == 3 && before.len() <= 3 {
                    commas.groupers.push(position);
                } else if is_between_digits {
                    commas.decimals.push(position);
                } else if text[*end..].starts_with(' ') {
                    commas.spaced += 1;
                } else if !text[*end..].starts_with(['\n', ')', ']', '}']) {
                    commas.tight += 1;
                }
            }
            _ => {}
        }
    }
    None
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

fn ambiguous_number(source: &Arc<Source>, comma: usize) -> Diagnostic {
    let text = source.text();
    let start = text[..comma]
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .len();
    let mut end = comma;
    while let Some(group) = text[end..]
        .strip_prefix(',')
        .map(leading_digits)
        .filter(|group| !group.is_empty())
    {
        end += 1 + group.len();
    }
    let span = source.span(start, end);
    let written = span.brief();
    let is_decimal = written
        .rsplit(',')
        .next()
        .is_some_and(|group| group.len() != 3);
    let number = written.replace(
        ',',
        if is_decimal && written.matches(',').count() == 1 {
            "."
        } else {
            "_"
        },
    );
    Diagnostic::new(&span, format!("`{written}` could be one number or several"))
        .help(format!(
            "write `{number}` for one, or `{}` for several",
            written.replace(',', ", ")
        ))
        .with_code("ambiguous")
        .with_fix(&span, number)
}

/// The mistake in double-quoted text whose backslashes are not all what they seem, as in `"C:\Windows\temp"`.
pub(super) fn mixed_backslashes<'f>(
    fragments: impl Iterator<Item = &'f str>,
    whole: &Span,
) -> Option<Diagnostic> {
    let mut has_kept = false;
    let mut escapes = Vec::new();
    for mut rest in fragments {
        while let Some(at) = rest.find('\\') {
            rest = &rest[at..];
            let length = match read_escape(rest) {
                Some((_, length)) if !rest.starts_with("\\b") => length,
                _ => 1,
            };
            if length == 1 {
                has_kept = true;
            } else {
                escapes.push(&rest[..length]);
            }
            rest = &rest[length..];
        }
    }
    let control = escapes
        .iter()
        .find(|escape| matches!(**escape, "\\t" | "\\n" | "\\r" | "\\f"));
    let inside = whole.text().trim_start_matches('"').as_bytes();
    let starts_as_path = matches!(inside, [drive, b':', b'\\', b't' | b'n' | b'r' | b'f', next, ..] if drive.is_ascii_alphabetic() && next.is_ascii_alphabetic());
    if !has_kept && !starts_as_path {
        return None;
    }
    let escape = control.or(escapes.first())?;
    let mistake = Diagnostic::new(
        whole,
        format!("`{escape}` is an escape here, but this text seems to mean its backslashes"),
    )
    .with_code("ambiguous");
    Some(
        mistake.help("put it in single quotes, which have no escapes, or write each backslash that is meant as `\\\\`"),
    )
}

/// The mistake in `price - discount ?? 0`, where the default would stand for the whole calculation.
pub(super) fn loose_default(left: &Expr, default: &Expr) -> Option<Diagnostic> {
    let (Op::Arithmetic(signs), false) = (&left.op, left.is_grouped) else {
        return None;
    };
    let last = left.operands.last()?;
    let is_zero = matches!(default.op, Op::Literal(Value::Number(number)) if number.is_zero());
    let is_sum = signs
        .iter()
        .all(|sign| matches!(sign, Arithmetic::Add | Arithmetic::Subtract));
    if !is_sum || !is_zero || !last.is_path() || last.is_grouped {
        return None;
    }
    let whole = left.span.brief();
    let part = last.span.brief();
    let default = default.span.brief();
    let mistake = Diagnostic::new(
        &left.span,
        format!("the default could be for `{part}` or for all of this"),
    );
    Some(mistake.help(format!(
        "write `({part} ?? {default})` or `({whole}) ?? {default}`"
    )))
}
