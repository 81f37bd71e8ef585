//! The ways in for the rest of the crate. Each parses a text, lowers the tree and lets go of it.

use std::sync::Arc;

use super::tree::{SyntaxToken, TokenKind};
use super::{Diagnostics, Expr, Item, Query, Source, Span, lower, parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Spec,
    Story,
    /// Markdown with no directives.
    Prose,
}

/// A lowered file: all that could be read of it, and all of its mistakes.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub source: Arc<Source>,
    pub role: Role,
    pub items: Vec<Item>,
    pub mistakes: Diagnostics,
}

impl Document {
    /// The role comes from `role`, else from the name's extension, else from the directives.
    pub fn parse(source: &Arc<Source>, role: Option<Role>) -> Self {
        let mut lowerer = lower::ItemLowerer::new(source);
        let (of_parsing, role) = parser::document_by_items(source, role, |tree| lowerer.add(tree));
        let (items, mistakes) = lowerer.finish(of_parsing);
        Document {
            source: source.clone(),
            role,
            items,
            mistakes,
        }
    }

    /// Its tokens, which cover all of its text. That is parsed again for them.
    pub fn tokens(&self) -> Vec<SyntaxToken> {
        let (tree, _) = parser::document(&self.source, Some(self.role));
        tree.tokens()
    }

    pub fn comments(&self) -> Vec<Span> {
        let tokens = self.tokens().into_iter();
        let comments = tokens.filter(|token| token.kind == TokenKind::Comment);
        comments.map(|token| token.span).collect()
    }
}

/// Reads a whole source as one expression.
pub(crate) fn parse_expression(source: &Arc<Source>) -> Result<Expr, Diagnostics> {
    parse_part(&source.whole())
}

/// Reads a part of a source as one expression.
pub(super) fn parse_part(span: &Span) -> Result<Expr, Diagnostics> {
    lower::expression(&parser::expression(span))
}

/// Reads a whole source as one sequence pattern.
pub(crate) fn parse_query(source: &Arc<Source>) -> Result<Query, Diagnostics> {
    lower::query(&parser::query(&source.whole()))
}
