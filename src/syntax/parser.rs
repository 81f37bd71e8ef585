//! From text to a syntax tree. Parsing never fails: what cannot be read becomes an error node and a diagnostic.

use std::sync::Arc;

use super::lexer::{Lexer, Tokens};
use super::splitter::{self, Piece};
use super::table::Cells;
use super::token::Token;
use super::tree::{NodeKind, SyntaxTree, TokenKind, TreeBuilder};
use super::{Diagnostics, Role, Source, Span, advice, grammar, table};

/// The directives that make a Markdown file a story.
const STORY_MARKS: [&str; 5] = ["$send", "$forall", "$given", "$feed", "$expect"];

pub(crate) fn expression(span: &Span) -> SyntaxTree {
    let mut tree = TreeBuilder::new(span.clone());
    read(
        Some("expression"),
        &Lexer::expression(span).run(),
        &mut tree,
    );
    tree.finish()
}

pub(crate) fn query(span: &Span) -> SyntaxTree {
    let mut tree = TreeBuilder::new(span.clone());
    read(Some("query"), &Lexer::query(span).run(), &mut tree);
    tree.finish()
}

/// A spec or story, and its role. That comes from `role`, else from the name's extension, else from the directives.
pub(crate) fn document(source: &Arc<Source>, role: Option<Role>) -> (SyntaxTree, Role) {
    let mut tree = TreeBuilder::new(source.whole());
    let role = add_pieces(source, role, &mut tree, |_| {});
    tree.node(NodeKind::Document, 0, source.text().len());
    (tree.finish(), role)
}

/// The same, for one who keeps no tree: `take` is given the nodes of each directive or heading in turn, which are
/// then forgotten. That spares a large file most of its memory. It gives the mistakes of form.
pub(super) fn document_by_items(
    source: &Arc<Source>,
    role: Option<Role>,
    mut take: impl FnMut(&SyntaxTree),
) -> (Diagnostics, Role) {
    let mut tree = TreeBuilder::new(source.whole());
    let role = add_pieces(source, role, &mut tree, |tree| tree.hand_over(&mut take));
    (tree.finish().diagnostics, role)
}

fn add_pieces(
    source: &Arc<Source>,
    role: Option<Role>,
    tree: &mut TreeBuilder,
    mut after_each: impl FnMut(&mut TreeBuilder),
) -> Role {
    let named = role.or_else(|| role_by_name(source));
    let mut add = |piece, role, tree: &mut TreeBuilder| {
        add_piece(piece, role, tree);
        after_each(tree);
    };
    // Holding the tokens of every directive is slow, so they wait only where they have to tell the role.
    let mut waiting = Vec::new();
    splitter::split(source, tree, &mut |piece, tree| match named {
        Some(role) => add(piece, role, tree),
        None => waiting.push(piece),
    });
    let role = named.unwrap_or_else(|| role_of(&waiting));
    for piece in waiting {
        add(piece, role, tree);
    }
    role
}

fn role_by_name(source: &Source) -> Option<Role> {
    let (_, extension) = source.name().rsplit_once('.')?;
    match &*extension.to_ascii_lowercase() {
        "spec" => Some(Role::Spec),
        "story" => Some(Role::Story),
        _ => None,
    }
}

fn role_of(pieces: &[Piece]) -> Role {
    let marks_story = |piece: &Piece| match piece {
        Piece::Directive(tokens) => STORY_MARKS.iter().any(|mark| tokens.list[0].1.is(mark)),
        _ => false,
    };
    let marks_spec = |piece: &Piece| {
        matches!(
            piece,
            Piece::Directive(_) | Piece::Statement { .. } | Piece::Table { .. }
        )
    };
    if pieces.iter().any(marks_story) {
        Role::Story
    } else if pieces.iter().any(marks_spec) {
        Role::Spec
    } else {
        Role::Prose
    }
}

fn add_piece(piece: Piece, role: Role, tree: &mut TreeBuilder) {
    let add_text =
        |tree: &mut TreeBuilder, span: &Span| tree.leaf(NodeKind::Text, span.start(), span.end());
    match piece {
        Piece::Prose(lines) => {
            let mut start = lines.start();
            for line in lines.text().split_inclusive('\n') {
                tree.token(
                    TokenKind::Prose,
                    lines.source().trimmed_range(start, start + line.len()),
                );
                start += line.len();
            }
        }
        Piece::Broken(text) => tree.leaf(NodeKind::Error, text.start(), text.end()),
        Piece::Heading { title, line } => {
            tree.token(TokenKind::Prose, line.range());
            add_text(tree, &title);
            if title.start() < line.start() {
                add_text(tree, &line);
            }
            tree.node(
                NodeKind::Heading,
                title.start().min(line.start()),
                line.end(),
            );
        }
        Piece::Statement {
            keyword,
            name,
            text,
        } => {
            tree.token(TokenKind::Directive, keyword.range());
            tree.token(TokenKind::Name, name.range());
            tree.token(TokenKind::Statement, text.range());
            add_text(tree, &name);
            add_text(tree, &text);
            tree.node(NodeKind::Epl, keyword.start(), text.end());
        }
        Piece::Table { header, rows } => {
            read(None, &header, tree);
            table::read(&rows, Cells::Text, tree);
            let end = rows.last().map_or(header.end, Span::end);
            tree.node(NodeKind::DecisionTable, header.span.start(), end);
        }
        Piece::Cases {
            keyword,
            line,
            rows,
        } => {
            tree.token(TokenKind::Directive, keyword.range());
            add_text(tree, &line);
            table::read(&rows, Cells::Values, tree);
            tree.node(
                NodeKind::CasesTable,
                line.start(),
                rows.last().unwrap_or(&line).end(),
            );
        }
        Piece::Directive(mut tokens) => {
            if role == Role::Story && tokens.list[0].1.is("$msg") {
                tokens.list[0].1 = Token::Symbol("$send");
            }
            read(None, &tokens, tree);
        }
    }
}

/// Runs the grammar, which adds one node. `goal` tells it what to read, as a directive's keyword does.
pub(super) fn read(goal: Option<&'static str>, tokens: &Tokens, tree: &mut TreeBuilder) {
    // After a quote that is never closed, the lexer may have read further than the directive goes.
    for (start, token, end) in tokens
        .list
        .iter()
        .take_while(|(.., end)| *end <= tokens.end)
    {
        tree.token(token.kind(), *start..*end);
    }
    let start = tokens.span.start();
    let goal = goal.map(Token::Symbol);
    let first = goal.as_ref().map(|goal| Ok((start, goal, start)));
    if let Err(error) =
        grammar::TextParser::new().parse(tree, first.into_iter().chain(tokens.stream()))
    {
        tree.refuse(advice::explain(error.map_token(Token::clone), tokens));
        tree.node(NodeKind::Error, start, tokens.end);
    }
}
