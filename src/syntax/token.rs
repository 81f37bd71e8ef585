//! The tokens, and the words and symbols that spell them.

use super::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
use super::tree::TokenKind;
use super::{Delivery, Each, Test, Verb};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(super) enum Token {
    /// Punctuation, a keyword or a directive, in one of its spellings.
    Symbol(&'static str),
    Name,
    /// `.name`
    Key,
    Argument,
    Literal(Value<'static>),
    /// Text between the quotes and `${…}` of a double-quoted literal.
    Fragment(Value<'static>),
    Test(Test),
    Each(Each),
    Arrow,
    /// A rule's name, with its slashes.
    Regex,
    /// A pattern's strategy.
    Strategy,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Arrow {
    /// The number of bars before it.
    pub level: usize,
    pub delivery: Delivery,
}

/// The words that cannot start a path unless they are in backquotes.
pub(super) const RESERVED: [&str; 7] = ["if", "not", "NOT", "true", "false", "null", "this"];

/// Each spelling, longest first, and the symbol that the grammar knows it as.
#[rustfmt::skip]
const PUNCTUATION: [(&str, &str); 28] = [
    ("(", "("), (")", ")"), (",", ","), ("&&", "and"), ("||", "or"), ("=>", "=>"), ("??", "??"), ("?=", "?="),
    ("..", ".."), ("[", "["), ("]", "]"), ("{", "{"), ("}", "}"), (":", ":"), ("?", "?"), ("=", "="), ("!", "!"),
    ("+", "+"), ("-", "-"), ("*", "*"), ("/", "/"), ("%", "%"), ("|", "|"), (";", ";"), ("<", "<"), (">", ">"),
    ("~", "~"), (".", "."),
];

const SIGNS: [(&str, Test); 8] = [
    ("==", Test::compare(Equal)),
    ("!=", Test::compare(Equal).not()),
    ("<=", Test::compare(AtMost)),
    (">=", Test::compare(AtLeast)),
    ("<", Test::compare(Less)),
    (">", Test::compare(Greater)),
    ("~=", Test::new(Verb::Matches)),
    ("~path", Test::new(Verb::Path)),
];

/// The words that are operators after an operand, and names anywhere else.
#[rustfmt::skip]
pub(super) const OPERATORS: [(&str, Token); 48] = {
    use Token::{Each as Lambda, Symbol, Test as Tests};
    let contains = Test::new(Verb::Contains);
    let is_in = Test::new(Verb::In);
    let starts = Test::new(Verb::StartsWith);
    let ends = Test::new(Verb::EndsWith);
    let equals = Test::compare(Equal).folding_case();
    [
        ("and", Symbol("and")), ("AND", Symbol("and")), ("or", Symbol("or")), ("OR", Symbol("or")),
        ("xor", Symbol("xor")), ("then", Symbol("then")), ("else", Symbol("else")), ("is", Symbol("is")),
        ("as", Symbol("as")), ("div", Symbol("div")), ("mkString", Symbol("mkString")), ("split", Symbol("split")),
        ("map", Lambda(Each::Map)), ("filter", Lambda(Each::Filter)), ("flatMap", Lambda(Each::FlatMap)),
        ("exists", Lambda(Each::Exists)), ("all", Lambda(Each::All)), ("fold", Lambda(Each::Fold)),
        ("indexBy", Lambda(Each::IndexBy)), ("groupBy", Lambda(Each::GroupBy)), ("sortBy", Lambda(Each::SortBy)),
        ("in", Tests(is_in)), ("notIn", Tests(is_in.not())),
        ("inCI", Tests(is_in.folding_case())), ("notInCI", Tests(is_in.folding_case().not())),
        ("contains", Tests(contains)), ("notContains", Tests(contains.not())), ("containsNot", Tests(contains.not())),
        ("containsCI", Tests(contains.folding_case())), ("notContainsCI", Tests(contains.folding_case().not())),
        ("startsWith", Tests(starts)), ("notStartsWith", Tests(starts.not())),
        ("startsWithCI", Tests(starts.folding_case())), ("notStartsWithCI", Tests(starts.folding_case().not())),
        ("endsWith", Tests(ends)), ("notEndsWith", Tests(ends.not())),
        ("endsWithCI", Tests(ends.folding_case())), ("notEndsWithCI", Tests(ends.folding_case().not())),
        ("equalsCI", Tests(equals)), ("notEqualsCI", Tests(equals.not())),
        ("sizeEQ", Tests(Test::new(Verb::Size(Equal)))), ("sizeNE", Tests(Test::new(Verb::Size(Equal)).not())),
        ("sizeLT", Tests(Test::new(Verb::Size(Less)))), ("sizeLE", Tests(Test::new(Verb::Size(AtMost)))),
        ("sizeGT", Tests(Test::new(Verb::Size(Greater)))), ("sizeGE", Tests(Test::new(Verb::Size(AtLeast)))),
        ("matches", Tests(Test::new(Verb::Matches))), ("notMatches", Tests(Test::new(Verb::Matches).not())),
    ]
};

impl Token {
    pub fn is(&self, symbol: &str) -> bool {
        matches!(self, Token::Symbol(own) if *own == symbol)
    }

    /// Its kind in the syntax tree.
    pub fn kind(&self) -> TokenKind {
        match self {
            Token::Symbol(symbol) if symbol.starts_with('$') && *symbol != "${" => {
                TokenKind::Directive
            }
            Token::Symbol(_) | Token::Test(_) | Token::Each(_) | Token::Strategy => {
                TokenKind::Symbol
            }
            Token::Name => TokenKind::Name,
            Token::Key => TokenKind::Key,
            Token::Argument => TokenKind::Argument,
            Token::Literal(_) => TokenKind::Literal,
            Token::Fragment(_) => TokenKind::Fragment,
            Token::Arrow => TokenKind::Arrow,
            Token::Regex => TokenKind::Regex,
        }
    }

    /// Whether an operator may come next.
    pub fn ends_operand(&self) -> bool {
        match self {
            Token::Name | Token::Key | Token::Argument | Token::Literal(_) => true,
            Token::Symbol(symbol) => matches!(*symbol, ")" | "]" | "}" | "end quote" | "this"),
            _ => false,
        }
    }
}

pub(super) fn operator(word: &str) -> Option<Token> {
    static TABLE: [(&str, Token); OPERATORS.len()] = OPERATORS;
    TABLE
        .iter()
        .find(|(name, _)| *name == word)
        .map(|(_, token)| token.clone())
}

pub(crate) fn is_operator(word: &str) -> bool {
    operator(word).is_some()
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && word_at(text) == text
}

/// The comparison sign that starts `text`, and its length.
pub(super) fn sign_at(text: &str) -> Option<(Token, usize)> {
    SIGNS
        .iter()
        .find(|(sign, _)| text.starts_with(sign))
        .map(|(sign, test)| (Token::Test(*test), sign.len()))
}

/// The punctuation that starts `text`, and its length.
pub(super) fn punctuation_at(text: &str) -> Option<(Token, usize)> {
    let (spelling, symbol) = PUNCTUATION
        .iter()
        .find(|(spelling, _)| text.starts_with(spelling))?;
    Some((Token::Symbol(symbol), spelling.len()))
}

/// The step's arrow that starts `text`, and its length.
pub(super) fn arrow_at(text: &str) -> Option<(Arrow, usize)> {
    if !matches!(text.as_bytes().first()?, b'|' | b' ' | b'=' | b'<') {
        return None;
    }
    let unbarred = text.trim_start_matches(['|', ' ']);
    let bars = &text[..text.len() - unbarred.len()];
    let arrows = [
        ("=>", Delivery::SameFlow),
        ("==>", Delivery::Detached),
        ("<=>", Delivery::Awaited),
    ];
    let (arrow, delivery) = arrows
        .into_iter()
        .find(|(arrow, _)| unbarred.starts_with(arrow))?;
    Some((
        Arrow {
            level: bars.matches('|').count(),
            delivery,
        },
        bars.len() + arrow.len(),
    ))
}

/// The name that starts `text`, or nothing. `@timestamp` is one.
pub(super) fn word_at(text: &str) -> &str {
    match text.chars().next() {
        Some(first) if unicode_ident::is_xid_start(first) || matches!(first, '_' | '@') => {
            &text[..first.len_utf8() + word_characters(&text[first.len_utf8()..]).len()]
        }
        _ => "",
    }
}

/// The letters, digits and underscores that start `text`.
pub(crate) fn word_characters(text: &str) -> &str {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let plain = text.bytes().take_while(is_plain).count();
    if text.as_bytes().get(plain).is_none_or(u8::is_ascii) {
        return &text[..plain];
    }
    let end = text.find(|c| !unicode_ident::is_xid_continue(c));
    &text[..end.unwrap_or(text.len())]
}
