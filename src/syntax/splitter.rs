//! Splits a spec or story into its directives and the prose among them.

use std::sync::Arc;

use super::layout::{
    fence, heading, is_bare_directive, is_marked_up_directive, keyword, known, starts_directive,
    starts_with_operator, unknown,
};
use super::lexer::{Lexer, Mode, Tokens};
use super::token::{arrow_at, is_name, word_at};
use super::tree::TreeBuilder;
use super::{Diagnostic, Source, Span, nearest};

/// Whole lines of a document. Only blank lines and comments are in no piece.
pub(super) enum Piece {
    /// A run of lines.
    Prose(Span),
    /// The title is in the line, or else above it.
    Heading { title: Span, line: Span },
    /// A directive that the grammar reads.
    Directive(Tokens),
    /// An `$epl`.
    Statement {
        keyword: Span,
        name: Span,
        text: Span,
    },
    /// A `$table` and the rows below it.
    Table { header: Tokens, rows: Vec<Span> },
    /// A `$cases` and the rows below it.
    Cases {
        keyword: Span,
        line: Span,
        rows: Vec<Span>,
    },
    /// Text that has been refused.
    Broken(Span),
}

/// Gives the pieces to `take` in reading order, each as soon as it is whole. Mistakes go to `tree`.
pub(super) fn split(
    source: &Arc<Source>,
    tree: &mut TreeBuilder,
    take: &mut dyn FnMut(Piece, &mut TreeBuilder),
) {
    Splitter {
        source,
        tree,
        at: 0,
        pieces: Vec::new(),
        is_below_table: false,
    }
    .run(take)
}

struct Splitter<'t, 'b> {
    source: &'t Arc<Source>,
    tree: &'b mut TreeBuilder,
    at: usize,
    /// Those since the last directive.
    pieces: Vec<Piece>,
    /// A `$cases` or `$table` has come since the last heading.
    is_below_table: bool,
}

