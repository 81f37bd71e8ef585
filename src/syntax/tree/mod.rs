//! The lossless syntax tree: what a text says and how it is spelt, with nothing of what it means.
//!
//! The nodes lie in one list, children before their parent, so no walk needs to recurse. A node has a kind and a
//! place, and its spelling is that of the tokens at that place. The tokens cover every byte of the file.

mod builder;
mod kind;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::Arc;

pub(super) use builder::TreeBuilder;
pub(crate) use kind::NodeKind;
pub(crate) use tokens::{SyntaxToken, TokenKind};

use super::{Diagnostics, Span};
use crate::value::Value;

/// All that could be read of a text, and the mistakes in the rest. It owns what it needs, so it can be kept.
#[derive(Debug)]
pub(crate) struct SyntaxTree {
    /// The text that was parsed.
    pub span: Span,
    /// The mistakes of form. Lowering finds more.
    pub diagnostics: Diagnostics,
    nodes: Vec<StoredNode>,
    /// The tokens but for space and comments, which are found between them when they are asked for.
    tokens: Vec<StoredToken>,
    literals: Vec<Value<'static>>,
}

#[derive(Clone, Copy, Debug)]
struct StoredNode {
    kind: NodeKind,
    start: u32,
    end: u32,
    children: u32,
    /// The position of its first descendant, or else its own.
    first: u32,
}

#[derive(Clone, Copy, Debug)]
struct StoredToken {
    kind: TokenKind,
    start: u32,
    end: u32,
}

/// Names the value that a literal spells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LiteralId(u32);

/// One node of a tree.
#[derive(Clone, Copy)]
pub(crate) struct SyntaxNode<'t> {
    tree: &'t SyntaxTree,
    position: usize,
}

impl SyntaxTree {
    /// Every node, children before their parent and in reading order. The last is the root.
    pub fn postorder(&self) -> impl Iterator<Item = SyntaxNode<'_>> {
        (0..self.nodes.len()).map(|position| SyntaxNode {
            tree: self,
            position,
        })
    }

    pub fn root(&self) -> SyntaxNode<'_> {
        SyntaxNode {
            tree: self,
            position: self.nodes.len() - 1,
        }
    }

    pub fn literal(&self, id: LiteralId) -> Value<'static> {
        self.literals[id.0 as usize].clone()
    }

    fn source(&self) -> &Arc<super::Source> {
        self.span.source()
    }
}

impl<'t> SyntaxNode<'t> {
    fn stored(self) -> &'t StoredNode {
        &self.tree.nodes[self.position]
    }

    pub fn kind(self) -> NodeKind {
        self.stored().kind
    }

    pub fn span(self) -> Span {
        self.tree
            .source()
            .span(self.stored().start as usize, self.stored().end as usize)
    }

    pub fn child_count(self) -> usize {
        self.stored().children as usize
    }

    /// Its children, in reading order.
    pub fn children(self) -> Vec<SyntaxNode<'t>> {
        let mut children = Vec::new();
        let mut end = self.position;
        while end > self.stored().first as usize {
            let child = SyntaxNode {
                tree: self.tree,
                position: end - 1,
            };
            end = child.stored().first as usize;
            children.push(child);
        }
        children.reverse();
        children
    }
}
