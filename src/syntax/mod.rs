//! From text to one spanned syntax tree, or to diagnostics that point at the text.

mod advice;
mod build;
mod diagnostic;
mod directive;
mod document;
pub(crate) mod epl;
mod expression;
mod lexer;
mod literal;
mod look_alikes;
mod params;
mod parse;
mod query;
mod source;
mod spelling;
mod steps;
mod table;
mod token;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, missing_docs)]
    grammar,
    "/verdict.rs"
);

pub use diagnostic::{Diagnostic, Diagnostics, Fix, Severity};
pub(crate) use directive::*;
pub(crate) use document::{Document, Role};
pub(crate) use expression::*;
pub(crate) use parse::{parse_expression, parse_query, parse_span};
pub(crate) use query::{Component, Quantity, Query, Strategy, Within};
pub use source::{Source, Span};
pub(crate) use spelling::{nearest, spell_path};
pub(crate) use token::{is_name, is_operator, word_characters};
pub(crate) use tree::preorder;
