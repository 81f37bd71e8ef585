//! Checks that formatting has changed nothing but the layout.

use std::borrow::Cow;

use itertools::{EitherOrBoth, Itertools};

use super::table::{cells, is_line_of_dashes};
use super::words::spelling;
use crate::syntax::tree::{NodeKind, SyntaxNode, SyntaxToken, SyntaxTree, TokenKind};
use crate::syntax::{Span, lower, word_characters};

/// The first place in `before` where `after` has other nodes, tokens, comments or prose.
pub(super) fn first_change(before: &SyntaxTree, after: &SyntaxTree) -> Option<Span> {
    let start = || before.span.source().span(0, 0);
    let tokens = kept_tokens(before)
        .into_iter()
        .zip_longest(kept_tokens(after));
    for pair in tokens {
        match pair {
            EitherOrBoth::Both(old, new) if token_meaning(&old) == token_meaning(&new) => {}
            other => return Some(other.left().map_or_else(start, |old| old.span)),
        }
    }
    for pair in before.postorder().zip_longest(after.postorder()) {
        match pair {
            EitherOrBoth::Both(old, new) if node_meaning(old) == node_meaning(new) => {}
            other => return Some(other.left().map_or_else(start, SyntaxNode::span)),
        }
    }
    if lower::document(after).1.is_empty() {
        None
    } else {
        Some(start())
    }
}

/// The tokens but for white space and the rows of tables, whose nodes are compared.
fn kept_tokens(tree: &SyntaxTree) -> Vec<SyntaxToken> {
    let mut rows = tree
        .postorder()
        .filter(|node| node.kind() == NodeKind::Row)
        .map(|row| row.span().range())
        .peekable();
    let mut tokens = tree.tokens();
    tokens.retain(|token| {
        let start = token.span.start();
        while rows.next_if(|row| row.end <= start).is_some() {}
        let is_in_row = rows.peek().is_some_and(|row| row.contains(&start));
        !is_in_row && !matches!(token.kind, TokenKind::Space | TokenKind::LineEnd)
    });
    // A comma may change places with the comments before it.
    let is_comma = |token: &SyntaxToken| token.kind == TokenKind::Symbol && token.text() == ",";
    let may_swap = |token: &SyntaxToken| token.kind == TokenKind::Comment || is_comma(token);
    for run in tokens.chunk_by_mut(|a, b| may_swap(a) && may_swap(b)) {
        run.sort_by_key(|token| token.kind == TokenKind::Comment);
    }
    tokens
}

/// A token's kind and spelling, and whether a dash joins it to a word, as in `retry-2`.
fn token_meaning(token: &SyntaxToken) -> (TokenKind, Cow<'_, str>, bool) {
    let after = &token.span.source().text()[token.span.end()..];
    let is_dashed = matches!(token.kind, TokenKind::Name | TokenKind::Key)
        && after
            .strip_prefix('-')
            .is_some_and(|rest| !word_characters(rest).is_empty());
    (token.kind, spelling(token.kind, token.text()), is_dashed)
}

/// A node's kind, its number of children, and those of its texts in which space has a meaning.
fn node_meaning(node: SyntaxNode<'_>) -> (NodeKind, usize, Vec<String>) {
    let spans = match node.kind() {
        NodeKind::Query => vec![node.span()],
        NodeKind::DecisionTable | NodeKind::CasesTable => node.children()[1..]
            .iter()
            .map(|&row| cells(row))
            .enumerate()
            .filter(|(position, cells)| !is_line_of_dashes(*position, cells))
            .flat_map(|(_, cells)| cells)
            .collect(),
        _ => Vec::new(),
    };
    let texts = spans.iter().map(|span| span.text().to_owned()).collect();
    (node.kind(), node.child_count(), texts)
}