impl<'t> Splitter<'t, '_> {
    fn run(mut self, take: &mut dyn FnMut(Piece, &mut TreeBuilder)) {
        let mut in_verdict_fence = false;
        let mut prose_above = None;
        while let Some((line, span)) = self.next_line() {
            let above = prose_above.take();
            if let Some(fence) = fence(line) {
                self.prose(&span);
                let label = word_at(line[fence.len()..].trim_start());
                let opens_verdict =
                    label.eq_ignore_ascii_case("verdict") || nearest(label, ["verdict"]).is_some();
                if !std::mem::replace(&mut in_verdict_fence, opens_verdict) && !opens_verdict {
                    self.skip_fenced(fence, &span);
                }
            } else if let Some(keyword) = keyword(line) {
                self.directive(keyword, &span);
                for piece in self.pieces.drain(..) {
                    take(piece, self.tree);
                }
            } else if is_marked_up_directive(line) {
                self.refuse_line(
                    span,
                    "a directive must start its line",
                    "remove the mark before it, or put it in backquotes if it is prose",
                );
            } else if is_bare_directive(line) {
                self.refuse_line(
                    span,
                    "a directive starts with `$`",
                    "add it, or put the code in backquotes if this is prose",
                );
            } else if line.starts_with('|') && self.is_stray_row(above.as_ref()) {
                self.refuse_line(
                    span,
                    "this row is cut off from its table",
                    "only blank lines and comments may stand between rows",
                );
            } else if arrow_at(line).is_some() {
                self.refuse_line(
                    span,
                    "this step belongs to no rule",
                    "only blank lines and comments may stand between a rule's steps",
                );
            } else if let Some(title) = heading(&span, above.as_ref()) {
                self.is_below_table = false;
                self.pieces.push(Piece::Heading { title, line: span });
            } else if !line.is_empty() {
                if !line.starts_with("//") {
                    self.prose(&span);
                }
                prose_above = Some(span);
            }
        }
        for piece in self.pieces {
            take(piece, self.tree);
        }
    }

    /// Adds a line to the prose right above it, so that long prose takes little memory.
    fn prose(&mut self, line: &Span) {
        match self.pieces.last_mut() {
            Some(Piece::Prose(above)) if above.until(line).text().trim().is_empty() => {
                *above = above.to(line)
            }
            _ => self.pieces.push(Piece::Prose(line.clone())),
        }
    }

    fn refuse_line(&mut self, line: Span, message: &str, help: &str) {
        self.tree.refuse(Diagnostic::new(&line, message).help(help));
        self.pieces.push(Piece::Broken(line));
    }

    /// Whether the row that was just read is below a directive's table, and in no other.
    fn is_stray_row(&self, above: Option<&Span>) -> bool {
        let below = self.source.text()[self.at..]
            .lines()
            .next()
            .unwrap_or_default();
        let is_header =
            below.contains('-') && below.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
        let is_in_table = is_header || above.is_some_and(|above| above.text().starts_with('|'));
        !is_in_table && self.is_below_table
    }

    /// The next line without the space around it.
    fn next_line(&mut self) -> Option<(&'t str, Span)> {
        let text = self.source.text();
        let start = self.at;
        if start == text.len() {
            return None;
        }
        let length = memchr::memchr(b'\n', &text.as_bytes()[start..]);
        let end = length.map_or(text.len(), |length| start + length);
        self.at = text.len().min(end + 1);
        let span = self.source.trimmed(start, end);
        Some((&text[span.range()], span))
    }

    /// Moves on to the start of a line.
    fn finish_line(&mut self) {
        if !self.source.text()[..self.at].ends_with('\n') {
            self.next_line();
        }
    }

    fn skip_fenced(&mut self, opening: &str, span: &Span) {
        let mut hides_directive = false;
        while let Some((line, prose)) = self.next_line() {
            self.prose(&prose);
            match fence(line).filter(|closing| closing.starts_with(opening)) {
                Some(closing) if closing == line => return,
                // A fence with a label opens a block, so this one was probably meant to be closed by now.
                Some(_) if hides_directive => break,
                _ => {}
            }
            hides_directive |= keyword(line).is_some();
        }
        if hides_directive {
            self.tree.refuse(Diagnostic::new(
                span,
                "this fence is never closed, and hides the directives below it",
            ));
        }
    }

    fn directive(&mut self, keyword: &'t str, line: &Span) {
        let start = line.range().start;
        let known = known(keyword);
        let keyword_span = self.source.span(start, start + keyword.len());
        let code = || line.text().split("//").next().unwrap_or_default();
        if keyword[1..] == *"cases" && code().trim_end() == keyword {
            let rows = self.rows();
            return self.pieces.push(Piece::Cases {
                keyword: keyword_span,
                line: line.clone(),
                rows,
            });
        }
        if known.is_some_and(|(symbol, _)| symbol == "$epl") {
            return self.statement(keyword_span, line);
        }
        let (symbol, mode) = known.unwrap_or(("$when", Mode::Steps));
        let tokens = Lexer::directive(self.source, start, symbol, keyword.len(), mode).run();
        self.at = tokens.end;
        self.refuse_formula_below();
        match known {
            Some(("$table", _)) => {
                self.finish_line();
                let rows = self.rows();
                self.pieces.push(Piece::Table {
                    header: tokens,
                    rows,
                });
            }
            Some(_) => self.pieces.push(Piece::Directive(tokens)),
            None => {
                self.tree.refuse(unknown(&keyword_span));
                self.pieces
                    .push(Piece::Broken(self.source.trimmed(start, tokens.end)));
            }
        }
    }

    /// A line right below a directive that starts with an operator could be the rest of it, or a bullet.
    fn refuse_formula_below(&mut self) {
        let end = self.at;
        if let [b'\n', b'\n' | b'$', ..] = self.source.text().as_bytes()[end..] {
            return;
        }
        self.finish_line();
        let below =
            std::iter::from_fn(|| self.next_line()).find(|(line, _)| !line.starts_with("//"));
        self.at = end;
        if let Some((line, span)) = below
            && starts_with_operator(line)
            && !is_marked_up_directive(line)
        {
            let mistake = Diagnostic::new(
                &span,
                "this line could be part of the directive above, or prose",
            );
            self.tree
                .refuse(mistake.help("indent it, or put a blank line above"));
        }
    }

    /// An `$epl`: its name, and then raw text for as long as the lines are indented.
    fn statement(&mut self, keyword: Span, first: &Span) {
        let after = first.text()[keyword.text().len()..].trim_start();
        let name = after
            .split_whitespace()
            .next()
            .filter(|word| !word.eq_ignore_ascii_case("select"));
        let name = name.unwrap_or_default();
        let start = first.range().end - after.len() + name.len();
        let mut end = first.range().end;
        let mut resume = self.at;
        while let Some((line, span)) = self.next_line() {
            let is_marked = starts_directive(span.whole_lines().text()) || fence(line).is_some();
            match span.column() {
                _ if line.is_empty() || line.starts_with("//") => continue,
                2.. if !is_marked => (end, resume) = (span.end(), self.at),
                _ if span.start() == resume && !is_marked && heading(&span, None).is_none() => {
                    let mistake = Diagnostic::new(
                        &span,
                        "this line is neither in the statement nor apart from it",
                    );
                    self.tree
                        .refuse(mistake.help("indent it, or leave a blank line above prose"));
                    break;
                }
                _ => break,
            }
        }
        self.at = resume;
        if !name.split('.').all(is_name) {
            let mistake = Diagnostic::new(
                first,
                "expected the name of the message that the statement sends",
            );
            self.tree.refuse(
                mistake.help("write `$epl room.warm`, with the statement indented below it"),
            );
        }
        let name = self.source.span(start - name.len(), start);
        self.pieces.push(Piece::Statement {
            keyword,
            name,
            text: self.source.trimmed(start, end),
        });
    }

    /// The lines of the Markdown table that comes next.
    fn rows(&mut self) -> Vec<Span> {
        let mut rows = Vec::new();
        let mut end = self.at;
        // Rows that follow a blank line or a comment still count, so that none is left out unseen.
        while let Some((line, span)) = self.next_line() {
            let is_like_header = |header: &Span| header.text().matches('|').eq(line.matches('|'));
            match line {
                _ if line.is_empty() || line.starts_with("//") => continue,
                _ if line.contains('|')
                    && keyword(line).is_none()
                    && (line.starts_with('|')
                        || end == span.start()
                        || rows.first().is_some_and(is_like_header)) =>
                {
                    rows.push(span);
                }
                _ => break,
            }
            end = self.at;
        }
        self.at = end;
        self.is_below_table |= !rows.is_empty();
        rows
    }
}
