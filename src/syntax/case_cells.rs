//! Finds where the cells of `$cases` are written, which lowering does not keep.

use super::tree::{NodeKind, SyntaxNode};
use super::{Directive, Document, Span, parser};

impl Document {
    /// For each `$cases` with a table, its offset and the cells of its rows of data. The text is parsed again for them.
    pub fn case_cells(&self) -> Vec<(usize, Vec<Vec<Span>>)> {
        let (tree, _) = parser::document(&self.source, Some(self.role));
        let tables = tree.root().children().into_iter();
        let tables = tables.filter(|node| node.kind() == NodeKind::CasesTable);
        let counts = self.items.iter().filter_map(|item| match &item.directive {
            Directive::Cases(super::Cases::Table { rows, .. }) => Some(rows.len()),
            _ => None,
        });
        let cells =
            |row: &SyntaxNode<'_>| row.children().into_iter().map(SyntaxNode::span).collect();
        let of_table = |(table, count): (SyntaxNode<'_>, usize)| {
            let children = table.children();
            let rows = &children[children.len() - count..];
            (table.span().start(), rows.iter().map(cells).collect())
        };
        tables.zip(counts).map(of_table).collect()
    }
}
