//! From text to tokens. A word's meaning depends on its place, so that keywords can name fields.

use std::ops::Range;
use std::sync::Arc;

use super::literal::{self, LexError};
use super::token::{self, Token, word_at, word_characters};
use super::{Diagnostic, Source, Span, layout, look_alikes, query};
use crate::value::Value;

/// What the text at hand is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Expression,
    /// Messages, arrows and guards: all of a rule that is outside parentheses.
    Steps,
    Expectation,
    /// A sequence pattern, outside its conditions and its result.
    Query,
    /// Inside these quotes.
    Text(&'static str),
}

/// Most directives have no more tokens than this.
const USUAL_TOKENS: usize = 24;

pub(super) type Spanned = (usize, Token, usize);

/// The tokens of one expression or directive, up to its first mistake.
pub(super) struct Tokens {
    pub list: Vec<Spanned>,
    pub mistake: Option<Diagnostic>,
    /// The innermost bracket that was still open at the end.
    pub unclosed: Option<Span>,
    pub span: Span,
    /// Where reading stopped, which is at the end of a line.
    pub end: usize,
}

impl Tokens {
    pub fn stream(&self) -> impl Iterator<Item = Result<(usize, &Token, usize), Diagnostic>> {
        let tokens = self.list.iter();
        tokens
            .map(|(start, token, end)| Ok((*start, token, *end)))
            .chain(self.mistake.clone().map(Err))
    }
}

pub(super) struct Lexer<'t> {
    source: &'t Arc<Source>,
    text: &'t str,
    at: usize,
    /// A directive ends by the layout of its lines; an expression only with its text.
    is_directive: bool,
    /// The keywords of a pattern's clauses change `outer`.
    is_query: bool,
    /// The words that start a clause of a policy or waiver, after which `outer` is an expression.
    clause_words: &'static [&'static str],
    outer: Mode,
    /// Each open bracket or quote: where it stands, and what it holds.
    open: Vec<(usize, Mode)>,
    list: Vec<Spanned>,
}

impl<'t> Lexer<'t> {
    pub fn expression(span: &'t Span) -> Self {
        Self::new(span.source(), span.range())
    }

    pub fn query(span: &'t Span) -> Self {
        Lexer {
            is_query: true,
            outer: Mode::Query,
            ..Self::expression(span)
        }
    }

    /// Reads the directive whose keyword stands at `start`.
    pub fn directive(
        source: &'t Arc<Source>,
        start: usize,
        symbol: &'static str,
        length: usize,
        outer: Mode,
    ) -> Self {
        let is_query = outer == Mode::Query;
        let mut lexer = Lexer {
            is_directive: true,
            is_query,
            clause_words: layout::clause_words(symbol),
            outer,
            ..Self::new(source, start..source.text().len())
        };
        lexer.emit(Token::Symbol(symbol), length);
        lexer
    }

    fn new(source: &'t Arc<Source>, range: Range<usize>) -> Self {
        let text = &source.text()[..range.end];
        let at = range.start;
        Lexer {
            source,
            text,
            at,
            is_directive: false,
            is_query: false,
            clause_words: &[],
            outer: Mode::Expression,
            open: Vec::new(),
            list: Vec::with_capacity(USUAL_TOKENS),
        }
    }

    pub fn run(mut self) -> Tokens {
        let source = self.source;
        let start = self.list.first().map_or(self.at, |(start, ..)| *start);
        let mut mistake = None;
        let mut good = usize::MAX;
        let mut unclosed = None;
        loop {
            match self.advance() {
                Ok(true) => {}
                Ok(false) => break,
                // Reading goes on at the next line, only to find where the directive ends.
                Err(LexError {
                    length,
                    message,
                    help,
                }) => {
                    let span = source.span(self.at, self.at + length);
                    if mistake.is_none() {
                        good = self.list.len();
                        unclosed = self
                            .open
                            .iter()
                            .rev()
                            .map(|(at, _)| *at)
                            .find(|&at| self.left_in_prose(at));
                        mistake = Some(Diagnostic {
                            help,
                            ..Diagnostic::new(&span, message)
                        });
                    }
                    self.open
                        .retain(|(at, _)| *at < span.whole_lines().range().start);
                    self.open.retain(|(_, mode)| !matches!(mode, Mode::Text(_)));
                    self.at += self.rest().find('\n').unwrap_or(self.rest().len());
                }
            }
        }
        if mistake.is_none() {
            unclosed = self.open.last().map(|(at, _)| *at);
        }
        self.list.truncate(good);
        if let Some((comma, ambiguity)) = look_alikes::grouped_digits(&self.list, source) {
            self.list.truncate(comma);
            mistake = Some(ambiguity);
        }
        let span = source.span(start, self.list.last().map_or(start, |(.., end)| *end));
        Tokens {
            list: self.list,
            mistake,
            unclosed: unclosed.map(|at| source.span(at, at + 1)),
            span,
            end: self.at,
        }
    }

