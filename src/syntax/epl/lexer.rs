//! EPL's tokens. Keywords ignore case, and any word is a name where only a name can stand.

use jiff::SignedDuration;

use super::advice::is_foreign;
use crate::syntax::{Diagnostic, Span};
use crate::value::time::duration_of;
use crate::value::units::Unit;
use crate::value::{Number, Value, read_escape};

#[derive(Clone, Debug)]
pub(crate) enum EplToken<'t> {
    Name(&'t str),
    /// `@name`, without its arguments.
    Annotation(&'t str),
    Literal(Value<'static>),
    /// A keyword or a mark.
    Symbol(&'static str),
    /// What no statement may hold, which the parser then refuses.
    Foreign,
}

pub(super) type SpannedEplToken<'t> = (usize, EplToken<'t>, usize);

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "alias", "and", "as", "between", "by", "case", "context", "create", "distinct", "else", "end", "events",
    "every", "expression", "for", "from", "group", "having", "in", "insert", "into", "is", "last", "like", "not",
    "null", "or", "output", "partition", "pattern", "regexp", "select", "start", "then", "when", "where",
];

/// Each comes before those that it starts with.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    ".*", "||", "=>", "->", "!=", "<>", "<=", ">=", "(", ")", "[", "]", "{", "}", ",", ":", ";", ".", "#", "?", "=",
    "<", ">", "+", "-", "*", "/", "%",
];

pub(super) fn tokens(span: &Span) -> Result<Vec<SpannedEplToken<'_>>, Diagnostic> {
    let mut lexer = EplLexer {
        span,
        rest: span.text(),
        list: Vec::new(),
    };
    while let Some(token) = lexer.next()? {
        lexer.add(token);
    }
    Ok(lexer.list)
}

struct EplLexer<'t> {
    span: &'t Span,
    rest: &'t str,
    list: Vec<SpannedEplToken<'t>>,
}

impl<'t> EplLexer<'t> {
    fn at(&self) -> usize {
        self.span.end() - self.rest.len()
    }

    fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn unclosed(&self, start: usize, opening: &str) -> Diagnostic {
        Diagnostic::new(
            &self.span.source().span(start, start + opening.len()),
            format!("this {opening} is never closed"),
        )
    }

    fn add(&mut self, (start, token, end): SpannedEplToken<'t>) {
        match (&token, &mut self.list[..]) {
            // `1 min 30 sec` is one period.
            (
                EplToken::Literal(Value::Duration(more)),
                [.., (_, EplToken::Literal(Value::Duration(period)), last)],
            ) => {
                (*period, *last) = (period.saturating_add(*more), end);
                return;
            }
            (EplToken::Symbol("=>" | "->"), [before @ .., (_, EplToken::Symbol(")"), _)]) => {
                let is_listed =
                    |token: &EplToken<'_>| !matches!(token, EplToken::Symbol("(" | ")"));
                let open = before.iter().rposition(|(_, token, _)| !is_listed(token));
                if let [.., (_, EplToken::Symbol("{"), _), (_, open, _)] =
                    &mut before[..open.map_or(0, |at| at + 1)]
                {
                    *open = EplToken::Symbol("parameters");
                }
            }
            _ => {}
        }
        self.list.push((start, token, end));
    }

