//! Colours a file by the parser's own tokens, and its names by what they stand for.

use std::ops::Range;

use foldhash::HashSet;
use gen_lsp_types as lsp;

use super::names::{Kind, Occurrence};
use super::snapshot::{File, Snapshot};
use super::text::Text;
use crate::syntax::{Directive, Span, SyntaxToken, TokenKind, epl};

pub const TYPES: [&str; 13] = [
    "keyword",
    "operator",
    "comment",
    "string",
    "number",
    "regexp",
    "namespace",
    "event",
    "function",
    "type",
    "variable",
    "parameter",
    "property",
];
pub const MODIFIERS: [&str; 2] = ["declaration", "readonly"];

const DECLARATION: u32 = 1;
const READONLY: u32 = 2;

struct Coloured {
    offsets: Range<usize>,
    /// One of the `TYPES`.
    kind: &'static str,
    modifiers: u32,
}

pub fn tokens(snapshot: &Snapshot, file: &File) -> Option<lsp::SemanticTokens> {
    let unit = snapshot.unit(&file.path)?;
    let names = snapshot.own_names(&unit)?;
    let whole = names.document.source.whole();
    let is_val = |own: &&Occurrence| own.symbol.kind == Kind::Variable && own.is_definition();
    let vals: HashSet<_> = unit
        .occurrences()
        .filter(is_val)
        .map(|own| &own.symbol)
        .collect();

    // Of two that start together, the first one stays.
    let mut coloured = Vec::new();
    let mut add = |span: &Span, kind, modifiers| {
        if whole.contains(span) {
            let offsets = file.text.find(span);
            coloured.extend(offsets.map(|offsets| Coloured {
                offsets,
                kind,
                modifiers,
            }));
        }
    };
    for own in &names.occurrences {
        let declaration = if own.is_definition() { DECLARATION } else { 0 };
        let readonly = if vals.contains(&own.symbol) {
            READONLY
        } else {
            0
        };
        add(&own.span, of_name(own.symbol.kind), declaration | readonly);
    }
    let mut tokens = names.document.tokens();
    for item in &names.document.items {
        match &item.directive {
            Directive::Heading(_) => add(&item.span, "namespace", 0),
            Directive::Epl { text, .. } => tokens.extend(epl::tokens(text)),
            _ => {}
        }
    }
    for token in tokens {
        if let Some(kind) = of_token(&token) {
            add(&token.span, kind, 0);
        }
    }
    coloured.sort_by_key(|own| own.offsets.start);
    Some(lsp::SemanticTokens::new(
        None,
        encode(&coloured, &file.text),
    ))
}

fn of_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Message | Kind::Wildcard => "event",
        Kind::Function => "function",
        Kind::Variable | Kind::Assigned => "variable",
        Kind::Policy => "type",
        Kind::Parameter => "parameter",
    }
}

fn of_token(token: &SyntaxToken) -> Option<&'static str> {
    let text = token.span.text();
    Some(match token.kind {
        TokenKind::Directive => "keyword",
        TokenKind::Comment => "comment",
        TokenKind::Name => "variable",
        TokenKind::Argument => "parameter",
        TokenKind::Key => "property",
        TokenKind::Regex => "regexp",
        TokenKind::Fragment => "string",
        TokenKind::Arrow => "operator",
        TokenKind::Literal | TokenKind::Symbol => match text.chars().next()? {
            '"' | '\'' => "string",
            '(' | ')' | '[' | ']' | '{' | '}' | ',' | ';' | ':' => return None,
            '$' if text != "${" => "keyword",
            first if first.is_alphabetic() => "keyword",
            _ if token.kind == TokenKind::Literal => "number",
            _ => "operator",
        },
        _ => return None,
    })
}

/// The protocol's tokens do not overlap, keep to one line, and count from the one before.
fn encode(coloured: &[Coloured], text: &Text) -> Vec<lsp::SemanticToken> {
    let mut encoded = Vec::new();
    let mut previous_line = 0;
    let mut previous_start = 0;
    let mut covered = 0;
    for own in coloured {
        let first = own.offsets.start.max(covered);
        covered = covered.max(own.offsets.end);
        for number in text.line_at(first)..=text.line_at(own.offsets.end) {
            let line = text.line(number);
            let start = first.max(line.start);
            let end = own.offsets.end.min(line.end);
            if start >= end {
                continue;
            }
            let length = |from: usize, to: usize| text.encoding.length(&text.content[from..to]);
            encoded.push(lsp::SemanticToken {
                delta_line: (number - previous_line) as u32,
                delta_start: length(previous_start.max(line.start), start),
                length: length(start, end),
                token_type: TYPES.iter().position(|kind| *kind == own.kind).unwrap_or(0) as u32,
                token_modifiers_bitset: own.modifiers,
            });
            previous_line = number;
            previous_start = start;
        }
    }
    encoded
}
