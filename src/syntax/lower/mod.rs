//! Lowering: from the syntax tree, which keeps spellings, to expressions and directives, which have one form each.
//!
//! The pass goes through the nodes children first. It turns each into a `Part`, from the parts of its children, so
//! it never recurses. `nodes` says how for each kind, and the files beside it do the work. The grammar accepts
//! common mistakes on purpose, and they are refused here, with advice.

mod expression;
mod nodes;
mod params;
mod part;
mod policy;
mod query;
mod steps;
mod table;

use std::sync::Arc;

pub(super) use expression::Lowerer;
use part::{Children, InPart, Part};
pub(super) use table::unescape_bars;

use super::tree::SyntaxTree;
use super::{Diagnostics, Expr, Item, Query, Source};

/// The items that could be read, and the mistakes of both parsing and lowering.
#[cfg(any(feature = "cli", feature = "lsp"))]
pub(super) fn document(tree: &SyntaxTree) -> (Vec<Item>, Diagnostics) {
    let (items, mistakes) = lower(tree);
    (items.unwrap_or_default(), mistakes)
}

pub(super) fn expression(tree: &SyntaxTree) -> Result<Expr, Diagnostics> {
    without_mistakes(tree)
}

pub(super) fn query(tree: &SyntaxTree) -> Result<Query, Diagnostics> {
    without_mistakes::<Box<Query>>(tree).map(|query| *query)
}

/// The same as `document`, for a file that comes a few items at a time.
pub(super) struct ItemLowerer {
    lowerer: Lowerer,
    parts: Vec<Part>,
    items: Vec<Item>,
}

impl ItemLowerer {
    pub fn new(source: &Arc<Source>) -> Self {
        ItemLowerer {
            lowerer: Lowerer::new(source),
            parts: Vec::new(),
            items: Vec::new(),
        }
    }

    pub fn add(&mut self, tree: &SyntaxTree) {
        lower_nodes(&mut self.lowerer, tree, &mut self.parts);
        let items = self.parts.drain(..).filter_map(Box::<Item>::take_from);
        self.items.extend(items.map(|item| *item));
    }

    pub fn finish(self, of_parsing: Diagnostics) -> (Vec<Item>, Diagnostics) {
        let mut mistakes = self.lowerer.into_diagnostics();
        mistakes.extend(of_parsing);
        (self.items, mistakes.sorted())
    }
}

fn without_mistakes<T: InPart>(tree: &SyntaxTree) -> Result<T, Diagnostics> {
    match lower(tree) {
        (Some(root), mistakes) if mistakes.is_empty() => Ok(root),
        (_, mistakes) => Err(mistakes),
    }
}

/// The lowered root, unless it is an error node.
fn lower<T: InPart>(tree: &SyntaxTree) -> (Option<T>, Diagnostics) {
    let mut lowerer = Lowerer::new(tree.span.source());
    let mut parts: Vec<Part> = Vec::new();
    lower_nodes(&mut lowerer, tree, &mut parts);
    let mut mistakes = lowerer.into_diagnostics();
    mistakes.extend(tree.diagnostics.iter().cloned());
    (parts.pop().and_then(T::take_from), mistakes.sorted())
}

/// Adds a part for each node that has no parent.
fn lower_nodes(lowerer: &mut Lowerer, tree: &SyntaxTree, parts: &mut Vec<Part>) {
    for node in tree.postorder() {
        let children = Children(parts.drain(parts.len() - node.child_count()..));
        let part = lowerer.part(tree, node, children);
        parts.push(part);
    }
}