    fn next(&mut self) -> Result<Option<SpannedEplToken<'t>>, Diagnostic> {
        self.skip_space()?;
        let start = self.at();
        let Some(first) = self.rest.chars().next() else {
            return Ok(None);
        };
        let token = match first {
            '"' | '\'' => EplToken::Literal(self.text(first)?.into()),
            '`' => {
                let length = self.rest[1..]
                    .find('`')
                    .ok_or_else(|| self.unclosed(start, "`"))?;
                EplToken::Name(&self.take(length + 2)[1..=length])
            }
            '@' => self.annotation()?,
            _ if self
                .rest
                .strip_prefix('.')
                .unwrap_or(self.rest)
                .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                self.number()
            }
            _ if !word_at(self.rest).is_empty() => self.word(),
            _ => {
                let mut marks = MARKS
                    .iter()
                    .copied()
                    .filter(|mark| char::from(mark.as_bytes()[0]) == first);
                let mark = marks.find(|mark| self.rest.starts_with(mark));
                let doubled = ["&&", "=="]
                    .into_iter()
                    .find(|doubled| self.rest.starts_with(doubled));
                self.take(doubled.or(mark).map_or(first.len_utf8(), str::len));
                match (mark, doubled) {
                    (Some(mark), None) => EplToken::Symbol(mark),
                    _ => EplToken::Foreign,
                }
            }
        };
        Ok(Some((start, token, self.at())))
    }

    fn skip_space(&mut self) -> Result<(), Diagnostic> {
        loop {
            self.rest = self.rest.trim_start();
            let comment = match self.rest.get(..2) {
                Some("//") => self.rest.find('\n').unwrap_or(self.rest.len()),
                Some("/*") => {
                    self.rest[2..]
                        .find("*/")
                        .ok_or_else(|| self.unclosed(self.at(), "/*"))?
                        + 4
                }
                _ => return Ok(()),
            };
            self.take(comment);
        }
    }

    fn word(&mut self) -> EplToken<'t> {
        let word = self.take(word_at(self.rest).len());
        let after_mark = matches!(
            self.list.last(),
            Some((_, EplToken::Symbol("." | ":" | "#"), _))
        );
        let is_alias = matches!(self.list.last(), Some((_, EplToken::Symbol("as"), _)))
            && !matches!(
                self.list.iter().rev().nth(3),
                Some((_, EplToken::Symbol("create"), _))
            );
        // These two are keywords in one place each, and names in every other.
        let after_output = matches!(self.list.last(), Some((_, EplToken::Symbol("output"), _)));
        if after_output && word.eq_ignore_ascii_case("first") {
            return EplToken::Symbol("first");
        }
        if word.eq_ignore_ascii_case("escape") && self.rest.trim_start().starts_with(['"', '\'']) {
            return EplToken::Symbol("escape");
        }
        match KEYWORDS
            .iter()
            .find(|keyword| keyword.eq_ignore_ascii_case(word))
        {
            _ if after_mark || is_alias || self.rest.starts_with('?') => EplToken::Name(word),
            Some(keyword) => EplToken::Symbol(keyword),
            None if let Some(truth) = Value::from(word).as_bool() => {
                EplToken::Literal(truth.into())
            }
            None if is_foreign(word) => EplToken::Foreign,
            None => EplToken::Name(word),
        }
    }

    fn annotation(&mut self) -> Result<EplToken<'t>, Diagnostic> {
        let name = self.take(1 + word_at(&self.rest[1..]).len());
        let mut depth = 0;
        let arguments = self.rest.trim_start();
        if !arguments.starts_with('(') {
            return Ok(EplToken::Annotation(name));
        }
        self.rest = arguments;
        let open = self.at();
        loop {
            match self
                .rest
                .chars()
                .next()
                .ok_or_else(|| self.unclosed(open, "("))?
            {
                quote @ ('"' | '\'') => drop(self.text(quote)?),
                other => {
                    self.take(other.len_utf8());
                    depth += i64::from(other == '(') - i64::from(other == ')');
                }
            }
            if depth == 0 {
                return Ok(EplToken::Annotation(name));
            }
        }
    }

    /// An escape that means nothing here keeps its backslash, as a regex needs.
    fn text(&mut self, quote: char) -> Result<String, Diagnostic> {
        let start = self.at();
        let opening = self.take(1);
        let mut text = String::new();
        loop {
            let plain = self
                .rest
                .find([quote, '\\'])
                .ok_or_else(|| self.unclosed(start, opening))?;
            text.push_str(self.take(plain));
            let (escaped, length) = match self.rest.get(..2) {
                _ if self.rest.starts_with(quote) => {
                    self.take(1);
                    return Ok(text);
                }
                Some("\\'") => ('\'', 2),
                Some("\\b") => ('\\', 1),
                _ => read_escape(self.rest).unwrap_or(('\\', 1)),
            };
            text.push(escaped);
            self.take(length);
        }
    }

    /// A number, with Java's letter for its type, or a period such as `30 sec`.
    fn number(&mut self) -> EplToken<'t> {
        let digits = |from: usize| {
            from + self.rest[from..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count()
        };
        let mut end = digits(0);
        if self.rest[end..].starts_with('.') {
            end = digits(end + 1);
        }
        if let Some(exponent) = self.rest[end..].strip_prefix(['e', 'E']) {
            let first = end + 1 + usize::from(exponent.starts_with(['+', '-']));
            end = if digits(first) > first {
                digits(first)
            } else {
                end
            };
        }
        let Some(number) = Number::parse(self.take(end)) else {
            return EplToken::Foreign;
        };
        let after = self.rest.trim_start();
        if let Some(period) = period(number, word_at(after)) {
            self.rest = &after[word_at(after).len()..];
            return EplToken::Literal(Value::Duration(period));
        }
        match self.take(word_at(self.rest).len()) {
            "" | "l" | "L" | "f" | "F" | "d" | "D" => EplToken::Literal(number.into()),
            _ => EplToken::Foreign,
        }
    }
}

fn period(count: Number, unit: &str) -> Option<SignedDuration> {
    let unit = Unit::of_word(&unit.to_ascii_lowercase())?;
    Some(duration_of(count, unit.nanos).unwrap_or(SignedDuration::MAX))
}

fn word_at(text: &str) -> &str {
    &text[..text
        .find(|c| !(unicode_ident::is_xid_continue(c) || c == '$'))
        .unwrap_or(text.len())]
}
