//! The tokens of a tree with the space, comments and prose among them, which joined give back the file.

#![cfg_attr(
    not(test),
    allow(dead_code, reason = "lowering reads no space or comments")
)]

use std::ops::Range;

use super::{SyntaxNode, SyntaxTree};
use crate::syntax::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// `$when` and its like.
    Directive,
    Name,
    /// `.name`
    Key,
    /// `$name`
    Argument,
    /// A number, a duration, single-quoted text, `true`, `false` or `null`.
    Literal,
    /// Text between the quotes and `${…}` of a double-quoted literal.
    Fragment,
    Regex,
    /// A keyword, an operator or punctuation. `is not in` is one token.
    Symbol,
    /// A step's arrow, with its bars.
    Arrow,
    /// A table's cell that holds no expression.
    Cell,
    /// The text of an `$epl`.
    Statement,
    /// A line of Markdown, without the space around it.
    Prose,
    Comment,
    /// Space within a line.
    Space,
    /// The end of a line, with any invisible marks that start the next.
    LineEnd,
    /// The invisible marks that start a file. Its span is empty.
    ByteOrderMark,
    /// The rest of a line that a mistake kept from being read.
    Unread,
}

#[derive(Clone, Debug)]
pub(crate) struct SyntaxToken {
    pub kind: TokenKind,
    pub span: Span,
}

impl SyntaxToken {
    /// The token as the file has it.
    pub fn text(&self) -> &str {
        match self.kind {
            TokenKind::ByteOrderMark => {
                &self.span.source().original()[..self.span.original_range().start]
            }
            _ => self.span.original_text(),
        }
    }
}

impl SyntaxTree {
    /// Every token, in reading order.
    pub fn tokens(&self) -> Vec<SyntaxToken> {
        let mut tokens = self.tokens_in(self.span.range());
        if self.span.start() == 0 && self.span.original_range().start > 0 {
            tokens.insert(
                0,
                SyntaxToken {
                    kind: TokenKind::ByteOrderMark,
                    span: self.source().span(0, 0),
                },
            );
        }
        tokens
    }

    fn tokens_in(&self, range: Range<usize>) -> Vec<SyntaxToken> {
        let first = self
            .tokens
            .partition_point(|token| (token.start as usize) < range.start);
        let mut tokens = Vec::new();
        let mut at = range.start;
        for stored in self.tokens[first..]
            .iter()
            .take_while(|token| token.end as usize <= range.end)
        {
            self.add_trivia(at..stored.start as usize, &mut tokens);
            at = stored.end as usize;
            tokens.push(SyntaxToken {
                kind: stored.kind,
                span: self.source().span(stored.start as usize, at),
            });
        }
        self.add_trivia(at..range.end, &mut tokens);
        tokens
    }

    /// Adds the tokens that lie between two stored ones.
    fn add_trivia(&self, mut between: Range<usize>, tokens: &mut Vec<SyntaxToken>) {
        while !between.is_empty() {
            let (kind, length) = trivia_at(&self.source().text()[between.clone()]);
            tokens.push(SyntaxToken {
                kind,
                span: self.source().span(between.start, between.start + length),
            });
            between.start += length;
        }
    }
}

impl SyntaxNode<'_> {
    /// Its own tokens and those of its descendants, in reading order.
    pub fn tokens(self) -> Vec<SyntaxToken> {
        self.tree.tokens_in(self.span().range())
    }
}

/// The space, comment or unread text that starts `text`, and its length.
fn trivia_at(text: &str) -> (TokenKind, usize) {
    let space = text
        .find(|c: char| c == '\n' || !c.is_whitespace())
        .unwrap_or(text.len());
    let line = || text.find('\n').unwrap_or(text.len());
    if space > 0 {
        (TokenKind::Space, space)
    } else if text.starts_with('\n') {
        (TokenKind::LineEnd, 1)
    } else if text.starts_with("//") {
        (TokenKind::Comment, line())
    } else if let Some(inside) = text.strip_prefix("/*").and_then(|rest| rest.find("*/")) {
        (TokenKind::Comment, inside + 4)
    } else {
        (TokenKind::Unread, line())
    }
}
