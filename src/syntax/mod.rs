//! From text to expressions and directives, with diagnostics that point at the text.
//!
//! - `source` holds a text as it is, and the spans in it.
//! - `splitter` finds the directives among a document's prose, by the rules in `layout`, and `lexer` reads their tokens.
//! - `parser` runs the grammar and gives a `tree`, which keeps every byte and knows nothing of meaning. It never
//!   fails, and `advice` words its errors.
//! - `lower` turns the tree into the forms in `expression`, `directive` and `query`, and refuses common mistakes.
//! - `decision` reads the cells of a `$table`, which may come from another file.
//! - `document` does all of that for the rest of the crate.
//! - `format` writes a tree back in the one style.
//!
//! `epl` has a lexer and a grammar of its own, which give the lowered forms directly.

mod advice;
mod case_cells;
mod decision;
mod diagnostic;
mod dictionary;
mod directive;
mod document;
mod encoding;
pub(crate) mod epl;
mod expression;
#[cfg(any(feature = "cli", feature = "lsp"))]
mod format;
mod layout;
mod lexer;
mod line_ends;
mod literal;
mod look_alikes;
mod lower;
mod overlay;
mod parser;
mod preorder;
mod query;
mod source;
mod spelling;
mod splitter;
mod table;
mod token;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, missing_docs)]
    grammar,
    "/verdict.rs"
);

pub(crate) use decision::{
    DecisionRow, DecisionTable, Grid, GridOrigin, GridRow, HitPolicy, InputColumn, TableDirective,
    TableRows,
};
pub use diagnostic::{Diagnostic, Diagnostics, Fix, Severity};
pub(crate) use dictionary::Dictionary;
pub(crate) use directive::*;
pub(crate) use document::{Document, Role, parse_expression, parse_query};
pub(crate) use encoding::FileEncoding;
pub(crate) use expression::*;
#[cfg(any(feature = "cli", feature = "lsp"))]
pub(crate) use format::format;
pub(crate) use layout::directive_names;
pub(crate) use overlay::{Overlay, real_path};
pub(crate) use preorder::preorder;
pub(crate) use query::{Component, Quantity, Query, Strategy, Within};
pub(crate) use source::SpanIdentity;
pub use source::{Source, Span};
pub(crate) use spelling::{nearest, spell_path};
pub(crate) use table::is_delimiter;
pub(crate) use token::{is_name, is_operator, word_characters};
pub(crate) use tree::{SyntaxToken, TokenKind};