    /// Whether the bracket at `opened` has carried the directive on to a line that is not indented.
    fn left_in_prose(&self, opened: usize) -> bool {
        let since = &self.text[opened..self.at];
        self.is_directive
            && since
                .rsplit_once('\n')
                .is_some_and(|(_, line)| line.starts_with(char::is_alphabetic))
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn mode(&self) -> Mode {
        self.open.last().map_or(self.outer, |(_, mode)| *mode)
    }

    fn last(&self) -> Option<&Token> {
        self.list.last().map(|(_, token, _)| token)
    }

    fn follows_operand(&self) -> bool {
        self.last().is_some_and(Token::ends_operand)
    }

    fn emit(&mut self, token: Token, length: usize) {
        self.list.push((self.at, token, self.at + length));
        self.at += length;
    }

    /// Ends a step, without taking any text.
    fn separate(&mut self) {
        let end = self.list.last().map_or(self.at, |(_, _, end)| *end);
        self.list.push((end, Token::Symbol(";"), end));
    }

    /// Reads a token, a comment or some space; false at the end.
    fn advance(&mut self) -> Result<bool, LexError> {
        if let Mode::Text(quote) = self.mode() {
            return self.quoted(quote).map(|()| true);
        }
        if self.text.as_bytes().get(self.at) == Some(&b' ') {
            self.at += 1;
        }
        let rest = self.rest();
        match rest.chars().next() {
            None => return Ok(false),
            Some('\n') => return Ok(self.next_line()),
            Some(c) if c.is_whitespace() => self.at += c.len_utf8(),
            Some('/')
                if rest.starts_with("//")
                    && self.source.is_argument()
                    && self.follows_operand() =>
            {
                let help = "write `??` for a default, or `div` for a whole quotient; a comment here is written /* so */";
                return Err(LexError::new(
                    2,
                    "`//` would make the rest of the line a comment",
                    help,
                ));
            }
            Some('/') if rest.starts_with("//") => self.at += rest.find('\n').unwrap_or(rest.len()),
            Some('/') if rest.starts_with("/*") => self.at += self.comment_length()?,
            Some(first) => self.token(first)?,
        }
        Ok(true)
    }

    fn next_line(&mut self) -> bool {
        let below = &self.rest()[1..];
        let starts_clause =
            !self.clause_words.is_empty() && self.clause_words.contains(&word_at(below));
        let skipped = if self.is_directive && !starts_clause {
            layout::continuation(below, !self.open.is_empty())
        } else {
            Some(0)
        };
        let Some(skipped) = skipped else { return false };
        if self.is_table_row(&below[skipped..]) {
            return false;
        }
        if self.mode() == Mode::Steps
            && !self.open.is_empty()
            && !below[skipped..].trim_start().starts_with('{')
        {
            self.separate();
        }
        self.at += 1 + skipped;
        true
    }

    /// Whether `lines` start with a row of the `$table` that is being read, which may be indented as its rest would be.
    fn is_table_row(&self, lines: &str) -> bool {
        self.open.is_empty()
            && matches!(&self.list[..], [(_, first, _), ..] if first.is("$table"))
            && lines.trim_start().starts_with('|')
    }

    fn comment_length(&self) -> Result<usize, LexError> {
        let inside = &self.rest()[2..];
        let hides_directive = |end: usize| {
            self.is_directive && inside[..end].lines().skip(1).any(layout::starts_directive)
        };
        let end = inside.find("*/").filter(|&end| !hides_directive(end));
        end.map(|end| end + 4).ok_or_else(|| {
            LexError::new(
                2,
                "this comment is never closed",
                "end it with */, before any directive",
            )
        })
    }

    fn token(&mut self, first: char) -> Result<(), LexError> {
        let rest = self.rest();
        let in_expression = self.mode() == Mode::Expression;
        let word = word_at(rest);
        let (token, length) = match first {
            _ if let Some(clause) = self.query_clause(word) => clause,
            _ if let Some(symbol) = self.policy_clause(word) => (Token::Symbol(symbol), word.len()),
            _ if !word.is_empty() && in_expression => self.expression_word(word)?,
            _ if !word.is_empty() => (self.step_word(word), word.len()),
            '$' if in_expression && !word_characters(&rest[1..]).is_empty() => {
                (Token::Argument, 1 + word_characters(&rest[1..]).len())
            }
            '$' if matches!(word_at(&rest[1..]), "if" | "else") => (
                self.step_word(word_at(&rest[1..])),
                1 + word_at(&rest[1..]).len(),
            ),
            '.' if let Some(key) = self.key()? => key,
            '0'..='9' | '.'
                if rest
                    .strip_prefix('.')
                    .unwrap_or(rest)
                    .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                literal::number_at(rest).map(|(value, length)| (Token::Literal(value), length))?
            }
            '`' => literal::quoted_name_length(rest).map(|length| (Token::Name, length))?,
            '\'' => literal::raw_text_length(rest)
                .map(|end| (Token::Literal(rest[1..end - 1].to_owned().into()), end))?,
            '"' => {
                let quote = if rest.starts_with("\"\"\"") {
                    "\"\"\""
                } else {
                    "\""
                };
                self.open.push((self.at, Mode::Text(quote)));
                (Token::Symbol("quote"), quote.len())
            }
            '/' if !in_expression => literal::regex_length(rest).map(|end| (Token::Regex, end))?,
            _ if !in_expression && let Some((_, length)) = token::arrow_at(rest) => {
                self.separate();
                (Token::Arrow, length)
            }
            _ => self.punctuation(first)?,
        };
        self.emit(token, length);
        Ok(())
    }

