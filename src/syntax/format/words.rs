//! Cuts a directive into the texts that are copied as they are, with what the author put between them.

use std::borrow::Cow;

use itertools::Itertools;

use crate::syntax::Span;
use crate::syntax::tree::{NodeKind, SyntaxNode, TokenKind};

/// A token, or a whole double-quoted text.
pub(super) struct Word {
    pub kind: TokenKind,
    pub span: Span,
    /// The comments between it and the word before.
    pub comments: Vec<Comment>,
    /// The line ends between it and the comment or word before.
    pub line_ends: usize,
}

pub(super) struct Comment {
    pub span: Span,
    /// The line ends between it and the comment or word before.
    pub line_ends: usize,
}

impl Word {
    pub fn text(&self) -> Cow<'_, str> {
        spelling(self.kind, self.span.original_text())
    }

    pub fn is_any(&self, symbols: &[&str]) -> bool {
        self.kind == TokenKind::Symbol && symbols.contains(&self.span.text())
    }

    /// Whether the author ended a line between it and the word before.
    pub fn is_on_new_line(&self) -> bool {
        self.line_ends > 0 || self.comments.iter().any(|comment| comment.line_ends > 0)
    }
}

/// A token without the space that means nothing, as in `| | =>` and `not  in`.
pub(super) fn spelling(kind: TokenKind, text: &str) -> Cow<'_, str> {
    match kind {
        TokenKind::Arrow if text.contains(' ') => text.replace(' ', "").into(),
        TokenKind::Symbol if text.contains([' ', '\t']) => text.split_whitespace().join(" ").into(),
        TokenKind::Comment => text.trim_end().into(),
        _ => text.into(),
    }
}

pub(super) fn of(directive: SyntaxNode<'_>) -> Vec<Word> {
    let mut texts = quoted_texts(directive).into_iter().peekable();
    let mut words: Vec<Word> = Vec::new();
    let mut comments = Vec::new();
    let mut line_ends = 0;
    for token in directive.tokens() {
        if words
            .last()
            .is_some_and(|last| token.span.start() < last.span.end())
        {
            continue;
        }
        match token.kind {
            TokenKind::Space => {}
            TokenKind::LineEnd => line_ends += 1,
            TokenKind::Comment => comments.push(Comment {
                span: token.span,
                line_ends: std::mem::take(&mut line_ends),
            }),
            kind => {
                let (kind, span) = match texts.next_if(|text| text.start() == token.span.start()) {
                    Some(text) => (TokenKind::Literal, text),
                    None => (kind, token.span),
                };
                words.push(Word {
                    kind,
                    span,
                    comments: std::mem::take(&mut comments),
                    line_ends: std::mem::take(&mut line_ends),
                });
            }
        }
    }
    put_commas_before_comments(&mut words);
    words
}

/// A comma that comments would keep at the start of a line hands them to the next word.
fn put_commas_before_comments(words: &mut [Word]) {
    for position in 1..words.len() {
        let [.., comma, next] = &mut words[..=position] else {
            continue;
        };
        if comma.is_any(&[","]) && !comma.comments.is_empty() && comma.is_on_new_line() {
            let line_ends = match next.comments.first_mut() {
                Some(first) => &mut first.line_ends,
                None => &mut next.line_ends,
            };
            *line_ends = std::mem::take(&mut comma.line_ends).max(*line_ends);
            next.comments.splice(..0, comma.comments.drain(..));
        }
    }
}

/// The outermost double-quoted texts, in reading order.
fn quoted_texts(directive: SyntaxNode<'_>) -> Vec<Span> {
    let mut texts = Vec::new();
    let mut waiting = vec![directive];
    while let Some(node) = waiting.pop() {
        if node.kind() == NodeKind::Template {
            texts.push(node.span());
        } else {
            waiting.extend(node.children().into_iter().rev());
        }
    }
    texts
}
