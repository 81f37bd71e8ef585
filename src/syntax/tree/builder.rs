//! Collects the nodes and tokens of a tree as the parser finishes them.

use std::ops::Range;

use super::{LiteralId, NodeKind, StoredNode, StoredToken, SyntaxTree, TokenKind};
use crate::syntax::{Diagnostic, Diagnostics, Span};
use crate::value::Value;

pub(in crate::syntax) struct TreeBuilder {
    tree: SyntaxTree,
    /// The positions of the nodes that have no parent yet.
    orphans: Vec<usize>,
}

impl TreeBuilder {
    pub fn new(span: Span) -> Self {
        let diagnostics = Diagnostics::default();
        let tree = SyntaxTree {
            span,
            diagnostics,
            nodes: Vec::new(),
            tokens: Vec::new(),
            literals: Vec::new(),
        };
        TreeBuilder {
            tree,
            orphans: Vec::new(),
        }
    }

    pub fn finish(self) -> SyntaxTree {
        self.tree
    }

    /// Shows the nodes and tokens so far to `take`, and forgets them. The mistakes are kept.
    pub fn hand_over(&mut self, take: impl FnOnce(&SyntaxTree)) {
        take(&self.tree);
        self.tree.nodes.clear();
        self.tree.tokens.clear();
        self.tree.literals.clear();
        self.orphans.clear();
    }

    pub fn refuse(&mut self, mistake: Diagnostic) {
        self.tree.diagnostics.push(mistake.or_code("syntax"));
    }

    /// Adds the next token that is neither space nor a comment.
    pub fn token(&mut self, kind: TokenKind, range: Range<usize>) {
        if !range.is_empty() {
            self.tree.tokens.push(StoredToken {
                kind,
                start: range.start as u32,
                end: range.end as u32,
            });
        }
    }

    pub fn literal(&mut self, value: Value<'static>) -> LiteralId {
        self.tree.literals.push(value);
        LiteralId(self.tree.literals.len() as u32 - 1)
    }

    /// Adds a node that has no children.
    pub fn leaf(&mut self, kind: NodeKind, start: usize, end: usize) {
        self.push(kind, start..end, self.orphans.len());
    }

    /// Adds a node as the parent of the finished nodes from `start` on.
    pub fn node(&mut self, kind: NodeKind, start: usize, end: usize) {
        let is_before = |&orphan: &usize| (self.tree.nodes[orphan].start as usize) < start;
        let kept = self
            .orphans
            .iter()
            .rposition(is_before)
            .map_or(0, |last| last + 1);
        // A missing first or last part leaves space at the ends.
        self.push(kind, self.tree.source().trimmed_range(start, end), kept);
    }

    /// Adds a step, unless it has no text. The grammar finds such a one before each first arrow.
    pub fn step(&mut self, start: usize, end: usize) {
        if !self.tree.source().trimmed_range(start, end).is_empty() {
            self.node(NodeKind::Step, start, end);
        }
    }

    /// The new node adopts all but the first `kept` orphans.
    fn push(&mut self, kind: NodeKind, range: Range<usize>, kept: usize) {
        let nodes = &mut self.tree.nodes;
        let position = nodes.len();
        let first = self
            .orphans
            .get(kept)
            .map_or(position as u32, |&child| nodes[child].first);
        let children = (self.orphans.len() - kept) as u32;
        nodes.push(StoredNode {
            kind,
            start: range.start as u32,
            end: range.end as u32,
            children,
            first,
        });
        self.orphans.truncate(kept);
        self.orphans.push(position);
    }
}