    /// The keyword that starts a part of a policy or waiver.
    fn policy_clause(&mut self, word: &str) -> Option<&'static str> {
        if self.clause_words.is_empty() || !self.open.is_empty() || !self.follows_operand() {
            return None;
        }
        if word == "in" && matches!(&self.list[..], [.., (_, each, _), _] if each.is("each clause"))
        {
            return Some("in");
        }
        if !self.clause_words.contains(&word) {
            return None;
        }
        self.outer = Mode::Expression;
        Some(match word {
            "each" => "each clause",
            "else" => "else",
            _ => "clause",
        })
    }

    /// The keyword, strategy or brace that starts a part of a pattern.
    fn query_clause(&mut self, word: &'t str) -> Option<(Token, usize)> {
        if !self.is_query || !self.open.is_empty() || self.rest()[word.len()..].starts_with('.') {
            return None;
        }
        let follows = |symbol| self.last().is_some_and(|last| last.is(symbol));
        let is_between_clauses = self.outer == Mode::Query;
        let follows_where = follows("where");
        if self.rest().starts_with('{') && (is_between_clauses || follows_where) {
            self.outer = Mode::Query;
            self.open.push((self.at, Mode::Expression));
            return Some((Token::Symbol("conditions"), 1));
        }
        if follows_where && query::resembles_strategy(word) {
            self.outer = Mode::Query;
            return Some((Token::Strategy, word.len()));
        }
        let keywords = [
            "pattern", "seq", "where", "within", "suppress", "after", "return",
        ];
        let may_be_keyword = !follows("$pattern") && (is_between_clauses || self.follows_operand());
        let keyword = keywords
            .into_iter()
            .find(|keyword| may_be_keyword && keyword.eq_ignore_ascii_case(word))?;
        self.outer = if matches!(keyword, "where" | "return") {
            Mode::Expression
        } else {
            Mode::Query
        };
        Some((Token::Symbol(keyword), word.len()))
    }

    fn expression_word(&self, word: &'t str) -> Result<(Token, usize), LexError> {
        let after = &self.rest()[word.len()..];
        if matches!(word, "js" | "sc")
            && after.starts_with(':')
            && self.last().is_some_and(|last| last.is("="))
        {
            let message = format!("`{word}:` needs a script runtime, which verdict does not have");
            return Err(LexError::new(
                word.len() + 1,
                message,
                "write it as an expression or a `$def`",
            ));
        }
        if self.follows_operand()
            && let Some(verb) = spaced_verb(self.rest())
        {
            return Ok(verb);
        }
        let token = match word {
            "true" | "false" => Token::Literal(Value::Bool(word == "true")),
            "null" => Token::Literal(Value::Null),
            "this" => Token::Symbol("this"),
            "if" => Token::Symbol("if"),
            "not" | "NOT" => Token::Symbol("not"),
            _ if self.follows_operand() => token::operator(word).unwrap_or(Token::Name),
            _ => Token::Name,
        };
        Ok((token, word.len()))
    }

    fn step_word(&mut self, word: &'t str) -> Token {
        let keywords: &[&'static str] = match self.mode() {
            Mode::Expectation => &["if", "not", "overall", "times", "then"],
            Mode::Query => &[],
            _ => &["if", "else"],
        };
        let is_dotted = self.rest()[word.len()..].starts_with('.');
        let Some(&keyword) = keywords
            .iter()
            .find(|keyword| **keyword == word && !is_dotted)
        else {
            return Token::Name;
        };
        if keyword == "else" && !matches!(self.last(), Some(Token::Arrow)) {
            self.separate();
        }
        Token::Symbol(keyword)
    }

    /// A dot that touches an operand starts a key, which may be any word.
    fn key(&self) -> Result<Option<(Token, usize)>, LexError> {
        let is_wildcard = |token: &Token| token.is("*") && self.mode() != Mode::Expression;
        let touches = |(_, last, end): &Spanned| {
            *end == self.at && (last.ends_operand() || is_wildcard(last))
        };
        let after = &self.rest()[1..];
        if !self.list.last().is_some_and(touches) {
            return Ok(None);
        }
        let length = match after.chars().next() {
            Some('`') => {
                let length = literal::quoted_name_length(after)?;
                return Ok(Some((Token::Key, 1 + length)));
            }
            Some('*') => 1,
            Some('@' | '$') => 1 + word_characters(&after[1..]).len(),
            Some(_) => word_characters(after).len(),
            None => 0,
        };
        Ok(if length > 0 {
            Some((Token::Key, 1 + length))
        } else {
            None
        })
    }

    fn punctuation(&mut self, first: char) -> Result<(Token, usize), LexError> {
        let rest = self.rest();
        if rest.starts_with("{{") {
            let message = "`{{ }}` needs a script runtime, which verdict does not have";
            return Err(LexError::new(
                2,
                message,
                "write it as an expression or a `$def`",
            ));
        }
        let sign = if self.mode() == Mode::Expression {
            token::sign_at(rest)
        } else {
            None
        };
        let (token, length) = sign
            .or_else(|| token::punctuation_at(rest))
            .ok_or_else(|| stray(first))?;
        match first {
            '{' if self.mode() == Mode::Steps => self.open.push((self.at, Mode::Steps)),
            '(' | '[' | '{' if self.mode() == Mode::Query => self.open.push((self.at, Mode::Query)),
            '(' | '[' | '{' => self.open.push((self.at, Mode::Expression)),
            ')' | ']' | '}' => drop(self.open.pop()),
            _ => {}
        }
        Ok((token, length))
    }

    /// Reads on inside double quotes, to their end or into the next `${`.
    fn quoted(&mut self, quote: &'static str) -> Result<(), LexError> {
        let Some((fragment, length)) = literal::fragment_at(self.rest(), quote) else {
            self.at = self.open.last().map_or(self.at, |(opened, _)| *opened);
            return Err(literal::unclosed(self.rest(), quote));
        };
        if length > 0 {
            self.emit(Token::Fragment(fragment.into()), length);
        }
        if self.rest().starts_with("${") {
            self.open.push((self.at + 1, Mode::Expression));
            self.emit(Token::Symbol("${"), 2);
        } else {
            self.open.pop();
            self.emit(Token::Symbol("end quote"), quote.len());
        }
        Ok(())
    }
}

/// A verb of several words: `not in`, `is in`, `is not in`, `not contains`.
fn spaced_verb(text: &str) -> Option<(Token, usize)> {
    let mut rest = text;
    let mut skip = |words: &[&str]| {
        let word = word_at(rest);
        let is_found = words.contains(&word);
        if is_found {
            rest = rest[word.len()..].trim_start_matches([' ', '\t']);
        }
        is_found
    };
    let has_is = skip(&["is"]);
    let has_not = skip(&["not", "NOT"]);
    let word = word_at(rest);
    match token::operator(word) {
        Some(Token::Test(test)) if has_not || has_is && word == "in" => Some((
            Token::Test(if has_not { test.not() } else { test }),
            text.len() - rest.len() + word.len(),
        )),
        _ => None,
    }
}

fn stray(c: char) -> LexError {
    let help = match c {
        '‘' | '’' | '“' | '”' | '„' => Some("use straight quotes: ' or \""),
        '&' => Some("write `&&` or `and`"),
        '^' => Some("write `pow(a, b)` for a power, or `xor`"),
        '#' => Some("a comment starts with //"),
        '\\' => Some(
            "single quotes have no escapes; use double quotes for text that holds a quote mark",
        ),
        '$' => Some("a directive starts its own line"),
        _ => None,
    };
    LexError {
        length: c.len_utf8(),
        message: format!("`{c}` has no meaning here"),
        help: help.map(String::from),
    }
}
